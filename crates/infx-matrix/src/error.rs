//! Why a matrix could not be made.

/// A selection names something that does not exist, or the configs cannot be expanded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read, or has findings.
    #[error(transparent)]
    Source(#[from] infx_source::Error),
    /// A config key, pattern, label, name or criterion matches nothing.
    #[error("{what} `{name}`{}", help.iter().map(|help| format!(": {help}")).collect::<String>())]
    #[non_exhaustive]
    Unknown {
        /// The start of the message, such as `unknown config key`.
        what: &'static str,
        /// The name as given.
        name: String,
        /// What to type instead.
        help: Option<String>,
    },
    /// The selection or input contradicts itself.
    #[error("{0}")]
    Inconsistent(String),
    /// Recipes were asked for in an edition that does not bind them.
    #[error("edition {edition} does not bind recipes to rows; edition 2026-11 does")]
    #[non_exhaustive]
    NoBinding {
        /// The repository's edition.
        edition: infx_config::Edition,
    },
    /// A row to bind names no recipe in the project.
    #[error("the row `{exp_name}` has no `srt-recipe` with a path inside the project")]
    #[non_exhaustive]
    NoRecipe {
        /// The row's name.
        exp_name: String,
    },
}

impl Error {
    /// Suggests the nearest of `known`, or lists them if they are few.
    pub(crate) fn unknown<'a>(what: &'static str, name: &str, known: impl Iterator<Item = &'a str> + Clone) -> Self {
        use infx_source::suggest::{did_you_mean, quoted_list};
        const MOST_LISTED: usize = 60;
        let list = || {
            (1..=MOST_LISTED)
                .contains(&known.clone().count())
                .then(|| format!("choose from {}", quoted_list(known.clone())))
        };
        Self::Unknown { what, name: name.to_owned(), help: did_you_mean(name, known.clone()).or_else(list) }
    }
}

impl From<infx_source::Findings> for Error {
    fn from(findings: infx_source::Findings) -> Self {
        Self::Source(findings.into())
    }
}
