//! Where a leg's weights are: in a Hugging Face cache, perhaps mirrored under another root.

use std::fs;
use std::path::{Path, PathBuf};

use crate::job::Job;

/// Why a Hugging Face cache folder leads to no snapshot.
#[derive(Debug, thiserror::Error)]
pub(super) enum SnapshotError {
    #[error("cannot read {}: {cause}", pointer.display())]
    Read { pointer: PathBuf, cause: std::io::Error },
    #[error("{} names the snapshot {revision:?}, which is not in {}; download the model again", pointer.display(), snapshots.display())]
    Missing { pointer: PathBuf, revision: String, snapshots: PathBuf },
}

/// The folders that hold the same models.
#[derive(Debug)]
pub(super) struct Roots<'a> {
    /// The root that recipes and `nightly-configs.yaml` are written against.
    written: Option<&'a str>,
    /// The root that the launcher can read.
    readable: Option<&'a str>,
    /// The root that the servers load from, which may be local to each node.
    served: Option<&'a str>,
}

impl<'a> Roots<'a> {
    pub(super) fn of(job: &'a Job, default_written: Option<&'a str>) -> Self {
        let root = job.given("MODEL_ROOT");
        Self {
            written: job.given("MODEL_ROOT_FROM").or(default_written),
            readable: job.given("MODEL_RESOLVE_ROOT").or(root),
            served: job.given("MODEL_LOCAL_ROOT").or(root),
        }
    }

    /// The path to hand to a server. A cache folder becomes its current snapshot, and a hub id stays as it is.
    pub(super) fn resolve(&self, path: &str) -> Result<String, SnapshotError> {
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
