//! `summary`

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox};
use crate::{HOSTILE, result};

#[test]
fn the_body_fits_a_comment_and_names_stay_text() {
    let sandbox = Sandbox::empty();
    let name = HOSTILE.repeat(9) + " @octocat";
    let side = |value: u32| -> Value {
        let run =
            |tp| result(json!({"tp": tp, "hw": name, "image": format!("{name}{value}{tp}"), "tput_per_gpu": value}));
        let eval = |tp| json!({"hw": name, "tp": tp, "conc": 8, "task": name, "em_strict": f64::from(value) / 1e3});
        (1..=150).flat_map(|tp| [run(tp), eval(tp)]).collect()
    };
    sandbox.write("old.json", side(900).to_string()).write("new.json", side(500).to_string());
    let mut command = sandbox.command("infx-results");
    command.args(["summary", "old.json", "new.json", "--title", &name.repeat(50), "--limitation", &name]);
    let body =
        Ran::of(&mut command).exits(0).prints("### Regressions").prints("### Limitations").prints("do not fit").stdout;
    assert!(body.len() < 61_000, "{}", body.len());
    for live in ["<img", "[a]", "@octocat", "1|", "\n::", "\u{1b}"] {
        assert!(!body.contains(live), "{live}");
    }
}
