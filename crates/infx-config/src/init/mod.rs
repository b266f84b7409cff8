//! The smallest benchmark repository that passes every check and can be swept.
//!
//! ```
//! use infx_config::init::Starter;
//! use infx_config::{LoadOptions, Repository};
//! use infx_source::MemoryFiles;
//!
//! let written = Starter::default().files();
//! let files = written.iter().fold(MemoryFiles::new(), |files, (path, text)| files.with(path, text.as_str()));
//! assert_eq!(Repository::load(&files, &LoadOptions::default())?.entries().len(), 1);
//! # Ok::<(), infx_source::Error>(())
//! ```

mod engine;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use infx_source::yaml::quote;
use infx_source::{Error, MemoryFiles, WorkTree};

pub use self::engine::Engine;
use self::engine::Preset;
use crate::settings::{FILE_NAME, Paths};
use crate::{Lengths, LoadOptions, Repository, Settings, project};

const IGNORE_FILE: &str = ".gitignore";

/// What a new repository measures, and where. The default is the simulated server on this machine.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Starter {
    /// The server.
    pub engine: Engine,
    /// The model's hub id or absolute path. The default is a small one.
    pub model: Option<String>,
    /// The weights' precision, which labels the results. The default is that of the default model.
    pub precision: Option<String>,
    /// The hub id or absolute path of the client's tokenizer, if it is not the model's.
    pub tokenizer: Option<String>,
    /// Whether jobs go to Slurm.
    pub slurm: bool,
    /// The Slurm partition, if it is not the site's default.
    pub partition: Option<String>,
    /// Whether to add a pre-commit hook.
    pub hook: bool,
    /// Further files, such as workflows, by path.
    pub more_files: BTreeMap<String, String>,
}

/// Why nothing was written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text names its fields")]
pub enum InitError {
    /// The files at `paths` are in the way.
    #[error("nothing was written, because it would replace {}", paths.join(", "))]
    WouldOverwrite { paths: Vec<String> },
    /// `folder` has master files, and nothing was asked for that could be added to them.
    #[error("{} is a benchmark repository already", folder.display())]
    AlreadyStarted { folder: PathBuf },
    /// A file could not be read or written, or would not be valid.
    #[error("nothing was written")]
    Source(#[from] Error),
}

/// What [`Starter::write`] did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Started {
    /// The paths of the new files, within the folder.
    pub files: Vec<String>,
    /// Whether the folder was a benchmark repository before, so that only the hook and further files were added.
    pub existed: bool,
}

impl Starter {
    /// Every file's text, by path.
    pub fn files(&self) -> BTreeMap<String, String> {
        self.repository().into_iter().chain(self.additions()).collect()
    }

    /// Writes all the files into `folder`, or none if one is there already.
    ///
    /// A folder that has master files gets only the hook and the further files.
    pub fn write(&self, folder: &Path) -> Result<Started, InitError> {
        let tree = WorkTree::new(project::within(folder));
        let existed = folder.is_dir() && !Settings::load(&tree)?.paths.master_files(&tree)?.is_empty();
        let mut files = if existed { self.additions() } else { self.files() };
        // The user's own list of ignored files is no reason to refuse.
        files.retain(|path, _| path != IGNORE_FILE || !folder.join(path).exists());
        if files.is_empty() {
            return Err(InitError::AlreadyStarted { folder: folder.to_owned() });
        }
        let paths = Vec::from_iter(files.keys().filter(|path| folder.join(path).symlink_metadata().is_ok()).cloned());
        if !paths.is_empty() {
            return Err(InitError::WouldOverwrite { paths });
        }
        if !existed {
            self.validate()?;
        }
        for parent in files.keys().filter_map(|path| Some(folder.join(Path::new(path).parent()?))) {
            std::fs::create_dir_all(&parent).map_err(|source| Error::Write { path: parent, source })?;
        }
        infx_source::write_together(files.iter().map(|(path, text)| (folder.join(path), text)))?;
        Ok(Started { files: files.into_keys().collect(), existed })
    }

    /// A name that the user gave may be one that no master file can hold.
    fn validate(&self) -> Result<(), Error> {
        let add = |files: MemoryFiles, (path, text): (String, String)| files.with(&path, text);
        let files = self.repository().into_iter().fold(MemoryFiles::new(), add);
        Repository::load(&files, &LoadOptions::default()).map(drop)
    }

    fn repository(&self) -> [(String, String); 7] {
        let Preset { framework, model, precision, lengths: (lengths, Lengths { isl, osl }), server, tokenizer } =
            self.engine.preset();
        let model = self.model.as_deref().unwrap_or(model);
        let precision = self.precision.as_deref().unwrap_or(precision);
        let (prefix, fleet) = (prefix_of(model), if self.slurm { "slurm" } else { "local" });
        let mut settings = format!(include_str!("templates/infx.yaml.in"), lengths = lengths, isl = isl, osl = osl);
        let image = if self.engine == Engine::Simulated {
            concat!("host/infx-bench:v", env!("CARGO_PKG_VERSION")).to_owned()
        } else {
            settings += include_str!("templates/unpinned.yaml");
            format!("host/{framework}:installed")
        };
        let master = format!(
            include_str!("templates/master.yaml.in"),
            key = quote(&format!("{prefix}-{precision}-{fleet}-{framework}")),
            model = quote(model),
            prefix = quote(&prefix),
            precision = quote(precision),
            image = image,
            framework = framework,
            fleet = fleet,
            isl = isl,
            osl = osl,
        );
        let paths = Paths::default();
        [
            (FILE_NAME.into(), settings),
            ("configs/main-master.yaml".into(), master),
            (paths.runners, format!(include_str!("templates/runners.yaml.in"), fleet = fleet)),
            (format!("{}/{fleet}.yaml", paths.fleets), self.profile(fleet)),
            (
                "benchmarks/run.sh".into(),
                format!(include_str!("templates/run.sh.in"), server = server, tokenizer = tokenizer),
            ),
            (IGNORE_FILE.into(), "/matrix.json\n/results/\n".into()),
            (
                paths.changelog,
                "# Append an entry for each change that needs new results: `infx-changelog add`.\n".into(),
            ),
        ]
    }

    fn profile(&self, fleet: &str) -> String {
        // A profile's values are templates, in which braces are doubled.
        let literal = |text: &str| quote(&text.replace('{', "{{").replace('}', "}}"));
        let mut profile = format!(include_str!("templates/fleet.yaml.in"), fleet = fleet);
        if self.slurm {
            profile += "scheduler:\n  kind: slurm\n  time: 1h\n";
            profile.extend(self.partition.iter().map(|partition| format!("  partition: {}\n", literal(partition))));
            profile += if self.engine == Engine::Simulated { "" } else { "  gres: \"gpu:{GPU_COUNT}\"\n" };
        }
        profile.extend(self.tokenizer.iter().map(|name| format!("env:\n  TOKENIZER: {}\n", literal(name))));
        profile
    }

    fn additions(&self) -> BTreeMap<String, String> {
        let hook = (".pre-commit-config.yaml".to_owned(), include_str!("templates/pre-commit-config.yaml").to_owned());
        self.more_files.clone().into_iter().chain(self.hook.then_some(hook)).collect()
    }
}

/// The first word of a model's name: `qwen3` for `Qwen/Qwen3-0.6B`.
fn prefix_of(model: &str) -> String {
    let name = model.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let mut words = name.split(|letter: char| !letter.is_ascii_alphanumeric());
    words.find(|word| !word.is_empty()).unwrap_or("model").to_ascii_lowercase()
}
