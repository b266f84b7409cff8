use std::collections::BTreeSet;

use infx_config::Entry;
use infx_source::Diagnostic;

use crate::snapshot::LinkedArm;

rule! {
    /// A script or recipe loads other weights than its entry's `model`.
    ///
    /// The result is published under the entry's model, though another quantization is another model in speed and accuracy.
    ///
    /// Load `$MODEL`, or name what is loaded in the entry. A hub id must be the entry's. A folder passes if its name has
    /// no word beyond those of the model, its prefix and its precision, or neither a digit nor a quantization, as in `/model`.
    "other-weights", Warning, Arm(check)
}

/// The quantizations whose names have no digit.
const QUANTIZATIONS: [&str; 4] = ["awq", "bnb", "gguf", "gptq"];

fn check(it: LinkedArm<'_>) -> Vec<Diagnostic> {
    let loaded = it.jobs().flat_map(|job| &job.groups).filter_map(|group| group.server.weights.as_ref());
    let describe = |weights: &crate::serving::Fact<String>| {
        let message = format!("the server loads `{}`, but the entry says `{}`", weights.value, it.entry.model);
        RULE.about(it.entry, weights.location.clone(), message)
            .with_related(it.entry.place.location_of(&["model"]), "results are published under this model")
            .with_help("load the entry's model, or correct `model`")
    };
    loaded.filter(|weights| are_other(&weights.value, it.entry)).map(describe).collect()
}

fn are_other(loaded: &str, entry: &Entry) -> bool {
    let (loaded, model) = (loaded.to_lowercase(), entry.model.to_lowercase());
    let folders: Vec<&str> = loaded.split('/').filter(|name| !name.is_empty()).collect();
    // The hub's cache keeps `org/name` in a folder `models--org--name`.
    let cached = folders.iter().find_map(|name| Some(name.strip_prefix("models--")?.replacen("--", "/", 1)));
    if let Some(id) = cached.or_else(|| Some(loaded.clone()).filter(|it| is_hub_id(it))).filter(|_| is_hub_id(&model)) {
        return id != model;
    }
    let names = format!("{model} {} {}", entry.model_prefix, entry.precision).to_lowercase();
    let own_name = model.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let joined = |name: &str| name.replace(|it: char| !it.is_alphanumeric(), "");
    folders.last().is_some_and(|name| names_weights(name) && !words(name).is_subset(&words(&names)))
        && !folders.iter().any(|name| joined(name) == joined(own_name))
}

fn is_hub_id(text: &str) -> bool {
    !text.starts_with(['/', '.', '~', '…']) && text.matches('/').count() == 1 && !text.starts_with("models/")
}

fn names_weights(folder: &str) -> bool {
    folder.contains(|it: char| it.is_ascii_digit()) || words(folder).iter().any(|word| QUANTIZATIONS.contains(word))
}

fn words(text: &str) -> BTreeSet<&str> {
    text.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
}
