//! How an arm names its recipe: by `srt-recipe`, or before edition 2026-11 by a `CONFIG_FILE` setting.

use std::fmt;

use infx_source::Files;
use infx_source::yaml::{Node, Place};

use crate::names::is_normal_path;
use crate::settings::Paths;

/// llm-d's launcher takes a bare file name from here.
const LLM_D_FOLDER: &str = "benchmarks/multi_node/llm-d-recipes";

/// A recipe's file and selector, as an arm spells them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RecipeRef<'a> {
    file: &'a str,
    selector: Option<&'a str>,
    is_for_evals: bool,
    /// Whether `file` is already the path in the project.
    is_path: bool,
}

/// A recipe that an arm names, and where it does.
#[derive(Clone, Debug)]
pub struct ArmRecipe {
    /// The project-relative path and selector of an `srt-recipe`. A setting is read from its place.
    path: Option<String>,
    is_for_evals: bool,
    place: Place,
}

impl ArmRecipe {
    pub(crate) fn of_setting(setting: Node<'_>) -> Option<Self> {
        let is_for_evals = RecipeRef::from_setting(setting.text())?.is_for_evals;
        Some(Self { path: None, is_for_evals, place: setting.place() })
    }

    /// `value` is `FILE` or `FILE:SELECTOR`, in the entry's `srt-recipe-dir`.
    pub(crate) fn of_field(value: Node<'_>, dir: &str, is_multi_node: bool, is_for_evals: bool) -> Self {
        let nodes = if is_multi_node { "multi_node" } else { "single_node" };
        let path = format!("benchmarks/{nodes}/srt-slurm-recipes/{dir}/{}", value.text());
        Self { path: Some(path), is_for_evals, place: value.place() }
    }

    /// The file and the selector.
    pub fn reference(&self) -> RecipeRef<'_> {
        let setting = || self.place.node().text().split_once('=').map_or("", |(_, value)| value);
        RecipeRef::split(self.path.as_deref().unwrap_or_else(setting), self.is_for_evals, self.path.is_some())
    }

    /// The field's value, or the setting.
    pub fn place(&self) -> &Place {
        &self.place
    }
}

/// Whether a recipe can be read from the benchmark repository.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Whereabouts {
    /// The file at this path.
    Here(String),
    /// The folder of this path is here, and the file is not.
    Missing(String),
    /// Not even the folder is here, so the recipe is srt-slurm's own.
    Elsewhere,
}

impl<'a> RecipeRef<'a> {
    /// Reads one of a worker's `additional-settings`, if it is `CONFIG_FILE=…` or `EVAL_CONFIG_FILE=…`.
    pub fn from_setting(setting: &'a str) -> Option<Self> {
        let (name, value) = setting.split_once('=')?;
        let is_for_evals = match name {
            "CONFIG_FILE" => false,
            "EVAL_CONFIG_FILE" => true,
            _ => return None,
        };
        Some(Self::split(value, is_for_evals, false))
    }

    /// Reads a row's `srt-recipe`: a path in the project, perhaps with a selector. It may not leave the project.
    pub fn from_path(path: &'a str) -> Option<Self> {
        Some(Self::split(path, false, true)).filter(|reference| is_normal_path(reference.file))
    }

    fn split(text: &'a str, is_for_evals: bool, is_path: bool) -> Self {
        let (file, selector) = text.split_once(':').map_or((text, None), |(file, rest)| (file, Some(rest)));
        Self { file, selector, is_for_evals, is_path }
    }

    /// The part before the first colon.
    pub fn file(&self) -> &'a str {
        self.file
    }

    /// The part after the first colon.
    pub fn selector(&self) -> Option<&'a str> {
        self.selector
    }

    /// Whether only eval jobs use this recipe.
    pub fn is_for_evals(&self) -> bool {
        self.is_for_evals
    }

    /// Where the benchmark repository would keep the file. Files are never paired by name alone.
    pub fn local_path(&self, paths: &Paths) -> Option<String> {
        if self.file.split('/').any(|part| part.is_empty() || part == "..") {
            return None;
        }
        let folder = paths.recipes.trim_start_matches("./").trim_end_matches('/');
        match self.file.strip_prefix("recipes/") {
            _ if self.is_path => Some(self.file.to_owned()),
            Some(rest) => Some(format!("{folder}/{rest}")),
            None if self.file.starts_with(folder) => Some(self.file.to_owned()),
            None if !self.file.contains('/') => Some(format!("{LLM_D_FOLDER}/{}", self.file)),
            None => None,
        }
    }

    /// Looks for the file.
    pub fn locate(&self, files: &dyn Files, paths: &Paths) -> Whereabouts {
        match self.local_path(paths) {
            Some(path) if files.exists(&path) => Whereabouts::Here(path),
            Some(path) if path.rsplit_once('/').is_some_and(|(folder, _)| files.exists(folder)) => {
                Whereabouts::Missing(path)
            }
            _ => Whereabouts::Elsewhere,
        }
    }
}

impl fmt::Display for RecipeRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.file)?;
        self.selector.iter().try_for_each(|selector| write!(f, ":{selector}"))
    }
}
