//! The recipe that a job runs.

use std::sync::Arc;

use infx_source::{Diagnostic, Findings, Location};
use serde::{Serialize, Serializer};

use super::point::Class;
use super::write;
use crate::cluster::{Fabric, FabricError};
use crate::recipe::{Recipe, Value, Variant};

/// The recipe that a job runs: the shared blocks, one variant of a file, and the row's values.
///
/// It serializes to the document that srt-slurm reads. Clones share their content.
#[derive(Clone, Debug)]
pub struct Bound {
    pub(super) value: Value,
    pub(super) origin: Arc<Origin>,
}

/// What a bound recipe was composed from.
#[derive(Debug)]
pub(super) struct Origin {
    pub recipe: Recipe,
    pub path: String,
    pub selector: Option<String>,
    /// `None` for a video recipe, which is taken as it is.
    pub class: Option<Class>,
}

impl Bound {
    /// The recipe file's path in the project.
    pub fn path(&self) -> &str {
        &self.origin.path
    }

    /// The selector that names exactly this variant, unless the file has only one.
    pub fn selector(&self) -> Option<&str> {
        self.origin.selector.as_deref()
    }

    /// The paths of the shared blocks that it starts from, and then its own.
    pub fn files(&self) -> Vec<String> {
        let shared = self.origin.class.into_iter().flat_map(Class::blocks).map(|block| block.path());
        shared.chain([self.origin.path.clone()]).collect()
    }

    /// The variant as its file has it, without the shared blocks or the row's values.
    pub fn variant(&self) -> Option<Variant<'_>> {
        self.origin.recipe.select(self.selector()).ok()?.pop()
    }

    /// All of it.
    pub fn value(&self) -> &Value {
        &self.value
    }

    /// The value at the end of a route of keys, unless it is absent or null.
    pub fn get(&self, route: &[&str]) -> Option<&Value> {
        self.value.get(route)
    }

    /// Sets a value, and any mappings on the way to it. `why` becomes its provenance.
    pub fn set(&mut self, route: &[&str], value: impl Into<Value>, why: &'static str) -> Result<(), Findings> {
        self.value.set(route, value, why).map_err(|found| {
            let message = format!("this must be a mapping, to hold `{}`", route.join("."));
            Diagnostic::error("wrong-type", self.place_of(&found), message).into()
        })
    }

    /// The recipe for a job that runs these concurrencies.
    #[must_use]
    pub fn at(mut self, concurrencies: &[u32]) -> Self {
        const WHY: &str = "the row's concurrency";
        let Some(class) = self.origin.class else { return self };
        // Binding has written into `benchmark.env`, so both routes lead through mappings.
        if let (true, [conc]) = (class.is_single_node, concurrencies) {
            let _ = self.value.set(&["benchmark", "env", "CONC"], conc.to_string(), WHY);
        }
        if write::has_telemetry(&self.value) {
            let _ = self.value.set(&["benchmark", "concurrencies"], concurrencies, WHY);
        }
        self
    }

    /// Replaces each `@fabric.FIELD` by a cluster's value.
    pub fn resolve_fabric(&mut self, fabric: &Fabric) -> Result<(), Findings> {
        fn resolve(value: &mut Value, fabric: &Fabric) -> Result<(), (Value, FabricError)> {
            match value.as_str().map(|text| fabric.resolve(text)) {
                Some(Err(error)) => Err((value.clone(), error)),
                Some(Ok(std::borrow::Cow::Owned(text))) => {
                    *value = Value::from(text).set_by("the cluster's fabric");
                    Ok(())
                }
                _ => value.children_mut().into_iter().try_for_each(|child| resolve(child, fabric)),
            }
        }
        resolve(&mut self.value, fabric).map_err(|(value, error)| {
            Diagnostic::error("fabric-reference", self.place_of(&value), error.to_string())
                .with_help(error.help())
                .into()
        })
    }

    /// What a fingerprint covers: all but the name, the concurrency and a port that the cluster chooses.
    pub fn hashed(&self) -> Value {
        const LEFT_OUT: [&[&str]; 4] = [
            &["name"],
            &["benchmark", "concurrencies"],
            &["benchmark", "env", "CONC"],
            &["telemetry", "dcgm_exporter", "port"],
        ];
        let mut value = self.value.clone();
        LEFT_OUT.into_iter().filter(|_| self.origin.class.is_some()).for_each(|route| value.remove(route));
        value
    }

    fn place_of(&self, value: &Value) -> Location {
        value.location().unwrap_or_else(|| self.origin.recipe.document().root().location())
    }
}

impl PartialEq for Bound {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Eq for Bound {}

impl Serialize for Bound {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.value.serialize(serializer)
    }
}
