//! What a replay sends, and the rows that it writes.

use std::collections::{HashMap, HashSet};

use infx_bench::tokenizer::Tokenizer;
use serde_json::{Value, json};

use super::{call, header, refusing, replay, replay_until, session, trace};
use crate::scripted::{Request, Scripted};
use crate::{Finished, Sim, number};

const MARKER_BYTES: usize = "[rid:0123456789ab]\n\n".len();

/// Each row, with the request that it is about.
pub(super) fn pairs(run: &Finished, server: &Scripted) -> Vec<(Value, Request)> {
    let by_id = |request: Request| (header(&request, "X-Request-ID").unwrap().to_owned(), request);
    let mut requests: HashMap<_, _> = server.posted().into_iter().map(by_id).collect();
    let pair = |mut row: Value| {
        (row["metadata"].clone(), requests.remove(row["metadata"]["x_request_id"].take().as_str().unwrap()).unwrap())
    };
    run.rows().into_iter().map(pair).collect()
}

/// The marker, and each message's role and text without it.
pub(super) fn messages(request: &Request) -> (String, Vec<(String, String)>) {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let body = request.json();
    let mut all: Vec<_> =
        body["messages"].as_array().unwrap().iter().map(|one| (text(&one["role"]), text(&one["content"]))).collect();
    let marker: String = all.iter_mut().find(|(role, _)| role == "user").unwrap().1.drain(..MARKER_BYTES).collect();
    assert!(marker.starts_with("[rid:") && marker.ends_with("]\n\n"), "{marker}");
    (marker, all)
}

#[test]
fn prompts_have_the_traces_roles_lengths_and_prefixes() {
    let (server, tokenizer) = (refusing(|_| None), Tokenizer::builtin());
    let run = replay_until(9, |duration| replay(&server.url, duration)).exits(0).reports("Measuring 1 lane(s)");
    let pairs = pairs(&run, &server);
    let shape = |(about, request): &(Value, Request)| {
        let lengths =
            messages(request).1.into_iter().map(|(role, text)| format!(" {role}:{}", tokenizer.count(&text).unwrap()));
        format!(
            "{} {}{}",
            about["conversation_id"],
            request.json()["max_completion_tokens"],
            lengths.collect::<String>()
        )
    };
    assert_eq!(
        pairs[..6].iter().map(shape).collect::<Vec<_>>(),
        [
            "\"a\" 1 system:64 user:137",
            "\"a\" 4 system:64 user:128 assistant:64 user:128",
            "\"a::sa:helper\" 4 user:128",
            "\"a::sa:helper\" 4 user:128 assistant:64 user:64",
            "\"a\" 4 system:64 user:128 assistant:64 user:128 assistant:64 user:178",
            "\"a\" 4 system:64 user:137",
        ]
    );
    let [first, second, helper, _, third, again] = std::array::from_fn(|index| messages(&pairs[index].1));
    assert!(third.1.starts_with(&second.1) && first.1[1].1.starts_with(&second.1[1].1) && helper.1[0] != second.1[1]);
    assert!(first.0 == helper.0 && first.0 != again.0 && first.1 == again.1);
    assert_eq!([&pairs[3].0["source_outer_idx"], &pairs[3].0["source_inner_idx"]], [2, 1]);
}

#[test]
fn a_router_is_told_each_requests_conversation() {
    let server = refusing(|_| None);
    let flags =
        "--use-dynamo-conv-aware-routing --dynamo-session-timeout-seconds 60 --extra-inputs thinking:true name:x:y";
    let run = replay_until(5, |duration| {
        replay(&server.url, &format!("{flags} {duration}"))
            .env("AIPERF_HTTP_X_DYNAMO_SESSION_ID_FROM_CORRELATION_ID", "1")
            .env("AIPERF_HTTP_X_SESSION_ID_FROM_CORRELATION_ID", "false")
    });
    let requests: Vec<_> = pairs(&run.exits(0), &server).into_iter().map(|pair| pair.1).collect();
    let ids: Vec<_> = requests.iter().map(|request| header(request, "X-Correlation-ID").unwrap()).collect();
    assert!(ids[0] == ids[4] && ids[2] == ids[3] && HashSet::from([ids[0], ids[2], ids[5]]).len() == 3);
    let names = ["X-Dynamo-Session-ID", "X-Dynamo-Parent-Session-ID", "X-Session-ID"];
    assert_eq!(names.map(|name| header(&requests[1], name)), [Some(ids[0]), None, None]);
    assert_eq!(names.map(|name| header(&requests[2], name)), [Some(ids[2]), Some(ids[0]), None]);

    let mut body = requests[2].json();
    body.as_object_mut().unwrap().remove("messages");
    let expected = json!({
        "model": "m", "stream": true, "stream_options": {"include_usage": true}, "ignore_eos": true,
        "max_completion_tokens": 4, "thinking": true, "name": "x:y",
        "nvext": {"session_control": {"session_id": ids[2], "action": "bind", "timeout": 60}},
    });
    assert_eq!(body, expected);
    assert_eq!(requests[3].json()["nvext"]["session_control"], json!({"session_id": ids[2], "action": "close"}));
}

#[test]
fn a_prompt_of_megabytes_arrives_whole_whatever_its_block_size_and_ids() {
    let server = refusing(|_| None);
    let run = replay_until(1, |duration| {
        let run = replay(&server.url, duration);
        let ids: Vec<_> = (0..3000_i64).map(|block| block.wrapping_mul(0x5851_f42d_4c95_7f2d)).collect();
        let mut long = trace("a", &[call(0.0, 0, 0, 400_000), call(600.0, 0, 0, 1)]);
        (long["block_size"], long["requests"][0]["hash_ids"]) = (128.into(), ids.into());
        run.folder.write("traces/a.json", long.to_string());
        run
    });
    let (_, messages) = messages(&pairs(&run.exits(0), &server)[0].1);
    assert_eq!(Tokenizer::builtin().count(&messages[0].1).unwrap(), 400_000);
}

#[test]
fn the_simulators_cache_comes_close_to_the_ideal_unless_it_is_too_small() {
    let hit_rates = |cache_tokens: u32| {
        let sim = Sim::start(&format!("--prefix-cache-tokens {cache_tokens}"));
        let run = replay_until(10, |duration| {
            let run = replay(&sim.url, &format!("--concurrency 2 {duration}"));
            run.folder.write("traces/b.json", session("b").to_string());
            run
        });
        let run = run.exits(0).reports("the server is simulated");
        assert!(!run.doubts("prompts-not-as-traced"));
        let metrics: Value = serde_json::from_str(&run.folder.read("out/server_metrics_export.json")).unwrap();
        let total = |name: &str| number(&metrics["metrics"][name]["series"][0]["stats"]["total"]);
        let ideal = number(&run.summary()["theoretical_prefix_cache_hit"]["avg"]) / 100.0;
        total("vllm:prefix_cache_hits") / total("vllm:prefix_cache_queries") / ideal
    };
    let (large, small) = (hit_rates(1_000_000), hit_rates(64));
    assert!((0.8..1.4).contains(&large) && small < 0.5, "{large} {small}");
}
