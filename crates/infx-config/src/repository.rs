//! A repository's settings, runners and master entries, read together.

use std::collections::hash_map::{self, HashMap};

use infx_source::yaml::{Document, Node};
use infx_source::{Diagnostic, Error, Files, Findings, Location, Source, set_aside};

use crate::edition::SEPTEMBER_FOLDER;
use crate::master::MasterFile;
use crate::master::declared::Declared;
use crate::recipe::Recipes;
use crate::{Edition, Entry, Runners, Settings, other_layouts, recipe_schema};

/// What to read in place of the repository's own choices.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LoadOptions {
    /// The edition. Without it, the settings decide, and without them the files do.
    pub edition: Option<Edition>,
    /// The master files, in order. Empty means the repository's.
    pub master_files: Vec<String>,
    /// The runners file.
    pub runners_file: Option<String>,
}

impl LoadOptions {
    /// The repository's own files, in this edition if one is given.
    pub fn in_edition(edition: Option<Edition>) -> Self {
        Self { edition, ..Self::default() }
    }
}

/// The valid configs of a benchmark repository.
#[derive(Clone, Debug, Default)]
pub struct Repository {
    settings: Settings,
    edition: Edition,
    runners: Runners,
    recipes: Recipes,
    entries: Vec<Entry>,
    positions: HashMap<String, usize>,
}

/// All that could be read of a repository, and all that is wrong with it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Survey {
    /// The entries that have no error. If the runners file has one, there are no runners.
    pub repository: Repository,
    /// The findings, in order. One about an entry has its config key as the subject.
    pub findings: Findings,
    /// The files that were read.
    pub files: Vec<String>,
}

/// The files to read in one survey.
#[derive(Default)]
pub(crate) struct Chosen {
    pub masters: Vec<String>,
    pub runners: Vec<String>,
    /// Master files that count only for their keys.
    pub neighbours: Vec<String>,
    /// Those of `masters` that are no longer run: their keys may stand in other files too, and their recipes be gone.
    pub archived: Vec<String>,
    /// Files that have been read already. A pipe cannot be read again.
    pub held: Vec<Source>,
}

impl Chosen {
    pub(crate) fn sources(
        &self,
        files: &dyn Files,
        paths: &[String],
        findings: &mut Findings,
    ) -> Result<Vec<Source>, Error> {
        let read = |path: &String| match self.held.iter().find(|held| held.path() == path) {
            Some(held) => Ok(held.clone()),
            None => files.source(path),
        };
        paths.iter().filter_map(|path| set_aside(read(path), findings).transpose()).collect()
    }
}

impl Repository {
    /// Reads a repository. Any error in it is [`Error::Invalid`], with all its findings.
    pub fn load(files: &dyn Files, options: &LoadOptions) -> Result<Self, Error> {
        let Survey { repository, mut findings, .. } = Self::survey(files, options)?;
        findings.retain(|found| found.severity == infx_source::Severity::Error);
        Ok(findings.or_value(repository)?)
    }

    /// Reads a repository that may have mistakes. `Err` means that a file could not be opened.
    pub fn survey(files: &dyn Files, options: &LoadOptions) -> Result<Survey, Error> {
        let mut findings = Findings::new();
        let settings = set_aside(Settings::load(files), &mut findings)?;
        let Some(settings) = settings else { return Ok(Survey { findings, ..Survey::default() }) };
        let masters = match &options.master_files[..] {
            [] => settings.paths.master_files(files)?,
            named => named.to_vec(),
        };
        if let Some(other) = masters.is_empty().then(|| other_layouts::without_masters(files)).flatten() {
            return Ok(Survey { findings: other.into(), ..Survey::default() });
        }
        if masters.is_empty() {
            return Err(Error::NotFound { path: settings.paths.masters.join(" or "), place: files.place() });
        }
        let runners = options.runners_file.clone().unwrap_or_else(|| settings.paths.runners.clone());
        let mut chosen = Chosen { masters, ..Chosen::default() };
        let missing = match files.source(&runners) {
            Err(missing @ Error::NotFound { .. }) => Some(missing),
            read => {
                chosen.held.extend(read.ok());
                chosen.runners.push(runners.clone());
                None
            }
        };
        let mut survey = survey_chosen(files, settings, options.edition, &chosen)?;
        match missing {
            Some(missing) if !survey.findings.has_errors() => return Err(missing),
            // As an `Err`, it would hide the master files' errors.
            Some(missing) => survey.findings.push(
                Diagnostic::error("missing-file", Location::file_start(runners), missing.to_string())
                    .with_help("add it, with the runners behind each label: `labels: {LABEL: [RUNNER]}`"),
            ),
            None => {}
        }
        Ok(survey)
    }

