//! A type's JSON Schema, compiled once into a form that is quick to walk.
//!
//! A general validator sees values, not spellings, so it can neither tell `4.0` from `4` nor say
//! that `010` is octal. Tests hold this one to the verdicts of the `jsonschema` crate.

use std::any::TypeId;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use schemars::JsonSchema;
use serde_json::Value as Json;

use super::Value;

pub(super) type RuleId = usize;

/// The rules of a schema and all its subschemas. The first is the root.
#[derive(Default)]
pub(super) struct Shape {
    pub rules: Vec<Rule>,
}

/// One subschema.
#[derive(Default)]
pub(super) struct Rule {
    /// The schema `false`.
    pub is_forbidden: bool,
    /// Empty means any.
    pub types: Vec<Type>,
    /// `enum` or `const`. Empty means any.
    pub allowed: Vec<Json>,
    pub bounds: Vec<(Bound, f64)>,
    /// `minLength`, `minItems` or `minProperties`.
    pub min_size: usize,
    pub max_length: Option<usize>,
    pub max_items: Option<usize>,
    pub items: Option<RuleId>,
    pub fields: Vec<(String, RuleId)>,
    pub required: Vec<String>,
    pub other_fields: Option<RuleId>,
    /// `allOf` and `$ref`.
    pub all_of: Vec<RuleId>,
    /// `anyOf` or `oneOf`: serde takes the first variant that fits, so they are one.
    pub any_of: Vec<RuleId>,
    /// `if`, `then` and `else`.
    pub condition: Option<(RuleId, Option<RuleId>, Option<RuleId>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Type {
    Null,
    Boolean,
    Integer,
    Number,
    String,
    Array,
    Object,
}

impl Type {
    pub(super) fn admits(self, value: Value<'_>) -> bool {
        match value {
            Value::Null => self == Self::Null,
            Value::Bool(_) => self == Self::Boolean,
            Value::Int(_) => matches!(self, Self::Integer | Self::Number),
            Value::Float(number) => self == Self::Number && number.is_finite(),
            Value::Str(_) => self == Self::String,
            Value::List => self == Self::Array,
            Value::Map => self == Self::Object,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Bound {
    AtLeast,
    Above,
    AtMost,
    Below,
}

impl Bound {
    pub(super) fn holds(self, value: f64, limit: f64) -> bool {
        match self {
            Self::AtLeast => value >= limit,
            Self::Above => value > limit,
            Self::AtMost => value <= limit,
            Self::Below => value < limit,
        }
    }
}

impl Shape {
    pub(super) fn of<T: JsonSchema + 'static>() -> Arc<Self> {
        static COMPILED: LazyLock<Mutex<HashMap<TypeId, Arc<Shape>>>> = LazyLock::new(Mutex::default);
        let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
        let shape = compiled
            .entry(TypeId::of::<T>())
            .or_insert_with(|| Arc::new(Compiler::run(&schemars::schema_for!(T).to_value()).shape));
        Arc::clone(shape)
    }
}

struct Compiler<'a> {
    root: &'a Json,
    shape: Shape,
    references: HashMap<&'a str, RuleId>,
    /// The keywords that ask for a check which the walker does not make, with their values.
    ignored: Vec<(&'a str, &'a Json)>,
}

impl<'a> Compiler<'a> {
    fn run(root: &'a Json) -> Self {
        let mut compiler = Self { root, shape: Shape::default(), references: HashMap::new(), ignored: Vec::new() };
        compiler.reference("#");
        compiler
    }

    fn reference(&mut self, target: &'a str) -> RuleId {
        if let Some(&id) = self.references.get(target) {
            return id;
        }
        // The id is taken first, so that a recursive type finds it.
        let id = self.shape.rules.len();
        self.references.insert(target, id);
        self.shape.rules.push(Rule::default());
        let schema = self.root.pointer(target.trim_start_matches('#')).unwrap_or(&Json::Bool(true));
        self.shape.rules[id] = self.rule(schema);
        id
    }

    fn add(&mut self, schema: &'a Json) -> RuleId {
        let rule = self.rule(schema);
        self.shape.rules.push(rule);
        self.shape.rules.len() - 1
    }

    fn rule(&mut self, schema: &'a Json) -> Rule {
        let mut rule = Rule { is_forbidden: schema == &Json::Bool(false), ..Rule::default() };
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            let list = || value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter();
            let size = || value.as_u64().unwrap_or_default() as usize;
            let bound = |bound| value.as_f64().map(|limit| (bound, limit));
            match keyword.as_str() {
                "type" => rule.types = list().filter_map(type_named).collect(),
                "enum" => rule.allowed = list().cloned().collect(),
                "const" => rule.allowed = vec![value.clone()],
                "minimum" => rule.bounds.extend(bound(Bound::AtLeast)),
                "exclusiveMinimum" => rule.bounds.extend(bound(Bound::Above)),
                "maximum" => rule.bounds.extend(bound(Bound::AtMost)),
                "exclusiveMaximum" => rule.bounds.extend(bound(Bound::Below)),
                "minLength" | "minItems" | "minProperties" => rule.min_size = size(),
                "maxLength" => rule.max_length = Some(size()),
                "maxItems" => rule.max_items = Some(size()),
                "items" => rule.items = Some(self.add(value)),
                "required" => rule.required = list().filter_map(Json::as_str).map(str::to_owned).collect(),
                "properties" => {
                    let fields = value.as_object().into_iter().flatten();
                    rule.fields = fields.map(|(name, field)| (name.clone(), self.add(field))).collect();
                }
                // Patterns are not read, so keys that one might match are left to serde.
                "additionalProperties" if schema.get("patternProperties").is_none() => {
                    rule.other_fields = Some(self.add(value));
                }
                "$ref" => rule.all_of.extend(value.as_str().map(|target| self.reference(target))),
                "allOf" => rule.all_of.extend(list().map(|part| self.add(part))),
                "anyOf" | "oneOf" => rule.any_of = list().map(|branch| self.add(branch)).collect(),
                "if" => {
                    let [then, otherwise] = ["then", "else"].map(|name| schema.get(name).map(|part| self.add(part)));
                    rule.condition = Some((self.add(value), then, otherwise));
                }
                "then" | "else" | "$schema" | "$defs" | "definitions" => {}
                "title" | "description" | "default" | "examples" | "deprecated" | "format" => {}
                _ => self.ignored.push((keyword, value)),
            }
        }
        rule
    }
}

fn type_named(name: &Json) -> Option<Type> {
    Some(match name.as_str()? {
        "null" => Type::Null,
        "boolean" => Type::Boolean,
        "integer" => Type::Integer,
        "number" => Type::Number,
        "string" => Type::String,
        "array" => Type::Array,
        "object" => Type::Object,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// These are for editors. The rules `setting` and `config-key` check the same, in words of their own.
    const CHECKED_ELSEWHERE: [&str; 2] = [r#"pattern: "^[^=\\s]+=""#, r#"propertyNames: {"pattern":"^[^*]+$"}"#];

    fn ignored(schema: &Json) -> Vec<String> {
        let all = Compiler::run(schema).ignored.into_iter().map(|(keyword, value)| format!("{keyword}: {value}"));
        all.filter(|found| !CHECKED_ELSEWHERE.contains(&found.as_str())).collect()
    }

    #[test]
    fn no_published_schema_has_a_keyword_that_the_walker_ignores() {
        assert_eq!(ignored(&serde_json::json!({ "items": { "multipleOf": 2 } })), ["multipleOf: 2"]);
        let files = Vec::from_iter(std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../schemas")).unwrap());
        assert!(!files.is_empty());
        for path in files.into_iter().map(|file| file.unwrap().path()) {
            let schema = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
            assert_eq!(ignored(&schema), [""; 0], "in {}", path.display());
        }
    }
}
