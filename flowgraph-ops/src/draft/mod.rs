//! A document while a batch changes it. Every change records its own undo, so no op has to.

mod list;
mod write;

pub(crate) use list::{List, Of};
pub(crate) use write::{Write, invalid_path, write};

use crate::edge::Ends;
use crate::error::{OpError, OpErrorKind, Outcome};
use crate::pointer;
use flowgraph::{Graph, Op, Text, Value, Vocabulary};

/// The deepest that a flow's file may nest.
pub(crate) const MAX_DEPTH: u32 = 127;

pub(crate) fn too_deep() -> OpError {
    OpError::new(OpErrorKind::TooDeep, format!("the flow would nest more than {MAX_DEPTH} deep"))
}

pub(crate) struct Draft {
    pub(crate) vocabulary: Vocabulary,
    /// Always an object. Its `nodes` and `edges` are stale while `lists` has them.
    root: Value,
    lists: [Option<List>; 2],
    /// Oldest first.
    pub(crate) undo: Vec<Op>,
}

/// The path of a node or an edge, and on into it.
pub(crate) fn path_in(of: Of, at: usize, rest: &[Text]) -> Vec<Text> {
    [of.name().into(), pointer::step(at)].into_iter().chain(rest.iter().cloned()).collect()
}

impl Draft {
    pub(crate) fn new(vocabulary: &Vocabulary, graph: &Graph) -> Self {
        Self {
            vocabulary: vocabulary.clone(),
            root: graph.clone().into(),
            lists: [None, None],
            undo: Vec::new(),
        }
    }

    pub(crate) fn finish(mut self) -> (Graph, Vec<Op>) {
        self.close(&[]);
        self.undo.reverse();
        (self.root.as_object().cloned().unwrap_or_default().into(), self.undo)
    }

    /// `None` if the document has no such array.
    pub(crate) fn list(&mut self, of: Of) -> Option<&mut List> {
        let (array, slot) = (self.root[of.name()].as_array()?, &mut self.lists[of as usize]);
        Some(slot.get_or_insert_with(|| List::new(of, array.to_vec())))
    }

    pub(crate) fn items(&self, of: Of) -> &[Value] {
        self.lists[of as usize].as_ref().map_or(self.root[of.name()].elements(), List::items)
    }

    /// Puts back the lists that `path` leads to.
    fn close(&mut self, path: &[Text]) {
        for of in Of::BOTH.into_iter().filter(|of| path.first().is_none_or(|key| key == of.name()))
        {
            if let (Some(list), Value::Object(root)) =
                (self.lists[of as usize].take(), &mut self.root)
            {
                root.insert(of.name(), list.into_items());
            }
        }
    }

