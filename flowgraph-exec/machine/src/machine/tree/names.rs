//! What the names in a binding stand for.

use super::flow_run::FlowRun;
use super::node_context::{NodeContext, Surroundings};
use super::node_run::NodeRun;
use super::pass::Pass;
use crate::machine::State;
use crate::machine::recall::Recall;
use crate::plan::lineage::Ancestor;
use flowgraph::node::{Environment, Name, Program, Scope};
use flowgraph::{Array, Failure, Value};

/// The names of a binding, for one item.
pub(super) struct Names<'a> {
    pub(super) around: &'a Surroundings<'a>,
    pub(super) flow_run: &'a FlowRun,
    pub(super) node_run: &'a NodeRun,
    pub(super) environment: &'a Environment,
    pub(super) recall: &'a Recall,
    /// The item's place in the node's input.
    pub(super) index: usize,
}

impl Names<'_> {
    fn ancestor(&self, slot: Option<u32>, node: &str) -> Result<Value, Failure> {
        let lineage = &self.node_run.input.items[self.index].lineage;
        match slot.map_or(Ancestor::None, |slot| lineage.get(slot, self.around.plan.height)) {
            Ancestor::None => Ok(Value::Null),
            Ancestor::One(value) => Ok(value.clone()),
            Ancestor::Several => {
                let message = format!(
                    "this item descends from several items of `{node}`; read `nodes.{node}.items`"
                );
                Err(Failure::new("ambiguous_item", message))
            }
        }
    }

    fn kept(&self, (outwards, kept): (usize, usize)) -> Option<Array> {
        let passes = self.around.passes;
        let outer = |pass: &&Pass| pass.owner.map(|(_, outer)| &passes[outer]);
        std::iter::successors(Some(&passes[self.node_run.pass]), outer).nth(outwards)?.kept[kept]
            .as_deref()
            .cloned()
    }
}

impl NodeContext<'_> {
    /// The names for the item at this place of the node's input.
    #[inline]
    pub(super) fn names(&self, index: usize) -> Names<'_> {
        Names {
            around: &self.around,
            flow_run: self.flow_run,
            node_run: self.node_run,
            environment: &self.shared.environment,
            recall: &self.shared.pace.recall,
            index,
        }
    }

    /// What a name stands for at the unit's first item.
    pub(super) fn look_up(&self, name: &Name) -> Result<Value, Failure> {
        let range = self.node_run.range(self.unit);
        if range.is_empty() { Ok(Value::Null) } else { self.names(range.start).lookup(name) }
    }
}

impl Scope for Names<'_> {
    fn item(&self) -> &Value {
        &self.node_run.input.items[self.index].value
    }

    fn environment(&self) -> Option<&Environment> {
        Some(self.environment)
    }

    fn recall(&self, program: &Program) -> Option<Result<Value, Failure>> {
        self.recall.recall(program, self.index, self.environment)
    }

    fn remember(&self, program: &Program, result: &Value) {
        self.recall.remember(program, self.index, result);
    }

    fn lookup(&self, name: &Name) -> Result<Value, Failure> {
        if let Some(captured) = &self.flow_run.captured
            && let Some((_, value)) = captured.iter().find(|(known, _)| known == name)
        {
            return value.clone();
        }
        let Surroundings { plan, node, setup, began, .. } = self.around;
        let read = |id| node.reads.get::<str>(id).copied().unwrap_or_default();
        Ok(match name {
            Name::Item => self.item().clone(),
            Name::Items => Value::clone(&self.node_run.items),
            Name::Index => {
                self.node_run.sides.get(self.index).map_or(self.index, |(_, index)| *index).into()
            }
            Name::Inputs => self.flow_run.inputs.clone().into(),
            Name::Trigger => match &self.flow_run.only_item {
                Some(item) => Value::clone(item),
                None => self.ancestor(plan.trigger_slot, &plan.nodes[self.flow_run.trigger].id)?,
            },
            Name::Pass => self.around.pass(self.node_run).into(),
            Name::Run => State::run_value(setup, plan),
            Name::Now => (began.as_micros() as f64 / 1e6).into(),
            Name::Args => self.flow_run.briefing.tested_args.clone(),
            Name::Result => Value::Null,
            Name::NodeItem(id) => self.ancestor(read(id).slot, id)?,
            Name::NodeItems(id) => {
                read(id).items.and_then(|at| self.kept(at)).unwrap_or_default().into()
            }
        })
    }
}
