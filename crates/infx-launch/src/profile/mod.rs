//! Fleet profiles: how jobs run on one set of machines.

pub(crate) mod cluster;
pub(crate) mod driver;
mod load;
pub(crate) mod merge;
pub(crate) mod model;
pub(crate) mod template;
pub(crate) mod values;

use std::borrow::Cow;
use std::sync::Arc;

use infx_source::yaml::{self, Document, Node};
use infx_source::{Diagnostic, Findings, Location, Source};

use self::cluster::ClusterFleet;
use self::load::ProfileFile;
use self::merge::{Layer, Merged};
use self::model::{Condition, Settings, items};
use self::values::Patterns;
use crate::job::{Job, hardware_of};

/// The `schema` that this release reads.
const VERSION: i64 = 1;
const COMMAND_LINE: &str = "--set";

/// A fleet's checked profile, with all that it extends. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Profile {
    name: String,
    aliases: Vec<String>,
    /// Extended files first.
    files: Vec<Arc<ProfileFile>>,
    overrides: Vec<Arc<Document>>,
    /// The cluster whose record is the first of `files`, if the fleet is one.
    cluster: Option<Arc<ClusterFleet>>,
}

/// A rule, and where it is written.
#[derive(Clone, Copy)]
pub(crate) struct Rule<'a> {
    pub(crate) content: &'a model::Rule,
    /// Counted from 1 in its file.
    pub(crate) number: usize,
    node: Node<'a>,
}

impl Profile {
    /// The JSON Schema of a profile file.
    pub fn schema() -> String {
        format!("{:#}\n", yaml::schema::<model::File>())
    }

    /// The fleet's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether `fleet` is this one's name or one of its aliases.
    pub fn serves(&self, fleet: &str) -> bool {
        self.names().any(|name| name == fleet)
    }

    /// The hardware in script names, before any rule.
    pub fn hardware_name(&self) -> &str {
        self.hardware(|hardware| hardware.name.as_deref()).unwrap_or_else(|| hardware_of(&self.name))
    }

    /// The GPUs in one node, before any rule, if the profile says.
    pub fn gpus_per_node(&self) -> Option<u32> {
        self.hardware(|hardware| hardware.gpus_per_node)
    }

    fn hardware<'a, T>(&'a self, field: impl Fn(&'a model::Hardware) -> Option<T>) -> Option<T> {
        self.files.iter().rev().find_map(|file| field(file.content.hardware.as_ref()?))
    }

