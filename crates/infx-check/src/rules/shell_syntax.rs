use infx_source::{Diagnostic, Severity};

use super::graded;
use crate::shell::{Script, SyntaxErrorKind};
use crate::snapshot::Snapshot;

rule! {
    /// A script that is in use is not valid bash.
    ///
    /// Bash reads a script as it runs it, so the job may fail only after the server has loaded. What such a script serves
    /// is not judged.
    ///
    /// Mend it; `bash -n FILE` tells the same. The grammar lacks a few rare forms of bash, so text that it cannot read for
    /// no clear cause is a warning.
    "shell-syntax", Error, State(check)
}

fn check(snapshot: &Snapshot<'_>) -> Vec<Diagnostic> {
    snapshot.store.scripts().filter_map(judge).collect()
}

fn judge(script: &Script) -> Option<Diagnostic> {
    let error = script.syntax_error()?;
    let finding = RULE.at(script.source().at(error.span.clone()), error.kind.to_string());
    let finding = finding.with_help(format!("`bash -n {}` shows where bash stops", script.path()));
    Some(if error.kind == SyntaxErrorKind::Unreadable { graded(Severity::Warning, finding) } else { finding })
}
