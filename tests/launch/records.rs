//! Run records as a stored format.

use infx_launch::{Record, Verdict};

use crate::fleet::{Fleet, WRITE_RESULT};
use crate::support::checkout;

const SAMPLE: &str = "tests/launch/samples/record-v1.json";

#[test]
fn a_version_1_record_still_opens() {
    let record = Record::read(&checkout(SAMPLE)).unwrap();
    assert_eq!((record.verdict, record.nodes()), (Some(Verdict::Infrastructure), &["heron-02".to_owned()][..]));
    assert_eq!((record.attempts[0].job_id.as_deref(), record.attempts[1].port), (Some("4711"), Some(8888)));
    assert!(!record.is_settled());
}

#[test]
fn a_record_that_cannot_be_used_is_refused_and_left_as_it_is() {
    let fleet = Fleet::new("", WRITE_RESULT);
    let sample = std::fs::read_to_string(checkout(SAMPLE)).unwrap();
    let cases = [
        (sample.replacen(r#""schema": 1"#, r#""schema": 2"#, 1), "has schema 2, and this infx reads schema 1"),
        (sample[..200].to_owned(), "is not a run record"),
    ];
    for (content, complaint) in cases {
        fleet.sandbox.write("repo/r.json", &content);
        fleet.launch(&["cleanup", "r.json"]).exits(2).reports(complaint);
        fleet.launch(&["run", "--record", "r.json"]).exits(2).reports(complaint);
        assert_eq!(fleet.read("r.json"), content);
    }
    fleet.sandbox.write("repo/r.json", &sample);
    fleet.launch(&["run", "--record", "r.json"]).exits(2).reports("has not been cleaned up");
    assert!(!fleet.has("otter.json"));
}

#[test]
fn a_folder_stays_until_its_job_has_ended() {
    let fleet = Fleet::new("", WRITE_RESULT);
    let mut record: serde_json::Value = serde_json::from_slice(&std::fs::read(checkout(SAMPLE)).unwrap()).unwrap();
    let folder = format!("copy-{}", record["id"].as_str().unwrap());
    let path = fleet.sandbox.write(&format!("{folder}/file"), "").path(&folder);
    record["held"] = serde_json::json!([{"kind": "folder", "path": path, "on": null}, {"kind": "job", "id": "77"}]);
    fleet.sandbox.write("repo/r.json", record.to_string());

    let fleet = fleet.with_program("squeue", "echo 'Unable to contact slurm controller' >&2; exit 1");
    fleet.launch(&["cleanup", "r.json"]).exits(1).reports("cannot release job 77").reports("may still be using it");
    assert!(path.exists());
    fleet.with_program("squeue", "true").launch(&["cleanup", "r.json"]).exits(0);
    assert!(!path.exists());
}

#[test]
fn a_record_can_be_kept_elsewhere_and_reused() {
    let fleet = Fleet::new("", WRITE_RESULT);
    for _ in 0..2 {
        fleet.launch(&["run", "--record", "records/a b.json", "--image", "example/other:2"]).exits(0);
    }
    let record = Record::read(&fleet.sandbox.path("repo/records/a b.json")).unwrap();
    assert_eq!((record.image.name.as_str(), record.image.reason.as_str()), ("example/other:2", "--image"));
    assert!(record.attempts[0].phases.iter().any(|phase| phase.name == "benchmark"));
    assert!(!fleet.has("infx-run.json"));
}

#[test]
fn a_home_that_cannot_hold_the_record_does_not_stop_the_job() {
    let fleet = Fleet::new("", &format!("ls .infx/runs/*.json && {WRITE_RESULT}"));
    fleet.sandbox.write("home", "a file");
    fleet.run().exits(0);
}

#[test]
fn a_refused_job_does_not_leave_the_last_runs_verdict_standing() {
    let fleet = Fleet::new("", WRITE_RESULT);
    fleet.run().exits(0);
    let fleet = fleet.with("FRAMEWORK", "trt");
    fleet.run().exits(2);
    assert!(!fleet.has("infx-run.json") && fleet.read("infx-run.old").contains("passed"));
}
