//! The recipes that follow a key's image, and those that do not.

use crate::support::Sandbox;
use crate::{CHANGELOG, MASTER, repository, touched};

const BUMP: &str = "infx-config bump otter-fp4-h200-dynamo --to registry.invalid/acme/runtime:1.3.0";

fn recipe(name: &str) -> String {
    format!("benchmarks/multi_node/srt-slurm-recipes/otter/{name}.yaml")
}

/// A repository with a second multi-node key, whose arms all use `reference`.
fn with_twin(reference: &str) -> Sandbox {
    let sandbox = repository();
    let master = sandbox.read(MASTER);
    let twin = master[master.find("otter-fp4").unwrap()..master.find("      - conc-list: [16]").unwrap()].to_owned();
    let twin = twin.replace("-dynamo:", "-twin:").replace("&decode ", "").replace("plain.yaml", reference);
    sandbox.write(MASTER, format!("{master}\n{twin}")).commit("Add a twin");
    sandbox
}

#[test]
fn containers_follow_in_their_own_spelling_and_aliases_stay() {
    let sandbox = repository();
    let before = ["plain", "family"].map(|name| sandbox.read(&recipe(name)));

    sandbox.run(BUMP).exits(0).prints("4 points, identical except image");

    assert_eq!(
        ["plain", "family"].map(|name| sandbox.read(&recipe(name))),
        before.map(|text| text.replace("1.2.0", "1.3.0"))
    );
    assert_eq!(touched(&sandbox), ["family.yaml", "plain.yaml", "lab-master.yaml", CHANGELOG]);
}

#[test]
fn a_shared_recipe_stops_the_bump_until_both_keys_move() {
    let sandbox = with_twin("plain.yaml");
    insta::assert_snapshot!(sandbox.run(BUMP).exits(1).stderr);
    assert!(touched(&sandbox).is_empty());

    sandbox.run(&format!("{BUMP} otter-fp4-h200-twin")).exits(0).reports("bumped 2 keys in 4 files");
}

#[test]
fn a_shared_file_is_no_obstacle_if_the_other_key_keeps_its_container() {
    for reference in ["alias.yaml", "family.yaml:override_narrow"] {
        with_twin(reference).run(BUMP).exits(0).reports("bumped 1 key");
    }
}

#[test]
fn a_recipe_that_lags_its_key_is_brought_along() {
    let sandbox = repository();
    sandbox.edit(MASTER, "runtime:1.2.0", "runtime:1.3.0").commit("Bump by hand");
    sandbox.run(BUMP).exits(0).prints("Update the recipes' container").prints("No points differ");
    assert_eq!(touched(&sandbox), ["family.yaml", "plain.yaml", CHANGELOG]);
}

#[test]
fn a_recipe_that_cannot_be_followed_changes_nothing() {
    for (file, from, to, message) in [
        (recipe("family").as_str(), "name: narrow", "name: [narrow", "family.yaml:"),
        (MASTER, "override_wide", "override_wyde", "did you mean `override_wide`?"),
    ] {
        let sandbox = repository();
        sandbox.edit(file, from, to).commit("Break");
        sandbox.run(BUMP).exits(1).reports(message);
        assert!(touched(&sandbox).is_empty());
    }
}

#[test]
fn what_is_left_behind_is_pointed_out() {
    let sandbox = repository();
    sandbox.edit(MASTER, "otter/alias.yaml", "upstream/a.yaml");
    sandbox.edit(&recipe("plain"), "identity:\n", "identity:\n  frameworks: {runtime: 1.2.0}\n");
    sandbox
        .run(BUMP)
        .exits(0)
        .reports("cannot be edited: `recipes/upstream/a.yaml`")
        .reports("the old version stays in 1 other value");
}

#[test]
fn a_misspelt_container_is_not_passed_over_in_silence() {
    repository()
        .edit(&recipe("plain"), "container: \"", "contaner: \"")
        .run(BUMP)
        .exits(0)
        .reports("no `model.container`");
}
