//! What the names in templates stand for.

use infx_source::suggest::did_you_mean;

use super::PlanError;
use super::planner::Planner;
use crate::host::is_secret;
use crate::profile::model::{Variables, entries, items};
use crate::profile::template::{Piece, pieces};
use crate::profile::values::Template;
use crate::text::{Deferred, Text};

const BUILT_IN: &str = "hw arch fleet gpus_per_node gpu_ids stem spec_suffix model_basename model_path image_key \
                        image_file user uid home workspace port job_id run_id excluded_nodes";
/// How many names one template may go through. Only a cycle needs more.
const MAX_LOOKUPS: usize = 1000;

/// Names that only one template knows, such as `{file}`.
pub(crate) type Extra<'a> = &'a [(&'a str, Text)];

impl Planner<'_> {
    pub(crate) fn expand(&self, template: &str) -> Result<Text, PlanError> {
        self.expand_with(template, &[])
    }

    pub(crate) fn expand_with(&self, template: &str, extra: Extra<'_>) -> Result<Text, PlanError> {
        let mut expansion = Expansion { planner: self, extra, open: Vec::new(), lookups: 0 };
        expansion.expand(template)
    }

    /// Expands a template whose value is needed now.
    pub(crate) fn literal(&self, template: &str) -> Result<String, PlanError> {
        let text = self.expand(template)?;
        let too_late =
            |deferred| self.refuse_text(template, format!("`{{{deferred}}}` is not known early enough for this"), None);
        text.fill(|_| None::<&str>).map_err(too_late)
    }

    /// An option's value, unless it is absent or comes out empty.
    pub(crate) fn optional(&self, template: &Option<Template>) -> Result<Option<String>, PlanError> {
        let value = template.as_ref().map(|template| self.literal(template)).transpose()?;
        Ok(value.filter(|value| !value.is_empty()))
    }

    /// Expands an argument list. An empty argument stays one.
    pub(crate) fn expand_all(&self, templates: &[Template]) -> Result<Vec<Text>, PlanError> {
        templates.iter().map(|template| self.expand(template)).collect()
    }

    /// Expands options or candidates, leaving out those that come out empty.
    pub(crate) fn expand_given(&self, templates: &Option<Vec<Template>>) -> Result<Vec<Text>, PlanError> {
        Ok(self.expand_all(items(templates))?.into_iter().filter(|text| !text.is_empty()).collect())
    }

    /// As [`expand_given`](Self::expand_given), for values that are needed now.
    pub(crate) fn literals(&self, templates: &Option<Vec<Template>>) -> Result<Vec<String>, PlanError> {
        let values = items(templates).iter().map(|template| self.literal(template));
        values.filter(|value| !value.as_ref().is_ok_and(String::is_empty)).collect()
    }

    pub(crate) fn expand_variables(&self, variables: &Option<Variables>) -> Result<Vec<(String, Text)>, PlanError> {
        entries(variables).map(|(name, template)| Ok((name.0.clone(), self.expand(template)?))).collect()
    }

    pub(super) fn declared_secrets(&self) -> Vec<String> {
        items(&self.settings.secrets).iter().map(|name| name.0.clone()).collect()
    }
}

struct Expansion<'a> {
    planner: &'a Planner<'a>,
    extra: Extra<'a>,
    /// The names being expanded, outermost first.
    open: Vec<String>,
    lookups: usize,
}

