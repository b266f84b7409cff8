//! Plans of SGLang's prefill/decode legs.

use crate::launcher::{Fleet, assert_has, command, line};
use crate::support::checkout;

pub(crate) const RECIPE: &str = "repo/recipes/1p1d.yaml";

/// A leg of the invented nightly, as its workflow would set it up.
pub(crate) fn leg(profile: &str, recipe: &str) -> Fleet {
    let launcher = Fleet::of(profile);
    for name in ["1p1d", "1p1d-pinned", "2p1d-wide-mtp"] {
        let file = format!("recipes/{name}.yaml");
        launcher
            .sandbox
            .write(&format!("repo/{file}"), std::fs::read(checkout("fixtures/nightly").join(&file)).unwrap());
    }
    let variables = [
        ("MODEL", "example/Otter-70B"),
        ("MODEL_PREFIX", "otter"),
        ("PRECISION", "fp4"),
        ("ISL", "32"),
        ("OSL", "8"),
        ("CONFIG_FILE", &format!("recipes/{recipe}.yaml")),
        ("MATRIX_CONFIG_NAME", "leg"),
        ("RESULT_FILENAME", "r77-leg"),
        ("SGLANG_USE_CHECKOUT_RUNTIME", "0"),
    ];
    variables.into_iter().fold(launcher, |launcher, (name, value)| launcher.with(name, value))
}

fn on_sglangs_fleet(recipe: &str) -> Fleet {
    leg(&format!("extends: {}\n", checkout("fixtures/inferencex-fleets/sglang-mi355x.yaml").display()), recipe)
}

#[test]
fn a_wide_recipe_places_and_tunes_each_role() {
    let plan = on_sglangs_fleet("2p1d-wide-mtp").plan(&[]);
    let from_module = |purpose| line(&plan, purpose).split_once(" -m ").unwrap().1.replace(" --", "\n  --");
    let purposes = ["prefill1", "decode0 rank 1", "router", "accuracy gate", "concurrency 2"];
    let scratch = plan["mounts"].as_array().unwrap().last().unwrap()["from"].as_str().unwrap();
    insta::assert_snapshot!(purposes.map(from_module).join("\n\n").replace(scratch, "SCRATCH"));

    assert_has(&line(&plan, "allocate"), &["--nodes=4", "--exclusive", "--job-name=mi355x-ci-x9-lab_03-0-leg"]);
    assert_has(&line(&plan, "decode0 rank 1"), &["{node_3}"]);
    let env = |purpose, name: &str| command(&plan, purpose)["env"][name].as_str();
    assert_eq!(["prefill0", "decode0 rank 0"].map(|server| env(server, "DISPATCH_TOKENS")), [None, Some("512")]);
    let names = ["FUSED_DECODE", "NCCL_IB_HCA", "GLOO_SOCKET_IFNAME", "SGLANG_USE_AITER"];
    assert_eq!(names.map(|name| env("prefill0", name)), [Some("false"), Some("ib0,ib1"), Some("lo"), None]);
}

#[test]
fn the_plan_stream_is_left_out_of_speculation() {
    let launcher = on_sglangs_fleet("2p1d-wide-mtp");
    let value = || command(&launcher.plan(&[]), "prefill0")["env"]["SGLANG_ENABLE_OVERLAP_PLAN_STREAM"].clone();
    assert!(value().is_null());
    launcher.sandbox.edit("repo/recipes/2p1d-wide-mtp.yaml", "enabled: true", "enabled: false");
    assert_eq!(value(), "1");
}

#[test]
fn the_newest_launchers_inputs_are_taken_or_warned_of() {
    let launcher = on_sglangs_fleet("1p1d").with("IMAGE", "new:2").with("HF_CACHE", "/nvme/hub");
    let launcher = launcher.with("MODEL_PREFIX", "").with("MATRIX_CONFIG_NAME", "otter-fp4-328-1p1d");
    let keys = "  kv_transfer_backend: mooncake\n  mc_disable_hip: 1\n  disable_radix_cache: false";
    launcher.sandbox.edit(RECIPE, "  image: example/engine:v0.9.1-20260301", keys);
    launcher.sandbox.edit(RECIPE, "bench:", "mtp: {enabled: true, draft_model: example/Draft}\nbench:");
    let plan = launcher.plan(&[]);
    let server = line(&plan, "prefill0");
    let model = "--model-path /nvme/hub/models--example--Otter-70B/snapshots/{model_revision} ";
    assert_has(&server, &[" new:2 ", "=/nvme/hub:/nvme/hub:ro", model, "models--example--Draft/snapshots/"]);
    assert!(!server.contains("--disable-radix-cache"));
    let env = &command(&plan, "decode0")["env"];
    assert!(env["MC_GID_INDEX"] == "1" && env["MC_DISABLE_HIP"] == "1", "{env}");

    let launcher = launcher.with("IMAGE_OVERRIDE", "newer:3").with("MODEL_PATH", "/m");
    launcher.sandbox.edit(RECIPE, "mooncake", "mori").edit(RECIPE, "mtp: {enabled: true", "mtp: {enabled: false");
    let ran = launcher.launch(&["plan"]).exits(0).reports("IMAGE is new:2, and IMAGE_OVERRIDE replaces it");
    ran.reports("HF_CACHE is not used").reports("`runtime.mc_disable_hip` has no effect");
}

