//! What a variant deploys, in a master config's terms. Each engine spells parallelism its own way.

use infx_source::yaml::Node;

use super::variant::{Fact, Variant, count};

/// The inference engine that a recipe starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Engine {
    Sglang,
    TrtLlm,
    Vllm,
}

/// What a group of workers does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Prefill alone.
    Prefill,
    /// Decode alone.
    Decode,
    /// Both.
    Aggregated,
}

/// How one worker spreads over its GPUs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parallelism {
    /// The engine's tensor-parallel size.
    pub tp: Fact<u32>,
    /// Data-parallel ranks that take GPUs beyond `tp`, as in vLLM. Other engines carve theirs out of `tp`.
    pub replicas: u32,
    /// The expert-parallel size that takes effect.
    pub ep: Fact<u32>,
    /// Whether attention is data-parallel.
    pub dp_attn: Fact<bool>,
}

impl Engine {
    const ALL: [(Self, &'static str, &'static str); 3] = [
        (Self::Sglang, "sglang", "sglang_config"),
        (Self::TrtLlm, "trtllm", "trtllm_config"),
        (Self::Vllm, "vllm", "vllm_config"),
    ];
}

impl Role {
    /// Every role.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        [Self::Prefill, Self::Decode, Self::Aggregated].into_iter()
    }

    /// The name under an engine's config.
    pub fn name(self) -> &'static str {
        match self {
            Self::Prefill => "prefill",
            Self::Decode => "decode",
            Self::Aggregated => "aggregated",
        }
    }

    fn short_name(self) -> &'static str {
        if self == Self::Aggregated { "agg" } else { self.name() }
    }
}

impl<'a> Variant<'a> {
    /// The engine, by its name or else by the config that the recipe holds.
    fn engine(&self) -> Option<Engine> {
        let routes: [&[&str]; 3] = [&["backend", "type"], &["engine", "type"], &["engine"]];
        let named = routes.iter().find_map(|route| self.get(route)).map(Node::text);
        let is_it = |(_, name, config): &(Engine, &str, &str)| match named {
            Some(named) => named == *name,
            None => self.get(&["backend", config]).is_some(),
        };
        Engine::ALL.into_iter().find(is_it).map(|(engine, ..)| engine)
    }

    /// How many workers have this role, if the recipe says.
    pub fn workers(&self, role: Role) -> Option<Fact<u32>> {
        let field = format!("{}_workers", role.short_name());
        count(self.get(&["resources", &field]).or_else(|| self.get(&["roles", role.short_name(), "workers"]))?)
    }

    /// The engine's arguments for a role, as keys and values.
    pub fn arguments(&self, role: Role) -> Vec<(Node<'a>, Node<'a>)> {
        self.arguments_route(role).map(|route| self.entries(&route)).unwrap_or_default()
    }

    /// The environment variables of a role's workers, as keys and values.
    pub fn environment(&self, role: Role) -> Vec<(Node<'a>, Node<'a>)> {
        let section = format!("{}_environment", role.name());
        let routes: [&[&str]; 3] = [&["environment"], &["backend", &section], &["roles", role.short_name(), "env"]];
        routes.iter().flat_map(|route| self.entries(route)).collect()
    }

    /// A role's parallelism, if the recipe has arguments for it.
    #[deprecated = "use `infx_check::explain_job`, which knows more engines and flags"]
    pub fn parallelism(&self, role: Role) -> Option<Parallelism> {
        let section = self.get(&self.arguments_route(role)?)?;
        let arguments = Arguments { section, entries: self.arguments(role) };
        match self.engine()? {
            Engine::Sglang => arguments.of_sglang(),
            Engine::TrtLlm => arguments.of_trtllm(),
            Engine::Vllm => arguments.of_vllm(),
        }
    }

    fn arguments_route(&self, role: Role) -> Option<[&'static str; 3]> {
        let by_engine = Engine::ALL.map(|(_, _, config)| ["backend", config, role.name()]);
        by_engine.into_iter().chain([["roles", role.short_name(), "args"]]).find(|route| self.get(route).is_some())
    }
}

struct Arguments<'a> {
    section: Node<'a>,
    entries: Vec<(Node<'a>, Node<'a>)>,
}

impl<'a> Arguments<'a> {
    fn of_vllm(&self) -> Option<Parallelism> {
        let tp = self.size(&["tensor-parallel-size"])?;
        let dp = self.size(&["data-parallel-size"])?;
        let experts = self.switch("enable-expert-parallel");
        let ep = if experts.value { tp.value.saturating_mul(dp.value) } else { 1 };
        Some(Parallelism {
            tp,
            replicas: dp.value,
            ep: Fact { value: ep, location: experts.location },
            dp_attn: Fact { value: dp.value > 1, location: dp.location },
        })
    }

    fn of_sglang(&self) -> Option<Parallelism> {
        let tp = self.size(&["tensor-parallel-size", "tp-size", "tp"])?;
        let ep = match self.find(&["moe-a2a-backend"]).filter(|backend| backend.text() != "none") {
            Some(all_to_all) => Fact::at(all_to_all, tp.value),
            None => self.size(&["expert-parallel-size", "ep-size", "ep"])?,
        };
        Some(Parallelism { tp, replicas: 1, ep, dp_attn: self.switch("enable-dp-attention") })
    }

    fn of_trtllm(&self) -> Option<Parallelism> {
        let (tp, ep) = (self.size(&["tensor-parallel-size"])?, self.size(&["moe-expert-parallel-size"])?);
        Some(Parallelism { tp, replicas: 1, ep, dp_attn: self.switch("enable-attention-dp") })
    }

    /// srt-slurm takes `_` and `-` alike.
    fn find(&self, names: &[&str]) -> Option<Node<'a>> {
        let is_named = |key: Node<'_>, name: &str| key.text().split(['-', '_']).eq(name.split('-'));
        let mut entries = self.entries.iter();
        entries.find(|(key, _)| names.iter().any(|name| is_named(*key, name))).map(|(_, value)| *value)
    }

    /// 1 unless stated, and `None` if what is stated is no number, such as a sweep's placeholder.
    fn size(&self, names: &[&str]) -> Option<Fact<u32>> {
        self.find(names).map_or_else(|| Some(Fact::at(self.first_line(), 1)), count)
    }

    fn switch(&self, name: &str) -> Fact<bool> {
        match self.find(&[name]) {
            Some(node) => Fact::at(node, node.as_bool().unwrap_or_else(|| node.text().eq_ignore_ascii_case("true"))),
            None => Fact::at(self.first_line(), false),
        }
    }

    fn first_line(&self) -> Node<'a> {
        self.section.entries().next().map_or(self.section, |(key, _)| key)
    }
}
