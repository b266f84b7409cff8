//! `infx-config init`, and what a newcomer meets before it.

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox};

const MASTER: &str = "configs/main-master.yaml";

/// Runs `init`, and then the commands that it prints.
fn init_and_follow(sandbox: &Sandbox, args: &[&str]) -> Ran {
    let next = Ran::of(sandbox.command("infx-config").arg("init").args(args)).exits(0).stdout;
    assert_eq!(next.lines().count(), 2, "{next}");
    Ran::of(sandbox.command("bash").args(["-ec", &next])).exits(0)
}

#[test]
fn init_and_the_two_commands_that_it_prints_give_a_report() {
    let empty = Sandbox::empty();
    let ran = init_and_follow(&empty, &[]).prints("report.html").prints("3 jobs on a simulated server");
    assert_eq!(ran.stderr.matches("simulated").count(), 1, "{}", ran.stderr);
    assert!(empty.read("results/report.html").contains("simulated"));
    let results: Vec<Value> = serde_json::from_str(&empty.read("results/agg_results.json")).unwrap();
    assert_eq!(Value::from_iter(results.iter().map(|result| result["conc"].clone())), json!([1, 4, 16]));

    let history = crate::schema_agreement::published("history");
    let rows = empty.read("results/history.jsonl");
    assert!(rows.lines().count() >= 3);
    rows.lines().for_each(|row| history.validate(&serde_json::from_str(row).unwrap()).unwrap());
}

#[test]
fn the_commands_work_for_another_folder() {
    let home = Sandbox::empty();
    init_and_follow(&home, &["my bench's folder"]);
    assert!(home.path("my bench's folder/results/report.html").exists());
}

#[test]
#[ignore = "needs llama.cpp and a model"]
fn llama_is_measured_as_the_repository_stands() {
    let [model, tokenizer] = ["INFX_LLAMA_MODEL", "INFX_LLAMA_TOKENIZER"].map(|name| std::env::var(name).unwrap());
    let empty = Sandbox::empty();
    let mut init = empty.command("infx-config");
    Ran::of(init.args(["init", "--engine", "llama.cpp", "--model", &model, "--tokenizer", &tokenizer])).exits(0);
    empty.write("matrix.json", empty.run("infx-matrix full-sweep --max-conc 1").exits(0).stdout);
    empty.run("infx-launch sweep matrix.json --out results").exits(0);
    let results: Value = serde_json::from_str(&empty.read("results/agg_results.json")).unwrap();
    assert_eq!(results[0]["infx"]["simulated"], false);
}

#[test]
fn every_choice_passes_the_checks_and_can_be_planned() {
    let servers = [
        ("sim", "infx-bench sim"),
        ("vllm --slurm", "vllm serve"),
        ("sglang --partition gpu --model acme/Otter-70B --precision fp8", "sglang.launch_server"),
        ("llama.cpp --model yes --tokenizer a{b}:#c --hook --workflows", "llama-server"),
    ];
    for (flags, server) in servers {
        let empty = Sandbox::empty();
        empty.run(&format!("infx-config init --engine {flags}")).exits(0);
        assert!(empty.read("benchmarks/run.sh").contains(server));
        empty.run("bash -n benchmarks/run.sh").exits(0);
        empty.run("infx-check --strict").exits(0).reports("no findings");
        empty.run("infx-launch plan-all").exits(0).reports("3 plans made");
        empty.with_git().run("infx-check --strict --base main").exits(0).reports("no findings");
    }
}

#[test]
fn the_installed_engine_is_no_vendor_image() {
    for engine in ["vllm", "sglang"] {
        let new = Sandbox::empty();
        new.run(&format!("infx-config init --engine {engine}")).exits(0);
        let new = new.with_git();
        new.edit(MASTER, "[1, 4, 16]", "[1, 4, 16, 64]");
        new.run("infx-check --base main --fix").exits(0).reports("no findings");
        new.edit(MASTER, "host/", "acme/").run("infx-check --base main").exits(0).reports("vendor-image");
    }
}

