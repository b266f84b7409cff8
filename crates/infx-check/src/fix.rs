//! Repairs the findings that have one right repair.

use infx_source::{Changes, Files, Overlay};

use crate::{Error, Options, Report, check};

/// Each round may uncover findings that an error hid, but no fix undoes another, so a few rounds are enough.
const MAX_ROUNDS: usize = 16;

/// The outcome of [`fix`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fixed {
    /// The new texts. Nothing has been written.
    pub changes: Changes,
    /// What [`check`] says of the files with those texts.
    pub report: Report,
}

/// Applies the findings' fixes in memory, and checks again until none is left.
pub fn fix(head: &dyn Files, base: Option<&dyn Files>, options: &Options) -> Result<Fixed, Error> {
    let mut changes = Changes::new();
    let mut report = check(head, base, options)?;
    for _ in 0..MAX_ROUNDS {
        if changes.apply_fixes(&report.findings) == 0 {
            break;
        }
        report = check(&Overlay::new(head, &changes), base, options)?;
    }
    Ok(Fixed { changes, report })
}
