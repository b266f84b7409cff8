//! The parts of a script, as far as the rules and the tracer need them.

use std::ops::Range;

pub(super) type Span = Range<usize>;

/// Words that may stand before a command's name.
const PREFIXES: [&str; 7] = ["command", "env", "exec", "nohup", "setsid", "sudo", "time"];

#[derive(Debug, Default)]
pub(super) enum Statement {
    /// A position in the script's list of commands.
    Command(usize),
    Sequence(Vec<Statement>),
    Pipeline(Vec<Statement>),
    Subshell(Box<Statement>),
    Not(Box<Statement>),
    /// `first && second` if `on_success`, else `first || second`.
    AndOr {
        first: Box<Statement>,
        on_success: bool,
        second: Box<Statement>,
    },
    If {
        condition: Box<Statement>,
        then: Box<Statement>,
        otherwise: Box<Statement>,
    },
    Case {
        subject: Word,
        items: Vec<CaseItem>,
    },
    For {
        variable: String,
        items: Vec<Word>,
        body: Box<Statement>,
    },
    /// A loop whose rounds are not counted, with its condition.
    Loop(Box<Statement>),
    Function {
        name: String,
        body: Box<Statement>,
    },
    /// A group or loop with redirections. A simple command holds its own.
    Redirected {
        body: Box<Statement>,
        redirects: Vec<Redirect>,
    },
    /// The operands and operators between `[` and `]`, or between `[[` and `]]` if `has_patterns`.
    Test {
        words: Vec<Word>,
        has_patterns: bool,
    },
    Arithmetic(Word),
    /// Text that the grammar could not read, or that is nested too deeply.
    #[default]
    Unreadable,
}

#[derive(Debug)]
pub(super) struct CaseItem {
    pub patterns: Vec<Word>,
    pub body: Statement,
    pub falls_through: bool,
}

/// A simple command. For `export` and its kin, the assignments are those that follow the name.
#[derive(Debug, Default)]
pub(crate) struct Command {
    pub(super) assignments: Vec<Assignment>,
    pub(super) words: Vec<Word>,
    pub(super) redirects: Vec<Redirect>,
}

#[derive(Debug)]
pub(super) struct Assignment {
    pub name: String,
    pub appends: bool,
    pub shape: Shape,
    pub values: Vec<Word>,
}

/// What an assignment sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Scalar,
    Array,
    /// One item of an array.
    Item,
}

#[derive(Debug)]
pub(super) enum Redirect {
    /// Standard output goes to this file.
    Output { file: Word, appends: bool },
    /// The text of a here-document or here-string.
    Input(Word),
    /// Any other file or descriptor.
    Other(Word),
}

/// One word as it is written.
#[derive(Debug, Default)]
pub(crate) struct Word {
    /// The word without its quotes and escapes. Expansions stay as they are written.
    pub text: String,
    pub span: Span,
    /// Where in `text` the last expansion ends; 0 if it has none.
    pub(super) literal_from: usize,
    pub(super) parts: Vec<Part>,
}

#[derive(Debug)]
pub(super) struct Part {
    pub kind: PartKind,
    pub span: Span,
    pub is_quoted: bool,
}

#[derive(Debug)]
pub(super) enum PartKind {
    /// The script's own text, at the part's span.
    Literal,
    Parameter(Box<Parameter>),
    Substitution(Box<Statement>),
    Arithmetic(Box<Word>),
    Unknown,
}

/// `$name`, or `${name[index]:-operand}` and its kin.
#[derive(Debug, Default)]
pub(super) struct Parameter {
    /// `#` for a length, or `!` for the variable that this one names.
    pub prefix: Option<char>,
    pub name: String,
    pub index: Option<String>,
    pub operator: &'static str,
    pub operand: Word,
}

impl Command {
    /// The values that it assigns, then its name and arguments.
    pub(crate) fn words(&self) -> impl Iterator<Item = &Word> + Clone {
        self.assignments.iter().flat_map(|assignment| &assignment.values).chain(&self.words)
    }

