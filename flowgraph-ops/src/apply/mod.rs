//! Applying a batch. Each op gets its fields after `catalog` has checked their types.

pub(crate) mod edges;
pub(crate) mod fields;
pub(crate) mod nodes;
mod reconnect;
pub(crate) mod rename;

use crate::draft::Draft;
use crate::{OpError, Ops, catalog};
use flowgraph::{Graph, Object, Op};

/// A graph after a batch of ops, and the way back.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Applied {
    graph: Graph,
    undo: Vec<Op>,
}

impl Applied {
    /// The edited graph.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The batch that turns the edited graph back into the very JSON text that it was.
    pub fn undo(&self) -> &[Op] {
        &self.undo
    }

    /// The edited graph.
    pub fn into_graph(self) -> Graph {
        self.graph
    }
}

/// Applies all ops in order, or none. The graph may have faults, before and after.
pub fn apply(graph: &Graph, ops: &[Op]) -> Result<Applied, OpError> {
    Ops::default().apply(graph, ops)
}

impl Ops {
    /// Does [`apply`] with its vocabulary.
    pub fn apply(&self, graph: &Graph, ops: &[Op]) -> Result<Applied, OpError> {
        let mut draft = Draft::new(&self.vocabulary, graph);
        for (index, op) in ops.iter().enumerate() {
            let (run, fields) =
                (catalog::check(op).map_err(|error| error.at(index))?, op.as_object());
            run(&mut draft, fields).map_err(|error| error.at(index).on(fields["id"].as_text()))?;
        }
        let (graph, undo) = draft.finish();
        Ok(Applied { graph, undo })
    }
}

fn text<'a>(op: &'a Object, key: &str) -> &'a str {
    op[key].as_str().unwrap_or_default()
}

/// The cast saturates, so a huge index is out of range like any other.
fn index(op: &Object) -> Option<usize> {
    op["index"].as_f64().map(|index| index as usize)
}
