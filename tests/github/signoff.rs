//! `infx-github signoff`: one pull request that passes, and each way to break it.

use serde_json::{Value, json};

use crate::http::Response;
use crate::lab::{KEY, Lab, RECIPE, SCRIPT};
use crate::mock::Artifact;
use crate::support::{Ran, Sandbox};

const MASTER: &str = "configs/lab-master.yaml";

/// Adds a run with a result for each planned job, as `edit` leaves them.
fn sweep(lab: &Lab, edit: impl FnOnce(&mut Vec<Value>, &mut Vec<Value>)) {
    let plan = lab.push().clone.run("infx-changelog plan --base-ref main").exits(0).json();
    let result = |row: &Value| {
        json!({"hw": row["runner"], "infmax_model_prefix": row["model-prefix"], "model_prefix": row["model-prefix"],
            "framework": row["framework"], "precision": "fp8", "spec_decoding": row["spec-decoding"], "isl": 8192, "osl": 1024,
            "tp": row["tp"], "ep": 1, "dp_attention": "false", "conc": row["conc"]})
    };
    let with = |row: &Value, more: Value| {
        Value::from_iter([result(row), more].iter().flat_map(|it| it.as_object().unwrap().clone()))
    };
    let rows = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let point = |row: &Value| {
        with(row, json!({"image": row["image"], "recipe_fingerprint": row["recipe-fingerprint"], "tput_per_gpu": 600}))
    };
    let score =
        |row: &Value| with(row, json!({"task": "gsm8k", "em_strict": 0.95, "score": 0.95, "score_name": "em_strict"}));
    let mut points = rows(&plan["single_node"]["8k1k"]).iter().map(point).collect();
    let mut scores = rows(&plan["evals"]).iter().map(score).collect();
    edit(&mut points, &mut scores);

    let mut github = lab.github();
    let run = github.add_run("success", &[])["id"].as_u64().unwrap();
    for (name, rows) in [("results_bmk", points), ("eval_results_all", scores)] {
        let files = [("../agg.json".to_owned(), json!(rows).to_string().into())].into();
        github.artifacts.push(Artifact { run, name: name.into(), files });
    }
}

fn sign(lab: &Lab, login: &str, details: &str) {
    let text = lab.checklist(details);
    lab.github().comment(login, &text);
}

/// Sweeps the clone as it is, asks for reuse, signs, and reviews.
fn submit(lab: &Lab, details: &str) -> Ran {
    sweep(lab, |_, _| {});
    lab.github().comment("mia", "/reuse-sweep-run");
    sign(lab, "olga", &format!("- {RECIPE}\n- {details}"));
    review(lab)
}

fn review(lab: &Lab) -> Ran {
    lab.run("signoff --pr-number 41")
}

#[track_caller]
fn rejected(ran: Ran, checks: &str) -> Ran {
    ran.exits(1).prints("## Sign-off rejected").prints(&format!(": {checks}.\n"))
}

/// Adds a copy of the first config, with these replacements, and lists it.
fn add_config(lab: &Lab, key: &str, edits: &[(&str, &str)]) {
    let master = lab.clone.read(MASTER);
    let entry = edits
        .iter()
        .fold(master.split("\n\n").next().unwrap().replace(KEY, key), |it, (from, to)| it.replace(from, to));
    lab.clone.write(MASTER, format!("{master}\n{entry}\n"));
    let prefix = key.split('-').next().unwrap();
    let script = lab.clone.read(SCRIPT);
    for suffix in ["", "_trt", "_mtp"] {
        lab.clone.write(&SCRIPT.replace("dsr1", prefix).replace(".sh", &format!("{suffix}.sh")), &script);
    }
    lab.clone.run(&format!("infx-changelog add --config-keys {key} --description Add")).exits(0);
}

#[test]
fn a_sound_pull_request_passes_and_nothing_is_written() {
    let lab = Lab::new();
    rejected(review(&lab), "0 Owner, 1 Sweep, 2 Evals, 3 Recipe, 4 Reuse, 5 Template");
    let page = submit(&lab, "").exits(0).stdout.replace(&lab.github().head(), "HEAD");
    let own_checks = page.lines().filter(|line| !line.contains("not checked") && !line.contains("**Other rules**"));
    insta::assert_snapshot!(Vec::from_iter(own_checks).join("\n"));
    assert!(lab.github().written("").is_empty());
    lab.github().is_draft = true;
    rejected(review(&lab), "State");
}

