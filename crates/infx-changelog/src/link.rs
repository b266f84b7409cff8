//! Pull request links, and the two placeholders that may stand for one.

use std::num::NonZeroU64;

use infx_source::suggest::excerpt;
use infx_source::{Diagnostic, Location};

use crate::rule;

pub(crate) const PLACEHOLDER: &str = "XXX";

/// Which links a new entry may carry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Links {
    /// A link without its number.
    prefix: String,
    /// Likewise, for the repository that this one may be a fork of.
    upstream: Option<String>,
    pr_number: Option<NonZeroU64>,
    is_merged: bool,
}

impl Links {
    /// Any pull request of the GitHub repository `owner/name`, or a placeholder.
    pub fn new(repository: &str) -> Self {
        Self { prefix: prefix(repository), upstream: None, pr_number: None, is_merged: false }
    }

    /// Whether `name` has the form of a GitHub repository's: `owner/name`.
    pub fn is_repository(name: &str) -> bool {
        let is_name =
            |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        name.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name))
    }

    /// Also accepts the links of this repository, since a fork's branch may be meant for it.
    pub(crate) fn or_upstream(self, repository: &str) -> Self {
        Self { upstream: Some(prefix(repository)), ..self }
    }

    /// These links as they apply to `link`: the upstream repository's, if it is one of those.
    pub(crate) fn like(&self, link: &str) -> Self {
        let upstream = self.upstream.as_ref().filter(|prefix| link.starts_with(*prefix));
        Self { prefix: upstream.unwrap_or(&self.prefix).clone(), upstream: None, ..*self }
    }

    /// With a number, only that pull request's link is accepted, and placeholders are set to it.
    #[must_use]
    pub fn with_pr_number(self, pr_number: Option<NonZeroU64>) -> Self {
        Self { pr_number, ..self }
    }

    /// On the main branch, placeholders are refused.
    #[must_use]
    pub fn merged(self, is_merged: bool) -> Self {
        Self { is_merged, ..self }
    }

    /// The link of the pull request, if its number is known.
    pub fn own(&self) -> Option<String> {
        self.pr_number.map(|number| format!("{}{number}", self.prefix))
    }

    pub(crate) fn is_placeholder(&self, link: &str) -> bool {
        link.strip_prefix(&self.like(link).prefix).unwrap_or(link) == PLACEHOLDER
    }

    fn is_real(&self, link: &str) -> bool {
        link.strip_prefix(&self.like(link).prefix).is_some_and(is_number)
    }

    /// What is wrong with a new entry's link.
    pub(crate) fn judge_added(&self, link: &str, place: Location) -> Option<Diagnostic> {
        let shown = excerpt(link);
        let own = self.like(link).own();
        let wanted = own.clone().unwrap_or_else(|| format!("{}N", self.prefix));
        let placeholders = format!("`{PLACEHOLDER}` or `{}{PLACEHOLDER}`", self.prefix);
        let message = match (self.is_placeholder(link), self.is_real(link), self.pr_number) {
            (true, ..) if self.is_merged => format!("the placeholder `{shown}` may not reach the main branch"),
            (true, ..) => return None,
            (_, true, Some(number)) if own.as_deref() != Some(link) => {
                format!("`{shown}` is not the link of this pull request, number {number}")
            }
            (_, true, _) => return None,
            _ if self.is_merged => format!("`{shown}` is not a pull request link"),
            _ => format!("`{shown}` is neither a pull request link nor a placeholder, {placeholders}"),
        };
        let help = match self.repair(link) {
            _ if self.is_merged => format!("write `{wanted}`"),
            Some(repaired) => format!("write `{repaired}`, or run `infx-changelog fix`"),
            None => format!("write `{wanted}`, or `{PLACEHOLDER}` until the number is known"),
        };
        Some(Diagnostic::error(rule::PR_LINK, place, message).with_help(help))
    }

    /// What is wrong with the new link of an old entry.
    pub(crate) fn judge_correction(&self, link: &str, place: Location) -> Option<Diagnostic> {
        (!self.is_real(link)).then(|| {
            let message = format!("an old entry's link may change only to a real link, not to `{}`", excerpt(link));
            Diagnostic::error(rule::PR_LINK, place, message)
                .with_help(format!("write `{}N`, or restore the old link", self.prefix))
        })
    }

    /// The link or placeholder that a near miss stands for. Text that may mean more is left alone.
    pub(crate) fn repair(&self, link: &str) -> Option<String> {
        let link = link.trim();
        let tail = self.after_prefix(link);
        let number =
            tail.map_or(link.trim_start_matches('#'), |tail| tail.split(['/', '#', '?']).next().unwrap_or(tail));
        if is_number(number) && number.contains(|digit| digit != '0') && !link.contains([' ', '\n', ',']) {
            return Some(format!("{}{number}", self.prefix));
        }
        let blank = tail.unwrap_or(link);
        let placeholder = || format!("{}{PLACEHOLDER}", tail.map_or("", |_| &self.prefix));
        looks_like_placeholder(blank).then(|| self.own().unwrap_or_else(placeholder))
    }

    /// What follows this repository's `/pull/`, however the address before it is spelt.
    fn after_prefix<'a>(&self, link: &'a str) -> Option<&'a str> {
        let path = self.prefix.trim_start_matches("https://");
        let link = link.trim_start_matches("https://").trim_start_matches("http://").trim_start_matches("www.");
        let (start, tail) = link.split_at_checked(path.len())?;
        start.eq_ignore_ascii_case(path).then_some(tail)
    }
}

