//! What people read: tables, costs, and a load generator's own files.

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::{curve, fixtures, result, with};

fn sides(baseline: Value, new: Value) -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.write("old.json", baseline.to_string()).write("new.json", new.to_string());
    sandbox
}

fn client_file(conc: u32, lengths: [u32; 2]) -> Value {
    json!({
        "date": "20260301-101500", "model_id": "acme/Owl", "max_concurrency": conc, "num_prompts": 100, "completed": 100,
        "total_input_tokens": 100 * lengths[0], "total_output_tokens": 100 * lengths[1],
        "total_token_throughput": 4000, "output_throughput": 2000,
        "median_ttft_ms": 250, "p99_ttft_ms": 900, "median_tpot_ms": 20, "median_e2el_ms": 8000,
    })
}

#[test]
fn everything_fits_a_terminal_and_a_caveat_is_given_once() {
    let text = fixtures().run("infx-results compare refresh/baseline refresh/new --gpu-hour-price 2").exits(0).stdout;
    insta::assert_snapshot!(text);
    let long = json!({"hw": "x".repeat(150), "output_tput_per_gpu": 12345.6, "p99_ttft": 123.4, "p99_tpot": 1.2, "p99_e2el": 999});
    let mut new = curve("v2", 0.01, with(long.clone(), json!({"median_ttft": 99, "median_tpot": 2, "p99_ttft": 999})));
    new[0]["infx"] = json!({"stopped": "the server went away ".repeat(20)});
    let sandbox = sides(curve("v1", 100.0, long), new);
    let others =
        ["old.json new.json", "new.json"].map(|paths| sandbox.run(&format!("infx-results compare {paths}")).stdout);
    for line in others.iter().chain([&text]).flat_map(|text| text.lines()) {
        assert!(line.chars().count() <= 100, "{line}");
    }
    assert_eq!(text.matches("did not speculate").count(), 1);
}

#[test]
fn two_simulated_runs_compare_and_say_so_once() {
    let simulated = || json!({"infx": {"simulated": true}});
    let sandbox = sides(curve("v1", 1.0, simulated()), curve("v2", 1.5, simulated()));
    for command in ["compare old.json new.json --fail-on-regression", "report old.json new.json -o -"] {
        let text = sandbox.run(&format!("infx-results {command}")).exits(0).prints("5 improved").stdout;
        assert_eq!(text.matches("simulated").count(), 1, "{text}");
    }
}

#[test]
fn the_field_that_keeps_points_apart_is_named() {
    for (changes, field) in [
        (json!({"model": "acme/Owl-2"}), "weights (acme/Owl in the baseline, acme/Owl-2 in the new results)"),
        (json!({"dp_attention": true}), "dp_attention (false in the baseline, true"),
        (json!({"precision": null}), "precision (fp8 in the baseline, unstated"),
    ] {
        sides(result(json!({})), result(changes)).run("infx-results compare old.json new.json").prints(field);
    }
}

#[test]
fn an_arm_whose_ep_changed_is_paired_and_an_added_one_is_not() {
    let compare = |new| {
        sides(curve("v1", 1.0, json!({})), new).run("infx-results compare old.json new.json --fail-on-regression")
    };
    compare(curve("v1", 1.2, json!({"ep": 8}))).exits(0).prints("5 improved").prints("ep 8 in place of 1");
    compare(curve("v1", 0.5, json!({"ep": 8}))).exits(1).prints("5 regressed");
    compare(json!([result(json!({"ep": 8, "conc": 64}))])).exits(1).prints("ep (1 in the baseline, 8");
}

