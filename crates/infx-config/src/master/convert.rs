//! From the fields of an entry that passed every rule to its model.

use infx_source::yaml::Node;

use super::declared::Declared;
use super::fields::{ArmFields, Count, EntryFields, Size, VideoArmFields, WorkerFields};
use super::model::{Arm, Concurrency, Entry, Scenario, Topology, Video, Workload};
use crate::names::{Name, NonEmpty};
use crate::recipe::ArmRecipe;
use crate::{Extra, Lengths, Parallelism, Router, ScenarioKind, SpecDecoding, Worker};

/// `None` only if an arm lacks its GPUs or concurrencies, which the rules report.
pub(super) fn entry(key: Node<'_>, node: Node<'_>, fields: EntryFields, declared: &Declared<'_>) -> Option<Entry> {
    let mut inherited = Inherited {
        router: fields.router,
        kv_p2p_transfer: fields.kv_p2p_transfer.map(|Name(name)| name),
        recipe_dir: fields.srt_recipe_dir.map(|Name(dir)| dir),
        multinode: fields.multinode,
        extra: Extra::default(),
        declared,
    };
    declared.entry.read_into(node, &mut inherited.extra);
    let nodes = |kind: ScenarioKind| node.find(&["scenarios", kind.name()]).into_iter().flat_map(Node::items);
    let mut scenarios = Vec::new();
    for (it, node) in fields.scenarios.fixed_seq_len.into_iter().flatten().zip(nodes(ScenarioKind::FixedSeqLen)) {
        let lengths = Lengths { isl: it.isl.0, osl: it.osl.0 };
        let workload = Workload::Fixed { lengths, require_power: it.require_power };
        scenarios.push(scenario(workload, node, it.search_space, |fields, node| inherited.arm(fields, node))?);
    }
    for (it, node) in fields.scenarios.agentic_coding.into_iter().flatten().zip(nodes(ScenarioKind::AgenticCoding)) {
        let workload = Workload::Agentic { dram_utilization: it.dram_utilization };
        scenarios.push(scenario(workload, node, it.search_space, |fields, node| inherited.arm(fields, node))?);
    }
    for (it, node) in fields.scenarios.video_generation.into_iter().flatten().zip(nodes(ScenarioKind::VideoGeneration))
    {
        let plain =
            scenario(Workload::Video, node, it.search_space, |fields, node| Some(inherited.video_arm(fields, node)))?;
        scenarios.push(Scenario { video: Some(Video::new(it.spec.0, it.set.0)), ..plain });
    }
    Some(Entry {
        key: key.text().to_owned(),
        image: fields.image.0,
        model: fields.model.0,
        model_prefix: fields.model_prefix.0,
        precision: fields.precision.0,
        framework: fields.framework.0,
        runner: fields.runner.0,
        multinode: fields.multinode,
        disagg: fields.disagg,
        scenarios,
        key_place: key.place(),
        place: node.place(),
    })
}

fn scenario<T>(
    workload: Workload,
    node: Node<'_>,
    NonEmpty(arms): NonEmpty<T>,
    arm: impl Fn(T, Node<'_>) -> Option<Arm>,
) -> Option<Scenario> {
    let arms = arms.into_iter().zip(node.get("search-space")?.items());
    let arms = arms.map(|(fields, node)| arm(fields, node)).collect::<Option<_>>()?;
    Some(Scenario { workload, video: None, arms, place: node.place() })
}

/// What an entry sets for all its arms.
struct Inherited<'a> {
    router: Option<Router>,
    kv_p2p_transfer: Option<String>,
    recipe_dir: Option<String>,
    multinode: bool,
    extra: Extra,
    declared: &'a Declared<'a>,
}

