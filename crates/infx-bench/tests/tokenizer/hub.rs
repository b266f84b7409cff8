//! Models by name, from a mock hub and from the cache.

use std::path::{Path, PathBuf};

use infx_bench::tokenizer::{Hub, Tokenizer, TokenizerError};
use tempfile::TempDir;

use crate::fixture::{WORDS, assert_fails, folder};
use crate::mock_hub::{MockHub, Request, reply};

const MODEL: &str = "acme/tiny-1.5";
const CACHED: &str = "models--acme--tiny-1.5";

fn settings(variables: &[(&str, &str)]) -> Hub {
    Hub::from_lookup(|wanted| variables.iter().find(|(name, _)| *name == wanted).map(|(_, value)| (*value).to_owned()))
}

fn hub(server: &MockHub, cache: &Path) -> Hub {
    settings(&[("HF_ENDPOINT", &server.url()), ("HF_HUB_CACHE", cache.to_str().unwrap())])
}

fn offline(mut hub: Hub) -> Hub {
    hub.offline = true;
    hub
}

/// The template renders the revision that it came from.
fn revision_loaded(hub: &Hub) -> Result<String, TokenizerError> {
    Tokenizer::load(MODEL, hub)?.apply_chat_template("")
}

/// Answers as a hub whose `main` is at `commit`.
fn serve(request: &Request, commit: &str) -> String {
    let headers = [("x-repo-commit", commit)];
    let wanted = request.path.split_once(&format!("/{MODEL}/resolve/")).and_then(|(_, rest)| rest.split_once('/'));
    match wanted.filter(|(revision, _)| ["main", commit].contains(revision)).map(|(_, file)| file) {
        Some("tokenizer.json") => reply(200, &headers, WORDS),
        Some("tokenizer_config.json") => reply(200, &headers, "{}"),
        Some("chat_template.jinja") => reply(200, &headers, commit),
        Some(_) => reply(404, &headers, ""),
        None => reply(404, &[], ""),
    }
}

fn serving(commit: &'static str) -> MockHub {
    MockHub::start(move |request| serve(request, commit))
}

/// A cache as Hugging Face's own tools write it, at the commit `0ld`.
fn python_cache() -> TempDir {
    let path = |name: &str| format!("{CACHED}/{name}");
    let cache = folder(&[
        (&path("refs/main"), "0ld"),
        (&path("blobs/b1"), WORDS),
        (&path("snapshots/0ld/chat_template.jinja"), "0ld"),
    ]);
    std::os::unix::fs::symlink("../../blobs/b1", cache.path().join(path("snapshots/0ld/tokenizer.json"))).unwrap();
    cache
}

#[test]
fn settings_follow_hugging_faces_order() {
    let variables = [
        ("HF_HUB_CACHE", "~/a"),
        ("HUGGINGFACE_HUB_CACHE", "/b"),
        ("HF_HOME", "/c"),
        ("XDG_CACHE_HOME", "/d"),
        ("HOME", "/e"),
    ];
    for (first, cache) in
        ["/e/a", "/b", "/c/hub", "/d/huggingface/hub", "/e/.cache/huggingface/hub"].into_iter().enumerate()
    {
        assert_eq!(settings(&variables[first..]).cache, Some(PathBuf::from(cache)));
    }
    let unset = settings(&[("HF_ENDPOINT", ""), ("HF_TOKEN", ""), ("HF_HUB_OFFLINE", "0")]);
    assert_eq!(
        (unset.endpoint.as_str(), unset.token, unset.cache, unset.offline),
        ("https://huggingface.co", None, None, false)
    );
    assert!(settings(&[("HF_HUB_OFFLINE", "TRUE")]).offline && settings(&[("TRANSFORMERS_OFFLINE", "1")]).offline);
}

#[test]
fn a_download_is_kept_for_later_and_offline_runs() {
    let (server, cache) = (serving("c1"), TempDir::new().unwrap());
    let hub = hub(&server, cache.path());
    assert_fails(revision_loaded(&offline(hub.clone())), "turned off by HF_HUB_OFFLINE");
    assert_eq!(server.take_requests().len(), 0);

    assert_eq!(revision_loaded(&hub).unwrap(), "c1");
    let cached = |name: &str| std::fs::read_to_string(cache.path().join(CACHED).join(name)).unwrap();
    assert_eq!([cached("refs/main"), cached("snapshots/c1/tokenizer.json")], ["c1", WORDS]);

    server.take_requests();
    assert_eq!(revision_loaded(&hub).unwrap(), "c1");
    assert_eq!(revision_loaded(&offline(hub)).unwrap(), "c1");
    assert_eq!(Vec::from_iter(server.take_requests().into_iter().map(|request| request.method)), ["HEAD"]);
}

#[test]
fn a_newer_revision_replaces_the_cached_one() {
    let (server, cache) = (serving("c2"), python_cache());
    let hub = hub(&server, cache.path());
    assert_eq!(revision_loaded(&offline(hub.clone())).unwrap(), "0ld");
    assert_eq!(revision_loaded(&hub).unwrap(), "c2");
    assert_eq!(revision_loaded(&offline(hub)).unwrap(), "c2");
}

