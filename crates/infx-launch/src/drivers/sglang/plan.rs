//! Planning a leg: from its recipe to every command.

use std::num::NonZeroU16;
use std::time::Duration;

use indexmap::IndexSet;
use infx_source::{Diagnostic, Findings};

use super::checkout::Checkout;
use super::client::{Client, Gate, Level};
use super::engine::{self, Common, Engine, Port, Role};
use super::layers::Layers;
use super::model_path::{Cached, Weights};
use super::recipe::{Method, Recipe};
use super::{ImageRequest, NightlyImage};
use crate::drivers::scratch::Scratch;
use crate::job::{Expected, JobError, SECRETS, check_file_name};
use crate::plan::container::Mount;
use crate::plan::driver::Outline;
use crate::plan::planner::Planner;
use crate::plan::scheduler::Exclusion;
use crate::plan::step::{Place, Step};
use crate::plan::{ImageChoice, PlanError};
use crate::profile::driver::DriverSection;
use crate::profile::merge::Origin;
use crate::profile::model::{Variables, entries, items};
use crate::slurm::hostlist;
use crate::text::{Text, argv};

const DEFAULT_GPUS_PER_NODE: u32 = 8;
const DEFAULT_RENDEZVOUS_PORT: u32 = 29500;
const DEFAULT_METRICS_PORT: NonZeroU16 = NonZeroU16::new(29000).unwrap();
/// With it, the verify step of speculation calls a method that some attention backends lack.
const BREAKS_SPECULATION: &str = "SGLANG_ENABLE_OVERLAP_PLAN_STREAM";
const DEFAULT_STARTUP_TIMEOUT: Duration = Duration::from_secs(50 * 60);
/// Far above real use. It keeps a mistyped count from making a plan without end.
const MAX_NODES: usize = 1024;

#[derive(Debug)]
pub(crate) struct PdDriver {
    pub(super) recipe: String,
    pub(super) scratch: Scratch,
    /// The folder of the steps' logs, relative to the results.
    pub(super) logs: String,
    pub(super) checkout: Option<Checkout>,
    /// The gate's data set: the step that downloads it, and its file.
    pub(super) data_set: Option<(Step, Text)>,
    /// The interface whose address each node advertises.
    pub(super) interface: Option<String>,
    pub(super) engines: Vec<Engine>,
    pub(super) servers: Vec<Step>,
    pub(super) router_port: Port,
    pub(super) metrics_port: Port,
    pub(super) router_url: Text,
    pub(super) router: Step,
    pub(super) startup_timeout: Duration,
    pub(super) probe: Step,
    pub(super) gate: Option<Gate>,
    pub(super) sweep: Vec<Level>,
    pub(super) model_path: Text,
    pub(super) cached_models: Vec<Cached>,
    pub(super) names: ResultNames,
}

#[derive(Debug)]
pub(super) struct ResultNames {
    stem: String,
    prefill_gpus: u64,
    decode_gpus: u64,
}

impl ResultNames {
    pub(super) fn at(&self, concurrency: u32) -> String {
        let Self { stem, prefill_gpus, decode_gpus } = self;
        format!(
            "{stem}_conc{concurrency}_gpus_{}_ctx_{prefill_gpus}_gen_{decode_gpus}.json",
            prefill_gpus + decode_gpus
        )
    }
}

