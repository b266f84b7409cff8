//! Binding (edition 2026-11): from a row and its `srt-recipe` to the recipe that its job runs.
//!
//! There are four steps. A file that sets a reserved key is refused. Its variants are composed over the shared
//! blocks. The row's values are written into each. Then the one variant that fits the row is chosen.

mod bound;
mod engine;
mod misfit;
mod point;
mod reserved;
mod write;

use std::collections::HashMap;
use std::sync::Arc;

use infx_source::{Diagnostic, Findings, Location};

pub use self::bound::Bound;
use self::bound::Origin;
pub use self::misfit::Unbound;
use self::misfit::{Misfit, Reason, Wanted};
use self::point::Class;
pub use self::point::{Point, Servers};
use super::value::Nulls;
use super::{Recipe, RecipeRef, Recipes, SelectorError, Value, Variant, select};
use crate::cluster::{Cluster, Fabric, FabricError};
use crate::settings::RecipeSettings;
use crate::{Edition, SpecDecoding};

/// Binds rows to [`Recipes`]. It keeps what rows have in common, so use one for all of them.
#[derive(Debug)]
pub struct Binder<'a> {
    recipes: &'a Recipes,
    settings: &'a RecipeSettings,
    files: HashMap<(&'a str, Class), Foundation>,
    selections: HashMap<(RecipeRef<'a>, Class), Arc<Selection<'a>>>,
}

/// What all variants of one file share.
#[derive(Debug)]
struct Foundation {
    /// The file's `base` over the shared blocks.
    base: Value,
    /// What rules the whole file out.
    refusals: Arc<[Misfit]>,
}

/// The composed variants that one reference selects.
#[derive(Debug)]
struct Selection<'a> {
    reference: RecipeRef<'a>,
    recipe: &'a Recipe,
    refusals: Arc<[Misfit]>,
    variants: Vec<(Variant<'a>, Bound)>,
    fabric_references: Vec<Value>,
}

/// What a reference offers one point, at any concurrency.
#[derive(Debug)]
pub struct Choices<'a> {
    selection: Arc<Selection<'a>>,
    candidates: Vec<Candidate>,
}

/// One variant, tried on a point.
#[derive(Debug)]
struct Candidate {
    /// The `CONC` that a single-node variant is for, and that as text.
    conc: Option<(Value, String)>,
    outcome: Result<Bound, Vec<Misfit>>,
}

impl<'a> Binder<'a> {
    /// A binder that has seen no row yet.
    pub fn new(recipes: &'a Recipes, settings: &'a RecipeSettings) -> Self {
        Self { recipes, settings, files: HashMap::new(), selections: HashMap::new() }
    }

    /// Tries every variant that `reference` selects on `point`. `Err` means that they cannot be expanded.
    pub fn choices(&mut self, reference: RecipeRef<'a>, point: &Point<'_>) -> Result<Choices<'a>, Findings> {
        let class = point.class();
        let selection = match self.selections.get(&(reference, class)) {
            Some(known) => Arc::clone(known),
            None => {
                let selection = Arc::new(self.select(reference, class)?);
                Arc::clone(self.selections.entry((reference, class)).or_insert(selection))
            }
        };
        let variants = selection.variants.iter().filter(|_| selection.refusals.is_empty());
        let candidates = variants.map(|(_, composed)| self.candidate(composed, point)).collect();
        Ok(Choices { selection, candidates })
    }

    /// A video row's recipe: the file as it is written, since upstream's binder for those is not known.
    pub fn unchanged(&self, reference: RecipeRef<'_>) -> Result<Bound, Findings> {
        let recipe = self.recipe(reference)?;
        let origin = Origin { recipe: recipe.clone(), path: reference.file().to_owned(), selector: None, class: None };
        Ok(Bound { value: Value::read(recipe.document.root()), origin: Arc::new(origin) })
    }

    fn recipe(&self, reference: RecipeRef<'_>) -> Result<&'a Recipe, Findings> {
        let path = reference.file();
        let unread = || Diagnostic::error("recipe-reference", Location::file_start(path), "this recipe was not loaded");
        self.recipes.get(path).ok_or_else(|| unread().into())
    }

    fn select(&mut self, reference: RecipeRef<'a>, class: Class) -> Result<Selection<'a>, Findings> {
        let recipe = self.recipe(reference)?;
        let root = recipe.document.root();
        let variants = match select::strict_variants(root, reference.selector()) {
            Err(SelectorError::Unknown { .. }) if reference.selector().is_none() => Vec::new(),
            other => other.map_err(|error| {
                let place = error.group().and_then(|group| root.entry(group)).map_or(root, |(key, _)| key);
                Diagnostic::error("recipe-reference", place.location(), error.to_string())
                    .with_optional_help(error.help())
            })?,
        };
        let Foundation { base, refusals } = self.files.entry((reference.file(), class)).or_insert_with(|| {
            let mut refusals = reserved::in_file(root, class, &self.settings.reserved_keys);
            let mut base = Value::empty_map();
            for block in class.blocks() {
                match self.recipes.shared(block) {
                    Some(shared) => base.overlay(shared, Nulls::Replace),
                    None => refusals.push(Reason::NoSharedBlock(block.path()).at(None)),
                }
            }
            base.overlay(&Value::read(root.get(select::BASE).unwrap_or(root)), Nulls::Replace);
            Foundation { base, refusals: refusals.into() }
        });
        let mut fabric_references = Vec::new();
        let compose = |variant: Variant<'a>| {
            let value = variant.laid_over(base);
            collect_fabric_references(&value, &mut fabric_references);
            let (path, selector) = (reference.file().to_owned(), variant.selector());
            (
                variant,
                Bound {
                    value,
                    origin: Arc::new(Origin { recipe: recipe.clone(), path, selector, class: Some(class) }),
                },
            )
        };
        let variants = variants.into_iter().map(compose).collect();
        Ok(Selection { reference, recipe, refusals: Arc::clone(refusals), variants, fabric_references })
    }

    fn candidate(&self, composed: &Bound, point: &Point<'_>) -> Candidate {
        let variant = &composed.value;
        let conc = variant.get(&["benchmark", "env", "CONC"]).filter(|_| point.class().is_single_node);
        let outcome = self.fit(variant, point).map(|value| Bound { value, origin: Arc::clone(&composed.origin) });
        Candidate { conc: conc.map(|conc| (conc.clone(), conc.to_string())), outcome }
    }

    fn fit(&self, variant: &Value, point: &Point<'_>) -> Result<Value, Vec<Misfit>> {
        let drafting = engine::drafting(variant, point, self.settings).map_err(|misfit| vec![misfit])?;
        let mut misfits = match point.servers {
            Servers::Single(parallelism, gpus) => {
                engine::single_node_misfits(variant, point, (parallelism, gpus), drafting.as_ref(), self.settings)
            }
            _ => Vec::new(),
        };
        match (&drafting, point.spec_decoding) {
            (Some(drafting), SpecDecoding::None) => misfits.push(Reason::Drafts(drafting.method.clone()).at(None)),
            (None, mode) if mode != SpecDecoding::None => misfits.push(Reason::DoesNotDraft(mode).at(None)),
            _ => {}
        }
        if !misfits.is_empty() {
            return Err(misfits);
        }
        write::row_into(variant, point, drafting.as_ref(), self.settings).map_err(|misfit| vec![misfit])
    }
}

