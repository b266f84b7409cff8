//! A fork's own fields in master files, as `infx.yaml` declares them.

use std::collections::HashSet;

use infx_source::suggest::{certain, did_you_mean};
use infx_source::yaml::Node;
use infx_source::{Diagnostic, Findings, Fix};

use super::rules::arms_of;
use crate::Extra;
use crate::settings::DeclaredFields;
use crate::user_schema::{UserSchema, json};

/// The declared fields, with their schemas compiled.
pub(crate) struct Declared<'a> {
    pub(super) entry: Fields<'a>,
    pub(super) arm: Fields<'a>,
}

pub(super) struct Fields<'a> {
    /// `entry` or `arm`.
    level: &'static str,
    schemas: Vec<(&'a str, UserSchema)>,
}

impl<'a> Declared<'a> {
    pub(crate) fn new(settings: &'a DeclaredFields) -> Self {
        let fields = |level, declared: &'a Extra| {
            let schemas = declared.iter().filter_map(|(name, schema)| Some((name, UserSchema::of_checked(schema)?)));
            Fields { level, schemas: schemas.collect() }
        };
        Self { entry: fields("entry", &settings.entry), arm: fields("arm", &settings.arm) }
    }

    /// Takes the findings of an entry's schema, and judges its declared fields by their own schemas instead.
    pub(super) fn check(&self, entry: Node<'_>, findings: Findings) -> Findings {
        if findings.is_empty() {
            return findings;
        }
        let mut checked = Vec::from_iter(findings);
        for (fields, owners) in [(&self.entry, vec![entry]), (&self.arm, arms_of(entry).collect())] {
            let written = || owners.iter().flat_map(|owner| owner.entries());
            let (declared, others): (Vec<_>, Vec<_>) =
                written().partition(|(key, _)| fields.schema(key.text()).is_some());
            let [declared_keys, other_keys] = [&declared, &others]
                .map(|pairs| HashSet::<_>::from_iter(pairs.iter().map(|(key, _)| key.location().span())));
            let is_at = |found: &Diagnostic, keys: &HashSet<_>| {
                found.rule == "unknown-field" && keys.contains(&found.location.span())
            };
            checked.retain(|found| !is_at(found, &declared_keys));
            for found in checked.iter_mut().filter(|found| is_at(found, &other_keys)) {
                let place = found.location.clone();
                let mut holders = owners.iter().filter(|owner| owner.entries().any(|(key, _)| key.location() == place));
                fields.advise(found, |name| holders.any(|owner| owner.get(name).is_some()));
            }
            checked.extend(declared.into_iter().flat_map(|(key, value)| fields.departures(key, value)));
        }
        checked.into()
    }
}

impl Fields<'_> {
    fn schema(&self, name: &str) -> Option<&UserSchema> {
        self.schemas.iter().find(|(declared, _)| *declared == name).map(|(_, schema)| schema)
    }

    fn departures(&self, key: Node<'_>, value: Node<'_>) -> Vec<Diagnostic> {
        let departures = self.schema(key.text()).map(|schema| schema.departures(&value)).unwrap_or_default();
        let finding = |departure: crate::user_schema::Departure| {
            let message = format!("`{}` does not fit its schema: {}", key.text(), departure.message);
            Diagnostic::error("declared-field", departure.location_below(value), message)
                .with_help(format!("the schema is under `fields.{}` in infx.yaml", self.level))
        };
        departures.into_iter().map(finding).collect()
    }

    /// Unless an unknown field looks like a slip, points to the setting that would declare it.
    fn advise(&self, unknown: &mut Diagnostic, mut is_set: impl FnMut(&str) -> bool) {
        let Some(help) = unknown.help.as_mut().filter(|help| help.starts_with("the fields here")) else { return };
        let (key, declared) = (&unknown.location, self.schemas.iter().map(|(name, _)| *name));
        *help = did_you_mean(key.text(), declared.clone()).unwrap_or_else(|| {
            format!("if it is your fork's own, declare it under `fields.{}` in infx.yaml; {help}", self.level)
        });
        let meant = certain(key.text(), declared).filter(|meant| !is_set(meant));
        unknown.fix = meant.map(|meant| Fix::new(format!("rename it to `{meant}`"), key.clone(), meant));
    }

    /// Adds the declared fields that `owner` has.
    pub(super) fn read_into(&self, owner: Node<'_>, extra: &mut Extra) {
        for (name, value) in self.schemas.iter().filter_map(|(name, _)| Some((name, owner.get(name)?))) {
            extra.insert(name, json(&value));
        }
    }
}
