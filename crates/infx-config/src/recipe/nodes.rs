//! How many nodes a variant takes.

use infx_source::suggest::excerpt;
use infx_source::yaml::Node;
use infx_source::{Diagnostic, Findings};

use super::variant::{Variant, count};
use crate::Edition;

impl Variant<'_> {
    /// The nodes that the variant's job takes. From edition 2026-11, services and dedicated nodes count too.
    pub fn nodes(&self, edition: Edition) -> Result<u32, Findings> {
        let has_roles = self.schema().and_then(Node::as_int) == Some(2) && !self.entries(&["roles"]).is_empty();
        let total = match (has_roles, edition.binds_recipes()) {
            (true, true) => self.role_nodes()?.saturating_add(self.other_nodes()?),
            (true, false) => self.role_nodes()?,
            (false, true) => 0,
            (false, false) => self.resource_nodes().unwrap_or(0),
        };
        if total > 0 {
            return Ok(total);
        }
        let help = match edition.binds_recipes() {
            true => "set `schema: 2`, and each role's `nodes`",
            false => "set `agg_nodes`, or `prefill_nodes` and `decode_nodes`; under `schema: 2`, each role's `nodes`",
        };
        let place = self.get(&["resources"]).unwrap_or(self.top());
        Err(error(place, "this recipe does not say how many nodes it takes", help))
    }

    fn resource_nodes(&self) -> Option<u32> {
        let resource = |name| Some(count(self.get(&["resources", name])?)?.value);
        resource("agg_nodes").or_else(|| resource("prefill_nodes")?.checked_add(resource("decode_nodes")?))
    }

    fn role_nodes(&self) -> Result<u32, Findings> {
        self.entries(&["roles"]).into_iter().try_fold(0_u32, |total, (role, _)| {
            let nodes = match self.get(&["roles", role.text(), "nodes"]) {
                Some(nodes) if nodes.text() == "colocate" => 0,
                Some(nodes) => whole_number(nodes)?,
                None => {
                    let message = format!("the role `{}` does not say how many nodes it takes", excerpt(role.text()));
                    return Err(error(role, &message, "set its `nodes`"));
                }
            };
            Ok(total.saturating_add(nodes))
        })
    }

    /// The nodes of services, and the dedicated ones.
    ///
    /// Inferred: upstream's code for this was not seen, and this rule is the one that fits its data.
    fn other_nodes(&self) -> Result<u32, Findings> {
        let flag = |route: &[&str]| self.get(route).and_then(Node::as_bool);
        let is_dedicated = |placement: Option<Node<'_>>| placement.is_some_and(|node| node.text() == "dedicated");
        let placed = |service: &Node<'_>| is_dedicated(service.find(&["placement", "node"]));

        let services = self.get(&["services"]).into_iter().flat_map(Node::items);
        let services = services.filter(|service| service.get("enabled").and_then(Node::as_bool) != Some(false));
        let mut pools = services.clone().filter_map(|service| service.get("nodes")).filter(|nodes| !nodes.is_null());
        let pooled =
            pools.try_fold(0_u32, |total, nodes| whole_number(nodes).map(|more| total.saturating_add(more)))?;

        let mut discovery =
            services.filter(|it| it.get("type").is_some_and(|kind| matches!(kind.text(), "etcd" | "nats")));
        let first = discovery.next().map(|service| placed(&service));
        if let Some(other) = discovery.find(|service| Some(placed(service)) != first) {
            let message = "only some of the `etcd` and `nats` services have a dedicated node";
            return Err(error(other, message, "give them all the same `placement.node`"));
        }
        let has_own =
            |part, switch| is_dedicated(self.get(&[part, "placement", "node"])) || flag(&[part, switch]) == Some(true);
        let dedicated = [
            first.unwrap_or(flag(&["infra", "etcd_nats_dedicated_node"]) == Some(true)),
            has_own("frontend", "dedicated_node"),
            has_own("benchmark", "client_dedicated_node"),
        ];
        let dedicated: u32 = dedicated.into_iter().map(u32::from).sum();
        let share_one = flag(&["benchmark", "colocate_with_frontend"]) != Some(false);
        Ok(pooled.saturating_add(if share_one { dedicated.min(1) } else { dedicated }))
    }
}

fn whole_number(nodes: Node<'_>) -> Result<u32, Findings> {
    count(nodes)
        .map(|fact| fact.value)
        .ok_or_else(|| error(nodes, "`nodes` is not a number of nodes", "write a whole number"))
}

fn error(at: Node<'_>, message: &str, help: &str) -> Findings {
    Diagnostic::error("node-count", at.location(), message).with_help(help).into()
}
