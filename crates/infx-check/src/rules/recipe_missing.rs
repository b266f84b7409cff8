use infx_config::recipe::Whereabouts;
use infx_source::suggest::did_you_mean;
use infx_source::{Diagnostic, Files};

use super::file_name;
use crate::snapshot::{LinkedArm, RecipeLink, Snapshot};

rule! {
    /// A `CONFIG_FILE` names a recipe, or a variant of one, that does not exist.
    ///
    /// The job fails only after it has queued, imported its image and installed srt-slurm.
    ///
    /// Correct the path or the selector, or add the file. A recipe is missing only if its folder is in this repository.
    /// Any other is taken to be one of srt-slurm's own, and is counted as not checked.
    "recipe-missing", Error, State(check)
}

fn check(snapshot: &Snapshot<'_>) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    // Where recipes are bound, loading the configs reports these as `recipe-reference`.
    for it in snapshot.arms().filter(|_| !snapshot.binds_recipes()) {
        findings.extend(it.links.recipes.iter().filter_map(|link| missing_file(it, link, snapshot.files)));
        for (link, recipe) in it.recipes() {
            let Err(error) = recipe.select(link.reference().selector()) else { continue };
            findings.push(
                RULE.about(it.entry, link.location(), error.to_string())
                    .with_related(recipe.document().source().line(1), "the recipe")
                    .with_optional_help(error.help()),
            );
        }
    }
    findings
}

fn missing_file(it: LinkedArm<'_>, link: &RecipeLink, files: &dyn Files) -> Option<Diagnostic> {
    let Whereabouts::Missing(path) = &link.whereabouts else { return None };
    let (folder, name) = path.rsplit_once('/')?;
    let below = files.list(folder).unwrap_or_default();
    let neighbours = below.iter().filter(|other| other.len() == folder.len() + 1 + file_name(other).len());
    let help = did_you_mean(name, neighbours.map(|other| file_name(other)));
    let finding = RULE.about(it.entry, link.location(), format!("there is no recipe {path}"));
    Some(finding.with_help(help.unwrap_or_else(|| "add the file, or correct the path".to_owned())))
}
