//! Planning an srtctl job: which srt-slurm, which recipe, and the steps around the submission.

use std::path::{Component, Path};

use super::cluster;
use super::recipe::Tree;
use super::setting::Setting;
use super::source::Checkout;
use crate::drivers::scratch::Scratch;
use crate::job::{Expected, JobError, check_file_name};
use crate::plan::PlanError;
use crate::plan::driver::{Collect, Outline};
use crate::plan::planner::Planner;
use crate::plan::scheduler::Slurm;
use crate::plan::step::{Place, Step};
use crate::profile::driver::{DriverSection, Power};
use crate::profile::model::{ContainerKind, entries, items};
use crate::profile::values::Template;
use crate::text::{Deferred, Text, argv, text};

const POWER_PROVIDER: &str = "dcgm-power";
/// The files that name srt-slurm's commit and the exporter's image.
pub(super) const POWER_STAMPS: [&str; 2] = ["power-producer-sha.txt", "exporter-image.sha256"];

#[derive(Debug)]
pub(crate) struct SrtDriver {
    pub(super) scratch: Scratch,
    pub(super) checkout: Checkout,
    /// The recipe's path in the clone, without its selector.
    pub(super) recipe: String,
    /// The workspace's copy of the recipe, unless it comes with srt-slurm.
    pub(super) local_recipe: Option<String>,
    /// They copy folders of the workspace into the clone.
    pub(super) overlay: Vec<Step>,
    /// `srtslurm.yaml`.
    pub(super) cluster: Setting,
    pub(super) model_aliases: Vec<String>,
    pub(super) image_aliases: Vec<String>,
    /// They install srtctl, run the profile's `prepare`, and stage the workspace.
    pub(super) setup: Vec<Step>,
    pub(super) patch: Vec<(String, Setting)>,
    pub(super) remove: Vec<String>,
    /// Present if the recipe measures power.
    pub(super) exporter_digest: Option<Step>,
    pub(super) apply: Step,
    /// The folder of the job's logs and results.
    pub(super) logs: Text,
    /// Present if the job leaves fixed-length results.
    pub(super) result_stem: Option<String>,
}

pub(crate) fn plan(planner: &mut Planner<'_>, section: &DriverSection) -> Result<(Outline, SrtDriver), PlanError> {
    let scheduler = planner.scheduler(false)?;
    let Some(slurm) = scheduler.slurm().filter(|_| planner.container_kind() == ContainerKind::Pyxis) else {
        let message = "an `srt` driver needs `scheduler.kind: slurm` and `container.kind: pyxis`";
        return Err(planner.refuse(&["driver", "kind"], message));
    };
    let (config_file, recipe) = config_file(planner)?;
    check_name_length(planner)?;
    let overlay = overlay(planner, section)?;
    let local_recipe = local_recipe(planner, &overlay, recipe);
    let power = power(planner, section, local_recipe.as_deref())?;
    let scratch = Scratch::plan(planner, section)?;
    let checkout = Checkout::plan(planner, section, power, &scratch)?;
    let clone = &checkout.folder;
    let (models, mut images) = (cluster::models(planner, section)?, cluster::images(planner, section)?);
    let exporter_digest = power.map(|power| add_exporter(planner, power, &scratch, &mut images)).transpose()?;
    let logs = text![clone, "/outputs/", Deferred::JobId, "/logs"];
    collect_logs(planner, &logs);
    planner.variables.push(("SRTSLURM_CONFIG".into(), text![clone, "/srtslurm.yaml"]));
    let driver = SrtDriver {
        overlay: overlay
            .iter()
            .flat_map(|(from, to)| overlay_steps(text![planner.workspace, "/", from], text![clone, "/", to]))
            .collect(),
        cluster: cluster::settings(planner, section, slurm, clone, [&models, &images])?,
        model_aliases: models.into_keys().collect(),
        image_aliases: images.into_keys().collect(),
        setup: [setup(planner, section, clone, recipe)?, share_workspace(planner, section, &scratch)].concat(),
        patch: patch(planner, section, slurm)?,
        remove: items(&section.remove).to_vec(),
        // srtctl prefers this variable to the recipe's name.
        apply: apply(planner, section, clone, config_file)?.with_env([("RUNNER_NAME", (&slurm.job_name).into())]),
        recipe: recipe.to_owned(),
        result_stem: matches!(planner.expected, Expected::Sweep { .. })
            .then(|| planner.job.result_filename().to_owned()),
        scratch,
        checkout,
        local_recipe,
        exporter_digest,
        logs,
    };
    Ok((driver.outline(), driver))
}

