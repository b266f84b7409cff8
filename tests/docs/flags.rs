//! Keeps `docs/commands.md` the same as what `--help` says.

use std::collections::HashMap;
use std::fmt::Write;

use crate::help::{BINARIES, Help};
use crate::support::assert_fresh;

const INTRODUCTION: &str = "\
# Commands and flags

This page is generated from `--help`, which has more detail and examples. A flag that several commands share is
described at the first of them. Every binary also takes `-v`, `--version` and `completions SHELL`.
";

#[test]
fn the_page_of_commands_is_fresh() {
    let (mut page, mut described) = (INTRODUCTION.to_owned(), HashMap::new());
    for command in BINARIES.iter().flat_map(Help::family).filter(|command| command.name() != "completions") {
        let (level, about) = ("#".repeat(command.words.len() + 1), command.text.split("\n\n").next().unwrap());
        write!(
            page,
            "\n{level} `{}`\n\n{}.\n",
            command.words.join(" "),
            about.replace('\n', " ").trim_end_matches('.')
        )
        .unwrap();

        let flags = command.flags().into_iter().filter(|flag| !["--help", "--version", "-v"].contains(&flag.name()));
        let (new, shared): (Vec<_>, Vec<_>) = flags.partition(|flag| !described.contains_key(flag));
        described.extend(new.iter().map(|flag| (flag.clone(), command.words.join("-"))));
        if !new.is_empty() {
            page += "\n|Flag|Meaning|\n|---|---|\n";
        }
        for flag in &new {
            let [usage, meaning] = [&flag.usage, &flag.meaning].map(|text| text.replace('|', "\\|"));
            writeln!(page, "|`{usage}`|{}|", meaning.replace('<', "&lt;")).unwrap();
        }
        if !shared.is_empty() {
            // Flags of one name can differ, so each links to its own description.
            let names: Vec<_> =
                shared.iter().map(|flag| format!("[`{}`](#{})", flag.name(), described[flag])).collect();
            writeln!(page, "\nAs above: {}.", names.join(", ")).unwrap();
        }
    }
    assert!(described.len() > 100, "the layout of --help has changed");
    assert_fresh("docs/commands.md", &page);
}
