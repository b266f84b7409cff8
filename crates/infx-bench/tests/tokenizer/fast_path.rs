//! The fast path and the fall-back both give exactly what the `tokenizers` crate gives.

use std::collections::BTreeMap;

use infx_bench::tokenizer::Tokenizer;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::strategy::ValueTree;
use serde_json::{Value, json};

use crate::fixture::{added_token, byte_level, load, pipeline, runner, texts};

const CONTRACTION: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)";
const SPACES: &str = r"\s*[\r\n]+|\s+(?!\S)|\s+";

/// Compares encoding, with the passages both new and remembered, and decoding.
pub(crate) fn assert_agrees(ours: &Tokenizer, theirs: &tokenizers::Tokenizer, cases: u32) {
    let any_ids = prop::collection::vec(0..ours.vocab_size() + 4, 0..12);
    let outcome = runner(cases).run(&(texts(), any_ids), |(text, ids)| {
        let expected = theirs.encode(text.as_str(), false).unwrap();
        for _ in 0..2 {
            prop_assert_eq!(ours.encode(&text).unwrap(), expected.get_ids());
        }
        for ids in [expected.get_ids(), &ids] {
            prop_assert_eq!(ours.decode(ids).unwrap(), theirs.decode(ids, false).unwrap());
        }
        Ok(())
    });
    outcome.unwrap();
}

fn is_fast_and_agrees(parts: &Value) -> bool {
    let text = pipeline(parts).to_string();
    let ours = load(&[("tokenizer.json", &text)]).unwrap();
    assert_agrees(&ours, &text.parse().unwrap(), if ours.is_fast() { 32 } else { 6 });
    ours.is_fast()
}

fn split(pattern: &str) -> Value {
    json!({"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": false})
}

fn steps(steps: &[Value]) -> Value {
    json!({"pre_tokenizer": {"type": "Sequence", "pretokenizers": steps}})
}

fn splitting(pattern: &str) -> Value {
    steps(&[split(pattern), byte_level(false)])
}

fn llama_pattern(letters: &str, digits: &str) -> String {
    format!(r"{CONTRACTION}|[^\r\n\p{{L}}\p{{N}}]?[{letters}]+|{digits}| ?[^\s{letters}\p{{N}}]+[\r\n]*|{SPACES}")
}

fn gpt_oss_pattern() -> String {
    let (lead, upper, lower) =
        (r"[^\r\n\p{L}\p{N}]?", r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]");
    let words = format!("{lead}{upper}*{lower}+{CONTRACTION}?|{lead}{upper}+{lower}*{CONTRACTION}?");
    format!(r"{words}|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{SPACES}")
}

#[test]
fn gpt2() {
    assert!(is_fast_and_agrees(&json!({})));
}

#[test]
fn smollm() {
    assert!(is_fast_and_agrees(&steps(&[json!({"type": "Digits", "individual_digits": true}), byte_level(true)])));
}

#[test]
fn llama_3_and_glm() {
    let mut parts = splitting(&llama_pattern(r"\p{L}", r"\p{N}{1,3}"));
    parts["model"] = pipeline(&json!({}))["model"].take();
    parts["model"]["ignore_merges"] = json!(true);
    assert!(is_fast_and_agrees(&parts));
}

