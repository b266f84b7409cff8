//! `image`: the image that an SGLang nightly recipe runs.

use std::path::PathBuf;

use anyhow::Context;
use infx_config::image::Reference;
use infx_launch::sglang::ImageRequest;
use infx_tools::tags::TagArgs;
use infx_tools::{Outcome, output};

/// Say which image an SGLang nightly recipe runs, and why
///
/// A person's choice (IMAGE_OVERRIDE with IMAGE_INPUT_EXPLICIT=1) comes first, then the recipe's image if
/// `runtime.pin_image` is true, then IMAGE_OVERRIDE, then IMAGE, then the recipe's image. A pin that holds turns the checkout
/// runtime off, whatever SGLANG_USE_CHECKOUT_RUNTIME says.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  IMAGE_OVERRIDE=example/engine:v2 infx-launch image --recipe recipes/1p1d.yaml --format json
  infx-launch image --recipe recipes/1p1d.yaml --latest")]
pub(crate) struct Args {
    /// The recipe
    #[arg(long, value_name = "FILE")]
    recipe: PathBuf,
    /// How to print the choice
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
    /// Unless IMAGE_OVERRIDE is set, take the newest build in the line of IMAGE [default: the recipe's] for it
    #[arg(long, value_name = "IMAGE", num_args = 0..=1)]
    latest: Option<Option<String>>,
    #[command(flatten)]
    tags: TagArgs,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    /// The image alone, with the reason on stderr
    Human,
    /// An object with `image`, `checkout_runtime` and `reason`
    Json,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Outcome> {
    anyhow::ensure!(args.latest.is_some() || !args.tags.is_given(), "tags are looked up only with --latest");
    let mut request = ImageRequest::from_variables(|name| std::env::var(name).ok());
    if let Some(line) = args.latest.clone().filter(|_| request.is_open()) {
        request = with_newest(request, line, &args)?;
    }
    let choice = request.choose(&args.recipe)?;
    match args.format {
        Format::Json => output::print_json(&choice)?,
        Format::Human => output::print_line(&choice.image)?,
    }
    let runtime = if choice.checkout_runtime { "with the checkout's SGLang" } else { "with its own SGLang" };
    let summary = format!("{} runs {} {runtime}: {}", args.recipe.display(), choice.image, choice.reason);
    match args.format {
        _ if choice.pinned => output::warning(summary),
        Format::Human => output::note(summary),
        Format::Json => {}
    }
    Ok(Outcome::Passed)
}

/// A nightly still runs, on the recipe's image, when the registry does not answer.
fn with_newest(request: ImageRequest, line: Option<String>, args: &Args) -> anyhow::Result<ImageRequest> {
    let line = line.map_or_else(|| request.choose(&args.recipe).map(|own| own.image), Ok)?;
    let line: Reference = line.parse().with_context(|| format!("cannot look for builds after `{line}`"))?;
    Ok(match infx_tools::tags::newest(&args.tags.open()?, &line) {
        Ok(newest) => request.with_found(newest.to_string()),
        Err(error) => {
            output::warning(format_args!("{error:#}"));
            request
        }
    })
}
