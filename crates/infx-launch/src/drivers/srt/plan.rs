//! Planning an srtctl job: which srt-slurm, which recipe, and the steps around the submission.

use std::path::{Component, Path};

use infx_config::recipe::{Bound, Recipe, RecipeRef};
use infx_source::yaml;

use super::setting::Setting;
use super::source::{Checkout, FOLDER};
use super::{bound, cluster, limits, record};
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

/// The name under which a bound recipe is handed to srtctl.
const BOUND_RECIPE: &str = "infx-recipe.yaml";
/// Where the job's logs go: a folder and an archive.
pub(super) const LOG_COPIES: [&str; 2] = ["LOGS", "multinode_server_logs.tar.gz"];
const POWER_PROVIDER: &str = "dcgm-power";
/// The files that name srt-slurm's commit and the exporter's image.
pub(super) const POWER_STAMPS: [&str; 2] = ["power-producer-sha.txt", "exporter-image.sha256"];

#[derive(Debug)]
pub(crate) struct SrtDriver {
    pub(super) scratch: Scratch,
    pub(super) checkout: Option<Checkout>,
    /// Where srtctl runs: the clone, if there is one.
    pub(super) folder: Text,
    /// The text of the recipe, if it was bound here.
    pub(super) bound: Option<String>,
    /// The folder of the jobs' folders.
    pub(super) outputs: Text,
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
    /// What the recipe may not say, because the profile does.
    pub(super) overruled: Vec<String>,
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
    let bound = bound::bind(planner)?;
    let reference = config_file(planner)?;
    let recipe = reference.file();
    check_name_length(planner)?;
    let overlay = overlay(planner, section)?;
    let local_recipe =
        bound.as_ref().map(|it| it.path().to_owned()).or_else(|| local_recipe(planner, &overlay, recipe));
    let power = power(planner, section, local_recipe.as_deref().filter(|_| bound.is_none()), reference.selector())?;
    let scratch = Scratch::plan(planner, section)?;
    let checkout = Checkout::plan(planner, section, power, &scratch)?;
    let clone = &scratch.join(FOLDER);
    let (mut models, mut images) = (cluster::models(planner, section)?, cluster::images(planner, section)?);
    record::add_models(planner, &mut models)?;
    bound.iter().try_for_each(|recipe| record::add_helpers(planner, recipe, &mut images))?;
    let exporter_digest = power.map(|power| add_exporter(planner, power, &scratch, &mut images)).transpose()?;
    let outputs = record::outputs(planner)?.unwrap_or_else(|| text![clone, "/outputs"]);
    let logs = text![&outputs, "/", Deferred::JobId, "/logs"];
    collect_logs(planner, &logs);
    let in_clone = checkout.as_ref().map(|_| clone);
    planner.variables.push(("SRTSLURM_CONFIG".into(), text![clone, "/srtslurm.yaml"]));
    let overruled = limits::overruled(planner, section, slurm)?;
    let driver = SrtDriver {
        overlay: overlay
            .iter()
            .flat_map(|(from, to)| overlay_steps(text![planner.workspace, "/", from], text![clone, "/", to]))
            .collect(),
        cluster: cluster::settings(planner, section, slurm, in_clone, [&models, &images], &overruled)?,
        model_aliases: models.into_keys().collect(),
        image_aliases: images.into_keys().collect(),
        setup: [
            setup(planner, section, clone, recipe, checkout.is_some())?,
            share_workspace(planner, section, &scratch),
        ]
        .concat(),
        patch: patch(planner, section, slurm)?,
        remove: items(&section.remove).to_vec(),
        overruled,
        // srtctl prefers this variable to the recipe's name.
        apply: apply(planner, section, in_clone, reference)?
            .in_folder(clone)
            .with_env([("RUNNER_NAME", (&slurm.job_name).into())]),
        recipe: recipe.to_owned(),
        result_stem: matches!(planner.expected, Expected::Sweep { .. })
            .then(|| planner.job.result_filename().to_owned()),
        bound: bound.as_ref().map(text_of).transpose()?,
        folder: clone.clone(),
        outputs,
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
        let place = match (&self.local_recipe, &self.bound) {
            (Some(path), Some(_)) => &format!("bound from {path}"),
            (Some(_), None) => "from the workspace",
            (None, _) => "not in the workspace, so srt-slurm must have it",
        };
        let source = self.checkout.as_ref().map(|checkout| format!("{} at {}", checkout.repo, checkout.reference));
        let patch = Setting::Map(self.patch.iter().map(|(route, value)| (route.into(), value.clone())).collect());
        let details = [
            ("srt-slurm", source.unwrap_or_else(|| "as it is installed".into())),
            ("Recipe", format!("{} ({place})", self.recipe)),
            ("Bound recipe", self.bound.as_deref().unwrap_or_default().trim_end().to_owned()),
            ("Recipe sets", patch.shown()),
            ("Recipe drops", [&self.remove[..], &self.overruled[..]].concat().join("\n")),
            ("srtslurm.yaml", self.cluster.shown()),
        ];
        let details = details.into_iter().filter(|(_, value)| !value.is_empty());
        let in_clone = self.overlay.iter().chain(&self.setup).chain(&self.exporter_digest).chain([&self.apply]);
        Outline {
            kind: "srt",
            script: Some(self.local_recipe.as_ref().unwrap_or(&self.recipe).clone()),
            details: details.map(|(name, value)| (name.into(), value.into())).collect(),
            steps: self.checkout.iter().flat_map(Checkout::steps).chain(in_clone.cloned()).collect(),
            inputs: self.bound.iter().flat_map(|recipe| [("the bound recipe", recipe.clone())]).collect(),
            ..Outline::default()
        }
    }
}

