use indexmap::IndexSet;
use infx_changelog::Added;
use infx_config::Entry;
use infx_config::image::Reference;
use infx_source::suggest::quoted_list;
use infx_source::{Diagnostic, Location};

use crate::change::Change;

rule! {
    /// A new changelog entry names a tag of a key's image repository, and none names the tag that the key uses.
    ///
    /// This is what is left when an image is changed again during review. The changelog is published with the results,
    /// and cannot be corrected once merged.
    ///
    /// Name the tag in use. The earlier tag may stand beside it. A tag is known by its repository's name before
    /// it, or by being of the same line as the one in use, as `v1.2.0-cu130` is of `v1.3.0-cu130`.
    "changelog-image", Warning, Change(check)
}

fn check(change: &Change<'_>) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    for added in change.added() {
        let entries = added.entry().configs(change.head.repository());
        let judged = entries.iter().filter_map(|entry| Some((entry, judge(added, entry, &entries)?)));
        findings.extend(judged.filter(|(entry, _)| !is_tag_named(change, entry)).map(|(_, finding)| finding));
    }
    findings
}

/// Whether any new entry for the key names the tag in use.
fn is_tag_named(change: &Change<'_>, entry: &Entry) -> bool {
    let image = entry.image.parse::<Reference>().ok();
    let Some(tag) = image.as_ref().and_then(Reference::tag) else { return false };
    let names_tag =
        |added: &&Added| added.descriptions().any(|(line, _)| words(line).any(|word| has_tag(word, tag.as_str())));
    let lists_key =
        |added: &Added| added.entry().configs(change.head.repository()).iter().any(|it| it.key == entry.key);
    change.added().iter().filter(names_tag).any(lists_key)
}

fn judge(added: &Added, entry: &Entry, listed: &[&Entry]) -> Option<Diagnostic> {
    let image: Reference = entry.image.parse().ok()?;
    let tag = image.tag()?.as_str();
    // In an entry for several keys, a tag may be there for another of them.
    let is_anothers =
        |named: &Reference| listed.iter().filter_map(|it| it.image.parse().ok()).any(|it| named.agrees_with(&it));
    let named = added
        .descriptions()
        .flat_map(|(line, place)| references(line, &image).map(move |named| (named, place.clone())));
    let named: Vec<(Reference, Location)> = named.filter(|(named, _)| named.same_repository(&image)).collect();
    if named.iter().any(|(named, _)| is_anothers(named)) {
        return None;
    }
    let tags: IndexSet<&str> = named.iter().filter_map(|(named, _)| Some(named.tag()?.as_str())).collect();
    let message = format!("the description names {}, but the key runs `{tag}`", quoted_list(tags));
    let finding = RULE.about(entry, named.first()?.1.clone(), message).with_help("name the tag in use");
    Some(finding.with_related(entry.place.location_of(&["image"]), "the image in use"))
}

fn references(line: &str, image: &Reference) -> impl Iterator<Item = Reference> {
    let in_full = |word: &str| word.parse::<Reference>().ok().filter(|named| named.tag().is_some());
    words(line).filter_map(move |word| in_full(word).or_else(|| bare_tag(word, image)))
}

/// A plain version may be that of anything, so only one with a suffix is taken for a tag.
fn bare_tag(word: &str, image: &Reference) -> Option<Reference> {
    let named: Reference = format!("{}/{}:{word}", image.registry(), image.repository()).parse().ok()?;
    let has_suffix = word.split_once('-').is_some_and(|(_, suffix)| suffix.contains(char::is_alphabetic));
    (has_suffix && named.tag()?.partial_cmp(image.tag()?).is_some()).then_some(named)
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    let is_part = |character: char| character.is_ascii_alphanumeric() || "._-/:#@".contains(character);
    line.split(move |character| !is_part(character)).map(|word| word.trim_end_matches(['.', ':', '-']))
}

fn has_tag(word: &str, tag: &str) -> bool {
    word.split('@').next().and_then(|word| word.rsplit(':').next()) == Some(tag)
}
