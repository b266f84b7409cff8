//! Each engine's words for drafting and for parallelism, as binding reads them.

use super::misfit::{Misfit, Reason, Wanted};
use super::point::Point;
use crate::Parallelism;
use crate::recipe::Value;
use crate::settings::RecipeSettings;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Engine {
    Sglang,
    Vllm,
    /// Also any engine that is not known.
    TrtLlm,
    Atom,
    Tokenspeed,
    TileRt,
}

impl Engine {
    fn of(recipe: &Value, point: &Point<'_>, settings: &RecipeSettings) -> Self {
        let by_framework = settings.frameworks.get(point.framework).map(|framework| framework.engine.as_str());
        match by_framework.or_else(|| engine_name(recipe)?.as_str()) {
            Some("sglang") => Self::Sglang,
            Some("vllm") => Self::Vllm,
            Some("atom") => Self::Atom,
            Some("tokenspeed") => Self::Tokenspeed,
            Some("tilert") => Self::TileRt,
            _ => Self::TrtLlm,
        }
    }
}

fn engine_name(recipe: &Value) -> Option<&Value> {
    recipe.get(&["engine", "type"]).or_else(|| recipe.get(&["engine"]))
}

/// The arguments of the role that decodes.
#[derive(Clone, Copy)]
struct Args<'a>(Option<&'a Value>);

impl<'a> Args<'a> {
    fn of(recipe: &'a Value) -> Self {
        let role = recipe.get(&["roles", "decode"]).or_else(|| recipe.get(&["roles", "agg"]));
        Self(role.and_then(|role| role.get(&["args"])))
    }

    fn get(self, name: &str) -> Option<&'a Value> {
        self.0?.get(&[name])
    }

    fn text(self, name: &str) -> Option<&'a str> {
        self.get(name)?.as_str().filter(|text| !text.is_empty())
    }

    /// The first of two spellings that is set, else the second.
    fn either(self, first: &'static str, second: &'static str) -> &'static str {
        if self.get(first).is_some() { first } else { second }
    }
}

/// How a variant speculates.
pub(super) struct Drafting {
    /// In lower case.
    pub method: String,
    pub model: Option<String>,
}

#[derive(serde::Deserialize)]
struct VllmSpeculation {
    method: Option<String>,
    model: Option<String>,
}

pub(super) fn drafting(
    recipe: &Value,
    point: &Point<'_>,
    settings: &RecipeSettings,
) -> Result<Option<Drafting>, Misfit> {
    const ALGORITHM: &str = "speculative-algorithm";
    const DRAFT_PATH: &str = "speculative-draft-model-path";
    const CONFIG: &str = "speculative-config";
    let args = Args::of(recipe);
    let refuse = |key, words| Err(Misfit::differs(key, args.get(key), Wanted::Words(words)));
    let parsed: VllmSpeculation;
    let (method, model) = match Engine::of(recipe, point, settings) {
        Engine::Sglang => match (args.text(ALGORITHM), args.text("speculative-algo")) {
            (Some(long), Some(short)) if !long.eq_ignore_ascii_case(short) => {
                return refuse("speculative-algo", "it to agree with `speculative-algorithm`");
            }
            (long, short) => (long.or(short), args.text(DRAFT_PATH)),
        },
        Engine::Vllm => match args.text(CONFIG).map(serde_json::from_str) {
            None => (Args(args.get(CONFIG)).text("method"), Args(args.get(CONFIG)).text("model")),
            Some(Err(_)) => return refuse(CONFIG, "a mapping, or one as JSON text"),
            Some(Ok(config)) => {
                parsed = config;
                (parsed.method.as_deref(), parsed.model.as_deref())
            }
        },
        Engine::TrtLlm => {
            let config = Args(args.get("speculative_config"));
            (config.text("decoding_type"), config.text("speculative_model"))
        }
        Engine::Atom => (args.text("method"), args.text("draft-model")),
        Engine::Tokenspeed if args.get(CONFIG).is_some() => return refuse(CONFIG, "`speculative-algorithm` instead"),
        Engine::Tokenspeed => match args.text(ALGORITHM) {
            Some(method) if method.eq_ignore_ascii_case("dflash") => (Some(method), args.text(DRAFT_PATH)),
            Some(method) if !method.eq_ignore_ascii_case("mtp") => return refuse(ALGORITHM, "`mtp` or `dflash`"),
            method => (method, None),
        },
        Engine::TileRt => {
            let method = if args.text("model") == Some("dsv41") { "dspark" } else { "mtp" };
            ((args.get("with-mtp").and_then(Value::as_bool) == Some(true)).then_some(method), None)
        }
    };
    Ok(method.map(|method| Drafting { method: method.to_lowercase(), model: model.map(str::to_owned) }))
}

/// Collects the ways in which a single-node variant differs from a row.
struct Comparison<'a> {
    args: Args<'a>,
    misfits: Vec<Misfit>,
}