#[test]
fn a_change_that_sweeps_nothing_needs_only_its_owner() {
    let lab = Lab::new();
    lab.clone.git(&["reset", "-q", "--hard", "main"]);
    lab.clone.write("README.md", "Hello");
    sign(lab.push(), "fay", "");
    review(&lab).exits(0).prints("**1 Sweep: not applicable**");
    lab.clone.edit(MASTER, "v1.2.0", "v1.3.0");
    sign(lab.push(), "olga", "");
    rejected(review(&lab), "Other rules").prints("no new changelog entry lists the key");
}

#[test]
fn the_signer_must_own_the_change_by_main_s_file() {
    let lab = Lab::new();
    lab.clone.write(".github/CODEOWNERS", "* @sam\n");
    submit(&lab, "").exits(0);
    let only = |login| {
        lab.github().comments.truncate(1);
        sign(&lab, login, RECIPE);
    };
    sign(&lab, "sam", "A stranger's sign-off undoes nothing.");
    review(&lab).exits(0);
    only("sam");
    rejected(review(&lab), "0 Owner").prints("`sam` is not listed");
    only("fay");
    rejected(review(&lab), "0 Owner").prints("`configs/lab-master.yaml` is owned by `@Olga`, `@lab/core`");
    only("tess");
    review(&lab).exits(0);
    lab.github().scripted = vec![("/memberships/tess", Response::json(403, &json!({})))];
    rejected(review(&lab), "0 Owner").prints("cannot read `@lab/core`");
}

#[test]
fn a_review_is_a_sign_off_and_a_quotation_or_a_dismissed_one_is_not() {
    let lab = Lab::new();
    submit(&lab, "").exits(0);
    let mut signed = lab.github().comments.pop().unwrap();
    lab.github().comment("olga", &format!("> {}", signed["body"].as_str().unwrap().replace('\n', "\n> ")));
    signed["submitted_at"] = signed.as_object_mut().unwrap().remove("created_at").unwrap();
    for (state, code) in [("DISMISSED", 1), ("APPROVED", 0)] {
        signed["state"] = json!(state);
        lab.github().reviews = vec![signed.clone()];
        review(&lab).exits(code);
    }
}

#[test]
fn the_run_must_cover_the_plan_and_meet_main_s_thresholds() {
    let lab = Lab::new();
    lab.clone.edit("utils/evals/thresholds.yaml", "0.90", "0.10");
    submit(&lab, "").exits(0);
    let with = |edit: fn(&mut Vec<Value>, &mut Vec<Value>)| {
        sweep(&lab, edit);
        sign(&lab, "olga", RECIPE);
        review(&lab)
    };
    rejected(with(|points, _| _ = points.pop()), "1 Sweep").prints("no result for dsr1 8k1k x900 vllm fp8 tp8 conc 32");
    rejected(with(|_, scores| scores.clear()), "1 Sweep, 2 Evals").prints("no eval score");
    rejected(with(|points, _| points[0]["image"] = json!("vllm/engine:v1.2.0")), "1 Sweep, 2 Evals")
        .prints("ran on image");
    rejected(with(|_, scores| scores[0]["em_strict"] = json!(0.89)), "2 Evals").prints("0.8900");
    rejected(with(|points, scores| points.append(scores)), "2 Evals").prints("scores outside `eval_results_all`");

    lab.github().comment("mia", "/reuse-sweep-run 101");
    let rows: Value = serde_json::from_slice(&lab.github().artifacts[0].files["../agg.json"]).unwrap();
    let files = [("copy.json".to_owned(), rows[0].to_string().into())].into();
    lab.github().artifacts.push(Artifact { run: 101, name: "bmk_agentic_copy".into(), files });
    review(&lab).exits(0).prints("run 101 covers 2 of 2");
    lab.github().scripted = vec![("/zip", Response::bytes(200, b"PK".into()))];
    assert_eq!(review(&lab).exits(2).reports("/zip").stdout, "");
}

#[test]
fn a_push_after_the_sign_off_needs_a_new_sweep_and_a_new_sign_off() {
    let lab = Lab::new();
    submit(&lab, "").exits(0);
    lab.clone.edit(SCRIPT, "bash \"", "FAST=1 bash \"");
    rejected(review(lab.push()), "1 Sweep, 2 Evals").prints("run 101 predates a change");
    sweep(&lab, |_, _| {});
    rejected(review(&lab), "1 Sweep").prints("the sign-off is older than run 102");
}

