//! Running a leg: workers, then the router, the probe, the accuracy gate and the sweep.

use std::fs;
use std::time::Instant;

use super::client::Gate;
use super::model_path::Cached;
use super::outline::{gate_step, worker_check};
use super::output::{self, Point};
use super::plan::PdDriver;
use super::servers::Servers;
use super::{checkout, network};
use crate::drivers::scratch;
use crate::run::{Driver, Fault, Session, Stream, Verdict};
use crate::text::Text;

impl Driver for PdDriver {
    fn prepare(&self, session: &mut Session<'_>) -> Result<(), Fault> {
        self.scratch.create(session)?;
        if let Some(checkout) = &self.checkout {
            scratch::write(session, &checkout.script, checkout::SCRIPT)?;
            checkout.steps.iter().try_for_each(|step| session.require(step).map(drop))?;
        }
        if let Some((download, file)) = &self.data_set
            && let ended = session.run(download)?
            && !ended.succeeded()
        {
            let _ = fs::remove_file(session.fill(file)?);
            session.warn(format!("`{}` {ended}; the gate will fetch them itself", download.label));
        }
        Ok(())
    }

    fn run(&self, session: &mut Session<'_>) -> Result<(), Fault> {
        self.cached_models.iter().try_for_each(|model| self.find_revision(session, model))?;
        network::bind(session, self.interface.as_deref(), &self.ports())?;
        let mut servers = Servers::new(session.plan.results.join(&self.logs))?;
        session.begin_benchmark();
        let outcome = self.serve(session, &mut servers).and_then(|()| self.measure(session, &mut servers));
        if outcome.as_ref().is_err_and(|fault| !matches!(fault.verdict, Verdict::Cancelled | Verdict::Gate)) {
            servers.show_logs(session);
        }
        outcome
    }

    fn collect(&self, session: &mut Session<'_>) -> Result<(), Fault> {
        let model = session.fill(&self.model_path)?;
        // Listing the folder makes NFS drop a cached "no such file".
        let _ = fs::read_dir(session.fill(&self.scratch.folder)?).map(Iterator::count);
        for level in &self.sweep {
            let Ok(raw) = infx_source::read_source(session.fill(&level.raw_file)?) else { continue };
            match Point::read(raw.text(), level, &model) {
                Ok(point) => point.write(&session.plan.results.join(self.names.at(level.concurrency)))?,
                Err(why) => session.warn(format!("the output of `{}` is unusable: {why}", level.step.label)),
            }
        }
        Ok(())
    }
}

impl PdDriver {
    /// Workers with different weights would still answer, so every node must have the same revision.
    fn find_revision(&self, session: &mut Session<'_>, model: &Cached) -> Result<(), Fault> {
        let mut first = None;
        for node in 0..self.nodes() {
            let step = model.search(node);
            let ended = session.capture(&step)?;
            let found = session.require_success(&step, ended)?.stdout.trim().to_owned();
            let first = first.get_or_insert_with(|| found.clone());
            if *first != found {
                let name = session.nodes().get(node).cloned().unwrap_or_default();
                let message = format!("{name} has revision {found} of {}, and the first node {first}", model.id);
                return Err(Fault::of_nodes(vec![name], message));
            }
        }
        session.bind(model.revision.clone(), first.unwrap_or_default());
        Ok(())
    }

    /// The router registers its workers as it starts, so they must be up before it.
    fn serve(&self, session: &mut Session<'_>, servers: &mut Servers) -> Result<(), Fault> {
        self.servers.iter().try_for_each(|server| servers.start(session, server))?;
        let deadline = Instant::now() + self.startup_timeout;
        for engine in &self.engines {
            servers.wait(session, &worker_check(engine), deadline)?;
            session.progress(format!("{} is ready", engine.name));
        }
        servers.start(session, &self.router)?;
        servers.wait(session, &self.router_check(), Instant::now() + self.startup_timeout)?;
        let reply = servers.run(session, &self.probe)?;
        let reply = session.require_success(&self.probe, reply)?.stdout;
        if !reply.lines().chain([reply.as_str()]).any(output::generated_text) {
            return Err(Fault::benchmark(format!("the probe got no text: {:.200}", reply.trim())));
        }
        session.progress("the probe was answered");
        Ok(())
    }

    /// A failed point does not stop the others, but it fails the leg.
    fn measure(&self, session: &mut Session<'_>, servers: &mut Servers) -> Result<(), Fault> {
        self.gate.iter().try_for_each(|gate| self.pass_gate(session, servers, gate))?;
        let mut outcome = Ok(());
        for level in &self.sweep {
            session.progress(format!("measuring {}", level.step.label));
            let ended = servers.run(session, &level.step)?;
            ended.stdout.lines().for_each(|line| session.show(Stream::Stdout, line));
            outcome = outcome.and(session.require_success(&level.step, ended).map(drop));
        }
        // Half a sweep must not be run again on other nodes.
        outcome.map_err(|fault| Fault::new(fault.verdict, fault.message))
    }

    fn pass_gate(&self, session: &mut Session<'_>, servers: &mut Servers, gate: &Gate) -> Result<(), Fault> {
        let is_fetched =
            |file: &&Text| session.fill(file).is_ok_and(|file| fs::metadata(file).is_ok_and(|it| it.len() > 0));
        let step = gate_step(gate, self.data_set.as_ref().map(|(_, file)| file).filter(is_fetched));
        session.progress("running the accuracy gate");
        let ended = servers.run(session, &step)?;
        let failed = |message: String| Fault::new(Verdict::Gate, message + ", so the sweep was skipped");
        let output = session.require_success(&step, ended).map_err(|fault| match fault.verdict {
            Verdict::Benchmark => failed(fault.message),
            _ => fault,
        })?;
        let score = output::accuracy(&output.stdout, gate.method)
            .ok_or_else(|| failed("the accuracy gate printed no score".into()))?;
        session.note("accuracy", score.to_string());
        if score <= gate.threshold {
            return Err(failed(format!("accuracy {score} is not above {}", gate.threshold)));
        }
        session.progress(format!("accuracy {score} is above {}", gate.threshold));
        Ok(())
    }
}