    /// The name and arguments, without prefixes such as `env NAME=value`.
    pub(crate) fn invocation(&self) -> &[Word] {
        let is_prefix = |word: &Word| PREFIXES.contains(&word.text.as_str()) || assignment_in(&word.text).is_some();
        &self.words[self.words.iter().position(|word| !is_prefix(word)).unwrap_or(self.words.len())..]
    }

    /// The file name of what is run; empty for an assignment.
    pub(crate) fn program(&self) -> &str {
        self.invocation().first().map_or("", Word::file_name)
    }

    pub(crate) fn arguments(&self) -> &[Word] {
        self.invocation().get(1..).unwrap_or_default()
    }

    /// The file that its standard output goes to.
    pub(crate) fn output(&self) -> Option<&Word> {
        self.redirects.iter().find_map(|it| if let Redirect::Output { file, .. } = it { Some(file) } else { None })
    }

    /// The text of its here-document; empty if it has none.
    pub(crate) fn input(&self) -> &str {
        let text = self.redirects.iter().find_map(|it| if let Redirect::Input(text) = it { Some(text) } else { None });
        text.map_or("", |word| &word.text)
    }

    /// The files that it is redirected to or from.
    pub(super) fn redirected_files(&self) -> impl Iterator<Item = &Word> {
        self.redirects.iter().filter_map(|redirect| match redirect {
            Redirect::Output { file, .. } | Redirect::Other(file) => Some(file),
            Redirect::Input(_) => None,
        })
    }

    /// The benchmark client's name and arguments, if this command starts it.
    pub(crate) fn benchmark_client(&self) -> Option<&[Word]> {
        let words = self.invocation();
        match self.program() {
            "run_benchmark_serving" if words.len() > 1 => Some(words),
            program if program.starts_with("python") => {
                words.iter().position(|word| word.file_name() == "benchmark_serving.py").map(|start| &words[start..])
            }
            _ => None,
        }
    }

    /// Where it tells Slurm which nodes to avoid: by `--exclude`, or in a variable that is named for that.
    pub(super) fn node_exclusions(&self) -> Vec<Span> {
        let is_for_nodes = |name: &str| {
            name.contains("EXCLUDE") && ["NODE", "SLURM", "SALLOC", "SBATCH"].iter().any(|it| name.contains(it))
        };
        let lists = self.assignments.iter().filter(|it| is_for_nodes(&it.name)).flat_map(|it| &it.values);
        let words = if matches!(self.program(), "salloc" | "sbatch" | "srun") { self.invocation() } else { &[] };
        let flags = words.windows(2).flat_map(|pair| match pair[1].text.starts_with("--exclude=") {
            true => &pair[1..],
            false => {
                if pair[0].text == "--exclude" {
                    pair
                } else {
                    &[]
                }
            }
        });
        lists.chain(flags).map(|word| word.span.clone()).collect()
    }

    /// Whether it only prints its words for a person to read.
    pub(crate) fn is_message(&self) -> bool {
        self.program() == "echo" && self.output().is_none()
    }
}

impl Word {
    pub(crate) fn is_literal(&self) -> bool {
        self.literal_from == 0
    }

    /// What follows the last expansion.
    pub(crate) fn literal_tail(&self) -> &str {
        &self.text[self.literal_from..]
    }

    pub(crate) fn file_name(&self) -> &str {
        self.text.rsplit('/').next().unwrap_or_default()
    }
}

/// The name and value of `NAME=value`.
pub(crate) fn assignment_in(text: &str) -> Option<(&str, &str)> {
    text.split_once('=').filter(|(name, _)| is_name(name))
}

pub(super) fn is_name(text: &str) -> bool {
    !text.is_empty() && name_length(text) == text.len()
}

/// How many bytes at the start of `text` can be a variable's name.
pub(super) fn name_length(text: &str) -> usize {
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
}
