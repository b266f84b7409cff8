//! The variables that a job gets, and who set each.

use std::fmt;

use indexmap::IndexMap;
use serde::Serialize;

use super::PlanError;
use super::planner::Planner;
use crate::host::{BREAKS_SRUN, Host, is_secret};
use crate::job::SECRETS;
use crate::profile::merge::Origin;
use crate::text::{Deferred, Text, text};

/// Where InferenceX's workflows expect the workspace in a container.
pub(super) const USUAL_MOUNT: &str = "/workspace";

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Variable {
    pub(crate) value: Text,
    pub(crate) origin: Origin,
}

/// The value of a secret that the job or the profile states itself.
#[derive(Clone)]
pub(crate) struct Hidden(pub(crate) String);

impl fmt::Debug for Hidden {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Variables {
    pub(crate) open: IndexMap<String, Variable>,
    /// Most have no value here, and are inherited if they are set.
    pub(crate) secrets: IndexMap<String, Option<Hidden>>,
}

impl Variables {
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.open.keys().chain(self.secrets.keys()).map(String::as_str)
    }

    /// The variables that need a value which a job's own submitter cannot have yet.
    pub(super) fn needing_an_allocation(&self) -> impl Iterator<Item = (&String, &Variable)> {
        self.open
            .iter()
            .filter(|(_, Variable { value, .. })| value.mentions(&Deferred::JobId) || value.mentions(&Deferred::Port))
    }

    fn set(&mut self, name: &str, value: impl Into<Text>, origin: Origin) {
        self.open.insert(name.to_owned(), Variable { value: value.into(), origin });
    }

    /// A value that holds a secret, as a URL with a token does, is one too.
    fn hide_secrets(&mut self, declared: &[String], host: &Host) {
        let inherited = Vec::from_iter(host.named_secrets(declared));
        let holds_one = |value: &str| inherited.iter().any(|(_, secret)| value.contains(secret));
        let Self { open, secrets } = self;
        secrets
            .extend(SECRETS.into_iter().chain(declared.iter().map(String::as_str)).map(|name| (name.to_owned(), None)));
        open.retain(|name, variable| {
            let secret =
                variable.value.as_literal().filter(|value| is_secret(name, value, declared) || holds_one(value));
            secrets.extend(secret.map(|value| (name.clone(), Some(Hidden(value.to_owned())))));
            secret.is_none()
        });
    }
}

impl Planner<'_> {
    /// The job's variables, then the launcher's, then the profile's. `seen_at` is the job's view of its workspace.
    pub(super) fn job_variables(&self, seen_at: &Text, has_port: bool) -> Result<Variables, PlanError> {
        let mut variables = Variables::default();
        self.job.variables().for_each(|(name, value)| variables.set(name, value, Origin::Job));
        variables.open.shift_remove(BREAKS_SRUN);
        if self.image.name != self.job.image() {
            variables.set("IMAGE", &self.image.name, Origin::Launcher);
        }
        variables.set("GITHUB_WORKSPACE", seen_at, Origin::Launcher);
        // The workflow fixes this under /workspace, where the results would be lost if the workspace is elsewhere.
        let below_mount = self.job.get("RESULT_DIR").and_then(|folder| folder.strip_prefix(USUAL_MOUNT));
        if let Some(rest) =
            below_mount.filter(|rest| rest.starts_with('/') && seen_at.as_literal() != Some(USUAL_MOUNT))
        {
            variables.set("RESULT_DIR", text![seen_at, rest], Origin::Launcher);
        }
        if has_port {
            variables.set("PORT", Deferred::Port, self.origin(&["port"]));
        }
        self.add_model(&mut variables)?;
        self.variables.iter().for_each(|(name, value)| variables.set(name, value, Origin::Launcher));
        for (name, value) in self.expand_variables(&self.settings.env)? {
            variables.set(&name, value, self.origin(&["env", &name]));
        }
        variables.hide_secrets(&self.declared_secrets(), self.host);
        Ok(variables)
    }

    fn add_model(&self, variables: &mut Variables) -> Result<(), PlanError> {
        let Some(model) = &self.settings.model else { return Ok(()) };
        if let Some(path) = self.model_path()? {
            if model.replace_model == Some(true) {
                variables.set("MODEL", &path, self.origin(&["model", "replace_model"]));
            }
            variables.set("MODEL_PATH", path, self.origin(&["model", "paths"]));
        }
        if let Some(name) = self.optional(&model.served_name)? {
            variables.set("SERVED_MODEL_NAME", name, self.origin(&["model", "served_name"]));
        }
        Ok(())
    }
}
