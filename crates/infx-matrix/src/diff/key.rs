//! The difference for one config key.

use std::collections::BTreeSet;
use std::sync::Arc;

use infx_config::ScenarioKind;
use infx_source::suggest::counted;

use super::FieldChange;
use crate::{Concurrencies, Deployment, Origin};

/// The points of one config key that differ.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KeyDiff {
    /// The config key.
    pub key: String,
    /// Whether the key itself is new or gone.
    pub status: Status,
    /// The changed points, then the added, then the removed; never empty.
    pub points: Vec<Points>,
    /// How many of the key's points are the same on both sides.
    pub unchanged: usize,
}

/// What happened to a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Only the head has it.
    Added,
    /// Only the base has it.
    Removed,
    /// Both have it.
    Changed,
}

impl Status {
    pub(super) fn of(in_base: bool, in_head: bool) -> Self {
        match (in_base, in_head) {
            (false, _) => Self::Added,
            (true, false) => Self::Removed,
            (true, true) => Self::Changed,
        }
    }
}

/// Points of one deployment that changed in the same way.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Points {
    /// What happened to them.
    pub change: Change,
    /// The deployment at the head, or for removed points at the base.
    pub deployment: Arc<Deployment>,
    /// The arm of the first of them, on the same side.
    pub origin: Option<Arc<Origin>>,
    /// One concurrency for each point.
    pub conc: Concurrencies,
}

/// What happened to a point.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// The base has no counterpart at this load and concurrency.
    Added,
    /// The head has none.
    Removed,
    /// Its nearest counterpart at this load and concurrency differs in these fields.
    Changed(Vec<FieldChange>),
}

impl Change {
    /// `added`, `removed` or `changed`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Changed(_) => "changed",
        }
    }

    /// The fields that differ; none unless the point changed.
    pub fn fields(&self) -> &[FieldChange] {
        if let Self::Changed(fields) = self { fields } else { &[] }
    }
}

impl KeyDiff {
    /// How many points are new.
    pub fn added(&self) -> usize {
        self.count(|change| *change == Change::Added)
    }

    /// How many points are gone.
    pub fn removed(&self) -> usize {
        self.count(|change| *change == Change::Removed)
    }

    /// How many points changed.
    pub fn changed(&self) -> usize {
        self.count(|change| matches!(change, Change::Changed(_)))
    }

    /// The scenarios that have new or changed points, and so have no results yet.
    pub fn scenarios_to_run(&self) -> BTreeSet<ScenarioKind> {
        let to_run = self.points.iter().filter(|points| points.change != Change::Removed);
        to_run.map(|points| points.deployment.scenario()).collect()
    }

    /// Runs of points that changed in the same way, so that their fields can be shown once.
    pub fn alike(&self) -> impl Iterator<Item = &[Points]> {
        self.points.chunk_by(|one, next| one.change == next.change)
    }

    /// Each distinct change of a field, in the order of the points.
    pub fn field_changes(&self) -> Vec<&FieldChange> {
        let all: indexmap::IndexSet<_> = self.points.iter().flat_map(|points| points.change.fields()).collect();
        all.into_iter().collect()
    }

    /// The difference in a few words, such as `5 points, identical except image`.
    pub fn summary(&self) -> String {
        let (added, removed, changed) = (self.added(), self.removed(), self.changed());
        match self.status {
            Status::Added => format!("new key, {}", counted(added, "point")),
            Status::Removed => format!("key removed, with {}", counted(removed, "point")),
            Status::Changed if added + removed + self.unchanged == 0 => {
                format!("{}, identical except {}", counted(changed, "point"), self.field_names())
            }
            Status::Changed => {
                let changed_in = format!("changed ({})", self.field_names());
                let parts =
                    [(changed, &*changed_in), (added, "added"), (removed, "removed"), (self.unchanged, "unchanged")];
                let words = parts.iter().filter(|(count, _)| *count > 0).enumerate().map(|(index, (count, what))| {
                    if index == 0 { format!("{} {what}", counted(*count, "point")) } else { format!("{count} {what}") }
                });
                words.collect::<Vec<_>>().join(", ")
            }
        }
    }

    fn field_names(&self) -> String {
        const MOST_NAMED: usize = 4;
        let names: BTreeSet<&str> = self.field_changes().into_iter().map(|change| change.field.as_str()).collect();
        if names.len() > MOST_NAMED { counted(names.len(), "field") } else { Vec::from_iter(names).join(", ") }
    }

    fn count(&self, counts: impl Fn(&Change) -> bool) -> usize {
        self.points.iter().filter(|points| counts(&points.change)).map(|points| points.conc.len()).sum()
    }
}
