//! A step: one argument list, and where it runs.

use serde::Serialize;

use crate::text::Text;

/// Where a step runs. With the local scheduler, every place is this machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Login,
    /// A node of the allocation, outside the container.
    Node(usize),
    /// The job's container on a node of the allocation, or the node itself if the fleet has no containers.
    Container(usize),
    /// A short Slurm job of its own.
    OwnJob,
}

/// A script of ours. Nodes may lack this binary or have another architecture, so it travels to `bash -s` on stdin.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Script {
    pub(crate) name: &'static str,
    pub(crate) source: &'static str,
}

macro_rules! script {
    ($name:literal) => {
        Script { name: $name, source: include_str!(concat!("scripts/", $name)) }
    };
}

pub(crate) const IMPORT_IMAGE: Script = script!("import-image.sh");
pub(crate) const END_PROCESSES: Script = script!("end-processes.sh");
pub(crate) const FIND_MODEL: Script = script!("find-model.sh");
pub(crate) const FIND_SNAPSHOT: Script = script!("find-snapshot.sh");
pub(crate) const WAIT_READY: Script = script!("wait-ready.sh");
pub(crate) const WORKSPACE: Script = script!("workspace.sh");

/// One command. It gets the job's variables, then its own.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    /// A few words for what it does. Steps that run at once need different labels.
    pub(crate) label: String,
    pub(crate) place: Place,
    pub(crate) argv: Vec<Text>,
    pub(crate) env: Vec<(String, Text)>,
    /// The working directory, if not the workspace.
    pub(crate) folder: Option<Text>,
    pub(crate) script: Option<Script>,
    /// The exit code by which its program only warns.
    pub(crate) warning_code: Option<i32>,
}

impl Step {
    pub(crate) fn new(label: impl Into<String>, place: Place, argv: Vec<Text>) -> Self {
        Self { label: label.into(), place, argv, env: Vec::new(), folder: None, script: None, warning_code: None }
    }

    /// A step that runs one of our scripts with these arguments.
    pub(crate) fn script(label: impl Into<String>, place: Place, script: Script, arguments: Vec<Text>) -> Self {
        let argv = ["bash", "-s", "--"].into_iter().map(Text::from).chain(arguments).collect();
        Self { script: Some(script), ..Self::new(label, place, argv) }.in_folder("/")
    }

    pub(crate) fn with_env<N: Into<String>>(mut self, env: impl IntoIterator<Item = (N, Text)>) -> Self {
        self.env.extend(env.into_iter().map(|(name, value)| (name.into(), value)));
        self
    }

    pub(crate) fn in_folder(self, folder: impl Into<Text>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }
}

/// One command of a plan, as the launcher starts it: inside `srun` and the container's command.
///
/// Values that only a run knows, such as `{job_id}` and `{port}`, stand in braces.
#[derive(Clone, Debug, Serialize)]
pub struct Command {
    pub(crate) purpose: String,
    pub(crate) argv: Vec<Text>,
    #[serde(skip_serializing_if = "indexmap::IndexMap::is_empty")]
    pub(crate) env: indexmap::IndexMap<String, Text>,
    pub(crate) folder: Text,
    /// The script of ours that it reads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) stdin: Option<&'static str>,
}

impl Command {
    /// A few words for what it does, such as `allocate` or `benchmark`.
    pub fn purpose(&self) -> &str {
        &self.purpose
    }

    /// The program and its arguments. No shell reads them.
    pub fn argv(&self) -> Vec<String> {
        self.argv.iter().map(Text::to_string).collect()
    }

    /// The variables that it gets beside the job's.
    pub fn env(&self) -> impl Iterator<Item = (&str, String)> {
        self.env.iter().map(|(name, value)| (name.as_str(), value.to_string()))
    }

    /// Its working directory on the machine that launches.
    pub fn folder(&self) -> String {
        self.folder.to_string()
    }

    /// The name of the launcher's own script that it reads from stdin, if any.
    pub fn stdin(&self) -> Option<&str> {
        self.stdin
    }
}
