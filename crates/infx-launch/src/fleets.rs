//! Finding a fleet's profile in a repository.

use std::sync::Arc;

use infx_config::{Runners, Settings};
use infx_source::suggest::{did_you_mean, quoted_list};
use infx_source::yaml::Document;
use infx_source::{Files, Findings, Source};

use crate::job::Job;
use crate::profile::Profile;
use crate::profile::cluster::ClusterFleet;

/// Why a fleet has no profile to use.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FleetError {
    /// A file could not be read, or has findings.
    #[error(transparent)]
    Source(#[from] infx_source::Error),
    /// No profile has this name or alias.
    #[error("{folder} has no profile for the fleet `{fleet}`; {}", suggestion(fleet, known))]
    #[non_exhaustive]
    Unknown {
        /// The name that was asked for.
        fleet: String,
        /// The folder of profiles.
        folder: String,
        /// The fleets that have one.
        known: Vec<String>,
    },
    /// There are no profiles at all.
    #[error("{folder} has no fleet profile; write one there")]
    #[non_exhaustive]
    NoProfiles {
        /// The folder of profiles.
        folder: String,
    },
}

impl From<Findings> for FleetError {
    fn from(findings: Findings) -> Self {
        Self::Source(findings.into())
    }
}

fn suggestion(fleet: &str, known: &[String]) -> String {
    match did_you_mean(fleet, known.iter().map(String::as_str)) {
        _ if known.is_empty() => "write one there".to_owned(),
        Some(suggestion) => suggestion,
        None => format!("choose one of {}", quoted_list(known)),
    }
}

/// The fleets of a repository: its profiles, and the clusters of its runners file (edition 2026-11).
///
/// A profile with a cluster's name adds to that cluster's record. A file is read only when it is needed, so a mistake elsewhere stops no job.
#[derive(Clone, Debug)]
pub struct Fleets<'a> {
    files: &'a dyn Files,
    folder: Option<String>,
    only: Option<Profile>,
    assignments: Vec<String>,
}

impl<'a> Fleets<'a> {
    /// The fleets that this repository describes.
    pub fn new(files: &'a dyn Files) -> Self {
        Self { files, folder: None, only: None, assignments: Vec::new() }
    }

    /// Looks for profiles in this folder, and not in the one that the repository's settings name.
    #[must_use]
    pub fn in_folder(self, folder: impl Into<String>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// Uses this profile, whatever fleet is asked for.
    #[must_use]
    pub fn only(self, profile: Profile) -> Self {
        Self { only: Some(profile), ..self }
    }

    /// Changes a setting of every profile, as [`Profile::set`] does.
    #[must_use]
    pub fn set(mut self, assignment: impl Into<String>) -> Self {
        self.assignments.push(assignment.into());
        self
    }

    /// The repository's files.
    pub fn files(&self) -> &'a dyn Files {
        self.files
    }

    /// The profile of the fleet with this name or alias.
    pub fn profile(&self, fleet: &str) -> Result<Profile, FleetError> {
        self.profile_among(&self.clusters()?, fleet)
    }

    /// The profile for a job's runner: that of its cluster, or else of its [fleet](Job::fleet).
    pub fn profile_for(&self, job: &Job) -> Result<Profile, FleetError> {
        let clusters = self.clusters()?;
        self.profile_among(&clusters, clusters.cluster_of(job.runner_name()).map_or(job.fleet(), |(id, _)| id))
    }

    /// The repository's runners. There are none if it has no runners file.
    pub fn runners(&self) -> Result<Runners, FleetError> {
        let source = self.files.optional_source(&Settings::load(self.files)?.paths.runners)?;
        Ok(source.map(Runners::parse).transpose()?.unwrap_or_default())
    }

    /// Every fleet's profile, of which there must be one. Clusters come first.
    pub(crate) fn all(&self) -> Result<Vec<Profile>, FleetError> {
        let (folder, clusters) = (self.folder()?, self.clusters()?);
        if self.only.is_some() {
            return Ok(vec![self.profile_among(&clusters, "")?]);
        }
        let of_clusters = clusters.clusters().map(|(id, _)| self.profile_among(&clusters, id));
        let written = Profile::load_all(self.files, &folder)?.into_iter().map(|it| self.with_assignments(it));
        let profiles = of_clusters.chain(written).collect::<Result<Vec<_>, _>>()?;
        if profiles.is_empty() { Err(FleetError::NoProfiles { folder }) } else { Ok(profiles) }
    }

    /// The runners if they have cluster records, and else none: other fleets do not depend on that file.
    fn clusters(&self) -> Result<Arc<Runners>, FleetError> {
        let path = Settings::load(self.files).unwrap_or_default().paths.runners;
        let has_clusters =
            |source: &Source| Document::parse_leniently(source.clone()).0.root().get("clusters").is_some();
        let source = self.files.optional_source(&path).ok().flatten().filter(has_clusters);
        Ok(Arc::new(source.map(Runners::parse).transpose()?.unwrap_or_default()))
    }

    fn profile_among(&self, clusters: &Arc<Runners>, fleet: &str) -> Result<Profile, FleetError> {
        let own = match &self.only {
            Some(profile) => Some(profile.clone()),
            None => {
                self.find(ClusterFleet::find(clusters, fleet).map_or_else(|| vec![fleet.into()], |it| it.names()))?
            }
        };
        let names = self.only.is_none().then_some(fleet).into_iter().chain(own.iter().flat_map(Profile::names));
        let cluster = names.filter_map(|name| ClusterFleet::find(clusters, name)).next();
        let profile = match (cluster, own) {
            (Some(cluster), own) if own.as_ref().is_none_or(|own| own.cluster().is_none()) => {
                Profile::of_cluster(cluster, own)?
            }
            (_, Some(own)) => own,
            (_, None) => return Err(self.unknown(clusters, fleet)?),
        };
        self.with_assignments(profile)
    }

    /// The profile that has the first of these names that any has.
    fn find(&self, names: Vec<String>) -> Result<Option<Profile>, FleetError> {
        let folder = self.folder()?;
        Ok(names.iter().find_map(|name| Profile::find(self.files, &folder, name).transpose()).transpose()?)
    }

    fn unknown(&self, clusters: &Runners, fleet: &str) -> Result<FleetError, FleetError> {
        let folder = self.folder()?;
        let written = Profile::load_all(self.files, &folder)?;
        let names = clusters.clusters().map(|(id, _)| id).chain(written.iter().map(Profile::name));
        let known = names.collect::<indexmap::IndexSet<_>>().into_iter().map(str::to_owned).collect();
        Ok(FleetError::Unknown { fleet: fleet.to_owned(), folder, known })
    }

    fn folder(&self) -> Result<String, FleetError> {
        self.folder.clone().map_or_else(|| Ok(Settings::load(self.files)?.paths.fleets), Ok)
    }

    fn with_assignments(&self, mut profile: Profile) -> Result<Profile, FleetError> {
        self.assignments.iter().try_for_each(|assignment| profile.set(assignment))?;
        Ok(profile)
    }
}
