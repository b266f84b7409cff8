//! Line ends and sparse checkouts change no result.

use crate::*;

fn crlf(text: &str) -> String {
    text.replace('\n', "\r\n")
}

#[test]
fn a_file_with_crlf_keeps_it_whether_git_or_its_history_has_put_it_there() {
    for autocrlf in ["true", "false"] {
        let repo = repository();
        repo.git(&["config", "core.autocrlf", autocrlf]);
        repo.write(FILE, crlf(HISTORY)).commit("Save on Windows");
        let run = |command: &str| repo.changelog(&format!("{command} --base-ref HEAD"));

        run(&format!("add --config-keys {VLLM} --description Tune")).exits(0);
        repo.append(&crlf(&entry(SGLANG, "TBD")[1..]));
        assert_eq!(repo.findings("--strict --base-ref HEAD"), ["error entry-separator 18", "error pr-link 22"]);
        run("fix").exits(0);
        run("canonicalize --pr-number 7").exits(0);

        let [first, second] = [VLLM, SGLANG].map(|key| entry(key, &format!("{PULL}7")));
        let first = first.replace(&format!("\"Tune {VLLM}\""), "Tune");
        assert_eq!(repo.read(FILE), crlf(&format!("{HISTORY}{first}{second}")));
    }
}

#[test]
fn configs_that_a_sparse_checkout_leaves_out_still_count() {
    let repo = repository();
    let plan = repo.append(&entry(VLLM, "XXX")).changelog("plan").exits(0).stdout;
    repo.git(&["sparse-checkout", "set", "docs"]);
    assert!(!repo.path(MASTER).exists());
    assert_eq!(repo.changelog("plan").exits(0).stdout, plan);
}

#[test]
fn a_near_miss_of_a_link_has_a_fix_at_its_place_in_the_file() {
    let fixes = |link: &str, flags: &str| {
        let ran = repository().append(&entry(VLLM, link)).changelog(&format!("validate --format sarif{flags}"));
        ran.exits(1).json()["runs"][0]["results"][0]["fixes"][0]["artifactChanges"][0]["replacements"][0].clone()
    };
    assert_eq!(fixes("TBD # soon", "")["insertedContent"]["text"], "pr-link: XXX # soon");
    assert_eq!(fixes("TBD", " --pr-number 7")["insertedContent"]["text"], format!("pr-link: {PULL}7"));
    assert_eq!(fixes("XXX\n  evals_only: true", "")["deletedRegion"]["startLine"], 18);
    for (link, flags) in [("TBD", " --merged"), ("'#8'", " --pr-number 7"), ("see the other thread", "")] {
        assert!(fixes(link, flags).is_null(), "{link}");
    }
}

#[test]
fn recipes_that_a_sparse_checkout_leaves_out_are_neither_missing_nor_changed() {
    let repo = Sandbox::copy_of("fixtures/november").with_git();
    repo.git(&["sparse-checkout", "set", "inferencex-e2e/configs"]);
    assert!(!repo.path("inferencex-e2e/benchmarks").exists());
    repo.run("infx-config validate").exits(0).reports("no findings");
    repo.run("infx-matrix diff --base HEAD --exit-code").exits(0);
    repo.run(&format!("infx-config bump {VLLM} --to registry.example/engines/vllm:v1.3.0")).exits(0);
    assert!(repo.findings("--strict").is_empty());
}
