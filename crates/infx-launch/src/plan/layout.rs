//! What surrounds the benchmark on its nodes: the workspace, the model, the port and the hooks.

use serde::Serialize;

use super::PlanError;
use super::planner::Planner;
use super::step::{FIND_MODEL, Place, Step, WORKSPACE};
use crate::profile::model::{self, Hook, HookPlace, Spread, Visible, items};
use crate::text::{Deferred, Text, argv, text};

/// Where Linux begins to hand out ports to clients.
pub(crate) const FIRST_EPHEMERAL_PORT: u16 = 32768;

/// How the workspace reaches the job.
#[derive(Clone, Debug)]
pub(crate) struct Transfer {
    /// The job's folder, as its node sees it.
    pub(crate) on_node: Text,
    /// The same, as the job sees it.
    pub(crate) in_container: Text,
    /// The node's folder that holds a copy, if one is made.
    pub(crate) scratch: Option<Text>,
}

impl Transfer {
    /// Make the folder, unpack a tar from stdin, note what is there; and write what has changed to stdout.
    pub(crate) fn copy_steps(&self) -> Option<[Step; 4]> {
        let (scratch, node) = (self.scratch.as_ref()?, Place::Node(0));
        Some([
            Step::new("make the scratch folder", node, argv!["mkdir", "-p", "--", &self.on_node]).in_folder("/"),
            Step::new("copy the workspace", node, argv!["tar", "-xzf", "-"]),
            Step::script("note the workspace's files", node, WORKSPACE, argv!["note", scratch]),
            Step::script("bring back new files", node, WORKSPACE, argv!["changes", scratch]),
        ])
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct PortRange {
    pub(crate) base: u16,
    pub(crate) range: u16,
    pub(crate) spread: Spread,
}

impl PortRange {
    /// Every port of the range, beginning with the job's or the runner's own.
    pub(crate) fn candidates(self, job_id: &str, runner_name: &str) -> impl Iterator<Item = u16> + use<> {
        let source = match self.spread {
            Spread::None => "",
            Spread::Job => job_id,
            Spread::Runner => runner_name,
        };
        let digits = &source[source.trim_end_matches(|character: char| character.is_ascii_digit()).len()..];
        let start = digits.parse::<u64>().unwrap_or(0) % u64::from(self.range);
        let all = self.base..self.base + self.range;
        all.clone().cycle().skip(usize::try_from(start).unwrap_or(0)).take(all.len())
    }

    /// Lists a node's sockets, which asks nothing of the servers that own them.
    pub(crate) fn probe(node: usize) -> Step {
        Step::new("list the ports in use", Place::Node(node), argv!["cat", "/proc/net/tcp", "/proc/net/tcp6"])
            .in_folder("/")
    }
}

/// The folders that may hold the model.
#[derive(Clone, Debug)]
pub(crate) struct ModelSearch {
    pub(crate) paths: Vec<String>,
    require: String,
    visible: Visible,
}

impl ModelSearch {
    /// A driver that submits its own job has no node yet. One is queued for only if there is something to decide.
    pub(crate) fn steps(&self, nodes: usize) -> Vec<Step> {
        let step = |place, paths: Vec<Text>| {
            Step::script("find the model", place, FIND_MODEL, [argv![&self.require], paths].concat())
        };
        let all = || self.paths.iter().map(Text::from).collect();
        match self.visible {
            Visible::Login => vec![step(Place::Login, all())],
            Visible::Node if nodes == 0 && (self.paths.len() > 1 || !self.require.is_empty()) => {
                vec![step(Place::OwnJob, all())]
            }
            // Every node must have it where the first one does.
            Visible::Node => (0..nodes)
                .map(|node| step(Place::Node(node), if node == 0 { all() } else { argv![Deferred::ModelPath] }))
                .collect(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Hooks {
    pub(crate) before: Vec<Step>,
    pub(crate) warm_up: Vec<Step>,
    pub(crate) after: Vec<Step>,
}

impl Planner<'_> {
    pub(super) fn transfer(&self, nodes: usize) -> Result<Transfer, PlanError> {
        let default = model::Workspace::default();
        let section = self.settings.workspace.as_ref().unwrap_or(&default);
        let mut scratch = None;
        if section.transfer == Some(model::Transfer::Copy) {
            if nodes != 1 {
                return Err(self.refuse(&["workspace", "transfer"], "only a single-node job's workspace can be copied"));
            }
            let parent = self.expand(section.scratch.as_deref().unwrap_or("/tmp"))?;
            if !parent.to_string().starts_with('/') {
                return Err(self.refuse(&["workspace", "scratch"], "the scratch folder needs an absolute path"));
            }
            scratch = Some(text![parent, "/infx-", Deferred::RunId]);
        }
        let on_node = scratch.as_ref().map_or_else(|| self.results.into(), |scratch| text![scratch, "/workspace"]);
        let in_container = if nodes == 0 || self.container_kind() == model::ContainerKind::None {
            on_node.clone()
        } else {
            self.expand(section.mount.as_deref().unwrap_or(super::variables::USUAL_MOUNT))?
        };
        Ok(Transfer { on_node, in_container, scratch })
    }

    pub(super) fn port_range(&self) -> Result<PortRange, PlanError> {
        let section = self.settings.port.as_ref();
        let base = section.and_then(|port| port.base).unwrap_or(8888);
        let room = FIRST_EPHEMERAL_PORT.saturating_sub(base);
        let range = section.and_then(|port| port.range).unwrap_or(room.min(1000));
        if range > room {
            let message = format!("{range} ports from {base} reach {FIRST_EPHEMERAL_PORT}, where clients take theirs");
            return Err(self.refuse(&["port", "range"], message));
        }
        Ok(PortRange { base, range, spread: section.and_then(|port| port.spread).unwrap_or_default() })
    }

    /// The model's folder, if the profile has `model.paths`.
    pub(crate) fn model_path(&self) -> Result<Option<Text>, PlanError> {
        Ok(Some(self.expand("{model_path:-}")?).filter(|path| !path.is_empty()))
    }

    pub(super) fn model_search(&self) -> Result<Option<ModelSearch>, PlanError> {
        let Some(model) = &self.settings.model else { return Ok(None) };
        let paths = self.literals(&model.paths)?;
        if let Some(path) = paths.iter().find(|path| !path.starts_with('/')) {
            return Err(self.refuse(&["model", "paths"], format!("`{path}` is not an absolute path")));
        }
        let (require, visible) =
            (self.optional(&model.require)?.unwrap_or_default(), model.visible.unwrap_or_default());
        Ok((!paths.is_empty()).then_some(ModelSearch { paths, require, visible }))
    }

    pub(super) fn hooks(&self, nodes: usize) -> Result<Hooks, PlanError> {
        let Some(hooks) = &self.settings.hooks else { return Ok(Hooks::default()) };
        Ok(Hooks {
            before: self.hook_steps("before", items(&hooks.before), HookPlace::Node, nodes)?,
            warm_up: self.hook_steps("warm_up", items(&hooks.warm_up), HookPlace::Container, nodes)?,
            after: self.hook_steps("after", items(&hooks.after), HookPlace::Node, nodes)?,
        })
    }

    fn hook_steps(&self, stage: &str, hooks: &[Hook], usual: HookPlace, nodes: usize) -> Result<Vec<Step>, PlanError> {
        let mut steps = Vec::new();
        for (hook, number) in hooks.iter().zip(1..) {
            let places: Vec<_> = match hook.on.unwrap_or(if nodes == 0 { HookPlace::Login } else { usual }) {
                HookPlace::Login => vec![Place::Login],
                HookPlace::Node => (0..nodes).map(Place::Node).collect(),
                HookPlace::Container => (0..nodes).map(Place::Container).collect(),
            };
            if places.is_empty() {
                return Err(
                    self.refuse(&["hooks", stage], "this driver submits its own job, so hooks run only on `login`")
                );
            }
            let argv = self.expand_all(&hook.run)?;
            steps.extend(
                places.into_iter().map(|place| Step::new(format!("{stage} hook {number}"), place, argv.clone())),
            );
        }
        Ok(steps)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runners_whole_number_spreads_its_port_and_the_range_wraps() {
        let ports = |runner| PortRange { base: 9000, range: 20, spread: Spread::Runner }.candidates("", runner);
        assert_eq!(
            (ports("r77_06").next(), ports("r77_16").next(), ports("desk").next()),
            (Some(9006), Some(9016), Some(9000))
        );
        assert_eq!(ports("r77_19").take(2).collect::<Vec<_>>(), [9019, 9000]);
        assert_eq!(ports("r77_39").count(), 20);
    }
}
