//! `bump`: a whole image refresh in one command.

use std::collections::HashMap;
use std::fmt::{self, Write};

use anyhow::{Context, bail};
use infx_check::bump::{Bump, Plan};
use infx_config::image::{Image, OrderError, Reference, Tag};
use infx_config::{Edition, Entry, LoadOptions, Repository};
use infx_matrix::diff::Diff;
use infx_source::suggest::{counted, did_you_mean};
use infx_source::{Diagnostic, Findings, WorkTree};
use infx_tools::diff::DiffFormat;
use infx_tools::tags::{TagArgs, Tags};
use infx_tools::{Outcome, findings, output};

const EXAMPLES: &str = "Examples:
  infx-config bump dsr1-fp8-mi325x-sglang-mtp --to lmsysorg/sglang:v0.5.19-rocm700-mi30x
  infx-config bump 'dsr1-fp8-*-sglang' --latest --dry-run";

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
    /// 2026-08 or 2026-09 [default: from infx.yaml, else detected]
    #[arg(long)]
    edition: Option<Edition>,
}

impl BumpImages {
    pub(crate) fn run(self, tree: &WorkTree) -> anyhow::Result<Outcome> {
        let repository =
            Repository::load(tree, &LoadOptions::in_edition(self.edition)).context("nothing was changed")?;
        let mut bump = Bump::new(&repository, tree);
        let entries = bump.select(&self.keys)?;
        let images = match &self.to {
            Some(image) => {
                refuse_bare_tag(image, &entries)?;
                if !self.exists(image)? {
                    return Ok(Outcome::Failed);
                }
                vec![image.clone(); entries.len()]
            }
            None => newest_images(&entries, &self.tags.open()?)?,
        };
        entries.iter().zip(images).for_each(|(entry, image)| bump.set(entry, image));
        self.description.iter().for_each(|line| bump.describe(line));

        let Some(plan) = bump.plan()? else {
            self.format.print(&Diff::default())?;
            let image = if self.latest { "the newest image of its line" } else { "that image" };
            output::status(format_args!("nothing to change: every key has {image} already"));
            return Ok(Outcome::Passed);
        };
        if !self.dry_run {
            plan.write(tree).context("nothing was changed")?;
        }
        self.report(&plan, &repository.settings().paths.changelog)?;
        Ok(Outcome::Passed)
    }

    /// Whether the image is there, if the user asked. Says so if it is not.
    fn exists(&self, image: &Image) -> anyhow::Result<bool> {
        if !self.check_tag && !self.tags.is_given() {
            return Ok(true);
        }
        let image =
            image.reference().with_context(|| format!("`{image}` is a local file, which has no tag to check"))?;
        let tags = self.tags.open()?;
        if tags.has(image)? {
            return Ok(true);
        }
        let known = tags.list(image).unwrap_or_default();
        let typed = image.tag().filter(|tag| !known.contains(tag));
        let help = typed.and_then(|tag| did_you_mean(tag.as_str(), known.iter().map(Tag::as_str)));
        let help = help.map(|help| format!("; {help}")).unwrap_or_default();
        output::error(format_args!("`{image}` is not in {}{help}", tags.place()));
        Ok(false)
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
    writeln!(out, "{changelog}: new entry")?;
    plan.entry.to_string().lines().try_for_each(|line| writeln!(out, "  {line}"))
}

/// `--to v1.2` is a valid name on Docker Hub, and never what was meant.
fn refuse_bare_tag(image: &Image, entries: &[&Entry]) -> anyhow::Result<()> {
    if image.reference().is_some_and(Reference::is_bare_name) {
        let current = entries.first().and_then(|entry| entry.image.parse::<Reference>().ok());
        let name = current.as_ref().map_or("REPOSITORY", Reference::name);
        bail!("--to takes a whole image, not a tag: write `--to {name}:{image}`");
    }
    Ok(())
}

/// Each entry's newest image. Every key for which there is no such thing is reported, in one run.
fn newest_images(entries: &[&Entry], tags: &Tags) -> anyhow::Result<Vec<Image>> {
    let mut newest = HashMap::new();
    for entry in entries {
        if !newest.contains_key(&entry.image) {
            newest.insert(&entry.image, newest_after(&entry.image, tags)?);
        }
    }
    let mut images = Vec::new();
    let mut findings = Findings::new();
    for entry in entries {
        match &newest[&entry.image] {
            Ok(image) => images.push(Image::Remote(image.clone())),
            Err(reason) => findings.push(
                Diagnostic::error("no-newest-tag", entry.place.location_of(&["image"]), reason)
                    .with_subject(&entry.key)
                    .with_help("name the image with `--to`, or leave this key out"),
            ),
        }
    }
    Ok(findings.or_value(images)?)
}

/// The outer error is a failed look-up, and the inner one says why this image has no successor.
fn newest_after(image: &str, tags: &Tags) -> anyhow::Result<Result<Reference, String>> {
    Ok(match image.parse::<Reference>() {
        Err(error) => Err(error.to_string()),
        Ok(image) if image.tag().is_none() => Err(format!("`{image}` has no tag, so it is on no line")),
        Ok(image) => match tags.newest(&image) {
            Ok(newest) => Ok(newest),
            Err(error) => Err(error.downcast::<OrderError>()?.to_string()),
        },
    })
}
