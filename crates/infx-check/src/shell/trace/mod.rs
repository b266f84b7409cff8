//! Follows a script with one job's variables, to find the words that a program would be started with.
//!
//! Nothing is run. Where the text does not settle a condition, both branches are followed, and only what they agree on
//! stays known. The output of a program, and a variable from outside, are unknown.

mod arithmetic;
mod command;
mod condition;
mod expand;
mod state;
#[cfg(test)]
mod tests;
pub(crate) mod text;

use std::collections::HashMap;
use std::rc::Rc;

use self::state::{Slot, State, Value};
use self::text::Text;
use super::Script;
use super::syntax::{CaseItem, Statement, Word};

/// A script that takes more statements, or goes deeper, is given up.
const MAX_STEPS: usize = 20_000;
const MAX_DEPTH: usize = 120;

/// What a script finds around itself.
pub(crate) trait Surroundings {
    fn variable(&self, name: &str) -> Outside<'_>;

    /// The repository's script at a path, which may have gaps.
    fn script(&self, path: &str) -> Option<&Script>;

    /// Whether a script names one of the wanted programs. After the first start, the functions of others are passed over.
    fn may_start(&self, script: &Script) -> bool;
}

/// A variable before the script starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outside<'a> {
    Set(&'a str),
    /// The launcher may set it.
    Unknown,
    /// Nothing in the repository sets it.
    Unset,
}

/// A start of a program.
pub(crate) struct Call {
    pub words: Vec<Text>,
    /// Whether every condition on the way to it is settled.
    pub is_certain: bool,
    /// Whether it stands in a loop whose rounds are not known.
    pub may_repeat: bool,
    has_unread_code: bool,
    state: State,
}

impl Call {
    /// A variable in the program's environment. `None` if it has none of this name.
    pub(crate) fn variable(&self, name: &str, surroundings: &dyn Surroundings) -> Option<Text> {
        match (self.state.variable(name), surroundings.variable(name)) {
            (Some(value), _) if value.is_exported || value.items.is_empty() => value.items.first().cloned(),
            (_, Outside::Set(value)) => Some(Text::new(value)),
            (_, Outside::Unset) if !self.has_unread_code => None,
            _ => Some(Text::unknown()),
        }
    }

    /// What the script has written to a file.
    pub(crate) fn file(&self, path: &Text) -> Option<Text> {
        self.state.get(&Slot::File(path.as_path())).map(|content| content.text())
    }
}

/// The starts of the programs that `is_wanted` picks, in order. None if the script cannot be followed.
pub(crate) fn calls(script: &Script, surroundings: &dyn Surroundings, is_wanted: fn(&[Text]) -> bool) -> Vec<Call> {
    if script.syntax_error().is_some() {
        return Vec::new();
    }
    let mut tracer = Tracer {
        surroundings,
        is_wanted,
        script,
        state: State::default(),
        functions: HashMap::with_capacity(128),
        locals: Vec::new(),
        input: None,
        output: None,
        exports_all: false,
        has_unread_code: false,
        doubts: 0,
        loops: 0,
        depth: 0,
        steps: 0,
        calls: Vec::new(),
    };
    tracer.assign("@", Value::array(vec![Text::unknown_words()]));
    tracer.run(&script.parsed.body);
    if tracer.steps > MAX_STEPS { Vec::new() } else { tracer.calls }
}

struct Tracer<'a> {
    surroundings: &'a dyn Surroundings,
    is_wanted: fn(&[Text]) -> bool,
    /// The script that holds the statement at hand.
    script: &'a Script,
    state: State,
    functions: HashMap<&'a str, (&'a Script, &'a Statement)>,
    /// For each function being followed, the outer values that its local variables hide.
    locals: Vec<Vec<(String, Option<Rc<Value>>)>>,
    input: Option<Text>,
    output: Option<Slot>,
    /// Whether `set -a` holds.
    exports_all: bool,
    /// Whether `eval`, or a file that is not at hand, may have set any variable.
    has_unread_code: bool,
    /// How many unsettled conditions, and how many uncounted loops, the statement at hand is inside.
    doubts: usize,
    loops: usize,
    depth: usize,
    steps: usize,
    calls: Vec<Call>,
}

/// How a statement ends.
#[derive(Clone, Copy)]
struct Outcome {
    flow: Flow,
    /// Whether it succeeds, if that is known.
    status: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Next,
    /// Some branches go on, and others leave the function or loop.
    MaybeNext,
    Break,
    Return,
    Exit,
}

impl Outcome {
    const UNKNOWN: Self = Self { flow: Flow::Next, status: None };

    fn of(succeeds: bool) -> Self {
        Self { flow: Flow::Next, status: Some(succeeds) }
    }
}

