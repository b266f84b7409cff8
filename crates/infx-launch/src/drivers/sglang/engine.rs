//! The servers of a recipe: which node runs which, and with what flags and variables.

use std::fmt::Display;
use std::num::NonZeroU16;

use super::recipe::{Parallelism, Recipe, WideEp};
use super::spelling::DATA_PARALLEL;
use crate::plan::step::{Place, Step};
use crate::text::{Deferred, Text, argv, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Prefill,
    Decode,
}

impl Role {
    pub(super) fn name(self) -> &'static str {
        self.pick("prefill", "decode")
    }

    fn pick<T>(self, prefill: T, decode: T) -> T {
        if self == Self::Prefill { prefill } else { decode }
    }

    fn parallelism(self, recipe: &Recipe) -> &Parallelism {
        self.pick(&recipe.backend.sglang_config.prefill, &recipe.backend.sglang_config.decode)
    }

    pub(super) fn workers(self, recipe: &Recipe) -> u32 {
        let stated = recipe.resources.as_ref().and_then(|it| self.pick(it.prefill_workers, it.decode_workers));
        stated.map_or(1, |workers| workers.get().into())
    }

    /// Decode takes prefill's, unless it states its own.
    pub(super) fn expert_and_data_parallel(self, recipe: &Recipe) -> (u16, u16) {
        let (own, prefill) = (self.parallelism(recipe), Self::Prefill.parallelism(recipe));
        let size = |own: Option<NonZeroU16>, inherited| own.or(inherited).map_or(1, NonZeroU16::get);
        (
            size(own.expert_parallel_size, prefill.expert_parallel_size),
            size(own.data_parallel_size, prefill.data_parallel_size),
        )
    }

    pub(super) fn tensor_parallel(self, recipe: &Recipe) -> u32 {
        self.parallelism(recipe).tensor_parallel_size.get().into()
    }

    pub(super) fn gpus(self, recipe: &Recipe) -> u64 {
        u64::from(self.workers(recipe)) * u64::from(self.tensor_parallel(recipe))
    }

    pub(super) fn nodes_per_engine(self, recipe: &Recipe, gpus_per_node: u32) -> usize {
        self.tensor_parallel(recipe).div_ceil(gpus_per_node) as usize
    }
}

/// A port that the run binds: the first free one on its node, from the recipe's on.
#[derive(Clone, Debug)]
pub(super) struct Port {
    pub value: Deferred,
    pub node: usize,
    pub wanted: u16,
}

impl Port {
    pub(super) fn new(name: String, node: usize, wanted: NonZeroU16) -> Self {
        Self { value: Deferred::Driver(name), node, wanted: wanted.get() }
    }
}

/// The address by which other nodes reach this one.
pub(super) fn address(node: usize) -> Deferred {
    Deferred::Driver(format!("address_{node}"))
}

/// One worker, which may span nodes. Only its first node serves HTTP.
#[derive(Debug)]
pub(super) struct Engine {
    pub role: Role,
    pub name: String,
    pub nodes: std::ops::Range<usize>,
    pub port: Port,
    pub bootstrap_port: Port,
    /// Where the nodes of a wide engine meet.
    pub rendezvous_port: Option<Port>,
}

/// What every server's command has in common.
#[derive(Debug)]
pub(super) struct Common {
    /// The words before `-m`.
    pub python: Vec<Text>,
    pub model_path: Text,
    pub draft_model_path: Option<Text>,
    pub model_args: Vec<Text>,
    pub fabric_env: Vec<(String, Text)>,
    pub model_env: Vec<(String, Text)>,
}

/// The engines in the order of their nodes: prefill first.
pub(super) fn place(recipe: &Recipe, gpus_per_node: u32, rendezvous_port: NonZeroU16) -> Vec<Engine> {
    let (runtime, mut engines) = (&recipe.runtime, Vec::<Engine>::new());
    for role in [Role::Prefill, Role::Decode] {
        let width = role.nodes_per_engine(recipe, gpus_per_node);
        for index in 0..role.workers(recipe) {
            let (name, head) = (format!("{}{index}", role.name()), engines.last().map_or(0, |last| last.nodes.end));
            let port = |what: &str, wanted| Port::new(format!("{name}_{what}"), head, wanted);
            let bootstrap_port = role.pick(runtime.prefill_bootstrap_port, runtime.decode_bootstrap_port);
            engines.push(Engine {
                role,
                nodes: head..head + width,
                port: port("port", role.pick(runtime.prefill_port, runtime.decode_port)),
                bootstrap_port: port("bootstrap_port", bootstrap_port),
                rendezvous_port: (width > 1).then(|| port("dist_port", rendezvous_port)),
                name,
            });
        }
    }
    engines
}

/// An argument list in which a flag with no value is left out.
#[derive(Debug, Default)]
pub(super) struct Flags(pub Vec<Text>);

impl Flags {
    pub(super) fn words<W: Into<Text>>(mut self, words: impl IntoIterator<Item = W>) -> Self {
        self.0.extend(words.into_iter().map(Into::into));
        self
    }

    pub(super) fn flag(self, name: &str, value: impl Display) -> Self {
        self.words([name.to_owned(), value.to_string()])
    }

    fn optional(self, name: &str, value: Option<impl Display>) -> Self {
        match value.map(|value| value.to_string()).filter(|value| !value.is_empty()) {
            Some(value) => self.flag(name, value),
            None => self,
        }
    }
}

