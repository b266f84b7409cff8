//! One dispatcher starts the jobs, each on a thread, and hears from them over a channel.

use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, Sender};
use std::thread::{self, Scope};
use std::time::Duration;

use infx_launch::Cancel;

use super::progress::Estimator;
use super::schedule::Schedule;
use super::{Event, Job, Sweep};
use crate::Error;

/// How soon the caller's cancellation reaches the jobs.
const CANCEL_POLL: Duration = Duration::from_millis(100);

enum Message {
    Note(String, String),
    Ended(usize, Box<Job>, thread::Result<Result<(), Error>>),
}

struct Dispatcher<'a> {
    sweep: &'a Sweep<'a>,
    /// A job's slot is empty while its thread has it.
    jobs: Vec<Option<Job>>,
    schedule: Schedule,
    estimator: Estimator,
    running: usize,
    /// Ends the running jobs, on the caller's behalf or after a failure.
    stop: Cancel,
}

pub(super) fn run(sweep: &Sweep<'_>, cancel: &Cancel, on_event: &mut dyn FnMut(Event<'_>)) -> Result<Vec<Job>, Error> {
    let mut estimator = Estimator::new(sweep.tasks.iter().map(|task| &task.row), sweep.order.at_once.get());
    let jobs = sweep.load_jobs(&mut |name, note| on_event(Event::Note(name, note)))?;
    jobs.iter().filter(|job| job.is_complete()).for_each(|job| estimator.finish(job));
    let jobs = jobs.into_iter().map(Some).collect();
    on_event(Event::Opened(estimator.progress()));

    let mut dispatcher =
        Dispatcher { sweep, jobs, schedule: sweep.schedule(), estimator, running: 0, stop: Cancel::new() };
    thread::scope(|scope| dispatcher.run(scope, cancel, on_event))?;
    Ok(dispatcher.jobs.into_iter().flatten().collect())
}

impl<'a> Dispatcher<'a> {
    fn run<'scope>(
        &mut self,
        scope: &'scope Scope<'scope, '_>,
        cancel: &Cancel,
        on_event: &mut dyn FnMut(Event<'_>),
    ) -> Result<(), Error>
    where
        'a: 'scope,
    {
        let (sender, messages) = mpsc::channel();
        let mut first_error = Ok(Ok(()));
        loop {
            if cancel.is_cancelled() {
                self.stop.cancel();
            }
            self.start_jobs(scope, &sender, on_event);
            if self.running == 0 {
                return first_error.unwrap_or_else(|payload| panic::resume_unwind(payload));
            }
            match messages.recv_timeout(CANCEL_POLL) {
                Ok(Message::Note(name, note)) => on_event(Event::Note(&name, &note)),
                Ok(Message::Ended(index, mut job, mut outcome)) => {
                    // Whatever stops us, such as a service manager, may have signalled the job first.
                    if let Some(run) = job.runs.pop_if(|run| cancel.is_cancelled() && !run.record.passed()) {
                        outcome = outcome.map(|ended| ended.and(run.mark_cancelled()));
                    }
                    self.ended(index, *job, on_event);
                    // The other jobs must give back their nodes before this is passed on.
                    if !matches!(outcome, Ok(Ok(()))) && matches!(first_error, Ok(Ok(()))) {
                        self.stop.cancel();
                        first_error = outcome;
                    }
                }
                Err(_) => {}
            }
        }
    }

    fn start_jobs<'scope>(
        &mut self,
        scope: &'scope Scope<'scope, '_>,
        sender: &Sender<Message>,
        on_event: &mut dyn FnMut(Event<'_>),
    ) where
        'a: 'scope,
    {
        while self.running < self.sweep.order.at_once.get() && !self.stop.is_cancelled() {
            let Some(index) = self.schedule.take() else { return };
            let Some(mut job) = self.jobs[index].take_if(|job| !job.is_complete()) else {
                self.apply_standing(index);
                continue;
            };
            on_event(Event::Started(&job.name));
            self.running += 1;
            let (sweep, stop, sender) = (self.sweep, self.stop.clone(), sender.clone());
            // The dispatcher outlives its threads, so sending cannot fail.
            scope.spawn(move || {
                let name = job.name.clone();
                let mut on_note = |note: &str| drop(sender.send(Message::Note(name.clone(), note.to_owned())));
                let outcome =
                    panic::catch_unwind(AssertUnwindSafe(|| sweep.complete(index, &mut job, &stop, &mut on_note)));
                drop(sender.send(Message::Ended(index, Box::new(job), outcome)));
            });
        }
    }

    fn ended(&mut self, index: usize, job: Job, on_event: &mut dyn FnMut(Event<'_>)) {
        self.running -= 1;
        let job = self.jobs[index].insert(job);
        if job.is_complete() {
            self.estimator.finish(job);
            on_event(Event::Finished(job, self.estimator.progress()));
            self.apply_standing(index);
        }
    }

    /// Acts on a complete job's standing.
    fn apply_standing(&mut self, index: usize) {
        if self.jobs[index].as_ref().is_some_and(|job| job.standing().is_success()) {
            self.schedule.pass(index);
        } else if self.sweep.order.fail_fast {
            self.stop.cancel();
        }
    }
}
