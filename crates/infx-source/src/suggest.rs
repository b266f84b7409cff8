//! Wording that messages share: near misses, lists and counts.

use std::fmt::Display;

const LONGEST_SHOWN: usize = 120;

/// The candidate that `typed` is most likely a misspelling of, if any is near enough.
///
/// Case, and `_` against `-`, count as no distance at all.
///
/// ```
/// use infx_source::suggest::closest;
///
/// assert_eq!(closest("dp_attn", ["dp-attn", "tp"]), Some("dp-attn"));
/// assert_eq!(closest("colour", ["dp-attn", "tp"]), None);
/// ```
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    near(typed, candidates).min_by_key(|(distance, _)| *distance).map(|(_, candidate)| candidate)
}

/// The candidate that `typed` stands for beyond doubt, so that a fix may write it.
///
/// It differs only in case and in `_` against `-`, or else it is the only one near, and one letter in five differs
/// at most.
///
/// ```
/// use infx_source::suggest::certain;
///
/// assert_eq!(certain("precison", ["precision", "prefix"]), Some("precision"));
/// assert_eq!(certain("dp", ["ep"]), None);
/// assert_eq!(certain("pp-size", ["pcp-size", "dcp-size"]), None);
/// ```
pub fn certain<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let mut near = Vec::from_iter(near(typed, candidates));
    near.sort_unstable();
    match near[..] {
        [(0, _), (0, _), ..] => None,
        [(0, meant), ..] => Some(meant),
        [(distance, meant)] if distance <= 2 && distance * 5 <= meant.len() => Some(meant),
        _ => None,
    }
}

/// The candidates that are near `typed`, each with its edit distance.
fn near<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> impl Iterator<Item = (usize, &'a str)> {
    let fold = |text: &str| text.trim().to_lowercase().replace(['_', ' '], "-");
    let typed = fold(typed);
    let (length, tolerance) = (typed.len(), (typed.len() / 3).clamp(1, 8));
    candidates
        .into_iter()
        .filter(move |candidate| candidate.len().abs_diff(length) <= tolerance)
        .map(move |candidate| (strsim::osa_distance(&typed, &fold(candidate)), candidate))
        .filter(move |(distance, _)| *distance <= tolerance && *distance < length)
}

/// ``did you mean `x`?`` for the [`closest`] candidate.
pub fn did_you_mean<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    closest(typed, candidates).map(|candidate| format!("did you mean `{candidate}`?"))
}

/// The names in backticks, separated by commas.
pub fn quoted_list(names: impl IntoIterator<Item = impl Display>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

/// A count and a regular noun: `1 job`, `2 jobs`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The start of a user's text, short enough for a message and on one line.
pub fn excerpt(text: &str) -> String {
    let line = text.lines().next().unwrap_or_default();
    let shown = &line[..line.floor_char_boundary(LONGEST_SHOWN)];
    if shown.len() < text.trim_end_matches('\n').len() { format!("{shown}…") } else { shown.to_owned() }
}
