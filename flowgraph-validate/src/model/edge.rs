use super::Model;
use super::presume::{self, Flaw};
use super::synonyms::{of_input, of_output};
use flowgraph::node::{EdgeFields, Field, Path};
use flowgraph::{Edge, Value};

/// The port by which an edge enters a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// `main` or `left`.
    Main,
    /// `right`.
    Right,
    /// `after`, which brings no items and only makes the node wait.
    After,
}

/// One edge, read as far as its faults allow.
#[derive(Debug)]
pub struct EdgeModel {
    /// Its place in `edges`.
    pub index: usize,
    /// The edge, with misspelt keys mended.
    pub edge: Edge,
    /// The faults of its fields.
    pub flaws: Vec<Flaw>,
    /// The nodes that it names rightly, at its start and its end.
    pub named: [Option<usize>; 2],
    /// The node at its start, which it names or misspells.
    pub from: Option<usize>,
    /// The node at its end, which it names or misspells.
    pub to: Option<usize>,
    /// The output port that it names, misspells or has put in `to_port`.
    pub port: Option<usize>,
    /// The input port that it names or misspells.
    pub input: Input,
}

impl EdgeModel {
    /// Its path in the flow.
    pub fn place(&self) -> Path {
        Path::of("edges").join(self.index)
    }

    pub(super) fn new(index: usize, value: &Value, model: &Model) -> Self {
        let parsed = presume::parse(value.clone(), EdgeFields::read, presume::rename_or_respell);
        let edge = Edge::from(parsed.value.as_object().cloned().unwrap_or_default());
        let (source, target) = (edge.source(), edge.target());
        let named = [source, target].map(|id| model.find(id));
        let near = |id: &str, other: &str| {
            model.near_misses(id).into_iter().find(|node| model.nodes[*node].id != other)
        };
        let from = named[0].or_else(|| near(source, target));
        let to = named[1].or_else(|| near(target, source));
        let port = from.map(|from| &model.nodes[from]).and_then(|node| {
            let names = || Vec::from_iter(node.outputs.iter().flatten().map(AsRef::<str>::as_ref));
            let unnamed = edge.as_object()["from_port"].is_null();
            let misplaced = node.port(edge.target_port()).filter(|_| unnamed && !is_input(&edge));
            misplaced.or_else(|| node.port(edge.source_port())).or_else(|| {
                node.port(of_output(edge.source_port(), &names()).filter(|_| !unnamed)?)
            })
        });
        let written = Some(edge.target_port()).filter(|_| is_input(&edge));
        let input = match written.or_else(|| of_input(edge.target_port(), &INPUTS)) {
            Some("after") => Input::After,
            Some("right") => Input::Right,
            _ => Input::Main,
        };
        Self { index, edge, flaws: parsed.flaws, named, from, to, port, input }
    }
}

const INPUTS: [&str; 4] = ["main", "left", "right", "after"];

fn is_input(edge: &Edge) -> bool {
    INPUTS.contains(&edge.target_port())
}
