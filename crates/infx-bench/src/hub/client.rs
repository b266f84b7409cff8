//! Requests for the files of one model or data set. No error holds a secret.

use std::io::{self, Read};
use std::time::Duration;

use infx_http::{Authorization, Method, Request, Settings, StatusCode, Url};

use super::{Commit, Hub, Repository};

/// Why a hub did not supply a file.
#[derive(Debug, thiserror::Error)]
pub(crate) enum HubError {
    #[error("downloads are turned off by HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE")]
    Offline,
    #[error("HF_ENDPOINT must be an address that begins with https:// or http://")]
    Endpoint,
    #[error("{host} answered {status}; check the name, and {}", if *.has_token { HAS_TOKEN } else { NO_TOKEN })]
    Denied { host: String, status: StatusCode, has_token: bool },
    #[error("{host} answered {status}")]
    Status { host: String, status: StatusCode },
    #[error("{host} has nothing by that name; check the name")]
    NotFound { host: String },
    #[error(transparent)]
    Http(#[from] infx_http::Error),
    #[error("cannot keep the download: {0}")]
    Keep(#[from] io::Error),
}

/// The hub counts requests in windows of five minutes.
const PATIENCE: Duration = Duration::from_secs(330);
const HAS_TOKEN: &str = "that HF_TOKEN has access to it";
const NO_TOKEN: &str = "set HF_TOKEN if it is gated or private";

pub(crate) struct Client {
    http: infx_http::Client,
    endpoint: Url,
    token: Option<Authorization>,
    path: String,
}

/// What the hub says of one file.
pub(crate) struct Answer<T> {
    /// `None` if there is no such file.
    pub(crate) content: Option<T>,
    /// The revision that this is about. Not every mirror says.
    pub(crate) commit: Option<Commit>,
}

impl Client {
    pub(crate) fn new(hub: &Hub, repository: Repository<'_>) -> Result<Self, HubError> {
        if hub.offline {
            return Err(HubError::Offline);
        }
        let endpoint = Url::parse(hub.endpoint.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let settings = Settings::new(concat!("infx-bench/", env!("CARGO_PKG_VERSION"))).with_patience(PATIENCE);
        let token = hub.token.clone().or_else(|| std::fs::read_to_string(hub.token_file.as_ref()?).ok());
        Ok(Self {
            endpoint: endpoint.ok_or(HubError::Endpoint)?,
            http: infx_http::Client::new(settings.with_proxy(hub.proxy.clone(), hub.no_proxy.clone()))?,
            token: token.and_then(|token| Authorization::new("Bearer", &token)),
            path: repository.url_path(),
        })
    }

    /// The address of a file, without any user name or password.
    pub(crate) fn label(&self, revision: &str, file: &str) -> String {
        format!("{}{}", self.host(), self.url(revision, file).path())
    }

    /// Makes a `GET` or `HEAD` request. `read` takes the body, and is called again if that breaks off.
    pub(crate) fn request<T>(
        &self,
        method: Method,
        revision: &str,
        file: &str,
        mut read: impl FnMut(&mut dyn Read) -> io::Result<T>,
    ) -> Result<Answer<T>, HubError> {
        let request = Request::new(method, self.url(revision, file)).with_authorization(self.token.clone());
        self.http.stream(&request, |head, body| {
            // The commit is named in a redirect, and not by the file store behind it.
            let commit =
                head.redirects().iter().chain([head]).find_map(|head| Commit::parse(head.header("x-repo-commit")?));
            let host = self.host();
            match head.status() {
                StatusCode::OK => Ok(Answer { content: Some(read(body)?), commit }),
                StatusCode::NOT_FOUND => Ok(Answer { content: None, commit }),
                status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
                    Err(HubError::Denied { host, status, has_token: self.token.is_some() })
                }
                status => Err(HubError::Status { host, status }),
            }
        })?
    }

    pub(crate) fn not_found(&self) -> HubError {
        HubError::NotFound { host: self.host() }
    }

    fn host(&self) -> String {
        self.endpoint.origin().ascii_serialization()
    }

    fn url(&self, revision: &str, file: &str) -> Url {
        let mut url = self.endpoint.clone();
        url.set_path(&format!(
            "{}/{}/resolve/{revision}/{file}",
            self.endpoint.path().trim_end_matches('/'),
            self.path
        ));
        url
    }
}
