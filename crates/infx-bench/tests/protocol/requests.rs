//! Request bodies. The expected bytes are what Python's `json.dumps` writes.

use infx_bench::protocol::{Api, BodyTemplate};
use proptest::collection::vec;
use proptest::prelude::*;

fn body(template: &BodyTemplate, prompt: &str, adapter: Option<&str>) -> String {
    String::from_utf8(template.body(prompt, 5, adapter)).unwrap()
}

#[test]
fn a_completions_body_has_its_fields_in_order() {
    let mut template = BodyTemplate::new(Api::Completions, "m");
    assert_eq!(
        body(&template, "hi", None),
        r#"{"model": "m", "prompt": "hi", "temperature": 0.0, "max_tokens": 5, "logprobs": null, "stream": true, "stream_options": {"include_usage": true}}"#
    );
    (template.best_of, template.logprobs, template.ignore_eos) = (2, Some(3), true);
    assert_eq!(
        body(&template, "hi", Some("lora")),
        r#"{"model": "lora", "prompt": "hi", "temperature": 0.0, "best_of": 2, "max_tokens": 5, "logprobs": 3, "stream": true, "stream_options": {"include_usage": true}, "ignore_eos": true}"#
    );
}

#[test]
fn a_chat_body_has_its_fields_in_order_and_only_ascii() {
    assert_eq!(
        body(&BodyTemplate::new(Api::Chat, "m"), "\"\\/\n\r\t\u{8}\u{c}\0\u{7f}é😀", None),
        r#"{"model": "m", "messages": [{"role": "user", "content": "\"\\/\n\r\t\b\f\u0000\u007f\u00e9\ud83d\ude00"}], "temperature": 0.0, "max_completion_tokens": 5, "stream": true, "stream_options": {"include_usage": true}}"#
    );
}

proptest! {
    #![proptest_config(crate::seeded(256))]

    #[test]
    fn any_prompt_survives_encoding(prompt in vec(any::<char>(), 0..40).prop_map(String::from_iter)) {
        let json = body(&BodyTemplate::new(Api::Completions, "m"), &prompt, None);
        prop_assert!(json.is_ascii());
        prop_assert_eq!(&serde_json::from_str::<serde_json::Value>(&json).unwrap()["prompt"], &prompt);
    }
}
