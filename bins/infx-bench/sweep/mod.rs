//! `infx-bench sweep`: from flags to a load sweep, and from its conclusion to an exit code.

mod args;
mod runner;
mod table;

use anyhow::{Context, anyhow, ensure};
use infx_bench::sweep::{ModelError, ServedModel};
use infx_bench::tokenizer::{BUILTIN, Tokenizer};
use infx_source::suggest::counted;
use infx_sweep::load::{Error, Refusal, Sweep};
use infx_tools::{Outcome, output};

pub(crate) use self::args::SweepArgs;
use self::runner::Runner;
use crate::run;
use crate::session::{self, Signal};

pub(crate) fn run(args: SweepArgs) -> Outcome {
    sweep(args).unwrap_or_else(|error| {
        session::report_error(&error);
        Outcome::Code(2)
    })
}

fn sweep(mut args: SweepArgs) -> anyhow::Result<Outcome> {
    ensure!(
        args.load.request_rate == f64::INFINITY,
        "a sweep sets the load by its concurrency; for --request-rate, use `infx-bench run`"
    );
    let tokenizer = identify(&mut args)?;
    let runner = Runner::new(&args)?;
    let mut sweep = Sweep::open(runner.plan()?).map_err(explain)?;
    if args.corpus.is_given() && args.out.is_some() && args.gpus.is_none() {
        output::note("a replay's result is per GPU; without --gpus, the report takes the server for one");
    }
    if !sweep.trials().is_empty() {
        output::status(format_args!("Resuming with {} from before", counted(sweep.trials().len(), "run")));
    }

    let (control, signal) = Signal::watch()?;
    let ended = sweep.run(&tokenizer, &control, |run| runner.measure(run));

    // The files come first: they are what a closed terminal must not lose.
    let saved = sweep.finish();
    table::show(&sweep.summary(), &args.slo, sweep.trials())?;
    saved?;
    if let Some(out) = &args.out {
        let advice = if ended.is_err() { "; the same command resumes the sweep" } else { "" };
        output::status(format_args!("Wrote {}{advice}", out.display()));
    }
    if let (Err(error), Some(_)) = (&ended, control.stopped()) {
        output::status(format_args!("FAIL: {error}"));
        return Ok(signal.failure());
    }
    Ok(Outcome::failed_if(!ended?.passed()))
}

/// Adds the flags that mend a folder's refusal, and bares the errors for which [`session::report_error`] knows one.
fn explain(mut error: Error) -> anyhow::Error {
    if let Error::Folder { source: Refusal::OtherSetting(key), .. } = &mut error
        && key != "corpus"
    {
        *key = format!("--{}", key.replace('_', "-"));
    }
    match error {
        Error::Benchmark(error) => error.into(),
        Error::Replay(error) => error.into(),
        Error::Folder { source: Refusal::Foreign(_) | Refusal::OtherSetting(_), .. } => {
            anyhow!("{:#}; name another folder with --out", anyhow::Error::new(error))
        }
        _ => error.into(),
    }
}

/// Fills in the model and the tokenizer's name, and loads that tokenizer.
fn identify(SweepArgs { server, prompts, .. }: &mut SweepArgs) -> anyhow::Result<Tokenizer> {
    let mut likely = server.model.clone();
    if server.model.is_empty() {
        if server.wait_ready.is_some() {
            output::status("Waiting for the server to be ready");
        }
        let found = ServedModel::find(run::endpoint(server)?, server.wait_ready, server.server_pid);
        let model = found.map_err(|error| match error {
            ModelError::NotOne(_) => anyhow!("{error}; name one with --model"),
            _ => anyhow!("{error}; check --base-url and OPENAI_API_KEY, or name the model with --model"),
        })?;
        output::status(format_args!("The server has {}", model.name.escape_debug()));
        (server.model, likely) = (model.name, model.tokenizer);
    }
    if let Some(name) = &prompts.tokenizer {
        return run::load_tokenizer(name).context("cannot use --tokenizer");
    }
    // Servers often go by an alias, and that should not stand between a newcomer and a first answer.
    let tokenizer = run::load_tokenizer(&likely).unwrap_or_else(|error| {
        output::warning(format_args!(
            "{error}. Prompts are made with the built-in tokenizer, so the server will count other lengths; \
             name the model's own with --tokenizer"
        ));
        likely = BUILTIN.to_owned();
        Tokenizer::builtin()
    });
    prompts.tokenizer = Some(likely);
    Ok(tokenizer)
}
