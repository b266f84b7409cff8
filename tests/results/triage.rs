//! `triage`

use infx_results::Results;
use infx_results::gate::Thresholds;
use infx_results::history::{self, Record};
use serde_json::{Value, json};

use crate::fixtures;
use crate::support::{Ran, Sandbox};

/// Judges rows of `value,machine,commit,image`, separated by spaces.
fn triage(rows: &str, flags: &str) -> Ran {
    let sandbox = Sandbox::empty();
    sandbox.write("h.csv", format!("value,machine,commit,image\n{}\n", rows.replace(' ', "\n")));
    sandbox.run(format!("infx-results triage h.csv {flags}").trim_end())
}

fn verdicts(ran: &Ran) -> Value {
    ran.json()["diagnoses"].as_array().unwrap().iter().map(|diagnosis| diagnosis["verdict"].clone()).collect()
}

#[test]
fn the_real_slow_machine_is_named_and_its_bound_left_alone() {
    let ran = fixtures().run("infx-results triage history/slow-machine.csv --point serving").exits(1);
    let ran = ran.prints("slow machine: heron-07").prints("8819 and 10440").prints("Leave the bound alone");
    ran.prints("\nexclude:\n  - nodes: heron-07\n    reason: ").prints("1 finding");
}

#[test]
#[cfg(feature = "launch")]
fn a_fleet_profile_takes_the_printed_exclusion() {
    let found = fixtures().run("infx-results triage history/slow-machine.csv --point serving --format json").json();
    let exclusion = found["diagnoses"][0]["exclusion"].as_str().unwrap();
    let (demo, profile) = (Sandbox::copy_of("fixtures/demo"), "fleets/x900-heron.yaml");
    demo.write(profile, format!("{}scheduler: {{kind: slurm, time: 1h}}\n{exclusion}", demo.read(profile)));
    demo.write(
        "rows.json",
        demo.run("infx-matrix full-sweep --config-files configs/heron-master.yaml").exits(0).stdout,
    );
    let plan = demo.run("infx-launch plan --row rows.json --index 0 --runner-name x900-heron_01").exits(0);
    plan.prints("heron-07: output_throughput 4912 against 9921");
}

#[test]
fn the_real_bound_from_other_hardware_is_too_tight() {
    let ran =
        fixtures().run("infx-results triage history/slow-machine.csv --metric p95_e2el_ms --format json").exits(1);
    assert_eq!(verdicts(&ran), json!(["bound-too-tight"]));
    assert!(ran.json()["diagnoses"][0]["suggested"].as_f64().unwrap() > 90.22);
    let sandbox = Sandbox::empty();
    sandbox.write("h.csv", "metric,value,bound,hardware,tuned on\np95,90.22,90,mi300x,mi325x\n");
    sandbox.run("infx-results triage h.csv").prints("bound too tight");
}

#[test]
fn the_real_accuracy_drop_is_the_image() {
    let sandbox = fixtures();
    let found = sandbox.run("infx-results triage history/image-v1.jsonl --format json").exits(1).json();
    let verdict = ["verdict", "first_bad", "last_good"].map(|key| &found["diagnoses"][0][key]);
    assert_eq!(verdict, ["image", "acme/serve:rocm-20260626", "acme/serve:rocm-20260625"]);

    let lines: Vec<String> = sandbox.read("history/image-v1.jsonl").split_inclusive('\n').map(String::from).collect();
    for (runs, verdict) in [(1, "too-little-evidence"), (2, "too-little-evidence"), (3, "image")] {
        let ran = sandbox.write("h.jsonl", lines[..runs].concat()).run("infx-results triage h.jsonl --format json");
        assert_eq!(verdicts(&ran), json!([verdict]), "{runs} runs");
    }
}

#[test]
fn a_cause_is_named_only_when_the_others_are_ruled_out() {
    let good = "100,a,c1,i1 101,b,c2,i1 99,a,c3,i1 100,b,c4,i1 101,a,c5,i1";
    let cases = [
        ("80,a,c6,i1 81,b,c7,i1", "code: it broke between c5 and c6"),
        ("80,a,c6,i2 81,b,c7,i2", "Run commit c5 on image i2"),
        ("80,a,c6,i2 81,b,c7,i2 100,b,c5,i2", "code: it broke between c5 and c6"),
        ("80,a,c6,i2 81,b,c7,i2 80,b,c5,i2", "image: it broke between i1 and i2"),
        ("80,z,c6,i1 81,z,c7,i1", "were all on z"),
        ("80,z,c6,i1 100,a,c7,i1 81,z,c8,i1 100,b,c9,i1", "slow machine: z"),
        ("80,a,c6,i1", "too little evidence"),
        ("50,z;a,c5,i1 51,z;b,c5,i1", "slow machine: z\n"),
    ];
    for (rest, verdict) in cases {
        triage(&format!("{good} {rest}"), "--min 90").exits(1).prints(verdict).prints("1 finding");
    }
    triage(&format!("{good} 80,a,c6,i1 81,b,c7,i1"), "").prints("set --noise");
    triage(good, "--min 90").exits(0).prints("nothing stands out");
    triage(&format!("{good} 80,a,c6,i1 81,b,c7,i1 100,a,c8,i1"), "--min 90").exits(0).prints("c8 is good again");
    triage(&format!("{good} 130,a,c6,i1 131,b,c7,i1"), "--lower-is-better").exits(1).prints("between c5 and c6");
}