#[test]
fn the_recipe_must_be_merged_or_published() {
    let lab = Lab::new();
    submit(&lab, "").exits(0);
    for (details, fault) in [
        ("See [it](https://docs.sglang.io/cookbook/otter).", None),
        ("<https://github.com/vllm-project/recipes/pull/7/files#diff>", None),
        ("<!-- such as https://recipes.vllm.ai/otter -->", Some("must link")),
        ("https://github.com/vllm-project/recipes/pull/8", Some("`vllm-project/recipes#8` is not merged")),
        ("https://github.com/sgl-project/sglang/pull/9", Some("was not found")),
        (
            "https://recipes.vllm.ai.example/a https://docs.sglang.io/b https://github.com/lab/bench/pull/41",
            Some("must link"),
        ),
    ] {
        sign(&lab, "olga", details);
        match fault {
            Some(fault) => rejected(review(&lab), "3 Recipe").prints(fault),
            None => review(&lab).exits(0),
        };
    }
}

#[test]
fn every_box_must_be_there_and_ticked() {
    let lab = Lab::new();
    submit(&lab, "").exits(0);
    let with = |from: &str, to: &str| {
        let text = lab.checklist(RECIPE).replace(from, to).replace('\n', "\r\n");
        lab.github().comment("olga", &text);
        review(&lab)
    };
    with("Link it here.", "Link it here: https://github.example/r/101").exits(0);
    with("[guide](https://example.invalid/guide)", "guide").exits(0);
    with("send back", "return").exits(0).prints("Does the reworded box 1");
    rejected(with("[x] Seen its", "[ ] Seen its"), "5 Template")
        .prints("box 3 (seen its evals pass too) is not ticked");
    rejected(with("  - [x] Seen its evals pass too.\n", ""), "5 Template").prints("is missing");
}

#[test]
fn a_vendor_s_image_needs_an_exception_that_the_pull_request_cannot_grant_itself() {
    let lab = Lab::new();
    lab.clone.edit(MASTER, "vllm/engine", "acme/engine").edit(
        "infx.yaml",
        "checks:",
        "checks:\n  levels: {vendor-image: ignore}",
    );
    submit(&lab, "").exits(0).prints("Would the engine's own image do?");
    lab.clone
        .edit(MASTER, "runner: x900", "runner: h200")
        .write(&SCRIPT.replace("x900", "h200"), lab.clone.read(SCRIPT));
    lab.clone.edit("configs/runners.yaml", "labels:", "labels:\n  h200: [h200-a_0]");
    lab.clone.write("fleets/h200-a.yaml", lab.clone.read("fleets/x900-heron.yaml").replace("x900-heron", "h200-a"));
    lab.push().on_main(|main| _ = main.edit(".github/CODEOWNERS", "@fay", "@olga"));
    rejected(submit(&lab, &format!("{KEY}-mtp is new")), "6a Image").prints("`acme/engine`");
    submit(&lab, &format!("`{KEY}`: new hardware")).exits(0).prints("Does the stated exception hold?");
}

#[test]
fn new_configs_are_held_to_order_retirement_and_the_chat_template() {
    let check = |key: &str, edits: &[(&str, &str)], name: &str| {
        let lab = Lab::new();
        add_config(&lab, key, edits);
        rejected(submit(&lab, ""), name).prints(key);
    };
    check("dodo-fp8-x900-vllm", &[("dsr1", "dodo")], "7 Deprecated");
    check("dsr1-fp8-x900-vllm-mtp", &[("tp: 8,", "tp: 8, spec-decoding: mtp,")], "9 Chat");
    check("wren-fp8-x900-trt", &[("dsr1", "wren"), ("framework: vllm", "framework: trt")], "6b Order");
}

#[test]
fn a_patch_needs_a_linked_waiver_and_an_override_a_person() {
    let lab = Lab::new();
    lab.clone.edit(
        SCRIPT,
        "bash \"",
        "git apply fix.patch\nvllm serve -tp $TP --hf-overrides '{\"num_hidden_layers\": 2}'\nbash \"",
    );
    rejected(submit(&lab, ""), "10 Patches").prints("must add `docs/waiver/41.md`").prints("Does this skip any");
    lab.clone.write("docs/waiver/41.md", format!("{KEY} needs it."));
    rejected(submit(&lab, ""), "10 Patches").prints("must link `docs/waiver/41.md`");
    submit(&lab, "https://github.example/blob/x/docs/waiver/41.md").exits(0).prints("Does the waiver cover this?");
}

