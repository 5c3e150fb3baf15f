//! Which nodes are sure to run. It errs on the side of "may be skipped".

use super::reach::reaches;
use super::{Input, Link, Model, NodeModel};
use flowgraph::node::{Aggregate, Merge, Trigger};

impl Model {
    /// By node: whether it runs in every run, or inside a loop in every pass.
    pub fn sure_to_run(&self) -> Vec<bool> {
        let (topology, mut sure) = (&self.topology, vec![false; self.nodes.len()]);
        let one_trigger = self.nodes.iter().filter(|node| node.is::<Trigger>()).count() == 1;
        for &index in &topology.order {
            let delivers = |link: &&Link| {
                let source = &self.nodes[link.from];
                let steady =
                    source.steady_port().is_some_and(|port| source.port(port) == link.port);
                topology.source_region(link) == topology.region[index]
                    && (link.body || steady && sure[link.from])
            };
            let (gates, data): (Vec<_>, Vec<_>) =
                topology.forward_into(index).partition(|link| link.input == Input::After);
            sure[index] = match self.nodes[index].is::<Trigger>() {
                true => one_trigger,
                false => gates.iter().all(delivers) && data.iter().any(delivers),
            };
        }
        sure
    }

    /// For each `(source, reader)`: whether the reader can only be reached through the source.
    pub fn always_behind(&self, pairs: &[(usize, usize)]) -> Vec<bool> {
        let topology = &self.topology;
        let before = |node| {
            let (gates, data): (Vec<_>, Vec<_>) =
                topology.forward_into(node).partition(|link| link.input == Input::After);
            (
                data.len(),
                data.into_iter().chain(gates).map(|link| link.from).collect::<super::Few>(),
            )
        };
        let (data, before): (Vec<_>, Vec<_>) = (0..self.nodes.len()).map(before).unzip();
        let unites = |node: &NodeModel| {
            node.is::<Aggregate>() || node.config::<Merge>().is_some_and(Merge::combines)
        };
        reaches(
            &topology.order,
            &before,
            |node| if unites(&self.nodes[node]) { 0 } else { data[node] },
            pairs,
        )
    }
}
