//! The servers of an srt-slurm recipe, once its layers are merged.

use infx_config::recipe::{Role, Value};
use infx_source::Location;

use super::arguments::{Arguments, Setting};
use super::engines::{self, Engine};
use super::{Fact, Group, Known, Server};

/// One group for each role that has workers or arguments. What binding wrote counts as set at `arm`.
pub(crate) fn of_recipe(recipe: &Value, arm: &Location) -> Vec<Group> {
    let recipe = Recipe { root: recipe, arm };
    let engine = recipe.engine();
    let group = |role| {
        let workers = recipe.number(role, "workers", |role| format!("{role}_workers"));
        let server = engine.and_then(|engine| recipe.server(role, engine));
        let is_there = workers.as_ref().map_or(server.is_some(), |count| count.value > 0);
        is_there.then(|| Group { role, engine: engine.map(|it| it.name), workers, server: server.unwrap_or_default() })
    };
    let mut groups: Vec<Group> = Role::all().filter_map(group).collect();
    // A shared file may hold arguments for roles that this variant does not start.
    if groups.iter().any(|group| group.workers.is_some()) {
        let is_aggregated = groups.iter().any(|group| group.role == Role::Aggregated && group.workers.is_some());
        groups.retain(|group| (group.role == Role::Aggregated) == is_aggregated);
    }
    groups
}

/// Schema 2 keeps all of a role under `roles`. Schema 1 spreads it over `resources` and `backend`.
struct Recipe<'a> {
    root: &'a Value,
    arm: &'a Location,
}

impl Recipe<'_> {
    /// The engine, by its name or else by the config that the recipe holds.
    fn engine(&self) -> Option<Engine> {
        let routes: [&[&str]; 3] = [&["backend", "type"], &["engine", "type"], &["engine"]];
        let named = routes.iter().find_map(|route| self.root.get(route)?.as_str());
        let has_config = |engine: &Engine| self.root.get(&["backend", &format!("{}_config", engine.name)]).is_some();
        engines::ALL.into_iter().find(|engine| named.map_or_else(|| has_config(engine), |name| name == engine.name))
    }

    fn server(&self, role: Role, engine: Engine) -> Option<Server> {
        let (config, environment) = (format!("{}_config", engine.name), format!("{}_environment", role.name()));
        let section = self.root.get(&["backend", &config, role.name()]);
        let section = section.or_else(|| self.root.get(&["roles", short_name(role), "args"]))?;
        let variable = |name: &str| {
            let routes: [&[&str]; 3] =
                [&["roles", short_name(role), "env", name], &["backend", &environment, name], &["environment", name]];
            let value = routes.iter().find_map(|route| self.root.get(route));
            value.map_or(Setting::Absent, |value| Setting::Given(self.text(value)))
        };
        let place = self.text(section.entries().next()?.1).location;
        let mut arguments = Arguments::new(place, engine.structured, &variable);
        let connectors = ["backend", "engine"].into_iter().filter_map(|outer| self.root.get(&[outer, "connector"]));
        connectors.for_each(|connector| arguments.add_value("connector", connector));
        section.entries().for_each(|(name, value)| arguments.add_value(name, value));
        arguments.is_open = arguments.get(engine.config_flags).given().is_some();
        arguments.allotted_gpus = self.number(role, "gpus", |role| format!("gpus_per_{role}"));
        let server = (engine.read)(&arguments);
        Some(Server { weights: server.weights.clone().or_else(|| self.weights()), ..server })
    }

    /// A role's `field`, or the one of `resources` that `resource` names.
    fn number(&self, role: Role, field: &str, resource: fn(&str) -> String) -> Known<u32> {
        let value = self.root.get(&["resources", &resource(short_name(role))]);
        Setting::Given(self.text(value.or_else(|| self.root.get(&["roles", short_name(role), field]))?)).number()
    }

    /// A bare `model.path` is an alias, which the launcher maps to a folder. Then only `identity` says what is in it.
    fn weights(&self) -> Known<String> {
        let path = self.root.get(&["model", "path"]).filter(|path| path.as_str().is_some_and(|it| it.contains('/')));
        let written = self.text(path.or_else(|| self.root.get(&["identity", "model", "repo"]))?);
        Some(written.with(written.value.trim_start_matches("hf:").to_owned()))
    }

    fn text(&self, value: &Value) -> Fact<String> {
        Fact::stated(value.to_string(), value.location().unwrap_or_else(|| self.arm.clone()))
    }
}

fn short_name(role: Role) -> &'static str {
    if role == Role::Aggregated { "agg" } else { role.name() }
}