/// Five runs are all that was known of one slow runner.
const FIVE_RUNS: &str = "10357,a,c1,i 10440,b,c2,i 8819,c,c2,i 4365,z,c2,i 5447,z,c2,i";

#[test]
fn one_commit_on_several_machines_outranks_statistics() {
    let histories = [
        FIVE_RUNS,
        "4365,z,c2,i 10440,b,c2,i 5447,z,c2,i 8819,c,c2,i",
        "10440,b,c2,i 4365,z,c2,i 5447,z,c2,i",
        "10440,b,c1,i 7300,c,c1,i 3100,z,c1,i 5900,z,c1,i",
        "9900,a,c1,i 4365,z,c1,i 10440,b,c2,i 5447,z,c2,i 7700,c,c3,i",
    ];
    for (rows, noise) in histories.into_iter().flat_map(|rows| [(rows, 1), (rows, 8)]) {
        let ran = triage(rows, &format!("--min 6700 --noise {noise} --format json")).exits(1);
        assert_eq!(verdicts(&ran), json!(["slow-machine"]), "{rows} at {noise}");
        assert_eq!(ran.json()["diagnoses"][0]["machines"], json!(["z"]));
    }
    assert_eq!(verdicts(&triage(FIVE_RUNS, "--format json")), json!(["slow-machine"]));
    assert_eq!(verdicts(&triage("41,a,c,i 48,b,c,i 95,z,c,i 120,z,c,i", "--max 70 --format json"))[0], "slow-machine");
    let two = "10440,a,c,i 8819,b,c,i 9700,d,c,i 4365,z,c,i 5447,z,c,i 5100,y,c,i 5900,y,c,i";
    assert_eq!(verdicts(&triage(two, "--min 6700 --format json")), json!(["slow-machine", "slow-machine"]));
    triage("10357,a,c1,i 10440,b,c2,i 8819,c,c2,i 9365,z,c2,i 9447,z,c2,i", "--min 6700 --noise 8").exits(0);
}

#[test]
fn a_table_typed_by_hand_names_its_machine() {
    let sandbox = Sandbox::empty();
    let rows = FIVE_RUNS.replace(",i", "\n").replace(' ', "");
    sandbox.write("h.csv", format!("Throughput (tok/s),CI runner name,Engine commit\n{rows}"));
    sandbox.run("infx-results triage h.csv --min 6700").exits(1).prints("slow machine: z\n");
    sandbox.edit("h.csv", "CI runner name", "Where");
    sandbox.run("infx-results triage h.csv --min 6700").exits(1).prints("too little evidence").reports("`Where`");
}

#[test]
fn a_bound_is_not_loosened_for_runs_that_something_else_may_explain() {
    let histories = [
        "10357,a,c1,i 4365,z,c2,i 10440,b,c3,i 8819,c,c4,i 5447,z,c5,i",
        "10357,a,c1,i1 8819,b,c2,i1 10440,c,c3,i1 4365,a,c4,i2 5447,b,c5,i2",
        "10357,,, 4365,,, 10440,,, 5447,,, 8819,,,",
        "10357,,c1, 10440,,c2, 8819,,c2, 4365,,c2, 5447,,c2,",
    ];
    for (rows, noise) in histories.into_iter().flat_map(|rows| [(rows, 1), (rows, 8)]) {
        let ran = triage(rows, &format!("--min 6700 --noise {noise} --format json")).exits(1);
        let found = verdicts(&ran).to_string();
        assert!(!found.contains("bound-too-tight") && !found.contains("code"), "{rows} at {noise}: {found}");
    }
    let ordinary = "101,a,c1,i 98.5,b,c2,i 100,c,c3,i 102,b,c4,i 98.8,a,c5,i";
    assert_eq!(verdicts(&triage(ordinary, "--min 99 --format json")), json!(["bound-too-tight"]));
}

