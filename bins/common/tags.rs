//! Where image tags come from: a list in a file, or the image's registry.

use std::path::PathBuf;

use anyhow::Context;
use infx_config::image::{Newest, Reference, TagFile, Tags};

use crate::output;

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
        match &self.tags_file {
            Some(path) => Ok(Tags::new(TagFile::parse(&infx_source::read_source(path)?)?)),
            None => self.registry(),
        }
    }

    #[cfg(feature = "registry")]
    fn registry(&self) -> anyhow::Result<Tags> {
        let mut settings = infx_registry::Settings::from_variables(|name| std::env::var(name).ok());
        settings.url.clone_from(&self.registry_url);
        settings.on_pause = |host, pause| output::note(format_args!("asking {host} again in {pause:.1?}"));
        Ok(Tags::new(infx_registry::Client::new(settings)?))
    }

    #[cfg(not(feature = "registry"))]
    fn registry(&self) -> anyhow::Result<Tags> {
        anyhow::bail!(
            "this build cannot ask a registry: give the tags with `--tags-file FILE`, \
             or install with the `registry` feature"
        )
    }
}

/// The newest image of this one's line, with its [remarks](remark) printed.
pub fn newest(tags: &Tags, image: &Reference) -> anyhow::Result<Reference> {
    let newest = tags.newest(image, None).with_context(|| format!("cannot find the newest image after `{image}`"))?;
    remark(&newest);
    Ok(newest.image)
}

/// Prints what the user should know of how a newest image was chosen.
pub fn remark(newest: &Newest) {
    if let Some(tag) = &newest.passed_over {
        output::note(format_args!("passing over the pre-release `{tag}`"));
    }
    if newest.loses_pin {
        output::warning(format_args!(
            "the digest of `{}` is not known, so the image is no longer pinned",
            newest.image
        ));
    }
}
