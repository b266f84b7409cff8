//! `tokenizer.json`, run by the `tokenizers` crate.

use std::collections::HashSet;
use std::panic;

use serde::de::IgnoredAny;
use tokenizers::models::bpe::BPE;
use tokenizers::{
    AddedToken, DecoderWrapper, ModelWrapper, NormalizerWrapper, PostProcessorWrapper, PreTokenizerWrapper,
    TokenizerImpl,
};

use super::bytes::{self, ByteTable};
use super::config::Config;
use super::memo::Memo;
use super::source::File;
use super::words::Words;
use super::{Codec, CodecError, TokenizerError, cuts};

/// What `clean_up_tokenization_spaces` takes the spaces out of, in this order.
const SPACED: [&str; 10] = [" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're"];

pub(super) struct Pipeline {
    inner: tokenizers::Tokenizer,
    vocab_size: u32,
    passages: Option<Memo>,
    word_parts: Memo,
    table: Option<ByteTable>,
    cleans_up_spaces: bool,
}

impl Pipeline {
    pub(super) fn parse(file: &File, config: &Config) -> Result<Self, TokenizerError> {
        let mut inner = deserialize(file)?;
        // The file may hold the limits of the model's training, which `transformers` does not apply either.
        inner.with_padding(None).with_truncation(None).map_err(|error| file.error(error))?;
        let missing = missing_tokens(&inner, config);
        inner.add_tokens(missing).map_err(|error| file.error(error))?;
        let vocab_size = u32::try_from(inner.get_vocab_size(false)).ok().filter(|&size| size > 0);
        let is_bpe = matches!(inner.get_model(), ModelWrapper::BPE(_));
        Ok(Self {
            vocab_size: vocab_size.ok_or_else(|| file.error("the vocabulary is empty"))?,
            passages: cuts::are_safe(&inner).then(Memo::new),
            word_parts: Memo::new(),
            table: byte_table(&inner),
            // `transformers` 5 ignores the setting for BPE, whose spaces are real.
            cleans_up_spaces: config.clean_up_tokenization_spaces == Some(true) && !is_bpe,
            inner,
        })
    }

    fn encode_afresh(&self, text: &str, ids: &mut Vec<u32>) -> Result<(), CodecError> {
        ids.extend(self.inner.encode_fast(text, false)?.get_ids());
        Ok(())
    }
}

impl Codec for Pipeline {
    fn vocab_size(&self) -> u32 {
        self.vocab_size
    }

    fn encode(&self, text: &str, ids: &mut Vec<u32>) -> Result<(), CodecError> {
        let Some(passages) = &self.passages else { return self.encode_afresh(text, ids) };
        match self.table.as_ref().and_then(|table| Words::new(&self.inner, table, &self.word_parts)) {
            Some(words) => passages.encode(text, ids, |passage, ids| words.encode(passage, ids)),
            None => passages.encode(text, ids, |passage, ids| self.encode_afresh(passage, ids)),
        }
    }

    fn decode(&self, ids: &[u32]) -> Result<String, CodecError> {
        let text = match &self.table {
            Some(table) if ids.iter().all(|&id| table.has(id)) => table.decode(ids),
            _ => self.inner.decode(ids, false)?,
        };
        if self.cleans_up_spaces {
            return Ok(SPACED.iter().fold(text, |text, spaced| text.replace(spaced, spaced.trim())));
        }
        Ok(text)
    }

    fn is_fast(&self) -> bool {
        self.passages.is_some()
    }
}

fn deserialize(file: &File) -> Result<tokenizers::Tokenizer, TokenizerError> {
    /// Naming the model spares `tokenizers` a copy of it, which it makes to find out its type.
    type BpeTokenizer =
        TokenizerImpl<BPE, NormalizerWrapper, PreTokenizerWrapper, PostProcessorWrapper, DecoderWrapper>;

    // `tokenizers` panics on some mistakes of syntax, and on a few parts that contradict each other.
    file.json::<IgnoredAny>()?;
    panic::catch_unwind(|| file.json::<BpeTokenizer>().map(Into::into).or_else(|_| file.json()))
        .unwrap_or_else(|_| Err(file.error("its merges, normalizer or decoder are not valid")))
}

/// The tokens that only the settings declare.
fn missing_tokens(tokenizer: &tokenizers::Tokenizer, config: &Config) -> Vec<AddedToken> {
    let listed = config.added_tokens().map(|(_, token)| {
        AddedToken::from(token.content.as_str(), false)
            .single_word(token.single_word)
            .lstrip(token.lstrip)
            .rstrip(token.rstrip)
            .normalized(token.normalized)
    });
    let special = config.special_tokens().map(|text| AddedToken::from(text, true));
    let known = tokenizer.get_added_vocabulary().get_vocab();
    let mut seen = HashSet::new();
    listed
        .chain(special)
        .filter(|token| !known.contains_key(&token.content) && seen.insert(token.content.clone()))
        .collect()
}

fn byte_table(tokenizer: &tokenizers::Tokenizer) -> Option<ByteTable> {
    let count = tokenizer.get_vocab_size(false) + tokenizer.get_added_vocabulary().len();
    let tokens = (0..count as u32).map(|id| tokenizer.id_to_token(id).map(bytes::from_symbols).unwrap_or_default());
    matches!(tokenizer.get_decoder(), Some(DecoderWrapper::ByteLevel(_))).then(|| ByteTable::new(tokens))
}
