//! The objects of a JSON file: one, an array of them, or one on each line.
//!
//! Results come from Python, which writes `NaN` and `Infinity`. Those read as null. All else must be strict JSON.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;

use infx_source::Diagnostic;
use memchr::memmem;
use serde::Deserializer as _;
use serde::de::{DeserializeOwned, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Deserializer, Value};

use super::{DAMAGED, Locator};
use crate::Error;

/// A result with every token's timing can reach a few hundred megabytes.
const MOST_MEGABYTES: u64 = 1000;
/// Collecting files that are arrays gives arrays in an array, but never many levels of them.
const DEEPEST_ARRAY: usize = 8;

/// A line and a column, from 1.
pub(crate) type Place = (usize, usize);

/// One value of a file.
pub(crate) struct Item<T> {
    pub place: Place,
    pub in_array: bool,
    pub value: Result<T, Mistyped>,
}

/// Well-formed JSON of the wrong shape.
pub(crate) struct Mistyped {
    pub place: Place,
    pub message: String,
    pub found: Value,
}

/// The text of a JSON file.
pub(crate) fn read_text(path: &Path) -> Result<String, Error> {
    super::read_text(path, MOST_MEGABYTES)
}

/// Gives `visit` each value in turn. A syntax error ends the file, and is returned.
pub(crate) fn for_each<T: DeserializeOwned>(path: &Path, visit: impl FnMut(Item<T>)) -> Result<(), Error> {
    for_each_in(path, &read_text(path)?, visit)
}

/// As [`for_each`], for the text of `path` that is already at hand.
pub(crate) fn for_each_in<T: DeserializeOwned>(
    path: &Path,
    text: &str,
    mut visit: impl FnMut(Item<T>),
) -> Result<(), Error> {
    if text.trim_ascii().is_empty() {
        return Err(Diagnostic::error(DAMAGED, super::file_start(path), "the file is empty").into());
    }
    let text = &*with_nulls(text);
    let mut cursor = Cursor { text, offset: 0, place: (1, 1) };
    let in_array = text.trim_ascii_start().starts_with('[');
    let mut found = |json: &str| {
        let place = cursor.move_to(json);
        visit(Item { place, in_array, value: object(json, place) });
    };
    let mut parser = Deserializer::from_str(text);
    let ended = if in_array {
        parser.deserialize_seq(Elements { found: &mut found, depth: 1 }).and_then(|()| parser.end())
    } else {
        parser.into_iter::<&RawValue>().try_for_each(|value| value.map(|value| found(value.get())))
    };
    ended.map_err(|error| Locator::default().error(DAMAGED, path, place_of(&error, (1, 1)), &describe(&error)).into())
}

/// Reads a file that holds exactly one object.
pub(crate) fn read_one<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    one_in(path, &read_text(path)?)
}

/// As [`read_one`], for the text of `path` that is already at hand.
pub(crate) fn one_in<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T, Error> {
    let mut items = Vec::new();
    for_each_in(path, text, |item| {
        if items.len() < 2 {
            items.push(item);
        }
    })?;
    let mut items = items.into_iter();
    let (place, message) = match (items.next(), items.next()) {
        (Some(Item { value: Ok(value), .. }), None) => return Ok(value),
        (Some(Item { value: Err(wrong), .. }), None) => (wrong.place, wrong.message),
        (_, Some(second)) => (second.place, "expected one object in this file, and here is another".to_owned()),
        (None, None) => ((1, 1), "expected an object, found an empty array".to_owned()),
    };
    Err(Locator::default().error(DAMAGED, path, place, &message).into())
}

/// Parses JSON as Python writes it: `NaN` and `Infinity` read as null.
///
/// ```
/// assert_eq!(infx_results::parse_json::<[Option<f64>; 2]>("[1.5, NaN]")?, [Some(1.5), None]);
/// # Ok::<(), serde_json::Error>(())
/// ```
pub fn parse_json<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_str(&with_nulls(text))
}

fn object<T: DeserializeOwned>(json: &str, place: Place) -> Result<T, Mistyped> {
    let mistyped = |place, message| Mistyped { place, message, found: serde_json::from_str(json).unwrap_or_default() };
    if !json.starts_with('{') {
        return Err(mistyped(place, "expected an object".to_owned()));
    }
    serde_json::from_str(json).map_err(|error| mistyped(place_of(&error, place), describe(&error)))
}

/// Hands over an array's elements as they are parsed, so that those before a syntax error are kept.
struct Elements<'a> {
    found: &'a mut dyn FnMut(&str),
    depth: usize,
}

