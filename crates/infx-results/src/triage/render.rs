//! Verdicts for people to read.

use std::fmt::{self, Display};

use indexmap::IndexMap;
use infx_source::suggest::counted;
use infx_source::yaml::quote;

use super::build::are_a_day_apart;
use super::{Cause, Diagnosis, Triage};
use crate::point::words;
use crate::text::{list, plain};

/// An entry for a fleet profile's `exclude` list.
pub(super) fn exclusion(machines: &[String], reason: &str) -> String {
    format!("exclude:\n  - nodes: {}\n    reason: {}\n", quote(&machines.join(",")), quote(reason))
}

impl Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SlowMachine { machines } => write!(f, "slow machine: {}", list(machines)),
            Self::Image { first_bad, last_good: Some(good) } if are_a_day_apart(good, first_bad) => {
                write!(f, "image: the first bad one is {first_bad}")
            }
            Self::Image { first_bad, last_good } => write!(f, "image: it broke {}", when(last_good, first_bad)),
            Self::Code { first_bad, last_good } => write!(f, "code: it broke {}", when(last_good, first_bad)),
            Self::BoundTooTight { .. } => f.write_str("bound too tight"),
            Self::TooLittleEvidence => f.write_str("too little evidence"),
        }
    }
}

/// A history has only what ran, so the fault may have come with anything in between.
fn when(good: &Option<String>, bad: &str) -> String {
    good.as_ref().map_or_else(|| format!("at or before {bad}"), |good| format!("between {good} and {bad}"))
}

impl Diagnosis {
    fn series(&self) -> String {
        let hardware = if self.hardware.is_empty() { String::new() } else { format!("on {}", self.hardware) };
        words([self.point.as_str(), &self.metric, &hardware])
    }
}

/// One machine or image is often to blame in many series, and is then shown once.
impl Display for Triage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut groups: IndexMap<_, Vec<&Diagnosis>> = IndexMap::new();
        for (index, diagnosis) in self.diagnoses.iter().enumerate() {
            let own =
                matches!(diagnosis.cause, Cause::BoundTooTight { .. } | Cause::TooLittleEvidence).then_some(index);
            groups.entry((diagnosis.is_over, diagnosis.cause.to_string(), own)).or_default().push(diagnosis);
        }
        groups.sort_by_key(|(is_over, ..), _| *is_over);
        groups.values().try_for_each(|group| write_group(f, group))?;
        let findings =
            if groups.is_empty() { "nothing stands out".to_owned() } else { counted(groups.len(), "finding") };
        writeln!(f, "{} series, {}: {findings}.", self.series, counted(self.runs, "row"))
    }
}

fn write_group(f: &mut fmt::Formatter<'_>, group: &[&Diagnosis]) -> fmt::Result {
    let [first, others @ ..] = group else { return Ok(()) };
    writeln!(f, "{}{}", plain(&first.cause.to_string()), if first.is_over { " (over)" } else { "" })?;
    writeln!(f, "  in {}", plain(&first.series()))?;
    first.evidence.iter().try_for_each(|fact| writeln!(f, "  - {}", plain(fact)))?;
    if !others.is_empty() {
        writeln!(f, "  - likewise in {}", plain(&list(others.iter().map(|other| other.series()))))?;
    }
    writeln!(f, "  To do: {}\n", plain(&first.advice))?;
    // Each series needs a mark of its own, under one key.
    let marks = group.iter().filter_map(|diagnosis| diagnosis.known_failing.as_ref()).enumerate();
    let marks = marks.flat_map(|(index, mark)| mark.lines().skip(index.min(1)));
    let yaml = Vec::from_iter(first.exclusion.iter().flat_map(|exclusion| exclusion.lines()).chain(marks));
    if !yaml.is_empty() {
        yaml.iter().try_for_each(|line| writeln!(f, "{}", plain(line)))?;
        writeln!(f)?;
    }
    Ok(())
}
