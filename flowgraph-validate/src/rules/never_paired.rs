//! An item takes one side of a test, so a merge that pairs the two sides finds no partner for it.

use super::Codes;
use crate::edit::Edit;
use crate::model::{Count, Link, Model, NodeModel};
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::Path;

pub(super) const CODES: Codes =
    &[("never_paired", "warning", "A `merge` pairs two branches of which an item takes only one")];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let model = context.model;
    let needs_both = |node: &&NodeModel| {
        node.info.is_some_and(|info| (info.needed_inputs)(&node.value["config"]).len() == 2)
    };
    for merge in model.nodes.iter().filter(needs_both).filter(|_| model.topology.is_sound()) {
        let [left, right] = model.topology.items_into(merge.index).collect::<Vec<_>>()[..] else {
            continue;
        };
        let Some(fork) = fork_of(model, left, right).filter(|_| left.input != right.input) else {
            continue;
        };
        // The two parts of a list can be paired.
        let mode = &merge.value["config"]["mode"];
        let is_certain = model.counts().input[fork.index] == Count::AtMostOne
            || model.counts().input[fork.index] == Count::Unknown
                && !model.line_into(fork.index).any(|it| model.nodes[it.from].is("code"));
        if *mode != "zip" && model.counts().input[fork.index] != Count::AtMostOne {
            continue;
        }
        let message = format!(
            "an item takes only one way out of `{}`, and is dropped here unless another takes the other",
            fork.id
        );
        let finding = Diagnostic::warning("never_paired", message)
            .with_help("to bring the ways together, use `mode: append` and lead both to `main`");
        let to_main =
            |link: &Link| Edit::Set(model.edges[link.edge].place().join("to_port"), "main".into());
        let finding = findings.node(merge, &Path::of("config").join("mode"), finding);
        if *mode != "join" && is_certain {
            finding.set(Some("append")).edit([left, right].map(to_main));
        }
    }
}

/// The node that the two edges' items have left by different ports.
fn fork_of<'a>(model: &'a Model, left: &Link, right: &Link) -> Option<&'a NodeModel> {
    let shared = |one: &Link| {
        model
            .line_to(right)
            .find(|other| other.from == one.from)
            .map(|other| (one.from, one.port != other.port))
    };
    let (fork, differ) = model.line_to(left).find_map(shared)?;
    let fork = &model.nodes[fork];
    (differ && !fork.is_loop() && fork.value["config"]["match"] != "all").then_some(fork)
}
