//! The variables and files of a script that is being followed, and how two branches' changes are joined.

use std::collections::HashMap;
use std::rc::Rc;

use super::text::Text;

/// An array with more items becomes unknown.
const MAX_ITEMS: usize = 4096;

/// A variable's value, or a file's content.
#[derive(Clone, Debug, Default)]
pub(super) struct Value {
    /// One for a scalar, and none for a variable that is unset.
    pub items: Vec<Text>,
    pub is_array: bool,
    pub is_exported: bool,
}

/// Where a value is kept.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Slot {
    Variable(String),
    File(String),
    /// The output of a `$(…)` or a pipe, at this depth.
    Output(usize),
}

/// What a stretch of the script left in each slot that it wrote.
pub(super) type Changes = Vec<(Slot, Rc<Value>)>;

/// Every write is logged, so that a branch can be undone at a cost that depends on the branch alone.
#[derive(Clone, Debug, Default)]
pub(super) struct State {
    variables: HashMap<String, Rc<Value>>,
    others: HashMap<Slot, Rc<Value>>,
    log: Vec<(Slot, Option<Rc<Value>>)>,
}

impl Value {
    pub(super) fn scalar(text: Text) -> Self {
        Self { items: vec![text], ..Self::default() }
    }

    pub(super) fn array(items: Vec<Text>) -> Self {
        let items = if items.len() > MAX_ITEMS { vec![Text::unknown_words()] } else { items };
        Self { items, is_array: true, is_exported: false }
    }

    pub(super) fn text(&self) -> Text {
        self.items.first().cloned().unwrap_or_default()
    }

    /// One value that says no more than what holds for both.
    pub(super) fn either(&self, other: &Self) -> Self {
        let is_exported = self.is_exported || other.is_exported;
        let alike = self.items.iter().zip(&other.items).take_while(|(a, b)| a.as_str() == b.as_str()).count();
        if alike == self.items.len() && alike == other.items.len() {
            return Self { is_exported, ..self.clone() };
        }
        if !self.is_array && !other.is_array {
            let text = self.text().either(&other.text());
            return Self { is_exported, ..Self::scalar(if text.known().is_some() { text.maybe() } else { text }) };
        }
        let rest = self.items[alike..].iter().chain(&other.items[alike..]).map(Text::maybe);
        Self::array(self.items[..alike].iter().cloned().chain(rest).collect())
    }
}

impl State {
    pub(super) fn variable(&self, name: &str) -> Option<&Rc<Value>> {
        self.variables.get(name)
    }

    pub(super) fn get(&self, slot: &Slot) -> Option<&Rc<Value>> {
        if let Slot::Variable(name) = slot { self.variable(name) } else { self.others.get(slot) }
    }

    /// `None` makes it as if the script had never written the slot.
    pub(super) fn put(&mut self, slot: Slot, value: Option<Rc<Value>>) {
        let old = self.swap(slot.clone(), value);
        self.log.push((slot, old));
    }

    /// The point to which [`undo`](Self::undo) can go back.
    pub(super) fn mark(&self) -> usize {
        self.log.len()
    }

    pub(super) fn undo(&mut self, mark: usize) -> Changes {
        let mut changes = HashMap::new();
        for (slot, old) in self.log.split_off(mark).into_iter().rev() {
            let new = self.swap(slot.clone(), old);
            changes.entry(slot).or_insert(new);
        }
        changes.into_iter().filter_map(|(slot, value)| Some((slot, value?))).collect()
    }

    /// The values as they are now, without their history.
    pub(super) fn frozen(&self) -> Self {
        Self { variables: self.variables.clone(), others: self.others.clone(), log: Vec::new() }
    }

    fn swap(&mut self, slot: Slot, value: Option<Rc<Value>>) -> Option<Rc<Value>> {
        match (slot, value) {
            (Slot::Variable(name), Some(value)) => self.variables.insert(name, value),
            (Slot::Variable(name), None) => self.variables.remove(&name),
            (slot, Some(value)) => self.others.insert(slot, value),
            (slot, None) => self.others.remove(&slot),
        }
    }
}