impl SrtDriver {
    fn outline(&self) -> Outline {
        let place = match self.local_recipe {
            Some(_) => "from the workspace",
            None => "not in the workspace, so srt-slurm must have it",
        };
        let patch = Setting::Map(self.patch.iter().map(|(route, value)| (route.into(), value.clone())).collect());
        let details = [
            ("srt-slurm", format!("{} at {}", self.checkout.repo, self.checkout.reference)),
            ("Recipe", format!("{} ({place})", self.recipe)),
            ("Recipe sets", patch.shown()),
            ("Recipe drops", self.remove.join("\n")),
            ("srtslurm.yaml", self.cluster.shown()),
        ];
        let details = details.into_iter().filter(|(_, value)| !value.is_empty());
        let in_clone = self.overlay.iter().chain(&self.setup).chain(&self.exporter_digest).chain([&self.apply]);
        Outline {
            kind: "srt",
            script: Some(self.local_recipe.as_ref().unwrap_or(&self.recipe).clone()),
            details: details.map(|(name, value)| (name.into(), value.into())).collect(),
            steps: self.checkout.steps().into_iter().chain(in_clone.cloned()).collect(),
            ..Outline::default()
        }
    }
}

/// The recipe with its selector, and without.
fn config_file<'a>(planner: &Planner<'a>) -> Result<(&'a str, &'a str), PlanError> {
    let job = planner.job;
    let name =
        if job.is_eval_only() && job.given("EVAL_CONFIG_FILE").is_some() { "EVAL_CONFIG_FILE" } else { "CONFIG_FILE" };
    let missing = "an srt-slurm job needs CONFIG_FILE=recipes/... among its additional-settings";
    let config_file = job.given(name).ok_or_else(|| PlanError::Refused(missing.into()))?;
    let recipe = config_file.split_once(':').map_or(config_file, |(recipe, _)| recipe);
    // Given a folder, srtctl submits every recipe in it.
    if !is_inside(recipe) || !(recipe.ends_with(".yaml") || recipe.ends_with(".yml")) {
        return Err(job.invalid(name, "the relative path of one recipe, as in recipes/x.yaml[:selector]").into());
    }
    Ok((config_file, recipe))
}

fn is_inside(path: &str) -> bool {
    !path.starts_with('-') && Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
}

/// Results are named after the folder of srt-slurm's load generator, and after GPU counts that the recipe decides.
fn check_name_length(planner: &mut Planner<'_>) -> Result<(), JobError> {
    let Expected::Sweep { stem, concurrencies } = &planner.expected else { return Ok(()) };
    let [input, output] = ["ISL", "OSL"].map(|name| planner.job.get(name).unwrap_or_default());
    let name =
        format!("{stem}_sa-bench_isl_{input}_osl_{output}_conc{}_gpus_N", concurrencies.iter().max().unwrap_or(&1));
    check_file_name(format!("agg_{name}.json"))?;
    let roles = if planner.job.get("DISAGG") == Some("true") { "_ctx_N_gen_N" } else { "" };
    if let Err(error) = check_file_name(format!("power_validation_{name}{roles}.json")) {
        planner.warnings.push(format!("result processing will not be able to write its power report: {error}"));
    }
    Ok(())
}

fn overlay(planner: &Planner<'_>, section: &DriverSection) -> Result<Vec<(String, String)>, PlanError> {
    let mut overlay = Vec::new();
    for (to, from) in entries(&section.overlay) {
        let (target, from) = (planner.literal(to)?, planner.literal(from)?);
        if !is_inside(&target) {
            return Err(
                planner.refuse(&["driver", "overlay", to], format!("`{target}` is not a folder inside the clone"))
            );
        }
        if !planner.files.exists(&from) {
            return Err(planner.refuse(&["driver", "overlay", to], format!("the workspace has no {from}")));
        }
        overlay.push((from, target));
    }
    Ok(overlay)
}

fn local_recipe(planner: &Planner<'_>, overlay: &[(String, String)], recipe: &str) -> Option<String> {
    let source = |(from, to): &(String, String)| {
        Some(Path::new(from).join(Path::new(recipe).strip_prefix(to).ok()?).to_string_lossy().into_owned())
    };
    overlay.iter().rev().filter_map(source).find(|path| planner.files.exists(path))
}

/// The profile's `power` section, if the recipe measures power.
fn power<'a>(
    planner: &Planner<'_>,
    section: &'a DriverSection,
    recipe: Option<&str>,
) -> Result<Option<&'a Power>, PlanError> {
    let Some(recipe) = recipe else { return Ok(None) };
    let source = planner.files.source(recipe)?;
    let mut tree = Tree::parse(source)?;
    let base = tree.base();
    let is_enabled = base.text("telemetry.enabled").is_some_and(|enabled| enabled.eq_ignore_ascii_case("true"));
    if !(is_enabled && base.text("telemetry.provider") == Some(POWER_PROVIDER)) {
        return Ok(None);
    }
    let unsupported = || planner.refuse(&["driver"], format!("{recipe} measures power, which needs `driver.power`"));
    section.power.as_ref().map(Some).ok_or_else(unsupported)
}

