//! What rows hold, and which of them run an eval.

use serde_json::json;

use crate::{column, lab};

#[test]
fn one_row_of_each_kind() {
    let rows = lab().run("infx-matrix test-config --config-keys * --conc 4 64").exits(0);
    assert_eq!(rows.stdout.lines().count(), 1);
    insta::assert_snapshot!(format!("{:#}", rows.json()));
}

#[test]
fn the_table_groups_rows_by_key_and_totals_runners() {
    insta::assert_snapshot!(lab().run("infx-matrix full-sweep --format table").exits(0).stdout);
}

#[test]
fn a_long_list_of_concurrencies_continues_within_100_columns() {
    let concs = Vec::from_iter((1..=60).map(|conc: u32| conc.to_string()));
    let sandbox = lab();
    sandbox.edit("configs/lab-master.yaml", "conc-list: [6]", &format!("conc-list: [{}]", concs.join(", ")));
    let table = sandbox.run("infx-matrix full-sweep --format table").exits(0).stdout;
    assert!(table.lines().all(|line| line.len() <= 100), "{table}");
    let words = Vec::from_iter(table.split_whitespace()).join(" ");
    assert!(words.contains(&format!("tp2 at {} single-agentic", concs.join(" "))), "{table}");
}

#[test]
fn evals_go_to_the_highest_and_the_median() {
    assert_eq!(column(&lab(), "full-sweep --evals-only", "conc"), json!([64, 100, 4, [64, 16], [32]]));
    assert_eq!(column(&lab(), "full-sweep --evals-only --multi-node", "eval-conc"), json!([64, 32]));
    assert_eq!(column(&lab(), "test-config --config-keys single-agentic", "run-eval"), json!([false, false]));
    assert_eq!(column(&lab(), "test-config --config-keys single-agentic --no-evals", "run-eval"), json!([null, null]));
}

#[test]
fn all_evals_merges_each_deployment() {
    let merged = |field| column(&lab(), "full-sweep --multi-node --all-evals", field);
    assert_eq!(merged("conc"), json!([[8, 16, 32, 64], [16, 32]]));
    assert_eq!((merged("eval-all-concs"), merged("eval-conc")), (json!([true, null]), json!([null, 32])));
}

#[test]
fn missing_hardware_fails_only_a_command_that_needs_it() {
    let lab = lab();
    lab.write("configs/runners.yaml", "labels: {x900: [a]}\n");
    lab.run("infx-matrix full-sweep --scenario-type fixed-seq-len").exits(0);
    let ran = lab.run("infx-matrix full-sweep").exits(1);
    assert_eq!(ran.stdout, "");
    insta::assert_snapshot!(ran.stderr);
}

#[test]
fn an_offloading_arm_must_fit_its_nodes() {
    let lab = lab();
    lab.edit("configs/lab-master.yaml", "{ tp: 2, spec", "{ tp: 8, spec");
    lab.run("infx-matrix full-sweep")
        .exits(1)
        .reports("single-agentic: this arm needs 8 GPUs")
        .reports("lab-master.yaml:21:9");
}

#[test]
fn a_broken_entry_stops_the_matrix_with_its_line() {
    let lab = lab();
    lab.edit("configs/lab-master.yaml", "ep: 8, conc-start", "ep: 0, conc-start");
    assert_eq!(
        lab.run("infx-matrix test-config --config-keys multi").exits(1).reports("lab-master.yaml:11:59").stdout,
        ""
    );
}

#[test]
fn a_matrix_of_too_many_rows_or_too_much_text_is_refused() {
    for (model_bytes, points, limit) in [(1, 500_001, "500000 rows"), (100_000, 3000, "256 MiB of text")] {
        let (model, list) = ("m".repeat(model_bytes), "1,".repeat(points));
        let master = format!(
            "a: {{image: a, model: {model}, model-prefix: a, precision: a, framework: a, runner: a, multinode: no,
              scenarios: {{fixed-seq-len: [{{isl: 1, osl: 1, search-space: [{{tp: 1, conc-list: [{list}]}}]}}]}}}}"
        );
        lab().write("configs/lab-master.yaml", master).run("infx-matrix full-sweep").exits(1).reports(limit);
    }
}
