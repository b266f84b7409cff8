//! What `docs/conventions.md` says of every binary.

use crate::assert_no_faults;
use crate::help::{BINARIES, Help};
use crate::support::{Ran, Sandbox};

#[test]
fn every_binary_gives_its_name_and_version() {
    assert_eq!(BINARIES.len(), 8);
    for name in BINARIES.iter().map(Help::name) {
        let ran = Sandbox::empty().run(&format!("{name} --version")).exits(0);
        assert_eq!(ran.stdout, format!("{name} {}\n", env!("CARGO_PKG_VERSION")));
    }
}

#[test]
fn completions_know_every_subcommand() {
    let sandbox = Sandbox::empty();
    for binary in BINARIES.iter() {
        for shell in ["zsh", "fish", "bash"] {
            let script = sandbox.run(&format!("{} completions {shell}", binary.name())).exits(0).stdout;
            assert!(binary.family().iter().all(|command| script.contains(command.name())), "{script}");
            sandbox.write(shell, script);
        }
        Ran::of(sandbox.command("bash").args(["-c", "source ./bash && complete -p $0", binary.name()])).exits(0);
    }
}

#[test]
fn every_help_has_an_example_of_its_own_command() {
    let shows_itself = |help: &Help| help.examples().is_some_and(|text| text.contains(&help.words.join(" ")));
    let lacking = BINARIES.iter().flat_map(Help::family).filter(|help| !shows_itself(help));
    assert_no_faults(lacking.map(|help| format!("`{} --help` has no example of it", help.words.join(" "))));
}

#[test]
fn no_example_is_so_long_that_help_breaks_it() {
    let examples = BINARIES.iter().flat_map(Help::family).filter_map(Help::examples);
    let lines = examples.flat_map(|text| text.split("\n\n").next().unwrap().lines().skip(1));
    assert_no_faults(
        lines.filter(|line| !line.starts_with("  ")).map(|line| format!("a pasted example ends before {line:?}")),
    );
}

#[test]
fn bad_usage_exits_2_and_prints_no_result() {
    let sandbox = Sandbox::empty();
    let flags = BINARIES.iter().flat_map(Help::family).map(|help| (help, "--no-such-flag"));
    for (help, mistake) in flags.chain(BINARIES.iter().map(|help| (help, "no-such-command"))) {
        let ran = sandbox.run(&format!("{} {mistake}", help.words.join(" "))).exits(2).reports(mistake);
        assert_eq!(ran.stdout, "");
    }
}
