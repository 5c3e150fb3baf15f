//! Where n8n's order of execution can give other results than ours.

use super::structure::{Loop, Structure};
use super::workflow::{Role, Source, Workflow};
use crate::draft::{Draft, ORDER};
use std::collections::BTreeSet;

const WHOLE_LIST: [&str; 10] = [
    "aggregate",
    "sort",
    "limit",
    "removeDuplicates",
    "summarize",
    "itemLists",
    "compareDatasets",
    "merge",
    "splitInBatches",
    "function",
];

/// What an expression or code reads of its node's list.
const POSITIONS: [&str; 7] =
    ["$input.all", "$input.first", "$input.last", "$itemIndex", "$runIndex", "$node[", "$items("];

fn sees_all_items(node: &Source) -> bool {
    let (parameters, kind) = (&node.value["parameters"], node.kind.as_str());
    let is_each =
        parameters["mode"].as_str().is_some_and(|mode| mode.to_lowercase().contains("each"));
    let runs_once =
        matches!(kind, "code" | "executeWorkflow") && !is_each || node.value["executeOnce"] == true;
    let written = parameters.to_string();
    !node.is_disabled()
        && (runs_once
            || WHOLE_LIST.contains(&kind)
            || POSITIONS.iter().any(|it| written.contains(it)))
}

/// `listed` has the nodes whose whole list another reads.
pub(super) fn warn(
    workflow: &Workflow,
    structure: &Structure,
    listed: &BTreeSet<usize>,
    draft: &mut Draft,
) {
    let nodes = &workflow.nodes;
    // By node, the first at or after it that works on its whole list.
    let mut affected = vec![None; nodes.len()];
    for &at in structure.order.iter().rev() {
        let mut next = structure.out_of[at].iter().filter(|wire| wire.role == Role::Forward);
        affected[at] = (listed.contains(&at) || sees_all_items(&nodes[at]))
            .then_some(at)
            .or_else(|| next.find_map(|wire| affected[wire.to]));
    }
    for &at in structure.order.iter().filter(|at| structure.live[**at]) {
        let (node, entries) = (
            &nodes[at],
            Vec::from_iter(structure.entries(at).filter(|wire| structure.live[wire.from])),
        );
        let mut warn = |message: String| draft.warn(ORDER, &node.id, "", message);
        let joins = entries.windows(2).any(|pair| {
            pair[0].input == pair[1].input && !pair.iter().any(|wire| nodes[wire.from].is_trigger())
        });
        if let Some(list) = affected[at].filter(|_| joins) {
            warn(format!(
                "n8n runs this node once for each connection that brings items, and here it runs once on all of them; that can change what `{}` gives",
                nodes[list].name
            ));
        }
        let pulls = node.kind == "merge"
            && node.version < 2.1
            && workflow.value["settings"]["executionOrder"] != "v1";
        let branches = |other: usize| {
            matches!(nodes[other].kind.as_str(), "if" | "switch" | "filter")
                && structure.precedes(other, at)
        };
        if pulls && (0..nodes.len()).any(branches) {
            warn("without `executionOrder: v1`, n8n runs the nodes before this merge even on a branch that got no items; here they are skipped".into());
        }
        if let Some(Loop::Batches(head)) = structure.loops[at].last().copied().filter(|_| {
            matches!(
                node.kind.as_str(),
                "if" | "filter" | "switch" | "splitOut" | "itemLists" | "removeDuplicates"
            )
        }) {
            let returning = structure.out_of[at]
                .iter()
                .filter(|wire| wire.to == head || structure.feeds_back(wire.to, head));
            let outputs: BTreeSet<_> = returning.map(|wire| wire.output).collect();
            if outputs.len() == 1 {
                warn(format!(
                    "n8n ends the loop of `{}` at the first batch of which nothing comes back; here the other batches still run",
                    nodes[head].name
                ));
            }
        }
    }
    let ends = structure.order.iter().filter(|at| {
        structure.live[**at] && nodes[**at].parent.is_none() && structure.out_of[**at].is_empty()
    });
    if let Some(start) =
        nodes.iter().find(|node| node.kind == "executeWorkflowTrigger").filter(|_| ends.count() > 1)
    {
        draft.warn(ORDER, &start.id, "", "n8n returns the items of the last node that ran; here a sub-flow returns those of every node at an end");
    }
}
