//! Where a leg's weights are: in a Hugging Face cache, perhaps mirrored under another root.

use std::fs;
use std::path::{Path, PathBuf};

use super::recipe::Recipe;
use crate::job::Job;
use crate::plan::PlanError;
use crate::plan::container::Mount;
use crate::plan::planner::Planner;
use crate::plan::step::{FIND_SNAPSHOT, Place, Step};
use crate::profile::driver::DriverSection;
use crate::text::{Deferred, Text, argv, text};

/// The paths that the servers are given.
#[derive(Debug)]
pub(super) struct Weights {
    pub model: Text,
    pub draft: Option<Text>,
    pub cached: Vec<Cached>,
}

impl Weights {
    /// The profile's `model.paths` come first, then `MODEL_PATH`, then `MODEL`.
    pub(super) fn plan(planner: &mut Planner<'_>, section: &DriverSection, recipe: &Recipe) -> Result<Self, PlanError> {
        let (job, written_root) = (planner.job, planner.optional(&section.model_root)?);
        let (roots, mut cached) = (Roots::of(job, written_root.as_deref()), Vec::new());
        let mut find = |planner: &mut Planner<'_>, id: &str, name: &str| -> Result<Text, PlanError> {
            let Some(model) = Cached::plan(planner, id, name)? else {
                return Ok(roots.resolve(id).map_err(|error| PlanError::Refused(error.to_string()))?.into());
            };
            let path = model.path();
            cached.push(model);
            Ok(path)
        };
        let model = match planner.model_path()? {
            Some(path) => path,
            None => find(planner, job.given("MODEL_PATH").unwrap_or(job.model()), "model")?,
        };
        let mtp = recipe.mtp.as_ref().filter(|mtp| mtp.enabled);
        let draft = mtp.and_then(|mtp| mtp.draft_model_path.as_deref().or(mtp.draft_model.as_deref()));
        let draft = draft.filter(|id| !id.is_empty()).map(|id| find(planner, id, "draft")).transpose()?;
        if cached.is_empty() && job.given("HF_CACHE").is_some() {
            planner.warnings.push(format!("HF_CACHE is not used, since the model's path is given: {model}"));
        }
        Ok(Self { model, draft, cached })
    }
}

/// A model in `HF_CACHE`. The cache may be local to each node, so only the nodes can tell its revision.
#[derive(Debug)]
pub(super) struct Cached {
    pub id: String,
    pub revision: Deferred,
    folder: String,
}

impl Cached {
    /// `None` without a cache, or for a path. The cache is mounted where the nodes have it.
    fn plan(planner: &mut Planner<'_>, id: &str, name: &str) -> Result<Option<Self>, PlanError> {
        let job = planner.job;
        let Some(cache) = job.given("HF_CACHE").filter(|_| !id.starts_with('/')) else { return Ok(None) };
        if !cache.starts_with('/') {
            return Err(job.invalid("HF_CACHE", "an absolute path").into());
        }
        let mounts = planner.profile_mounts()?;
        if !mounts.iter().chain(&planner.mounts).any(|mount| mount.to.as_literal() == Some(cache)) {
            planner.mounts.push(Mount::new(cache, cache, true));
        }
        let folder = format!("{}/models--{}", cache.trim_end_matches('/'), id.replace('/', "--"));
        Ok(Some(Self { id: id.to_owned(), revision: Deferred::Driver(format!("{name}_revision")), folder }))
    }

    fn path(&self) -> Text {
        text![&self.folder, "/snapshots/", self.revision.clone()]
    }

    /// It prints the revision.
    pub(super) fn search(&self, node: usize) -> Step {
        Step::script(format!("find {}", self.id), Place::Node(node), FIND_SNAPSHOT, argv![&self.folder])
    }
}

/// Why a Hugging Face cache folder leads to no snapshot.
#[derive(Debug, thiserror::Error)]
enum SnapshotError {
    #[error("cannot read {}: {cause}", pointer.display())]
    Read { pointer: PathBuf, cause: std::io::Error },
    #[error("{} names the snapshot {revision:?}, which is not in {}; download the model again", pointer.display(), snapshots.display())]
    Missing { pointer: PathBuf, revision: String, snapshots: PathBuf },
}

/// The folders that hold the same models.
#[derive(Debug)]
struct Roots<'a> {
    /// The root that recipes and `nightly-configs.yaml` are written against.
    written: Option<&'a str>,
    /// The root that the launcher can read.
    readable: Option<&'a str>,
    /// The root that the servers load from, which may be local to each node.
    served: Option<&'a str>,
}

impl<'a> Roots<'a> {
    fn of(job: &'a Job, default_written: Option<&'a str>) -> Self {
        let root = job.given("MODEL_ROOT");
        Self {
            written: job.given("MODEL_ROOT_FROM").or(default_written),
            readable: job.given("MODEL_RESOLVE_ROOT").or(root),
            served: job.given("MODEL_LOCAL_ROOT").or(root),
        }
    }

    /// The path to hand to a server. A cache folder becomes its current snapshot, and a hub id stays as it is.
    fn resolve(&self, path: &str) -> Result<String, SnapshotError> {
        let readable = relocate(Path::new(path), self.written, self.readable);
        let served = relocate(&snapshot(readable)?, self.readable.or(self.written), self.served);
        Ok(served.to_string_lossy().into_owned())
    }
}

fn relocate(path: &Path, from: Option<&str>, to: Option<&str>) -> PathBuf {
    let moved = from.zip(to).and_then(|(from, to)| Some(Path::new(to).join(path.strip_prefix(from).ok()?)));
    moved.unwrap_or_else(|| path.to_owned())
}

fn snapshot(folder: PathBuf) -> Result<PathBuf, SnapshotError> {
    let (pointer, snapshots) = (folder.join("refs/main"), folder.join("snapshots"));
    if !(pointer.is_file() && snapshots.is_dir()) {
        return Ok(folder);
    }
    let text = fs::read_to_string(&pointer).map_err(|cause| SnapshotError::Read { pointer: pointer.clone(), cause })?;
    let revision = text.trim();
    let snapshot = snapshots.join(revision);
    if revision.is_empty() || !snapshot.is_dir() {
        return Err(SnapshotError::Missing { pointer, revision: revision.to_owned(), snapshots });
    }
    Ok(snapshot)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_snapshot_is_found_on_the_readable_root_and_served_from_the_local_one() {
        let mirror = tempfile::tempdir().unwrap();
        let cache = mirror.path().join("models--example--otter");
        fs::create_dir_all(cache.join("snapshots/abc123")).unwrap();
        fs::create_dir_all(cache.join("refs")).unwrap();
        fs::write(cache.join("refs/main"), "abc123\n").unwrap();
        let roots = Roots { written: Some("/share"), readable: mirror.path().to_str(), served: Some("/nvme") };

        let resolved = roots.resolve("/share/models--example--otter");
        assert_eq!(resolved.unwrap(), "/nvme/models--example--otter/snapshots/abc123");
        assert_eq!(roots.resolve("/shared/otter").unwrap(), "/shared/otter");
        assert_eq!(roots.resolve("example/Otter-70B").unwrap(), "example/Otter-70B");

        fs::write(cache.join("refs/main"), "def456").unwrap();
        assert!(
            roots
                .resolve("/share/models--example--otter")
                .unwrap_err()
                .to_string()
                .contains("\"def456\", which is not in")
        );
    }
}