    /// The paths of all that the profile extends, then its own.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.files.iter().skip(self.cluster.iter().len()).map(|file| file.document.source().path())
    }

    /// A cluster's record, under the profile that adds to it if there is one.
    pub(crate) fn of_cluster(cluster: ClusterFleet, own: Option<Self>) -> Result<Self, Findings> {
        let bare = || Self {
            name: cluster.id.clone(),
            aliases: Vec::new(),
            files: Vec::new(),
            overrides: Vec::new(),
            cluster: None,
        };
        let mut profile = own.unwrap_or_else(bare);
        profile.aliases.extend(cluster.names());
        profile.files.insert(0, Arc::new(cluster.profile(None)?));
        Ok(Self { cluster: Some(Arc::new(cluster)), ..profile })
    }

    pub(crate) fn cluster(&self) -> Option<&ClusterFleet> {
        self.cluster.as_deref()
    }

    /// With what the cluster's record says of this job in particular.
    pub(crate) fn for_job(&self, job: &Job) -> Result<Cow<'_, Self>, Findings> {
        let mut profile = Cow::Borrowed(self);
        if let Some(cluster) = &self.cluster {
            profile.to_mut().files[0] = Arc::new(cluster.profile(Some(job))?);
        }
        Ok(profile)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.name).chain(&self.aliases).map(String::as_str)
    }

    /// Applies `KEY=VALUE`, such as `scheduler.time=2h`, after every rule.
    ///
    /// The value is YAML, except under `env` and `vars`, where anything but `null` is plain text.
    pub fn set(&mut self, assignment: &str) -> Result<(), Findings> {
        let Some((route, value)) = assignment.split_once('=') else {
            let place = Source::new(COMMAND_LINE, assignment).line(1);
            return Err(Diagnostic::error("invalid-value", place, "expected KEY=VALUE, as in scheduler.time=2h").into());
        };
        let is_text = route.starts_with("env.") || route.starts_with("vars.");
        // Paths and the keys of a recipe have dots of their own.
        let depth = [("mounts.", 2), ("driver.patch.", 3)].into_iter().find(|(prefix, _)| route.starts_with(prefix));
        let keys = route.splitn(depth.map_or(usize::MAX, |(_, depth)| depth), '.').enumerate();
        let lines: Vec<_> = keys.map(|(depth, key)| format!("{}{}:", "  ".repeat(depth), yaml::quote(key))).collect();
        let value = if is_text && value != "null" { yaml::quote(value) } else { value.to_owned() };
        let document = Document::parse(Source::new(COMMAND_LINE, format!("{} {value}\n", lines.join("\n"))))?;
        document.root().read::<Settings>()?;
        self.overrides.push(Arc::new(document));
        Ok(())
    }

    /// Where the fleet is named.
    pub(crate) fn location(&self) -> Location {
        let name = self.files.last().and_then(|file| file.document.root().get("fleet"));
        name.map_or_else(|| Location::file_start(&self.name), Node::location)
    }

    /// Every rule, in the order in which they apply. `rules: null` drops those of extended files.
    pub(crate) fn rules(&self) -> Vec<Rule<'_>> {
        let mut rules = Vec::new();
        for file in &self.files {
            let Some(list) = file.document.root().get("rules") else { continue };
            if list.is_null() {
                rules.clear();
            }
            let written = list.items().zip(items(&file.content.rules)).zip(1..);
            rules.extend(written.map(|((node, content), number)| Rule { content, number, node }));
        }
        rules
    }

    /// The settings under these rules, and where each was written.
    pub(crate) fn resolve<'a>(&'a self, rules: &[Rule<'a>]) -> Result<(Settings, Merged<'a>), Findings> {
        let mut merged = Merged::default();
        for (index, file) in self.files.iter().enumerate() {
            let is_record = index == 0 && self.cluster.is_some();
            merged.apply(file.document.root(), if is_record { Layer::Cluster } else { Layer::File });
        }
        for rule in rules {
            rule.node.get("set").into_iter().for_each(|set| merged.apply(set, Layer::Rule(rule.number)));
        }
        self.overrides.iter().for_each(|document| merged.apply(document.root(), Layer::CommandLine));
        match serde_json::from_value(merged.to_json(false)) {
            Ok(settings) => Ok((settings, merged)),
            Err(error) => Err(Diagnostic::error("invalid-value", self.location(), error.to_string()).into()),
        }
    }
}

impl Rule<'_> {
    pub(crate) fn location(self) -> Location {
        self.node.get("reject").unwrap_or(self.node).location()
    }

    /// Rules see the job alone, never what other rules have set.
    pub(crate) fn matches(self, job: &Job, image: &str) -> bool {
        let holds = |condition: &Condition| condition.holds(job, image);
        self.content.when.as_ref().is_none_or(holds) && !self.content.unless.as_ref().is_some_and(holds)
    }
}

impl Condition {
    fn holds(&self, job: &Job, image: &str) -> bool {
        let fits =
            |(patterns, value): (&Option<Patterns>, &str)| patterns.as_ref().is_none_or(|any| any.matches(value));
        let texts = [
            (&self.framework, job.framework()),
            (&self.model, job.model()),
            (&self.model_prefix, job.model_prefix()),
            (&self.precision, job.precision()),
            (&self.image, image),
            (&self.spec, job.spec_decoding()),
            (&self.scenario, job.scenario()),
            (&self.config_file, job.config_file().or(job.given("SRT_RECIPE")).unwrap_or_default()),
            (&self.runner, job.runner_name()),
        ];
        self.multinode.is_none_or(|wanted| wanted == job.is_multinode())
            && self.eval_only.is_none_or(|wanted| wanted == job.is_eval_only())
            && texts.into_iter().all(fits)
    }
}
