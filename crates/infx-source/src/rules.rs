//! The names under which this crate reports findings.

/// The name and summary of each rule for reading a file: its encoding, its syntax and its schema.
pub const RULES: &[(&str, &str)] = &[
    ("conflict-marker", "A merge conflict was left in the file."),
    ("duplicate-key", "A mapping sets a key twice, or two master files have the same config key."),
    ("encoding", "The file is not UTF-8."),
    ("invalid-value", "A value is empty, out of range, not among the choices, or in octal or base 60."),
    ("json-syntax", "The text is not valid JSON."),
    ("limit-exceeded", "The file is too large or too deep, or expands too far."),
    ("missing-field", "A required field is absent."),
    ("multiple-documents", "The file holds more than one YAML document."),
    ("stray-character", "A full-width, curly or invisible character stands where ASCII was meant."),
    ("tab-indentation", "A line is indented with a tab."),
    ("unknown-field", "A field is not in the schema."),
    ("wrong-type", "A value has the wrong type, such as a quoted or fractional number."),
    ("yaml-syntax", "The text is not valid YAML."),
];
