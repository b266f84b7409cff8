//! Check 0: whether the signer owns what the pull request changes, by `CODEOWNERS`.

use std::collections::{BTreeMap, BTreeSet};

use glob::{MatchOptions, Pattern};
use infx_source::suggest::{counted, quoted_list};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::page::Check;
use crate::{Client, Error};

/// Where GitHub looks for the file, in order.
pub(super) const PLACES: [&str; 3] = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"];

#[derive(Debug)]
pub(super) struct CodeOwners(Vec<Line>);

#[derive(Debug)]
struct Line {
    is_catch_all: bool,
    /// The pattern for a file of that name, and for the files below a folder of that name.
    patterns: Vec<Pattern>,
    owners: Vec<String>,
}

/// Whether the signer is a given owner, or in that team.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Match {
    No,
    /// An e-mail address, or a team that the token cannot read.
    Unknown,
    Yes,
}

impl CodeOwners {
    /// Skips the lines that GitHub skips: those with `!` or `[ ]`.
    pub(super) fn parse(text: &str) -> Self {
        let line = |line: &str| {
            let line = line.replace("\\ ", "\0");
            let mut words = line.split_whitespace().take_while(|word| !word.starts_with('#'));
            let pattern = words.next().filter(|it| !it.starts_with('!') && !it.contains('['))?.replace('\0', " ");
            let owners = words.map(str::to_owned).collect();
            Some(Line { is_catch_all: pattern == "*", patterns: globs(&pattern)?, owners })
        };
        Self(text.lines().filter_map(line).collect())
    }

    fn line_of(&self, path: &str) -> Option<&Line> {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        self.0.iter().rfind(|line| line.patterns.iter().any(|pattern| pattern.matches_with(path, options)))
    }

    /// Asks GitHub about each team in the file.
    pub(super) fn matches(&self, client: &Client, login: &str) -> Result<BTreeMap<&str, Match>, Error> {
        let owners = BTreeSet::from_iter(self.0.iter().flat_map(|line| &line.owners));
        owners.into_iter().map(|owner| Ok((owner.as_str(), identify(client, owner, login)?))).collect()
    }

    pub(super) fn judge(&self, login: &str, matches: &BTreeMap<&str, Match>, paths: &[String]) -> Check {
        let best = |line: &Line| line.owners.iter().filter_map(|owner| matches.get(owner.as_str())).max().copied();
        if !self.0.iter().any(|line| best(line) == Some(Match::Yes)) {
            let unread = Vec::from_iter(matches.iter().filter(|it| *it.1 == Match::Unknown).map(|it| it.0));
            let unread = (!unread.is_empty()).then(|| format!(", and the token cannot read {}", quoted_list(unread)));
            return Check::failed(format!("`{login}` is not listed in CODEOWNERS{}", unread.unwrap_or_default()));
        }
        let lines = Vec::from_iter(paths.iter().filter_map(|path| Some((path, self.line_of(path)?))));
        let owns_one = lines.iter().any(|(_, line)| best(line) == Some(Match::Yes));
        let (mut faults, mut questions) = (Vec::new(), Vec::new());
        for (path, line) in lines.into_iter().filter(|(_, line)| !line.is_catch_all) {
            let owners = quoted_list(&line.owners);
            match best(line) {
                None | Some(Match::Yes) => {}
                Some(Match::Unknown) if owns_one => {
                    questions.push(format!("Is `{login}` among {owners}, who own `{path}`?"))
                }
                Some(_) => {
                    faults.push(format!("`{path}` is owned by {owners}, and `{login}` is not known to be among them"))
                }
            }
        }
        Check::unless(faults, format!("`{login}` may sign for {}", counted(paths.len(), "changed path")))
            .asking(questions)
    }
}

fn globs(pattern: &str) -> Option<Vec<Pattern>> {
    let name = pattern.trim_end_matches('/');
    let anywhere = if name.contains('/') { "" } else { "**/" };
    // Only a whole `**` spans folders.
    let segment = |it: &str| if it == "**" { it.to_owned() } else { it.replace("**", "*") };
    let whole = anywhere.to_owned() + &Vec::from_iter(name.trim_start_matches('/').split('/').map(segment)).join("/");
    let file = (!pattern.ends_with('/')).then(|| whole.clone());
    // Unlike in gitignore, `docs/*` leaves out the folders in `docs`.
    let below = (!pattern.ends_with("/*")).then(|| format!("{whole}/**/*"));
    file.into_iter().chain(below).map(|glob| Pattern::new(&glob).ok()).collect()
}

fn identify(client: &Client, owner: &str, login: &str) -> Result<Match, Error> {
    #[derive(Deserialize)]
    struct Membership {
        state: String,
    }
    let certainly = |is_owner: bool| if is_owner { Match::Yes } else { Match::No };
    let Some(name) = owner.strip_prefix('@') else { return Ok(Match::Unknown) };
    let Some((organization, team)) = name.split_once('/') else {
        return Ok(certainly(name.eq_ignore_ascii_case(login)));
    };
    let team = format!("/orgs/{organization}/teams/{team}");
    // 404 answers both a stranger to the team and a token that may not see the team.
    let found = client.find(&format!("{team}/memberships/{login}")).and_then(|found| match found {
        Some(Membership { state }) => Ok(certainly(state == "active")),
        None => client.get::<IgnoredAny>(&team).map(|_| Match::No),
    });
    match found {
        Err(Error::Status { status: 403 | 404, .. }) => Ok(Match::Unknown),
        found => found,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_mean_what_they_do_on_github() {
        for (pattern, matched, unmatched) in [
            ("*.sh", "a/b/.c.sh", "a.shx"),
            ("docs/*", "docs/a", "docs/a/b"),
            ("docs/*", "docs/a", "x/docs/a"),
            ("apps/", "x/apps/a/b", "x/apps"),
            ("/apps", "apps/a/b", "x/apps/a"),
            ("a/b.yaml", "a/b.yaml", "a/B.yaml"),
            ("**/logs", "a/logs/b/c", "a/logs2/b"),
            ("a/**", "a/b/c", "b/a/c"),
            ("a/**/c**", "a/cd", "a/dc"),
            ("my\\ file?", "my file1", "my"),
        ] {
            let file = CodeOwners::parse(&format!("{pattern} @a # why\r\n"));
            assert_eq!(file.line_of(matched).map(|line| line.owners.join(" ")).as_deref(), Some("@a"), "{pattern}");
            assert!(file.line_of(unmatched).is_none(), "{pattern}");
        }
        assert!(CodeOwners::parse("# a @a\n!a @a\n[ab] @a\n").0.is_empty());
    }

    #[test]
    fn the_last_line_alone_gives_the_owners() {
        let file = CodeOwners::parse("* @org/core\n/a/ @ann\n/a/b @bob\n/a/free\n/t @org/hidden\n");
        let matches =
            [("@ann", Match::Yes), ("@bob", Match::No), ("@org/core", Match::No), ("@org/hidden", Match::Unknown)];
        let fails = |matches: &[(&str, Match)], paths: &str| {
            let paths = Vec::from_iter(paths.split(' ').map(str::to_owned));
            file.judge("ann", &matches.iter().copied().collect(), &paths).has_failed()
        };
        assert!(!fails(&matches, "README a/x a/free"));
        assert!(!fails(&matches, "README"));
        assert!(fails(&matches, "a/x a/b"));
        assert!(!fails(&matches, "a/x t"), "an unreadable team does not fail the owner of another changed path");
        assert!(fails(&matches, "README t"));
        assert!(fails(&matches[1..], "a/free"), "a stranger may not sign even for what nobody owns");
    }
}
