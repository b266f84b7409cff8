//! The YAML reader and writer: against PyYAML's rules, and against `serde_yaml` where the two agree.
#![allow(clippy::unwrap_used)]

use infx_source::yaml::{self, Document, Value};
use infx_source::{Edit, Format, Source};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value as Json, json};

fn parse(text: &str) -> Document {
    Document::parse(Source::new("a.yaml", text)).unwrap()
}

fn ours(text: &str) -> Json {
    serde_json::to_value(parse(text).root()).unwrap()
}

#[test]
fn scalars_resolve_as_in_pyyaml() {
    let typed = [
        ("yes", Value::Bool(true)),
        ("OFF", Value::Bool(false)),
        ("~", Value::Null),
        ("2_063_837", Value::Int(2_063_837)),
        ("-0x1F", Value::Int(-31)),
        ("0b101", Value::Int(5)),
        ("010", Value::Int(8)),
        ("1:30", Value::Int(90)),
        ("1:30.5", Value::Float(90.5)),
        ("1.", Value::Float(1.0)),
        (".5", Value::Float(0.5)),
        ("1_0.5e+2", Value::Float(1050.0)),
        ("-.inf", Value::Float(f64::NEG_INFINITY)),
        ("!!str 8", Value::Str("8")),
    ];
    let strings = ["y", "n", "yEs", "1e3", "1.0e3", "08", "0o7", "1:60", "1.2.3", "-.5", "_1", "2026-09", "0x"];
    for (text, expected) in typed.into_iter().chain(strings.map(|text| (text, Value::Str(text)))) {
        assert_eq!(parse(text).root().value(), expected, "{text}");
    }
}

#[test]
fn own_keys_beat_merged_ones_and_earlier_merges_beat_later() {
    let document = parse("a: &a {x: 1, y: 1}\nb: &b {x: 2, z: 2}\nc: {y: 3, <<: [*a, *b], '<<': 4}\n");
    let merged = document.root().get("c").unwrap();
    assert_eq!(serde_json::to_value(merged).unwrap(), json!({"x": 1, "y": 3, "z": 2, "<<": 4}));
    assert_eq!(merged.get("z").unwrap().location().to_string(), "a.yaml:2:17");
}

#[test]
fn a_broken_item_is_left_out_and_the_rest_keep_their_places() {
    let (document, findings) =
        Document::parse_leniently(Source::new("a.yaml", "- &a {k: 1}\n- [open\n- *a\n- *gone\n- last\n"));
    assert_eq!(Vec::from_iter(findings.iter().map(|found| found.location.line())), [2, 4]);
    assert_eq!(serde_json::to_value(document.root()).unwrap(), json!([{"k": 1}, {"k": 1}, "last"]));
    assert_eq!(document.root().items().last().unwrap().location().line(), 5);
}

#[test]
fn no_kind_of_broken_entry_hides_the_others() {
    let unclosed: String = (0..80).map(|number| format!("k{number}: [\n")).collect();
    for (broken, errors) in [(" indented:\n  a: 1\n", 1), ("a: [\rb: {\r", 2), (&unclosed, 80)] {
        let (document, findings) = Document::parse_leniently(Source::new("a.yaml", format!("{broken}sound: 1\n")));
        assert_eq!((findings.len(), findings[0].location.line()), (errors, 1), "{findings}");
        assert_eq!(serde_json::to_value(document.root()).unwrap(), json!({"sound": 1}));
    }
}

#[test]
fn a_replacement_keeps_quotes_comments_and_line_ends() {
    let text = "\u{feff}a: x # one\r\nb: 'x'\r\nc: \"x\"\r\n";
    let document = parse(text);
    let replaced = |value| Edit::apply_all(text, document.root().entries().map(|(_, node)| node.replace_with(value)));
    assert_eq!(replaced("r/e:v2"), "\u{feff}a: r/e:v2 # one\r\nb: 'r/e:v2'\r\nc: \"r/e:v2\"\r\n");
    assert_eq!(replaced("it's: 1"), "\u{feff}a: \"it's: 1\" # one\r\nb: 'it''s: 1'\r\nc: \"it's: 1\"\r\n");
}

#[test]
fn a_replacement_in_a_block_scalar_keeps_its_neighbours() {
    let text = "a:\n  b: >-\n    old\n\n  c: |\n    \"old\"\n  d: |-\n    two\n    lines\n  e: >-\n\n    'old'";
    let document = parse(text);
    let edits = document.root().get("a").unwrap().entries().map(|(_, node)| node.replace_with("new: 1"));
    assert_eq!(
        ours(&Edit::apply_all(text, edits)),
        json!({"a": {"b": "new: 1", "c": "new: 1\n", "d": "new: 1", "e": "\nnew: 1"}})
    );
}

