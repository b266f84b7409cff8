//! What a sweep says: a line for each run, and at its end a table, the caveats and the answer.

use std::collections::{BTreeMap, BTreeSet};

use comfy_table::{CellAlignment, Table};
use infx_bench::sweep::{Limit, Search, Target, Trial};
use infx_sweep::load::{PricedPoint, Summary};
use infx_tools::output;

use crate::progress;

/// Targets take the places of these, from the last.
const USUAL_LATENCIES: [&str; 3] = ["median_ttft_ms", "median_tpot_ms", "p99_ttft_ms"];

pub(super) fn progress(trial: &Trial, targets: &[Target]) -> String {
    if let Some(failure) = &trial.failure {
        return format!("  failed: it {failure}");
    }
    let latency = |key: &String| Some(format!(", {} {:.1} ms", label(key), trial.latencies.get(key)?));
    let latencies: String = latency_keys(targets).iter().filter_map(latency).collect();
    format!("  {:.1} output tok/s{latencies}", trial.output_throughput)
}

pub(super) fn show(summary: &Summary, search: &Search, trials: &[Trial]) -> anyhow::Result<()> {
    if summary.points.is_empty() {
        return Ok(());
    }
    caveats(summary, trials);
    output::print(format_args!("\n{}\n\n", table(summary, &search.targets).trim_fmt()))?;
    answer(summary, search).iter().try_for_each(output::print_line)
}

/// Each kind once, in the words of the last run that had it.
fn caveats(summary: &Summary, trials: &[Trial]) {
    let mut kinds: BTreeMap<&str, (BTreeSet<u32>, String)> = BTreeMap::new();
    for trial in trials {
        let warnings = trial.warnings.iter().map(|warning| (warning.code.as_str(), warning.message.clone()));
        for (code, message) in warnings.chain(trial.error.iter().map(|group| ("", progress::failures(group)))) {
            let kind = kinds.entry(code).or_default();
            kind.0.insert(trial.conc);
            kind.1 = message;
        }
    }
    progress::summarise_doubts(summary.simulated, &[], &[]);
    for (concs, message) in kinds.into_values() {
        output::warning(format_args!("at concurrency {}: {message}", list(concs)));
    }
}

fn table(summary: &Summary, targets: &[Target]) -> Table {
    let keys = latency_keys(targets);
    let mut header = vec!["\nconc".to_owned(), "\nruns".to_owned(), "output\ntok/s".to_owned()];
    header.extend(summary.gpus().map(|_| "output\ntok/s/GPU".to_owned()));
    header.extend(summary.gpu_hour_price.map(|_| "cost per M\noutput tok".to_owned()));
    header.extend(keys.iter().map(|key| format!("{} ms", label(key).replace(' ', "\n"))));
    let figures = header.len();
    header.push(String::new());

    let mut table = output::table(header);
    let figure = |value: Option<f64>, places: usize| value.map_or("-".to_owned(), |value| format!("{value:.places$}"));
    for priced @ PricedPoint { point, .. } in &summary.points {
        let mut row = vec![point.conc.to_string(), point.runs.to_string(), figure(Some(point.output_throughput), 1)];
        row.extend(summary.gpus().map(|_| figure(priced.output_throughput_per_gpu, 1)));
        row.extend(summary.gpu_hour_price.map(|_| figure(priced.cost_per_million_output_tokens, 3)));
        row.extend(keys.iter().map(|key| figure(point.latencies.get(key).copied(), 1)));
        let verdicts = [
            (point.failure.is_some(), "failed"),
            (point.failure.is_none() && !point.meets_targets, "misses"),
            (summary.best.as_ref().is_some_and(|best| best.point.conc == point.conc), "best"),
            (point.client_bound, "client-bound"),
        ];
        row.push(list(verdicts.into_iter().filter_map(|(holds, verdict)| holds.then_some(verdict))));
        table.add_row(row);
    }
    table.column_iter_mut().take(figures).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table
}

fn answer(summary: &Summary, search: &Search) -> Vec<String> {
    let mut lines = Vec::new();
    for PricedPoint { point, .. } in &summary.points {
        lines.extend(point.failure.iter().map(|failure| format!("Concurrency {} failed: it {failure}.", point.conc)));
    }
    for target in &search.targets {
        let mut usable = summary.points.iter().map(|priced| &priced.point).filter(|point| point.failure.is_none());
        if usable.any(|point| !point.latencies.contains_key(&target.key())) {
            lines.push(format!("No request had a {}, so that target is missed.", label(&target.key())));
        }
    }
    let (targets, so_far) = (list(&search.targets), if summary.limit == Limit::Unfinished { " so far" } else { "" });
    lines.push(match (&summary.best, targets.is_empty()) {
        (None, true) => "No point succeeded.".to_owned(),
        (None, false) => format!("No concurrency{so_far} meets {targets}."),
        (Some(best), true) => format!("The most output{so_far} is at concurrency {}.", best.point.conc),
        (Some(best), false) => format!("The highest concurrency{so_far} that meets {targets} is {}.", best.point.conc),
    });
    if let Some(best) = &summary.best {
        let per_gpu = best.output_throughput_per_gpu.map(|tokens| format!("{tokens:.1} per GPU"));
        let cost = best.cost_per_million_output_tokens.map(|cost| format!("at a cost of {cost:.3} for a million"));
        let output = format!("It gives {:.1} output tokens a second", best.point.output_throughput);
        lines.push(list([output].into_iter().chain(per_gpu).chain(cost)) + ".");
    }
    lines.extend(match summary.limit {
        Limit::Unfinished => Some("The sweep did not finish.".to_owned()),
        Limit::Throughput => Some("Throughput has stopped growing.".to_owned()),
        Limit::Client => {
            Some("The client was the limit, and the server may take more. Give the client idle cores.".to_owned())
        }
        Limit::Ceiling => Some(format!("The server may take more than {}: raise --ceiling.", search.ceiling)),
        _ => None,
    });
    lines
}

fn latency_keys(targets: &[Target]) -> Vec<String> {
    let mut keys: Vec<String> = Vec::new();
    for key in targets.iter().map(Target::key).chain(USUAL_LATENCIES.map(str::to_owned)) {
        let is_target = targets.iter().any(|target| target.key() == key);
        if !keys.contains(&key) && (is_target || keys.len() < USUAL_LATENCIES.len()) {
            keys.push(key);
        }
    }
    keys
}

/// `p99 TTFT`, for `p99_ttft_ms`.
fn label(key: &str) -> String {
    let (statistic, latency) = key.trim_end_matches("_ms").split_once('_').unwrap_or_default();
    format!("{statistic} {}", latency.to_uppercase())
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
