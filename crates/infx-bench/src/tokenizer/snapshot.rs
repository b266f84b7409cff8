//! The files of one revision of a model: from the cache where they are there, and otherwise from the hub.

use infx_http::Method;

use super::config::CONFIG_FILE;
use super::source::{File, Folder, Source, read_limited};
use super::{PIPELINE_FILE, RANKS_FILE, TokenizerError};
use crate::hub::{self, Client, Commit, Hub, HubError, Repository, Revision};

pub(super) struct Snapshot {
    name: String,
    cached: Option<Revision>,
    remote: Option<Remote>,
}

struct Remote {
    client: Client,
    commit: Option<Commit>,
}

impl Snapshot {
    /// The hub's newest revision or, if the hub cannot be asked or does not help, the cache's.
    pub(super) fn open(hub: &Hub, name: &str) -> Result<Self, TokenizerError> {
        if !hub::is_valid_name(name) {
            return Err(TokenizerError::UnknownName { name: name.to_owned() });
        }
        let (cache, model) = (hub.cache.as_deref(), Repository::Model(name));
        let (cached, remote) = match Remote::connect(hub, model) {
            Ok(remote) => {
                let cached =
                    cache.zip(remote.commit.clone()).map(|(cache, commit)| Revision::new(cache, model, commit));
                (cached, Some(remote))
            }
            Err(reason) => {
                let cached = cache.and_then(|cache| Revision::main(cache, model));
                let usable = cached.filter(has_vocabulary);
                (Some(usable.ok_or_else(|| unavailable(name, &reason))?), None)
            }
        };
        Ok(Self { name: name.to_owned(), cached, remote })
    }

    /// Makes this the revision that offline runs use. Call it once its files have proved good.
    pub(super) fn keep(&self) {
        if let (Some(cached), Some(_)) = (&self.cached, &self.remote)
            && has_vocabulary(cached)
        {
            cached.store_as_main();
        }
    }

    fn download(&self, remote: &Remote, file: &str) -> Result<Option<File>, TokenizerError> {
        let revision = remote.commit.as_ref().map_or("main", Commit::as_str);
        let answer = remote.client.request(Method::GET, revision, file, |body| read_limited(body));
        let answer = answer.map_err(|reason| unavailable(&self.name, &reason))?;
        match (&self.cached, &answer.content) {
            (Some(cached), Some(bytes)) => cached.store(file, bytes),
            // A 404 that names no commit may only mean that a mirror lacks the file.
            (Some(cached), None) if answer.commit.is_some() => cached.store_absence(file),
            _ => {}
        }
        answer.content.map(|bytes| File::new(remote.client.label(revision, file), bytes)).transpose()
    }
}

fn unavailable(name: &str, reason: &HubError) -> TokenizerError {
    TokenizerError::Unavailable { name: name.to_owned(), reason: reason.to_string() }
}

fn has_vocabulary(revision: &Revision) -> bool {
    revision.has(PIPELINE_FILE) || revision.has(RANKS_FILE)
}

impl Source for Snapshot {
    fn read(&self, file: &str) -> Result<Option<File>, TokenizerError> {
        match (&self.cached, &self.remote) {
            (Some(cached), remote) if cached.has(file) || remote.is_none() => Folder(&cached.folder()).read(file),
            (Some(cached), _) if cached.is_known_to_lack(file) => Ok(None),
            (_, Some(remote)) => self.download(remote, file),
            (_, None) => Ok(None),
        }
    }
}

impl Remote {
    fn connect(hub: &Hub, model: Repository<'_>) -> Result<Self, HubError> {
        let client = Client::new(hub, model)?;
        for file in [CONFIG_FILE, PIPELINE_FILE] {
            let answer = client.request(Method::HEAD, "main", file, |_| Ok(()))?;
            if answer.content.is_some() || answer.commit.is_some() {
                return Ok(Self { client, commit: answer.commit });
            }
        }
        Err(client.not_found())
    }
}
