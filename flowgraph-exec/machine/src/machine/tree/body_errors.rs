//! The `on_error` of a loop holds for the nodes of its body that have none of their own.
//!
//! Under `route`, such a node emits each failure on the port [`TO_LOOP`]. When the node ends they go
//! to the loop, which delivers them on its `error` port when it ends.

use super::list::{Item, List};
use super::node_run::{Deliveries, Emitted, NodeRun};
use crate::machine::{NodeRunId, State};
use crate::plan::lineage::outside_in;
use crate::plan::{Compiled, NodePlan, Plan};
use crate::report::FailedItems;
use flowgraph::node::{BODY, Change, DONE, OnError, Semantics};
use flowgraph::object;

pub(crate) const TO_LOOP: u32 = u32::MAX;

/// The error record of one of a loop's items. It tells of the first failure of any of the item's parts.
pub(crate) struct BodyError {
    /// The passes, the node and the unit, so that which failure is first does not depend on timing.
    order: (Vec<usize>, usize, u32),
    record: Item,
}

crate::saved!(struct BodyError { order, record });

/// The `on_error` of the loop that catches the node's failures, if one does.
pub(crate) fn on_error_of_loop(
    plan: &Plan,
    node: &NodePlan,
    semantics: Semantics,
) -> Option<OnError> {
    let catcher = node.catcher.filter(|_| semantics.has(Change::FieldsHold))?;
    Some(plan.nodes[catcher].fields.on_error)
}

impl NodeRun {
    /// Adds the errors of a loop's body to what the loop delivers.
    pub(super) fn deliver_body_errors(&mut self, node: &NodePlan, ports: &mut Deliveries) {
        let (Some(looping), Some(port)) = (&mut self.looping, node.error) else { return };
        let errors = std::mem::take(&mut looping.errors);
        if errors.is_empty() {
            return;
        }
        ports.resize_with(node.ports.len(), || None);
        if errors.len() >= self.input.items.len() {
            ports[DONE].take_if(|done| done.items.is_empty());
        }
        let own = ports[port].take().into_iter().flat_map(|own| own.items);
        ports[port] = Some(errors.into_values().map(|it| it.record).chain(own).collect::<List>());
    }
}

impl State {
    /// Hands the failures of a node that has done its work to the loop `catcher`.
    pub(crate) fn hand_errors_to_loop(&mut self, flow: &Compiled, id: NodeRunId, catcher: usize) {
        let node_run = &mut self.node_runs[id];
        let Some(failed) = node_run.failed.clone() else { return };
        let (failures, emitted): (Vec<_>, Vec<_>) =
            node_run.emitted.all().drain(..).partition(|emitted| emitted.port == TO_LOOP);
        node_run.emitted.end().extend(emitted);
        let (site, own_pass) = (node_run.site, &self.passes[node_run.pass]);
        let mut passes =
            std::iter::successors(Some(own_pass), |pass| Some(&self.passes[pass.owner?.1]));
        let Some((pass, head)) = passes.find_map(|pass| {
            let (head, _) = pass.owner?;
            (self.node_runs[head].site.node == catcher).then_some((pass, head))
        }) else {
            return;
        };
        let plan = &flow.plans[site.plan];
        let entry =
            plan.regions[pass.region].entry.and_then(|kept| pass.kept[kept].as_deref().cloned());
        let entry = entry.unwrap_or_default();
        let slot = plan.nodes[catcher].ports[BODY].slot;
        let numbers: Vec<_> = outside_in(&own_pass.path).iter().map(|it| it.number).collect();
        let number = pass.path.as_ref().map_or(0, |path| path.number);
        let head = &mut self.node_runs[head];
        let Some(looping) = &mut head.looping else { return };
        for Emitted { unit, item: failure, .. } in failures {
            let own = slot.and_then(|slot| failure.lineage.place(slot, plan.height));
            let order = (numbers.clone(), site.node, unit);
            for place in own.map_or(0..entry.len(), |place| place..place + 1) {
                let Some(item) = entry[..].get(place) else { continue };
                match looping.errors.get(&(number, place)) {
                    Some(earlier) if earlier.order <= order => continue,
                    Some(_) => {}
                    None => FailedItems::add(&mut head.failed, 1, failed.first()),
                }
                let record = Item {
                    value: object! {"error" => &failure.value, "item" => item}.into(),
                    lineage: failure.lineage.clone(),
                };
                looping.errors.insert((number, place), BodyError { order: order.clone(), record });
            }
        }
    }
}
