//! Comparing a profile with the cluster, without queueing anything.

use std::path::Path;
use std::rc::Rc;

use infx_source::suggest::{counted, did_you_mean, quoted_list};
use infx_source::{Diagnostic, Findings, Location, Severity};

use crate::host::Host;
use crate::process::login::{CommandError, Login};
use crate::profile::Profile;
use crate::profile::merge::Merged;
use crate::profile::model::{self, ContainerKind, ImportOn, SchedulerKind, Settings, Visible, entries, items};
use crate::profile::template::{Piece, pieces};
use crate::profile::values::Span;
use crate::slurm::{self, Node, SlurmError};

/// Node states in which Slurm starts no job.
const UNUSABLE: [&str; 6] = ["down", "drain", "fail", "inval", "maint", "future"];

impl Profile {
    /// What this machine and its cluster contradict, in the profile alone and under each of its rules.
    ///
    /// Values that depend on a job, and paths that only compute nodes can see, are not checked.
    pub fn doctor(&self, host: &Host) -> Findings {
        let (login, mut findings) = (Login::new(host), Findings::new());
        let nodes = std::cell::OnceCell::new();
        let mut answers = std::collections::HashMap::new();
        let mut ask = |argv: Vec<String>| {
            answers.entry(argv).or_insert_with_key(|argv| login.output(login.command(argv)).map_err(Rc::new)).clone()
        };
        for rule in std::iter::once(None).chain(self.rules().into_iter().map(Some)) {
            match self.resolve(rule.as_slice()) {
                Ok((settings, merged)) => {
                    let (settings, merged, findings) = (&settings, &merged, &mut findings);
                    let mut checkup = Checkup { profile: self, host, settings, merged, ask: &mut ask, findings };
                    checkup.check(&|| nodes.get_or_init(|| slurm::nodes(&login)));
                }
                Err(more) => findings.extend(more),
            }
        }
        findings.sorted()
    }
}

/// The checks of one variant of the settings: the profile alone, or under one rule.
struct Checkup<'a> {
    profile: &'a Profile,
    host: &'a Host,
    settings: &'a Settings,
    merged: &'a Merged<'a>,
    ask: &'a mut dyn FnMut(Vec<String>) -> Result<String, Rc<CommandError>>,
    findings: &'a mut Findings,
}

