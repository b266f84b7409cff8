//! A run's own folder on storage that the login host and the nodes share.

use crate::plan::PlanError;
use crate::plan::planner::Planner;
use crate::plan::step::{Place, Step};
use crate::profile::driver::DriverSection;
#[cfg(feature = "run")]
use crate::run::{Fault, Session};
use crate::text::{Deferred, Text, argv, text};

const DEFAULT_ROOT: &str = "{home}/.cache/infx";

/// It lies outside the workspace, so that what containers write as root cannot break the next checkout.
#[derive(Clone, Debug)]
pub(crate) struct Scratch {
    /// What all runs share.
    pub(crate) root: String,
    pub(crate) folder: Text,
}

impl Scratch {
    pub(crate) fn plan(planner: &Planner<'_>, section: &DriverSection) -> Result<Self, PlanError> {
        let root = planner.literal(section.scratch.as_deref().unwrap_or(DEFAULT_ROOT))?;
        if !root.starts_with('/') {
            return Err(planner.refuse(&["driver", "scratch"], format!("`{root}` is not an absolute path")));
        }
        Ok(Self { folder: text![&root, "/run-", Deferred::RunId], root })
    }

    pub(crate) fn join(&self, name: &str) -> Text {
        text![&self.folder, "/", name]
    }

    /// Makes the folder, and has it removed when the attempt ends.
    #[cfg(feature = "run")]
    pub(crate) fn create(&self, session: &mut Session<'_>) -> Result<(), Fault> {
        let folder = std::path::PathBuf::from(session.fill(&self.folder)?);
        session.remove_at_end(&folder);
        std::fs::create_dir_all(&folder).map_err(Fault::io(format_args!("create {}", folder.display())))
    }

    /// The steps that copy `source` to `name` in the folder. `options` are for the `tar` that reads it.
    pub(crate) fn copy_steps(&self, source: Text, name: &str, options: Vec<Text>) -> Vec<Step> {
        let archive = self.join(&format!("{name}.tar"));
        let pack = [argv!["tar", "-cf", &archive], options, argv!["-C", source, "."]].concat();
        let unpack = argv!["tar", "-xf", archive, text!["--one-top-level=", self.join(name)]];
        vec![
            // "File changed as we read it", which NFS causes without any change.
            Step { warning_code: Some(1), ..Step::new(format!("pack the {name}"), Place::Login, pack) },
            Step::new(format!("stage the {name}"), Place::Login, unpack),
        ]
    }
}

/// Writes a file whose path a plan holds.
#[cfg(feature = "run")]
pub(crate) fn write(session: &Session<'_>, file: &Text, content: &str) -> Result<(), Fault> {
    let file = session.fill(file)?;
    std::fs::write(&file, content).map_err(Fault::io(format_args!("write {file}")))
}
