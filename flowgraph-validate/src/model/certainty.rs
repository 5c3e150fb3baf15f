//! Which nodes are sure to run. It errs on the side of "may be skipped".

use super::reach::reaches;
use super::{Input, Link, Model};
use flowgraph::node::{ItemFlow, Role};

impl Model {
    /// By node: whether it runs in every run, or inside a loop in every pass.
    pub fn sure_to_run(&self) -> Vec<bool> {
        let (topology, mut sure) = (&self.topology, vec![false; self.nodes.len()]);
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
            sure[index] = match self.nodes[index].has_role(Role::Start) {
                true => self.only_trigger.is_some(),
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
        // An item that is combined from several has come by all the edges.
        let alternatives = |node: usize| match self.nodes[node].item_flow() {
            Some(ItemFlow::Combined) => 0,
            _ => data[node],
        };
        reaches(&topology.order, &before, alternatives, pairs)
    }
}
