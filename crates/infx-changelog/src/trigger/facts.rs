//! What the policy needs that a payload does not say.

use infx_config::project;
use infx_source::{CommitId, Error, Git};

use super::Event;
use crate::git::spellings;

/// Facts about an event's commits. `None` stands for one that could not be found out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Facts {
    /// Whether the change touches the changelog.
    pub touches_changelog: Option<bool>,
    /// The message of the head commit.
    pub head_message: Option<String>,
}

impl Facts {
    /// Asks the clone, and falls back on the payload where the clone lacks the commits.
    pub fn gather(git: &Git, event: &Event, changelog: &str) -> Self {
        let find = |name: &str| git.find_commit(name).ok().flatten();
        let head = event.head_ref().and_then(find);
        let base_sha = event.pull_request.as_ref().and_then(|request| request.base.sha.clone());
        // The payload's commit can lag behind the branch that a pull request has merged.
        let bases: Vec<CommitId> =
            [event.base_ref(), base_sha].iter().flatten().filter_map(|name| find(name)).collect();
        let touches = |head: &CommitId| bases.iter().find_map(|base| differs(git, base, head, changelog).ok());
        Self {
            touches_changelog: head
                .as_ref()
                .and_then(touches)
                .or_else(|| spellings(changelog).iter().map(|path| event.lists(path)).max()?),
            head_message: (head.and_then(|head| message(git, &head).ok()))
                .or_else(|| event.head_commit.as_ref()?.message.clone()),
        }
    }
}

fn differs(git: &Git, base: &CommitId, head: &CommitId, path: &str) -> Result<bool, Error> {
    let base = git.merge_base(base, std::slice::from_ref(head))?;
    let top = Git::new(project::checkout(git.folder()));
    let id = |commit, path: &str| top.ask(&["rev-parse", "--verify", "--quiet", &format!("{commit}:./{path}")]);
    let [nested, plain] = spellings(path);
    let content = |commit| id(commit, &nested)?.map_or_else(|| id(commit, &plain), |found| Ok(Some(found)));
    Ok(content(&base)? != content(head)?)
}

fn message(git: &Git, commit: &CommitId) -> Result<String, Error> {
    let printed = git.run(&["log", "-1", "--no-show-signature", "--format=%B", commit.as_str(), "--"])?;
    Ok(String::from_utf8_lossy(&printed).into_owned())
}
