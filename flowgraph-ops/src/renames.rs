//! Telling a renamed node from one that was removed while another was added.

use crate::edge::Ends;
use crate::references::relabel_node;
use flowgraph::internal::is_id;
use flowgraph::{Graph, Text, Value};
use foldhash::{HashMap, HashSet};
use std::hash::Hash;

/// Stands for every id that only one of the two graphs has.
const UNSETTLED: &str = "_";

/// The nodes of a graph by id; `None` where several share one.
pub(crate) fn by_id(graph: &Graph) -> HashMap<&str, Option<&Value>> {
    let mut nodes = HashMap::default();
    for node in graph.as_object()["nodes"].elements() {
        if let Some(id) = node["id"].as_str() {
            nodes.entry(id).and_modify(|known| *known = None).or_insert(Some(node));
        }
    }
    nodes
}

struct Candidate<'a> {
    id: &'a str,
    /// The node without its id.
    body: Value,
    edges: Vec<Ends<'a>>,
}

/// The nodes of `graph` whose ids the other graph lacks, in file order.
fn candidates<'a>(graph: &'a Graph, unsettled: &HashSet<&str>) -> Vec<Candidate<'a>> {
    let (document, unique) = (graph.as_object(), by_id(graph));
    let blank = |id| if unsettled.contains(id) { UNSETTLED } else { id };
    let mut edges = HashMap::<_, Vec<_>>::default();
    for ends in document["edges"].elements().iter().filter_map(Ends::of) {
        for id in [ends.from, ends.to].into_iter().filter(|id| unsettled.contains(id)) {
            let name = |end| if end == id { "" } else { blank(end) };
            edges.entry(id).or_default().push(Ends {
                from: name(ends.from),
                to: name(ends.to),
                ..ends
            });
        }
    }
    let candidate = |node: &'a Value| {
        let id = node["id"].as_str().filter(|id| unsettled.contains(id))?;
        let body =
            relabel_node((*unique.get(id)?)?, |id| unsettled.contains(id).then_some(UNSETTLED));
        let (mut body, mut edges) =
            (body.as_object()?.clone(), edges.remove(id).unwrap_or_default());
        body.remove("id");
        edges.sort_unstable();
        Some(Candidate { id, body: body.into(), edges })
    };
    document["nodes"].elements().iter().filter_map(candidate).collect()
}

/// Each old id with its new one. No new id is in `a`, and no old id in `b`.
pub(crate) fn renames(a: &Graph, b: &Graph) -> Vec<(Text, Text)> {
    let (in_a, in_b) = (by_id(a), by_id(b));
    let gone = in_a.keys().filter(|id| !in_b.contains_key(*id));
    let come = in_b.keys().filter(|id| !in_a.contains_key(*id));
    if gone.clone().next().is_none() || come.clone().next().is_none() {
        return Vec::new();
    }
    let unsettled = gone.chain(come).copied().collect();
    let mut sides =
        Sides { old: candidates(a, &unsettled), new: candidates(b, &unsettled), pairs: Vec::new() };
    sides.new.retain(|node| is_id(node.id));
    sides.pair(|node| (node.body.clone(), node.edges.clone()), |_, _, _| true);
    sides.pair(|node| node.body.clone(), |_, _, alone| alone);
    sides.pair(
        |node| (node.body["kind"].clone(), node.edges.clone()),
        |old, new, alone| alone && !old.edges.is_empty() && alike(&old.body, &new.body),
    );
    sides.pairs
}

struct Sides<'a> {
    old: Vec<Candidate<'a>>,
    new: Vec<Candidate<'a>>,
    pairs: Vec<(Text, Text)>,
}

impl<'a> Sides<'a> {
    /// Pairs nodes that have equal keys, in file order. `accept` is told if no others have that key.
    fn pair<K: Hash + Eq>(
        &mut self,
        key: impl Fn(&Candidate<'a>) -> K,
        accept: impl Fn(&Candidate<'a>, &Candidate<'a>, bool) -> bool,
    ) {
        let (mut groups, mut places) = (Vec::<[Vec<_>; 2]>::new(), HashMap::default());
        for (side, nodes) in [&self.old, &self.new].into_iter().enumerate() {
            for node in nodes {
                let at = *places.entry(key(node)).or_insert(groups.len());
                groups.resize_with(groups.len().max(at + 1), Default::default);
                groups[at][side].push(node);
            }
        }
        let mut paired = HashSet::default();
        for [olds, news] in groups {
            let alone = olds.len() == 1 && news.len() == 1;
            for (old, new) in olds.iter().zip(news).filter(|(old, new)| accept(old, new, alone)) {
                paired.extend([old.id, new.id]);
                self.pairs.push((old.id.into(), new.id.into()));
            }
        }
        self.old.retain(|node| !paired.contains(node.id));
        self.new.retain(|node| !paired.contains(node.id));
    }
}

/// Whether at least half of the smaller node's values are the same in the other.
fn alike(a: &Value, b: &Value) -> bool {
    fn shared(a: &Value, b: &Value) -> usize {
        match a {
            Value::Object(members) => {
                members.iter().map(|(key, a)| shared(a, &b[key.as_str()])).sum()
            }
            _ => usize::from(a == b),
        }
    }
    2 * shared(a, b) >= shared(a, a).min(shared(b, b))
}
