//! The first write behind an approval must not get the same items by another way.

use super::Codes;
use crate::edit::Edit;
use crate::model::{Input, Link, Model, NodeModel, may_read_dot};
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::{ItemFlow, Path};
use std::collections::HashSet;

pub(super) const CODES: Codes = &[(
    "around_approval",
    "warning",
    "A write gets items that a person is asked about, whatever the answer is",
)];

/// How many nodes are looked at between an approval and its writes.
const MOST_NODES: usize = 64;

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let model = context.model;
    let asks = |node: &&NodeModel| node.item_flow() == Some(ItemFlow::Reviewed);
    for approval in model.nodes.iter().filter(asks).filter(|_| model.topology.is_sound()) {
        let Some(approved) = approval.port("approved") else { continue };
        let guarded = first_steps(context, approval.index, Some(approved));
        if !guarded.iter().any(|node| context.is_write(&model.nodes[*node])) {
            check_beside(context, approval, findings);
            continue;
        }
        for &node in &guarded {
            let is_approved = |link: &Link| {
                link.from == approval.index && link.port == Some(approved)
                    || guarded.contains(&link.from)
            };
            if model
                .topology
                .forward_into(node)
                .any(|it| it.input == Input::After && is_approved(it))
            {
                continue;
            }
            let others = model.topology.items_into(node).filter(|link| !is_approved(link));
            for link in others.filter(|link| passes_alone(model, link)).take(MOST_NODES) {
                let Some(write) = certain_write(context, node) else { break };
                if is_refusal(context, link, approval, write) || is_copy(model, link, approval) {
                    report(model, link, approval, write, findings);
                }
            }
        }
    }
}

/// The nodes that the items of a port reach up to their first write or their next approval.
fn first_steps(context: &Context<'_>, from: usize, port: Option<usize>) -> Vec<usize> {
    let model = context.model;
    let first = model.topology.items_out_of(from).filter(|link| link.port == port);
    let mut open: Vec<_> = first.map(|link| link.to).take(MOST_NODES).collect();
    let mut reached = Vec::new();
    while let Some(index) = open.pop().filter(|_| reached.len() < MOST_NODES) {
        let node = &model.nodes[index];
        if reached.contains(&index) || node.item_flow() == Some(ItemFlow::Reviewed) {
            continue;
        }
        reached.push(index);
        if !context.is_write(node) {
            open.extend(model.topology.items_out_of(index).map(|link| link.to).take(MOST_NODES));
        }
    }
    reached.sort_unstable();
    reached
}

/// The write that all items of a node come to, with no test on the way.
fn certain_write<'a>(context: &Context<'a>, from: usize) -> Option<&'a NodeModel> {
    let (model, mut open) = (context.model, vec![from]);
    for _ in 0..MOST_NODES {
        let node = &model.nodes[open.pop()?];
        if context.is_write(node) {
            return Some(node);
        }
        if !matches!(
            node.item_flow(),
            Some(ItemFlow::Filtered | ItemFlow::Routed | ItemFlow::Reviewed)
        ) {
            open.extend(
                model.topology.items_out_of(node.index).map(|link| link.to).take(MOST_NODES),
            );
        }
    }
    None
}

/// Whether the items of an edge go on even where they find no partner.
fn passes_alone(model: &Model, link: &Link) -> bool {
    let node = &model.nodes[link.to];
    let own = if link.input == Input::Right { "right" } else { "left" };
    let needed = node.info.map(|info| (info.needed_inputs)(&node.value["config"]));
    needed.is_some_and(|needed| needed.iter().all(|input| *input == own))
}

