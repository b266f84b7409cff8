//! The places that say which image a key runs on, and who else depends on them.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use infx_config::image::{Image, Reference};
use infx_config::recipe::{Recipe, RecipeRef, Variant, Whereabouts};
use infx_config::settings::Paths;
use infx_config::{Arm, Entry, Repository};
use infx_source::suggest::excerpt;
use infx_source::yaml::Node;
use infx_source::{Diagnostic, Edit, Error, Files, Findings};

use super::Replacement;

/// A scalar that holds one key's image, and what that key needs it to be.
#[derive(Clone, Debug)]
pub(super) struct Slot<'a> {
    pub entry: &'a Entry,
    pub node: Node<'a>,
    /// The arm that names the recipe, unless this is the entry's own `image`.
    pub arm: Option<&'a Arm>,
    pub wanted: String,
}

impl Slot<'_> {
    pub(super) fn changes(&self) -> bool {
        self.node.text() != self.wanted
    }

    /// A reference needs no escapes in any style of scalar, so it can take the old text's very place.
    pub(super) fn edit(&self) -> Edit {
        let (place, old) = (self.node.location(), self.node.text().trim_end());
        match place.text().rfind(old).filter(|_| self.wanted.parse::<Reference>().is_ok()) {
            Some(offset) => {
                let start = place.span().start + offset;
                Edit { span: start..start + old.len(), replacement: self.wanted.clone() }
            }
            None => self.node.replace_with(&self.wanted),
        }
    }

    pub(super) fn replacement(&self) -> Replacement {
        Replacement { place: self.node.location(), from: self.node.text().to_owned(), to: self.wanted.clone() }
    }

    fn position(&self) -> (String, usize) {
        let place = self.node.location();
        (place.file().to_owned(), place.span().start)
    }
}

/// The local recipes of the keys being bumped. No other recipe can change, so no other is read.
pub(super) struct Recipes<'a> {
    paths: &'a Paths,
    by_path: HashMap<String, Recipe>,
    /// Whether binding writes the key's image into them, so that they name none.
    pub are_bound: bool,
}

impl<'a> Recipes<'a> {
    pub(super) fn of<'e>(
        entries: impl Iterator<Item = &'e Entry>,
        repository: &'a Repository,
        files: &dyn Files,
    ) -> Result<Self, Error> {
        let paths = &repository.settings().paths;
        let mut by_path = HashMap::new();
        for (_, reference) in entries.flat_map(references) {
            if let Whereabouts::Here(path) = reference.locate(files, paths)
                && !by_path.contains_key(&path)
            {
                let loaded = repository.recipes().get(&path).cloned();
                let recipe = loaded.map_or_else(|| Ok::<_, Error>(Recipe::parse(files.source(&path)?)?), Ok)?;
                by_path.insert(path, recipe);
            }
        }
        Ok(Self { paths, by_path, are_bound: repository.edition().binds_recipes() })
    }

    pub(super) fn get(&self, reference: RecipeRef<'_>) -> Option<&Recipe> {
        self.by_path.get(&reference.local_path(self.paths)?)
    }
}

/// Every recipe that an entry's arms name.
pub(super) fn references(entry: &Entry) -> impl Iterator<Item = (&Arm, RecipeRef<'_>)> {
    entry.arms().flat_map(|(_, arm)| arm.recipes.iter().map(move |named| (arm, named.reference())))
}

/// The slots of a key that gets a new image.
pub(super) fn moved_to<'a>(
    image: &Image,
    entry: &'a Entry,
    recipes: &'a Recipes<'_>,
) -> Result<Vec<Slot<'a>>, Findings> {
    let slot = |arm, node: Node<'a>| Slot { entry, node, arm, wanted: spelled_for(image, node.text()) };
    let mut slots = Vec::from_iter(entry.place.node().get("image").map(|node| slot(None, node)));
    for (arm, reference) in references(entry).filter(|_| !recipes.are_bound) {
        let Some(recipe) = recipes.get(reference) else { continue };
        let variants = recipe.select(reference.selector()).map_err(|error| {
            let found = Diagnostic::error("recipe-missing", arm.place.location(), format!("`{reference}`: {error}"));
            Findings::from(found.with_subject(&entry.key).with_optional_help(error.help()))
        })?;
        let nodes = image_nodes(&variants).filter(|node| is_replaceable(node.text(), entry));
        slots.extend(nodes.map(|node| slot(Some(arm), node)));
    }
    Ok(slots)
}

