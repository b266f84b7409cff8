//! Sending a request, following its redirects, and trying again while a failure may pass.

use std::io::{self, Read};
use std::time::Duration;

use jiff::Timestamp;
use reqwest::blocking::Response;
use reqwest::{NoProxy, Proxy, StatusCode, redirect};
use rustls_platform_verifier::BuilderVerifierExt;

use crate::error::root_cause;
use crate::{Error, Head, Request, Settings, host};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// For a reply's head, and for each read of its body.
const READ_TIMEOUT: Duration = Duration::from_secs(60);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const MAX_RETRIES: u32 = 4;
const MAX_REDIRECTS: usize = 10;
const MAX_COMPLAINT_BYTES: u64 = 4096;

/// A client for any number of hosts.
///
/// It tries again up to four times after a rate limit, a server error or a reply that breaks off. It pauses for as
/// long as the server asks, or else for 0.25 s and then twice as long each time. A `POST` or `PATCH` may already have
/// taken effect, so it is repeated only after a rate limit.
pub struct Client {
    http: reqwest::blocking::Client,
    settings: Settings,
}

/// A reply's body, as it arrives.
pub struct Body {
    /// What was read to tell a rate limit from a refusal, and then the rest.
    response: io::Chain<io::Cursor<Vec<u8>>, Response>,
    /// Why a read failed. This tells a broken connection from the reader's own errors, such as a full disk.
    broken: Option<String>,
}

/// An attempt's error, and whether another attempt may succeed.
enum Failure {
    Permanent(Error),
    Transient(Error, Option<Duration>),
}

impl Client {
    /// A client with these settings. Nothing is contacted yet.
    pub fn new(settings: Settings) -> Result<Self, Error> {
        let mut builder = reqwest::blocking::Client::builder()
            .user_agent(&settings.user_agent)
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(READ_TIMEOUT)
            .redirect(redirect::Policy::none())
            .no_proxy();
        if let Some(address) = &settings.proxy {
            let direct = format!("localhost,127.0.0.0/8,::1,{}", settings.no_proxy.as_deref().unwrap_or_default());
            let proxy = Proxy::all(address).map_err(|_| Error::Proxy)?;
            builder = builder.proxy(proxy.no_proxy(NoProxy::from_string(direct.trim_end_matches(','))));
        }
        let tls = tls().map_err(|error| Error::Setup { reason: root_cause(&error) })?;
        let http = builder.tls_backend_preconfigured(tls).build();
        Ok(Self { http: http.map_err(|error| Error::Setup { reason: root_cause(&error) })?, settings })
    }

    /// Sends a request and reads the whole reply, whose body may have `limit` bytes.
    pub fn send(&self, request: &Request, limit: u64) -> Result<(Head, Vec<u8>), Error> {
        let (head, bytes) = self.stream(request, |head, body| {
            let mut bytes = Vec::new();
            // `stream` sees a failed read for itself.
            let _ = body.take(limit.saturating_add(1)).read_to_end(&mut bytes);
            (head.clone(), bytes)
        })?;
        if bytes.len() as u64 > limit {
            return Err(Error::TooLarge { host: host(&request.url), limit });
        }
        Ok((head, bytes))
    }

    /// Sends a request and hands the reply to `read` as it arrives.
    ///
    /// If the body breaks off, the result of `read` is dropped and it is called again for the next attempt. So it
    /// must start afresh each time, such as with a new temporary file.
    pub fn stream<T>(&self, request: &Request, mut read: impl FnMut(&Head, &mut Body) -> T) -> Result<T, Error> {
        let mut patience = self.settings.patience;
        let mut backoff = (0..MAX_RETRIES).map(|retry| FIRST_PAUSE * 2u32.pow(retry));
        loop {
            let (error, asked) = match self.attempt(request, &mut read) {
                Ok(value) => return Ok(value),
                Err(Failure::Transient(error @ Error::RateLimited { .. }, asked)) => (error, asked),
                Err(Failure::Transient(error, asked)) if request.method.is_idempotent() => (error, asked),
                Err(Failure::Transient(error, _) | Failure::Permanent(error)) => return Err(error),
            };
            tracing::debug!("{error}");
            // Headers count whole seconds, so a limit may outlast a pause of 0.
            let pause = backoff.next().map(|own| asked.filter(|asked| !asked.is_zero()).unwrap_or(own));
            let pause = pause.filter(|pause| *pause <= patience).ok_or(error)?;
            patience -= pause;
            (self.settings.on_pause)(&host(&request.url), pause);
            std::thread::sleep(pause);
        }
    }

