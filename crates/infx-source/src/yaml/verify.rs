//! Walking a node beside its shape, to collect every departure.

use std::cell::LazyCell;

use serde_json::Value as Json;

use super::problem::{Fault, Problem, Site};
use super::shape::{Rule, RuleId, Shape};
use super::{Node, Value, scalar};
use crate::Findings;
use crate::suggest::{certain, closest};

pub(super) fn against(shape: &Shape, node: Node<'_>) -> Findings {
    let mut walk = Walk { shape, problems: Vec::new() };
    walk.check(0, Site { node, key: None, is_item: false });
    walk.problems.iter().map(Problem::diagnostic).collect::<Findings>().sorted()
}

struct Walk<'a> {
    shape: &'a Shape,
    problems: Vec<Problem<'a>>,
}

impl<'a> Walk<'a> {
    fn report(&mut self, site: Site<'a>, fault: Fault<'a>) {
        self.problems.push(Problem { site, fault });
    }

    fn check(&mut self, id: RuleId, site: Site<'a>) {
        if self.problems.len() >= Findings::LIMIT {
            return;
        }
        let rule = &self.shape.rules[id];
        let value = site.node.value();
        if rule.is_forbidden {
            return self.report(site, Fault::Forbidden);
        }
        if !rule.allowed.is_empty() && !rule.allowed.iter().any(|allowed| equals(allowed, value)) {
            return self.report(site, Fault::NotAllowed(rule.allowed.iter().collect()));
        }
        if !rule.types.is_empty() && !rule.types.iter().any(|kind| kind.admits(value)) {
            return self.report(site, Fault::WrongType(rule.types.clone()));
        }
        match value {
            Value::Int(number) => self.check_number(rule, site, number as f64),
            Value::Float(number) => self.check_number(rule, site, number),
            Value::Str(text) => self.check_text(rule, site, text),
            Value::List => self.check_list(rule, site),
            Value::Map => self.check_mapping(rule, site),
            _ => {}
        }
        rule.all_of.iter().for_each(|&part| self.check(part, site));
        if !rule.any_of.is_empty() {
            self.check_union(&rule.any_of, site);
        }
        if let Some((test, then, otherwise)) = rule.condition {
            let branch = if self.attempt(test, site).is_empty() { then } else { otherwise };
            branch.into_iter().for_each(|branch| self.check(branch, site));
        }
    }

