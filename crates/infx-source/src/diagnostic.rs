//! Findings as values: what is wrong, where, and what to type.

use std::fmt;
use std::ops::Deref;

use crate::{Fix, Location};

/// How much a finding matters. Only an error fails a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Worth knowing.
    Note,
    /// Probably a mistake.
    Warning,
    /// Certainly a mistake.
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

/// One finding.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// The rule's name, in kebab case.
    pub rule: &'static str,
    /// How much it matters.
    pub severity: Severity,
    /// The config key, or other named thing, that it concerns.
    pub subject: Option<String>,
    /// What is wrong.
    pub message: String,
    /// Where.
    pub location: Location,
    /// What to type.
    pub help: Option<String>,
    /// Other places that take part.
    pub related: Vec<Related>,
    /// The repair, if there is only one.
    pub fix: Option<Fix>,
}

/// A second place in a finding, perhaps in another file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Related {
    /// Where.
    pub location: Location,
    /// What stands there.
    pub message: String,
}

impl Diagnostic {
    /// A finding with no subject, help, related place or fix.
    pub fn new(severity: Severity, rule: &'static str, location: Location, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { rule, severity, subject: None, message, location, help: None, related: Vec::new(), fix: None }
    }

    /// An error.
    pub fn error(rule: &'static str, location: Location, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, rule, location, message)
    }

    /// A warning.
    pub fn warning(rule: &'static str, location: Location, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, rule, location, message)
    }

    /// A note.
    pub fn note(rule: &'static str, location: Location, message: impl Into<String>) -> Self {
        Self::new(Severity::Note, rule, location, message)
    }

    /// Says what to type.
    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Says what to type, if there is a suggestion.
    #[must_use]
    pub fn with_optional_help(mut self, help: Option<String>) -> Self {
        self.help = help.or(self.help);
        self
    }

    /// Names the config key, or other thing, that the finding concerns.
    #[must_use]
    pub fn with_subject(mut self, subject: impl Into<String>) -> Self {
        self.subject = Some(subject.into());
        self
    }

    /// Adds another place.
    #[must_use]
    pub fn with_related(mut self, location: Location, message: impl Into<String>) -> Self {
        self.related.push(Related { location, message: message.into() });
        self
    }

    /// Offers the one right repair. It takes a [`Fix`] or an `Option` of one.
    #[must_use]
    pub fn with_fix(mut self, fix: impl Into<Option<Fix>>) -> Self {
        self.fix = fix.into();
        self
    }

    /// The message after its subject, as every format prints it.
    pub fn headline(&self) -> String {
        match &self.subject {
            Some(subject) => format!("{subject}: {}", self.message),
            None => self.message.clone(),
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}[{}]: {}", self.location, self.severity, self.rule, self.headline())?;
        self.help.iter().try_for_each(|help| write!(f, " ({help})"))
    }
}

/// A list of findings. As an error, it is content that cannot be used.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Findings(Vec<Diagnostic>);

impl Findings {
    /// The number of findings in one file at which readers stop looking.
    pub const LIMIT: usize = 1000;

    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a finding.
    pub fn push(&mut self, diagnostic: Diagnostic) {
        self.0.push(diagnostic);
    }

    /// Keeps the findings for which `keep` holds.
    pub fn retain(&mut self, keep: impl FnMut(&Diagnostic) -> bool) {
        self.0.retain(keep);
    }

    /// How many findings have this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.iter().filter(|found| found.severity == severity).count()
    }

    /// Whether any finding is an error.
    pub fn has_errors(&self) -> bool {
        self.iter().any(|found| found.severity == Severity::Error)
    }

    /// Orders the findings by file and position, and drops exact repeats.
    #[must_use]
    pub fn sorted(mut self) -> Self {
        fn place(found: &Diagnostic) -> (&str, usize) {
            (found.location.file(), found.location.span().start)
        }
        self.0.sort_by(|a, b| place(a).cmp(&place(b)));
        self.0.dedup();
        self
    }

    /// `value` if there is no error, else the findings in order.
    pub fn or_value<T>(self, value: T) -> Result<T, Self> {
        if self.has_errors() { Err(self.sorted()) } else { Ok(value) }
    }

    /// The counts in words, such as `2 errors, 1 warning`.
    pub fn summary(&self) -> String {
        let counted = [Severity::Error, Severity::Warning, Severity::Note].map(|kind| (self.count(kind), kind));
        let parts: Vec<String> = counted
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, kind)| crate::suggest::counted(*count, &kind.to_string()))
            .collect();
        if parts.is_empty() { "no findings".to_owned() } else { parts.join(", ") }
    }
}

impl Deref for Findings {
    type Target = [Diagnostic];

    fn deref(&self) -> &[Diagnostic] {
        &self.0
    }
}

impl From<Diagnostic> for Findings {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl From<Vec<Diagnostic>> for Findings {
    fn from(diagnostics: Vec<Diagnostic>) -> Self {
        Self(diagnostics)
    }
}

impl FromIterator<Diagnostic> for Findings {
    fn from_iter<I: IntoIterator<Item = Diagnostic>>(diagnostics: I) -> Self {
        Self(Vec::from_iter(diagnostics))
    }
}

impl Extend<Diagnostic> for Findings {
    fn extend<I: IntoIterator<Item = Diagnostic>>(&mut self, diagnostics: I) {
        self.0.extend(diagnostics);
    }
}

impl IntoIterator for Findings {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a> IntoIterator for &'a Findings {
    type Item = &'a Diagnostic;
    type IntoIter = std::slice::Iter<'a, Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Findings {}
