use super::{Model, NodeModel, Reach};
use flowgraph::node::{Expression, Name, Program, Reference};
use std::ops::Range;

/// One use of `nodes.x` by a node whose place in the graph is known.
pub struct Read<'a> {
    /// The node with the binding.
    pub reader: &'a NodeModel,
    /// The node that is read.
    pub source: &'a NodeModel,
    /// The expression that reads it.
    pub expression: &'a Expression,
    /// The use within that expression.
    pub reference: &'a Reference,
    /// The bytes of the id in the expression.
    pub span: Range<usize>,
    /// What holds between the two nodes.
    pub reach: Reach,
}

impl Read<'_> {
    /// Whether it reads `.item`, and not `.items`.
    pub fn one_item(&self) -> bool {
        matches!(self.reference.name, Name::NodeItem(_))
    }

    /// Whether the read is guarded, or its own program or template part may deal with null.
    pub fn handles_null(&self) -> bool {
        let programs =
            self.expression.programs().take_while(|(start, _)| *start <= self.span.start);
        self.reference.guarded
            || programs.last().map(|(_, program)| program).is_some_and(Program::branches)
    }
}

impl Model {
    /// Each `nodes.x.item` and `nodes.x.items` that a binding of this node may read, in file order.
    pub fn readable_by(&self, reader: usize) -> Vec<Name> {
        if !self.topology.is_sound() {
            return Vec::new();
        }
        let pairs: Vec<_> = (0..self.nodes.len()).map(|source| (source, reader)).collect();
        let names = |(source, reach): (&NodeModel, Reach)| {
            let item = reach.ordered.then(|| Name::NodeItem(source.id.clone()));
            item.into_iter().chain(reach.finished.then(|| Name::NodeItems(source.id.clone())))
        };
        self.nodes.iter().zip(self.reach(&pairs)).flat_map(names).collect()
    }

    /// Every use of `nodes.x`. There is none if the order of the nodes is not known.
    pub fn reads(&self) -> Vec<Read<'_>> {
        let (doubtful, mut reads) = (self.behind_broken_edges(), Vec::new());
        let placed =
            |node: usize| self.topology.is_sound() && self.topology.fed[node] && !doubtful[node];
        for (reader, expression) in self.expressions().filter(|(node, _)| placed(node.index)) {
            for (offset, reference) in expression.references() {
                let Some(source) = reference.name.node().and_then(|id| self.find(id)) else {
                    continue;
                };
                let span = offset + reference.span.start..offset + reference.span.end;
                reads.push(Read {
                    reader,
                    source: &self.nodes[source],
                    expression,
                    reference,
                    span,
                    reach: Reach::default(),
                });
            }
        }
        let pairs: Vec<_> =
            reads.iter().map(|read| (read.source.index, read.reader.index)).collect();
        reads.iter_mut().zip(self.reach(&pairs)).for_each(|(read, reach)| read.reach = reach);
        reads
    }
}
