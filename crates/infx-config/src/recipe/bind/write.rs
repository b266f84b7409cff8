//! The third step of binding: a row's values go into a variant.

use super::engine::Drafting;
use super::misfit::{Misfit, Reason};
use super::point::{Point, Servers};
use crate::Worker;
use crate::recipe::Value;
use crate::settings::{Component, Installer, RecipeSettings};

/// The variant with all of the row's values but its concurrency.
pub(super) fn row_into(
    variant: &Value,
    point: &Point<'_>,
    drafting: Option<&Drafting>,
    settings: &RecipeSettings,
) -> Result<Value, Misfit> {
    let mut writer = Writer { recipe: variant.clone(), point };
    writer.model()?;
    writer.roles()?;
    writer.load(drafting)?;
    writer.telemetry()?;
    drafting.map_or(Ok(()), |drafting| writer.speculation(drafting))?;
    writer.installers(settings)?;
    writer.check_router_pins()?;
    Ok(writer.recipe)
}

pub(super) fn has_telemetry(recipe: &Value) -> bool {
    recipe.get(&["telemetry", "enabled"]).and_then(Value::as_bool) == Some(true)
}

pub(super) fn set(
    owner: &mut Value,
    route: &[&str],
    value: impl Into<Value>,
    rule: &'static str,
) -> Result<(), Misfit> {
    owner.set(route, value, rule).map_err(|found| {
        let place = found.location();
        Reason::NotAMapping { key: route.join("."), found }.at(place)
    })
}

struct Writer<'a> {
    recipe: Value,
    point: &'a Point<'a>,
}

