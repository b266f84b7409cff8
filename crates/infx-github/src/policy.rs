//! A repository's own names for its sweeps, labels and commands.

/// What makes a sweep a full one, and who may ask to reuse it. The defaults are InferenceX's.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Policy {
    /// The file of the workflow that sweeps.
    pub workflow: String,
    /// The labels that start an untrimmed sweep. A pull request needs one.
    pub full_sweep_labels: Vec<String>,
    /// The labels that make a sweep unfit for reuse.
    pub incompatible_labels: Vec<String>,
    /// The comment that asks for reuse.
    pub reuse_command: String,
    /// The `author_association` values of those who may ask.
    pub author_associations: Vec<String>,
    /// The changelog, from the repository's root. An edit to it does not outdate a sweep.
    pub changelog: String,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            workflow: "run-sweep.yml".into(),
            full_sweep_labels: infx_changelog::trigger::full_sweep_labels().map(Into::into).collect(),
            incompatible_labels: ["evals-only", "agentx-fast"].map(Into::into).into(),
            reuse_command: "/reuse-sweep-run".into(),
            author_associations: ["OWNER", "MEMBER", "COLLABORATOR"].map(Into::into).into(),
            changelog: infx_config::Settings::default().paths.changelog,
        }
    }
}

impl Policy {
    /// The workflow may have been named by its whole path.
    pub(crate) fn workflow_file(&self) -> &str {
        self.workflow.trim_start_matches(".github/workflows/")
    }
}
