//! A sweep of one server's concurrency, as `infx-bench sweep` makes it. It needs the feature `load`.
//!
//! It joins the search and the client of [`infx_bench`] to the judgement and the report of [`infx_results`].
//! All its state is in one folder, so a sweep that was stopped or killed goes on where it was.
//!
//! ```
//! use infx_bench::protocol::Api;
//! use infx_bench::report::Labels;
//! use infx_bench::sim::{Settings, Simulator};
//! use infx_bench::sweep::Search;
//! use infx_bench::tokenizer::Tokenizer;
//! use infx_bench::transport::{Control, Endpoint, Options};
//! use infx_bench::{Benchmark, workload::RandomWorkload};
//! use infx_sweep::load::{Plan, Run, Sweep};
//!
//! let server = Simulator::bind("127.0.0.1:0", Settings::default())?.spawn()?;
//! let (mut search, mut workload) = (Search::default(), RandomWorkload::default());
//! (search.concs, workload.input_len, workload.output_len) = (vec![1, 2], 64, 4);
//! let measure = |run: &Run<'_>| -> Result<_, Box<dyn std::error::Error>> {
//!     let mut options = Options::default();
//!     options.max_concurrency = std::num::NonZeroUsize::new(run.conc() as usize);
//!     let endpoint = Endpoint::new(&server.url(), "/v1/completions", Api::Completions)?;
//!     Ok(run.send(Benchmark::new(endpoint, "sim", options)?, &workload, Some(4), Labels::default, |_| {})?)
//! };
//!
//! let mut sweep = Sweep::open(Plan::new("sim", search, Some((64, 4))))?;
//! let ended = sweep.run(&Tokenizer::builtin(), &Control::default(), measure);
//! sweep.finish()?;
//! assert_eq!(ended?.points.len(), 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod folder;
mod plan;
mod run;
mod summary;

use std::hash::{BuildHasher, RandomState};

use infx_bench::sweep::{Conclusion, Trial};
use infx_bench::tokenizer::Tokenizer;
use infx_bench::transport::Control;

pub use self::error::{Error, Refusal};
use self::folder::Folder;
pub use self::plan::Plan;
pub use self::run::Run;
pub use self::summary::{PricedPoint, Summary};

/// A sweep, which holds the lock on its folder.
#[derive(Debug)]
pub struct Sweep {
    folder: Folder,
    trials: Vec<Trial>,
}

impl Sweep {
    /// Starts a sweep, or resumes the folder's. Runs that failed, or lack a target's statistic, are made again.
    pub fn open(plan: Plan) -> Result<Self, Error> {
        Folder::open(plan).map(|(folder, trials)| Self { folder, trials })
    }

    /// The runs so far, in their order.
    pub fn trials(&self) -> &[Trial] {
        &self.trials
    }

    /// Has `measure` make each [`Run`] that the search asks for. However that ends, [`finish`](Self::finish) next.
    pub fn run<E: From<Error>>(
        &mut self,
        tokenizer: &Tokenizer,
        control: &Control,
        mut measure: impl FnMut(&Run<'_>) -> Result<Trial, E>,
    ) -> Result<Conclusion, E> {
        let Self { folder, trials } = self;
        let (search, seed) = (folder.plan.search.clone(), folder.plan.seed);
        // With a fixed default, a second sweep of one server would find the first one's prompts in its cache.
        let seed = seed.unwrap_or_else(|| RandomState::new().hash_one(()) as u32);
        search.run(trials, |conc, earlier| {
            let (number, path) = folder.begin(conc, earlier)?;
            let (seed, percentiles) = (seed.wrapping_add(number), search.percentiles());
            let trial = measure(&Run { conc, seed, folder: path, percentiles, tokenizer, control })?;
            folder.keep(number);
            Ok(trial)
        })
    }

    /// Saves the last run and, if the folder is kept, writes the results per GPU and `report.html`.
    pub fn finish(&self) -> Result<(), Error> {
        self.folder.finish(&self.trials)
    }

    /// What the runs so far amount to.
    pub fn summary(&self) -> Summary {
        self.folder.summary(&self.trials)
    }
}
