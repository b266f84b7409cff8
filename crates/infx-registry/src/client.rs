//! The two questions we put to a registry: which tags are there, and is this image there?

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use infx_config::image::{LookupError, Reference, TagList, TagSource};
use infx_http::{Method, StatusCode, Url};
use serde::Deserialize;

use crate::reply::is_loopback;
use crate::session::Session;
use crate::{Error, Settings};

/// The largest page that every common registry accepts.
const PAGE_SIZE: usize = 1000;
const MAX_PAGES: usize = 2000;
const MAX_TAGS: usize = 1_000_000;

/// A blocking client for any number of registries. It speaks https, and plain http to this machine.
pub struct Client {
    http: infx_http::Client,
    mirror: Option<Url>,
    auth_files: Vec<PathBuf>,
}

/// What a registry says of an image that it has.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Manifest {
    /// The digest that the reference resolves to, if the registry tells.
    pub digest: Option<String>,
}

#[derive(Deserialize)]
struct Page {
    /// Null once every tag has been deleted. An answer with no such field is not a page at all.
    #[serde(deserialize_with = "Option::deserialize")]
    tags: Option<Vec<String>>,
}

impl Client {
    /// A client with these settings. Nothing is contacted yet.
    pub fn new(settings: Settings) -> Result<Self, Error> {
        let mirror = settings.url.as_deref().map(mirror_url).transpose()?;
        let http = infx_http::Settings::new(concat!("infx-registry/", env!("CARGO_PKG_VERSION")))
            .with_proxy(settings.proxy, settings.no_proxy)
            .with_patience(settings.patience)
            .on_pause(settings.on_pause);
        Ok(Self {
            http: infx_http::Client::new(http).map_err(Error::of_http)?,
            mirror,
            auth_files: settings.auth_files,
        })
    }

    /// Every tag of `image`'s repository. A list that cannot be read to its end is an error.
    pub fn tags(&self, image: &Reference) -> Result<TagList, Error> {
        let mut session = self.session(image)?;
        let mut url = session.url("tags/list");
        let mut query = format!("n={PAGE_SIZE}");
        let mut asked = BTreeSet::new();
        let mut names = BTreeSet::new();
        loop {
            url.set_query(Some(&query));
            asked.insert(query);
            let reply = session.send(&Method::GET, &url)?;
            if reply.head.status() == StatusCode::NOT_FOUND && names.is_empty() {
                return Err(Error::NoRepository { host: reply.host, repository: image.repository().to_owned() });
            }
            let page = reply.json::<Page>("a list of tags")?.tags.unwrap_or_default();
            // The `Link` header is optional, so a full page may be followed by another.
            let last = page.last().filter(|last| page.len() == PAGE_SIZE && !names.contains(*last));
            let link = reply.head.next_page_query().map(str::to_owned);
            let next = link.or_else(|| last.map(|last| format!("n={PAGE_SIZE}&last={last}")));
            names.extend(page);
            match next {
                None => return Ok(TagList::from_names(names)),
                Some(next) if asked.contains(&next) || asked.len() >= MAX_PAGES || names.len() > MAX_TAGS => {
                    return Err(reply.fault("sends pages of tags without end"));
                }
                Some(next) => query = next,
            }
        }
    }

    /// Looks `image` up by its digest, or else its tag; `None` if the registry has no such image.
    ///
    /// This is a `HEAD` request, which Docker Hub does not count as a pull.
    pub fn manifest(&self, image: &Reference) -> Result<Option<Manifest>, Error> {
        let mut session = self.session(image)?;
        let name = image.digest().or(image.tag().map(|tag| tag.as_str())).unwrap_or("latest");
        let reply = session.send(&Method::HEAD, &session.url(&format!("manifests/{name}")))?;
        let digest = reply.head.header("docker-content-digest");
        match reply.head.status() {
            StatusCode::OK => Ok(Some(Manifest { digest: digest.map(str::to_owned) })),
            StatusCode::NOT_FOUND => Ok(None),
            _ => Err(reply.unexpected()),
        }
    }

    fn session<'a>(&'a self, image: &'a Reference) -> Result<Session<'a>, Error> {
        let registry = self.mirror.clone().map_or_else(|| registry_url(image.api_host()), Ok)?;
        Ok(Session::new(&self.http, &self.auth_files, registry, image.repository()))
    }
}

impl TagSource for Client {
    fn place(&self) -> &'static str {
        "the registry"
    }

    fn list(&self, image: &Reference) -> Result<TagList, LookupError> {
        self.tags(image).map_err(failed)
    }

    fn has(&self, image: &Reference) -> Result<bool, LookupError> {
        Ok(self.manifest(image).map_err(failed)?.is_some())
    }

    fn digest(&self, image: &Reference) -> Result<Option<String>, LookupError> {
        Ok(self.manifest(image).map_err(failed)?.and_then(|manifest| manifest.digest))
    }
}

fn failed(error: Error) -> LookupError {
    LookupError::Source(Arc::new(error))
}

fn registry_url(host: &str) -> Result<Url, Error> {
    let with_scheme = |scheme: &str| Url::parse(&format!("{scheme}://{host}")).ok();
    let url = with_scheme("http").filter(is_loopback).or_else(|| with_scheme("https"));
    url.ok_or_else(|| Error::Settings { reason: format!("`{host}` is not a host name") })
}

fn mirror_url(text: &str) -> Result<Url, Error> {
    let is_usable =
        |url: &Url| matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none();
    Url::parse(text).ok().filter(is_usable).ok_or_else(|| Error::Settings {
        reason: "a registry's address begins with https:// or http://, and holds no login: use `docker login`".into(),
    })
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("mirror", &self.mirror).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_is_asked_over_plain_http() {
        let address = |image: &str| registry_url(image.parse::<Reference>().unwrap().api_host()).unwrap().to_string();
        assert_eq!(address("acme/engine"), "https://registry-1.docker.io/");
        assert_eq!(address("localhost.invalid:5000#engine"), "https://localhost.invalid:5000/");
        assert_eq!(address("127.0.0.1:5000/engine"), "http://127.0.0.1:5000/");
    }
}
