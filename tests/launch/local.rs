//! Runs on this machine, without a container.

use std::net::TcpListener;
use std::process::Stdio;

use rustix::process::Signal;

use crate::fleet::{AWKWARD, Fleet, HANG, SECRET, WRITE_RESULT, is_running, wait_until};

/// Serves with the simulator on `PORT`, and measures it.
pub(crate) const BENCHMARK: &str = r#"set -e
infx-bench sim --port "$PORT" --ttft-ms 1 --step-ms 1 > server.log 2>&1 &
infx-bench run --model "$MODEL" --tokenizer builtin --base-url "http://127.0.0.1:$PORT" --wait-ready 60 \
  --dataset-name random --random-input-len 16 --random-output-len 4 --num-prompts 8 --max-concurrency "$CONC" \
  --ignore-eos --save-result --result-filename "$RESULT_FILENAME.json""#;

#[test]
fn a_job_from_the_environment_leaves_its_result_and_its_record() {
    let fleet = Fleet::new("port: {base: 21000}", BENCHMARK);
    fleet.run().exits(0).reports("passed in");
    assert!(fleet.read("otter.json").contains(r#""completed""#));
    let record = fleet.record();
    assert_eq!((&record["verdict"], &record["results"][0]), (&"passed".into(), &"otter.json".into()));
    assert_eq!(record["image"]["name"], "localhost/lab:1");
    assert_eq!(record["plan"], fleet.plan(&[]));
    assert_eq!(std::fs::read_dir(fleet.sandbox.path("home/.local/state/infx/runs")).unwrap().count(), 0);
}

#[test]
fn success_needs_the_exit_code_and_a_fresh_whole_result() {
    Fleet::new("", &format!("{WRITE_RESULT}; exit 7"))
        .run()
        .exits(1)
        .reports("benchmark failed: `benchmark` exited with 7");
    Fleet::new("", "echo '{' > otter.json").run().exits(1).reports("a result that cannot be used");

    let fleet = Fleet::new("", "true");
    fleet.sandbox.write("repo/otter.json", r#"{"age": "a day"}"#);
    fleet.run().exits(1).reports("the job left no otter.json");
    assert!(!fleet.has("otter.json") && fleet.read("otter.old").contains("a day"));
    assert_eq!(fleet.record()["verdict"], "benchmark");
}

#[test]
fn values_arrive_unchanged_as_variables_and_as_arguments() {
    let driver = r#"driver: {command: [bash, "{script}", "{MODEL}"]}
env: {SWITCH: off, RATIO: 0.10, COPY: "{MODEL}"}"#;
    let script = format!(r#"printf '%s\n' "$1" "$MODEL" "$COPY" "$SET" "$SWITCH $RATIO" > seen; {WRITE_RESULT}"#);
    let fleet = Fleet::new(driver, &script).with("MODEL", AWKWARD);
    fleet.launch(&["run", "--set", "env.SET=x: [y, #z"]).exits(0);
    assert_eq!(fleet.read("seen"), format!("{AWKWARD}\n{AWKWARD}\n{AWKWARD}\nx: [y, #z\noff 0.10\n"));
    assert!(!fleet.has("owned"));
}

#[test]
fn secrets_reach_the_job_and_nothing_else() {
    let script = r#"echo "$HF_TOKEN $LICENCE $STATED_API_KEY" | tee seen; echo "bad $HF_TOKEN" >&2; exit 1"#;
    let fleet =
        Fleet::new("secrets: [LICENCE]\nenv: {STATED_API_KEY: written-in-the-profile}", script).with("LICENCE", "k3y5");
    let (ran, plan) = (fleet.run().exits(1).prints("*** *** ***"), fleet.launch(&["plan"]).exits(0));
    assert_eq!(fleet.read("seen"), format!("{SECRET} k3y5 written-in-the-profile\n"));
    let shown = [ran.stdout, ran.stderr, plan.stdout, fleet.read("infx-run.json")].concat();
    assert!([SECRET, "k3y5", "written-in-the-profile"].iter().all(|secret| !shown.contains(secret)), "{shown}");
    fleet.launch(&["plan", "--set", "env.COPY={HF_TOKEN:-}"]).exits(1).reports("`HF_TOKEN` is a secret");
}

#[test]
fn verbose_shows_each_child_process_and_no_secret() {
    let ran = Fleet::new("", WRITE_RESULT).launch(&["run", "-v"]).exits(0).reports("run bash benchmarks/single_node/");
    assert!(!ran.stderr.contains(SECRET));
}

#[test]
fn output_without_a_line_break_is_not_held_in_memory() {
    let script = format!("head -c 80M /dev/zero; awk '/VmHWM/ {{print $2}}' /proc/$PPID/status > peak; {WRITE_RESULT}");
    let fleet = Fleet::new("", &script);
    assert!(fleet.command(&["run"]).stdout(Stdio::null()).output().unwrap().status.success());
    let peak_kib: u32 = fleet.read("peak").trim().parse().unwrap();
    assert!(peak_kib < 64 << 10, "{peak_kib} KiB");
}

#[test]
fn a_taken_port_moves_on() {
    let taken = (22000..23000).find_map(|port| TcpListener::bind(("127.0.0.1", port)).ok()).unwrap();
    let port = taken.local_addr().unwrap().port();
    let fleet = Fleet::new(&format!("port: {{base: {port}}}"), &format!("echo $PORT > port; {WRITE_RESULT}"));
    fleet.run().exits(0).reports(&format!("port {port} is taken"));
    assert!(fleet.read("port").trim().parse::<u16>().unwrap() > port);
    fleet.launch(&["run", "--set", "port.range=1"]).exits(3).reports("no port of the range is free");
}

#[test]
fn jobs_with_folders_of_their_own_share_a_repository_but_no_port_or_file() {
    let script = format!("echo $PORT > server.log; until [ -e go ]; do sleep 0.05; done; {WRITE_RESULT}");
    let fleet = Fleet::new("port: {base: 23000}", &script);
    fleet.sandbox.write("repo/server.log", "older");
    let launchers = ["out/a", "out/b"].map(|folder| fleet.start(&["run", "--results", folder]));
    ["out/a/server.log", "out/b/server.log"].iter().for_each(|log| fleet.wait_for(log));
    fleet.sandbox.write("repo/out/a/go", "").write("repo/out/b/go", "");
    launchers.into_iter().for_each(|launcher| drop(launcher.finish().exits(0)));
    assert_ne!(fleet.read("out/a/server.log"), fleet.read("out/b/server.log"));
    assert_eq!(fleet.read("server.log"), "older");
    assert!(fleet.has("out/a/otter.json") && fleet.has("out/b/infx-run.json") && !fleet.has("out/a/benchmarks"));
}

#[test]
fn the_model_is_the_first_folder_with_weights() {
    let model =
        r#"model: {paths: ["{home}/gone", "{home}/stub", "{home}/a b/{model_basename}"], require: "*.safetensors"}"#;
    let fleet = Fleet::new(model, &format!(r#"echo "$MODEL $MODEL_PATH" > seen; {WRITE_RESULT}"#));
    fleet.sandbox.write("home/stub/config.json", "{}");
    fleet.run().exits(2).reports("stub has no *.safetensors");
    fleet.sandbox.write("home/a b/Otter-7B/1.safetensors", "weights");
    fleet.run().exits(0);
    assert_eq!(fleet.read("seen"), format!("example/Otter-7B {}\n", fleet.sandbox.path("home/a b/Otter-7B").display()));
}

#[test]
fn only_a_before_hook_can_fail_the_job() {
    let hook = |name| format!("{name}: [{{run: [sh, -c, 'echo {name} >> order; exit $FAIL_{name}']}}]");
    let hooks = format!("hooks: {{{}, {}, {}}}", hook("before"), hook("warm_up"), hook("after"));
    let fleet = Fleet::new(&hooks, &format!("echo benchmark >> order; {WRITE_RESULT}"));
    let fleet = fleet.with("FAIL_warm_up", "1").with("FAIL_after", "1");
    fleet
        .run()
        .exits(0)
        .reports("warning: `warm_up hook 1` exited with 1")
        .reports("warning: `after hook 1` exited with 1");
    assert_eq!(fleet.read("order"), "before\nwarm_up\nbenchmark\nafter\n");
    fleet.with("FAIL_before", "5").run().exits(2).reports("`before hook 1` exited with 5");
}

#[test]
fn a_time_limit_and_a_missing_program_have_their_own_verdicts() {
    Fleet::new("scheduler: {time: 1s}", "sleep 600").run().exits(1).reports("reached its time limit");
    Fleet::new("driver: {command: [no-such-program]}", "").run().exits(2).reports("cannot start no-such-program");
}

#[test]
fn a_signal_ends_the_job_and_its_children() {
    for (signal, code) in [(Signal::TERM, 143), (Signal::INT, 130)] {
        let fleet = Fleet::new("", &format!("sleep 600 & echo $! > server; {HANG}"));
        let launcher = fleet.start(&["run"]);
        fleet.wait_for("started");
        launcher.signal(signal).exits(code);
        wait_until("the job to end", || !is_running(&fleet.read("started")) && !is_running(&fleet.read("server")));
        assert_eq!(fleet.record()["verdict"], "cancelled");
    }
}

#[test]
fn cleanup_spares_a_living_launcher_and_ends_what_a_killed_one_left() {
    let fleet = Fleet::new("", &format!("setsid sleep 600 & echo $! > daemon; {HANG}"));
    let launcher = fleet.start(&["run"]);
    fleet.wait_for("started");
    fleet.launch(&["cleanup"]).exits(0).reports("is alive");
    launcher.signal(Signal::KILL);
    let survivors = || ["started", "daemon"].iter().filter(|file| is_running(&fleet.read(file))).count();
    assert_eq!(survivors(), 2);
    fleet.launch(&["cleanup"]).exits(0).reports("cleaned up after 1 run");
    wait_until("the survivors to end", || survivors() == 0);
    fleet.launch(&["cleanup"]).exits(0).reports("cleaned up after 0 runs");
}

#[test]
fn a_server_in_a_session_of_its_own_ends_with_the_job() {
    let daemon = "setsid sh -c 'echo $$ > daemon; exec sleep 600' > /dev/null 2>&1 &";
    let fleet = Fleet::new("", &format!("{daemon} until [ -s daemon ]; do sleep 0.05; done; {WRITE_RESULT}"));
    fleet.run().exits(0);
    wait_until("the server to end", || !is_running(&fleet.read("daemon")));
}

#[test]
fn a_variable_that_holds_a_secret_is_one_too() {
    let url = format!("https://me:{SECRET}@mirror.example");
    let fleet = Fleet::new("env: {MIRROR: '{URL:-}'}", &format!("echo $MIRROR > seen; {WRITE_RESULT}"));
    let fleet = fleet.with("URL", &url);
    fleet.run().exits(0);
    assert_eq!(fleet.read("seen").trim(), url);
    assert!(!fleet.read("infx-run.json").contains(SECRET));
}
