//! From steps to the commands that the launcher starts. A dry run and a real run both get theirs here.

use super::container::Container;
use super::step::{Command, Place, Step};
use super::{JobPlan, PortRange};
use crate::text::{Deferred, Text, argv, text};

impl JobPlan {
    /// A step, wrapped in the container engine and in `srun` as its place requires.
    pub(crate) fn command(&self, step: &Step) -> Command {
        let contained = matches!(step.place, Place::Container(_)) && !matches!(self.container, Container::None);
        let (node, usual_folder) = match step.place {
            Place::Login => (None, self.results.as_path().into()),
            Place::OwnJob => (Some(0), "/".into()),
            Place::Container(node) => (Some(node), self.transfer.in_container.clone()),
            Place::Node(node) => (Some(node), self.transfer.on_node.clone()),
        };
        let inner_folder = step.folder.clone().unwrap_or(usual_folder);
        let mut argv = match &self.container {
            Container::Docker(docker) if contained => {
                docker.run(step, &self.mounts, &inner_folder, self.variables.names())
            }
            _ => step.argv.clone(),
        };
        let mut folder = if contained { self.transfer.on_node.clone() } else { inner_folder.clone() };
        if let Some((slurm, node)) = self.scheduler.slurm().zip(node) {
            let pyxis = if contained { self.container.srun_options(&self.mounts, &inner_folder) } else { Vec::new() };
            argv = [slurm.step(node), argv![text!["--chdir=", folder]], pyxis, argv!["--"], argv].concat();
            folder = self.results.as_path().into();
        }
        let (purpose, env) = (step.label.clone(), step.env.iter().cloned().collect());
        Command { purpose, argv, env, folder, stdin: step.script.map(|script| script.name) }
    }

    /// Docker's own cache is asked first, and the registry only if that fails.
    pub(crate) fn pull_steps(&self) -> Vec<[Step; 2]> {
        let Container::Docker(docker) = &self.container else { return Vec::new() };
        let step = |label: &str, node, arguments| {
            Step::new(label, Place::Node(node), docker.command(arguments)).in_folder("/")
        };
        let steps = |node| {
            [
                step("look for the image", node, argv!["image", "inspect", "--format={{.Id}}", &docker.image]),
                step("pull the image if it is missing", node, argv!["pull", &docker.image]),
            ]
        };
        (0..self.driver.nodes).map(steps).collect()
    }

    pub(crate) fn import_steps(&self) -> Vec<Step> {
        self.imports.iter().flat_map(|import| import.steps(self.driver.nodes)).collect()
    }

    pub(crate) fn model_steps(&self) -> Vec<Step> {
        self.model.iter().flat_map(|model| model.steps(self.driver.nodes)).collect()
    }

    /// The commands of a run that meets no fault, in order.
    pub(crate) fn commands(&self) -> Vec<Command> {
        let is_early = |step: &Step| matches!(step.place, Place::Login | Place::OwnJob);
        let is_contained = |step: &Step| matches!(step.place, Place::Container(_));
        let (contained, bare): (Vec<_>, Vec<_>) = self.hooks.before.iter().cloned().partition(is_contained);
        let (early, on_nodes): (Vec<_>, Vec<_>) =
            [bare, self.model_steps(), self.import_steps()].concat().into_iter().partition(is_early);
        let (deferred, after): (Vec<_>, Vec<_>) = self.hooks.after.iter().cloned().partition(is_early);
        let mut copy = Vec::from_iter(self.transfer.copy_steps().into_iter().flatten());
        let bring_back = Vec::from_iter(copy.pop());
        let probe = Vec::from_iter((self.uses_slurm() && self.driver.nodes > 0).then(|| PortRange::probe(0)));
        let preparing = [copy, on_nodes, self.pull_steps().concat(), probe, contained, self.hooks.warm_up.clone()];
        let in_job = [preparing.concat(), self.driver.steps.clone(), after, bring_back].concat();

        let excluding = !self.exclusions.is_empty();
        let (slurm, nodes) = (self.scheduler.slurm(), self.driver.nodes);
        let mut commands = Vec::new();
        for step in early.into_iter().chain(self.driver.early_steps.clone()) {
            let own_job = slurm.filter(|_| step.place == Place::OwnJob).map(|slurm| slurm.own_job(excluding));
            commands.extend(self.inside(own_job, &[step]));
        }
        commands
            .extend(self.inside(slurm.filter(|_| nodes > 0).map(|slurm| slurm.allocation(nodes, excluding)), &in_job));
        commands.extend(self.inside(None, &deferred));
        commands
    }

    /// The steps' commands, between those that take and release an allocation, if they need one.
    fn inside(&self, allocation: Option<Vec<Text>>, steps: &[Step]) -> Vec<Command> {
        let release = allocation
            .as_ref()
            .map(|_| Step::new("release", Place::Login, argv!["scancel", "--quiet", Deferred::JobId]));
        let allocate = allocation.map(|argv| Step::new("allocate", Place::Login, argv));
        allocate.iter().chain(steps).chain(&release).map(|step| self.command(step)).collect()
    }
}
