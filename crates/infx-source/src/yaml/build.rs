//! Parser events to a tree: aliases, merge keys, repeated keys and the limits.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use granit_parser::{ErrorKind, Event, Options, Parser, ScalarStyle, Span, StructureStyle, Tag};

use super::document::{Extent, Kind, NodeData, NodeId, Tree};
use super::{MAX_DEPTH, MAX_NODES};
use crate::MAX_FILE_BYTES;
use crate::stray::Stray;

/// Up to this many keys, comparing each pair beats hashing.
const FEW_KEYS: usize = 24;
const MAX_EXPANDED_BYTES: usize = 4 * MAX_FILE_BYTES;

/// Why parsing stopped, and at which offset of the file.
pub(super) struct Failure {
    pub offset: usize,
    pub cause: Cause,
}

pub(super) enum Cause {
    Syntax(ErrorKind),
    StrayInKey(Stray),
    SecondDocument,
    CollectionAsKey,
    MergeOfNonMapping,
    RecursiveAlias,
    UnknownTag(String),
    TooDeep,
    TooLarge,
}

/// Parses `text[range]`. An alias whose anchor is outside it, by `is_elsewhere`, is an empty mapping.
pub(super) fn build(text: &str, range: Range<usize>, is_elsewhere: &dyn Fn(&str) -> bool) -> Result<Tree, Failure> {
    let mut options = Options::default();
    options.emit_unresolved_aliases = true;
    let mut builder = Builder::new(text, range.clone());
    for event in Parser::new_from_str_with_options(&text[range.clone()], options) {
        let (event, span) = event.map_err(|error| Failure {
            offset: range.start + error.marker().byte_offset().unwrap_or_default(),
            cause: match error.kind() {
                ErrorKind::RecursionLimitExceeded => Cause::TooDeep,
                kind => Cause::Syntax(kind.clone()),
            },
        })?;
        builder.accept(event, &span, is_elsewhere)?;
    }
    Ok(builder.finish())
}

/// How large a node is with its aliases expanded.
#[derive(Clone, Copy, Default)]
struct Weight {
    nodes: usize,
    bytes: usize,
    height: usize,
}

/// A collection whose end has not come yet.
struct Open {
    kind: Kind,
    is_flow: bool,
    start: usize,
    anchor: usize,
    first_child: usize,
    total_before: Weight,
    height: usize,
}

#[derive(Default)]
struct Builder<'a> {
    text: &'a str,
    base: usize,
    tree: Tree,
    open: Vec<Open>,
    /// The children so far of every open collection.
    pending: Vec<NodeId>,
    anchors: HashMap<usize, (NodeId, Weight)>,
    total: Weight,
    last_end: usize,
    root: Option<NodeId>,
    later_document: Option<usize>,
}

impl<'a> Builder<'a> {
    fn new(text: &'a str, range: Range<usize>) -> Self {
        let mut builder = Self { text, base: range.start, ..Self::default() };
        builder.tree.nodes.reserve(range.len() / 12);
        builder
    }

