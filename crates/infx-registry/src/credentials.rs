//! Logins from the files that `docker login` and `podman login` write.

use std::cmp::Reverse;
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

/// The login for a repository at `host`: the most specific one, in the first of these files that has any.
pub(crate) fn find(files: &[PathBuf], host: &str, repository: &str) -> Result<Option<Authorization>, Error> {
    for path in files {
        let fitting = read(path)?.into_iter().filter_map(|(key, login)| {
            let (_, namespace) = scope(&key).filter(|(api_host, _)| api_host == host)?;
            let is_within = namespace.is_empty() || format!("{repository}/").starts_with(&format!("{namespace}/"));
            Some((Reverse(namespace.len()), login.secret().filter(|_| is_within)?))
        });
        if let Some((_, secret)) = fitting.min_by_key(|(depth, _)| *depth) {
            return Ok(Some(secret));
        }
    }
    Ok(None)
}

/// The API host and the namespace that a key is for.
///
/// The path of an address, such as Docker Hub's `https://index.docker.io/v1/`, is no namespace.
fn scope(key: &str) -> Option<(String, &str)> {
    let (host, namespace) = match key.split_once("://") {
        Some((_, address)) => (address.split('/').next()?, ""),
        None => key.split_once('/').unwrap_or((key, "")),
    };
    Some((format!("{host}#any").parse::<Reference>().ok()?.api_host().to_owned(), namespace.trim_end_matches('/')))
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
            assert_eq!(scope(key), Some(("registry-1.docker.io".to_owned(), "")));
        }
        assert_eq!(scope("http://localhost:5000"), Some(("localhost:5000".to_owned(), "")));
    }
}
