//! Adding and removing edges.

use super::index;
use crate::draft::{Draft, Of, Write, path_in};
use crate::edge::Ends;
use crate::error::{OpError, OpErrorKind, Outcome};
use flowgraph::node::{listing, nearest};
use flowgraph::{Object, Value};

pub(crate) fn add(draft: &mut Draft, op: &Object) -> Outcome {
    draft.add(Of::Edges, op["edge"].clone(), index(op))
}

pub(crate) fn remove(draft: &mut Draft, op: &Object) -> Outcome {
    let (at, _) = locate(draft, &op["edge"])?;
    draft.write(&path_in(Of::Edges, at, &[]), Write::Remove)
}

/// The place of the first edge that joins the same ports.
pub(super) fn locate<'a>(draft: &mut Draft, edge: &'a Value) -> Outcome<(usize, Ends<'a>)> {
    let unknown = |message: String| OpError::new(OpErrorKind::UnknownEdge, message);
    let ends = Ends::of(edge).ok_or_else(|| unknown("there is no such edge".into()))?;
    if let Some(at) = draft.find_edge(ends) {
        return Ok((at, ends));
    }
    let all = draft.items(Of::Edges).iter().filter_map(Ends::of);
    let near = all.filter(|other| other.from == ends.from || other.to == ends.to);
    let near: Vec<_> = near.map(|other| other.to_string()).collect();
    let help = match nearest(&ends.to_string(), near.iter().map(String::as_str)) {
        Some(edge) => format!("did you mean `{edge}`?"),
        None => format!("the edges from `{}` or to `{}` are {}", ends.from, ends.to, listing(near)),
    };
    Err(unknown(format!("there is no edge `{ends}`")).help(help))
}
