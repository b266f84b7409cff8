use std::collections::HashSet;

use infx_config::recipe::Role;
use infx_source::suggest::quoted_list;
use infx_source::{Diagnostic, Location};

use crate::shell::Script;
use crate::snapshot::Snapshot;

rule! {
    /// A script or recipe changes the model's architecture.
    ///
    /// `--hf-overrides` and `--json-model-override-args` rewrite the model's own config. Skipping layers or experts
    /// that way gives a faster model, and not the one that is named.
    ///
    /// Remove the override, or waive it with the reason that the model supports it. Fields that only extend the context
    /// length, such as `rope_scaling` and `max_position_embeddings`, are accepted.
    "model-override", Warning, State(check)
}

const FLAGS: [&str; 2] = ["hf-overrides", "json-model-override-args"];

/// Fields that extend the context, and those that merely hold other fields.
const HARMLESS: [&str; 8] = [
    "context_length",
    "language_config",
    "max_model_len",
    "max_position_embeddings",
    "max_seq_len",
    "model_max_length",
    "original_max_position_embeddings",
    "text_config",
];

fn check(snapshot: &Snapshot<'_>) -> Vec<Diagnostic> {
    let mut seen = HashSet::new();
    let mut findings = Vec::new();
    for it in snapshot.arms() {
        let mut overrides: Vec<_> = it.all_scripts().filter(|it| seen.insert(it.path())).flat_map(in_script).collect();
        let arguments =
            it.variants().flat_map(|(_, variant)| Role::all().map(move |role| variant.arguments(role))).flatten();
        for (name, value) in arguments {
            let json = dotted(name.text()).or_else(|| is_flag(name.text()).then(|| value.text().to_owned()));
            overrides.extend(json.map(|json| (json, name.location())));
        }
        for (json, place) in overrides {
            let fields = changed_fields(&json);
            if !fields.is_empty() && findings.iter().all(|found: &Diagnostic| found.location != place) {
                findings.push(
                    RULE.at(place, format!("this overrides the model's {}", quoted_list(fields)))
                        .with_related(it.entry.key_place.location(), "this key runs it")
                        .with_help("serve the model as it was published"),
                );
            }
        }
    }
    findings
}

fn is_flag(name: &str) -> bool {
    FLAGS.iter().any(|flag| name.split(['-', '_']).eq(flag.split('-')))
}

/// vLLM's `hf-overrides.a.b`, as the start of the JSON that it stands for.
fn dotted(name: &str) -> Option<String> {
    let (_, route) = name.split_once('.').filter(|(flag, _)| is_flag(flag))?;
    Some(route.split('.').flat_map(|field| ["{\"", field, "\":"]).collect())
}

fn in_script(script: &Script) -> Vec<(String, Location)> {
    let mut found = Vec::new();
    if !script.source().text().contains("override") {
        return found;
    }
    for command in script.commands().iter().filter(|command| !command.is_message()) {
        for (index, word) in command.words().enumerate() {
            // The flag may be a word, or part of a string of flags.
            let mut flags = word.text.split("--").skip(1).map(|rest| rest.split_once(['=', ' ']).unwrap_or((rest, "")));
            found.extend(flags.clone().filter_map(|(name, _)| dotted(name)).map(|json| (json, script.locate(word))));
            let Some((_, attached)) = flags.find(|(name, _)| is_flag(name)) else { continue };
            let holder = command.words().nth(index + 1).filter(|_| attached.is_empty()).unwrap_or(word);
            found.push((script.expand(holder), script.locate(word)));
        }
    }
    found
}

/// The fields that some JSON sets, apart from the harmless. It may have variables in it, so it is not parsed.
fn changed_fields(json: &str) -> Vec<&str> {
    let parts: Vec<&str> = json.split('"').collect();
    let mut fields = Vec::new();
    let (mut depth, mut rope_depth) = (0_isize, None);
    for pair in parts.windows(2) {
        depth += pair[0].chars().map(|it| isize::from(it == '{') - isize::from(it == '}')).sum::<isize>();
        let name = pair[0].trim_end_matches('\\');
        if !pair[1].trim_start().starts_with(':') || rope_depth.is_some_and(|outer| depth > outer) {
            continue;
        }
        rope_depth = name.starts_with("rope_").then_some(depth);
        fields.extend(Some(name).filter(|name| rope_depth.is_none() && !HARMLESS.contains(name)));
    }
    fields
}