    /// The settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The edition that the files were read in.
    pub fn edition(&self) -> Edition {
        self.edition
    }

    /// The runners file.
    pub fn runners(&self) -> &Runners {
        &self.runners
    }

    /// The recipes that the entries name. Before edition 2026-11 none is loaded.
    pub fn recipes(&self) -> &Recipes {
        &self.recipes
    }

    /// The entries, by file and then as written.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The entry with this config key.
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.positions.get(key).map(|&position| &self.entries[position])
    }

    /// The config keys, in the order of [`entries`](Self::entries).
    pub fn keys(&self) -> impl Iterator<Item = &str> + Clone {
        self.entries.iter().map(|entry| entry.key.as_str())
    }

    fn add(&mut self, entry: Entry) {
        if let hash_map::Entry::Vacant(slot) = self.positions.entry(entry.key.clone()) {
            slot.insert(self.entries.len());
            self.entries.push(entry);
        }
    }
}

pub(crate) fn survey_chosen(
    files: &dyn Files,
    settings: Settings,
    edition: Option<Edition>,
    chosen: &Chosen,
) -> Result<Survey, Error> {
    let mut findings = Findings::new();
    let masters: Vec<_> =
        chosen.sources(files, &chosen.masters, &mut findings)?.into_iter().map(MasterFile::parse).collect();
    let runners: Vec<_> =
        chosen.sources(files, &chosen.runners, &mut findings)?.into_iter().map(Document::parse_leniently).collect();
    let mut read = [&chosen.masters[..], &chosen.runners].concat();

    let documents = Vec::from_iter(masters.iter().map(|master| &master.document));
    let runner_documents = Vec::from_iter(runners.iter().map(|(document, _)| document));
    let edition = match edition.or(settings.edition) {
        Some(edition) => edition,
        None => detect_edition(files, &settings, &documents, &runner_documents)?,
    };
    let is_live = |path: &str| chosen.archived.iter().all(|archived| archived != path);
    if let Some(other) = other_layouts::in_files(&documents, &runner_documents, edition) {
        return Ok(Survey { findings: other.into(), files: read, ..Survey::default() });
    }

    let mut repository =
        Repository { settings: settings.clone().in_edition(edition), edition, ..Repository::default() };
    let live_paths = Vec::from_iter(chosen.masters.iter().map(String::as_str).filter(|path| is_live(path)));
    if edition.binds_recipes() && !live_paths.is_empty() {
        repository.recipes = Recipes::open(files, recipe_root(&live_paths, &mut findings), &mut findings)?;
    }
    let declared = Declared::new(&settings.fields);
    for master in &masters {
        // An archived file keeps the edition in which it was last run.
        let is_live = is_live(master.document.source().path());
        let own = if is_live || !edition.binds_recipes() { edition } else { Edition::needed_by(&master.document) };
        let contents = master.read(own, &declared);
        findings.extend(contents.findings);
        for entry in contents.entries {
            let broken = match edition.binds_recipes() && is_live {
                true => admit_recipes(&entry, &mut repository.recipes, files)?,
                false => Findings::new(),
            };
            if broken.is_empty() {
                repository.add(entry);
            }
            findings.extend(broken);
        }
    }
    findings.extend(recipe_schema::check(&repository.entries, &repository.recipes, files, &settings)?);
    read.extend(repository.recipes.paths());
    let neighbours = chosen.sources(files, &chosen.neighbours, &mut Findings::new())?;
    let neighbours: Vec<_> = neighbours.into_iter().map(|source| Document::parse_leniently(source).0).collect();
    let live = documents.iter().copied().filter(|document| is_live(document.source().path()));
    findings.extend(keys_in_two_files(&neighbours, live));
    for (document, syntax) in runners {
        findings.extend(syntax);
        let sound = document.is_complete().then(|| Runners::read(&document, edition.binds_recipes(), &mut findings));
        repository.runners = sound.flatten().unwrap_or(repository.runners);
    }
    Ok(Survey { repository, findings: findings.sorted(), files: read })
}

