//! Rules about an entry and its scenarios.

use infx_source::Diagnostic;
use infx_source::suggest::excerpt;
use infx_source::yaml::{Node, Value};

use super::{Rules, given, mappings, positive};
use crate::master::layout::Layout;
use crate::{Label, Lengths, ScenarioKind};

impl Rules<'_> {
    pub(super) fn config_key(&mut self, key: Node<'_>) {
        match key.as_str() {
            Some(text) if text.contains('*') => {
                self.error(
                    "config-key",
                    key.location(),
                    "a config key cannot have `*`",
                    "rename it: the changelog reads `*` as a wildcard",
                );
            }
            Some(text) if !text.trim().is_empty() => self.bare_name(None, key),
            _ => self.error(
                "config-key",
                key.location(),
                "a config key must be a name",
                "write it as `model-precision-hardware-engine`",
            ),
        }
    }

    pub(super) fn entry(&mut self, entry: Node<'_>) {
        let flag = |name| entry.get(name).map(Node::as_bool);
        let multinode = flag("multinode").flatten();
        let disagg = flag("disagg").unwrap_or_else(|| self.lacks(entry, "disagg").then_some(false));
        // Where the flags themselves are broken, each arm is taken for what it looks like.
        let layout = match multinode {
            Some(false) => Some(Layout::SingleNode),
            _ => multinode.zip(disagg).map(|(multinode, disagg)| Layout::of(multinode, disagg, self.edition)),
        };
        if multinode == Some(false) {
            self.single_node_entry(entry);
        }
        self.component(entry, "router");
        self.bare_names(entry);
        self.recipe_dir(entry);
        self.video(entry);

        let mut arms = Vec::new();
        for kind in [ScenarioKind::FixedSeqLen, ScenarioKind::AgenticCoding] {
            for scenario in mappings(entry.find(&["scenarios", kind.name()])) {
                match kind {
                    ScenarioKind::FixedSeqLen => self.require_power(scenario, multinode),
                    _ => self.dram_utilization(scenario),
                }
                for arm in mappings(scenario.get("search-space")) {
                    self.arm(arm, kind, layout);
                    arms.push(arm);
                }
            }
        }
        self.some_scenario(entry);
        self.cluster_runner(entry, ScenarioKind::AgenticCoding, "an agentic");
        self.cluster_runner(entry, ScenarioKind::VideoGeneration, "a video");
        self.one_scope(entry, &arms, "router");
        self.one_scope(entry, &arms, "kv-p2p-transfer");
        if multinode == Some(true) && disagg == Some(true) {
            self.transfer_for_disagg(entry, &arms);
        }
    }

    /// A block scalar or careless quotes would carry blanks into file names and `docker pull`.
    fn bare_names(&mut self, mapping: Node<'_>) {
        mapping.entries().for_each(|(key, value)| self.bare_name(Some(key), value));
    }

    /// `name` is the value of `field`, or else a config key.
    pub(super) fn bare_name(&mut self, field: Option<Node<'_>>, name: Node<'_>) {
        let text = name.text();
        if (text.trim_ascii() != text || text.contains(char::is_control)) && !text.trim().is_empty() {
            let what =
                field.map_or_else(|| "the config key".to_owned(), |field| format!("`{}`", excerpt(field.text())));
            let help = format!("write `{}` on one line", excerpt(text.trim()));
            self.error("invalid-value", name.location(), format!("{what} has a line end or a stray space"), help);
        }
    }

    fn single_node_entry(&mut self, entry: Node<'_>) {
        let disagg = given(entry, "disagg").filter(|field| field.value.as_bool() == Some(true));
        for field in [disagg, given(entry, "kv-p2p-transfer")].into_iter().flatten() {
            let message =
                format!("`{}` is for multi-node entries, and this one has `multinode: false`", field.key.text());
            self.error("misplaced-field", field.key.location(), message, "delete it, or set `multinode: true`");
        }
    }

    fn some_scenario(&mut self, entry: Node<'_>) {
        let Some((key, scenarios)) = entry.entry("scenarios") else { return };
        let is_empty = |list: Node<'_>| list.is_null() || (list.value() == Value::List && list.items().len() == 0);
        if scenarios.value() == Value::Map && scenarios.entries().all(|(_, list)| is_empty(list)) {
            self.error(
                "no-scenario",
                key.location(),
                "`scenarios` has none",
                "add one under `fixed-seq-len` or `agentic-coding`",
            );
        }
    }

    fn cluster_runner(&mut self, entry: Node<'_>, kind: ScenarioKind, name: &str) {
        let has_kind = mappings(entry.find(&["scenarios", kind.name()])).next().is_some();
        let is_plain_label =
            |runner: &Node<'_>| runner.as_str().is_some_and(|label| Label::new(label).cluster().is_none());
        if let Some(runner) = entry.get("runner").filter(is_plain_label).filter(|_| has_kind) {
            let message =
                format!("{name} entry runs on one cluster, and `{}` is not a `cluster:` label", excerpt(runner.text()));
            self.error("agentic-runner", runner.location(), message, "use a `cluster:` label from the runners file");
        }
    }

    fn one_scope(&mut self, entry: Node<'_>, arms: &[Node<'_>], name: &str) {
        let Some(on_entry) = given(entry, name) else { return };
        for on_arm in arms.iter().filter_map(|arm| given(*arm, name)) {
            let found = Diagnostic::error(
                "component-scope",
                on_arm.key.location(),
                format!("`{name}` is on both the entry and an arm"),
            );
            self.report(
                found
                    .with_related(on_entry.key.location(), "the entry's")
                    .with_help("keep the entry's, or set it on arms only"),
            );
        }
    }

    fn transfer_for_disagg(&mut self, entry: Node<'_>, arms: &[Node<'_>]) {
        const NAME: &str = "kv-p2p-transfer";
        let Some(disagg) = given(entry, "disagg").filter(|_| self.lacks(entry, NAME)) else { return };
        let without: Vec<_> = arms.iter().filter(|arm| self.lacks(**arm, NAME)).collect();
        if without.len() == arms.len() {
            let message = "`disagg: true` needs `kv-p2p-transfer`";
            return self.error("kv-transfer", disagg.key.location(), message, "add it to the entry, or to every arm");
        }
        for arm in without {
            let found = Diagnostic::error(
                "kv-transfer",
                arm.location(),
                "this arm lacks the `kv-p2p-transfer` that the others have",
            );
            self.report(
                found
                    .with_related(disagg.key.location(), "needed for this")
                    .with_help("add `kv-p2p-transfer:` to the arm"),
            );
        }
    }

    fn require_power(&mut self, scenario: Node<'_>, multinode: Option<bool>) {
        let Some(field) = given(scenario, "require-power") else { return };
        if !self.edition.has_require_power() {
            return self.other_edition(field.key);
        }
        if self.edition.binds_recipes() {
            // In this edition the lengths are checked when the scenario is expanded.
            if multinode == Some(false) {
                let message = "`require-power` on a fixed-length scenario is only for multi-node entries";
                self.error("misplaced-field", field.key.location(), message, "delete it");
            }
            return;
        }
        let Lengths { isl, osl } = Lengths::EVAL;
        let differs =
            |name, wanted: u32| positive(scenario, name).is_some_and(|(_, length)| length != i64::from(wanted));
        if field.value.as_bool() == Some(true) && (differs("isl", isl) || differs("osl", osl)) {
            let message = format!("`require-power` works only at isl {isl} and osl {osl}");
            self.error("require-power", field.key.location(), message, "delete it");
        }
    }

    fn dram_utilization(&mut self, scenario: Node<'_>) {
        if self.edition.binds_recipes() {
            return given(scenario, "dram-utilization").into_iter().for_each(|field| self.other_edition(field.key));
        }
        let mut offloading = mappings(scenario.get("search-space")).filter_map(|arm| arm.get("kv-offloading"));
        if let Some(dram) =
            offloading.find(|mode| mode.text() == "dram").filter(|_| self.lacks(scenario, "dram-utilization"))
        {
            let help = "add it beside `search-space`, as a share such as `dram-utilization: 0.8`";
            self.error("kv-offload", dram.location(), "`kv-offloading: dram` needs `dram-utilization`", help);
        }
    }

    pub(super) fn component(&mut self, owner: Node<'_>, component: &str) {
        let Some(fields) = owner.get(component) else { return };
        self.bare_names(fields);
        if let Some(version) = fields.get("version").filter(|version| version.text().starts_with("image:")) {
            let message = format!("the version of `{component}` names an image");
            self.error("component-version", version.location(), message, "write the component's own release or commit");
        }
    }
}