fn collect_fabric_references(value: &Value, found: &mut Vec<Value>) {
    if value.as_str().is_some_and(|text| Fabric::field_in(text) != Ok(None)) {
        found.push(value.clone());
    }
    value.children().for_each(|child| collect_fabric_references(child, found));
}

impl Choices<'_> {
    /// The variant that fits at this concurrency, by its position and bound. [`Bound::at`] adds the concurrency.
    ///
    /// Rows with the same position have the same recipe but for their concurrency.
    pub fn choose(&self, conc: u32) -> Result<(usize, &Bound), Unbound> {
        let unbound = |nearest, misfits| Unbound { path: self.selection.reference.file().to_owned(), nearest, misfits };
        if !self.selection.refusals.is_empty() {
            return Err(unbound(None, self.selection.refusals.to_vec()));
        }
        let conc = conc.to_string();
        let other_conc = |candidate: &Candidate| candidate.conc.as_ref().is_some_and(|(_, text)| *text != conc);
        let at_conc = self.candidates.iter().enumerate().filter(|(_, candidate)| !other_conc(candidate));
        let fitting =
            Vec::from_iter(at_conc.filter_map(|(at, candidate)| Some((at, candidate.outcome.as_ref().ok()?))));
        match fitting[..] {
            [only] => return Ok(only),
            [] => {}
            _ => {
                let names = fitting.iter().filter_map(|(_, bound)| bound.origin.selector.clone()).collect();
                return Err(unbound(None, vec![Reason::SeveralFit(names).at(None)]));
            }
        }
        // Among equally near ones, a variant that was written for this concurrency is the one that was meant.
        let distance = |it: &Candidate| {
            let differences = it.outcome.as_ref().err().map_or(0, Vec::len) + usize::from(other_conc(it));
            (differences, it.conc.is_none())
        };
        let Some((at, nearest)) = self.candidates.iter().enumerate().min_by_key(|(_, it)| distance(it)) else {
            return Err(unbound(None, vec![Reason::NoVariant.at(None)]));
        };
        let mut misfits = nearest.outcome.as_ref().err().cloned().unwrap_or_default();
        if let Some((found, _)) = nearest.conc.as_ref().filter(|_| other_conc(nearest)) {
            misfits.push(Misfit::differs("benchmark.env.CONC", Some(found), Wanted::Value(conc.as_str().into())));
        }
        Err(unbound(self.selection.variants[at].0.selector(), misfits))
    }

    /// The nodes that a multi-node job takes. Its reference must select exactly one variant.
    pub fn nodes(&self) -> Result<u32, Findings> {
        let Selection { reference, recipe, variants, .. } = &*self.selection;
        let [(only, _)] = &variants[..] else {
            let message = format!("a multi-node arm runs one variant, and `{reference}` selects {}", variants.len());
            let found = Diagnostic::error("recipe-reference", recipe.document.root().location(), message);
            return Err(found.with_help("name one, as `FILE:override_NAME` or `FILE:base`").into());
        };
        only.nodes(Edition::November2026)
    }

    /// Checks that each of `clusters` gives a value for every fabric reference of every selected variant.
    pub fn check_fabric(&self, clusters: &[(&str, &Cluster)]) -> Result<(), Findings> {
        let error = |value: &Value| {
            let text = value.as_str()?;
            let finding = |message: String, error: FabricError| {
                Some(Diagnostic::error("fabric-reference", value.location()?, message).with_help(error.help()))
            };
            if let Err(error) = Fabric::field_in(text) {
                return finding(error.to_string(), error);
            }
            let (id, error) = clusters.iter().find_map(|(id, it)| Some((id, it.fabric().resolve(text).err()?)))?;
            finding(format!("this job may run on `{id}`, and {error}"), error)
        };
        self.selection.fabric_references.iter().filter_map(error).collect::<Findings>().or_value(())
    }

    /// Whether any selected variant has a fabric reference.
    pub fn uses_fabric(&self) -> bool {
        !self.selection.fabric_references.is_empty()
    }
}
