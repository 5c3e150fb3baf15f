//! Parallel branches each bring their own copy of an item to a join.

use super::Codes;
use crate::model::{Input, Link, NodeModel};
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::{ItemFlow, Path};
use std::collections::HashMap;

pub(super) const CODES: Codes = &[(
    "runs_per_branch",
    "warning",
    "A call stands behind a join of parallel branches, so it is made once for each",
)];

/// The port at which a branch began, and whether the branch has chosen among its items since.
#[derive(Clone, Copy)]
struct Branch {
    fork: (usize, Option<usize>),
    selective: bool,
}

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    if context.model.topology.incoming.iter().any(|links| links.len() > 1) {
        follow_branches(context, findings);
    }
}

fn follow_branches(context: &Context<'_>, findings: &mut Findings) {
    let (nodes, topology) = (&context.model.nodes, &context.model.topology);
    let carries = |link: &&Link| link.input != Input::After && !link.feedback;
    let mut takers = HashMap::<_, usize>::new();
    topology
        .links
        .iter()
        .filter(carries)
        .for_each(|link| *takers.entry((link.from, link.port)).or_default() += 1);
    let (mut branch, mut doubled) = (vec![None::<Branch>; nodes.len()], vec![false; nodes.len()]);
    for &index in &topology.order {
        let (node, links): (_, Vec<_>) =
            (&nodes[index], topology.forward_into(index).filter(carries).collect());
        let arriving = |link: &&Link| match (link.from, link.port) {
            fork if takers.get(&fork).is_some_and(|count| *count > 1) => {
                Some(Branch { fork, selective: false })
            }
            _ => branch[link.from].map(|own| Branch {
                selective: own.selective || selects(&nodes[link.from]),
                ..own
            }),
        };
        let (branches, mut plain) =
            (links.iter().filter_map(arriving).collect::<Vec<_>>(), HashMap::new());
        let joins = branches.iter().any(|one| {
            plain.insert(one.fork, !one.selective).is_some_and(|other| other || !one.selective)
        });
        // The parts of an item are no copy of the item that the branch began with.
        let carries_on = links.len() == 1 && node.item_flow() != Some(ItemFlow::Split);
        branch[index] = branches.first().copied().filter(|_| carries_on);
        doubled[index] = (joins || links.iter().any(|link| doubled[link.from])) && !unites(node);
        if doubled[index] && !node.needs.is_empty() {
            let finding = Diagnostic::warning(
                "runs_per_branch",
                format!("`{}` runs once for each parallel branch before it", node.id),
            )
            .with_help(
                "if the branches carry the same items, pair them in a `merge` with `mode: join`, so that each item comes once",
            );
            findings.node(node, &Path::default(), finding);
            doubled[index] = false;
        }
    }
}

fn selects(node: &NodeModel) -> bool {
    matches!(node.item_flow(), Some(ItemFlow::Filtered | ItemFlow::Routed | ItemFlow::Reviewed))
        || node.info.is_some_and(|info| !info.has_main())
}

fn unites(node: &NodeModel) -> bool {
    matches!(node.item_flow(), Some(ItemFlow::Combined | ItemFlow::Thinned))
        || node.races()
        || node.runs_once()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Validator;
    use flowgraph::{Edge, Graph, Node};

    /// Every graph of five nodes whose edges lead forward.
    #[test]
    fn the_shortcut_for_graphs_without_joins_hides_no_finding() {
        fn compare(context: &Context<'_>, _: &mut Findings) {
            let [mut short, mut general] = [Findings::default(), Findings::default()];
            check(context, &mut short);
            follow_branches(context, &mut general);
            assert_eq!(short.all.len(), general.all.len(), "{:?}", context.graph());
        }
        let (validator, mut warned) = (Validator::new().with_rule(compare), 0);
        for chosen in 0..1_u32 << 10 {
            let calls =
                (1..5).map(|at| Node::new(format!("n{at}"), "tool_call").with_config("tool", "t"));
            let start = Graph::builder().node(Node::new("n0", "trigger"));
            let pairs = (0..5).flat_map(|to| (0..to).map(move |from| (from, to))).enumerate();
            let edges = pairs.filter(|(bit, _)| chosen >> bit & 1 == 1);
            let graph = edges
                .fold(calls.fold(start, |all, it| all.node(it)), |all, (_, (a, b))| {
                    all.edge(Edge::new(format!("n{a}"), format!("n{b}")))
                });
            let report = validator.validate(&graph.build());
            warned += report.diagnostics().iter().filter(|it| it.code() == CODES[0].0).count();
        }
        assert!(warned > 0);
    }
}
