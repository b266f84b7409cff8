//! New texts for a repository's files: planned in memory, shown as a diff, and then written together.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::{Diagnostic, Edit, Error, Location, Source, write_together};

/// New texts for some files, each with the text that it replaces.
///
/// ```
/// use infx_source::{Changes, Diagnostic, Fix, Source};
///
/// let key = Source::new("arm.yaml", "dp_attn: true\n").at(0..7);
/// let fix = Fix::new("rename it", key.clone(), "dp-attn");
///
/// let mut changes = Changes::new();
/// assert_eq!(changes.apply_fixes(&[Diagnostic::error("unknown-field", key, "no such field").with_fix(fix)]), 1);
/// assert_eq!(changes.diff(), "--- a/arm.yaml\n+++ b/arm.yaml\n@@ -1 +1 @@\n-dp_attn: true\n+dp-attn: true\n");
/// ```
#[derive(Clone, Debug, Default)]
pub struct Changes(BTreeMap<String, (Source, String)>);

impl Changes {
    /// No changes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives a file a new text. A file that is changed again keeps its first `old` text. A new file's is empty.
    pub fn replace(&mut self, old: &Source, new: impl Into<String>) {
        let (old, new) = (self.0.remove(old.path()).map_or_else(|| old.clone(), |(first, _)| first), new.into());
        if old.text() != new {
            self.0.insert(old.path().to_owned(), (old, new));
        }
    }

    /// Applies the findings' fixes, and returns how many it applied.
    ///
    /// A fix that touches an earlier one is left out, and so is one made for another text than the file now has. So
    /// look again, through an [`Overlay`](crate::Overlay), until this returns 0.
    pub fn apply_fixes(&mut self, findings: &[Diagnostic]) -> usize {
        let mut files: BTreeMap<&str, (&Source, Vec<Edit>)> = BTreeMap::new();
        let mut applied = 0;
        for fix in findings.iter().filter_map(|found| found.fix.as_ref()) {
            let is_free = |place: &Location| match files.get(place.file()) {
                Some((source, edits)) => {
                    let touches =
                        |edit: &Edit| edit.span.start <= place.span().end && place.span().start <= edit.span.end;
                    source.text() == place.source().text() && !edits.iter().any(touches)
                }
                None => self.text(place.file()).is_none_or(|text| text == place.source().text()),
            };
            if fix.replacements().all(|(place, _)| is_free(place)) {
                for (place, text) in fix.replacements() {
                    let (_, edits) = files.entry(place.file()).or_insert_with(|| (place.source(), Vec::new()));
                    edits.push(Edit { span: place.span(), replacement: text.to_owned() });
                }
                applied += 1;
            }
        }
        for (source, edits) in files.into_values() {
            self.replace(source, Edit::apply_all(source.text(), edits));
        }
        applied
    }

    /// Whether no file changes.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each file as it was, and its new text, in the order of their paths.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Source, &str)> {
        self.0.values().map(|(old, new)| (old, new.as_str()))
    }

    /// The new text of the file at `path`, if it changes.
    pub fn text(&self, path: &str) -> Option<&str> {
        self.0.get(path).map(|(_, new)| new.as_str())
    }

    /// A unified diff, as `git apply` takes it.
    pub fn diff(&self) -> String {
        let diff = |(old, new): (&Source, &str)| {
            let [before, after] = ["a", "b"].map(|side| format!("{side}/{}", old.path()));
            similar::TextDiff::from_lines(old.text(), new).unified_diff().header(&before, &after).to_string()
        };
        self.iter().map(diff).collect()
    }

    /// Writes all the files below the locked folder, or none. It fails if one no longer has its old text.
    ///
    /// A file that git checked out with CRLF, and that was read with LF, keeps its CRLF.
    pub fn write(&self, lock: &EditLock) -> Result<(), Error> {
        let content = |(old, new): (&Source, &str)| {
            let path = lock.root.join(old.path());
            let on_disk = match fs::read(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
                read => read.map_err(|source| Error::Read { path: path.clone(), source })?,
            };
            if on_disk == old.text().as_bytes() {
                Ok((path, new.to_owned()))
            } else if str::from_utf8(&on_disk).is_ok_and(|text| text.replace("\r\n", "\n") == old.text()) {
                Ok((path, new.replace('\n', "\r\n")))
            } else {
                Err(Error::Changed { path })
            }
        };
        write_together(self.iter().map(content).collect::<Result<Vec<_>, _>>()?)
    }
}

/// The turn to edit a repository's files. Take it before reading them, so that edits at the same moment all land.
///
/// It is an advisory lock on the root folder itself, so it leaves no file behind, and ends with its process.
#[derive(Debug)]
pub struct EditLock {
    root: PathBuf,
    _folder: File,
}

impl EditLock {
    /// Takes the lock on `root`. If someone else holds it, this calls `on_wait` and waits.
    pub fn acquire(root: impl AsRef<Path>, on_wait: impl FnOnce()) -> Result<Self, Error> {
        let root = root.as_ref().to_owned();
        let lock = |folder: File| {
            if folder.try_lock().is_err() {
                on_wait();
                folder.lock()?;
            }
            Ok(folder)
        };
        match File::open(&root).and_then(lock) {
            Ok(folder) => Ok(Self { root, _folder: folder }),
            Err(source) => Err(Error::Lock { path: root, source }),
        }
    }
}
