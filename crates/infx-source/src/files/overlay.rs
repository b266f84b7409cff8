//! Files as they would be after some changes.

use super::{Files, normalized};
use crate::{Changes, Error};

/// Other files, with [`Changes`] laid over them.
#[derive(Clone, Copy, Debug)]
pub struct Overlay<'a> {
    below: &'a dyn Files,
    changes: &'a Changes,
}

impl<'a> Overlay<'a> {
    /// `below`, as it would be with `changes` written.
    pub fn new(below: &'a dyn Files, changes: &'a Changes) -> Self {
        Self { below, changes }
    }

    fn changed(&self) -> impl Iterator<Item = (String, &'a str)> {
        self.changes.iter().map(|(old, new)| (normalized(old.path()), new))
    }

    fn changed_below(&self, folder: &str) -> impl Iterator<Item = String> {
        let prefix = super::prefix(folder);
        self.changed().map(|(path, _)| path).filter(move |path| path.starts_with(&prefix))
    }

    fn text(&self, path: &str) -> Option<&'a str> {
        let wanted = normalized(path);
        self.changed().find_map(|(path, text)| (path == wanted).then_some(text))
    }
}

impl Files for Overlay<'_> {
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>, Error> {
        self.text(path).map_or_else(|| self.below.read(path), |text| Ok(Some(text.into())))
    }

    fn list(&self, folder: &str) -> Result<Vec<String>, Error> {
        Ok(super::merged(self.below.list(folder)?, self.changed_below(folder)))
    }

    fn exists(&self, path: &str) -> bool {
        self.below.exists(path) || self.text(path).is_some() || self.changed_below(path).next().is_some()
    }

    fn real_path(&self, path: &str) -> String {
        self.below.real_path(path)
    }

    fn place(&self) -> String {
        self.below.place()
    }
}
