//! `infx.yaml`: what would otherwise be hard-coded. Without the file, the defaults fit InferenceX.

mod checks;
mod fields;
mod paths;
mod recipes;

pub use checks::{CheckSettings, Level, Retired, Waiver};
pub use fields::DeclaredFields;
use indexmap::IndexMap;
use infx_source::yaml::{Document, Node};
use infx_source::{Diagnostic, Error, Files, Findings, Source};
pub use paths::Paths;
pub use recipes::{Component, Framework, Installer, RecipeSettings, ReservedKeys};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Edition, Lengths};

/// The settings file's name, at the repository's root.
pub const FILE_NAME: &str = "infx.yaml";

const VERSION: u32 = 1;

/// The settings of a benchmark repository. Every field is optional.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(title = "infx settings")]
#[non_exhaustive]
pub struct Settings {
    /// The version of this file's format. A file without one is version 1.
    #[schemars(range(min = 1, max = VERSION))]
    pub version: u32,
    /// The versions of infx that can read this repository, such as `">=0.2"`.
    pub requires: Option<String>,
    /// The edition of the configs. Without it, the edition is detected from the master files.
    pub edition: Option<Edition>,
    /// The GitHub repository, as `owner/name`, that changelog links point to.
    #[schemars(length(min = 1))]
    pub repository: String,
    /// Where the files are, relative to the root.
    pub paths: Paths,
    /// Short names of sequence lengths, for `--seq-lens`, experiment names and plan buckets.
    pub seq_lens: IndexMap<String, Lengths>,
    /// Whether the repository's jobs can run accuracy evals. If not, no row is ever chosen for one.
    pub evals: bool,
    /// By model prefix, the vendor's eval that agentic rows always run. The default depends on the edition.
    pub vendor_evals: IndexMap<String, EvalHarness>,
    /// Rule settings and waivers for `infx-check`.
    pub checks: CheckSettings,
    /// A schema for recipes, and the tables that binding uses.
    pub recipes: RecipeSettings,
    /// The fields that a fork adds to master files.
    pub fields: DeclaredFields,
    #[serde(skip)]
    has_own_vendor_evals: bool,
    #[serde(skip)]
    names_repository: bool,
}

/// What runs an eval.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct EvalHarness {
    /// A row's `eval-framework`.
    #[schemars(length(min = 1))]
    pub framework: String,
    /// A row's `eval-suite`. Empty is the framework's default.
    #[serde(default)]
    pub suite: String,
}

impl EvalHarness {
    /// A framework and one of its suites.
    pub fn new(framework: impl Into<String>, suite: impl Into<String>) -> Self {
        Self { framework: framework.into(), suite: suite.into() }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            version: VERSION,
            requires: None,
            edition: None,
            repository: "SemiAnalysisAI/InferenceX".to_owned(),
            paths: Paths::default(),
            seq_lens: IndexMap::from([
                ("1k1k".to_owned(), Lengths { isl: 1024, osl: 1024 }),
                ("8k1k".to_owned(), Lengths::EVAL),
            ]),
            evals: true,
            vendor_evals: vendor_evals(Edition::September2026),
            checks: CheckSettings::default(),
            recipes: RecipeSettings::default(),
            fields: DeclaredFields::default(),
            has_own_vendor_evals: false,
            names_repository: false,
        }
    }
}

fn vendor_evals(edition: Edition) -> IndexMap<String, EvalHarness> {
    let [kimi, minimax] = match edition {
        Edition::August2026 | Edition::September2026 => ["kimi_tool_call_schema", "minimax_m3_smoke"],
        Edition::November2026 => ["kimi_tool_call_schema_full", "minimax_m3_full"],
    };
    IndexMap::from([
        ("kimik3".to_owned(), EvalHarness::new("kimi-vendor", kimi)),
        ("minimaxm3".to_owned(), EvalHarness::new("minimax-vendor", minimax)),
    ])
}

/// Comes before every other check, since a file for a later infx may have fields that this one does not know.
fn check_requirement(requires: Node<'_>) -> Result<(), Findings> {
    const OURS: &str = env!("CARGO_PKG_VERSION");
    let error =
        |rule, message: String, help: &str| Diagnostic::error(rule, requires.location(), message).with_help(help);
    let wanted = semver::VersionReq::parse(requires.text()).map_err(|cause| {
        error("invalid-value", format!("`requires` is not a range of versions: {cause}"), "write it like `\">=0.2\"`")
    })?;
    if semver::Version::parse(OURS).is_ok_and(|ours| wanted.matches(&ours)) {
        return Ok(());
    }
    let message = format!("this repository requires infx {wanted}, and this is infx {OURS}");
    Err(error("unsupported-version", message, "install a version in that range").into())
}

impl Settings {
    /// The repository's settings, or the defaults if it has no [`FILE_NAME`].
    pub fn load(files: &dyn Files) -> Result<Self, Error> {
        Ok(files.optional_source(FILE_NAME)?.map(Self::parse).transpose()?.unwrap_or_default())
    }

    /// Reads a settings file.
    pub fn parse(source: Source) -> Result<Self, Findings> {
        let document = Document::parse(source)?;
        if document.is_empty() {
            return Ok(Self::default());
        }
        let root = document.root();
        root.get("requires").filter(|requires| !requires.is_null()).map_or(Ok(()), check_requirement)?;
        if let Some(version) = root.get("version").filter(|version| version.as_int() > Some(VERSION.into())) {
            let message = format!("these settings are version {}, and this infx reads up to {VERSION}", version.text());
            let found = Diagnostic::error("unsupported-version", version.location(), message);
            return Err(found.with_help("upgrade infx").into());
        }
        let mut findings = root.verify::<Self>();
        for name in ["repository", "seq-lens", "vendor-evals"] {
            root.get(name).into_iter().for_each(|names| crate::names::report_strays(names, &mut findings));
        }
        let is_slug = |text: &str| text.split('/').filter(|part| !part.is_empty()).count() == 2 && !text.contains(':');
        if let Some(name) = root.get("repository").filter(|name| name.as_str().is_some_and(|text| !is_slug(text))) {
            let found =
                Diagnostic::error("invalid-value", name.location(), "`repository` is not a GitHub repository's name");
            findings.push(found.with_help("write `owner/name`"));
        }
        root.get("fields").into_iter().for_each(|section| fields::check(section, &mut findings));
        findings.or_value(())?;
        let [has_own_vendor_evals, names_repository] = ["vendor-evals", "repository"].map(|it| root.get(it).is_some());
        Ok(Self { has_own_vendor_evals, names_repository, ..root.deserialize()? })
    }

    /// Whether [`repository`](Self::repository) comes from the file, and is not the default.
    pub fn names_repository(&self) -> bool {
        self.names_repository
    }

    /// Fills in the defaults that depend on the edition.
    pub(crate) fn in_edition(self, edition: Edition) -> Self {
        if self.has_own_vendor_evals { self } else { Self { vendor_evals: vendor_evals(edition), ..self } }
    }

    /// The short name of these lengths, such as `8k1k`, else `{isl}_{osl}`.
    pub fn seq_len_name(&self, lengths: Lengths) -> String {
        let named = self.seq_lens.iter().find(|(_, known)| **known == lengths);
        named.map_or_else(|| format!("{}_{}", lengths.isl, lengths.osl), |(name, _)| name.clone())
    }
}
