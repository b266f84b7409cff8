//! The job's folder: links into the repository, the copy on a node, and who owns what is left.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use super::release::Resource;
use super::{Fault, Session};
use crate::job::is_artifact;
use crate::plan::JobPlan;
use crate::plan::container::Container;
use crate::plan::step::{Place, Step};
use crate::process::Redirects;
use crate::text::argv;

/// Links from a job's own folder to the repository's entries. Dropping this removes them.
pub(super) struct Links(Vec<PathBuf>);

impl Links {
    pub(super) fn make(plan: &JobPlan) -> io::Result<Self> {
        let mut links = Self(Vec::new());
        fs::create_dir_all(&plan.results)?;
        if plan.results == plan.workspace || plan.transfer.scratch.is_some() {
            return Ok(links);
        }
        for entry in fs::read_dir(&plan.workspace)? {
            let (target, name) = entry.map(|entry| (entry.path(), entry.file_name()))?;
            // Through a link with an output's name, the job would write into the repository.
            if is_artifact(&name.to_string_lossy()) || name == ".git" || target == plan.results {
                continue;
            }
            let link = plan.results.join(name);
            match symlink(&target, &link) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                Err(_) if fs::read_link(&link).ok() != Some(target) => {}
                _ => links.0.push(link),
            }
        }
        Ok(links)
    }
}

impl Drop for Links {
    fn drop(&mut self) {
        self.0.iter().filter(|link| link.is_symlink()).for_each(|link| drop(fs::remove_file(link)));
    }
}

impl Session<'_> {
    /// Copies the repository to the node, for a fleet whose nodes cannot see it.
    pub(super) fn copy_workspace(&mut self) -> Result<(), Fault> {
        let plan = self.plan;
        let Some((scratch, [make, unpack, note, _])) = plan.transfer.scratch.as_ref().zip(plan.transfer.copy_steps())
        else {
            return Ok(());
        };
        let mut pack = argv!["tar", "-czf", "-", "--exclude=.git", "--exclude-caches-all"];
        let inside = plan.results.strip_prefix(&plan.workspace).ok().filter(|path| *path != Path::new(""));
        pack.extend(inside.map(|path| format!("--exclude=./{}", path.display()).into()));
        pack.push(".".into());
        let pack = Step::new("pack the workspace", Place::Login, pack).in_folder(plan.workspace.as_path());
        // tar exits 1 if a file changed while it was read, as other jobs' results may.
        let archive = self.write_archive(&pack, &[0, 1])?;
        self.hold(Resource::Folder { path: self.fill(scratch)?, on: self.node_access(0) });
        self.require(&make)?;
        self.read_archive(&unpack, archive)?;
        self.require(&note).map(drop)
    }

    /// Brings back every file that the job made or changed in the copy.
    pub(super) fn bring_back_workspace(&mut self) -> Result<(), Fault> {
        let Some([.., changes]) = self.plan.transfer.copy_steps() else { return Ok(()) };
        let unpack = Step::new("unpack new files", Place::Login, argv!["tar", "-xzf", "-", "--no-same-owner"]);
        let outcome = self.write_archive(&changes, &[0, 1]).and_then(|archive| self.read_archive(&unpack, archive));
        outcome.map_err(|fault| self.check().err().unwrap_or(Fault::infrastructure(fault.message)))
    }

    fn write_archive(&mut self, step: &Step, good_codes: &[i32]) -> Result<File, Fault> {
        let open = || tempfile::tempfile().and_then(|file| Ok((file.try_clone()?, file)));
        let (stdout, mut archive) = open().map_err(Fault::io("create a temporary file"))?;
        let redirects = Redirects { stdout: Some(stdout), ..Redirects::default() };
        let ended = self.watch(step, redirects, false, &mut Self::show)?;
        if !good_codes.contains(&ended.code) {
            return Err(self.classify_failure(step, &ended));
        }
        archive.rewind().map_err(Fault::io("read a temporary file"))?;
        Ok(archive)
    }

    fn read_archive(&mut self, step: &Step, archive: File) -> Result<(), Fault> {
        let ended =
            self.watch(step, Redirects { stdin: Some(archive), ..Redirects::default() }, false, &mut Self::show)?;
        self.require_success(step, ended).map(drop)
    }
}

/// A warning about files that a container left as another user, since they break the next checkout.
pub(super) fn foreign_files(plan: &JobPlan, uid: u32) -> Option<String> {
    // Only Docker's daemon, ours or a submitted job's, writes as another user.
    if !matches!(plan.container, Container::Docker(_)) && plan.driver.nodes > 0 {
        return None;
    }
    let mut foreign = Vec::new();
    find_foreign(&plan.results, uid, &mut foreign);
    let count = infx_source::suggest::counted(foreign.len(), "path");
    Some(format!(
        "another user owns {count} that the next checkout may fail to remove, such as {}",
        foreign.first()?.display()
    ))
}

fn find_foreign(folder: &Path, uid: u32, foreign: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        match entry.metadata() {
            Ok(_) if entry.file_name() == ".git" => {}
            Ok(metadata) if metadata.uid() != uid => foreign.push(entry.path()),
            Ok(metadata) if metadata.is_dir() => find_foreign(&entry.path(), uid, foreign),
            _ => {}
        }
    }
}
