//! Telling which node of one graph is which node of another. Ids alone do not tell: a node can get
//! a new id, and another node its old one.

mod traces;

use crate::edge::Ends;
use crate::node::{action, makes_calls, without_keys_name};
use crate::references::References;
use flowgraph::node::is_id;
use flowgraph::{Object, Text, Value, Vocabulary};
use foldhash::{HashMap, HashSet};
use std::hash::Hash;
use traces::Finding;

/// Stands for every id that may name different nodes in the two graphs.
const UNSETTLED: &str = "_";

/// The nodes of a graph by id; `None` where several share one.
pub(crate) type ById<'a> = HashMap<&'a str, Option<&'a Value>>;

pub(crate) fn by_id(graph: &Object) -> ById<'_> {
    let mut nodes = HashMap::default();
    for node in graph["nodes"].elements() {
        if let Some(id) = node["id"].as_str() {
            nodes.entry(id).and_modify(|known| *known = None).or_insert(Some(node));
        }
    }
    nodes
}

/// What became of the nodes of a graph. Those that it does not list have kept their ids.
pub(crate) struct Matching {
    /// Each old id with its new one.
    pub(crate) renamed: Vec<(Text, Text)>,
    /// The ids of the nodes that are gone. Other nodes may have these ids now.
    pub(crate) removed: Vec<Text>,
}

impl Matching {
    pub(crate) fn of(vocabulary: &Vocabulary, a: &Object, b: &Object) -> Self {
        let in_a = by_id(a);
        let in_b = by_id(b);
        let unsettled = unsettled([a, b], [&in_a, &in_b]);
        let mut sides = Sides {
            old: candidates(vocabulary, a, &in_b, &unsettled),
            new: candidates(vocabulary, b, &in_a, &unsettled),
            renamed: Vec::new(),
        };
        // From the best evidence to the weakest.
        sides.pair(
            |node| (node.body.clone(), node.edges.clone()),
            |old, new, alone| alone || (old.has_own_id && new.has_own_id),
        );
        sides.pair(|node| node.body.clone(), |_, _, alone| alone);
        sides.pair(
            |node| (node.body["kind"].clone(), node.body["config"].clone()),
            |old, _, alone| alone && old.body["config"].members().next().is_some(),
        );
        let mut removed = sides.follow_traces();
        sides.pair(
            |node| node.action.clone(),
            |old, new, alone| {
                alone && !(old.has_own_id && new.has_own_id) && alike(&old.body, &new.body)
            },
        );
        sides.pair(
            |node| (node.action.clone(), node.edges.clone()),
            |old, new, alone| alone && !old.edges.is_empty() && alike(&old.body, &new.body),
        );
        sides.pair_unmoved([a, b], &removed);
        removed.extend(sides.removed(vocabulary));
        Self { renamed: sides.renamed, removed }
    }

    /// The new id of each node that has not kept its own; `None` if it is gone.
    pub(crate) fn fates(&self) -> HashMap<&str, Option<&Text>> {
        let renamed = self.renamed.iter().map(|(old, new)| (old.as_str(), Some(new)));
        renamed.chain(self.removed.iter().map(|id| (id.as_str(), None))).collect()
    }
}

fn all_edges(graph: &Object) -> impl Iterator<Item = Ends<'_>> {
    graph["edges"].elements().iter().filter_map(Ends::of)
}

fn without_id(node: &Value) -> Value {
    node.members().filter(|(key, _)| *key != "id").collect::<Object>().into()
}

