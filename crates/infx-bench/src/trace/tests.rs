//! What must hold for any trace, and a comparison with what AIPerf makes of recorded ones.

use std::collections::HashSet;
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::session::Stream;
use super::{Content, Corpus, Role, Selection, Session, TurnId};

const BLOCK: usize = 4;

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub(crate) fn corpus_of(entries: &Value) -> Corpus {
    let trace = json!({"id": "t", "block_size": BLOCK, "hash_id_scope": "local", "requests": entries});
    Corpus::from_json_lines("test", trace.to_string().as_bytes(), Selection::default()).unwrap()
}

/// Calls that extend, cut, rewrite or ignore earlier ones, at any times, some of them in subagents.
pub(crate) fn any_entries() -> impl Strategy<Value = Value> {
    let call =
        (0..20_u32, 0..4_u32, any::<prop::sample::Index>(), 0..3_usize, 0..4_u64, 0..2 * BLOCK, 0..12_usize, 0..5);
    prop::collection::vec(call, 1..25).prop_map(|calls| {
        let (mut prompts, mut entries, mut fresh) = (vec![Vec::new()], Vec::<Value>::new(), 0);
        for (t, api_time, earlier, cut, added, tail, out, kind) in calls {
            let mut ids: Vec<u64> = earlier.get(&prompts).clone();
            ids.truncate(ids.len().saturating_sub(cut));
            ids.extend(fresh..fresh + added);
            fresh += added;
            let (model, input) = (if kind == 0 { "small" } else { "big" }, ids.len() * BLOCK + tail.saturating_sub(BLOCK));
            let call = json!({"type": "n", "t": t, "api_time": api_time, "model": model, "in": input, "out": out, "hash_ids": ids});
            prompts.push(ids);
            match entries.last_mut().map(|last| last.get_mut("requests")) {
                Some(Some(Value::Array(inner))) if kind < 3 => inner.push(call),
                Some(_) if kind == 1 => {
                    entries.push(json!({"type": "subagent", "t": t, "agent_id": entries.len().to_string(), "requests": [call]}));
                }
                _ => entries.push(call),
            }
        }
        entries.into()
    })
}

fn recorded<'a>(entries: &'a Value, session: &Session, id: TurnId) -> &'a Value {
    let turn = session.turn(id);
    turn.inner_index.map_or(&entries[turn.outer_index], |inner| &entries[turn.outer_index]["requests"][inner])
}

pub(crate) fn turn_ids(session: &Session) -> Vec<TurnId> {
    let of = |(stream, recorded): (usize, &Stream)| (0..recorded.turns.len()).map(move |turn| TurnId { stream, turn });
    session.streams.iter().enumerate().flat_map(of).collect()
}

fn messages(session: &Session, id: TurnId) -> Vec<(Role, usize)> {
    let mut messages = Vec::new();
    for part in session.streams[id.stream].parts(id.turn) {
        messages.extend(part.begins_message.then_some((part.role, 0)));
        messages.last_mut().unwrap().1 += match part.content {
            Content::Blocks(run) => run.len * session.block_size,
            Content::Tail { tokens, .. } => tokens as usize,
        };
    }
    messages
}

fn ids_of(call: &Value) -> Vec<u64> {
    serde_json::from_value(call["hash_ids"].clone()).unwrap()
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn every_call_is_one_turn_with_its_own_ids_and_length_that_ends_on_the_user(entries in any_entries()) {
        let corpus = corpus_of(&entries);
        let session = &corpus.sessions[0];
        prop_assume!(session.orphans == 0);
        let places: HashSet<_> = session.turns().map(|turn| (turn.outer_index, turn.inner_index)).collect();
        let calls = entries.to_string().matches("hash_ids").count();
        prop_assert_eq!((places.len(), session.turns().count()), (calls, calls));
        for id in turn_ids(session) {
            let (call, messages) = (recorded(&entries, session, id), messages(session, id));
            let blocks = session.streams[id.stream].parts(id.turn).flat_map(|part| match part.content {
                Content::Blocks(run) => run.first..run.first + run.len as u64,
                Content::Tail { .. } => 0..0,
            });
            prop_assert_eq!(blocks.collect::<Vec<_>>(), ids_of(call));
            prop_assert_eq!(&call["in"], messages.iter().map(|message| message.1).sum::<usize>());
            prop_assert_eq!((&call["in"], messages.len()), (&session.turn(id).prompt.tokens.into(), session.turn(id).prompt.messages));
            prop_assert_eq!((messages[0].0, messages[messages.len() - 1].0), (Role::User, Role::User));
        }
    }

    #[test]
    fn the_ideal_cache_holds_the_leading_ids_that_any_earlier_call_had(entries in any_entries()) {
        let corpus = corpus_of(&entries);
        let session = &corpus.sessions[0];
        let rank = |id| (session.turn(id).start, session.turn(id).outer_index, session.turn(id).inner_index);
        for id in turn_ids(session) {
            let earlier = turn_ids(session).into_iter().filter(|&other| rank(other) < rank(id));
            let seen: HashSet<_> = earlier.flat_map(|other| ids_of(recorded(&entries, session, other))).collect();
            let cached = ids_of(recorded(&entries, session, id)).into_iter().take_while(|id| seen.contains(id));
            prop_assert_eq!(session.turn(id).cached_blocks, cached.count());
        }
    }
}