    fn accept(&mut self, event: Event<'_>, span: &Span, is_elsewhere: &dyn Fn(&str) -> bool) -> Result<(), Failure> {
        let span = span.byte_range().unwrap_or_default();
        let span = self.base + span.start..self.base + span.end;
        let fail = |cause| Failure { offset: span.start, cause };
        // A closing `---` starts a document too, but nothing is lost by ignoring an empty one.
        if let Some(offset) = self.later_document.filter(|_| event.is_node()) {
            return if event.scalar().is_some_and(|(_, style)| is_omitted(style)) {
                Ok(())
            } else {
                Err(Failure { offset, cause: Cause::SecondDocument })
            };
        }
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_plain =
                    matches!(style, ScalarStyle::Plain { .. }) && !is_string_tag(tag.as_deref()).map_err(fail)?;
                let value = if is_omitted(style) { Cow::default() } else { value };
                self.scalar(value, is_plain, anchor_id, span)
            }
            Event::SequenceStart { style, anchor_id, tag, .. } => {
                is_string_tag(tag.as_deref()).map_err(fail)?;
                self.start(Kind::List, style, anchor_id, span.start)
            }
            Event::MappingStart { style, anchor_id, tag, .. } => {
                is_string_tag(tag.as_deref()).map_err(fail)?;
                self.start(Kind::Map, style, anchor_id, span.start)
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.end(span.end),
            Event::Alias { anchor_id, .. } => {
                let &(id, weight) = self.anchors.get(&anchor_id).ok_or_else(|| fail(Cause::RecursiveAlias))?;
                self.count(weight, span.start)?;
                self.attach(id, weight, 0, span)
            }
            Event::UnresolvedAlias { name, .. } if !is_elsewhere(&name) => {
                Err(fail(Cause::Syntax(ErrorKind::UnknownAnchor)))
            }
            Event::UnresolvedAlias { .. } => {
                self.start(Kind::Map, StructureStyle::Flow, 0, span.start)?;
                self.end(span.end)
            }
            Event::DocumentStart { .. } if self.root.is_some() => {
                self.later_document = Some(span.start);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn scalar(
        &mut self,
        value: Cow<'_, str>,
        is_plain: bool,
        anchor: usize,
        span: Range<usize>,
    ) -> Result<(), Failure> {
        // An omitted value has no text, and is shown just after its key.
        let span = if is_plain && value.is_empty() { self.last_end..self.last_end } else { span };
        if is_plain && self.expects_key() {
            let blank = Stray::first_in(&value).filter(|(at, stray)| *at == 0 && stray.is_blank());
            if let Some((_, stray)) = blank {
                return Err(Failure { offset: span.start, cause: Cause::StrayInKey(stray) });
            }
        }
        let start = span.start + usize::from(!is_plain);
        let is_unescaped = self.text.get(start..start + value.len()) != Some(&value);
        let start = if is_unescaped { self.tree.unescaped.len() } else { start };
        if is_unescaped {
            self.tree.unescaped.push_str(&value);
        }
        let id = self.add(Kind::Scalar { is_plain, is_unescaped }, span.clone(), start..start + value.len());
        let weight = Weight { nodes: 1, bytes: value.len(), height: 0 };
        self.count(weight, span.start)?;
        self.attach(id, weight, anchor, span)
    }

    fn start(&mut self, kind: Kind, style: StructureStyle, anchor: usize, start: usize) -> Result<(), Failure> {
        let total_before = self.total;
        self.count(Weight { nodes: 1, bytes: 0, height: 1 }, start)?;
        let (is_flow, first_child) = (style == StructureStyle::Flow, self.pending.len());
        self.open.push(Open { kind, is_flow, start, anchor, first_child, total_before, height: 1 });
        Ok(())
    }

    fn end(&mut self, event_end: usize) -> Result<(), Failure> {
        let Some(open) = self.open.pop() else { return Ok(()) };
        let first = self.tree.children.len();
        if open.kind == Kind::Map && self.needs_resolving(open.first_child) {
            let written = self.pending.split_off(open.first_child);
            let resolved = self.resolve_mapping(&written)?;
            self.tree.children.extend(resolved);
        } else {
            self.tree.children.extend(self.pending.drain(open.first_child..));
        }
        // A block's end event comes after any comments and blank lines that follow it.
        let span = open.start..if open.is_flow { event_end } else { self.last_end }.max(open.start);
        let id = self.add(open.kind, span.clone(), first..self.tree.children.len());
        let weight = Weight {
            nodes: self.total.nodes - open.total_before.nodes,
            bytes: self.total.bytes - open.total_before.bytes,
            height: open.height,
        };
        self.attach(id, weight, open.anchor, span)
    }

    fn add(&mut self, kind: Kind, span: Range<usize>, content: Range<usize>) -> NodeId {
        self.tree.nodes.push(NodeData { kind, span: span.into(), content: content.into() });
        (self.tree.nodes.len() - 1) as NodeId
    }

    fn count(&mut self, weight: Weight, offset: usize) -> Result<(), Failure> {
        self.total.nodes += weight.nodes;
        self.total.bytes += weight.bytes;
        if self.open.len() + weight.height > MAX_DEPTH {
            return Err(Failure { offset, cause: Cause::TooDeep });
        }
        if self.total.nodes > MAX_NODES || self.total.bytes > MAX_EXPANDED_BYTES {
            return Err(Failure { offset, cause: Cause::TooLarge });
        }
        Ok(())
    }

    fn attach(&mut self, id: NodeId, weight: Weight, anchor: usize, span: Range<usize>) -> Result<(), Failure> {
        if weight.height > 0 && self.expects_key() {
            return Err(Failure { offset: span.start, cause: Cause::CollectionAsKey });
        }
        if anchor != 0 {
            self.anchors.insert(anchor, (id, weight));
        }
        self.last_end = span.end;
        match self.open.last_mut() {
            Some(parent) => {
                parent.height = parent.height.max(weight.height + 1);
                self.pending.push(id);
            }
            None => self.root = Some(id),
        }
        Ok(())
    }

    fn expects_key(&self) -> bool {
        self.open
            .last()
            .is_some_and(|open| open.kind == Kind::Map && (self.pending.len() - open.first_child).is_multiple_of(2))
    }

    fn key(&self, id: NodeId) -> &str {
        self.tree.text(id, self.text)
    }

    fn is_merge_key(&self, id: NodeId) -> bool {
        self.key(id) == "<<" && matches!(self.tree.nodes[id as usize].kind, Kind::Scalar { is_plain: true, .. })
    }

    /// Whether a mapping may have a merge key or a repeated key. Nearly none has.
    fn needs_resolving(&self, first_child: usize) -> bool {
        let keys = self.pending[first_child..].iter().step_by(2);
        if keys.len() > FEW_KEYS {
            return true;
        }
        let mut seen = [""; FEW_KEYS];
        keys.enumerate().any(|(index, &id)| {
            seen[index] = self.key(id);
            seen[index] == "<<" || seen[..index].contains(&seen[index])
        })
    }

    /// As in Python, merged keys come first, and a key keeps its first position and its last value.
    fn resolve_mapping(&mut self, written: &[NodeId]) -> Result<Vec<NodeId>, Failure> {
        let (merges, own): (Vec<[NodeId; 2]>, Vec<_>) =
            written.as_chunks().0.iter().partition(|[key, _]| self.is_merge_key(*key));
        let mut merged = Vec::new();
        for [key, value] in merges {
            let is_list = self.tree.nodes[value as usize].kind == Kind::List;
            let mappings = if is_list { self.tree.children(value, Kind::List) } else { &[value] };
            for &mapping in mappings.iter().rev() {
                if self.tree.nodes[mapping as usize].kind != Kind::Map {
                    let offset = self.tree.nodes[key as usize].span.range().start;
                    return Err(Failure { offset, cause: Cause::MergeOfNonMapping });
                }
                merged.extend_from_slice(self.tree.children(mapping, Kind::Map).as_chunks::<2>().0);
            }
        }
        let mut pairs: Vec<([NodeId; 2], bool)> = Vec::new();
        let mut positions = HashMap::with_capacity(merged.len() + own.len());
        let mut repeats = Vec::new();
        for (pair, is_own) in
            merged.into_iter().map(|pair| (pair, false)).chain(own.into_iter().map(|pair| (pair, true)))
        {
            let position = *positions.entry(self.key(pair[0])).or_insert(pairs.len());
            match pairs.get_mut(position) {
                Some(slot) => {
                    if let (earlier, true) = std::mem::replace(slot, (pair, is_own)) {
                        repeats.push([earlier[0], earlier[1], pair[0], pair[1]]);
                    }
                }
                None => pairs.push((pair, is_own)),
            }
        }
        self.tree.repeats.extend(repeats);
        Ok(pairs.into_iter().flat_map(|(pair, _)| pair).collect())
    }

    fn finish(mut self) -> Tree {
        match self.root {
            Some(root) => {
                self.tree.root = root;
                self.tree
            }
            None => empty(),
        }
    }
}

/// The tree of a file with no content.
pub(super) fn empty() -> Tree {
    let kind = Kind::Scalar { is_plain: true, is_unescaped: false };
    Tree { nodes: vec![NodeData { kind, span: Extent::default(), content: Extent::default() }], ..Tree::default() }
}

/// The parser spells a value that is left out as `~`.
fn is_omitted(style: ScalarStyle) -> bool {
    matches!(style, ScalarStyle::Plain { implicit: true, .. })
}

fn is_string_tag(tag: Option<&Tag>) -> Result<bool, Cause> {
    match tag.map(|tag| (tag, tag.core_suffix())) {
        None => Ok(false),
        Some((_, Some(suffix))) => Ok(suffix == "str"),
        Some((tag, None)) => Err(Cause::UnknownTag(tag.original())),
    }
}