impl Expansion<'_> {
    fn expand(&mut self, template: &str) -> Result<Text, PlanError> {
        pieces(template).into_iter().try_fold(Text::default(), |text, piece| match piece {
            Piece::Literal(literal) => Ok(text.then(literal)),
            Piece::Placeholder { name, default } => Ok(text.then(self.value(template, name, default)?)),
        })
    }

    fn value(&mut self, template: &str, name: &str, default: Option<&str>) -> Result<Text, PlanError> {
        let planner = self.planner;
        let refuse = |message, help| planner.refuse_text(template, message, help);
        self.lookups += 1;
        if self.open.iter().any(|open| open == name) || self.lookups > MAX_LOOKUPS || self.open.len() > 32 {
            return Err(refuse(format!("`{{{name}}}` is defined in terms of itself"), None));
        }
        let outer = planner.job.given(name).or(planner.host.variable(name));
        if is_secret(name, outer.unwrap_or_default(), &planner.declared_secrets()) {
            let help = "secrets reach the job as variables, and never appear in a plan or an argument";
            return Err(refuse(format!("`{name}` is a secret"), Some(help.into())));
        }
        self.open.push(name.to_owned());
        let value = self.look_up(name)?;
        self.open.pop();
        match (value, default) {
            (Some(value), _) if !value.is_empty() => Ok(value),
            (_, Some(default)) => Ok(outer.unwrap_or(default).into()),
            (Some(empty), None) => Ok(empty),
            (None, None) => Err(refuse(format!("`{{{name}}}` has no value for this job"), Some(self.help(name)))),
        }
    }

    fn look_up(&mut self, name: &str) -> Result<Option<Text>, PlanError> {
        let planner = self.planner;
        if let Some((_, value)) = self.extra.iter().find(|(extra, _)| *extra == name) {
            return Ok(Some(value.clone()));
        }
        if let Some((_, template)) = entries(&planner.settings.vars).find(|(var, _)| var.0 == name) {
            return self.expand(template).map(Some);
        }
        match name {
            "image_file" => self.image_file(),
            "model_path" => self.model_path(),
            _ => Ok(self.built_in(name).or_else(|| planner.job.get(name).map(Text::from))),
        }
    }

    fn built_in(&self, name: &str) -> Option<Text> {
        let Planner { job, host, .. } = self.planner;
        Some(match name {
            "IMAGE" => (&self.planner.image.name).into(),
            "hw" => self.planner.hardware_name().into(),
            "arch" => self.planner.arch().into(),
            "fleet" => self.planner.profile.name().into(),
            "gpus_per_node" => self.planner.gpus_per_node()?.to_string().into(),
            "gpu_ids" => Text::join((0..job.gpu_count().min(1024)).map(|id| id.to_string().into()), ","),
            "stem" => job.stem().into(),
            "spec_suffix" => job.spec_suffix().into(),
            "model_basename" => job.model().trim_end_matches('/').rsplit('/').next()?.into(),
            "image_key" => super::image::cache_key(self.planner.cache(), &self.planner.image.name).into(),
            "user" => host.user().into(),
            "uid" => host.uid.to_string().into(),
            "home" => host.variable("HOME")?.into(),
            "workspace" => self.planner.results.into(),
            "port" => Deferred::Port.into(),
            "job_id" => Deferred::JobId.into(),
            "run_id" => Deferred::RunId.into(),
            "excluded_nodes" => Deferred::ExcludedNodes.into(),
            _ => return None,
        })
    }

    fn image_file(&mut self) -> Result<Option<Text>, PlanError> {
        let Some(cache) = self.planner.cache() else { return Ok(None) };
        let Some(dir) = cache.dir.as_ref().map(|dir| self.expand(dir)).transpose()? else {
            return cache.file.as_ref().map(|file| self.expand(file)).transpose();
        };
        let extra = [("dir", dir)];
        let mut inner =
            Expansion { planner: self.planner, extra: &extra, open: self.open.clone(), lookups: self.lookups };
        inner.expand(cache.file.as_deref().unwrap_or("{dir}/{image_key}.sqsh")).map(Some)
    }

    /// With one candidate there is nothing to choose, so the plan can show it.
    fn model_path(&mut self) -> Result<Option<Text>, PlanError> {
        let templates = self.planner.settings.model.as_ref().map(|model| items(&model.paths)).unwrap_or_default();
        let mut paths = templates.iter().map(|path| self.expand(path)).collect::<Result<Vec<_>, _>>()?;
        paths.retain(|path| !path.is_empty());
        Ok(if paths.len() > 1 { Some(Deferred::ModelPath.into()) } else { paths.pop() })
    }

    fn help(&self, name: &str) -> String {
        let vars = entries(&self.planner.settings.vars).map(|(name, _)| name.0.as_str());
        let known = BUILT_IN.split(' ').chain(vars).chain(self.planner.job.variables().map(|(name, _)| name));
        did_you_mean(name, known.filter(|known| *known != name)).unwrap_or_else(|| {
            format!("give a default with `{{{name}:-VALUE}}`, or write `{{{{{name}}}}}` for the braces")
        })
    }
}
