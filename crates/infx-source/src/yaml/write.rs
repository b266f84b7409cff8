//! Writing YAML that means the same to YAML 1.1 and 1.2 readers.
//!
//! `serde_yaml` writes the document. It follows YAML 1.2, so it would leave the strings `yes` and `860_160` bare and
//! write the number `1e-5`, all of which PyYAML reads as something else. It has no way to choose a scalar's style,
//! so each such scalar is written as a placeholder, which is then replaced.

use serde::Serialize;
use serde::ser::{Error as _, Serializer};
use serde_yaml::Value as Yaml;

use super::{Value, scalar};

/// A private-use character. A string that holds it is escaped, so it stands for nothing else.
const PLACEHOLDER: char = '\u{e000}';
const PLAIN_TAG: &str = "infx-plain";

/// A scalar that [`to_string`] writes as it is spelt, so that each reader takes it as it took the original.
///
/// The text must be that of a plain scalar, as [`Node::is_plain`](super::Node::is_plain) tells. It may be a key.
#[derive(Clone, Copy, Debug)]
pub struct Plain<'a>(pub &'a str);

impl Serialize for Plain<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_newtype_variant("Plain", 0, PLAIN_TAG, self.0)
    }
}

/// `value` as a block-style document.
///
/// ```
/// use infx_source::yaml::{Plain, to_string};
///
/// assert_eq!(to_string(&("yes", "6:00:00", 1e-7, Plain("on")))?, "- \"yes\"\n- \"6:00:00\"\n- 1.0e-7\n- on\n");
/// # Ok::<(), serde_json::Error>(())
/// ```
pub fn to_string(value: &impl Serialize) -> Result<String, serde_json::Error> {
    let tree = serde_yaml::to_value(value).map_err(serde_json::Error::custom)?;
    let mut spellings = Vec::new();
    let text = serde_yaml::to_string(&Masked::new(&tree, &mut spellings)).map_err(serde_json::Error::custom)?;
    spellings.push(String::new());
    Ok(text.split(PLACEHOLDER).zip(&spellings).flat_map(|(before, spelling)| [before, spelling]).collect())
}

/// A tree with placeholders. Unlike a `serde_yaml::Mapping`, its mappings may have several as keys.
enum Masked<'a> {
    Placeholder,
    Scalar(&'a Yaml),
    List(Vec<Self>),
    Map(Vec<(Self, Self)>),
}

impl<'a> Masked<'a> {
    /// Adds the text for each placeholder to `spellings`, in the order of writing.
    fn new(value: &'a Yaml, spellings: &mut Vec<String>) -> Self {
        let spelling = match value {
            Yaml::Sequence(items) => return Self::List(items.iter().map(|item| Self::new(item, spellings)).collect()),
            Yaml::Mapping(entries) => {
                let entry = |(key, value)| (Self::new(key, spellings), Self::new(value, spellings));
                return Self::Map(entries.iter().map(entry).collect());
            }
            Yaml::Tagged(tagged) => match &tagged.value {
                Yaml::String(text) if tagged.tag == PLAIN_TAG && !text.contains(needs_escape) => text.clone(),
                Yaml::String(text) if tagged.tag == PLAIN_TAG => double_quoted(text),
                // An enum's variant is a mapping of one key, as in JSON: PyYAML refuses unknown tags.
                content => {
                    spellings.push(quote(tagged.tag.to_string().trim_start_matches('!')));
                    return Self::Map(vec![(Self::Placeholder, Self::new(content, spellings))]);
                }
            },
            Yaml::String(text) if may_be_misread(text) => double_quoted(text),
            Yaml::Number(number) if number.is_f64() => with_point_and_sign(&number.to_string()),
            _ => return Self::Scalar(value),
        };
        spellings.push(spelling);
        Self::Placeholder
    }
}

impl Serialize for Masked<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Placeholder => serializer.collect_str(&PLACEHOLDER),
            Self::Scalar(value) => value.serialize(serializer),
            Self::List(items) => serializer.collect_seq(items),
            Self::Map(entries) => serializer.collect_map(entries.iter().map(|(key, value)| (key, value))),
        }
    }
}

/// Whether YAML 1.1 may read another value in what `serde_yaml` writes for this string.
fn may_be_misread(text: &str) -> bool {
    let may_be_a_date = text.starts_with(|first: char| first.is_ascii_digit()) && text.contains('-');
    // Readers disagree on the blank lines and indentation at the ends of a `|` block.
    let has_blank_ends = text.trim() != text.strip_suffix('\n').unwrap_or(text) || text == "\n";
    scalar::resolve(text) != Value::Str(text)
        || matches!(text, "<<" | "=")
        || may_be_a_date
        || has_blank_ends
        || text.contains(|character| character != '\n' && needs_escape(character))
}

/// YAML 1.1 reads `1e9` as a string: the mantissa needs a point, and the exponent a sign.
fn with_point_and_sign(number: &str) -> String {
    let Some((mantissa, exponent)) = number.split_once('e') else { return number.to_owned() };
    let point = if mantissa.contains('.') { "" } else { ".0" };
    let sign = if exponent.starts_with(['-', '+']) { "" } else { "+" };
    format!("{mantissa}{point}e{sign}{exponent}")
}

/// `text` as a scalar on one line, to put into a file: bare where every reader takes it for that string, else in
/// double quotes.
///
/// ```
/// use infx_source::yaml::quote;
///
/// assert_eq!(quote("lab/engine:v2"), "lab/engine:v2");
/// assert_eq!(quote("Bump image: v2"), r#""Bump image: v2""#);
/// assert_eq!(quote("yes"), r#""yes""#);
/// ```
pub fn quote(text: &str) -> String {
    let is_safe = |character: char| character.is_ascii_alphanumeric() || "-_./:@+=#".contains(character);
    let is_bare = text.starts_with(|first: char| first.is_ascii_alphabetic() || matches!(first, '/' | '_'))
        && text.chars().all(is_safe)
        && !text.ends_with(':')
        && scalar::resolve(text) == Value::Str(text);
    if is_bare { text.to_owned() } else { double_quoted(text) }
}

/// `text` in the style of the scalar that was `written`.
pub(super) fn requote(written: &str, text: &str) -> String {
    match written.chars().next() {
        Some('\'') if !text.contains(needs_escape) => format!("'{}'", text.replace('\'', "''")),
        Some('"') => double_quoted(text),
        _ => quote(text),
    }
}

fn needs_escape(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' | PLACEHOLDER)
}

fn double_quoted(text: &str) -> String {
    let escaped = |character| match character {
        '"' | '\\' => format!("\\{character}"),
        '\n' => "\\n".to_owned(),
        _ if needs_escape(character) => format!("\\u{:04X}", u32::from(character)),
        _ => character.to_string(),
    };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}
