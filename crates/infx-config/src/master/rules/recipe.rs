//! Rules about the recipes that an entry names, and about video scenarios (edition 2026-11).

use infx_source::suggest::excerpt;
use infx_source::yaml::Node;

use super::{Rules, given, mappings};
use crate::names::is_normal_path;
use crate::recipe::is_selector;

const RULE: &str = "recipe-reference";

impl Rules<'_> {
    pub(super) fn recipe_dir(&mut self, entry: Node<'_>) {
        const NAME: &str = "srt-recipe-dir";
        match (given(entry, NAME), self.edition.binds_recipes()) {
            (Some(field), true) => field.value.as_str().into_iter().for_each(|dir| self.relative(field.value, dir)),
            (Some(field), false) => self.other_edition(field.key),
            (None, true) => self.require(entry, NAME, "this entry"),
            (None, false) => {}
        }
    }

    pub(super) fn recipe_references(&mut self, arm: Node<'_>) {
        for node in ["srt-recipe", "eval-srt-recipe"].into_iter().filter_map(|name| arm.get(name)) {
            let Some(text) = node.as_str().filter(|text| !text.is_empty()) else { continue };
            let (file, selector) = text.split_once(':').map_or((text, None), |(file, rest)| (file, Some(rest)));
            self.relative(node, file);
            if let Some(selector) = selector.filter(|selector| !is_selector(selector)) {
                let help = match is_selector(&format!("{selector}[0]")) {
                    true => format!("write `{selector}[0]` for one position, or `{selector}*` for all"),
                    false => {
                        "write `base`, `override_NAME`, `zip_override_NAME[INDEX]`, or a name with `*` or `?`".into()
                    }
                };
                self.error(RULE, node.location(), format!("`{}` is not a selector", excerpt(selector)), help);
            }
        }
    }

    fn relative(&mut self, node: Node<'_>, path: &str) {
        if !is_normal_path(path) || path.contains(':') {
            let message = format!("`{}` is not a plain relative path", excerpt(path));
            self.error(RULE, node.location(), message, "write it with no `.`, `..` or `:`, and no extra `/`");
        }
    }

    pub(super) fn video(&mut self, entry: Node<'_>) {
        let Some(list) = entry.get("scenarios").and_then(|scenarios| given(scenarios, "video-generation")) else {
            return;
        };
        if !self.edition.has_video() {
            return self.other_edition(list.key);
        }
        if list.value.items().len() > 0 && entry.get("multinode").and_then(Node::as_bool) == Some(true) {
            let message = "`video-generation` is for single-node entries";
            self.error("misplaced-field", list.key.location(), message, "move it to an entry with `multinode: false`");
        }
        for scenario in mappings(Some(list.value)) {
            self.video_name(scenario, "spec", is_spec, "write a bare file name that ends in `.yaml` or `.yml`");
            let is_set = |set: &str| set.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter));
            self.video_name(scenario, "set", is_set, "use only letters, digits, `_` and `-`");
            for arm in mappings(scenario.get("search-space")) {
                self.distinct_concurrencies(arm);
                let help = "name it for its parallelism, like `video/agg-tp1.yaml` or `video/agg-tp2-ulysses.yaml`; \
                            the order is tp, pp, ep, dp, pcp, cfg, ulysses, ring";
                self.video_name(arm, "srt-recipe", is_video_recipe, help);
            }
        }
    }

    fn video_name(&mut self, owner: Node<'_>, field: &str, is_valid: fn(&str) -> bool, help: &str) {
        if let Some(node) = owner.get(field).filter(|node| node.as_str().is_some_and(|text| !is_valid(text))) {
            let message = format!("`{}` cannot be a video's `{field}`", excerpt(node.text()));
            self.error("invalid-value", node.location(), message, help);
        }
    }
}

fn is_spec(name: &str) -> bool {
    let stem = name.strip_suffix(".yaml").or_else(|| name.strip_suffix(".yml")).unwrap_or_default();
    !stem.is_empty() && !stem.contains(['/', '\\']) && !stem.contains(char::is_whitespace)
}

fn is_video_recipe(name: &str) -> bool {
    let Some(parts) = name.strip_prefix("video/agg-").and_then(|rest| rest.strip_suffix(".yaml")) else { return false };
    // `any` consumes the axes that it passes, which is what holds them to this order.
    let mut axes = ["tp", "pp", "ep", "dp", "pcp", "cfg", "ulysses", "ring"].into_iter();
    let is_degree = |number: &str| !number.starts_with(['0', '+']) && number.parse::<u32>().is_ok_and(|it| it >= 2);
    let names = |part: &str, axis| part.strip_prefix(axis).is_some_and(|number| number.is_empty() || is_degree(number));
    parts == "tp1" || parts.split('-').all(|part| axes.any(|axis| names(part, axis)))
}