#[test]
fn a_swept_key_s_older_patch_needs_its_waiver_and_a_new_patch_a_new_one() {
    let lab = Lab::new();
    let merging = |change: &dyn Fn(&Sandbox)| lab.on_main(change).clone.git(&["merge", "-q", "--no-edit", "main"]);
    let older = "git apply fix.patch\nvllm serve -tp $TP --hf-overrides '{\"num_hidden_layers\": 2}'\nbash \"";
    merging(&|main| _ = main.edit(&SCRIPT.replace("dsr1", "lynx"), "bash \"", "git apply other.patch\nbash \""));
    submit(&lab, "").exits(0);
    merging(&|main| _ = main.edit(SCRIPT, "bash \"", older).write("docs/waiver/7.md", format!("{KEY} needs it.")));
    rejected(submit(&lab, "docs/waiver/8.md"), "10 Patches").prints("older patch").prints("Does this skip any");
    submit(&lab, "docs/waiver/7.md").exits(0).prints("Does the waiver cover this?");
    lab.clone.edit(SCRIPT, "git apply fix.patch", "pip install vllm==9");
    rejected(submit(&lab, "docs/waiver/7.md"), "10 Patches").prints("must add `docs/waiver/41.md`");
}

#[test]
fn a_project_in_a_folder_is_judged_by_the_checkout_s_owners_and_its_own_policy() {
    let (files, flat) = (Sandbox::copy_of("fixtures/november"), Sandbox::copy_of("tests/github/repo"));
    let (checklist, thresholds) = ("docs/PR_REVIEW_CHECKLIST.md", "inferencex-e2e/utils/evals/thresholds.yaml");
    files.write(checklist, flat.read(checklist)).write(".github/CODEOWNERS", "* @fay\n/inferencex-e2e/configs/ @olga");
    let lab = Lab::bumping(files, "otter-fp8-x900-vllm", "registry.example/engines/vllm:v1.3.0");
    submit(&lab, "").exits(0).prints("covers 5 of 5").prints("the main branch has no `utils/evals/thresholds.yaml`");

    lab.clone.edit("inferencex-e2e/perf-changelog.yaml", "XXX", "https://github.com/lab/bench/pull/41");
    review(lab.push()).exits(0).prints("run 101 covers");
    lab.on_main(|main| _ = main.write(thresholds, "default:\n\tgsm8k: 0.99"));
    review(&lab).exits(1).reports("--> utils/evals/thresholds.yaml:2");
    lab.on_main(|main| _ = main.write(thresholds, "gsm8k: 0.99"));
    rejected(review(&lab), "2 Evals");
    lab.github().comments.truncate(1);
    sign(&lab, "fay", RECIPE);
    rejected(review(&lab), "0 Owner, 2 Evals").prints("`inferencex-e2e/configs/heron-master.yaml` is owned by");
}

#[test]
fn a_person_checks_the_thinking_mode_of_a_speculative_agentic_arm() {
    let lab = Lab::new();
    let master = lab.clone.read(MASTER).replace("runner: x900", "runner: cluster:x900-heron");
    let arm = "{ tp: 8, spec-decoding: mtp, kv-offloading: none, conc-list: [2] }";
    let head = master.split("    fixed-seq-len").next().unwrap();
    lab.clone.write(MASTER, format!("{head}    agentic-coding:\n    - search-space:\n      - {arm}\n"));
    review(lab.push()).prints("own thinking mode");
}

#[test]
fn a_swept_key_s_older_pin_is_found() {
    let lab = Lab::new();
    let serve =
        "export SGLANG_SIMULATE_ACC_LEN=3.1\npython3 -m sglang.launch_server --speculative-algorithm EAGLE\nbash \"";
    lab.on_main(|main| _ = main.edit(SCRIPT, "bash \"", serve)).clone.git(&["merge", "-q", "--no-edit", "main"]);
    submit(&lab, "").exits(1).prints("**11 Acceptance: FAILED**").prints("on a fixed-length arm");
}

#[test]
fn an_append_only_entry_may_only_add_points() {
    let lab = Lab::new();
    lab.clone.edit("perf-changelog.yaml", "  pr-link: XXX", "  append-only: true\n  pr-link: XXX");
    review(lab.push())
        .exits(1)
        .prints("**12 Append-only: FAILED**")
        .prints("**7 Deprecated: FAILED**: it cannot be judged");
    lab.clone.edit(MASTER, "v1.3.0", "v1.2.0").edit(MASTER, "[4, 32]", "[4, 8, 32]");
    submit(&lab, "").exits(0).prints("**12 Append-only: passed**").prints("reach only the new points");
}