fn text_of(recipe: &Bound) -> Result<String, PlanError> {
    yaml::to_string(recipe).map_err(|error| PlanError::Refused(format!("cannot write {}: {error}", recipe.path())))
}

/// The recipe as srtctl is to be told of it, relative to the clone.
fn config_file<'a>(planner: &Planner<'a>) -> Result<RecipeRef<'a>, PlanError> {
    let job = planner.job;
    let name =
        if job.is_eval_only() && job.given("EVAL_CONFIG_FILE").is_some() { "EVAL_CONFIG_FILE" } else { "CONFIG_FILE" };
    let missing = "an srt-slurm job needs CONFIG_FILE=recipes/... among its additional-settings";
    let text = job.binds_a_recipe().then_some(BOUND_RECIPE).or(job.given(name));
    // Given a folder, srtctl submits every recipe in it.
    let is_one_file =
        |it: &RecipeRef<'_>| is_inside(it.file()) && [".yaml", ".yml"].iter().any(|end| it.file().ends_with(end));
    let reference = RecipeRef::from_path(text.ok_or_else(|| PlanError::Refused(missing.into()))?).filter(is_one_file);
    Ok(reference
        .ok_or_else(|| job.invalid(name, "the relative path of one recipe, as in recipes/x.yaml[:selector]"))?)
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
    selector: Option<&str>,
) -> Result<Option<&'a Power>, PlanError> {
    let Some(recipe) = recipe else { return Ok(None) };
    let parsed = Recipe::parse(planner.files.source(recipe)?)?;
    // A selector that picks nothing is for srtctl to refuse, since `prepare` may yet change the file.
    let variants = parsed.select(selector).or_else(|_| parsed.select(Some("base"))).unwrap_or_default();
    let measures_power = variants.iter().any(|variant| {
        let text = |key| variant.get(&["telemetry", key]).map(|value| value.text());
        // From v1.0.59 on there is no other provider. The one that was the default before needs an image.
        let is_power = text("provider").map_or(text("container_image").is_none(), |it| it == POWER_PROVIDER);
        is_power && text("enabled").is_some_and(|it| it.eq_ignore_ascii_case("true"))
    });
    if !measures_power {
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
    planner.collect.extend(LOG_COPIES.map(|to| Collect { glob: logs.clone(), to: to.into() }));
    // The benchmark script of a bound recipe names its results itself.
    if planner.job.binds_a_recipe() {
        let results = text![logs, "/**/", planner.job.result_filename(), "*.json"];
        planner.collect.push(Collect { glob: results, to: Deferred::File.into() });
        planner
            .collect
            .push(Collect { glob: text![logs, "/**/aiperf_artifacts"], to: "results/aiperf_artifacts".into() });
    }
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

fn setup(
    planner: &Planner<'_>,
    section: &DriverSection,
    clone: &Text,
    recipe: &str,
    has_source: bool,
) -> Result<Vec<Step>, PlanError> {
    let names = [("recipe", recipe.into())];
    let expand = |commands: &[Vec<Template>]| -> Result<Vec<Vec<Text>>, PlanError> {
        commands.iter().map(|words| words.iter().map(|word| planner.expand_with(word, &names)).collect()).collect()
    };
    let install = match &section.install {
        Some(commands) => expand(commands)?,
        None if !has_source => Vec::new(),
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
        glob: text![
            &copy,
            "/",
            planner.job.result_filename(),
            if planner.job.binds_a_recipe() { "*.json" } else { "_conc*.json" }
        ],
        to: Deferred::File.into(),
    });
    planner.variables.push(("INFMAX_WORKSPACE".into(), copy));
    let left_out = argv!["--exclude=.git", "--exclude=./LOGS", "--exclude=*.sqsh", "--exclude=./*.json"];
    scratch.copy_steps(planner.workspace.into(), "workspace", left_out)
}

fn apply(
    planner: &Planner<'_>,
    section: &DriverSection,
    clone: Option<&Text>,
    recipe: RecipeRef<'_>,
) -> Result<Step, PlanError> {
    let job = planner.job;
    let lengths = ["ISL", "OSL"].map(|name| job.get(name).unwrap_or_default()).join("x");
    let day = format!("infmax-{}", planner.host.today.strftime("%Y%m%d"));
    let tag = record::section(planner).and_then(|srt| srt.job_tag.as_deref());
    let tags = [tag.unwrap_or(planner.hardware_name()), job.model_prefix(), job.precision(), &lengths, &day].join(",");
    let program = section
        .command
        .as_ref()
        .map_or(Ok(argv![clone.map_or("srtctl".into(), |clone| text![clone, "/.venv/bin/srtctl"])]), |words| {
            planner.expand_all(words)
        })?;
    let argv =
        [program, argv!["apply", "-f", recipe.to_string(), "--tags", tags], planner.expand_given(&section.args)?]
            .concat();
    Ok(Step::new("submit", Place::Login, argv))
}
