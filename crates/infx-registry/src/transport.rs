//! One HTTP request, tried again while its failure may pass.

use std::io::Read;
use std::net::IpAddr;
use std::time::Duration;

use jiff::Timestamp;
use reqwest::header::{ACCEPT, HeaderMap};
use reqwest::{Method, NoProxy, Proxy, StatusCode, Url};

use crate::credentials::Secret;
use crate::{Error, Settings, headers};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const TIMEOUT: Duration = Duration::from_secs(60);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const MAX_RETRIES: u32 = 4;
const MAX_BODY_BYTES: u64 = 32 << 20;

/// A registry answers 404 for a manifest whose type the request does not accept.
const MEDIA_TYPES: &str = "application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, \
    application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, \
    application/json";

pub(crate) struct Transport {
    http: reqwest::blocking::Client,
    patience: Duration,
    on_pause: fn(&str, Duration),
}

pub(crate) struct Reply {
    pub host: String,
    pub status: StatusCode,
    pub headers: HeaderMap,
    body: Vec<u8>,
}

impl Reply {
    /// The body of a successful reply, which should be `what`.
    pub(crate) fn json<T: serde::de::DeserializeOwned>(&self, what: &str) -> Result<T, Error> {
        if !self.status.is_success() {
            return Err(self.unexpected());
        }
        serde_json::from_slice(&self.body).map_err(|_| self.fault(format!("answered with something other than {what}")))
    }

    pub(crate) fn unexpected(&self) -> Error {
        self.fault(format!("answered {}", self.status))
    }

    pub(crate) fn fault(&self, reason: impl Into<String>) -> Error {
        Error::Protocol { host: self.host.clone(), reason: reason.into() }
    }
}

struct Broken {
    reason: String,
    may_pass: bool,
}

impl Transport {
    pub(crate) fn new(settings: &Settings) -> Result<Self, Error> {
        // This fails only if the program has chosen a provider already.
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but is the provider we build with")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = reqwest::blocking::Client::builder()
            .user_agent(concat!("infx-registry/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(TIMEOUT)
            .no_proxy();
        if let Some(address) = &settings.proxy {
            let proxy = Proxy::all(address)
                .map_err(|_| Error::Settings { reason: "the proxy's address is not valid".into() })?;
            let direct = format!("localhost,127.0.0.0/8,{}", settings.no_proxy.as_deref().unwrap_or_default());
            builder = builder.proxy(proxy.no_proxy(NoProxy::from_string(direct.trim_end_matches(','))));
        }
        let http = builder.build().map_err(|error| Error::Settings { reason: root_cause(&error) })?;
        Ok(Self { http, patience: settings.patience, on_pause: settings.on_pause })
    }

    pub(crate) fn send(&self, method: &Method, url: &Url, secret: Option<&Secret>) -> Result<Reply, Error> {
        let mut patience = self.patience;
        let mut backoff = (0..MAX_RETRIES).map(|retry| FIRST_PAUSE * 2u32.pow(retry));
        loop {
            let host = host(url);
            let (error, asked) = match self.send_once(method, url, secret) {
                Ok(reply) if reply.status == StatusCode::TOO_MANY_REQUESTS => {
                    let wait = headers::retry_after(&reply.headers, Timestamp::now());
                    (Error::RateLimited { host: reply.host, wait }, wait)
                }
                Ok(reply) if reply.status.is_server_error() => {
                    (reply.unexpected(), headers::retry_after(&reply.headers, Timestamp::now()))
                }
                Ok(reply) => return Ok(reply),
                Err(Broken { reason, may_pass: true }) => (Error::Unreachable { host: host.clone(), reason }, None),
                Err(Broken { reason, .. }) => return Err(Error::Unreachable { host, reason }),
            };
            let pause =
                backoff.next().map(|own| asked.unwrap_or(own)).filter(|pause| *pause <= patience).ok_or(error)?;
            patience -= pause;
            (self.on_pause)(&host, pause);
            std::thread::sleep(pause);
        }
    }

    fn send_once(&self, method: &Method, url: &Url, secret: Option<&Secret>) -> Result<Reply, Broken> {
        let mut request = self.http.request(method.clone(), url.clone()).header(ACCEPT, MEDIA_TYPES);
        if let Some(secret) = secret {
            request = secret.sign(request);
        }
        let response = request.send().map_err(|error| {
            let may_pass = !(error.is_connect() || error.is_timeout() || error.is_builder() || error.is_redirect());
            Broken { reason: root_cause(&error.without_url()), may_pass }
        })?;
        let (status, headers) = (response.status(), response.headers().clone());
        let mut body = Vec::new();
        let read = response.take(MAX_BODY_BYTES + 1).read_to_end(&mut body);
        if read.map_err(|error| Broken { reason: root_cause(&error), may_pass: true })? as u64 > MAX_BODY_BYTES {
            return Err(Broken { reason: format!("the answer exceeds {} MiB", MAX_BODY_BYTES >> 20), may_pass: false });
        }
        Ok(Reply { host: host(url), status, headers, body })
    }
}

/// The host, with its port unless that is the scheme's own.
pub(crate) fn host(url: &Url) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}{port}", url.host_str().unwrap_or_default())
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    url.host_str().is_some_and(|host| host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback()))
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}
