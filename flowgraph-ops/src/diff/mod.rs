//! The ops that turn one graph into another.

mod changes;
mod fields;
pub(crate) mod order;
mod structure;
mod summary;

use crate::draft::{Draft, Write, set_field};
use crate::error::Outcome;
use crate::matching::{Matching, by_id};
use crate::node::{keeps_keys_by_id, stated_keys_name};
use crate::references::relabel_flow;
use crate::{Ops, catalog};
use flowgraph::node::is_id;
use flowgraph::{Graph, Op, Text, Value, Vocabulary};
use std::fmt;
use summary::{Detail, Entry, visible};

const MANY_RENAMES: usize = 16;

/// What differs between two graphs. It prints as a line for each change, with the changed
/// content indented below it. Nothing is cut, and no character in it can steer a terminal.
#[derive(Clone, Debug, Default)]
pub struct Diff {
    ops: Vec<Op>,
    entries: Vec<Entry>,
    outline: Vec<String>,
    /// Compares inline sub-flows when they are printed.
    inner: Ops,
}

impl PartialEq for Diff {
    fn eq(&self, other: &Self) -> bool {
        self.ops == other.ops && self.entries == other.entries && self.outline == other.outline
    }
}

impl Eq for Diff {}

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
        self.entries.iter().try_for_each(|entry| entry.print(f, &self.inner))
    }
}

/// Compares two graphs. The order of nodes and edges counts; that of an object's keys does not.
pub fn diff(a: &Graph, b: &Graph) -> Diff {
    Ops::default().diff(a, b)
}

impl Ops {
    /// Does [`diff`] with its vocabulary.
    pub fn diff(&self, a: &Graph, b: &Graph) -> Diff {
        let renames = renames(&self.vocabulary, a, b);
        let plain = Script::write(self, a, b, &renames, false).ok();
        // Splicing saves ops only where a node comes or goes and edges change too.
        let has = |name: &str| plain.iter().flat_map(Diff::ops).any(|op| op.name() == name);
        let may_splice = has("add_edge") && (has("add_node") || has("remove_node"));
        let spliced = may_splice.then(|| Script::write(self, a, b, &renames, true).ok()).flatten();
        plain.into_iter().chain(spliced).min_by_key(|diff| diff.ops.len()).unwrap_or_else(|| Diff {
            ops: vec![set_field(None, &[], Write::set(b.clone()))],
            entries: vec![Entry {
                line: "~ flow: replaced".into(),
                detail: Detail::Values(Some(a.clone().into()), Some(b.clone().into())),
            }],
            outline: vec!["~ flow".into()],
            inner: self.clone(),
        })
    }
}

/// The renames that one `rename_node` each can make: from an id that `b` lacks to one that `a` lacks.
fn renames(vocabulary: &Vocabulary, a: &Graph, b: &Graph) -> Vec<(Text, Text)> {
    let in_a = by_id(a.as_object());
    let in_b = by_id(b.as_object());
    if in_a.keys().all(|id| in_b.contains_key(id)) {
        return Vec::new();
    }
    let mut renames = Matching::of(vocabulary, a.as_object(), b.as_object()).renamed;
    renames.retain(|(old, new)| {
        let node = in_a.get(old.as_str()).copied().flatten();
        let stated = in_b.get(new.as_str()).copied().flatten().and_then(stated_keys_name);
        let loses_keys = |node: &Value| {
            keeps_keys_by_id(node) && stated != Some(stated_keys_name(node).unwrap_or(&node["id"]))
        };
        !in_b.contains_key(old.as_str())
            && !in_a.contains_key(new.as_str())
            && !node.is_some_and(loses_keys)
    });
    renames
}

/// Applies each op as it is written, so that every step compares with what is really there.
struct Script {
    draft: Draft,
    diff: Diff,
}

impl Script {
    fn write(
        ops: &Ops,
        a: &Graph,
        b: &Graph,
        renames: &[(Text, Text)],
        splice: bool,
    ) -> Outcome<Diff> {
        // Each rename reads the whole flow, so many are made in one go. Since no new id is an old
        // one, that comes to the same, unless an old id is so odd that it affects how a binding parses.
        let in_one_go = renames.len() > MANY_RENAMES && renames.iter().all(|(old, _)| is_id(old));
        let names = renames.iter().filter(|_| in_one_go).cloned().collect();
        let start = relabel_flow(&ops.vocabulary, a.as_object(), &names).into();
        let diff = Diff { inner: ops.clone(), ..Diff::default() };
        let mut script = Self { draft: Draft::new(&ops.vocabulary, &start), diff };
        for (old, new) in renames {
            let op = Op::new("rename_node").with("id", old.clone()).with("new_id", new.clone());
            script.say(format!("~ node {old}: renamed to {new}"), Detail::None);
            if in_one_go {
                script.diff.ops.push(op);
            } else {
                script.push(op)?;
            }
        }
        let target = Value::from(b.clone());
        structure::nodes(&mut script, &target, splice)?;
        structure::edges(&mut script, &target)?;
        let rest = script.draft.get(&[])?;
        fields::update(&mut script, None, &rest, &target)?;
        Ok(script.diff)
    }

    fn emit(&mut self, op: Op, line: String) -> Outcome {
        self.emit_with(op, line, Detail::None)
    }

    fn emit_with(&mut self, op: Op, line: String, detail: Detail) -> Outcome {
        self.say(line, detail);
        self.push(op)
    }

    fn say(&mut self, line: String, detail: Detail) {
        self.diff.outline.push(visible(&line));
        self.diff.entries.push(Entry { line, detail });
    }

    fn push(&mut self, op: Op) -> Outcome {
        catalog::check(&op)?(&mut self.draft, op.as_object())?;
        self.diff.ops.push(op);
        Ok(())
    }
}
