//! The integer expressions of `$((…))`.

use crate::shell::syntax::name_length;

/// Binary operators, from the loosest to the tightest. Within a level, longer ones come first.
const LEVELS: [&[&str]; 7] =
    [&["||"], &["&&"], &["==", "!="], &["<=", ">=", "<", ">"], &["+", "-"], &["*", "/", "%"], &["**"]];

/// Bounds the nesting, and so the stack.
const MAX_BYTES: usize = 256;

/// The value, unless a variable is unknown, an operator is not among the above, or bash would fail.
pub(super) fn evaluate(text: &str, variable: &dyn Fn(&str) -> Option<i64>) -> Option<i64> {
    let mut parser = Parser { rest: Some(text).filter(|text| text.len() <= MAX_BYTES)?, variable };
    parser.conditional().filter(|_| parser.rest.trim().is_empty())
}

/// The variables that an expression such as `i++` or `n += 2` may change.
pub(super) fn assigned_in(text: &str) -> impl Iterator<Item = &str> {
    let assigns = |part: &&str| {
        let without_comparisons = ["==", "!=", "<=", ">="].iter().fold((*part).to_owned(), |it, op| it.replace(op, ""));
        ["=", "++", "--"].iter().any(|operator| without_comparisons.contains(operator))
    };
    text.split([',', ';']).filter(assigns).filter_map(|part| {
        let name = &part[part.find(|it: char| it.is_ascii_alphabetic() || it == '_')?..];
        Some(&name[..name_length(name)])
    })
}

struct Parser<'a> {
    rest: &'a str,
    variable: &'a dyn Fn(&str) -> Option<i64>,
}

impl Parser<'_> {
    fn take(&mut self, token: &str) -> bool {
        let rest = self.rest.trim_start().strip_prefix(token);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn conditional(&mut self) -> Option<i64> {
        let condition = self.binary(0)?;
        if !self.take("?") {
            return Some(condition);
        }
        let (then, otherwise) = (self.conditional()?, self.take(":").then(|| self.conditional())??);
        Some(if condition == 0 { otherwise } else { then })
    }

    fn binary(&mut self, level: usize) -> Option<i64> {
        let Some(operators) = LEVELS.get(level) else { return self.operand() };
        let mut left = self.binary(level + 1)?;
        while let Some(&operator) = operators.iter().find(|operator| self.take(operator)) {
            let right = self.binary(if operator == "**" { level } else { level + 1 })?;
            left = match operator {
                "+" => left.checked_add(right)?,
                "-" => left.checked_sub(right)?,
                "*" => left.checked_mul(right)?,
                "/" => left.checked_div(right)?,
                "%" => left.checked_rem(right)?,
                "**" => left.checked_pow(right.try_into().ok()?)?,
                "||" => (left != 0 || right != 0).into(),
                "&&" => (left != 0 && right != 0).into(),
                "==" => (left == right).into(),
                "!=" => (left != right).into(),
                "<=" => (left <= right).into(),
                ">=" => (left >= right).into(),
                "<" => (left < right).into(),
                _ => (left > right).into(),
            };
        }
        Some(left)
    }

    fn operand(&mut self) -> Option<i64> {
        if self.take("(") {
            return self.conditional().filter(|_| self.take(")"));
        } else if self.take("!") {
            return Some((self.operand()? == 0).into());
        } else if !self.take("--") && self.take("-") {
            return self.operand()?.checked_neg();
        }
        let text = self.rest.trim_start();
        let (word, rest) = text.split_at(name_length(text));
        self.rest = rest;
        match word.as_bytes() {
            [] => None,
            [b'0', _, ..] => i64::from_str_radix(word, 8).ok(),
            [b'0'..=b'9', ..] => word.parse().ok(),
            _ => (self.variable)(word),
        }
    }
}
