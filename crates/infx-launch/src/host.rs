//! The machine that plans and launches: the only way in for the environment and the date.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::Path;
use std::process::Command;

use jiff::civil::Date;

use crate::job::SECRETS;

/// Prefixes of variables that quietly change what Slurm's commands do.
const SLURM_OPTIONS: [&str; 8] = ["SALLOC_", "SBATCH_", "SRUN_", "SQUEUE_", "SINFO_", "SCANCEL_", "SACCT_", "PYXIS_"];
/// A switch of SGLang's nightly, which `srun` takes for a malformed `--exclusive`.
pub(crate) const BREAKS_SRUN: &str = "SLURM_EXCLUSIVE";
const SECRET_ENDINGS: [&str; 5] = ["_TOKEN", "_SECRET", "_PASSWORD", "_API_KEY", "_ACCESS_KEY"];
/// Shorter values are switches and counts, such as `LOG_EVERY_TOKEN=1`, not credentials.
const SHORTEST_SECRET: usize = 8;

/// The user, the date and the environment that jobs inherit.
#[derive(Clone)]
pub struct Host {
    environment: BTreeMap<OsString, OsString>,
    pub(crate) name: String,
    pub(crate) uid: u32,
    pub(crate) today: Date,
}

impl Host {
    /// This machine and this user, today, with the given environment: usually `std::env::vars_os()`.
    pub fn new<N: Into<OsString>, V: Into<OsString>>(environment: impl IntoIterator<Item = (N, V)>) -> Self {
        Self {
            environment: environment.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
            name: rustix::system::uname().nodename().to_string_lossy().into_owned(),
            uid: rustix::process::getuid().as_raw(),
            today: jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC).date(),
        }
    }

    /// The value of an inherited variable, unless it is unset or empty.
    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.environment.get(OsStr::new(name))?.to_str().filter(|value| !value.is_empty())
    }

    /// The same, for a variable that holds a path.
    pub(crate) fn path(&self, name: &str) -> Option<&Path> {
        self.environment.get(OsStr::new(name)).filter(|value| !value.is_empty()).map(Path::new)
    }

    /// Whether a program is on `PATH`.
    pub(crate) fn has_program(&self, name: &str) -> bool {
        std::env::split_paths(self.variable("PATH").unwrap_or_default()).any(|folder| folder.join(name).is_file())
    }

    pub(crate) fn user(&self) -> String {
        self.variable("USER").or(self.variable("LOGNAME")).map_or_else(|| self.uid.to_string(), str::to_owned)
    }

    /// The values of the inherited variables that are secrets.
    pub(crate) fn secret_values(&self, declared: &[String]) -> Vec<String> {
        let variables = self.environment.iter().filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?)));
        variables.filter(|(name, value)| is_secret(name, value, declared)).map(|(_, value)| value.to_owned()).collect()
    }

    /// The known and declared secrets that are set, if long enough that no other text holds them by chance.
    pub(crate) fn named_secrets<'a>(&'a self, declared: &'a [String]) -> impl Iterator<Item = (&'a str, &'a str)> {
        let names = SECRETS.into_iter().chain(declared.iter().map(String::as_str));
        names.filter_map(|name| Some((name, self.variable(name).filter(|value| value.len() >= SHORTEST_SECRET)?)))
    }

    /// A command that inherits everything but what would change a submission behind the plan's back.
    pub(crate) fn command(&self, program: &str) -> Command {
        let inside_a_job = self.variable("SLURM_JOB_ID").is_some();
        let interferes = |name: &str| {
            name == BREAKS_SRUN
                || SLURM_OPTIONS.iter().any(|prefix| name.starts_with(prefix))
                || (inside_a_job && name.starts_with("SLURM_") && !matches!(name, "SLURM_CONF" | "SLURM_JWT"))
        };
        let mut command = Command::new(program);
        command.env_clear().envs(self.environment.iter().filter(|(name, _)| !name.to_str().is_some_and(interferes)));
        command
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host").field("name", &self.name).field("uid", &self.uid).finish_non_exhaustive()
    }
}

/// Whether a variable is a known secret, one that the profile declares, or is named like one.
pub(crate) fn is_secret(name: &str, value: &str, declared: &[String]) -> bool {
    SECRETS.contains(&name)
        || declared.iter().any(|secret| secret == name)
        || (value.len() >= SHORTEST_SECRET && SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending)))
}