impl Inherited<'_> {
    fn arm(&self, fields: ArmFields, node: Node<'_>) -> Option<Arm> {
        let topology = match (fields.tp, fields.worker) {
            (Some(Size(tp)), _) => Topology::SingleNode(Parallelism {
                tp,
                pp: or_one(fields.pp),
                dcp_size: or_one(fields.dcp_size),
                pcp_size: or_one(fields.pcp_size),
                ep: or_one(fields.ep),
                dp_attn: fields.dp_attn.unwrap_or(false),
            }),
            (None, Some(only)) => {
                Topology::Aggregated { worker: worker(only), nodes: given(fields.num_nodes).unwrap_or(0) }
            }
            (None, None) => {
                Topology::PrefillDecode { prefill: worker(fields.prefill?), decode: worker(fields.decode?) }
            }
        };
        let concurrency = match fields.conc_list {
            Some(values) => list(values),
            None => Concurrency::Range { start: fields.conc_start?.0, end: fields.conc_end?.0 },
        };
        Some(Arm {
            spec_decoding: fields.spec_decoding,
            router: fields.router.or_else(|| self.router.clone()),
            kv_p2p_transfer: fields.kv_p2p_transfer.map(|Name(name)| name).or_else(|| self.kv_p2p_transfer.clone()),
            kv_offload: fields.kv_offload_backend,
            gpus_per_worker: given(fields.gpus_per_worker),
            power: fields.power.unwrap_or(false),
            cpu_power: fields.cpu_power.unwrap_or(false),
            require_power: fields.require_power.unwrap_or(false),
            ..self.plain_arm(topology, concurrency, node)
        })
    }

    fn video_arm(&self, fields: VideoArmFields, node: Node<'_>) -> Arm {
        self.plain_arm(Topology::SingleNode(Parallelism::tensor(fields.gpus.0)), list(fields.conc_list), node)
    }

    /// What every kind of arm has.
    fn plain_arm(&self, topology: Topology, concurrency: Concurrency, node: Node<'_>) -> Arm {
        let mut extra = self.extra.clone();
        self.declared.arm.read_into(node, &mut extra);
        Arm {
            recipes: self.recipes(&topology, node),
            topology,
            concurrency,
            spec_decoding: SpecDecoding::None,
            router: None,
            kv_p2p_transfer: None,
            kv_offload: None,
            gpus_per_worker: None,
            power: false,
            cpu_power: false,
            require_power: false,
            extra,
            place: node.place(),
        }
    }

    fn recipes(&self, topology: &Topology, arm: Node<'_>) -> Vec<ArmRecipe> {
        let Some(dir) = &self.recipe_dir else {
            let lists = topology.workers().into_iter().filter_map(|(role, _)| arm.find(&[role, "additional-settings"]));
            return lists.flat_map(Node::items).filter_map(ArmRecipe::of_setting).collect();
        };
        let named = |(field, is_for_evals)| {
            let value = arm.get(field).filter(|value| !value.is_null())?;
            Some(ArmRecipe::of_field(value, dir, self.multinode, is_for_evals))
        };
        [("srt-recipe", false), ("eval-srt-recipe", true)].into_iter().filter_map(named).collect()
    }
}

fn list(NonEmpty(values): NonEmpty<Count>) -> Concurrency {
    Concurrency::List(values.into_iter().map(|Count(value)| value).collect())
}

fn worker(fields: WorkerFields) -> Worker {
    Worker {
        count: fields.num_worker.unwrap_or(1),
        parallelism: Parallelism {
            tp: fields.tp.0,
            pp: or_one(fields.pp),
            dcp_size: or_one(fields.dcp_size),
            pcp_size: or_one(fields.pcp_size),
            ep: fields.ep.0,
            dp_attn: fields.dp_attn,
        },
        hardware: fields.hardware,
        additional_settings: fields.additional_settings,
        gpus_per_worker: given(fields.gpus_per_worker),
        dwdp_size: given(fields.dwdp_size),
        extra: Extra::default(),
    }
}

fn given(size: Option<Size>) -> Option<u32> {
    size.map(|Size(size)| size)
}

fn or_one(size: Option<Size>) -> u32 {
    given(size).unwrap_or(1)
}
