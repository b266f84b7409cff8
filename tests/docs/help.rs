//! The commands and flags that exist, by each binary's own `--help`.

use std::sync::LazyLock;

use crate::page::files_in;
use crate::support::{Ran, isolated};

pub(crate) static BINARIES: LazyLock<Vec<Help>> = LazyLock::new(|| {
    let folders = files_in("bins");
    let names = folders.iter().map(|folder| &folder["bins/".len()..]).filter(|name| name.starts_with("infx-"));
    names.map(|name| Help::of(vec![name.to_owned()])).collect()
});

pub(crate) struct Help {
    /// The binary, and then any subcommands.
    pub words: Vec<String>,
    pub text: String,
    pub subcommands: Vec<Help>,
}

/// An option or a positional argument.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Flag {
    /// Such as `-j, --jobs <N>`.
    pub usage: String,
    /// The first paragraph of its description, with its values and its default.
    pub meaning: String,
}

impl Flag {
    pub(crate) fn name(&self) -> &str {
        let words = || self.usage.split([' ', ',']);
        words().find(|word| word.starts_with("--")).or(words().next()).unwrap()
    }
}

impl Help {
    fn of(words: Vec<String>) -> Self {
        let text = Ran::of(isolated(&words[0]).args(&words[1..]).arg("--help")).exits(0).stdout;
        let listed = text.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
        let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        let names = names.filter(|name| !["", "help"].contains(name));
        let subcommands = names.map(|name| Self::of([&words[..], &[name.to_owned()]].concat())).collect();
        Self { words, text, subcommands }
    }

    pub(crate) fn name(&self) -> &str {
        self.words.last().unwrap()
    }

    /// This command, and every one below it.
    pub(crate) fn family(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.subcommands.iter().flat_map(Self::family)).collect()
    }

    pub(crate) fn examples(&self) -> Option<&str> {
        self.text.split_once("\nExample")?.1.split_once(':').map(|(_, examples)| examples)
    }

    pub(crate) fn flags(&self) -> Vec<Flag> {
        let starts_entry = |line: &str| ["  -", "      --", "  <", "  ["].iter().any(|start| line.starts_with(start));
        let lines: Vec<_> = self.text.lines().skip_while(|line| !line.starts_with("Usage:")).collect();
        let entries = lines.chunk_by(|_, line| !starts_entry(line) && (line.is_empty() || line.starts_with(' ')));
        let flags = entries.filter(|lines| starts_entry(lines[0])).map(|lines| {
            let (usage, beside) = lines[0].trim().split_once("  ").unwrap_or((lines[0].trim(), ""));
            let below = lines[1..].iter().map(|line| line.trim());
            let after = below.clone().skip_while(|line| !line.is_empty());
            let values: Vec<_> = after.clone().filter_map(|line| line.strip_prefix("- ")?.split(':').next()).collect();
            let values = if values.is_empty() { String::new() } else { format!("[values: {}]", values.join(", ")) };
            let default = after.skip_while(|line| !line.starts_with("[default")).take_while(|line| !line.is_empty());
            let meaning = [beside].into_iter().chain(below.take_while(|line| !line.is_empty()));
            let meaning = meaning.chain([values.as_str()]).chain(default);
            let words: Vec<_> = meaning.flat_map(str::split_whitespace).collect();
            Flag { usage: usage.to_owned(), meaning: words.join(" ").replace("[possible values:", "[values:") }
        });
        flags.collect()
    }

    /// Whether the help lists this flag, or names it as an alias. A mention in a description does not count.
    pub(crate) fn has_flag(&self, flag: &str) -> bool {
        let is_entry = |line: &&str| line.starts_with("  -") || line.starts_with("      --");
        let entries = self.text.lines().filter(is_entry).filter_map(|line| line.trim().split("  ").next());
        let aliases = self.text.split("[alias").skip(1).filter_map(|rest| rest.split(']').next());
        entries.chain(aliases).flat_map(|names| names.split([' ', '\n', ',', '[', '=', '.'])).any(|name| name == flag)
    }
}
