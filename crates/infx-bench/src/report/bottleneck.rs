//! Whether the client was the bottleneck.
//!
//! Each sign has a share and a floor: the share says that it matters to this run, and the floor keeps
//! ordinary scheduling noise from condemning a very short one.

use std::time::Duration;

use super::ClientLoad;
use crate::stats::Statistics;

const BUSY_SHARE: f64 = 0.9;
const SHORTEST_BUSY_RUN: Duration = Duration::from_millis(250);
const STALLED_SHARE: f64 = 0.05;
const STALLED_FLOOR_SECONDS: f64 = 0.1;
/// Of the mean end-to-end latency: a slot that stands empty for this share takes as much off the load.
const SEND_LAG_SHARE: f64 = 0.02;
const SEND_LAG_FLOOR_MS: f64 = 5.0;
/// Of the mean gap between events: two events that wait in a socket together get one time.
const READ_LAG_SHARE: f64 = 0.25;
const READ_LAG_FLOOR_MS: f64 = 2.0;

/// The means over a run's successes, to which the client's lags are compared.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Latencies {
    pub(crate) e2el_ms: f64,
    pub(crate) itl_ms: f64,
}

impl Latencies {
    pub(super) fn of(statistics: &Statistics) -> Option<Self> {
        (statistics.completed > 0).then_some(Self { e2el_ms: statistics.e2el.mean, itl_ms: statistics.itl.mean })
    }
}

/// The signs that the client limited or distorted the run.
pub(super) fn reasons(load: &ClientLoad, duration: Duration, latencies: Option<Latencies>) -> Vec<String> {
    // With no latency to compare it to, any lag would be blamed for the server's failure.
    let Some(Latencies { e2el_ms, itl_ms }) = latencies else { return Vec::new() };
    let (busy, stalled) = (load.busiest_thread_share, load.stalled_seconds);
    let (send_lag, read_lag) = (load.send_lag_ms.mean, load.read_lag_ms.mean);
    let signs = [
        (
            busy >= BUSY_SHARE && duration >= SHORTEST_BUSY_RUN,
            format!("a thread was busy for {:.0}% of the run", busy * 100.0),
        ),
        (
            stalled > STALLED_FLOOR_SECONDS.max(STALLED_SHARE * duration.as_secs_f64()),
            format!("a thread was stalled for {stalled:.2} s of {:.2} s", duration.as_secs_f64()),
        ),
        (
            send_lag > SEND_LAG_FLOOR_MS.max(SEND_LAG_SHARE * e2el_ms),
            format!("requests were sent {send_lag:.1} ms late on average"),
        ),
        (
            read_lag > READ_LAG_FLOOR_MS.max(READ_LAG_SHARE * itl_ms),
            format!("replies were read {read_lag:.1} ms late on average"),
        ),
    ];
    signs.into_iter().filter_map(|(shows, sentence)| shows.then_some(sentence)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Timestamps;
    use crate::server::Level;
    use crate::stats::{Goodput, Success};

    /// The verdict on a run of ten seconds, whose requests took one and whose events were 20 ms apart.
    fn verdict(change: fn(&mut ClientLoad)) -> Vec<String> {
        verdict_with(1, change)
    }

    fn verdict_with(successes: usize, change: fn(&mut ClientLoad)) -> Vec<String> {
        let (duration, e2el) = (Duration::from_secs(10), Duration::from_secs(1));
        let request = Success { input_tokens: 1, output_tokens: 2, ttft: e2el / 2, e2el, gaps_micros: &[20_000] };
        let mut load = ClientLoad {
            bottleneck: false,
            reasons: Vec::new(),
            threads: 1,
            cpu_seconds: 8.0,
            busiest_thread_share: 0.8,
            stalled_seconds: 0.4,
            timestamps: Timestamps::Kernel,
            read_lag_ms: Level::new(4.0, 100.0),
            send_lag_ms: Level::new(19.0, 100.0),
        };
        change(&mut load);
        reasons(
            &load,
            duration,
            Latencies::of(&Statistics::new(&[request][..successes], duration, &[], &Goodput::default())),
        )
    }

    #[test]
    fn the_client_is_not_blamed_when_every_request_failed() {
        assert_eq!(verdict_with(0, |_| {}), [""; 0]);
    }

    #[test]
    fn each_sign_condemns_a_run_alone() {
        assert_eq!(verdict(|_| {}), [""; 0]);
        assert_eq!(verdict(|load| load.busiest_thread_share = 0.95), ["a thread was busy for 95% of the run"]);
        assert_eq!(verdict(|load| load.stalled_seconds = 0.6), ["a thread was stalled for 0.60 s of 10.00 s"]);
        assert_eq!(verdict(|load| load.send_lag_ms.mean = 21.0), ["requests were sent 21.0 ms late on average"]);
        assert_eq!(verdict(|load| load.read_lag_ms.mean = 6.0), ["replies were read 6.0 ms late on average"]);
    }
}
