//! `infx-config bump` and `infx-matrix diff`, through the binaries.
#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

mod again;
mod diff;
mod edits;
mod interference;
mod latest;
mod november;
mod outdated;
#[cfg(feature = "registry")]
mod real_registry;
mod recipes;
#[path = "../support/mod.rs"]
mod support;

use support::Sandbox;

const MASTER: &str = "configs/lab-master.yaml";
const CHANGELOG: &str = "perf-changelog.yaml";

fn repository() -> Sandbox {
    Sandbox::copy_of("tests/bump/repository").with_git()
}

/// The files that differ from the last commit.
fn touched(sandbox: &Sandbox) -> Vec<String> {
    let status = sandbox.git(&["status", "--porcelain"]);
    status.lines().map(|line| line.rsplit([' ', '/']).next().unwrap().to_owned()).collect()
}
