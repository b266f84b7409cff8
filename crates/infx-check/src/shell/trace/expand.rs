//! From words as they are written to the text that a command gets.

use super::state::Value;
use super::text::{self, Text};
use super::{Outside, Tracer, arithmetic};
use crate::shell::syntax::{Parameter, Part, PartKind, Word};

/// What a part of a word stands for.
enum Expanded {
    One(Text),
    /// The items of `${name[@]}`, which stay apart even in quotes.
    Items(Vec<Text>),
}

/// The words that are being made of a command's words.
#[derive(Default)]
struct Fields {
    done: Vec<Text>,
    open: Option<Text>,
}

impl Fields {
    fn current(&mut self) -> &mut Text {
        self.open.get_or_insert_default()
    }

    fn close(&mut self) {
        self.done.extend(self.open.take());
    }
}

impl<'a> Tracer<'a> {
    /// A word that is not split, such as the value of an assignment.
    pub(super) fn text(&mut self, word: &'a Word) -> Text {
        let (source, mut text) = (self.script.source(), Text::default());
        for part in &word.parts {
            let place = || source.at(part.span.clone());
            match self.expand(part) {
                None => text.push_written(&source.text()[part.span.clone()], place()),
                Some(Expanded::One(value)) => text.push_at(&value, place),
                Some(Expanded::Items(items)) => text.push_at(&Text::join(&items, " "), place),
            }
        }
        text
    }

    /// The words that a command gets: what is not in quotes is split at blanks.
    pub(super) fn fields(&mut self, words: &'a [Word]) -> Vec<Text> {
        let mut fields = Fields::default();
        for word in words {
            self.add_fields(word, &mut fields);
            fields.close();
        }
        fields.done
    }

    fn add_fields(&mut self, word: &'a Word, fields: &mut Fields) {
        let source = self.script.source();
        for part in &word.parts {
            let place = || source.at(part.span.clone());
            let items = match self.expand(part) {
                // Only the operand of `${name:+--flag value}` has blanks outside quotes.
                None if !part.is_quoted && source.text()[part.span.clone()].contains(' ') => {
                    vec![Text::written_at(place())]
                }
                None => {
                    fields.current().push_written(&source.text()[part.span.clone()], place());
                    continue;
                }
                Some(Expanded::One(text)) => vec![text],
                Some(Expanded::Items(items)) => items,
            };
            // The words of an operand are already split.
            let is_whole =
                part.is_quoted || matches!(&part.kind, PartKind::Parameter(it) if it.operator.ends_with('+'));
            for (index, item) in items.iter().enumerate() {
                let is_blank = |it: char| it.is_ascii_whitespace();
                if index > 0 || (!is_whole && item.as_str().starts_with(is_blank)) {
                    fields.close();
                }
                if is_whole {
                    fields.current().push_at(item, place);
                    continue;
                }
                for (index, piece) in item.split().enumerate() {
                    if index > 0 {
                        fields.close();
                    }
                    fields.current().push_at(&piece, place);
                }
                if item.as_str().ends_with(is_blank) {
                    fields.close();
                }
            }
        }
    }

    /// Whether `text` fits a pattern of `case` or `[[`, if that can be told.
    pub(super) fn fits(&mut self, text: &Text, pattern: &'a Word) -> Option<bool> {
        let pattern = self.pattern(pattern)?;
        if pattern.as_str() == "*" { Some(true) } else { Some(pattern.matches(text.known()?)) }
    }

    fn pattern(&mut self, word: &'a Word) -> Option<glob::Pattern> {
        let (source, mut pattern) = (self.script.source(), String::new());
        for part in &word.parts {
            let text = match self.expand(part) {
                None => source.text()[part.span.clone()].to_owned(),
                Some(Expanded::One(text)) => text.known()?.to_owned(),
                Some(Expanded::Items(_)) => return None,
            };
            // Extended patterns, such as `@(a|b)`, are not read.
            if !part.is_quoted && text.contains('(') {
                return None;
            }
            pattern += &if part.is_quoted { glob::Pattern::escape(&text) } else { text.replace("[^", "[!") };
        }
        glob::Pattern::new(&pattern).ok()
    }

    pub(super) fn arithmetic(&mut self, word: &'a Word) -> Option<i64> {
        let text = self.text(word);
        let mut assigned = arithmetic::assigned_in(text.as_str()).peekable();
        if assigned.peek().is_some() {
            assigned.for_each(|name| self.forget(name));
            return None;
        }
        arithmetic::evaluate(text.known()?, &|name| self.value_of(name).items.first()?.as_str().trim().parse().ok())
    }

    /// `None` for the script's own text.
    fn expand(&mut self, part: &'a Part) -> Option<Expanded> {
        Some(Expanded::One(match &part.kind {
            PartKind::Literal => return None,
            PartKind::Parameter(parameter) => {
                return Some(
                    self.parameter(parameter, part.is_quoted).unwrap_or_else(|| Expanded::One(Text::unknown())),
                );
            }
            PartKind::Substitution(body) => {
                let output = self.capture(|this| this.run(body));
                match output.as_str().trim_end_matches('\n') {
                    all if all == Text::unknown().as_str() => Text::unknown_named(part.span.start),
                    trimmed => output.slice(0..trimmed.len()),
                }
            }
            PartKind::Arithmetic(word) => {
                self.arithmetic(word).map_or_else(Text::unknown, |it| Text::new(it.to_string()))
            }
            PartKind::Unknown => Text::unknown(),
        }))
    }

