//! Power from the package that srt-slurm leaves.

use serde_json::{Value, json};

use crate::process::{job, process};
use crate::support::Sandbox;
use crate::{read_json, with};

const JOB: &str = "IS_MULTINODE=true DISAGG=true POWER_PRODUCER_SHA=abc PREFILL_GPUS=1 DECODE_GPUS=1 \
                   PREFILL_NUM_WORKERS=1 PREFILL_TP=1 PREFILL_EP=1 PREFILL_DP_ATTN=false \
                   DECODE_NUM_WORKERS=1 DECODE_TP=1 DECODE_EP=1 DECODE_DP_ATTN=false";
const FIRST_SAMPLE: f64 = 1_782_000_000.0;
const CLOCK: &str = "head_node_unix_clock";

/// Two hosts with one GPU each, at 300 W and 700 W, through the job's four seconds.
fn packaged(roles: [&str; 2]) -> Sandbox {
    let (job, hosts) = (job(), [("a", 300, roles[0]), ("b", 700, roles[1])]);
    let mut samples = "schema_version,timestamp_unix,scrape_seq,hostname,gpu_index,gpu_uuid,power_w\n".to_owned();
    for scrape in 0..8 {
        let time = FIRST_SAMPLE + f64::from(scrape);
        samples.extend(hosts.map(|(host, watts, _)| format!("1,{time},{scrape},{host},0,GPU-{host},{watts}\n")));
    }
    let key = json!({"benchmark_type": "sa-bench", "concurrency": 8});
    let window = json!({
        "schema_version": 1, "clock_source": CLOCK, "status": "completed", "reason": null, "result_path": "c8.json",
        "benchmark_start_time_unix": FIRST_SAMPLE + 1.5, "benchmark_end_time_unix": FIRST_SAMPLE + 5.5, "duration": 4.0,
    });
    let validation = json!({
        "window_file": "windows/c8.json", "power_coverage_valid": true, "reason_codes": [],
        "per_device_max_sample_gap_seconds": {"a/GPU-a": 1.0, "b/GPU-b": 1.0},
    });
    let manifest = json!({
        "schema_version": 1, "producer": "srt-slurm.dcgm-power", "producer_git_commit": "abc", "status": "complete",
        "source_metric": "DCGM_FI_DEV_POWER_USAGE", "unit": "W", "power_scope": "gpu_device_board_as_reported_by_dcgm",
        "timestamp_source": CLOCK, "started_at_unix": FIRST_SAMPLE, "stopped_at_unix": FIRST_SAMPLE + 8.0,
        "sample_interval_seconds": 1, "request_timeout_seconds": 2, "required": true, "reason_codes": [],
        "dcgm_exporter": {"container_image_resolved": "acme/exporter:1"}, "publication_valid": true,
        "scrape_count": 8, "sample_row_count": 16, "artifact_errors": [],
        "expected_windows": [key], "window_validations": [with(validation, key.clone())],
        "expected_devices": hosts.map(|(host, _, role)| json!({
            "hostname": host, "gpu_index": 0,
            "assignments": [{"worker_role": role, "worker_index": 0, "worker_process": 0, "het_group": null}],
        })),
        "observed_devices": hosts.map(|(host, ..)| json!({
            "hostname": host, "gpu_index": 0, "gpu_uuids": [format!("GPU-{host}")],
            "first_sample_time_unix": FIRST_SAMPLE, "last_sample_time_unix": FIRST_SAMPLE + 7.0,
        })),
    });
    job.write("LOGS/c8.json", job.read("run.json"))
        .write("LOGS/power/samples.csv", samples)
        .write("LOGS/power/windows/c8.json", with(window, key).to_string())
        .write("LOGS/power/manifest.json", manifest.to_string());
    job
}

fn has(result: &Value, expected: Value) {
    assert_eq!(*result, with(result.clone(), expected));
}

#[test]
fn each_role_has_its_own_energy() {
    let result = process(&packaged(["prefill", "decode"]), JOB).exits(0).json();
    has(&result, json!({"power_valid": 1, "avg_power_w": 500.0, "power_invalid_reasons": []}));
    has(&result, json!({"prefill_gpu_energy_j": 1200.0, "decode_joules_per_output_token": 3.5}));
    has(&result["power_audit"], json!({"observed_gpu_count": 2, "producer_sha": "abc"}));
}

#[test]
fn aggregated_workers_are_measured_on_one_node_or_several() {
    let several = format!("{JOB} DISAGG=false PREFILL_GPUS=0 DECODE_GPUS=0 AGGREGATE_GPUS=2");
    for variables in [&several, "POWER_PRODUCER_SHA=abc"] {
        let result = process(&packaged(["agg", "agg"]), variables).exits(0).json();
        has(&result, json!({"total_gpu_energy_j": 4000.0}));
        assert_eq!(result.get("prefill_gpu_energy_j"), None);
    }
    process(&packaged(["agg", "agg"]), JOB).exits(0).reports("topology_env_mismatch");
}

#[test]
fn nothing_that_the_package_says_of_itself_is_trusted() {
    let unsound = json!(["package_recompute_invalid", "producer_verdict_mismatch"]);
    let edits = [
        ("LOGS/power/samples.csv", "3,a,0,GPU-a", "2,a,0,GPU-a", &unsound),
        ("LOGS/power/samples.csv", "3,b,0,GPU-b,700", "3,b,0,GPU-b,NaN", &unsound),
        ("LOGS/power/samples.csv", "3,b,0,GPU-b", "3,b,0,GPU-c", &unsound),
        ("LOGS/power/samples.csv", "3,b,0,GPU-b,700", "3,b,0,GPU-b,65535", &json!(["impossible_power_sample"])),
        ("LOGS/power/manifest.json", "\"unit\":\"W\"", "\"unit\":\"mW\"", &unsound),
        ("LOGS/power/manifest.json", "\"scrape_count\":8", "\"scrape_count\":7", &unsound),
        ("LOGS/power/manifest.json", "\"abc\"", "\"abd\"", &json!(["producer_commit_mismatch"])),
        ("run.json", "2000.0", "2001.0", &json!(["result_content_mismatch"])),
    ];
    for (file, from, to, reasons) in edits {
        let job = packaged(["prefill", "decode"]);
        let result = process(job.edit(file, from, to), &format!("{JOB} REQUIRE_POWER=1")).exits(1).json();
        has(&result, json!({"power_valid": 0, "power_invalid_reasons": reasons}));
        assert_eq!(
            (result.get("avg_power_w"), &read_json(&job, "power_validation_run.json")["reasons"]),
            (None, reasons)
        );
    }
}
