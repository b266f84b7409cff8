//! Edits to history, which a merge leaves for a person to judge.

use std::ops::Range;

use infx_source::{Edit, Source};

use crate::{Change, Sides};

const IN_DISPUTE: &str = "# An old entry stood here, and one side changed it.\n";

/// Whether both sides of a merge descend from its base.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ancestry {
    /// They do, as in `git merge`.
    Common,
    /// The base may have entries that the main side never had, as in a rebase or cherry-pick.
    BranchOnly,
}

impl Sides {
    /// A base with which a line merge conflicts at each old entry that a side edited, removed or moved.
    /// It is `None` if there is no such entry.
    ///
    /// `published` is the main branch's own file, if that is known. An entry that it no longer has, or does not
    /// have yet, is not history: so a revert there is accepted, and a branch may reword what it added.
    pub fn disputed_base(&self, published: Option<&Source>, ancestry: Ancestry) -> Option<String> {
        let since_base = |side: &Source| Change::between(self.base.clone(), side.clone());
        let mut spans = since_base(&self.branch).changed_spans();
        let main = since_base(&self.main);
        spans.extend(match ancestry {
            Ancestry::Common => main.changed_spans(),
            Ancestry::BranchOnly => main.edited_spans().collect(),
        });
        let accepted = published.map(|file| since_base(file).changed_spans()).unwrap_or_default();
        spans.retain(|span| !accepted.contains(span));
        // Both sides now differ from the base there, so neither is taken without a conflict.
        let mask = |span: &Range<usize>| Edit { span: span.clone(), replacement: IN_DISPUTE.to_owned() };
        (!spans.is_empty()).then(|| Edit::apply_all(self.base.text(), spans.iter().map(mask)))
    }
}

impl Change {
    /// The places in the base of the entries that were edited or removed, and of the first that moved.
    fn changed_spans(&self) -> Vec<Range<usize>> {
        let first_moved = self.alignment.first_moved();
        let moved = self.alignment.pairs.iter().filter(|&&(_, new)| Some(new) == first_moved).map(|(old, _)| old);
        let gone = self.alignment.removed.iter().chain(moved).map(|&old| self.base.blocks[old].span.clone());
        gone.chain(self.edited_spans()).collect()
    }

    fn edited_spans(&self) -> impl Iterator<Item = Range<usize>> {
        self.alignment.edited.iter().map(|edit| edit.old.span())
    }
}
