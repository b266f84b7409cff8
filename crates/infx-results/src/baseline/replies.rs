//! The records of the dashboard's replies, each with its own text, and the choice among them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use infx_source::Findings;
use infx_source::suggest::excerpt;
use jiff::civil::Date;
use serde::Deserialize;
use serde_json::Value;

use super::Coverage;
use crate::Error;
use crate::dashboard::Published;
use crate::input::json::{self, Item};
use crate::input::{DAMAGED, Locator};
use crate::measurement::{Measurement, Origin};
use crate::point::Point;
use crate::results::{Content, Record};
use crate::server_log::ServerLog;

/// What the dashboard answers when it fails.
#[derive(Deserialize)]
pub(super) struct Refusal {
    pub error: String,
}

pub(super) struct Row {
    pub point: Point,
    pub published: Arc<Published>,
    json: String,
}

/// What a search found in the log of one row.
struct Excerpts {
    id: String,
    json: String,
}

#[derive(Default)]
pub(super) struct Replies {
    pub benchmarks: Vec<Row>,
    evals: Vec<Row>,
    log_excerpts: Vec<Excerpts>,
    /// The ids of the rows whose log says whether the server speculated.
    pub settled: HashSet<String>,
    /// Rows that cannot be read. They matter only if they are of a point that is wanted, which then goes without.
    pub damage: Findings,
}

impl Replies {
    /// Takes the rows, evals and log excerpts of one reply. `name` says where it is from.
    pub(super) fn add(&mut self, name: &Path, reply: &str) -> Result<(), Error> {
        let (path, mut locator) = (Arc::<Path>::from(name), Locator::default());
        if let Ok(Refusal { error }) = serde_json::from_str(reply) {
            let message = format!("this is no answer, but the error `{}`", excerpt(&error));
            return Err(locator.error(DAMAGED, name, (1, 1), &message).into());
        }
        json::for_each_in(name, reply, |item: Item<Value>| {
            let Ok(json) = item.value.map(|value| value.to_string()) else { return };
            let origin =
                Origin { path: path.clone(), line: item.place.0, column: item.place.1, in_array: item.in_array };
            let record = serde_json::from_str::<Record>(&json).map_err(|error| json::describe(&error));
            match record.and_then(|record| record.content(&origin).map_err(|malformed| malformed.to_string())) {
                Ok(Content::Benchmark(run)) => {
                    let Measurement { point, published, .. } = *run;
                    self.benchmarks.extend(published.map(|published| Row { point, published, json }));
                }
                Ok(Content::Scores(scores)) => {
                    let first = scores.into_iter().next();
                    self.evals.extend(
                        first.and_then(|eval| Some(Row { point: eval.point, published: eval.published?, json })),
                    );
                }
                Ok(Content::LogExcerpts(id, lines)) if !lines.is_empty() => {
                    self.settled.extend(ServerLog::of_lines(&lines).facts_at(0).speculated.map(|_| id.clone()));
                    self.log_excerpts.push(Excerpts { id, json });
                }
                Ok(_) => {}
                Err(message) => self.damage.push(locator.error(DAMAGED, name, item.place, &message)),
            }
        })
    }

    /// Keeps the newest row of each planned point as of `date`, with the evals of its run and its log.
    pub(super) fn narrow(&mut self, planned: &IndexMap<&str, HashSet<Point>>, date: Option<Date>) -> Vec<Coverage> {
        let last_day = date.map(|date| date.to_string());
        self.benchmarks.retain(|row| last_day.as_ref().is_none_or(|last| row.published.date <= *last));
        self.benchmarks.sort_by(|a, b| a.published.date.cmp(&b.published.date));
        let mut newest: BTreeMap<Point, Row> = self.benchmarks.drain(..).map(|row| (row.point.clone(), row)).collect();
        let all_planned: HashSet<&Point> = planned.values().flatten().collect();
        // An arm whose `ep` has changed is published under the old one.
        let unclaimed = newest.keys().filter(|point| !all_planned.contains(point));
        let by_arm: HashMap<Point, &Point> =
            unclaimed.map(|point| (point.curve.without_ep().at(point.conc), point)).collect();
        let mut kept = HashSet::new();
        let mut cover = |(&key, points): (&&str, &HashSet<Point>)| {
            let find = |point: &Point| {
                newest.get(point).or_else(|| newest.get(*by_arm.get(&point.curve.without_ep().at(point.conc))?))
            };
            let rows = Vec::from_iter(points.iter().filter_map(find));
            kept.extend(rows.iter().map(|row| row.point.clone()));
            let facts = |fact: fn(&Published) -> &String| {
                rows.iter().map(|row| fact(&row.published).clone()).filter(|text| !text.is_empty()).collect()
            };
            let (dates, runs) = (facts(|row| &row.date), facts(|row| &row.run_url));
            Coverage { key: key.to_owned(), planned: points.len(), published: rows.len(), dates, runs }
        };
        let coverage = planned.iter().map(&mut cover).collect();
        newest.retain(|point, _| kept.contains(point));
        self.benchmarks.extend(newest.into_values());

        let run = |row: &Row| (row.point.curve.published_deployment(), row.published.run().to_owned());
        let runs: HashSet<_> = self.benchmarks.iter().map(run).collect();
        self.evals.retain(|eval| runs.contains(&run(eval)));
        let ids: HashSet<_> = self.benchmarks.iter().map(|row| &row.published.id).collect();
        self.log_excerpts.retain(|found| ids.contains(&found.id));
        coverage
    }

    /// Each record as one line of JSON.
    pub(super) fn lines(&self) -> impl Iterator<Item = String> {
        let rows = self.benchmarks.iter().chain(&self.evals).map(|row| &row.json);
        rows.chain(self.log_excerpts.iter().map(|found| &found.json)).cloned()
    }
}
