//! Reading a corpus, and describing it.

use std::io::Write;

use serde_json::{Value, json};

use super::{call, refusing, session, trace};
use crate::scripted::{Scripted, response};
use crate::support::{Ran, Sandbox};

fn dry_run(folder: &Sandbox, flags: &str) -> Ran {
    folder.run(&format!("infx-bench replay --dry-run {flags}"))
}

fn three_traces() -> [Value; 3] {
    [trace("long", &[call(0.0, 1, 100, 0)]), session("a"), session("b")]
}

#[test]
fn a_dry_run_describes_what_is_kept_and_names_what_is_dropped() {
    let folder = Sandbox::empty();
    for (number, trace) in three_traces().iter().enumerate() {
        folder.write(&format!("traces/{number}.json"), format!("{trace:#}"));
    }
    folder.write("traces/._0.json", [0, 5, 22, 7]).write("traces/README.md", "Traces.");
    dry_run(&folder, "--input-file traces --max-context-length 6403 --num-dataset-entries 1")
        .exits(0)
        .prints("Sessions: 1, calls: 5, streams: 2, subagents: 1\nIdeal cache hit rate: 45.8%")
        .prints("long needs 6404 tokens")
        .prints("Not read: 1 trace(s)");
    let all = dry_run(&folder, "--input-file traces --max-context-length 6404 --format json").exits(0).json();
    assert_eq!(
        json!([all["version"], all["sessions"], all["calls"], all["input_tokens"]["max"]]),
        json!([1, 3, 11, 6400.0])
    );
    dry_run(&folder, "--input-file traces/1.json --max-context-length 9").exits(1).prints("a needs 630 tokens");

    folder.write("saved.jsonl", format!("\u{feff}{}", three_traces().map(|trace| format!("{trace}\r\n\r\n")).concat()));
    assert_eq!(dry_run(&folder, "--input-file saved.jsonl --format json").exits(0).json(), all);
    folder.write("frame.jsonl", folder.read("saved.jsonl").replace("[1,2,", "[1.0,2.0,").replace(":64,", ":64.0,"));
    assert_eq!(dry_run(&folder, "--input-file frame.jsonl --format json").exits(0).json(), all);
}

#[test]
fn a_bad_trace_is_named_with_its_place() {
    let (folder, good) = (Sandbox::empty(), format!("{:#}", session("a")));
    let utf16: Vec<_> = good.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (text, message) in [
        (
            good.replace("\"in\": 201", "\"in\": -1").into_bytes(),
            "t.json:13:14: a number of tokens must be a whole number",
        ),
        (good.replace("\"in\": 201,", "").into(), "t.json:21:4: the call that ends here has no `in`"),
        (good.replace("\"local\"", "\"global\"").into(), "t.json:7:27: unknown variant `global`"),
        (good.replace("\"block_size\": 64", "\"block_size\": 0").into(), "`block_size` must be above 0"),
        (good.replace(": 40", ": 400").into(), "trace \"a\": requests[0] has 3 `hash_ids`, but"),
        (good[..200].into(), "the trace is empty or cut short"),
        (good.repeat(2).into(), "must end in .jsonl"),
        (trace("a", &[]).to_string().into(), "it has no call outside a subagent"),
        (utf16, "t.json:1:2: this is not UTF-8 text"),
        (b"version https://git-lfs.github.com/spec/v1\n".into(), "Git LFS pointer"),
    ] {
        folder.write("t.json", text);
        dry_run(&folder, "--input-file t.json").exits(1).reports(message);
    }
    folder.write("t.jsonl", format!("{}\n\n{}\n{{", session("a"), session("a")));
    dry_run(&folder, "--input-file t.jsonl")
        .exits(1)
        .reports("t.jsonl:3:1: trace \"a\": its `id` is also that of the trace at t.jsonl:1");
    dry_run(&folder, "--input-file t.jsonl --num-dataset-entries 1").exits(0);
    dry_run(&folder, "--input-file absent").exits(2).reports("cannot read absent: No such file");
    dry_run(folder.write("empty/notes.txt", ""), "--input-file empty").exits(2).reports("empty holds no traces");
}

#[test]
fn a_public_corpus_is_downloaded_once_and_named_in_the_summary() {
    let hub = Scripted::start(|request, _, stream| {
        let reply = match request.path() {
            "/datasets/semianalysisai/cc-traces-weka-062126-256k/resolve/main/traces.jsonl" => {
                response("200 OK\r\nX-Repo-Commit: abc123", &session("a").to_string())
            }
            _ => response("404 Not Found", ""),
        };
        stream.write_all(reply.as_bytes())
    });
    let (folder, server) = (Sandbox::empty(), refusing(|_| None));
    let run = |flags: &str| {
        let mut command = folder.command("infx-bench");
        command.env("HF_ENDPOINT", &hub.url).env("HF_HUB_CACHE", folder.path("cache")).env_remove("HF_HUB_OFFLINE");
        Ran::of(command.args(["replay", "--url", &server.url, "--public-dataset"]).args(flags.split_whitespace()))
    };
    let name = "semianalysis_cc_traces_weka_062126_256k";
    run(&format!("{name} --dry-run")).exits(0).prints("calls: 5");
    assert!(
        folder
            .path("cache/datasets--semianalysisai--cc-traces-weka-062126-256k/snapshots/abc123/traces.jsonl")
            .is_file()
    );

    let scenario = "--scenario inferencex-agentx-mvp --unsafe-override --num-dataset-entries 393";
    run(&format!("{name} {scenario} --model builtin --benchmark-duration 0.1"));
    let summary: Value =
        serde_json::from_str(&folder.read("results/aiperf_artifacts/profile_export_aiperf.json")).unwrap();
    let dataset = json!({
        "source_type": "public_dataset", "loader": name, "hf_dataset_name": "semianalysisai/cc-traces-weka-062126-256k",
        "hf_split": "train", "num_dataset_entries": 393,
    });
    assert_eq!([&summary["metadata"]["dataset"], &summary["metadata"]["submission_valid"]], [&dataset, &false.into()]);
    assert_eq!(hub.requests().len(), 1);

    run("acme/absent --dry-run").exits(2).reports("cannot get the data set `acme/absent`");
    run("../etc --dry-run").exits(2).reports("is neither a known corpus nor a data set");
}
