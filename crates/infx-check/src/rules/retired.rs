use infx_config::settings::Retired;
use infx_config::{Settings, Workload};
use infx_source::{Diagnostic, Severity, Source, wildcard};
use jiff::civil::Date;

use super::graded;
use crate::change::Change;
use crate::settings;
use crate::snapshot::{LinkedArm, Snapshot};

rule! {
    /// An entry benchmarks a model, scenario, precision or mode of speculation that has been retired.
    ///
    /// Its jobs take GPU time for results that are no longer published. With `--base`, it is an error in an entry that the
    /// change adds or alters, unless the retirement is only `announced`. Dates are UTC, and `--date` stands in for today.
    ///
    /// Remove the entry or the arm. The list is `checks.retired` in `infx.yaml`. A repository that has no list and has a
    /// `MODELS.md` is taken for InferenceX, whose retirements up to August 2026 then hold for changed entries.
    "retired", Warning, Dated(check)
}

/// The file in which InferenceX announces its retirements, in prose.
const INFERENCEX_NOTICES: &str = "MODELS.md";

const INFERENCEX: &str = "
checks:
  retired:
  - {model-prefix: llama70b, since: 2025-10-29}
  - {model-prefix: minimaxm2.5, since: 2026-06-20}
  - {model-prefix: gptoss, since: 2026-07-06}
  - {model-prefix: glm5, since: 2026-07-18}
  - {model-prefix: glm5.1, since: 2026-07-18}
  - {model-prefix: kimik2.5, since: 2026-08-07}
  - {model-prefix: kimik2.6, since: 2026-08-07}
  - {model-prefix: kimik2.7, since: 2026-08-07}
  - {model-prefix: '*', scenario: '1024_8192', since: 2026-03-27}
  - {model-prefix: '*', scenario: 1k1k, since: 2026-07-17}
  - {model-prefix: minimaxm3, scenario: 8k1k, since: 2026-08-04}
  - {model-prefix: kimik2.5, scenario: agentic-coding, since: 2026-08-04}
  - {model-prefix: qwen3.5, precision: bf16, since: 2026-08-04}
  - {model-prefix: kimik3, scenario: agentic-coding, speculative: false, since: 2026-07-29}
  - &announced {model-prefix: dsv4, scenario: agentic-coding, speculative: false, since: 2026-08-04, announced: true}
  - {<<: *announced, model-prefix: qwen3.5}
  - {<<: *announced, model-prefix: minimaxm3}
  - {<<: *announced, model-prefix: glm5.2}
";

fn check(snapshot: &Snapshot<'_>, change: Option<&Change<'_>>, today: Date) -> Vec<Diagnostic> {
    let own = &snapshot.repository().settings().checks.retired;
    let is_inferencex = own.is_empty() && change.is_some() && snapshot.files.exists(INFERENCEX_NOTICES);
    let built_in = is_inferencex.then(|| Settings::parse(Source::new("", INFERENCEX)).ok()).flatten();
    let list = built_in.as_ref().map_or(own, |settings| &settings.checks.retired);
    let mut in_force: Vec<_> =
        list.iter().enumerate().filter(|(_, it)| it.since.is_none_or(|day| day <= today)).collect();
    in_force.sort_by_key(|(_, retired)| retired.announced);

    let listed = change.map(Change::listed).unwrap_or_default();
    let judge = |it: LinkedArm<'_>| {
        let (index, retired) = *in_force.iter().find(|(_, retired)| applies(retired, it))?;
        // An edit to a script or recipe alone runs nothing.
        let key = it.entry.key.as_str();
        let is_meant_to_run =
            |change: &Change<'_>| change.diff.key(key).is_some() || listed.contains(&(key, it.kind()));
        let is_submitted = change.is_some_and(|change| change.submits(key) && is_meant_to_run(change));
        let finding = (is_submitted || !is_inferencex).then(|| describe(it, retired, is_submitted))?;
        Some(match is_inferencex {
            true => finding.with_help(format!("see {INFERENCEX_NOTICES}")),
            false => {
                finding.with_related(settings::locate(snapshot.files, "retired", index, "model-prefix"), "retired here")
            }
        })
    };
    snapshot.arms().filter_map(judge).collect()
}

fn applies(retired: &Retired, it: LinkedArm<'_>) -> bool {
    let is_called = |name: &String| match it.scenario.workload {
        _ if it.kind().name() == name => true,
        Workload::Fixed { lengths, .. } => {
            let names =
                [it.snapshot.repository().settings().seq_len_name(lengths), format!("{}_{}", lengths.isl, lengths.osl)];
            names.contains(name)
        }
        _ => false,
    };
    wildcard::matches(&retired.model_prefix, &it.entry.model_prefix)
        && retired.precision.as_ref().is_none_or(|precision| *precision == it.entry.precision)
        && retired.speculative.is_none_or(|speculative| speculative == it.is_speculative())
        && retired.scenario.as_ref().is_none_or(is_called)
}

fn describe(it: LinkedArm<'_>, retired: &Retired, is_submitted: bool) -> Diagnostic {
    let place = match (retired.speculative, &retired.scenario, &retired.precision) {
        (Some(_), ..) => it.locate(&["spec-decoding"]),
        (_, Some(_), _) => it.scenario.place.location(),
        (.., Some(_)) => it.entry.place.location_of(&["precision"]),
        _ => it.entry.place.location_of(&["model-prefix"]),
    };
    let what = [
        Some(format!("`{}`", it.entry.model_prefix)),
        retired.precision.as_ref().map(|precision| format!("in {precision}")),
        retired.scenario.as_ref().map(|scenario| format!("at `{scenario}`")),
        retired.speculative.map(|is| if is { "with speculation" } else { "without speculation" }.to_owned()),
        Some(if retired.announced { "is to be retired" } else { "is retired" }.to_owned()),
        retired.since.filter(|_| !retired.announced).map(|day| format!("since {day}")),
    ];
    let ending = if is_submitted { ", and this change submits it" } else { "" };
    let message = what.into_iter().flatten().collect::<Vec<_>>().join(" ") + ending;
    let severity = if is_submitted && !retired.announced { Severity::Error } else { Severity::Warning };
    graded(severity, RULE.about(it.entry, place, message).with_optional_help(retired.reason.clone()))
}
