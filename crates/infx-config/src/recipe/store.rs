//! The recipe files of a repository, each parsed once.

use std::collections::HashMap;

use infx_source::yaml::{self, Document};
use infx_source::{Diagnostic, Error, Files, Findings, set_aside};

use super::{Recipe, RecipeRef, Value, select};

/// The folder of the blocks that all recipes share.
pub(super) const SHARED_FOLDER: &str = "configs/srt-recipes";

/// A block that all recipes of some kind start from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Shared {
    Agentic,
    FixedSingle,
    FixedMulti,
    NativeTelemetry,
    DcgmTelemetry,
}

impl Shared {
    const ALL: [Self; 5] =
        [Self::Agentic, Self::FixedSingle, Self::FixedMulti, Self::NativeTelemetry, Self::DcgmTelemetry];

    pub(super) fn path(self) -> String {
        let name = match self {
            Self::Agentic => "agentic",
            Self::FixedSingle => "fixed-sequence-single",
            Self::FixedMulti => "fixed-sequence-multi",
            Self::NativeTelemetry => "telemetry-native",
            Self::DcgmTelemetry => "telemetry-dcgm",
        };
        format!("{SHARED_FOLDER}/{name}.yaml")
    }
}

/// The recipes that arms name with `srt-recipe` (edition 2026-11), and the blocks that they share.
#[derive(Clone, Debug, Default)]
pub struct Recipes {
    /// What precedes a project-relative path among the files: empty, or a folder and a slash.
    root: String,
    /// By project-relative path. `Err` is a file that cannot be used, and `None` one that is missing.
    files: HashMap<String, Result<Option<Recipe>, Findings>>,
    shared: HashMap<Shared, Value>,
}

impl Recipes {
    /// Reads the shared blocks and one recipe, for a job whose repository has not been loaded.
    pub fn load(files: &dyn Files, reference: RecipeRef<'_>) -> Result<Self, Error> {
        let mut findings = Findings::new();
        let mut recipes = Self::open(files, String::new(), &mut findings)?;
        match recipes.read(files, reference.file())? {
            Ok(Some(_)) => Ok(findings.or_value(recipes)?),
            Ok(None) => Err(Error::NotFound { path: reference.file().to_owned(), place: files.place() }),
            Err(broken) => Err(broken.clone().into()),
        }
    }

    /// The recipe at a project-relative path, if an arm names it and it can be used.
    pub fn get(&self, path: &str) -> Option<&Recipe> {
        self.files.get(path)?.as_ref().ok()?.as_ref()
    }

    pub(crate) fn open(files: &dyn Files, root: String, findings: &mut Findings) -> Result<Self, Error> {
        let mut shared = HashMap::new();
        for block in Shared::ALL {
            if let Some(Some(document)) = set_aside(parse(files, &format!("{root}{}", block.path())), findings)? {
                shared.insert(block, Value::read(document.root()));
            }
        }
        Ok(Self { root, shared, files: HashMap::new() })
    }

    /// Reads the file that an arm names, and says what is wrong with it or with the arm's selector.
    pub(crate) fn admit(
        &mut self,
        files: &dyn Files,
        reference: RecipeRef<'_>,
        at: yaml::Node<'_>,
    ) -> Result<Findings, Error> {
        let error = |message: String| Diagnostic::error("recipe-reference", at.location(), message);
        let root = self.root.clone();
        Ok(match self.read(files, reference.file())? {
            Err(broken) => broken.clone(),
            Ok(None) => {
                let path = format!("{root}{}", reference.file());
                let (folder, name) = path.rsplit_once('/').unwrap_or_default();
                let others = files.list(folder)?;
                let names = others.iter().filter_map(|other| other.rsplit('/').next());
                let help = infx_source::suggest::did_you_mean(name, names);
                let help = help.unwrap_or_else(|| "add the file, or correct this name or `srt-recipe-dir`".to_owned());
                error(format!("there is no recipe {path}")).with_help(help).into()
            }
            Ok(Some(recipe)) => {
                let refused = reference.selector().and_then(|it| select::check_names(recipe.document.root(), it).err());
                let name = reference.file().rsplit('/').next().unwrap_or_default();
                refused.map(|why| error(format!("{name}: {why}")).with_optional_help(why.help())).into_iter().collect()
            }
        })
    }

    pub(super) fn shared(&self, block: Shared) -> Option<&Value> {
        self.shared.get(&block)
    }

    /// The files that were read, in order.
    pub(crate) fn paths(&self) -> Vec<String> {
        let recipes = self.files.iter().filter(|(_, read)| !matches!(read, Ok(None))).map(|(path, _)| path.clone());
        let all = self.shared.keys().map(|block| block.path()).chain(recipes);
        let mut paths = Vec::from_iter(all.map(|path| format!("{}{path}", self.root)));
        paths.sort();
        paths
    }

    fn read(&mut self, files: &dyn Files, path: &str) -> Result<&Result<Option<Recipe>, Findings>, Error> {
        if !self.files.contains_key(path) {
            let read = match parse(files, &format!("{}{path}", self.root)) {
                Err(Error::Invalid(findings)) => Err(findings),
                other => Ok(other?.map(|document| Recipe { document })),
            };
            self.files.insert(path.to_owned(), read);
        }
        Ok(&self.files[path])
    }
}

fn parse(files: &dyn Files, path: &str) -> Result<Option<Document>, Error> {
    let Some(source) = files.optional_source(path)? else { return Ok(None) };
    let document = Document::parse(source)?;
    if document.root().value() != yaml::Value::Map {
        let found = Diagnostic::error("wrong-type", document.root().location(), "a recipe must be a mapping");
        return Err(Findings::from(found.with_help("write its fields as `name: value`")).into());
    }
    Ok(Some(document))
}