#[test]
fn the_flags_reach_the_job() {
    let empty = Sandbox::empty();
    empty.run("infx-config init --engine vllm --model acme/Otter-70B --partition gpu --tokenizer a{b}").exits(0);
    empty.write("row.json", empty.run("infx-matrix test-config --config-keys otter-* --conc 4").exits(0).stdout);
    let plan = empty.run("infx-launch plan --row row.json --fleet slurm").exits(0);
    plan.prints("--partition=gpu").prints("--gres=gpu:1").prints("acme/Otter-70B").prints("a{b}");
}

#[test]
fn nothing_is_overwritten() {
    let folder = Sandbox::empty();
    folder.write("benchmarks/run.sh", "mine").write(".gitignore", "mine too");
    folder.run("infx-config init").exits(2).reports("it would replace benchmarks/run.sh\n");
    assert_eq!((folder.read("benchmarks/run.sh").as_str(), folder.path("configs").exists()), ("mine", false));

    std::fs::remove_file(folder.path("benchmarks/run.sh")).unwrap();
    folder.run("infx-config init").exits(0);
    assert_eq!(folder.read(".gitignore"), "mine too");
    folder.edit(MASTER, "[1, 4, 16]", "[2]").run("infx-config init").exits(2).reports("a benchmark repository already");
    assert_eq!(folder.run("infx-config init --hook --workflows").exits(0).stdout, "");
    assert!(folder.read(MASTER).contains("[2]") && folder.read(".pre-commit-config.yaml").contains("infx-check"));
    assert!(folder.read(".github/workflows/gate.yml").contains("infx-check"));
}

#[test]
fn every_local_action_that_a_workflow_uses_is_written() {
    let empty = Sandbox::empty();
    empty.run("infx-config init --workflows").exits(0);
    let files = walkdir::WalkDir::new(empty.path(".github")).into_iter().map(Result::unwrap);
    let text: String = files.filter_map(|file| std::fs::read_to_string(file.path()).ok()).collect();
    let used = Vec::from_iter(text.lines().filter_map(|line| Some(line.split_once("uses: ./")?.1)));
    assert!(!used.is_empty() && used.iter().all(|path| empty.path(path).exists()), "{used:?}");
}

#[test]
fn a_name_that_no_master_file_can_hold_writes_nothing() {
    let empty = Sandbox::empty();
    Ran::of(empty.command("infx-config").args(["init", "--model", "two\nlines"])).exits(1).reports("`model`");
    assert_eq!(std::fs::read_dir(empty.root()).unwrap().count(), 0);
}

#[test]
fn a_new_repository_has_no_evals() {
    let new = Sandbox::empty();
    new.run("infx-config init").exits(0);
    new.edit(MASTER, "isl: 256", "isl: 8192").edit(MASTER, "osl: 32", "osl: 1024");
    let evals =
        |flags: &str| new.run(&format!("infx-matrix full-sweep{flags}")).exits(0).stdout.contains(r#""run-eval":true"#);
    assert_eq!(["", " --smoke", " --evals-only", " --all-evals"].map(evals), [false; 4]);
    new.edit("infx.yaml", "evals: false", "evals: true");
    assert!(evals(""));
}

#[test]
fn an_empty_folder_points_to_init() {
    let commands = [
        "infx-config validate",
        "infx-matrix full-sweep",
        "infx-check",
        "infx-changelog validate",
        "infx-changelog plan --base-ref main",
        "infx-launch plan-all",
    ];
    for command in commands {
        Sandbox::empty().run(command).exits(2).reports("run `infx-config init`");
    }
    let elsewhere = Sandbox::copy_of("fixtures/demo").run("infx-config validate gone.yaml").exits(2);
    assert!(!elsewhere.stderr.contains("init"));
}

#[test]
fn a_missing_runners_file_hides_no_error() {
    let demo = Sandbox::copy_of("fixtures/demo");
    std::fs::remove_file(demo.path("configs/runners.yaml")).unwrap();
    demo.run("infx-config validate").exits(2).reports("there is no file configs/runners.yaml");
    demo.edit("configs/heron-master.yaml", "precision:", "precison:");
    for command in ["infx-config validate", "infx-matrix full-sweep", "infx-check"] {
        demo.run(command).exits(1).reports("`precison`").reports("there is no file configs/runners.yaml");
    }
}
