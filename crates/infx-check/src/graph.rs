//! What depends on what: files, images, fleets and labels lead to arms, and so to config keys and jobs.

use std::collections::HashMap;

use infx_config::image::Image;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Bfs, NodeFiltered, Walker};

use crate::snapshot::{LinkedArm, Snapshot};

/// Something that jobs depend on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Item<'a> {
    File(&'a str),
    Image(Box<Image>),
    Runner(&'a str),
    Fleet(&'a str),
    Label(&'a str),
    Key(&'a str),
    /// A position in [`Graph::arms`].
    Arm(usize),
}

/// Edges lead from a thing to what it affects.
pub(crate) struct Graph<'a> {
    pub arms: Vec<LinkedArm<'a>>,
    graph: DiGraph<Item<'a>, ()>,
    nodes: HashMap<Item<'a>, NodeIndex>,
}

impl<'a> Graph<'a> {
    pub(crate) fn of(snapshot: &'a Snapshot<'_>) -> Self {
        let mut this = Self { arms: snapshot.arms().collect(), graph: DiGraph::new(), nodes: HashMap::new() };
        for (index, it) in snapshot.arms().enumerate() {
            let blocks = it.links.bound.iter().flat_map(|(recipe, _)| recipe.files());
            let blocks = blocks.filter_map(|path| snapshot.config_file(&path));
            let files = it.links.script_paths().chain(it.links.recipe_paths()).chain(blocks).map(Item::File);
            files.chain([Item::Key(&it.entry.key)]).for_each(|item| this.connect(item, Item::Arm(index)));
        }
        for entry in snapshot.repository().entries() {
            let master = snapshot.config_file(entry.place.location().file()).map(Item::File);
            let causes =
                [master, entry.image.parse().ok().map(Box::new).map(Item::Image), Some(Item::Label(&entry.runner))];
            causes.into_iter().flatten().for_each(|item| this.connect(item, Item::Key(&entry.key)));
            this.connect_label(&entry.runner, snapshot);
        }
        // A launcher that copies a recipe does not run it for all of its fleet's jobs.
        let recipes = &snapshot.repository().settings().paths.recipes;
        for (user, used) in snapshot.store.uses().filter(|(_, used)| !used.starts_with(recipes)) {
            this.connect(Item::File(used), Item::File(user));
        }
        this
    }

    fn connect_label(&mut self, label: &'a str, snapshot: &'a Snapshot<'_>) {
        let repository = snapshot.repository();
        self.connect(Item::File(&repository.settings().paths.runners), Item::Label(label));
        for runner in repository.runners().names(label) {
            self.connect(Item::Runner(runner), Item::Label(label));
        }
        for fleet in snapshot.fleets.behind(label) {
            self.connect(Item::Fleet(&fleet.name), Item::Label(label));
            for path in fleet.launcher.as_deref().into_iter().chain(fleet.profile.iter().flat_map(|it| it.files())) {
                self.connect(Item::File(path), Item::Fleet(&fleet.name));
            }
        }
    }

    fn connect(&mut self, cause: Item<'a>, effect: Item<'a>) {
        let [cause, effect] = [cause, effect]
            .map(|item| *self.nodes.entry(item).or_insert_with_key(|item| self.graph.add_node(item.clone())));
        self.graph.update_edge(cause, effect, ());
    }

    pub(crate) fn items(&self) -> impl Iterator<Item = &Item<'a>> {
        self.graph.node_weights()
    }

    /// The positions of the arms that `item` affects, in order.
    pub(crate) fn arms_from(&self, item: &Item<'a>) -> Vec<usize> {
        self.walk(item, |_| true)
    }

    /// The same, leaving out arms that it affects only by the way their jobs are launched.
    pub(crate) fn arms_running(&self, item: &Item<'a>) -> Vec<usize> {
        self.walk(item, |item| !matches!(item, Item::Fleet(_)))
    }

    fn walk(&self, item: &Item<'a>, passes: impl Fn(&Item<'a>) -> bool) -> Vec<usize> {
        let Some(&start) = self.nodes.get(item) else { return Vec::new() };
        let open = NodeFiltered::from_fn(&self.graph, |node| passes(&self.graph[node]));
        let position = |node| if let Item::Arm(index) = self.graph[node] { Some(index) } else { None };
        let mut arms: Vec<usize> = Bfs::new(&open, start).iter(&open).filter_map(position).collect();
        arms.sort_unstable();
        arms
    }
}
