//! Adding, splicing in and removing nodes.

use super::{edges, index, reconnect, text};
use crate::draft::{Draft, Of, Write, path_in};
use crate::edge::Ends;
use crate::error::{OpError, OpErrorKind, Outcome};
use crate::node::kind;
use flowgraph::{Object, Value, Vocabulary};

pub(super) fn refuse_used(draft: &mut Draft, id: &str) -> Outcome {
    let message = || format!("there is already a node `{id}`");
    let used =
        |_| Err(OpError::new(OpErrorKind::DuplicateNode, message()).help("choose another id"));
    draft.find_node(id).map_or(Ok(()), used)
}

pub(crate) fn add(draft: &mut Draft, op: &Object) -> Outcome {
    refuse_used(draft, op["node"]["id"].as_str().unwrap_or_default())?;
    draft.add(Of::Nodes, op["node"].clone(), index(op))
}

fn first_output(vocabulary: &Vocabulary, node: &Value) -> String {
    let first = || (kind(vocabulary, node)?.outputs)(&node["config"])?.into_iter().next();
    first().map_or_else(|| "main".into(), Into::into)
}

fn first_input(vocabulary: &Vocabulary, node: &Value) -> &'static str {
    let first = || (kind(vocabulary, node)?.inputs)(&node["config"])?.first().copied();
    first().unwrap_or("main")
}

pub(crate) fn insert(draft: &mut Draft, op: &Object) -> Outcome {
    let ((at, ends), node) = (edges::locate(draft, &op["edge"])?, &op["node"]);
    add(draft, op)?;
    let id = node["id"].as_str().unwrap_or_default();
    // The edge that reaches the old target takes the old place, so the order of its items holds.
    let set = |draft: &mut Draft, key: &str, what| {
        draft.write(&path_in(Of::Edges, at, &[key.into()]), what)
    };
    set(draft, "from", Write::set(id))?;
    let written = draft.get(&path_in(Of::Edges, at, &[]))?.get("from_port").is_some();
    match first_output(&draft.vocabulary, node).as_str() {
        "main" if written => set(draft, "from_port", Write::Remove)?,
        "main" => {}
        port => set(draft, "from_port", Write::set(port))?,
    }
    let into = Ends { to: id, to_port: first_input(&draft.vocabulary, node), ..ends };
    draft.add(Of::Edges, into.to_value(), Some(at))
}

pub(crate) fn remove(draft: &mut Draft, op: &Object) -> Outcome {
    let id = text(op, "id");
    let path = path_in(Of::Nodes, draft.node(id)?, &[]);
    let node = draft.get(&path)?;
    let edges = if op["keep_edges"] == true { Vec::new() } else { draft.edges_of(id) };
    let port = first_output(&draft.vocabulary, &node);
    let bridge = if op["reconnect"] == true {
        Some(reconnect::Bridge::over(draft, &node, &port, &edges)?)
    } else {
        None
    };
    // Last first, so that the places of the others hold.
    for (at, edge) in edges.iter().rev() {
        draft.write(&path_in(Of::Edges, *at, &[]), Write::Remove)?;
        let (Some(bridge), Some(edge)) = (&bridge, Ends::of(edge)) else { continue };
        let mut place = *at;
        for joined in bridge.in_place_of(edge) {
            if draft.find_edge(joined).is_none() {
                draft.add(Of::Edges, joined.to_value(), Some(place))?;
                place += 1;
            }
        }
    }
    draft.write(&path, Write::Remove)
}
