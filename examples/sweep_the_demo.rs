//! Checks, plans, sweeps and judges the demo repository through the libraries alone.
//!
//! It sweeps one key twice, and holds the second sweep to the first. The demo's scripts call `infx-bench`, so that
//! must be on `PATH`.
#![allow(clippy::disallowed_methods, clippy::print_stdout)]

use std::error::Error;
use std::path::Path;
use std::process::ExitCode;

use infx_config::{LoadOptions, Repository};
use infx_launch::{Cancel, Fleets, Host};
use infx_matrix::{Row, Selection, expand};
use infx_source::WorkTree;
use infx_sweep::{Launcher, Order, Placement, Summary, Sweep};

const KEY: &str = "otter-fp8-x900-vllm";

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let [_, root, out] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("name a copy of the demo repository, and a folder for the results".into());
    };
    let (tree, out) = (WorkTree::new(std::path::absolute(root)?), std::path::absolute(out)?);
    let host = Host::new(std::env::vars_os());

    let findings = infx_check::check(&tree, None, &infx_check::Options::default())?.findings;
    if findings.has_errors() {
        findings.iter().for_each(|finding| println!("{}: {}", finding.rule, finding.message));
        return Ok(ExitCode::FAILURE);
    }

    let repository = Repository::load(&tree, &LoadOptions::default())?;
    let mut rows = expand(&repository, &tree, &Selection::keys([KEY]))?.rows;
    rows.retain(|row| !row.is_eval_only());
    let plans = Fleets::new(&tree).plan_all(&rows, &host, tree.root(), &mut |_| {})?;
    println!("{} plans, {} refused", plans.planned(), plans.refused());
    if !plans.passed() {
        return Ok(ExitCode::FAILURE);
    }

    // The first sweep is the second one's baseline.
    let launcher = Launcher::for_repository(tree.root(), host, None)?;
    let old = sweep(&launcher, &tree, rows.clone(), &out.join("old"))?;
    let new = sweep(&launcher.with_baseline(&out.join("old"))?, &tree, rows, &out.join("new"))?;
    let passed = old.passed() && new.passed();
    println!("{} jobs, twice: {}", new.jobs.len(), if passed { "passed" } else { "failed" });
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn sweep(launcher: &Launcher, tree: &WorkTree, rows: Vec<Row>, out: &Path) -> Result<Summary, Box<dyn Error>> {
    let placement = Placement::new(rows, &Fleets::new(tree))?;
    let mut order = Order::default();
    order.fail_on_regression = launcher.baseline.is_some();
    Ok(Sweep::plan(launcher, placement.tasks(), order, out)?.run(&Cancel::new(), &mut |_| {})?)
}