impl Writer<'_> {
    fn set(&mut self, route: &[&str], value: impl Into<Value>, rule: &'static str) -> Result<(), Misfit> {
        set(&mut self.recipe, route, value, rule)
    }

    fn variable(&mut self, name: &str, value: impl ToString, rule: &'static str) -> Result<(), Misfit> {
        self.set(&["benchmark", "env", name], value.to_string(), rule)
    }

    fn is_single_node(&self) -> bool {
        self.point.class().is_single_node
    }

    fn model(&mut self) -> Result<(), Misfit> {
        let Point { model, image, precision, .. } = *self.point;
        self.set(&["model", "path"], format!("hf:{model}"), "the entry's model")?;
        self.set(&["model", "container"], image, "the entry's image")?;
        self.set(&["model", "precision"], precision, "the entry's precision")?;
        if self.recipe.get(&["identity", "model"]).is_some_and(Value::is_map) {
            self.set(&["identity", "model", "repo"], model, "the entry's model")?;
        }
        if self.recipe.get(&["identity", "container"]).is_some_and(Value::is_map) {
            self.set(&["identity", "container", "image"], image.replacen('#', "/", 1), "the entry's image")?;
        }
        Ok(())
    }

    fn roles(&mut self) -> Result<(), Misfit> {
        const WORKERS: &str = "the arm's num-worker";
        const GPUS: &str = "the arm's gpus-per-worker";
        let size = |worker: &Worker| (worker.count, worker.gpus_per_worker.unwrap_or_default());
        let (names, sizes): (&[&str], _) = match self.point.servers {
            Servers::Single(_, gpus) => (&["agg"], [(1, gpus), (0, gpus)]),
            Servers::Aggregated(worker) => (&["agg"], [size(worker), (0, size(worker).1)]),
            Servers::Disaggregated(prefill, decode) => (&["prefill", "decode"], [size(prefill), size(decode)]),
        };
        let roles = self.recipe.get(&["roles"]);
        let found = Vec::from_iter(roles.into_iter().flat_map(Value::entries).map(|(name, _)| name));
        if found.len() != names.len() || !found.iter().all(|name| names.contains(name)) {
            let found = found.into_iter().map(str::to_owned).collect();
            return Err(Reason::Roles { found, wanted: names }.at(roles.and_then(Value::location)));
        }
        for (&role, (workers, gpus)) in names.iter().zip(sizes) {
            if workers == 0 {
                return Err(Reason::NoWorkers(role).at(None));
            }
            let why = if self.is_single_node() { "a single-node row" } else { WORKERS };
            self.set(&["roles", role, "workers"], workers, why)?;
            self.set(&["roles", role, "gpus"], gpus, GPUS)?;
        }
        let [prefill, decode] = sizes;
        if self.is_single_node() {
            self.set(&["roles", "agg", "nodes"], 1, "a single-node row")?;
            self.variable("MODEL", self.point.model, "the entry's model")?;
            return self.variable("GPU_COUNT", prefill.1, GPUS);
        }
        self.variable("PREFILL_NUM_WORKERS", prefill.0, WORKERS)?;
        self.variable("DECODE_NUM_WORKERS", decode.0, WORKERS)?;
        self.variable("PREFILL_GPUS_PER_WORKER", prefill.1, GPUS)?;
        self.variable("DECODE_GPUS_PER_WORKER", decode.1, GPUS)
    }

    fn load(&mut self, drafting: Option<&Drafting>) -> Result<(), Misfit> {
        let Some(lengths) = self.point.lengths else { return Ok(()) };
        self.variable("ISL", lengths.isl, "the scenario's isl")?;
        self.variable("OSL", lengths.osl, "the scenario's osl")?;
        if self.is_single_node() {
            self.variable("RANDOM_RANGE_RATIO", "0.8", "a single-node fixed-length row")?;
            self.variable("USE_CHAT_TEMPLATE", drafting.is_some(), "whether the variant drafts")?;
        }
        Ok(())
    }

    fn telemetry(&mut self) -> Result<(), Misfit> {
        const WHY: &str = "the row's require-power or power";
        let is_on = has_telemetry(&self.recipe);
        let is_required = self.point.require_power || self.point.power;
        if is_on {
            self.set(&["telemetry", "required"], is_required, WHY)?;
        }
        if is_on && self.is_single_node() {
            self.variable("REQUIRE_POWER", u8::from(is_required), WHY)?;
        }
        if self.is_single_node() && self.point.lengths.is_none() {
            self.variable("ENABLE_AGENTX_POWER", u8::from(is_on), "whether telemetry is enabled")?;
        }
        Ok(())
    }

    fn speculation(&mut self, drafting: &Drafting) -> Result<(), Misfit> {
        let algorithm = match drafting.method.as_str() {
            "eagle" | "nextn" if self.point.model_prefix == "minimaxm3" => "eagle3",
            "eagle" | "nextn" => "mtp",
            other => other,
        };
        self.variable("SPEC_ALGORITHM", algorithm, "the variant's drafting method")?;
        let model = drafting.model.as_deref().filter(|model| !model.is_empty()).unwrap_or("native");
        self.variable("SPEC_DRAFT_MODEL", hub_name(model).as_deref().unwrap_or(model), "the variant's draft model")
    }

    /// A script that installs a router or an offload backend is told which version the arm declares.
    fn installers(&mut self, settings: &RecipeSettings) -> Result<(), Misfit> {
        const WHY: &str = "the version that the arm declares";
        for (script, installer) in &settings.installers {
            let version = |user: &Value| {
                declared_version(installer, self.point).ok_or_else(|| {
                    let (field, name) = (installer.component.field(), installer.name.clone());
                    Reason::Undeclared { script: script.clone(), field, name }.at(user.location())
                })
            };
            let variable = installer.component.variable();
            if let Some(user) = self.recipe.get(&["setup_script"]).filter(|user| user.as_str() == Some(script)) {
                let version = version(user)?;
                set(&mut self.recipe, &["environment", variable], version, WHY)?;
            }
            if self.recipe.get(&["services"]).is_some()
                && let Ok(services) = self.recipe.slot(&["services"])
            {
                let path = format!("/configs/{script}");
                for service in services.children_mut() {
                    if let Some(user) = service.get(&["preamble"]).filter(|user| user.to_string().contains(&path)) {
                        let version = version(user)?;
                        set(service, &["env", variable], version, WHY)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn check_router_pins(&self) -> Result<(), Misfit> {
        const ROUTER: &str = "vllm-router";
        let roles = self.recipe.get(&["roles"]).into_iter().flat_map(Value::children);
        let of_parts = roles.chain(self.recipe.get(&["frontend"])).filter_map(|part| part.get(&["env"]));
        let version = self.point.router.filter(|router| router.name == ROUTER).map(|router| router.version.as_str());
        for env in of_parts.chain(self.recipe.get(&["environment"])) {
            let Some(packages) = env.get(&["SETUP_PIP_PACKAGES"]) else { continue };
            for word in packages.as_str().unwrap_or_default().split_whitespace() {
                let is_in_name = |letter: char| letter.is_alphanumeric() || "-_.".contains(letter);
                let Some(rest) = word.strip_prefix(ROUTER).filter(|rest| !rest.starts_with(is_in_name)) else {
                    continue;
                };
                if version.is_none() || rest.strip_prefix("==") != version {
                    return Err(Reason::Unpinned(word.to_owned()).at(packages.location()));
                }
            }
        }
        Ok(())
    }
}

fn declared_version<'a>(installer: &Installer, point: &Point<'a>) -> Option<&'a str> {
    let (name, version) = match installer.component {
        Component::Router => point.router.map(|router| (&router.name, &router.version))?,
        Component::KvOffloadBackend => {
            point.kv_offload.and_then(|backend| Some((&backend.name, backend.version.given()?)))?
        }
    };
    (*name == installer.name).then_some(version)
}

/// `ORG/NAME` for a path into a hub cache, which has `models--ORG--NAME`.
fn hub_name(path: &str) -> Option<String> {
    let (organisation, name) = path.split_once("models--")?.1.split('/').next()?.split_once("--")?;
    Some(format!("{organisation}/{name}"))
}
