//! The shape of the items on every edge.
//!
//! Nodes are visited in topological order. Feedback makes that a fixed point: rounds go on until no
//! shape changes, and if that takes too long, all that is fed back counts as unknown.

mod flows;
mod rounds;
mod view;

pub(crate) use flows::infer;

use crate::model::NodeModel;
use flowgraph::Severity;
use flowgraph::node::{Expression, Inference, Path, Shape, Tested};
use smallvec::SmallVec;
use std::sync::Arc;

#[derive(Debug, Default)]
pub(crate) struct Inferred {
    pub(crate) nodes: Vec<NodeShapes>,
    /// The graph's output.
    output: Option<Shape>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct NodeShapes {
    pub(crate) input: Shape,
    /// The left and the right input, if its kind can have two.
    sides: Option<Box<[Shape; 2]>>,
    /// The input that is not feedback.
    pub(crate) entry: Shape,
    /// Whether it lies behind a node that filters or routes by keys or types, or on a route that no
    /// item takes.
    pub(crate) tested: bool,
    /// What the tests before it have read, if there are any.
    tested_keys: Option<Arc<Tested>>,
    /// Whether a node before it may have dropped all items.
    may_get_no_items: bool,
    /// The ports that its tests let no item leave by.
    dead_ports: Vec<usize>,
    /// By port; `None` until the node has been visited.
    ports: Option<SmallVec<[Shape; 1]>>,
    /// By expression of the node.
    pub(crate) expressions: SmallVec<[Inference; 1]>,
}

fn tests_shape(expression: &Expression) -> bool {
    expression.programs().any(|(_, program)| program.tests_shape())
}

impl NodeShapes {
    /// What arrives at one of the node's input ports.
    pub(crate) fn arriving_at(&self, port: &str) -> &Shape {
        match (self.sides.as_deref(), port) {
            (Some([left, _]), "left") => left,
            (Some([_, right]), "right") => right,
            _ => &self.input,
        }
    }

    /// What leaves by the output port with this number, if the node has been visited.
    pub(crate) fn leaving_by(&self, port: usize) -> Option<&Shape> {
        self.ports.as_ref()?.get(port)
    }
}

impl Inferred {
    /// How grave a clash with a shape is at `path` of a node. A test of keys or types may keep it
    /// from ever happening.
    pub(crate) fn severity(&self, node: &NodeModel, path: &Path) -> Severity {
        let own = node.expression_at(path).is_some_and(|at| tests_shape(&node.expressions[at]));
        if own || self.nodes[node.index].tested { Severity::Warning } else { Severity::Error }
    }

    /// Whether some item may give the test at `path` of a node this outcome.
    pub(crate) fn can_give(&self, node: &NodeModel, path: &Path, outcome: bool) -> bool {
        let inferred =
            node.expression_at(path).and_then(|at| self.nodes[node.index].expressions.get(at));
        let Some(outcomes) = inferred.and_then(|it| it.outcomes.as_deref()) else { return true };
        // A test that has neither fails, or is never asked.
        !outcomes[usize::from(outcome)].is_empty() || outcomes.iter().all(Shape::is_empty)
    }

    /// What the expression at `path` of a node gives, if there is one.
    pub(crate) fn at(&self, node: &NodeModel, path: &Path) -> Option<&Shape> {
        self.nodes[node.index].expressions.get(node.expression_at(path)?).map(|it| &it.shape)
    }
}
