//! `--latest` and `--check-tag` against the real `docker-registry` program on loopback.

use std::fs::File;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use crate::support::{Ran, Sandbox};
use crate::{MASTER, repository};

/// `bench:open-sesame`, as `htpasswd -B` and `docker login` store it.
const HTPASSWD: &str = "bench:$2b$04$6PT4aOnvyXfhKA/N9glhj.akYetX8VsaRIfS38Gc9xF4/zbsckJOy";
const LOGIN: &str = "YmVuY2g6b3Blbi1zZXNhbWU=";

/// The digest of `{}`, which serves as every image's configuration.
const EMPTY_CONFIG: &str = "sha256:44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a";

struct Registry {
    server: Child,
    host: String,
    folder: Sandbox,
}

impl Registry {
    /// Starts a registry that asks for a login, with these tags of `acme/engine`.
    fn with_tags(tags: &[&str]) -> Self {
        let host = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let folder = Sandbox::empty();
        let storage = "storage: {filesystem: {rootdirectory: data}}";
        let auth = "auth: {htpasswd: {realm: test, path: htpasswd}}";
        folder.write("htpasswd", HTPASSWD);
        folder.write("config.yml", format!("version: 0.1\nhttp: {{addr: '{host}'}}\n{storage}\n{auth}\n"));
        let log = File::create(folder.path("log")).unwrap();
        let mut serve = folder.command("docker-registry");
        let server = serve.args(["serve", "config.yml"]).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        let registry = Self { server, host, folder };
        registry.wait_until_listening();
        registry.push(tags);
        registry
    }

    fn wait_until_listening(&self) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while TcpStream::connect(&self.host).is_err() {
            assert!(Instant::now() < deadline, "{}", self.folder.read("log"));
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    fn push(&self, tags: &[&str]) {
        let base = format!("http://{}/v2/acme/engine", self.host);
        let upload = curl(&["-X", "POST", "-w", "%header{location}", &format!("{base}/blobs/uploads/")]);
        put(&format!("{upload}&digest={EMPTY_CONFIG}"), "application/octet-stream", "{}");
        for tag in tags {
            let kind = "application/vnd.oci.image.manifest.v1+json";
            let manifest = serde_json::json!({
                "schemaVersion": 2,
                "mediaType": kind,
                "config": {"mediaType": "application/vnd.oci.image.config.v1+json", "digest": EMPTY_CONFIG, "size": 2},
                "layers": [],
                "annotations": {"tag": tag},
            });
            put(&format!("{base}/manifests/{tag}"), kind, &manifest.to_string());
        }
    }

    fn digest(&self, tag: &str) -> String {
        self.folder
            .read(&format!("data/docker/registry/v2/repositories/acme/engine/_manifests/tags/{tag}/current/link"))
    }

    /// A benchmark repository whose images are in this registry, with a login for it in `auth.json`.
    fn repository(&self) -> Sandbox {
        let sandbox = repository();
        sandbox.write(MASTER, sandbox.read(MASTER).replace("acme/engine", &format!("{}/acme/engine", self.host)));
        sandbox.write("auth.json", format!(r#"{{"auths": {{"{}": {{"auth": "{LOGIN}"}}}}}}"#, self.host));
        sandbox
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

fn curl(args: &[&str]) -> String {
    let login = format!("Authorization: Basic {LOGIN}");
    Ran::of(Command::new("curl").args(["-sS", "--fail-with-body", "--noproxy", "*", "-H", &login]).args(args))
        .exits(0)
        .stdout
}

fn put(url: &str, kind: &str, body: &str) {
    curl(&["-X", "PUT", "-H", &format!("Content-Type: {kind}"), "--data-binary", body, url]);
}

fn bump_logged_in(sandbox: &Sandbox, args: &str) -> Ran {
    sandbox.run(&format!("env REGISTRY_AUTH_FILE=auth.json infx-config bump otter-fp8-h100-sglang {args}"))
}

#[test]
#[ignore = "needs docker-registry and curl"]
fn latest_takes_the_newest_tag_of_the_line() {
    let registry =
        Registry::with_tags(&["v0.9.0-cu130", "v0.10.0-cu130", "v0.10.0.post1-cu130", "v0.11.0-cu140", "latest"]);
    let sandbox = registry.repository();

    sandbox.run("infx-config bump otter-fp8-h100-sglang --latest").exits(2).reports("docker login");
    bump_logged_in(&sandbox, "--latest").exits(0).prints("5 points, identical except image");
    assert!(sandbox.read(MASTER).contains(&format!("image: {}/acme/engine:v0.10.0.post1-cu130 ", registry.host)));
    bump_logged_in(&sandbox, "--latest").exits(0).reports("nothing to change");
}

#[test]
#[ignore = "needs docker-registry and curl"]
fn a_pinned_image_stays_pinned() {
    let registry = Registry::with_tags(&["v0.9.0-cu130", "v0.10.0-cu130"]);
    let sandbox = registry.repository();
    let pinned = |tag| format!("{tag}@{}", registry.digest(tag));
    sandbox.edit(MASTER, "v0.9.0-cu130", &pinned("v0.9.0-cu130"));

    bump_logged_in(&sandbox, "--latest").exits(0);
    assert!(sandbox.read(MASTER).contains(&pinned("v0.10.0-cu130")));
}

#[test]
#[ignore = "needs docker-registry and curl"]
fn a_tag_that_was_never_pushed_changes_nothing() {
    let registry = Registry::with_tags(&["v0.10.0-cu130"]);
    let sandbox = registry.repository();
    let before = sandbox.read(MASTER);
    let to = |tag: &str| bump_logged_in(&sandbox, &format!("--check-tag --to {}/acme/engine:{tag}", registry.host));

    to("v0.10.0-cu13").exits(1).reports("did you mean `v0.10.0-cu130`?");
    assert_eq!(sandbox.read(MASTER), before);
    to("v0.10.0-cu130").exits(0);
}
