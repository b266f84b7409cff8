//! `outdated` lists every key, whatever is wrong with the others.

use crate::support::{Ran, Sandbox};
use crate::{MASTER, repository, touched};

const TAGS: &str = "acme/engine:v0.9.4-cu130\nacme/engine:v0.10.0-cu130\nregistry.invalid/acme/runtime:1.10.0\n";

fn outdated(sandbox: &Sandbox, args: &str) -> Ran {
    sandbox.write(".git/tags", TAGS).run(format!("infx-config outdated --tags-file .git/tags {args}").trim_end())
}

/// Each row's `field`.
fn column(ran: &Ran, field: &str) -> Vec<String> {
    let rows = ran.json()["keys"].as_array().unwrap().clone();
    rows.iter().map(|row| row[field].as_str().unwrap_or_default().to_owned()).collect()
}

#[test]
fn each_format_has_the_image_the_newest_tag_and_the_bump() {
    let sandbox = repository();
    sandbox.edit(MASTER, "'acme/engine:v0.9.0-cu130'", "acme/engine:nightly").commit("Follow nightlies");
    let printed =
        ["table", "markdown", "json"].map(|format| outdated(&sandbox, &format!("--format {format}")).exits(0).stdout);
    insta::assert_snapshot!(printed.join("\n"));
    assert!(touched(&sandbox).is_empty());
}

#[test]
fn the_printed_bumps_work_as_typed_where_keys_share_an_anchor_or_a_recipe() {
    let sandbox = repository();
    sandbox.edit(MASTER, "image: acme", "image: &engine acme").edit(MASTER, "'acme/engine:v0.9.0-cu130'", "*engine");
    let before = outdated(&sandbox, "--format json --exit-code").exits(1);
    assert!(column(&before, "status").iter().all(|status| status == "outdated"));
    for bump in column(&before, "bump") {
        Ran::of(sandbox.command("sh").args(["-c", &bump])).exits(0);
    }
    let after = outdated(&sandbox, "--format json --exit-code").exits(0);
    assert_eq!(column(&after, "newest"), column(&before, "newest"));
}

#[test]
fn a_broken_or_unknown_key_is_a_row_but_a_broken_file_is_an_error() {
    let sandbox = repository();
    sandbox.edit(MASTER, "precision: fp8", "precisoin: fp8");
    let ran = outdated(&sandbox, "otter-fp8-* --within ~0.9 --format json").exits(0);
    assert_eq!(
        (column(&ran, "status"), &*column(&ran, "newest")[0]),
        (vec!["outdated".into(), "unknown".into()], "v0.9.4-cu130")
    );
    assert!(column(&ran, "reason")[1].starts_with("configs/lab-master.yaml:"));

    outdated(&sandbox, "otter-fp8-h200-sglnag otter-fp8-h200-sglang").exits(2).prints("did you mean").prints("v0.10.0");
    outdated(sandbox.write("configs/other-master.yaml", [0xff, 0xfe, b'a', 0]), "")
        .exits(1)
        .reports("other-master.yaml");
}

#[test]
#[cfg(feature = "registry")]
fn a_repository_that_the_registry_refuses_is_asked_once_and_hides_no_other() {
    use std::io::{BufRead, BufReader, Write};

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let flags = format!("--registry-url http://{} --format json", listener.local_addr().unwrap());
    let (sender, asked) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let mut stream = stream.unwrap();
            let head =
                Vec::from_iter(BufReader::new(&stream).lines().map(Result::unwrap).take_while(|it| !it.is_empty()));
            let status = if head[0].contains("acme/engine") { 404 } else { 200 };
            sender.send(status).unwrap();
            write!(stream, "HTTP/1.1 {status} X\r\nConnection: close\r\n\r\n{{\"tags\": [\"1.10.0\"]}}").unwrap();
        }
    });
    let sandbox = repository();
    let ran = sandbox.run(&format!("infx-config outdated {flags}")).exits(0);
    assert_eq!(column(&ran, "status")[..3], ["unknown", "unknown", "outdated"]);
    assert_eq!(Vec::from_iter(asked.try_iter()), [404, 200]);
    sandbox.run(&format!("infx-config outdated otter-fp8-* {flags}")).exits(2).reports("has no repository");
}
