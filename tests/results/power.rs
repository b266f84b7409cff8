//! Power, as `process` measures it.

use serde_json::{Value, json};

use crate::process::{job, process};
use crate::read_json;

/// Over four seconds, one GPU ramps from 175.25 W to 375.25 W and the other stays at 400.5 W.
const JOULES: f64 = 2703.0;

type Change = fn(String) -> Vec<u8>;

fn audit_of(change: Change) -> Value {
    let job = job();
    job.write("gpu_metrics.csv", change(job.read("gpu_metrics.csv")));
    let printed = process(&job, "").exits(0).json();
    let audit = read_json(&job, "power_validation_run.json");
    assert_eq!(printed.get("total_gpu_energy_j").is_some(), audit["power_valid"] == true);
    audit
}

fn without(text: &str, unwanted: &[&str]) -> Vec<u8> {
    text.split_inclusive('\n')
        .filter(|line| !unwanted.iter().any(|part| line.contains(part)))
        .collect::<String>()
        .into()
}

/// Puts another column before the readings.
fn with_column(text: &str, name: &str, cell: &str) -> Vec<u8> {
    let text = text.replace("index,", &format!("index, {name},"));
    text.replace(", 0,", &format!(", 0, {cell},")).replace(", 1,", &format!(", 1, {cell},")).into()
}

#[test]
fn the_column_that_is_read_is_the_gpus_own_and_has_readings() {
    let others: [Change; 6] = [
        |text| with_column(&text, "module.power.draw.average [W]", "900.00 W"),
        |text| with_column(&text, "power.management", "Enabled"),
        |text| with_column(&text, "soc_power", "35"),
        |text| with_column(&text, "Average Graphics Package Power (W)", "N/A"),
        |text| with_column(&text, "average_socket_power", "0"),
        |text| with_column(&text.replace("power.draw", "current_power"), "average_power", ""),
    ];
    for (index, other) in others.into_iter().enumerate() {
        assert_eq!(audit_of(other)["metrics"]["total_gpu_energy_j"], JOULES, "column {index}");
    }
}

#[test]
fn energy_is_the_integral_over_the_window() {
    let printed = process(&job(), "REQUIRE_POWER=1").exits(0).json();
    let keys =
        ["power_valid", "total_gpu_energy_j", "avg_power_w", "joules_per_output_token", "joules_per_input_token"];
    assert_eq!(json!(keys.map(|key| &printed[key])), json!([1, JOULES, 337.875, 3.37875, 0.375417]));
}

#[test]
fn telemetry_reads_the_same_however_it_was_saved() {
    let forms: [Change; 6] = [
        |text| format!("\u{feff}Node heron-01\r\n\r\n{},,,\r\n", text.replace('\n', "\r\n")).into(),
        |text| text.replace(", ", ";").replace(".25", ",25").replace(".50", ",50").into(),
        |text| format!("\u{feff}{}", text.replace(", ", "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.replace("2026/06/21 00:", "2026-06-21T02:").replace(".000", "+02:00").into(),
        |text| text.replace("2026/06/21 00:00:0", "178200000").replace(".000", "000").replace(" W", "").into(),
        |text| {
            text.replace("index", "gpu")
                .replace("power.draw [W]", "socket_power")
                .replace("100.25 W", "100250 mW")
                .into()
        },
    ];
    for (index, form) in forms.into_iter().enumerate() {
        assert_eq!(audit_of(form)["metrics"]["total_gpu_energy_j"], JOULES, "form {index}");
    }
}

#[test]
fn a_time_with_no_zone_is_local() {
    process(&job(), "TZ=JST-9 REQUIRE_POWER=1").exits(1).reports("no_usable_power_samples");
    let job = job();
    job.write("gpu_metrics.csv", job.read("gpu_metrics.csv").replace(" 00:00:", " 09:00:"));
    assert_eq!(process(&job, "TZ=JST-9").exits(0).json()["total_gpu_energy_j"], JOULES);
}

#[test]
fn each_fault_has_its_reason() {
    let faults: [(&str, Change); 13] = [
        ("impossible_power_sample", |text| text.replace("250.25 W", "65535 W").into()),
        ("impossible_power_sample", |text| text.replace("400.50 W", "0.00 W").into()),
        ("impossible_power_sample", |text| text.replace("400.50 W", "400.50 mW").into()),
        ("power_column_missing", |text| text.replace("power.draw", "module.power.draw").into()),
        ("power_column_ambiguous", |text| with_column(&text.replace("power.draw", "core_power"), "soc_power", "9")),
        ("telemetry_file_empty", |_| Vec::new()),
        ("expected_gpu_count_mismatch", |text| without(&text, &["400.50"])),
        ("benchmark_window_not_bracketed", |text| without(&text, &[":06.", ":07."])),
        ("sampling_gap_exceeded", |text| without(&text, &[":02.", ":03.", ":04."])),
        ("invalid_power_sample", |text| text.replace("200.25 W", "[N/A]").into()),
        ("invalid_power_sample", |text| text.replace("200.25 W", "1,200.25 W").into()),
        ("invalid_timestamp_sample", |text| (text + "2026/06/2").into()),
        ("power_column_missing", |text| text.replace("power.draw", "draw").into()),
    ];
    for (reason, fault) in faults {
        assert_eq!(audit_of(fault)["reasons"], json!([reason]));
    }
}

#[test]
fn damage_far_from_the_window_does_not_count() {
    assert_eq!(audit_of(|text| (text + "2026/06/21 00:01:00.000, 0, [N/A]\n").into())["power_valid"], true);
}

#[test]
fn required_power_fails_after_writing_both_files() {
    let job = job();
    std::fs::remove_file(job.path("gpu_metrics.csv")).unwrap();
    process(&job, "REQUIRE_POWER=1").exits(1).reports("telemetry_file_missing");
    assert_eq!(read_json(&job, "agg_run.json")["power_valid"], 0);
    assert_eq!(read_json(&job, "power_validation_run.json")["reasons"], json!(["telemetry_file_missing"]));
}

#[test]
fn energy_counters_are_set_against_the_samples() {
    let job = job();
    job.write("gpu_metrics_energy_start.csv", "gpu,total_energy_consumption\n0,100\n1,100\n");
    job.write("gpu_metrics_energy_end.csv", "gpu,total_energy_consumption\n0,2000\n1,2900\n");
    process(&job, "").exits(0);
    let check = &read_json(&job, "power_validation_run.json")["accumulator_check"];
    let found = ["accumulator_delta_j", "integrated_stream_j", "within_tolerance"].map(|key| &check[key]);
    assert_eq!(json!(found), json!([4700.0, 4730.25, true]));
}
