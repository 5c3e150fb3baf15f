//! How many items an edge carries, as far as the graph tells.

use super::{Link, Model, NodeModel};
use flowgraph::node::{ItemFlow, Role};

/// How many items there are in one run, or inside a loop in one pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Count {
    AtMostOne,
    Unknown,
    /// The flow is built to have a list here.
    Several,
}

/// The counts of a whole flow.
#[derive(Debug)]
pub(crate) struct Counts {
    /// By node.
    pub(crate) input: Vec<Count>,
    /// By node. For a loop, what leaves by `done`.
    pub(crate) output: Vec<Count>,
}

impl Model {
    /// Computed when a rule first asks.
    pub(crate) fn counts(&self) -> &Counts {
        self.counts.get_or_init(|| self.count_items())
    }

    fn count_items(&self) -> Counts {
        let unknown = vec![Count::Unknown; self.nodes.len()];
        let mut counts = Counts { input: unknown.clone(), output: unknown };
        if !self.topology.is_sound() {
            return counts;
        }
        let sure = self.sure_to_run();
        for &index in &self.topology.order {
            let node = &self.nodes[index];
            let links = || self.topology.items_into(index);
            let always_delivers =
                |link: &&Link| sure[link.from] && self.nodes[link.from].steady_port().is_some();
            let pairs_them = node.is("merge") && node.item_flow() == Some(ItemFlow::Combined);
            let least = match links().count() {
                0 | 1 => Count::AtMostOne,
                _ if pairs_them => Count::Unknown,
                _ if !node.races() && links().filter(always_delivers).count() > 1 => Count::Several,
                _ => Count::Unknown,
            };
            let input = links().map(|link| self.count_on(link, &counts)).fold(least, Count::max);
            (counts.input[index], counts.output[index]) = (input, emitted(node, input));
        }
        counts
    }

    fn count_on(&self, link: &Link, counts: &Counts) -> Count {
        let source = &self.nodes[link.from];
        if link.body {
            return match source.kind.as_ref().and_then(|kind| kind.batch_size()) {
                Some(1) => Count::AtMostOne,
                Some(_) => counts.input[link.from],
                None => counts.input[link.from].max(Count::Unknown),
            };
        }
        match self.topology.region[link.from] {
            // The edge leaves a loop, and collects what each pass sends.
            Some(around) if !self.topology.encloses(around, link.to) => {
                counts.output[link.from].max(counts.output[around])
            }
            _ => counts.output[link.from],
        }
    }
}

fn emitted(node: &NodeModel, input: Count) -> Count {
    let config = &node.value["config"];
    match node.item_flow() {
        _ if node.has_role(Role::Start) => match config["on"].as_str() {
            Some("schedule" | "failure") => Count::AtMostOne,
            _ => Count::Unknown,
        },
        _ if node.is_disabled() => input,
        _ if config["split"] == true => Count::Several,
        Some(ItemFlow::Split) => Count::Several,
        Some(ItemFlow::Filtered | ItemFlow::Routed) => input,
        _ if node.is("aggregate") && config["group_by"].is_null() => Count::AtMostOne,
        _ if node.is("limit") && config["count"] == 1 => Count::AtMostOne,
        _ if node.is_loop() => input.max(Count::Unknown),
        _ if node.info.is_none_or(|info| info.version.is_some()) => Count::Unknown,
        _ if node.is("sub_workflow") || node.is("code") => match node.runs_once() {
            true => Count::Unknown,
            false => input.max(Count::Unknown),
        },
        _ if node.runs_once() && node.info.is_some_and(|info| !info.whole_list) => Count::AtMostOne,
        _ => input,
    }
}
