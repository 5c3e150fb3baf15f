use crate::edit::Edit;
use crate::model::{EdgeModel, Model, NodeModel};
use flowgraph::node::{Path, Segment};
use flowgraph::{Diagnostic, Value};
use std::ops::Range;

/// Where a [`Rule`](crate::Rule) reports.
#[derive(Debug, Default)]
pub struct Findings {
    pub(crate) all: Vec<Finding>,
    /// A host's findings, which have yet to be placed.
    unplaced: Vec<Diagnostic>,
}

#[derive(Debug)]
pub(crate) struct Finding {
    pub(crate) diagnostic: Diagnostic,
    pub(crate) edits: Vec<Edit>,
}

impl Findings {
    /// Adds a finding. Its node and field place it, and a fix must be ops on the graph that the
    /// rule was shown; inside a sub-flow it is left off.
    pub fn report(&mut self, finding: Diagnostic) {
        self.unplaced.push(finding);
    }

    pub(crate) fn place_reported(&mut self, model: &Model) {
        for mut finding in std::mem::take(&mut self.unplaced) {
            if model.origin.is_some() {
                finding = finding.with_fix([]);
            }
            let steps = finding
                .field()
                .unwrap_or_default()
                .split(['.', '[', ']'])
                .filter(|step| !step.is_empty());
            let path: Path = steps
                .map(|step| step.parse().map_or_else(|_| step.into(), Segment::Index))
                .collect();
            match finding.node().and_then(|id| model.find(id)) {
                Some(node) => self.node(&model.nodes[node], &path, finding),
                None => self.graph(path, finding),
            };
        }
    }

    fn push(&mut self, place: Path, field: &Path, finding: Diagnostic) -> &mut Finding {
        let finding =
            if field.0.is_empty() { finding } else { finding.with_field(field.to_string()) };
        self.all.push_mut(Finding { diagnostic: finding.with_place(place), edits: Vec::new() })
    }

    /// Reports on a field of the graph itself.
    pub(crate) fn graph(&mut self, path: Path, finding: Diagnostic) -> &mut Finding {
        self.push(path.clone(), &path, finding)
    }

    /// Reports on a node, or on the field `path` of it.
    pub(crate) fn node(
        &mut self,
        node: &NodeModel,
        path: &Path,
        finding: Diagnostic,
    ) -> &mut Finding {
        let place = node.place().concat(path);
        if node.id.is_empty() {
            self.graph(place, finding)
        } else {
            self.push(place, path, finding.with_node(&node.id))
        }
    }

    /// Reports on a field of an edge.
    pub(crate) fn edge(
        &mut self,
        edge: &EdgeModel,
        path: &Path,
        finding: Diagnostic,
    ) -> &mut Finding {
        self.graph(edge.place().concat(path), finding)
    }
}

impl Finding {
    pub(crate) fn finish(self, model: &Model) -> Diagnostic {
        match self.edits.is_empty() {
            true => self.diagnostic,
            false => {
                self.diagnostic.with_fix(self.edits.into_iter().map(|edit| edit.into_op(model)))
            }
        }
    }
}

/// Each of these adds to the fix, if it is given something.
impl Finding {
    pub(crate) fn edit(&mut self, edits: impl IntoIterator<Item = Edit>) -> &mut Self {
        self.edits.extend(edits);
        self
    }

    /// Replaces the help.
    pub(crate) fn help(&mut self, help: impl Into<String>) -> &mut Self {
        self.diagnostic = self.diagnostic.clone().with_help(help);
        self
    }

    /// Replaces the value at fault.
    pub(crate) fn set(&mut self, value: Option<impl Into<Value>>) -> &mut Self {
        let place = self.diagnostic.place().clone();
        self.edit(value.map(|value| Edit::Set(place, value.into())))
    }

    /// Renames the key at fault.
    pub(crate) fn rename(&mut self, key: Option<&str>) -> &mut Self {
        let place = self.diagnostic.place().clone();
        self.edit(key.map(|key| Edit::Move(place.clone(), place.parent().join(key))))
    }

    /// Replaces bytes of the string at fault.
    pub(crate) fn splice(
        &mut self,
        source: &str,
        change: Option<(Range<usize>, &str)>,
    ) -> &mut Self {
        self.set(change.and_then(|(span, text)| spliced(source, span, text)))
    }

    /// Replaces a key that jq reads, quoted if it has to be.
    pub(crate) fn respell(
        &mut self,
        source: &str,
        span: Range<usize>,
        key: Option<&str>,
    ) -> &mut Self {
        let quoted = source.get(..span.start).is_some_and(|before| before.ends_with('"'));
        let spelling = key.map(|key| match Value::from(key).to_string() {
            _ if flowgraph::node::is_id(key) => key.into(),
            text if quoted => text[1..text.len() - 1].into(),
            text => text,
        });
        self.splice(source, spelling.as_deref().map(|key| (span, key)))
    }
}

pub(crate) fn spliced(source: &str, span: Range<usize>, text: &str) -> Option<String> {
    Some([source.get(..span.start)?, text, source.get(span.end..)?].concat())
}
