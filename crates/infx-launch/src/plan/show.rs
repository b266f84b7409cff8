//! A plan as text and as JSON.

use std::fmt;
use std::path::Path;

use indexmap::IndexMap;
use serde::{Serialize, Serializer};

use super::container::Mount;
use super::driver::Collect;
use super::scheduler::Exclusion;
use super::step::Command;
use super::variables::Variable;
use super::{ImageChoice, JobPlan, PortRange};
use crate::job::Expected;
use crate::profile::Rule;
use crate::profile::merge::{Merged, Origin};
use crate::text::{Text, command_line, quoted};

/// The version of a plan's JSON.
const VERSION: u32 = 1;
/// Variables, mounts and exclusions are shown apart, with their values for this job.
const SHOWN: [&str; 8] = ["hardware", "scheduler", "container", "workspace", "port", "model", "hooks", "driver"];

#[derive(Clone, Debug, Serialize)]
pub(super) struct AppliedRule {
    #[serde(flatten)]
    origin: Origin,
    reason: Option<String>,
}

impl AppliedRule {
    pub(super) fn of(rule: &Rule<'_>) -> Self {
        let place = rule.location();
        let origin = Origin::Rule { rule: rule.number, file: place.file().to_owned(), line: place.line() };
        Self { origin, reason: rule.content.reason.clone() }
    }
}

/// A setting as it is written.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Setting {
    pub(crate) key: String,
    pub(crate) value: serde_json::Value,
    origin: Origin,
}

impl Setting {
    pub(super) fn all(merged: &Merged<'_>) -> Vec<Self> {
        let values = SHOWN.into_iter().chain(["results"]).flat_map(|section| merged.values_of(section));
        values.map(|(key, value, origin)| Self { key, value, origin }).collect()
    }
}

#[derive(Serialize)]
struct View<'a> {
    schema: u32,
    fleet: &'a str,
    runner_name: &'a str,
    result_filename: &'a str,
    workspace: &'a Path,
    results_folder: &'a Path,
    image: &'a ImageChoice,
    driver: &'a str,
    script: Option<&'a str>,
    details: IndexMap<String, Text>,
    port: Option<PortRange>,
    expected: &'a Expected,
    commands: Vec<Command>,
    collect: &'a [Collect],
    exclude: &'a [Exclusion],
    mounts: &'a [Mount],
    variables: &'a IndexMap<String, Variable>,
    secrets: Vec<&'a str>,
    rules: &'a [AppliedRule],
    settings: &'a [Setting],
    warnings: &'a [String],
}

impl JobPlan {
    /// Whether `text` is anywhere in the plan, and so in its record or in an argument list.
    pub(super) fn shows(&self, text: &str) -> bool {
        let escaped = serde_json::Value::from(text).to_string();
        serde_json::to_string(self).is_ok_and(|json| json.contains(&escaped[1..escaped.len() - 1]))
    }

    fn view(&self) -> View<'_> {
        View {
            schema: VERSION,
            fleet: &self.fleet,
            runner_name: &self.runner_name,
            result_filename: &self.result_filename,
            workspace: &self.workspace,
            results_folder: &self.results,
            image: &self.image,
            driver: self.driver.kind,
            script: self.driver.script.as_deref(),
            details: self.driver.details.iter().cloned().collect(),
            port: (self.driver.nodes > 0).then_some(self.port),
            expected: &self.expected,
            commands: self.commands(),
            collect: &self.collect,
            exclude: &self.exclusions,
            mounts: &self.mounts,
            variables: &self.variables.open,
            secrets: self.variables.secrets.keys().map(String::as_str).collect(),
            rules: &self.rules,
            settings: &self.settings,
            warnings: &self.warnings,
        }
    }
}

impl Serialize for JobPlan {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.view().serialize(serializer)
    }
}

impl fmt::Display for JobPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let view = self.view();
        view.write_summary(f)?;
        for (name, value) in &view.details {
            section(f, name, value.to_string().lines().map(str::to_owned))?;
        }
        section(f, "Commands", view.commands.iter().flat_map(command_lines))?;
        section(f, "Collected", view.collect.iter().map(|Collect { glob, to }| format!("{glob} -> {to}")))?;
        section(f, "Excluded nodes", view.exclude.iter().map(exclusion_line))?;
        section(f, "Mounts", view.mounts.iter().map(|mount| attributed(mount.argument(), &mount.origin)))?;
        let variables =
            view.variables.iter().map(|(name, Variable { value, origin })| attributed(assignment(name, value), origin));
        let secrets = format!("and, if set, these secrets: {}", view.secrets.join(", "));
        section(f, "Variables", variables.chain([secrets]))?;
        let rule_line = |AppliedRule { origin, reason }: &AppliedRule| match reason {
            Some(reason) => format!("{origin}: {reason}"),
            None => origin.to_string(),
        };
        section(f, "Rules that match", view.rules.iter().map(rule_line))?;
        let setting_line = |Setting { key, value, origin }: &Setting| match value.as_str() {
            Some(text) => attributed(format_args!("{key}: {text}"), origin),
            None => attributed(format_args!("{key}: {value}"), origin),
        };
        section(f, "Settings", view.settings.iter().map(setting_line))
    }
}

impl View<'_> {
    fn write_summary(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Fleet    {}", self.fleet)?;
        writeln!(f, "Driver   {}", self.driver)?;
        self.script.iter().try_for_each(|script| writeln!(f, "Script   {script}"))?;
        writeln!(f, "Image    {} ({})", self.image.name, self.image.reason)?;
        if let Some(PortRange { base, range, .. }) = self.port {
            writeln!(f, "Port     a free one from {base} to {}", base + range - 1)?;
        }
        writeln!(f, "Expects  {}", self.expected.pattern())
    }
}

fn section(f: &mut fmt::Formatter<'_>, title: &str, lines: impl Iterator<Item = String>) -> fmt::Result {
    let mut lines = lines.peekable();
    if lines.peek().is_some() {
        writeln!(f, "\n{title}")?;
    }
    lines.try_for_each(|line| writeln!(f, "  {line}"))
}

fn attributed(what: impl fmt::Display, origin: &Origin) -> String {
    format!("{:<52} # {origin}", what.to_string())
}

fn assignment(name: &str, value: &Text) -> String {
    format!("{name}={}", quoted(&value.to_string()))
}

fn command_lines(command: &Command) -> [String; 2] {
    let env: String = command.env.iter().map(|(name, value)| assignment(name, value) + " ").collect();
    let stdin = command.stdin.map(|script| format!(" < {script}")).unwrap_or_default();
    [format!("# {}", command.purpose), format!("{env}{}{stdin}", command_line(&command.argv))]
}

fn exclusion_line(exclusion: &Exclusion) -> String {
    let until = exclusion.until.map(|day| format!(", until {day}")).unwrap_or_default();
    attributed(format_args!("{}: {}{until}", exclusion.nodes.join(","), exclusion.reason), &exclusion.origin)
}
