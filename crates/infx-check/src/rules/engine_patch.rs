use std::collections::HashSet;
use std::num::NonZeroU64;

use infx_source::{Diagnostic, Files};

use super::file_name;
use crate::shell::{Command, Script, Word};
use crate::snapshot::{LinkedArm, Snapshot};

rule! {
    /// A script patches or reinstalls the engine, and no waiver covers it.
    ///
    /// Results are published under an image's name, and cannot be reproduced from that image if it was changed first.
    /// The rule sees `patch` and `git apply`, edits and copies into an engine's installed files, programs named for
    /// patching an engine, and `pip install` of an engine.
    ///
    /// Use an image that has the fix. Otherwise add `docs/waiver/PR.md`, named for the pull request. With
    /// `--base`, a waiver that the change adds covers its patches. To cover them afterwards too, it names the script
    /// or the config key.
    "engine-patch", Warning, State(check)
}

const WAIVER_FOLDER: &str = "docs/waiver";
const ENGINES: [&str; 8] =
    ["aiter", "amd-aiter", "atom", "sgl-kernel", "sglang", "tensorrt-llm", "tensorrt_llm", "vllm"];

fn check(snapshot: &Snapshot<'_>) -> Vec<Diagnostic> {
    let paths = snapshot.files.list(WAIVER_FOLDER).unwrap_or_default();
    let waivers: Vec<_> = paths.iter().filter_map(|path| snapshot.files.source(path).ok()).collect();
    let is_named = |name: &str| waivers.iter().any(|waiver| names(waiver.text(), name));
    let is_waived =
        |it: &LinkedArm<'_>| is_named(&it.entry.key) || it.scripts().any(|script| is_named(file_name(script.path())));

    let mut seen = HashSet::new();
    let mut findings = Vec::new();
    for it in snapshot.arms().filter(|it| !is_waived(it)) {
        for script in it.all_scripts().filter(|it| seen.insert(it.path()) && !is_named(file_name(it.path()))) {
            let Some((command, deed)) = script.commands().iter().find_map(|it| Some((it, deed(script, it)?))) else {
                continue;
            };
            let help =
                format!("use an image with the fix, or explain it in {WAIVER_FOLDER}/PR.md and name this script");
            findings.push(
                RULE.at(script.locate(&command.invocation()[0]), format!("the script {deed}"))
                    .with_related(it.entry.key_place.location(), "this key runs it")
                    .with_help(help),
            );
        }
    }
    findings
}

/// Whether the change adds a waiver that is named for a pull request: for this one, if its number is known.
pub(crate) fn is_waived_by_change(base: &dyn Files, head: &dyn Files, pr_number: Option<NonZeroU64>) -> bool {
    let number_of = |path: &str| file_name(path).strip_suffix(".md")?.parse::<NonZeroU64>().ok();
    let paths = head.list(WAIVER_FOLDER).unwrap_or_default();
    let mut added = paths.iter().filter(|path| !base.exists(path)).filter_map(|path| number_of(path));
    added.any(|number| pr_number.is_none_or(|own| own == number))
}

/// Whether `name` stands in `text` whole, and not as the start of a longer key.
fn names(text: &str, name: &str) -> bool {
    let is_part = |character: char| character.is_alphanumeric() || matches!(character, '-' | '_');
    text.match_indices(name)
        .any(|(at, _)| !text[..at].ends_with(is_part) && !text[at + name.len()..].starts_with(is_part))
}

fn deed(script: &Script, command: &Command) -> Option<&'static str> {
    let arguments = command.arguments();
    let has = |text: &str| arguments.iter().any(|word| word.text == text);
    let is_engine_file = |word: &Word| is_in_engine(&script.expand(word));
    let program = command.program();
    match program {
        "patch" => Some("applies a patch"),
        "git" if has("apply") || has("cherry-pick") => Some("applies a patch"),
        "sed" | "perl" if arguments.iter().any(edits_in_place) && arguments.iter().any(is_engine_file) => {
            Some("edits the engine's files")
        }
        "cp" | "mv" | "tee" if arguments.last().is_some_and(is_engine_file) => Some("overwrites the engine's files"),
        _ if command.output().is_some_and(is_engine_file) && matches!(program, "cat" | "echo" | "printf") => {
            Some("overwrites the engine's files")
        }
        _ if is_pip_install(command) && arguments.iter().any(|word| is_engine_package(&script.expand(word))) => {
            Some("reinstalls the engine")
        }
        _ if program.starts_with("python") && arguments.iter().any(is_patcher) => Some("runs a patch for the engine"),
        _ if program.starts_with("python") && rewrites_engine(command.input()) => Some("edits the engine's files"),
        _ => None,
    }
}

fn edits_in_place(word: &Word) -> bool {
    ["-i", "-pi", "-Ei", "-ri", "--in-place"].iter().any(|flag| word.text.starts_with(flag))
}

fn is_in_engine(path: &str) -> bool {
    let after_packages = path.split("-packages/").skip(1).map(|rest| rest.split('/').next().unwrap_or(rest));
    let is_source = path.ends_with(".py") && path.split('/').any(|name| ENGINES.contains(&name));
    let asks_python = path.split("import ").skip(1).any(|rest| ENGINES.iter().any(|engine| names(rest, engine)));
    is_source
        || asks_python
        || path.contains("/sgl-workspace/")
        || after_packages.into_iter().any(|name| ENGINES.contains(&name))
}

fn is_pip_install(command: &Command) -> bool {
    let words = || command.invocation().iter().map(Word::file_name);
    command.program().ends_with("pip_install")
        || (words().any(|word| word.starts_with("pip"))
            && words().any(|word| word == "install")
            && !command.is_message())
}

/// `vllm==0.11`, `sglang[all]`, `git+https://…/vllm.git@main` or `…/vllm-0.11-cp312.whl`, but not `vllm-router`.
fn is_engine_package(requirement: &str) -> bool {
    let name = requirement.split(['=', '<', '>', '~', '[', '@', ' ']).next().unwrap_or_default();
    let name = file_name(name).trim_end_matches(".git");
    let name = if name.ends_with(".whl") { name.split('-').next().unwrap_or(name) } else { name };
    ENGINES.contains(&name)
}

fn is_patcher(word: &Word) -> bool {
    let name = word.file_name();
    name.ends_with(".py") && name.contains("patch") && name.split(['_', '.']).any(|part| ENGINES.contains(&part))
}

fn rewrites_engine(python: &str) -> bool {
    let writes = ["write_text(", ".write("].iter().any(|call| python.contains(call)) && python.contains(".replace(");
    writes && ENGINES.iter().any(|engine| names(python, engine))
}
