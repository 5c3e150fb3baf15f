//! A fix as rules state it, by places in the document, and as the ops that a report gives.

use crate::model::Model;
use flowgraph::node::{Path, Segment};
use flowgraph::{Edge, Op, Value};

/// A text this long is changed with `replace_text`, so that the fix stays short.
const LONG_TEXT: usize = 60;

#[derive(Clone, Debug)]
pub(crate) enum Edit {
    Set(Path, Value),
    Move(Path, Path),
    /// Adds to the `nodes` or `edges` at the path.
    Append(Path, Value),
    /// Removes this edge, which is at the path.
    RemoveEdge(Path, Edge),
}

impl Edit {
    /// The same edit of a graph that lies at `place`.
    pub(crate) fn within(self, place: &Path) -> Self {
        match self {
            Self::Set(path, value) => Self::Set(place.concat(&path), value),
            Self::Move(from, to) => Self::Move(place.concat(&from), place.concat(&to)),
            Self::Append(path, value) => Self::Append(place.concat(&path), value),
            Self::RemoveEdge(path, edge) => Self::RemoveEdge(place.concat(&path), edge),
        }
    }

    pub(crate) fn into_op(self, model: &Model) -> Op {
        let (Self::Set(path, _)
        | Self::Move(path, _)
        | Self::Append(path, _)
        | Self::RemoveEdge(path, _)) = &self;
        let node = match &path.0[..] {
            [Segment::Key(list), Segment::Index(index), _, ..] if *list == "nodes" => {
                model.nodes.get(*index)
            }
            _ => None,
        };
        let node = node.filter(|node| model.find(&node.id) == Some(node.index));
        let node = node
            .filter(|node| model.graph.as_object()["nodes"][node.index]["id"] == node.id.as_str());
        let op = |name| node.iter().fold(Op::new(name), |op, node| op.with("id", &node.id));
        let pointer = |path: &Path| path.skip(if node.is_some() { 2 } else { 0 }).pointer();
        let in_config = node.is_some() && path.0.len() > 3 && path.0[2] == "config".into();
        match &self {
            Self::Set(_, value) if in_config => {
                let (old, pointer) =
                    (path.find(&model.graph.clone().into()).clone(), path.skip(3).pointer());
                match old.as_str().zip(value.as_str()).and_then(|(old, new)| replacement(old, new))
                {
                    Some((find, new)) => op("replace_text")
                        .with("path", pointer)
                        .with("find", find)
                        .with("replace", new),
                    None => op("set_config").with("path", pointer).with("value", value),
                }
            }
            Self::Set(_, value) => op("set_field").with("path", pointer(path)).with("value", value),
            Self::Move(_, to) => {
                op("move_field").with("from", pointer(path)).with("to", pointer(to))
            }
            Self::Append(_, value) if *path == Path::of("edges") => {
                op("add_edge").with("edge", value)
            }
            Self::Append(_, value) if *path == Path::of("nodes") => {
                op("add_node").with("node", value)
            }
            Self::Append(_, value) => {
                op("set_field").with("path", pointer(path) + "/-").with("value", value)
            }
            Self::RemoveEdge(_, edge) if path.parent() == Path::of("edges") => {
                op("remove_edge").with("edge", edge.clone())
            }
            Self::RemoveEdge(..) => op("set_field").with("path", pointer(path)),
        }
    }
}

/// A piece that occurs once in a long text `old`, and what makes it `new`.
fn replacement<'a>(old: &'a str, new: &'a str) -> Option<(&'a str, &'a str)> {
    let same = |pair: &(u8, u8)| pair.0 == pair.1;
    let head = old.bytes().zip(new.bytes()).take_while(same).count();
    let tail = old
        .bytes()
        .rev()
        .zip(new.bytes().rev())
        .take_while(same)
        .count()
        .min(old.len().min(new.len()) - head);
    [8, 32].into_iter().filter(|_| old.len() > LONG_TEXT).find_map(|margin| {
        let start = old.floor_char_boundary(head.saturating_sub(margin));
        let end = old.ceil_char_boundary(old.len() - tail + margin);
        let (find, replace) = (&old[start..end], new.get(start..new.len() - (old.len() - end))?);
        (old.find(find) == old.rfind(find) && find.len() < old.len() / 2).then_some((find, replace))
    })
}