    /// The list, the step and the rest, if `path` leads into a node or an edge.
    fn route<'p>(&self, path: &'p [Text]) -> Option<(Of, &'p Text, &'p [Text])> {
        let [key, step, rest @ ..] = path else { return None };
        let of = Of::BOTH.into_iter().find(|of| key == of.name())?;
        self.root[of.name()].as_array().map(|_| (of, step, rest))
    }

    pub(crate) fn find_node(&mut self, id: &str) -> Option<usize> {
        self.list(Of::Nodes)?.node(id)
    }

    pub(crate) fn node(&mut self, id: &str) -> Outcome<usize> {
        self.find_node(id).ok_or_else(|| {
            let ids: Vec<_> =
                self.items(Of::Nodes).iter().filter_map(|n| n["id"].as_str()).collect();
            let error = OpError::new(OpErrorKind::UnknownNode, format!("there is no node `{id}`"));
            error.suggest(id, "nodes", &ids)
        })
    }

    pub(crate) fn find_edge(&mut self, ends: Ends<'_>) -> Option<usize> {
        self.list(Of::Edges)?.edge(ends)
    }

    pub(crate) fn edges_of(&mut self, id: &str) -> Vec<(usize, Value)> {
        self.list(Of::Edges).map(|edges| edges.touching(id)).unwrap_or_default()
    }

    pub(crate) fn get(&mut self, path: &[Text]) -> Outcome<Value> {
        let (start, rest) = if let Some((of, step, rest)) = self.route(path) {
            let items = self.items(of);
            let item = pointer::index(step).and_then(|at| items.get(at));
            (item.ok_or_else(|| write::no_element(step, items.len()))?, rest)
        } else {
            self.close(path);
            (&self.root, path)
        };
        let found = rest.iter().try_fold(start, |parent, step| {
            pointer::child(parent, step).ok_or_else(|| write::missing(parent, step))
        });
        found.cloned()
    }

    /// Adds a node or an edge, and the list if there is none.
    pub(crate) fn add(&mut self, of: Of, item: Value, index: Option<usize>) -> Outcome {
        if !matches!(self.root[of.name()], Value::Null | Value::Array(_)) {
            return Err(invalid_path(format!("the flow's `{}` is not an array", of.name()))
                .help("mend it with `set_field`"));
        }
        write::place(index, self.items(of).len())?;
        self.write(&[of.name().into(), "-".into()], Write::Set(item, index))
    }

    pub(crate) fn write(&mut self, path: &[Text], what: Write) -> Outcome {
        if let Write::Set(value, _) = &what {
            if path.len() + value.depth() as usize > MAX_DEPTH as usize {
                return Err(too_deep());
            } else if path.is_empty() && value.as_object().is_none() {
                return Err(invalid_path("the document must be an object"));
            }
        }
        let undo = match self.route(path) {
            Some((of, step, rest)) => self.write_item(of, step, rest, what)?,
            None => {
                self.close(path);
                let (path, back) = write(&mut self.root, path, what)?;
                set_field(None, &path, back)
            }
        };
        self.undo.push(undo);
        Ok(())
    }

    /// The undo names nodes and edges by id where that is exact, and by place where not.
    fn write_item(&mut self, of: Of, step: &str, rest: &[Text], what: Write) -> Outcome<Op> {
        let length = self.items(of).len();
        let absent = || write::no_element(step, length);
        let list = self.list(of).ok_or_else(absent)?;
        if let (Write::Set(value, index), "-") = (&what, step) {
            let (at, item) = (write::place(*index, length)?, write::nest(rest, value.clone()));
            list.insert(at, item.clone());
            return Ok(match (of, item["id"].as_str(), Ends::of(&item)) {
                (Of::Nodes, Some(id), _) if list.node(id) == Some(at) => {
                    Op::new("remove_node").with("id", id).with("keep_edges", true)
                }
                (Of::Edges, _, Some(ends)) if list.edge(ends) == Some(at) => {
                    Op::new("remove_edge").with("edge", ends.to_value())
                }
                _ => set_field(None, &path_in(of, at, &[]), Write::Remove),
            });
        }
        let at = pointer::index(step).ok_or_else(absent)?;
        if let (Write::Remove, []) = (&what, rest) {
            let item = list.remove(at).ok_or_else(absent)?;
            let op = match (of, item["id"].as_str(), Ends::of(&item)) {
                (Of::Nodes, Some(id), _) if list.node(id).is_none() => {
                    Op::new("add_node").with("node", &item)
                }
                (Of::Edges, _, Some(_)) => Op::new("add_edge").with("edge", &item),
                _ => set_field(None, &[of.name().into(), "-".into()], Write::set(&item)),
            };
            return Ok(op.with("index", at));
        }
        let change = |item: &mut Value| (write(item, rest, what), item["id"].as_text().cloned());
        let (result, id) = list.update(at, change).ok_or_else(absent)?;
        let (path, back) = result?;
        Ok(match id.filter(|id| of == Of::Nodes && list.node(id) == Some(at)) {
            Some(id) => set_field(Some(&id), &path, back),
            None => set_field(None, &path_in(of, at, &path), back),
        })
    }
}

/// The op that makes one change.
pub(crate) fn set_field(id: Option<&str>, path: &[Text], what: Write) -> Op {
    let op = id.into_iter().fold(Op::new("set_field"), |op, id| op.with("id", id));
    let op = op.with("path", pointer::print(path));
    match what {
        Write::Set(value, None) => op.with("value", value),
        Write::Set(value, Some(index)) => op.with("value", value).with("index", index),
        Write::Remove => op,
    }
}
