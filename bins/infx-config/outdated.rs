//! `outdated`: which keys have a newer image, and the `bump` to type.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};

use infx_check::bump::{Freshness, KeyImage, outdated};
use infx_config::image::{LookupError, Reference, VersionReq};
use infx_config::{Edition, LoadOptions, Repository};
use infx_source::escape::{self, plain};
use infx_source::suggest::counted;
use infx_source::{Checkout, WorkTree};
use infx_tools::diff::DiffFormat;
use infx_tools::layout::{columns, hang};
use infx_tools::tags::TagArgs;
use infx_tools::{Outcome, output};
use serde::Serialize;

const EXAMPLES: &str = "Examples:
  infx-config outdated
  infx-config outdated 'dsr1-*' --within '~0.5' --format markdown";

/// List each key's image, the newest tag of its line, and the `bump` to type
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Outdated {
    /// Config keys; `*` and `?` make a pattern [default: all]
    #[arg(value_name = "KEY")]
    keys: Vec<String>,
    /// Count only releases in this range, written as for Cargo: '~0.5', '>=0.5.9, <0.7'
    #[arg(long, value_name = "RANGE")]
    within: Option<VersionReq>,
    #[command(flatten)]
    tags: TagArgs,
    /// How to print the list
    #[arg(long, value_enum, default_value_t)]
    format: DiffFormat,
    /// Exit with 1 unless every key is up to date
    #[arg(long)]
    exit_code: bool,
    /// 2026-08, 2026-09 or 2026-11 [default: from infx.yaml, else detected]
    #[arg(long)]
    edition: Option<Edition>,
}

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    keys: &'a [Row<'a>],
}

#[derive(Serialize)]
struct Row<'a> {
    key: &'a str,
    image: Option<&'a str>,
    status: Status,
    newest: Option<String>,
    bump: Option<String>,
    reason: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Current,
    Outdated,
    Unknown,
}

impl Outdated {
    pub(crate) fn run(self, tree: &WorkTree) -> anyhow::Result<Outcome> {
        let files = Checkout::new(tree.clone());
        let survey = Repository::survey(&files, &LoadOptions::in_edition(self.edition))?;
        let tags = self.tags.open()?;
        let keys = outdated(&survey, &files, &self.keys, &tags, self.within.as_ref())?;
        let rows = keys.iter().map(Row::of).collect::<anyhow::Result<Vec<_>>>()?;
        match self.format {
            DiffFormat::Table => output::print(fmt::from_fn(|out| table(out, &rows)))?,
            DiffFormat::Markdown => output::print(fmt::from_fn(|out| markdown(out, &rows)))?,
            DiffFormat::Json => output::print_json_pretty(&Document { version: 1, keys: &rows })?,
        }
        if keys.iter().any(|key| matches!(&key.freshness, Freshness::Outdated { newest, .. } if newest.loses_pin)) {
            output::warning(format_args!(
                "{} has no digests, so these bumps unpin the images that are pinned",
                tags.place()
            ));
        }
        let [current, outdated, unknown] = [Status::Current, Status::Outdated, Status::Unknown]
            .map(|status| rows.iter().filter(|row| row.status == status).count());
        let total = counted(rows.len(), "key");
        output::status(format_args!("{total}: {outdated} outdated, {current} up to date, {unknown} unknown"));
        for key in &keys {
            match &key.freshness {
                Freshness::NoKey(error) => anyhow::bail!("{error}"),
                Freshness::Unresolved(LookupError::Source(error)) if unknown == rows.len() => anyhow::bail!("{error}"),
                _ => {}
            }
        }
        Ok(Outcome::failed_if(self.exit_code && current < rows.len()))
    }
}

impl<'a> Row<'a> {
    fn of(key: &'a KeyImage) -> anyhow::Result<Self> {
        let image = key.image.as_deref();
        let tag = |image: &Reference| image.tag().map(ToString::to_string);
        let row = Self { key: &key.key, image, status: Status::Unknown, newest: None, bump: None, reason: None };
        Ok(match &key.freshness {
            Freshness::Current => {
                Self { status: Status::Current, newest: image.and_then(|image| tag(&image.parse().ok()?)), ..row }
            }
            Freshness::Outdated { newest, keys, .. } => {
                let (keys, to) = (BTreeSet::from_iter(keys.iter().map(String::as_str)), newest.image.to_string());
                let bump = shlex::try_join(["infx-config", "bump"].into_iter().chain(keys).chain(["--to", &to]))?;
                Self { status: Status::Outdated, newest: tag(&newest.image), bump: Some(bump), ..row }
            }
            Freshness::Unresolved(error) => Self { reason: Some(error.to_string()), ..row },
            Freshness::Invalid(found) => Self { reason: Some(format!("{}: {}", found.location, found.message)), ..row },
            Freshness::NoKey(error) => Self { reason: Some(error.to_string()), ..row },
            _ => row,
        })
    }

    fn verdict(&self) -> &str {
        match self.status {
            Status::Current => "up to date",
            Status::Outdated => self.newest.as_deref().unwrap_or_default(),
            Status::Unknown => "unknown",
        }
    }
}

/// Images are long, so each is a heading above its keys, without its digest. A reason is given once, below them.
fn table(out: &mut impl Write, rows: &[Row<'_>]) -> fmt::Result {
    let mut by_image = BTreeMap::<_, Vec<_>>::new();
    for row in rows {
        by_image.entry(row.image.and_then(|image| image.split('@').next())).or_default().push(row);
    }
    let cells = |row: &&Row<'_>| [format!("  {}", plain(row.key)), plain(row.verdict()).into_owned()];
    let header = ["IMAGE AND KEYS", "NEWEST"].map(String::from);
    let cells = Vec::from_iter([header].into_iter().chain(by_image.values().flatten().map(cells)));
    let mut lines = columns(&cells).into_iter();
    writeln!(out, "{}", lines.next().unwrap_or_default())?;
    for (image, rows) in by_image {
        writeln!(out, "{}", plain(image.unwrap_or("(no image)")))?;
        lines.by_ref().take(rows.len()).try_for_each(|line| writeln!(out, "{line}"))?;
        let reasons = BTreeSet::from_iter(rows.iter().filter_map(|row| row.reason.as_deref()));
        reasons.into_iter().try_for_each(|reason| writeln!(out, "{}", hang("    ", &plain(reason), 4)))?;
    }
    let commands = BTreeSet::from_iter(rows.iter().filter_map(|row| row.bump.as_deref()));
    if !commands.is_empty() {
        writeln!(out)?;
    }
    commands.into_iter().try_for_each(|command| writeln!(out, "{}", plain(command)))
}

fn markdown(out: &mut impl Write, rows: &[Row<'_>]) -> fmt::Result {
    writeln!(out, "| Key | Image | Newest | Bump |\n|---|---|---|---|")?;
    rows.iter().try_for_each(|row| {
        let [key, image, bump] =
            [Some(row.key), row.image, row.bump.as_deref()].map(|it| it.map(escape::code).unwrap_or_default());
        let verdict = Vec::from_iter([row.verdict()].into_iter().chain(row.reason.as_deref())).join(": ");
        writeln!(out, "| {key} | {image} | {} | {bump} |", escape::markdown(&verdict))
    })
}