/// The slots of a key that must stay as it is.
pub(super) fn kept<'a>(entry: &'a Entry, recipes: &'a Recipes<'_>) -> Vec<Slot<'a>> {
    let slot = |arm, node: Node<'a>| Slot { entry, node, arm, wanted: node.text().to_owned() };
    let mut slots = Vec::from_iter(entry.place.node().get("image").map(|node| slot(None, node)));
    for (arm, reference) in references(entry).filter(|_| !recipes.are_bound) {
        let Some(recipe) = recipes.get(reference) else { continue };
        // A mistyped selector could have meant any variant.
        let variants = recipe.select(reference.selector()).or_else(|_| recipe.select(None)).unwrap_or_default();
        slots.extend(image_nodes(&variants).map(|node| slot(Some(arm), node)));
    }
    slots
}

fn image_nodes<'a>(variants: &[Variant<'a>]) -> impl Iterator<Item = Node<'a>> {
    variants.iter().flat_map(|variant| [variant.container(), variant.identity_image()]).flatten()
}

/// A launcher maps an alias such as `dynamo-sglang` to the entry's image, so an alias follows by itself.
fn is_replaceable(container: &str, entry: &Entry) -> bool {
    container == entry.image || matches!(container.parse(), Ok(Image::Remote(image)) if !image.is_bare_name())
}

/// Launchers look a container up by its exact text, so each place keeps its `#` or `/` after the registry.
fn spelled_for(image: &Image, current: &str) -> String {
    match (image, current.parse()) {
        (_, Ok(same)) if *image == same => current.to_owned(),
        (Image::Remote(new), Ok(Image::Remote(old))) => new.spelled_like(&old).to_string(),
        _ => image.to_string(),
    }
}

/// The first slot at each position.
pub(super) fn distinct<'s, 'a>(slots: &'s [Slot<'a>]) -> Vec<&'s Slot<'a>> {
    let mut seen = HashSet::new();
    slots.iter().filter(|slot| seen.insert(slot.position())).collect()
}

/// One error for each pair of keys that need different images in one place.
pub(super) fn conflicts(slots: &[Slot<'_>]) -> Findings {
    clashes(slots).map(|(ours, other)| conflict(ours, other)).collect()
}

/// For each such pair, a slot that changes, and the other key's slot in the same place.
pub(super) fn clashes<'s, 'a>(slots: &'s [Slot<'a>]) -> impl Iterator<Item = (&'s Slot<'a>, &'s Slot<'a>)> {
    let changing: HashMap<_, _> =
        slots.iter().rev().filter(|slot| slot.changes()).map(|slot| (slot.position(), slot)).collect();
    let mut pairs = IndexMap::new();
    for other in slots {
        if let Some(&ours) = changing.get(&other.position()).filter(|ours| ours.wanted != other.wanted) {
            pairs.entry((&ours.entry.key, &other.entry.key)).or_insert((ours, other));
        }
    }
    pairs.into_values()
}

fn conflict(ours: &Slot<'_>, other: &Slot<'_>) -> Diagnostic {
    let key = excerpt(&other.entry.key);
    let (rule, what, used_at) = match other.arm {
        Some(arm) => ("shared-recipe", "recipe", arm.place.location()),
        None => ("shared-image", "image", other.entry.key_place.location()),
    };
    let message = format!("this {what} is shared with `{key}`, which would change too");
    Diagnostic::error(rule, ours.node.location(), message)
        .with_subject(&ours.entry.key)
        .with_related(used_at, "also used here")
        .with_help(format!("bump `{key}` to the same image in the same command, or give it its own {what}"))
}
