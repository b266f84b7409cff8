//! `add` writes entries that pass the gate.

use crate::*;

#[test]
fn any_text_is_appended_as_a_valid_entry() {
    let (repo, lines) = (repository(), ["Bump image: v2 # \"最新\"", "- two\nlines\tand a tab", "yes"]);
    let mut add = repo.command("infx-changelog");
    add.args(["add", "--config-keys", "*-vllm", DYNAMO, "--scenario-type", "fixed-seq-len", "--evals-only"]);
    Ran::of(add.args(lines.iter().flat_map(|line| [format!("--description={line}")]))).exits(0);
    assert!(repo.read(FILE).starts_with(HISTORY));
    assert!(repo.findings("--strict").is_empty());
    let plan = repo.changelog("plan").exits(0).json();
    assert_eq!(plan["changelog_metadata"]["entries"][0]["description"], serde_json::json!(lines));
    assert_eq!(plan["single_node"], serde_json::json!({}));
}

#[test]
fn a_bad_entry_is_not_written() {
    let repo = repository();
    repo.refuses("add --config-keys otter-fp8-x900-vlm --description Tune", 1).reports(VLLM);
    repo.refuses(&format!("add --config-keys {VLLM} --description Tune --append-only --all-evals"), 1)
        .reports("runs none");
    repo.refuses(&format!("add --config-keys {VLLM} --description="), 2).reports("empty");
    repo.refuses(&format!("add --config-keys {VLLM} --description Tune --pr-number 7 --dry-run"), 0).prints("pull/7");
}

#[test]
fn a_file_that_an_entry_would_break_is_left_alone() {
    let (repo, add) = (repository(), format!("add --config-keys {VLLM} --description Tune"));
    repo.append("<<<<<<< HEAD\n=======\n>>>>>>> main\n").refuses(&add, 1).reports("unresolved merge conflict");
    repo.write(FILE, "[{config-keys: [a], description: [b], pr-link: XXX}]\n").refuses(&add, 1).reports("not-a-list");
    repo.write(FILE, "  - {config-keys: [a], description: [b], pr-link: XXX}\n").refuses(&add, 1).reports("not-a-list");
    repo.write(FILE, "# Append only.\n[]\n").changelog(&add).exits(0);
    assert!(repo.read(FILE).starts_with("# Append only.\n\n- config-keys:\n"));
}

#[test]
fn the_first_entry_makes_the_file_even_without_git() {
    let folder = Sandbox::copy_of("tests/changelog/repo");
    folder.changelog(&format!("add --config-keys {VLLM} --description Tune")).exits(0);
    assert_eq!(
        folder.read(FILE),
        format!("- config-keys:\n    - {VLLM}\n  description:\n    - Tune\n  pr-link: XXX\n")
    );
}

#[test]
fn a_draft_names_what_changed_and_runs_no_other_scenario() {
    let repo = repository();
    repo.refuses("add --from-diff", 0).reports("nothing to add");
    repo.edit(MASTER, "sglang:v0.5.0", "sglang:v0.6.0").edit(MASTER, "[128, 256]", "[256, 512]");
    repo.edit(MASTER, "[1, 2]", "[1, 2, 4]").changelog("add --from-diff").exits(0);
    let expected = format!(
        "{HISTORY}
- config-keys:
    - {VLLM}
  scenario-type:
    - agentic-coding
  description:
    - \"Add agentic on tp8 at concurrency 4\"
  pr-link: XXX

- config-keys:
    - {SGLANG}
    - {DYNAMO}
  description:
    - \"{SGLANG}: Change image from example/sglang:v0.5.0 to example/sglang:v0.6.0\"
    - \"{DYNAMO}: Add 8k1k on 1x(tp8) + 2x(tp8 ep8 dpa) at concurrency 512\"
    - \"{DYNAMO}: Remove 8k1k on 1x(tp8) + 2x(tp8 ep8 dpa) at concurrency 128\"
  pr-link: XXX
"
    );
    assert_eq!(repo.read(FILE), expected);
    assert!(repo.findings("--strict").is_empty());
    repo.refuses("add --from-diff", 0).reports("nothing to add");
}

#[test]
fn a_draft_takes_the_author_s_words_and_skips_a_removed_key() {
    let repo = repository();
    repo.edit(MASTER, SGLANG, "otter-renamed");
    repo.refuses("add --from-diff --dry-run", 0).prints("Add the config, with 2 points").reports("key removed");
    repo.changelog("add --from-diff --description Rename").exits(0);
    assert!(
        repo.read(FILE)
            .ends_with("- config-keys:\n    - otter-renamed\n  description:\n    - Rename\n  pr-link: XXX\n")
    );
}

#[test]
fn a_draft_lists_the_keys_of_a_changed_script_but_not_of_a_shared_one() {
    let (repo, library) = (repository(), "benchmarks/benchmark_lib.sh");
    let script = "benchmarks/single_node/fixed_seq_len/otter_fp4_x900.sh";
    repo.write("runners/launch_x900-heron.sh", "").write(library, "wait\n");
    repo.write(script, "source \"$(dirname \"$0\")/../../benchmark_lib.sh\"\nserve --batch 8\n").commit("Scripts");
    let add = "add --from-diff --base-ref HEAD";
    repo.edit(library, "wait", "sleep 1")
        .refuses(add, 0)
        .reports("benchmark_lib.sh is shared")
        .reports("nothing to add");
    repo.edit(script, "--batch 8", "--batch 16").changelog(add).exits(0);
    let expected = entry(SGLANG, "XXX").replace(&format!("Tune {SGLANG}"), &format!("Update {script}"));
    assert_eq!(repo.read(FILE), format!("{HISTORY}{expected}"));
    repo.refuses(add, 0).reports("nothing to add");
}

#[test]
fn a_draft_says_when_an_entry_no_longer_tells_what_the_change_does() {
    let repo = repository();
    repo.edit(MASTER, "[128, 256]", "[128, 256, 512, 1024]").changelog("add --from-diff").exits(0);
    repo.edit(MASTER, "[128, 256, 512, 1024]", "[256, 512]");
    let ran = repo.refuses("add --from-diff", 0).reports("describes points that the change does not add");
    let ran = ran.reports("`Remove 8k1k on 1x(tp8) + 2x(tp8 ep8 dpa) at concurrency 128`");
    assert!(!ran.stderr.contains("nothing to add"));

    repo.edit(FILE, "512, 1024\"", "512\"\n    - Drop c128, which is off the frontier.");
    let ran = repo.refuses("add --from-diff", 0).reports("nothing to add");
    assert!(!ran.stderr.contains("warning"));
}
