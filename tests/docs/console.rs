//! Runs a page's `console` blocks, in order and in one shell, in a git repository made from `fixtures/demo`.
//!
//! A command must exit 0, or N if it ends in the comment `# exits N`. The lines under it must appear in its
//! output, in that order. Spacing is free, and `...` stands for any text.

use std::fs;

use crate::assert_no_faults;
use crate::page::Page;
use crate::support::{Ran, Sandbox};

struct Step {
    line: usize,
    command: String,
    shown: Vec<String>,
}

impl Step {
    fn expected_code(&self) -> &str {
        let comment = self.command.rsplit_once("# exits ").map_or("0", |(_, comment)| comment);
        comment.split(|c: char| !c.is_ascii_digit()).next().unwrap()
    }

    fn fault(&self, code: &str, output: &str) -> Option<String> {
        if code != self.expected_code() {
            return Some(format!("exits {code}, not {}", self.expected_code()));
        }
        let output = single_spaced(output);
        let mut rest = output.as_str();
        for piece in self.shown.iter().flat_map(|line| line.split("...")).map(single_spaced) {
            match rest.split_once(&piece) {
                Some((_, after)) => rest = after,
                None => return Some(format!("does not print {piece:?}")),
            }
        }
        None
    }
}

fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn steps(page: &Page) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    for (number, line) in page.blocks_of("console").flat_map(|block| &block.lines) {
        match (line.strip_prefix("$ "), steps.last_mut()) {
            (Some(command), _) => steps.push(Step { line: *number, command: command.to_owned(), shown: Vec::new() }),
            (None, Some(step)) if step.command.ends_with(['\\', '|']) => step.command += &format!("\n{line}"),
            (None, Some(step)) => step.shown.push(line.clone()),
            (None, None) => panic!("{}:{number}: a console block starts with `$ `", page.name),
        }
    }
    steps
}

/// The first step that goes wrong. Later ones may depend on it.
fn first_fault(page: &Page) -> Option<String> {
    let steps = Some(steps(page)).filter(|steps| !steps.is_empty())?;
    // A page may write beside the repository, as in `--out ../sweep`.
    let (home, demo) = (Sandbox::empty(), Sandbox::copy_of("fixtures/demo").with_git());
    fs::rename(demo.root(), home.path("demo")).unwrap();
    fs::rename(Sandbox::copy_of("fixtures/results").root(), home.path("results")).unwrap();
    fs::rename(Sandbox::copy_of("fixtures/november").with_git().root(), home.path("november")).unwrap();
    let mut script = "cd demo; set -o pipefail; trap 'kill $(jobs -p)' EXIT\n".to_owned();
    for Step { line, command, .. } in &steps {
        script += &format!("{{ {command}\n}} >~/{line}.output 2>&1; echo -n $? >~/{line}.code\n");
    }
    let shell = Ran::of(home.command("bash").env("HOME", home.root()).args(["-c", &script]));
    steps.iter().find_map(|step| {
        let read = |kind| fs::read_to_string(home.path(&format!("{}.{kind}", step.line)));
        let (code, output) = (read("code").unwrap_or("early".into()), read("output").unwrap_or(shell.stderr.clone()));
        Some(format!("{}:{}: `{}` {}:\n{output}", page.name, step.line, step.command, step.fault(&code, &output)?))
    })
}

#[test]
fn every_console_block_runs_as_shown() {
    let pages = Page::all();
    assert!(pages.iter().flat_map(steps).count() > 10);
    assert_no_faults(pages.iter().filter_map(first_fault));
}

#[test]
fn a_wrong_exit_code_or_output_is_noticed() {
    let fault = |block: &str| first_fault(&Page::parse("page.md", &format!("```console\n{block}\n```\n")));
    assert_eq!(fault("$ A=1\n$ echo $A \\\n  two three\n1 ... three\n$ false  # exits 1, as it should"), None);
    assert!(fault("$ true\n$ false | cat").unwrap().starts_with("page.md:3: `false | cat` exits 1, not 0"));
    assert!(fault("$ true  # exits 1").unwrap().contains("exits 0, not 1"));
    assert!(fault("$ echo one two\ntwo\none").unwrap().contains("does not print \"one\""));
}
