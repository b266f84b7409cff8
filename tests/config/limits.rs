//! Hostile files are refused by name. `benchmarks/matrix.py` measures how quickly.

use crate::support::Sandbox;

fn refuses(text: impl AsRef<[u8]>, cause: &str) {
    for name in ["a-master.yaml", "unnamed.yaml"] {
        Sandbox::empty()
            .write(name, &text)
            .run(&format!("infx-config validate {name}"))
            .exits(1)
            .reports("limit-exceeded")
            .reports(cause);
    }
}

fn bomb(first: &str, level: fn(&str) -> String) -> String {
    let levels = (1..12)
        .map(|depth| format!("l{depth}: &l{depth} {}\n", level(&vec![format!("*l{}", depth - 1); 9].join(", "))));
    format!("l0: &l0 {first}\n{}", levels.collect::<String>())
}

#[test]
fn alias_bombs() {
    refuses(bomb("[x]", |aliases| format!("[{aliases}]")), "aliases expanded");
    refuses(bomb("{x: y}", |aliases| format!("{{<<: [{aliases}]}}")), "aliases expanded");
    refuses(format!("a: &a {}\nb: [{}]\n", "x".repeat(100_000), "*a, ".repeat(1000)), "aliases expanded");
}

#[test]
fn deep_nesting_also_through_aliases() {
    refuses("[".repeat(100_000), "nesting");
    refuses("- ".repeat(100_000), "nesting");
    let chain = (1..100).map(|depth| format!("l{depth}: &l{depth} [*l{}]\n", depth - 1));
    refuses(format!("l0: &l0 []\n{}", chain.collect::<String>()), "nesting");
}

#[test]
fn huge_files() {
    refuses(vec![b'#'; infx_source::MAX_FILE_BYTES + 1], "16 MiB");
}

#[test]
fn endless_findings_stop() {
    let entries: String = (0..5000).map(|number| format!("key{number}: 1\n")).collect();
    Sandbox::empty()
        .write("a-master.yaml", entries)
        .run("infx-config validate a-master.yaml --format github")
        .exits(1)
        .prints("stopped here after 1000 errors");
}

/// An agentic entry whose arms each earn a warning, and then have these further lines.
fn entry_with_warnings(key: &str, arms: usize, more: &str) -> String {
    let worker = "{num-worker: 1, tp: 1, ep: 1, dp-attn: no}";
    let arm = format!("      - {{ep: 1, conc-list: [1], prefill: {worker}, decode: {worker}}}\n");
    let names = "  image: a\n  model: a\n  model-prefix: a\n  precision: a\n  framework: a\n  runner: cluster:a\n";
    let scenario = "  multinode: true\n  scenarios:\n    agentic-coding:\n    - search-space:\n";
    format!("{key}:\n{names}{scenario}{}{more}", arm.repeat(arms))
}

#[test]
fn endless_warnings_neither_fail_a_file_nor_hide_an_error() {
    let validate = |text: String| {
        Sandbox::empty().write("a-master.yaml", text).run("infx-config validate a-master.yaml --format json")
    };
    validate(["a", "b", "c"].map(|key| entry_with_warnings(key, 500, "")).concat()).exits(0).reports("1000 warnings");
    validate(entry_with_warnings("a", 1001, "      - {tp: 1, conc-list: [1]}\n")).exits(1).prints("arm-topology");
}

#[test]
fn names_that_every_arm_copies_are_short() {
    let long = "x".repeat(256);
    let more = format!("  router: {{name: {long}, version: {long}}}\n  kv-p2p-transfer: {long}\n");
    Sandbox::empty()
        .write("a-master.yaml", entry_with_warnings("a", 1, &more))
        .run("infx-config validate a-master.yaml")
        .exits(1)
        .reports("`kv-p2p-transfer` may have at most 255 characters")
        .reports("3 errors");
}
