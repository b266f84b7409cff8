use std::fmt::Display;

use infx_config::Topology;
use infx_config::recipe::Role;
use infx_source::Diagnostic;

use crate::serving::{Fact, Group, Known};
use crate::snapshot::{Declared, LinkedArm};

rule! {
    /// A recipe deploys other workers, `tp`, `ep` or `dp-attn` than its arm declares.
    ///
    /// The recipe decides what runs. The arm decides how the result is labelled.
    ///
    /// Make the two agree. The recipe is read after `base`, override and zip selection, in its engine's terms:
    ///
    /// - vLLM and ATOM: expert parallelism spans `tp` x `dp` GPUs. The arm may count the data-parallel ranks in `tp` or
    ///   in `num-worker`; `gpu-mismatch` reports one that leaves them out.
    /// - SGLang: an all-to-all backend makes `ep` equal to `tp`.
    /// - The engine's `tp` may include the arm's `pcp-size`, and the arm's `ep` its pipeline stages.
    "recipe-topology", Error, Arm(check)
}

fn check(it: LinkedArm<'_>) -> Vec<Diagnostic> {
    let groups = it.jobs().filter(|_| it.entry.multinode).flat_map(|job| &job.groups);
    let compare = |group: &Group| it.declared(group.role).map(|declared| Comparison { it, declared }.with(group));
    let aggregated = groups.clone().filter_map(|group| lacks_decode_workers(it, group));
    aggregated.chain(groups.filter_map(compare).flatten()).collect()
}

/// `aggregated-decode` reports the decode workers of an aggregated entry.
fn lacks_decode_workers(it: LinkedArm<'_>, group: &Group) -> Option<Diagnostic> {
    let has_decode = matches!(&it.arm.topology, Topology::PrefillDecode { decode, .. } if decode.count > 0);
    let workers = group.workers.clone().filter(|_| group.role == Role::Aggregated && has_decode && it.entry.disagg)?;
    let finding = RULE.about(it.entry, workers.location, "the recipe is aggregated, but the arm has decode workers");
    Some(finding.with_related(it.locate(&["decode", "num-worker"]), "declared here"))
}

/// One group of an arm's workers.
struct Comparison<'a> {
    it: LinkedArm<'a>,
    declared: Declared<'a>,
}

impl Comparison<'_> {
    fn with(&self, Group { workers, server, .. }: &Group) -> Vec<Diagnostic> {
        let (count, shape) = (self.declared.workers, self.declared.parallelism);
        let replicas = server.replicas.as_ref().map(|ranks| ranks.value);
        let has_declared_tp = server.tp.as_ref().is_some_and(|tp| tp.value == shape.tp);
        let counts_ranks =
            |workers: u32| has_declared_tp && replicas.is_some_and(|it| workers.saturating_mul(it) == count);
        let workers = workers.clone().filter(|workers| workers.value != count && !counts_ranks(workers.value));

        let declared_tp = [shape.tp, shape.tp.saturating_mul(shape.pcp_size)];
        let is_other_tp =
            |tp: u32, ranks: u32| ![tp, tp.saturating_mul(ranks)].iter().any(|it| declared_tp.contains(it));
        let tp = server.tp.clone().filter(|tp| replicas.is_some_and(|ranks| is_other_tp(tp.value, ranks)));
        let ep = server
            .ep
            .clone()
            .filter(|ep| ![1, shape.pcp_size, shape.pp].iter().any(|it| ep.value.saturating_mul(*it) == shape.ep));
        let dp_attn = server.dp_attn.clone().filter(|dp_attn| dp_attn.value != shape.dp_attn);
        let findings = [
            self.differs("num-worker", workers, count),
            self.differs("tp", tp, shape.tp),
            self.differs("ep", ep, shape.ep),
            self.differs("dp-attn", dp_attn, shape.dp_attn),
        ];
        // The shape of workers that are not there says nothing.
        findings.into_iter().take(if count == 0 { 1 } else { 4 }).flatten().collect()
    }

    fn differs<T: Display>(&self, name: &str, deployed: Known<T>, declared: T) -> Option<Diagnostic> {
        let (Fact { value, location, .. }, field) = (deployed?, self.declared.field?);
        let message = format!("the recipe amounts to `{field}.{name}: {value}`, but the arm says {declared}");
        let finding = RULE.about(self.it.entry, location, message);
        let finding = finding.with_related(self.declared.locate(name), "results are labelled with this");
        Some(finding.with_help("correct whichever is wrong: the recipe is what runs"))
    }
}
