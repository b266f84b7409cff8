//! From the grammar's nodes to [`Word`]s.
//!
//! The grammar says where quotes and substitutions begin and end. It misses some `$NAME`s, in here-documents and after a
//! quote, so escapes and plain variables are read from the text between those nodes.

use tree_sitter::Node;

use super::parse::Reader;
use super::syntax::{Parameter, Part, PartKind, Span, Word, name_length};

/// Longer ones first.
const OPERATORS: [&str; 14] = [":-", ":=", ":+", ":?", "##", "%%", ",,", "^^", "-", "=", "+", "?", "#", "%"];

/// Stands for any other operator, such as `/`.
const OTHER_OPERATOR: &str = "other";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    None,
    Single,
    Double,
    /// As in double quotes, but `\"` keeps its backslash.
    Document,
}

impl Reader<'_> {
    /// Nodes that touch are one word.
    pub(super) fn words(&mut self, nodes: &[Node<'_>]) -> Vec<Word> {
        nodes.chunk_by(|a, b| a.end_byte() == b.start_byte()).map(|nodes| self.joined(nodes)).collect()
    }

    pub(super) fn joined(&mut self, nodes: &[Node<'_>]) -> Word {
        let Some((first, last)) = nodes.first().zip(nodes.last()) else { return Word::default() };
        self.word(first.start_byte()..last.end_byte(), nodes, Quoting::None)
    }

    /// The text of `span` as one word. `nodes` are those that may lie in it.
    pub(super) fn word(&mut self, span: Span, nodes: &[Node<'_>], quoting: Quoting) -> Word {
        let start = self.text.floor_char_boundary(span.start);
        let span = start..self.text.ceil_char_boundary(span.end.max(start));
        let mut word = Word { span: span.clone(), ..Word::default() };
        self.add_span(&mut word, span, nodes, quoting);
        word
    }

    fn add_span(&mut self, word: &mut Word, span: Span, nodes: &[Node<'_>], quoting: Quoting) {
        let mut pending: Vec<Node<'_>> = nodes.iter().rev().copied().collect();
        let mut done = span.start;
        while let Some(node) = pending.pop() {
            // Inside quotes, a node may begin with the blanks before it.
            let own = node.end_byte() - self.text_of(node).trim_start().len()..node.end_byte();
            let is_inside = done <= own.start && own.end <= span.end && own.len() >= 2;
            if is_inside && is_delimited(node.kind()) {
                self.add_text(word, done..own.start, quoting);
                if self.nested(|this| this.add_node(word, node, own.clone(), quoting)).flatten().is_none() {
                    self.add(word, PartKind::Unknown, own.clone(), quoting);
                }
                done = own.end;
            } else if node.child_count() > 0 && node.kind() != "simple_expansion" {
                pending.extend(self.children(node).into_iter().rev());
            }
        }
        self.add_text(word, done..span.end, quoting);
    }

    fn add_node(&mut self, word: &mut Word, node: Node<'_>, span: Span, quoting: Quoting) -> Option<()> {
        let (text, nodes) = (self.text, self.children(node));
        let written = &text[span.clone()];
        let inside = |open: usize, close: usize| {
            Some(span.start + open..span.end.checked_sub(close)?).filter(|inside| text.get(inside.clone()).is_some())
        };
        let kind = match node.kind() {
            "string" | "raw_string" => {
                let quoting = if node.kind() == "string" { Quoting::Double } else { Quoting::Single };
                self.record_quoted(span.clone());
                // An empty pair of quotes is a word too.
                if written.len() == 2 {
                    self.add(word, PartKind::Literal, span.start..span.start, quoting);
                }
                self.add_span(word, inside(1, 1)?, &nodes, quoting);
                return Some(());
            }
            "expansion" => PartKind::Parameter(self.parameter(inside(2, 1)?, &nodes, quoting).into()),
            _ if written.starts_with("$((") => {
                let nodes = if node.kind() == "arithmetic_expansion" { &nodes[..] } else { &[] };
                PartKind::Arithmetic(self.word(inside(3, 2)?, nodes, Quoting::Double).into())
            }
            "command_substitution" => PartKind::Substitution(self.sequence(&nodes).into()),
            // Its commands are recorded, and the word is a file's name.
            "process_substitution" => return Some(self.sequence(&nodes)).and(None),
            _ => return None,
        };
        self.add(word, kind, span, quoting);
        Some(())
    }

    /// What stands between `${` and `}`.
    fn parameter(&mut self, span: Span, nodes: &[Node<'_>], quoting: Quoting) -> Parameter {
        let text = &self.text[span.clone()];
        let prefix = text.chars().next().filter(|first| matches!(first, '#' | '!') && text.len() > 1);
        let text = &text[usize::from(prefix.is_some())..];
        let (name, rest) = text.split_at(text.ceil_char_boundary(name_length(text).max(1)));
        let (index, rest) = match rest.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            Some((index, rest)) => (Some(index.to_owned()), rest),
            None => (None, rest),
        };
        let (operator, operand) = match OPERATORS.into_iter().find(|operator| rest.starts_with(operator)) {
            Some(operator) => (operator, &rest[operator.len()..]),
            None => (if rest.is_empty() { "" } else { OTHER_OPERATOR }, rest),
        };
        let quoting = if operator.starts_with(['#', '%']) { Quoting::None } else { quoting };
        let operand = self.nested(|this| this.word(span.end - operand.len()..span.end, nodes, quoting));
        Parameter { prefix, name: name.to_owned(), index, operator, operand: operand.unwrap_or_default() }
    }

    /// Text in which the grammar found no quote or substitution.
    fn add_text(&mut self, word: &mut Word, span: Span, quoting: Quoting) {
        let text = self.text;
        let (mut start, mut at) = (span.start, span.start);
        while let Some(found) = text[at..span.end].find(['\\', '$']).filter(|_| quoting != Quoting::Single) {
            let (sign, rest) = (at + found, &text[at + found + 1..span.end]);
            let Some(next) = rest.chars().next() else { break };
            let (length, kind) = match next {
                _ if text[sign..].starts_with('$') => self.variable(sign + 1..span.end, quoting),
                '\n' => (1, None),
                '$' | '`' | '\\' => (1, Some(PartKind::Literal)),
                '"' if quoting == Quoting::Double => (1, Some(PartKind::Literal)),
                _ if quoting == Quoting::None => (next.len_utf8(), Some(PartKind::Literal)),
                _ => (0, None),
            };
            at = sign + 1 + length;
            if length > 0 {
                self.add_literal(word, start..sign, quoting);
                match kind {
                    Some(PartKind::Literal) => self.add(word, PartKind::Literal, sign + 1..at, Quoting::Single),
                    Some(kind) => self.add(word, kind, sign..at, quoting),
                    None => {}
                }
                start = at;
            }
        }
        self.add_literal(word, start..span.end, quoting);
    }

    /// The expansion that follows a `$`, and its length.
    fn variable(&mut self, span: Span, quoting: Quoting) -> (usize, Option<PartKind>) {
        let rest = &self.text[span.clone()];
        let (name, length) = match rest.as_bytes()[0] {
            b'{' => match rest.find('}').filter(|&end| !rest[..end].contains('$')) {
                Some(end) => (1..end, end + 1),
                None => return (rest.find('\n').unwrap_or(rest.len()), Some(PartKind::Unknown)),
            },
            b'(' => return (rest.find('\n').unwrap_or(rest.len()), Some(PartKind::Unknown)),
            b'0'..=b'9' | b'@' | b'*' | b'#' | b'?' | b'!' | b'$' | b'-' => (0..1, 1),
            _ => (0..name_length(rest), name_length(rest)),
        };
        let name = span.start + name.start..span.start + name.end;
        (length, (length > 0).then(|| PartKind::Parameter(self.parameter(name, &[], quoting).into())))
    }

    fn add_literal(&self, word: &mut Word, span: Span, quoting: Quoting) {
        if !span.is_empty() {
            self.add(word, PartKind::Literal, span, quoting);
        }
    }

    fn add(&self, word: &mut Word, kind: PartKind, span: Span, quoting: Quoting) {
        word.text.push_str(&self.text[span.clone()]);
        if !matches!(kind, PartKind::Literal) {
            word.literal_from = word.text.len();
        }
        word.parts.push(Part { kind, span, is_quoted: quoting != Quoting::None });
    }
}

fn is_delimited(kind: &str) -> bool {
    matches!(kind, "string" | "raw_string" | "ansi_c_string" | "expansion" | "arithmetic_expansion")
        || matches!(kind, "command_substitution" | "process_substitution" | "brace_expression")
}
