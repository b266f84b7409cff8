//! What happens before the benchmark: hooks, the model, the image and the port.

use std::collections::HashSet;
use std::net::{Ipv4Addr, TcpListener, UdpSocket};

use super::{Fault, Session, Verdict};
use crate::plan::PortRange;
use crate::plan::step::{Place, Step};
use crate::text::Deferred;

/// How `import-image.sh` says that the profile is wrong.
const IMPORT_MISCONFIGURED: i32 = 3;

impl Session<'_> {
    /// All that needs no GPU.
    pub(super) fn prepare_before_queueing(&mut self) -> Result<(), Fault> {
        // Hooks run before the search, and a lone path may need none.
        if let Some(first) = self.plan.model.as_ref().and_then(|model| model.paths.first()) {
            self.bind(Deferred::ModelPath, first);
        }
        self.prepare(|place| matches!(place, Place::Login | Place::OwnJob))
    }

    pub(super) fn prepare_nodes(&mut self) -> Result<(), Fault> {
        let plan = self.plan;
        if plan.driver.nodes > 0 {
            self.copy_workspace()?;
            self.prepare(|place| matches!(place, Place::Node(_)))?;
            for [inspect, pull] in plan.pull_steps() {
                if !self.capture(&inspect)?.succeeded() {
                    self.require(&pull)?;
                }
            }
            let job_id = self.fill(&Deferred::JobId.into())?;
            let port = self.free_port(0, plan.port.candidates(&job_id, &plan.runner_name))?;
            self.attempt().port = Some(port);
            self.bind(Deferred::Port, port.to_string());
            self.prepare(|place| matches!(place, Place::Container(_)))?;
        }
        plan.hooks.warm_up.iter().for_each(|step| self.run_optional(step));
        self.check()
    }

    /// The hooks, model searches and imports of some places.
    fn prepare(&mut self, is_due: fn(Place) -> bool) -> Result<(), Fault> {
        let plan = self.plan;
        for hook in plan.hooks.before.iter().filter(|step| is_due(step.place)) {
            self.require(hook).map_err(|fault| self.as_config_fault_if_local(hook, fault))?;
        }
        for search in plan.model_steps().iter().filter(|step| is_due(step.place)) {
            self.in_place(search, Self::find_model)?;
        }
        let imports = plan.import_steps();
        imports.iter().filter(|step| is_due(step.place)).try_for_each(|step| self.in_place(step, Self::import))
    }

    /// Does `work` for a step, within a short allocation if the step has a job of its own.
    fn in_place(&mut self, step: &Step, work: fn(&mut Self, &Step) -> Result<(), Fault>) -> Result<(), Fault> {
        let Some(slurm) = self.plan.scheduler.slurm().filter(|_| step.place == Place::OwnJob) else {
            return work(self, step);
        };
        self.allocate(slurm.own_job(!self.excluded.is_empty()))?;
        work(self, step)?;
        self.release(|_| true);
        (self.attempt().job_id, self.attempt().nodes) = (None, Vec::new());
        self.values.remove(&Deferred::JobId);
        Ok(())
    }

    /// What fails off the compute nodes would fail again, so it is the config that needs a look.
    fn as_config_fault_if_local(&self, step: &Step, fault: Fault) -> Fault {
        let is_here = step.place == Place::Login || !self.plan.uses_slurm();
        if is_here && fault.verdict == Verdict::Infrastructure { Fault::config(fault.message) } else { fault }
    }

    fn find_model(&mut self, search: &Step) -> Result<(), Fault> {
        let ended = self.watch(search, Default::default(), true, &mut |session, stream, line| {
            session.progress(if stream == super::Stream::Stdout {
                format!("the model is in {line}")
            } else {
                line.into()
            });
        })?;
        let found =
            self.require_success(search, ended).map_err(|fault| self.as_config_fault_if_local(search, fault))?;
        let path = found.stdout.lines().last().unwrap_or_default();
        self.attempt().model_path = Some(path.to_owned());
        self.bind(Deferred::ModelPath, path);
        Ok(())
    }

    fn import(&mut self, step: &Step) -> Result<(), Fault> {
        let ended = self.run(step)?;
        if ended.code == IMPORT_MISCONFIGURED {
            return Err(Fault::config(format!("`{}` {ended}", step.label)));
        }
        self.require_success(step, ended).map(drop)
    }

    /// The first of `candidates` that is free on a node, and that no other launch has been promised.
    pub(crate) fn free_port(&mut self, node: usize, candidates: impl Iterator<Item = u16>) -> Result<u16, Fault> {
        let slurm = self.plan.scheduler.slurm();
        let listening = if slurm.is_some() { Some(self.listening_ports(node)?) } else { None };
        let is_free = |port| match &listening {
            Some(listening) => !listening.contains(&port),
            None => TcpListener::bind((Ipv4Addr::UNSPECIFIED, port)).is_ok(),
        };
        let mut candidates = candidates.peekable();
        let wanted = candidates.peek().copied().unwrap_or_default();
        let is_exclusive = slurm.is_some_and(|slurm| slurm.exclusive);
        for port in candidates {
            let reservation = if is_exclusive { None } else { reserve(port, is_free) };
            if reservation.is_some() || (is_exclusive && is_free(port)) {
                self.reserved_ports.extend(reservation);
                if port != wanted {
                    self.progress(format!("port {wanted} is taken; using {port}"));
                }
                return Ok(port);
            }
        }
        let node = self.nodes().get(node).cloned().unwrap_or_default();
        Err(Fault::of_nodes(vec![node.clone()], format!("no port of the range is free on {node}")))
    }

    fn listening_ports(&mut self, node: usize) -> Result<HashSet<u16>, Fault> {
        let probe = PortRange::probe(node);
        let ended = self.capture(&probe)?;
        // It fails on a node without IPv6, and has still listed the rest.
        if ended.stdout.is_empty() {
            return Err(self.classify_failure(&probe, &ended));
        }
        Ok(ended.stdout.lines().filter_map(listening_port).collect())
    }
}

/// A server takes minutes to listen, and until then its port looks free to other launches. Holding the UDP port
/// of that number tells them, leaves the TCP port alone, and ends with this process.
///
/// The reservation comes first, because `is_free` may bind the port just as another launch's server tries to.
fn reserve(port: u16, is_free: impl FnOnce(u16) -> bool) -> Option<UdpSocket> {
    UdpSocket::bind((Ipv4Addr::LOCALHOST, port)).ok().filter(|_| is_free(port))
}

/// The port in a line of `/proc/net/tcp`, if its socket listens.
fn listening_port(line: &str) -> Option<u16> {
    let [_, local, _, state] = *line.split_whitespace().take(4).collect::<Vec<_>>() else { return None };
    u16::from_str_radix(local.rsplit(':').next()?, 16).ok().filter(|_| state == "0A")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_that_another_launch_has_reserved_is_never_probed() {
        let theirs = reserve(0, |_| true).unwrap();
        let mut was_probed = false;
        let ours = reserve(theirs.local_addr().unwrap().port(), |_| {
            was_probed = true;
            true
        });
        assert!(ours.is_none() && !was_probed);
    }
}
