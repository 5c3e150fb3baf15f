//! The way that items have come, followed backwards.

use super::{Link, Model, NodeModel};
use flowgraph::node::{Expression, ItemFlow, Name, Reference, ResultSource, Role};
use std::ops::Range;

/// No rule looks further back than this, so each costs the same in a flow of any size.
const FARTHEST: usize = 32;

impl Model {
    /// The edge that brings a node all its items, the one that brings its source's, and so on.
    pub(crate) fn line_into(&self, node: usize) -> impl Iterator<Item = &Link> {
        let only = |node: usize| {
            let mut links = self.topology.items_into(node);
            links.next().filter(|_| links.next().is_none())
        };
        std::iter::successors(only(node), move |link| only(link.from)).take(FARTHEST)
    }

    /// The nodes at the starts of those edges, the nearest first.
    pub(crate) fn nodes_before(&self, node: usize) -> impl Iterator<Item = &NodeModel> {
        self.line_into(node).map(|link| &self.nodes[link.from])
    }

    /// An edge, and the line of edges that brings the items of its source.
    pub(crate) fn line_to<'a>(&'a self, link: &'a Link) -> impl Iterator<Item = &'a Link> {
        std::iter::once(link).chain(self.line_into(link.from))
    }

    /// The nearest edges by which a node's items have come, over all ways.
    pub(crate) fn edges_before(&self, node: usize) -> Vec<&Link> {
        spread(node, |node| self.topology.items_into(node), |link| link.from)
    }

    /// The same for the edges by which they go on.
    pub(crate) fn edges_behind(&self, node: usize) -> Vec<&Link> {
        spread(node, |node| self.topology.items_out_of(node), |link| link.to)
    }

    /// Whether a node's items have been through a `sort`.
    pub(crate) fn is_sorted(&self, node: usize) -> bool {
        self.nodes_before(node).any(|node| node.is("sort"))
    }

    /// The node that made the items which `node` emits, if it only passes them on.
    pub(crate) fn maker(&self, node: usize) -> usize {
        let line = std::iter::once(node).chain(self.line_into(node).map(|link| link.from));
        let mut last = node;
        for at in line {
            last = at;
            if !self.nodes[at].passes_items_on() {
                break;
            }
        }
        last
    }

    /// The node that made the item which a name stands for in a binding of `reader`.
    pub(crate) fn maker_of(&self, name: &Name, reader: usize) -> Option<usize> {
        match name {
            Name::Item => Some(self.maker(self.line_into(reader).next()?.from)),
            Name::NodeItem(id) => Some(self.maker(self.find(id)?)),
            Name::Trigger => self.only_trigger,
            _ => None,
        }
    }
}

fn spread<'a, Links: Iterator<Item = &'a Link>>(
    start: usize,
    links_of: impl Fn(usize) -> Links,
    far_end: fn(&Link) -> usize,
) -> Vec<&'a Link> {
    let mut edges: Vec<_> = links_of(start).take(FARTHEST).collect();
    let mut next = 0;
    while let Some(link) = edges.get(next).filter(|_| edges.len() < 2 * FARTHEST) {
        edges.extend(links_of(far_end(link)).take(FARTHEST));
        next += 1;
    }
    edges
}

impl NodeModel {
    /// Whether each item that it emits is one of its input, unchanged.
    fn passes_items_on(&self) -> bool {
        let is_plain_wait = self.is("wait")
            && self
                .kind
                .as_ref()
                .is_some_and(|kind| matches!(kind.result_source(), ResultSource::Computed));
        let chooses = matches!(
            self.item_flow(),
            Some(ItemFlow::Filtered | ItemFlow::Routed | ItemFlow::Thinned)
        );
        let is_built_in = self.info.is_some_and(|info| info.version.is_none());
        self.is_disabled() && !self.has_role(Role::Start)
            || is_built_in && (chooses || is_plain_wait || self.is("sort") || self.is("respond"))
    }

    /// Whether it sends on only some of its items by any one port.
    pub(crate) fn selects(&self) -> bool {
        let has_choice = self.outputs.as_ref().is_some_and(|ports| ports.len() > 1);
        matches!(self.item_flow(), Some(ItemFlow::Filtered | ItemFlow::Thinned))
            || has_choice && self.steady_port().is_none()
    }
}

/// The bytes of `trigger`, `item` or `nodes.x.item` and of so many of the keys that follow, where
/// all are written with plain dots.
pub(crate) fn plain_span(
    expression: &Expression,
    offset: usize,
    reference: &Reference,
    keys: usize,
) -> Option<Range<usize>> {
    let (mut written, before) = match &reference.name {
        Name::Item => ("item".to_owned(), 0),
        Name::Trigger => ("trigger".to_owned(), 0),
        Name::NodeItem(id) => (format!("nodes.{id}.item"), "nodes.".len()),
        Name::NodeItems(id) => (format!("nodes.{id}.items"), "nodes.".len()),
        _ => return None,
    };
    for (key, _) in reference.keys.get(..keys)? {
        written = format!("{written}.{key}");
    }
    let start = (offset + reference.span.start).checked_sub(before)?;
    let span = start..start + written.len();
    (expression.source.get(span.clone())? == written).then_some(span)
}

pub(crate) fn may_read_dot(expression: &Expression) -> bool {
    expression.programs().any(|(_, program)| program.may_read_dot())
}
