//! Getting srt-slurm: a repository that all runs share, and a clone of one commit for each.

use crate::drivers::scratch::Scratch;
use crate::plan::PlanError;
use crate::plan::planner::Planner;
use crate::plan::step::{Place, Step};
use crate::profile::driver::{DriverSection, Power};
use crate::text::{Deferred, Text, argv, text};

/// The folder in which srtctl runs, below the scratch folder.
pub(super) const FOLDER: &str = "srt-slurm";
const FETCHED: &str = "refs/infx/fetched";

#[derive(Debug)]
pub(super) struct Checkout {
    pub repo: String,
    pub reference: String,
    pub folder: Text,
    pub cache: String,
}

/// The commit that the reference turns out to name.
pub(super) fn commit() -> Deferred {
    Deferred::Driver("srt_commit".into())
}

impl Checkout {
    /// `None` if the installed srtctl is to run, as it does for a bound recipe unless the profile names a repository.
    pub(super) fn plan(
        planner: &Planner<'_>,
        section: &DriverSection,
        power: Option<&Power>,
        scratch: &Scratch,
    ) -> Result<Option<Self>, PlanError> {
        let repo = planner.optional(power.map(|it| &it.repo).filter(|it| it.is_some()).unwrap_or(&section.repo))?;
        let reference =
            planner.optional(power.map(|it| &it.reference).filter(|it| it.is_some()).unwrap_or(&section.reference))?;
        if repo.is_none() && reference.is_none() && planner.job.binds_a_recipe() {
            return Ok(None);
        }
        let (Some(repo), Some(reference)) = (repo, reference) else {
            return Err(planner.refuse(&["driver", "kind"], "an `srt` driver needs the `repo` and `ref` of srt-slurm"));
        };
        let host =
            repo.strip_prefix("https://").or(repo.strip_prefix("http://")).and_then(|rest| rest.split('/').next());
        if host.is_some_and(|host| host.contains('@')) {
            return Err(PlanError::Refused(
                "driver.repo holds a credential; let git's credential helper supply it".into(),
            ));
        }
        let (folder, cache) = (scratch.join(FOLDER), format!("{}/srt-slurm.git", scratch.root));
        Ok(Some(Self { repo, reference, folder, cache }))
    }

    pub(super) fn steps(&self) -> [Step; 5] {
        let git = |label, arguments| {
            let argv = [argv!["git", "-c", "gc.auto=0", format!("--git-dir={}", self.cache)], arguments].concat();
            Step::new(label, Place::Login, argv).with_env([("GIT_TERMINAL_PROMPT", "0".into())])
        };
        let refspec = format!("+{}:{FETCHED}", self.reference);
        let clone =
            argv!["git", "clone", "--quiet", text!["--branch=commit-", commit()], "--", &self.cache, &self.folder];
        [
            git("make the cache of srt-slurm", argv!["init", "--quiet", "--bare"]),
            git(
                "fetch srt-slurm, unless the commit is cached",
                argv!["fetch", "--quiet", "--no-tags", "--", &self.repo, refspec],
            ),
            git("resolve the commit", argv!["rev-parse", "--verify", format!("{FETCHED}^{{commit}}")]),
            git("keep the commit", argv!["update-ref", text!["refs/heads/commit-", commit()], commit()]),
            Step::new("clone srt-slurm", Place::Login, clone),
        ]
    }
}
