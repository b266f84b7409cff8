//! `infx-bench sweep`.

mod replay;
mod search;

use std::collections::HashSet;
use std::io::Write;
use std::process::{Command, Stdio};

use rustix::process::Signal;
use serde_json::Value;

use crate::scripted::{Scripted, good_response, refusing_port, response};
use crate::support::{Ran, Sandbox};
use crate::{Run, Sim, number, patiently, signal, wait_until};

const NAMED: &str = "--model m --tokenizer builtin";

/// A sweep of short requests into `out`. Later flags override these.
fn command(folder: &Sandbox, url: &str, flags: &str) -> Command {
    let mut command = folder.command("infx-bench");
    command.env("HF_HUB_OFFLINE", "1").args(["sweep", "--base-url", url, "--out", "out"]);
    command.args("--random-input-len 16 --random-output-len 4".split(' ')).args(flags.split_whitespace());
    command
}

pub(crate) fn sweep(folder: &Sandbox, url: &str, flags: &str) -> Ran {
    Ran::of(&mut command(folder, url, flags))
}

pub(crate) fn summary(folder: &Sandbox) -> Value {
    serde_json::from_str(&folder.read("out/summary.json")).unwrap()
}

/// Only the simulator may send all of a reply at once, and still be believed.
fn instant_reply() -> String {
    good_response().replacen("\r\n", "\r\nServer: infx-bench-sim\r\n", 1)
}

fn concs(folder: &Sandbox) -> Vec<f64> {
    summary(folder)["points"].as_array().unwrap().iter().map(|point| number(&point["conc"])).collect()
}

#[test]
fn a_ttft_target_finds_37_in_at_most_12_points() {
    // Each run is one wave of requests, and a 38th waits for a whole step.
    let attempt = |stretch: u32| {
        let (sim, folder) = (Sim::start(&format!("--max-running 37 --step-ms {}", 1500 * stretch)), Sandbox::empty());
        let flags = format!("--num-prompts 1 --random-output-len 2 --slo p99_ttft={}ms", 500 * stretch);
        (sweep(&folder, &sim.url, &flags), folder)
    };
    let (ran, folder) = patiently(attempt, |(_, folder)| summary(folder)["best"]["conc"] == 37);
    ran.exits(0).prints("The highest concurrency that meets p99_ttft=").prints("ms is 37.");
    assert!(concs(&folder).len() <= 12 && concs(&folder).contains(&38.0), "{:?}", concs(&folder));
}

#[test]
fn by_default_it_climbs_until_throughput_stops_growing() {
    let attempt = |stretch: u32| {
        let (sim, folder) = (Sim::start(&format!("--max-running 2 --step-ms {}", 100 * stretch)), Sandbox::empty());
        (sweep(&folder, &sim.url, "--num-prompts 4"), folder)
    };
    let (ran, folder) = patiently(attempt, |(_, folder)| concs(folder).len() == 3);
    ran.exits(0).prints("The most output is at concurrency");
    assert_eq!(concs(&folder), [1.0, 2.0, 4.0]);
}

#[test]
fn a_list_is_priced_and_infx_results_reads_the_folder() {
    let (sim, folder) = (Sim::start("--model acme/owl"), Sandbox::empty());
    let url = format!("{}/v1", sim.url);
    sweep(&folder, &url, "--max-concurrency 1,2,4").exits(0).reports("The server has acme/owl").reports("simulated");
    folder.run("infx-results report out").exits(0);

    let ran = sweep(&folder, &url, "--conc 1 2 4 --gpus 2 --gpu-hour-price 3.6").exits(0).reports("with 3 runs");
    assert!(ran.stdout.lines().all(|line| line.len() <= 100), "{}", ran.stdout);
    let summary = summary(&folder);
    assert_eq!((number(&summary["version"]), concs(&folder)), (1.0, vec![1.0, 2.0, 4.0]));
    let compared = folder.run("infx-results compare out --gpu-hour-price 3.6 --format json").exits(0).stdout;
    let key = "\"cost_per_million_output_tokens\":";
    let theirs = compared.split(key).skip(1).map(|rest| rest.split([',', '}']).next().unwrap().trim().parse().unwrap());
    let theirs: Vec<f64> = theirs.collect();
    for point in summary["points"].as_array().unwrap() {
        let (throughput, cost) =
            (number(&point["output_throughput"]), number(&point["cost_per_million_output_tokens"]));
        assert!((cost * throughput - 2000.0).abs() < 1e-6, "{point}");
        assert!(theirs.iter().any(|other| (other / cost - 1.0).abs() < 1e-3), "no {cost} in {compared}");
        assert!(throughput <= number(&summary["best"]["output_throughput"]));
    }
    let page = folder.read("out/report.html");
    for text in ["acme/owl", "verdict good\"><h2>The most output is at", &url, "GPU hour</dt><dd>3.6<", "written on"] {
        assert!(page.contains(text), "no {text} in {page}");
    }
    folder.run("infx-results collect out all").exits(0).reports("wrote 3 results");
}

