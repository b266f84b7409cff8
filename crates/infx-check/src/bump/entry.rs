//! What a bump does to the changelog: it adds an entry, or updates the one that an earlier bump of the branch wrote.

use std::fmt;

use indexmap::{IndexMap, IndexSet};
use infx_changelog::{Change, Entry};
use infx_config::Repository;
use infx_source::yaml::{Document, Value};
use infx_source::{Diagnostic, Edit, Findings, Source};

use super::slots::Slot;

const IMAGE_FROM: &str = "Update image from ";
const RECIPES_TO: &str = "Update the recipes' container to ";

/// What a bump does to an entry of the changelog.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EntryAction {
    /// The entry is new.
    Appended,
    /// The branch had the entry already, for an earlier bump.
    Updated,
    /// The bump undoes the one that the entry was for.
    Removed,
}

impl fmt::Display for EntryAction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Appended => "new entry",
            Self::Updated => "updated entry",
            Self::Removed => "removed entry",
        })
    }
}

/// A key's move to another image. Without `from`, only its recipes move.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Move {
    from: Option<String>,
    to: String,
}

impl Move {
    /// Reads a line that [`Refresh::finished`] wrote for an entry of these keys: the move, and the keys that it is for.
    fn parse(line: &str, keys: &[String]) -> Option<(Self, Vec<String>)> {
        let (from, rest) = match line.strip_prefix(IMAGE_FROM) {
            Some(rest) => rest.split_once(" to ").map(|(from, rest)| (Some(from.to_owned()), rest))?,
            None => (None, line.strip_prefix(RECIPES_TO)?),
        };
        let (to, named) = match rest.split_once(" for ") {
            Some((to, named)) => (to, named.split(", ").map(str::to_owned).collect()),
            None => (rest, keys.to_vec()),
        };
        let is_ours = !to.contains(' ') && named.iter().all(|key| keys.contains(key));
        is_ours.then(|| (Self { from, to: to.to_owned() }, named))
    }
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.from {
            Some(from) => write!(f, "{IMAGE_FROM}{from} to {}", self.to),
            None => write!(f, "{RECIPES_TO}{}", self.to),
        }
    }
}

/// An entry, with the lines about images taken out of its description.
struct Refresh {
    entry: Entry,
    moves: IndexMap<String, Move>,
}

impl Refresh {
    fn read(entry: &Entry) -> Self {
        let (mut rest, mut moves) = (entry.clone(), IndexMap::new());
        rest.description.retain(|line| {
            let parsed = Move::parse(line, &entry.config_keys);
            moves.extend(parsed.iter().flat_map(|(moved, keys)| keys.iter().map(|key| (key.clone(), moved.clone()))));
            parsed.is_none()
        });
        Self { entry: rest, moves }
    }

    /// Continues the moves of this entry's keys with theirs in `later`. A key that is back where it began has none.
    fn continue_with(&mut self, later: &IndexMap<String, Move>) {
        let Self { entry, moves } = self;
        moves.retain(|key, earlier| {
            let Some(later) = later.get(key) else { return true };
            *earlier = Move { from: earlier.from.take().or_else(|| later.from.clone()), to: later.to.clone() };
            let is_undone = earlier.from.as_ref() == Some(&earlier.to);
            // The author's own lines may give another reason to run the key.
            if is_undone && entry.description.is_empty() {
                entry.config_keys.retain(|listed| listed != key);
            }
            !is_undone
        });
    }

    /// The entry with a line for each move, then its other lines, and then those of `more` that it lacks.
    fn finished(self, more: &[String]) -> Entry {
        let Self { mut entry, moves } = self;
        let mut keys = IndexMap::<&Move, Vec<&str>>::new();
        moves.iter().for_each(|(key, moved)| keys.entry(moved).or_default().push(key));
        let lines = keys.into_iter().map(|(moved, keys)| match keys.len() == entry.config_keys.len() {
            true => moved.to_string(),
            false => format!("{moved} for {}", keys.join(", ")),
        });
        let lines: IndexSet<String> = lines.chain(entry.description).chain(more.iter().cloned()).collect();
        entry.description = lines.into_iter().collect();
        entry
    }
}

/// The changelog's new text, and the entries that differ in it. `history` is the file before the branch, if known.
pub(super) fn record(
    changing: &[Slot<'_>],
    more: &[String],
    repository: &Repository,
    changelog: &Source,
    history: Option<&Source>,
) -> Result<(String, Vec<(EntryAction, Entry)>), Findings> {
    // A key's own image comes first among its slots, so the line is about its recipes only if that image stays.
    let mut moves = IndexMap::new();
    for slot in changing {
        let from = slot.arm.is_none().then(|| slot.node.text().to_owned());
        moves.entry(slot.entry.key.clone()).or_insert(Move { from, to: slot.wanted.clone() });
    }
    let (mut unrecorded, mut edits, mut entries) = (moves.clone(), Vec::new(), Vec::new());
    let change = history.map(|history| Change::between(history.clone(), changelog.clone()));
    for added in change.iter().flat_map(Change::own_entries) {
        let mut refresh = Refresh::read(added.entry());
        let again = Vec::from_iter(refresh.moves.keys().filter(|key| moves.contains_key(*key)).cloned());
        if again.is_empty() {
            continue;
        }
        refresh.continue_with(&moves);
        let entry = refresh.finished(more);
        let (edit, done) = match entry.config_keys.is_empty() || entry.description.is_empty() {
            true => (added.removed(), (EntryAction::Removed, added.entry().clone())),
            false => (added.replaced_by(&entry), (EntryAction::Updated, entry)),
        };
        if let Some(edit) = edit {
            unrecorded.retain(|key, _| !again.contains(key));
            edits.push(edit);
            entries.push(done);
        }
    }
    let mut text = Edit::apply_all(changelog.text(), edits);
    if !unrecorded.is_empty() {
        let entry = Entry::new(unrecorded.keys(), Vec::<String>::new()).covering(repository);
        let entry = Refresh { entry, moves: unrecorded }.finished(more);
        text = entry.appended_to(&text);
        must_be_list(&text, changelog)?;
        entries.push((EntryAction::Appended, entry));
    }
    Ok((text, entries))
}

/// Refuses a new `text` that could not be read back.
fn must_be_list(text: &str, changelog: &Source) -> Result<(), Findings> {
    let (after, _) = Document::parse_leniently(Source::new(changelog.path(), text));
    if after.is_complete() && after.root().value() == Value::List {
        return Ok(());
    }
    Document::parse(changelog.clone())?;
    let message = "an entry cannot be appended: the file is not a list of entries that begin with `- config-keys:`";
    Err(Diagnostic::error("changelog-layout", changelog.line(1), message).with_help("run `infx-changelog fix`").into())
}
