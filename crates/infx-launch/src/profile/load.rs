//! Reading profile files: one with all it extends, or a folder of them.

use std::path::Path;
use std::sync::Arc;

use infx_source::yaml::{Document, Node};
use infx_source::{Diagnostic, Error, Files, Findings, Source};

use super::model::{self, items};
use super::{Profile, VERSION};

/// Longer chains are taken for cycles that symbolic links hide.
const MAX_FILES: usize = 64;

/// One checked file.
#[derive(Debug)]
pub(super) struct ProfileFile {
    pub(super) document: Document,
    pub(super) content: model::File,
}

impl ProfileFile {
    pub(super) fn parse(source: Source) -> Result<Self, Findings> {
        let document = Document::parse(source)?;
        let root = document.root();
        if let Some(newer) = root.get("schema").filter(|version| version.as_int() > Some(VERSION)) {
            let message = format!("this profile has schema {}, and this infx reads schema {VERSION}", newer.text());
            return Err(Diagnostic::error("newer-schema", newer.location(), message).with_help("upgrade infx").into());
        }
        let content: model::File = root.read()?;
        let rules = root.get("rules").into_iter().flat_map(Node::items).zip(items(&content.rules));
        let findings: Findings = rules.flat_map(|(node, rule)| rule_mistakes(node, rule)).collect();
        findings.or_value(())?;
        Ok(Self { document, content })
    }

    fn path(&self) -> &str {
        self.document.source().path()
    }

    fn parents(&self) -> impl Iterator<Item = Node<'_>> {
        let extends = self.document.root().get("extends").into_iter();
        extends.flat_map(|node| node.items().chain(node.as_str().map(|_| node)))
    }
}

fn rule_mistakes(node: Node<'_>, rule: &model::Rule) -> Vec<Diagnostic> {
    let mistake = |node: Node<'_>, message| Diagnostic::error("invalid-value", node.location(), message);
    // Taken for absent, a condition that was left empty would match every job.
    let conditions = ["when", "unless"].into_iter().filter_map(|name| node.entry(name));
    let fields = conditions.flat_map(|(key, condition)| condition.entries().chain([(key, condition)]));
    let empty = fields.filter(|(_, value)| value.is_null()).map(|(key, _)| mistake(key, "this condition has no value"));
    let unclear = rule.set.is_some() == rule.reject.is_some();
    empty.chain(unclear.then(|| mistake(node, "a rule needs either `set` or `reject`"))).collect()
}

impl Profile {
    /// Reads the profile at `path`, and those that it extends.
    pub fn load(files: &dyn Files, path: &str) -> Result<Self, Error> {
        let file = ProfileFile::parse(files.source(path)?)?;
        let Some(name) = file.content.fleet.clone() else {
            let error = Diagnostic::error("missing-field", file.document.source().line(1), "missing field `fleet`");
            return Err(Findings::from(error.with_help("name the fleet, or only extend this file")).into());
        };
        Self::assemble(files, name, file)
    }

    /// Reads every fleet's profile in `folder`. Files without a `fleet` are there to be extended, and are passed over.
    pub fn load_all(files: &dyn Files, folder: &str) -> Result<Vec<Self>, Error> {
        let (mut profiles, mut findings) = (Vec::<Self>::new(), Findings::new());
        for path in yaml_files(files, folder)? {
            match Self::load_if_named(files, &path) {
                Ok(Some(profile)) => {
                    findings.extend(profiles.iter().find_map(|earlier| profile.clash_with(earlier)));
                    profiles.push(profile);
                }
                Ok(None) => {}
                Err(Error::Invalid(more)) => findings.extend(more),
                Err(error) => return Err(error),
            }
        }
        Ok(findings.or_value(profiles)?)
    }

    /// The profile in `folder` that has this name or alias.
    ///
    /// `FLEET.yaml` is tried first, so that a mistake in another fleet's file stops no job of this one.
    pub fn find(files: &dyn Files, folder: &str, fleet: &str) -> Result<Option<Self>, Error> {
        let own_file = join(folder, &format!("{fleet}.yaml"));
        if files.exists(&own_file)
            && let Some(profile) = Some(Self::load(files, &own_file)?).filter(|profile| profile.serves(fleet))
        {
            return Ok(Some(profile));
        }
        Ok(Self::load_all(files, folder)?.into_iter().find(|profile| profile.serves(fleet)))
    }

    fn load_if_named(files: &dyn Files, path: &str) -> Result<Option<Self>, Error> {
        let file = ProfileFile::parse(files.source(path)?)?;
        file.content.fleet.clone().map(|name| Self::assemble(files, name, file)).transpose()
    }

    fn assemble(files: &dyn Files, name: String, file: ProfileFile) -> Result<Self, Error> {
        let aliases = items(&file.content.aliases).to_vec();
        let mut chain = Vec::new();
        add_with_parents(files, file, &mut Vec::new(), &mut chain)?;
        Ok(Self { name, aliases, files: chain, overrides: Vec::new(), cluster: None })
    }

    fn clash_with(&self, earlier: &Self) -> Option<Diagnostic> {
        let name = self.names().find(|name| earlier.serves(name))?;
        let error = Diagnostic::error("duplicate-fleet", self.location(), format!("two profiles are for `{name}`"));
        Some(error.with_related(earlier.location(), "the other one"))
    }
}

/// Appends what a file extends, each file once, and then the file itself.
fn add_with_parents(
    files: &dyn Files,
    file: ProfileFile,
    children: &mut Vec<String>,
    chain: &mut Vec<Arc<ProfileFile>>,
) -> Result<(), Error> {
    children.push(join("", file.path()));
    for parent in file.parents() {
        let folder = Path::new(file.path()).parent().and_then(Path::to_str).unwrap_or_default();
        let path = join(folder, parent.text());
        let refuse = |rule, message| Error::from(Findings::from(Diagnostic::error(rule, parent.location(), message)));
        if children.contains(&path) || children.len() > MAX_FILES {
            return Err(refuse(
                "extends-cycle",
                format!("a profile extends itself: {} -> {path}", children.join(" -> ")),
            ));
        }
        if chain.iter().all(|added| added.path() != path) {
            let missing = || refuse("extends-missing", format!("there is no file {path}"));
            let source = files.optional_source(&path)?.ok_or_else(missing)?;
            add_with_parents(files, ProfileFile::parse(source)?, children, chain)?;
        }
    }
    children.pop();
    chain.push(Arc::new(file));
    Ok(())
}

fn yaml_files(files: &dyn Files, folder: &str) -> Result<Vec<String>, Error> {
    let mut paths = files.list(folder)?;
    let is_hidden = |path: &str| path.rsplit('/').next().is_some_and(|name| name.starts_with('.'));
    paths.retain(|path| (path.ends_with(".yaml") || path.ends_with(".yml")) && !is_hidden(path));
    Ok(paths)
}

/// `path` as seen from `folder`, without `.` and `..`, so that one file has one name.
fn join(folder: &str, path: &str) -> String {
    let mut joined = std::path::PathBuf::new();
    for part in Path::new(folder).join(path).components() {
        match part {
            std::path::Component::CurDir => {}
            std::path::Component::ParentDir if joined.file_name().is_some() => drop(joined.pop()),
            part => joined.push(part),
        }
    }
    joined.to_string_lossy().into_owned()
}
