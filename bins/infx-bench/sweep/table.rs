//! What a sweep says: a line for each run, and at its end a table, the caveats and the answer.

use std::collections::{BTreeMap, BTreeSet};

use comfy_table::{CellAlignment, Table};
use infx_bench::sweep::{Limit, Target, Trial};
use infx_sweep::load::{PricedPoint, Summary};
use infx_tools::{layout, output};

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

pub(super) fn show(summary: &Summary, targets: &[Target], trials: &[Trial]) -> anyhow::Result<()> {
    if summary.points.is_empty() {
        return Ok(());
    }
    caveats(summary, trials);
    // Many targets take several tables, each with as many latencies as fit.
    let keys = latency_keys(targets);
    let tables = |count: usize| {
        String::from_iter(keys.chunks(count).map(|keys| format!("\n{}\n", table(summary, keys).trim_fmt())))
    };
    let fitting = (1..=keys.len()).rev().map(tables).find(|text| layout::fits(text));
    output::print_line(fitting.unwrap_or_else(|| tables(1)))?;
    summary.answer().iter().try_for_each(|sentence| output::print_line(layout::hang("", sentence, 2)))?;
    if summary.limit == Limit::Ceiling {
        output::note("to try more, raise --ceiling");
    }
    Ok(())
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

fn table(summary: &Summary, keys: &[String]) -> Table {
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
    let statistic = match statistic {
        "p0" => "min",
        "p100" => "max",
        other => other,
    };
    format!("{statistic} {}", latency.to_uppercase())
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
