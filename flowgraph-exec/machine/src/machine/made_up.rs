//! Arguments that miss their tool's schema only because a dry run or a test run has made them up.

use super::Machine;
use super::tree::node_context::NodeContext;
use crate::plan::{Compiled, NodeRef};
use crate::report::Warning;
use flowgraph::capability::Effect;
use flowgraph::node::{Expression, Misfit, Name, Need, Path, UnfitPart};
use std::collections::BTreeSet;

impl Machine {
    /// Says that the results of its writes are made up. A call then goes ahead with a warning if
    /// only such a value misses its schema. No journal says so, so it is for runs that are not stored.
    pub fn excuse_made_up_values(&mut self) {
        self.state.shared.inspection.has_mocked_writes = true;
    }
}

fn is_write(flow: &Compiled, need: &Need) -> bool {
    match need {
        Need::Tool { name, .. } => {
            flow.contracts.get(name).is_none_or(|tool| tool.contract.effect() != Effect::Read)
        }
        Need::Http { writes, .. } | Need::Plugin { writes } => *writes,
        _ => false,
    }
}

/// The ids of a plan's nodes that write, or lie behind one that does. Items that cross the edge of
/// a sub-flow are not followed, and count as such if the flow has any write.
fn behind_writes(flow: &Compiled, plan: usize) -> BTreeSet<&str> {
    let writes = || flow.needs.iter().filter(|(_, _, need)| is_write(flow, need));
    let mut due: Vec<_> = writes().filter(|it| it.0 == plan).map(|it| it.1.as_str()).collect();
    if writes().next().is_some() {
        let nodes = flow.plans[plan].nodes.iter();
        due.extend(nodes.filter(|it| plan != 0 || it.child.is_some()).map(|it| it.id.as_str()));
    }
    let edges = flow.plans[plan].graph.edges().filter(|edge| edge.target_port() != "after");
    let edges: BTreeSet<_> =
        edges.map(|it| (it.source().to_owned(), it.target().to_owned())).collect();
    let ids: BTreeSet<_> = flow.plans[plan].nodes.iter().map(|it| it.id.as_str()).collect();
    let mut found = BTreeSet::new();
    while let Some(id) = due.pop() {
        if found.insert(id) {
            let leaving = edges.range((id.to_owned(), String::new())..).take_while(|it| it.0 == id);
            due.extend(leaving.filter_map(|it| ids.get(it.1.as_str()).copied()));
        }
    }
    found
}

/// Whether each argument that does not fit has the right type, and is computed from a write's result.
fn is_made_up(flow: &Compiled, site: NodeRef, misfit: &Misfit<'_>) -> bool {
    let (behind, id) = (behind_writes(flow, site.plan), &flow.node(site).id);
    let has_made_up_items = flow.plans[site.plan].graph.edges().any(|edge| {
        *id == edge.target() && edge.target_port() != "after" && behind.contains(edge.source())
    });
    let reads = |expression: &Expression| {
        let is_of_write = |name: &Name| match name {
            Name::Item | Name::Items => has_made_up_items,
            Name::NodeItem(id) | Name::NodeItems(id) => behind.contains(id.as_str()),
            Name::Inputs | Name::Trigger => site.plan != 0 && has_made_up_items,
            name => *name == Name::Result,
        };
        let mut dot_keys = expression.programs().map(|(_, program)| program.keys_of_dot());
        expression.references().any(|(_, reference)| is_of_write(&reference.name))
            || has_made_up_items && dot_keys.any(|keys| keys.is_none_or(|it| !it.is_empty()))
    };
    misfit.parts().iter().all(|UnfitPart { path, has_wrong_type, .. }| {
        !has_wrong_type && misfit.binding.at(&path.0).expressions().into_iter().any(reads)
    })
}

impl NodeContext<'_> {
    pub(super) fn is_excused(&mut self, misfit: &Misfit<'_>) -> bool {
        let (site, inspection) = (self.node_run.site, &mut self.shared.inspection);
        if let Some(probe) = &mut inspection.probe {
            return probe.excuses(site, misfit);
        } else if !inspection.has_mocked_writes || !is_made_up(self.around.flow, site, misfit) {
            return false;
        }
        self.shared.warnings.once(site, Path::of("invalid_arguments"), || {
            let failure = misfit.failure();
            let message =
                format!("a value from a mocked write does not fit: {}", failure.message());
            Warning::new(&self.around.node.id, &failure.with_message(message))
        });
        true
    }
}
