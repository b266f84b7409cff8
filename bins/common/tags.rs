//! Where image tags come from: a list in a file, or the image's registry.

use std::path::PathBuf;

use anyhow::Context;
use infx_config::image::{Reference, TagFile, TagList};

use crate::output;
use registry::Registry;

/// The flags that say where to look for tags.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct TagArgs {
    /// Take tags from FILE, not from the registry: one tag or image a line, or the JSON of `skopeo list-tags`
    #[arg(long, value_name = "FILE")]
    tags_file: Option<PathBuf>,
    /// Ask this mirror in place of the image's own registry
    #[arg(long, value_name = "URL", conflicts_with = "tags_file")]
    registry_url: Option<String>,
}

impl TagArgs {
    /// Whether the user named a file or a mirror.
    pub fn is_given(&self) -> bool {
        self.tags_file.is_some() || self.registry_url.is_some()
    }

    /// Reads the file, or prepares a client. No registry is contacted yet.
    pub fn open(&self) -> anyhow::Result<Tags> {
        let origin = match &self.tags_file {
            Some(path) => Origin::File(TagFile::parse(&infx_source::read_source(path)?)?),
            None => Origin::Registry(Box::new(Registry::new(self.registry_url.clone())?)),
        };
        Ok(Tags(origin))
    }
}

/// A place to look tags up.
#[derive(Debug)]
pub struct Tags(Origin);

#[derive(Debug)]
enum Origin {
    File(TagFile),
    Registry(Box<Registry>),
}

impl Tags {
    /// Where these tags are, for messages.
    pub fn place(&self) -> &'static str {
        match self.0 {
            Origin::File(_) => "the list of tags",
            Origin::Registry(_) => "the registry",
        }
    }

    /// Every tag of the image's repository.
    pub fn list(&self, image: &Reference) -> anyhow::Result<TagList> {
        match &self.0 {
            Origin::File(file) => Ok(file.tags_of(image)),
            Origin::Registry(registry) => registry.tags(image),
        }
    }

    /// Whether the image is there. A file can vouch for a tag only.
    pub fn has(&self, image: &Reference) -> anyhow::Result<bool> {
        match &self.0 {
            Origin::File(file) => {
                let tag = image.tag().with_context(|| format!("`{image}` has no tag to look for in the file"))?;
                Ok(file.tags_of(image).contains(tag))
            }
            Origin::Registry(registry) => registry.has(image),
        }
    }

    /// The newest image of this one's line, which may be itself. An image pinned to a digest stays pinned.
    pub fn newest(&self, image: &Reference) -> anyhow::Result<Reference> {
        let failed = || format!("cannot find the newest image after `{image}`");
        let current = image.tag().context("it has no tag").with_context(failed)?;
        // Asked first, so that a hopeless tag costs no request.
        TagList::from_iter([current.clone()]).newest(current).with_context(failed)?;
        let tags = self.list(image)?;
        let newest = tags.newest(current).with_context(failed)?;
        let passed_over: TagList = tags.iter().filter(|&tag| tag > newest).cloned().collect();
        if let Some(tag) = passed_over.iter().reduce(|best, tag| if tag > best { tag } else { best }) {
            output::note(format_args!("passing over the pre-release `{tag}`"));
        }
        match image.digest() {
            _ if newest == current => Ok(image.clone()),
            Some(_) => self.pinned(image.with_tag(newest)),
            None => Ok(image.with_tag(newest)),
        }
    }

    fn pinned(&self, image: Reference) -> anyhow::Result<Reference> {
        let digest = match &self.0 {
            Origin::File(_) => None,
            Origin::Registry(registry) => registry.digest(&image)?,
        };
        let Some(digest) = digest else {
            output::warning(format_args!("the digest of `{image}` is not known, so the image is no longer pinned"));
            return Ok(image);
        };
        Ok(image.with_digest(&digest)?)
    }
}

#[cfg(feature = "registry")]
mod registry {
    use std::cell::RefCell;
    use std::collections::HashMap;
    use std::collections::hash_map::Entry;

    use infx_registry::{Client, Reference, Settings, TagList};

    use crate::output;

    #[derive(Debug)]
    pub(super) struct Registry {
        client: Client,
        /// Many keys share a repository, and a large one takes many requests to list.
        listed: RefCell<HashMap<(String, String), TagList>>,
    }

    impl Registry {
        pub(super) fn new(url: Option<String>) -> anyhow::Result<Self> {
            let mut settings = Settings::from_variables(|name| std::env::var(name).ok());
            settings.url = url;
            settings.on_pause = |host, pause| output::note(format_args!("asking {host} again in {pause:.1?}"));
            Ok(Self { client: Client::new(settings)?, listed: RefCell::default() })
        }

        pub(super) fn tags(&self, image: &Reference) -> anyhow::Result<TagList> {
            match self.listed.borrow_mut().entry((image.registry().to_owned(), image.repository().to_owned())) {
                Entry::Occupied(known) => Ok(known.get().clone()),
                Entry::Vacant(unknown) => Ok(unknown.insert(self.client.tags(image)?).clone()),
            }
        }

        pub(super) fn has(&self, image: &Reference) -> anyhow::Result<bool> {
            Ok(self.client.manifest(image)?.is_some())
        }

        pub(super) fn digest(&self, image: &Reference) -> anyhow::Result<Option<String>> {
            Ok(self.client.manifest(image)?.and_then(|manifest| manifest.digest))
        }
    }
}

#[cfg(not(feature = "registry"))]
mod registry {
    use infx_config::image::{Reference, TagList};

    /// There is none in this build.
    #[derive(Debug)]
    pub enum Registry {}

    impl Registry {
        pub fn new(_url: Option<String>) -> anyhow::Result<Self> {
            anyhow::bail!(
                "this build cannot ask a registry: give the tags with `--tags-file FILE`, \
                 or install with the `registry` feature"
            )
        }

        pub fn tags(&self, _: &Reference) -> anyhow::Result<TagList> {
            match *self {}
        }

        pub fn has(&self, _: &Reference) -> anyhow::Result<bool> {
            match *self {}
        }

        pub fn digest(&self, _: &Reference) -> anyhow::Result<Option<String>> {
            match *self {}
        }
    }
}