#[test]
fn the_cache_stands_in_for_a_hub_that_does_not_help() {
    for answer in [reply(401, &[], ""), reply(404, &[], ""), reply(503, &[], ""), String::new()] {
        let server = MockHub::start(move |_| answer.clone());
        assert_eq!(revision_loaded(&hub(&server, python_cache().path())).unwrap(), "0ld");
    }
}

#[test]
fn a_download_that_is_cut_short_leaves_the_cache_usable() {
    let server = MockHub::start(|request| serve(request, "c2").replace(WORDS, &WORDS[..20]));
    let cache = python_cache();
    let hub = hub(&server, cache.path());
    assert_fails(revision_loaded(&hub), "failed: ");
    assert!(!cache.path().join(CACHED).join("snapshots/c2/tokenizer.json").exists());
    assert_eq!(revision_loaded(&offline(hub)).unwrap(), "0ld");
}

#[test]
fn a_busy_hub_is_asked_again() {
    let mut statuses = [429, 502].into_iter();
    let server = MockHub::start(move |request| {
        statuses.next().map_or_else(|| serve(request, "c1"), |status| reply(status, &[], ""))
    });
    assert_eq!(revision_loaded(&hub(&server, TempDir::new().unwrap().path())).unwrap(), "c1");
}

#[test]
fn a_cache_that_cannot_be_written_is_done_without() {
    let (server, folder) = (serving("c1"), folder(&[("file", "")]));
    assert_eq!(revision_loaded(&hub(&server, &folder.path().join("file"))).unwrap(), "c1");
}

#[test]
fn a_mirror_that_names_no_usable_commit_is_read_without_the_cache() {
    let (server, cache) = (serving("../c1"), TempDir::new().unwrap());
    let mut hub = hub(&server, cache.path());
    hub.endpoint += "/mirror/";
    assert_eq!(revision_loaded(&hub).unwrap(), "../c1");
    assert!(server.take_requests().iter().all(|request| request.path.starts_with("/mirror/acme/")));
    assert_eq!(cache.path().read_dir().unwrap().count(), 0);
}

#[test]
fn the_token_goes_to_the_hub_and_not_to_the_file_store_behind_it() {
    let store = MockHub::start(|request| serve(request, "c1").replace("x-repo-commit", "x-other"));
    let store_url = store.url();
    let server = MockHub::start(move |request| match request.authorization.as_deref() {
        Some("Bearer hf_good") => {
            reply(302, &[("x-repo-commit", "c1"), ("location", &format!("{store_url}{}", request.path))], "")
        }
        _ => reply(401, &[], ""),
    });
    let home = folder(&[("token", "hf_good\n")]);
    let mut hub =
        settings(&[("HF_ENDPOINT", &server.url()), ("HF_HOME", home.path().to_str().unwrap()), ("HF_TOKEN", "hf_bad")]);

    let message = revision_loaded(&hub).unwrap_err().to_string();
    assert!(message.contains("401 Unauthorized; check the name, and that HF_TOKEN has access"), "{message}");
    assert!(!format!("{message} {hub:?}").contains("hf_bad"));

    hub.token = None;
    assert_eq!(revision_loaded(&hub).unwrap(), "c1");
    assert!(home.path().join("hub").join(CACHED).join("snapshots/c1").is_dir());
    assert!(store.take_requests().iter().all(|request| request.authorization.is_none()));
}

#[test]
fn a_proxy_is_used_unless_the_host_is_exempt() {
    let (server, proxy) = (serving("direct"), serving("proxied"));
    // The same server by another name, since 127.0.0.1 is always exempt.
    let endpoint = server.url().replace("127.0.0.1", "0.0.0.0");
    let variables = [("HF_ENDPOINT", &*endpoint), ("http_proxy", &proxy.url()), ("NO_PROXY", "0.0.0.0")];
    assert_eq!(revision_loaded(&settings(&variables[..2])).unwrap(), "proxied");
    assert_eq!(revision_loaded(&settings(&variables)).unwrap(), "direct");
}

#[test]
fn failures_say_what_to_do() {
    let fails = |answer: String, expected| {
        let server = MockHub::start(move |_| answer.clone());
        assert_fails(revision_loaded(&settings(&[("HF_ENDPOINT", &server.url())])), expected);
    };
    fails(reply(404, &[], ""), "has nothing by that name; check the name");
    fails(reply(403, &[], ""), "set HF_TOKEN if it is gated or private");
    fails(reply(307, &[("location", "/again")], ""), "redirects without end");
    fails(reply(200, &[], "<html>"), "/resolve/main/tokenizer_config.json: expected value at line 1");
    assert_fails(revision_loaded(&settings(&[("HF_ENDPOINT", "no-scheme")])), "HF_ENDPOINT must be an address");
}