/// Whether the edge brings rejected items to a write that cannot tell them from the approved ones.
fn is_refusal(context: &Context<'_>, link: &Link, approval: &NodeModel, write: &NodeModel) -> bool {
    let model = context.model;
    let is_behind = |link: &&Link| link.from != approval.index;
    let marks = |node: &NodeModel| {
        let config = &node.value["config"];
        let fields = config["set"].members().chain(config["value"].members()).count();
        !node.is("transform") || fields > node.expressions.len()
    };
    let tells_apart = |node: &NodeModel| {
        let mut reads = node.expressions.iter().flat_map(|expression| expression.references());
        node.expressions.iter().any(|it| may_read_dot(it))
            || reads.any(|(_, read)| {
                model.maker_of(&read.name, node.index).is_none_or(|maker| maker == approval.index)
                    && read.keys.first().is_none_or(|(key, _)| {
                        matches!(key.as_str(), "approved" | "comment" | "by")
                    })
            })
    };
    let source = |link: &Link| &model.nodes[link.from];
    let own_steps = || model.line_to(link).take_while(is_behind).map(source);
    let shared_steps = model.line_into(write.index).take_while(is_behind).map(source);
    let exit = model.line_to(link).find(|link| link.from == approval.index);
    exit.is_some_and(|exit| exit.port == approval.port("rejected"))
        && approval.value["config"]["on_reject"] != "stop"
        && !own_steps().any(marks)
        && !own_steps().chain(shared_steps).chain([write]).any(tells_apart)
}

/// Whether the edge has branched off before the approval, so that one item can take both ways.
/// Where both ways have a test, those may well exclude each other.
fn is_copy(model: &Model, link: &Link, approval: &NodeModel) -> bool {
    let ports_before = |line: Vec<&Link>| {
        let mut is_chosen = false;
        let mut ports = HashSet::new();
        for link in line {
            ports.insert((link.from, link.port, is_chosen));
            let source = &model.nodes[link.from];
            if source.item_flow() == Some(ItemFlow::Reviewed) {
                break;
            }
            is_chosen |= source.selects() || source.item_flow() == Some(ItemFlow::Split);
        }
        ports
    };
    let asked = ports_before(model.line_into(approval.index).collect());
    ports_before(model.line_to(link).collect()).into_iter().any(|(node, port, is_chosen)| {
        asked.contains(&(node, port, false)) || !is_chosen && asked.contains(&(node, port, true))
    })
}

fn report(
    model: &Model,
    link: &Link,
    approval: &NodeModel,
    write: &NodeModel,
    findings: &mut Findings,
) {
    let (asker, source) = (&approval.id, &model.nodes[link.from]);
    let message = format!("`{}` writes even if the person at `{asker}` says no", write.id);
    let help = format!(
        "remove this edge from `{}`, so that items come only by the port `approved`",
        source.id
    );
    let finding = Diagnostic::warning("around_approval", message).with_help(help);
    let edge = &model.edges[link.edge];
    // A node that lost its last edge would add its items to the flow's output.
    let keeps_an_edge = model.topology.outgoing[link.from].len() > 1;
    // The write may be meant for both answers.
    let is_an_answer = model.line_to(link).any(|link| link.from == approval.index);
    let pairs = model.nodes[link.to].item_flow() == Some(ItemFlow::Combined);
    let removal = Edit::RemoveEdge(edge.place(), edge.edge.clone());
    findings
        .edge(edge, &Path::default(), finding)
        .edit((keeps_an_edge && !pairs && !is_an_answer).then_some(removal));
}

/// An approval that holds nothing back, while a write beside it takes the same items.
fn check_beside(context: &Context<'_>, approval: &NodeModel, findings: &mut Findings) {
    let model = context.model;
    let leaving =
        model.topology.outgoing[approval.index].iter().map(|at| &model.topology.links[*at]);
    if leaving.into_iter().any(|link| link.port == approval.port("approved")) {
        return;
    }
    let Some(entry) = model.line_into(approval.index).next() else { return };
    let beside = first_steps(context, entry.from, entry.port).into_iter();
    if let Some(write) = beside.map(|node| &model.nodes[node]).find(|node| context.is_write(node)) {
        let message = format!("`{}` does not wait for the answer at `{}`", write.id, approval.id);
        let help = format!("take its items from the port `approved` of `{}`", approval.id);
        findings.node(
            write,
            &Path::default(),
            Diagnostic::warning("around_approval", message).with_help(help),
        );
    }
}
