//! A benchmark repository on the mock, and its author's clone with a branch that bumps an image.

use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

use crate::http::{Response, serve};
use crate::mock::{BRANCH, GitHub, TOKEN};
use crate::support::{Ran, Sandbox};

pub(crate) const KEY: &str = "dsr1-fp8-x900-vllm";
pub(crate) const SCRIPT: &str = "benchmarks/single_node/fixed_seq_len/dsr1_fp8_x900.sh";
pub(crate) const RECIPE: &str = "https://github.com/vllm-project/recipes/pull/7";

pub(crate) struct Lab {
    pub clone: Sandbox,
    /// Holds the bare repository, and whatever else must stay out of the clone.
    pub outside: Sandbox,
    pub api: String,
    github: Arc<Mutex<GitHub>>,
}

impl Lab {
    pub(crate) fn new() -> Self {
        Self::bumping(Sandbox::copy_of("tests/github/repo"), KEY, "vllm/engine:v1.3.0")
    }

    pub(crate) fn bumping(files: Sandbox, key: &str, image: &str) -> Self {
        let (clone, outside) = (files.with_git(), Sandbox::empty());
        outside.git(&["init", "-q", "--bare", "-b", "main", "origin"]);
        outside.git(&["-C", "origin", "symbolic-ref", "refs/pull/41/head", &format!("refs/heads/{BRANCH}")]);
        clone.git(&["remote", "add", "origin", outside.path("origin").to_str().unwrap()]);
        clone.git(&["push", "-q", "origin", "main"]);
        clone.git(&["switch", "-q", "-c", BRANCH]);

        let github = Arc::new(Mutex::new(GitHub::default()));
        let (for_api, for_storage) = (github.clone(), github.clone());
        let lab = Self { clone, outside, github, api: serve(move |request| for_api.lock().unwrap().answer(request)) };
        lab.github().origin = lab.outside.path("origin");
        lab.github().storage = serve(move |request| match request.headers.get("authorization") {
            Some(_) => Response::bytes(400, b"the token left the API's origin".into()),
            None => Response::bytes(200, for_storage.lock().unwrap().zip(request.path[1..].parse().unwrap())),
        });
        lab.clone.run(&format!("infx-config bump {key} --to {image}")).exits(0);
        lab.push();
        lab.github().set_labels(&["full-sweep-enabled"]);
        lab
    }

    pub(crate) fn github(&self) -> MutexGuard<'_, GitHub> {
        self.github.lock().unwrap()
    }

    pub(crate) fn push(&self) -> &Self {
        self.clone.commit("Work").git(&["push", "-q", "--force", "origin", "HEAD"]);
        self
    }

    /// Someone else's change lands on main.
    pub(crate) fn on_main(&self, change: impl FnOnce(&Sandbox)) -> &Self {
        self.clone.git(&["switch", "-q", "main"]);
        change(&self.clone);
        self.push().clone.git(&["switch", "-q", BRANCH]);
        self
    }

    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = self.clone.command("infx-github");
        command.args(line.split(' '));
        command.envs([("GITHUB_API_URL", &*self.api), ("GITHUB_TOKEN", TOKEN), ("GITHUB_REPOSITORY", "lab/bench")]);
        command
    }

    pub(crate) fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    /// Writes a file outside the clone, and returns its path.
    pub(crate) fn file(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        self.outside.write(name, content).path(name).to_str().unwrap().to_owned()
    }

    /// The checklist with every box ticked, and these details.
    pub(crate) fn checklist(&self, details: &str) -> String {
        let template = self.clone.git(&["show", "main:docs/PR_REVIEW_CHECKLIST.md"]);
        template.split("```\n").nth(1).unwrap().replace("```", "").replace("[ ]", "[x]").replace("- none", details)
    }
}
