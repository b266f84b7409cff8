//! Simple commands: assignments, the builtins that change what a later command gets, functions and other scripts.

use std::rc::Rc;

use super::state::{Slot, Value};
use super::text::Text;
use super::{Call, Flow, Outcome, Tracer};
use crate::shell::syntax::{Assignment, Command, Redirect, Shape, Statement, assignment_in, is_name};
use crate::shell::{Script, is_script};

const DECLARATIONS: [&str; 5] = ["declare", "export", "local", "readonly", "typeset"];

/// Builtins that set the variables that they name to something unknown.
const READERS: [&str; 5] = ["getopts", "let", "mapfile", "read", "readarray"];

impl<'a> Tracer<'a> {
    pub(super) fn command(&mut self, command: &'a Command) -> Outcome {
        let Some(name) = command.words.first().map(|word| word.text.as_str()) else {
            command.assignments.iter().for_each(|assignment| self.apply(assignment));
            return self.redirected(&command.redirects, |_| Outcome::UNKNOWN);
        };
        if DECLARATIONS.contains(&name) {
            return self.declare(name, command);
        } else if matches!(name, "echo" | "printf") && self.output.is_none() && command.output().is_none() {
            if command.words.get(1).is_none_or(|flag| flag.text != "-v") {
                return Outcome::of(true);
            }
        } else if name == "test" {
            return Outcome { flow: Flow::Next, status: self.test(&command.words[1..], false) };
        }
        let words = self.fields(&command.words);
        // Assignments before a command's name hold for that command alone.
        let saved = command.assignments.iter().map(|it| self.saved(&it.name)).collect();
        for assignment in &command.assignments {
            self.apply(assignment);
            self.export(&assignment.name);
        }
        let outcome = self.redirected(&command.redirects, |this| this.invoke(words));
        self.restore(saved);
        outcome
    }

