//! From a workload's requests to the jobs of a queue, before the run and during it.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use crate::protocol::BodyTemplate;
use crate::report::{Asked, Repetition};
use crate::transport::{self, Backlog, Control, Dialer, Job, Options, Queue, Stop};
use crate::workload::{Request, WorkloadError};

/// The requests that are still to be made, and how far ahead to make them.
pub(super) type Rest<'a> = (&'a mut (dyn Iterator<Item = Result<Request, WorkloadError>> + Send), Backlog);

/// Turns requests into jobs, and keeps what the report needs to know of them.
pub(super) struct Encoder {
    pub(super) dialer: Arc<Dialer>,
    options: Options,
    body: BodyTemplate,
    pub(super) warm_up: Option<Job>,
    pub(super) profiler_body: Vec<u8>,
    pub(super) asked: Vec<Asked>,
    pub(super) repetition: Repetition,
    /// When the next request is due.
    pub(super) due: Duration,
}

impl Encoder {
    pub(super) fn new(dialer: Arc<Dialer>, options: Options, body: BodyTemplate) -> Self {
        let (warm_up, profiler_body, asked, repetition, due) = Default::default();
        Self { dialer, options, body, warm_up, profiler_body, asked, repetition, due }
    }

    pub(super) fn encode(&mut self, request: Request) -> Job {
        let repeats = self.repetition.repeats(&request);
        let Request { prompt, input_len, output_len, gap, lora, .. } = request;
        let job = |adapter| {
            let json = self.body.body(&prompt, output_len, adapter);
            transport::job(&self.dialer.endpoint, &self.options, &json, self.due).asking_for(output_len)
        };
        if self.asked.is_empty() {
            self.warm_up = Some(job(None));
            self.profiler_body = self.body.profiler_body(&prompt, output_len);
        }
        let job = job(lora.as_deref());
        self.asked.push(Asked { input_tokens: input_len, output_tokens: output_len, lora, repeats });
        self.due = self.due.saturating_add(gap);
        job
    }

    /// Keeps `queue` filled from another thread while `send` runs on this one.
    pub(super) fn feed<T>(
        &mut self,
        queue: &Queue,
        rest: Option<Rest<'_>>,
        control: &Control,
        send: impl FnOnce() -> T,
    ) -> T {
        let Some((requests, backlog)) = rest else {
            queue.close();
            return send();
        };
        thread::scope(|scope| {
            scope.spawn(|| {
                while let Some(request) = queue.wait_for_room(backlog).then(|| requests.next()).flatten() {
                    match request {
                        Ok(request) => queue.push(self.encode(request)),
                        Err(error) => control.stop(Stop::PromptFailed(error.to_string())),
                    }
                }
                queue.close();
            });
            let outcome = send();
            queue.close();
            outcome
        })
    }
}