impl<'de> Visitor<'de> for Elements<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<(), A::Error> {
        while let Some(element) = array.next_element::<&RawValue>()? {
            if element.get().starts_with('[') && self.depth < DEEPEST_ARRAY {
                let inner = Elements { found: self.found, depth: self.depth + 1 };
                element.deserialize_seq(inner).map_err(serde::de::Error::custom)?;
            } else {
                (self.found)(element.get());
            }
        }
        Ok(())
    }
}

/// Counts lines once, as values are met in order.
struct Cursor<'a> {
    text: &'a str,
    offset: usize,
    place: Place,
}

impl Cursor<'_> {
    /// The place of `part`, which is a slice of the text.
    fn move_to(&mut self, part: &str) -> Place {
        let offset = part.as_ptr().addr() - self.text.as_ptr().addr();
        let passed = &self.text.as_bytes()[self.offset..offset];
        self.offset = offset;
        self.place = match memchr::memrchr(b'\n', passed) {
            Some(last) => (self.place.0 + memchr::memchr_iter(b'\n', passed).count(), passed.len() - last),
            None => (self.place.0, self.place.1 + passed.len()),
        };
        self.place
    }
}

/// Where an error is, in a file in which the parsed text begins at `start`.
pub(crate) fn place_of(error: &serde_json::Error, start: Place) -> Place {
    let (line, column) = (error.line().max(1), error.column().max(1));
    (start.0 + line - 1, if line == 1 { start.1 + column - 1 } else { column })
}

/// An error in words, without its position.
pub(crate) fn describe(error: &serde_json::Error) -> String {
    let full = error.to_string();
    let message = infx_source::suggest::excerpt(full.rsplit_once(" at line ").map_or(&full, |(message, _)| message));
    match error.classify() {
        serde_json::error::Category::Eof => format!("the JSON is cut short: {message}"),
        serde_json::error::Category::Syntax => format!("not valid JSON: {message}"),
        _ => message,
    }
}

/// `json` with `null` for each `NaN` and `Infinity` outside a string.
pub(crate) fn with_nulls(json: &str) -> Cow<'_, str> {
    let bytes = json.as_bytes();
    if memmem::find(bytes, b"NaN").or_else(|| memmem::find(bytes, b"Infinity")).is_none() {
        return Cow::Borrowed(json);
    }
    let (mut replaced, mut copied) = (String::new(), 0);
    let (mut at, mut in_string) = (0, false);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' if in_string => at += 1,
            b'N' | b'I' | b'-' if !in_string => {
                if let Some(word) = ["NaN", "Infinity", "-Infinity"].iter().find(|word| json[at..].starts_with(**word))
                {
                    replaced.extend([&json[copied..at], "null"]);
                    copied = at + word.len();
                    at = copied - 1;
                }
            }
            _ => {}
        }
        at += 1;
    }
    Cow::Owned(replaced + &json[copied..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, serde::Deserialize)]
    struct Entry {
        n: Option<f64>,
    }

    fn read(json: &str) -> (Vec<Result<Option<f64>, Place>>, Option<String>) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, json).unwrap();
        let mut found = Vec::new();
        let end = for_each(file.path(), |item: Item<Entry>| {
            found.push(item.value.map(|entry| entry.n).map_err(|wrong| wrong.place))
        });
        (found, end.err().map(|error| error.into_findings(file.path())[0].message.clone()))
    }

    #[test]
    fn a_wrong_value_spoils_only_itself() {
        let (found, end) = read("\u{feff}[{\"n\": 1},\r\n {\"n\": \"NaN\"}, 7, [{\"n\": -Infinity}],\n{\"n\": 2");
        assert_eq!(found, [Ok(Some(1.0)), Err((2, 12)), Err((2, 16)), Ok(None)]);
        assert!(end.unwrap().contains("cut short"));
        assert_eq!(read(" \n").1.unwrap(), "the file is empty");
    }

    #[test]
    fn only_strict_json_is_sound() {
        for damaged in ["[,{}]", "[{} {}]", "[{},]", "[{}]]", "[{}] {}", "{},{}", "[[{},]]", "{\"n\": 1,}"] {
            assert!(read(damaged).1.unwrap().starts_with("not valid JSON"), "{damaged}");
        }
        for sound in ["[{}, {}]", "{}\n{}", "[[{}], [{}]]"] {
            assert_eq!(read(sound), (vec![Ok(None), Ok(None)], None), "{sound}");
        }
    }

    #[test]
    fn a_string_keeps_its_nan() {
        assert_eq!(with_nulls(r#"["é\"NaN", NaN, -Infinity, -1]"#), r#"["é\"NaN", null, null, -1]"#);
    }
}