impl Engine {
    pub(super) fn ports(&self) -> impl Iterator<Item = &Port> {
        [&self.port, &self.bootstrap_port].into_iter().chain(&self.rendezvous_port)
    }

    pub(super) fn url(&self) -> Text {
        text!["http://", address(self.nodes.start), ":", self.port.value.clone()]
    }

    /// One server for each of the engine's nodes.
    pub(super) fn steps(&self, recipe: &Recipe, common: &Common) -> Vec<Step> {
        let wide_ep = recipe.runtime.wide_ep.as_ref();
        let own_env = wide_ep.and_then(|it| self.role.pick(&it.prefill_extra_env, &it.decode_extra_env).as_ref());
        let own_env: Vec<_> =
            own_env.into_iter().flatten().map(|(name, it)| (name.0.clone(), Text::from(&**it))).collect();
        let step = |(rank, node)| {
            let label = if self.nodes.len() > 1 { format!("{} rank {rank}", self.name) } else { self.name.clone() };
            let env = [&common.fabric_env[..], &own_env, &common.model_env].concat();
            Step::new(label, Place::Container(node), self.command(recipe, common, rank)).with_env(env)
        };
        self.nodes.clone().enumerate().map(step).collect()
    }

    fn command(&self, recipe: &Recipe, common: &Common, rank: usize) -> Vec<Text> {
        let mut flags = Flags(common.python.clone())
            .words(argv!["-m", "sglang.launch_server", "--model-path", &common.model_path])
            .words(argv!["--host", "0.0.0.0", "--port", self.port.value.clone()])
            .words(["--trust-remote-code"])
            .words(recipe.runtime.disable_radix_cache.unwrap_or(true).then_some("--disable-radix-cache"));
        flags = speculation(tuning(parallelism(flags, recipe, self.role), recipe, self.role), recipe, common);
        if let Some(WideEp { common_extra_flags, prefill_extra_flags, decode_extra_flags, .. }) =
            &recipe.runtime.wide_ep
        {
            let extra = [common_extra_flags, self.role.pick(prefill_extra_flags, decode_extra_flags)];
            flags = flags.words(extra.into_iter().flatten().flat_map(|line| line.split_whitespace()));
        }
        flags = flags.words(&common.model_args);
        if let Some(port) = &self.rendezvous_port {
            let meeting = text![address(self.nodes.start), ":", port.value.clone()];
            flags = flags
                .flag("--nnodes", self.nodes.len())
                .flag("--node-rank", rank)
                .words(argv!["--dist-init-addr", meeting]);
        }
        let bootstrap = argv!["--disaggregation-bootstrap-port", self.bootstrap_port.value.clone()];
        flags.flag("--disaggregation-mode", self.role.name()).words(bootstrap).0
    }
}

fn parallelism(flags: Flags, recipe: &Recipe, role: Role) -> Flags {
    let (expert, data) = role.expert_and_data_parallel(recipe);
    let [expert, data] = [expert, data].map(|size| (size > 1).then_some(size));
    flags.flag("--tp", role.tensor_parallel(recipe)).optional(DATA_PARALLEL.new, data).optional("--ep-size", expert)
}

fn tuning(flags: Flags, recipe: &Recipe, role: Role) -> Flags {
    let (runtime, none) = (&recipe.runtime, WideEp::default());
    let wide = runtime.wide_ep.as_ref().unwrap_or(&none);
    let running = role.pick(wide.prefill_max_running_requests, wide.decode_max_running_requests);
    let memory = role.pick(wide.prefill_mem_fraction_static, wide.decode_mem_fraction_static);
    let chunk = role.pick(wide.prefill_chunked_prefill_size, None);
    let all_to_all = runtime.moe_a2a_backend.as_ref().filter(|backend| !backend.is_empty());
    flags
        .optional("--attention-backend", runtime.attention_backend.as_ref())
        .optional("--prefill-attention-backend", runtime.prefill_attention_backend.as_ref())
        .optional("--decode-attention-backend", runtime.decode_attention_backend.as_ref())
        .flag("--max-running-requests", running.unwrap_or(runtime.max_running_requests))
        .flag("--page-size", runtime.page_size)
        .flag("--mem-fraction-static", memory.unwrap_or(runtime.mem_fraction_static))
        .flag("--chunked-prefill-size", chunk.unwrap_or(runtime.chunked_prefill_size))
        .optional("--swa-full-tokens-ratio", runtime.swa_full_tokens_ratio)
        .optional("--max-total-tokens", runtime.max_total_tokens)
        .optional("--kv-cache-dtype", wide.kv_cache_dtype.as_ref())
        .flag("--disaggregation-transfer-backend", runtime.transfer())
        .flag("--disaggregation-ib-device", &runtime.ib_devices)
        .optional("--moe-a2a-backend", all_to_all)
        .optional("--deepep-mode", all_to_all.map(|_| "normal"))
}

fn speculation(flags: Flags, recipe: &Recipe, common: &Common) -> Flags {
    let Some(mtp) = recipe.mtp.as_ref().filter(|mtp| mtp.enabled) else { return flags };
    flags
        .flag("--speculative-algorithm", mtp.algorithm.as_deref().unwrap_or("EAGLE"))
        .flag("--speculative-num-steps", mtp.num_steps.map_or(3, u32::from))
        .flag("--speculative-eagle-topk", mtp.eagle_topk.map_or(1, u32::from))
        .flag("--speculative-num-draft-tokens", mtp.num_draft_tokens.map_or(4, u32::from))
        .words(common.draft_model_path.iter().flat_map(|path| argv!["--speculative-draft-model-path", path]))
}
