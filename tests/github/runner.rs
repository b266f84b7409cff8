//! Plays an example workflow. Its scripts run as written; checkouts and artifacts, which are GitHub's own, are imitated.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::expression::{expand, holds, text};
use crate::lab::Lab;
use crate::mock::{Artifact, BRANCH, Files, OWN_TOKEN, TOKEN};
use crate::support::{Ran, Sandbox, checkout};

#[derive(Debug, Default)]
pub(crate) struct Played {
    pub id: u64,
    /// Each job's result, such as `plan=success sweep=skipped`.
    pub jobs: String,
    pub summary: String,
    pub log: String,
}

impl Played {
    #[track_caller]
    pub(crate) fn ends(self, jobs: &str) -> Self {
        assert_eq!(self.jobs, jobs, "{}", self.log);
        self
    }
}

fn read(file: &str) -> Value {
    serde_yaml::from_str(&fs::read_to_string(checkout(&format!("examples/{file}"))).unwrap()).unwrap()
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn expand_all(object: &Value, context: &Value) -> Value {
    entries(object).map(|(name, value)| (name, text(&expand(value, context)))).collect()
}

pub(crate) fn play(lab: &Lab, file: &str, event_name: &str, event: &Value, vars: &Value) -> Played {
    let workflow = read(&format!("workflows/{file}"));
    let trigger = workflow["on"].get(event_name).expect("the workflow must listen for the event");
    assert!(trigger["types"].as_array().is_none_or(|types| types.contains(&event["action"])));
    let (id, sha) = {
        let mut github = lab.github();
        let run = github.add_run("", &[]);
        (run["event"], run["status"], run["path"]) =
            (json!(event_name), json!("in_progress"), json!(format!(".github/workflows/{file}")));
        (
            run["id"].as_u64().unwrap(),
            github.git(&["rev-parse", if event_name == "pull_request" { BRANCH } else { "main" }]),
        )
    };
    let mut context = json!({"vars": vars, "inputs": event["inputs"], "needs": {},
        "secrets": {"MERGE_TOKEN": OWN_TOKEN, "DASHBOARD_TOKEN": OWN_TOKEN},
        "github": {"event": event, "event_name": event_name, "token": TOKEN, "run_id": id, "sha": sha, "base_ref": "main",
            "ref": if event_name == "pull_request" { "refs/pull/41/merge" } else { "refs/heads/main" }}});
    context["env"] = expand_all(&workflow["env"], &context);

    let (mut played, mut results) = (Played { id, ..Played::default() }, Vec::new());
    for (name, job) in entries(&workflow["jobs"]) {
        let needs = job["needs"].as_array().cloned().unwrap_or_else(|| Vec::from_iter(job.get("needs").cloned()));
        let mut outcome = json!({"result": "skipped"});
        if holds(&job["if"], needs.iter().all(|need| context["needs"][text(need)]["result"] == "success"), &context) {
            outcome["result"] = json!("success");
            let axis = entries(&job["strategy"]["matrix"])
                .next()
                .map(|(name, values)| (name.as_str(), expand(values, &context)));
            let (axis, values) = axis.unwrap_or(("none", json!([null])));
            for (index, value) in values.as_array().unwrap().iter().enumerate() {
                let (machine, mut own) = (Sandbox::empty(), context.clone());
                machine.write("temp/.keep", "").write("event.json", event.to_string());
                fs::create_dir(machine.path("work")).unwrap();
                (own["matrix"], own["strategy"]) = (json!({axis: value}), json!({"job-index": index}));
                own["runner"] = json!({"temp": machine.path("temp")});
                let mut own = with_env(own, &job["env"]);
                if !(Job { lab, machine, played: &mut played }).steps(&job["steps"], &mut own) {
                    outcome["result"] = json!("failure");
                }
                outcome["outputs"] = expand_all(&job["outputs"], &own);
            }
        }
        results.push(format!("{name}={}", text(&outcome["result"])));
        context["needs"][name] = outcome;
    }
    played.jobs = results.join(" ");
    let run = &mut lab.github().runs[id as usize - 101];
    (run["status"], run["conclusion"]) =
        (json!("completed"), json!(if played.jobs.contains("failure") { "failure" } else { "success" }));
    played
}

fn with_env(mut context: Value, more: &Value) -> Value {
    for (name, value) in entries(&expand_all(more, &context)) {
        context["env"][name] = value.clone();
    }
    context
}

struct Job<'a> {
    lab: &'a Lab,
    machine: Sandbox,
    played: &'a mut Played,
}

