//! Replays recorded coding sessions against a chat server, as AIPerf's scenario for InferenceX does.
//!
//! ```
//! use std::time::Duration;
//! use infx_bench::protocol::Api;
//! use infx_bench::replay::{Replay, Settings};
//! use infx_bench::tokenizer::Tokenizer;
//! use infx_bench::trace::{Corpus, Selection};
//! use infx_bench::transport::{Control, Endpoint};
//!
//! let trace = r#"{"id": "a", "block_size": 64, "hash_id_scope": "local", "requests": [
//!     {"type": "n", "t": 0, "model": "m", "in": 128, "out": 5, "hash_ids": [1, 2]}]}"#;
//! let corpus = Corpus::from_json_lines("example", trace.replace('\n', "").as_bytes(), Selection::default())?;
//! let server = infx_bench::sim::Simulator::bind("127.0.0.1:0", Default::default())?.spawn()?;
//! let mut settings = Settings::default();
//! settings.duration = Duration::from_secs(2);
//!
//! let replay = Replay::new(Endpoint::new(&server.url(), "/v1/chat/completions", Api::Chat)?, "sim", settings)?;
//! let report = replay.run(&corpus, &Tokenizer::builtin(), &Control::default(), |_| {})?;
//! assert!(report.passed() && report.details.simulated);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod artifacts;
mod driver;
mod figures;
mod identity;
mod metrics;
mod random;
mod report;
mod request;
mod row;
mod schedule;
mod settings;
mod text;

use std::time::Duration;

use serde_json::{Map, Value};

pub use self::artifacts::{ArtifactError, Artifacts};
use self::driver::Driver;
use self::identity::Identity;
use self::metrics::Scraper;
pub use self::report::{Details, Report};
use self::report::{Period, Run};
use self::request::Composer;
use self::settings::SCENARIO_DURATION;
pub use self::settings::{Affinity, SCENARIO, Scenario, Settings};
use self::text::Pool;
pub use self::text::TEXT_VERSION;
use crate::benchmark::Progress;
use crate::protocol::Api;
use crate::server;
use crate::tokenizer::{Tokenizer, TokenizerError};
use crate::trace::{Corpus, Session};
use crate::transport::{Client, Control, Endpoint, Load, Options, TransportError};

/// A busy server may queue a long prompt for hours.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(6 * 3600);
/// More would not fit in the ports of one machine.
const MOST_LANES: usize = 50_000;
/// Refusals count as failures, so this only ends a long run sooner once its server is gone.
const FEWEST_SURVIVABLE_REFUSALS: usize = 100;

