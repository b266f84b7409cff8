//! Why a row has no recipe.

use std::fmt;

use infx_source::suggest::{excerpt, quoted_list};
use infx_source::{Diagnostic, Location};

use crate::SpecDecoding;
use crate::recipe::Value;

/// One reason why a recipe, or one variant of it, does not fit a row.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Reason {
    #[error("the shared block {0} is missing")]
    NoSharedBlock(String),
    #[error("it sets `{0}`, which comes from the master config")]
    ReservedKey(String),
    #[error("it has `base` and no override, and `base` alone runs only when it is named")]
    NoVariant,
    #[error("{} all fit, and exactly one must", quoted_list(.0))]
    SeveralFit(Vec<String>),
    #[error("`{key}` is {}, and the row needs {wanted}", shown(found.as_ref()))]
    Differs { key: &'static str, found: Option<Value>, wanted: Wanted },
    #[error("`{}` must be a mapping, to hold `{key}`", excerpt(&found.to_string()))]
    NotAMapping { key: String, found: Value },
    #[error("its roles are {}, and the row needs {}", listed(found), quoted_list(*wanted))]
    Roles { found: Vec<String>, wanted: &'static [&'static str] },
    #[error("the role `{0}` would have no workers")]
    NoWorkers(&'static str),
    #[error("it drafts with `{0}`, and the row has `spec-decoding: none`")]
    Drafts(String),
    #[error("it does not draft, and the row has `spec-decoding: {0}`")]
    DoesNotDraft(SpecDecoding),
    #[error("`{script}` installs `{name}`, so the arm needs `{field}: {{name: {name}, version: ...}}`")]
    Undeclared { script: String, field: &'static str, name: String },
    #[error("`SETUP_PIP_PACKAGES` has `{0}`, which must be `vllm-router==` and the version of the row's `vllm-router`")]
    Unpinned(String),
    #[error("the framework `{0}` has no single-node jobs")]
    NotSingleNode(String),
    #[error("the row has {0}, which no single-node recipe of this engine can run")]
    Unsupported(&'static str),
}

/// What a row needs of a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Wanted {
    Value(Value),
    Words(&'static str),
}

impl fmt::Display for Wanted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value(value) => f.write_str(&shown(Some(value))),
            Self::Words(words) => f.write_str(words),
        }
    }
}

/// Text is quoted, since `"8"` for `8` is a likely cause.
fn shown(value: Option<&Value>) -> String {
    match value {
        None => "not set".to_owned(),
        Some(value) if value.as_str().is_some() => format!("\"{}\"", excerpt(&value.to_string())),
        Some(value) => excerpt(&value.to_string()),
    }
}

fn listed(names: &[String]) -> String {
    if names.is_empty() { "none".to_owned() } else { quoted_list(names) }
}

/// A reason, and the place in the recipe that it is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Misfit(Box<(Reason, Option<Location>)>);

impl Reason {
    pub(super) fn at(self, location: Option<Location>) -> Misfit {
        Misfit(Box::new((self, location)))
    }
}

impl Misfit {
    pub(super) fn differs(key: &'static str, found: Option<&Value>, wanted: Wanted) -> Self {
        Reason::Differs { key, found: found.cloned(), wanted }.at(found.and_then(Value::location))
    }
}

/// Why a row has no recipe: what is wrong with the file, or why its nearest variant does not fit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unbound {
    pub(super) path: String,
    /// The variant that the misfits are about, if the file has several.
    pub(super) nearest: Option<String>,
    pub(super) misfits: Vec<Misfit>,
}

impl Unbound {
    /// The rule under which it is reported.
    pub const RULE: &'static str = "unbound-row";

    /// An error at `location` about `rows`, such as `concurrency 8`, which also shows the places in the recipe.
    pub fn finding(&self, location: Location, rows: &str) -> Diagnostic {
        let found = Diagnostic::error(Self::RULE, location, format!("no recipe fits {rows}: {self}"));
        let places = self.misfits.iter().filter_map(|misfit| Some((misfit.0.1.clone()?, misfit.0.0.to_string())));
        places.fold(found, |found, (place, reason)| found.with_related(place, reason))
    }
}

impl fmt::Display for Unbound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "in {}, ", self.path)?;
        self.nearest.iter().try_for_each(|nearest| write!(f, "the nearest variant is `{nearest}`, but "))?;
        f.write_str(&Vec::from_iter(self.misfits.iter().map(|misfit| misfit.0.0.to_string())).join("; "))
    }
}

impl std::error::Error for Unbound {}
