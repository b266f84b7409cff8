//! Findings as a SARIF 2.1.0 log.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::{Diagnostic, Fix, Location};

/// What a SARIF log says of a rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleHelp {
    summary: String,
    markdown: String,
}

impl RuleHelp {
    /// One sentence, and the rule's whole page.
    pub fn new(summary: impl Into<String>, markdown: impl Into<String>) -> Self {
        Self { summary: summary.into(), markdown: markdown.into() }
    }
}

/// [`Format::Sarif`](crate::Format::Sarif), with the text that `explain` gives for each rule that has a finding.
pub fn sarif(findings: &[Diagnostic], explain: impl Fn(&str) -> Option<RuleHelp>) -> String {
    let rule = |name| match explain(name) {
        Some(RuleHelp { summary, markdown }) => json!({
            "id": name,
            "shortDescription": { "text": summary },
            "fullDescription": { "text": summary },
            "help": { "text": markdown, "markdown": markdown },
        }),
        None => json!({ "id": name }),
    };
    let rules: Vec<_> = BTreeSet::from_iter(findings.iter().map(|found| found.rule)).into_iter().map(rule).collect();
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "infx", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "columnKind": "unicodeCodePoints",
            "results": findings.iter().map(result).collect::<Vec<_>>(),
        }],
    });
    format!("{log:#}\n")
}

fn result(found: &Diagnostic) -> Value {
    let help = found.help.iter().map(|help| format!("\nhelp: {help}")).collect::<String>();
    let related = found.related.iter().enumerate().map(|(id, related)| {
        json!({ "id": id, "physicalLocation": physical(&related.location), "message": { "text": related.message } })
    });
    let mut result = json!({
        "ruleId": found.rule,
        "level": found.severity,
        "message": { "text": found.headline() + &help },
        "locations": [{ "physicalLocation": physical(&found.location) }],
        "relatedLocations": related.collect::<Vec<_>>(),
    });
    if let Some(repair) = &found.fix {
        result["fixes"] = json!([fix(repair)]);
    }
    result
}

fn fix(fix: &Fix) -> Value {
    let mut files: BTreeMap<&str, Vec<Value>> = BTreeMap::new();
    for (place, text) in fix.replacements() {
        let replacement = json!({ "deletedRegion": region(place), "insertedContent": { "text": text } });
        files.entry(place.file()).or_default().push(replacement);
    }
    let change =
        |(file, replacements)| json!({ "artifactLocation": { "uri": uri(file) }, "replacements": replacements });
    json!({ "description": { "text": fix.title() }, "artifactChanges": Vec::from_iter(files.into_iter().map(change)) })
}

fn physical(location: &Location) -> Value {
    json!({ "artifactLocation": { "uri": uri(location.file()) }, "region": region(location) })
}

fn region(start: &Location) -> Value {
    let end = start.source().at(start.span().end..start.span().end);
    json!({ "startLine": start.line(), "startColumn": start.column(), "endLine": end.line(), "endColumn": end.column() })
}

fn uri(path: &str) -> String {
    let encode = |byte: u8| match byte {
        b'/' | b'-' | b'.' | b'_' | b'~' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    path.bytes().map(encode).collect()
}
