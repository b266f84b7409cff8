//! Which repository a link points to.

use crate::*;

/// The link that `canonicalize` writes.
fn written(repo: &Sandbox, ci: &str, flags: &[&str]) -> String {
    repo.write(FILE, HISTORY).append(&entry(VLLM, "XXX"));
    let mut command = repo.command("infx-changelog");
    Ran::of(command.env("GITHUB_REPOSITORY", ci).args(["canonicalize", "--pr-number", "7"]).args(flags)).exits(0);
    repo.read(FILE).rsplit("https://github.com/").next().unwrap().replace("/pull/7\n", "")
}

#[test]
fn the_repository_comes_from_the_flag_the_settings_ci_and_the_remote_before_the_default() {
    let repo = repository();
    assert_eq!(written(&repo, "", &[]), "SemiAnalysisAI/InferenceX");
    repo.git(&["remote", "add", "origin", "git@github.com:lab/origin.git"]);
    assert_eq!(written(&repo, "", &[]), "lab/origin");
    assert_eq!(written(&repo, "lab/ci", &[]), "lab/ci");
    repo.write("infx.yaml", "version: 1\n");
    assert_eq!(written(&repo, "lab/ci", &[]), "lab/ci");
    repo.write("infx.yaml", "repository: SemiAnalysisAI/InferenceX\n");
    assert_eq!(written(&repo, "lab/ci", &[]), "SemiAnalysisAI/InferenceX");
    assert_eq!(written(&repo, "lab/ci", &["--repo", "lab/flag"]), "lab/flag");
}

#[test]
fn only_a_remote_on_github_counts_and_its_login_is_never_written() {
    let repo = repository();
    for (url, expected) in [
        ("https://user:secret@GitHub.com/lab/bench/", "lab/bench"),
        ("ssh://git@ssh.github.com:443/lab/bench.v2.git", "lab/bench.v2"),
        ("https://github.com.invalid/lab/bench", "SemiAnalysisAI/InferenceX"),
        ("../lab/bench", "SemiAnalysisAI/InferenceX"),
    ] {
        repo.git(&["config", "remote.origin.url", url]);
        assert_eq!(written(&repo, "", &[]), expected, "{url}");
    }
}

#[test]
fn a_fork_may_link_to_inferencex_but_a_repository_of_one_s_own_may_not() {
    let repo = repository();
    repo.git(&["remote", "add", "origin", "https://github.com/lab/bench"]);
    repo.append(&entry(VLLM, &format!("{PULL}XXX"))).changelog("canonicalize --pr-number 7").exits(0);
    assert!(repo.read(FILE).ends_with(&format!("{PULL}7\n")));
    assert_eq!(repo.findings("--pr-number 8"), ["error pr-link 17"]);

    repo.write(FILE, HISTORY.replace(PULL, "https://github.com/lab/bench/pull/")).commit("Our own");
    repo.append(&entry(VLLM, &format!("{PULL}7")));
    assert_eq!(repo.findings("--base-ref HEAD"), ["error pr-link 17"]);
}
