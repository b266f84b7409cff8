//! Which entries of the head are the base's, and which are new.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;

use infx_source::Findings;

use crate::blocks::{Log, filled_lines, same_lines};
use crate::item::Item;

/// An old entry whose text changed by more than whitespace.
#[derive(Clone, Debug)]
pub(crate) struct Altered {
    pub old: Item,
    pub new: Item,
}

/// Every item of the base and of the head, sorted by what became of it. Numbers are indices of blocks.
#[derive(Clone, Debug, Default)]
pub(crate) struct Alignment {
    /// The base's and the head's index of each old entry that is still there, in the head's order.
    pub pairs: Vec<(usize, usize)>,
    /// Old entries with another link and nothing else.
    pub relinked: Vec<Altered>,
    pub edited: Vec<Altered>,
    /// The base's index of each old entry that is gone.
    pub removed: Vec<usize>,
    pub added: Vec<(usize, Item)>,
    /// Items of the head that are neither old text nor well-formed YAML.
    pub unreadable: Vec<(usize, Findings)>,
}

impl Alignment {
    /// Only the items whose lines differ are parsed.
    pub(crate) fn of(base: &Log, head: &Log) -> Self {
        let mut this = Self::default();
        let (old, new) = this.pair_by_text(base, head);
        let mut olds = Vec::new();
        for index in old {
            match Item::parse(base, index) {
                Ok(item) => olds.push((index, item)),
                Err(_) => this.removed.push(index),
            }
        }
        for index in new {
            match Item::parse(head, index) {
                Ok(item) => this.added.push((index, item)),
                Err(findings) => this.unreadable.push((index, findings)),
            }
        }
        this.pair_items(&mut olds, |item| Some((item.meaning(), item.link().to_owned())));
        this.relinked = this.pair_items(&mut olds, |item| item.link_field().map(|_| item.meaning()));
        for field in ["description", "pr-link", "config-keys"] {
            // Many entries share a placeholder.
            let tells_apart =
                |item: &Item| field != "pr-link" || item.link().ends_with(|last: char| last.is_ascii_digit());
            let edited = this.pair_items(&mut olds, |item| item.meaning_of(field).filter(|_| tells_apart(item)));
            this.edited.extend(edited);
        }
        this.removed.extend(olds.into_iter().map(|(index, _)| index));
        this.pairs.sort_by_key(|&(_, new)| new);
        this
    }

    /// The head's index of the first old entry that stands after one that it used to precede.
    pub(crate) fn first_moved(&self) -> Option<usize> {
        self.pairs.windows(2).find(|pair| pair[1].0 < pair[0].0).map(|pair| pair[1].1)
    }

    /// Pairs items with the same lines, in order where it can, and returns the rest of each side.
    fn pair_by_text(&mut self, base: &Log, head: &Log) -> (Vec<usize>, Vec<usize>) {
        let mut new = Vec::new();
        for index in 0..head.blocks.len() {
            let next = self.pairs.len();
            if next < base.blocks.len() && same_lines(base.item(next), head.item(index)) {
                self.pairs.push((next, index));
            } else {
                new.push(index);
            }
        }
        let mut old = Vec::from_iter(self.pairs.len()..base.blocks.len());
        let lines = |log: &Log, index: usize| Some(filled_lines(log.item(index)).collect::<Vec<_>>().join("\n"));
        self.pairs.extend(take_pairs(&mut old, &mut new, |&index| lines(base, index), |&index| lines(head, index)));
        (old, new)
    }

    fn pair_items<K: Eq + Hash>(
        &mut self,
        olds: &mut Vec<(usize, Item)>,
        key: impl Fn(&Item) -> Option<K>,
    ) -> Vec<Altered> {
        let key = |(_, item): &(usize, Item)| key(item);
        let pairs = take_pairs(olds, &mut self.added, key, key);
        self.pairs.extend(pairs.iter().map(|((old, _), (new, _))| (*old, *new)));
        pairs.into_iter().map(|((_, old), (_, new))| Altered { old, new }).collect()
    }
}

/// Takes from both lists the values with equal keys. Among equals, the first goes with the first.
fn take_pairs<T, K: Eq + Hash>(
    left: &mut Vec<T>,
    right: &mut Vec<T>,
    left_key: impl Fn(&T) -> Option<K>,
    right_key: impl Fn(&T) -> Option<K>,
) -> Vec<(T, T)> {
    if left.is_empty() {
        return Vec::new();
    }
    let mut waiting: HashMap<K, VecDeque<usize>> = HashMap::new();
    for (key, index) in left.iter().enumerate().filter_map(|(index, value)| Some((left_key(value)?, index))) {
        waiting.entry(key).or_default().push_back(index);
    }
    let mut slots: Vec<Option<T>> = left.drain(..).map(Some).collect();
    let mut pairs = Vec::new();
    for value in std::mem::take(right) {
        match right_key(&value).and_then(|key| slots[waiting.get_mut(&key)?.pop_front()?].take()) {
            Some(partner) => pairs.push((partner, value)),
            None => right.push(value),
        }
    }
    left.extend(slots.into_iter().flatten());
    pairs
}
