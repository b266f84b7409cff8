//! `infx-changelog`, run on real git repositories.
#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

#[path = "../support/mod.rs"]
mod support;

mod add;
mod append_only;
mod checkouts;
mod fix;
mod links;
mod merging;
mod november;
mod plan;
mod revisions;
mod trigger;
mod validate;

use support::{Ran, Sandbox};

const FILE: &str = "perf-changelog.yaml";
const MASTER: &str = "configs/lab-master.yaml";
const PULL: &str = "https://github.com/SemiAnalysisAI/InferenceX/pull/";

const VLLM: &str = "otter-fp8-x900-vllm";
const SGLANG: &str = "otter-fp4-x900-sglang";
const DYNAMO: &str = "walrus-fp8-x900-dynamo";

/// Eleven lines, with the blemishes of a real history: a bad link, trailing spaces and a retired key.
const HISTORY: &str = "- config-keys:
    - retired-key
  description:
    - \"新增配置 / Add the config\"
  pr-link: TBD
\x20\x20
- config-keys:
    - otter-*
  description:
    - \"Raise the batch size\"
  pr-link: https://github.com/SemiAnalysisAI/InferenceX/pull/2
";

/// A repository whose `main` has [`HISTORY`], with the branch `work` checked out.
fn repository() -> Sandbox {
    let repo = Sandbox::copy_of("tests/changelog/repo");
    repo.write(FILE, HISTORY);
    let repo = repo.with_git();
    repo.git(&["switch", "-q", "-c", "work"]);
    repo
}

/// An entry of five lines, after its empty line.
fn entry(key: &str, link: &str) -> String {
    format!("\n- config-keys:\n    - {key}\n  description:\n    - \"Tune {key}\"\n  pr-link: {link}\n")
}

impl Sandbox {
    fn changelog(&self, args: &str) -> Ran {
        self.run(&format!("infx-changelog {args}"))
    }

    fn append(&self, text: &str) -> &Self {
        self.write(FILE, self.read(FILE) + text)
    }

    /// Commits an entry on `main`, and comes back.
    fn advance_main(&self, text: &str) -> &Self {
        self.git(&["switch", "-q", "main"]);
        self.append(text).commit("Advance main");
        self.git(&["switch", "-q", "-"]);
        self
    }

    /// Runs a command that must exit with `code` and leave the changelog as it was.
    #[track_caller]
    fn refuses(&self, args: &str, code: i32) -> Ran {
        let before = std::fs::read(self.path(FILE)).unwrap();
        let ran = self.changelog(args).exits(code);
        assert_eq!(std::fs::read(self.path(FILE)).unwrap(), before);
        ran
    }

    /// What `validate` finds, each as `severity rule line`.
    fn findings(&self, flags: &str) -> Vec<String> {
        let ran = self.changelog(format!("validate --format json {flags}").trim_end());
        let describe = |found: &serde_json::Value| {
            format!("{} {} {}", found["severity"].as_str().unwrap(), found["rule"].as_str().unwrap(), found["line"])
        };
        let found: Vec<String> = ran.json().as_array().unwrap().iter().map(describe).collect();
        ran.exits(found.iter().any(|found| found.starts_with("error")).into());
        found
    }
}

/// The concurrencies of a list of rows, as JSON.
fn concs(rows: &serde_json::Value) -> String {
    serde_json::Value::from_iter(rows.as_array().unwrap().iter().map(|row| row["conc"].clone())).to_string()
}

#[test]
fn the_committed_schema_is_current() {
    support::assert_fresh("schemas/changelog.schema.json", &Sandbox::empty().changelog("schema").exits(0).stdout);
}
