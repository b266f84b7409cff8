//! The flags that the subcommands share.

use infx_github::{Client, Policy, Settings};
use infx_tools::output;

#[derive(clap::Args)]
pub(crate) struct RepoArgs {
    /// The repository on GitHub
    #[arg(long, value_name = "OWNER/NAME", env = "GITHUB_REPOSITORY", hide_env_values = true)]
    repo: String,
}

impl RepoArgs {
    pub(crate) fn client(&self) -> Result<Client, infx_github::Error> {
        let settings = Settings::from_variables(|name| std::env::var(name).ok());
        let report = |host: &str, pause| output::note(format_args!("asking {host} again in {pause:.1?}"));
        Client::new(&self.repo, settings.on_pause(report))
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Which sweeps count")]
pub(crate) struct SweepArgs {
    /// The file of the workflow that sweeps
    #[arg(long, value_name = "FILE", default_value_t = Policy::default().workflow)]
    workflow_id: String,
    /// The labels of an untrimmed sweep, with commas between
    #[arg(long, value_name = "LIST", default_value_t = Policy::default().full_sweep_labels.join(", "))]
    full_sweep_label: String,
}

impl SweepArgs {
    pub(crate) fn policy(self) -> Policy {
        let mut policy = Policy::default();
        (policy.workflow, policy.full_sweep_labels) = (self.workflow_id, list(&self.full_sweep_label));
        policy
    }
}

#[derive(clap::Args)]
pub(crate) struct ReuseArgs {
    #[command(flatten)]
    sweep: SweepArgs,
    /// The labels that rule out reuse, with commas between
    #[arg(long, value_name = "LIST", default_value_t = Policy::default().incompatible_labels.join(", "))]
    reuse_incompatible_label: String,
    /// The comment that asks for reuse
    #[arg(long, value_name = "TEXT", default_value_t = Policy::default().reuse_command)]
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pinned_run_command: String,
    /// Who may ask for reuse, with commas between
    #[arg(long, value_name = "LIST", default_value_t = Policy::default().author_associations.join(", "))]
    allowed_author_associations: String,
    /// The changelog, whose edits need no new sweep
    #[arg(long, value_name = "FILE", default_value_t = Policy::default().changelog)]
    changelog_file: String,
}

impl ReuseArgs {
    pub(crate) fn policy(self) -> Policy {
        let mut policy = self.sweep.policy();
        policy.incompatible_labels = list(&self.reuse_incompatible_label);
        policy.author_associations = list(&self.allowed_author_associations);
        (policy.reuse_command, policy.changelog) = (self.pinned_run_command, self.changelog_file);
        policy
    }
}

fn list(text: &str) -> Vec<String> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}
