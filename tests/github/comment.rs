//! `infx-github comment`

use serde_json::json;

use crate::http::Response;
use crate::lab::Lab;
use crate::mock::OWN_TOKEN;
use crate::support::Ran;

fn line(lab: &Lab, text: &str, flags: &str) -> String {
    format!("comment {} {flags}", lab.file("body.md", text))
}

fn bodies(lab: &Lab) -> Vec<String> {
    lab.github().comments.iter().map(|it| it["body"].as_str().unwrap().replace("<!-- infx-github ", "")).collect()
}

#[test]
fn each_key_has_one_comment_and_a_copy_of_its_marker_is_not_ours() {
    let lab = Lab::new();
    (0..4).for_each(|_| _ = lab.github().comment("sam", "<!-- infx-github sweep -->\nMine"));
    let post = |text, key| lab.run(&line(&lab, text, &format!("--pr-number 41 --key {key}"))).exits(0);
    post("One", "sweep").prints("/c/7005");
    post("Other", "sweep-2");
    post("\u{feff}Two \"é\"\n", "sweep").prints("/c/7005");
    post("Two \"é\"", "sweep").prints("/c/7005");
    assert_eq!(bodies(&lab)[3..], ["sweep -->\nMine", "sweep -->\nTwo \"é\"", "sweep-2 -->\nOther"]);
    assert_eq!(lab.github().written("").len(), 3, "the same text is not written again");
}

#[test]
fn the_author_is_the_token_s_user_or_as_named() {
    let lab = Lab::new();
    for text in ["One", "Two"] {
        Ran::of(lab.command(&line(&lab, text, "--pr-number 41")).env("GH_TOKEN", OWN_TOKEN)).exits(0);
    }
    assert_eq!(bodies(&lab), ["infx -->\nTwo"]);
    lab.run(&line(&lab, "Three", "--pr-number 41 --author Robot --dry-run"))
        .exits(0)
        .reports("would update comment 7001")
        .prints("Three");
    lab.run(&line(&lab, "Four", "--id 7001 --dry-run")).exits(0);
    assert_eq!(bodies(&lab), ["infx -->\nTwo"]);
    lab.run(&line(&lab, "Four", "--id 7001")).exits(0);
    assert_eq!(bodies(&lab), ["Four"]);
}

#[test]
fn a_blank_or_overlong_text_is_refused() {
    let lab = Lab::new();
    lab.run(&line(&lab, " \n", "--pr-number 41")).exits(2).reports("this one has 0");
    lab.run(&line(&lab, &"é".repeat(65_537), "--id 1")).exits(2).reports("1 to 65536 characters");
    lab.run(&line(&lab, "Text", "--pr-number 41 --key a-->")).exits(2).reports("the key");
    assert!(lab.github().requests.is_empty());
}

#[test]
fn a_write_that_may_have_happened_is_not_repeated() {
    let lab = Lab::new();
    lab.github().scripted =
        vec![("/comments", Response::json(200, &json!([]))), ("/comments", Response::bytes(502, Vec::new()))];
    lab.run(&line(&lab, "Text", "--pr-number 41")).exits(2).reports("502");
    assert_eq!(lab.github().written("").len(), 1);
}
