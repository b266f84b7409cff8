//! Rules about the workers of a multi-node arm.

use infx_source::suggest::excerpt;
use infx_source::yaml::{Node, Value};

use super::{Field, Rules, given, is_true, positive};
use crate::recipe::RecipeRef;

impl Rules<'_> {
    pub(super) fn workers(&mut self, arm: Node<'_>) {
        let mapping = |name| given(arm, name).filter(|field| field.value.value() == Value::Map);
        let [prefill, decode, only] = ["prefill", "decode", "worker"].map(mapping);
        for worker in [prefill, decode, only].into_iter().flatten() {
            self.dcp_divides_tp(worker.value);
            self.worker_gpus(worker);
            worker.value.entry("hardware").into_iter().for_each(|(key, name)| self.bare_name(Some(key), name));
            worker
                .value
                .get("additional-settings")
                .into_iter()
                .flat_map(Node::items)
                .for_each(|setting| self.setting(setting));
        }
        for role in [prefill, decode].into_iter().flatten() {
            if self.lacks(role.value, "num-worker") {
                let message = format!("missing field `num-worker` in `{}`", role.key.text());
                self.error("missing-field", role.key.location(), message, "add `num-worker:`");
            }
        }
        if let Some(count) =
            only.and_then(|only| only.value.get("num-worker")).filter(|count| count.as_int() == Some(0))
        {
            self.error(
                "invalid-value",
                count.location(),
                "an aggregated arm needs a worker",
                "write a number that is at least 1",
            );
        }
        if let (Some(prefill), Some(decode)) = (prefill, decode) {
            self.hardware_pair(prefill, decode);
            self.hardware_pair(decode, prefill);
        }
    }

    pub(super) fn dcp_divides_tp(&mut self, server: Node<'_>) {
        if let Some((node, dcp)) = positive(server, "dcp-size")
            && let Some((_, tp)) = positive(server, "tp").filter(|(_, tp)| tp % dcp != 0)
        {
            self.error(
                "dcp-size",
                node.location(),
                format!("`dcp-size` {dcp} does not divide `tp` {tp}"),
                format!("write a divisor of {tp}"),
            );
        }
    }

    fn worker_gpus(&mut self, worker: Field<'_>) {
        if !self.edition.binds_recipes() {
            let later = ["gpus-per-worker", "dwdp-size"].into_iter().filter_map(|name| given(worker.value, name));
            return later.for_each(|field| self.other_edition(field.key));
        }
        let role = worker.key.text();
        self.require(worker.value, "gpus-per-worker", &format!("`{role}`"));
        let Some(dwdp) = given(worker.value, "dwdp-size") else { return };
        let is_above_one = |name| positive(worker.value, name).is_some_and(|(_, size)| size > 1);
        let other_split = ["tp", "ep", "pp", "dcp-size", "pcp-size"].into_iter().find(|name| is_above_one(name));
        let (message, help) = match other_split.or(is_true(worker.value, "dp-attn").then_some("dp-attn")) {
            _ if role == "worker" => ("`dwdp-size` is only for disaggregated arms".to_owned(), "delete it"),
            _ if !is_above_one("dwdp-size") => return,
            _ if role == "decode" => ("`dwdp-size` above 1 is only for `prefill`".to_owned(), "delete it"),
            Some(other) => (
                format!("`dwdp-size` above 1 cannot go with this `{other}`"),
                "set `tp`, `ep`, `pp`, `dcp-size` and `pcp-size` to 1, and `dp-attn` to false",
            ),
            None if worker.value.get("num-worker").and_then(Node::as_int) == Some(0) => {
                ("`dwdp-size` above 1 needs a worker".to_owned(), "set `num-worker` to at least 1")
            }
            None => return,
        };
        self.error("dwdp-size", dwdp.key.location(), message, help);
    }

    fn hardware_pair(&mut self, role: Field<'_>, other: Field<'_>) {
        if let Some(hardware) = given(role.value, "hardware").filter(|_| self.lacks(other.value, "hardware")) {
            let message = format!("`hardware` is on `{}` but not on `{}`", role.key.text(), other.key.text());
            self.error("worker-hardware", hardware.key.location(), message, "set it on both, or on neither");
        }
    }

    fn setting(&mut self, setting: Node<'_>) {
        let Some(text) = setting.as_str() else { return };
        if let Some(reference) = RecipeRef::from_setting(text).filter(|_| self.edition.binds_recipes()) {
            let [name, field] = if reference.is_for_evals() {
                ["EVAL_CONFIG_FILE", "eval-srt-recipe"]
            } else {
                ["CONFIG_FILE", "srt-recipe"]
            };
            let message = format!("the setting `{name}` is not in edition {}", self.edition);
            self.error("edition", setting.location(), message, format!("name the recipe in the arm's `{field}`"));
        }
        let is_variable = |name: &str| !name.is_empty() && !name.contains(char::is_whitespace);
        if !text.split_once('=').is_some_and(|(name, _)| is_variable(name)) {
            let help = match text.split_once(['=', ':', ' ']) {
                Some((name, value)) if !name.is_empty() => {
                    format!("write `{}={}`", excerpt(name.trim()), excerpt(value.trim_start_matches([' ', '='])))
                }
                _ => "write it as `KEY=VALUE`".to_owned(),
            };
            self.error(
                "setting",
                setting.location(),
                format!("the setting `{}` is not `KEY=VALUE`", excerpt(text)),
                help,
            );
        }
    }
}
