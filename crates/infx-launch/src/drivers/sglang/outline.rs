//! A leg's steps in order, as its plan shows them and its run takes them.

use super::checkout::PACKAGE;
use super::client::{Gate, health_check};
use super::engine::{Engine, Port};
use super::plan::PdDriver;
use crate::plan::driver::Outline;
use crate::plan::step::{Place, Step};
use crate::text::{Text, argv};

impl PdDriver {
    pub(super) fn outline(&self) -> Outline {
        let staging = self.checkout.iter().flat_map(|checkout| &checkout.steps);
        Outline {
            kind: "sglang-pd",
            nodes: self.nodes(),
            script: Some(self.recipe.clone()),
            details: self.details(),
            early_steps: staging.chain(self.data_set.iter().map(|(download, _)| download)).cloned().collect(),
            steps: self.steps(),
            sources: self.checkout.iter().map(|_| PACKAGE).collect(),
            inputs: Vec::new(),
        }
    }

    fn details(&self) -> Vec<(String, Text)> {
        let port = |port: &Port| {
            format!("{{{}}} is the first free port from {} on node {}", port.value, port.wanted, port.node)
        };
        let ports: Vec<_> = self.ports().into_iter().map(port).collect();
        let runtime = if self.checkout.is_some() { "the checkout's SGLang" } else { "the image's SGLang" };
        let gate = self.gate.as_ref().map_or("none".into(), |gate| format!("accuracy above {}", gate.threshold));
        let details =
            [("Runtime", runtime.into()), ("Gate", gate), ("Ports", ports.join("\n")), ("Logs", self.logs.clone())];
        details.into_iter().map(|(name, value)| (name.to_owned(), value.into())).collect()
    }

    fn steps(&self) -> Vec<Step> {
        let ask = |interface| self.engines.iter().map(move |engine| interface_step(engine.nodes.start, interface));
        let searches = self.cached_models.iter().flat_map(|model| (0..self.nodes()).map(|node| model.search(node)));
        let mut steps: Vec<_> = searches.chain(self.interface.as_deref().into_iter().flat_map(ask)).collect();
        steps.extend(self.servers.iter().cloned().chain(self.engines.iter().map(worker_check)));
        steps.extend([self.router.clone(), self.router_check(), self.probe.clone()]);
        steps.extend(self.gate.iter().map(|gate| gate_step(gate, self.data_set.as_ref().map(|(_, file)| file))));
        steps.extend(self.sweep.iter().map(|level| level.step.clone()));
        steps
    }

    pub(super) fn nodes(&self) -> usize {
        self.engines.last().map_or(0, |engine| engine.nodes.end)
    }

    pub(super) fn ports(&self) -> Vec<&Port> {
        self.engines.iter().flat_map(Engine::ports).chain([&self.router_port, &self.metrics_port]).collect()
    }

    pub(super) fn router_check(&self) -> Step {
        health_check("the router", &self.router_url)
    }
}

/// Asks a node for the address of one of its interfaces.
pub(super) fn interface_step(node: usize, interface: &str) -> Step {
    let argv = argv!["ip", "-4", "-oneline", "address", "show", "dev", interface];
    Step::new(format!("find the address of node {node}"), Place::Node(node), argv).in_folder("/")
}

pub(super) fn worker_check(engine: &Engine) -> Step {
    health_check(&engine.name, &engine.url())
}

pub(super) fn gate_step(gate: &Gate, data_set: Option<&Text>) -> Step {
    let mut step = gate.step.clone();
    step.argv.extend(data_set.into_iter().flat_map(|file| argv!["--data-path", file]));
    step
}
