//! The repair of a finding that has only one.

use crate::Location;

/// Replacements that repair a finding. They are applied together or not at all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    title: String,
    replacements: Vec<(Location, String)>,
}

impl Fix {
    /// Puts `text` in the place of `location`, which is empty for an insertion. `title` is an imperative phrase.
    pub fn new(title: impl Into<String>, location: Location, text: impl Into<String>) -> Self {
        Self { title: title.into(), replacements: vec![(location, text.into())] }
    }

    /// Adds another replacement, perhaps in another file.
    #[must_use]
    pub fn and(mut self, location: Location, text: impl Into<String>) -> Self {
        self.replacements.push((location, text.into()));
        self
    }

    /// The same fix at other places, for a finding in a text that was cut out of a larger one.
    #[must_use]
    pub fn relocated(mut self, place: impl Fn(&Location) -> Location) -> Self {
        self.replacements.iter_mut().for_each(|(location, _)| *location = place(location));
        self
    }

    /// What the fix does, such as ``rename it to `dp-attn` ``.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// Each place, and its new text.
    pub fn replacements(&self) -> impl Iterator<Item = (&Location, &str)> + Clone {
        self.replacements.iter().map(|(location, text)| (location, text.as_str()))
    }
}
