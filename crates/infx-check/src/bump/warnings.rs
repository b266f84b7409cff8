//! What a bump goes ahead with, though it deserves a look.

use indexmap::{IndexMap, IndexSet};
use infx_config::image::{Image, Tag};
use infx_config::recipe::Recipe;
use infx_source::suggest::counted;
use infx_source::yaml::Node;
use infx_source::{Diagnostic, Location};

use super::Target;
use super::slots::{Recipes, Slot, references};

/// The most further places that one warning shows.
const MOST_RELATED: usize = 2;

pub(super) fn of(target: &Target<'_>, recipes: &Recipes<'_>, changing: &[Slot<'_>]) -> Vec<Diagnostic> {
    let old = target.entry.image.parse::<Image>().ok();
    let found = [
        old.as_ref().and_then(|old| direction(target, old)),
        mutable(target),
        unread_recipes(target, recipes),
        recipe_without_container(target, recipes).filter(|_| !recipes.are_bound),
        old.as_ref().and_then(Image::tag).and_then(|old| leftovers(target, old, recipes, changing)),
    ];
    found.into_iter().flatten().map(|warning| warning.with_subject(&target.entry.key)).collect()
}

/// A move backwards, or to other hardware or another toolkit, is more often a mistake than not.
fn direction(target: &Target<'_>, old: &Image) -> Option<Diagnostic> {
    let (old, new) = (old.reference()?, target.image.reference()?);
    let (from, to) = (old.tag()?, new.tag()?);
    let line =
        |tag: &Tag| if tag.line().is_empty() { "plain releases".to_owned() } else { format!("`{}`", tag.line()) };
    let (rule, message) = if from.line() != to.line() {
        ("image-line", format!("the image changes its line, from {} to {}", line(from), line(to)))
    } else if old.same_repository(new) && to < from {
        ("image-downgrade", format!("`{to}` is older than `{from}`"))
    } else {
        return None;
    };
    Some(Diagnostic::warning(rule, target.entry.place.location_of(&["image"]), message))
}

/// A forgotten tag is valid, and means `latest`.
fn mutable(target: &Target<'_>) -> Option<Diagnostic> {
    let image = target.image.reference().filter(|it| it.digest().is_none() && it.tag().is_none_or(Tag::is_mutable))?;
    let message = format!("`{image}` names no version, date or commit, so it can change from run to run");
    Some(Diagnostic::warning("mutable-image", target.entry.place.location_of(&["image"]), message))
}

fn unread_recipes(target: &Target<'_>, recipes: &Recipes<'_>) -> Option<Diagnostic> {
    let unread = references(target.entry).filter(|(_, reference)| recipes.get(*reference).is_none());
    let unread: IndexMap<_, _> = unread.map(|(arm, reference)| (reference.file(), arm)).collect();
    let (file, _) = unread.first()?;
    let more = if unread.len() > 1 { format!(" and {} more", unread.len() - 1) } else { String::new() };
    let message =
        format!("{} not in this repository cannot be edited: `{file}`{more}", counted(unread.len(), "recipe"));
    let warning = Diagnostic::warning("recipe-elsewhere", target.entry.key_place.location(), message);
    Some(
        warning.with_help("a recipe that names an image, and not a launcher's alias, must be changed where it is kept"),
    )
}

/// A misspelt `container` would otherwise keep the old image unnoticed. llm-d's recipes, which go by a bare file
/// name, never have one.
fn recipe_without_container(target: &Target<'_>, recipes: &Recipes<'_>) -> Option<Diagnostic> {
    references(target.entry).filter(|(_, reference)| reference.file().contains('/')).find_map(|(_, reference)| {
        let recipe = recipes.get(reference)?;
        recipe.select(reference.selector()).ok()?.iter().find(|variant| variant.container().is_none())?;
        let message = "this recipe has no `model.container` to change";
        Some(Diagnostic::warning("no-container", recipe.document().source().line(1), message))
    })
}

/// Other values that repeat the old tag or release, such as a client's image or `identity.frameworks`. Whether they
/// should follow is for a person to say.
fn leftovers(target: &Target<'_>, old: &Tag, recipes: &Recipes<'_>, changing: &[Slot<'_>]) -> Option<Diagnostic> {
    let new = target.image.tag();
    let release = old.release().filter(|&release| Some(release) != new.and_then(Tag::release)).map(ToString::to_string);
    let tagged = (new != Some(old)).then(|| format!(":{old}"));
    let repeats = |text: &str| {
        tagged.as_ref().is_some_and(|tagged| text.split('@').next().is_some_and(|image| image.ends_with(tagged)))
            || release.as_ref().is_some_and(|release| text.trim_start_matches('v') == release)
    };
    let files: IndexSet<_> = references(target.entry).map(|(_, reference)| reference).collect();
    let in_recipes = files.into_iter().filter_map(|reference| recipes.get(reference)).map(Recipe::document);
    let mut places = Vec::new();
    for root in std::iter::once(target.entry.place.node()).chain(in_recipes.map(|document| document.root())) {
        collect(root, &repeats, &mut places);
    }
    places.retain(|place| changing.iter().all(|slot| slot.node.location() != *place));

    let (first, others) = places.split_first()?;
    let message =
        format!("the old version stays in {}, which may need to follow", counted(places.len(), "other value"));
    let warning = Diagnostic::warning("old-version", first.clone(), message);
    Some(
        others
            .iter()
            .take(MOST_RELATED)
            .fold(warning, |warning, place| warning.with_related(place.clone(), "also here")),
    )
}

fn collect(node: Node<'_>, wanted: &impl Fn(&str) -> bool, places: &mut Vec<Location>) {
    if wanted(node.text()) && !places.contains(&node.location()) {
        places.push(node.location());
    }
    node.items().chain(node.entries().map(|(_, value)| value)).for_each(|child| collect(child, wanted, places));
}
