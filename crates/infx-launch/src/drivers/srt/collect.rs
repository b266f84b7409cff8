//! Renaming srt-slurm's results to what result processing reads.

use std::fs;
use std::path::{Path, PathBuf};

use crate::run::Fault;

/// Copies each result below a job's `logs` into `results`.
pub(super) fn copy_results(logs: &Path, results: &Path, stem: &str) -> Result<(), Fault> {
    for (source, name) in find_results(logs, stem) {
        let target = results.join(name);
        let length = |path: &Path| fs::metadata(path).map(|metadata| metadata.len()).ok();
        if length(&target) != length(&source) {
            let content = fs::read(&source).map_err(Fault::io(format_args!("read {}", source.display())))?;
            infx_source::write_atomically(&target, content).map_err(Fault::of_file)?;
        }
    }
    Ok(())
}

/// `D/**/results_concurrency_{C}_gpus_{...}.json` is to become `{stem}_{D}_conc{C}_gpus_{...}.json`.
fn find_results(logs: &Path, stem: &str) -> Vec<(PathBuf, String)> {
    let root = glob::Pattern::escape(&logs.to_string_lossy());
    let files =
        glob::glob(&format!("{root}/*isl*osl*/**/results_concurrency_*_gpus_*.json")).into_iter().flatten().flatten();
    let name = |file: &Path| {
        let folder = file.strip_prefix(logs).ok()?.iter().next()?.to_str()?;
        let rest = file.file_name()?.to_str()?.strip_prefix("results_concurrency_")?;
        Some(format!("{stem}_{folder}_conc{rest}"))
    };
    files.filter_map(|file| name(&file).map(|name| (file, name))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_are_named_after_their_top_folder() {
        let logs = tempfile::Builder::new().prefix("logs[1]").tempdir().unwrap();
        let files = [
            "bench_isl_8_osl_1/results_concurrency_4_gpus_8.json",
            "bench_isl_8_osl_1/run/results_concurrency_16_gpus_8_ctx_2_gen_6.json",
            "bench_isl_8_osl_1/warmup.json",
            "other/results_concurrency_1_gpus_8.json",
        ];
        for file in files.map(|file| logs.path().join(file)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "{}").unwrap();
        }
        let mut names: Vec<_> = find_results(logs.path(), "r").into_iter().map(|(_, name)| name).collect();
        names.sort();
        assert_eq!(
            names,
            ["r_bench_isl_8_osl_1_conc16_gpus_8_ctx_2_gen_6.json", "r_bench_isl_8_osl_1_conc4_gpus_8.json"]
        );
    }
}
