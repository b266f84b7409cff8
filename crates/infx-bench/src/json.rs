//! Helpers for writing JSON.

use std::io::{self, Write};
use std::time::SystemTime;

use serde::Serialize;
use serde_json::ser::Formatter;

/// As Python's `json.dumps` writes it: with its spacing, for scripts that search a file, and only ASCII, for those that read it in any locale.
pub(crate) fn like_python(value: impl Serialize) -> Vec<u8> {
    let mut json = Vec::new();
    let written = value.serialize(&mut serde_json::Serializer::with_formatter(&mut json, LikePython));
    written.expect("numbers, text and lists of them always make JSON");
    json
}

struct LikePython;

impl Formatter for LikePython {
    fn begin_array_value<W: Write + ?Sized>(&mut self, writer: &mut W, first: bool) -> io::Result<()> {
        writer.write_all(if first { b"" } else { b", " })
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, writer: &mut W, first: bool) -> io::Result<()> {
        self.begin_array_value(writer, first)
    }

    fn begin_object_value<W: Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        writer.write_all(b": ")
    }

    fn write_string_fragment<W: Write + ?Sized>(&mut self, writer: &mut W, mut fragment: &str) -> io::Result<()> {
        while let Some(at) = fragment.bytes().position(|byte| byte > b'~') {
            let (plain, rest) = fragment.split_at(at);
            let (character, rest) = rest.split_at(rest.ceil_char_boundary(1));
            writer.write_all(plain.as_bytes())?;
            for unit in character.encode_utf16() {
                let digit = |shift: u16| b"0123456789abcdef"[usize::from(unit >> shift & 0xf)];
                writer.write_all(&[b'\\', b'u', digit(12), digit(8), digit(4), digit(0)])?;
            }
            fragment = rest;
        }
        writer.write_all(fragment.as_bytes())
    }
}

/// A list that is written as it is made.
pub(crate) struct List<I>(pub(crate) I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for List<I> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

/// An object that is written as its keys and values are made.
pub(crate) struct Object<I>(pub(crate) I);

impl<K: Serialize, V: Serialize, I: Iterator<Item = (K, V)> + Clone> Serialize for Object<I> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.clone())
    }
}

/// Writes 3.0 as `3`, for readers that take a count of tokens to be an integer.
pub(crate) fn whole_if_possible<S: serde::Serializer>(number: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    let whole = *number as u64;
    if whole as f64 == *number { serializer.serialize_u64(whole) } else { serializer.serialize_f64(*number) }
}

pub(crate) fn epoch_nanos(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos() as u64
}
