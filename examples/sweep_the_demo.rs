//! Checks, plans, sweeps and judges one key of the demo repository, through the libraries alone.
//!
//! The demo's scripts call `infx-bench`, so that must be on `PATH`.
#![allow(clippy::disallowed_methods, clippy::print_stdout)]

use std::error::Error;
use std::path::absolute;
use std::process::ExitCode;

use infx_config::{LoadOptions, Repository};
use infx_launch::{Cancel, Fleets, Host};
use infx_matrix::{Selection, expand};
use infx_results::compare::Comparison;
use infx_source::WorkTree;
use infx_sweep::{Launcher, Order, Placement, Sweep};

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let [_, root, out] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("name a copy of fixtures/demo, and a folder for the results".into());
    };
    let (tree, host) = (WorkTree::new(absolute(root)?), Host::new(std::env::vars_os()));

    let findings = infx_check::check(&tree, None, &infx_check::Options::default())?.findings;
    if findings.has_errors() {
        findings.iter().for_each(|finding| println!("{}: {}", finding.rule, finding.message));
        return Ok(ExitCode::FAILURE);
    }

    let repository = Repository::load(&tree, &LoadOptions::default())?;
    let mut rows = expand(&repository, &tree, &Selection::keys(["otter-fp8-x900-vllm"]))?.rows;
    // Two points are enough to show, and are soon done.
    rows.retain(|row| !row.is_eval_only());
    rows.truncate(2);

    // Planning refuses a job that could not run, before any has started.
    let placement = Placement::new(rows, &Fleets::new(&tree))?;
    let launcher = Launcher::for_repository(tree.root(), host, None)?;
    let sweep = Sweep::plan(&launcher, placement.tasks(), Order::default(), &absolute(out)?)?;

    let summary = sweep.run(&Cancel::new(), &mut |_| {})?;
    summary.jobs.iter().for_each(|job| println!("{}: {}", job.name, job.standing()));
    println!("{}", Comparison::alone(&summary.results));
    Ok(if summary.passed() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
