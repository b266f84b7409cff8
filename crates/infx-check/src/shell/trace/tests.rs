//! The tracer against bash itself, on generated scripts.
#![allow(clippy::unwrap_used)]

use std::process::Command;

use infx_source::Source;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::text::Text;
use super::{Outside, Surroundings, calls};
use crate::shell::Script;

struct Job;

impl Surroundings for Job {
    fn variable(&self, name: &str) -> Outside<'_> {
        if name == "TP" { Outside::Set("4") } else { Outside::Unset }
    }

    fn script(&self, _: &str) -> Option<&Script> {
        None
    }

    fn may_start(&self, _: &Script) -> bool {
        true
    }
}

const WORDS: &[&str] = &[
    "1",
    "x",
    "''",
    "'p q'",
    "$A",
    "\"$A\"",
    "\"$B $A\"",
    "${A:-d}",
    "${B:+--b}",
    "\"${A}z\"",
    "$TP",
    "$((TP * 2 + 1))",
    "${A#x}",
    "\"${B%% *}\"",
    "$(echo \"$A\")",
    "$(basename /k)",
    "a\\ b",
    "\"${L[0]}\"",
    "${#L[@]}",
    "\"${L[*]}\"",
];

const CONDITIONS: &[&str] = &[
    "[ \"$TP\" -gt 2 ]",
    "[[ $A == x* ]]",
    "[ -z \"$B\" ]",
    "(( TP == 8 ))",
    "[ -d /dev ]",
    "[ -f /dev ]",
    "! [ \"$A\" = 1 ]",
    "[[ -n $A && $B != x || $TP -eq 8 ]]",
    "test -n \"$A\"",
];

fn statement() -> impl Strategy<Value = String> {
    let simple =
        (select(&["A=#", "B=#", "A+=#", "L+=(#)", "L=(# y)", "export B=#", "f #", "g #", "(A=#)"][..]), select(WORDS));
    simple.prop_map(|(form, word)| form.replace('#', word)).prop_recursive(2, 8, 2, |inner| {
        (0..6, select(CONDITIONS), inner.clone(), inner).prop_map(|(form, holds, a, b)| match form {
            0 => format!("if {holds}; then {a}; else {b}; fi"),
            1 => format!("{holds} && {{ {a}; }}"),
            2 => format!("{holds} || {{ {a}; {b}; }}"),
            3 => format!("case \"$A\" in x*|1) {a} ;; *) {b} ;; esac"),
            4 => format!("for i in 1 2; do {a}; {holds} && break; {b}; done"),
            _ => format!("for i in 1 2; do if {holds}; then continue; fi; {a}; done"),
        })
    })
}

#[test]
fn a_word_that_is_called_known_is_what_bash_passes() {
    const START: &str = "A=x; B=; L=(l)\nf() { local A=$1; B=$A; }\ng() { [ -d /dev ] && return; A=$1; }\n";
    let (mut runner, mut settled) = (TestRunner::deterministic(), 0);
    for _ in 0..300 {
        let statements = proptest::collection::vec(statement(), 1..4).new_tree(&mut runner).unwrap().current();
        let text = format!("{START}{}\nserve \"$A\" $B \"${{L[@]}}\"\n", statements.join("\n"));
        let mut bash = Command::new("bash");
        bash.env("TP", "4").arg("-c").arg(format!("serve() {{ printf '%s\\n' \"$@\"; }}\n{text}"));
        let printed = String::from_utf8(bash.output().unwrap().stdout).unwrap();

        let found = calls(&Script::parse(Source::new("run.sh", &*text)), &Job, |words| words[0].as_str() == "serve");
        let [call] = &found[..] else { panic!("{} calls in\n{text}", found.len()) };
        let known: Vec<&str> = call.words[1..].iter().filter_map(Text::known).collect();
        if known.len() + 1 == call.words.len() {
            settled += 1;
            assert_eq!(known, Vec::from_iter(printed.lines()), "{text}");
        }
        let mut passed = printed.lines();
        assert!(known.iter().all(|word| passed.any(|it| it == *word)), "{known:?} are not all in {printed:?}:\n{text}");
    }
    assert!((150..300).contains(&settled), "{settled} scripts were settled");
}
