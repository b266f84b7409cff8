//! Rules about one item of a search space.

use infx_source::Diagnostic;
use infx_source::suggest::{excerpt, quoted_list};
use infx_source::yaml::Node;

use super::{Rules, given, is_true, positive};
use crate::ScenarioKind;
use crate::master::layout::{Layout, Use};

impl Rules<'_> {
    pub(super) fn arm(&mut self, arm: Node<'_>, kind: ScenarioKind, declared: Option<Layout>) {
        let looks_like = |layout: &Layout| layout.marks(self.edition).iter().any(|mark| !self.lacks(arm, mark));
        let layout = declared.filter(looks_like).or_else(|| Layout::ALL.into_iter().find(looks_like)).or(declared);
        if let Some(layout) = layout {
            if let Some(declared) = declared.filter(|declared| *declared != layout) {
                self.other_layout(arm, layout, declared);
            }
            self.arm_fields(arm, kind, layout);
        }
        self.concurrency(arm);
        self.dcp_divides_tp(arm);
        self.workers(arm);
        self.component(arm, "router");
        self.component(arm, "kv-offload-backend");
        arm.entry("kv-p2p-transfer").into_iter().for_each(|(key, name)| self.bare_name(Some(key), name));
        if kind == ScenarioKind::AgenticCoding {
            self.offload_backend(arm, layout);
        }
        if self.edition.binds_recipes() {
            self.recipe_references(arm);
            self.distinct_concurrencies(arm);
            self.power(arm, kind, layout);
            self.offload_on_one_hardware(arm);
        }
    }

    /// One error for an arm of another kind than its entry, not one for each of its fields.
    fn other_layout(&mut self, arm: Node<'_>, written: Layout, declared: Layout) {
        let Some(mark) = written.marks(self.edition).iter().find_map(|mark| given(arm, mark)) else { return };
        if written == Layout::Aggregated && !self.edition.has_aggregated_workers() {
            return self.other_edition(mark.key);
        }
        let (entry, otherwise) = match (declared, written) {
            (Layout::SingleNode, _) => ("`multinode: false`".to_owned(), "set `multinode: true`"),
            (_, Layout::SingleNode) => ("`multinode: true`".to_owned(), "set `multinode: false`"),
            (Layout::PrefillDecode, _) => ("`disagg: true`".to_owned(), "set `disagg: false`"),
            (Layout::Aggregated, _) => (format!("`disagg: false` in edition {}", self.edition), "set `disagg: true`"),
        };
        let message = format!("this arm has `{}`, but its entry has {entry}", mark.key.text());
        let help = format!(
            "give the arm {} instead, or {otherwise}",
            declared.marks(self.edition).iter().map(|mark| format!("`{mark}`")).collect::<Vec<_>>().join(" and ")
        );
        self.error("arm-topology", mark.key.location(), message, help);
    }

    fn arm_fields(&mut self, arm: Node<'_>, kind: ScenarioKind, layout: Layout) {
        for (name, usage) in layout.fields(kind, self.edition) {
            match usage {
                Use::Optional => {}
                Use::Required => self.require(arm, name, "this arm"),
                // `other_layout` has reported an arm that is wholly of a later edition.
                Use::OtherEdition if layout == Layout::Aggregated && !self.edition.has_aggregated_workers() => {}
                Use::OtherEdition => given(arm, name).into_iter().for_each(|field| self.other_edition(field.key)),
                Use::Ignored => {
                    let Some(field) = given(arm, name) else { continue };
                    let message = format!("`{name}` has no effect on an arm with workers");
                    let found = Diagnostic::warning("ignored-field", field.key.location(), message);
                    self.report(found.with_help("delete it: each worker has its own"));
                }
                Use::Forbidden => given(arm, name).into_iter().for_each(|field| self.misplaced(field.key, layout)),
            }
        }
    }

    fn misplaced(&mut self, key: Node<'_>, layout: Layout) {
        let name = key.text();
        let (home, help) = match name {
            "kv-offloading" | "kv-offload-backend" | "require-power" => ("agentic arms", "delete it".to_owned()),
            "worker" | "num-nodes" => ("aggregated multi-node arms", "delete it".to_owned()),
            "prefill" | "decode" if layout == Layout::Aggregated => ("disaggregated arms", "delete it".to_owned()),
            _ if layout == Layout::SingleNode => ("multi-node arms", "delete it".to_owned()),
            _ => {
                let workers = layout.marks(self.edition).iter().filter(|mark| **mark != "num-nodes");
                ("single-node arms", format!("set it inside {}", quoted_list(workers)))
            }
        };
        self.error("misplaced-field", key.location(), format!("`{name}` is only for {home}"), help);
    }

    fn concurrency(&mut self, arm: Node<'_>) {
        const RULE: &str = "concurrency";
        match ["conc-list", "conc-start", "conc-end"].map(|name| given(arm, name)) {
            [Some(list), Some(bound), _] | [Some(list), _, Some(bound)] => {
                let message =
                    format!("an arm has `conc-list` or a range, and this one also has `{}`", bound.key.text());
                let found = Diagnostic::error(RULE, bound.key.location(), message);
                self.report(
                    found.with_related(list.key.location(), "the list").with_help("keep the list or the range"),
                );
            }
            [None, Some(bound), None] | [None, None, Some(bound)] => {
                let other = if bound.key.text() == "conc-start" { "conc-end" } else { "conc-start" };
                if self.lacks(arm, other) {
                    let help = format!("add `{other}:`, or write `conc-list: [{}]`", excerpt(bound.value.text()));
                    self.error(RULE, bound.key.location(), format!("`{}` needs `{other}`", bound.key.text()), help);
                }
            }
            [None, None, None] if ["conc-list", "conc-start", "conc-end"].iter().all(|name| self.lacks(arm, name)) => {
                self.error(
                    RULE,
                    arm.location(),
                    "this arm has no concurrency",
                    "add `conc-list`, or `conc-start` and `conc-end`",
                );
            }
            _ => {}
        }
        if let (Some((node, start)), Some((_, end))) = (positive(arm, "conc-start"), positive(arm, "conc-end"))
            && start > end
        {
            self.error(RULE, node.location(), format!("`conc-start` {start} is above `conc-end` {end}"), "swap them");
        }
    }

    pub(super) fn distinct_concurrencies(&mut self, arm: Node<'_>) {
        let mut seen = std::collections::HashSet::new();
        let list = arm.get("conc-list").into_iter().flat_map(Node::items);
        for repeat in list.filter(|item| item.as_int().is_some_and(|conc| !seen.insert(conc))) {
            let message = format!("`conc-list` has {} twice", repeat.text());
            self.error("concurrency", repeat.location(), message, "delete one");
        }
    }

    fn power(&mut self, arm: Node<'_>, kind: ScenarioKind, layout: Option<Layout>) {
        let switched_on = |name| given(arm, name).filter(|_| is_true(arm, name)).map(|field| field.key);
        match layout {
            Some(Layout::SingleNode) if kind == ScenarioKind::AgenticCoding => {
                for key in ["power", "cpu-power"].into_iter().filter_map(switched_on) {
                    let message = format!("`{}` cannot be true on a single-node agentic arm", key.text());
                    self.error("power", key.location(), message, "delete it: these jobs always record GPU power");
                }
            }
            Some(Layout::SingleNode) | None => {}
            Some(_) => {
                if let Some(key) = switched_on("cpu-power").filter(|_| !is_true(arm, "power")) {
                    self.error("power", key.location(), "`cpu-power` needs `power: true`", "add that, or delete this");
                }
            }
        }
    }

    fn offload_on_one_hardware(&mut self, arm: Node<'_>) {
        if let Some(hardware) = arm.get("prefill").and_then(|prefill| given(prefill, "hardware"))
            && arm.get("kv-offloading").is_some_and(|mode| mode.text() == "dram")
        {
            let message = "`kv-offloading: dram` cannot go with `hardware` on `prefill`";
            self.error(
                "kv-offload",
                hardware.key.location(),
                message,
                "delete one: only the cluster's memory is known",
            );
        }
    }

    fn offload_backend(&mut self, arm: Node<'_>, layout: Option<Layout>) {
        let is_off_by_default = layout != Some(Layout::SingleNode) && self.lacks(arm, "kv-offloading");
        let mode = given(arm, "kv-offloading").map(|field| field.value);
        match (mode, given(arm, "kv-offload-backend")) {
            (Some(mode), None) if mode.text() == "dram" && self.lacks(arm, "kv-offload-backend") => {
                let message = "`kv-offloading: dram` needs `kv-offload-backend`";
                self.error("kv-offload", mode.location(), message, "add `kv-offload-backend: {name: ...}`");
            }
            (_, Some(backend)) if is_off_by_default || mode.is_some_and(|mode| mode.text() == "none") => {
                let message = "`kv-offload-backend` is set, but this arm does not offload";
                self.error("kv-offload", backend.key.location(), message, "delete it, or set `kv-offloading: dram`");
            }
            _ => {}
        }
    }
}