/// The ids that may name different nodes in the two graphs.
fn unsettled<'a>(graphs: [&'a Object; 2], [in_a, in_b]: [&ById<'a>; 2]) -> HashSet<&'a str> {
    let ids = in_a.keys().chain(in_b.keys()).copied();
    let mut unsettled: HashSet<_> = ids.filter(|id| in_a.get(id) != in_b.get(id)).collect();

    // Equal nodes can have swapped their ids, and then only their edges differ.
    let [old_edges, new_edges] = graphs.map(|graph| all_edges(graph).collect::<HashSet<_>>());
    let changed = old_edges.symmetric_difference(&new_edges);
    let rewired: HashSet<_> = changed.flat_map(|ends| [ends.from, ends.to]).collect();
    let mut equals = HashMap::<_, Vec<_>>::default();
    for id in rewired {
        if let Some(Some(node)) = in_a.get(id) {
            equals.entry(without_id(node)).or_default().push(id);
        }
    }
    unsettled.extend(equals.into_values().filter(|ids| ids.len() > 1).flatten());

    unsettled.retain(|id| in_a.get(id) != Some(&None) && in_b.get(id) != Some(&None));
    unsettled
}

struct Candidate<'a> {
    id: &'a str,
    /// Whether the other graph lacks this id.
    has_own_id: bool,
    /// The node without its id.
    body: Value,
    action: Value,
    edges: Vec<Ends<'a>>,
}

/// The nodes of `graph` whose ids are unsettled, in file order.
fn candidates<'a>(
    vocabulary: &Vocabulary,
    graph: &'a Object,
    other: &ById<'_>,
    unsettled: &HashSet<&str>,
) -> Vec<Candidate<'a>> {
    let blank = |id| if unsettled.contains(id) { UNSETTLED } else { id };
    let mut edges = HashMap::<_, Vec<_>>::default();
    for ends in all_edges(graph) {
        for id in [ends.from, ends.to].into_iter().filter(|id| unsettled.contains(id)) {
            let name = |end| if end == id { "" } else { blank(end) };
            edges.entry(id).or_default().push(Ends {
                from: name(ends.from),
                to: name(ends.to),
                ..ends
            });
        }
    }
    let references = References::new(vocabulary, &graph["settings"]);
    let candidate = |node: &'a Value| {
        let id = node["id"].as_str().filter(|id| unsettled.contains(id))?;
        let body =
            without_id(&references.relabel(node, |id| unsettled.contains(id).then_some(UNSETTLED)));
        let body = without_keys_name(&body);
        let mut edges = edges.remove(id).unwrap_or_default();
        edges.sort_unstable();
        Some(Candidate {
            id,
            has_own_id: !other.contains_key(id),
            action: action(vocabulary, &body),
            body,
            edges,
        })
    };
    graph["nodes"].elements().iter().filter_map(candidate).collect()
}

/// The nodes that have no partner yet, and the renames among those that have.
struct Sides<'a> {
    old: Vec<Candidate<'a>>,
    new: Vec<Candidate<'a>>,
    renamed: Vec<(Text, Text)>,
}

