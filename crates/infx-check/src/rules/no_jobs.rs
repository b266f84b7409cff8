use std::collections::BTreeSet;

use infx_changelog::Added;
use infx_matrix::Row;
use infx_source::Diagnostic;
use infx_source::suggest::quoted_list;

use crate::change::Change;

rule! {
    /// A new changelog entry schedules nothing, or its rows land in a bucket that no workflow reads.
    ///
    /// The sweep passes without running a job, and the change is merged as if it had been measured.
    ///
    /// Check the entry's `scenario-type` and eval fields against its keys. The buckets that a workflow reads are
    /// `checks.buckets` in `infx.yaml`. Without that, InferenceX's workflows read every named sequence length, and any other
    /// repository runs all lengths. `agentic` is always read.
    "no-jobs", Error, Change(check)
}

/// InferenceX's workflow, and the files that it plans from.
const INFERENCEX_SWEEP: [&str; 3] =
    [".github/workflows/run-sweep.yml", "configs/amd-master.yaml", "configs/nvidia-master.yaml"];

fn check(change: &Change<'_>) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    for added in change.added().iter().filter(|added| is_sound(change, added)) {
        match change.planner.rows_of(added.entry()) {
            Ok(rows) if rows.is_empty() => findings.push(selects_nothing(added)),
            Ok(rows) => findings.extend(rows.iter().filter_map(|row| in_unread_bucket(change, added, row))),
            Err(_) => {}
        }
    }
    findings
}

/// A key that is unknown or broken has its own finding.
fn is_sound(change: &Change<'_>, added: &Added) -> bool {
    change.planner.check_entries(std::slice::from_ref(added)).is_empty()
        && !added.patterns().any(|(pattern, _)| change.head.may_hide(pattern))
        && !added.entry().configs(change.head.repository()).is_empty()
}

fn selects_nothing(added: &Added) -> Diagnostic {
    let entry = added.entry();
    let evals =
        [("evals-only", entry.evals_only), ("all-evals", entry.all_evals)].into_iter().find(|(_, is_set)| *is_set);
    let (field, help) = match evals {
        Some((field, _)) => {
            (field, "evals run on agentic arms, and at 8192/1024 from concurrency 16: its keys have none")
        }
        None => ("scenario-type", "its keys have no scenario of this type"),
    };
    RULE.at(added.field_location(field), "the entry selects no job").with_help(help)
}

fn in_unread_bucket(change: &Change<'_>, added: &Added, row: &Row) -> Option<Diagnostic> {
    // Where recipes are bound, planning reports these rows as `plan-bucket`.
    if change.head.binds_recipes() {
        return None;
    }
    let settings = change.head.repository().settings();
    let bucket = settings.seq_len_name(row.deployment.lengths().filter(|_| !row.is_eval_only())?);
    let read: BTreeSet<&String> = match &settings.checks.buckets {
        Some(buckets) => buckets.iter().collect(),
        None if INFERENCEX_SWEEP.iter().any(|path| change.head.files.exists(path)) => {
            settings.seq_lens.keys().collect()
        }
        None => return None,
    };
    let origin = row.origin.as_ref().filter(|_| !read.contains(&bucket))?;
    let finding = RULE
        .at(added.field_location("config-keys"), format!("its `{bucket}` rows land in a bucket that no workflow reads"))
        .with_subject(&origin.key)
        .with_related(origin.arm.location(), "this arm would not run")
        .with_help(format!(
            "the buckets are {}; if a workflow reads this one too, add it to `checks.buckets`",
            quoted_list(read)
        ));
    Some(finding)
}
