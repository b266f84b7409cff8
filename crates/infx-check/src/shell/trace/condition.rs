//! The conditions of `[ … ]`, `[[ … ]]` and `test`. `None` is a condition that the text does not settle.

use super::Tracer;
use crate::shell::syntax::Word;

/// A longer condition is not judged, which bounds the stack.
const MAX_WORDS: usize = 128;

impl<'a> Tracer<'a> {
    pub(super) fn test(&mut self, words: &'a [Word], has_patterns: bool) -> Option<bool> {
        if words.len() > MAX_WORDS {
            return None;
        }
        for (operators, decisive) in [(["||", "-o"], true), (["&&", "-a"], false)] {
            if let Some(at) = outside_brackets(words, operators) {
                let sides = [&words[..at], &words[at + 1..]].map(|side| self.test(side, has_patterns));
                return if sides.contains(&Some(decisive)) { Some(decisive) } else { sides[0].and(sides[1]) };
            }
        }
        match words {
            [not, rest @ ..] if not.text == "!" => self.test(rest, has_patterns).map(|holds| !holds),
            [open, inside @ .., close] if open.text == "(" && close.text == ")" => self.test(inside, has_patterns),
            [only] => Some(!self.text(only).known()?.is_empty()),
            [operator, operand] => match operator.text.as_str() {
                "-n" => Some(!self.text(operand).known()?.is_empty()),
                "-z" => Some(self.text(operand).known()?.is_empty()),
                "-v" => self.value_of(&operand.text).items.first().map_or(Some(false), |it| it.known().and(Some(true))),
                _ => None,
            },
            [left, operator, right] => self.compare(left, &operator.text, right, has_patterns),
            _ => None,
        }
    }

    fn compare(&mut self, left: &'a Word, operator: &str, right: &'a Word, has_patterns: bool) -> Option<bool> {
        let left = self.text(left);
        if let "=" | "==" | "!=" = operator {
            let is_equal =
                if has_patterns { self.fits(&left, right)? } else { left.known()? == self.text(right).known()? };
            return Some(is_equal != (operator == "!="));
        }
        let order = left.as_str().parse::<i64>().ok()?.cmp(&self.text(right).as_str().parse().ok()?);
        Some(match operator {
            "-eq" => order.is_eq(),
            "-ne" => order.is_ne(),
            "-lt" => order.is_lt(),
            "-le" => order.is_le(),
            "-gt" => order.is_gt(),
            "-ge" => order.is_ge(),
            _ => return None,
        })
    }
}

/// The first of `operators` that stands between two conditions.
fn outside_brackets(words: &[Word], operators: [&str; 2]) -> Option<usize> {
    let mut depth = 0;
    words.iter().enumerate().position(|(at, word)| {
        depth += i32::from(word.text == "(") - i32::from(word.text == ")");
        depth == 0 && at > 0 && at + 1 < words.len() && operators.contains(&word.text.as_str())
    })
}
