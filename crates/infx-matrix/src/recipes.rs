//! The recipes that rows run (edition 2026-11).

use std::fmt;

use infx_config::recipe::{Binder, Bound, RecipeRef, Recipes};
use infx_config::{Repository, ScenarioKind, Settings};
use infx_source::escape::plain;
use infx_source::{Files, Findings, Location};

use crate::{Error, Evals, Row, Selection, expand, unbound};

/// The recipe that a row's job runs, read afresh from `files`. It is for rows that come from JSON.
///
/// An eval-only row runs its `eval-srt-recipe`, if it has one. A row that no variant fits is a finding.
pub fn bind(row: &Row, files: &dyn Files, settings: &Settings) -> Result<Bound, Error> {
    bind_loaded(row, &Recipes::load(files, reference_of(row)?)?, settings)
}

fn reference_of(row: &Row) -> Result<RecipeRef<'_>, Error> {
    let for_evals = row.deployment.eval_srt_recipe.as_ref().filter(|_| row.is_eval_only());
    let path = for_evals.or(row.deployment.srt_recipe.as_ref());
    path.and_then(|path| RecipeRef::from_path(path)).ok_or_else(|| Error::NoRecipe { exp_name: row.exp_name.clone() })
}

fn bind_loaded(row: &Row, recipes: &Recipes, settings: &Settings) -> Result<Bound, Error> {
    let reference = reference_of(row)?;
    let mut binder = Binder::new(recipes, &settings.recipes);
    let Some(point) = row.deployment.point() else { return Ok(binder.unchanged(reference)?) };
    match binder.choices(reference, &point)?.choose(row.conc.highest()) {
        Ok((_, recipe)) => Ok(recipe.clone().at(&row.conc)),
        Err(why) => {
            let place =
                row.origin.as_ref().map_or_else(|| Location::file_start(reference.file()), |it| it.arm.location());
            Err(Findings::from(why.finding(place, &format!("concurrency {}", row.conc))).into())
        }
    }
}

/// A job, and the recipe that it runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JobRecipe {
    /// The job.
    pub row: Row,
    /// Its recipe.
    pub recipe: Bound,
    /// A name for a file that holds the recipe. It is unique among the jobs that were asked for together.
    pub file_name: String,
}

/// The recipes of a selection's jobs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct JobRecipes {
    /// The throughput jobs, then the eval jobs that have their own `eval-srt-recipe`.
    pub jobs: Vec<JobRecipe>,
    /// An error for the jobs that have no recipe.
    pub findings: Findings,
}

/// Binds the jobs of these config keys or patterns, video included, at `concs` or else at every concurrency.
pub fn job_recipes(
    repository: &Repository,
    files: &dyn Files,
    keys: &[String],
    concs: &[u32],
) -> Result<JobRecipes, Error> {
    if !repository.edition().binds_recipes() {
        return Err(Error::NoBinding { edition: repository.edition() });
    }
    let mut selection = Selection::keys(keys).with_evals(Evals::None);
    (selection.scenarios, selection.concs) = (ScenarioKind::all().collect(), concs.to_vec());
    let throughput = expand(repository, files, &selection)?.rows;
    let mut findings = unbound(&throughput);
    let mut bound = Vec::from_iter(throughput.into_iter().filter_map(|row| Some((row.recipe()?.ok()?, row))));

    let evals = expand(repository, files, &selection.with_evals(Evals::Only))?.rows;
    for row in evals.into_iter().filter(|row| row.deployment.eval_srt_recipe.is_some()) {
        match bind_loaded(&row, repository.recipes(), repository.settings()) {
            Err(Error::Source(infx_source::Error::Invalid(found))) => findings.extend(found),
            other => bound.push((other?, row)),
        }
    }
    let job = |(position, (recipe, row)): (usize, (Bound, Row))| {
        let is_safe = |letter: char| letter.is_ascii_alphanumeric() || "-._".contains(letter);
        let key = row.key().unwrap_or_default().replace(|letter| !is_safe(letter), "_");
        let kind = if row.is_eval_only() { "_eval" } else { "" };
        let file_name = format!("{position:03}_{key}_c{}{kind}.yaml", row.conc.highest());
        JobRecipe { row, recipe, file_name }
    };
    Ok(JobRecipes { jobs: bound.into_iter().enumerate().map(job).collect(), findings })
}

impl JobRecipe {
    /// The recipe as a YAML document, under a comment that names the job.
    pub fn document(&self) -> Result<String, serde_json::Error> {
        Ok(format!("{}{}", self.heading(), infx_source::yaml::to_string(&self.recipe)?))
    }

    /// The same comment, and then a line for each value with the file or rule that set it.
    pub fn explanation(&self) -> impl fmt::Display + '_ {
        /// Longer settings push their own comment out, not everyone's.
        const WIDEST: usize = 72;
        fmt::from_fn(|out| {
            let line = |(name, value): (String, &infx_config::recipe::Value)| {
                let json = serde_json::to_string(value).unwrap_or_default();
                (format!("{}: {json}", plain(&name)), value.provenance().to_string())
            };
            let lines = Vec::from_iter(self.recipe.value().leaves().into_iter().map(line));
            let width = lines.iter().map(|(setting, _)| setting.len()).filter(|it| *it <= WIDEST).max().unwrap_or(0);
            out.write_str(&self.heading())?;
            lines.iter().try_for_each(|(setting, source)| writeln!(out, "{setting:width$}  # {}", plain(source)))
        })
    }

    fn heading(&self) -> String {
        let Self { row, recipe, .. } = self;
        let kind = if row.is_eval_only() { ", eval" } else { "" };
        let job = format!("{}: {} at concurrency {}{kind}", row.key().unwrap_or_default(), row.deployment, row.conc);
        let variant = recipe.selector().map(|selector| format!(":{selector}")).unwrap_or_default();
        format!("# {}\n# {}\n", plain(&job), plain(&format!("{}{variant}", recipe.path())))
    }
}
