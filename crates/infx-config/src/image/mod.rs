//! Container image references, and the order of their tags.
//!
//! ```
//! use infx_config::image::{Image, Reference, Tag};
//!
//! let enroot: Reference = "nvcr.io#acme/engine:1.3.0rc2-cu130".parse()?;
//! let docker: Reference = "nvcr.io/acme/engine:1.3.0rc2-cu130".parse()?;
//! assert_eq!(enroot, docker);
//! assert_eq!(docker.enroot_uri(), "docker://nvcr.io#acme/engine:1.3.0rc2-cu130");
//!
//! let release: Tag = "1.3.0-cu130".parse()?;
//! assert!(docker.tag().is_some_and(|candidate| candidate < &release));
//!
//! assert!(matches!("/data/engine.sqsh".parse()?, Image::Local(_)));
//! # Ok::<(), infx_config::image::ImageError>(())
//! ```

mod date;
mod file;
mod list;
mod lookup;
mod reference;
mod release;
mod tag;
#[cfg(test)]
mod tests;

use std::fmt;
use std::str::FromStr;

use infx_source::suggest::excerpt;

pub use date::BuildDate;
pub use file::TagFile;
pub use list::{OrderError, TagList};
pub use lookup::{LookupError, Newest, TagSource, Tags};
pub use reference::Reference;
pub use release::Release;
pub use semver::VersionReq;
pub use tag::Tag;

/// What an `image:` field can name. Two spellings of one image are equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(clippy::large_enum_variant, reason = "nearly every image is the large variant")]
pub enum Image {
    /// An image in a registry.
    Remote(Reference),
    /// The path of a squash or SIF file on the cluster, as written.
    Local(String),
}

impl Image {
    /// The registry reference, unless this is a local file.
    pub fn reference(&self) -> Option<&Reference> {
        match self {
            Self::Remote(reference) => Some(reference),
            Self::Local(_) => None,
        }
    }

    /// The tag, if one is written.
    pub fn tag(&self) -> Option<&Tag> {
        self.reference()?.tag()
    }

    /// The image as it was written.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Remote(reference) => reference.as_str(),
            Self::Local(path) => path,
        }
    }
}

fn is_local_path(text: &str) -> bool {
    let is_image_file = [".sqsh", ".squashfs", ".sif"].iter().any(|extension| text.ends_with(extension));
    ["/", "./", "../", "~/"].iter().any(|start| text.starts_with(start)) || (is_image_file && !text.contains(':'))
}

impl FromStr for Image {
    type Err = ImageError;

    fn from_str(text: &str) -> Result<Self, ImageError> {
        if is_local_path(text) { Ok(Self::Local(text.to_owned())) } else { text.parse().map(Self::Remote) }
    }
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// Text that no container runtime would take as an image or a tag.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{}` is not {expected}: {reason}", excerpt(text).escape_debug())]
pub struct ImageError {
    text: String,
    expected: &'static str,
    reason: &'static str,
}
