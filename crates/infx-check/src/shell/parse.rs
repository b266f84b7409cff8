//! From tree-sitter-bash's tree to [`Statement`]s.

use std::ops::ControlFlow;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::syntax::{Assignment, CaseItem, Command, Redirect, Shape, Span, Statement, Word};
use super::words::Quoting;

/// Deeper statements and words are not read, so that no script can overflow the stack.
const MAX_DEPTH: usize = 100;

/// Words that close a construct. The grammar takes one that closes nothing for a command's name.
const CLOSERS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];

/// All that is read from a script's text.
#[derive(Debug, Default)]
pub(super) struct Parsed {
    pub body: Statement,
    /// Every simple command, those in `$(…)` too.
    pub commands: Vec<Command>,
    /// The patterns of every `case`.
    pub patterns: Vec<String>,
    pub comments: Vec<Span>,
    /// The text in quotes and here-documents, where `\` and a blank are no mistake.
    pub quoted: Vec<Span>,
    pub error: Option<SyntaxError>,
}

/// The first place at which a script stops being bash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SyntaxError {
    pub span: Span,
    pub kind: SyntaxErrorKind,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum SyntaxErrorKind {
    #[error("`{0}` is missing")]
    Missing(String),
    #[error("this `{0}` is never closed")]
    Unclosed(String),
    #[error("`{0}` is out of place")]
    Unexpected(String),
    #[error("`{0}` needs at least one command after it")]
    Empty(String),
    /// The grammar knows most of bash, not all, so this may be no mistake.
    #[error("this cannot be read as bash")]
    Unreadable,
}

pub(super) struct Reader<'a> {
    pub text: &'a str,
    parsed: Parsed,
    depth: usize,
}

pub(super) fn parse(text: &str) -> Parsed {
    let Some(tree) = tree_of(text) else {
        let error = SyntaxError { span: 0..0, kind: SyntaxErrorKind::Unreadable };
        return Parsed { error: Some(error), ..Parsed::default() };
    };
    let parsed = Parsed { error: first_error(tree.root_node()), ..Parsed::default() };
    let mut reader = Reader { text, parsed, depth: 0 };
    reader.parsed.body = reader.statement(tree.root_node());
    reader.parsed.comments.sort_by_key(|span| span.start);
    reader.parsed.comments.dedup();
    reader.parsed
}

/// `None` if recovering from errors takes more than linear time.
fn tree_of(text: &str) -> Option<Tree> {
    let text = within_grammar(text);
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let mut budget = 1000 + text.len() / 10;
    let mut spend = |_: &ParseState| {
        budget = budget.saturating_sub(1);
        if budget == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let mut read = |offset: usize, _| text.as_bytes().get(offset..).unwrap_or_default();
    parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut spend)))
}

/// The text with stand-ins of the same length for valid bash that the grammar lacks: `<>`, `10#$n`, `[ -d / ]`, and `&`
/// on the line that opens a here-document.
fn within_grammar(text: &str) -> String {
    let in_foreground = |line: &str| match line.trim_end().strip_suffix(" &") {
        Some(start) if start.contains("<<") && !start.contains("<<<") => {
            line[..start.len()].to_owned() + "  " + &line[start.len() + 2..]
        }
        _ => line.to_owned(),
    };
    let text = text.replace("<>", "< ").replace("10#$", "10+$").replace(" / ]", " _ ]");
    text.split_inclusive('\n').map(in_foreground).collect()
}

fn first_error(root: Node<'_>) -> Option<SyntaxError> {
    const OPENERS: [&str; 13] = ["if", "for", "while", "until", "case", "{", "(", "$(", "${", "[[", "\"", "`", "<<"];
    let mut node = Some(root).filter(Node::has_error)?;
    while let Some(child) = children(node).into_iter().find(Node::has_error).filter(|_| !node.is_error()) {
        node = child;
    }
    let opener = children(node).into_iter().find(|child| OPENERS.contains(&child.kind()));
    let (node, kind) = match opener {
        _ if node.is_missing() && !node.is_named() => (node, SyntaxErrorKind::Missing(node.kind().to_owned())),
        Some(opener) => (opener, SyntaxErrorKind::Unclosed(opener.kind().to_owned())),
        None => (node, SyntaxErrorKind::Unreadable),
    };
    Some(SyntaxError { span: node.byte_range(), kind })
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.children(&mut node.walk()).collect()
}