/// Why a replay could not be made. A replay that fails has a [`Report`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// Nothing could be sent.
    #[error(transparent)]
    Transport(#[from] TransportError),
    /// The text could not be made.
    #[error(transparent)]
    Tokenizer(#[from] TokenizerError),
    /// The start ratios are out of order or of range.
    #[error("the start ratios must be from 0 to 1 with the least first, not {least} and {most}")]
    StartRatios {
        /// The first.
        least: f64,
        /// The second.
        most: f64,
    },
    /// There are too many lanes.
    #[error("{lanes} lanes are more than the limit of {MOST_LANES}")]
    TooManyLanes {
        /// How many were asked for.
        lanes: usize,
    },
    /// An extra key of the body would change the benchmark.
    #[error("the replay itself sets `{key}` in each request")]
    FixedKey {
        /// The key.
        key: String,
    },
    /// The scenario needs a longer run.
    #[error("{SCENARIO} measures for {SCENARIO_DURATION:?} at least, not {duration:?}")]
    TooShort {
        /// What was asked for.
        duration: Duration,
    },
    /// The scenario needs a public corpus.
    #[error("{SCENARIO} takes a public corpus, not local traces")]
    LocalCorpus,
    /// The selection left nothing to replay.
    #[error("all {dropped} traces are too long for the context; the shortest needs {shortest} tokens")]
    AllDropped {
        /// How many traces there are.
        dropped: usize,
        /// The least context that would keep one.
        shortest: usize,
    },
}

/// A replay that is ready to run.
#[derive(Debug)]
pub struct Replay {
    settings: Settings,
    common_keys: Map<String, Value>,
    client: Client,
    scraper: Scraper,
}

impl Replay {
    /// A replay against `model` at a chat `endpoint`. Nothing is sent yet.
    pub fn new(endpoint: Endpoint, model: &str, settings: Settings) -> Result<Self, ReplayError> {
        let (least, most) = settings.start_ratios;
        if endpoint.api() != Api::Chat {
            return Err(TransportError::WrongPath { url: endpoint.label().to_owned(), api: Api::Chat }.into());
        } else if !(0.0 <= least && least <= most && most <= 1.0) {
            return Err(ReplayError::StartRatios { least, most });
        } else if settings.lanes.get() > MOST_LANES {
            return Err(ReplayError::TooManyLanes { lanes: settings.lanes.get() });
        } else if settings.scenario == Scenario::Enforced && settings.duration < SCENARIO_DURATION {
            return Err(ReplayError::TooShort { duration: settings.duration });
        }
        Ok(Self {
            common_keys: request::common_keys(model, &settings.extra_body)?,
            scraper: Scraper::new(&endpoint, &settings)?,
            client: Client::new(endpoint, Options { idle_timeout: REQUEST_TIMEOUT, ..Options::default() })?,
            settings,
        })
    }

    /// Says whether `corpus` can be replayed. [`run`](Self::run) does so too.
    pub fn check(&self, corpus: &Corpus) -> Result<(), ReplayError> {
        if self.settings.scenario == Scenario::Enforced && corpus.public.is_none() {
            return Err(ReplayError::LocalCorpus);
        }
        corpus.check_selection()
    }

    /// Warms the server up and measures it. A run that fails or is stopped through `control` has a report too.
    pub fn run<'a>(
        self,
        corpus: &'a Corpus,
        tokenizer: &Tokenizer,
        control: &Control,
        mut progress: impl FnMut(Progress),
    ) -> Result<Report<'a>, ReplayError> {
        self.check(corpus)?;
        let Self { settings, common_keys, mut client, scraper } = self;
        let (lanes, dialer, identity) = (settings.lanes.get(), client.dialer(), Identity::random());
        let survivable_refusals = FEWEST_SURVIVABLE_REFUSALS.max(4 * lanes);
        let load = Load { streams_at_start: lanes, streams: lanes, capacity: usize::MAX, survivable_refusals };
        client.reserve(load)?;
        let longest = corpus.sessions.iter().flat_map(Session::turns).map(|turn| turn.prompt.tokens).max();
        let pool = Pool::new(tokenizer, longest.unwrap_or(0), settings.seed)?;
        let composer =
            Composer { corpus, endpoint: &dialer.endpoint, affinity: settings.affinity, identity, pool, common_keys };
        let driver = Driver::new(&composer, &settings, tokenizer, control);
        if let Some(timeout) = settings.wait_ready {
            progress(Progress::Waiting);
            server::wait_until_ready(
                &dialer,
                composer.common_keys["model"].as_str(),
                timeout,
                settings.server_pid,
                control,
            );
        }

        let mut run_period = |announcement: Progress| {
            if control.stopped().is_some() {
                return Ok(Period::empty());
            }
            progress(announcement);
            let (measurement, scraped) = scraper.watch(control, || {
                client.drive(&driver, load, control, |counts| {
                    server::stop_if_exited(settings.server_pid, control);
                    progress(Progress::Counts(counts));
                })
            });
            let rows = std::mem::take(&mut driver.lock().rows);
            Ok::<_, TransportError>(Period { measurement: measurement?, rows, scraped })
        };
        let warm_ups = driver.lock().schedule.warm_ups_left();
        let warm_up = run_period(Progress::WarmingUp(warm_ups))?;
        driver.lock().schedule.begin_measuring();
        let measured = run_period(Progress::Measuring(usize::MAX))?;
        drop(driver);
        Ok(Report::new(Run { corpus, identity, settings, warm_up, measured }, control.stopped().cloned()))
    }
}

impl Corpus {
    /// Fails if the selection has dropped every trace.
    pub fn check_selection(&self) -> Result<(), ReplayError> {
        if !self.sessions.is_empty() {
            return Ok(());
        }
        let shortest = self.dropped.iter().map(|trace| trace.context_length).min().unwrap_or(0);
        Err(ReplayError::AllDropped { dropped: self.dropped.len(), shortest })
    }
}
