//! Work trees, revisions and the index, on real git repositories; and atomic writes.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use infx_source::{
    Changes, Checkout, EditLock, Error, Files, Git, GitTree, WorkTree, write_atomically, write_together,
};
use tempfile::TempDir;

fn commit(git: &Git) {
    git.run(&["add", "-A"]).unwrap();
    let identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"];
    git.run(&[&identity[..], &["commit", "-q", "--allow-empty", "-m", "Change"]].concat()).unwrap();
}

fn repository() -> (TempDir, Git) {
    let folder = TempDir::new().unwrap();
    let git = Git::new(folder.path());
    git.run(&["init", "-q", "-b", "main"]).unwrap();
    fs::create_dir_all(folder.path().join("bench/配置 a")).unwrap();
    fs::write(folder.path().join("bench/配置 a/one.yaml"), "committed").unwrap();
    symlink("配置 a/one.yaml", folder.path().join("bench/link.yaml")).unwrap();
    symlink("./配置 a/../配置 a", folder.path().join("bench/folder")).unwrap();
    commit(&git);
    (folder, git)
}

#[test]
fn every_view_lists_and_follows_links_alike_from_a_subfolder() {
    let (folder, top) = repository();
    let (root, file) = (folder.path().join("bench"), folder.path().join("bench/配置 a/one.yaml"));
    fs::write(&file, "staged").unwrap();
    top.run(&["add", "-A"]).unwrap();
    fs::write(&file, "on disk").unwrap();

    let git = Git::new(&root);
    let revision = GitTree::revision(&git, &git.commit("main").unwrap()).unwrap();
    let views: [(&dyn Files, &str); 3] =
        [(&revision, "committed"), (&GitTree::index(&git).unwrap(), "staged"), (&WorkTree::new(root), "on disk")];
    for (files, content) in views {
        assert_eq!(files.list("").unwrap(), ["link.yaml", "配置 a/one.yaml"]);
        for path in ["./配置 a/one.yaml", "link.yaml", "folder/one.yaml"] {
            assert_eq!(files.source(path).unwrap().text(), content);
            assert_eq!(files.real_path(path), "配置 a/one.yaml");
        }
        assert!(files.exists("配置 a") && !files.exists("配置"));
        assert!(matches!(files.source("link.yaml/below"), Err(Error::NotFound { .. })));
    }
}

#[test]
fn a_work_tree_lists_a_folder_outside_its_root() {
    let (folder, _) = repository();
    let outside = format!("{}/bench/配置 a", folder.path().display());
    assert_eq!(WorkTree::new(folder.path().join(".git")).list(&outside).unwrap(), [format!("{outside}/one.yaml")]);
}

#[test]
fn a_wrong_ref_differs_from_a_shallow_clone() {
    let (folder, git) = repository();
    commit(&git);
    for name in ["mian", "--all", "^main"] {
        assert!(matches!(git.commit(name), Err(Error::UnknownRef { .. })), "{name}");
    }
    let [first, second] = ["main~1", "main"].map(|name| git.commit(name).unwrap());
    assert!(git.is_ancestor(&first, &second).unwrap() && !git.is_ancestor(&second, &first).unwrap());
    assert_eq!(git.merge_base(&second, std::slice::from_ref(&first)).unwrap(), first);

    git.run(&["clone", "-q", "--depth=1", &format!("file://{}", folder.path().display()), "shallow"]).unwrap();
    assert!(matches!(Git::new(folder.path().join("shallow")).commit("main~1"), Err(Error::Shallow { .. })));
}

#[test]
fn a_write_follows_links_and_keeps_permissions() {
    let folder = TempDir::new().unwrap();
    let (file, link) = (folder.path().join("run.sh"), folder.path().join("link"));
    fs::write(&file, "old").unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o750)).unwrap();
    symlink(&file, &link).unwrap();
    write_atomically(&link, "new").unwrap();
    assert_eq!(fs::read_to_string(&file).unwrap(), "new");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o750);
    assert!(write_atomically(Path::new("/dev/null"), "new").is_err());
}

#[test]
fn if_one_of_several_writes_fails_none_happens() {
    let folder = TempDir::new().unwrap();
    let first = folder.path().join("first");
    fs::write(&first, "old").unwrap();
    assert!(write_together([(&first, "new"), (&folder.path().join("gone/second"), "new")]).is_err());
    assert_eq!(fs::read_to_string(&first).unwrap(), "old");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_checkout_has_what_sparseness_leaves_out_but_not_what_was_deleted() {
    let (folder, git) = repository();
    fs::write(folder.path().join("deleted"), "").unwrap();
    symlink("bench/link.yaml", folder.path().join("link")).unwrap();
    commit(&git);
    git.run(&["sparse-checkout", "set", "other"]).unwrap();
    fs::remove_file(folder.path().join("deleted")).unwrap();
    assert!(!folder.path().join("bench").exists());

    let files = Checkout::new(WorkTree::new(folder.path()));
    assert_eq!(files.list("").unwrap(), ["bench/link.yaml", "bench/配置 a/one.yaml", "link"]);
    assert_eq!(files.source("link").unwrap().text(), "committed");
    assert!(files.exists("bench") && !files.exists("deleted") && files.read("deleted").unwrap().is_none());
}

#[test]
fn a_checkout_has_the_line_ends_that_git_would_commit_and_an_edit_keeps_those_on_disk() {
    let (folder, git) = repository();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    write(".gitattributes", "raw -text\nforced eol=crlf\n");
    write("sound", "a\n");
    write("committed-so", "a\r\n");
    git.run(&["config", "core.autocrlf", "false"]).unwrap();
    commit(&git);
    let names = ["sound", "new", "forced", "raw", "committed-so"];
    names.iter().for_each(|name| write(name, "a\r\n"));
    let read = |name: &str| Checkout::new(WorkTree::new(folder.path())).source(name).unwrap();
    let with_lf = || Vec::from_iter(names.into_iter().filter(|name| read(name).text() == "a\n"));

    assert_eq!(with_lf(), ["forced"]);
    git.run(&["config", "core.autocrlf", "true"]).unwrap();
    assert_eq!(with_lf(), ["sound", "new", "forced"]);

    let mut changes = Changes::new();
    changes.replace(&read("sound"), "a\nb\n");
    changes.write(&EditLock::acquire(folder.path(), || {}).unwrap()).unwrap();
    assert_eq!(fs::read_to_string(folder.path().join("sound")).unwrap(), "a\r\nb\r\n");
}

#[test]
fn changes_are_not_written_over_a_file_that_someone_else_has_saved() {
    let folder = TempDir::new().unwrap();
    let (files, mut changes) = (WorkTree::new(folder.path()), Changes::new());
    for name in ["first", "second"] {
        fs::write(folder.path().join(name), "old").unwrap();
        changes.replace(&files.source(name).unwrap(), "new");
    }
    fs::write(folder.path().join("second"), "saved").unwrap();
    assert!(matches!(changes.write(&EditLock::acquire(folder.path(), || {}).unwrap()), Err(Error::Changed { .. })));
    assert_eq!(["first", "second"].map(|name| files.source(name).unwrap().text().to_owned()), ["old", "saved"]);
}