/// Recipes are looked up from the grandparent of the master files: its path with a slash, or nothing for the root.
fn recipe_root(masters: &[&str], findings: &mut Findings) -> String {
    fn grandparent(path: &str) -> &str {
        let folder = path.rfind('/').map_or("", |end| &path[..end]);
        folder.rfind('/').map_or("", |end| &path[..=end])
    }
    let root = grandparent(masters[0]);
    findings.extend(masters.iter().filter(|path| grandparent(path) != root).map(|path| {
        let message = format!("this file and {} are in different projects, and so are their recipes", masters[0]);
        Diagnostic::error("recipe-reference", Location::file_start(*path), message)
            .with_help("name master files from one project's `configs` folder")
    }));
    root.to_owned()
}

/// Reads the recipes that an entry names, and says what is wrong with them.
fn admit_recipes(entry: &Entry, recipes: &mut Recipes, files: &dyn Files) -> Result<Findings, Error> {
    let mut findings = Findings::new();
    for named in entry.arms().flat_map(|(_, arm)| &arm.recipes) {
        if findings.len() < Findings::LIMIT {
            let found = recipes.admit(files, named.reference(), named.place().node())?;
            findings.extend(found.into_iter().map(|found| found.with_subject(&entry.key)));
        }
    }
    Ok(findings.sorted())
}

/// The newest edition that any master file needs, whether or not it is among those being read.
fn detect_edition(
    files: &dyn Files,
    settings: &Settings,
    masters: &[&Document],
    runners: &[&Document],
) -> Result<Edition, Error> {
    let mut others = settings.paths.master_files(files)?;
    if masters.is_empty() && others.is_empty() && runners.iter().any(|it| it.root().get("clusters").is_some()) {
        return Ok(Edition::November2026);
    }
    others.retain(|path| masters.iter().all(|master| master.source().path() != path));
    let others = others.iter().filter_map(|path| files.source(path).ok());
    let others = others.filter(|source| Edition::may_be_needed_by(source.text()));
    let documents = masters.iter().copied().cloned().chain(others.map(|source| Document::parse_leniently(source).0));
    let by_folder = files.exists(SEPTEMBER_FOLDER).then_some(Edition::September2026);
    Ok(documents.map(|document| Edition::needed_by(&document)).chain(by_folder).max().unwrap_or_default())
}

fn keys_in_two_files<'a>(neighbours: &'a [Document], masters: impl Iterator<Item = &'a Document>) -> Vec<Diagnostic> {
    let keys = |document: &'a Document| document.root().entries().map(|(key, _)| key);
    let mut seen: HashMap<&str, Node<'_>> = neighbours.iter().flat_map(keys).map(|key| (key.text(), key)).collect();
    let repeats = masters.flat_map(keys).filter_map(|key| Some((seen.insert(key.text(), key)?, key)));
    let describe = |(first, again): (Node<'_>, Node<'_>)| {
        let (message, help) = match first.location() == again.location() {
            true => ("this file is read twice", "name each master file once"),
            false => ("this config key is in another file too", "rename one, or delete it"),
        };
        Diagnostic::error("duplicate-key", again.location(), message)
            .with_subject(again.text())
            .with_related(first.location(), "also here")
            .with_help(help)
    };
    let mut twice_read = std::collections::HashSet::new();
    let is_news = |(first, again): &(Node<'_>, Node<'_>)| {
        first.location() != again.location() || twice_read.insert(first.location().file().to_owned())
    };
    repeats.filter(is_news).take(Findings::LIMIT).map(describe).collect()
}
