//! The schedule in made-up time, against a server that takes a second for every request.

use std::collections::HashSet;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::trace::tests::{any_entries, corpus_of, seeded, turn_ids};

const LATENCY: Duration = Duration::from_secs(1);

/// Each request of the current phase, and when it was sent.
fn drain(schedule: &mut Schedule<'_>, overflows: impl Fn(&Ticket) -> bool) -> Vec<(Duration, Ticket)> {
    let (mut now, mut sent, mut ended) = (Duration::ZERO, Vec::new(), 0);
    while schedule.supply(now) == Supply::Open || ended < sent.len() {
        match (schedule.take(now), sent.get(ended).copied()) {
            (Ok(ticket), _) => sent.push((now, ticket)),
            (Err(due), Some((at, ticket))) if due.is_none_or(|due| at + LATENCY <= due) => {
                (now, ended) = (at + LATENCY, ended + 1);
                schedule.end(&ticket, overflows(&ticket), now);
            }
            (Err(due), _) => now = due.expect("nothing is due, and nothing is in flight"),
        }
    }
    sent
}

fn from_the_start(seconds: u64) -> Settings {
    let duration = Duration::from_secs(seconds);
    Settings { duration, start_ratios: (0.0, 0.0), warm_ups_per_lane: 0, ..Settings::default() }
}

/// The measured requests as `SECONDS:STREAM.TURN`.
fn timeline(entries: &Value, settings: &Settings, overflows: impl Fn(&Ticket) -> bool) -> String {
    let corpus = corpus_of(entries);
    let mut schedule = Schedule::new(&corpus, settings);
    drain(&mut schedule, |_| false);
    schedule.begin_measuring();
    let show =
        |(at, Ticket { turn, .. }): (Duration, Ticket)| format!("{}:{}.{}", at.as_secs_f64(), turn.stream, turn.turn);
    drain(&mut schedule, overflows).into_iter().map(show).collect::<Vec<_>>().join(" ")
}

/// A call that took two seconds, and whose prompt is `blocks` ids from `first`.
fn call(t: u32, first: u32, blocks: u32) -> Value {
    let ids: Vec<_> = (first..first + blocks).collect();
    json!({"type": "n", "t": t, "api_time": 2, "model": "m", "in": 4 * blocks, "out": 99, "hash_ids": ids})
}

fn with_subagent(t: u32) -> Value {
    let subagent =
        json!({"type": "subagent", "t": t, "agent_id": "a", "requests": [call(t, 50, 1), call(t + 6, 50, 2)]});
    json!([call(0, 1, 1), subagent, call(12, 1, 2)])
}

#[test]
fn a_turn_follows_the_real_end_of_the_last_by_the_recorded_pause() {
    let entries = json!([call(0, 1, 1), call(5, 1, 2), call(7, 1, 3)]);
    assert_eq!(timeline(&entries, &from_the_start(7), |_| false), "0:0.0 4:0.1 5:0.2 6:0.0");
}

#[test]
fn a_subagent_spawns_from_the_end_of_a_turn_or_from_its_start_if_they_overlapped() {
    assert_eq!(timeline(&with_subagent(3), &from_the_start(12), |_| false), "0:0.0 1:1.0 6:1.1 11:0.1");
    assert_eq!(timeline(&with_subagent(0), &from_the_start(12), |_| false), "0:0.0 0:1.0 5:1.1 11:0.1");
}

#[test]
fn idle_caps_bring_the_next_turn_forward() {
    let entries = json!([call(0, 1, 1), call(100, 1, 2)]);
    assert_eq!(timeline(&entries, &from_the_start(12), |_| false), "0:0.0 11:0.1");
    let capped = Settings { idle_cap: Some(Duration::from_secs(2)), ..from_the_start(4) };
    assert_eq!(timeline(&entries, &capped, |_| false), "0:0.0 3:0.1");
}

#[test]
fn an_overflow_ends_its_stream_and_what_that_would_have_spawned() {
    let settings = from_the_start(12);
    assert_eq!(timeline(&with_subagent(3), &settings, |ticket| ticket.turn.stream == 1), "0:0.0 1:1.0 11:0.1");
    assert_eq!(timeline(&with_subagent(3), &from_the_start(2), |_| true), "0:0.0 1:0.0");
}

#[test]
fn a_lane_starts_within_its_session_and_goes_on_where_the_warm_up_ended() {
    let entries: Value = (0..10).map(|turn| call(3 * turn, 1, turn + 1)).collect();
    let settings = Settings { start_ratios: (0.5, 0.5), warm_ups_per_lane: 2, ..from_the_start(3) };
    assert_eq!(timeline(&entries, &settings, |_| false), "0:0.7 2:0.8");
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_play_sends_each_remaining_turn_once_and_then_frees_its_lane(
        entries in any_entries(), share in 0.0..=1.0, warm_ups_per_lane in 0..4_usize,
    ) {
        let corpus = corpus_of(&entries);
        let settings = Settings { start_ratios: (share, share), warm_ups_per_lane, ..from_the_start(400) };
        let mut schedule = Schedule::new(&corpus, &settings);
        let (session, origin, announced) = (&corpus.sessions[0], schedule.lanes[0].play.origin, schedule.warm_ups_left());
        let mut sent = drain(&mut schedule, |_| false);
        prop_assert!(sent.len() == announced && sent.iter().all(|(_, ticket)| ticket.max_tokens == 1));
        schedule.begin_measuring();
        sent.extend(drain(&mut schedule, |_| false));

        let played = |play| sent.iter().map(|sent| sent.1).filter(move |ticket| ticket.play == play && ticket.phase != Phase::Priming);
        let sorted = |mut turns: Vec<TurnId>| {
            turns.sort_by_key(|id| (id.stream, id.turn));
            turns
        };
        let is_reached = |id: &TurnId| session.streams[id.stream].turns[..=id.turn].iter().any(|turn| turn.start >= origin);
        let remaining = turn_ids(session).into_iter().filter(is_reached);
        prop_assert_eq!(sorted(played(0).map(|ticket| ticket.turn).collect()), remaining.collect::<Vec<_>>());
        prop_assert_eq!(sorted(played(1).map(|ticket| ticket.turn).collect()), turn_ids(session));
        prop_assert_eq!(sent.iter().map(|sent| sent.1.number).collect::<HashSet<_>>().len(), sent.len());
    }
}
