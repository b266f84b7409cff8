//! A monotonic clock in whole microseconds, which can also place the kernel's packet timestamps.

use std::time::{Duration, Instant, SystemTime};

/// Two readings this close together had no interruption between them.
const UNINTERRUPTED: Duration = Duration::from_micros(20);

/// Time since an origin. Copies share the origin.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock {
    origin: Instant,
    wall_origin: SystemTime,
}

impl Clock {
    pub(crate) fn start() -> Self {
        let mut clock = Self { origin: Instant::now(), wall_origin: SystemTime::now() };
        clock.synchronise();
        clock
    }

    pub(crate) fn now(&self) -> Duration {
        whole_micros(self.origin.elapsed())
    }

    pub(crate) fn started(&self) -> (Instant, SystemTime) {
        (self.origin, self.wall_origin)
    }

    /// Follows the wall clock if it has been set. Packets are stamped with the wall clock.
    pub(crate) fn synchronise(&mut self) {
        for _ in 0..8 {
            let (before, wall, after) = (self.origin.elapsed(), SystemTime::now(), self.origin.elapsed());
            if after - before < UNINTERRUPTED {
                self.wall_origin = wall - before;
                return;
            }
        }
    }

    /// When a packet with this stamp arrived: never in the future, whatever the wall clock does.
    pub(crate) fn place(&self, stamp: SystemTime, now: Duration) -> Duration {
        whole_micros(stamp.duration_since(self.wall_origin).unwrap_or_default()).min(now)
    }
}

fn whole_micros(time: Duration) -> Duration {
    Duration::new(time.as_secs(), time.subsec_micros() * 1000)
}