/// The named children that stand between the tokens `after` and `before`. An empty name is the start or the end.
fn between<'t>(nodes: &[Node<'t>], after: &str, before: &str) -> Vec<Node<'t>> {
    let start = nodes.iter().position(|node| node.kind() == after).map_or(0, |at| at + 1);
    nodes[start..].iter().take_while(|node| node.kind() != before).filter(|node| node.is_named()).copied().collect()
}

impl Reader<'_> {
    /// A node's children, without its comments, which are recorded.
    pub(super) fn children<'t>(&mut self, node: Node<'t>) -> Vec<Node<'t>> {
        let mut nodes = children(node);
        let comments = nodes.extract_if(.., |child| child.is_extra() && !child.is_error());
        self.parsed.comments.extend(comments.map(|comment| comment.byte_range()));
        nodes
    }

    pub(super) fn text_of(&self, node: Node<'_>) -> &str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    /// Records a mistake that the grammar lets pass.
    fn reject(&mut self, node: Node<'_>, kind: fn(String) -> SyntaxErrorKind) {
        let error = SyntaxError { span: node.byte_range(), kind: kind(self.text_of(node).to_owned()) };
        self.parsed.error.get_or_insert(error);
    }

    /// The statements from `opener` on. Commenting out the only one leaves a script that bash refuses.
    fn body(&mut self, opener: Option<Node<'_>>, nodes: &[Node<'_>]) -> Statement {
        if let Some(opener) = opener.filter(|_| !nodes.iter().any(Node::is_named)) {
            self.reject(opener, SyntaxErrorKind::Empty);
        }
        self.sequence(nodes)
    }

    pub(super) fn record_quoted(&mut self, span: Span) {
        self.parsed.quoted.push(span);
    }

    /// Runs `read` one level deeper, unless that is too deep.
    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> Option<T> {
        (self.depth < MAX_DEPTH).then(|| {
            self.depth += 1;
            let read = read(self);
            self.depth -= 1;
            read
        })
    }

    pub(super) fn sequence(&mut self, nodes: &[Node<'_>]) -> Statement {
        Statement::Sequence(self.statements(nodes))
    }

    fn statements(&mut self, nodes: &[Node<'_>]) -> Vec<Statement> {
        nodes.iter().filter(|node| node.is_named()).map(|&node| self.statement(node)).collect()
    }

    fn statement(&mut self, node: Node<'_>) -> Statement {
        self.nested(|this| this.by_kind(node)).flatten().unwrap_or_default()
    }

    fn by_kind(&mut self, node: Node<'_>) -> Option<Statement> {
        let nodes = self.children(node);
        let (first, last) = (nodes.first().copied(), nodes.last().copied());
        Some(match node.kind() {
            "compound_statement" if first?.kind() == "((" => {
                Statement::Arithmetic(self.word(first?.end_byte()..last?.start_byte(), &nodes, Quoting::Double))
            }
            "program" => self.sequence(&nodes),
            "compound_statement" | "do_group" | "else_clause" => self.body(first, &nodes),
            "command" | "declaration_command" | "unset_command" | "variable_assignments" => self.command(&nodes),
            "variable_assignment" => self.command(&[node]),
            "pipeline" => Statement::Pipeline(self.statements(&nodes)),
            "subshell" => Statement::Subshell(self.sequence(&nodes).into()),
            "negated_command" => Statement::Not(self.sequence(&nodes).into()),
            "list" => Statement::AndOr {
                first: self.statement(first?).into(),
                on_success: nodes.iter().any(|node| node.kind() == "&&"),
                second: self.statement(last?).into(),
            },
            "if_statement" => self.branches(&nodes),
            "case_statement" => Statement::Case {
                subject: self.joined(&between(&nodes, "case", "in")),
                items: between(&nodes, "in", "esac").into_iter().map(|item| self.case_item(item)).collect(),
            },
            "for_statement" if first?.kind() == "for" && nodes.iter().any(|node| node.kind() == "in") => {
                Statement::For {
                    variable: self.text_of(*nodes.get(1)?).to_owned(),
                    items: self.words(&between(&nodes, "in", "do_group")),
                    body: self.statement(last?).into(),
                }
            }
            "for_statement" | "c_style_for_statement" => {
                let head = self.word(first?.end_byte()..last?.start_byte(), &[], Quoting::Double);
                Statement::Loop(Statement::Sequence(vec![Statement::Arithmetic(head), self.statement(last?)]).into())
            }
            "while_statement" => Statement::Loop(self.sequence(&nodes).into()),
            "function_definition" => Statement::Function {
                name: self.text_of(node.child_by_field_name("name")?).to_owned(),
                body: self.statement(node.child_by_field_name("body")?).into(),
            },
            "redirected_statement" => self.redirected(&nodes),
            "test_command" => {
                let inside = nodes.get(1..nodes.len() - 1)?;
                Statement::Test { words: self.test_words(inside), has_patterns: first?.kind() == "[[" }
            }
            // The commands in a broken part are still wanted by the rules that only look at words.
            _ => Statement::Sequence(vec![Statement::Unreadable, self.sequence(&nodes)]),
        })
    }

    /// An `if`, or what is left of one from an `elif` on.
    fn branches(&mut self, nodes: &[Node<'_>]) -> Statement {
        let is_clause = |node: &Node<'_>| matches!(node.kind(), "elif_clause" | "else_clause");
        let (own, clauses) = nodes.split_at(nodes.iter().position(is_clause).unwrap_or(nodes.len()));
        let condition = self.sequence(&between(own, "", "then")).into();
        let then = self.body(own.iter().copied().find(|it| it.kind() == "then"), &between(own, "then", "fi")).into();
        let otherwise = match clauses {
            [elif, rest @ ..] if elif.kind() == "elif_clause" => {
                let nodes = [&self.children(*elif), rest].concat();
                self.nested(|this| this.branches(&nodes)).unwrap_or_default()
            }
            _ => self.sequence(clauses),
        };
        Statement::If { condition, then, otherwise: otherwise.into() }
    }

    fn case_item(&mut self, item: Node<'_>) -> CaseItem {
        let nodes = self.children(item);
        let patterns = self.words(&between(&nodes, "", ")"));
        self.parsed.patterns.extend(patterns.iter().map(|pattern| pattern.text.clone()));
        let falls_through = nodes.last().is_some_and(|end| matches!(end.kind(), ";&" | ";;&"));
        CaseItem { patterns, body: self.sequence(&between(&nodes, ")", "")), falls_through }
    }

    fn command(&mut self, nodes: &[Node<'_>]) -> Statement {
        let mut command = Command::default();
        let mut words = Vec::new();
        for &node in nodes {
            match node.kind() {
                "variable_assignment" => command.assignments.extend(self.assignment(node)),
                "file_redirect" | "herestring_redirect" => drop(self.redirect(node, &mut command)),
                _ => words.push(node),
            }
        }
        command.words.splice(0..0, self.words(&words));
        let name = command.words.first().filter(|word| word.span.len() == word.text.len());
        if let Some(closer) = name.filter(|word| CLOSERS.contains(&word.text.as_str())) {
            let kind = SyntaxErrorKind::Unexpected(closer.text.clone());
            self.parsed.error.get_or_insert(SyntaxError { span: closer.span.clone(), kind });
        }
        self.parsed.commands.push(command);
        Statement::Command(self.parsed.commands.len() - 1)
    }

    fn assignment(&mut self, node: Node<'_>) -> Option<Assignment> {
        let nodes = self.children(node);
        let [target, operator, value @ ..] = &nodes[..] else { return None };
        let (shape, values) = match value {
            [array] if array.kind() == "array" => {
                let items = between(&self.children(*array), "(", ")");
                (Shape::Array, self.words(&items))
            }
            _ => (if target.kind() == "subscript" { Shape::Item } else { Shape::Scalar }, vec![self.joined(value)]),
        };
        let name = self.text_of(*target).split('[').next()?.to_owned();
        Some(Assignment { name, appends: operator.kind() == "+=", shape, values })
    }

    fn redirected(&mut self, nodes: &[Node<'_>]) -> Statement {
        let (redirects, body): (Vec<Node<'_>>, _) = nodes.iter().partition(|node| node.kind().ends_with("_redirect"));
        let mut statement = body.first().map_or(Statement::Sequence(Vec::new()), |&body| self.statement(body));
        let mut added = Command::default();
        let sequels: Vec<_> = redirects.into_iter().flat_map(|node| self.redirect(node, &mut added)).collect();
        self.attach(&mut statement, added);
        sequels.into_iter().fold(statement, |first, sequel| match sequel {
            Sequel::Pipe(second) => Statement::Pipeline(vec![first, second]),
            Sequel::AndOr(on_success, second) => {
                Statement::AndOr { first: first.into(), on_success, second: second.into() }
            }
        })
    }

    /// The grammar hangs a redirection on a whole list or pipeline, and bash on its last command.
    fn attach(&mut self, statement: &mut Statement, added: Command) {
        match statement {
            Statement::Command(index) => {
                let command = &mut self.parsed.commands[*index];
                command.words.extend(added.words);
                command.redirects.extend(added.redirects);
            }
            Statement::AndOr { second, .. } => self.attach(second, added),
            Statement::Pipeline(stages) => stages.last_mut().map_or((), |last| self.attach(last, added)),
            _ => {
                *statement =
                    Statement::Redirected { body: std::mem::take(statement).into(), redirects: added.redirects }
            }
        }
    }

    /// Adds a redirection to `command`. The grammar puts the rest of the line inside it, so that is read here too.
    fn redirect(&mut self, node: Node<'_>, command: &mut Command) -> Option<Sequel> {
        let nodes = self.children(node);
        let at = nodes.iter().position(|node| !node.is_named())?;
        let (operator, rest) = (nodes[at].kind(), &nodes[at + 1..]);
        if node.kind() == "heredoc_redirect" {
            if self.parsed.error.is_none() && rest.first().is_some_and(|&start| !self.is_ended(operator, start)) {
                self.reject(nodes[at], SyntaxErrorKind::Unclosed);
            }
            return self.here_document(rest, command);
        }
        let is_output = nodes[..at].iter().all(|descriptor| self.text_of(*descriptor) == "1");
        let mut words = self.words(rest).into_iter();
        command.redirects.extend(words.next().map(|file| match operator {
            ">" | ">>" | ">|" | "&>" | "&>>" if is_output => {
                Redirect::Output { file, appends: operator.ends_with(">>") }
            }
            "<<<" => Redirect::Input(file),
            _ => Redirect::Other(file),
        }));
        command.words.extend(words);
        None
    }

    /// Whether a later line ends a here-document. The grammar also takes an indented one, or the end of the file.
    fn is_ended(&self, operator: &str, start: Node<'_>) -> bool {
        let word = self.text_of(start).replace(['\'', '"', '\\'], "");
        let word = word.split([';', '&', '|', '<', '>', ')']).next().unwrap_or_default();
        let mut lines = self.text.get(start.end_byte()..).unwrap_or_default().lines().skip(1);
        lines.any(|line| {
            let line = if operator == "<<-" { line.trim_start_matches('\t') } else { line };
            line.strip_prefix(word).is_some_and(|rest| rest.is_empty() || rest.starts_with([')', '`']))
        })
    }

    fn here_document(&mut self, nodes: &[Node<'_>], command: &mut Command) -> Option<Sequel> {
        let (start, nodes) = nodes.split_first()?;
        let is_verbatim = self.text_of(*start).contains(['\'', '"', '\\']);
        let line_start = |text: &str, at: usize| text.get(..at).and_then(|it| it.rfind('\n')).map_or(0, |it| it + 1);
        let mut sequel = None;
        for (index, &node) in nodes.iter().enumerate() {
            match node.kind() {
                "heredoc_body" => {
                    let span = line_start(self.text, node.start_byte())..line_start(self.text, node.end_byte());
                    let (inside, quoting) =
                        if is_verbatim { (Vec::new(), Quoting::Single) } else { (children(node), Quoting::Document) };
                    self.record_quoted(span.clone());
                    command.redirects.push(Redirect::Input(self.word(span, &inside, quoting)));
                }
                "file_redirect" | "herestring_redirect" => drop(self.redirect(node, command)),
                "&&" | "||" => {
                    sequel = Some(Sequel::AndOr(node.kind() == "&&", self.statement(*nodes.get(index + 1)?)))
                }
                _ if sequel.is_some() => {}
                "pipeline" => sequel = Some(Sequel::Pipe(self.statement(node))),
                "heredoc_end" => {}
                _ => command.words.push(self.joined(&[node])),
            }
        }
        sequel
    }

    /// A test's words in order. The grammar's tree has the wrong precedence, so its shape is dropped.
    fn test_words(&mut self, nodes: &[Node<'_>]) -> Vec<Word> {
        let mut pending: Vec<Node<'_>> = nodes.iter().rev().copied().collect();
        let mut leaves = Vec::new();
        while let Some(node) = pending.pop() {
            match node.kind() {
                "binary_expression" | "unary_expression" | "parenthesized_expression" => {
                    pending.extend(self.children(node).into_iter().rev());
                }
                _ => leaves.push(node),
            }
        }
        let is_one_word = |a: &Node<'_>, b: &Node<'_>| a.is_named() && b.is_named() && a.end_byte() == b.start_byte();
        leaves.chunk_by(is_one_word).map(|nodes| self.joined(nodes)).collect()
    }
}

/// What follows a command on the line that opens its here-document.
enum Sequel {
    Pipe(Statement),
    AndOr(bool, Statement),
}
