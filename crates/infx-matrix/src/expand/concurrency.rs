//! An arm's concurrencies under a selection's bounds.

use infx_config::Concurrency;

use super::Site;
use crate::selection::keeps;
use crate::{Concurrencies, Filter, Selection};

/// The concurrencies to run, or the filter that leaves none.
pub(super) fn selected(site: Site<'_>, selection: &Selection) -> Result<Concurrencies, Filter> {
    let (min, max) =
        if site.scenario.video.is_some() { (None, None) } else { (selection.min_conc, selection.max_conc) };
    let (min, max) = (min.unwrap_or(1), max.unwrap_or(u32::MAX));
    let mut values = match site.arm.concurrency {
        // Only these ranges are cut before they are expanded, which moves their steps.
        Concurrency::Range { start, end } if !site.entry.multinode && site.is_fixed_length() && end >= min => {
            Concurrency::Range { start: start.clamp(min, max), end: end.min(max) }.values(selection.step())
        }
        ref whole => whole.values(selection.step()),
    };
    values.retain(|&value| value >= min);
    if values.is_empty() {
        return Err(Filter::MinConc);
    }
    values.retain(|&value| value <= max);
    match (values.is_empty(), site.is_agentic()) {
        (true, true) => return Err(Filter::MaxConc),
        (true, false) => values.push(max),
        (false, _) => {}
    }
    values.retain(|value| keeps(&selection.concs, value));
    Concurrencies::new(values).ok_or(Filter::Conc)
}
