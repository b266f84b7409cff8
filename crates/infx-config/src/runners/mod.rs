//! `runners.yaml`: which machines stand behind each label, and what they have.

pub mod cluster;
mod fabric;
mod label;
mod rules;

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use infx_source::yaml::{Document, Node, Place};
use infx_source::{Diagnostic, Findings, Severity, Source};
use schemars::JsonSchema;
use serde::Deserialize;

use self::cluster::Cluster;
pub use self::label::Label;
use crate::names::{self, Name, NonEmpty};

/// The runners file.
#[derive(Clone, Debug, Default)]
pub struct Runners {
    labels: IndexMap<String, Vec<String>>,
    hardware: IndexMap<String, Hardware>,
    clusters: IndexMap<String, Cluster>,
    place: Option<Place>,
}

/// What one node of a cluster has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Hardware {
    /// Host memory that a job may use, in MiB.
    #[schemars(range(min = 1))]
    pub available_cpu_dram_mib: u64,
    /// GPUs in one node.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub gpus_per_node: u32,
}

/// The machines behind each runner label, and what they have.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "infx runners")]
pub(crate) struct RunnersFields {
    /// For each label that an entry's `runner` can name, the runners that carry it.
    labels: IndexMap<String, NonEmpty<Name>>,
    /// For each label, the facts that size DRAM offloading and count nodes. Until edition 2026-09.
    #[serde(default)]
    hardware: IndexMap<String, Hardware>,
    /// A record for each `cluster:` label, by the name after the colon. From edition 2026-11.
    #[serde(default)]
    clusters: IndexMap<String, Cluster>,
}

impl Runners {
    /// Reads a runners file on its own, in the edition that its content shows.
    pub fn parse(source: Source) -> Result<Self, Findings> {
        let document = Document::parse(source)?;
        let mut findings = Findings::new();
        Self::read(&document, document.root().get("clusters").is_some(), &mut findings).ok_or_else(|| findings.sorted())
    }

    /// `None` if it added an error to `findings`.
    pub(crate) fn read(document: &Document, has_clusters: bool, findings: &mut Findings) -> Option<Self> {
        let root = document.root();
        let mut found = tolerate_new_srt_keys(root, root.verify::<RunnersFields>());
        if has_clusters {
            found.extend(edition_error(root));
            root.get("clusters").into_iter().for_each(|_| rules::check(root, &mut found));
        }
        names::report_strays(root, &mut found);
        let fields = (!found.has_errors()).then(|| root.deserialize().map_err(|refused| found.extend(refused)).ok());
        findings.extend(found);
        let RunnersFields { labels, mut hardware, clusters } = fields??;
        let names = |NonEmpty(names): NonEmpty<Name>| names.into_iter().map(|Name(name)| name).collect();
        let labels = labels.into_iter().map(|(label, runners)| (label, names(runners))).collect();
        hardware.extend(clusters.iter().filter_map(|(id, cluster)| {
            let (available_cpu_dram_mib, gpus_per_node) = (cluster.available_cpu_dram_mib?, cluster.gpus_per_node);
            Some((label::of_cluster(id), Hardware { available_cpu_dram_mib, gpus_per_node }))
        }));
        Some(Self { labels, hardware, clusters, place: Some(root.place()) })
    }

    /// The labels, in the file's order.
    pub fn labels(&self) -> impl Iterator<Item = &str> + Clone {
        self.labels.keys().map(String::as_str)
    }

    /// The runners that carry a label. An unknown label has none.
    pub fn names(&self, label: &str) -> &[String] {
        self.labels.get(label).map_or(&[], Vec::as_slice)
    }

    /// The fleets of the runners that carry a label, in order and each once.
    ///
    /// A label that is not listed may be a runner's name, or be known to the CI server alone. It names its own fleet.
    pub fn fleets<'a>(&'a self, label: &'a str) -> Vec<&'a str> {
        match self.names(label) {
            [] => vec![Label::new(label).fleet()],
            names => Vec::from_iter(names.iter().map(|name| Label::new(name).fleet()).collect::<IndexSet<_>>()),
        }
    }

    /// A label's own hardware record, or what its cluster's record says.
    pub fn hardware(&self, label: &str) -> Option<Hardware> {
        self.hardware.get(label).copied()
    }

