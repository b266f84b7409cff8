//! The tags of one repository, and questions about their order.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use infx_source::suggest::quoted_list;

use super::{Release, Tag};

/// The tags of one repository.
///
/// ```
/// use infx_config::image::{Tag, TagList};
///
/// let tags = TagList::from_names(["v0.9.0-cu130", "v0.10.0-cu130", "v0.11.0-cu140", "latest"]);
/// let in_use: Tag = "v0.8.5-cu130".parse()?;
/// assert_eq!(tags.newest(&in_use)?.as_str(), "v0.10.0-cu130");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TagList(BTreeMap<String, Tag>);

/// Why tags could not be put in order.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text names its fields")]
pub enum OrderError {
    /// The `tag` says nothing of its age.
    #[error("the tag `{tag}` has no release or build date, so other tags cannot be ordered against it")]
    Unordered { tag: String },
    /// The list has nothing to compare with `tag`.
    #[error("no listed tag is of the same line as `{tag}`")]
    EmptyLine { tag: String },
    /// These `tags` of one line differ in nothing that gives an order.
    #[error("the tags {} cannot be ordered: nothing in them says which is newer", quoted_list(tags))]
    Tied { tags: Vec<String> },
    /// `from` is not an earlier tag of the line of `to`.
    #[error("`{from}` is not an earlier tag of the same line as `{to}`")]
    NotEarlier { from: String, to: String },
    /// The `tag` is outside the `range`, and so is every later tag that could be taken.
    #[error("neither `{tag}` nor a later release of its line is within `{range}`")]
    OutOfRange { tag: String, range: String },
}

impl TagList {
    /// The list of those names that are valid tags.
    pub fn from_names(names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        names.into_iter().filter_map(|name| name.as_ref().parse().ok()).collect()
    }

    /// Every tag, in alphabetical order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Tag> {
        self.0.values()
    }

    /// Whether the list has this tag.
    pub fn contains(&self, tag: &Tag) -> bool {
        self.0.contains_key(tag.as_str())
    }

    /// The newest tag of `current`'s line, which is `current` itself if none is newer.
    ///
    /// A tag that names a finished release does not move to a pre-release. A dated tag does: nightly builds carry
    /// the number of the last candidate.
    pub fn newest<'a>(&'a self, current: &'a Tag) -> Result<&'a Tag, OrderError> {
        if !current.can_be_ordered() {
            return Err(OrderError::Unordered { tag: current.to_string() });
        }
        if self.iter().all(|tag| tag.partial_cmp(current).is_none()) {
            return Err(OrderError::EmptyLine { tag: current.to_string() });
        }
        let takes_prereleases = is_prerelease(current) || current.date().is_some();
        let newer = self.iter().filter(|&tag| tag > current && (takes_prereleases || !is_prerelease(tag)));
        let mut newest: Vec<&Tag> = Vec::new();
        for tag in newer {
            if !newest.iter().any(|&other| other > tag) {
                newest.retain(|&other| other.partial_cmp(tag).is_none());
                newest.push(tag);
            }
        }
        if newest.is_empty() { Ok(current) } else { most_like(current, &newest) }
    }

    /// The tags of one line that are newer than `from` and older than `to`, oldest first.
    ///
    /// Where several cannot be ordered, the one written most like `to` stands for them; a tie is an error.
    pub fn between(&self, from: &Tag, to: &Tag) -> Result<Vec<&Tag>, OrderError> {
        if let Some(tag) = [from, to].into_iter().find(|tag| !tag.can_be_ordered()) {
            return Err(OrderError::Unordered { tag: tag.to_string() });
        }
        if from.partial_cmp(to) != Some(Ordering::Less) {
            return Err(OrderError::NotEarlier { from: from.to_string(), to: to.to_string() });
        }
        let mut inside: Vec<&Tag> = self.iter().filter(|&tag| from < tag && tag < to).collect();
        inside.sort_by(|a, b| a.release().cmp(&b.release()));
        let mut ordered = Vec::new();
        for release in inside.chunk_by(|a, b| a.release() == b.release()) {
            let mut builds = keep_most_like(to, release);
            builds.sort_by_key(|tag| tag.date().map(|date| date.sort_key()));
            for tied in builds.chunk_by(|a, b| a.partial_cmp(b).is_none()) {
                ordered.push(most_like(to, tied)?);
            }
        }
        Ok(ordered)
    }
}

fn is_prerelease(tag: &Tag) -> bool {
    tag.release().is_some_and(Release::is_prerelease)
}

