//! Where requests go, and their HTTP heads.

use std::fmt;

use url::{Host, Position, Url};

use super::TransportError;
use crate::protocol::Api;

/// Shorter keys, such as vLLM's customary `EMPTY`, are ordinary words.
const SHORTEST_SECRET: usize = 8;

/// A server's completions or chat URL, and the key to use there.
#[derive(Clone)]
pub struct Endpoint {
    url: Url,
    base_path: String,
    api: Api,
    api_key: Option<String>,
}

impl Endpoint {
    /// `path` is appended to `base_url` as text, and must suit `api`.
    pub fn new(base_url: &str, path: &str, api: Api) -> Result<Self, TransportError> {
        let base = parse(base_url)?;
        let url = parse(&format!("{base_url}{path}"))?;
        let (is_chat, is_completions) = (url.path().ends_with("chat/completions"), url.path().ends_with("completions"));
        let suits = match api {
            Api::Chat => is_chat,
            Api::Completions => (is_completions && !is_chat) || url.path().ends_with("profile"),
        };
        if !suits {
            return Err(TransportError::WrongPath { url: url[..Position::AfterPath].to_owned(), api });
        }
        Ok(Self { url, base_path: base.path().trim_end_matches('/').to_owned(), api, api_key: None })
    }

    /// Where a server's metrics are: at `url`, or else beside this API. The key goes to no other origin.
    pub(crate) fn metrics(&self, url: Option<&str>) -> Result<Self, TransportError> {
        let mut url = match url {
            Some(url) if url.contains("://") => parse(url)?,
            Some(address) => parse(&format!("http://{address}"))?,
            None => parse(&format!("{}{}", &self.url[..Position::BeforePath], self.beside_api("/metrics")))?,
        };
        let path = url.path().trim_end_matches('/');
        url.set_path(&format!("{}/metrics", path.strip_suffix("/metrics").unwrap_or(path)));
        let api_key = self.api_key.clone().filter(|_| url.origin() == self.url.origin());
        Ok(Self { url, api_key, ..self.clone() })
    }

    /// The URL without its query, which may hold a secret.
    pub(crate) fn label(&self) -> &str {
        &self.url[..Position::AfterPath]
    }

    /// Whether two URLs differ at most in how they name this machine.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        let place = |endpoint: &Self| {
            let (host, port) = endpoint.host_and_port();
            let is_local = ["localhost", "127.0.0.1", "0.0.0.0", "::1"].contains(&host.as_str());
            ((!is_local).then_some(host), port)
        };
        place(self) == place(other) && self.target() == other.target()
    }

    /// Sends `key` as a bearer token. White space around it, as a file leaves behind, is dropped.
    pub fn with_api_key(mut self, key: &str) -> Result<Self, TransportError> {
        let key = key.trim();
        if key.chars().any(char::is_control) {
            return Err(TransportError::ApiKey);
        }
        self.api_key = Some(key.to_owned());
        Ok(self)
    }

    /// The API spoken there.
    pub fn api(&self) -> Api {
        self.api
    }

    /// The host and the port, as in the `Host` header.
    pub(crate) fn authority(&self) -> &str {
        &self.url[Position::BeforeHost..Position::AfterPort]
    }

    pub(super) fn host_and_port(&self) -> (String, u16) {
        let host = match self.url.host() {
            Some(Host::Ipv6(address)) => address.to_string(),
            _ => self.url.host_str().unwrap_or_default().to_owned(),
        };
        (host, self.url.port_or_known_default().unwrap_or(80))
    }

    pub(super) fn is_https(&self) -> bool {
        self.url.scheme() == "https"
    }

    pub(crate) fn target(&self) -> &str {
        &self.url[Position::BeforePath..Position::AfterQuery]
    }

    /// The path of a route such as `/health`, which servers keep beside `/v1`, not under it.
    pub(crate) fn beside_api(&self, route: &str) -> String {
        format!("{}{route}", self.base_path.strip_suffix("/v1").unwrap_or(&self.base_path))
    }

    /// A whole request: a POST of `json`, or else a GET.
    pub(super) fn encode(&self, target: &str, json: Option<&[u8]>, close: bool) -> Vec<u8> {
        let connection = if close { "Connection: close\r\n" } else { "" };
        [self.head(target, json.map(<[u8]>::len), connection).as_bytes(), json.unwrap_or_default()].concat()
    }

    /// The head of a POST of so many bytes of JSON, or else of a GET. Each of `more_headers` ends its line.
    pub(crate) fn head(&self, target: &str, json_len: Option<usize>, more_headers: &str) -> String {
        let (method, content) = match json_len {
            Some(len) => ("POST", format!("Content-Type: application/json\r\nContent-Length: {len}\r\n")),
            None => ("GET", String::new()),
        };
        format!(
            "{method} {target} HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {key}\r\nAccept: */*\r\n\
             Accept-Encoding: identity\r\nUser-Agent: infx-bench/{version}\r\n{content}{more_headers}\r\n",
            host = self.authority(),
            // InferenceX's client sends Python's word for a missing key.
            key = self.api_key.as_deref().unwrap_or("None"),
            version = env!("CARGO_PKG_VERSION"),
        )
    }

    /// Takes the key out of a message. Servers quote the key that they refuse.
    pub(super) fn redact(&self, message: &mut String) {
        if let Some(key) = self.api_key.as_ref().filter(|key| key.len() >= SHORTEST_SECRET) {
            *message = message.replace(key, "[API key]");
        }
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Endpoint").field("url", &self.label()).field("api", &self.api).finish_non_exhaustive()
    }
}

fn parse(text: &str) -> Result<Url, TransportError> {
    let authority = text.split_once("://").map_or(text, |(_, rest)| rest).split('/').next().unwrap_or_default();
    if authority.contains('@') {
        return Err(TransportError::Url("the URL holds a user name or password; use OPENAI_API_KEY".to_owned()));
    }
    let reason = match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => return Ok(url),
        Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => "it must begin with http:// or https://".to_owned(),
        Err(error) => error.to_string(),
    };
    Err(TransportError::Url(format!("cannot use the URL `{text}`: {reason}")))
}
