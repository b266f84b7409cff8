//! What a job really serves, read from its recipe or its script in its engine's own terms.
//!
//! A script and a recipe both come down to an engine's [`Arguments`](arguments::Arguments). The engine's file in
//! [`engines`] turns those into a [`Server`], which means the same for every engine.

mod arguments;
mod engines;
mod recipe;
mod script;

use infx_config::recipe::Role;
use infx_source::Location;

pub(crate) use self::recipe::of_recipe;
pub(crate) use self::script::{Repository, names_engine, of_script};

/// A value, or `None` where the text does not settle it. Rules stay silent on those.
pub(crate) type Known<T> = Option<Fact<T>>;

#[derive(Clone, Debug)]
pub(crate) struct Fact<T> {
    pub value: T,
    /// The text that sets it. For the engine's default, the command or section that leaves it out.
    pub location: Location,
    pub is_default: bool,
}

impl<T> Fact<T> {
    pub(crate) fn stated(value: T, location: Location) -> Self {
        Self { value, location, is_default: false }
    }

    pub(crate) fn with<U>(&self, value: U) -> Fact<U> {
        Fact { value, location: self.location.clone(), is_default: self.is_default }
    }
}

/// The equal servers that have one role in a job.
#[derive(Clone, Debug)]
pub(crate) struct Group {
    pub role: Role,
    /// The engine's name, if it is one that we can read.
    pub engine: Option<&'static str>,
    pub workers: Known<u32>,
    pub server: Server,
}

/// One server.
#[derive(Clone, Debug, Default)]
pub(crate) struct Server {
    pub tp: Known<u32>,
    pub pp: Known<u32>,
    /// Data-parallel ranks that take GPUs beyond `tp`. Ranks that an engine carves out of `tp` do not count.
    pub replicas: Known<u32>,
    /// Context-parallel ranks that take GPUs beyond `tp`.
    pub pcp: Known<u32>,
    /// The expert-parallel size that takes effect.
    pub ep: Known<u32>,
    pub dp_attn: Known<bool>,
    /// The speculative method, or none.
    pub speculation: Known<Option<String>>,
    /// How many tokens are drafted in a step.
    pub draft_length: Known<u32>,
    /// The simulated acceptance length, with the target model's own token, or none if acceptance is real.
    pub acceptance: Known<Option<f64>>,
    /// The setting that moves KV cache to host memory, or none.
    pub offload: Known<Option<String>>,
    /// The hub id or path of the weights.
    pub weights: Known<String>,
    /// The most requests that run at once, over all of its ranks. The engines' defaults depend on the GPU.
    pub max_running: Known<u32>,
    /// The most tokens in a request and its reply. The engines' defaults depend on the model.
    pub context_length: Known<u32>,
}

impl Server {
    pub(crate) fn gpus(&self) -> Known<u32> {
        product(&[&self.replicas, &self.pp, &self.pcp, &self.tp])
    }

    /// What holds for both.
    fn agreeing(self, other: Self) -> Self {
        fn both<T: PartialEq>(a: Known<T>, b: Known<T>) -> Known<T> {
            a.filter(|a| b.is_some_and(|b| a.value == b.value))
        }
        Self {
            tp: both(self.tp, other.tp),
            pp: both(self.pp, other.pp),
            replicas: both(self.replicas, other.replicas),
            pcp: both(self.pcp, other.pcp),
            ep: both(self.ep, other.ep),
            dp_attn: both(self.dp_attn, other.dp_attn),
            speculation: both(self.speculation, other.speculation),
            draft_length: both(self.draft_length, other.draft_length),
            acceptance: both(self.acceptance, other.acceptance),
            offload: both(self.offload, other.offload),
            weights: both(self.weights, other.weights),
            max_running: both(self.max_running, other.max_running),
            context_length: both(self.context_length, other.context_length),
        }
    }
}

impl Group {
    pub(crate) fn gpus(&self) -> Known<u32> {
        product(&[&self.server.gpus(), &self.workers])
    }

    /// The fewest GPUs that they can take: an unknown size is at least 1.
    pub(crate) fn least_gpus(&self) -> Known<u32> {
        let Server { replicas, pp, pcp, tp, .. } = &self.server;
        let known = [replicas, pp, pcp, tp].into_iter().filter(|size| size.is_some());
        product(&Vec::from_iter(known.chain([&self.workers])))
    }

    /// Whether these servers generate the replies.
    pub(crate) fn decodes(&self) -> bool {
        self.role != Role::Prefill
    }
}

/// The product, at the place of its first factor above 1.
pub(crate) fn product(factors: &[&Known<u32>]) -> Known<u32> {
    let factors: Vec<&Fact<u32>> = factors.iter().map(|factor| factor.as_ref()).collect::<Option<_>>()?;
    let value = factors.iter().try_fold(1_u32, |product, factor| product.checked_mul(factor.value))?;
    let first_stated = || factors.iter().find(|factor| !factor.is_default).or(factors.first());
    Some(factors.iter().find(|factor| factor.value > 1).or_else(first_stated)?.with(value))
}
