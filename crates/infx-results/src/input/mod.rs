//! Reading files as people and tools really save them.

mod folder;
pub(crate) mod json;
pub(crate) mod lines;
pub(crate) mod number;
pub(crate) mod scalar;
pub(crate) mod table;
pub(crate) mod time;

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use infx_source::{Diagnostic, Findings, Location, Source};

pub(crate) use self::folder::{entries, files_below};
use crate::Error;

/// The rule of every finding about a result file that cannot be used.
pub(crate) const DAMAGED: &str = "damaged-result";

/// The file that marks a sweep's folder.
pub const SWEEP_MANIFEST: &str = "infx-sweep.json";
/// The part of a sweep's folder that is read as its results.
pub const SWEEP_RESULTS: &str = "results";

const MEGABYTE: u64 = 1_000_000;

pub(crate) fn file_start(path: &Path) -> Location {
    Location::file_start(path.to_string_lossy())
}

/// A file's name, or nothing if it is not text.
pub(crate) fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// The text of a file or a pipe: UTF-8, or what its byte-order mark says. A bad byte becomes U+FFFD.
fn read_text(path: &Path, most_megabytes: u64) -> Result<String, Error> {
    let refuse = |message: &str| Err(Diagnostic::error(DAMAGED, file_start(path), message).into());
    let Some(bytes) = read_up_to(path, most_megabytes * MEGABYTE).map_err(Error::reading(path))? else {
        return refuse(&format!("the file is larger than the limit of {most_megabytes} MB"));
    };
    let text = match encoding_rs::UTF_8.decode(&bytes).0 {
        // Most files are plain UTF-8, and a large one should not be held twice.
        Cow::Borrowed(text) if text.len() == bytes.len() => String::from_utf8(bytes).unwrap_or_default(),
        text => text.into_owned(),
    };
    if text.bytes().take(2).any(|byte| byte == 0) {
        return refuse("the file is not text, or is UTF-16 with no byte-order mark: save it as UTF-8");
    }
    Ok(text)
}

/// A file's bytes, unless there are more than `limit`.
fn read_up_to(path: &Path, limit: u64) -> io::Result<Option<Vec<u8>>> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    if size > limit {
        return Ok(None);
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize)?;
    // A pipe has no size.
    let read = file.take(limit + 1).read_to_end(&mut bytes)?;
    Ok((read as u64 <= limit).then_some(bytes))
}

impl Error {
    /// This error as findings about `path`, for work that goes on with other files.
    pub(crate) fn into_findings(self, path: &Path) -> Findings {
        let message = match self {
            Self::File(infx_source::Error::Invalid(findings)) => return findings,
            other => match std::error::Error::source(&other) {
                Some(cause) => format!("{other}: {cause}"),
                None => other.to_string(),
            },
        };
        Diagnostic::error(DAMAGED, file_start(path), message).into()
    }
}

/// Points findings into files whose text is no longer held, by reading each again only if it has a finding.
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
