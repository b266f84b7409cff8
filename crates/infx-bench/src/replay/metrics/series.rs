//! One endpoint's scrapes, folded into slices of time as they come.

use std::collections::BTreeMap;
use std::time::{Duration, Instant, SystemTime};

use foldhash::HashMap;

use crate::protocol::prometheus::{self, Sample};

/// An endpoint that invents labels without end must not use up the memory.
const MOST_SERIES: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Counter,
    Gauge,
    Histogram,
    /// It has no `# TYPE`, and is kept as a gauge is.
    Unknown,
}

/// What a series did over some time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Tally {
    /// The growth of a counter or of a histogram's sum, or the sum of a gauge's readings.
    pub(super) sum: f64,
    /// The growth of a histogram's count, or the number of a gauge's readings.
    pub(super) count: f64,
    pub(super) min: f64,
    pub(super) max: f64,
}

impl Tally {
    fn add_reading(&mut self, value: f64) {
        let (min, max) = if self.count == 0.0 { (value, value) } else { (self.min.min(value), self.max.max(value)) };
        *self = Self { sum: self.sum + value, count: self.count + 1.0, min, max };
    }
}

#[derive(Debug)]
pub(super) struct Series {
    pub(super) name: String,
    pub(super) kind: Kind,
    pub(super) labels: BTreeMap<String, String>,
    pub(super) whole: Tally,
    /// A slice's number and tally, where that differs from the slice before. Most series seldom change.
    pub(super) changes: Vec<(usize, Tally)>,
    in_slice: Tally,
}

/// What a line of a scrape adds to its series.
#[derive(Clone, Copy, Debug)]
enum Line {
    Reading { series: usize },
    Sum { series: usize, last: f64 },
    Count { series: usize, last: f64 },
    Ignored,
}

/// What one endpoint said during the warm-up or the measurement.
#[derive(Debug)]
pub(in crate::replay) struct Scraped {
    pub(in crate::replay) url: String,
    pub(in crate::replay) was_named: bool,
    pub(super) series: Vec<Series>,
    /// The start and end of each slice that has a scrape, from the first scrape.
    pub(super) slices: Vec<(Duration, Duration)>,
    pub(super) scrapes: usize,
    /// When the first scrape was made, and how much later the last.
    pub(super) first: Option<(Instant, SystemTime)>,
    pub(super) length: Duration,
    slice: Duration,
    /// By a line's text up to its value.
    lines: HashMap<Box<str>, Line>,
    kinds: HashMap<String, Kind>,
    numbers: HashMap<(String, BTreeMap<String, String>), usize>,
}

impl Scraped {
    pub(super) fn new(url: &str, was_named: bool, slice: Duration) -> Self {
        let (series, slices, scrapes, first, length, lines, kinds, numbers) = Default::default();
        let (url, slice) = (url.to_owned(), slice.max(Duration::from_millis(1)));
        Self { url, was_named, series, slices, scrapes, first, length, slice, lines, kinds, numbers }
    }

    pub(in crate::replay) fn has_answered(&self) -> bool {
        !self.series.is_empty()
    }

    pub(super) fn add(&mut self, text: &str, now: Instant) {
        let is_first = self.first.is_none();
        let (origin, _) = *self.first.get_or_insert_with(|| (now, SystemTime::now()));
        let elapsed = now - origin;
        if self.slices.last().is_none_or(|&(_, end)| elapsed >= end) {
            self.length = elapsed;
            self.close_slice();
            let start = self.slice.mul_f64(elapsed.div_duration_f64(self.slice).floor());
            // After missed scrapes the growth belongs to all the time since the last.
            self.slices.push((self.slices.last().map_or(start, |&(_, end)| end), start + self.slice));
        }
        (self.length, self.scrapes) = (elapsed, self.scrapes + 1);
        for line in text.lines() {
            if let Some(declaration) = line.strip_prefix("# TYPE ") {
                self.declare(declaration);
            } else if !is_bucket(line)
                && let Some(sample) = prometheus::samples(line).find(|sample| sample.value.is_finite())
            {
                self.add_sample(sample, is_first);
            }
        }
    }

