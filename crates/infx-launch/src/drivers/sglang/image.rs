//! Which image a leg runs, and whether the checkout is installed over it.

use std::path::Path;

use infx_source::{Diagnostic, Error, Findings, WorkTree};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::layers::Layers;
use crate::profile::values::Template;

#[derive(Deserialize, JsonSchema)]
struct Recipe {
    runtime: Option<RecipeImage>,
}

/// What a recipe says about its image.
#[derive(Default, Deserialize, JsonSchema)]
struct RecipeImage {
    image: Option<String>,
    pin_image: Option<bool>,
    pin_reason: Option<Template>,
}

/// What the workflow asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImageRequest {
    image: Option<String>,
    explicit: bool,
    checkout_runtime: bool,
}

/// The image that a leg runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct NightlyImage {
    /// The image.
    pub image: String,
    /// Whether the checkout's SGLang replaces the image's.
    pub checkout_runtime: bool,
    /// Why, in a sentence. It always mentions a pin.
    pub reason: String,
    /// Whether the recipe pins its image, even if a person's choice has overruled that.
    #[serde(skip)]
    pub pinned: bool,
}

impl ImageRequest {
    /// Reads `IMAGE_OVERRIDE` (or else `IMAGE`), `IMAGE_INPUT_EXPLICIT` and `SGLANG_USE_CHECKOUT_RUNTIME` through `variable`.
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Self {
        let value = |name| variable(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
        let is_one_of = |name, words: &[&str]| value(name).is_some_and(|value| words.contains(&&*value.to_lowercase()));
        Self {
            image: value("IMAGE_OVERRIDE").or_else(|| value("IMAGE")),
            explicit: is_one_of("IMAGE_INPUT_EXPLICIT", &["1", "true"]),
            checkout_runtime: !is_one_of("SGLANG_USE_CHECKOUT_RUNTIME", &["0", "false", "no", "off"]),
        }
    }

    /// Whether the workflow names no image, so that a nightly may look for the newest.
    pub fn is_open(&self) -> bool {
        self.image.is_none()
    }

    /// This request with an image that was found automatically, and so gives way to a pin.
    #[must_use]
    pub fn with_found(self, image: String) -> Self {
        Self { image: Some(image), explicit: false, ..self }
    }

    pub(super) fn with_chosen(self, image: String) -> Self {
        Self { image: Some(image), explicit: true, ..self }
    }

    /// The image for the recipe at this path. Only the recipe's `runtime.image` and its pin are read.
    pub fn choose(&self, recipe: impl AsRef<Path>) -> Result<NightlyImage, Error> {
        Ok(self.choose_in(&Layers::load(&WorkTree::new("."), &recipe.as_ref().to_string_lossy())?)?)
    }

    pub(super) fn choose_in(&self, layers: &Layers) -> Result<NightlyImage, Findings> {
        let recipe = layers.read::<Recipe>()?.runtime.unwrap_or_default();
        recipe.choose(self).ok_or_else(|| {
            let (route, message, help): (&[&str], _, _) = match recipe.pin_image {
                Some(true) => (&["runtime", "pin_image"], "there is no image to pin", "add `image:`, or drop the pin"),
                _ => (&["runtime"], "the recipe names no image", "add `runtime.image`, or set IMAGE"),
            };
            Diagnostic::error("missing-field", layers.locate(route), message).with_help(help).into()
        })
    }
}

impl RecipeImage {
    /// A person's choice comes first, then a pinned image, then an automatic override, then the recipe's image.
    fn choose(&self, request: &ImageRequest) -> Option<NightlyImage> {
        let own = self.image.as_deref().map(str::trim).filter(|image| !image.is_empty());
        let pinned = self.pin_image == Some(true);
        let why = self.pin_reason.as_deref().map(|reason| format!(" ({})", reason.trim())).unwrap_or_default();
        let choice = |image: &str, checkout_runtime, reason: String| {
            Some(NightlyImage { image: image.to_owned(), checkout_runtime, reason, pinned })
        };
        match (request.image.as_deref(), pinned) {
            (None, false) => {
                let reason = "the recipe names it, and there is no override";
                choice(own?, request.checkout_runtime, reason.into())
            }
            (Some(image), false) => {
                let how = if request.explicit { "an explicit" } else { "an automatic" };
                choice(image, request.checkout_runtime, format!("it is {how} override of the recipe's image"))
            }
            (Some(image), true) if request.explicit => {
                let pin = own.map(|own| format!(" on {own}")).unwrap_or_default();
                choice(
                    image,
                    request.checkout_runtime,
                    format!("an explicit override outranks the recipe's pin{pin}{why}"),
                )
            }
            (ignored, true) => {
                let ignored = ignored.filter(|image| Some(*image) != own);
                let ignored = ignored.map(|image| format!(", so {image} is not tested")).unwrap_or_default();
                // New Python on an old image's kernels crashes.
                let reason = format!("the recipe pins it{why}{ignored}; a pin turns the checkout runtime off");
                choice(own?, false, reason)
            }
        }
    }
}
