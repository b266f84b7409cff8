//! Where a set of results came from, as far as its files say.

use std::collections::BTreeSet;

use crate::measurement::Measurement;
use crate::text::list;

/// What is known besides the results' own labels.
#[derive(Clone, Debug, Default)]
pub(crate) struct Provenance {
    /// What was named to be read.
    pub paths: BTreeSet<String>,
    /// As `YYYY-MM-DD`.
    pub dates: BTreeSet<String>,
    /// The day on which the newest file was written. It stands in for the dates.
    pub written: Option<String>,
    pub commits: BTreeSet<String>,
    pub machines: BTreeSet<String>,
}

impl Provenance {
    pub(super) fn merge(&mut self, other: Self) {
        self.paths.extend(other.paths);
        self.dates.extend(other.dates);
        self.written = self.written.take().max(other.written);
        self.commits.extend(other.commits);
        self.machines.extend(other.machines);
    }

    /// Each kind of fact about `runs` by its name, in a fixed order. What no file says is empty.
    pub(crate) fn describe(&self, runs: &[&Measurement]) -> [(&'static str, String); 7] {
        let published = || runs.iter().filter_map(|run| run.published.as_deref());
        let distinct =
            |texts: &mut dyn Iterator<Item = &String>| list(BTreeSet::from_iter(texts.filter(|text| !text.is_empty())));
        let dates: BTreeSet<_> =
            self.dates.iter().chain(published().map(|row| &row.date)).filter(|date| !date.is_empty()).collect();
        let date = match (dates.first(), dates.last()) {
            (Some(first), Some(last)) if first != last => format!("{first} to {last}"),
            (Some(only), _) => (*only).clone(),
            _ => self.written.as_ref().map(|day| format!("files written on {day}")).unwrap_or_default(),
        };
        let dashboard = published().next().map(|_| "InferenceX's dashboard".to_owned());
        [
            ("Source", list(dashboard.iter().chain(&self.paths))),
            ("Date", date),
            ("Run", distinct(&mut published().map(|row| &row.run_url))),
            ("Commit", distinct(&mut self.commits.iter())),
            ("Machine", distinct(&mut self.machines.iter())),
            ("Hardware", distinct(&mut runs.iter().map(|run| &run.point.curve.hardware))),
            ("Image", distinct(&mut runs.iter().map(|run| &run.image))),
        ]
    }
}