#[test]
fn a_union_reports_the_variant_that_was_meant() {
    #[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
    #[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
    #[expect(dead_code)]
    enum Scheduler {
        Local {},
        Slurm { partition: String, nodes: u32 },
    }
    let messages = |text: &str| {
        let findings = yaml::read::<Scheduler>(Source::new("a.yaml", text)).unwrap_err();
        Vec::from_iter(findings.into_iter().map(|found| found.message))
    };
    assert_eq!(messages("kind: slurm"), ["missing field `partition`", "missing field `nodes`"]);
    assert_eq!(messages("kind: slrum"), ["`kind` must be one of `local`, `slurm`, but is the string `slrum`"]);
}

#[test]
fn what_yaml_1_1_would_misread_is_written_so_that_it_does_not() {
    let tree = json!({ "on": ["yes", "860_160", "6:00:00", "2026-01-02", "=", 1e-7, 1e16, "8k1k"], "run": "a\nb\n" });
    let expected = "\"on\":\n- \"yes\"\n- \"860_160\"\n- \"6:00:00\"\n- \"2026-01-02\"\n- \"=\"\n- 1.0e-7\n- 1.0e+16\n- 8k1k\n\
        run: |\n  a\n  b\n";
    assert_eq!(yaml::to_string(&tree).unwrap(), expected);
    assert_eq!(yaml::to_string(&Ok::<_, ()>([yaml::Plain("1e-5")])).unwrap(), "Ok:\n- 1e-5\n");
}

fn trees(strings: &'static str) -> impl Strategy<Value = Json> {
    let leaves = prop_oneof![
        Just(Json::Null),
        any::<bool>().prop_map(Json::from),
        any::<i64>().prop_map(Json::from),
        (-4000..4000).prop_map(|eighths| Json::from(f64::from(eighths) / 8.0)),
        strings.prop_map(Json::from),
    ];
    leaves.prop_recursive(4, 40, 6, move |inner| {
        let maps = prop::collection::btree_map(strings, inner.clone(), 0..6).prop_map(Json::from_iter);
        prop_oneof![prop::collection::vec(inner, 0..6).prop_map(Json::from), maps]
    })
}

/// Strings that YAML 1.1 and 1.2 read alike: none is a number, or a word such as `no`.
const SHARED_STRINGS: &str = "[a-dé中 :#'\"\\\\,\\[\\]{}&*!|>%@\n-]{0,12}";
const ANY_STRINGS: &str = "(yes|No|null|~|<<|=|860_160|6:00:00|2026-01-02|0[0-9]|1:3|[0-9_.eE+-]{1,5}|\\PC{0,6}|\
    [\\x00-\\x20\\x7f-\\xa0]{1,3}|[a \n\n#:\u{e000}\u{2028}-]{1,6})";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn reads_block_and_flow_style_as_serde_yaml_does(tree in trees(SHARED_STRINGS)) {
        for text in [serde_yaml::to_string(&tree).unwrap(), format!("{tree:#}")] {
            prop_assert_eq!(ours(&text), serde_yaml::from_str::<Json>(&text).unwrap());
            prop_assert_eq!(ours(&text.replace('\n', "\r\n")), ours(&text));
        }
    }

    #[test]
    fn both_readers_read_back_what_we_write(tree in trees(ANY_STRINGS), number in any::<f64>()) {
        let tree = json!([tree, number]);
        let text = yaml::to_string(&tree).unwrap();
        prop_assert_eq!(&ours(&text), &tree);
        prop_assert_eq!(&serde_yaml::from_str::<Json>(&text).unwrap(), &tree);
    }

    #[test]
    fn any_text_gives_a_whole_tree_or_a_finding(text in "([a\n\r\t :,\\[\\]{}\"'#&*!|>?，\u{a0}\u{feff}-]|\n  |: |\n- |<<|\n---\n|\n=======\n){0,30}") {
        let (document, findings) = Document::parse_leniently(Source::new("a.yaml", text));
        prop_assert!(document.is_complete() || findings.has_errors());
        prop_assert!(serde_json::to_value(document.root()).is_ok());
        prop_assert_eq!(Format::Human.render(&findings).is_empty(), findings.is_empty());
    }
}
