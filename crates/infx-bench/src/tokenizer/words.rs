//! Byte-level BPE, a word at a time, with long words encoded in parts.
//!
//! Qwen and GLM list tens of thousands of Chinese tokens in a row. A prompt drawn from there has no space and
//! is one enormous word, which no [cut point](super::cuts) divides. BPE can be cut too, though: the ids of two
//! parts, joined, are the ids of the whole if the two tokens that meet stay apart when encoded as a pair.
//! Merges go by rank, so the first merge across the junction would have been made in that pair too.

use tokenizers::models::bpe::BPE;
use tokenizers::pre_tokenizers::split::Split;
use tokenizers::{Model, ModelWrapper, OffsetReferential, OffsetType, PreTokenizerWrapper, SplitDelimiterBehavior};
use unicode_normalization_alignments::{IsNormalized, is_nfc_quick};

use super::bytes::{self, ByteTable};
use super::memo::{self, Memo};
use super::{CodecError, cuts};

/// A part grows this long only where text repeats, and every cut may fall inside a token.
const MAX_PART: usize = 2048;

/// Stands in for the `tokenizers` pipeline, whose steps it borrows.
pub(super) struct Words<'a> {
    tokenizer: &'a tokenizers::Tokenizer,
    splits: Vec<&'a Split>,
    model: &'a BPE,
    table: &'a ByteTable,
    parts: &'a Memo,
}

/// Where a part begins, in its word and among the ids.
#[derive(Clone, Copy)]
struct Start {
    byte: usize,
    id: usize,
}

impl<'a> Words<'a> {
    /// `None` unless the pipeline is split patterns and then plain byte-level BPE. Its cuts must be safe.
    pub(super) fn new(tokenizer: &'a tokenizers::Tokenizer, table: &'a ByteTable, parts: &'a Memo) -> Option<Self> {
        let ModelWrapper::BPE(model) = tokenizer.get_model() else { return None };
        let affixes = [&model.continuing_subword_prefix, &model.end_of_word_suffix];
        let is_plain =
            model.unk_token.is_none() && !model.byte_fallback && affixes.into_iter().flatten().all(String::is_empty);

        let mut steps = cuts::steps(tokenizer);
        let PreTokenizerWrapper::ByteLevel(last) = steps.pop()? else { return None };
        let splits = steps.into_iter().map(cuts::word_splitter).collect::<Option<_>>()?;
        (is_plain && !last.use_regex && !last.add_prefix_space).then_some(Self {
            tokenizer,
            splits,
            model,
            table,
            parts,
        })
    }

    pub(super) fn encode(&self, text: &str, ids: &mut Vec<u32>) -> Result<(), CodecError> {
        // With safe cuts the normalizer is NFC, which seldom has anything to do.
        let normalizer = self.tokenizer.get_normalizer().filter(|_| is_nfc_quick(text.chars()) != IsNormalized::Yes);
        let segments = self.tokenizer.get_added_vocabulary().extract_and_normalize(normalizer, text);
        for (segment, _, added) in segments.get_splits(OffsetReferential::Normalized, OffsetType::None) {
            match added {
                Some(tokens) => ids.extend(tokens.iter().map(|token| token.id)),
                None => self.split(&self.splits, segment, ids)?,
            }
        }
        Ok(())
    }

    fn split(&self, splits: &[&Split], text: &str, ids: &mut Vec<u32>) -> Result<(), CodecError> {
        let Some((split, later)) = splits.split_first() else { return self.encode_word(text.as_bytes(), ids) };
        let mut gap_start = 0;
        for (start, end) in split.regex.find_iter(text).chain([(text.len(), text.len())]) {
            if gap_start < start && split.behavior == SplitDelimiterBehavior::Isolated {
                self.split(later, &text[gap_start..start], ids)?;
            }
            if start < end {
                self.split(later, &text[start..end], ids)?;
            }
            gap_start = end;
        }
        Ok(())
    }

    fn encode_word(&self, word: &[u8], ids: &mut Vec<u32>) -> Result<(), CodecError> {
        let first = ids.len();
        // Under `ignore_merges` a word that is in the vocabulary is that token, whatever its parts come to.
        if word.len() > self.table.longest() && self.encode_in_parts(word, ids)? {
            return Ok(());
        }
        ids.truncate(first);
        self.merge(word, ids)
    }

    /// Joins each new part to those before it until their junction holds. `false` if that is given up.
    fn encode_in_parts(&self, word: &[u8], ids: &mut Vec<u32>) -> Result<bool, CodecError> {
        let mut earlier: Vec<Start> = Vec::new();
        let mut part = Start { byte: 0, id: ids.len() };
        for end in part_ends(word) {
            loop {
                if end - part.byte > MAX_PART {
                    return Ok(false);
                }
                ids.truncate(part.id);
                self.merge_once(&word[part.byte..end], ids)?;
                match earlier.last() {
                    Some(&previous) if !self.junction_holds(word, previous, part, ids)? => part = previous,
                    _ => break,
                }
                earlier.pop();
            }
            earlier.push(part);
            part = Start { byte: end, id: ids.len() };
        }
        Ok(true)
    }

    fn junction_holds(&self, word: &[u8], left: Start, right: Start, ids: &[u32]) -> Result<bool, CodecError> {
        let (Some(&before), Some(&after)) = (ids[left.id..right.id].last(), ids.get(right.id)) else {
            return Ok(false);
        };
        let span = right.byte.saturating_sub(self.table.get(before).len())..right.byte + self.table.get(after).len();
        let mut pair = Vec::with_capacity(2);
        self.merge_once(word.get(span).unwrap_or_default(), &mut pair)?;
        Ok(pair == [before, after])
    }

    fn merge_once(&self, bytes: &[u8], ids: &mut Vec<u32>) -> Result<(), CodecError> {
        self.parts.recall(bytes, ids, |ids| self.merge(bytes, ids))
    }

    fn merge(&self, bytes: &[u8], ids: &mut Vec<u32>) -> Result<(), CodecError> {
        ids.extend(self.model.tokenize(&bytes::to_symbols(bytes))?.iter().map(|token| token.id));
        Ok(())
    }
}

/// Where parts end: before about one character in sixteen, chosen by the bytes around it, and at the word's end.
fn part_ends(word: &[u8]) -> impl Iterator<Item = usize> {
    let begins_character = |byte: u8| byte & 0xc0 != 0x80;
    let chosen = word.array_windows().enumerate().filter(move |&(_, &around): &(_, &[u8; 4])| {
        begins_character(around[2]) && memo::is_chosen(u32::from_le_bytes(around), 16)
    });
    chosen.map(|(at, _)| at + 2).chain([word.len()])
}