impl Job<'_> {
    fn steps(&mut self, steps: &Value, context: &mut Value) -> bool {
        let mut has_succeeded = true;
        for step in steps.as_array().unwrap() {
            if holds(&step["if"], has_succeeded, context) {
                let own = with_env(context.clone(), &step["env"]);
                self.machine.write("output", "").write("summary", "");
                has_succeeded &= if step["run"].is_string() { self.script(step, &own) } else { self.action(step, own) };
                self.played.summary += &self.machine.read("summary");
                self.machine.write("summary", "");
                let outputs =
                    Value::from_iter(self.machine.read("output").lines().filter_map(|line| line.split_once('=')));
                context["steps"][text(&step["id"])] = json!({"outputs": outputs});
            }
        }
        has_succeeded
    }

    fn script(&mut self, step: &Value, context: &Value) -> bool {
        let (machine, api) = (&self.machine, self.lab.api.as_str());
        let mut bash = machine.command("bash");
        bash.args(["-eo", "pipefail", "-c", step["run"].as_str().unwrap()]);
        bash.current_dir(machine.path("work").join(text(&expand(&step["working-directory"], context))));
        let folders = [("HOME", ""), ("RUNNER_TEMP", "temp"), ("GITHUB_WORKSPACE", "work")];
        let files =
            [("GITHUB_EVENT_PATH", "event.json"), ("GITHUB_OUTPUT", "output"), ("GITHUB_STEP_SUMMARY", "summary")];
        bash.envs(folders.into_iter().chain(files).map(|(name, path)| (name, machine.path(path))));
        for field in ["event_name", "run_id", "sha", "ref"] {
            bash.env(format!("GITHUB_{}", field.to_uppercase()), text(&context["github"][field]));
        }
        bash.envs([
            ("GITHUB_REPOSITORY", "lab/bench"),
            ("GITHUB_SERVER_URL", "https://github.example"),
            ("RUNNER_NAME", "x900-heron_0"),
        ]);
        // For this host `gh` speaks plain HTTP. Whatever it or another program asks for goes to the mock.
        bash.envs([
            ("GITHUB_API_URL", api),
            ("GH_HOST", "github.localhost"),
            ("HTTP_PROXY", api),
            ("HTTPS_PROXY", api),
        ]);
        bash.envs([("GH_NO_UPDATE_NOTIFIER", "1"), ("GITHUB_ACTIONS", "true")]);
        let ran = Ran::of(bash.envs(entries(&context["env"]).map(|(name, value)| (name, text(value)))));
        self.played.log += &format!("--- {} exits {:?}\n{}{}", step["name"], ran.code, ran.stdout, ran.stderr);
        ran.code == Some(0)
    }

    fn action(&mut self, step: &Value, mut context: Value) -> bool {
        let (inputs, work) = (expand_all(&step["with"], &context), self.machine.path("work"));
        let input = |name: &str| text(&inputs[name]);
        let run = inputs["run-id"].as_str().map_or(self.played.id, |id| id.parse().unwrap());
        let mut github = self.lab.github();
        match step["uses"].as_str().unwrap().split('@').next().unwrap() {
            "./.github/actions/install-infx" => {}
            "./.github/actions/sweep" => {
                drop(github);
                let action = read("actions/sweep/action.yml");
                let given = |(name, declared): (&String, &Value)| {
                    (name.clone(), inputs.get(name).unwrap_or(&declared["default"]).clone())
                };
                context["inputs"] = entries(&action["inputs"]).map(given).collect();
                return self.steps(&action["runs"]["steps"], &mut context);
            }
            "actions/checkout" => {
                let git = |args: &[&str]| self.machine.git(&[&["-C", "work"], args].concat());
                let commit =
                    inputs["ref"].as_str().map_or(text(&context["github"]["sha"]), |name| format!("origin/{name}"));
                git(&["init", "-q"]);
                git(&["remote", "add", "origin", github.origin.to_str().unwrap()]);
                git(&if input("fetch-depth") == "0" {
                    vec!["fetch", "origin"]
                } else {
                    vec!["fetch", "--depth=1", "origin", &commit]
                });
                git(&["checkout", "--detach", &commit]);
            }
            "actions/upload-artifact" => {
                let files = Files::from_iter(input("path").lines().flat_map(|pattern| files_of(&work.join(pattern))));
                if !files.is_empty() {
                    github.artifacts.push(Artifact { run, name: input("name"), files });
                }
            }
            "actions/download-artifact" => {
                let is_wanted =
                    |name: &str| name == input("name") || infx_source::wildcard::matches(&input("pattern"), name);
                let found = Vec::from_iter(github.artifacts.iter().filter(|it| it.run == run && is_wanted(&it.name)));
                let is_flat = found.len() == 1 || input("merge-multiple") == "true";
                for artifact in &found {
                    let folder = work.join(input("path")).join(if is_flat { "" } else { &artifact.name });
                    artifact
                        .files
                        .iter()
                        .for_each(|(name, bytes)| _ = self.machine.write(folder.join(name).to_str().unwrap(), bytes));
                }
                return !found.is_empty() || input("name").is_empty();
            }
            other => panic!("no imitation of {other}"),
        }
        true
    }
}

/// A file, a folder's files, or those of `FOLDER/**/NAME`.
fn files_of(pattern: &Path) -> BTreeMap<String, Vec<u8>> {
    let (root, name) =
        pattern.to_str().unwrap().split_once("/**/").map_or((pattern, "*"), |(root, name)| (root.as_ref(), name));
    let is_wanted = |it: &walkdir::DirEntry| {
        it.file_type().is_file() && infx_source::wildcard::matches(name, it.file_name().to_str().unwrap())
    };
    let base = if root.is_file() { root.parent().unwrap() } else { root };
    let files = WalkDir::new(root).into_iter().flatten().filter(is_wanted).map(walkdir::DirEntry::into_path);
    files
        .map(|path| (path.strip_prefix(base).unwrap().to_str().unwrap().to_owned(), fs::read(&path).unwrap()))
        .collect()
}
