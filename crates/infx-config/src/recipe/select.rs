//! From a selector to the variants that srt-slurm submits.

use infx_source::suggest::{did_you_mean, quoted_list};
use infx_source::yaml::{Node, Value};

use super::Variant;

pub(super) const BASE: &str = "base";
const OVERRIDE: &str = "override_";
const ZIP: &str = "zip_override_";

/// The most variants that binding tries for one reference. Real files have tens.
const MAX_VARIANTS: usize = 2048;

/// A selector that picks no job.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text names its fields")]
pub enum SelectorError {
    /// The recipe has no `base`, so `selector` has nothing to choose from.
    #[error("the recipe has no `base`, so there is no variant `{selector}`")]
    NoVariants { selector: String },
    /// `selector` matches none of the `known` sections.
    #[error("the recipe has no variant `{selector}`")]
    Unknown { selector: String, known: Vec<String> },
    /// The zip `group` makes `count` variants, and `index` is beyond them.
    #[error("`{group}` has no variant {index}: it makes {count}, counted from 0")]
    OutOfRange { group: String, index: usize, count: usize },
    /// The lists of the zip `group` have the lengths `one` and `other`.
    #[error("`{group}` zips a list of {one} with a list of {other}")]
    Ragged { group: String, one: usize, other: usize },
    /// The zip `group` has no list, or an empty one.
    #[error("`{group}` has nothing to zip: it has no list, or an empty one")]
    NothingToZip { group: String },
    /// The selector makes more variants than `limit`.
    #[error("the recipe has more variants than the limit of {limit}")]
    TooMany { limit: usize },
}

impl SelectorError {
    /// What to type instead.
    pub fn help(&self) -> Option<String> {
        match self {
            Self::NoVariants { .. } => Some("remove the colon and what follows it".to_owned()),
            Self::Unknown { selector, known } => did_you_mean(selector, known.iter().map(String::as_str))
                .or_else(|| Some(format!("it has {}", quoted_list(known)))),
            Self::OutOfRange { .. } => None,
            Self::Ragged { .. } => Some("give every list one value, or one for each variant".to_owned()),
            Self::NothingToZip { .. } => Some("list the values of each variant, or make it an `override_`".to_owned()),
            Self::TooMany { .. } => Some("split it, or select fewer".to_owned()),
        }
    }

    /// The block that is at fault, if it is one.
    pub(super) fn group(&self) -> Option<&str> {
        match self {
            Self::OutOfRange { group, .. } | Self::Ragged { group, .. } | Self::NothingToZip { group } => Some(group),
            _ => None,
        }
    }
}

/// Whether `text` has the form of an `srt-recipe`'s selector.
pub(crate) fn is_selector(text: &str) -> bool {
    let (block, index) = split_index(text);
    let Some(name) = block.strip_prefix(OVERRIDE).or_else(|| block.strip_prefix(ZIP)) else { return text == BASE };
    let is_pattern = name.contains(['*', '?']);
    let is_name = !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || "_-*?".contains(letter));
    is_name && if block.starts_with(ZIP) { is_pattern != index.is_some() } else { true }
}

/// The override blocks, by name.
pub(super) fn sections(root: Node<'_>) -> impl Iterator<Item = (&str, Node<'_>)> {
    let blocks = root.entries().map(|(name, section)| (name.text(), section));
    blocks.filter(|(name, _)| name.starts_with(OVERRIDE) || name.starts_with(ZIP))
}

/// The override blocks that `wanted` names: at least one, with the plain ones first.
///
/// Inferred: upstream's code for a pattern was not seen. It is taken to mean the blocks that it matches, never `base`.
fn matching<'a>(root: Node<'a>, wanted: &str) -> Result<Vec<(&'a str, Node<'a>)>, SelectorError> {
    let mut found = if wanted.contains(['*', '?', '[']) {
        // To fnmatch, a run of stars is one star.
        let mut letters = Vec::from_iter(wanted.chars());
        letters.dedup_by(|next, previous| (*previous, *next) == ('*', '*'));
        let pattern = glob::Pattern::new(&String::from_iter(letters)).ok();
        Vec::from_iter(sections(root).filter(|(name, _)| pattern.as_ref().is_some_and(|it| it.matches(name))))
    } else {
        Vec::from_iter(sections(root).find(|(name, _)| *name == wanted))
    };
    if found.is_empty() {
        let known = std::iter::once(BASE).chain(sections(root).map(|(name, _)| name)).map(str::to_owned).collect();
        return Err(SelectorError::Unknown { selector: wanted.to_owned(), known });
    }
    found.sort_by_key(|(name, _)| name.starts_with(ZIP));
    Ok(found)
}