#[test]
fn a_price_gives_the_cost_of_a_million_tokens() {
    let disaggregated = json!({
        "hw": "cluster:gb200-east", "is_multinode": true, "disagg": true, "prefill_tp": 4, "decode_tp": 12,
        "num_prefill_gpu": 4, "num_decode_gpu": 12, "output_tput_per_gpu": 100,
    });
    let runs = json!([result(disaggregated), result(json!({"output_tput_per_gpu": 100}))]);
    let sandbox = sides(runs.clone(), runs);
    let priced = "old.json new.json --gpu-hour-price gb200=5.4 --gpu-hour-price 3.6";
    let points = sandbox.run(&format!("infx-results compare {priced} --format json")).json()["points"].take();
    // The prefill GPUs are paid for too.
    for (point, costs) in [(0, [1.5, 20.0]), (1, [1.0, 10.0])] {
        for (key, cost) in ["cost_per_million_tokens", "cost_per_million_output_tokens"].into_iter().zip(costs) {
            assert!((points[point]["new"][key].as_f64().unwrap() - cost).abs() < 1e-9, "{points}");
        }
    }
    sandbox.run(&format!("infx-results compare {priced}")).prints("20 → 20");
    sandbox.run(&format!("infx-results compare {priced} --format csv")).prints(",cost_per_million_output_tokens_new\n");
    sandbox.run(&format!("infx-results report {priced} -o -")).prints("Cost of a million output tokens</");
    assert!(!sandbox.run("infx-results report new.json -o -").stdout.contains("a million"));
    for price in ["0", "=x", "nan", "$2"] {
        sandbox
            .run(&format!("infx-results compare new.json --gpu-hour-price {price}"))
            .exits(2)
            .reports("a price above 0");
    }
}

#[test]
fn a_clients_own_files_are_shown_and_reported() {
    let sandbox = Sandbox::empty();
    for conc in [4, 8] {
        sandbox.write(&format!("runs/{conc}.json"), client_file(conc, [920 + conc, 920]).to_string());
    }
    let ran = sandbox.run("infx-results compare runs").exits(0);
    ran.prints("2 points, with no baseline").prints("4000.00").prints("p99 TTFT").prints("the whole server's");
    let labelled = "runs --gpus 8 --hardware h200 --framework vllm --model owl --isl 1024 --osl 1024";
    let table = sandbox
        .run(&format!("infx-results compare {labelled}"))
        .prints("owl 1k1k h200 vllm tp8\n")
        .prints("500.00")
        .stdout;
    assert!(!table.contains("whole server"));
    let page = sandbox
        .run(&format!("infx-results report {labelled} -o -"))
        .exits(0)
        .prints("2026-03-01")
        .prints("p99 TTFT against");
    assert!(!page.stdout.contains("new run"));
    sandbox.run("infx-results compare runs --isl 8192 --osl 1024").prints("Doubtful: the run ");
    sandbox.run("infx-results gate runs").exits(1).reports("run `infx-results process`");
}

#[test]
fn sglangs_own_file_states_its_lengths() {
    let file = json!({
        "max_concurrency": 32, "random_input_len": 1024, "random_output_len": 1024, "completed": 320,
        "input_throughput": 1600, "output_throughput": 1600, "median_e2e_latency_ms": 20350,
    });
    sides(json!([]), file)
        .run("infx-results compare new.json --gpus 4")
        .prints("1k1k tp4")
        .prints("800.00")
        .prints("20.350");
}

#[test]
fn unlabelled_runs_of_other_lengths_are_never_mixed() {
    let [short, long] = [[500, 500], [4000, 500]].map(|lengths| client_file(8, lengths));
    let both = sides(json!([]), json!([short, long])).run("infx-results compare new.json");
    both.prints("2 points").prints("500_500").prints("4000_500");
    let compare = |old: &Value, new: &Value| {
        sides(old.clone(), new.clone()).run("infx-results compare old.json new.json --fail-on-regression")
    };
    compare(&long, &short).exits(1).prints("500 tokens in and 500 out");
    compare(&long, &long).exits(0);
    compare(&long, &with(long.clone(), json!({"completed": 40}))).exits(1).prints("40 of 100");
}

#[test]
fn the_report_leads_with_its_verdict_and_says_where_its_numbers_came_from() {
    let sandbox = fixtures();
    let page = sandbox.run("infx-results report refresh/baseline refresh/new -o -").stdout;
    let lead = page.split_once("</h1>").unwrap().1.split_once("<svg").unwrap().0;
    assert!(
        lead.contains("<h2>Failed: 1 point worse") && lead.contains("+2798.9%") && !lead.contains("+34.8%"),
        "{lead}"
    );
    assert!(lead.contains("not recorded") && !page.contains("<td class=\"good\""));

    let row = json!({"version": 1, "time": "2026-04-01T08:00:00Z", "point": "p", "metric": "m", "value": 1, "commit": "c0ffee1", "machines": ["heron-3"]});
    sandbox.write("sweep/infx-sweep.json", "{}").write("sweep/history.jsonl", format!("{row}\n"));
    sandbox.write("sweep/results/r.json", result(json!({})).to_string());
    sandbox.run("infx-results report sweep -o -").prints("2026-04-01").prints("c0ffee1").prints("heron-3");
}
