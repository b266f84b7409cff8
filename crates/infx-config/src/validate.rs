//! Validating whichever files a hook or a user names, by telling each one's kind.

use std::path::Path;

use infx_source::yaml::{Document, Node};
use infx_source::{Error, Files, Findings, Source, set_aside};

use crate::repository::{Chosen, survey_chosen};
use crate::{Edition, LoadOptions, Repository, Settings, settings};

/// The outcome of [`validate`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Validation {
    /// Everything that is wrong, in order.
    pub findings: Findings,
    /// The files that were checked.
    pub checked: Vec<String>,
    /// The files that are not master, runners or settings files.
    pub skipped: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Master,
    Runners,
    Settings,
    Other,
}

/// Checks these files, or with none the repository's own. `Err` means that one could not be opened.
///
/// A key in one of the repository's master files is also held against those that are not named.
pub fn validate(files: &dyn Files, paths: &[String], edition: Option<Edition>) -> Result<Validation, Error> {
    if paths.is_empty() {
        let survey = Repository::survey(files, &LoadOptions::in_edition(edition))?;
        let own_settings = files.exists(settings::FILE_NAME).then(|| settings::FILE_NAME.to_owned());
        let checked = survey.files.into_iter().chain(own_settings).collect();
        return Ok(Validation { findings: survey.findings, checked, skipped: Vec::new() });
    }

    let mut findings = Findings::new();
    let settings = set_aside(Settings::load(files), &mut findings)?.unwrap_or_default();
    let own_masters = settings.paths.master_files(files)?;
    let mut kinds = indexmap::IndexMap::new();
    let mut held = Vec::new();
    for path in indexmap::IndexSet::<_>::from_iter(paths) {
        let kind = match kind_by_name(path, &settings, &own_masters) {
            Some(kind) => kind,
            None => match possible_config(files, path, &mut findings)? {
                Some(source) => {
                    let kind = kind_by_content(&source, &mut findings);
                    held.extend((kind != Kind::Other).then_some(source));
                    kind
                }
                None => Kind::Other,
            },
        };
        kinds.insert(path.clone(), kind);
    }
    let of_kind = |wanted: Kind| {
        kinds.iter().filter(|(_, kind)| **kind == wanted).map(|(path, _)| path.clone()).collect::<Vec<_>>()
    };

    let masters = of_kind(Kind::Master);
    let (archived, live): (Vec<_>, Vec<_>) = masters.iter().cloned().partition(|path| is_archived(path, &own_masters));
    let are_own = !live.is_empty() && live.iter().all(|path| own_masters.contains(path));
    let neighbours = own_masters.into_iter().filter(|path| are_own && !masters.contains(path)).collect();
    let chosen = Chosen { masters, runners: of_kind(Kind::Runners), neighbours, archived, held };
    for source in chosen.sources(files, &of_kind(Kind::Settings), &mut findings)? {
        findings.extend(Settings::parse(source).err().into_iter().flatten());
    }
    let survey = survey_chosen(files, settings, edition, &chosen)?;
    findings.extend(survey.findings);
    Ok(Validation {
        findings: findings.sorted(),
        checked: [survey.files, of_kind(Kind::Settings)].concat(),
        skipped: of_kind(Kind::Other),
    })
}

/// Whether a master file lies in a folder below the repository's own, as `configs/deprecated/` does.
fn is_archived(path: &str, own_masters: &[String]) -> bool {
    let below = |own: &String| path.strip_prefix(own.rsplit_once('/')?.0)?.strip_prefix('/');
    own_masters.iter().all(|own| own != path) && own_masters.iter().filter_map(below).any(|rest| rest.contains('/'))
}

fn kind_by_name(path: &str, settings: &Settings, own_masters: &[String]) -> Option<Kind> {
    let name = path.rsplit('/').next().unwrap_or(path);
    let stem = name.strip_suffix(".yaml").or_else(|| name.strip_suffix(".yml")).unwrap_or_default();
    // A workflow may well be called `build-master.yml`.
    let stem = if path.contains(".github/workflows/") { "" } else { stem };
    if own_masters.iter().any(|own| own == path) || stem.ends_with("-master") {
        Some(Kind::Master)
    } else if path == settings.paths.runners || stem == "runners" {
        Some(Kind::Runners)
    } else {
        (name == settings::FILE_NAME).then_some(Kind::Settings)
    }
}

fn has_yaml_extension(path: &str) -> bool {
    Path::new(path).extension().is_some_and(|found| ["yaml", "yml"].iter().any(|ours| found.eq_ignore_ascii_case(ours)))
}

/// The file's text, unless its extension, encoding or `#!` line rules it out.
fn possible_config(files: &dyn Files, path: &str, findings: &mut Findings) -> Result<Option<Source>, Error> {
    let is_yaml = has_yaml_extension(path);
    if !is_yaml && Path::new(path).extension().is_some() && files.exists(path) {
        return Ok(None);
    }
    // A YAML file that cannot be decoded may be ours; a program with no extension is not.
    let mut ignored = Findings::new();
    let source = set_aside(files.source(path), if is_yaml { findings } else { &mut ignored })?;
    Ok(source.filter(|source| is_yaml || !source.body().starts_with("#!")))
}

fn kind_by_content(source: &Source, findings: &mut Findings) -> Kind {
    let is_yaml = has_yaml_extension(source.path());
    let (document, syntax) = Document::parse_leniently(source.clone());
    let root = document.root();
    let mentions = |words: &[&str]| !document.is_complete() && words.iter().all(|word| source.text().contains(word));
    let is_entry = |entry: Node<'_>| {
        ["image", "model-prefix", "multinode", "scenarios"].iter().filter_map(|name| entry.get(name)).count() >= 2
    };
    let has_only =
        |names: &[&str]| root.entries().len() > 0 && root.entries().all(|(key, _)| names.contains(&key.text()));
    let is_label_list =
        root.get("labels").is_some_and(|labels| labels.entries().any(|(_, names)| names.items().len() > 0));
    if root.entries().any(|(_, entry)| is_entry(entry)) || mentions(&["scenarios", "search-space"]) {
        Kind::Master
    } else if is_label_list
        || has_only(&["labels", "hardware", "clusters"])
        || (is_yaml && mentions(&["labels", "gpus-per-node"]))
    {
        Kind::Runners
    } else if root.get("edition").is_some() && root.get("repository").is_some() {
        Kind::Settings
    } else {
        // Past a limit there is no telling what the file is, and passing it would be a guess.
        findings.extend(syntax.into_iter().filter(|found| is_yaml && found.rule == "limit-exceeded"));
        Kind::Other
    }
}