/// Every way in which a variant does not match a single-node row, its concurrency aside.
pub(super) fn single_node_misfits(
    recipe: &Value,
    point: &Point<'_>,
    (row, gpus): (Parallelism, u32),
    drafting: Option<&Drafting>,
    settings: &RecipeSettings,
) -> Vec<Misfit> {
    const METHODS: [&str; 6] = ["eagle", "eagle3", "nextn", "mtp", "dspark", "dflash"];
    let Some(framework) = settings.frameworks.get(point.framework).filter(|framework| framework.single_node) else {
        return vec![Reason::NotSingleNode(point.framework.to_owned()).at(None)];
    };
    let mut it = Comparison { args: Args::of(recipe), misfits: Vec::new() };
    it.text("engine", engine_name(recipe), &framework.engine);
    it.parallelism(Engine::of(recipe, point, settings), row, gpus);
    it.supports(row.pp == 1 && row.pcp_size == 1, "`pp` or `pcp-size` above 1");
    if let Some(Drafting { method, .. }) = drafting.filter(|drafting| !METHODS.contains(&drafting.method.as_str())) {
        let wanted = Wanted::Words("eagle, eagle3, nextn, mtp, dspark or dflash");
        it.misfits.push(Misfit::differs("the drafting method", Some(&method.as_str().into()), wanted));
    }
    if let offloading @ Some(_) = recipe.get(&["benchmark", "env", "KV_OFFLOADING"]) {
        it.text("benchmark.env.KV_OFFLOADING", offloading, if point.kv_offload.is_some() { "dram" } else { "none" });
    }
    it.text("benchmark.type", recipe.get(&["benchmark", "type"]), "custom");
    let command = recipe.get(&["benchmark", "command"]);
    let is_agentic = point.lengths.is_none();
    if command.and_then(Value::as_str).is_some_and(|command| command.ends_with("srt_agentic.sh")) != is_agentic {
        let wanted = if is_agentic { "one that ends in `srt_agentic.sh`" } else { "a fixed-length client" };
        it.misfits.push(Misfit::differs("benchmark.command", command, Wanted::Words(wanted)));
    }
    it.misfits
}

impl Comparison<'_> {
    fn parallelism(&mut self, engine: Engine, row: Parallelism, gpus: u32) {
        const DCP: &str = "decode-context-parallel-size";
        match engine {
            Engine::Sglang => {
                self.size("tensor-parallel-size", None, row.tp);
                self.size("data-parallel-size", Some(1), if row.dp_attn { row.tp } else { 1 });
                self.size(self.args.either("expert-parallel-size", "ep-size"), Some(1), row.ep);
                self.switch("enable-dp-attention", row.dp_attn);
                self.size(self.args.either("dcp-size", DCP), Some(1), row.dcp_size);
            }
            Engine::Vllm => {
                self.ranks("tensor-parallel-size", Some(1), row);
                self.switch("enable-expert-parallel", row.ep > 1);
                self.size(DCP, Some(1), row.dcp_size);
            }
            Engine::TrtLlm => {
                self.size("tensor_parallel_size", None, row.tp);
                self.size("moe_expert_parallel_size", None, row.ep);
                self.size("pipeline_parallel_size", Some(1), 1);
                self.switch("enable_attention_dp", row.dp_attn);
                self.supports(row.dcp_size == 1, "`dcp-size` above 1");
            }
            Engine::Atom => {
                self.supports(gpus == row.tp, "a `gpus-per-worker` other than its `tp`");
                self.supports(row.ep == 1 || row.ep == row.tp, "an `ep` other than 1 or its `tp`");
                self.switch("enable-expert-parallel", row.ep > 1);
                self.switch("enable-dp-attention", row.dp_attn);
                self.size(DCP, Some(1), row.dcp_size);
            }
            Engine::Tokenspeed => {
                self.ranks("attn-tp-size", None, row);
                self.size("ep-size", None, row.ep);
                self.size("pipeline-parallel-size", None, 1);
                self.size(DCP, Some(1), row.dcp_size);
            }
            Engine::TileRt => self.supports(false, "one node"),
        }
    }

    fn number(&self, key: &str, default: Option<u32>) -> Option<u32> {
        self.args.get(key).map_or(default, |value| value.as_int()?.try_into().ok())
    }

    fn size(&mut self, key: &'static str, default: Option<u32>, wanted: u32) {
        if self.number(key, default) != Some(wanted) {
            self.differs(key, Wanted::Value(wanted.into()));
        }
    }

    fn switch(&mut self, key: &'static str, wanted: bool) {
        if self.args.get(key).map_or(Some(false), Value::as_bool) != Some(wanted) {
            self.differs(key, Wanted::Value(wanted.into()));
        }
    }

    /// For engines whose data-parallel ranks each have their own tensor-parallel group.
    fn ranks(&mut self, tensor: &'static str, default: Option<u32>, row: Parallelism) {
        const DATA: &str = "data-parallel-size";
        match self.number(DATA, default).filter(|ranks| (*ranks > 1) == row.dp_attn && row.tp.is_multiple_of(*ranks)) {
            Some(ranks) => self.size(tensor, default, row.tp / ranks.max(1)),
            None if row.dp_attn => self.differs(DATA, Wanted::Words("a divisor of its `tp` above 1, for `dp-attn`")),
            None => self.differs(DATA, Wanted::Value(1.into())),
        }
    }

    fn differs(&mut self, key: &'static str, wanted: Wanted) {
        self.misfits.push(Misfit::differs(key, self.args.get(key), wanted));
    }

    fn text(&mut self, key: &'static str, found: Option<&Value>, wanted: &str) {
        if found.and_then(Value::as_str) != Some(wanted) {
            self.misfits.push(Misfit::differs(key, found, Wanted::Value(wanted.into())));
        }
    }

    fn supports(&mut self, holds: bool, otherwise: &'static str) {
        self.misfits.extend((!holds).then(|| Reason::Unsupported(otherwise).at(None)));
    }
}
