//! `explain-job`, and what depends on more than one state or day.

use crate::{MASTER, SCRIPT, findings, list_in_changelog, repository};

#[test]
fn a_job_is_shown_beside_its_labels() {
    let repository = repository();
    let shown = ["vole-fp4-x900-sglang-agentic", "vole-fp8-r77-dynamo-sglang"]
        .map(|key| repository.run(&format!("infx-check explain-job {key}")).exits(0).stdout);
    insta::assert_snapshot!(shown.join("\n"));
    repository.run("infx-check explain-job vole-fp8-x900-vlm").exits(2).reports("vole-fp8-x900-vllm");
}

#[test]
fn a_value_is_traced_to_the_line_that_set_it_for_that_concurrency() {
    let repository = repository();
    let cap =
        "CAP=8\nif [ \"$CONC\" -gt 8 ]; then\n  CAP=64\nfi\nvllm serve --max-num-seqs $CAP --max-model-len \"$(fit)\"";
    let jobs = repository
        .edit(SCRIPT, "vllm serve", cap)
        .run("infx-check explain-job vole-fp8-x900-vllm --format json")
        .json();
    let value =
        |job: usize, name: &str| jobs[job]["values"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
    assert_eq!([&jobs[0]["conc"], &jobs[1]["conc"]].map(ToString::to_string), ["[4,8]", "[16]"]);
    assert_eq!([&value(0, "max-running")["value"], &value(1, "max-running")["value"]], ["8", "64"]);
    assert_eq!(value(1, "max-running")["set_at"], format!("{SCRIPT}:7:7"));
    assert!(value(0, "context-length")["value"].is_null());
}

#[test]
fn a_script_is_never_run() {
    let repository = repository();
    repository.edit(SCRIPT, "vllm serve", "touch ran\nX=$(touch ran)\nvllm serve").run("infx-check").exits(0);
    assert!(!repository.path("ran").exists());
}

#[test]
fn a_retirement_fails_a_change_from_its_day_on() {
    let repository = repository();
    let list = "checks:\n  retired:\n  - {model-prefix: vole, scenario: 1k1k, since: 2026-03-02}\n";
    repository.write("infx.yaml", list).commit("Retire").edit(MASTER, "v1.4.0", "v1.5.0");
    list_in_changelog(&repository, "vole-fp8-x900-vllm");
    let on = |day: &str| findings(&repository.run(&format!("infx-check --base main --format json --date {day}")));
    assert_eq!(on("2026-03-01"), [""; 0]);
    assert_eq!(on("2026-03-02"), ["error retired lab-master.yaml:11"]);
    repository.edit("infx.yaml", "since", "announced: true, since").git(&["commit", "-qm", "Announce", "infx.yaml"]);
    assert_eq!(on("2026-03-02"), ["warning retired lab-master.yaml:11"]);
}

#[test]
fn inferencex_needs_no_list_of_its_retirements() {
    let repository = repository();
    repository.write("MODELS.md", "").commit("Notices").run("infx-check --base main").exits(0).reports("no findings");
    list_in_changelog(repository.edit(MASTER, "v1.4.0", "v1.5.0"), "vole-fp8-x900-vllm");
    repository.run("infx-check --base main --date 2026-07-16").exits(0);
    repository
        .run("infx-check --base main --date 2026-07-17")
        .exits(1)
        .reports("at `1k1k` is retired since 2026-07-17");
}

#[test]
fn an_edit_to_a_retired_keys_script_submits_it_only_with_a_changelog_entry() {
    let repository = repository();
    repository.write("MODELS.md", "").commit("Notices").edit(SCRIPT, "vllm serve", "LOG=1 vllm serve");
    repository.run("infx-check --base main --date 2026-07-17").exits(0);
    list_in_changelog(&repository, "vole-fp8-x900-vllm");
    repository.run("infx-check --base main --date 2026-07-17").exits(1).reports("this change submits it");
}

#[test]
fn a_retirement_does_not_hold_before_inferencex_announced_it() {
    let repository = repository();
    repository.write("MODELS.md", "").write(MASTER, repository.read(MASTER).replace("prefix: vole", "prefix: kimik3"));
    repository.edit(MASTER, "tp: 2, spec-decoding: mtp, kv", "tp: 2, kv");
    let retired_on = |day: &str| {
        let found = findings(&repository.run(&format!("infx-check --base main --format json --date {day}")));
        found.iter().filter(|it| it.starts_with("error retired")).count()
    };
    assert!(retired_on("2026-07-28") < retired_on("2026-07-29"));
}
