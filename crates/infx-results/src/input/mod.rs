//! Reading files as people and tools really save them.

pub(crate) mod json;
pub(crate) mod scalar;
pub(crate) mod table;
pub(crate) mod time;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use infx_source::{Diagnostic, Location, Source};

use crate::Error;

/// The rule of every finding about a result file that cannot be used.
pub(crate) const DAMAGED: &str = "damaged-result";

/// The file that marks a sweep's folder.
pub const SWEEP_MANIFEST: &str = "infx-sweep.json";
/// The part of a sweep's folder that is read as its results.
pub const SWEEP_RESULTS: &str = "results";

pub(crate) fn file_start(path: &Path) -> Location {
    Location::file_start(path.to_string_lossy())
}

/// A file's name, or nothing if it is not text.
pub(crate) fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// A file's bytes, with UTF-16, which spreadsheets and PowerShell write, turned into UTF-8.
pub(crate) fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let bytes = fs::read(path)?;
    let unit = match bytes[..] {
        [0xFF, 0xFE, ..] | [1..=255, 0, 1..=255, 0, ..] => u16::from_le_bytes,
        [0xFE, 0xFF, ..] | [0, 1..=255, 0, 1..=255, ..] => u16::from_be_bytes,
        _ => return Ok(bytes),
    };
    let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
    Ok(String::from_utf16_lossy(&units).into_bytes())
}

/// A file's text, where a damaged byte spoils only its own cell.
pub(crate) fn read_lossy(path: &Path) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&read_bytes(path)?).trim_start_matches('\u{feff}').to_owned())
}

/// Every file below `folder`, in order of path. Hidden files and folders are left out.
///
/// So is all of a sweep's folder but its results: the rest holds copies of them, and runs that do not count.
pub(crate) fn files_below(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    let root = folder.canonicalize().map_err(Error::reading(folder))?;
    add_files(folder, &root, &mut HashSet::new(), &mut files)?;
    Ok(files)
}

fn add_files(
    folder: &Path,
    root: &Path,
    followed: &mut HashSet<PathBuf>,
    files: &mut Vec<PathBuf>,
) -> Result<(), Error> {
    let list = || {
        fs::read_dir(folder)?.map(|entry| entry.and_then(|entry| Ok((entry.file_name(), entry.file_type()?)))).collect()
    };
    let listed: io::Result<Vec<_>> = list();
    let mut entries = listed.map_err(Error::reading(folder))?;
    if entries.iter().any(|(name, _)| name == SWEEP_MANIFEST) {
        entries.retain(|(name, _)| name == SWEEP_RESULTS);
        if entries.is_empty() {
            return Err(Error::Request(format!(
                "{} is the folder of a bisection, or of a sweep that has not ended: resume the sweep, or name a folder inside",
                folder.display()
            )));
        }
    }
    entries.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
    for (name, kind) in entries.into_iter().filter(|(name, _)| !name.as_encoded_bytes().starts_with(b".")) {
        let path = folder.join(name);
        if kind.is_symlink() && path.is_dir() {
            // A link within the folder, or to above it, leads only to what the walk finds anyway, or in a circle.
            let target = path.canonicalize().map_err(Error::reading(&path))?;
            if !target.starts_with(root) && !root.starts_with(&target) && followed.insert(target) {
                add_files(&path, root, followed, files)?;
            }
        } else if kind.is_dir() {
            add_files(&path, root, followed, files)?;
        } else if kind.is_file() || kind.is_symlink() {
            files.push(path);
        }
    }
    Ok(())
}

pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// Points findings into files that were read as a stream, by reading each again only if it has a finding.
#[derive(Default)]
pub(crate) struct Locator(HashMap<PathBuf, Option<Source>>);

impl Locator {
    /// The place of a line and a column in bytes, both from 1.
    pub(crate) fn at(&mut self, path: &Path, line: usize, column: usize) -> Option<Location> {
        // A pipe cannot be read twice.
        let read = || path.is_file().then(|| infx_source::read_source(path).ok()).flatten();
        let source = self.0.entry(path.to_owned()).or_insert_with(read).as_ref()?;
        let span = source.line(line).span();
        let start = span.end.min(span.start + column.saturating_sub(1));
        Some(source.at(start..span.end.min(start + 1)))
    }

    /// An error at a place. If the file is too large to quote, the message gives the place.
    pub(crate) fn error(
        &mut self,
        rule: &'static str,
        path: &Path,
        (line, column): (usize, usize),
        message: &str,
    ) -> Diagnostic {
        match self.at(path, line, column) {
            Some(location) => Diagnostic::error(rule, location, message),
            None => Diagnostic::error(rule, file_start(path), format!("line {line}, column {column}: {message}")),
        }
    }
}
