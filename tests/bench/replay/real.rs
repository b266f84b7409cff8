//! The text's length under real vocabularies, and as a real server counts it.

use infx_bench::tokenizer::{Hub, Tokenizer};
use serde_json::Value;

use super::requests::{messages, pairs};
use super::{call, refusing, replay, replay_until, trace};
use crate::llama::setting;
use crate::number;

#[test]
#[ignore = "downloads tokenizers from Hugging Face"]
fn the_text_keeps_its_length_under_real_vocabularies() {
    let hub = Hub::from_lookup(|name| std::env::var(name).ok());
    let cache = hub.cache.clone().unwrap();
    // Every other block of a long prompt, so that no two neighbours are neighbours in the pool.
    let mut scattered = call(0.0, 0, 0, 64_000 + 33);
    scattered["hash_ids"] = (0..1000).map(|block| 2 * block).collect();
    let calls = [scattered, call(0.01, 5000, 500, 7), call(0.02, 5000, 520, 61), call(600.0, 5000, 521, 0)];
    for name in [
        "openai-community/gpt2",
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "google-bert/bert-base-cased",
        "FacebookAI/xlm-roberta-base",
    ] {
        let (tokenizer, server) = (Tokenizer::load(name, &hub).unwrap(), refusing(|_| None));
        let run = replay_until(2, |duration| {
            let run = replay(&server.url, &format!("--tokenizer {name} {duration}"));
            run.folder.write("traces/a.json", trace("a", &calls).to_string());
            run.env("HF_HUB_CACHE", &cache).env("HF_HUB_OFFLINE", "1")
        });
        for (about, request) in &pairs(&run.exits(0), &server)[..3] {
            let tokens: usize = messages(request).1.iter().map(|(_, text)| tokenizer.count(text).unwrap()).sum();
            let expected = number(&about["expected_input_tokens"]);
            assert!((tokens as f64 / expected - 1.0).abs() < 0.001, "{name}: {tokens} for {expected}");
        }
    }
}

#[test]
#[ignore = "needs a llama.cpp server"]
fn llama_counts_the_traces_lengths_and_its_template() {
    let folder = setting("INFX_LLAMA_TOKENIZER");
    let flags = format!(
        "--model smol --tokenizer {folder} --wait-ready 300 --server-pid {} --warmup-requests-per-lane 4 \
         --benchmark-duration 5 --benchmark-grace-period 600",
        setting("INFX_LLAMA_PID")
    );
    let run = replay(&setting("INFX_LLAMA_URL"), &flags).finish().exits(0);
    let tokenizer = Tokenizer::from_folder(folder.as_ref()).unwrap();
    let count = |text: &str| tokenizer.count(text).unwrap() as f64;
    // A marker's length depends on its digits.
    let markers = count("[rid:aaaaaaaaaaaa]\n\n") - 1.0..=count("[rid:1a1a1a1a1a1a]\n\n") + 1.0;
    let frames =
        |roles: &[&str]| roles.iter().map(|role| count(&format!("<|im_start|>{role}\n<|im_end|>\n"))).sum::<f64>();
    // The template supplies a system message where there is none.
    let default_system =
        count(&tokenizer.apply_chat_template("").unwrap()) - count("<|im_start|>assistant\n") - frames(&["user"]);

    let value = |row: &Value, key: &str| number(&row["metrics"][key]["value"]);
    for row in run.rows() {
        let about = &row["metadata"];
        let opening = if about["conversation_id"] == "a" { frames(&["system"]) } else { default_system };
        let exchanges = number(&about["turn_index"]) * frames(&["assistant", "user"]);
        let template = opening + frames(&["user"]) + exchanges + count("<|im_start|>assistant\n");
        let surplus = value(&row, "input_sequence_length") - number(&about["expected_input_tokens"]) - template;
        assert!(markers.contains(&surplus), "{surplus} is not in {markers:?}: {row}");
    }
    assert!(run.measured().iter().all(|row| value(row, "output_sequence_length") == 4.0));
    assert!(run.folder.read("out/server_metrics_export.json").contains("llamacpp:prompt_tokens"));
}
