//! The outcome of each check, and the page that shows them.

use std::fmt;

use crate::markdown::message;

/// How many lines of evidence a check shows, and how much of each, so that the page fits a comment.
const MAX_LINES: usize = 6;
const MAX_LINE_BYTES: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Passed,
    Failed,
    NotApplicable,
}

/// One check's outcome. All its text is plain, with code in backticks.
#[derive(Debug)]
pub(super) struct Check {
    status: Status,
    evidence: Vec<String>,
    link: Option<String>,
    /// What only a person can judge.
    questions: Vec<String>,
}

impl Check {
    pub(super) fn passed(evidence: impl Into<String>) -> Self {
        Self::new(Status::Passed, vec![evidence.into()])
    }

    pub(super) fn failed(evidence: impl Into<String>) -> Self {
        Self::new(Status::Failed, vec![evidence.into()])
    }

    pub(super) fn not_applicable(reason: impl Into<String>) -> Self {
        Self::new(Status::NotApplicable, vec![reason.into()])
    }

    /// Passed with this evidence, unless there are faults.
    pub(super) fn unless(faults: Vec<String>, evidence: impl Into<String>) -> Self {
        if faults.is_empty() { Self::passed(evidence) } else { Self::new(Status::Failed, faults) }
    }

    fn new(status: Status, evidence: Vec<String>) -> Self {
        Self { status, evidence, link: None, questions: Vec::new() }
    }

    /// Adds the address, as GitHub gave it, of the run or comment that was judged.
    pub(super) fn at(self, link: &str) -> Self {
        Self { link: Some(link.to_owned()).filter(|link| !link.is_empty()), ..self }
    }

    pub(super) fn adding(mut self, evidence: impl IntoIterator<Item = String>) -> Self {
        self.evidence.extend(evidence);
        self
    }

    pub(super) fn asking(mut self, questions: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.questions.extend(questions.into_iter().map(Into::into));
        self
    }

    pub(super) fn has_failed(&self) -> bool {
        self.status == Status::Failed
    }
}

/// Every mechanical check of a pull request's head. It displays as a page of Markdown that fits a comment.
#[derive(Debug)]
pub struct Review {
    pub(super) head: String,
    pub(super) checks: Vec<(&'static str, Check)>,
}

impl Review {
    /// Whether no check failed. One that does not apply passes.
    pub fn passed(&self) -> bool {
        !self.checks.iter().any(|(_, check)| check.has_failed())
    }
}

impl fmt::Display for Review {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "<!-- codeowner-signoff-verify sha={} -->", self.head)?;
        let failed = Vec::from_iter(self.checks.iter().filter(|(_, it)| it.has_failed()).map(|(name, _)| *name));
        match failed.join(", ") {
            names if names.is_empty() => {
                writeln!(f, "## Sign-off passed\n\nNo mechanical check fails at {}.\n", self.head)?
            }
            names => writeln!(f, "## Sign-off rejected\n\nThese fail at {}: {names}.\n", self.head)?,
        }
        for (name, check) in &self.checks {
            let status = match check.status {
                Status::Passed => "passed",
                Status::Failed => "FAILED",
                Status::NotApplicable => "not applicable",
            };
            let link = check.link.as_ref().map(|link| format!(" ([link]({link}))")).unwrap_or_default();
            item(f, &format!("**{name}: {status}**{link}:"), &check.evidence)?;
        }
        let mut open = self.checks.iter().filter(|(_, check)| !check.questions.is_empty()).peekable();
        if open.peek().is_some() {
            writeln!(f, "\n### Needs a person\n")?;
        }
        open.try_for_each(|(name, check)| item(f, &format!("**{name}**:"), &check.questions))
    }
}

fn item(f: &mut fmt::Formatter<'_>, lead: &str, lines: &[String]) -> fmt::Result {
    if let [only] = lines {
        return writeln!(f, "- {lead} {}", shortened(only, MAX_LINE_BYTES * MAX_LINES));
    }
    writeln!(f, "- {lead}")?;
    lines.iter().take(MAX_LINES).try_for_each(|line| writeln!(f, "  - {}", shortened(line, MAX_LINE_BYTES)))?;
    if lines.len() > MAX_LINES {
        writeln!(f, "  - and {} more", lines.len() - MAX_LINES)?;
    }
    Ok(())
}

/// Escaping makes a text longer, so the text is cut until what is written fits.
fn shortened(line: &str, room: usize) -> String {
    let cuts = std::iter::successors(Some(room), |length| Some(length * 9 / 10));
    let mut written = cuts.map(|length| match line.floor_char_boundary(length) {
        end if end == line.len() => message(line),
        end => message(&line[..end]) + "…",
    });
    written.find(|text| text.len() <= room).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_page_fits_a_comment() {
        for lines in [1, 1000] {
            let text = vec!["@é".repeat(5000); lines];
            let checks = (0..15).map(|_| ("12 Append-only", Check::unless(text.clone(), "").asking(text.clone())));
            let page = Review { head: "f".repeat(40), checks: checks.collect() }.to_string();
            assert!((40_000..60_000).contains(&page.len()), "{}", page.len());
        }
    }
}