/// One release is often published plain, dated and by commit. The user's own tag says which kind they follow.
fn keep_most_like<'a>(model: &Tag, tags: &[&'a Tag]) -> Vec<&'a Tag> {
    let likeness = |tag: &Tag| {
        (
            tag.date().is_some() == model.date().is_some(),
            tag.commit().is_some() == model.commit().is_some(),
            tag.as_str().starts_with('v') == model.as_str().starts_with('v'),
        )
    };
    let best = tags.iter().map(|tag| likeness(tag)).max();
    tags.iter().copied().filter(|tag| Some(likeness(tag)) == best).collect()
}

fn most_like<'a>(model: &Tag, tied: &[&'a Tag]) -> Result<&'a Tag, OrderError> {
    let mut tags = keep_most_like(model, tied);
    // `v1.2` is an alias that follows `v1.2.0` and its successors.
    let has_models_precision =
        |tag: &&Tag| tag.release().map(Release::precision) == model.release().map(Release::precision);
    if tags.iter().any(has_models_precision) {
        tags.retain(has_models_precision);
    }
    match tags[..] {
        [only] => Ok(only),
        _ => Err(OrderError::Tied { tags: tags.iter().map(ToString::to_string).collect() }),
    }
}

impl FromIterator<Tag> for TagList {
    fn from_iter<I: IntoIterator<Item = Tag>>(tags: I) -> Self {
        Self(tags.into_iter().map(|tag| (tag.to_string(), tag)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn newest(current: &str, names: &str) -> Result<String, OrderError> {
        TagList::from_names(names.split(' ')).newest(&current.parse().unwrap()).map(Tag::to_string)
    }

    fn between(from: &str, to: &str, names: &str) -> Result<String, OrderError> {
        let list = TagList::from_names(names.split(' '));
        let tags = list.between(&from.parse().unwrap(), &to.parse().unwrap())?;
        Ok(tags.iter().map(|tag| tag.as_str()).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn the_newest_tag_stays_in_its_line_and_never_goes_back() {
        for (current, names, expected) in [
            ("v0.9-a", "v0.9-a v0.10-a v0.10.post1-a v0.11-b v0.11 latest", "v0.10.post1-a"),
            ("v0.9-a", "v0.8-a", "v0.9-a"),
            ("v1.0", "v1.1 v1.2rc1", "v1.1"),
            ("v1.1rc1", "v1.1 v1.2rc1", "v1.2rc1"),
            ("v1.2.0", "v1.2.0.post1 v1.2.0.post2.dev1", "v1.2.0.post1"),
            ("v1.2a1", "v1.2b1 v1.2pre1", "v1.2pre1"),
            ("v1.0-20260101", "v1.1-20260201 v1.2rc0-20260301", "v1.2rc0-20260301"),
            ("v1.0", "v1.1 v1.1-20260201 v1.1-20260202 1.1", "v1.1"),
            ("v1.0-20260101", "v1.1 v1.1-20260201 v1.1-20260202", "v1.1-20260202"),
            ("v1.0.3", "v1.1 v1.1.0", "v1.1.0"),
            ("dev-20260101-aaaaaa1", "dev-20260103-aaaaaa2 dev-20260102-fffffff", "dev-20260103-aaaaaa2"),
        ] {
            assert_eq!(newest(current, names).as_deref(), Ok(expected), "{current}");
        }
    }

    #[test]
    fn the_newest_tag_is_never_guessed() {
        assert!(matches!(newest("nightly-aaaaaa1", "nightly-aaaaaa2"), Err(OrderError::Unordered { .. })));
        assert!(matches!(newest("v1.0-a", "v1.1-b"), Err(OrderError::EmptyLine { .. })));
        let same_day = newest("dev-20260101-aaaaaa1", "dev-20260102-aaaaaa2 dev-20260102-aaaaaa3");
        assert!(matches!(same_day, Err(OrderError::Tied { tags }) if tags.len() == 2));
    }

    #[test]
    fn tags_between_two_come_oldest_first() {
        let names = "v0.8 v0.9 v0.10rc1 v0.10 v0.10-20260101 v0.11-b v0.12 v0.13";
        assert_eq!(between("v0.8", "v0.12", names).unwrap(), "v0.9 v0.10rc1 v0.10");
        let dated = "v1.1 v1.1-20260105 v1.1-20260104 v1.0-20260102";
        assert_eq!(
            between("v1.0-20260101", "v1.2-20260109", dated).unwrap(),
            "v1.0-20260102 v1.1-20260104 v1.1-20260105"
        );
        assert!(matches!(between("v0.12", "v0.8", names), Err(OrderError::NotEarlier { .. })));
        let tied = between("20260101-aaaaaa1", "20260103-aaaaaa4", "20260102-aaaaaa2 20260102-aaaaaa3");
        assert!(matches!(tied, Err(OrderError::Tied { .. })));
    }
}
