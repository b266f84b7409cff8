//! Traces: a corpus is read whole or refused at a place that exists, and a selection only takes traces away.

use std::num::NonZeroUsize;

use infx_bench::trace::{Corpus, CorpusError, Description, Selection};

fn read(input: &[u8], selection: Selection) -> Result<Description, CorpusError> {
    Corpus::from_json_lines("fuzz", input, selection).map(|corpus| corpus.describe())
}

pub(super) fn holds(input: &[u8]) {
    let lines: Vec<_> = input.split(|&byte| byte == b'\n').collect();
    let all = match read(input, Selection::default()) {
        Ok(all) => all,
        Err(CorpusError::Malformed { line, column, .. }) => return assert!(column <= lines[line - 1].len() + 1),
        Err(error) => return assert!(matches!(error, CorpusError::Empty { .. }), "{error}"),
    };
    assert!(all.sessions <= all.streams && all.streams <= all.calls && all.sessions <= lines.len());
    assert!(all.ideal_cache_hit_rate.is_none_or(|rate| (0.0..1.0).contains(&rate)));
    assert_eq!(read(&lines.join(&b"\r\n\r\n"[..]), Selection::default()).unwrap(), all);

    let mut selection = Selection::default();
    (selection.max_context_length, selection.max_traces) = (NonZeroUsize::new(200), NonZeroUsize::new(1));
    let some = read(input, selection).unwrap();
    assert_eq!(some.sessions + some.dropped.len() + some.unread, all.sessions);
    assert!(some.dropped.iter().all(|trace| trace.context_length > 200));
}