#[test]
fn a_slow_machine_does_not_hide_a_regression() {
    let rows =
        "100,a,c1,i 101,b,c1,i 50,z,c1,i 99,a,c2,i 51,z,c2,i 100,b,c2,i 100,a,c3,i 85,a,c4,i 86,b,c4,i 85,a,c5,i";
    assert_eq!(verdicts(&triage(rows, "--format json")), json!(["slow-machine", "code"]));
}

#[test]
fn one_bad_run_is_the_code_once_going_back_cures_it() {
    let cured = ["0.887,a,new,i2 0.941,a,old,i2 0.943,a,old,i1", "0.943,a,old,i1 0.887,a,new,i2 0.941,a,old,i2"];
    for rows in cured {
        triage(rows, "--min 0.92").exits(1).prints("code: it broke").prints(" new\n");
    }
    let unsettled = [
        "0.887,a,new,i2 0.941,a,old,i2",
        "0.943,a,c1,i 0.887,a,c2,i 0.941,a,c3,i",
        "0.943,a,old,i1 0.887,z,new,i2 0.941,a,old,i2",
    ];
    for rows in unsettled {
        assert_eq!(verdicts(&triage(rows, "--min 0.92 --format json")), json!(["too-little-evidence"]), "{rows}");
    }
}

#[test]
fn a_bisection_is_followed_by_its_commits_times() {
    let runs = [(1, 100), (9, 80), (5, 101), (7, 81), (6, 100)];
    let rows = runs.map(|(day, value)| format!("{value},c{day},2026-06-0{day}\n")).concat();
    let sandbox = Sandbox::empty();
    sandbox.write("h.csv", format!("value,commit,commit_time\n{rows}"));
    sandbox.run("infx-results triage h.csv").exits(1).prints("between c6 and c7\n").prints("from c6 to c7");
}

#[test]
fn columns_go_by_the_names_that_people_give_them() {
    let sandbox = fixtures();
    let clean = sandbox.run("infx-results triage history/slow-machine.csv").stdout;
    let text = sandbox.read("history/slow-machine.csv");
    let header = "started_at,Test Name,metric,result,gpuType,runner-name,Git SHA,docker_image,lower_bound,max";
    sandbox.write("h.csv", format!("Nightly\n{header}\n{}", text.split_once('\n').unwrap().1));
    assert_eq!(sandbox.run("infx-results triage h.csv").stdout, clean);
}

#[test]
fn another_workload_is_not_a_slow_machine() {
    let sandbox = Sandbox::empty();
    sandbox.write("h.csv", "machine,tok/s,isl\na,100,1024\nb,101,1024\nz,50,8192\nz,51,8192\n");
    sandbox.run("infx-results triage h.csv").exits(0).prints("2 series");
}

#[test]
fn a_spreadsheets_history_reads_the_same() {
    let sandbox = fixtures();
    let clean = sandbox.run("infx-results triage history/slow-machine.csv").stdout;
    let text = sandbox.read("history/slow-machine.csv").replace(',', ";").replace('.', ",").replace("machine", "Node");
    let text = text.replacen("owl serving", "owl\u{a0}serving", 1);
    sandbox.write("h.csv", format!("\u{feff}Nightly runs\r\n\r\n{}", text.replace('\n', "\r\n")));
    assert_eq!(sandbox.run("infx-results triage h.csv").stdout, clean);
}