    /// GPUs per node: the one value that a label's clusters share, else its own record's, else the one value
    /// that all records of its [hardware](Label::hardware) share.
    pub fn gpus_per_node(&self, label: &str) -> Option<u32> {
        let of_clusters = self.clusters_behind(label).into_iter().map(|(_, cluster)| cluster.gpus_per_node);
        let is_relative = |other: &str| Label::new(other).hardware() == Label::new(label).hardware();
        let relatives = self.hardware.iter().filter(|(other, _)| is_relative(other));
        shared_value(of_clusters)
            .or_else(|| self.hardware(label).map(|own| own.gpus_per_node))
            .or_else(|| shared_value(relatives.map(|(_, hardware)| hardware.gpus_per_node)))
    }

    /// The cluster records with their ids, in the file's order. Only edition 2026-11 has any.
    pub fn clusters(&self) -> impl Iterator<Item = (&str, &Cluster)> + Clone {
        self.clusters.iter().map(|(id, cluster)| (id.as_str(), cluster))
    }

    /// The record with this id.
    pub fn cluster(&self, id: &str) -> Option<&Cluster> {
        self.clusters.get(id)
    }

    /// The fleets of a cluster's runners, in order and each once.
    pub fn cluster_fleets(&self, id: &str) -> Vec<&str> {
        let names = self.names(&label::of_cluster(id)).iter();
        Vec::from_iter(names.map(|name| Label::new(name).fleet()).collect::<IndexSet<_>>())
    }

    /// The cluster that a runner is in.
    pub fn cluster_of(&self, runner: &str) -> Option<(&str, &Cluster)> {
        let id = self.labels_of(runner).find_map(Label::cluster)?;
        Some((id, self.cluster(id)?))
    }

    /// The clusters that share a runner with a label, or the cluster of a runner that is named in its place.
    pub fn clusters_behind(&self, label: &str) -> Vec<(&str, &Cluster)> {
        if self.names(label).is_empty() {
            return Vec::from_iter(self.cluster_of(label));
        }
        let runners: HashSet<&String> = self.names(label).iter().collect();
        let has_one = |id: &str| self.names(&label::of_cluster(id)).iter().any(|name| runners.contains(name));
        self.clusters().filter(|(id, _)| has_one(id)).collect()
    }

    /// The partition that a runner submits to: its `partition:` label's if its cluster has several, else the default.
    pub fn partition_of(&self, runner: &str) -> Option<&str> {
        let slurm = &self.cluster_of(runner)?.1.slurm;
        let labelled = self.labels_of(runner).find_map(Label::partition).filter(|_| !slurm.partitions.is_empty());
        Some(labelled.unwrap_or(&slurm.partition))
    }

    fn labels_of<'a>(&'a self, runner: &str) -> impl Iterator<Item = Label<'a>> {
        let carried = self.labels.iter().filter(move |(_, names)| names.iter().any(|name| name == runner));
        carried.map(|(label, _)| Label::new(label))
    }

    /// The top of the file, unless it could not be read.
    pub fn place(&self) -> Option<&Place> {
        self.place.as_ref()
    }
}

fn shared_value(mut values: impl Iterator<Item = u32>) -> Option<u32> {
    values.next().filter(|first| values.all(|other| other == *first))
}

fn edition_error(root: Node<'_>) -> Option<Diagnostic> {
    match (root.entry("hardware"), root.get("clusters")) {
        (Some((key, _)), _) => Some(
            Diagnostic::error("edition", key.location(), "`hardware` is not in edition 2026-11")
                .with_help("move its facts into each cluster's record under `clusters`"),
        ),
        (None, None) => Some(
            Diagnostic::error("missing-field", root.location(), "missing field `clusters`")
                .with_help("add a record for each `cluster:` label"),
        ),
        (None, Some(_)) => None,
    }
}

/// Upstream adds keys to `srt-slurm` every few weeks, so an unknown one is only a warning.
fn tolerate_new_srt_keys(root: Node<'_>, findings: Findings) -> Findings {
    let clusters = root.get("clusters").into_iter().flat_map(Node::entries);
    let sections = clusters.filter_map(|(_, cluster)| cluster.find(&["slurm", "srt-slurm"]));
    let keys: HashSet<_> = sections.flat_map(Node::entries).map(|(key, _)| key.location().span()).collect();
    let graded = |mut found: Diagnostic| {
        if found.rule == "unknown-field" && keys.contains(&found.location.span()) {
            found.severity = Severity::Warning;
        }
        found
    };
    findings.into_iter().map(graded).collect()
}
