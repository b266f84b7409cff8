//! What a run says on stderr: its progress, and what it noticed.

use std::time::Instant;

use indicatif::{ProgressBar, ProgressStyle};
use infx_bench::Progress;
use infx_bench::report::{ClientLoad, Details, ErrorGroup, Observations, Warning};
use infx_tools::output;

use crate::run_args::RunArgs;

const SHOWN_ERRORS: usize = 5;
const SHOWN_ERROR_BYTES: usize = 500;

/// Announces each phase and, on a terminal, draws a bar for it.
pub(crate) struct Display<'a> {
    args: &'a RunArgs,
    bar: ProgressBar,
    started: Instant,
}

impl<'a> Display<'a> {
    pub(crate) fn new(args: &'a RunArgs) -> Self {
        Self { args, bar: ProgressBar::hidden(), started: Instant::now() }
    }

    pub(crate) fn show(&mut self, progress: Progress) {
        match progress {
            Progress::Prepared { prompts, tokens, more_to_come } => output::status(format_args!(
                "Made {prompts} prompts, {tokens} tokens in all, in {:.1?}{}",
                self.started.elapsed(),
                if more_to_come { "; the rest are made during the run" } else { "" }
            )),
            Progress::Waiting => output::status("Waiting for the server to be ready"),
            Progress::WarmingUp(total) => self.begin(Some(total), &format!("Warming up with {total} requests")),
            Progress::Measuring(total) => match self.args.load.duration {
                Some(duration) => self.begin(None, &format!("Measuring for {duration:?}{}", self.pace())),
                None => self.begin(Some(total), &format!("Measuring {total} requests{}", self.pace())),
            },
            Progress::Counts(counts) => {
                if counts.failed > 0 {
                    self.bar.set_message(format!(", {} failed", counts.failed));
                }
                self.bar.set_position(counts.finished as u64);
                self.bar.tick();
            }
            _ => {}
        }
    }

    fn begin(&mut self, total: Option<usize>, heading: &str) {
        self.bar.finish_and_clear();
        output::status(heading);
        if !self.args.results.disable_tqdm {
            let (bar, template) = match total {
                Some(total) => (ProgressBar::new(total as u64), "{wide_bar} {pos}/{len}{msg} [{elapsed}, {eta} left]"),
                None => (ProgressBar::no_length(), "{pos} requests{msg} [{elapsed}]"),
            };
            self.bar =
                bar.with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()));
        }
    }

    fn pace(&self) -> String {
        let load = &self.args.load;
        let rate = load
            .request_rate
            .is_finite()
            .then(|| format!(", {} a second with burstiness {}", load.request_rate, load.burstiness));
        let cap = self.args.max_concurrency.filter(|&cap| cap > 0).map(|cap| format!(", at most {cap} at once"));
        rate.into_iter().chain(cap).collect()
    }
}

impl Drop for Display<'_> {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// Prints what the table has no row for. Warnings come last, where they are seen.
pub(crate) fn summarise(details: &Details) {
    if let Some(per_event) = details.tokens.per_event {
        summarise_client(&details.client);
        let observed = details.server.as_ref().map(describe).unwrap_or_default();
        output::status(format_args!("Server: {per_event:.2} tokens per event{observed}"));
    }
    summarise_doubts(details.simulated, &details.errors, &details.warnings);
}

pub(crate) fn summarise_client(client: &ClientLoad) {
    output::status(format_args!(
        "Client: {:.2} s of CPU, busiest of {} thread(s) {:.0}% busy; sent {:.2} ms and read {:.2} ms late on average",
        client.cpu_seconds,
        client.threads,
        100.0 * client.busiest_thread_share,
        client.send_lag_ms.mean,
        client.read_lag_ms.mean,
    ));
}

pub(crate) fn summarise_doubts(simulated: bool, errors: &[ErrorGroup], warnings: &[Warning]) {
    if simulated {
        output::note("the server is simulated: these numbers measure no model");
    }
    errors.iter().take(SHOWN_ERRORS).map(failures).for_each(output::warning);
    if let Some(more @ 1..) = errors.len().checked_sub(SHOWN_ERRORS) {
        output::warning(format_args!("and {more} more kinds of failure, listed in the result file"));
    }
    warnings.iter().for_each(|warning| output::warning(&warning.message));
}

pub(crate) fn failures(group: &ErrorGroup) -> String {
    let message = group.failure.to_string();
    format!("{} request(s) failed: {}", group.count, &message[..message.floor_char_boundary(SHOWN_ERROR_BYTES)])
}

fn describe(server: &Observations) -> String {
    let levels = [("running", server.running), ("queued", server.queued)].into_iter().filter_map(|(name, level)| {
        level.map(|level| format!("; {:.1} {name} on average, {} at most", level.mean, level.max))
    });
    levels.chain(server.acceptance_length.map(|length| format!("; acceptance length {length:.2}"))).collect()
}
