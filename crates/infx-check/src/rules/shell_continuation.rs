use std::collections::HashSet;

use infx_source::Diagnostic;
use infx_source::suggest::excerpt;

use crate::shell::{Command, Script, Word};
use crate::snapshot::Snapshot;

rule! {
    /// A command that spans lines is broken.
    ///
    /// A blank or a comment after a trailing `\` ends the command there, and so does a missing `\`: the flags below are
    /// lost. A stray word among the benchmark client's flags makes the client refuse to run, after the server has
    /// loaded.
    ///
    /// End every line but the last with `\` alone, and remove the stray word. Only scripts that are in use are read.
    "shell-continuation", Error, State(check)
}

/// The client's flags that take no value.
const SWITCHES: [&str; 6] =
    ["--disable-tqdm", "--dsv4", "--ignore-eos", "--save-result", "--trust-remote-code", "--use-chat-template"];

/// The client's flags that take several.
const LISTS: [&str; 3] = ["--goodput", "--lora-modules", "--metadata"];

fn check(snapshot: &Snapshot<'_>) -> Vec<Diagnostic> {
    snapshot.store.scripts().flat_map(judge).collect()
}

fn judge(script: &Script) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    if let Some(at) = script.source().text().find("\\\r\n") {
        let finding =
            RULE.at(script.source().at(at..at + 1), "the file has CRLF line ends, so no `\\` continues a line");
        findings.push(finding.with_help("save it with LF line ends"));
    }
    let mut cut_off_lines = HashSet::new();
    for place in script.broken_continuations() {
        cut_off_lines.insert(place.line() + 1);
        let finding = RULE.at(place, "a blank follows `\\`, so the command ends here");
        findings.push(finding.with_help("make `\\` the last character of the line"));
    }
    for command in script.commands() {
        let flag = command.invocation().first().filter(|word| is_long_flag(word));
        if let Some(flag) = flag.filter(|word| !cut_off_lines.contains(&script.locate(word).line())) {
            let finding = RULE.at(script.locate(flag), format!("`{}` is run as a command", excerpt(&flag.text)));
            findings.push(finding.with_help("end the line before it with `\\`, and put no comment between them"));
        }
        for word in stray_words(command) {
            let message =
                format!("`{}` is neither a flag of the benchmark client nor a flag's value", excerpt(&word.text));
            findings.push(RULE.at(script.locate(word), message).with_help("remove it"));
        }
    }
    findings
}

fn is_long_flag(word: &Word) -> bool {
    word.text.strip_prefix("--").is_some_and(|name| name.starts_with(|first: char| first.is_ascii_alphabetic()))
}

fn stray_words(command: &Command) -> Vec<&Word> {
    let mut strays = Vec::new();
    let mut values_left = 0_usize;
    for word in command.benchmark_client().unwrap_or_default().iter().skip(1) {
        let text = word.text.as_str();
        if is_long_flag(word) {
            values_left = if LISTS.contains(&text) {
                usize::MAX
            } else {
                usize::from(!SWITCHES.contains(&text) && !text.contains('='))
            };
        } else if values_left > 0 {
            values_left -= 1;
        } else if word.text.trim().is_empty() {
            // The blank of a broken continuation.
        } else if word.is_literal() {
            strays.push(word);
        } else {
            // A variable may hold a flag, whose value follows.
            values_left = 1;
        }
    }
    strays
}
