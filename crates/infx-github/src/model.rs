//! The parts of GitHub's replies that decisions read.

use jiff::Timestamp;
use serde::Deserialize;

#[derive(Debug, Deserialize)]
pub(crate) struct Pull {
    pub number: u64,
    pub state: String,
    #[serde(default)]
    pub draft: bool,
    pub labels: Vec<Label>,
    pub merged_at: Option<Timestamp>,
    pub head: Branch,
    pub base: Branch,
}

impl Pull {
    pub(crate) fn label_names(&self) -> Vec<&str> {
        self.labels.iter().map(|label| label.name.as_str()).collect()
    }
}

/// A pull request, where only its number is wanted.
#[derive(Debug, Deserialize)]
pub(crate) struct Numbered {
    pub number: u64,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Label {
    pub name: String,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Branch {
    #[serde(rename = "ref")]
    pub name: String,
    pub sha: String,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Commit {
    pub sha: String,
    #[serde(default)]
    pub parents: Vec<Commit>,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct User {
    pub login: String,
    #[serde(rename = "type", default)]
    pub kind: String,
}

/// A comment in the conversation or on a line, or a review.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Comment {
    pub id: u64,
    /// A deleted account has none.
    pub user: Option<User>,
    pub author_association: Option<String>,
    pub body: Option<String>,
    /// A review that is still pending has none.
    #[serde(alias = "submitted_at")]
    pub created_at: Option<Timestamp>,
    pub updated_at: Option<Timestamp>,
    /// A review's, such as `APPROVED` or `DISMISSED`.
    pub state: Option<String>,
    #[serde(default)]
    pub html_url: String,
}

impl Comment {
    pub(crate) fn text(&self) -> &str {
        self.body.as_deref().unwrap_or_default()
    }

    pub(crate) fn login(&self) -> &str {
        self.user.as_ref().map_or("", |user| &user.login)
    }
}

/// An item of a timeline. Each kind has fields of its own.
#[derive(Debug, Deserialize)]
pub(crate) struct TimelineItem {
    pub event: Option<String>,
    pub label: Option<Label>,
    pub created_at: Option<Timestamp>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Run {
    pub id: u64,
    pub run_attempt: Option<u32>,
    pub event: String,
    pub status: Option<String>,
    pub conclusion: Option<String>,
    pub path: Option<String>,
    pub head_sha: String,
    pub created_at: Timestamp,
    #[serde(default)]
    pub html_url: String,
    pub pull_requests: Option<Vec<Numbered>>,
}

impl Run {
    pub(crate) fn attempt(&self) -> u32 {
        self.run_attempt.unwrap_or(1)
    }
}

#[derive(Debug, Deserialize)]
pub(crate) struct Runs {
    pub workflow_runs: Vec<Run>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct Artifact {
    pub id: u64,
    pub name: String,
    #[serde(default)]
    pub expired: bool,
}

impl Artifact {
    /// Whether the dashboard's ingest takes benchmark results from it.
    pub(crate) fn holds_benchmarks(&self) -> bool {
        self.name == "results_bmk" || self.name.starts_with("bmk_agentic_")
    }

    pub(crate) fn holds_evals(&self) -> bool {
        self.name == "eval_results_all"
    }
}

#[derive(Debug, Deserialize)]
pub(crate) struct Artifacts {
    pub artifacts: Vec<Artifact>,
}
