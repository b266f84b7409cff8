//! New texts for some files: seen as if they were written, or written.

use std::io;

use indexmap::IndexMap;
use infx_source::{Edit, Error, Files, Location, Source, WorkTree, write_together};

#[derive(Debug, Default)]
pub(super) struct Rewrites(IndexMap<String, Rewrite>);

#[derive(Debug)]
struct Rewrite {
    /// `None` for a new file.
    before: Option<Source>,
    after: String,
}

impl Rewrites {
    /// Applies each edit to the file of its location.
    pub(super) fn of(edits: impl Iterator<Item = (Location, Edit)>) -> Self {
        let mut by_file = IndexMap::<String, (Source, Vec<Edit>)>::new();
        for (place, edit) in edits {
            by_file.entry(place.file().to_owned()).or_insert_with(|| (place.source().clone(), Vec::new())).1.push(edit);
        }
        let mut rewrites = Self::default();
        for (path, (source, edits)) in by_file {
            let after = Edit::apply_all(source.text(), edits);
            rewrites.insert(&path, Some(source), after);
        }
        rewrites
    }

    pub(super) fn insert(&mut self, path: &str, before: Option<Source>, after: String) {
        self.0.insert(path.to_owned(), Rewrite { before, after });
    }

    pub(super) fn texts(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.0.iter().map(|(path, rewrite)| (path.as_str(), rewrite.after.as_str()))
    }

    /// `files` as they would be afterwards.
    pub(super) fn over<'a>(&'a self, files: &'a dyn Files) -> impl Files + 'a {
        Overlay { rewrites: self, files }
    }

    pub(super) fn write(&self, tree: &WorkTree) -> Result<(), Error> {
        for (path, rewrite) in &self.0 {
            // A registry may have kept us waiting while an editor saved.
            if tree.read(path)?.as_deref() != rewrite.before.as_ref().map(|source| source.text().as_bytes()) {
                return Err(Error::Write {
                    path: path.into(),
                    source: io::Error::other("it changed after it was read"),
                });
            }
        }
        write_together(self.texts().map(|(path, text)| (tree.root().join(path), text)))
    }
}

#[derive(Debug)]
struct Overlay<'a> {
    rewrites: &'a Rewrites,
    files: &'a dyn Files,
}

/// Only contents differ: the one file that may be new is the changelog, which a matrix does not depend on.
impl Files for Overlay<'_> {
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>, Error> {
        match self.rewrites.0.get(path) {
            Some(rewrite) => Ok(Some(rewrite.after.clone().into_bytes())),
            None => self.files.read(path),
        }
    }

    fn list(&self, folder: &str) -> Result<Vec<String>, Error> {
        self.files.list(folder)
    }

    fn exists(&self, path: &str) -> bool {
        self.files.exists(path)
    }

    fn place(&self) -> String {
        self.files.place()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_file_saved_meanwhile_stops_every_write() {
        let folder = tempfile::tempdir().unwrap();
        let mut rewrites = Rewrites::default();
        for (name, on_disk) in [("a", "old"), ("b", "edited")] {
            fs::write(folder.path().join(name), on_disk).unwrap();
            rewrites.insert(name, Some(Source::new(name, "old")), "new".to_owned());
        }

        assert!(rewrites.write(&WorkTree::new(folder.path())).is_err());
        assert_eq!(["a", "b"].map(|name| fs::read_to_string(folder.path().join(name)).unwrap()), ["old", "edited"]);
    }
}