impl<'a> Sides<'a> {
    /// Pairs nodes that have equal keys: first those with one id, then the rest in file order, if
    /// `is_rename` agrees. It is told whether the two are all that is left with that key.
    fn pair<K: Hash + Eq>(
        &mut self,
        key: impl Fn(&Candidate<'a>) -> K,
        is_rename: impl Fn(&Candidate<'a>, &Candidate<'a>, bool) -> bool,
    ) {
        let mut groups = Vec::<[Vec<_>; 2]>::new();
        let mut places = HashMap::default();
        for (side, nodes) in [&self.old, &self.new].into_iter().enumerate() {
            for node in nodes {
                let at = *places.entry(key(node)).or_insert(groups.len());
                groups.resize_with(groups.len().max(at + 1), Default::default);
                groups[at][side].push(node);
            }
        }
        let mut paired_old = HashSet::default();
        let mut paired_new = HashSet::default();
        for [mut olds, mut news] in groups {
            let old_ids: HashSet<_> = olds.iter().map(|node| node.id).collect();
            for node in news.iter().filter(|node| old_ids.contains(node.id)) {
                paired_old.insert(node.id);
                paired_new.insert(node.id);
            }
            olds.retain(|node| !paired_old.contains(node.id));
            news.retain(|node| !paired_new.contains(node.id) && is_id(node.id));
            let alone = olds.len() == 1 && news.len() == 1;
            for (old, new) in olds.iter().zip(news).filter(|(old, new)| is_rename(old, new, alone))
            {
                paired_old.insert(old.id);
                paired_new.insert(new.id);
                self.renamed.push((old.id.into(), new.id.into()));
            }
        }
        self.old.retain(|node| !paired_old.contains(node.id));
        self.new.retain(|node| !paired_new.contains(node.id));
    }

    /// Pairs the nodes that were renumbered and edited at once. Gives the old ids whose nodes
    /// cannot be told, and which thus count as gone.
    fn follow_traces(&mut self) -> Vec<Text> {
        let mut unclear = Vec::new();
        let mut done_old = HashSet::default();
        let mut done_new = HashSet::default();
        for (old, finding) in traces::follow(&self.old, &self.new) {
            done_old.insert(old);
            match finding {
                Finding::Renumbered(new) => {
                    done_new.insert(new);
                    self.renamed.push((old.into(), new.into()));
                }
                Finding::Unclear => {
                    done_new.insert(old);
                    unclear.push(old.into());
                }
            }
        }
        self.old.retain(|node| !done_old.contains(node.id));
        self.new.retain(|node| !done_new.contains(node.id));
        unclear
    }

    /// Pairs nodes that call something else now, but have the same id and kind, and the same edges
    /// or prompt.
    fn pair_unmoved(&mut self, graphs: [&'a Object; 2], unclear: &[Text]) {
        // An edge says nothing if its other end may be another node by now.
        let renamed = self.renamed.iter().flat_map(|(old, new)| [old, new]);
        let mut moved: HashSet<_> = renamed.chain(unclear).map(Text::as_str).collect();
        moved.extend(self.old.iter().map(|node| node.id));
        let [old_edges, new_edges] = graphs.map(|graph| all_edges(graph).collect::<HashSet<_>>());
        let mut in_place = HashMap::default();
        for ends in old_edges.union(&new_edges) {
            let stays = old_edges.contains(ends) && new_edges.contains(ends);
            for (id, other) in [(ends.from, ends.to), (ends.to, ends.from)] {
                *in_place.entry(id).or_insert(true) &= stays && !moved.contains(other);
            }
        }
        let new: HashMap<_, _> = self.new.iter().map(|node| (node.id, &node.body)).collect();
        let mut unmoved = HashSet::default();
        for old in &self.old {
            let Some(new) = new.get(old.id) else { continue };
            let has_its_task = old.body["kind"] == "agent"
                && old.body["config"]["prompt"] == new["config"]["prompt"];
            let is_in_place = in_place.get(old.id) == Some(&true);
            if old.body["kind"] == new["kind"] && (is_in_place || has_its_task) {
                unmoved.insert(old.id);
            }
        }
        self.old.retain(|node| !unmoved.contains(node.id));
        self.new.retain(|node| !unmoved.contains(node.id));
    }

    /// An id that both graphs have left is one node that now does something else. But if a new node
    /// could be the old one, changed and renumbered, it is safer to say that the old one is gone.
    fn removed(&self, vocabulary: &Vocabulary) -> Vec<Text> {
        let left: HashSet<_> = self.new.iter().map(|node| node.id).collect();
        let added = || self.new.iter().filter(|node| node.has_own_id);
        let added_kinds: HashSet<_> = added().map(|node| &node.body["kind"]).collect();
        let adds_calls = added().any(|node| makes_calls(vocabulary, &node.body));
        let is_gone = |node: &&Candidate<'_>| {
            !left.contains(node.id)
                || added_kinds.contains(&node.body["kind"])
                || (adds_calls && makes_calls(vocabulary, &node.body))
        };
        self.old.iter().filter(is_gone).map(|node| node.id.into()).collect()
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
