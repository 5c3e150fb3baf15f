//! Where a key is that a program reads in the wrong place.

use super::conversion::operand_of;
use super::remarks::Splice;
use crate::Context;
use crate::context::did_you_mean;
use crate::model::NodeModel;
use flowgraph::node::{
    Expression, ItemFlow, MAIN, Miss, Name, Rest, Role, Shape, is_id, plain_name,
};
use std::collections::VecDeque;

/// So many nodes before the reader are searched.
const MOST_NODES: usize = 48;

/// The keys under which a kind puts data of which nothing may be known.
const HOLDERS: [&str; 4] = ["body", "details", "subject", "item"];

/// A help that names the place, and the change that reads the key there, if no other place has it.
pub(super) type Relocation = (String, Option<Splice>);

fn lists(shape: &Shape, key: &str) -> bool {
    shape.record().is_some_and(|record| record.fields.contains_key(key))
}

pub(super) fn find(
    context: &Context<'_>,
    node: &NodeModel,
    expression: &Expression,
    miss: &Miss,
) -> Option<Relocation> {
    let (key, source) = (miss.key.as_str(), &*expression.source);
    let dot = miss.span.start.checked_sub(1)?;
    if source.get(dot..miss.span.end)?.strip_prefix('.') != Some(key) {
        return None;
    }
    let from = |root: &str| {
        let start = miss.target_span.as_ref().map_or(dot, |span| span.start);
        let is_placed = miss.target_span.is_some() || miss.from_dot || miss.is_in_item;
        (format!("did you mean `{root}.{key}`?"), is_placed.then(|| (start..dot, root.into())))
    };
    let under =
        |holder: &str| (format!("it is under `{holder}`"), Some((dot..dot, format!(".{holder}"))));
    let reads_item = miss.follows == Some(Name::Item);
    let result = context.shapes.nodes[node.index].leaving_by(MAIN);
    if miss.is_in_dot {
        return Some((
            format!("`item` is the whole item; the element is `.`, so write `.{key}`"),
            from("").1,
        ));
    } else if miss.is_in_item {
        return Some(from("item"));
    } else if reads_item && expression.is_of_undo() && result.is_some_and(|it| lists(it, key)) {
        return Some(from("result"));
    } else if let Some(sibling) = set_beside(node, expression, key).filter(|_| reads_item) {
        let whole = from("").1.map(|(root, _)| root.start..miss.span.end);
        let help = "each binding of `set` sees the item as it came in, so repeat that one here";
        return Some((help.into(), whole.zip(operand_of(sibling))));
    } else if miss.target.is("array") {
        return of_elements(source, miss);
    } else if reads_item && key == "value" && !miss.from_dot && !miss.target.may_be("object") {
        return Some((
            "the item is the value itself".into(),
            Some((dot..miss.span.end, String::new())),
        ));
    }
    let fields = || miss.target.record().into_iter().flat_map(|record| &record.fields);
    let holders: Vec<_> = fields().filter(|(name, it)| lists(it, key) && is_id(name)).collect();
    match (&holders[..], &miss.beside) {
        ([(holder, _)], None) => return Some(under(holder)),
        ([], Some((holder, span))) => {
            let step = span.start.checked_sub(1)?..span.end;
            let is_plain = source.get(step.clone())?.starts_with('.') && step.end == dot;
            return Some((
                format!("it is beside `{holder}`"),
                is_plain.then(|| (step, String::new())),
            ));
        }
        ([(holder, _), ..], _) => return Some((under(holder).0, None)),
        ([], None) => {}
    }
    let is_vague = |shape: &Shape| shape.record().is_none() && shape.type_names().count() > 4;
    // Where results and error records are mixed, only some have a holder.
    let is_mixed = lists(&miss.target, "error") && fields().count() > 2;
    let vague =
        fields().find(|(name, it)| HOLDERS.contains(&name.as_str()) && is_vague(it) && !is_mixed);
    let is_root = matches!(miss.follows, Some(Name::Item | Name::Trigger));
    let mut is_earlier_vague = false;
    // A key of a join is read of one side's item.
    let may_be_earlier = is_root && !node.is("merge") && !is_predicate(context, node, miss);
    let mut earlier = match may_be_earlier {
        true => earlier(context, node, key, &mut is_earlier_vague),
        false => Vec::new(),
    };
    if let [nearest, other, ..] = &earlier[..] {
        return Some((format!("did you mean `{nearest}.{key}` or `{other}.{key}`?"), None));
    }
    let earlier = earlier.pop();
    match (earlier, vague) {
        _ if reads_item && is_group_key(context, node, key) => {
            Some(("a group has its key as `key`".into(), Some((miss.span.clone(), "key".into()))))
        }
        // The body of a response may have it too.
        (Some(root), Some((holder, _))) if *holder == "body" => {
            Some((format!("did you mean `item.body.{key}` or `{root}.{key}`?"), None))
        }
        (Some(root), _) => Some(from(&root)),
        (None, Some(_)) if plain_name(key) == "statuscode" && lists(&miss.target, "status") => {
            Some(("did you mean `status`?".into(), Some((miss.span.clone(), "status".into()))))
        }
        // Other engines have the body itself under these.
        (None, Some((holder, _))) if matches!(key, "data" | "json" | "text" | "content") => {
            Some((format!("did you mean `{holder}`, or `{holder}.{key}`?"), None))
        }
        (None, Some((holder, _))) if *holder == "body" && is_earlier_vague => {
            Some(("it may be under `body`, or in the item of an earlier node".into(), None))
        }
        (None, Some((holder, _))) => Some((format!("it may be under `{holder}`"), under(holder).1)),
        // These are what an `aggregate` and an agent emit by default.
        (None, None) if matches!(key, "items" | "text") && fields().count() == 1 => {
            let (only, _) = fields().next().filter(|(only, _)| is_id(only))?;
            Some((did_you_mean(only), Some((miss.span.clone(), only.to_string()))))
        }
        (None, None) => {
            context.model.document["inputs"].get(key).filter(|_| is_root).map(|_| from("inputs"))
        }
    }
}

