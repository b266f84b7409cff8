//! Looking an image up among its repository's tags, wherever those are kept.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use semver::VersionReq;

use super::{ImageError, OrderError, Reference, Tag, TagFile, TagList};

/// A place that knows tags: a [`TagFile`], or the client of `infx-registry`.
pub trait TagSource: fmt::Debug {
    /// What messages call it, such as `the registry`.
    fn place(&self) -> &'static str;

    /// Every tag of the image's repository.
    fn list(&self, image: &Reference) -> Result<TagList, LookupError>;

    /// Whether the image is there.
    fn has(&self, image: &Reference) -> Result<bool, LookupError>;

    /// The image's digest, if it is known.
    fn digest(&self, image: &Reference) -> Result<Option<String>, LookupError>;
}

/// Why a look-up has no answer.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LookupError {
    /// The image has no tag to look for, or to start from.
    #[error("`{0}` has no tag")]
    NoTag(String),
    /// The tags say nothing of which is the newest.
    #[error(transparent)]
    Order(#[from] OrderError),
    /// An image or a digest is not well-formed.
    #[error(transparent)]
    Malformed(#[from] ImageError),
    /// The source could not be asked.
    #[error(transparent)]
    Source(Arc<dyn std::error::Error + Send + Sync>),
}

/// The newest image of a line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Newest {
    /// The image, which may be the one in use.
    pub image: Reference,
    /// A still newer pre-release, which was not taken.
    pub passed_over: Option<Tag>,
    /// Whether the image in use is pinned to a digest, and this one's digest is not known.
    pub loses_pin: bool,
}

/// A failure is kept too, so that a registry that is down is waited for only once.
type Listed = Result<TagList, LookupError>;

/// A [`TagSource`] that is asked once for each repository: many keys share one, and a list may take many requests.
#[derive(Debug)]
pub struct Tags {
    source: Box<dyn TagSource>,
    listed: RefCell<HashMap<(String, String), Listed>>,
}

impl Tags {
    /// Nothing is looked up yet.
    pub fn new(source: impl TagSource + 'static) -> Self {
        Self { source: Box::new(source), listed: RefCell::default() }
    }

    /// What messages call the source.
    pub fn place(&self) -> &'static str {
        self.source.place()
    }

    /// Every tag of the image's repository.
    pub fn list(&self, image: &Reference) -> Result<TagList, LookupError> {
        let repository = (image.registry().to_owned(), image.repository().to_owned());
        self.listed.borrow_mut().entry(repository).or_insert_with(|| self.source.list(image)).clone()
    }

    /// Whether the image is there. A file can vouch for a tag only.
    pub fn has(&self, image: &Reference) -> Result<bool, LookupError> {
        self.source.has(image)
    }

    /// The newest image of this one's line, among the releases `within` a range if one is given.
    ///
    /// An image that is pinned to a digest stays pinned, if the source knows digests.
    pub fn newest(&self, image: &Reference, within: Option<&VersionReq>) -> Result<Newest, LookupError> {
        let current = tag_of(image)?;
        // Asked first, so that a tag with no order costs no request.
        TagList::from_iter([current.clone()]).newest(current)?;
        let mut tags = self.list(image)?;
        if let Some(range) = within {
            // Older tags stay, since they show that this is the list for the image's line.
            tags = tags.iter().filter(|&tag| tag <= current || is_within(tag, range)).cloned().collect();
        }
        let newest = tags.newest(current)?;
        if let Some(range) = within.filter(|range| !is_within(newest, range)) {
            return Err(OrderError::OutOfRange { tag: current.to_string(), range: range.to_string() }.into());
        }
        let passed_over =
            tags.iter().filter(|&tag| tag > newest).reduce(|best, tag| if tag > best { tag } else { best });
        let mut moved = if newest == current { image.clone() } else { image.with_tag(newest) };
        if newest != current
            && image.digest().is_some()
            && let Some(digest) = self.source.digest(&moved)?
        {
            moved = moved.with_digest(&digest)?;
        }
        let loses_pin = image.digest().is_some() && moved.digest().is_none();
        Ok(Newest { image: moved, passed_over: passed_over.cloned(), loses_pin })
    }
}

fn is_within(tag: &Tag, range: &VersionReq) -> bool {
    tag.release().is_some_and(|release| range.matches(&release.semver()))
}

fn tag_of(image: &Reference) -> Result<&Tag, LookupError> {
    image.tag().ok_or_else(|| LookupError::NoTag(image.to_string()))
}

impl TagSource for TagFile {
    fn place(&self) -> &'static str {
        "the list of tags"
    }

    fn list(&self, image: &Reference) -> Result<TagList, LookupError> {
        Ok(self.tags_of(image))
    }

    fn has(&self, image: &Reference) -> Result<bool, LookupError> {
        Ok(self.tags_of(image).contains(tag_of(image)?))
    }

    fn digest(&self, _: &Reference) -> Result<Option<String>, LookupError> {
        Ok(None)
    }
}
