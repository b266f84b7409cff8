//! A workload's requests, made a batch at a time so that they need not all be in memory.

use super::plan::Plan;
use super::prompt::Writer;
use super::{RandomWorkload, Request, WorkloadError};
use crate::tokenizer::{Tokenizer, TokenizerError};

/// Enough to keep every core busy, and little beside the prompts that wait to be sent.
const TOKENS_PER_BATCH: usize = 4 << 20;
/// Far from the seeds that people choose, so that a later round is no other run's first.
const SEED_STEP: u32 = 0x9e37_79b9;

pub(crate) struct Requests<'a> {
    workload: RandomWorkload,
    writer: Writer<'a>,
    text_len: usize,
    plan: Plan,
    /// How many of the plan's prompts have been made.
    made: usize,
    batch: std::vec::IntoIter<Request>,
}

impl<'a> Requests<'a> {
    pub(super) fn new(workload: RandomWorkload, tokenizer: &'a Tokenizer, text_len: usize) -> Self {
        let plan = Plan::draw(&workload, tokenizer.vocab_size(), text_len);
        let writer = Writer { tokenizer, framing: workload.framing };
        Self { workload, writer, text_len, plan, made: 0, batch: Vec::new().into_iter() }
    }

    fn make_batch(&mut self) -> Result<Vec<Request>, TokenizerError> {
        let Self { workload, plan, made, .. } = self;
        if *made == workload.num_prompts && workload.endless {
            workload.seed = workload.seed.wrapping_add(SEED_STEP);
            (*plan, *made) = (Plan::draw(workload, self.writer.tokenizer.vocab_size(), self.text_len), 0);
        }
        let size = TOKENS_PER_BATCH.div_ceil(workload.prefix_len + workload.input_len + 1);
        let indexes = *made..workload.num_prompts.min(*made + size);
        *made = indexes.end;
        let prompts = self.writer.write(plan, indexes.clone())?;
        let requests = indexes.zip(prompts).map(|(index, prompt)| Request {
            prompt: prompt.text,
            input_len: prompt.len,
            output_len: plan.output_lens[index] as usize,
            gap: plan.gaps[index],
            lora: plan.loras[index].take(),
        });
        Ok(requests.collect())
    }
}

impl Iterator for Requests<'_> {
    type Item = Result<Request, WorkloadError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.batch.len() == 0 {
            match self.make_batch() {
                Ok(batch) => self.batch = batch.into_iter(),
                Err(error) => return Some(Err(error.into())),
            }
        }
        self.batch.next().map(Ok)
    }
}
