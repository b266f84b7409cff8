//! `bump`: a whole image refresh in one command.

use std::fmt::{self, Write};

use anyhow::{Context, bail};
use infx_changelog::git::file_before_branch;
use infx_check::bump::{Bump, ChoiceError, Plan};
use infx_config::image::{Image, VersionReq};
use infx_config::{Edition, LoadOptions, Repository};
use infx_matrix::diff::Diff;
use infx_source::suggest::counted;
use infx_source::{Checkout, Git, WorkTree};
use infx_tools::diff::DiffFormat;
use infx_tools::tags::{self, TagArgs};
use infx_tools::{Outcome, edit, findings, output};

const EXAMPLES: &str = "Examples:
  infx-config bump dsr1-fp8-mi325x-sglang-mtp --to lmsysorg/sglang:v0.5.19-rocm700-mi30x
  infx-config bump 'dsr1-fp8-*-sglang' --latest --within '~0.5' --dry-run";

/// Give config keys and their recipes a new image, add the changelog entry, and show the matrix diff
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("image").required(true))]
pub(crate) struct BumpImages {
    /// The config keys; `*` and `?` make a pattern
    #[arg(value_name = "KEY", required = true)]
    keys: Vec<String>,
    /// The new image
    #[arg(long, value_name = "IMAGE", group = "image")]
    to: Option<Image>,
    /// Take the newest tag of the line that each key's image is on
    #[arg(long, group = "image")]
    latest: bool,
    /// With --latest, take only a release in this range, written as for Cargo: '~0.5', '>=0.5.9, <0.7'
    #[arg(long, value_name = "RANGE", conflicts_with = "to")]
    within: Option<VersionReq>,
    /// Check first that the image of --to exists; --tags-file and --registry-url imply this
    #[arg(long, conflicts_with = "latest")]
    check_tag: bool,
    #[command(flatten)]
    tags: TagArgs,
    /// Another line for the changelog entry, such as the reason; may be repeated
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    description: Vec<String>,
    /// Show everything, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// How to print the matrix diff
    #[arg(long, value_enum, default_value_t)]
    format: DiffFormat,
    /// 2026-08, 2026-09 or 2026-11 [default: from infx.yaml, else detected]
    #[arg(long)]
    edition: Option<Edition>,
}

impl BumpImages {
    pub(crate) fn run(self, tree: &WorkTree) -> anyhow::Result<Outcome> {
        let lock = (!self.dry_run).then(|| edit::lock(tree.root())).transpose()?;
        let files = Checkout::new(tree.clone());
        let repository =
            Repository::load(&files, &LoadOptions::in_edition(self.edition)).context("nothing was changed")?;
        let mut bump = Bump::new(&repository, &files);
        match self.choose(&mut bump)? {
            Err(ChoiceError::BareTag { meant }) => bail!("--to takes a whole image, not a tag: write `--to {meant}`"),
            Err(absent @ ChoiceError::Absent { .. }) => {
                output::error(absent);
                return Ok(Outcome::Failed);
            }
            chosen => chosen?,
        }
        self.description.iter().for_each(|line| bump.describe(line));
        let changelog = &repository.settings().paths.changelog;
        file_before_branch(&Git::new(tree.root()), changelog)?.into_iter().for_each(|history| bump.on_branch(history));

        let Some(plan) = bump.plan()? else {
            self.format.print(&Diff::default())?;
            let image = match &self.within {
                Some(range) => format!("the newest image of its line within `{range}`"),
                None => if self.latest { "the newest image of its line" } else { "that image" }.to_owned(),
            };
            output::status(format_args!("nothing to change: every key has {image} already"));
            return Ok(Outcome::Passed);
        };
        if let Some(lock) = lock {
            edit::write(plan.changes(), &lock).context("nothing was changed")?;
        }
        self.report(&plan, changelog)?;
        Ok(Outcome::Passed)
    }

    fn choose(&self, bump: &mut Bump<'_>) -> anyhow::Result<Result<(), ChoiceError>> {
        Ok(match &self.to {
            Some(image) => {
                let tags = (self.check_tag || self.tags.is_given()).then(|| self.tags.open()).transpose()?;
                bump.set_all(&self.keys, image, tags.as_ref())
            }
            None => {
                let chosen = bump.set_newest(&self.keys, &self.tags.open()?, self.within.as_ref());
                chosen.map(|images| images.iter().for_each(tags::remark))
            }
        })
    }

    fn report(&self, plan: &Plan, changelog: &str) -> anyhow::Result<()> {
        let edits = fmt::from_fn(|out| write_edits(out, plan, changelog));
        // Markdown and JSON are for other programs, and have stdout to themselves.
        match self.format {
            DiffFormat::Table => output::print_line(edits)?,
            DiffFormat::Markdown | DiffFormat::Json => output::status(edits),
        }
        self.format.print(&plan.diff)?;
        findings::show(&plan.warnings);
        let summary =
            format!("{} in {}", counted(plan.entry.config_keys.len(), "key"), counted(plan.files().len(), "file"));
        output::status(if self.dry_run {
            format!("dry run: would bump {summary}")
        } else {
            format!("bumped {summary}")
        });
        Ok(())
    }
}

fn write_edits(out: &mut impl Write, plan: &Plan, changelog: &str) -> fmt::Result {
    for edit in &plan.replacements {
        writeln!(out, "{}:{}: {} -> {}", edit.place.file(), edit.place.line(), edit.from, edit.to)?;
    }
    plan.entries.iter().try_for_each(|(action, entry)| {
        writeln!(out, "{changelog}: {action}")?;
        entry.to_string().lines().try_for_each(|line| writeln!(out, "  {line}"))
    })
}
