//! Choosing each key's new image: one that is given, or the newest of its line.

use indexmap::IndexMap;
use infx_config::image::{Image, LookupError, Newest, Reference, Tag, Tags, VersionReq};
use infx_source::suggest::closest;
use infx_source::{Diagnostic, Findings};

use super::Bump;

/// Why keys could not be given their new image.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text names its fields")]
pub enum ChoiceError {
    /// A key matches nothing, or has no newest image.
    #[error(transparent)]
    Keys(#[from] infx_matrix::Error),
    /// The tags could not be looked up.
    #[error(transparent)]
    Lookup(#[from] LookupError),
    /// The image is a bare name. That is valid on Docker Hub, but it was `meant` as a tag.
    #[error("this is a tag, not a whole image such as `{meant}`")]
    BareTag { meant: String },
    /// The image at `path` is in no registry.
    #[error("`{path}` is a local file, which has no tag to check")]
    LocalFile { path: String },
    /// The `image` is not in `place`, which may have a `nearest` tag.
    #[error("`{image}` is not in {place}{}", nearest.iter().map(|tag| format!("; did you mean `{tag}`?")).collect::<String>())]
    Absent { image: String, place: &'static str, nearest: Option<String> },
}

impl Bump<'_> {
    /// Gives `image` to the entries that these keys or patterns name. With `tags`, it must be among them.
    pub fn set_all(&mut self, keys: &[String], image: &Image, tags: Option<&Tags>) -> Result<(), ChoiceError> {
        let entries = self.select(keys)?;
        if image.reference().is_some_and(Reference::is_bare_name) {
            let current = entries.first().and_then(|entry| entry.image.parse::<Reference>().ok());
            let name = current.as_ref().map_or("REPOSITORY", Reference::name);
            return Err(ChoiceError::BareTag { meant: format!("{name}:{image}") });
        }
        tags.map_or(Ok(()), |tags| must_exist(image, tags))?;
        entries.into_iter().for_each(|entry| self.set(entry, image.clone()));
        Ok(())
    }

    /// Gives each named entry the [newest image](Tags::newest) of its line, and returns each such image once.
    ///
    /// Every entry that has none is reported, in one run.
    pub fn set_newest(
        &mut self,
        keys: &[String],
        tags: &Tags,
        within: Option<&VersionReq>,
    ) -> Result<Vec<Newest>, ChoiceError> {
        let (mut chosen, mut findings) = (IndexMap::new(), Findings::new());
        for entry in self.select(keys)? {
            let newest = match (chosen.get(&entry.image), entry.image.parse()) {
                (Some(known), _) => Ok(Newest::clone(known)),
                (None, Ok(image)) => tags.newest(&image, within),
                (None, Err(error)) => Err(LookupError::from(error)),
            };
            match newest {
                Ok(newest) => {
                    self.set(entry, Image::Remote(newest.image.clone()));
                    chosen.insert(&entry.image, newest);
                }
                Err(error @ LookupError::Source(_)) => return Err(error.into()),
                Err(error) => findings.push(
                    Diagnostic::error("no-newest-tag", entry.place.location_of(&["image"]), error.to_string())
                        .with_subject(&entry.key)
                        .with_help(
                            "name the new image, or leave this key out; `infx-config outdated` lists what can move",
                        ),
                ),
            }
        }
        findings.or_value(chosen.into_values().collect()).map_err(|found| ChoiceError::Keys(found.into()))
    }
}

fn must_exist(image: &Image, tags: &Tags) -> Result<(), ChoiceError> {
    let image = image.reference().ok_or_else(|| ChoiceError::LocalFile { path: image.to_string() })?;
    if tags.has(image)? {
        return Ok(());
    }
    let known = tags.list(image).unwrap_or_default();
    let typed = image.tag().filter(|tag| !known.contains(tag));
    let nearest = typed.and_then(|tag| closest(tag.as_str(), known.iter().map(Tag::as_str))).map(str::to_owned);
    Err(ChoiceError::Absent { image: image.to_string(), place: tags.place(), nearest })
}
