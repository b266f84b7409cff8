//! The client against scripted registries on loopback.
#![allow(clippy::unwrap_used)]

mod mock;

use std::time::Duration;

use infx_registry::{Client, Error, Settings, Tag};
use mock::{Mock, page, reply};
use tempfile::TempDir;

fn tags_with(settings: Settings, registry: &Mock) -> Result<String, Error> {
    let tags = Client::new(settings)?.tags(&registry.image())?;
    Ok(tags.iter().map(Tag::as_str).collect::<Vec<_>>().join(" "))
}

fn tags(registry: &Mock) -> Result<String, Error> {
    tags_with(Settings::default(), registry)
}

fn challenge(service: &Mock) -> String {
    reply(401, &[&format!(r#"WWW-Authenticate: Bearer realm="http://{}/token",service="hub""#, service.host)], "")
}

fn logged_in(config: &str) -> (TempDir, Settings) {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("config.json"), config).unwrap();
    let path = folder.path().display().to_string();
    (folder, Settings::from_variables(|name| (name == "DOCKER_CONFIG").then(|| path.clone())))
}

fn authorizations(mock: &Mock) -> Vec<String> {
    mock.seen().into_iter().map(|request| request.authorization.unwrap_or_default()).collect()
}

#[test]
fn a_token_is_fetched_kept_across_pages_and_renewed() {
    let service = Mock::replying([reply(200, &[], r#"{"token":"one"}"#), reply(200, &[], r#"{"access_token":"two"}"#)]);
    let first = page(&["a"], Some("/v2/acme/engine/tags/list?last=a"));
    let registry = Mock::replying([challenge(&service), first, challenge(&service), page(&["b"], None)]);

    assert_eq!(tags(&registry).unwrap(), "a b");
    assert_eq!(authorizations(&registry), ["", "Bearer one", "Bearer one", "Bearer two"]);
    assert_eq!(service.seen()[0].line, "GET /token?service=hub&scope=repository%3Aacme%2Fengine%3Apull");
}

#[test]
fn a_login_goes_to_the_token_service_of_its_own_registry_only() {
    let service = Mock::replying(vec![reply(200, &[], r#"{"token":"t"}"#); 2]);
    let [ours, other] = [(); 2].map(|()| Mock::replying([challenge(&service), page(&["a"], None)]));
    let (_folder, settings) = logged_in(&format!(r#"{{"auths": {{"{}": {{"auth": "dTpw"}}}}}}"#, ours.host));

    tags_with(settings.clone(), &ours).unwrap();
    tags_with(settings, &other).unwrap();
    assert_eq!(authorizations(&service), ["Basic dTpw", ""]);
}

#[test]
fn the_most_specific_login_for_a_repository_is_sent_and_never_another_namespace_s() {
    let cases: [(&[&str], &str); 5] = [
        (&["", "/aaa", "/acme", "/acme/engine", "/acme/engine/child"], "Basic key3"),
        (&["/aaa", "/acme"], "Basic key1"),
        (&["", "/aaa", "/acm", "/acme/eng"], "Basic key0"),
        (&["/aaa", "/acm"], ""),
        (&["/acme/"], "Basic key0"),
    ];
    for (namespaces, expected) in cases {
        let service = Mock::replying([reply(200, &[], r#"{"token":"t"}"#)]);
        let registry = Mock::replying([challenge(&service), page(&["a"], None)]);
        let login = |(index, namespace)| format!(r#""{}{namespace}": {{"auth": "key{index}"}}"#, registry.host);
        let logins = Vec::from_iter(namespaces.iter().enumerate().map(login)).join(",");
        let (_folder, settings) = logged_in(&format!(r#"{{"auths": {{{logins}}}}}"#));

        tags_with(settings, &registry).unwrap();
        assert_eq!(authorizations(&service), [expected], "{namespaces:?}");
    }
}

#[test]
fn a_refused_login_is_explained_and_not_shown() {
    let registry = Mock::replying(vec![reply(401, &["WWW-Authenticate: Basic realm=\"r\""], ""); 2]);
    let (_folder, settings) =
        logged_in(&format!(r#"{{"auths": {{"{}": {{"username": "u", "password": "p"}}}}}}"#, registry.host));

    assert!(matches!(tags_with(settings, &registry), Err(Error::Denied { logged_in: true, .. })));
    assert_eq!(authorizations(&registry), ["", "Basic dTpw"]);

    let (_folder, broken) = logged_in(r#"{"auths": "hunter2"}"#);
    let message = tags_with(broken, &Mock::replying([reply(401, &[], "")])).unwrap_err().to_string();
    assert!(message.contains("config.json: line 1") && !message.contains("hunter2"), "{message}");
}

#[test]
fn a_link_to_another_host_is_followed_at_the_registry_itself() {
    let elsewhere = Mock::replying([page(&["x"], None)]);
    let registry =
        Mock::replying([page(&["a"], Some(&format!("http://{}/inner?last=a", elsewhere.host))), page(&["b"], None)]);

    assert_eq!(tags(&registry).unwrap(), "a b");
    assert_eq!(registry.seen()[1].line, "GET /v2/acme/engine/tags/list?last=a");
}

#[test]
fn a_full_page_with_no_link_is_not_the_last() {
    let full: Vec<_> = (0..1000).map(|number| format!("t{number:03}")).collect();
    let registry = Mock::replying([page(&full, None), page(&["u"], None)]);

    assert!(tags(&registry).unwrap().ends_with("t999 u"));
    assert!(registry.seen()[1].line.ends_with("&last=t999"));
}

#[test]
fn a_partial_or_foreign_answer_is_never_a_list() {
    let more = page(&["a"], Some("?last=a"));
    for (replies, expected) in [
        (vec![more.clone(), more.clone()], "without end"),
        (vec![more, reply(404, &[], "")], "answered 404"),
        (vec![reply(404, &[], "")], "has no repository `acme/engine`"),
        (vec![reply(200, &[], "<html>")], "other than a list of tags"),
        (vec![reply(200, &[], "{}")], "other than a list of tags"),
    ] {
        let message = tags(&Mock::replying(replies)).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    assert_eq!(tags(&Mock::replying([reply(200, &[], r#"{"tags":null}"#)])).unwrap(), "");
}

#[test]
fn rate_limits_and_passing_failures_are_waited_out() {
    let cut_short = page(&["a"], None).replace("]}", "");
    let replies =
        [cut_short, reply(429, &["Retry-After: 0"], ""), reply(503, &["Retry-After: 0"], ""), page(&["a"], None)];
    assert_eq!(tags(&Mock::replying(replies)).unwrap(), "a");
}

#[test]
fn a_rate_limit_that_lasts_is_reported() {
    let long = tags(&Mock::replying([reply(429, &["Retry-After: 21600"], "")]));
    assert!(matches!(long, Err(Error::RateLimited { wait, .. }) if wait == Some(Duration::from_secs(21600))));
    let endless = tags(&Mock::replying(vec![reply(429, &["Retry-After: 0"], ""); 5]));
    assert!(matches!(endless, Err(Error::RateLimited { .. })));
}

#[test]
fn an_image_is_looked_up_without_pulling_it() {
    let registry = Mock::replying([reply(200, &["Docker-Content-Digest: sha256:ab"], ""), reply(404, &[], "")]);
    let mut settings = Settings::default();
    settings.url = Some(format!("http://{}/v2/", registry.host));
    let (client, image) = (Client::new(settings).unwrap(), "registry.invalid/acme/engine:v1".parse().unwrap());

    assert_eq!(client.manifest(&image).unwrap().unwrap().digest.as_deref(), Some("sha256:ab"));
    assert_eq!(client.manifest(&image).unwrap(), None);
    assert_eq!(registry.seen()[0].line, "HEAD /v2/acme/engine/manifests/v1");
}
