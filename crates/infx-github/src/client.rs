//! Requests to GitHub's REST API: its headers, pages and errors.

use std::collections::HashSet;
use std::fmt;

use infx_http::{Authorization, Head, Method, Request, Url};
use infx_source::escape;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::{Error, Settings};

const MAX_REPLY_BYTES: u64 = 256 << 20;
const MAX_PAGES: usize = 300;
const MAX_MESSAGE_CHARS: usize = 300;

/// GitHub's REST API, for one repository.
pub struct Client {
    http: infx_http::Client,
    api: Url,
    token: String,
    authorization: Authorization,
    pub(crate) repository: String,
}

/// A reply with a status of success.
pub(crate) struct Reply {
    request: String,
    head: Head,
    pub body: Vec<u8>,
}

impl Client {
    /// A client for `repository`, which is `owner/name`. Nothing is contacted yet.
    pub fn new(repository: &str, settings: Settings) -> Result<Self, Error> {
        let is_name = |part: &str| {
            !matches!(part, "" | "." | "..") && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        if !repository.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name)) {
            return Err(Error::Repository { name: escape::plain(repository).into_owned() });
        }
        let Settings { token, api_url, http } = settings;
        let is_web = |url: &Url| matches!(url.scheme(), "http" | "https") && !url.authority().contains('@');
        Ok(Self {
            authorization: Authorization::new("Bearer", &token).ok_or(Error::Token)?,
            api: Url::parse(&api_url).ok().filter(is_web).ok_or(Error::ApiUrl)?,
            http: infx_http::Client::new(http)?,
            token,
            repository: repository.to_owned(),
        })
    }

    /// The address of a path below the repository, or below the API's root if it begins with `/`.
    pub(crate) fn url(&self, path: &str) -> Url {
        let path = path.strip_prefix('/').map_or_else(|| format!("repos/{}/{path}", self.repository), str::to_owned);
        let mut url = self.api.clone();
        url.path_segments_mut().expect("a web address has a path").pop_if_empty().extend(path.split('/'));
        url
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Error> {
        self.parse(&self.send(Method::GET, self.url(path), None)?)
    }

    /// `None` stands for 404.
    pub(crate) fn find<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, Error> {
        match self.get(path) {
            Err(Error::Status { status: 404, .. }) => Ok(None),
            found => found.map(Some),
        }
    }

    /// Every item of a list whose pages are arrays.
    pub(crate) fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>, Error> {
        Ok(self.pages::<Vec<T>>(path, &[])?.into_iter().flatten().collect())
    }

    /// Every page of a list. Only the query is taken from each `Link`, so the token stays with the API.
    pub(crate) fn pages<P: DeserializeOwned>(&self, path: &str, query: &[(&str, &str)]) -> Result<Vec<P>, Error> {
        let mut url = self.url(path);
        url.query_pairs_mut().extend_pairs(query).append_pair("per_page", "100");
        let (mut pages, mut seen) = (Vec::new(), HashSet::new());
        loop {
            let reply = self.send(Method::GET, url.clone(), None)?;
            pages.push(self.parse(&reply)?);
            let Some(next) = reply.head.next_page_query() else { return Ok(pages) };
            if !seen.insert(next.to_owned()) || pages.len() == MAX_PAGES {
                return Err(self.unexpected(&reply, "its pages do not end"));
            }
            url.set_query(Some(next));
        }
    }

    pub(crate) fn send(&self, method: Method, url: Url, json: Option<String>) -> Result<Reply, Error> {
        let name = format!("{method} {}", url.path());
        let mut request = Request::new(method, url)
            .with_header("accept", "application/vnd.github+json")
            .with_header("x-github-api-version", "2022-11-28")
            .with_authorization(Some(self.authorization.clone()));
        if let Some(json) = json {
            request = request.with_header("content-type", "application/json").with_body(json);
        }
        let (head, body) = self.http.send(&request, MAX_REPLY_BYTES)?;
        if head.status().is_success() {
            return Ok(Reply { request: name, head, body });
        }
        #[derive(Deserialize)]
        struct Complaint {
            message: String,
        }
        let message = serde_json::from_slice(&body).map_or("no reason given".into(), |it: Complaint| it.message);
        Err(Error::Status { request: name, status: head.status().as_u16(), message: self.quote(&message) })
    }

    pub(crate) fn parse<T: DeserializeOwned>(&self, reply: &Reply) -> Result<T, Error> {
        serde_json::from_slice(&reply.body).map_err(|error| self.unexpected(reply, error))
    }

    pub(crate) fn unexpected(&self, reply: &Reply, reason: impl fmt::Display) -> Error {
        Error::Reply { request: reply.request.clone(), reason: self.quote(&reason.to_string()) }
    }

    /// A server's text for a message. A gateway may echo the request's headers in it.
    fn quote(&self, text: &str) -> String {
        escape::plain(&text.replace(&self.token, "***")).chars().take(MAX_MESSAGE_CHARS).collect()
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("repository", &self.repository).finish_non_exhaustive()
    }
}