    /// What `check` would report.
    fn attempt(&self, id: RuleId, site: Site<'a>) -> Vec<Problem<'a>> {
        let mut trial = Walk { shape: self.shape, problems: Vec::new() };
        trial.check(id, site);
        trial.problems
    }

    fn check_number(&mut self, rule: &Rule, site: Site<'a>, number: f64) {
        if let Some(notation) = scalar::surprising_notation(site.node.text()).filter(|_| !rule.types.is_empty()) {
            self.report(site, Fault::Notation(notation, number));
        } else if let Some(&(bound, limit)) = rule.bounds.iter().find(|(bound, limit)| !bound.holds(number, *limit)) {
            self.report(site, Fault::OutOfRange(bound, limit));
        }
    }

    fn check_size(&mut self, rule: &Rule, site: Site<'a>, size: usize) {
        if size < rule.min_size {
            self.report(site, Fault::TooShort(rule.min_size));
        }
    }

    fn check_text(&mut self, rule: &Rule, site: Site<'a>, text: &str) {
        self.check_size(rule, site, text.trim().len());
        if let Some(most) = rule.max_length.filter(|most| text.len() > *most && text.chars().count() > *most) {
            self.report(site, Fault::TooLong(most, "character"));
        }
    }

    fn check_list(&mut self, rule: &Rule, site: Site<'a>) {
        let items = site.node.items();
        self.check_size(rule, site, items.len());
        if let Some(most) = rule.max_items.filter(|most| items.len() > *most) {
            self.report(site, Fault::TooLong(most, "item"));
        }
        if let Some(id) = rule.items {
            items.for_each(|node| self.check(id, Site { node, key: site.key, is_item: true }));
        }
    }

    fn check_mapping(&mut self, rule: &'a Rule, site: Site<'a>) {
        let mapping = site.node;
        self.check_size(rule, site, mapping.entries().len());
        let names = || rule.fields.iter().map(|(name, _)| name.as_str());
        let mut misspelt = Vec::new();
        let absent = LazyCell::new(|| Vec::from_iter(names().filter(|name| mapping.get(name).is_none())));
        for (key, node) in mapping.entries() {
            let inner = Site { node, key: Some(key), is_item: false };
            let text = key.text();
            match (rule.fields.iter().find(|(name, _)| name == text), rule.other_fields) {
                (Some(&(_, id)), _) => self.check(id, inner),
                (None, Some(id)) if !self.shape.rules[id].is_forbidden => self.check(id, inner),
                (None, Some(_)) if self.problems.len() < Findings::LIMIT => {
                    // `tp:8` and `tp：8` are keys to YAML.
                    let word = text.split([':', '：', '=']).next().unwrap_or(text);
                    let meant = closest(word, absent.iter().copied());
                    let is_certain = meant.is_some_and(|meant| !misspelt.contains(&meant))
                        && word == text
                        && certain(text, names()) == meant;
                    misspelt.extend(meant);
                    self.report(inner, Fault::UnknownField { meant, is_certain, accepted: names().collect() });
                }
                (None, _) => {}
            }
        }
        for name in &rule.required {
            if mapping.get(name).is_none() && !misspelt.contains(&name.as_str()) {
                self.report(site, Fault::MissingField(name));
            }
        }
    }

    /// Reports the problems of the branch that the author most likely meant, not those of all.
    fn check_union(&mut self, branches: &[RuleId], site: Site<'a>) {
        let mut attempts = Vec::new();
        for &branch in branches {
            match self.attempt(branch, site) {
                problems if problems.is_empty() => return,
                problems => attempts.push(problems),
            }
        }
        let is_here = |problem: &Problem<'_>| problem.site.node.location() == site.node.location();
        let has_wrong_type = |problems: &Vec<Problem<'_>>| {
            problems.iter().any(|problem| matches!(problem.fault, Fault::WrongType(_)) && is_here(problem))
        };
        let (wrong_type, plausible): (Vec<_>, Vec<_>) = attempts.into_iter().partition(has_wrong_type);
        if plausible.is_empty() {
            let types = wrong_type.into_iter().flatten().flat_map(|problem| match problem.fault {
                Fault::WrongType(types) => types,
                _ => Vec::new(),
            });
            return self.report(site, Fault::WrongType(types.collect()));
        }
        let best = plausible.iter().filter(|problems| tag_mismatch(problems, site).is_none());
        match best.min_by_key(|problems| problems.len()) {
            Some(problems) => self.problems.extend_from_slice(problems),
            None => {
                let mismatches: Vec<_> = plausible.iter().filter_map(|problems| tag_mismatch(problems, site)).collect();
                let allowed = mismatches.iter().flat_map(|(_, allowed)| allowed.iter().copied()).collect();
                self.report(mismatches[0].0, Fault::NotAllowed(allowed));
            }
        }
    }
}

/// The problem that rules a branch out: the value, or the field that names the variant, is another constant.
fn tag_mismatch<'a, 'p>(problems: &'p [Problem<'a>], union: Site<'a>) -> Option<(Site<'a>, &'p [&'a Json])> {
    problems.iter().find_map(|problem| {
        let Fault::NotAllowed(allowed) = &problem.fault else { return None };
        let place = problem.site.node.location();
        let is_tag = allowed.len() == 1 && union.node.entries().any(|(_, value)| value.location() == place);
        (is_tag || place == union.node.location()).then_some((problem.site, allowed.as_slice()))
    })
}

fn equals(constant: &Json, value: Value<'_>) -> bool {
    match value {
        Value::Null => constant.is_null(),
        Value::Bool(value) => constant.as_bool() == Some(value),
        Value::Int(number) => constant.as_i64() == Some(number),
        Value::Float(number) => constant.is_f64() && constant.as_f64() == Some(number),
        Value::Str(text) => constant.as_str() == Some(text),
        Value::List | Value::Map => false,
    }
}
