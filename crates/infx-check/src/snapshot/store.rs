//! The scripts and recipes in use, each read and parsed once.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::sync::Arc;

use indexmap::IndexSet;
use infx_config::recipe::{Bound, Recipe};
use infx_source::{Error, Files, Findings, Source, set_aside};

use crate::shell::{self, Script};

const COMMAND: [&str; 2] = ["benchmark", "command"];

#[derive(Debug, Default)]
pub(crate) struct Store {
    scripts: BTreeMap<String, Arc<Script>>,
    recipes: BTreeMap<String, Arc<Recipe>>,
    /// The repository's files that each script or recipe names.
    uses: BTreeMap<String, Vec<String>>,
}

impl Store {
    pub(crate) fn script(&self, path: &str) -> Option<&Script> {
        self.scripts.get(path).map(Arc::as_ref)
    }

    pub(crate) fn recipe(&self, path: &str) -> Option<&Recipe> {
        self.recipes.get(path).map(Arc::as_ref)
    }

    pub(crate) fn scripts(&self) -> impl Iterator<Item = &Script> {
        self.scripts.values().map(Arc::as_ref)
    }

    pub(crate) fn recipes(&self) -> impl Iterator<Item = &Recipe> {
        self.recipes.values().map(Arc::as_ref)
    }

    /// Each script or recipe, with each file that it names.
    pub(crate) fn uses(&self) -> impl Iterator<Item = (&str, &str)> {
        self.uses.iter().flat_map(|(user, used)| used.iter().map(move |used| (user.as_str(), used.as_str())))
    }

    /// `path`, then every file that it leads to.
    pub(crate) fn files_from<'a>(&'a self, path: &'a str) -> IndexSet<&'a str> {
        let mut found = IndexSet::from([path]);
        let mut next = 0;
        while let Some(&path) = found.get_index(next) {
            found.extend(self.uses.get(path).into_iter().flatten().map(String::as_str));
            next += 1;
        }
        found
    }

    /// The script at `path`, then every script that it leads to.
    pub(crate) fn scripts_from<'a>(&'a self, path: &'a str) -> impl Iterator<Item = &'a Script> {
        self.files_from(path).into_iter().filter_map(|path| self.script(path))
    }
}

/// Fills a [`Store`]. A file that cannot be parsed becomes a finding.
pub(super) struct Loader<'a> {
    files: &'a dyn Files,
    /// Another state of the repository, where most files are the same.
    twin: Option<&'a Store>,
    findings: &'a mut Findings,
    seen: BTreeSet<String>,
    store: Store,
}

impl<'a> Loader<'a> {
    pub(super) fn new(files: &'a dyn Files, twin: Option<&'a Store>, findings: &'a mut Findings) -> Self {
        Self { files, twin, findings, seen: BTreeSet::new(), store: Store::default() }
    }

    /// Reads a script, and all that it sources or runs.
    pub(super) fn script(&mut self, path: &str) -> Result<(), Error> {
        let mut pending = vec![path.to_owned()];
        while let Some(path) = pending.pop() {
            let Some(source) = self.unseen_source(&path)? else { continue };
            let known = self.twin.and_then(|twin| twin.scripts.get(&path));
            let known = known.filter(|script| script.source().text() == source.text());
            let script = known.cloned().unwrap_or_else(|| Arc::new(Script::parse(source)));
            let uses = shell::files_named_by(&script, self.files);
            pending.extend(uses.iter().filter(|path| shell::is_script(path)).cloned());
            self.store.uses.insert(path.clone(), uses);
            self.store.scripts.insert(path, script);
        }
        Ok(())
    }

    /// Reads a recipe and its client, unless the configs came with it as `loaded`.
    pub(super) fn recipe(&mut self, path: &str, loaded: Option<&Recipe>) -> Result<(), Error> {
        if let Some(recipe) = loaded {
            self.store.recipes.entry(path.to_owned()).or_insert_with(|| Arc::new(recipe.clone()));
            return Ok(());
        }
        let Some(source) = self.unseen_source(path)? else { return Ok(()) };
        let known = self.twin.and_then(|twin| twin.recipes.get(path));
        let known = known.filter(|recipe| recipe.document().source().text() == source.text());
        let parsed = known.cloned().map_or_else(|| Recipe::parse(source).map(Arc::new), Ok);
        if let Some(recipe) = set_aside(parsed.map_err(Error::Invalid), self.findings)? {
            let root = recipe.document().root();
            self.clients(path, root.get("base").unwrap_or(root).find(&COMMAND).map_or("", |node| node.text()))?;
            self.store.recipes.insert(path.to_owned(), recipe);
        }
        Ok(())
    }

    /// The command may stand in a shared block.
    pub(super) fn clients_of_bound(&mut self, recipe: &Bound) -> Result<(), Error> {
        let command = recipe.get(&COMMAND).and_then(|command| command.location().zip(command.as_str()));
        command.map_or(Ok(()), |(place, command)| self.clients(place.file(), command))
    }

    /// Reads the scripts in a `benchmark.command`, which sees the repository under a mount point of any name.
    fn clients(&mut self, user: &str, command: &str) -> Result<(), Error> {
        let scripts = command.split_whitespace().filter(|word| shell::is_script(word) && !word.contains(".."));
        for path in scripts.filter_map(|word| Some(word.strip_prefix('/')?.split_once('/')?.1)) {
            let used = self.store.uses.entry(user.to_owned()).or_default();
            if !used.iter().any(|known| known == path) && !path.starts_with('/') && self.files.exists(path) {
                used.push(path.to_owned());
                self.script(path)?;
            }
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Store {
        self.store
    }

    fn unseen_source(&mut self, path: &str) -> Result<Option<Source>, Error> {
        if !self.seen.insert(path.to_owned()) {
            return Ok(None);
        }
        match self.files.optional_source(path) {
            // A folder may be named like a file.
            Err(Error::Read { source, .. }) if source.kind() == ErrorKind::IsADirectory => Ok(None),
            read => Ok(set_aside(read, self.findings)?.flatten()),
        }
    }
}