#[test]
fn a_recipe_without_a_model_gets_the_profiles() {
    let plan = on_sglangs_fleet("1p1d").plan(&[]);
    assert_has(&line(&plan, "decode0"), &["--tool-call-parser deepseekv4"]);
    let env = &command(&plan, "decode0")["env"];
    assert_eq!((&env["SGLANG_DSV4_FP4_EXPERTS"], &env["SGLANG_USE_ROCM700A"]), (&"true".into(), &"1".into()));
    assert!(env.get("MORI_RDMA_TC").is_none());
}

#[test]
fn a_recipe_chooses_its_transfer_backend_and_its_gates_harness() {
    let launcher = on_sglangs_fleet("1p1d");
    launcher.sandbox.edit(RECIPE, "  page_size", "  transfer_backend: nixl\n  page_size").edit(
        RECIPE,
        "enabled: true",
        "enabled: true, max_new_tokens: 900",
    );
    let plan = launcher.plan(&[]);
    assert_has(&line(&plan, "decode0"), &["--disaggregation-transfer-backend nixl"]);
    assert_has(&line(&plan, "accuracy gate"), &["few_shot_gsm8k", "--max-new-tokens 900", "--data-path"]);

    launcher.sandbox.edit(RECIPE, "enabled: true", "enabled: true, method: run_eval");
    let expected = "sglang.test.run_eval --host 127.0.0.1 --port {router_port} --model example/Otter-70B --eval-name gsm8k \
                    --chat-template-kwargs {\"enable_thinking\": false} --num-examples 20 --num-threads 32 --max-tokens 900";
    assert_eq!(line(&launcher.plan(&[]), "accuracy gate").split_once(" -m ").unwrap().1, expected);
}

#[test]
fn the_workflows_variables_steer_the_job() {
    let variables = [
        ("SLURM_EXCLUSIVE", "0"),
        ("SLURM_EXCLUDE", "g[1-2]"),
        ("SLURM_QOS", "night"),
        ("TIME_LIMIT", "04:00:00"),
        ("GPUS_PER_NODE", "4"),
        ("EXTRA_DOCKER_ARGS", "-v /a:/b"),
        ("MODEL_PATH", "/it-share/model_coverage/otter"),
        ("MODEL_ROOT", "/mirror"),
    ];
    let launcher = variables.into_iter().fold(on_sglangs_fleet("1p1d"), |it, (name, value)| it.with(name, value));
    let plan = launcher.plan(&[]);
    assert_has(&line(&plan, "allocate"), &["--nodes=4", "--qos=night", "--time=04:00:00", "--exclude="]);
    assert!(!line(&plan, "allocate").contains("--exclusive"));
    assert_eq!(plan["exclude"][0]["nodes"], serde_json::json!(["g1", "g2"]));
    assert_has(&line(&plan, "prefill0 rank 0"), &[" -v /a:/b ", "--model-path /mirror/otter "]);
    launcher.with("CLUSTER", "spur").launch(&["plan"]).exits(1).reports("Spur is not supported");
}

#[test]
fn a_pin_is_reported_and_turns_the_checkout_runtime_off() {
    let nightly =
        |recipe| on_sglangs_fleet(recipe).with("IMAGE_OVERRIDE", "new:2").with("SGLANG_USE_CHECKOUT_RUNTIME", "1");
    let pinned = nightly("1p1d-pinned");
    pinned
        .launch(&["plan"])
        .exits(0)
        .reports("warning: the image is example/engine:v0.9.1-20260301: the recipe pins it");
    assert!(!line(&pinned.plan(&[]), "router").contains("checkout"));
    assert_eq!(
        pinned.with("SGLANG_USE_CHECKOUT_RUNTIME", "no").plan(&["--image", "mine:3"])["image"]["name"],
        "mine:3"
    );

    let tracking = nightly("1p1d");
    tracking.launch(&["plan"]).exits(1).reports("the workspace has no python/sglang");
    tracking.sandbox.write("repo/python/sglang/__init__.py", "");
    assert_has(
        &line(&tracking.plan(&[]), "router"),
        &["/sglang-checkout:ro", "new:2", "router /sglang-checkout python3 -m"],
    );
}

#[test]
fn a_faulty_recipe_fails_before_anything_is_queued() {
    let cases = [
        ("1p1d", "page_size", "pagesize", "did you mean `page_size`?"),
        ("2p1d-wide-mtp", "page_size: 64", "page_size: 0", "recipes/1p1d.yaml:16:14"),
        ("2p1d-wide-mtp", "  ib_devices: ib0,ib1\n", "", "missing field `ib_devices`"),
        (
            "2p1d-wide-mtp",
            "prefill: {tensor-parallel-size: 8}",
            "prefill: {tensor-parallel-size: 9}",
            "only one worker",
        ),
        ("1p1d", "  page_size", "  transfer_backend: a\n  kv_transfer_backend: b\n  page_size", "they are one setting"),
        ("1p1d", "enabled: true", "enabled: true, method: runeval", "did you mean `run_eval`?"),
        ("1p1d", "bench:", "model: {env: {HF_TOKEN: x}}\nbench:", "sets the secret HF_TOKEN"),
    ];
    for (recipe, from, to, message) in cases {
        let launcher = on_sglangs_fleet(recipe);
        launcher.sandbox.edit(RECIPE, from, to);
        launcher.launch(&["plan"]).exits(1).reports(message);
    }
    on_sglangs_fleet("1p1d")
        .with("RESULT_FILENAME", "r".repeat(225))
        .launch(&["plan"])
        .exits(1)
        .reports("file systems allow 255");
}
