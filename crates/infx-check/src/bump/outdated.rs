//! Which keys have a newer image to move to.

use indexmap::{IndexMap, IndexSet};
use infx_config::image::{Image, LookupError, Newest, Tags, VersionReq};
use infx_config::{Entry, Survey};
use infx_matrix::{Error, Selection};
use infx_source::{Diagnostic, Files, Findings, Severity, wildcard};

use super::{Bump, Recipes, slots};

/// A config key, and how its image stands.
#[derive(Debug)]
#[non_exhaustive]
pub struct KeyImage {
    /// The config key, or a pattern that matches none.
    pub key: String,
    /// The image in use, if the key could be read.
    pub image: Option<String>,
    /// Whether there is a newer one.
    pub freshness: Freshness,
}

/// Whether an image is the newest of its line.
#[derive(Debug)]
#[non_exhaustive]
pub enum Freshness {
    /// It is.
    Current,
    /// It is not.
    #[non_exhaustive]
    Outdated {
        /// The image to move to.
        newest: Box<Newest>,
        /// The keys to bump together: this one, and those that share its image through an anchor or a recipe.
        keys: Vec<String>,
    },
    /// Its tags could not be looked up, or put in order.
    Unresolved(LookupError),
    /// The key's config has this error.
    Invalid(Box<Diagnostic>),
    /// There is no such key.
    NoKey(Error),
}

/// A row for each key that `patterns` name, or for every key if there are none. No key's trouble hides another.
///
/// It fails only for an error that belongs to no key, such as a master file that cannot be read: keys may be missing.
pub fn outdated(
    survey: &Survey,
    files: &dyn Files,
    patterns: &[String],
    tags: &Tags,
    within: Option<&VersionReq>,
) -> Result<Vec<KeyImage>, Findings> {
    let errors = || survey.findings.iter().filter(|found| found.severity == Severity::Error);
    let masters = survey.repository.settings().paths.master_files(files).unwrap_or_default();
    let hides_keys = |found: &&Diagnostic| {
        found.subject.is_none()
            && (survey.repository.entries().is_empty() || masters.iter().any(|path| path == found.location.file()))
    };
    errors().filter(hides_keys).cloned().collect::<Findings>().or_value(())?;
    let broken = errors().filter_map(|found| Some((found.subject.as_deref()?, found)));
    let broken = broken.filter(|(key, _)| survey.repository.entry(key).is_none());

    let mut rows = IndexMap::new();
    for pattern in patterns.iter().map(String::as_str).chain(patterns.is_empty().then_some("*")) {
        let invalid = Vec::from_iter(broken.clone().filter(|(key, _)| wildcard::matches(pattern, key)));
        match Selection::keys([pattern]).entries(&survey.repository) {
            Ok(entries) => {
                for entry in entries {
                    let look_up = || freshness(Bump::new(&survey.repository, files), entry, tags, within);
                    rows.entry(entry.key.as_str()).or_insert_with(|| (Some(entry.image.clone()), look_up()));
                }
            }
            Err(unknown) if invalid.is_empty() => drop(rows.insert(pattern, (None, Freshness::NoKey(unknown)))),
            Err(_) => {}
        }
        for (key, found) in invalid {
            rows.entry(key).or_insert_with(|| (None, Freshness::Invalid(found.clone().into())));
        }
    }
    Ok(rows.into_iter().map(|(key, (image, freshness))| KeyImage { key: key.to_owned(), image, freshness }).collect())
}

fn freshness<'a>(bump: Bump<'a>, entry: &'a Entry, tags: &Tags, within: Option<&VersionReq>) -> Freshness {
    let look_up = || {
        let image = entry.image.parse()?;
        Ok(Some(tags.newest(&image, within)?).filter(|newest| newest.image != image))
    };
    match look_up() {
        Ok(None) => Freshness::Current,
        Ok(Some(newest)) => Freshness::Outdated {
            keys: sharing(bump, entry, &Image::Remote(newest.image.clone())),
            newest: newest.into(),
        },
        Err(error) => Freshness::Unresolved(error),
    }
}

/// The entry's key, and every key that must move to `image` with it.
fn sharing<'a>(mut bump: Bump<'a>, entry: &'a Entry, image: &Image) -> Vec<String> {
    let mut joining = vec![entry];
    while !joining.is_empty() {
        joining.drain(..).for_each(|entry| bump.set(entry, image.clone()));
        // A recipe that cannot be read is for the bump itself to report.
        let entries = bump.targets.values().map(|target| target.entry);
        let Ok(recipes) = Recipes::of(entries, bump.repository, bump.files) else { break };
        let slots = bump.all_slots(&recipes).unwrap_or_default();
        let others: IndexSet<&str> = slots::clashes(&slots).map(|(_, other)| other.entry.key.as_str()).collect();
        let others = others.into_iter().filter(|key| !bump.targets.contains_key(key));
        joining.extend(others.filter_map(|key| bump.repository.entry(key)));
    }
    bump.targets.keys().map(|&key| key.to_owned()).collect()
}
