//! JSON laid out as Python's `json.dumps` writes it.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::Formatter;

/// With Python's spacing, for scripts that search a file, and only ASCII, for those that read it in any locale.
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
