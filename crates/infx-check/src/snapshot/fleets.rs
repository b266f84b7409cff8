//! The fleets behind runner labels, and what can start a job on each.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::OnceLock;

use infx_config::{Label, Repository};
use infx_launch::job::{Dispatch, Job};
use infx_launch::{Host, PlanError, Profile, Request};
use infx_matrix::Row;
use infx_source::{Error, Files, Findings, set_aside};

/// Every fleet that a label of the runners file or of an entry leads to.
#[derive(Debug, Default)]
pub(crate) struct Fleets {
    by_name: BTreeMap<String, Fleet>,
    by_label: BTreeMap<String, Vec<String>>,
    /// Whether a profile has an error, so that no fleet can be said to lack one.
    pub are_in_doubt: bool,
}

#[derive(Debug)]
pub(crate) struct Fleet {
    pub name: String,
    /// The hardware in the names of its scripts.
    pub hardware: String,
    pub gpus_per_node: Option<u32>,
    pub launcher: Option<String>,
    pub profile: Option<Profile>,
    /// The names that stand before `=` or `:` in its launcher and profile.
    variables: OnceLock<HashSet<String>>,
}

impl Fleets {
    pub(crate) fn load(files: &dyn Files, repository: &Repository, findings: &mut Findings) -> Result<Self, Error> {
        let loaded = Profile::load_all(files, &repository.settings().paths.fleets);
        let profiles = set_aside(loaded, findings)?;
        let mut fleets = Self { are_in_doubt: profiles.is_none(), ..Self::default() };
        let profiles = profiles.unwrap_or_default();
        for label in repository.entries().iter().map(|entry| entry.runner.as_str()) {
            let names = repository.runners().fleets(label);
            for &name in &names {
                fleets.by_name.entry(name.to_owned()).or_insert_with(|| Fleet::find(name, &profiles, files));
            }
            fleets.by_label.entry(label.to_owned()).or_insert_with(|| names.into_iter().map(str::to_owned).collect());
        }
        Ok(fleets)
    }

    pub(crate) fn behind(&self, label: &str) -> impl Iterator<Item = &Fleet> + use<'_> {
        self.by_label.get(label).into_iter().flatten().filter_map(|name| self.by_name.get(name))
    }

    /// The files of the fleets' profiles, and those that they extend.
    pub(crate) fn profiles(&self) -> impl Iterator<Item = &str> {
        self.by_name.values().filter_map(|fleet| fleet.profile.as_ref()).flat_map(Profile::files)
    }

    pub(crate) fn launchers(&self) -> impl Iterator<Item = &str> {
        self.by_name.values().filter_map(|fleet| fleet.launcher.as_deref())
    }
}

impl Fleet {
    fn find(name: &str, profiles: &[Profile], files: &dyn Files) -> Self {
        let profile = profiles.iter().find(|profile| profile.serves(name));
        Self {
            name: name.to_owned(),
            hardware: profile
                .map_or_else(|| Label::new(name).hardware().to_owned(), |it| it.hardware_name().to_owned()),
            gpus_per_node: profile.and_then(Profile::gpus_per_node),
            launcher: Some(Self::launcher_path(name)).filter(|path| files.exists(path)),
            profile: profile.cloned(),
            variables: OnceLock::new(),
        }
    }

    pub(crate) fn launcher_path(name: &str) -> String {
        format!("runners/launch_{name}.sh")
    }

    /// Whether the launcher or profile may give a job this variable, by `export`, `--export` or a container's flag.
    pub(crate) fn may_set(&self, variable: &str, files: &dyn Files) -> bool {
        let read = || {
            let paths = self.launcher.as_deref().into_iter().chain(self.profile.iter().flat_map(Profile::files));
            let mut names = HashSet::new();
            for source in paths.filter_map(|path| files.source(path).ok()) {
                let is_outside_name = |it: char| !it.is_ascii_alphanumeric() && it != '_';
                let before_signs =
                    source.text().split(['=', ':']).filter_map(|text| text.rsplit(is_outside_name).next());
                names.extend(before_signs.map(str::to_owned));
            }
            names
        };
        self.variables.get_or_init(read).contains(variable)
    }

    pub(crate) fn can_launch(&self) -> bool {
        self.launcher.is_some() || self.profile.is_some()
    }

    /// The scripts that the fleet's profile tries for a single-node row; none if it runs a command of its own.
    ///
    /// `None` if only the default rule can tell.
    pub(crate) fn scripts_for(&self, row: &Row, files: &dyn Files) -> Option<Vec<String>> {
        let profile = self.profile.as_ref().filter(|_| row.deployment.multi_node().is_none())?;
        let job = Job::from_row(row, &format!("{}_0", self.name), &Dispatch::default()).ok()?;
        let host = Host::new(Vec::<(String, String)>::new());
        match Request::new(&job, profile, &host, Path::new("/repository")).reading(files).plan() {
            Ok(plan) => Some(plan.script().map(str::to_owned).into_iter().collect()),
            Err(PlanError::ScriptMissing(tried)) => Some(tried),
            Err(_) => None,
        }
    }
}
