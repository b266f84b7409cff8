//! A second bump on one branch updates the branch's entry.

use infx_changelog::{Change, Links, Strictness};
use infx_check::bump::Bump;
use infx_config::{LoadOptions, Repository};
use infx_source::{Changes, Files, Overlay, WorkTree};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::{Sandbox, checkout};
use crate::{CHANGELOG, repository, touched};

const ONE: &str = "otter-fp8-h100-sglang";
const OTHER: &str = "otter-fp8-h200-sglang";
const BOTH: &str = "otter-fp8-*";

fn branch() -> Sandbox {
    let sandbox = repository();
    sandbox.git(&["switch", "-q", "-c", "work"]);
    sandbox
}

/// Bumps to a release, and returns the changelog.
fn bump(sandbox: &Sandbox, keys: &str, release: &str) -> String {
    sandbox.run(&format!("infx-config bump {keys} --to acme/engine:v{release}-cu130")).exits(0);
    sandbox.run("infx-changelog validate --strict").exits(0);
    sandbox.read(CHANGELOG)
}

#[test]
fn two_bumps_give_the_entry_of_one_and_keep_the_author_s_lines_and_link() {
    let [twice, once] = [branch(), branch()];
    bump(&twice, &format!("{ONE} --description Faster"), "1.0.0");
    twice.run("infx-changelog canonicalize --pr-number 7").exits(0);
    twice.commit("Bump").run(&format!("infx-config bump {ONE} --to a/b:v2 --dry-run")).exits(0).prints("updated entry");
    bump(&once, &format!("{ONE} --description Faster"), "1.1.0");
    once.run("infx-changelog canonicalize --pr-number 7").exits(0);
    assert_eq!(bump(&twice, ONE, "1.1.0"), once.read(CHANGELOG));
}

#[test]
fn keys_of_one_entry_may_part_and_meet_again() {
    let sandbox = branch();
    bump(&sandbox, BOTH, "1.0.0");
    let parted = bump(&sandbox, ONE, "1.1.0");
    assert!(parted.contains(&format!("v0.9.0-cu130 to acme/engine:v1.1.0-cu130 for {ONE}")));
    assert!(parted.contains("v0.9.0-cu130 to acme/engine:v1.0.0-cu130 for otter-fp8-h200-sglang"));
    assert_eq!(bump(&sandbox, BOTH, "1.2.0"), bump(&branch(), BOTH, "1.2.0"));
}

#[test]
fn bumping_back_takes_the_key_and_then_the_entry_away() {
    let sandbox = branch();
    bump(&sandbox, BOTH, "1.0.0");
    assert_eq!(bump(&sandbox, OTHER, "0.9.0"), bump(&branch(), ONE, "1.0.0"));
    bump(&sandbox, ONE, "0.9.0");
    assert!(touched(&sandbox).is_empty());
}

#[test]
fn history_and_comments_are_never_rewritten() {
    let merged = branch();
    merged.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
    let first = bump(&merged, ONE, "1.0.0");
    merged.commit("Bump").git(&["update-ref", "refs/remotes/upstream/main", "HEAD"]);
    assert!(bump(&merged, ONE, "1.1.0").starts_with(&first));

    let commented = branch();
    let first = bump(&commented, ONE, "1.0.0").replace("pr-link: XXX", "pr-link: XXX # ask first");
    assert!(bump(commented.write(CHANGELOG, &first), ONE, "1.1.0").starts_with(&first));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn after_any_bumps_each_moved_key_is_listed_once_with_its_whole_move(steps in prop::collection::vec((0..3usize, 9..12u32), 1..6)) {
        let image = |minor| format!("acme/engine:v0.{minor}.0-cu130");
        let (base, mut changes) = (WorkTree::new(checkout("tests/bump/repository")), Changes::new());
        let history = base.source(CHANGELOG).unwrap();
        for (keys, minor) in steps {
            let files = Overlay::new(&base, &changes);
            let repository = Repository::load(&files, &LoadOptions::default()).unwrap();
            let mut bump = Bump::new(&repository, &files);
            bump.on_branch(history.clone());
            bump.set_all(&[[ONE, OTHER, BOTH][keys].to_owned()], &image(minor).parse().unwrap(), None).unwrap();
            let plan = bump.plan().unwrap();
            plan.iter().flat_map(|plan| plan.changes().iter()).for_each(|(old, new)| changes.replace(old, new));
        }
        let files = Overlay::new(&base, &changes);
        let change = Change::between(history, files.source(CHANGELOG).unwrap());
        prop_assert!(change.check(&Links::new("lab/bench"), Strictness::Strict).is_empty());
        for config in &Repository::load(&files, &LoadOptions::default()).unwrap().entries()[..2] {
            let entries = change.added().iter().map(|added| added.entry());
            let listing = Vec::from_iter(entries.filter(|entry| entry.config_keys.contains(&config.key)));
            prop_assert_eq!(listing.len(), usize::from(config.image != image(9)));
            let line = format!("Update image from {} to {}", image(9), config.image);
            let lines = [format!("{line} for {}", config.key), line];
            prop_assert!(listing.iter().all(|entry| lines.iter().any(|line| entry.description.contains(line))));
        }
    }
}
