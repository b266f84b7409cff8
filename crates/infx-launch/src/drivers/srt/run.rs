//! Running an srtctl job: a fresh clone, the files that we write, the submission, and its results.

use std::fs;
use std::path::Path;

use super::collect::copy_results;
use super::plan::{LOG_COPIES, POWER_STAMPS, SrtDriver};
use super::recipe::Tree;
use super::record::DIRECTIVES;
use super::source::commit;
use crate::drivers::scratch;
use crate::run::{Driver, Fault, Session};
use crate::text::{Deferred, Text, text};

const EXCLUDE: &str = "sbatch_directives.exclude";

impl Driver for SrtDriver {
    fn clear(&self, session: &mut Session<'_>) {
        let plan = session.plan;
        for path in LOG_COPIES.iter().chain(&POWER_STAMPS).map(|name| plan.results.join(name)) {
            let removed = if path.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) };
            if let Some(error) = removed.err().filter(|_| path.exists()) {
                session.warn(format!("cannot remove an earlier run's {}: {error}", path.display()));
            }
        }
    }

    fn run(&self, session: &mut Session<'_>) -> Result<(), Fault> {
        self.scratch.create(session)?;
        self.make_folder(session)?;
        self.overlay.iter().try_for_each(|step| session.require(step).map(drop))?;
        self.check_recipe(session)?;
        // `make setup` asks questions unless this file is there.
        let mut settings = self.cluster.tree(&|text| session.fill(text))?;
        // Only the nodes that Slurm knows are excluded, since one unknown name fails the submission.
        if self.bound.is_some() && !session.plan.exclusions.is_empty() {
            let known = session.fill(&Deferred::ExcludedNodes.into())?;
            settings.replace(&format!("{DIRECTIVES}.exclude"), (!known.is_empty()).then(|| Tree::string(known)));
        }
        scratch::write(session, &self.in_clone("srtslurm.yaml"), &settings.to_string())?;
        self.setup.iter().try_for_each(|step| session.require(step).map(drop))?;
        self.stamp_power(session)?;
        let excluded = self.patch_recipe(session)?;
        session.submit(&self.apply, job_id)?;
        self.check_submission(session, excluded.as_deref())?;
        session.follow(&[text![&self.logs, "/sweep_", Deferred::JobId, ".log"]])
    }

    fn collect(&self, session: &mut Session<'_>) -> Result<(), Fault> {
        match (session.fill(&self.logs), &self.result_stem) {
            (Ok(logs), Some(stem)) => copy_results(Path::new(&logs), &session.plan.results, stem),
            _ => Ok(()),
        }
    }
}

impl SrtDriver {
    fn in_clone(&self, path: &str) -> Text {
        text![&self.folder, "/", path]
    }

    fn make_folder(&self, session: &mut Session<'_>) -> Result<(), Fault> {
        self.checkout.iter().try_for_each(|checkout| checkout.make(session))?;
        let folder = session.fill(&self.folder)?;
        fs::create_dir_all(&folder).map_err(Fault::io(format_args!("create {folder}")))?;
        self.bound.iter().try_for_each(|recipe| scratch::write(session, &self.in_clone(&self.recipe), recipe))
    }

    fn read_recipe(&self, session: &Session<'_>) -> Result<Tree, Fault> {
        let Ok(bytes) = fs::read(session.fill(&self.in_clone(&self.recipe))?) else {
            let reference = self.checkout.as_ref().map_or("", |checkout| &checkout.reference);
            return Err(Fault::config(format!(
                "{} is neither in the workspace nor in srt-slurm {reference}",
                self.recipe
            )));
        };
        infx_source::Source::decode(&self.recipe, bytes).and_then(Tree::parse).map_err(|findings| {
            let lines = findings.iter().map(|finding| format!("{}: {}", finding.location, finding.message));
            Fault::config(lines.collect::<Vec<_>>().join("; "))
        })
    }

