//! The files that a run writes, checked before it starts.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use infx_bench::report::{Labels, Report};
use infx_bench::stats::Metric;
use infx_source::write_atomically;
use infx_tools::output;
use rustix::fs::Access;

use crate::run_args::{Load, Prompts, RunArgs, Server};

pub(crate) struct Files<'a> {
    args: &'a RunArgs,
    labels: Labels,
}

impl<'a> Files<'a> {
    /// Finds now what would otherwise lose a run at its end.
    pub(crate) fn check(args: &'a RunArgs, metrics: &[Metric]) -> anyhow::Result<Self> {
        let RunArgs { server, prompts, load, results, .. } = args;
        let mut labels = labels(server, prompts, load);
        labels.metadata = results.metadata.iter().map(|item| metadata(item)).collect::<Result<_, _>>()?;
        labels.max_concurrency = args.max_concurrency;
        labels.metrics = metrics.to_vec();
        labels.detailed = results.save_detailed;

        let files = Self { args, labels };
        let (result, requests) = (files.result_path(), results.save_requests.as_ref());
        ensure!(result.is_none() || result.as_ref() != requests, "--save-requests names the result file");
        for path in result.iter().chain(requests) {
            check_writable(path).with_context(|| format!("cannot write {}", path.display()))?;
        }
        if result.is_none()
            && (results.result_dir.is_some() || results.result_filename.is_some() || results.save_detailed)
        {
            output::warning("no result file is written without --save-result");
        }
        Ok(files)
    }

    pub(crate) fn write(mut self, report: &Report) -> anyhow::Result<()> {
        self.labels.date = date();
        let result = self.result_path().map_or(Ok(()), |path| self.write_result(&path, report));
        let requests = self
            .args
            .results
            .save_requests
            .as_ref()
            .map_or(Ok(()), |path| write_atomically(path, report.requests_file()));
        result?;
        Ok(requests?)
    }

    fn result_path(&self) -> Option<PathBuf> {
        let results = &self.args.results;
        let name = results.result_filename.clone().filter(|name| !name.is_empty());
        let folder = Path::new(results.result_dir.as_deref().unwrap_or_default());
        results.save_result.then(|| folder.join(name.unwrap_or_else(|| self.labels.default_file_name())))
    }

    fn write_result(&self, path: &Path, report: &Report) -> anyhow::Result<()> {
        let json = report.result_file(&self.labels);
        if let Err(error) = write_atomically(path, &json) {
            output::print_line(String::from_utf8_lossy(&json))?;
            return Err(error).context("the result is on standard output instead");
        }
        if std::env::var_os("SAVE_TO_PYTORCH_BENCHMARK_FORMAT").is_some_and(|value| !value.is_empty()) {
            write_atomically(path.with_extension("pytorch.json"), report.pytorch_file(&self.labels, self.args)?)?;
        }
        Ok(())
    }
}

pub(crate) fn labels(server: &Server, prompts: &Prompts, load: &Load) -> Labels {
    let mut labels = Labels::default();
    labels.date = date();
    labels.backend.clone_from(&server.backend);
    labels.model_id.clone_from(&server.model);
    labels.tokenizer_id.clone_from(prompts.tokenizer.as_ref().unwrap_or(&server.model));
    labels.best_of = prompts.best_of;
    labels.request_rate = load.request_rate;
    labels.burstiness = load.burstiness;
    labels
}

fn date() -> String {
    jiff::ZonedDateTime::now().strftime("%Y%m%d-%H%M%S").to_string()
}

fn metadata(item: &str) -> anyhow::Result<(String, String)> {
    let (key, value) = item.split_once('=').with_context(|| format!("--metadata: `{item}` is not KEY=VALUE"))?;
    Ok((key.trim().to_owned(), value.trim().to_owned()))
}

fn check_writable(path: &Path) -> anyhow::Result<()> {
    let names_a_folder = path.as_os_str().as_encoded_bytes().ends_with(b"/");
    ensure!(!names_a_folder && (path.is_file() || !path.exists()), "it is not a regular file");
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    ensure!(folder.is_dir(), "there is no folder {}; create it first", folder.display());
    rustix::fs::access(folder, Access::WRITE_OK).with_context(|| format!("{} is read-only", folder.display()))
}