pub(crate) fn plan(planner: &mut Planner<'_>, section: &DriverSection) -> Result<(Outline, PdDriver), PlanError> {
    let job = planner.job;
    let file = job.config_file().ok_or(JobError::Missing(vec!["CONFIG_FILE"]))?;
    let layers = Layers::load(planner.files, file)?;
    let recipe: Recipe = layers.read()?;
    refuse_two_names(&recipe, &layers)?;
    apply_workflow_options(planner)?;
    let image = choose_image(planner, &layers)?;
    let engines = place_engines(planner, &recipe, &layers)?;
    let concurrencies: IndexSet<u32> = recipe.bench.concurrencies.iter().map(|level| level.get()).collect();
    let names = expect_results(planner, &recipe, &concurrencies)?;

    let scratch = Scratch::plan(planner, section)?;
    planner.mounts.push(Mount::new(&scratch.folder, &scratch.folder, false));
    let checkout = image.checkout_runtime.then(|| Checkout::plan(planner, &scratch)).transpose()?;
    let interpreter = section.command.as_ref().map_or(Ok(argv!["python3"]), |words| planner.expand_all(words))?;
    let python = |part| [checkout.iter().flat_map(|it| it.prefix(part)).collect(), interpreter.clone()].concat();
    let is_wide = engines.iter().any(|engine| engine.nodes.len() > 1);
    let weights = Weights::plan(planner, section, &recipe)?;
    let mut common = common(planner, section, &recipe, python("engine"), &weights, is_wide)?;
    common.fabric_env.extend(transfer_env(planner, &recipe));
    let servers: Vec<_> = engines.iter().flat_map(|engine| engine.steps(&recipe, &common)).collect();
    refuse_secrets(&servers, &layers)?;

    let router_port = Port::new("router_port".into(), 0, recipe.runtime.lb_port);
    let metrics_port = Port::new("router_metrics_port".into(), 0, DEFAULT_METRICS_PORT);
    let client = Client { recipe: &recipe, python: &common.python, router_port: &router_port };
    let length = |name| job.number(name)?.ok_or(JobError::Missing(vec![name]));
    let lengths = [length("ISL")?, length("OSL")?];
    let gate = client.gate(&common.model_path);
    let takes_data = gate.as_ref().is_some_and(|gate| gate.method == Method::FewShot);
    let data_url = planner.optional(&section.accuracy_data)?.filter(|_| takes_data);
    let driver = PdDriver {
        recipe: file.to_owned(),
        data_set: data_url.map(|url| download(url, scratch.join("accuracy.jsonl"))),
        interface: recipe.runtime.dist_socket_ifname.clone().filter(|name| !name.is_empty()),
        router_url: client.router_url(),
        router: client.router(python("router"), &engines, &metrics_port),
        startup_timeout: section.startup_timeout.map_or(DEFAULT_STARTUP_TIMEOUT, |span| span.0),
        probe: client.probe(),
        sweep: concurrencies
            .iter()
            .map(|&level| client.level(level, &common.model_path, lengths, &scratch.folder))
            .collect(),
        model_path: common.model_path,
        cached_models: weights.cached,
        logs: format!("LOGS/{}", job.leg().unwrap_or("sglang")),
        scratch,
        checkout,
        engines,
        servers,
        router_port,
        metrics_port,
        gate,
        names,
    };
    Ok((driver.outline(), driver))
}

/// Under two names, a recipe's value does not replace that of the one it extends.
fn refuse_two_names(recipe: &Recipe, layers: &Layers) -> Result<(), Findings> {
    let (runtime, mtp) = (&recipe.runtime, recipe.mtp.as_ref());
    let backends = runtime.transfer_backend.as_ref().zip(runtime.kv_transfer_backend.as_ref());
    let drafts = mtp.and_then(|mtp| mtp.draft_model.as_ref().zip(mtp.draft_model_path.as_ref()));
    let settings = [
        ("runtime", "transfer_backend", "kv_transfer_backend", backends),
        ("mtp", "draft_model", "draft_model_path", drafts),
    ];
    for (section, name, other_name, values) in settings {
        if let Some((one, other)) = values.filter(|(one, other)| one != other) {
            let message = format!("`{name}` is {one}, and `{other_name}` is {other}");
            let error = Diagnostic::error("invalid-value", layers.locate(&[section, name]), message);
            return Err(error.with_help("they are one setting, so write only one of them").into());
        }
    }
    Ok(())
}

