//! Authenticated requests about one repository.

use std::path::PathBuf;

use infx_http::{Authorization, Client, Method, StatusCode, Url, host};
use serde::Deserialize;

use crate::challenge::Challenge;
use crate::reply::{Reply, is_loopback};
use crate::{Error, credentials};

pub(crate) struct Session<'a> {
    http: &'a Client,
    auth_files: &'a [PathBuf],
    registry: Url,
    repository: &'a str,
    secret: Option<Authorization>,
}

/// Token services use either name, and often both.
#[derive(Deserialize)]
struct Grant {
    token: Option<String>,
    access_token: Option<String>,
}

impl<'a> Session<'a> {
    pub(crate) fn new(http: &'a Client, auth_files: &'a [PathBuf], registry: Url, repository: &'a str) -> Self {
        Self { http, auth_files, registry, repository, secret: None }
    }

    /// The address of something in the repository, such as `tags/list`.
    pub(crate) fn url(&self, path: &str) -> Url {
        let mut url = self.registry.clone();
        let prefix = self.registry.path().trim_end_matches('/').trim_end_matches("/v2");
        url.set_path(&format!("{prefix}/v2/{}/{path}", self.repository));
        url
    }

    /// Sends a request and answers at most one challenge, which also renews a token that has expired.
    pub(crate) fn send(&mut self, method: &Method, url: &Url) -> Result<Reply, Error> {
        let first = Reply::fetch(self.http, method, url, self.secret.as_ref())?;
        if !is_refusal(&first) {
            return Ok(first);
        }
        let login = credentials::find(self.auth_files, &host(&self.registry), self.repository)?;
        let denied = Error::Denied {
            host: first.host.clone(),
            repository: self.repository.to_owned(),
            logged_in: login.is_some(),
        };
        self.secret = match Challenge::of(first.head.headers("www-authenticate")) {
            Some(Challenge::Bearer { realm, service, scope }) => {
                self.token(&self.token_url(&first, &realm, service, scope)?, login.as_ref())?
            }
            Some(Challenge::Basic) => login,
            None => None,
        };
        let Some(secret) = &self.secret else { return Err(denied) };
        Some(Reply::fetch(self.http, method, url, Some(secret))?).filter(|reply| !is_refusal(reply)).ok_or(denied)
    }

    fn token_url(
        &self,
        reply: &Reply,
        realm: &str,
        service: Option<String>,
        scope: Option<String>,
    ) -> Result<Url, Error> {
        let url = self.registry.join(realm).ok().filter(|url| is_as_private(url, &self.registry));
        let mut url = url.ok_or_else(|| reply.fault("names a token service that is not at an https address"))?;
        let scope = scope.unwrap_or_else(|| format!("repository:{}:pull", self.repository));
        url.query_pairs_mut().extend_pairs(service.map(|service| ("service", service))).append_pair("scope", &scope);
        Ok(url)
    }

    /// `None` if the token service refuses.
    fn token(&self, url: &Url, login: Option<&Authorization>) -> Result<Option<Authorization>, Error> {
        let reply = Reply::fetch(self.http, &Method::GET, url, login)?;
        if is_refusal(&reply) {
            return Ok(None);
        }
        let Grant { token, access_token } = reply.json("a token")?;
        let secret = [token, access_token].into_iter().flatten().find_map(|token| Authorization::new("Bearer", &token));
        secret.map(Some).ok_or_else(|| reply.fault("answered with something other than a token"))
    }
}

fn is_refusal(reply: &Reply) -> bool {
    matches!(reply.head.status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
}

/// A login travels unencrypted only to the host that the user already reaches that way.
fn is_as_private(realm: &Url, registry: &Url) -> bool {
    let same_machine = realm.host() == registry.host() || (is_loopback(realm) && is_loopback(registry));
    realm.scheme() == "https" || (realm.scheme() == "http" && registry.scheme() == "http" && same_machine)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_never_downgraded_to_plain_http() {
        let allowed = |realm: &str, registry: &str| is_as_private(&realm.parse().unwrap(), &registry.parse().unwrap());
        assert!(allowed("https://auth.invalid/t", "https://registry.invalid"));
        assert!(allowed("http://127.0.0.1:2/t", "http://localhost:1"));
        assert!(!allowed("http://registry.invalid/t", "https://registry.invalid"));
        assert!(!allowed("http://auth.invalid/t", "http://localhost:1"));
    }
}