/// Long words over three letters, with invented merges, of which some can never be reached.
#[test]
fn words_encoded_in_parts() {
    let merge_choices = prop::collection::vec(any::<(Index, Index)>(), 5..60);
    let word = prop_oneof![30 => "[abc]{1,6}|[abc]{200}|a{40}[abcx]{60}", 1 => "(abc){700}"];
    let words = prop::collection::vec(word, 4);
    let outcome = runner(40).run(&(merge_choices, any::<bool>(), words), |(choices, ignore_merges, words)| {
        let mut tokens = ["a", "b", "c"].map(String::from).to_vec();
        let mut merges = Vec::new();
        for (left, right) in choices {
            let pair = [left, right].map(|index| index.get(&tokens).clone());
            if pair.concat().len() < 8 && !tokens.contains(&pair.concat()) {
                tokens.push(pair.concat());
                merges.push(pair);
            }
        }
        let mut file = splitting(r"[a-z]+|\s+(?!\S)|\s+");
        let vocab: BTreeMap<_, _> = tokens.iter().zip(0..).collect();
        file["model"] = json!({"type": "BPE", "vocab": vocab, "merges": merges, "ignore_merges": ignore_merges});
        file["decoder"] = byte_level(false);
        let ours = load(&[("tokenizer.json", file.to_string())]).unwrap();
        let theirs: tokenizers::Tokenizer = file.to_string().parse().unwrap();
        for word in words {
            prop_assert_eq!(ours.encode(&word).unwrap(), theirs.encode(word, false).unwrap().get_ids().to_vec());
        }
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn qwen_2_and_3_5() {
    for letters in [r"\p{L}", r"\p{L}\p{M}"] {
        let mut parts = splitting(&llama_pattern(letters, r"\p{N}"));
        parts["normalizer"] = json!({"type": "NFC"});
        assert!(is_fast_and_agrees(&parts));
    }
}

#[test]
fn deepseek() {
    let words = format!(
        r"[!-/:-@\[-`{{-~][A-Za-z]+|[^\r\n\p{{L}}\p{{P}}\p{{S}}]?[\p{{L}}\p{{M}}]+| ?[\p{{P}}\p{{S}}]+[\r\n]*|{SPACES}"
    );
    let mut parts = steps(&[split(r"\p{N}{1,3}"), split("[一-龥\u{3040}-ゟ゠-ヿ]+"), split(&words), byte_level(false)]);
    parts["normalizer"] = json!({"type": "Sequence", "normalizers": []});
    assert!(is_fast_and_agrees(&parts));
}

#[test]
fn gpt_oss() {
    assert!(is_fast_and_agrees(&splitting(&gpt_oss_pattern())));
}

#[test]
fn minimax() {
    let matches =
        json!({"type": "Split", "pattern": {"Regex": gpt_oss_pattern()}, "behavior": "Removed", "invert": true});
    let mut parts = steps(&[matches, byte_level(false)]);
    parts["normalizer"] = json!({"type": "NFC"});
    assert!(is_fast_and_agrees(&parts));
}

#[test]
fn options_that_stay_on_their_side_of_a_space() {
    assert!(is_fast_and_agrees(&json!({
        "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": true, "trim_offsets": true},
        "added_tokens": [added_token("<s>", &json!({"lstrip": true})), added_token("  ", &json!({}))],
    })));
}

#[test]
fn pipelines_that_may_reach_over_a_space_fall_back() {
    let metaspace = json!({"type": "Metaspace", "replacement": "_", "prepend_scheme": "first", "split": false});
    let previous = json!({"type": "Split", "pattern": {"Regex": r"x|\s+(?!\S)|\s+"}, "behavior": "MergedWithPrevious", "invert": false});
    for parts in [
        json!({"pre_tokenizer": null, "decoder": null}),
        json!({"pre_tokenizer": byte_level(false)}),
        json!({"normalizer": {"type": "Strip", "strip_left": true, "strip_right": true}}),
        json!({"added_tokens": [added_token("a e", &json!({}))]}),
        json!({"added_tokens": [added_token("<s>", &json!({"rstrip": true}))]}),
        json!({"added_tokens": [added_token(" a", &json!({"single_word": true}))]}),
        steps(&[byte_level(true), metaspace]),
        steps(&[previous, byte_level(false)]),
        steps(&[split("a e"), byte_level(true)]),
        splitting("[a-z]+"),
        splitting(r"[a-z]+ ?|\s+(?!\S)|\s+"),
        splitting(r"(?: [a-z]+){1,3}|\s+(?!\S)|\s+"),
        splitting(r"[a-z]+$|\s+(?!\S)|\s+"),
        splitting(r"[a-z](?= )|\s+(?!\S)|\s+"),
    ] {
        assert!(!is_fast_and_agrees(&parts), "{parts}");
    }
}

/// Whatever pattern the fast path accepts, it is right about.
#[test]
fn invented_patterns() {
    let atom = prop::sample::select(&["[a-z]", " ", "[!-~]", r"\n", "[ -/]", "[^a]", "(?:e| )"][..]);
    let repeated = (atom, prop::sample::select(&["", "", "?", "+", "*", "{2}"][..]))
        .prop_map(|(atom, count)| [atom, count].concat());
    let branches = prop::collection::vec(prop::collection::vec(repeated, 1..4).prop_map(|atoms| atoms.concat()), 1..3);
    let mut runner = runner(1);
    let accepted = (0..24).filter(|_| {
        let pattern = branches.new_tree(&mut runner).unwrap().current().join("|");
        is_fast_and_agrees(&splitting(&format!(r"{pattern}|\s+(?!\S)|\s+")))
    });
    assert!((4..20).contains(&accepted.count()));
}
