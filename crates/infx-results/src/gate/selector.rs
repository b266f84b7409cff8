//! Which points a bound or a mark is about.

use std::fmt::{self, Display};

use glob::{MatchOptions, Pattern};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::point::{Point, hardware_family};

/// Facts that a point must all have. In text, `*` and `?` are wildcards and case is ignored.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Selector {
    /// A runner label, or its GPU type: `mi325x` also selects `cluster:mi325x-amds`.
    hardware: Option<String>,
    /// A model prefix.
    model: Option<String>,
    /// A framework.
    framework: Option<String>,
    /// A precision.
    precision: Option<String>,
    /// A speculative decoding method, or `none`.
    spec_decoding: Option<String>,
    /// `8k1k`, `1k1k`, `<isl>_<osl>` or `agentic`.
    workload: Option<String>,
    /// A topology as reports print it, such as `tp8` or `tp8-ep8-dpa`.
    topology: Option<String>,
    /// A concurrency.
    conc: Option<u32>,
}

impl Selector {
    /// How closely this describes `point`, if it does: by the number of facts, then of those spelled out in full.
    pub(super) fn specificity(&self, point: &Point) -> Option<(usize, usize)> {
        let curve = &point.curve;
        let (workload, topology, conc) = (curve.workload.name(), curve.topology.to_string(), point.conc.to_string());
        let lengths = curve.workload.lengths().map(|(isl, osl)| format!("{isl}_{osl}"));
        let facts = [
            &curve.hardware,
            &curve.model,
            &curve.framework,
            &curve.precision,
            &curve.spec_decoding,
            &workload,
            &topology,
            &conc,
        ];
        let (mut given, mut exact) = (0, 0);
        for ((key, wanted), fact) in self.entries().into_iter().zip(facts) {
            let Some(wanted) = wanted else { continue };
            let is_exact = wanted.eq_ignore_ascii_case(fact) || key == "workload" && lengths.as_ref() == Some(&wanted);
            if !(is_exact || matches(&wanted, fact) || key == "hardware" && matches(&wanted, hardware_family(fact))) {
                return None;
            }
            (given, exact) = (given + 1, exact + usize::from(is_exact));
        }
        Some((given, exact))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries().iter().all(|(_, wanted)| wanted.is_none())
    }

    /// The first fact that no point can have, with what such a fact looks like.
    pub(super) fn impossible_fact(&self) -> Option<(&'static str, &'static str)> {
        self.entries().into_iter().find_map(|(key, wanted)| {
            let wanted = wanted?.to_lowercase();
            let form = wanted.split(|c: char| c.is_ascii_digit()).collect::<String>();
            let (is_possible, help) = match key {
                _ if wanted.contains(['*', '?', '[']) => {
                    (Pattern::new(&wanted).is_ok(), "a pattern has `*`, `?` and `[...]`")
                }
                "workload" => {
                    (["kk", "_", "agentic"].contains(&&*form), "a workload is `8k1k`, `<isl>_<osl>` or `agentic`")
                }
                "topology" => {
                    let is_known = ["tp", "xtp", "prefill xtp"].iter().any(|start| form.starts_with(start));
                    (is_known, "a topology is written as comparisons print it, such as `tp8-ep8-dpa`")
                }
                "conc" => (wanted != "0", "a concurrency is at least 1"),
                _ => (wanted.trim() == wanted && !wanted.contains(','), "give one name, or a pattern"),
            };
            (!is_possible).then_some((key, help))
        })
    }

    fn entries(&self) -> [(&'static str, Option<String>); 8] {
        [
            ("hardware", self.hardware.clone()),
            ("model", self.model.clone()),
            ("framework", self.framework.clone()),
            ("precision", self.precision.clone()),
            ("spec-decoding", self.spec_decoding.clone()),
            ("workload", self.workload.clone()),
            ("topology", self.topology.clone()),
            ("conc", self.conc.map(|conc| conc.to_string())),
        ]
    }
}

fn matches(pattern: &str, text: &str) -> bool {
    let any_case = MatchOptions { case_sensitive: false, ..MatchOptions::new() };
    Pattern::new(pattern).is_ok_and(|pattern| pattern.matches_with(text, any_case))
}

/// ` for hardware mi300x, conc 64`, or nothing if it selects every point.
impl Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let given = self.entries().into_iter().filter_map(|(key, wanted)| Some((key, wanted?)));
        given.enumerate().try_for_each(|(index, (key, wanted))| {
            write!(f, "{} {key} {wanted}", if index == 0 { " for" } else { "," })
        })
    }
}
