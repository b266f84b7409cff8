//! Checks 1 and 2: a run's own artifacts, held to the plan and to the main branch's thresholds.

use std::io::{self, Cursor, Read};
use std::path::Path;

use infx_http::Method;
use infx_matrix::Plan;
use infx_results::Results;
use infx_results::gate::{Gate, Status, THRESHOLDS_FILE, Thresholds};
use infx_results::verify::{Evals, verify};
use infx_source::suggest::counted;
use infx_source::{Files, Findings, Severity, Source};

use super::page::Check;
use crate::model::Artifact;
use crate::sweeps::Sweep;
use crate::{Client, Error};

/// The most that one artifact may unpack to.
const MAX_UNPACKED_BYTES: u64 = 1 << 30;

/// The outcomes of the checks on the sweep and on its evals.
pub(super) fn judge(client: &Client, sweep: &Sweep, plan: &Plan, main: &dyn Files) -> Result<(Check, Check), Error> {
    let scratch = tempfile::tempdir().map_err(unwritable(Path::new("a temporary folder")))?;
    let (all, evals) = (scratch.path().join("results"), scratch.path().join("results/evals"));
    std::fs::create_dir_all(&evals).map_err(unwritable(&evals))?;
    // A re-run may upload a name again, and ingest takes the newest.
    let is_replaced = |it: &Artifact| sweep.artifacts.iter().any(|other| other.name == it.name && other.id > it.id);
    for artifact in sweep.artifacts.iter().filter(|it| (it.holds_benchmarks() || it.holds_evals()) && !is_replaced(it))
    {
        download(client, artifact, if artifact.holds_evals() { &evals } else { &all })?;
    }

    let rows = Source::new("plan", serde_json::to_string(plan).expect("a plan is plain data"));
    let results = Results::read(&all)?;
    let verified = verify(&rows, &results, Evals::Required).map_err(infx_source::Error::from)?;
    let (id, planned) = (sweep.run.id, counted(verified.planned, "planned point"));
    let coverage =
        Check::unless(errors(&verified.findings), format!("run {id} covers {} of {planned}", verified.covered));
    if plan.eval_rows().next().is_none() {
        return Ok((coverage, Check::not_applicable("the plan has no eval")));
    }

    let thresholds = main.optional_source(THRESHOLDS_FILE)?.map(Thresholds::parse).transpose()?;
    let standard = match thresholds {
        Some(_) => format!("against `{THRESHOLDS_FILE}`"),
        None => format!("against the usual minimum, as the main branch has no `{THRESHOLDS_FILE}`"),
    };
    let judgement = Gate::new(thresholds.unwrap_or_default()).stored(&evals)?;
    let mut faults = errors(&judgement.findings);
    faults.extend(judgement.checks.iter().filter(|it| it.status() == Status::Failed).map(ToString::to_string));
    // A collected score names no image. It is this image's if the rest of its run is.
    let elsewhere = verified.findings.iter().filter(|found| ["wrong-image", "missing-eval"].contains(&found.rule));
    faults.extend(elsewhere.map(|found| found.message.clone()));
    if Results::read(&evals)?.evals().len() < results.evals().len() {
        faults.push(format!("run {id} has scores outside `eval_results_all`, which no threshold has judged"));
    }
    let count = counted(judgement.checks.len(), "score");
    let scores = Check::unless(faults, format!("{count} of run {id}, {standard}:"));
    let shown = judgement.checks.iter().map(ToString::to_string);
    Ok((coverage, if scores.has_failed() { scores } else { scores.adding(shown) }))
}

fn errors(findings: &Findings) -> Vec<String> {
    findings.iter().filter(|found| found.severity == Severity::Error).map(|found| found.message.clone()).collect()
}

/// Saves an artifact's JSON files under names of our own, so that none can lead out of `folder`.
fn download(client: &Client, artifact: &Artifact, folder: &Path) -> Result<(), Error> {
    let reply = client.send(Method::GET, client.url(&format!("actions/artifacts/{}/zip", artifact.id)), None)?;
    let mut archive =
        zip::ZipArchive::new(Cursor::new(&reply.body)).map_err(|error| client.unexpected(&reply, error))?;
    let mut room = MAX_UNPACKED_BYTES;
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(|error| client.unexpected(&reply, error))?;
        if entry.name().ends_with(".json") {
            let too_large =
                || client.unexpected(&reply, format_args!("it unpacks to more than {MAX_UNPACKED_BYTES} bytes"));
            let size = entry.size();
            room = room.checked_sub(size).ok_or_else(too_large)?;
            let mut bytes = Vec::new();
            // One byte more, so that the reader comes to the end and tests the checksum.
            entry.take(size + 1).read_to_end(&mut bytes).map_err(|error| client.unexpected(&reply, error))?;
            let path = folder.join(format!("agg_{}_{index}.json", artifact.id));
            std::fs::write(&path, bytes).map_err(unwritable(&path))?;
        }
    }
    Ok(())
}

fn unwritable(path: &Path) -> impl FnOnce(io::Error) -> infx_source::Error {
    move |source| infx_source::Error::Write { path: path.to_owned(), source }
}
