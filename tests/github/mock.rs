//! GitHub's API for `lab/bench` and its pull request 41. Commits and comparisons come from a real bare repository.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::http::{Request, Response};
use crate::support::{Ran, isolated};

pub(crate) const TOKEN: &str = "invented-workflow-token";
/// May merge, and dispatch to the dashboard. It is the user `robot`'s.
pub(crate) const OWN_TOKEN: &str = "invented-personal-token";
pub(crate) const BRANCH: &str = "bump/v1.3";
/// Small, so that every list has pages.
const PAGE: usize = 3;

pub(crate) type Files = BTreeMap<String, Vec<u8>>;

#[derive(Debug)]
pub(crate) struct Artifact {
    pub run: u64,
    pub name: String,
    pub files: Files,
}

#[derive(Debug, Default)]
pub(crate) struct GitHub {
    pub origin: PathBuf,
    /// Where downloads are redirected to.
    pub storage: String,
    pub is_draft: bool,
    pub labels: Vec<String>,
    pub comments: Vec<Value>,
    pub reviews: Vec<Value>,
    pub runs: Vec<Value>,
    pub artifacts: Vec<Artifact>,
    /// The squashed commit and its parent.
    pub merged: Option<(String, String)>,
    /// Answers that come first, once each, for a path with this ending.
    pub scripted: Vec<(&'static str, Response)>,
    pub requests: Vec<Request>,
    timeline: Vec<Value>,
    seconds: i64,
}

impl GitHub {
    fn tick(&mut self) -> String {
        self.seconds += 1;
        jiff::Timestamp::from_second(1_790_000_000 + self.seconds).unwrap().to_string()
    }

    pub(crate) fn git(&self, args: &[&str]) -> String {
        Ran::of(isolated("git").current_dir(&self.origin).args(args)).exits(0).stdout.trim_end().to_owned()
    }

    pub(crate) fn head(&self) -> String {
        self.git(&["rev-parse", BRANCH])
    }

    pub(crate) fn set_labels(&mut self, names: &[&str]) {
        let old = std::mem::replace(&mut self.labels, names.iter().map(ToString::to_string).collect());
        let events =
            old.iter().map(|name| ("unlabeled", name.as_str())).chain(names.iter().map(|name| ("labeled", *name)));
        for (event, name) in events {
            let item = json!({"event": event, "label": {"name": name}, "created_at": self.tick()});
            self.timeline.extend([item, json!({"event": "committed"})]);
        }
    }

    /// `mia` is a maintainer, `olga` and `tess` own code, and anyone else is a stranger.
    pub(crate) fn note(&mut self, login: &str, body: &str) -> Value {
        let (id, kind) = (7001 + self.comments.len(), if login.ends_with("[bot]") { "Bot" } else { "User" });
        json!({"id": id, "user": {"login": login, "type": kind}, "body": body, "created_at": self.tick(),
            "author_association": if login == "mia" { "MEMBER" } else { "NONE" },
            "html_url": format!("https://github.example/c/{id}")})
    }

    /// Adds a comment, and returns its event's payload.
    pub(crate) fn comment(&mut self, login: &str, body: &str) -> Value {
        let comment = self.note(login, body);
        self.comments.push(comment.clone());
        json!({"action": "created", "issue": {"number": 41, "pull_request": {}}, "comment": comment})
    }

    /// A run at the branch's head, which the caller may go on to edit. Ids count from 101.
    pub(crate) fn add_run(&mut self, conclusion: &str, artifacts: &[&str]) -> &mut Value {
        let id = 101 + self.runs.len() as u64;
        let run = json!({"id": id, "event": "pull_request", "status": "completed", "conclusion": conclusion,
            "path": ".github/workflows/run-sweep.yml", "head_sha": self.head(), "created_at": self.tick(),
            "run_attempt": 1, "html_url": format!("https://github.example/r/{id}")});
        self.artifacts.extend(artifacts.iter().map(|name| Artifact {
            run: id,
            name: name.to_string(),
            files: Files::new(),
        }));
        self.runs.push(run);
        self.runs.last_mut().unwrap()
    }