    pub(super) fn redirected(&mut self, redirects: &'a [Redirect], run: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        if redirects.is_empty() {
            return run(self);
        }
        let outer = (self.input.clone(), self.output.clone());
        for redirect in redirects {
            match redirect {
                Redirect::Input(word) => self.input = Some(self.text(word)),
                Redirect::Output { file, appends } => {
                    let file = self.text(file);
                    self.output = self.open(&file, *appends);
                }
                Redirect::Other(file) if file.text == "2" => self.output = None,
                Redirect::Other(_) => {}
            }
        }
        let outcome = run(self);
        (self.input, self.output) = outer;
        outcome
    }

    fn open(&mut self, file: &Text, appends: bool) -> Option<Slot> {
        let slot = Slot::File(Some(file.as_path()).filter(|path| !path.starts_with("/dev/"))?);
        if !appends {
            self.state.put(slot.clone(), Some(Value::default().into()));
        }
        Some(slot)
    }

    fn write(&mut self, slot: Option<Slot>, text: &Text) {
        if let Some(slot) = slot {
            let mut content = self.content_of(&slot).text();
            content.push(text);
            self.state.put(slot, Some(Value::scalar(content).into()));
        }
    }

    fn print(&mut self, text: &Text) -> Outcome {
        self.write(self.output.clone(), text);
        Outcome::of(true)
    }

    fn invoke(&mut self, words: Vec<Text>) -> Outcome {
        let Some((name, arguments)) = words.split_first() else { return Outcome::of(true) };
        if let Some(&(script, body)) = self.functions.get(name.as_str()) {
            // Waiting for the server and running the client are most of a script's steps.
            if self.calls.is_empty() || self.surroundings.may_start(script) || (self.is_wanted)(arguments) {
                return self.call(script, body, Some(arguments));
            }
            self.has_unread_code = true;
            self.print(&Text::unknown());
            return Outcome::UNKNOWN;
        }
        let first = arguments.first().map(Text::as_str);
        let leave = |flow| Outcome { flow, status: first.and_then(|code| Some(code.parse::<u8>().ok()? == 0)) };
        match name.as_str() {
            "true" | ":" => return Outcome::of(true),
            "false" => return Outcome::of(false),
            "exit" => return leave(Flow::Exit),
            "return" => return leave(Flow::Return),
            "break" | "continue" => return leave(Flow::Break),
            "source" | "." => match arguments.split_first().and_then(|(it, rest)| Some((self.script_at(it)?, rest))) {
                Some((script, [])) => return self.call(script, &script.parsed.body, None),
                Some((script, rest)) => return self.call(script, &script.parsed.body, Some(rest)),
                None => self.has_unread_code = true,
            },
            "eval" => {
                self.has_unread_code = true;
                let text = Text::join(arguments, " ");
                assignment_in(text.as_str()).into_iter().for_each(|(name, _)| self.forget(name));
            }
            "unset" if first != Some("-f") => {
                arguments.iter().for_each(|it| self.state.put(Slot::Variable(it.as_str().into()), Some(Rc::default())));
            }
            "set" => self.set(arguments),
            "shift" => {
                let (all, count) = (self.value_of("@"), first.map_or(Some(1), |count| count.parse().ok()));
                let rest = count.and_then(|count| all.items.split_at_checked(count));
                let rest = rest.filter(|(gone, _)| gone.iter().all(|it| it.known().is_some())).map(|(_, rest)| rest);
                self.assign("@", Value::array(rest.map_or_else(|| vec![Text::unknown_words()], <[Text]>::to_vec)));
            }
            "printf" if first == Some("-v") => arguments.get(1).into_iter().for_each(|it| self.forget(it.as_str())),
            "echo" | "printf" | "cat" | "tee" => {
                let text = self.printed(name.as_str(), arguments);
                return self.print(&text.unwrap_or_else(Text::unknown));
            }
            name if READERS.contains(&name) => {
                let names = arguments.iter().filter_map(|it| it.as_str().split(['=', '+']).next());
                names.filter(|name| is_name(name)).for_each(|name| self.forget(name));
            }
            _ => return self.program(words),
        }
        Outcome::UNKNOWN
    }

    /// What `echo`, `printf`, `cat` or `tee` prints, in their plain uses.
    fn printed(&mut self, program: &str, arguments: &[Text]) -> Option<Text> {
        let lines = |text: Text| Text::join(&[text, Text::default()], "\n");
        match (program, arguments.split_first().map(|(first, rest)| (first.as_str(), rest))) {
            ("echo", Some(("-e" | "-n", _))) => None,
            ("echo", _) => Some(lines(Text::join(arguments, " "))),
            ("printf", Some(("%s", rest))) => Some(Text::join(rest, "")),
            ("printf", Some(("%s\\n", rest))) => Some(lines(Text::join(rest, "\n"))),
            ("cat", None) => self.input.clone(),
            ("cat", Some((_, []))) => Some(self.content_of(&Slot::File(arguments[0].as_path())).text()),
            ("tee", first) => {
                let (text, appends) =
                    (self.input.clone().unwrap_or_else(Text::unknown), matches!(first, Some(("-a", _))));
                for file in &arguments[usize::from(appends)..] {
                    let slot = self.open(file, appends);
                    self.write(slot, &text);
                }
                Some(text)
            }
            _ => None,
        }
    }

    fn set(&mut self, arguments: &[Text]) {
        for (index, argument) in arguments.iter().map(Text::as_str).enumerate() {
            if argument == "--" {
                return self.assign("@", Value::array(arguments[index + 1..].to_vec()));
            } else if argument == "allexport" || (argument.starts_with(['-', '+']) && argument.contains('a')) {
                self.exports_all = arguments[0].as_str().starts_with('-');
            }
        }
    }

    fn program(&mut self, words: Vec<Text>) -> Outcome {
        let is_shell = |word: &&Text| matches!(word.as_str(), "exec" | "bash" | "sh" | "/bin/bash" | "-x" | "-e");
        let start = words.iter().take_while(is_shell).count();
        if let Some(script) = words.get(start).filter(|it| is_script(it.as_str())).and_then(|it| self.script_at(it)) {
            return self.subshell(|this| this.call(script, &script.parsed.body, Some(&words[start + 1..])));
        }
        if (self.is_wanted)(&words) {
            let (state, has_unread_code) = (self.state.frozen(), self.has_unread_code);
            self.calls.push(Call {
                words,
                is_certain: self.doubts == 0,
                may_repeat: self.loops > 0,
                has_unread_code,
                state,
            });
        } else {
            // A program that is given a file, as `sed -i` is, may change it.
            let files =
                words.iter().skip(1).filter(|word| word.as_str().contains('.')).map(|it| Slot::File(it.as_path()));
            let files: Vec<Slot> = files.filter(|file| self.state.get(file).is_some()).collect();
            files.into_iter().for_each(|file| self.state.put(file, Some(Value::scalar(Text::unknown()).into())));
        }
        self.print(&Text::unknown());
        Outcome::UNKNOWN
    }

    /// Follows a function or a script. Without `arguments`, it sees the caller's.
    fn call(&mut self, script: &'a Script, body: &'a Statement, arguments: Option<&[Text]>) -> Outcome {
        let caller = std::mem::replace(&mut self.script, script);
        self.has_unread_code |= script.is_blank() || script.syntax_error().is_some();
        self.locals.push(Vec::from_iter(arguments.map(|_| self.saved("@"))));
        arguments.into_iter().for_each(|arguments| self.assign("@", Value::array(arguments.to_vec())));
        let outcome = self.run(body);
        let locals = self.locals.pop().unwrap_or_default();
        self.restore(locals);
        self.script = caller;
        Outcome { flow: if outcome.flow == Flow::Exit { Flow::Exit } else { Flow::Next }, ..outcome }
    }

    fn script_at(&self, path: &Text) -> Option<&'a Script> {
        self.surroundings.script(path.as_str())
    }

    fn declare(&mut self, keyword: &str, command: &'a Command) -> Outcome {
        let words = self.fields(&command.words[1..]);
        let has_flag = |flag: char| words.iter().any(|it| it.as_str().starts_with('-') && it.as_str().contains(flag));
        let named = words.iter().filter_map(|word| word.as_str().split('=').next()).filter(|name| is_name(name));
        let names: Vec<&str> = named.chain(command.assignments.iter().map(|it| it.name.as_str())).collect();
        if keyword != "export" && keyword != "readonly" && !has_flag('g') {
            let saved: Vec<_> = names.iter().map(|name| self.saved(name)).collect();
            // At the top of a file that is sourced, `declare` is global.
            let is_local = keyword == "local" || self.locals.last().is_some_and(|frame| !frame.is_empty());
            self.locals.last_mut().filter(|_| is_local).into_iter().for_each(|frame| frame.extend(saved.clone()));
        }
        for word in &words {
            match assignment_in(word.as_str()) {
                Some((name, _)) => self.assign(name, Value::scalar(word.slice(name.len() + 1..word.as_str().len()))),
                None if keyword == "local" && is_name(word.as_str()) => self.assign(word.as_str(), Value::default()),
                None => {}
            }
        }
        command.assignments.iter().for_each(|assignment| self.apply(assignment));
        for name in names {
            // References, integers and maps are not followed.
            if has_flag('n') || has_flag('i') || has_flag('A') {
                self.forget(name);
            } else if keyword == "export" || has_flag('x') {
                self.export(name);
            }
        }
        Outcome::of(true)
    }

    fn apply(&mut self, Assignment { name, appends, shape, values }: &'a Assignment) {
        let old = if *appends { self.value_of(name).items.clone() } else { Vec::new() };
        let value = match shape {
            Shape::Item => Value::array(vec![Text::unknown_words()]),
            Shape::Array => Value::array([old, self.fields(values)].concat()),
            Shape::Scalar => {
                let mut text = old.into_iter().next().unwrap_or_default();
                values.iter().for_each(|word| text.push(&self.text(word)));
                Value::scalar(text)
            }
        };
        self.assign(name, value);
    }

    fn export(&mut self, name: &str) {
        let value = self.value_of(name);
        if !value.is_exported {
            self.assign(name, Value { is_exported: true, ..Rc::unwrap_or_clone(value) });
        }
    }

    fn saved(&self, name: &str) -> (String, Option<Rc<Value>>) {
        (name.to_owned(), self.state.variable(name).cloned())
    }

    fn restore(&mut self, saved: Vec<(String, Option<Rc<Value>>)>) {
        saved.into_iter().rev().for_each(|(name, value)| self.state.put(Slot::Variable(name), value));
    }
}