pub(super) fn variants<'a>(root: Node<'a>, selector: Option<&str>) -> Result<Vec<Variant<'a>>, SelectorError> {
    let base = match (root.get(BASE), selector) {
        (None, None) => return Ok(vec![Variant::plain(root, root)]),
        (None, Some(selector)) => return Err(SelectorError::NoVariants { selector: selector.to_owned() }),
        (Some(base), Some(BASE)) => return Ok(vec![Variant::plain(root, base)]),
        (Some(base), _) => Variant::plain(root, base),
    };
    let (wanted, index) = split_index(selector.unwrap_or("*"));
    let mut found = Vec::new();
    for block @ (name, section) in matching(root, wanted)? {
        if name.starts_with(ZIP) {
            found.extend(zip_indices(name, section, index)?.map(|at| base.overridden(block, Some(at))));
        } else {
            found.push(base.overridden(block, None));
        }
    }
    if found.is_empty() { Err(SelectorError::NothingToZip { group: wanted.to_owned() }) } else { Ok(found) }
}

/// Like [`variants`], with what edition 2026-11 adds: every selected zip block has lists, and none is empty.
pub(super) fn strict_variants<'a>(root: Node<'a>, selector: Option<&str>) -> Result<Vec<Variant<'a>>, SelectorError> {
    if root.get(BASE).is_some() && selector != Some(BASE) {
        let zips = matching(root, split_index(selector.unwrap_or("*")).0)?.into_iter();
        let is_bare = |section| list_lengths(section).into_iter().min().unwrap_or(0) == 0;
        if let Some((name, _)) = zips.filter(|(name, _)| name.starts_with(ZIP)).find(|(_, section)| is_bare(*section)) {
            return Err(SelectorError::NothingToZip { group: name.to_owned() });
        }
    }
    let found = variants(root, selector)?;
    if found.len() > MAX_VARIANTS { Err(SelectorError::TooMany { limit: MAX_VARIANTS }) } else { Ok(found) }
}

/// What can be said of a selector without expanding it: its blocks exist, and its index is in the longest list.
pub(super) fn check_names(root: Node<'_>, selector: &str) -> Result<(), SelectorError> {
    if root.get(BASE).is_none() || selector == BASE {
        return variants(root, Some(selector)).map(drop);
    }
    let (wanted, index) = split_index(selector);
    let (group, section) = matching(root, wanted)?[0];
    match index.map(|index| (index, list_lengths(section).into_iter().max().unwrap_or(0))) {
        Some((index, count)) if index >= count => {
            Err(SelectorError::OutOfRange { group: group.to_owned(), index, count })
        }
        _ => Ok(()),
    }
}

/// `zip_override_x[2]` as its group and index.
fn split_index(selector: &str) -> (&str, Option<usize>) {
    let indexed = || {
        let (group, index) = selector.strip_suffix(']')?.rsplit_once('[')?;
        group.starts_with(ZIP).then_some((group, Some(index.parse().ok()?)))
    };
    indexed().unwrap_or((selector, None))
}

fn zip_indices(group: &str, section: Node<'_>, index: Option<usize>) -> Result<std::ops::Range<usize>, SelectorError> {
    let mut lengths = list_lengths(section);
    lengths.retain(|&length| length != 1);
    let count = lengths.first().copied().unwrap_or(1);
    if let Some(&other) = lengths.iter().find(|&&length| length != count) {
        return Err(SelectorError::Ragged { group: group.to_owned(), one: count, other });
    }
    match index {
        Some(index) if index >= count => Err(SelectorError::OutOfRange { group: group.to_owned(), index, count }),
        Some(index) => Ok(index..index + 1),
        None => Ok(0..count),
    }
}

/// The lengths of the outermost lists.
fn list_lengths(node: Node<'_>) -> Vec<usize> {
    match node.value() {
        Value::List => vec![node.items().len()],
        _ => node.entries().flat_map(|(_, value)| list_lengths(value)).collect(),
    }
}
