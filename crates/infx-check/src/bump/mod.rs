//! A whole image refresh: the keys' `image`, their recipes' containers, and a changelog entry.
//!
//! [`Bump::plan`] only reads. The [`Plan`] holds every new file and the matrix diff that follows from them, and
//! [`Plan::write`] replaces all the files or none.
//!
//! ```
//! use infx_check::bump::Bump;
//! use infx_config::{LoadOptions, Repository};
//! use infx_source::MemoryFiles;
//!
//! let master = "
//! otter-fp8-x900-vllm:
//!   {image: example/engine:v1.2.0, model: example/Otter-70B, model-prefix: otter, precision: fp8,
//!    framework: vllm, runner: x900, multinode: false,
//!    scenarios: {fixed-seq-len: [{isl: 8192, osl: 1024, search-space: [{tp: 8, conc-start: 4, conc-end: 64}]}]}}
//! ";
//! let files = MemoryFiles::new()
//!     .with("configs/lab-master.yaml", master)
//!     .with("configs/runners.yaml", "labels: {x900: [x900-heron_0]}");
//! let repository = Repository::load(&files, &LoadOptions::default())?;
//!
//! let mut bump = Bump::new(&repository, &files);
//! bump.set(&repository.entries()[0], "example/engine:v1.3.0".parse()?);
//! let plan = bump.plan()?.expect("the image is new");
//!
//! assert_eq!(plan.replacements[0].place.line(), 3);
//! assert_eq!(plan.entry.config_keys, ["otter-fp8-x900-vllm"]);
//! assert_eq!(plan.diff.keys[0].summary(), "5 points, identical except image");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod choose;
mod entry;
mod outdated;
mod slots;
mod warnings;

use indexmap::IndexMap;
use infx_config::image::Image;
use infx_config::{Entry, LoadOptions, Repository};
use infx_matrix::diff::{self, Diff};
use infx_matrix::{Error, Selection};
use infx_source::{Changes, Edit, EditLock, Files, Findings, Location, Overlay, Source, WorkTree};

pub use choose::ChoiceError;
pub use entry::EntryAction;
pub use outdated::{Freshness, KeyImage, outdated};
use slots::{Recipes, Slot};

/// The name and summary of each finding of a bump.
pub const RULES: &[(&str, &str)] = &[
    ("changelog-layout", "The changelog is not a list that an entry can follow."),
    ("image-downgrade", "The new tag is older than the one in use."),
    ("image-line", "The new tag is of another line, such as another CUDA version or GPU."),
    ("mutable-image", "The new image has no tag, or one without a version, date or commit."),
    ("no-container", "An srt-slurm recipe has no `model.container` to change."),
    ("no-newest-tag", "A key's tags cannot be ordered, or none is within the range."),
    ("old-version", "Another value, such as `CLIENT_IMAGE`, repeats the old tag or release."),
    ("recipe-elsewhere", "A recipe is not in this repository, and so was not edited."),
    ("recipe-missing", "An arm selects a variant that its recipe lacks."),
    ("shared-image", "Another key takes its `image` from the same YAML anchor."),
    ("shared-recipe", "Another key runs on the same container value of a recipe."),
    ("tag-list", "A file of tags has something that is not a tag."),
];

/// New images for some config keys.
#[derive(Debug)]
pub struct Bump<'a> {
    repository: &'a Repository,
    files: &'a dyn Files,
    targets: IndexMap<&'a str, Target<'a>>,
    description: Vec<String>,
    history: Option<Source>,
}

#[derive(Debug)]
struct Target<'a> {
    entry: &'a Entry,
    image: Image,
}

/// Everything that a bump would change.
#[derive(Debug)]
#[non_exhaustive]
pub struct Plan {
    /// The images to replace, by key: the entry's, then its recipes'.
    pub replacements: Vec<Replacement>,
    /// The entry to append to the changelog. After [`Bump::on_branch`], the last of `entries`.
    pub entry: infx_changelog::Entry,
    /// Each entry that is appended, updated or removed.
    pub entries: Vec<(EntryAction, infx_changelog::Entry)>,
    /// What this does to the matrix.
    pub diff: Diff,
    /// What deserves a look: an older tag, another line, what could not be changed.
    pub warnings: Findings,
    changes: Changes,
    changelog: String,
}

/// One image to replace.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Replacement {
    /// Where it stands.
    pub place: Location,
    /// The image there now.
    pub from: String,
    /// The image to write.
    pub to: String,
}

impl<'a> Bump<'a> {
    /// A bump of no key yet. `repository` was loaded from `files`.
    pub fn new(repository: &'a Repository, files: &'a dyn Files) -> Self {
        Self { repository, files, targets: IndexMap::new(), description: Vec::new(), history: None }
    }

