//! The demo repository with a new changelog entry, one row, some results and a simulated server.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use crate::support::{Ran, checkout, isolated};

const SET_UP: &str = r#"
    cp -R "$FIXTURES/demo/." . && cp -R "$FIXTURES/results" samples
    git init -q -b main && git add -A && git commit -q -m Start
    infx-changelog add --config-keys otter-fp8-x900-vllm --description "Measure again"
    infx-matrix test-config --config-keys otter-fp8-x900-vllm --no-evals"#;

pub(crate) struct Scene {
    pub home: PathBuf,
    sim: Child,
    sim_url: String,
}

impl Scene {
    /// Puts the repository in `home/repository`.
    pub(crate) fn at(home: &Path) -> Self {
        let mut sim = isolated("infx-bench").args(["sim", "--port", "0"]).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(sim.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let scene = Self { home: home.to_owned(), sim, sim_url: line.replace("listening on ", "") };
        fs::create_dir_all(scene.repository()).unwrap();
        let output = Ran::of(scene.shell(SET_UP).env("FIXTURES", checkout("fixtures"))).exits(0).stdout;
        let rows: serde_json::Value = serde_json::from_str(output.lines().last().unwrap()).unwrap();
        fs::write(scene.repository().join("rows.json"), format!("[{}]", rows[0])).unwrap();
        scene
    }

    pub(crate) fn repository(&self) -> PathBuf {
        self.home.join("repository")
    }

    pub(crate) fn shell(&self, script: &str) -> Command {
        let mut command = isolated("bash");
        command.args(["-ec", script]).current_dir(self.repository()).env("HOME", &self.home).env("SIM", &self.sim_url);
        command
    }

    pub(crate) fn run(&self, script: &str) -> Ran {
        println!("$ {script}");
        Ran::of(&mut self.shell(script))
    }

    /// Asserts that `attempt` changes no file of the repository, and leaves no new one.
    #[track_caller]
    pub(crate) fn is_untouched_by(&self, attempt: impl FnOnce()) {
        let before = files_below(&self.repository());
        attempt();
        let after = files_below(&self.repository());
        let changed: Vec<_> =
            before.keys().chain(after.keys()).filter(|it| before.get(*it) != after.get(*it)).collect();
        assert!(changed.is_empty(), "changed: {changed:?}");
    }
}

impl Drop for Scene {
    fn drop(&mut self) {
        let _ = self.sim.kill();
        self.sim.wait().unwrap();
    }
}

fn files_below(path: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_below(&entry.unwrap().path())).collect(),
        Err(_) => [(path.to_owned(), fs::read(path).unwrap())].into(),
    }
}