/// The variables by which SGLang's workflow steers its launcher, where a profile's templates cannot.
fn apply_workflow_options(planner: &mut Planner<'_>) -> Result<(), JobError> {
    let job = planner.job;
    if job.given("CLUSTER").is_some_and(|cluster| cluster != "slurm") {
        return Err(job.invalid("CLUSTER", "slurm, since Spur is not supported"));
    }
    if let Some(list) = job.given("SLURM_EXCLUDE") {
        let nodes = hostlist::expand(list).ok_or_else(|| job.invalid("SLURM_EXCLUDE", "a list of nodes"))?;
        planner.avoid.push(Exclusion { nodes, reason: "SLURM_EXCLUDE".into(), until: None, origin: Origin::Job });
    }
    planner.exclusive = job.given("SLURM_EXCLUSIVE").map(|value| value == "1");
    let container_args = job.given("EXTRA_DOCKER_ARGS").unwrap_or_default().split_whitespace();
    planner.container_args.extend(container_args.map(Text::from));
    Ok(())
}

fn choose_image(planner: &mut Planner<'_>, layers: &Layers) -> Result<NightlyImage, Findings> {
    let job = planner.job;
    let request = ImageRequest::from_variables(|name| job.get(name).map(str::to_owned));
    // A matrix row names its own image, and a caller such as a bisection may force one.
    let is_chosen = planner.image_is_forced || (job.leg().is_none() && job.given("IMAGE_OVERRIDE").is_none());
    let request = if is_chosen { request.with_chosen(planner.image.name.clone()) } else { request };
    let image = request.choose_in(layers)?;
    if image.pinned {
        planner.warnings.push(format!("the image is {}: {}", image.image, image.reason));
    }
    if !is_chosen {
        if let Some(unused) = job.given("IMAGE").filter(|given| !image.pinned && given.trim() != image.image) {
            planner.warnings.push(format!("IMAGE is {unused}, and IMAGE_OVERRIDE replaces it with {}", image.image));
        }
        planner.image = ImageChoice { name: image.image.clone(), reason: image.reason.clone() };
    }
    Ok(image)
}

fn place_engines(planner: &Planner<'_>, recipe: &Recipe, layers: &Layers) -> Result<Vec<Engine>, PlanError> {
    let job = planner.job;
    let per_node = job.number("GPUS_PER_NODE")?.or(planner.gpus_per_node()).unwrap_or(DEFAULT_GPUS_PER_NODE);
    for role in [Role::Prefill, Role::Decode] {
        let (workers, width) = (role.workers(recipe) as usize, role.nodes_per_engine(recipe, per_node));
        let message = match (workers, width) {
            (2.., 2..) => {
                format!("a {} engine spans {width} nodes, so that role may have only one worker", role.name())
            }
            _ if workers * width > MAX_NODES => format!("a role may have {MAX_NODES} nodes at most"),
            _ => continue,
        };
        let place = layers.locate(&["resources", &format!("{}_workers", role.name())]);
        return Err(Findings::from(Diagnostic::error("invalid-value", place, message)).into());
    }
    let port = job.number("DIST_PORT")?.unwrap_or(DEFAULT_RENDEZVOUS_PORT);
    let port = u16::try_from(port).ok().and_then(NonZeroU16::new).ok_or_else(|| job.invalid("DIST_PORT", "a port"))?;
    Ok(engine::place(recipe, per_node, port))
}

fn expect_results(planner: &mut Planner<'_>, recipe: &Recipe, levels: &IndexSet<u32>) -> Result<ResultNames, JobError> {
    let job = planner.job;
    let stem = std::iter::once(job.result_filename()).chain(job.leg()).collect::<Vec<_>>().join("_");
    planner.expected = Expected::Sweep { stem: stem.clone(), concurrencies: levels.iter().copied().collect() };
    let names = ResultNames { stem, prefill_gpus: Role::Prefill.gpus(recipe), decode_gpus: Role::Decode.gpus(recipe) };
    levels.iter().try_for_each(|&level| check_file_name(format!("agg_{}", names.at(level))))?;
    Ok(names)
}