    pub(crate) fn pull(&self) -> Value {
        let repo = json!({"id": 1, "full_name": "lab/bench"});
        json!({"number": 41, "state": if self.merged.is_some() { "closed" } else { "open" }, "draft": self.is_draft,
            "merged_at": self.merged.as_ref().map(|_| "2026-10-01T00:00:00Z"), "mergeable": true,
            "labels": Value::from_iter(self.labels.iter().map(|name| json!({"name": name}))),
            "head": {"ref": BRANCH, "sha": self.head(), "repo": repo},
            "base": {"ref": "main", "sha": self.git(&["rev-parse", "main"]), "repo": repo}})
    }

    /// The bodies of the requests, other than GETs, whose path has `part`.
    pub(crate) fn written(&self, part: &str) -> Vec<Value> {
        self.requests
            .iter()
            .filter(|it| it.method != "GET" && it.path.contains(part))
            .map(|it| it.body.clone())
            .collect()
    }

    pub(crate) fn zip(&self, id: usize) -> Vec<u8> {
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (name, bytes) in &self.artifacts[id].files {
            archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
            archive.write_all(bytes).unwrap();
        }
        archive.finish().unwrap().into_inner()
    }

    pub(crate) fn answer(&mut self, request: &Request) -> Response {
        self.requests.push(request.clone());
        if let Some(index) = self.scripted.iter().position(|(ending, _)| request.path.ends_with(ending)) {
            return self.scripted.remove(index).1;
        }
        let token = request.headers.get("authorization").and_then(|header| header.split(' ').nth(1));
        let refuse = |status, message: &str| Response::json(status, &json!({"message": message}));
        if ![Some(TOKEN), Some(OWN_TOKEN)].contains(&token) {
            return refuse(401, "Bad credentials");
        }
        let is_personal = token == Some(OWN_TOKEN);
        let path = request.path.strip_prefix("/repos/lab/bench").unwrap_or(&request.path);
        let route = Vec::from_iter(path.split('/').skip(1));
        let found = match (request.method.as_str(), &route[..]) {
            (_, ["user"] | [.., "merge" | "dispatches"]) if !is_personal => {
                return refuse(403, "Resource not accessible by integration");
            }
            ("GET", ["actions", "artifacts", id, "zip"]) => {
                return Response::bytes(302, Vec::new()).with("Location", &format!("{}/{id}", self.storage));
            }
            ("GET", route) => match self.list(route, request) {
                Some((key, items)) => return page(request, key, &items),
                None => self.item(route),
            },
            (_, route) => self.write(route, &request.body, if is_personal { "robot" } else { "github-actions[bot]" }),
        };
        found.map_or_else(|| refuse(404, "Not Found"), |body| Response::json(200, &body))
    }

    /// The items, and the key that wraps them if there is one.
    fn list(&self, route: &[&str], request: &Request) -> Option<(&'static str, Vec<Value>)> {
        Some(match route {
            ["issues", "41", "comments"] => ("", self.comments.clone()),
            ["issues", "41", "timeline"] => ("", self.timeline.clone()),
            ["pulls", "41", "reviews"] => ("", self.reviews.clone()),
            ["pulls", "41", "comments"] => ("", Vec::new()),
            ["pulls", "41", "commits"] => {
                let commits = self.git(&["rev-list", "--reverse", &format!("main..{BRANCH}")]);
                ("", commits.lines().map(|sha| json!({"sha": sha})).collect())
            }
            ["commits", sha, "pulls"] => {
                ("", self.merged.iter().filter(|it| it.0 == *sha).map(|_| self.pull()).collect())
            }
            ["actions", "workflows", file, "runs"] => {
                assert_eq!(request.query["branch"], BRANCH);
                let has = |run: &Value, field: &str| run[field] == *request.query[field];
                let is_wanted = |run: &&Value| {
                    has(run, "event") && has(run, "status") && run["path"].as_str().unwrap().ends_with(file)
                };
                ("workflow_runs", self.runs.iter().rev().filter(is_wanted).cloned().collect())
            }
            ["actions", "runs", id, "artifacts"] => {
                let own = self.artifacts.iter().enumerate().filter(|(_, it)| it.run.to_string() == *id);
                ("artifacts", own.map(|(id, it)| json!({"id": id, "name": it.name, "expired": false})).collect())
            }
            _ => return None,
        })
    }

