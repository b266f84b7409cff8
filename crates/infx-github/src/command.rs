//! Slash commands in comments.

use crate::Policy;
use crate::markdown::prose_lines;
use crate::model::Comment;

/// A command, with the id of a run if it pins one.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Command<'a> {
    pub pin: Option<&'a str>,
}

impl<'a> Command<'a> {
    /// Reads a text that is the command `name` and at most a number.
    pub(crate) fn parse(name: &str, text: &'a str) -> Option<Self> {
        let rest = text.trim().strip_prefix(name)?;
        let id = rest.trim_start();
        let is_id = id.len() < rest.len() && id.bytes().all(|byte| byte.is_ascii_digit());
        (rest.is_empty() || is_id).then(|| Self { pin: is_id.then_some(id) })
    }

    /// The last reuse command of the newest comment that has one and whose author may give it.
    pub(crate) fn to_reuse(comments: &'a [Comment], policy: &Policy) -> Option<(Self, &'a Comment)> {
        let is_authorised = |it: &&Comment| {
            it.author_association.as_ref().is_some_and(|role| policy.author_associations.contains(role))
        };
        let last_in =
            |it: &'a Comment| prose_lines(it.text()).filter_map(|line| Self::parse(&policy.reuse_command, line)).last();
        let commands = comments.iter().filter(is_authorised).filter_map(|it| Some((last_in(it)?, it)));
        commands.max_by_key(|(_, comment)| comment.created_at)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The winning command among comments of `(minute, association, body)`: its pin, or `bare`.
    fn winner(comments: &[(u8, &str, &str)]) -> Option<String> {
        let comment = |(minute, role, body): &(u8, &str, &str)| json!({"id": 1, "author_association": role, "body": body, "created_at": format!("2026-01-05T10:{minute:02}:00Z")});
        let comments: Vec<Comment> = serde_json::from_value(comments.iter().map(comment).collect()).unwrap();
        Command::to_reuse(&comments, &Policy::default()).map(|(command, _)| command.pin.unwrap_or("bare").to_owned())
    }

    #[test]
    fn a_command_is_a_whole_line_outside_fenced_code() {
        for (body, expected) in [
            ("Looks good.\r\n\t /reuse-sweep-run \r\nThanks", Some("bare")),
            ("/reuse-sweep-run 7\n/reuse-sweep-run\t8", Some("8")),
            ("/reuse-sweep-run\n2026", Some("bare")),
            ("```\n/reuse-sweep-run 7\n```\n/reuse-sweep-run 8\n~~~sh\n/reuse-sweep-run 9\n~~~", Some("8")),
            ("```quoted```\n/reuse-sweep-run", Some("bare")),
            ("````\n```\n/reuse-sweep-run\n```\n````", None),
            ("Type:\r\n```\r\n/reuse-sweep-run", None),
            ("- Type:\n  ```\n  /reuse-sweep-run\n  ```", None),
            ("> /reuse-sweep-run\n\n`/reuse-sweep-run`\nplease /reuse-sweep-run", None),
            ("/reuse-sweep-run7\n/reuse-sweep-run 7 8\n/reuse-sweep-run now\n/reuse-sweep-runs", None),
        ] {
            assert_eq!(winner(&[(0, "MEMBER", body)]).as_deref(), expected, "{body:?}");
        }
    }

    #[test]
    fn the_newest_authorised_command_wins() {
        let (one, two) = ("/reuse-sweep-run 1", "/reuse-sweep-run 2");
        assert_eq!(winner(&[(5, "OWNER", one), (4, "OWNER", two), (6, "OWNER", "Thanks")]).unwrap(), "1");
        assert_eq!(winner(&[(5, "OWNER", one), (5, "OWNER", two)]).unwrap(), "2");
        assert_eq!(winner(&[(5, "OWNER", one), (6, "CONTRIBUTOR", two)]).unwrap(), "1");
    }
}
