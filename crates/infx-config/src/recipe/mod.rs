//! srt-slurm recipes: which file an arm names, which variant of it runs, and what that variant deploys.
//!
//! srt-slurm owns the format, so unknown fields are no error here. Only the facts that a master config repeats are read.
//! From edition 2026-11 a recipe is a fragment, which a [`Binder`] completes with a row's values.
//!
//! ```
//! use infx_config::recipe::{Recipe, RecipeRef, Role};
//! use infx_source::Source;
//!
//! let reference = RecipeRef::from_setting("CONFIG_FILE=recipes/otter.yaml:zip_override_wide[1]").unwrap();
//! let text = "base: {model: {container: 'acme/engine:v1'}}\nzip_override_wide: {resources: {decode_workers: [2, 4]}}";
//! let recipe = Recipe::parse(Source::new(reference.file(), text))?;
//! let variant = recipe.select(reference.selector())?[0];
//!
//! assert_eq!(variant.container().unwrap().text(), "acme/engine:v1");
//! assert_eq!(variant.workers(Role::Decode).unwrap().value, 4);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bind;
mod nodes;
mod reference;
mod select;
mod store;
mod topology;
mod value;
mod variant;

use infx_source::yaml::Document;
use infx_source::{Findings, Source};

pub use bind::{Binder, Bound, Choices, Point, Servers, Unbound};
pub use reference::{ArmRecipe, RecipeRef, Whereabouts};
pub use select::SelectorError;
pub(crate) use select::is_selector;
pub use store::Recipes;
pub use topology::{Parallelism, Role};
pub use value::{Provenance, Value};
pub use variant::{Fact, Variant};

/// A parsed recipe file.
#[derive(Clone, Debug)]
pub struct Recipe {
    document: Document,
}

impl Recipe {
    /// Parses a recipe. As in srt-slurm, a repeated key is accepted and its last value counts.
    pub fn parse(source: Source) -> Result<Self, Findings> {
        let (document, findings) = Document::parse_leniently(source);
        if document.is_complete() { Ok(Self { document }) } else { Err(findings.sorted()) }
    }

    /// The YAML, for its source and its repeated keys.
    pub fn document(&self) -> &Document {
        &self.document
    }

    /// The jobs that srt-slurm submits for a selector: at least one.
    ///
    /// A file without `base` is one job. With `base`, a selector is `base`, `override_x`, `zip_override_x`,
    /// `zip_override_x[0]` or a pattern, and no selector means every override.
    pub fn select(&self, selector: Option<&str>) -> Result<Vec<Variant<'_>>, SelectorError> {
        select::variants(self.document.root(), selector)
    }

    /// The whole of each variant that a selector picks, or nothing if it is wrong.
    pub(crate) fn merged_variants(&self, selector: Option<&str>) -> Vec<Value> {
        let root = self.document.root();
        let base = Value::read(root.get(select::BASE).unwrap_or(root));
        self.select(selector).unwrap_or_default().iter().map(|variant| variant.laid_over(&base)).collect()
    }
}

#[cfg(test)]
mod tests;
