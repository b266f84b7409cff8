//! The rules about clusters that a schema cannot state.
//!
//! They read nodes rather than the records, so that they still run on a record with a wrong type.

use std::collections::{HashMap, HashSet};

use infx_source::suggest::{did_you_mean, excerpt};
use infx_source::yaml::{Node, Value};
use infx_source::{Diagnostic, Findings};

use super::fabric::Fabric;
use super::label::{self, Label};
use crate::names::is_normal_path;

pub(super) fn check(root: Node<'_>, findings: &mut Findings) {
    let mut rules = Rules { findings };
    let labels = Vec::from_iter(entries(root.get("labels")));
    rules.membership(&labels, root.get("clusters"));
    for (id, cluster) in entries(root.get("clusters")) {
        rules.fabric_references(cluster);
        let Some(slurm) = cluster.get("slurm") else { continue };
        rules.slurm(slurm);
        rules.partitions(id, slurm, &labels);
        rules.models(cluster, slurm);
        slurm.get("squash").into_iter().for_each(|squash| rules.squash(squash));
        slurm.get("srt-slurm").into_iter().for_each(|srt| rules.srt_slurm(srt, slurm));
    }
}

type Pair<'a> = (Node<'a>, Node<'a>);

fn entries(mapping: Option<Node<'_>>) -> impl Iterator<Item = Pair<'_>> {
    mapping.into_iter().flat_map(Node::entries)
}

fn values(mapping: Option<Node<'_>>) -> impl Iterator<Item = Node<'_>> {
    entries(mapping).map(|(_, value)| value)
}

fn items(list: Option<Node<'_>>) -> impl Iterator<Item = Node<'_>> {
    list.into_iter().flat_map(Node::items)
}

fn is(node: Option<Node<'_>>, text: &str) -> bool {
    node.is_some_and(|node| node.text() == text)
}

struct Rules<'a> {
    findings: &'a mut Findings,
}

impl Rules<'_> {
    fn error(&mut self, rule: &'static str, at: Node<'_>, message: String, help: impl Into<String>) {
        if self.findings.len() < Findings::LIMIT {
            self.findings.push(Diagnostic::error(rule, at.location(), message).with_help(help));
        }
    }

    /// Reports each string among `nodes` that is not of the form `wanted`.
    fn form<'a>(&mut self, nodes: impl IntoIterator<Item = Node<'a>>, wanted: &Form) {
        for node in nodes.into_iter().filter(|node| node.as_str().is_some_and(|text| !(wanted.holds)(text))) {
            self.error(
                "invalid-value",
                node,
                format!("`{}` is not {}", excerpt(node.text()), wanted.name),
                wanted.help,
            );
        }
    }

    /// `cluster:` labels and records pair off, and each runner is in exactly one cluster.
    fn membership(&mut self, labels: &[Pair<'_>], clusters: Option<Node<'_>>) {
        const RULE: &str = "cluster-label";
        let records: HashSet<&str> = entries(clusters).map(|(id, _)| id.text()).collect();
        let mut labelled = HashSet::new();
        let mut homes = HashMap::new();
        for (key, runners) in labels {
            let Some(id) = Label::new(key.text()).cluster() else { continue };
            labelled.insert(id);
            if !records.contains(id) {
                let message = format!("the label `{}` has no record under `clusters`", key.text());
                self.error(RULE, *key, message, format!("add `{id}:` there, or delete the label"));
            }
            for runner in runners.items() {
                if let Some(other) = homes.insert(runner.text(), id).filter(|other| *other != id) {
                    let message = format!("the runner `{}` is in the clusters `{other}` and `{id}`", runner.text());
                    self.error(RULE, runner, message, "keep it in one");
                }
            }
        }
        let mut unlabelled = entries(clusters).map(|(id, _)| id).filter(|id| !labelled.contains(id.text())).peekable();
        // A missing label leaves all its runners without a cluster, which needs no further errors.
        let explains_strays = unlabelled.peek().is_some();
        for id in unlabelled {
            let help = format!("list its runners under the label `{}`", label::of_cluster(id.text()));
            self.error(RULE, id, format!("the cluster `{}` has no label", id.text()), help);
        }
        for runner in labels.iter().flat_map(|(_, runners)| runners.items()).filter(|_| !explains_strays) {
            if homes.insert(runner.text(), "").is_none() {
                let message = format!("the runner `{}` is in no cluster", runner.text());
                self.error(RULE, runner, message, "list it under one `cluster:` label");
            }
        }
    }

    fn partitions(&mut self, id: Node<'_>, slurm: Node<'_>, labels: &[Pair<'_>]) {
        const RULE: &str = "cluster-partition";
        let listed = Vec::from_iter(items(slurm.get("partitions")).map(Node::text));
        if listed.is_empty() {
            return;
        }
        if let Some(default) = slurm.get("partition").filter(|default| !listed.contains(&default.text())) {
            let message = format!("the default partition `{}` is not in `partitions`", default.text());
            self.error(RULE, default, message, "add it to the list");
        }
        let mut partitions = HashMap::<&str, Vec<&str>>::new();
        for (name, runners) in labels.iter().filter_map(|(key, all)| Some((Label::new(key.text()).partition()?, all))) {
            runners.items().for_each(|runner| partitions.entry(runner.text()).or_default().push(name));
        }
        let own = labels.iter().filter(|(key, _)| Label::new(key.text()).cluster() == Some(id.text()));
        for runner in own.flat_map(|(_, runners)| runners.items()) {
            let fault = match partitions.get(runner.text()).map_or(&[][..], Vec::as_slice) {
                [only] if listed.contains(only) => continue,
                [only] => format!("is in the partition `{only}`, which its cluster does not list"),
                [] => "has no `partition:` label".to_owned(),
                _ => "has several `partition:` labels".to_owned(),
            };
            let help = format!("list it under exactly one of `partition:{}`", listed.join("`, `partition:"));
            self.error(RULE, runner, format!("the runner `{}` {fault}", runner.text()), help);
        }
    }

    fn slurm(&mut self, slurm: Node<'_>) {
        self.form(slurm.get("gres"), &GRES);
        self.form(items(slurm.get("srun-args")).chain(items(slurm.get("salloc-args"))), &OPTION);
        self.form(values(slurm.get("volumes")).filter_map(|volume| volume.get("path")), &HOST_PATH);
        let given = |name| slurm.entry(name).filter(|(_, value)| !value.is_null());
        if let (Some(_), Some((key, _))) = (given("cpus-per-task"), given("cpus-per-gpu")) {
            let message = "`cpus-per-task` and `cpus-per-gpu` are both set".to_owned();
            self.error("cluster-conflict", key, message, "keep one: Slurm refuses the two together");
        }
    }

    /// The volume that `name` names, if the cluster has it.
    fn volume<'a>(&mut self, name: Node<'_>, slurm: Node<'a>) -> Option<Node<'a>> {
        let found = slurm.find(&["volumes", name.text()]);
        if found.is_none() && !matches!(name.value(), Value::Null | Value::List | Value::Map) {
            let help = did_you_mean(name.text(), entries(slurm.get("volumes")).map(|(key, _)| key.text()));
            let help = help.unwrap_or_else(|| "add it under `slurm.volumes`".to_owned());
            self.error("cluster-volume", name, format!("the cluster has no volume `{}`", excerpt(name.text())), help);
        }
        found
    }

    fn models(&mut self, cluster: Node<'_>, slurm: Node<'_>) {
        for model in values(cluster.find(&["models", "entries"])) {
            model.get("root").and_then(|root| self.volume(root, slurm));
            self.form(model.get("dir"), &INNER_PATH);
        }
        if let Some(root) = cluster.find(&["models", "download-root"])
            && is(self.volume(root, slurm).and_then(|volume| volume.get("visibility")), "node-local")
        {
            let message = format!("`download-root` is `{}`, a node-local volume", root.text());
            self.error("cluster-volume", root, message, "name a shared volume, so that every node sees a download");
        }
    }

    fn squash(&mut self, squash: Node<'_>) {
        self.form(items(squash.get("import-step-args")), &OPTION);
        let frameworks = || values(squash.get("framework-dirs"));
        let by_prefix = frameworks().flat_map(|framework| values(framework.get("model-prefixes")));
        for place in [squash].into_iter().chain(frameworks()).chain(by_prefix).chain(values(squash.get("helper-dirs")))
        {
            self.form(place.get("dir"), &HOST_PATH);
            if let Some(import) = place.get("import").filter(|import| import.text() == "submit-host")
                && is(squash.get("visibility"), "node-local")
            {
                let message = "a `node-local` cache cannot be filled with `import: submit-host`".to_owned();
                self.error("cluster-conflict", import, message, "use `all-nodes`, or make the cache `shared`");
            }
        }
    }

    fn srt_slurm(&mut self, srt: Node<'_>, slurm: Node<'_>) {
        let keys = |name| entries(srt.get(name)).map(|(key, _)| key);
        self.form(srt.get("default-time-limit"), &TIME_LIMIT);
        self.form(
            ["outputs", "shared-run-root", "uv-cache-root"].into_iter().filter_map(|name| srt.get(name)),
            &HOST_PATH,
        );
        self.form(keys("mounts"), &HOST_PATH);
        self.form(keys("workspace-mounts").chain(srt.find(&["host-setup", "script"])), &INNER_PATH);
        self.form(values(srt.get("workspace-mounts")), &ABSOLUTE_PATH);
        self.form(values(srt.get("fabric")).flat_map(Node::items), &FABRIC_ITEM);
        for name in keys("volume-mounts").chain(keys("agentic-volume-mounts")) {
            self.volume(name, slurm);
        }
        let is_off = |flag: Option<Node<'_>>| flag.and_then(Node::as_bool) == Some(false);
        if let Some(source) = srt.find(&["cpu-power-exporter", "source"]).filter(|source| source.text() == "rapl")
            && (is_off(slurm.get("exclusive")) || is_off(srt.get("single-node-exclusive")))
        {
            let message = "`rapl` measures whole sockets, and jobs here may share a node".to_owned();
            self.error("cluster-conflict", source, message, "set both `exclusive` and `single-node-exclusive` to true");
        }
    }

    fn fabric_references(&mut self, cluster: Node<'_>) {
        let srt = cluster.find(&["slurm", "srt-slurm"]);
        // The schema has reported a fabric that cannot be read.
        let Ok(fabric) = srt.and_then(|srt| srt.get("fabric")).map_or(Ok(Fabric::default()), Node::deserialize) else {
            return;
        };
        let of_jobs = entries(cluster.get("env")).map(|variable| (variable, true));
        let of_setup = entries(srt.and_then(|srt| srt.find(&["host-setup", "env"]))).map(|variable| (variable, false));
        for ((name, value), is_exported) in of_jobs.chain(of_setup) {
            match fabric.resolve(value.text()) {
                Err(error) => {
                    self.error("fabric-reference", value, format!("`{}`: {error}", name.text()), error.help())
                }
                Ok(text) if is_exported && text.contains(',') => {
                    let message = format!("`{}` is `{}`, which has a comma", name.text(), excerpt(&text));
                    self.error(
                        "invalid-value",
                        value,
                        message,
                        "set it in the recipe: Slurm's `--export` splits at commas",
                    );
                }
                Ok(_) => {}
            }
        }
    }
}

/// A form that a string must have.
struct Form {
    holds: fn(&str) -> bool,
    name: &'static str,
    help: &'static str,
}

const HOST_PATH: Form =
    Form { holds: |path| path.starts_with(['/', '~']), name: "a host path", help: "start it with `/` or `~`" };

const ABSOLUTE_PATH: Form =
    Form { holds: |path| path.starts_with('/'), name: "an absolute path", help: "start it with `/`" };

const INNER_PATH: Form = Form {
    holds: |path| is_normal_path(path.trim_start_matches("./").trim_end_matches('/')) || path == ".",
    name: "a relative path that stays in its folder",
    help: "write it with no leading `/` and no `..`",
};

const OPTION: Form = Form {
    holds: |option| {
        let name = option.split('=').next().and_then(|name| name.strip_prefix("--")).unwrap_or_default();
        name.starts_with(char::is_alphanumeric) && !name.contains(char::is_whitespace)
    },
    name: "a long option",
    help: "write `--name` or `--name=value`",
};

const GRES: Form = Form {
    holds: |gres| gres.contains("{gpus}") && !gres.replace("{gpus}", "").contains(['{', '}']),
    name: "a `gres` with `{gpus}` as its only placeholder",
    help: "write it like `gpu:{gpus}`",
};

const TIME_LIMIT: Form = Form {
    holds: |limit| {
        let parts = Vec::from_iter(limit.split(':'));
        matches!(parts[..], [hours, minutes, seconds] if !hours.is_empty() && minutes.len() == 2 && seconds.len() == 2)
            && parts.concat().bytes().all(|digit| digit.is_ascii_digit())
    },
    name: "a time limit",
    help: "write `\"H:MM:SS\"`, in quotes",
};

const FABRIC_ITEM: Form = Form {
    holds: |item| !item.is_empty() && !item.contains(|letter: char| letter == ',' || letter.is_whitespace()),
    name: "one name",
    help: "write each name as its own item, with no comma or blank",
};
