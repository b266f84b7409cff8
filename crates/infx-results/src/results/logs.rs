//! Finds the server log that belongs to a result in a folder of artifacts.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::input;

const SERVER_LOG: &str = "server.log";
/// InferenceX uploads a job's logs as this prefix and the job's result name.
const ARTIFACT_PREFIX: &str = "server_logs_";

/// The logs in a folder, by what they can be found from.
#[derive(Default)]
pub(super) struct Logs<'a> {
    by_result_name: HashMap<&'a str, &'a Path>,
    by_folder: HashMap<&'a Path, &'a Path>,
}

impl<'a> Logs<'a> {
    pub(super) fn among(files: &'a [PathBuf]) -> Self {
        let mut logs = Self::default();
        for path in files.iter().filter(|path| input::has_extension(path, "log")) {
            let (name, Some(folder)) = (input::file_name(path), path.parent()) else { continue };
            if name != SERVER_LOG {
                let stem = name.trim_end_matches(".log").trim_end_matches(".server");
                logs.by_result_name.insert(result_name(stem), path);
                continue;
            }
            // Agentic jobs log below `results/`.
            let job = folder.parent().filter(|_| input::file_name(folder) == "results").unwrap_or(folder);
            logs.by_folder.extend([(folder, path.as_path()), (job, path)]);
            logs.by_result_name
                .extend(input::file_name(job).strip_prefix(ARTIFACT_PREFIX).map(|name| (name, path.as_path())));
        }
        logs
    }

    /// The log named after the result, or else the nearest `server.log` in its folder or above.
    pub(super) fn of(&self, result: &Path) -> Option<&'a Path> {
        let named = self.by_result_name.get(result_name(input::file_name(result).trim_end_matches(".json")));
        named.or_else(|| result.ancestors().find_map(|folder| self.by_folder.get(folder))).copied()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.by_result_name.is_empty() && self.by_folder.is_empty()
    }
}

fn result_name(stem: &str) -> &str {
    stem.strip_prefix("agg_").unwrap_or(stem)
}
