//! A type's JSON Schema, compiled once into a form that is quick to walk.
//!
//! A general validator sees values, not spellings, so it can neither tell `4.0` from `4` nor say
//! that `010` is octal. Tests hold this one to the verdicts of the `jsonschema` crate.

use std::any::TypeId;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use schemars::JsonSchema;
use serde_json::Value as Json;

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
        let shape = compiled.entry(TypeId::of::<T>()).or_insert_with(|| {
            let root = schemars::schema_for!(T).to_value();
            let mut compiler = Compiler { root: &root, shape: Self::default(), references: HashMap::new() };
            compiler.reference("#");
            Arc::new(compiler.shape)
        });
        Arc::clone(shape)
    }
}

struct Compiler<'a> {
    root: &'a Json,
    shape: Shape,
    references: HashMap<&'a str, RuleId>,
}

impl<'a> Compiler<'a> {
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
                _ => {}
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
