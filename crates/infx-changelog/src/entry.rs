//! One entry of the changelog: its fields, and how it is written.

use std::fmt;
use std::num::NonZeroU32;

use infx_config::ScenarioKind;
use infx_source::yaml::quote;
use infx_source::{Fix, Source};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::blocks::{self, ENTRY_START};
use crate::link::PLACEHOLDER;

/// A change to some configs. Adding it to the changelog schedules their jobs.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Entry {
    /// The config keys to run. `*` stands for any text.
    #[schemars(length(min = 1))]
    pub config_keys: Vec<String>,
    /// What changed, one item for each point.
    #[schemars(length(min = 1))]
    pub description: Vec<String>,
    /// The pull request's link, or `XXX` until it has one.
    pub pr_link: String,
    /// Run only these scenarios. Without it, all but `video-generation` run.
    #[serde(default)]
    #[schemars(length(min = 1))]
    pub scenario_type: Option<Vec<ScenarioKind>>,
    /// Run the evals, and no throughput jobs.
    #[serde(default)]
    pub evals_only: bool,
    /// Run evals on every eligible row, and no throughput jobs.
    #[serde(default)]
    pub all_evals: bool,
    /// Run no evals. From edition 2026-09.
    #[serde(default)]
    pub no_evals: bool,
    /// Run only the points that this change adds to existing curves, with no evals.
    #[serde(default)]
    pub append_only: bool,
    /// Drop multi-node evals whose `prefill.ep` is below this.
    #[serde(default)]
    pub eval_min_prefill_ep: Option<NonZeroU32>,
    /// This change removes the keys, and nothing runs. From edition 2026-11.
    #[serde(default)]
    pub retired: bool,
}

impl Entry {
    /// An entry with the placeholder link `XXX` and no optional field.
    pub fn new(
        config_keys: impl IntoIterator<Item = impl Into<String>>,
        description: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self {
            config_keys: config_keys.into_iter().map(Into::into).collect(),
            description: description.into_iter().map(Into::into).collect(),
            pr_link: PLACEHOLDER.to_owned(),
            scenario_type: None,
            evals_only: false,
            all_evals: false,
            no_evals: false,
            append_only: false,
            eval_min_prefill_ep: None,
            retired: false,
        }
    }

    /// `changelog` with this entry after it. Every byte that it had is kept, and so is its kind of line end.
    ///
    /// ```
    /// use infx_changelog::Entry;
    ///
    /// let entry = Entry::new(["tiny-fp8-h100-vllm"], ["Bump image: v2"]);
    /// let expected = "- config-keys:\n    - tiny-fp8-h100-vllm\n  description:\n    - \"Bump image: v2\"\n  pr-link: XXX\n";
    /// assert_eq!(entry.appended_to(""), expected);
    /// ```
    pub fn appended_to(&self, changelog: &str) -> String {
        let mut text = blocks::without_empty_list(changelog).to_owned();
        blocks::push_entry(&mut text, &self.to_string());
        text
    }

    /// The fix that appends `entries` to `changelog`.
    ///
    /// ```
    /// use infx_changelog::Entry;
    /// use infx_source::Source;
    ///
    /// let entry = Entry::new(["tiny-*"], ["Tune"]);
    /// let fix = Entry::appending(&Source::new("perf-changelog.yaml", "[]\n"), &[entry.clone()]);
    /// let (place, text) = fix.replacements().next().expect("there is one");
    /// assert_eq!((place.text(), text), ("[]\n", &*entry.to_string()));
    /// ```
    pub fn appending(changelog: &Source, entries: &[Self]) -> Fix {
        let kept = blocks::without_empty_list(changelog.text());
        let text = entries.iter().fold(kept.to_owned(), |text, entry| entry.appended_to(&text));
        Fix::new("add a changelog entry", changelog.at(kept.len()..changelog.text().len()), &text[kept.len()..])
    }

    /// Whether the entry covers a scenario.
    pub fn selects(&self, scenario: ScenarioKind) -> bool {
        self.scenario_type.as_ref().map_or(scenario.is_default(), |listed| listed.contains(&scenario))
    }

    /// The fields in use that ask for evals.
    pub(crate) fn eval_fields(&self) -> impl Iterator<Item = &'static str> {
        let min_ep = self.eval_min_prefill_ep.is_some();
        set([("evals-only", self.evals_only), ("all-evals", self.all_evals), ("eval-min-prefill-ep", min_ep)])
    }

    /// The fields in use that rule evals out.
    pub(crate) fn fields_against_evals(&self) -> impl Iterator<Item = &'static str> {
        set([("append-only", self.append_only), ("no-evals", self.no_evals), ("retired", self.retired)])
    }

    /// The fields in use that say what to run, other than those that ask for evals.
    pub(crate) fn job_fields(&self) -> impl Iterator<Item = &'static str> {
        let has_scenarios = self.scenario_type.is_some();
        set([("scenario-type", has_scenarios), ("append-only", self.append_only), ("no-evals", self.no_evals)])
    }
}

/// The entry's lines, as the changelog holds them.
impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{ENTRY_START}")?;
        self.config_keys.iter().try_for_each(|key| writeln!(f, "    - {}", quote(key)))?;
        if let Some(scenarios) = &self.scenario_type {
            writeln!(f, "  scenario-type:")?;
            scenarios.iter().try_for_each(|scenario| writeln!(f, "    - {scenario}"))?;
        }
        writeln!(f, "  description:")?;
        self.description.iter().try_for_each(|line| writeln!(f, "    - {}", quote(line)))?;
        writeln!(f, "  pr-link: {}", quote(&self.pr_link))?;
        let eval_flags = set([("evals-only", self.evals_only), ("all-evals", self.all_evals)]);
        eval_flags.chain(self.fields_against_evals()).try_for_each(|flag| writeln!(f, "  {flag}: true"))?;
        self.eval_min_prefill_ep.iter().try_for_each(|least| writeln!(f, "  eval-min-prefill-ep: {least}"))
    }
}

fn set<const N: usize>(fields: [(&'static str, bool); N]) -> impl Iterator<Item = &'static str> {
    fields.into_iter().filter_map(|(name, is_set)| is_set.then_some(name))
}

/// The JSON Schema of a changelog file, for editors.
pub fn schema() -> serde_json::Value {
    /// The append-only list of changes. Each new entry schedules benchmark jobs.
    #[derive(JsonSchema)]
    #[allow(dead_code, reason = "only its schema is used")]
    struct PerfChangelog(Vec<Entry>);

    infx_source::yaml::schema::<PerfChangelog>()
}
