use infx_source::Source;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Script;

fn script(text: &str) -> Script {
    Script::parse(Source::new("run.sh", text))
}

fn commands(text: &str) -> Vec<String> {
    let joined = |command: &super::Command| command.words.iter().map(|word| &*word.text).collect::<Vec<_>>().join("|");
    script(text).commands().iter().map(joined).collect()
}

#[test]
fn quotes_comments_and_continuations_are_read_as_bash_reads_them() {
    assert_eq!(commands("a 'b c' \\\n \"d \\\"e\\\"\" f#g # h\ni"), ["a|b c|d \"e\"|f#g", "i"]);
    assert_eq!(commands("a ${#x} $# > log 2>&1 &\nb &> log; c && d"), ["a|${#x}|$#", "b", "c", "d"]);
    assert_eq!(commands("\u{feff}a \\\r\n b\r\nc\r\n"), ["a|b", "c"]);
}

#[test]
fn substitutions_hold_commands_and_arithmetic_does_not() {
    assert_eq!(commands("x=\"$(a \"b)\")\" $((1 << 2))\n(( y << 1 ))\nc"), ["a|b)", "$((1 << 2))", "c"]);
}

#[test]
fn an_array_is_one_command_that_runs_nothing() {
    let read = script("ARGS+=(\n  --a 1 # why\n  --b\n)\nrun");
    assert_eq!(read.commands().iter().map(super::Command::program).collect::<Vec<_>>(), ["", "run"]);
    assert_eq!(read.commands()[0].words().count(), 3);
}

#[test]
fn a_here_document_is_input_and_not_commands() {
    let read = script("cat <<-'END' | tee x\n\tit's \\ \n\tEND\nnext <<< word\n");
    assert_eq!(read.commands().iter().map(super::Command::program).collect::<Vec<_>>(), ["cat", "tee", "next"]);
    assert_eq!(read.commands()[0].input(), "\tit's \\ \n");
    assert_eq!(read.broken_continuations().count(), 0);
}

#[test]
fn only_a_blank_at_the_end_of_a_line_breaks_a_continuation() {
    let lines = |text| script(text).broken_continuations().map(|place| place.line()).collect::<Vec<_>>();
    assert_eq!(lines("a \\ \n b\\\t\n c \\ # why\n d"), [1, 2, 3]);
    assert!(lines("a b\\ c '\\ \n' \\\\ \n# d \\ \n").is_empty());
}

#[test]
fn comments_and_layout_are_no_change() {
    assert!(script("# one\na  # two\n\n  b\n").acts_like(&script("a\r\nb")));
    assert!(!script("a && b").acts_like(&script("a || b")));
}

#[test]
fn what_bash_refuses_is_an_error_though_the_grammar_takes_it() {
    for (text, expected) in [
        ("if a; then\n  # b\nfi\n", "`then` needs at least one command after it"),
        ("if a; then b; elif c; then\nelse d; fi\n", "`then` needs at least one command after it"),
        ("if a; then b; else\nfi\n", "`else` needs at least one command after it"),
        ("for a in b; do\ndone\n", "`do` needs at least one command after it"),
        ("f() {\n}\n", "`{` needs at least one command after it"),
        ("cat <<END\n$a\nb\n", "this `<<` is never closed"),
        ("cat <<END\na\n  END\nb\n", "this `<<` is never closed"),
    ] {
        assert_eq!(script(text).syntax_error().map(|it| it.kind.to_string()).as_deref(), Some(expected), "{text}");
    }
}

#[test]
fn what_bash_takes_is_no_error_though_the_grammar_lacks_it() {
    for text in
        ["[ -d / ] && a \"$b\"\n", "a=$((10#$b))\n", "a - <<'END' > log 2>&1 &\nb\nEND\nc\n", "a <<-END\n\tb\n\tEND"]
    {
        assert_eq!(script(text).syntax_error(), None, "{text}");
    }
}

#[test]
fn deep_nesting_is_survived() {
    assert!(script(&"\"$(a ".repeat(10_000)).syntax_error().is_some());
    assert!(!script(&format!("{}{}", "a $(".repeat(2_000), ")".repeat(2_000))).is_blank());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_text_is_read_and_every_word_lies_inside_it(text in "[a=1é \n\r\\\\'\"`$(){}<>&|;#-]{0,60}") {
        let read = script(&text);
        for word in read.commands().iter().flat_map(super::Command::words) {
            prop_assert!(text.get(word.span.clone()).is_some());
            prop_assert!(word.text.ends_with(word.literal_tail()));
        }
        prop_assert!(read.code_lines().concat().len() <= text.len());
    }
}