fn add_exporter(
    planner: &mut Planner<'_>,
    power: &Power,
    scratch: &Scratch,
    images: &mut cluster::Aliases,
) -> Result<Step, PlanError> {
    let refuse = |planner: &Planner<'_>| {
        planner.refuse(&["driver", "power"], "measuring power needs `exporter` and an image cache")
    };
    let image = planner.optional(&power.exporter)?.ok_or_else(|| refuse(planner))?;
    let file = planner.pyxis_image(&image)?;
    if !file.to_string().starts_with('/') {
        return Err(refuse(planner));
    }
    images.insert("dcgm-exporter".into(), file.clone());
    for name in POWER_STAMPS {
        planner
            .collect
            .extend(["", "LOGS/power/"].map(|folder| Collect { glob: scratch.join(name), to: text![folder, name] }));
    }
    Ok(Step::new("note the exporter's image", Place::Login, argv!["sha256sum", file]))
}

fn collect_logs(planner: &mut Planner<'_>, logs: &Text) {
    planner
        .collect
        .extend(["LOGS", "multinode_server_logs.tar.gz"].map(|to| Collect { glob: logs.clone(), to: to.into() }));
    if planner.job.runs_eval() {
        planner.collect.push(Collect { glob: text![logs, "/eval_results/*"], to: Deferred::File.into() });
    }
}

fn overlay_steps(from: Text, to: Text) -> [Step; 2] {
    [argv!["mkdir", "-p", &to], argv!["cp", "-RT", from, to]]
        .map(|argv| Step::new("overlay recipes", Place::Login, argv))
}

fn patch(planner: &Planner<'_>, section: &DriverSection, slurm: &Slurm) -> Result<Vec<(String, Setting)>, PlanError> {
    // A requeued job would start again unseen.
    let ours = [
        ("name", Some(&*slurm.job_name)),
        ("sbatch_directives.no-requeue", Some("")),
        ("sbatch_directives.qos", slurm.qos.as_deref()),
    ];
    let ours = ours.into_iter().filter_map(|(route, value)| Some(Ok((route.to_owned(), Setting::text(value?)))));
    ours.chain(entries(&section.patch).map(|(route, value)| Ok((route.clone(), Setting::expand(planner, value)?))))
        .collect()
}

fn setup(planner: &Planner<'_>, section: &DriverSection, clone: &Text, recipe: &str) -> Result<Vec<Step>, PlanError> {
    let names = [("recipe", recipe.into())];
    let expand = |commands: &[Vec<Template>]| -> Result<Vec<Vec<Text>>, PlanError> {
        commands.iter().map(|words| words.iter().map(|word| planner.expand_with(word, &names)).collect()).collect()
    };
    let install = match &section.install {
        Some(commands) => expand(commands)?,
        None => vec![
            argv!["uv", "venv", "--seed", ".venv"],
            argv!["uv", "pip", "install", "--python", ".venv/bin/python", "--editable", "."],
            argv!["make", "setup", format!("ARCH={}", planner.arch())],
        ],
    };
    let step = |label: &'static str| move |argv| Step::new(label, Place::Login, argv).in_folder(clone);
    let prepare = expand(items(&section.prepare))?.into_iter().map(step("prepare the recipe"));
    Ok(install.into_iter().map(step("install srtctl")).chain(prepare).collect())
}

/// Agentic and eval jobs run the workspace's scripts, and agentic ones leave their results in it.
fn share_workspace(planner: &mut Planner<'_>, section: &DriverSection, scratch: &Scratch) -> Vec<Step> {
    if section.stage_workspace != Some(true) {
        planner.variables.push(("INFMAX_WORKSPACE".into(), planner.results.into()));
        return Vec::new();
    }
    let copy = scratch.join("workspace");
    planner.collect.push(Collect {
        glob: text![&copy, "/", planner.job.result_filename(), "_conc*.json"],
        to: Deferred::File.into(),
    });
    planner.variables.push(("INFMAX_WORKSPACE".into(), copy));
    let left_out = argv!["--exclude=.git", "--exclude=./LOGS", "--exclude=*.sqsh", "--exclude=./*.json"];
    scratch.copy_steps(planner.workspace.into(), "workspace", left_out)
}

fn apply(planner: &Planner<'_>, section: &DriverSection, clone: &Text, config_file: &str) -> Result<Step, PlanError> {
    let job = planner.job;
    let lengths = ["ISL", "OSL"].map(|name| job.get(name).unwrap_or_default()).join("x");
    let day = format!("infmax-{}", planner.host.today.strftime("%Y%m%d"));
    let tags = [planner.hardware_name(), job.model_prefix(), job.precision(), &lengths, &day].join(",");
    let program = section
        .command
        .as_ref()
        .map_or(Ok(argv![text![clone, "/.venv/bin/srtctl"]]), |words| planner.expand_all(words))?;
    let argv =
        [program, argv!["apply", "-f", config_file, "--tags", tags], planner.expand_given(&section.args)?].concat();
    Ok(Step::new("submit", Place::Login, argv).in_folder(clone))
}
