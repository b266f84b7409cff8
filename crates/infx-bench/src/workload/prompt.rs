//! Turns planned ids into text of the planned length.

use std::ops::Range;

use super::Framing;
use super::plan::Plan;
use super::twister::Twister;
use crate::parallel::try_map;
use crate::tokenizer::{Tokenizer, TokenizerError};

/// Decoded ids seldom encode to as many again, so a prompt is cut or padded, up to this many times.
const MAX_REPAIRS: u8 = 10;

/// A framed prompt, and its length in tokens.
#[derive(Debug)]
pub(super) struct Prompt {
    pub(super) text: String,
    pub(super) len: usize,
}

struct Draft {
    ids: Vec<u32>,
    target_len: usize,
    repairs: u8,
}

enum Progress {
    Done(Prompt),
    NeedsPadding(Draft),
}

pub(super) struct Writer<'a> {
    pub(super) tokenizer: &'a Tokenizer,
    pub(super) framing: Framing,
}

impl Writer<'_> {
    /// Writes these prompts of `plan`, which must be the next in order.
    ///
    /// Only padding ties a prompt to the one before it. So all prompts first get as far as they can without
    /// any, on every core, and then each block pads the rest in order.
    pub(super) fn write(&self, plan: &mut Plan, indexes: Range<usize>) -> Result<Vec<Prompt>, TokenizerError> {
        let started = try_map(indexes.clone(), |index| {
            let ids = plan.ids(index, self.tokenizer.vocab_size());
            self.advance(Draft { ids, target_len: plan.target_len(index), repairs: 0 })
        })?;
        let (mut started, block_len) = (started.into_iter(), plan.block_len);
        let blocks =
            plan.padding.iter_mut().enumerate().skip(indexes.start / block_len).map_while(|(block, padding)| {
                let remaining = (block + 1) * block_len - indexes.start.max(block * block_len);
                Some((padding, Vec::from_iter(started.by_ref().take(remaining)))).filter(|(_, block)| !block.is_empty())
            });
        let finished = try_map(blocks, |(padding, block)| {
            block.into_iter().map(|progress| self.finish(progress, padding)).collect::<Result<Vec<_>, _>>()
        })?;
        Ok(finished.into_iter().flatten().collect())
    }

    fn finish(&self, mut progress: Progress, padding: &mut Twister) -> Result<Prompt, TokenizerError> {
        loop {
            match progress {
                Progress::Done(prompt) => return Ok(prompt),
                Progress::NeedsPadding(mut draft) => {
                    draft.ids.resize_with(draft.target_len, || padding.integer(0, self.tokenizer.vocab_size() - 1));
                    progress = self.advance(draft)?;
                }
            }
        }
    }

    fn advance(&self, mut draft: Draft) -> Result<Progress, TokenizerError> {
        loop {
            let text = self.tokenizer.decode(&draft.ids)?;
            if draft.repairs == MAX_REPAIRS {
                return self.frame(text, None).map(Progress::Done);
            }
            draft.ids = self.tokenizer.encode(&text)?;
            if draft.ids.len() == draft.target_len {
                return self.frame(text, Some(draft.target_len)).map(Progress::Done);
            }
            draft.repairs += 1;
            if draft.ids.len() < draft.target_len {
                return Ok(Progress::NeedsPadding(draft));
            }
            draft.ids.truncate(draft.target_len);
        }
    }

    fn frame(&self, text: String, known_len: Option<usize>) -> Result<Prompt, TokenizerError> {
        let mut text = self.framing.apply(self.tokenizer, text)?;
        text.shrink_to_fit();
        let len = match known_len {
            Some(len) if self.framing == Framing::Plain => len,
            _ => self.tokenizer.count(&text)?,
        };
        Ok(Prompt { text, len })
    }
}