#[test]
fn an_interrupted_sweep_keeps_its_points_and_resumes_with_fresh_prompts() {
    // The first request at the second point gets no answer.
    let server =
        Scripted::posts(|at, stream| if at == 2 { Ok(()) } else { stream.write_all(instant_reply().as_bytes()) });
    let (folder, flags) = (Sandbox::empty(), format!("{NAMED} --seed 7 --num-prompts 2 --conc 1 2"));
    let child = command(&folder, &server.url, &flags).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until(|| server.posted().len() == 4);
    sweep(&folder, &server.url, &flags).exits(2).reports("another sweep is running there");
    signal(&child, Signal::INT);
    Ran::from(child.wait_with_output().unwrap()).exits(130).prints("did not finish").reports("resumes");
    assert_eq!((concs(&folder), summary(&folder)["limit"].as_str()), (vec![1.0], Some("unfinished")));
    folder.run("infx-results compare out").exits(0);

    sweep(&folder, &server.url, &format!("{flags} --random-output-len 5"))
        .exits(2)
        .reports("another --random-output-len");
    sweep(&folder, &server.url, &flags).exits(0);
    assert_eq!(concs(&folder), [1.0, 2.0]);
    let prompts: Vec<_> = server.posted().iter().map(|request| request.json()["prompt"].to_string()).collect();
    assert_eq!(prompts.len(), 6);
    let runs: Vec<HashSet<_>> = prompts.chunks(2).map(HashSet::from_iter).collect();
    assert!(runs[0].is_disjoint(&runs[1]) && runs[1].is_disjoint(&runs[2]) && runs[0].is_disjoint(&runs[2]));
}

#[test]
fn a_failed_point_is_never_best_and_is_measured_again() {
    let server = Scripted::posts(|at, stream| {
        stream.write_all(if at == 5 { response("503 Busy", "full") } else { instant_reply() }.as_bytes())
    });
    let (folder, flags) =
        (Sandbox::empty(), format!("{NAMED} --num-prompts 4 --conc 1 4 --slo max_e2el=600s --gpus 1"));
    sweep(&folder, &server.url, &flags)
        .exits(1)
        .prints("Concurrency 4 failed: it completed only 3 of 4")
        .reports("full");
    assert_eq!(summary(&folder)["best"]["conc"], 1);
    sweep(&folder, &server.url, &flags).exits(0);
    assert_eq!((number(&summary(&folder)["best"]["conc"]), server.posted().len()), (4.0, 12));
    assert_eq!(std::fs::read_dir(folder.path("out/results")).unwrap().count(), 2);
}

#[test]
fn a_result_that_contradicts_itself_meets_no_target() {
    let (server, folder) =
        (Scripted::posts(|_, stream| stream.write_all(instant_reply().as_bytes())), Sandbox::empty());
    let ran = sweep(&folder, &server.url, &format!("{NAMED} --random-output-len 2 --slo max_e2el=600s"));
    ran.exits(1).prints("counted more tokens").prints("No concurrency meets");
}

#[test]
fn it_says_when_no_concurrency_meets_the_target_and_when_all_do() {
    let (sim, folder) = (Sim::start("--ttft-ms 20"), Sandbox::empty());
    sweep(&folder, &sim.url, "--slo mean_ttft=1ms").exits(1).prints("No concurrency meets mean_ttft=1ms.");
    assert_eq!((summary(&folder)["best"].is_null(), concs(&folder)), (true, vec![1.0]));
    assert!(folder.read("out/report.html").contains("verdict bad\"><h2>No concurrency meets"));
    sweep(&folder, &sim.url, "--slo p75_itl=600s --ceiling 3").exits(0).prints("is 3.").reports("raise --ceiling");
    let one_token = sweep(&Sandbox::empty(), &sim.url, "--slo mean_tpot=600s --random-output-len 1");
    one_token.exits(1).prints("No request had the latency of mean_tpot=");
}

#[test]
fn many_targets_fit_100_columns() {
    let (sim, folder) = (Sim::start(""), Sandbox::empty());
    let targets = ["ttft", "tpot", "itl", "e2el"].map(|it| format!("min_{it}=600s p75_{it}=600s max_{it}=600s"));
    let ran = sweep(&folder, &sim.url, &format!("--conc 1 --gpus 1 --gpu-hour-price 2 --slo {}", targets.join(" ")));
    assert!(ran.stdout.lines().all(|line| line.len() <= 100), "{}", ran.stdout);
    assert_eq!(ran.exits(0).prints("max_e2el=600000ms").stdout.matches(" ms").count(), 12);
}