impl Checkup<'_> {
    fn check<'n>(&mut self, nodes: &dyn Fn() -> &'n Result<Vec<Node>, SlurmError>) {
        let scheduler = self.settings.scheduler.as_ref().filter(|section| section.kind == Some(SchedulerKind::Slurm));
        if let Some(scheduler) = scheduler {
            match nodes() {
                Ok(nodes) => self.check_slurm(scheduler, nodes),
                Err(error) => return self.error("slurm-unreachable", &["scheduler", "kind"], error.to_string(), None),
            }
        }
        self.settings.container.iter().for_each(|container| self.check_container(container, scheduler.is_none()));
        self.check_paths(scheduler.is_none());
    }

    fn check_slurm(&mut self, scheduler: &model::Scheduler, all: &[Node]) {
        let excluded = self.check_exclusions(all);
        let wanted = match scheduler.partition.as_deref().map(|partition| self.known(partition)) {
            Some(None) => return,
            name => name.flatten().filter(|name| !name.is_empty()),
        };
        let is_wanted = |node: &&Node| match &wanted {
            Some(names) => names.split(',').any(|name| name == node.partition),
            None => node.is_default_partition,
        };
        let nodes: Vec<_> = all.iter().filter(is_wanted).collect();
        let route = ["scheduler", "partition"];
        let Some(first) = nodes.first() else {
            let partitions: indexmap::IndexSet<_> = all.iter().map(|node| node.partition.as_str()).collect();
            let name = wanted.as_deref().unwrap_or("by default");
            let help =
                did_you_mean(name, partitions.iter().copied()).or(Some(format!("it has {}", quoted_list(partitions))));
            return self.error("unknown-partition", &route, format!("Slurm has no partition `{name}`"), help);
        };
        if first.partition_state != "up" {
            self.error(
                "partition-closed",
                &route,
                format!("partition `{}` is {}", first.partition, first.partition_state),
                None,
            );
        }
        if let Some((time, limit)) = scheduler.time.zip(first.time_limit).filter(|(time, limit)| time.0 > *limit) {
            let message = format!("{time} is above the limit of {} in partition `{}`", Span(limit), first.partition);
            self.error(
                "time-limit",
                &["scheduler", "time"],
                message,
                Some("Slurm would queue the job for ever".into()),
            );
        }
        self.check_gpus(scheduler, &nodes);
        self.check_usable(&nodes, &excluded);
        self.check_accounting(scheduler, &first.partition);
    }

    /// Returns the nodes that are excluded today.
    fn check_exclusions(&mut self, all: &[Node]) -> Vec<String> {
        let mut excluded = Vec::new();
        for (entry, written) in items(&self.settings.exclude).iter().zip(self.merged.exclusions()) {
            let mut warn = |rule, message| {
                self.findings.push(
                    Diagnostic::warning(rule, written.location(), message).with_help("remove it from the profile"),
                );
            };
            let unknown: Vec<_> =
                entry.nodes.0.iter().filter(|name| all.iter().all(|node| node.name != **name)).collect();
            if !unknown.is_empty() {
                warn("unknown-node", format!("Slurm knows no node {}", quoted_list(unknown)));
            }
            match entry.until.filter(|until| until.0 < self.host.today) {
                Some(until) => warn("exclusion-expired", format!("this exclusion ended on {}", until.0)),
                None => excluded.extend_from_slice(&entry.nodes.0),
            }
        }
        excluded
    }

    fn check_gpus(&mut self, scheduler: &model::Scheduler, nodes: &[&Node]) {
        // `gpu:h100:8(S:0-1)` is the resource `gpu:h100`, eight times.
        let resources = || {
            nodes
                .iter()
                .flat_map(|node| node.gres.split(','))
                .filter_map(|gres| gres.split('(').next()?.rsplit_once(':'))
        };
        let asked = scheduler.gres.as_deref().and_then(|gres| self.known(gres.split(',').next()?.rsplit_once(':')?.0));
        if let Some(asked) =
            asked.filter(|asked| !resources().any(|(name, _)| name == asked || name.split(':').next() == Some(asked)))
        {
            let offered: indexmap::IndexSet<_> = nodes.iter().map(|node| node.gres.as_str()).collect();
            let help = format!("its nodes offer {}", quoted_list(offered));
            self.error(
                "unknown-gres",
                &["scheduler", "gres"],
                format!("no node of the partition has `{asked}`"),
                Some(help),
            );
        }
        let most = resources()
            .filter(|(name, _)| name.starts_with("gpu"))
            .filter_map(|(_, count)| count.parse::<u32>().ok())
            .max();
        let stated = self.settings.hardware.as_ref().and_then(|hardware| hardware.gpus_per_node);
        if let Some((stated, most)) = stated.zip(most).filter(|(stated, most)| stated != most) {
            let severity = if stated > most { Severity::Error } else { Severity::Warning };
            let message = format!("the profile says {stated} GPUs a node, and Slurm says {most}");
            self.findings.push(Diagnostic::new(
                severity,
                "gpu-count",
                self.place(&["hardware", "gpus_per_node"]),
                message,
            ));
        }
    }

    fn check_usable(&mut self, nodes: &[&Node], excluded: &[String]) {
        let is_out =
            |node: &&Node| node.state.ends_with('*') || UNUSABLE.iter().any(|state| node.state.starts_with(state));
        let (out, usable): (Vec<_>, Vec<_>) =
            nodes.iter().copied().filter(|node| !excluded.contains(&node.name)).partition(is_out);
        let route = ["scheduler", "partition"];
        for node in out {
            let message = format!("node {} is {}: {}", node.name, node.state, node.reason);
            self.findings.push(Diagnostic::note("node-out", self.place(&route), message));
        }
        if usable.is_empty() {
            let message =
                format!("none of the partition's {} is both in service and allowed", counted(nodes.len(), "node"));
            self.error("no-usable-node", &route, message, None);
        }
    }

    /// Only the controller knows which accounts and QOS a user may name. `--test-only` submits nothing.
    fn check_accounting(&mut self, scheduler: &model::Scheduler, partition: &str) {
        let mut argv = ["sbatch", "--test-only", "--wrap=true", "--time=1"].map(str::to_owned).to_vec();
        argv.push(format!("--partition={partition}"));
        for (name, value) in [("account", &scheduler.account), ("qos", &scheduler.qos)] {
            match value.as_deref().map(|value| self.known(value)) {
                Some(None) => return,
                value => argv
                    .extend(value.flatten().filter(|value| !value.is_empty()).map(|value| format!("--{name}={value}"))),
            }
        }
        let Some(error) = (self.ask)(argv).err().map(|error| error.to_string()) else { return };
        // The trial asks for no GPU, which some sites refuse, so another cause may not touch a real job.
        let key = ["account", "qos"].into_iter().find(|key| error.contains(&format!("Invalid {key}")));
        let severity = if key.is_some() { Severity::Error } else { Severity::Warning };
        let place = self.place(&["scheduler", key.unwrap_or("partition")]);
        self.findings.push(Diagnostic::new(severity, "submission-refused", place, error));
    }

    fn check_container(&mut self, container: &model::Container, is_local: bool) {
        let route = ["container", "kind"];
        match container.kind.unwrap_or_default() {
            kind @ (ContainerKind::Docker | ContainerKind::Podman) if is_local => {
                let usual = vec![if kind == ContainerKind::Docker { "docker" } else { "podman" }.to_owned()];
                let stated =
                    container.command.as_ref().map(|words| words.iter().map(|word| self.known(word)).collect());
                let Some(engine) = stated.unwrap_or(Some(usual)) else { return };
                if let Err(error) = (self.ask)([engine, vec!["ps".into(), "--quiet".into()]].concat()) {
                    self.error("engine-unreachable", &route, error.to_string(), None);
                }
            }
            ContainerKind::Pyxis => {
                if !(self.ask)(vec!["srun".into(), "--help".into()])
                    .is_ok_and(|help| help.contains("--container-image"))
                {
                    self.error(
                        "pyxis-missing",
                        &route,
                        "srun has no `--container-image`, so pyxis is not installed".into(),
                        None,
                    );
                }
                if container.cache.as_ref().is_some_and(|cache| cache.import_on == Some(ImportOn::Login)) {
                    ["enroot", "unsquashfs", "flock"].into_iter().for_each(|program| self.check_importer(program));
                }
            }
            _ => {}
        }
    }

    fn check_importer(&mut self, program: &str) {
        if !self.host.has_program(program) {
            let message = format!("an import on this machine needs `{program}`, which is not on PATH");
            self.error("program-missing", &["container", "cache", "import_on"], message, None);
        }
    }

    fn check_paths(&mut self, is_local: bool) {
        let is_missing =
            |path: &str| self.known(path).filter(|path| path.starts_with('/') && !Path::new(path).exists());
        let mut missing = Vec::new();
        for (target, mount) in entries(&self.settings.mounts).filter(|_| is_local) {
            let (model::Mount::Path(source) | model::Mount::Detailed { from: source, .. }) = mount;
            missing.extend(is_missing(source).map(|path| (self.place(&["mounts", target]), path)));
        }
        if let Some(model) =
            self.settings.model.as_ref().filter(|model| is_local || model.visible == Some(Visible::Login))
        {
            let all: Option<Vec<_>> = items(&model.paths).iter().map(|path| is_missing(path)).collect();
            missing.extend(
                all.filter(|all| !all.is_empty()).map(|all| (self.place(&["model", "paths"]), all.join(" or "))),
            );
        }
        let warning = |(place, path)| Diagnostic::warning("path-missing", place, format!("this machine has no {path}"));
        self.findings.extend(missing.into_iter().map(warning));
    }

    /// A template's value, if it has one without a job.
    fn known(&self, template: &str) -> Option<String> {
        let value = |piece| match piece {
            Piece::Literal(text) => Some(text.to_owned()),
            Piece::Placeholder { name: "user", .. } => Some(self.host.user()),
            Piece::Placeholder { name: "home", .. } => self.host.variable("HOME").map(str::to_owned),
            Piece::Placeholder { name, default } => match entries(&self.settings.vars).find(|(var, _)| var.0 == name) {
                Some((_, value)) => (!value.contains('{')).then(|| value.to_string()),
                None => default.map(|default| self.host.variable(name).unwrap_or(default).to_owned()),
            },
        };
        pieces(template).into_iter().map(value).collect()
    }

    fn place(&self, route: &[&str]) -> Location {
        self.merged.nearest(route).unwrap_or_else(|| self.profile.location())
    }

    fn error(&mut self, rule: &'static str, route: &[&str], message: String, help: Option<String>) {
        self.findings.push(Diagnostic::error(rule, self.place(route), message).with_optional_help(help));
    }
}
