//! The flags that choose rows.

use serde_json::json;

use crate::{column, lab};

#[test]
fn bounds_cut_single_node_ranges_before_expansion_and_others_after() {
    let conc = |args: &str| column(&lab(), &format!("full-sweep --seq-lens 8k1k {args}"), "conc");
    assert_eq!(conc("--min-conc 12 --max-conc 50"), json!([12, 24, 48, 50, [16, 32], [16], [16], [32]]));
    assert_eq!(conc("--max-conc 3"), json!([3, 2, [3], [3]]));
    assert_eq!(conc("--step-size 5 --framework vllm --runner-type x900"), json!([8, 40, 100]));
}

#[test]
fn max_tp_skips_and_max_ep_clamps() {
    assert_eq!(column(&lab(), "full-sweep --runner-type x900 --max-tp 4", "exp-name"), json!(["otter_512_64"]));
    assert_eq!(column(&lab(), "full-sweep --runner-type x900 --max-ep 2 --max-conc 8", "ep"), json!([2, 1]));
}

#[test]
fn keys_come_in_argument_order_once_each() {
    let names = column(&lab(), "test-config --config-keys multi-agentic [sm]?* multi --conc 6 32", "exp-name");
    assert_eq!(names, json!(["otter_p3x2_d1x8ep8dpa_conc32", "otter_8k1k", "otter_512_64", "otter_8k1k"]));
}

#[test]
fn the_node_filter_names_runners() {
    let runners = |args: &str| column(&lab(), args, "runner");
    assert_eq!(runners("full-sweep --max-tp 2 --runner-node-filter heron"), json!(["x900-heron_0", "x900-heron_1"]));
    let with_label = runners("test-config --config-keys single --conc 6 --runner-node-filter x900");
    assert_eq!(with_label, json!(["x900", "x900-heron_0", "x900-heron_1", "x900-crane_0"]));
}

#[test]
fn flags_parse_as_argparse_does() {
    let lab = lab();
    let expected = column(&lab, "full-sweep --framework vllm", "exp-name");
    assert_eq!(column(&lab, "full-sweep --framework nothing --frame=vllm", "exp-name"), expected);
}

#[test]
fn an_empty_matrix_names_the_filter() {
    let cases = [
        ("--model-prefix otter", "--model-prefix"),
        ("--framework vllm --precision fp4", "--precision"),
        ("--framework vllm --multi-node", "--multi-node"),
        ("--framework vllm --min-conc 500", "--min-conc"),
        ("--runner-type x900 --max-tp 2 --evals-only", "--evals-only"),
    ];
    for (args, culprit) in cases {
        let ran = lab().run(&format!("infx-matrix full-sweep {args}")).exits(0);
        assert_eq!(
            (ran.stdout.as_str(), ran.stderr),
            ("[]\n", format!("warning: the matrix is empty: {culprit} left no rows\n"))
        );
    }
}

#[test]
fn names_that_match_nothing_are_refused_with_a_suggestion() {
    let cases = [
        ("test-config --config-keys singel", "did you mean `single`?"),
        ("test-config --config-keys gone-*", "no config key matches `gone-*`"),
        ("full-sweep --runner-type x990", "did you mean `x900`?"),
        ("full-sweep --seq-lens huge", "choose from `1k1k`, `8k1k`"),
        ("full-sweep --step-size 1", "--step-size must be greater than 1"),
        ("full-sweep --min-conc 9 --max-conc 8", "--min-conc must not be above"),
        ("full-sweep --max-tp 0", "at least 1"),
        ("full-sweep --no-evals --all-evals", "cannot be used with"),
        ("full-sweep --edition 2027-01", "`2026-08`, `2026-09`"),
    ];
    for (args, message) in cases {
        lab().run(&format!("infx-matrix {args}")).exits(2).reports(message);
    }
}
