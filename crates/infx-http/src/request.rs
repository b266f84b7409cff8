//! A request that can be sent more than once.

use std::fmt;

use reqwest::blocking::RequestBuilder;
use reqwest::header::{AUTHORIZATION, HeaderValue};
use reqwest::{Method, Url};

/// What goes in the `Authorization` header. Its `Debug` shows nothing of it.
#[derive(Clone)]
pub struct Authorization(Secret);

#[derive(Clone)]
enum Secret {
    Header(HeaderValue),
    Password { user: String, password: String },
}

impl Authorization {
    /// A `scheme` such as `Bearer`, and its credentials. `None` if they are blank, or cannot stand in a header.
    pub fn new(scheme: &str, credentials: &str) -> Option<Self> {
        let mut header = HeaderValue::try_from(format!("{scheme} {}", credentials.trim())).ok()?;
        header.set_sensitive(true);
        (!credentials.trim().is_empty()).then_some(Self(Secret::Header(header)))
    }

    /// Basic authentication.
    pub fn password(user: impl Into<String>, password: impl Into<String>) -> Self {
        Self(Secret::Password { user: user.into(), password: password.into() })
    }
}

impl fmt::Debug for Authorization {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Authorization").finish_non_exhaustive()
    }
}

/// A request. It displays as its method, host and path.
#[derive(Clone)]
pub struct Request {
    pub(crate) method: Method,
    pub(crate) url: Url,
    headers: Vec<(&'static str, String)>,
    authorization: Option<Authorization>,
    body: Option<Vec<u8>>,
}

impl Request {
    /// A request with no headers and no body.
    pub fn new(method: Method, url: Url) -> Self {
        Self { method, url, headers: Vec::new(), authorization: None, body: None }
    }

    /// Adds a header.
    #[must_use]
    pub fn with_header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    /// Sets the credentials, if any. A redirect to another scheme, host or port does not get them.
    #[must_use]
    pub fn with_authorization(self, authorization: Option<Authorization>) -> Self {
        Self { authorization, ..self }
    }

    /// Sets the body.
    #[must_use]
    pub fn with_body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: Some(body.into()), ..self }
    }

    pub(crate) fn redirected(&self, url: Url) -> Self {
        let authorization = self.authorization.clone().filter(|_| url.origin() == self.url.origin());
        Self { url, authorization, ..self.clone() }
    }

    pub(crate) fn build(&self, http: &reqwest::blocking::Client) -> RequestBuilder {
        let mut request = http.request(self.method.clone(), self.url.clone());
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        if let Some(body) = &self.body {
            request = request.body(body.clone());
        }
        match &self.authorization {
            Some(Authorization(Secret::Header(header))) => request.header(AUTHORIZATION, header.clone()),
            Some(Authorization(Secret::Password { user, password })) => request.basic_auth(user, Some(password)),
            None => request,
        }
    }
}

/// Leaves out the login and the query: a signed address has its secret there.
impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}://{}{}", self.method, self.url.scheme(), host(&self.url), self.url.path())
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The host as messages name it: with its port, unless that is the scheme's own.
pub fn host(url: &Url) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}{port}", url.host_str().unwrap_or_default())
}
