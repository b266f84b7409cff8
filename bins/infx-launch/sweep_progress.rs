//! A sweep's progress: a line for each job that ends, and on a terminal a bar below them.

use std::collections::HashSet;
use std::time::Duration;

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use infx_sweep::{Event, Progress};
use infx_tools::output;

/// How the launcher's note on a doubtful result begins. Jobs often share a doubt, and the verdict counts them.
const DOUBT: &str = "the result is doubtful";

pub(crate) struct ProgressView {
    bar: ProgressBar,
    doubts_shown: HashSet<String>,
}

impl ProgressView {
    pub(crate) fn new() -> Self {
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}");
        let bar = ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        bar.enable_steady_tick(Duration::from_secs(1));
        Self { bar, doubts_shown: HashSet::new() }
    }

    pub(crate) fn show(&mut self, event: Event<'_>) {
        let bar = &self.bar;
        match event {
            Event::Opened(progress) => {
                self.advance(progress);
                if progress.done > 0 {
                    bar.suspend(|| {
                        output::note(format_args!("resuming: {} of {} jobs have ended", progress.done, progress.total))
                    });
                }
            }
            Event::Started(name) if bar.is_hidden() => output::status(format_args!("starting {name}")),
            Event::Note(_, note) if note.starts_with(DOUBT) && !self.doubts_shown.insert(note.to_owned()) => {}
            Event::Note(name, note) => bar.suspend(|| output::note(format_args!("{name}: {note}"))),
            Event::Finished(job, progress) => {
                self.advance(progress);
                let Progress { done, total, .. } = progress;
                let left = time_left(progress).map(|left| format!("; {left}")).unwrap_or_default();
                bar.suspend(|| output::status(format_args!("[{done}/{total}] {} {}{left}", job.name, job.standing())));
            }
            _ => {}
        }
    }

    fn advance(&self, progress: Progress) {
        self.bar.set_length(progress.total as u64);
        self.bar.set_position(progress.done as u64);
        self.bar.set_message(time_left(progress).unwrap_or_default());
    }
}

impl Drop for ProgressView {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

fn time_left(progress: Progress) -> Option<String> {
    progress
        .time_left
        .filter(|_| progress.done < progress.total)
        .map(|left| format!("about {} left", HumanDuration(left)))
}