/// Whether the items are the results of a test, as of `map` in place of `select`. The fault then
/// lies where they are made.
fn is_predicate(context: &Context<'_>, node: &NodeModel, miss: &Miss) -> bool {
    let maker = context.model.maker_of(&Name::Item, node.index);
    miss.target.is("boolean") && maker.is_some_and(|at| context.model.nodes[at].needs.is_empty())
}

/// The binding of another key of the `set` that an expression is in.
fn set_beside<'a>(node: &'a NodeModel, expression: &Expression, key: &str) -> Option<&'a str> {
    let [_, set, own, ..] = &expression.path.0[..] else { return None };
    let is_other = *set == "set".into() && *own != key.into();
    node.value["config"]["set"][key].as_str().filter(|_| is_other)
}

/// The call before a node whose result is the list that it takes for one of its elements.
pub(super) fn unsplit_call<'a>(
    context: &Context<'a>,
    node: &NodeModel,
    miss: &Miss,
) -> Option<&'a NodeModel> {
    let is_slip = miss.follows == Some(Name::Item)
        && !miss.is_in_dot
        && lists(&miss.target.element(), &miss.key);
    let gives_it = |call: &&NodeModel| {
        let result = context.shapes.nodes[call.index].leaving_by(MAIN);
        call.tool().is_some()
            && result.is_some_and(|it| it.is("array") && lists(&it.element(), &miss.key))
    };
    is_slip.then(|| sources(context, node).into_iter().find(gives_it)).flatten()
}

