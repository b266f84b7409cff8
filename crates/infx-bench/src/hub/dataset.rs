//! One file of a data set, which may have gigabytes: from the cache, or else downloaded into it.

use std::fs::File;
use std::io::{self, Seek};
use std::path::PathBuf;

use infx_http::Method;

use super::{Client, Hub, HubError, Repository, Revision};

impl Hub {
    /// Opens `file` of the data set `name`, and says where it is. The hub is not asked about a cached one,
    /// so that every job of a sweep replays the same revision.
    pub(crate) fn dataset_file(&self, name: &str, file: &str) -> Result<(PathBuf, File), HubError> {
        let repository = Repository::Dataset(name);
        let cached = self.cache.as_deref().and_then(|cache| Revision::main(cache, repository));
        if let Some(path) = cached.filter(|cached| cached.has(file)).map(|cached| cached.folder().join(file)) {
            return Ok((path.clone(), File::open(path)?));
        }
        let client = Client::new(self, repository)?;
        let answer = client.request(Method::GET, "main", file, |body| {
            // Clusters often mount the cache read-only.
            let in_cache = self.cache.as_deref().and_then(|cache| crate::file::temporary_in(cache).ok());
            let mut download = in_cache.map_or_else(tempfile::NamedTempFile::new, Ok)?;
            io::copy(body, &mut download)?;
            Ok(download)
        })?;
        let download = answer.content.ok_or_else(|| client.not_found())?;
        let mut opened = download.as_file().try_clone()?;
        opened.rewind()?;
        if let Some((cache, commit)) = self.cache.as_deref().zip(answer.commit) {
            let revision = Revision::new(cache, repository, commit);
            if std::fs::create_dir_all(revision.folder()).is_ok()
                && download.persist(revision.folder().join(file)).is_ok()
            {
                revision.store_as_main();
            }
        }
        Ok((client.label("main", file).into(), opened))
    }
}
