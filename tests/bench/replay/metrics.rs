//! The servers' metrics, as a replay exports them.

use std::io::Write;

use serde_json::{Value, json};

use super::{answer, refusing, replay, replay_until};
use crate::number;
use crate::scripted::{Scripted, refusing_port, response};

/// Its counters follow the requests that it has had. Each path has a worker of its own.
fn counting_server() -> Scripted {
    Scripted::start(|request, posts, stream| {
        if request.head.starts_with("POST") {
            return answer(stream);
        }
        let worker = format!("{{worker=\"{}\",note=\"a \\\"b\\\"\"}}", request.path());
        let late = if posts > 2 { "late_total 7\n" } else { "" };
        let text = format!(
            "# TYPE served_total counter\nserved_total{worker} {}\nserved_created 1\n# TYPE late counter\n{late}\
             # TYPE usage gauge\nusage 0.5\nbroken NaN\n# TYPE wait histogram\nwait_bucket{{le=\"1\"}} 3\n\
             wait_sum {}\nwait_count {posts}\n",
            1000 + posts,
            3 * posts,
        );
        stream.write_all(response("200 OK", &text).as_bytes())
    })
}

#[test]
fn each_endpoint_is_scraped_once_and_the_warm_up_is_kept_apart() {
    let (absent, _port) = refusing_port();
    let run = replay_until(4, |duration| {
        let url = counting_server().url;
        let own_by_name = url.replace("127.0.0.1", "localhost");
        let flags = format!(
            "--server-metrics {url}/decode {own_by_name}/metrics --server-metrics {absent} --slice-duration 0.4"
        );
        replay(&url, &format!("{flags} {duration}"))
    });
    let run = run.exits(0).reports(&format!("no metrics came from {absent}/metrics"));
    let export: Value = serde_json::from_str(&run.folder.read("out/server_metrics_export.json")).unwrap();
    let (metrics, measured) = (&export["metrics"], run.measured().len() as f64);
    assert_eq!(crate::keys(metrics), "late served usage wait");
    assert_eq!(export["warmup_metrics"]["served"]["series"][0]["stats"]["total"], 1.0);

    let served = metrics["served"]["series"].as_array().unwrap();
    assert_eq!((served.len(), &served[1]["labels"]), (2, &json!({"worker": "/decode/metrics", "note": "a \"b\""})));
    let slices = served[1]["timeslices"].as_array().unwrap();
    assert_eq!(
        [number(&served[1]["stats"]["total"]), slices.iter().map(|slice| number(&slice["total"])).sum()],
        [measured; 2]
    );
    assert!(slices.len() > 1 && slices.windows(2).all(|pair| pair[0]["end_ns"] == pair[1]["start_ns"]));

    let stats = |name: &str| &metrics[name]["series"][0]["stats"];
    assert_eq!(stats("wait"), &json!({"count": measured, "sum": 3.0 * measured, "avg": 3.0}));
    assert_eq!((stats("usage"), &stats("late")["total"]), (&json!({"avg": 0.5, "min": 0.5, "max": 0.5}), &7.0.into()));
    assert!(run.folder.read("out/server_metrics_export.csv").contains(",gauge,usage,{},max,0.5\n"));
}

#[test]
fn without_metrics_there_is_no_export_not_even_an_earlier_runs() {
    let server = refusing(|_| None);
    let run = replay_until(1, |duration| {
        let run = replay(&server.url, duration);
        run.folder.write("out/server_metrics_export.json", "{}");
        run
    });
    assert!(!run.folder.path("out/server_metrics_export.json").exists() && run.doubts("no-metrics"));
}
