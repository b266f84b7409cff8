use infx_config::{Entry, Label};
use infx_source::Diagnostic;

use crate::change::Change;

rule! {
    /// A new entry of another framework comes before any vLLM or SGLang entry for its model and hardware.
    ///
    /// A vendor's stack, Dynamo included, is published beside the open engines and not in their place.
    ///
    /// Add a `vllm` or `sglang` entry with the same `model-prefix` and hardware first, or waive this with the reason.
    "engine-first", Warning, Change(check)
}

fn check(change: &Change<'_>) -> Vec<Diagnostic> {
    let entries = change.head.repository().entries();
    let is_new =
        |entry: &&Entry| change.base.repository().entry(&entry.key).is_none() && !change.base.may_hide(&entry.key);
    let has_engine = |new: &Entry| {
        entries
            .iter()
            .any(|it| is_open_engine(it) && it.model_prefix == new.model_prefix && hardware(it) == hardware(new))
    };
    let describe = |entry: &Entry| {
        let message =
            format!("there is no vLLM or SGLang entry for `{}` on `{}` yet", entry.model_prefix, hardware(entry));
        RULE.about(entry, entry.place.location_of(&["framework"]), message)
            .with_help("add one first, or waive this with the reason")
    };
    entries.iter().filter(is_new).filter(|entry| !has_engine(entry)).map(describe).collect()
}

fn is_open_engine(entry: &Entry) -> bool {
    matches!(entry.framework.trim_end_matches("-disagg"), "vllm" | "sglang")
}

fn hardware(entry: &Entry) -> &str {
    Label::new(&entry.runner).hardware()
}
