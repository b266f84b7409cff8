//! As much of GitHub Actions' `${{ }}` expressions as the example workflows use. Anything else panics.

use std::iter::Peekable;
use std::vec::IntoIter;

use serde_json::Value;

/// A value as it stands in a text.
pub(crate) fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// A YAML value with its expressions filled in. One that is the whole value keeps its type.
pub(crate) fn expand(value: &Value, context: &Value) -> Value {
    let Some((before, rest)) = value.as_str().and_then(|text| text.split_once("${{")) else { return value.clone() };
    let (inside, after) = rest.split_once("}}").unwrap();
    let found = evaluate(inside, context);
    match (before, after) {
        ("", "") => found,
        _ => format!("{before}{}{}", text(&found), text(&expand(&after.into(), context))).into(),
    }
}

/// Whether an `if:` holds. Unless it asks for a status, all that came before must have succeeded.
pub(crate) fn holds(condition: &Value, has_succeeded: bool, context: &Value) -> bool {
    let Some(condition) = condition.as_str() else { return has_succeeded };
    let asks_status = condition.contains("always()") || condition.contains("cancelled()");
    (has_succeeded || asks_status) && is_true(&evaluate(condition.trim_matches(['$', '{', '}']), context))
}

fn is_true(value: &Value) -> bool {
    !matches!(value, Value::Null | Value::Bool(false)) && value != "" && value != 0
}

fn evaluate(expression: &str, context: &Value) -> Value {
    let mut tokens = Vec::new();
    for (index, part) in expression.split('\'').enumerate() {
        if index % 2 == 1 {
            tokens.push(format!("'{part}"));
        } else {
            let spaced = ["(", ")", ",", "!"]
                .iter()
                .fold(part.to_owned(), |text, sign| text.replace(sign, &format!(" {sign} ")));
            tokens.extend(spaced.replace("! =", "!=").split_whitespace().map(str::to_owned));
        }
    }
    let mut parser = Parser { tokens: tokens.into_iter().peekable(), context };
    let value = parser.binary(0);
    assert_eq!(parser.tokens.next(), None, "{expression}");
    value
}

struct Parser<'a> {
    tokens: Peekable<IntoIter<String>>,
    context: &'a Value,
}

impl Parser<'_> {
    fn binary(&mut self, level: usize) -> Value {
        let Some(operators) = [&["||"][..], &["&&"], &["==", "!="]].get(level).copied() else { return self.term() };
        let mut left = self.binary(level + 1);
        while let Some(operator) = self.tokens.next_if(|token| operators.contains(&token.as_str())) {
            let right = self.binary(level + 1);
            left = match operator.as_str() {
                "||" | "&&" if is_true(&left) == (operator == "||") => left,
                "||" | "&&" => right,
                _ => ((text(&left) == text(&right)) == (operator == "==")).into(),
            };
        }
        left
    }

    fn term(&mut self) -> Value {
        let token = self.tokens.next().unwrap();
        if let Some(literal) = token.strip_prefix('\'') {
            return literal.into();
        }
        match token.as_str() {
            "!" => (!is_true(&self.term())).into(),
            "(" => self.arguments().remove(0),
            name if self.tokens.next_if_eq("(").is_some() => match (name, &self.arguments()[..]) {
                ("always" | "cancelled", []) => (name == "always").into(),
                ("fromJSON", [json]) => serde_json::from_str(&text(json)).unwrap(),
                ("contains", [Value::Array(items), item]) => items.contains(item).into(),
                ("contains", [whole, part]) => text(whole).contains(&text(part)).into(),
                ("startsWith", [whole, part]) => text(whole).starts_with(&text(part)).into(),
                _ => panic!("no function {name}"),
            },
            path => look_up(self.context, path),
        }
    }

    fn arguments(&mut self) -> Vec<Value> {
        let mut values = Vec::new();
        while self.tokens.next_if_eq(")").is_none() {
            values.push(self.binary(0));
            self.tokens.next_if_eq(",");
        }
        values
    }
}

fn look_up(value: &Value, path: &str) -> Value {
    match path.split_once('.') {
        Some(("*", rest)) => value.as_array().into_iter().flatten().map(|item| look_up(item, rest)).collect(),
        Some((name, rest)) => look_up(&value[name], rest),
        None => value[path].clone(),
    }
}
