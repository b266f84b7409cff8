//! JSON Lines files that may be too large to hold.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use super::{MEGABYTE, json};
use crate::Error;

const LONGEST_LINE_MEGABYTES: u64 = 250;

/// Gives `visit` each line that is not blank, with its number and with nulls for `NaN` and `Infinity`.
pub(crate) fn for_each(path: &Path, mut visit: impl FnMut(usize, &str)) -> Result<(), Error> {
    let mut read = || {
        let (mut file, mut line) = (BufReader::with_capacity(1 << 16, File::open(path)?), Vec::new());
        for number in 1.. {
            line.clear();
            match (&mut file).take(LONGEST_LINE_MEGABYTES * MEGABYTE).read_until(b'\n', &mut line)? as u64 {
                0 => break,
                length if length == LONGEST_LINE_MEGABYTES * MEGABYTE => {
                    let message = format!("line {number} is longer than the limit of {LONGEST_LINE_MEGABYTES} MB");
                    return Err(io::Error::other(message));
                }
                _ => {}
            }
            let text = encoding_rs::UTF_8.decode_with_bom_removal(&line).0;
            if !text.trim_ascii().is_empty() {
                visit(number, &json::with_nulls(text.trim_ascii()));
            }
        }
        Ok(())
    };
    read().map_err(Error::reading(path))
}
