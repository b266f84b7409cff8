//! As much of Markdown as the manual uses: fenced blocks, code spans and prose.

use std::fs;

use crate::support::checkout;

pub(crate) struct Page {
    /// The path in the checkout.
    pub name: String,
    pub blocks: Vec<Block>,
    /// The numbered lines outside fenced blocks.
    pub prose: Vec<(usize, String)>,
}

pub(crate) struct Block {
    pub language: String,
    pub lines: Vec<(usize, String)>,
}

impl Block {
    pub(crate) fn text(&self) -> String {
        self.lines.iter().map(|(_, line)| format!("{line}\n")).collect()
    }
}

impl Page {
    /// The README, and every page under `docs`.
    pub(crate) fn all() -> Vec<Self> {
        let pages = files_in("docs").into_iter().filter(|name| name.ends_with(".md"));
        pages.chain(["README.md".to_owned()]).map(|name| Self::read(&name)).collect()
    }

    pub(crate) fn read(name: &str) -> Self {
        Self::parse(name, &fs::read_to_string(checkout(name)).unwrap())
    }

    pub(crate) fn parse(name: &str, text: &str) -> Self {
        let mut page = Self { name: name.to_owned(), blocks: Vec::new(), prose: Vec::new() };
        let mut lines = (1..).zip(text.lines());
        while let Some((number, line)) = lines.next() {
            let Some((indent, language)) = line.split_once("```").filter(|(before, _)| before.trim().is_empty()) else {
                page.prose.push((number, line.to_owned()));
                continue;
            };
            let inside = lines.by_ref().take_while(|(_, line)| line.trim() != "```");
            let lines = inside.map(|(number, line)| (number, line.strip_prefix(indent).unwrap_or(line).to_owned()));
            page.blocks.push(Block { language: language.trim().to_owned(), lines: lines.collect() });
        }
        page
    }

    pub(crate) fn blocks_of(&self, language: &str) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(move |block| block.language == language)
    }

    /// The prose cut at backticks, as `(line, is_code, text)`. A code span may run over a line's end.
    pub(crate) fn spans(&self) -> Vec<(usize, bool, &str)> {
        let mut spans = Vec::new();
        for paragraph in self.prose.split(|(_, line)| line.is_empty()) {
            let mut is_code = false;
            for (number, line) in paragraph {
                for (index, text) in line.split('`').enumerate() {
                    is_code ^= index > 0;
                    spans.push((*number, is_code, text));
                }
            }
        }
        spans
    }
}

/// The paths, in order, of what a folder of the checkout holds.
pub(crate) fn files_in(folder: &str) -> Vec<String> {
    let entries = fs::read_dir(checkout(folder)).unwrap().map(Result::unwrap);
    let mut names: Vec<_> = entries.map(|entry| format!("{folder}/{}", entry.file_name().display())).collect();
    names.sort();
    names
}
