//! Edition 2026-11: each row gets its bound recipe, and a fingerprint that covers it.

use std::collections::HashMap;
use std::sync::Arc;

use infx_config::Runners;
use infx_config::recipe::{Binder, Bound, Choices};
use infx_source::Findings;

use super::Site;
use crate::{Deployment, Nodes, Row};

/// What an arm's recipes offer its rows.
pub(super) enum Offer<'a> {
    /// Before edition 2026-11.
    Nothing,
    Video(Bound),
    /// The choices of `srt-recipe`, and then those of any `eval-srt-recipe`.
    Variants(Vec<Choices<'a>>),
}

impl<'a> Offer<'a> {
    /// Expands the arm's recipes, and gives a multi-node deployment its node count.
    pub(super) fn of(site: Site<'a>, deployment: &mut Deployment, binder: &mut Binder<'a>) -> Result<Self, Findings> {
        let Some(main) = site.arm.recipes.first().filter(|_| deployment.srt_recipe.is_some()) else {
            return Ok(Self::Nothing);
        };
        let Some(point) = deployment.point() else { return binder.unchanged(main.reference()).map(Self::Video) };
        let all = site.arm.recipes.iter().map(|named| binder.choices(named.reference(), &point));
        let all = all.collect::<Result<Vec<_>, _>>()?;
        if let Nodes::Multi(multi) = &mut deployment.nodes {
            multi.node_count = Some(all[0].nodes()?);
        }
        Ok(Self::Variants(all))
    }

    /// Checks the recipes' fabric references against every cluster that `runner` may mean.
    pub(super) fn check_fabric(&self, runner: &str, runners: &Runners) -> Result<(), Findings> {
        let Self::Variants(all) = self else { return Ok(()) };
        let mut with_fabric = all.iter().filter(|choices| choices.uses_fabric());
        with_fabric.try_for_each(|choices| choices.check_fabric(&runners.clusters_behind(runner)))
    }

    /// Binds the arm's rows, which have no eval marks yet. Those of one runner and variant are hashed once.
    pub(super) fn bind(&self, rows: &mut [Row]) {
        let mut hashed = HashMap::new();
        for row in rows {
            let chosen = match self {
                Self::Nothing => return,
                Self::Video(recipe) => Ok((0, recipe)),
                Self::Variants(all) => all[0].choose(row.conc.highest()),
            };
            (row.binding, row.recipe_fingerprint) = match chosen {
                Ok((variant, recipe)) => {
                    let hash = || (Some(Arc::new(Ok(recipe.clone()))), Some(row.fingerprint_with(recipe)));
                    hashed.entry((Arc::as_ptr(&row.deployment), variant)).or_insert_with(hash).clone()
                }
                Err(unbound) => (Some(Arc::new(Err(unbound))), None),
            };
        }
    }
}
