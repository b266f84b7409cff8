//! A parsed file: a flat tree whose nodes point into the text.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::{Node, Value, recover};
use crate::suggest::excerpt;
use crate::{Diagnostic, Findings, Source};

pub(super) type NodeId = u32;

/// One YAML document, with the position of every value. Cheap to clone.
#[derive(Clone)]
pub struct Document {
    pub(super) source: Source,
    pub(super) tree: Arc<Tree>,
    pub(super) is_complete: bool,
}

/// An alias is a second reference to its anchor's node, so nothing is copied.
#[derive(Debug, Default)]
pub(super) struct Tree {
    pub nodes: Vec<NodeData>,
    /// A list's items, or a mapping's keys and values in turn.
    pub children: Vec<NodeId>,
    /// The scalars that differ from their spelling, through escapes or folding.
    pub unescaped: String,
    pub root: NodeId,
    /// The earlier key and value, then the later.
    pub repeats: Vec<[NodeId; 4]>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct NodeData {
    pub kind: Kind,
    pub span: Extent,
    /// A range of `children`, of `unescaped` or of the source, as `kind` says.
    pub content: Extent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Scalar { is_plain: bool, is_unescaped: bool },
    List,
    Map,
}

/// A compact range. The limit on file size keeps offsets within 32 bits.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Extent {
    pub start: u32,
    pub end: u32,
}

impl Extent {
    pub(super) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl From<Range<usize>> for Extent {
    fn from(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }
}

impl Tree {
    /// A scalar's text; a collection has none.
    pub(super) fn text<'a>(&'a self, id: NodeId, source: &'a str) -> &'a str {
        let node = &self.nodes[id as usize];
        match node.kind {
            Kind::Scalar { is_unescaped: true, .. } => &self.unescaped[node.content.range()],
            Kind::Scalar { .. } => &source[node.content.range()],
            Kind::List | Kind::Map => "",
        }
    }

    pub(super) fn children(&self, id: NodeId, kind: Kind) -> &[NodeId] {
        let node = &self.nodes[id as usize];
        if node.kind == kind { &self.children[node.content.range()] } else { &[] }
    }
}

impl Document {
    /// Parses a file that must be free of syntax errors and repeated keys.
    pub fn parse(source: Source) -> Result<Self, Findings> {
        let (document, findings) = Self::parse_leniently(source);
        findings.or_value(document)
    }

    /// Parses as much as can be.
    ///
    /// A top-level entry or item with a syntax error is reported and left out, so that it hides no
    /// other. A repeated key is reported, and its last value counts.
    pub fn parse_leniently(source: Source) -> (Self, Findings) {
        let (tree, mut findings) = recover::parse(&source);
        let document = Self { source, tree: Arc::new(tree), is_complete: findings.is_empty() };
        findings.extend(document.repeated_keys().take(Findings::LIMIT).map(|repeat| repeat.diagnostic()));
        (document, findings)
    }

    /// The file.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The top node. In a file with no content it is [`Value::Null`].
    pub fn root(&self) -> Node<'_> {
        Node::new(self, self.tree.root)
    }

    /// Whether no part was left out for a syntax error.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// Whether the file holds nothing but comments and blank lines.
    pub fn is_empty(&self) -> bool {
        self.is_complete && self.root().value() == Value::Null
    }

    /// Every key that a mapping sets twice.
    pub fn repeated_keys(&self) -> impl Iterator<Item = RepeatedKey<'_>> {
        self.tree.repeats.iter().map(|ids| {
            let [first_key, first_value, key, value] = ids.map(|id| Node::new(self, id));
            RepeatedKey { first_key, first_value, key, value }
        })
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Document").field(&self.source.path()).finish()
    }
}

/// A key that one mapping sets twice.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RepeatedKey<'a> {
    /// The earlier key.
    pub first_key: Node<'a>,
    /// The value that is lost.
    pub first_value: Node<'a>,
    /// The later key.
    pub key: Node<'a>,
    /// The value that counts.
    pub value: Node<'a>,
}

impl RepeatedKey<'_> {
    /// The `duplicate-key` error, which shows both places.
    pub fn diagnostic(&self) -> Diagnostic {
        Diagnostic::error("duplicate-key", self.key.location(), format!("`{}` is repeated", excerpt(self.key.text())))
            .with_related(self.first_key.location(), "first set here")
            .with_help("keep one, or rename the other: YAML readers silently drop the first")
    }
}
