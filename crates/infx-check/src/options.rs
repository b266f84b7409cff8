//! How to check.

use std::num::NonZeroU64;

use infx_changelog::{Links, SweepOptions};
use infx_config::Edition;
use jiff::civil::Date;

/// How to check. The fields after `today` are those of `infx-changelog validate`, and matter only with a base.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The edition of the configs. Without it, the settings decide, and without them the files do.
    pub edition: Option<Edition>,
    /// The day on which retirements are judged, in place of today in UTC.
    pub today: Option<Date>,
    /// The GitHub repository that links point to, in place of the settings'.
    pub repository: Option<String>,
    /// The links to accept where neither `repository` nor the settings name one, as a workspace finds them.
    pub links: Option<Links>,
    /// The only pull request that a new entry may link to.
    pub pr_number: Option<NonZeroU64>,
    /// Whether placeholder links are refused.
    pub merged: bool,
    /// Whether breaches of the changelog's byte rule are errors.
    pub strict: bool,
    /// The flags of the sweep that would run.
    pub sweep: SweepOptions,
}
