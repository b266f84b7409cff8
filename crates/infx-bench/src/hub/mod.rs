//! Models and data sets by name: the Hugging Face cache, filled from a hub.

mod cache;
mod client;
mod dataset;

use std::fmt;
use std::path::{Path, PathBuf};

pub(crate) use self::cache::{Commit, Revision};
pub(crate) use self::client::{Client, HubError};

/// Something on a hub, by a name that [is valid](is_valid_name).
#[derive(Clone, Copy, Debug)]
pub(crate) enum Repository<'a> {
    Model(&'a str),
    Dataset(&'a str),
}

impl Repository<'_> {
    fn url_path(self) -> String {
        match self {
            Self::Model(name) => name.to_owned(),
            Self::Dataset(name) => format!("datasets/{name}"),
        }
    }

    fn cache_folder(self) -> String {
        match self {
            Self::Model(name) => format!("models--{}", name.replace('/', "--")),
            Self::Dataset(name) => format!("datasets--{}", name.replace('/', "--")),
        }
    }
}

/// Where models and data sets are downloaded from, and where they are kept.
#[derive(Clone)]
#[non_exhaustive]
pub struct Hub {
    /// The hub's address (`HF_ENDPOINT`).
    pub endpoint: String,
    /// The access token for gated and private models (`HF_TOKEN`). It goes only to `endpoint`.
    pub token: Option<String>,
    /// A file to take the token from, if `token` is not set.
    pub token_file: Option<PathBuf>,
    /// The folder that holds `models--OWNER--NAME` (`HF_HUB_CACHE`). Without one, downloads are not kept.
    pub cache: Option<PathBuf>,
    /// Whether to use the cache alone (`HF_HUB_OFFLINE`).
    pub offline: bool,
    /// The proxy to download through (`https_proxy`).
    pub proxy: Option<String>,
    /// The hosts to reach without the proxy, separated by commas (`no_proxy`).
    pub no_proxy: Option<String>,
}

impl Hub {
    /// Takes the settings from the variables that Hugging Face's own tools read. `lookup` gives a variable's
    /// value, such as `|name| std::env::var(name).ok()`.
    pub fn from_lookup(lookup: impl Fn(&str) -> Option<String>) -> Self {
        let first =
            |names: &[&str]| names.iter().filter_map(|name| lookup(name)).find(|value| !value.trim().is_empty());
        let user_home = first(&["HOME"]).map(PathBuf::from);
        let path = |names: &[&str]| first(names).map(|text| expand_tilde(&text, user_home.as_deref()));
        let user_cache = path(&["XDG_CACHE_HOME"]).or_else(|| Some(user_home.as_ref()?.join(".cache")));
        let home = path(&["HF_HOME"]).or_else(|| Some(user_cache?.join("huggingface")));
        let in_home = |name: &str| home.as_ref().map(|home| home.join(name));

        let endpoint = first(&["HF_ENDPOINT"]).unwrap_or_else(|| "https://huggingface.co".to_owned());
        let proxies =
            if endpoint.starts_with("http:") { ["http_proxy", "HTTP_PROXY"] } else { ["https_proxy", "HTTPS_PROXY"] };
        let offline = first(&["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"]).unwrap_or_default();
        Self {
            token: first(&["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"]),
            token_file: path(&["HF_TOKEN_PATH"]).or_else(|| in_home("token")),
            cache: path(&["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"]).or_else(|| in_home("hub")),
            offline: ["1", "on", "yes", "true"].iter().any(|yes| offline.trim().eq_ignore_ascii_case(yes)),
            proxy: first(&proxies).or_else(|| first(&["all_proxy", "ALL_PROXY"])),
            no_proxy: first(&["no_proxy", "NO_PROXY"]),
            endpoint,
        }
    }
}

/// Leaves out whatever may hold a secret.
impl fmt::Debug for Hub {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Hub")
            .field("cache", &self.cache)
            .field("offline", &self.offline)
            .finish_non_exhaustive()
    }
}

/// A `~` in a workflow's `env:` reaches us as it was written.
fn expand_tilde(text: &str, home: Option<&Path>) -> PathBuf {
    match (Path::new(text).strip_prefix("~"), home) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => PathBuf::from(text),
    }
}

/// `NAME` or `OWNER/NAME`, which is then safe in both a path and an address.
pub(crate) fn is_valid_name(name: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '_')
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    };
    name.splitn(2, '/').all(is_part) && !name.contains("--")
}
