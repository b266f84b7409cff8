//! Every rule of every crate. `explain`, the settings, SARIF and the rules page all read this one list.

use std::fmt;

use infx_source::{RuleHelp, Severity};

use super::{ALL, Scope};

/// Each rule's name and summary.
type Summaries = &'static [(&'static str, &'static str)];

/// The rules that come from other commands: the command, a heading, and its rules.
const BORROWED: &[(&str, &str, Summaries)] = &[
    ("infx-config validate", "Rules for any file", infx_source::RULES),
    ("infx-config validate", "Rules for configs", infx_config::RULES),
    ("infx-matrix", "Rules for the matrix", infx_matrix::RULES),
    ("infx-changelog validate", "Rules for the changelog", infx_changelog::RULES),
    ("infx-config bump", "Rules for image bumps", crate::bump::RULES),
    ("infx-launch", "Rules for fleet profiles", infx_launch::RULES),
];

/// A rule's description. It displays as its page, in Markdown.
#[derive(Clone, Debug)]
pub struct RuleText {
    name: &'static str,
    text: String,
    /// The heading that it stands under on the rules page, if it is another command's.
    section: Option<&'static str>,
    /// `None` for a borrowed rule, whose findings have the severity that their command gives them.
    severity: Option<Severity>,
    needs_base: bool,
}

impl RuleText {
    /// The name, as findings, waivers and `explain` spell it.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What the rule reports, in one sentence.
    pub fn summary(&self) -> String {
        self.text.lines().take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
    }

    /// The usual severity of its findings, unless the rule is another command's.
    pub fn severity(&self) -> Option<Severity> {
        self.severity
    }

    /// The summary and the page, for SARIF.
    pub fn help(&self) -> RuleHelp {
        RuleHelp::new(self.summary(), &self.text)
    }

    /// Whether it runs only against a base.
    pub fn needs_base(&self) -> bool {
        self.needs_base
    }
}

impl fmt::Display for RuleText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "### {}\n\n{}", self.name, self.text)?;
        let base = if self.needs_base { " Needs `--base`." } else { "" };
        self.severity.iter().try_for_each(|severity| writeln!(f, "\nLevel: {severity}.{base}"))
    }
}

/// The rules of every command, by name. It displays as one page, in Markdown.
#[derive(Clone, Debug)]
pub struct Registry {
    rules: Vec<RuleText>,
    /// Each heading of the page after the first, with the command whose rules it holds.
    sections: Vec<(&'static str, &'static str)>,
}

impl Default for Registry {
    /// Every rule that [`check`](crate::check) can report: this crate's by name, then those of the crates below it.
    fn default() -> Self {
        let own = ALL.iter().map(|rule| RuleText {
            name: rule.name,
            text: rule.lines.iter().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect::<Vec<_>>().join("\n"),
            section: None,
            severity: Some(rule.severity),
            needs_base: matches!(rule.scope, Scope::Change(_)),
        });
        let own = Self { rules: own.collect(), sections: Vec::new() };
        BORROWED.iter().fold(own, |all, &(command, heading, rules)| all.with(command, heading, rules))
    }
}

impl Registry {
    /// Adds another command's rules, each a name and a summary. A name that is known already keeps its text.
    #[must_use]
    pub fn with(mut self, command: &'static str, heading: &'static str, rules: &[(&'static str, &str)]) -> Self {
        for &(name, summary) in rules {
            if self.get(name).is_none() {
                let text = format!("{}.\n\nThis is a rule of `{command}`.", summary.trim_end_matches('.'));
                let needs_base = command.starts_with("infx-changelog");
                self.rules.push(RuleText { name, text, section: Some(heading), severity: None, needs_base });
            }
        }
        self.sections.push((heading, command));
        self
    }

    /// Every rule, in the order of the page.
    pub fn rules(&self) -> impl Iterator<Item = &RuleText> + Clone {
        self.rules.iter()
    }

    /// The rule of this name.
    pub fn get(&self, name: &str) -> Option<&RuleText> {
        self.rules().find(|rule| rule.name == name)
    }
}

impl fmt::Display for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "# Rules\n")?;
        writeln!(f, "Every rule that a command can report. `infx-check explain RULE` prints one.\n")?;
        writeln!(f, "## Rules that span files\n\nThese come from `infx-check`.")?;
        self.rules().filter(|rule| rule.section.is_none()).try_for_each(|rule| write!(f, "\n{rule}"))?;
        for &(heading, command) in &self.sections {
            writeln!(f, "\n## {heading}\n\nThese come from `{command}`.\n\n| Rule | Reports |\n|---|---|")?;
            for rule in self.rules().filter(|rule| rule.section == Some(heading)) {
                writeln!(f, "| `{}` | {} |", rule.name, rule.summary().replace('|', "\\|"))?;
            }
        }
        Ok(())
    }
}

/// The rules of the default [`Registry`].
pub fn rules() -> Vec<RuleText> {
    Registry::default().rules
}

/// The page of the default [`Registry`].
pub fn rules_page() -> String {
    Registry::default().to_string()
}
