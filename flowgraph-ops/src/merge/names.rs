//! Giving each node the same id on all three sides, before anything else is compared.

use super::{Conflict, Three};
use crate::references::{PLANNER, relabel_node};
use crate::renames::{by_id, renames};
use flowgraph::internal::Path;
use flowgraph::{Graph, Object, Text, Value};
use foldhash::HashMap;

pub(super) type Names = HashMap<Text, Text>;

/// Gives the three documents, and the old id of each node that our side renamed, by its new one.
pub(super) fn settle(
    graphs: Three<&Graph>,
    conflicts: &mut Vec<Conflict>,
) -> (Three<Object>, Names) {
    let [base, ours, theirs] = graphs;
    let (our_renames, their_renames) = (renames(base, ours), renames(base, theirs));
    let [in_base, in_ours, in_theirs] = graphs.map(by_id);
    let node =
        |nodes: &HashMap<&str, Option<&Value>>, id: &str| nodes.get(id).copied().flatten().cloned();
    let mut conflict = |id: &Text, field: Path, values: Three<Option<Value>>| {
        conflicts.push(Conflict::new(Some(id), &field, values.each_ref().map(Option::as_ref)));
    };
    let by_us: Names = our_renames.iter().cloned().collect();
    let their_sources: Names =
        their_renames.iter().map(|(old, new)| (new.clone(), old.clone())).collect();
    let mut names = [by_us.clone(), by_us.clone(), by_us.clone()];
    let mut their_document = theirs.as_object().clone();

    for (old, new) in &their_renames {
        let ids = |ours: &Text| [old, ours, new].map(|id| Some(Value::from(id.clone())));
        if let Some(settled) = by_us.get(old) {
            if settled != new {
                conflict(settled, Path::of("id"), ids(settled));
                names[2].insert(new.clone(), settled.clone());
            }
        } else if !in_ours.contains_key(&**old) {
            conflict(old, Path::default(), [node(&in_base, old), None, node(&in_theirs, new)]);
            names[2].insert(new.clone(), old.clone());
        } else if in_ours.contains_key(&**new) {
            conflict(old, Path::of("id"), ids(old));
            names[2].insert(new.clone(), old.clone());
        } else {
            names.iter_mut().for_each(|names| drop(names.insert(old.clone(), new.clone())));
        }
    }
    for (_, new) in &our_renames {
        if in_theirs.contains_key(&**new) && !their_sources.contains_key(new) {
            conflict(new, Path::default(), [None, node(&in_ours, new), node(&in_theirs, new)]);
            let others =
                their_document["nodes"].elements().iter().filter(|node| node["id"] != **new);
            their_document.insert("nodes", others.collect::<Value>());
        }
    }
    let documents = [
        relabel(base.as_object().clone(), &names[0]),
        relabel(ours.as_object().clone(), &names[1]),
        relabel(their_document, &names[2]),
    ];
    (documents, our_renames.into_iter().map(|(old, new)| (new, old)).collect())
}

/// Renames ids, edges and references all at once.
fn relabel(mut document: Object, names: &Names) -> Object {
    let rename = |id: &str| names.get(id).map(Text::as_str);
    let set = |mut item: Value, key: &&str| {
        if let (Some(new), Value::Object(members)) =
            (item[*key].as_str().and_then(rename), &mut item)
        {
            members.insert(*key, new);
        }
        item
    };
    for (list, keys) in [("nodes", &["id"][..]), ("edges", &["from", "to"])] {
        if let Some(items) = document[list].as_array().filter(|_| !names.is_empty()) {
            let item = |item| keys.iter().fold(relabel_node(item, rename), set);
            document.insert(list, items.iter().map(item).collect::<Value>());
        }
    }
    let [settings, planner] = PLANNER;
    document.update(settings, |all| *all = set(std::mem::take(all), &planner));
    document
}
