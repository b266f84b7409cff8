//! One request to a registry or its token service, and the reply.

use std::net::IpAddr;

use infx_http::{Authorization, Head, Method, Request, Url, host};

use crate::Error;

const MAX_BODY_BYTES: u64 = 32 << 20;

/// A registry answers 404 for a manifest whose type the request does not accept.
const MEDIA_TYPES: &str = "application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, \
    application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.v2+json, \
    application/json";

pub(crate) struct Reply {
    pub host: String,
    pub head: Head,
    body: Vec<u8>,
}

impl Reply {
    pub(crate) fn fetch(
        http: &infx_http::Client,
        method: &Method,
        url: &Url,
        authorization: Option<&Authorization>,
    ) -> Result<Self, Error> {
        let request = Request::new(method.clone(), url.clone()).with_header("accept", MEDIA_TYPES);
        let sent = http.send(&request.with_authorization(authorization.cloned()), MAX_BODY_BYTES);
        let (head, body) = sent.map_err(Error::of_http)?;
        Ok(Self { host: host(url), head, body })
    }

    /// The body of a successful reply, which should be `what`.
    pub(crate) fn json<T: serde::de::DeserializeOwned>(&self, what: &str) -> Result<T, Error> {
        if !self.head.status().is_success() {
            return Err(self.unexpected());
        }
        serde_json::from_slice(&self.body).map_err(|_| self.fault(format!("answered with something other than {what}")))
    }

    pub(crate) fn unexpected(&self) -> Error {
        self.fault(format!("answered {}", self.head.status()))
    }

    pub(crate) fn fault(&self, reason: impl Into<String>) -> Error {
        Error::Protocol { host: self.host.clone(), reason: reason.into() }
    }
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    url.host_str().is_some_and(|host| host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback()))
}
