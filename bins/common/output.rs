//! Results go to stdout and everything else to stderr. A closed pipe is not an error.

use std::fmt::Display;
use std::fs::OpenOptions;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::Context;
use clap::builder::styling::{AnsiColor, Style};
use comfy_table::{Table, presets};
use serde::Serialize;

/// Prints `text` to stdout as it is.
pub fn print(text: impl Display) -> anyhow::Result<()> {
    write_stdout(|out| write!(out, "{text}"))
}

/// Prints `text` and a newline to stdout.
pub fn print_line(text: impl Display) -> anyhow::Result<()> {
    write_stdout(|out| writeln!(out, "{text}"))
}

/// Prints `value` to stdout as one line of JSON.
pub fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    write_stdout(|out| {
        serde_json::to_writer(&mut *out, value)?;
        writeln!(out)
    })
}

/// Prints `value` to stdout as indented JSON.
pub fn print_json_pretty(value: &impl Serialize) -> anyhow::Result<()> {
    write_stdout(|out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        writeln!(out)
    })
}

/// Runs `write` on buffered stdout. The command's verdict stands even if the reader has left.
pub fn write_stdout(write: impl FnOnce(&mut BufWriter<io::StdoutLock<'_>>) -> io::Result<()>) -> anyhow::Result<()> {
    let mut out = BufWriter::with_capacity(64 * 1024, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// Appends `name=value` lines to a workflow step's outputs, which are the file at `$GITHUB_OUTPUT`.
pub fn append_step_outputs(file: &Path, lines: &str) -> anyhow::Result<()> {
    let opened = OpenOptions::new().append(true).create(true).open(file);
    let written = opened.and_then(|mut outputs| outputs.write_all(lines.as_bytes()));
    written.with_context(|| format!("cannot write {}", file.display()))
}

/// An empty table in the style that every command uses. Print it with [`Table::trim_fmt`].
pub fn table<H: ToString>(header: impl IntoIterator<Item = H>) -> Table {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table
}

/// Prints a line of progress to stderr. Colours in it reach only a terminal.
pub fn status(message: impl Display) {
    // Nowhere is left to report a failure of stderr itself.
    let _ = writeln!(anstream::stderr(), "{message}");
}

/// Prints `note: message` to stderr.
pub fn note(message: impl Display) {
    labelled("note", AnsiColor::Cyan, message);
}

/// Prints `warning: message` to stderr.
pub fn warning(message: impl Display) {
    labelled("warning", AnsiColor::Yellow, message);
}

/// Prints `error: message` to stderr.
pub fn error(message: impl Display) {
    labelled("error", AnsiColor::Red, message);
}

fn labelled(label: &str, colour: AnsiColor, message: impl Display) {
    let style = Style::new().bold().fg_color(Some(colour.into()));
    status(format_args!("{style}{label}{style:#}: {message}"));
}
