//! The `--thresholds` flag's file, for `infx-results gate` and for sweeps.

use std::path::Path;

use anyhow::Context;
use infx_results::gate::{THRESHOLDS_FILE, Thresholds};

/// Reads the file that was named, else the usual one below the first of `folders` that has it, else none.
pub fn read(named: Option<&Path>, folders: &[&Path]) -> anyhow::Result<Thresholds> {
    // A dangling link counts as there, so that it is an error and not a run without gates.
    let usual =
        || folders.iter().map(|folder| folder.join(THRESHOLDS_FILE)).find(|path| path.symlink_metadata().is_ok());
    match named.map(Path::to_owned).or_else(usual) {
        Some(path) => Thresholds::read(&path)
            .inspect(|thresholds| crate::findings::show(thresholds.warnings()))
            .context("cannot use the thresholds"),
        None => Ok(Thresholds::default()),
    }
}