fn common(
    planner: &Planner<'_>,
    section: &DriverSection,
    recipe: &Recipe,
    python: Vec<Text>,
    weights: &Weights,
    is_wide: bool,
) -> Result<Common, PlanError> {
    let runtime = &recipe.runtime;
    let names =
        [("ib_devices", (&runtime.ib_devices).into()), ("rocm700a", runtime.rocm700a.as_deref().unwrap_or("1").into())];
    let expand = |variables: &Option<Variables>| -> Result<Vec<_>, PlanError> {
        entries(variables).map(|(name, value)| Ok((name.0.clone(), planner.expand_with(value, &names)?))).collect()
    };
    let mut fabric_env = if is_wide { expand(&section.wide_env)? } else { Vec::new() };
    let speculates = recipe.mtp.as_ref().is_some_and(|mtp| mtp.enabled);
    fabric_env.retain(|(name, _)| !(speculates && name == BREAKS_SPECULATION));
    if let Some(interface) = runtime.dist_socket_ifname.as_ref().filter(|name| is_wide && !name.is_empty()) {
        fabric_env.extend(["GLOO", "NCCL", "MORI"].map(|user| (format!("{user}_SOCKET_IFNAME"), interface.into())));
    }
    let own_model = recipe.model.as_ref().filter(|model| model.env.is_some() || model.server_args.is_some());
    let (model_args, model_env) = match (own_model, &section.default_model) {
        (Some(model), _) => (
            items(&model.server_args).iter().map(|word| Text::from(&**word)).collect(),
            model.env.iter().flatten().map(|(name, value)| (name.0.clone(), Text::from(&**value))).collect(),
        ),
        (None, Some(model)) => (planner.expand_all(items(&model.args))?, expand(&model.env)?),
        (None, None) => Default::default(),
    };
    let (model_path, draft_model_path) = (weights.model.clone(), weights.draft.clone());
    Ok(Common { python, model_path, draft_model_path, model_args, fabric_env, model_env })
}

/// What Mooncake needs to find the other nodes. The first GID is link-local, and the second is routed.
fn transfer_env(planner: &mut Planner<'_>, recipe: &Recipe) -> Vec<(String, Text)> {
    let disables_hip = matches!(recipe.runtime.mc_disable_hip.as_deref(), Some("1" | "true"));
    if recipe.runtime.transfer() != "mooncake" {
        let unused = "`runtime.mc_disable_hip` has no effect, since the transfer backend is not mooncake";
        planner.warnings.extend(disables_hip.then(|| unused.to_owned()));
        return Vec::new();
    }
    let has_own_gid = entries(&planner.settings.env).any(|(name, _)| name.0 == "MC_GID_INDEX");
    let switches = [("MC_GID_INDEX", !has_own_gid), ("MC_DISABLE_HIP", disables_hip)];
    switches.into_iter().filter(|(_, is_on)| *is_on).map(|(name, _)| (name.to_owned(), "1".into())).collect()
}

/// A server's own variables are shown in the plan and kept in the record.
fn refuse_secrets(servers: &[Step], layers: &Layers) -> Result<(), PlanError> {
    match servers.iter().flat_map(|server| &server.env).find(|(name, _)| SECRETS.contains(&name.as_str())) {
        Some((name, _)) => Err(PlanError::Refused(format!(
            "{} sets the secret {name}; export it to the launcher, which passes it on",
            layers.locate(&["model", "env", name]).file()
        ))),
        None => Ok(()),
    }
}

fn download(url: String, file: Text) -> (Step, Text) {
    let argv = argv![
        "curl",
        "--silent",
        "--show-error",
        "--fail",
        "--location",
        "--max-time",
        "120",
        "--output",
        &file,
        "--url",
        url
    ];
    (Step::new("fetch the gate's questions", Place::Login, argv), file)
}
