use infx_config::settings::Waiver;
use infx_source::suggest::did_you_mean;
use infx_source::{Diagnostic, wildcard};

use super::registry::{Registry, RuleText};
use super::{ALL, Scope};
use crate::settings;
use crate::snapshot::{LinkedArm, Snapshot};

rule! {
    /// A waiver in `infx.yaml` covers no finding, or a setting names no rule.
    ///
    /// A waiver that outlives its cause would hide the next mistake in that place.
    ///
    /// Remove it, or correct its `rule` or `place`. Without `--base`, waivers of rules that need one are left alone.
    "unused-waiver", Warning, Findings(check)
}

fn check(snapshot: &Snapshot<'_>, findings: &[Diagnostic], has_base: bool) -> Vec<Diagnostic> {
    let checks = &snapshot.repository().settings().checks;
    let (registry, mut unused) = (Registry::default(), Vec::new());
    for (index, waiver) in checks.waivers.iter().enumerate() {
        let locate = |field| settings::locate(snapshot.files, "waivers", index, field);
        match registry.get(&waiver.rule) {
            _ if findings.iter().any(|found| covers(waiver, found)) => {}
            None => unused.push(no_such_rule(&waiver.rule, locate("rule"))),
            Some(rule) if rule.needs_base() && !has_base => {}
            // A broken file or entry may hide the finding.
            Some(_) if snapshot.survey.findings.has_errors() || snapshot.obstacles.has_errors() => {}
            Some(_) => {
                let message = format!("no `{}` finding at `{}` needs this waiver", waiver.rule, waiver.place);
                unused.push(RULE.at(locate("place"), message).with_help("remove it"));
            }
        }
    }
    let unknown = checks.levels.keys().filter(|name| registry.get(name).is_none());
    unused.extend(unknown.map(|name| no_such_rule(name, settings::locate_level(snapshot.files, name))));
    unused
}

/// The keys whose scripts a waiver may be about.
pub(crate) fn keys_with_waivers(snapshot: &Snapshot<'_>) -> Vec<String> {
    let is_on_arms = |name: &str| ALL.iter().any(|rule| rule.name == name && matches!(rule.scope, Scope::Arm(_)));
    let waivers = snapshot.repository().settings().checks.waivers.iter().filter(|waiver| is_on_arms(&waiver.rule));
    let is_named = |waiver: &Waiver, it: LinkedArm<'_>| {
        let (master, scripts) = (it.node().location(), it.links.script_paths());
        let curves = snapshot.curves.of(&it.entry.model_prefix).map(|cell| cell.location.file());
        let files = scripts.flat_map(|path| snapshot.store.files_from(path)).chain(curves);
        files.chain([master.file(), &it.entry.key]).any(|place| names(waiver, place))
    };
    let arms = waivers.flat_map(|waiver| snapshot.arms().filter(move |it| is_named(waiver, *it)));
    arms.map(|it| it.entry.key.clone()).collect()
}

fn names(waiver: &Waiver, place: &str) -> bool {
    wildcard::matches(waiver.place.trim_start_matches("./"), place)
}

fn no_such_rule(name: &str, place: infx_source::Location) -> Diagnostic {
    let help = did_you_mean(name, Registry::default().rules().map(RuleText::name));
    RULE.at(place, format!("there is no rule `{name}`"))
        .with_help("`infx-check explain` lists them")
        .with_optional_help(help)
}

/// A place is the finding's config key, or any file that it shows.
pub(crate) fn covers(waiver: &Waiver, finding: &Diagnostic) -> bool {
    let files = std::iter::once(&finding.location).chain(finding.related.iter().map(|related| &related.location));
    let mut places = files.map(|location| location.file()).chain(finding.subject.as_deref());
    waiver.rule == finding.rule && places.any(|place| names(waiver, place))
}
