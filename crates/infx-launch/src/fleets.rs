//! Finding a fleet's profile in a repository.

use infx_config::{Runners, Settings};
use infx_source::suggest::{did_you_mean, quoted_list};
use infx_source::{Files, Findings};

use crate::profile::Profile;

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

/// The fleets of a repository. A file is read only when it is needed, so a mistake elsewhere stops no job.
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
        let profile = self.only.clone().map_or_else(|| self.find(fleet), Ok)?;
        self.with_assignments(profile)
    }

    /// The repository's runners. There are none if it has no runners file.
    pub fn runners(&self) -> Result<Runners, FleetError> {
        let source = self.files.optional_source(&Settings::load(self.files)?.paths.runners)?;
        Ok(source.map(Runners::parse).transpose()?.unwrap_or_default())
    }

    /// Every fleet's profile, of which there must be one.
    pub(crate) fn all(&self) -> Result<Vec<Profile>, FleetError> {
        let folder = self.folder()?;
        let profiles = match &self.only {
            Some(profile) => vec![profile.clone()],
            None => Profile::load_all(self.files, &folder)?,
        };
        if profiles.is_empty() {
            return Err(FleetError::NoProfiles { folder });
        }
        profiles.into_iter().map(|profile| self.with_assignments(profile)).collect()
    }

    fn find(&self, fleet: &str) -> Result<Profile, FleetError> {
        let folder = self.folder()?;
        if let Some(profile) = Profile::find(self.files, &folder, fleet)? {
            return Ok(profile);
        }
        let known = Profile::load_all(self.files, &folder)?.iter().map(|profile| profile.name().to_owned()).collect();
        Err(FleetError::Unknown { fleet: fleet.to_owned(), folder, known })
    }

    fn folder(&self) -> Result<String, FleetError> {
        self.folder.clone().map_or_else(|| Ok(Settings::load(self.files)?.paths.fleets), Ok)
    }

    fn with_assignments(&self, mut profile: Profile) -> Result<Profile, FleetError> {
        self.assignments.iter().try_for_each(|assignment| profile.set(assignment))?;
        Ok(profile)
    }
}
