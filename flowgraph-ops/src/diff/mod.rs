//! The ops that turn one graph into another.

mod changes;
mod fields;
mod order;
mod structure;

use crate::draft::{Draft, Write, set_field};
use crate::error::Outcome;
use crate::{catalog, renames::renames};
use flowgraph::{Graph, Op, Text, Value};
use std::fmt;

/// What differs between two graphs. It prints as one line for each change.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diff {
    ops: Vec<Op>,
    lines: Vec<String>,
    outline: Vec<String>,
}

impl Diff {
    /// The batch that turns the first graph into the second.
    pub fn ops(&self) -> &[Op] {
        &self.ops
    }

    /// A short line for each change, which says where it is and shows no value.
    pub fn outline(&self) -> &[String] {
        &self.outline
    }

    /// Whether the graphs are equal.
    pub fn is_empty(&self) -> bool {
        self.ops.is_empty()
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lines.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}

/// Compares two graphs. The order of nodes and edges counts; that of an object's keys does not.
pub fn diff(a: &Graph, b: &Graph) -> Diff {
    let renames = renames(a, b);
    let plain = Script::write(a, b, &renames, false).ok();
    // Splicing saves ops only where a node comes or goes and edges change too.
    let has = |name: &str| plain.iter().flat_map(Diff::ops).any(|op| op.name() == name);
    let may_splice = has("add_edge") && (has("add_node") || has("remove_node"));
    let spliced = may_splice.then(|| Script::write(a, b, &renames, true).ok()).flatten();
    plain.into_iter().chain(spliced).min_by_key(|diff| diff.ops.len()).unwrap_or_else(|| Diff {
        ops: vec![set_field(None, &[], Write::set(b.clone()))],
        lines: vec!["~ flow: replaced".into()],
        outline: vec!["~ flow".into()],
    })
}

/// Applies each op as it is written, so that every step compares with what is really there.
struct Script {
    draft: Draft,
    diff: Diff,
}

impl Script {
    fn write(a: &Graph, b: &Graph, renames: &[(Text, Text)], splice: bool) -> Outcome<Diff> {
        let mut script = Self { draft: Draft::new(a), diff: Diff::default() };
        for (old, new) in renames {
            let op = Op::new("rename_node").with("id", old.clone()).with("new_id", new.clone());
            script.emit(op, format!("~ node {old}: renamed to {new}"))?;
        }
        let target = Value::from(b.clone());
        structure::nodes(&mut script, &target, splice)?;
        structure::edges(&mut script, &target)?;
        let rest = script.draft.get(&[])?;
        fields::update(&mut script, None, &rest, &target)?;
        Ok(script.diff)
    }

    fn emit(&mut self, op: Op, line: String) -> Outcome {
        self.diff.outline.push(line.clone());
        self.diff.lines.push(line);
        self.push(op)
    }

    fn push(&mut self, op: Op) -> Outcome {
        catalog::check(&op)?(&mut self.draft, op.as_object())?;
        self.diff.ops.push(op);
        Ok(())
    }
}
