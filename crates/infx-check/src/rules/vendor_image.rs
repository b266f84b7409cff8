use infx_config::Entry;
use infx_config::image::Reference;
use infx_source::suggest::quoted_list;
use infx_source::{Diagnostic, wildcard};

use crate::change::Change;

rule! {
    /// A new or changed vLLM or SGLang entry uses an image that is not the engine's own.
    ///
    /// A vendor's build may carry changes that the engine's users cannot get.
    ///
    /// Use the engine's image, or waive this with the reason, such as new hardware. The engines' repositories are
    /// `checks.engine-images` in `infx.yaml`: by default `vllm/*` and `lmsysorg/*` on Docker Hub.
    "vendor-image", Warning, Change(check)
}

fn check(change: &Change<'_>) -> Vec<Diagnostic> {
    let to_run = change.diff.keys.iter().filter(|changed| !changed.scenarios_to_run().is_empty());
    to_run.filter_map(|changed| judge(change, change.head.repository().entry(&changed.key)?)).collect()
}

fn judge(change: &Change<'_>, entry: &Entry) -> Option<Diagnostic> {
    let engines = &change.head.repository().settings().checks.engine_images;
    let (engine, own) = entry.framework.split('-').find_map(|word| engines.get_key_value(word))?;
    let image: Reference = entry.image.parse().ok()?;
    let full = format!("{}/{}", image.registry(), image.repository());
    let short = full.strip_prefix("docker.io/").unwrap_or(&full);
    let is_own = own.iter().any(|pattern| wildcard::matches(pattern, short) || wildcard::matches(pattern, &full));
    (!is_own).then(|| {
        RULE.about(
            entry,
            entry.place.location_of(&["image"]),
            format!("`{short}` is not one of {engine}'s own repositories"),
        )
        .with_help(format!("use an image from {}, or waive this with the reason", quoted_list(own)))
    })
}
