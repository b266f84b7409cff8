//! Reads the variables that describe a job.

use infx_source::suggest::excerpt;
use serde::de::DeserializeOwned;

use crate::Error;
use crate::input::scalar::Scalar;

/// Looks up one of a job's environment variables.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Reads on past a mistake, so that one run names them all.
pub(super) struct Reader<'a> {
    variables: Variables<'a>,
    missing: Vec<String>,
    invalid: Vec<String>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(variables: Variables<'a>) -> Self {
        Self { variables, missing: Vec::new(), invalid: Vec::new() }
    }

    /// Workflows set an absent value to the empty string.
    pub(super) fn optional(&self, name: &str) -> Option<String> {
        (self.variables)(name).filter(|value| !value.is_empty())
    }

    pub(super) fn text_or(&self, name: &str, default: &str) -> String {
        self.optional(name).unwrap_or_else(|| default.to_owned())
    }

    /// A variable that must be set, though it may be empty.
    pub(super) fn text(&mut self, name: &str) -> String {
        let value = (self.variables)(name);
        self.missing.extend(value.is_none().then(|| name.to_owned()));
        value.unwrap_or_default()
    }

    pub(super) fn nonempty(&mut self, name: &str) -> String {
        let value = self.optional(name);
        self.missing.extend(value.is_none().then(|| name.to_owned()));
        value.unwrap_or_default()
    }

    /// A whole number of at least `least`. It is required unless it has a default.
    pub(super) fn count(&mut self, name: &str, least: u32, default: Option<u32>) -> u32 {
        let value = if default.is_some() { self.optional(name) } else { (self.variables)(name) };
        let Some(value) = value else {
            self.missing.extend(default.is_none().then(|| name.to_owned()));
            return default.unwrap_or(least);
        };
        let count = value.trim().parse().ok().filter(|&count| count >= least);
        let kind = if least > 0 { "a positive whole number" } else { "a whole number" };
        self.require(count.is_some(), &format!("{name} must be {kind}, not `{}`", excerpt(&value)));
        count.unwrap_or(least)
    }

    pub(super) fn parsed<T: Scalar>(&mut self, name: &str) -> Option<T> {
        let text = self.optional(name)?;
        let value = T::from_text(&text);
        self.require(value.is_some(), &format!("{name} must be {}, not `{}`", T::EXPECTED, excerpt(&text)));
        value
    }

    pub(super) fn flag(&mut self, name: &str) -> bool {
        self.parsed(name).unwrap_or_default()
    }

    /// A switch that is off for any word that does not mean true.
    pub(super) fn is_on(&self, name: &str) -> Option<bool> {
        self.optional(name).map(|text| bool::from_text(&text) == Some(true))
    }

    /// A JSON object that `is_whole` accepts. `keys` says in words which it must have.
    pub(super) fn object<T: DeserializeOwned>(
        &mut self,
        name: &str,
        keys: &str,
        is_whole: fn(&T) -> bool,
    ) -> Option<T> {
        let json = self.optional(name).filter(|json| json != "null")?;
        let object = serde_json::from_str(&json).ok().filter(|_| json.trim_start().starts_with('{')).filter(is_whole);
        self.require(object.is_some(), &format!("{name} must be a JSON object with {keys}, as text"));
        object
    }

    pub(super) fn require(&mut self, holds: bool, problem: &str) {
        self.invalid.extend((!holds).then(|| problem.to_owned()));
    }

    pub(super) fn finish<T>(self, job: T) -> Result<T, Error> {
        let missing =
            (!self.missing.is_empty()).then(|| format!("missing environment variables: {}", self.missing.join(", ")));
        let problems: Vec<_> = missing.into_iter().chain(self.invalid).collect();
        if problems.is_empty() { Ok(job) } else { Err(Error::Variables(problems)) }
    }
}