    fn item(&self, route: &[&str]) -> Option<Value> {
        Some(match route {
            ["user"] => json!({"login": "robot"}),
            ["pulls", "41"] => self.pull(),
            ["commits", sha] => json!({"sha": sha, "parents": [{"sha": self.merged.as_ref()?.1}]}),
            ["commits", sha, "status"] => json!({"statuses": Vec::from_iter(self.written(sha).pop())}),
            ["compare", span] => self.compare(span),
            ["actions", "runs", id] => self.runs.iter().find(|run| run["id"].as_u64() == id.parse().ok())?.clone(),
            ["collaborators", login, "permission"] => {
                json!({"permission": if *login == "mia" { "write" } else { "read" }})
            }
            ["orgs", "lab", "teams", "core"] => json!({}),
            ["orgs", "lab", "teams", "core", "memberships", "tess"] => json!({"state": "active"}),
            ["repos", "vllm-project", "recipes", "pulls", "7"] => json!({"merged_at": "2026-09-01T00:00:00Z"}),
            ["repos", "vllm-project", "recipes", "pulls", "8"] => json!({"merged_at": null}),
            _ => return None,
        })
    }

    fn compare(&self, span: &str) -> Value {
        let (base, head) = span.split_once("...").unwrap();
        let file = |line: &str| {
            let words = Vec::from_iter(line.split_whitespace());
            let diff = self.git(&["diff", span, "--", words[5]]);
            json!({"filename": words[5], "status": words[4], "sha": words[3], "patch": diff.find("@@").map(|at| &diff[at..])})
        };
        let files =
            Value::from_iter(self.git(&["diff", "--raw", "--no-abbrev", "--no-renames", span]).lines().map(file));
        json!({"merge_base_commit": {"sha": self.git(&["merge-base", base, head])}, "files": files})
    }

    fn write(&mut self, route: &[&str], body: &Value, login: &str) -> Option<Value> {
        Some(match route {
            ["issues", "41", "comments"] => self.comment(login, body["body"].as_str()?)["comment"].take(),
            ["issues", "comments", id] => {
                let comment = self.comments.iter_mut().find(|it| it["id"].as_u64() == id.parse().ok())?;
                comment["body"] = body["body"].clone();
                comment.clone()
            }
            ["statuses", _] | ["repos", "lab", "dashboard", "dispatches"] => json!({}),
            ["pulls", "41", "merge"] if body["sha"] == *self.head() => {
                let before = self.git(&["rev-parse", "main"]);
                let tree = self.git(&["merge-tree", "--write-tree", "main", BRANCH]);
                let squashed = self.git(&["commit-tree", &tree, "-p", &before, "-m", "Bump (#41)"]);
                self.git(&["update-ref", "refs/heads/main", &squashed]);
                self.merged = Some((squashed, before));
                json!({"merged": true})
            }
            _ => return None,
        })
    }
}

fn page(request: &Request, key: &str, items: &[Value]) -> Response {
    let number: usize = request.query.get("page").map_or(1, |page| page.parse().unwrap());
    let own = items.chunks(PAGE).nth(number - 1).unwrap_or_default();
    let response = Response::json(200, &if key.is_empty() { json!(own) } else { json!({key: own}) });
    if number * PAGE >= items.len() {
        return response;
    }
    let kept: String =
        request.query.iter().filter(|it| it.0 != "page").map(|(name, value)| format!("&{name}={value}")).collect();
    let next = format!("<http://{}{}?page={}{kept}>; rel=\"next\"", request.headers["host"], request.path, number + 1);
    response.with("Link", &next)
}
