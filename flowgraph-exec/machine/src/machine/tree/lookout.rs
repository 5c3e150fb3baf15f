//! Takes what the bindings of one item could read, as a replay passes it.

use super::names::Names;
use super::node_context::NodeContext;
use crate::machine::recall::Recall;
use crate::machine::{Machine, NodeRunId, State};
use crate::plan::Compiled;
use flowgraph::node::Name;
use flowgraph::{Sample, Text, Timestamp};

pub(crate) struct Lookout {
    /// The address of a node; for a loop it may end in the number of a pass.
    step: Text,
    item: usize,
    seen: Option<Sample>,
    /// Whether work on that item has begun, and has given `now` its value.
    is_final: bool,
}

impl Machine {
    /// Starts to look for the input item with this number at a step.
    pub fn look_out_for(&mut self, step: Text, item: usize) {
        let lookout = Lookout { step, item, seen: None, is_final: false };
        self.state.shared.inspection.lookout = Some(Box::new(lookout));
    }

    /// What [`Self::look_out_for`] has found.
    pub fn sample(&self) -> Option<&Sample> {
        self.state.shared.inspection.lookout.as_ref()?.seen.as_ref()
    }
}

impl State {
    /// A unit of work starts. The item may never get its turn, so any unit of its step will do at first.
    #[cold]
    pub(super) fn look_out(&mut self, flow: &Compiled, id: NodeRunId, unit: usize, now: Timestamp) {
        let Some(mut lookout) = self.shared.inspection.lookout.take() else { return };
        let node_run = &self.node_runs[id];
        let is_own_unit = node_run.range(unit).contains(&lookout.item);
        let is_wanted = !lookout.is_final && (is_own_unit || lookout.seen.is_none());
        if is_wanted
            && lookout.item < node_run.input.items.len()
            && self.is_step(flow, id, &lookout.step)
        {
            lookout.seen = Some(self.unit(flow, id, unit, now).sample(lookout.item));
            lookout.is_final = is_own_unit;
        }
        self.shared.inspection.lookout = Some(lookout);
    }

    fn is_step(&self, flow: &Compiled, id: NodeRunId, step: &str) -> bool {
        let node_run = &self.node_runs[id];
        let address = self.address(node_run.pass, flow.node(node_run.site));
        let pass = node_run.looping.as_ref().map(|looping| looping.started);
        address == step || pass.is_some_and(|pass| format!("{address}.{pass}") == step)
    }
}

impl NodeContext<'_> {
    fn sample(&self, index: usize) -> Sample {
        let scope = Names { recall: &Recall::default(), ..self.names(index) };
        let own = [
            Name::Items,
            Name::Index,
            Name::Inputs,
            Name::Trigger,
            Name::Pass,
            Name::Run,
            Name::Now,
        ];
        let upstream = self.around.node.reads.iter().flat_map(|(id, read)| {
            let item = read.slot.map(|_| Name::NodeItem(id.clone()));
            item.into_iter().chain(read.items.map(|_| Name::NodeItems(id.clone())))
        });
        Sample::of_run(&scope, own.into_iter().chain(upstream))
    }
}
