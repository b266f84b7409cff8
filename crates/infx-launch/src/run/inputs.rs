//! What a job runs, reduced to digests, so that two plans of one job can be told apart.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use infx_source::{Files, WorkTree};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};

use crate::job::is_artifact;
use crate::plan::JobPlan;
use crate::plan::step::Place;

/// Settings that decide when a job runs and how long it may take, and not what it measures.
const NEUTRAL_SETTINGS: [&str; 10] = [
    "scheduler.time",
    "scheduler.queue_timeout",
    "scheduler.retries",
    "scheduler.job_name",
    "scheduler.account",
    "scheduler.qos",
    "container.cache.",
    "driver.startup_timeout",
    "port.",
    "results.",
];
/// Likewise for variables.
const NEUTRAL_VARIABLES: [&str; 8] = [
    "GITHUB_RUN_ID",
    "KNOWN_FAILING",
    "SALLOC_EXCLUDE",
    "SALLOC_TIME_LIMIT",
    "SLURM_ACCOUNT",
    "SLURM_EXCLUDE",
    "SLURM_QOS",
    "TIME_LIMIT",
];
/// Whether an eval follows the benchmark, and then which.
const EVAL: [&str; 3] = ["the variable RUN_EVAL", "the variable EVAL_FRAMEWORK", "the variable EVAL_SUITE"];
/// The kinds of file that a script may run or load.
const FOLLOWED: [&str; 10] = ["sh", "bash", "env", "py", "yaml", "yml", "json", "toml", "conf", "jinja"];

/// A digest of each variable, setting, mount, command and file that decides what a job measures, under its name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Inputs(BTreeMap<String, String>);

impl Inputs {
    /// Reads the workspace as it is now.
    pub(crate) fn of(plan: &JobPlan) -> Self {
        let mut texts = BTreeMap::<String, String>::new();
        let mut add = |name: String, text: String| texts.entry(name).or_default().push_str(&(text + "\n"));
        for (name, variable) in
            plan.variables.open.iter().filter(|(name, _)| !NEUTRAL_VARIABLES.contains(&name.as_str()))
        {
            add(format!("the variable {name}"), variable.value.to_string());
        }
        for setting in plan.settings.iter().filter(|it| !NEUTRAL_SETTINGS.iter().any(|key| it.key.starts_with(key))) {
            add(format!("the setting {}", setting.key), setting.value.to_string());
        }
        plan.mounts.iter().for_each(|mount| add("the mounts".into(), mount.argument().to_string()));
        plan.driver.inputs.iter().for_each(|(name, text)| add((*name).into(), text.clone()));
        let hooks = plan.hooks.before.iter().chain(&plan.hooks.warm_up);
        let mut words = Vec::from_iter(plan.driver.script.clone());
        for step in plan.driver.steps.iter().chain(hooks) {
            words.extend(step.argv.iter().map(ToString::to_string));
            // Commands on the login node hold dates and scratch folders, and the settings cover the rest of them.
            if step.place != Place::Login {
                add(format!("the command `{}`", step.label), crate::text::command_line(&step.argv));
            }
        }
        // A sweep's folder, or the repository, may move between two runs.
        let portable = |text: String| {
            let text = text.replace(&*plan.results.to_string_lossy(), "{results}");
            text.replace(&*plan.workspace.to_string_lossy(), "{workspace}")
        };
        let mut inputs = BTreeMap::from_iter(texts.into_iter().map(|(name, text)| (name, digest(portable(text)))));
        inputs.extend(file_digests(&WorkTree::new(&plan.workspace), &words.join("\n")));
        inputs.extend(plan.driver.sources.iter().map(|&name| (name.into(), folder_digest(&plan.workspace.join(name)))));
        Self(inputs)
    }

    /// The names of all that differs, but for an eval that only one of the two runs.
    pub(crate) fn differences(&self, other: &Self) -> Vec<String> {
        let mut names: BTreeSet<_> = self.0.keys().chain(other.0.keys()).collect();
        names.retain(|name| self.asks_for_no_eval() == other.asks_for_no_eval() || !EVAL.contains(&name.as_str()));
        names.into_iter().filter(|name| self.0.get(*name) != other.0.get(*name)).cloned().collect()
    }

    pub(crate) fn asks_for_no_eval(&self) -> bool {
        self.0.get(EVAL[0]) == Some(&digest("false\n"))
    }
}

fn digest(content: impl AsRef<[u8]>) -> String {
    Sha256::digest(content).iter().take(8).map(|byte| format!("{byte:02x}")).collect()
}

/// Python's bytecode is left out: it comes and goes.
fn folder_digest(folder: &Path) -> String {
    let entries =
        WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(|it| it.file_name() != "__pycache__");
    let line = |entry: DirEntry| {
        let content = std::fs::read(entry.path()).ok()?;
        Some(format!("{} {}\n", digest(content), entry.path().strip_prefix(folder).ok()?.display()))
    };
    digest(entries.flatten().filter_map(line).collect::<String>())
}

/// The repository's files that `commands` names, those that they name, and so on.
fn file_digests(files: &dyn Files, commands: &str) -> BTreeMap<String, String> {
    let (mut digests, mut waiting) = (BTreeMap::new(), named_files(files, "", commands));
    while let Some(path) = waiting.pop() {
        if !digests.contains_key(&path)
            && let Ok(Some(content)) = files.read(&path)
        {
            let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
            waiting.extend(named_files(files, folder, &String::from_utf8_lossy(&content)));
            digests.insert(path, digest(content));
        }
    }
    digests
}

/// The files that a text names outside its comment lines, from its own `folder` or from the repository's root.
///
/// Whatever leads up to a path, as `$(dirname "$0")/` or `/workspace/` does, is unknown, so each ending of it is tried.
fn named_files(files: &dyn Files, folder: &str, text: &str) -> Vec<String> {
    let is_followed = |word: &&str| word.rsplit_once('.').is_some_and(|(_, extension)| FOLLOWED.contains(&extension));
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let words =
        lines.flat_map(|line| line.split(|letter: char| !letter.is_alphanumeric() && !"_-+./".contains(letter)));
    let find = |word: &str| {
        let endings = std::iter::once(word).chain(word.match_indices('/').map(|(at, _)| &word[at + 1..]));
        let paths = endings.flat_map(|ending| [folder, ""].map(|start| Path::new(start).join(ending)));
        let found = paths.filter(|path| path.is_relative()).find(|path| files.exists(&path.to_string_lossy()))?;
        Some(files.real_path(&found.to_string_lossy())).filter(|path| !is_artifact(path) && !path.starts_with('/'))
    };
    words.filter(is_followed).collect::<BTreeSet<_>>().into_iter().filter_map(find).collect()
}

#[cfg(test)]
mod tests {
    use infx_source::MemoryFiles;

    use super::*;

    #[test]
    fn what_a_script_names_is_followed_but_not_its_comments_or_its_output() {
        let script = "# See tools/unused.sh\nsource \"$(dirname \"$0\")/../lib.sh\"\njq . out.json\n";
        let files = MemoryFiles::new()
            .with("bench/one/job.sh", script)
            .with("bench/lib.sh", "python3 /workspace/tools/client.py --config=$ROOT/tools/模型.yaml; . one/job.sh")
            .with("tools/client.py", "")
            .with("tools/模型.yaml", "")
            .with("tools/unused.sh", "")
            .with("out.json", "");
        let found = Vec::from_iter(file_digests(&files, "bash\nbench/one/job.sh").into_keys());
        assert_eq!(found, ["bench/lib.sh", "bench/one/job.sh", "tools/client.py", "tools/模型.yaml"]);
    }
}
