//! Digests of JSON as Python writes it with sorted keys: no spaces, and only ASCII.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::Formatter;
use sha2::{Digest, Sha256};

/// The hex SHA-256 of `prefix` and then `value`.
pub(crate) fn digest(prefix: &str, value: &impl Serialize) -> String {
    digest_in_order(prefix, &sorted(value))
}

/// `value` with the keys of all its maps in order.
pub(crate) fn sorted(value: &impl Serialize) -> serde_json::Value {
    let mut json = serde_json::to_value(value).expect("rows and JSON values have string keys");
    json.sort_all_objects();
    json
}

/// Like [`digest`], for a value whose maps are already in order.
pub(crate) fn digest_in_order(prefix: &str, value: &impl Serialize) -> String {
    let mut text = Vec::with_capacity(4096);
    text.extend_from_slice(prefix.as_bytes());
    value
        .serialize(&mut serde_json::Serializer::with_formatter(&mut text, Python))
        .expect("rows and JSON values have string keys, and a vector takes any write");
    let digits = Sha256::digest(&text).into_iter().flat_map(|byte| [byte >> 4, byte & 0xF]);
    digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])).collect()
}

struct Python;

impl Formatter for Python {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        let is_printable = |unit: u16| unit < 0x7F;
        if fragment.bytes().all(|byte| is_printable(byte.into())) {
            return out.write_all(fragment.as_bytes());
        }
        fragment.encode_utf16().try_for_each(|unit| match is_printable(unit) {
            true => out.write_all(&[unit as u8]),
            false => write!(out, "\\u{unit:04x}"),
        })
    }

    /// Rust's `Debug` turns to exponents where Python does, and differs only in how it spells them.
    fn write_f64<W: ?Sized + Write>(&mut self, out: &mut W, value: f64) -> io::Result<()> {
        let text = format!("{value:?}");
        match text.split_once('e').and_then(|(mantissa, exponent)| Some((mantissa, exponent.parse::<i32>().ok()?))) {
            Some((mantissa, exponent)) => write!(out, "{mantissa}e{exponent:+03}"),
            None => out.write_all(text.as_bytes()),
        }
    }
}
