//! Logins from the files that `docker login` and `podman login` write.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use infx_config::image::Reference;
use infx_http::Authorization;
use serde::Deserialize;

use crate::Error;

#[derive(Deserialize)]
struct AuthFile {
    auths: Option<BTreeMap<String, Login>>,
}

#[derive(Deserialize)]
struct Login {
    /// `user:password` in base64, as the header wants it.
    auth: Option<String>,
    username: Option<String>,
    password: Option<String>,
}

impl Login {
    fn secret(self) -> Option<Authorization> {
        let encoded = self.auth.and_then(|auth| Authorization::new("Basic", &auth));
        encoded.or_else(|| Some(Authorization::password(self.username?, self.password?)))
    }
}

/// The first login for `host` in these files.
pub(crate) fn find(files: &[PathBuf], host: &str) -> Result<Option<Authorization>, Error> {
    for path in files {
        let mut logins = read(path)?.into_iter().filter(|(key, _)| api_host(key).is_some_and(|key| key == host));
        if let Some(secret) = logins.find_map(|(_, login)| login.secret()) {
            return Ok(Some(secret));
        }
    }
    Ok(None)
}

/// Keys are hosts or, as Docker Hub's `https://index.docker.io/v1/` is, addresses.
fn api_host(key: &str) -> Option<String> {
    let host = key.split_once("://").map_or(key, |(_, rest)| rest).split('/').next()?;
    Some(format!("{host}#any").parse::<Reference>().ok()?.api_host().to_owned())
}

fn read(path: &Path) -> Result<BTreeMap<String, Login>, Error> {
    let unusable = |reason| Error::Credentials { path: path.to_owned(), reason };
    let text = match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        result => result.map_err(|error| unusable(error.to_string()))?,
    };
    let json = text.trim_start_matches('\u{feff}');
    if json.trim().is_empty() {
        return Ok(BTreeMap::new());
    }
    // The parser's own message may quote a value.
    let file: AuthFile = serde_json::from_str(json)
        .map_err(|error| unusable(format!("line {} is not as `docker login` writes it", error.line())))?;
    Ok(file.auths.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_of_docker_hub_is_one_login() {
        for key in ["https://index.docker.io/v1/", "docker.io", "registry-1.docker.io"] {
            assert_eq!(api_host(key).as_deref(), Some("registry-1.docker.io"));
        }
        assert_eq!(api_host("http://localhost:5000").as_deref(), Some("localhost:5000"));
    }
}