#[test]
fn the_answer_says_what_its_point_leaves_out() {
    let (sim, folder) = (Sim::start("--fault http-error:25"), Sandbox::empty());
    sweep(&folder, &sim.url, "--conc 4").exits(0).prints("Some of its requests failed");
    let (sim, folder) = (Sim::start("--fault short-output"), Sandbox::empty());
    sweep(&folder, &sim.url, "--conc 4 --gpus 1").exits(0).reports("shorter than asked");
    assert!(folder.read("out/report.html").contains("verdict doubt"));
}

#[test]
fn a_server_that_dies_fails_the_sweep_and_loses_no_point() {
    let (sim, folder) = (Sim::start("--exit-after 10"), Sandbox::empty());
    sweep(&folder, &sim.url, &format!("--server-pid {}", sim.child.id())).exits(1).reports("FAIL: at concurrency 2");
    assert_eq!(concs(&folder), [1.0]);
}

#[test]
fn a_corpus_is_replayed_at_each_concurrency() {
    let (sim, folder) = (Sim::start(""), Sandbox::empty());
    let trace = r#"{"id": "a", "block_size": 64, "hash_id_scope": "local", "requests": [
        {"type": "n", "t": 0, "model": "m", "in": 128, "out": 5, "hash_ids": [1, 2]}]}"#;
    folder.write("trace.json", trace);
    let flags = "--input-file trace.json --duration 2 --warmup-requests-per-lane 1 --conc 1 2 --slo p99_ttft=600s";
    folder.run(&format!("infx-bench sweep --base-url {} {flags} --gpus 2 --out out", sim.url)).exits(0).prints("is 2.");
    assert!(number(&summary(&folder)["best"]["p99_ttft_ms"]) >= 1.0);
    folder.run("infx-results compare out").exits(0).prints("agentic");
    folder.run("infx-results collect out all").exits(0).reports("wrote 2 results");
}

#[test]
fn the_model_comes_from_the_server_and_its_tokenizer_may_be_missing() {
    let listing = |models: &'static str| {
        Scripted::start(move |request, _, stream| {
            let answer = match request.path() {
                "/v1/models" => response("200 OK", &format!(r#"{{"data": [{models}]}}"#)),
                "/v1/completions" => instant_reply(),
                _ => response("404 Not Found", ""),
            };
            stream.write_all(answer.as_bytes())
        })
    };
    let server = listing(r#"{"id": "tuned", "parent": "owl"}, {"id": "owl", "root": "/absent/owl", "parent": null}"#);
    sweep(&Sandbox::empty(), &server.url, "--conc 1").exits(0).reports("/absent/owl").reports("built-in tokenizer");
    assert_eq!(server.posted()[0].json()["model"], "owl");
    let gateway = listing(r#"{"id": "owl"}, {"id": "vole"}"#);
    sweep(&Sandbox::empty(), &gateway.url, "").exits(2).reports(r#"["owl", "vole"]; name one with --model"#);
    let (url, _port) = refusing_port();
    sweep(&Sandbox::empty(), &url, "").exits(2).reports("cannot connect");
}

#[test]
fn bad_flags_and_foreign_folders_are_refused_before_anything_is_sent() {
    let server = Scripted::good();
    for (flags, file, content, message) in [
        ("--slo p99_ttft=200", "x", "", "with its unit"),
        ("--conc 0", "x", "", "--conc"),
        ("--gpu-hour-price 2", "x", "", "--gpus"),
        ("--gpus 1 --gpu-hour-price nan", "x", "", "above 0"),
        ("--request-rate 5", "x", "", "infx-bench run"),
        ("--input-file x", "x", "", "cannot be used with"),
        ("", "out/report.html", "mine", "no sweep's"),
        ("", "out/summary.json", "{\"mine\": 1}", "not a sweep's"),
        ("", "out/summary.json", "{\"version\": 2}", "upgrade infx"),
    ] {
        let folder = Sandbox::empty();
        sweep(folder.write(file, content), &server.url, &format!("{NAMED} {flags}")).exits(2).reports(message);
        assert_eq!(folder.read(file), content);
    }
    assert!(server.requests().is_empty());
}

#[test]
fn run_takes_a_base_url_with_v1_and_sends_a_list_to_sweep() {
    let server = Scripted::good();
    for end in ["/v1", "/v1/", "/"] {
        Run::against(&format!("{}{end}", server.url), "").finish().exits(0);
    }
    assert!(server.posted().iter().all(|request| request.path() == "/v1/completions"));
    Run::against(&server.url, "--max-concurrency 4,8,16").finish().exits(2).reports("infx-bench sweep");
}