impl<'a> Tracer<'a> {
    fn run(&mut self, statement: &'a Statement) -> Outcome {
        self.deeper(|this| this.by_kind(statement))
    }

    fn deeper(&mut self, run: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        self.steps += if self.depth < MAX_DEPTH { 1 } else { MAX_STEPS };
        if self.steps > MAX_STEPS {
            return Outcome { flow: Flow::Exit, status: None };
        }
        self.depth += 1;
        let outcome = run(self);
        self.depth -= 1;
        outcome
    }

    fn by_kind(&mut self, statement: &'a Statement) -> Outcome {
        let script = self.script;
        let with_status = |status| Outcome { flow: Flow::Next, status };
        match statement {
            Statement::Command(index) => self.command(&script.commands()[*index]),
            Statement::Sequence(statements) => self.sequence(statements),
            Statement::Pipeline(stages) => self.pipeline(stages),
            Statement::Subshell(body) => self.subshell(|this| this.run(body)),
            Statement::Not(body) => with_status(self.run(body).status.map(|succeeds| !succeeds)),
            Statement::AndOr { first, on_success, second } => {
                let first = self.run(first);
                let goes_on = first.status.map(|succeeds| succeeds == *on_success);
                let skipped = Outcome::of(!on_success);
                if first.flow == Flow::Next { self.branch(goes_on, |it| it.run(second), |_| skipped) } else { first }
            }
            Statement::If { condition, then, otherwise } => {
                let holds = self.run(condition).status;
                self.branch(holds, |this| this.run(then), |this| this.run(otherwise))
            }
            Statement::Case { subject, items } => {
                let subject = self.text(subject);
                self.case(&subject, items)
            }
            Statement::For { variable, items, body } => self.for_each(variable, items, body),
            Statement::Loop(body) => self.repeat(|this| this.run(body)),
            Statement::Function { name, body } => {
                self.functions.insert(name, (script, body));
                Outcome::of(true)
            }
            Statement::Redirected { body, redirects } => self.redirected(redirects, |this| this.run(body)),
            Statement::Test { words, has_patterns } => with_status(self.test(words, *has_patterns)),
            Statement::Arithmetic(word) => with_status(self.arithmetic(word).map(|value| value != 0)),
            Statement::Unreadable => {
                self.has_unread_code = true;
                Outcome::UNKNOWN
            }
        }
    }

    fn sequence(&mut self, statements: &'a [Statement]) -> Outcome {
        let mut outcome = Outcome::of(true);
        for (index, statement) in statements.iter().enumerate() {
            outcome = self.run(statement);
            match outcome.flow {
                Flow::Next => {}
                Flow::MaybeNext => {
                    let rest = |this: &mut Self| this.deeper(|this| this.sequence(&statements[index + 1..]));
                    return self.branch(None, rest, |_| Outcome { flow: Flow::MaybeNext, status: None });
                }
                _ => break,
            }
        }
        outcome
    }

    fn pipeline(&mut self, stages: &'a [Statement]) -> Outcome {
        let Some((last, earlier)) = stages.split_last() else { return Outcome::UNKNOWN };
        let outer = self.input.clone();
        for stage in earlier {
            self.input = Some(self.capture(|this| this.run(stage)));
        }
        self.subshell(|this| this.run(last));
        self.input = outer;
        Outcome::UNKNOWN
    }

    fn case(&mut self, subject: &Text, items: &'a [CaseItem]) -> Outcome {
        for (index, item) in items.iter().enumerate() {
            let fits: Vec<_> = item.patterns.iter().map(|pattern| self.fits(subject, pattern)).collect();
            let fits = if fits.contains(&Some(true)) { Some(true) } else { (!fits.contains(&None)).then_some(false) };
            if fits == Some(false) {
                continue;
            }
            let rest = &items[index + 1..];
            let taken = |this: &mut Self| match this.run(&item.body) {
                Outcome { flow: Flow::Next, .. } if item.falls_through => {
                    this.deeper(|this| this.case(&Text::unknown(), rest))
                }
                outcome => outcome,
            };
            return self.branch(fits, taken, |this| this.deeper(|this| this.case(subject, rest)));
        }
        Outcome::of(true)
    }

    fn for_each(&mut self, variable: &str, items: &'a [Word], body: &'a Statement) -> Outcome {
        let items = self.fields(items);
        let is_plain = |item: &Text| item.known().is_some_and(|text| !text.contains(['*', '?', '{']));
        let mut is_counted = items.iter().all(is_plain);
        for item in items.into_iter().take(if is_counted { usize::MAX } else { 0 }) {
            self.assign(variable, Value::scalar(item));
            match self.run(body) {
                Outcome { flow: Flow::Next, .. } => {}
                outcome @ Outcome { flow: Flow::Return | Flow::Exit, .. } => return outcome,
                _ => {
                    is_counted = false;
                    break;
                }
            }
        }
        if !is_counted {
            self.forget(variable);
            self.repeat(|this| this.run(body));
        }
        Outcome::UNKNOWN
    }