/// A key of the elements of a list, which is read from the list itself.
fn of_elements(source: &str, miss: &Miss) -> Option<Relocation> {
    let key = &miss.key;
    lists(&miss.target.element(), key).then_some(())?;
    let is_piped = source.get(miss.span.end..)?.trim_start().starts_with('|');
    if matches!(miss.follows, Some(Name::Items | Name::NodeItems(_))) && !is_piped {
        let plural = miss.span.start.checked_sub(2)?..miss.span.start - 1;
        let fix = (source.get(plural.clone())? == "s").then(|| (plural, String::new()));
        return Some(("`items` is a list; the current one is `item`".into(), fix));
    }
    let before = source.get(..miss.target_span.as_ref()?.start)?.trim_end();
    let stands_alone = before == "=" || before.ends_with(['(', '|']) || before.ends_with("{{");
    let filter = source.get(miss.span.end..)?.trim_start().strip_prefix('|').map(str::trim_start);
    let takes_list = |filter: &str| {
        ["join", "add", "unique", "sort", "min", "max"].iter().any(|it| filter.starts_with(it))
    };
    let fix = (miss.span.start - 1..miss.span.end, format!(" | map(.{key})"));
    let help = format!("take it from each element with `| map(.{key})`, or pick one with `[0]`");
    Some((help, (stands_alone && filter.is_some_and(takes_list)).then_some(fix)))
}

/// The nodes that a node takes items from.
fn sources<'a>(context: &Context<'a>, node: &NodeModel) -> Vec<&'a NodeModel> {
    let model = context.model;
    let links = model.topology.items_into(node.index);
    links.take(MOST_NODES).map(|link| &model.nodes[link.from]).collect()
}

fn is_group_key(context: &Context<'_>, node: &NodeModel, key: &str) -> bool {
    let [source] = sources(context, node)[..] else { return false };
    let by = source.value["config"]["group_by"].as_str();
    by.and_then(|by| by.strip_suffix(key)).is_some_and(|rest| rest.ends_with('.'))
}

/// The paths to the earlier items that have a value of their own under the key, the nearest first.
/// `is_vague` is set if one of them may have any key.
fn earlier(
    context: &Context<'_>,
    reader: &NodeModel,
    key: &str,
    is_vague: &mut bool,
) -> Vec<String> {
    let (mut seen, mut found) = (vec![reader.index], Vec::new());
    // Each node, and whether several of its items may have become one since.
    let mut queue = VecDeque::from([(reader, false)]);
    while let Some((node, is_combined)) = queue.pop_front().filter(|_| seen.len() < MOST_NODES) {
        for source in sources(context, node) {
            if seen.contains(&source.index) {
                continue;
            }
            seen.push(source.index);
            let item = context.shapes.nodes[source.index].leaving_by(MAIN);
            *is_vague |= source.value["config"]["on"] != "schedule"
                && item.is_none_or(|it| {
                    it.may_be("object") && it.record().is_none_or(|it| it.rest == Rest::Unknown)
                });
            match made_by(context, source, key) {
                Some(_) if is_combined && source.has_role(Role::Start) => {
                    found.push("trigger".into())
                }
                // With no nearer one, it is the one that is meant, and it cannot be read here.
                Some(_) if is_combined && found.is_empty() => return found,
                Some(_) if is_combined => {}
                // The reviewer's version stands for all before it.
                Some(path) if source.item_flow() == Some(ItemFlow::Reviewed) => {
                    found.push(path);
                    continue;
                }
                Some(path) => found.push(path),
                None => {}
            }
            let combines = source.item_flow() == Some(ItemFlow::Combined)
                && source.inputs().is_some_and(|ports| ports.len() == 1)
                || source.runs_once();
            queue.push_back((source, is_combined || combines));
        }
    }
    found
}

/// The path to the item of a node, if that has the key and did not just pass it on.
fn made_by(context: &Context<'_>, node: &NodeModel, key: &str) -> Option<String> {
    let shapes = &context.shapes.nodes[node.index];
    let item = shapes.leaving_by(MAIN)?;
    if node.item_flow() == Some(ItemFlow::Reviewed) && lists(&item.field("subject"), key) {
        return Some(format!("nodes.{}.item.subject", node.id));
    }
    let only_routes =
        matches!(node.item_flow(), Some(ItemFlow::Routed | ItemFlow::Filtered | ItemFlow::Thinned));
    let config = &node.value["config"];
    let passes_on = match node.is("transform") && config["value"].as_str().is_none() {
        true => config["set"].get(key).or(config["value"].get(key)).is_none(),
        false => {
            only_routes
                || node.needs.is_empty() && shapes.input == *item && !node.has_role(Role::Start)
        }
    };
    (lists(item, key) && !passes_on).then(|| format!("nodes.{}.item", node.id))
}
