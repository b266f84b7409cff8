//! One comment on a pull request, which later calls update.

use infx_http::Method;
use infx_source::escape;
use serde_json::json;

use crate::model::{Comment, User};
use crate::{Client, Error};

/// GitHub's limit.
const MAX_CHARS: usize = 65_536;
/// The author of what a workflow's own token writes.
const ACTIONS_BOT: &str = "github-actions[bot]";

/// A comment that is ready to be written. Making one writes nothing.
#[derive(Debug)]
pub struct Draft {
    target: Target,
    body: String,
}

#[derive(Debug)]
enum Target {
    NewOn(u64),
    Existing(u64),
    Unchanged(Posted),
}

/// A comment that is on GitHub.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Posted {
    /// Its id.
    pub id: u64,
    /// Its web address.
    pub url: String,
}

impl Draft {
    /// The pull request's one comment for `key`, which a hidden first line marks.
    ///
    /// Anyone can copy that line, so only a comment by `author` is replaced. By default that is the token's user, or
    /// `github-actions[bot]` for a token without one.
    pub fn keyed(client: &Client, pr_number: u64, key: &str, author: Option<&str>, text: &str) -> Result<Self, Error> {
        let is_word =
            |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "._".contains(c));
        if !key.split('-').all(is_word) {
            return Err(Error::CommentKey { key: escape::plain(key).into_owned() });
        }
        let marker = format!("<!-- infx-github {key} -->\n");
        let mut draft = Self::new(Target::NewOn(pr_number), &marker, text)?;
        let author = author.map_or_else(|| own_login(client), |login| Ok(login.to_owned()))?;
        let comments: Vec<Comment> = client.list(&format!("issues/{pr_number}/comments"))?;
        let is_ours =
            |it: &&Comment| it.login().eq_ignore_ascii_case(&author) && it.text().starts_with(marker.trim_end());
        if let Some(ours) = comments.iter().find(is_ours) {
            let is_same = ours.text().trim_end() == draft.body;
            draft.target = if is_same { Target::Unchanged(Posted::of(ours)) } else { Target::Existing(ours.id) };
        }
        Ok(draft)
    }

    /// A new text for the comment with this id.
    pub fn replacing(id: u64, text: &str) -> Result<Self, Error> {
        Self::new(Target::Existing(id), "", text)
    }

    pub(crate) fn reply(pr_number: u64, text: &str) -> Result<Self, Error> {
        Self::new(Target::NewOn(pr_number), "", text)
    }

    /// A blank text is refused, so that a failed command before a pipe does not wipe a comment.
    fn new(target: Target, marker: &str, text: &str) -> Result<Self, Error> {
        let (length, limit) = (text.trim_end().chars().count(), MAX_CHARS.saturating_sub(marker.len()));
        if length == 0 || length > limit {
            return Err(Error::CommentLength { length, limit });
        }
        Ok(Self { target, body: format!("{marker}{}", text.trim_end()) })
    }

    /// The whole text.
    pub fn body(&self) -> &str {
        &self.body
    }

    /// The id of the comment that it replaces, unless it is a new one.
    pub fn replaces(&self) -> Option<u64> {
        match self.target {
            Target::NewOn(_) => None,
            Target::Existing(id) | Target::Unchanged(Posted { id, .. }) => Some(id),
        }
    }

    /// Writes it, unless GitHub has that very text already.
    pub fn post(&self, client: &Client) -> Result<Posted, Error> {
        let (method, path) = match &self.target {
            Target::NewOn(number) => (Method::POST, format!("issues/{number}/comments")),
            Target::Existing(id) => (Method::PATCH, format!("issues/comments/{id}")),
            Target::Unchanged(posted) => return Ok(posted.clone()),
        };
        let reply = client.send(method, client.url(&path), Some(json!({"body": self.body}).to_string()))?;
        Ok(Posted::of(&client.parse(&reply)?))
    }
}

impl Posted {
    fn of(comment: &Comment) -> Self {
        Self { id: comment.id, url: comment.html_url.clone() }
    }
}

fn own_login(client: &Client) -> Result<String, Error> {
    match client.get::<User>("/user") {
        Err(Error::Status { status: 403, .. }) => Ok(ACTIONS_BOT.to_owned()),
        user => Ok(user?.login),
    }
}