#[test]
fn a_rewritten_context_is_appended_after_a_call_without_ids_unless_there_is_one_chain() {
    let call = |t: u32, ids: &[u32]| json!({"type": "n", "t": t, "model": "m", "in": 12, "out": 1, "hash_ids": ids});
    let order = |entries: &[Value]| {
        Vec::from_iter(corpus_of(&entries.into()).sessions[0].streams[0].turns.iter().map(|turn| turn.outer_index))
    };
    let entries = [call(0, &[1, 2]), call(1, &[1, 3]), call(2, &[]), call(3, &[1, 3, 4]), call(4, &[9])];
    assert_eq!((order(&entries), order(&entries[..4])), (vec![0, 2, 1, 3], vec![0, 1, 2, 3]));
}

#[test]
#[ignore = "needs the reference material in ../shared"]
fn recorded_traces_become_what_aiperf_makes_of_them() {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/samples/agentic");
    let mut compared = 0;
    for file in std::fs::read_dir(samples.join("observed")).unwrap().map(Result::unwrap) {
        let theirs: Value = serde_json::from_slice(&std::fs::read(file.path()).unwrap()).unwrap();
        let corpus = Corpus::open(&samples.join("traces").join(file.file_name()), Selection::default()).unwrap();
        let session = &corpus.sessions[0];
        assert_eq!(session.streams.len(), theirs.as_object().unwrap().len(), "{}", session.id());
        for id in turn_ids(session) {
            let (stream, turn) = (&session.streams[id.stream], session.turn(id));
            let (want, name) = (&theirs[&stream.name], format!("{} turn {}", stream.name, id.turn));
            let messages = messages(session, id)
                .into_iter()
                .map(|(role, tokens)| json!([format!("{role:?}").to_lowercase(), tokens]));
            let ours = json!([messages.collect::<Value>(), turn.output_tokens.max(1), turn.blocks, turn.cached_blocks]);
            assert_eq!(
                ours,
                json!(["messages", "max_tokens", "blocks", "hit_blocks"].map(|key| &want["turns"][id.turn][key])),
                "{name}"
            );

            // We also leave out what the stream's own earlier turns have waited for.
            let waits = |turn: &super::Turn| {
                turn.after.iter().map(|id| json!([session.streams[id.stream].name, id.turn])).collect::<Vec<_>>()
            };
            let their_waits = want["turns"][id.turn]["after"].as_array().unwrap();
            let so_far: Vec<_> = stream.turns[..=id.turn].iter().flat_map(waits).collect();
            assert!(waits(turn).iter().all(|wait| their_waits.contains(wait)), "{name}");
            assert!(their_waits.iter().all(|wait| so_far.contains(wait)), "{name}");
            if let Some(spawn) = stream.spawn {
                let join = session.streams[0]
                    .turns
                    .iter()
                    .position(|turn| turn.joins.iter().any(|last| last.stream == id.stream));
                let ours = json!([spawn.turn, if spawn.at_start { "start" } else { "end" }, join]);
                assert_eq!(ours, json!([want["spawn"]["turn"], want["spawn"]["from"], want["join"]]), "{name}");
                assert!((spawn.delay - want["spawn"]["delay"].as_f64().unwrap()).abs() < 1e-3, "{name}");
            }
            compared += 1;
        }
    }
    assert!(compared > 200);
}