pub(crate) fn prefix(repository: &str) -> String {
    format!("https://github.com/{repository}/pull/")
}

pub(crate) fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// `TBD`, `TO BE ADDED`, `<pr number>` or `0000`, but not a sentence or another address.
fn looks_like_placeholder(text: &str) -> bool {
    let text = text.trim_end_matches('/');
    let is_stock = ["TO BE ", "PR "].iter().any(|start| text.starts_with(start)) || text.starts_with(['<', '(', '{']);
    let is_prose = text.split_whitespace().count() > if is_stock { 4 } else { 1 };
    let has_content = |character: char| matches!(character, '1'..='9' | ':' | '.' | '@') || !character.is_ascii();
    let is_path = text.contains('/') && !text.eq_ignore_ascii_case("n/a");
    !is_prose && !is_path && !text.trim_matches('.').contains(has_content)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PULL: &str = "https://github.com/lab/bench/pull/";

    #[test]
    fn near_misses_have_one_repair() {
        let links = Links::new("lab/bench");
        for typed in ["TBD", "xxx", "", "TO-BE-ADDED", "TO BE ADDED", "<pr link>", "N/A", "0"] {
            assert_eq!(links.repair(typed).as_deref(), Some("XXX"), "{typed}");
        }
        for tail in ["PLACEHOLDER", "XXXX", "", "0000", "XXX/"] {
            assert_eq!(links.repair(&format!("{PULL}{tail}")), Some(format!("{PULL}XXX")), "{tail}");
        }
        for typed in ["12", "#12", "http://github.com/Lab/Bench/pull/12/files", "github.com/lab/bench/pull/12#top"] {
            assert_eq!(links.repair(typed), Some(format!("{PULL}12")), "{typed}");
        }
    }

    #[test]
    fn text_that_may_mean_something_has_none() {
        let links = Links::new("lab/bench");
        for typed in ["see the other thread", "https://github.com/other/repo/pull/3", "PR 12", "见另一个"] {
            assert_eq!(links.repair(typed), None, "{typed}");
        }
        for typed in ["ASK THE TEAM", "(the one that reverts the cache change)", &format!("{PULL}12/files and 13")] {
            assert_eq!(links.repair(typed), None, "{typed}");
        }
    }
}
