//! `/stage-results`: a maintainer's request to preview a pull request's sweep on the staging dashboard.

use infx_source::{Findings, Source};
use jiff::tz::Offset;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::command::Command;
use crate::comment::Draft;
use crate::model::{Comment, Pull, Run};
use crate::refusal::Cause;
use crate::sweeps::{Purpose, Rules};
use crate::{Client, Error, Policy, Refusal, markdown};

const COMMAND: &str = "/stage-results";

/// A new comment on a pull request that begins with the command.
#[derive(Debug)]
pub struct Request {
    pr_number: u64,
    comment: Comment,
}

/// The run to stage, or why there is none.
#[derive(Debug)]
pub struct Decision {
    repository: String,
    request: Request,
    run: Result<Run, Refusal>,
}

#[derive(Deserialize)]
#[serde(expecting = "an issue_comment event's payload")]
struct Payload {
    action: String,
    issue: Issue,
    comment: Comment,
}

#[derive(Deserialize)]
struct Issue {
    number: u64,
    pull_request: Option<IgnoredAny>,
}

impl Request {
    /// Reads an `issue_comment` event's payload. `None` if it is any other comment, or an edit.
    pub fn parse(payload: &Source) -> Result<Option<Self>, Findings> {
        let Payload { action, issue, comment } = infx_source::json::read(payload)?;
        let is_new_on_pull = action == "created" && issue.pull_request.is_some();
        let is_request = is_new_on_pull && comment.text().trim_start().starts_with(COMMAND);
        Ok(is_request.then_some(Self { pr_number: issue.number, comment }))
    }

    /// Decides it. Nothing is written.
    pub fn decide(self, client: &Client, policy: &Policy) -> Result<Decision, Error> {
        Ok(Decision { run: self.find_run(client, policy)?, repository: client.repository.clone(), request: self })
    }

    fn find_run(&self, client: &Client, policy: &Policy) -> Result<Result<Run, Refusal>, Error> {
        #[derive(Deserialize)]
        struct Access {
            permission: String,
        }
        let Some(Command { pin }) = Command::parse(COMMAND, self.comment.text()) else {
            return Ok(Err(Cause::Usage.into()));
        };
        let access: Option<Access> = client.find(&format!("collaborators/{}/permission", self.comment.login()))?;
        if !access.is_some_and(|it| ["write", "maintain", "admin"].contains(&it.permission.as_str())) {
            return Ok(Err(Cause::NoWriteAccess.into()));
        }
        let pull: Pull = client.get(&format!("pulls/{}", self.pr_number))?;
        Ok(Rules { policy, purpose: Purpose::Stage, pull: &pull, pin }.search(client)?.map(|sweep| sweep.run))
    }
}

impl Decision {
    /// The answer to the requester: an acknowledgement, or the reason for refusing.
    pub fn reply(&self) -> Result<Draft, Error> {
        let text = match &self.run {
            Ok(run) => format!("staging [run {}]({}). This comment will get the link.", run.id, run.html_url),
            Err(refusal) => format!("nothing was staged: {}.", markdown::message(&refusal.to_string())),
        };
        Draft::reply(self.request.pr_number, &format!("@{} {text}", self.request.comment.login()))
    }

    /// The JSON body of the `repository_dispatch` request. The dashboard rewrites the comment `reply_id` as it goes.
    pub fn dispatch(&self, reply_id: Option<u64>) -> Result<String, &Refusal> {
        let run = self.run.as_ref()?;
        let payload = json!({
            "source-repository": self.repository,
            "pr-number": self.request.pr_number.to_string(),
            "run-id": run.id.to_string(),
            "run-attempt": run.attempt().to_string(),
            "run-date": Offset::UTC.to_datetime(run.created_at).date().to_string(),
            "requested-by": self.request.comment.login(),
            "comment-id": reply_id.map(|id| id.to_string()).unwrap_or_default(),
        });
        Ok(json!({"event_type": "stage-results", "client_payload": payload}).to_string())
    }
}