    /// A loop that may run any number of times. The second round sees as unknown all that the first one changed.
    fn repeat(&mut self, body: impl Fn(&mut Self) -> Outcome) -> Outcome {
        self.loops += 1;
        self.branch(None, &body, |_| Outcome::UNKNOWN);
        let calls = self.calls.len();
        self.branch(None, &body, |_| Outcome::UNKNOWN);
        self.calls.truncate(calls);
        self.loops -= 1;
        Outcome::UNKNOWN
    }

    /// Follows the branch that is taken, or both. A branch that exits leaves nothing behind.
    fn branch(
        &mut self,
        holds: Option<bool>,
        then: impl FnOnce(&mut Self) -> Outcome,
        otherwise: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        if let Some(holds) = holds {
            return if holds { then(self) } else { otherwise(self) };
        }
        let mark = self.state.mark();
        self.doubts += 1;
        let (first, first_changes) = (then(self), self.state.undo(mark));
        let (second, second_changes) = (otherwise(self), self.state.undo(mark));
        self.doubts -= 1;
        let (outcome, changes) = match (first.flow, second.flow) {
            (Flow::Exit, _) => (second, second_changes),
            (_, Flow::Exit) => (first, first_changes),
            (a, b) => {
                let flow = if a == b { a } else { Flow::MaybeNext };
                let status = first.status.filter(|_| first.status == second.status);
                (Outcome { flow, status }, self.joined(first_changes, second_changes))
            }
        };
        changes.into_iter().for_each(|(slot, value)| self.state.put(slot, Some(value)));
        outcome
    }

    fn joined(&self, first: state::Changes, second: state::Changes) -> state::Changes {
        let mut second: HashMap<_, _> = second.into_iter().collect();
        let both = first.into_iter().map(|(slot, value)| (second.remove(&slot), slot, value)).collect::<Vec<_>>();
        let all = both.into_iter().chain(second.into_iter().map(|(slot, value)| (None, slot, value)));
        let join = |(other, slot, value): (Option<Rc<Value>>, Slot, Rc<Value>)| {
            let either = value.either(&other.unwrap_or_else(|| self.content_of(&slot)));
            (slot, Rc::new(either))
        };
        all.map(join).collect()
    }

    /// Its variables are lost, and its files stay.
    fn subshell(&mut self, run: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let mark = self.state.mark();
        let status = run(self).status;
        let kept = self.state.undo(mark).into_iter().filter(|(slot, _)| !matches!(slot, Slot::Variable(_)));
        kept.for_each(|(slot, value)| self.state.put(slot, Some(value)));
        Outcome { flow: Flow::Next, status }
    }

    /// What a subshell prints.
    fn capture(&mut self, run: impl FnOnce(&mut Self) -> Outcome) -> Text {
        let slot = Slot::Output(self.depth);
        let outer = self.output.replace(slot.clone());
        self.state.put(slot.clone(), Some(Rc::default()));
        self.subshell(run);
        let printed = self.content_of(&slot).text();
        self.state.put(slot, None);
        self.output = outer;
        printed
    }

    fn outside(&self, name: &str) -> Outside<'a> {
        match self.surroundings.variable(name) {
            Outside::Unset if self.has_unread_code => Outside::Unknown,
            outside => outside,
        }
    }

    fn value_of(&self, name: &str) -> Rc<Value> {
        self.state.variable(name).cloned().unwrap_or_else(|| {
            Rc::new(match self.outside(name) {
                Outside::Set(value) => Value { is_exported: true, ..Value::scalar(Text::new(value)) },
                // The script's own variable, on a branch that has not set it.
                Outside::Unset if self.script.assigns(name) => Value::default(),
                _ => Value::scalar(Text::unknown_named(name)),
            })
        })
    }

    fn content_of(&self, slot: &Slot) -> Rc<Value> {
        match slot {
            Slot::Variable(name) => self.value_of(name),
            _ => self.state.get(slot).cloned().unwrap_or_else(|| Value::scalar(Text::unknown()).into()),
        }
    }

    fn assign(&mut self, name: &str, mut value: Value) {
        value.is_exported |= self.exports_all
            || self
                .state
                .variable(name)
                .map_or_else(|| self.surroundings.variable(name) != Outside::Unset, |it| it.is_exported);
        self.state.put(Slot::Variable(name.to_owned()), Some(value.into()));
    }

    fn forget(&mut self, name: &str) {
        self.assign(name, Value::scalar(Text::unknown()));
    }
}