    pub(super) fn close_slice(&mut self) {
        let Some((_, end)) = self.slices.last_mut() else { return };
        *end = self.length.min(*end);
        for series in &mut self.series {
            let mut tally = std::mem::take(&mut series.in_slice);
            if matches!(series.kind, Kind::Gauge | Kind::Unknown) && tally.count > 0.0 {
                tally = Tally { sum: tally.sum / tally.count, count: 1.0, ..tally };
            }
            if series.changes.last().is_none_or(|(_, last)| *last != tally) {
                series.changes.push((self.slices.len() - 1, tally));
            }
        }
    }

    fn declare(&mut self, declaration: &str) {
        let mut words = declaration.split_whitespace();
        let (Some(name), Some(kind)) = (words.next(), words.next()) else { return };
        let kind = match kind {
            "counter" => Kind::Counter,
            "gauge" => Kind::Gauge,
            "histogram" | "summary" => Kind::Histogram,
            _ => return,
        };
        if !self.kinds.contains_key(name) && self.kinds.len() < MOST_SERIES {
            self.kinds.insert(name.to_owned(), kind);
        }
    }

    fn add_sample(&mut self, sample: Sample<'_>, is_first_scrape: bool) {
        let Sample { value, .. } = sample;
        if !self.lines.contains_key(sample.series()) && self.lines.len() < MOST_SERIES {
            // A counter that appears later has grown from nothing.
            let line = self.classify(sample, if is_first_scrape { value } else { 0.0 });
            self.lines.insert(sample.series().into(), line);
        }
        // A counter that has fallen began again from zero.
        let growth =
            |last: &mut f64| value - Some(std::mem::replace(last, value)).filter(|&last| last <= value).unwrap_or(0.0);
        match self.lines.get_mut(sample.series()) {
            Some(Line::Reading { series }) => self.series[*series].update(|tally| tally.add_reading(value)),
            Some(Line::Sum { series, last }) => {
                let growth = growth(last);
                self.series[*series].update(|tally| tally.sum += growth);
            }
            Some(Line::Count { series, last }) => {
                let growth = growth(last);
                self.series[*series].update(|tally| tally.count += growth);
            }
            Some(Line::Ignored) | None => {}
        }
    }

    fn classify(&mut self, sample: Sample<'_>, last: f64) -> Line {
        let name = sample.name;
        let family = |suffix, kind| name.strip_suffix(suffix).filter(|&family| self.kinds.get(family) == Some(&kind));
        let declared = self.kinds.get(name).copied().or(family("_total", Kind::Counter).map(|_| Kind::Counter));
        match (declared, family("_sum", Kind::Histogram), family("_count", Kind::Histogram)) {
            // Python's client adds the time at which each counter was made. The rest are a summary's quantiles.
            _ if name.ends_with("_created") => Line::Ignored,
            (Some(Kind::Histogram), ..) => Line::Ignored,
            (Some(Kind::Counter), ..) => Line::Sum {
                series: self.number(name.strip_suffix("_total").unwrap_or(name), Kind::Counter, sample),
                last,
            },
            (None, Some(family), _) => Line::Sum { series: self.number(family, Kind::Histogram, sample), last },
            (None, _, Some(family)) => Line::Count { series: self.number(family, Kind::Histogram, sample), last },
            (kind, ..) => Line::Reading { series: self.number(name, kind.unwrap_or(Kind::Unknown), sample) },
        }
    }

    /// The place of a series, which is added if it is new. A histogram's two lines share one.
    fn number(&mut self, name: &str, kind: Kind, sample: Sample<'_>) -> usize {
        let labels: BTreeMap<_, _> = sample.unescaped_labels().collect();
        let next = self.series.len();
        let number = if kind == Kind::Histogram {
            *self.numbers.entry((name.to_owned(), labels.clone())).or_insert(next)
        } else {
            next
        };
        if number == next {
            let (whole, changes, in_slice) = Default::default();
            self.series.push(Series { name: name.to_owned(), kind, labels, whole, changes, in_slice });
        }
        number
    }
}

impl Series {
    fn update(&mut self, change: impl Fn(&mut Tally)) {
        change(&mut self.whole);
        change(&mut self.in_slice);
    }
}

/// Buckets are most of a scrape, and nothing reads them.
fn is_bucket(line: &str) -> bool {
    line.split_once('{').is_some_and(|(name, labels)| name.ends_with("_bucket") && labels.contains("le=\""))
}