    /// srtctl takes a name that it has no entry for as it stands, and would find out on the nodes.
    fn check_recipe(&self, session: &mut Session<'_>) -> Result<(), Fault> {
        let mut recipe = self.read_recipe(session)?;
        let base = recipe.base();
        let unknown =
            |route, aliases: &[String]| base.text(route).filter(|name| !aliases.iter().any(|alias| alias == name));
        if let Some(path) = unknown("model.path", &self.model_aliases)
            .filter(|it| !it.starts_with(['/', '$']) && !it.starts_with("hf:"))
        {
            let aliases = self.model_aliases.join(", ");
            return Err(Fault::config(format!(
                "{} asks for the model `{path}`, and `model.alias` is {aliases}",
                self.recipe
            )));
        }
        if let Some(container) = unknown("model.container", &self.image_aliases) {
            session.warn(format!("{} runs {container}, not the job's image {}", self.recipe, session.plan.image.name));
        }
        Ok(())
    }

    /// Result processing checks power telemetry against the commit that collected it.
    fn stamp_power(&self, session: &mut Session<'_>) -> Result<(), Fault> {
        let Some(step) = &self.exporter_digest else { return Ok(()) };
        let ended = session.capture(step)?;
        let stamps = [session.fill(&commit().into())? + "\n", session.require_success(step, ended)?.stdout];
        POWER_STAMPS
            .iter()
            .zip(stamps)
            .try_for_each(|(name, stamp)| scratch::write(session, &self.scratch.join(name), &stamp))
    }

    /// Returns the nodes that the recipe now excludes, if the launcher added any.
    fn patch_recipe(&self, session: &mut Session<'_>) -> Result<Option<String>, Fault> {
        let mut recipe = self.read_recipe(session)?;
        for route in &self.overruled {
            if let Some(value) = recipe.base().text(route) {
                session
                    .warn(format!("{} has `{route}: {value}`, and the profile's scheduler overrules it", self.recipe));
            }
        }
        self.remove.iter().chain(&self.overruled).for_each(|route| recipe.remove_from_every_variant(route));
        let base = recipe.base();
        let ours = Some(session.fill(&Deferred::ExcludedNodes.into())?).filter(|nodes| !nodes.is_empty());
        let excluded =
            ours.map(|ours| base.text(EXCLUDE).into_iter().chain([ours.as_str()]).collect::<Vec<_>>().join(","));
        let exclusion = excluded.iter().map(|nodes| Ok((EXCLUDE, Tree::string(nodes))));
        for change in self
            .patch
            .iter()
            .map(|(route, value)| Ok((route.as_str(), value.tree(&|text| session.fill(text))?)))
            .chain(exclusion)
        {
            let (route, value) = change?;
            if !base.set(route, &value) {
                return Err(Fault::config(format!("{} has no place for `{route}`", self.recipe)));
            }
        }
        scratch::write(session, &self.in_clone(&self.recipe), &recipe.to_string())?;
        Ok(excluded)
    }

    /// Whatever was submitted is cancelled after a fault here.
    fn check_submission(&self, session: &Session<'_>, excluded: Option<&str>) -> Result<(), Fault> {
        let outputs = fs::read_dir(session.fill(&self.in_clone("outputs"))?).into_iter().flatten().flatten();
        let jobs = outputs.filter(|entry| entry.file_name().to_string_lossy().parse::<u64>().is_ok()).count();
        if jobs > 1 {
            let advice = "name one variant, as in CONFIG_FILE=recipes/x.yaml:override_NAME";
            return Err(Fault::config(format!("srtctl submitted {jobs} jobs for {}; {advice}", self.recipe)));
        }
        let script = session.fill(&text![&self.outputs, "/", Deferred::JobId, "/sbatch_script.sh"])?;
        match excluded.map(|nodes| format!("--exclude={nodes}")) {
            Some(directive) if fs::read_to_string(script).is_ok_and(|script| !script.contains(&directive)) => {
                Err(Fault::config(format!("srtctl's batch script lacks {directive}")))
            }
            _ => Ok(()),
        }
    }
}

/// The number in a line such as `✅ Job 4182 submitted!`. The launcher checks with Slurm that it is a new job of ours.
fn job_id(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once("Job ")?;
    rest.split(|character: char| !character.is_ascii_digit()).next().filter(|id| !id.is_empty())
}
