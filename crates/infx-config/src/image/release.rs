//! Release numbers, ordered by PEP 440, as Python packages are. Semver has no post-releases, and engines use them.

use std::cmp::Ordering;
use std::fmt;

use pep440_rs::Version;

/// The release within a tag: `0.5.13`, `1.3.0rc24`, `0.5.13.post1`, `1.1.0-dev.2`.
///
/// `1.0.dev1 < 1.0rc1 < 1.0rc1.post1 < 1.0 == 1.0.0 < 1.0.post1`.
#[derive(Clone, Debug)]
pub struct Release {
    text: String,
    version: Version,
}

/// The words that may follow the numbers. Longer ones come before those that they begin with.
const STAGES: [&str; 8] = ["dev", "pre", "alpha", "beta", "rc", "post", "a", "b"];

impl Release {
    /// Reads the release that `text` starts with, which must end where a word ends. Returns the rest too.
    pub(super) fn take(text: &str) -> Option<(Self, &str)> {
        let mut rest = skip_number(text)?;
        while let Some(after) = rest.strip_prefix('.').and_then(skip_number).or_else(|| skip_stage(rest)) {
            rest = after;
        }
        let text = &text[..text.len() - rest.len()];
        let version = text.parse().ok().filter(|version: &Version| version.release().len() >= 2 && ends_word(rest))?;
        Some((Self { text: text.to_owned(), version }, rest))
    }

    /// How many numbers are written: 2 in `1.0rc1`, 3 in `1.0.0`.
    pub(super) fn precision(&self) -> usize {
        self.version.release().len()
    }

    /// The first three numbers, so that a candidate or post-release is in the same ranges as its release.
    pub(super) fn semver(&self) -> semver::Version {
        let [major, minor, patch] = [0, 1, 2].map(|index| self.version.release().get(index).copied().unwrap_or(0));
        semver::Version::new(major, minor, patch)
    }

    /// Whether this is a candidate, a beta or a development build.
    pub fn is_prerelease(&self) -> bool {
        self.version.any_prerelease()
    }
}

fn ends_word(rest: &str) -> bool {
    rest.is_empty() || rest.starts_with(['-', '_'])
}

fn skip_number(text: &str) -> Option<&str> {
    Some(text.trim_start_matches(|c: char| c.is_ascii_digit())).filter(|rest| rest.len() < text.len())
}

fn skip_stage(text: &str) -> Option<&str> {
    let word = text.strip_prefix(['.', '-']).unwrap_or(text);
    let name = STAGES.into_iter().find(|name| word.starts_with(name))?;
    let after = &word[name.len()..];
    let numbered = skip_number(after.strip_prefix('.').unwrap_or(after));
    // After a hyphen, `b200` and `a100` are GPUs and a bare `dev` is a flavour.
    if text.starts_with('-') && (name.len() == 1 || numbered.is_none()) {
        return None;
    }
    Some(numbered.unwrap_or(after)).filter(|rest| ends_word(rest) || rest.starts_with('.'))
}

impl Ord for Release {
    fn cmp(&self, other: &Self) -> Ordering {
        self.version.cmp(&other.version)
    }
}

impl PartialOrd for Release {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Release {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Release {}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}
