//! Edition 2026-09: the nodes that a disaggregated arm takes, by its recipe or else by its workers.

use std::collections::{BTreeSet, HashMap};

use infx_config::recipe::Recipe;
use infx_config::{Repository, Worker};
use infx_source::suggest::quoted_list;
use infx_source::{Error, Files, Findings};

use super::{Site, dram};

const RULE: &str = "node-count";

/// Counts nodes, and reads each recipe once.
pub(super) struct NodeCounter<'a> {
    repository: &'a Repository,
    files: &'a dyn Files,
    recipes: HashMap<String, Option<Recipe>>,
}

impl<'a> NodeCounter<'a> {
    pub(super) fn new(repository: &'a Repository, files: &'a dyn Files) -> Self {
        Self { repository, files, recipes: HashMap::new() }
    }

    pub(super) fn count(&mut self, site: Site<'_>, [prefill, decode]: [&Worker; 2]) -> Result<u32, Error> {
        one_setting(site, &[prefill, decode], "CONFIG_FILE")?;
        if let Some(count) = self.in_recipe(site)? {
            return Ok(count);
        }
        let prefill = of_role(site, prefill, "PREFILL_NODES", self.repository)?;
        Ok(prefill.saturating_add(of_role(site, decode, "DECODE_NODES", self.repository)?))
    }

    /// `None` unless the arm names, with no selector, an srt-slurm recipe in this repository that has no `base`.
    fn in_recipe(&mut self, site: Site<'_>) -> Result<Option<u32>, Error> {
        let paths = &self.repository.settings().paths;
        let reference = site.arm.recipes.iter().map(|named| named.reference()).find(|it| !it.is_for_evals());
        // A bare file name is one of llm-d's recipes, which have another format.
        let reference = reference.filter(|it| it.selector().is_none() && it.file().contains('/'));
        let Some(path) = reference.and_then(|reference| reference.local_path(paths)) else { return Ok(None) };
        if !self.recipes.contains_key(&path) {
            self.recipes.insert(path.clone(), self.files.optional_source(&path)?.map(Recipe::parse).transpose()?);
        }
        let mut variants = self.recipes[&path].iter().flat_map(|recipe| recipe.select(None).unwrap_or_default());
        let whole_file = variants.find(|variant| variant.selector().is_none());
        Ok(whole_file.map(|variant| variant.nodes(self.repository.edition())).transpose()?)
    }
}

fn one_setting<'a>(site: Site<'_>, workers: &[&'a Worker], name: &str) -> Result<Option<&'a str>, Findings> {
    let settings = workers.iter().flat_map(|worker| worker.settings());
    let values: BTreeSet<&str> = settings.filter(|(key, _)| *key == name).map(|(_, value)| value).collect();
    if values.len() > 1 {
        return Err(site.error(RULE, format!("`{name}` has several values: {}", quoted_list(&values)), "keep one"));
    }
    Ok(values.first().copied())
}

fn of_role(site: Site<'_>, worker: &Worker, setting: &str, repository: &Repository) -> Result<u32, Findings> {
    if let Some(value) = one_setting(site, &[worker], setting)? {
        let invalid = || {
            site.error(
                RULE,
                format!("`{setting}={value}` is not a number of nodes"),
                "write a whole number that is at least 1",
            )
        };
        return value.parse().ok().filter(|count| *count > 0).ok_or_else(invalid);
    }
    let label = worker.hardware.given().unwrap_or(&site.entry.runner);
    let per_node = repository.runners().gpus_per_node(label);
    let per_node = per_node.ok_or_else(|| dram::missing_hardware(site, label, "counting nodes", repository))?;
    Ok(u32::try_from(worker.gpus().div_ceil(per_node.into())).unwrap_or(u32::MAX))
}
