//! Rows for people: a line for each deployment under its config key, then totals by runner.

use comfy_table::{CellAlignment, Table};
use infx_config::{Settings, SpecDecoding};
use infx_matrix::{Load, Plan, Row, Usage, usage_by_runner};

use crate::layout::hang;
use crate::output;

/// The table of a matrix.
pub fn matrix_table(rows: &[Row], settings: &Settings) -> String {
    format!("{}\n\n{}\n", by_key(rows, settings), by_runner(rows).trim_fmt())
}

/// The tables of a plan: its throughput jobs, its eval jobs, and the totals of both.
pub fn plan_table(plan: &Plan, settings: &Settings) -> String {
    let parts = [("Throughput", Vec::from_iter(plan.throughput_rows())), ("Evals only", plan.eval_rows().collect())];
    let parts = parts.into_iter().filter(|(_, rows)| !rows.is_empty()).map(|(title, mut rows)| {
        // A plan's buckets split a key's rows.
        rows.sort_by_key(|&row| row.origin.as_ref().map(|origin| (&origin.key, origin.index)));
        format!("{title}\n{}\n\n", by_key(&Vec::from_iter(rows.into_iter().cloned()), settings))
    });
    format!("{}{}\n", parts.collect::<String>(), by_runner(&Vec::from_iter(plan.rows().cloned())).trim_fmt())
}

/// Keys are long, so each is a heading above its deployments.
fn by_key(rows: &[Row], settings: &Settings) -> String {
    let header = ["RUNNER", "LOAD", "JOBS", "GPUS", "DEPLOYMENT at CONCURRENCY (* with eval)"].map(String::from);
    let mut lines = vec![(Some("CONFIG KEY"), header)];
    for of_key in rows.chunk_by(|a, b| a.key() == b.key()) {
        let mut key = of_key[0].key();
        for of_arm in of_key.chunk_by(|a, b| a.origin == b.origin) {
            for runner in usage_by_runner(of_arm).into_keys() {
                let line: Vec<&Row> = of_arm.iter().filter(|row| row.deployment.runner == runner).collect();
                let usage = Usage::of(line.iter().copied());
                let concs: Vec<String> = line.iter().copied().flat_map(concurrencies).collect();
                let cells = [
                    runner.to_owned(),
                    line[0].deployment.bucket(settings),
                    usage.jobs.to_string(),
                    usage.gpus.to_string(),
                    format!("{} at {}", deployment(line[0]), concs.join(" ")),
                ];
                lines.push((key.take(), cells));
            }
        }
    }
    let widest = |column: usize| lines.iter().map(|(_, cells)| cells[column].chars().count()).fold(0, usize::max);
    let (a, b, c, d) = (widest(0), widest(1), widest(2), widest(3));
    let mut text: Vec<String> = Vec::new();
    for (key, [runner, load, jobs, gpus, points]) in &lines {
        text.extend(key.map(str::to_owned));
        let start = format!("  {runner:a$}  {load:b$}  {jobs:>c$}  {gpus:>d$}  ");
        text.push(hang(&start, points, start.chars().count()));
    }
    text.join("\n")
}

fn deployment(row: &Row) -> String {
    let deployment = &row.deployment;
    if let Load::Video(video) = &deployment.load {
        return format!("{} {} g{}", video.spec, video.set, deployment.gpus());
    }
    let speculation =
        (deployment.spec_decoding != SpecDecoding::None).then(|| format!(" {}", deployment.spec_decoding));
    let offload = deployment.kv_offload().map(|backend| format!(" dram:{}", backend.name));
    [Some(deployment.nodes.to_string()), speculation, offload].into_iter().flatten().collect()
}

fn concurrencies(row: &Row) -> impl Iterator<Item = String> {
    let has_eval = |conc: u32| row.runs_eval() && row.eval.conc.is_none_or(|chosen| chosen == conc);
    row.conc.iter().map(move |&conc| format!("{conc}{}", if has_eval(conc) { "*" } else { "" }))
}

fn by_runner(rows: &[Row]) -> Table {
    let mut table = output::table(["RUNNER", "JOBS", "GPUS"]);
    for (runner, usage) in usage_by_runner(rows).into_iter().chain([("total", Usage::of(rows))]) {
        table.add_row([runner.to_owned(), usage.jobs.to_string(), usage.gpus.to_string()]);
    }
    table.column_iter_mut().skip(1).for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table
}
