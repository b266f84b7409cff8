//! A request's prompt: its length, and its blocks for the prefix cache.

use std::cell::{Cell, OnceCell};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use serde_json::Value;

use super::prefix_cache::BLOCK_TOKENS;
use crate::tokenizer::Tokenizer;

/// Encoding a burst of prompts as they arrive would make the server miss its schedule, so each is
/// encoded when the server is idle, or else when its tokens are needed.
pub(super) struct Prompt {
    content: Cell<Value>,
    encoded: OnceCell<Encoded>,
    tokenizer: Arc<Tokenizer>,
    /// How many tokens the prefix cache had at admission, if there is one.
    pub(super) cached_tokens: Cell<Option<usize>>,
}

impl Prompt {
    pub(super) fn new(content: Value, tokenizer: Arc<Tokenizer>) -> Self {
        Self { content: Cell::new(content), encoded: OnceCell::new(), tokenizer, cached_tokens: Cell::new(None) }
    }

    pub(super) fn tokens(&self) -> usize {
        self.encoded().tokens
    }

    /// A hash for each whole block, which covers the block and all that comes before it.
    pub(super) fn blocks(&self) -> &[u64] {
        &self.encoded().blocks
    }

    fn encoded(&self) -> &Encoded {
        self.encoded.get_or_init(|| {
            let mut encoded = Encoded::default();
            encoded.add(&self.content.take(), &self.tokenizer);
            encoded
        })
    }
}

#[derive(Default)]
struct Encoded {
    tokens: usize,
    blocks: Vec<u64>,
    hasher: DefaultHasher,
}

impl Encoded {
    /// A prompt is text, token ids, messages, or the parts of a message.
    fn add(&mut self, content: &Value, tokenizer: &Tokenizer) {
        match content {
            Value::String(text) => {
                let ids = tokenizer.encode(text).unwrap_or_else(|_| text.bytes().map(u32::from).collect());
                ids.into_iter().for_each(|id| self.push(id.into()));
            }
            Value::Number(id) => self.push(id.as_u64().unwrap_or_default()),
            Value::Array(items) => items.iter().for_each(|item| self.add(item, tokenizer)),
            Value::Object(fields) => {
                // A chat template would put the role among the tokens, so another role ends a shared prefix.
                fields.get("role").and_then(Value::as_str).hash(&mut self.hasher);
                fields.get("content").or(fields.get("text")).into_iter().for_each(|inner| self.add(inner, tokenizer));
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    fn push(&mut self, id: u64) {
        self.hasher.write_u64(id);
        self.tokens += 1;
        if self.tokens.is_multiple_of(BLOCK_TOKENS) {
            self.blocks.push(self.hasher.finish());
        }
    }
}
