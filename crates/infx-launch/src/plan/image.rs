//! Which image runs, and how it gets into the fleet's cache.

use infx_config::image::Image;
use serde::{Deserialize, Serialize};

use super::PlanError;
use super::planner::Planner;
use super::step::{IMPORT_IMAGE, Place, Step};
use crate::profile::model::{Cache, CacheKey, ContainerKind, ImportOn};
use crate::text::{Text, argv, text};

const DEFAULT_LOCK_SECONDS: u64 = 1800;

/// An image, and why it was chosen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ImageChoice {
    /// The reference, as it was given.
    pub name: String,
    /// Who or what chose it.
    pub reason: String,
}

/// One image that must be in the cache before the job starts.
#[derive(Clone, Debug)]
pub(crate) struct Import {
    pub(crate) image: String,
    pub(crate) file: Text,
    on: ImportOn,
    arguments: Vec<Text>,
    /// The nodes' architecture, if the profile states it. enroot would take that of the host where it runs.
    arch: Option<Text>,
    env: Vec<(String, Text)>,
}

impl Import {
    /// Where it runs for a job with an allocation of `nodes`. A cache may be node-local, so `job` means each node.
    pub(crate) fn steps(&self, nodes: usize) -> Vec<Step> {
        let places = match self.on {
            ImportOn::Unchecked => Vec::new(),
            ImportOn::Job | ImportOn::Never if nodes > 0 => (0..nodes).map(Place::Node).collect(),
            ImportOn::Job | ImportOn::OwnJob => vec![Place::OwnJob],
            ImportOn::Login | ImportOn::Never => vec![Place::Login],
        };
        let verb = if self.on == ImportOn::Never { "check" } else { "import" };
        let arguments = [self.arguments.clone(), argv![verb], Vec::from_iter(self.arch.clone())].concat();
        let step = |place| Step::script(format!("{verb} {}", self.image), place, IMPORT_IMAGE, arguments.clone());
        places.into_iter().map(|place| step(place).with_env(self.env.clone())).collect()
    }
}

impl<'a> Planner<'a> {
    pub(super) fn cache(&self) -> Option<&'a Cache> {
        self.settings
            .container
            .as_ref()
            .filter(|container| container.kind == Some(ContainerKind::Pyxis))?
            .cache
            .as_ref()
    }

    /// What pyxis should be given for an image: its file in the cache, which the run will import, or its reference.
    pub(crate) fn pyxis_image(&mut self, image: &str) -> Result<Text, PlanError> {
        self.pyxis_image_in(self.cache(), image)
    }

    /// Likewise, with another cache than the profile's.
    pub(crate) fn pyxis_image_in(&mut self, cache: Option<&Cache>, image: &str) -> Result<Text, PlanError> {
        let Image::Remote(reference) = parse(image)? else { return Ok(image.into()) };
        let Some(cache) = cache else { return Ok(reference.enroot().into()) };
        if let Some(planned) = self.imports.iter().find(|import| import.image == image) {
            return Ok(planned.file.clone());
        }
        let import = self.import(cache, image, &reference.enroot_uri())?;
        let file = import.file.clone();
        self.imports.push(import);
        Ok(file)
    }

    fn import(&self, cache: &Cache, image: &str, uri: &str) -> Result<Import, PlanError> {
        let refuse = |message| self.refuse(&["container", "cache"], message);
        let key = cache_key(Some(cache), image);
        let dir = cache.dir.as_ref().map(|dir| self.expand(dir)).transpose()?;
        let file = match &dir {
            _ if image == self.image.name && cache.file.is_some() => self.expand("{image_file}")?,
            Some(dir) => text![dir, "/", &key, ".sqsh"],
            None => return Err(refuse("an image cache needs a `dir`")),
        };
        if !file.to_string().starts_with('/') {
            return Err(refuse("the image cache needs an absolute path, or pyxis takes its files for references"));
        }
        let names = [
            ("dir", dir.unwrap_or_default()),
            ("image_key", key.into()),
            ("image_file", file.clone()),
            ("file", file.clone()),
        ];
        let lock = self.expand_with(cache.lock.as_deref().unwrap_or("{image_file}.lock"), &names)?;
        let seconds = cache.lock_timeout.map_or(DEFAULT_LOCK_SECONDS, |span| span.0.as_secs());
        Ok(Import {
            image: image.to_owned(),
            arguments: argv![&file, lock, seconds.to_string(), uri],
            arch: self.settings.hardware.as_ref().and_then(|hardware| hardware.arch.as_ref()).map(Text::from),
            file,
            on: cache.import_on.unwrap_or_default(),
            env: self.expand_variables(&cache.env)?,
        })
    }
}

/// The name under which InferenceX's launchers cache an image, so that a warm cache serves both.
pub(super) fn cache_key(cache: Option<&Cache>, image: &str) -> String {
    let image = cache.and_then(|cache| image.strip_prefix(cache.strip.as_ref()?)).unwrap_or(image);
    let replacement = match cache.and_then(|cache| cache.key).unwrap_or_default() {
        CacheKey::Underscore => "_",
        CacheKey::Plus => "+",
    };
    image.replace(['/', ':', '@', '#'], replacement)
}

pub(super) fn parse(image: &str) -> Result<Image, PlanError> {
    image.parse().map_err(|error| PlanError::Refused(format!("IMAGE {image:?} cannot be used: {error}")))
}
