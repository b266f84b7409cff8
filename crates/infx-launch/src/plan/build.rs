//! The order in which a plan is made, and the checks that span its parts.

use std::time::Duration;

use infx_source::{Diagnostic, Findings, WorkTree};

use super::container::{Container, Mount};
use super::driver::Outline;
use super::planner::Planner;
use super::scheduler::Scheduler;
use super::show::{AppliedRule, Setting};
use super::{ImageChoice, JobPlan, ModelSearch, PlanError, Request, Transfer};
use crate::job::Expected;
use crate::profile::Rule;
use crate::profile::driver::DriverSection;
use crate::profile::model::{ContainerKind, SchedulerKind};
use crate::profile::values::Span;

const USUAL_RESULT_WAIT: Duration = Duration::from_secs(60);

/// Plans the driver's part of a job, and returns its outline with whatever will run it.
pub(crate) type PlanDriver<D> = fn(&mut Planner<'_>, &DriverSection) -> Result<(Outline, D), PlanError>;

pub(crate) fn build<D>(request: &Request<'_>, plan_driver: PlanDriver<D>) -> Result<(JobPlan, D), PlanError> {
    let Request { job, profile, host, workspace, .. } = *request;
    let job = &*job.with_leg_options(|name| host.variable(name));
    let profile = &*profile.for_job(job)?;
    let own_image = || ImageChoice { name: job.image().to_owned(), reason: "the job's IMAGE".into() };
    let image = request.image.clone().unwrap_or_else(own_image);
    let mut rules = profile.rules();
    rules.retain(|rule| rule.matches(job, &image.name));
    refuse_if_rejected(&rules, profile.name())?;
    let (settings, merged) = profile.resolve(&rules)?;
    let on_disk = WorkTree::new(workspace);
    let mut planner = Planner {
        job,
        host,
        profile,
        settings: &settings,
        merged: &merged,
        files: request.files.unwrap_or(&on_disk),
        workspace,
        results: request.results.unwrap_or(workspace),
        image_is_forced: request.image.is_some(),
        image,
        expected: job.expected(),
        imports: Vec::new(),
        mounts: Vec::new(),
        variables: Vec::new(),
        collect: Vec::new(),
        avoid: request.avoid.clone(),
        exclusive: None,
        container_args: Vec::new(),
        warnings: Vec::new(),
    };
    let declared = planner.declared_secrets();
    planner.check_folders()?;
    planner.check_kinds()?;
    let default = DriverSection::default();
    let section = settings.driver.as_ref().unwrap_or(&default);
    let (outline, driver) = plan_driver(&mut planner, section)?;
    planner.plan_collection(section)?;
    let plan = planner.finish(outline, &rules)?;
    match host.named_secrets(&declared).find(|(_, value)| plan.shows(value)) {
        Some((name, _)) => Err(PlanError::Refused(format!(
            "an argument or a setting holds the value of the secret {name}; remove it, as the job gets that variable"
        ))),
        None => Ok((plan, driver)),
    }
}

fn refuse_if_rejected(rules: &[Rule<'_>], fleet: &str) -> Result<(), Findings> {
    let Some((rule, message)) = rules.iter().find_map(|rule| Some((rule, rule.content.reject.as_ref()?))) else {
        return Ok(());
    };
    let error = Diagnostic::error("job-rejected", rule.location(), format!("{fleet} refuses this job: {message}"));
    Err(error.with_optional_help(rule.content.reason.clone()).into())
}

impl Planner<'_> {
    fn check_folders(&self) -> Result<(), PlanError> {
        match [self.workspace, self.results].iter().find(|path| !path.is_absolute() || path.to_str().is_none()) {
            Some(path) => Err(PlanError::Refused(format!("{} is not an absolute path in UTF-8", path.display()))),
            None => Ok(()),
        }
    }

    fn finish(mut self, driver: Outline, rules: &[Rule<'_>]) -> Result<JobPlan, PlanError> {
        let nodes = driver.nodes;
        self.expected.check_name_length()?;
        let scheduler = self.scheduler(nodes > 0)?;
        let container = self.container()?;
        self.check_fit(&scheduler, &container)?;
        let transfer = self.transfer(nodes)?;
        let model = self.model_search()?;
        let variables = self.job_variables(&transfer.in_container, nodes > 0)?;
        for (name, variable) in variables.needing_an_allocation().filter(|_| nodes == 0) {
            self.warnings
                .push(format!("{}: {name} is left unset, as this driver submits its own job", variable.origin));
        }
        let contained = nodes > 0 && !matches!(container, Container::None);
        let mounts = if contained { self.all_mounts(&transfer, model.as_ref())? } else { Vec::new() };
        let spaced = mounts.iter().map(|mount| mount.argument().to_string()).find(|mount| mount.contains(' '));
        if let Some(mount) = spaced.filter(|_| matches!(container, Container::Pyxis { .. })) {
            self.warnings.push(format!("the mount {mount} has a space, which needs pyxis 0.24 or later"));
        }
        Ok(JobPlan {
            fleet: self.profile.name().to_owned(),
            runner_name: self.job.runner_name().to_owned(),
            result_filename: self.job.result_filename().to_owned(),
            workspace: self.workspace.to_owned(),
            results: self.results.to_owned(),
            exclusions: [self.exclusions(), self.avoid.clone()].concat(),
            mounts,
            variables,
            port: self.port_range()?,
            hooks: self.hooks(nodes)?,
            result_wait: self.result_wait(scheduler.slurm().is_some() && transfer.scratch.is_none()),
            expected: self.expected_results(),
            targets: self.job.targets().clone(),
            rules: rules.iter().map(AppliedRule::of).collect(),
            settings: Setting::all(self.merged),
            scheduler,
            container,
            transfer,
            model,
            driver,
            image: self.image,
            imports: self.imports,
            collect: self.collect,
            warnings: self.warnings,
        })
    }

    /// A key that a section's kind does not read is a mistake, unless it was written for another layer's kind.
    fn check_kinds(&mut self) -> Result<(), PlanError> {
        let settings = self.settings;
        let is_local = settings.scheduler.as_ref().is_none_or(|section| section.kind != Some(SchedulerKind::Slurm));
        let container_keys = match self.container_kind() {
            ContainerKind::None => "",
            ContainerKind::Docker | ContainerKind::Podman => "command forward args",
            ContainerKind::Pyxis => "args home root writable name cache",
        };
        let driver_keys = settings.driver.as_ref().and_then(|section| section.kind).unwrap_or_default().keys();
        let sections = [("container", container_keys), ("driver", driver_keys)];
        for (section, known) in sections.into_iter().chain(is_local.then_some(("scheduler", "time"))) {
            let kind = self.merged.key(&[section, "kind"]);
            for (name, key) in self.merged.keys_of(section) {
                if name == "kind" || known.split(' ').any(|known| known == name) {
                    continue;
                }
                let message = format!("`{name}` does not apply to this `kind` of {section}");
                if kind.is_none_or(|kind| kind.shares_a_layer_with(key)) {
                    return Err(self.refuse(&[section, name], message));
                }
                self.warnings.push(format!("{}: {message}", key.origin()));
            }
        }
        Ok(())
    }

    fn check_fit(&self, scheduler: &Scheduler, container: &Container) -> Result<(), PlanError> {
        if matches!(container, Container::Pyxis { .. }) && scheduler.slurm().is_none() {
            return Err(
                self.refuse(&["container", "kind"], "pyxis is a Slurm plugin, and needs `scheduler.kind: slurm`")
            );
        }
        match self.gpus_per_node() {
            Some(most) if !self.job.is_multinode() && self.job.gpu_count() > most => {
                let message = format!("the job needs {} GPUs, and a node has {most}", self.job.gpu_count());
                Err(self.refuse(&["hardware", "gpus_per_node"], message))
            }
            _ => Ok(()),
        }
    }

    fn all_mounts(&self, transfer: &Transfer, model: Option<&ModelSearch>) -> Result<Vec<Mount>, PlanError> {
        let origin = self.origin(&["workspace", "mount"]);
        let mut mounts = vec![Mount { origin, ..Mount::new(&transfer.on_node, &transfer.in_container, false) }];
        // The links in a job's own folder lead into the repository.
        if self.results != self.workspace && transfer.scratch.is_none() {
            mounts.push(Mount::new(self.workspace, self.workspace, false));
        }
        mounts.extend(self.profile_mounts()?);
        mounts.extend_from_slice(&self.mounts);
        let paths = mounts.iter().flat_map(|mount| [mount.from.to_string(), mount.to.to_string()]);
        paths
            .chain(model.iter().flat_map(|model| model.paths.clone()))
            .try_for_each(|path| self.check_mountable(&path))?;
        Ok(mounts)
    }

    fn result_wait(&self, may_lag: bool) -> Span {
        let stated = self.settings.results.as_ref().and_then(|results| results.wait);
        stated.unwrap_or(Span(if may_lag { USUAL_RESULT_WAIT } else { Duration::ZERO }))
    }

    fn expected_results(&self) -> Expected {
        let any_concurrency_suffices =
            self.settings.results.as_ref().is_some_and(|results| results.every_concurrency == Some(false));
        match self.expected.clone() {
            Expected::Sweep { stem, .. } if any_concurrency_suffices => {
                Expected::Sweep { stem, concurrencies: Vec::new() }
            }
            expected => expected,
        }
    }
}