    /// `None` if it is unknown.
    fn parameter(&mut self, parameter: &'a Parameter, is_quoted: bool) -> Option<Expanded> {
        let Parameter { name, operator, operand, .. } = parameter;
        let (items, is_list) = self.items(parameter)?;
        let whole = |mut items: Vec<Text>| {
            Some(if is_list { Expanded::Items(items) } else { Expanded::One(items.pop().unwrap_or_default()) })
        };
        if operator.is_empty() {
            return whole(items);
        }
        // A default is what runs when nothing sets the variable. An empty one only keeps `set -u` quiet.
        let has_default = operator.ends_with(['-', '=']) && !operand.text.is_empty();
        let is_left_unset = has_default && self.state.variable(name).is_none() && self.outside(name) == Outside::Unset;
        let is_missing = match &items[..] {
            _ if is_left_unset && text::starts_unknown(items.first().map_or("", Text::as_str)) => Some(true),
            [] => Some(true),
            [only] => only.known().map(|text| text.is_empty() && operator.starts_with(':')),
            _ => Some(false),
        };
        match (operator.trim_start_matches(':'), is_missing) {
            ("-", Some(true)) => Some(Expanded::One(self.text(operand))),
            ("=", Some(true)) => {
                let value = self.text(operand);
                self.assign(name, Value::scalar(value.clone()));
                Some(Expanded::One(value))
            }
            ("-" | "=", None) if has_default => {
                Some(Expanded::One(Text::join(&items, " ").either(&self.text(operand))))
            }
            ("-" | "=" | "?", _) => whole(items),
            ("+", Some(true)) if is_quoted && !is_list => Some(Expanded::One(Text::default())),
            ("+", Some(true)) => Some(Expanded::Items(Vec::new())),
            ("+", _) => {
                let words = self.fields(std::slice::from_ref(operand));
                Some(Expanded::Items(if is_missing.is_some() {
                    words
                } else {
                    words.iter().map(Text::maybe).collect()
                }))
            }
            _ if is_list => None,
            _ => self.edited(&items.first().cloned().unwrap_or_default(), parameter).map(Expanded::One),
        }
    }

    /// What a parameter holds before its operator applies, and whether that is a list.
    fn items(&self, Parameter { prefix, name, index, .. }: &Parameter) -> Option<(Vec<Text>, bool)> {
        let (name, index) = match (name.as_str(), name.parse::<usize>()) {
            ("#", _) => return self.items(&Parameter { prefix: Some('#'), name: "@".into(), ..Parameter::default() }),
            (all @ ("@" | "*"), _) => ("@", Some(all.to_owned())),
            (_, Ok(position)) => ("@", Some(position.checked_sub(1)?.to_string())),
            _ => (name.as_str(), index.clone()),
        };
        let mut value = self.value_of(name);
        if *prefix == Some('!') {
            value = self.value_of(value.items.first().filter(|_| index.is_none())?.known()?);
        }
        let are_counted = |items: &[Text]| items.iter().all(|it| !it.may_split() && !text::split_maybe(it.as_str()).0);
        let items = match index.as_deref() {
            Some("@" | "*") if !value.is_array && value.text().known().is_none() => vec![Text::unknown_words()],
            Some("@" | "*") => value.items.clone(),
            None if !value.is_array => value.items.clone(),
            index => {
                let position: usize = index.unwrap_or("0").parse().ok()?;
                let before = &value.items[..value.items.len().min(position.saturating_add(1))];
                are_counted(before).then(|| Vec::from_iter(value.items.get(position).cloned()))?
            }
        };
        Some(match (prefix, index.as_deref()) {
            (Some('#'), Some("@" | "*")) => {
                (vec![Text::new(are_counted(&items).then_some(items.len())?.to_string())], false)
            }
            (Some('#'), _) => return None,
            (_, Some("*")) => (vec![Text::join(&items, " ")], false),
            (_, index) => (items, index == Some("@")),
        })
    }

    /// `${name#pattern}`, `${name%pattern}`, `${name,,}` and their kin.
    fn edited(&mut self, value: &Text, Parameter { operator, operand, .. }: &'a Parameter) -> Option<Text> {
        let text = value.known().filter(|text| text.len() <= 1024)?;
        let mut cuts: Vec<usize> = text.char_indices().map(|(at, _)| at).chain([text.len()]).collect();
        if matches!(*operator, "##" | "%") {
            cuts.reverse();
        }
        Some(match *operator {
            ",," => Text::new(text.to_lowercase()),
            "^^" => Text::new(text.to_uppercase()),
            "#" | "##" => {
                let pattern = self.pattern(operand)?;
                value.slice(cuts.into_iter().find(|&at| pattern.matches(&text[..at])).unwrap_or(0)..text.len())
            }
            "%" | "%%" => {
                let pattern = self.pattern(operand)?;
                value.slice(0..cuts.into_iter().find(|&at| pattern.matches(&text[at..])).unwrap_or(text.len()))
            }
            _ => return None,
        })
    }
}