#[test]
fn what_cannot_be_read_for_certain_is_refused() {
    triage("\"4,365\",a,c,i", "").exits(1).reports("`4,365` is ambiguous").reports("h.csv:2:1");
    triage("4,365,a,c,i", "").exits(1).reports("5 cells");
    triage("90ms,a,c,i", "").exits(1).reports("not a number");
    let sandbox = Sandbox::empty();
    triage("90,heron-[1-2],c,i", "").exits(1).reports("name each node");
    sandbox.write("h.csv", "version,value\n0.5.19,1\n").run("infx-results triage h.csv").exits(1).reports("`image` or");
    sandbox
        .write("h.csv", "date,gsm8k,mmlu\n06/07/2026,0.9,0.8\n")
        .run("infx-results triage h.csv")
        .exits(1)
        .reports("--metric");
    sandbox.run("infx-results triage h.csv --metric gsm8k").exits(1).reports("year first");
    sandbox
        .write("h.jsonl", r#"{"version": 2, "value": 1}"#)
        .run("infx-results triage h.jsonl")
        .exits(1)
        .reports("upgrade infx");
}

#[test]
fn a_number_with_two_readings_is_an_error_that_names_its_cell() {
    let judge = |text: &str| Sandbox::empty().write("h.csv", text).run("infx-results triage h.csv --format json");
    judge("value\n1.234\n1.236\n\"1,24\"\n").exits(1).reports("`1.234` is ambiguous").reports("`1,24` has a decimal");
    judge("value;min\n9.989;6700\n").exits(1).reports("`9.989` is ambiguous").reports("h.csv:2:1");
    judge("value,min\n9.989,6700\n").exits(1).reports("`9.989` is ambiguous");
    for sound in ["value\n1.234\n1.236\n1.24\n", "value;min\n9.989;6.700,5\n", "value;min\n1,234;1,2\n"] {
        judge(sound).exits(0);
    }
}

#[test]
fn a_history_reads_the_same_in_every_form_and_from_a_pipe() {
    let sandbox = fixtures();
    let clean = sandbox.run("infx-results triage history/image-v1.jsonl").exits(1).stdout;
    let array = format!("[{}]", sandbox.read("history/image-v1.jsonl").trim_end().replace('\n', ",\r\n"));
    sandbox.write("h.json", Vec::from_iter(format!("\u{feff}{array}").encode_utf16().flat_map(u16::to_le_bytes)));
    let piped = Ran::of(sandbox.command("sh").args(["-c", "cat h.json | infx-results triage /dev/stdin"]));
    assert_eq!(piped.stdout, clean);
    sandbox.write("h.json", array.replacen(',', ",,", 1)).run("infx-results triage h.json").reports("not valid JSON");
    sandbox
        .write("h.csv", b"value,machine\n1,h\xE9ron\n")
        .run("infx-results triage h.csv")
        .exits(1)
        .reports("as UTF-8");
}

#[test]
fn an_oversized_file_is_refused_unread() {
    let sandbox = fixtures();
    std::fs::File::create(sandbox.path("big.json")).unwrap().set_len(1 << 36).unwrap();
    sandbox.run("infx-results triage big.json").exits(1).reports("limit of 500 MB");
    sandbox.run("infx-results compare big.json refresh/new").exits(1).reports("limit of 1000 MB");
}

#[test]
fn appended_records_outlive_a_torn_line() {
    let sandbox = fixtures();
    let thresholds = Thresholds::read(&sandbox.path("thresholds-v1.yaml")).unwrap();
    let records = Record::all_of(&Results::read(&sandbox.path("refresh/new")).unwrap(), &thresholds);
    sandbox.write("h.jsonl", r#"{"version":1,"point":"ow"#);
    history::append(&sandbox.path("h.jsonl"), &records).unwrap();
    sandbox
        .run("infx-results triage h.jsonl")
        .exits(1)
        .reports("cut short")
        .prints("22 rows")
        .prints("the bound is at most 2");
}

#[test]
fn only_the_next_days_image_is_called_the_first_bad_one() {
    let between = |good: &str| triage(&format!("80,a,c2,i:20260701 81,a,c1,i:20260701 100,a,c1,i:{good}"), "--min 90");
    between("20260630").prints("image: the first bad one is i:20260701").prints("Look at what i:20260701 changed");
    let advice = "To do: Mark it known-failing, so that each new image is still tested. \
                  Bisect from i:20260610 to i:20260701. If it cannot wait, pin i:20260610.";
    between("20260610").prints("image: it broke between i:20260610 and i:20260701").prints(advice);
}

#[test]
fn a_gate_takes_the_printed_mark_once_it_has_a_link() {
    let sandbox = Sandbox::empty();
    let rows = ["80,c2,i2", "81,c1,i2", "100,c1,i1"].map(|run| format!("owl 8k1k conc 8,tput_per_gpu,h200,90,{run}\n"));
    sandbox.write("sweep/history.jsonl", format!("point,metric,hardware,min,value,commit,image\n{}", rows.concat()));
    let printed = sandbox.run("infx-results triage sweep").exits(1).stdout;
    let mark = printed.split("\n\n").find(|part| part.starts_with("known-failing:")).unwrap();
    sandbox.write("t.yaml", format!("bounds: [{{metric: tput_per_gpu, min: 90}}]\n{mark}\n"));
    for (name, conc) in [("marked.json", 8), ("other.json", 4)] {
        sandbox.write(name, crate::result(json!({"tput_per_gpu": 80, "conc": conc})).to_string());
    }
    let gate = |file: &str| sandbox.run(&format!("infx-results gate --thresholds t.yaml {file}"));
    gate("marked.json").exits(1).reports("link");
    sandbox.edit("t.yaml", "link: \"\"", "link: https://example.com/1");
    gate("marked.json").exits(0).prints("KNOWN-FAILING");
    gate("other.json").exits(1);
}
