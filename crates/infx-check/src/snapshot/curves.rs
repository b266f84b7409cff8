//! The golden curves: for each model, the measured acceptance length at each draft length.

use infx_source::yaml::{Document, Node};
use infx_source::{Error, Files, Findings, Location, set_aside};

const FOLDER: &str = "golden_al_distribution";

#[derive(Debug, Default)]
pub(crate) struct Curves(Vec<Cell>);

/// One value of one curve.
#[derive(Debug)]
pub(crate) struct Cell {
    pub drafts: u32,
    pub length: f64,
    pub location: Location,
}

impl Curves {
    pub(super) fn load(files: &dyn Files, findings: &mut Findings) -> Result<Self, Error> {
        let mut curves = Self::default();
        for path in files.list(FOLDER)?.iter().filter(|path| path.ends_with(".yaml")) {
            let parsed = files.source(path).and_then(|source| Ok(Document::parse(source)?));
            set_aside(parsed, findings)?.iter().for_each(|document| curves.add(document.root()));
        }
        Ok(curves)
    }

    /// A file maps a model, then a thinking mode, then a draft length, to a value.
    fn add(&mut self, node: Node<'_>) {
        for (key, value) in node.entries() {
            match key.text().parse().ok().zip(value.as_number()) {
                Some((drafts, length)) => self.0.push(Cell { drafts, length, location: value.location() }),
                None => self.add(value),
            }
        }
    }

    pub(crate) fn has_same_values(&self, other: &Self) -> bool {
        let is_same =
            |(a, b): (&Cell, &Cell)| (a.location.file(), a.drafts, a.length) == (b.location.file(), b.drafts, b.length);
        self.0.len() == other.0.len() && self.0.iter().zip(&other.0).all(is_same)
    }

    pub(crate) fn exist(&self) -> bool {
        !self.0.is_empty()
    }

    /// The values in the files that are named for a model prefix.
    pub(crate) fn of(&self, prefix: &str) -> impl Iterator<Item = &Cell> {
        self.0.iter().filter(move |cell| {
            let rest = cell.location.file().rsplit('/').next().and_then(|name| name.strip_prefix(prefix));
            rest.is_some_and(|rest| rest == ".yaml" || rest.starts_with(['_', '-']))
        })
    }
}
