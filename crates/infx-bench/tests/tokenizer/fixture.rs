//! Invented tokenizer files, and texts that are hard on them.

use std::collections::BTreeMap;

use infx_bench::tokenizer::{Tokenizer, TokenizerError};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::{Value, json};
use tempfile::TempDir;

/// Pieces of every kind that a split pattern tells apart.
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "a", "e", "s", "t", "T", "Ab", "ǅ", "é", "e\u{301}", "\u{301}", "ſ", "я", "中", "文", "の", "한", "ก", "\u{1100}\u{1161}",
    "1", "234", "²", "٣", "'", "'s", "'LL", ".", "!", "/", "<", "€", "😀", "\u{fffd}", "\u{200d}", "\0", "\x1c",
    "\n", "\r\n", "\t", "\u{a0}", "\u{85}", "\u{3000}", "  ", "<s>", "</s>", "[BOS]",
];

/// Texts with many spaces and some long words, so that the fast path cuts each several times, in both its ways.
pub(crate) fn texts() -> impl Strategy<Value = String> {
    let piece = prop_oneof![
        6 => prop::sample::select(PIECES).prop_map(str::to_owned),
        4 => Just(" ".to_owned()),
        2 => prop::char::range('!', '~').prop_map(String::from),
        1 => any::<char>().prop_map(String::from),
        1 => "[abest]{8,40}|[中文]{4,16}",
    ];
    prop::collection::vec(piece, 0..250).prop_map(|pieces| pieces.concat())
}

pub(crate) fn runner(cases: u32) -> TestRunner {
    let rng_seed = RngSeed::Fixed(4);
    TestRunner::new(ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() })
}

/// Every byte, then pairs of bytes. A space pairs with every byte on both sides, and most of those pairs come
/// first, so moving the end of a word changes the ids.
pub(crate) fn byte_tokens() -> Vec<Vec<u8>> {
    let mut tokens: Vec<Vec<u8>> = (0..=u8::MAX).map(|byte| vec![byte]).collect();
    tokens.extend((0..=u8::MAX).map(|byte| vec![byte, b' ']));
    tokens.extend((0..=u8::MAX).filter(|&byte| byte != b' ').map(|byte| vec![b' ', byte]));
    let mut common: Vec<u8> = PIECES.concat().into_bytes();
    common.retain(|&byte| byte != b' ' && (byte.is_ascii() || matches!(byte, 0xad | 0xe4)));
    common.sort_unstable();
    common.dedup();
    tokens.extend(common.iter().flat_map(|&left| common.iter().map(move |&right| vec![left, right])));
    tokens
}

/// A byte-level BPE `tokenizer.json` over [`byte_tokens`], with GPT-2's pre-tokenizer unless `parts` says otherwise.
pub(crate) fn pipeline(parts: &Value) -> Value {
    let (printable, others): (Vec<u8>, Vec<u8>) =
        (0..=u8::MAX).partition(|byte| matches!(byte, 33..=126 | 161..=172 | 174..));
    let symbols: BTreeMap<u8, char> =
        printable.into_iter().map(|byte| (byte, char::from(byte))).chain(others.into_iter().zip('\u{100}'..)).collect();
    let tokens: Vec<Vec<char>> =
        byte_tokens().iter().map(|token| token.iter().map(|byte| symbols[byte]).collect()).collect();
    let vocab: BTreeMap<String, usize> = tokens.iter().map(String::from_iter).zip(0..).collect();
    let mut pipeline = json!({
        "added_tokens": [added_token("<s>", &json!({})), added_token("</s>", &json!({"normalized": true}))],
        "pre_tokenizer": byte_level(true),
        "decoder": byte_level(true),
        "model": {"type": "BPE", "vocab": vocab, "merges": tokens[256..]},
    });
    overlay(&mut pipeline, parts);
    pipeline
}

pub(crate) fn byte_level(use_regex: bool) -> Value {
    json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": use_regex})
}

pub(crate) fn added_token(content: &str, options: &Value) -> Value {
    let mut token = json!({
        "id": 0, "content": content, "special": true,
        "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
    });
    overlay(&mut token, options);
    token
}

fn overlay(object: &mut Value, parts: &Value) {
    object.as_object_mut().unwrap().extend(parts.as_object().unwrap().clone());
}

/// The smallest `tokenizer.json` there is: the words `a`, `b` and `.`, and one for all others.
pub(crate) const WORDS: &str = r#"{
  "pre_tokenizer": {"type": "WhitespaceSplit"},
  "model": {"type": "WordLevel", "unk_token": "?", "vocab": {"a": 0, "b": 1, ".": 2, "?": 3}}
}"#;

pub(crate) fn folder(files: &[(&str, impl AsRef<[u8]>)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    folder
}

pub(crate) fn load(files: &[(&str, impl AsRef<[u8]>)]) -> Result<Tokenizer, TokenizerError> {
    Tokenizer::from_folder(folder(files).path())
}

#[track_caller]
pub(crate) fn assert_fails<T: std::fmt::Debug>(outcome: Result<T, TokenizerError>, expected: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(expected), "expected {expected:?} in {message:?}");
}