    fn attempt<T>(&self, request: &Request, read: impl FnOnce(&Head, &mut Body) -> T) -> Result<T, Failure> {
        let (head, mut response) = self.follow(request.clone())?;
        let (host, wait) = (host(&request.url), head.pause(Timestamp::now()));
        let mut start = Vec::new();
        if head.status == StatusCode::FORBIDDEN && self.settings.rate_limit_pause.is_some() {
            // If the body breaks off, the status still stands.
            let _ = response.by_ref().take(MAX_COMPLAINT_BYTES).read_to_end(&mut start);
        }
        if head.is_rate_limit() || String::from_utf8_lossy(&start).to_lowercase().contains("rate limit") {
            let wait = wait.or(self.settings.rate_limit_pause);
            return Err(Failure::Transient(Error::RateLimited { host, wait }, wait));
        }
        if head.status.is_server_error() {
            return Err(Failure::Transient(Error::Server { host, status: head.status }, wait));
        }
        let mut body = Body { response: io::Cursor::new(start).chain(response), broken: None };
        let value = read(&head, &mut body);
        body.broken.map_or(Ok(value), |reason| Err(Failure::Transient(Error::Unreachable { host, reason }, None)))
    }

    /// Follows redirects itself, so that each is logged and its headers are kept.
    fn follow(&self, mut request: Request) -> Result<(Head, Response), Failure> {
        let mut redirects = Vec::new();
        while redirects.len() <= MAX_REDIRECTS {
            let response = self.exchange(&request)?;
            let head = Head { status: response.status(), headers: response.headers().clone(), redirects: Vec::new() };
            let keeps_method = matches!(head.status, StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
            let is_followed = keeps_method || (head.status.is_redirection() && request.method.is_safe());
            match head.header("location").filter(|_| is_followed).and_then(|target| request.url.join(target).ok()) {
                Some(target) => request = request.redirected(target),
                None => return Ok((Head { redirects, ..head }, response)),
            }
            redirects.push(head);
        }
        Err(Failure::Permanent(Error::Redirects { host: host(&request.url) }))
    }

    fn exchange(&self, request: &Request) -> Result<Response, Failure> {
        tracing::debug!("{request}");
        let response = request.build(&self.http).send().map_err(|error| {
            let is_permanent = error.is_connect() || error.is_timeout() || error.is_builder();
            let error = Error::Unreachable { host: host(&request.url), reason: root_cause(&error.without_url()) };
            if is_permanent { Failure::Permanent(error) } else { Failure::Transient(error, None) }
        })?;
        tracing::debug!("{} answered {}", host(&request.url), response.status());
        Ok(response)
    }
}

/// Our own configuration, so that the process's default provider is neither needed nor set.
fn tls() -> Result<rustls::ClientConfig, rustls::Error> {
    #[allow(deprecated, reason = "ring builds without CMake, unlike the default provider")]
    let builder = rustls::ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let mut config = builder.with_safe_default_protocol_versions()?.with_platform_verifier()?.with_no_client_auth();
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(config)
}

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.response.read(buffer).inspect_err(|error| self.broken = Some(root_cause(error)))
    }
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Client").field("settings", &self.settings).finish_non_exhaustive()
    }
}

impl std::fmt::Debug for Body {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Body").finish_non_exhaustive()
    }
}