    /// The entries that these keys or patterns name, each once.
    pub fn select(&self, keys: &[String]) -> Result<Vec<&'a Entry>, Error> {
        Selection::keys(keys).entries(self.repository)
    }

    /// Gives an entry of the repository a new image.
    pub fn set(&mut self, entry: &'a Entry, image: Image) {
        self.targets.insert(&entry.key, Target { entry, image });
    }

    /// Adds a line to the changelog entry's description, after those that name the images.
    pub fn describe(&mut self, line: impl Into<String>) {
        self.description.push(line.into());
    }

    /// Gives the changelog [as it was before this branch](infx_changelog::git::file_before_branch).
    ///
    /// A key that the branch has bumped already then has that entry updated, and gets no second one.
    pub fn on_branch(&mut self, history: Source) {
        self.history = Some(history);
    }

    /// Works out every edit; `None` if all the images are in place already.
    ///
    /// An image that another key also runs on, through a recipe or a YAML alias, is an error with both places.
    pub fn plan(&self) -> Result<Option<Plan>, Error> {
        let recipes = Recipes::of(self.targets.values().map(|target| target.entry), self.repository, self.files)?;
        let changing = self.changing_slots(&recipes)?;
        if changing.is_empty() {
            return Ok(None);
        }
        let slots = slots::distinct(&changing);
        let mut changes = edited(&slots);
        let path = &self.repository.settings().paths.changelog;
        let changelog = self.files.optional_source(path)?.unwrap_or_else(|| Source::new(path, ""));
        let (text, entries) =
            entry::record(&changing, &self.description, self.repository, &changelog, self.history.as_ref())?;
        let Some((_, entry)) = entries.last().cloned() else { return Ok(None) };
        changes.replace(&changelog, text);

        let diff = self.diff_to(&Overlay::new(self.files, &changes))?;
        let changed =
            self.targets.values().filter(|target| changing.iter().any(|slot| slot.entry.key == target.entry.key));
        let warnings = changed.flat_map(|target| warnings::of(target, &recipes, &changing)).collect();
        let replacements = slots.into_iter().map(Slot::replacement).collect();
        Ok(Some(Plan { replacements, entry, entries, diff, warnings, changes, changelog: path.clone() }))
    }

    fn diff_to(&self, files: &dyn Files) -> Result<Diff, Error> {
        let after = Repository::load(files, &LoadOptions::in_edition(Some(self.repository.edition())))?;
        Ok(Diff::between(&diff::rows(self.repository, self.files)?, &diff::rows(&after, files)?))
    }

    fn changing_slots<'r>(&'r self, recipes: &'r Recipes<'r>) -> Result<Vec<Slot<'r>>, Findings> {
        let mut slots = self.all_slots(recipes)?;
        slots::conflicts(&slots).or_value(())?;
        slots.retain(Slot::changes);
        Ok(slots)
    }

    /// The slots of the keys that move, and then those of the keys that must stay.
    fn all_slots<'r>(&'r self, recipes: &'r Recipes<'r>) -> Result<Vec<Slot<'r>>, Findings> {
        let mut slots = Vec::new();
        for target in self.targets.values() {
            slots.extend(slots::moved_to(&target.image, target.entry, recipes)?);
        }
        let others = self.repository.entries().iter().filter(|entry| !self.targets.contains_key(entry.key.as_str()));
        slots.extend(others.flat_map(|entry| slots::kept(entry, recipes)));
        Ok(slots)
    }
}

fn edited(slots: &[&Slot<'_>]) -> Changes {
    let mut by_file = IndexMap::<String, (Source, Vec<Edit>)>::new();
    for slot in slots {
        let source = slot.node.location().source().clone();
        by_file.entry(source.path().to_owned()).or_insert((source, Vec::new())).1.push(slot.edit());
    }
    let mut changes = Changes::new();
    by_file.into_values().for_each(|(source, edits)| changes.replace(&source, Edit::apply_all(source.text(), edits)));
    changes
}

impl Plan {
    /// The path and new text of every file that changes, the changelog last.
    pub fn files(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        let mut files = Vec::from_iter(self.changes.iter().map(|(old, new)| (old.path(), new)));
        files.sort_by_key(|(path, _)| *path == self.changelog);
        files.into_iter()
    }

    /// The same files, to write under an [`EditLock`] that was taken before the repository was read.
    pub fn changes(&self) -> &Changes {
        &self.changes
    }

    /// Takes the [`EditLock`], and replaces all the files or none. A file that has changed since it was read is an error.
    pub fn write(&self, tree: &WorkTree) -> Result<(), infx_source::Error> {
        self.changes.write(&EditLock::acquire(tree.root(), || {})?)
    }
}
