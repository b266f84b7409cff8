//! The YAML tree: findings can be shown, spans are true, and saving or editing a file keeps its meaning.

use infx_source::yaml::{self, Document, Node, Value};
use infx_source::{Edit, Findings, Format, Source};
use serde_json::Value as Json;

/// Aliases can make a short text into millions of values.
const MOST_NODES: usize = 300;

pub(super) fn holds(input: &[u8]) {
    let source = match Source::decode("fuzz.yaml", input.to_vec()) {
        Ok(source) => source,
        Err(findings) => return can_be_shown(&findings),
    };
    let (document, findings) = Document::parse_leniently(source);
    assert!(document.is_complete() || findings.has_errors(), "a part was left out in silence");
    can_be_shown(&findings);
    let Some(nodes) = values(document.root()) else { return };
    nodes.iter().for_each(|node| assert_eq!(node.location().text().len(), node.location().span().len()));

    let text = document.source().text();
    let Some(meaning) = meaning(text) else { return };
    assert_eq!(self::meaning(&yaml::to_string(&meaning).unwrap()).as_ref(), Some(&meaning), "written and read again");
    if !text.contains(['\r', '\u{feff}']) {
        let saved_on_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(self::meaning(&saved_on_windows).as_ref(), Some(&meaning), "with a BOM and CRLF");
    }
    // An edit of an anchor is meant to reach its aliases, and one of a merged value may be overridden.
    if !text.contains(['*', '<']) {
        edit_changes_one_value(text, &nodes, input.len() % nodes.len());
    }
}

/// What a sound document holds.
pub(super) fn meaning(text: &str) -> Option<Json> {
    let document = Document::parse(Source::new("fuzz.yaml", text)).ok()?;
    values(document.root())?;
    document.root().deserialize().ok()
}

pub(super) fn can_be_shown(findings: &Findings) {
    let json: Vec<Json> = serde_json::from_str(&Format::Json.render(findings)).unwrap();
    assert_eq!(json.len(), findings.len());
    assert_eq!(Format::Github.render(findings).lines().count(), findings.len(), "one workflow command for each");
    assert!(!Format::Human.render(findings).contains('\x1b'), "the file's text reaches the terminal as a command");
}

/// Every node but keys, unless there are too many.
fn values(root: Node<'_>) -> Option<Vec<Node<'_>>> {
    let (mut found, mut waiting) = (Vec::new(), vec![root]);
    while let Some(node) = waiting.pop().filter(|_| found.len() < MOST_NODES) {
        waiting.extend(node.items().chain(node.entries().map(|(_, value)| value)));
        found.push(node);
    }
    (found.len() < MOST_NODES).then_some(found)
}

fn edit_changes_one_value(text: &str, nodes: &[Node<'_>], chosen: usize) {
    const NEW: &str = "lab/engine:v2";
    if !matches!(nodes[chosen].value(), Value::Str(old) if !old.trim().is_empty()) {
        return;
    }
    let edited = Edit::apply_all(text, [nodes[chosen].replace_with(NEW)]);
    let document = Document::parse(Source::new("fuzz.yaml", &edited)).unwrap_or_else(|_| panic!("broke {edited:?}"));
    let mut before: Vec<_> = nodes.iter().map(|node| node.text().trim()).collect();
    before[chosen] = NEW;
    let after: Vec<_> = values(document.root()).unwrap().iter().map(|node| node.text().trim()).collect();
    assert_eq!(after, before, "in {edited:?}");
}
