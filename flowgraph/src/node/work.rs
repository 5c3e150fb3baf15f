//! What a kind is given: its items in a run, and their shapes before one.

use crate::binding::Binding;
use crate::capability::ToolContract;
use crate::expr::Change;
use crate::schema::Misfit;
use crate::shape::Shape;
use crate::{Failure, Object, Schema, Text, Timestamp, Value};
use std::any::Any;
use std::collections::BTreeMap;

/// A tool that a flow uses, with its input schema compiled.
#[derive(Clone, Debug)]
pub struct KnownTool {
    /// What the host says of it.
    pub contract: ToolContract,
    /// The schema of its arguments, if it has a valid one.
    pub input: Option<Schema>,
    /// That schema as it holds for a flow's own arguments and a reviewer's edit.
    pub computed_input: Option<Schema>,
}

impl KnownTool {
    /// The schema of its result, if it has a valid one.
    pub fn output(&self) -> Option<Schema> {
        Schema::new(self.contract.output_schema()?).ok()
    }
}

impl From<ToolContract> for KnownTool {
    fn from(contract: ToolContract) -> Self {
        let input = contract.input_schema().and_then(|schema| Schema::new(schema).ok());
        let computed_input = input.as_ref().map(Schema::heeding_nullable);
        Self { contract, input, computed_input }
    }
}

/// The tools that a flow uses, by name.
pub type Contracts = BTreeMap<Text, KnownTool>;

/// How far a kind has come with a list.
pub type Progress = Box<dyn Any + Send + Sync>;

/// One unit of a node's work: one item, or all of them. Items are numbered within the unit.
pub trait Work {
    /// How many items the unit has.
    fn count(&self) -> usize;
    /// The item with this number.
    fn item(&self, index: usize) -> &Value;
    /// The item, moved out where nothing will need it again, so that it can be changed in place.
    fn take(&mut self, index: usize) -> Value;
    /// Whether the item came in by the port `right`.
    fn is_right(&self, index: usize) -> bool;
    /// Whether the node has `execution: once`.
    fn once(&self) -> bool;
    /// The number of the innermost loop pass; for a `loop` node, of the pass that would come next.
    fn pass(&self) -> usize;
    /// The time.
    fn now(&self) -> Timestamp;
    /// Whether the run has this change. Only the replay of what an earlier release recorded has not.
    fn has(&self, change: Change) -> bool;
    /// A tool that the flow uses, if the host has a contract for it.
    fn tool(&self, name: &str) -> Option<&KnownTool>;

    /// Evaluates a binding for one item. In `start` it may fail in order to pause. That is then called
    /// again for the unit, with nothing emitted, and gets the results so far without their cost.
    fn eval(&mut self, index: usize, binding: &Binding) -> Result<Value, Failure>;
    /// Says which keys were there, where `binding` gave null.
    fn explain_null(&self, index: usize, binding: &Binding) -> String;
    /// Whether a call goes ahead though its arguments do not fit. It does only in a dry run or a
    /// test run, where they may be made up.
    fn excuses(&mut self, misfit: &Misfit<'_>) -> bool;

    /// Emits a value that descends from all items of the unit.
    fn emit(&mut self, port: usize, value: Value) -> Result<(), Failure>;
    /// Emits a value that descends from the items `sources`.
    fn emit_from(&mut self, port: usize, value: Value, sources: &[usize]) -> Result<(), Failure>;
    /// Says that the unit's items have gone another way than `main`, as forwarding them by another
    /// port does. If all items of a node have, `main` is skipped and does not deliver an empty list.
    fn count_as_diverted(&mut self);
    /// Fails at once if the node may not emit so many more items.
    fn admit(&self, items: usize) -> Result<(), Failure>;
    /// Fails one item of a list. Gives the failure back unless `on_error` lets the others go on.
    fn fail_item(&mut self, index: usize, failure: Failure) -> Result<(), Failure>;

    /// Whether the run has computed for so long that others should have a turn.
    fn is_due_to_pause(&mut self) -> bool;
    /// Gives a failure that `start` must return at once. It is then called again for the same unit.
    fn pause(&mut self, progress: Progress) -> Failure;
    /// What the unit has paused with, if it has.
    fn take_progress(&mut self) -> Option<Progress>;

    /// Whether this node meets `key` for the first time in the run.
    fn first_sight(&mut self, key: Value) -> bool;
    /// Answers the caller that waits for the run.
    fn respond(&mut self, response: Object);
    /// What the run holds for an agent.
    fn team(&mut self) -> &mut dyn crate::kinds::Team;

    /// Passes one item on as it is.
    fn forward(&mut self, port: usize, index: usize) -> Result<(), Failure>;

    /// Passes an item on by `main` if the run owns its key, which is the one at `position` in the
    /// node's claim. `is_granted` is the claim's answer for that key.
    fn forward_claimed(
        &mut self,
        index: usize,
        position: usize,
        is_granted: bool,
    ) -> Result<(), Failure>;

    /// Passes all items of the unit on as they are.
    fn forward_all(&mut self, port: usize) -> Result<(), Failure> {
        (0..self.count()).try_for_each(|index| self.forward(port, index))
    }

    /// The items of the unit, as an array.
    fn items(&self) -> Value {
        (0..self.count()).map(|index| self.item(index)).collect()
    }
}

impl dyn Work + '_ {
    /// Emits a value on `main`. If it is an object with the key `origin`, that is taken out and has
    /// the positions of the items that it descends from.
    pub(crate) fn emit_traced(
        &mut self,
        mut value: Value,
        origin: Option<&Text>,
    ) -> Result<(), Failure> {
        let named = match (&mut value, origin) {
            (Value::Object(members), Some(key)) => members.remove(key),
            _ => None,
        };
        let Some(named) = named.filter(|it| it.as_array().is_none_or(|all| !all.is_empty())) else {
            return self.emit(super::MAIN, value);
        };
        let position =
            |it: &Value| usize::try_from(it.as_u64()?).ok().filter(|at| *at < self.count());
        let positions =
            named.as_array().map_or(std::slice::from_ref(&named), |all| all).iter().map(position);
        let mut sources = positions.collect::<Option<Vec<_>>>().ok_or_else(|| {
            let message =
                format!("an `origin` must be positions of input items, below {}", self.count());
            Failure::new("type_mismatch", message)
        })?;
        sources.sort_unstable();
        sources.dedup();
        self.emit_from(super::MAIN, value, &sources)
    }

    /// Computes something for each item of a list, and leaves out the items that fail. It may
    /// [pause](Work::pause), so it comes before all else in `start`.
    pub(crate) fn each<T: Send + Sync + 'static>(
        &mut self,
        mut compute: impl FnMut(&mut Self, usize) -> Result<T, Failure>,
    ) -> Result<Vec<(usize, T)>, Failure> {
        let (first, mut results) = match self.take_progress().map(|it| it.downcast()) {
            Some(Ok(progress)) => *progress,
            _ => (0, Vec::<(usize, T)>::with_capacity(self.count())),
        };
        for index in first..self.count() {
            if index > first && self.is_due_to_pause() {
                return Err(self.pause(Box::new((index, results))));
            }
            match compute(self, index) {
                Ok(result) => results.push((index, result)),
                Err(failure) => self.fail_item(index, failure)?,
            }
        }
        Ok(results)
    }
}

/// What is known before a run of a node's input and bindings.
pub trait Shapes {
    /// The input items: all, or with `Some(true)` those on the right and with `Some(false)` the others.
    fn side(&self, right: Option<bool>) -> Shape;
    /// What a binding of the node gives.
    fn of(&self, binding: &Binding) -> Shape;
    /// What the node's tool or sub-flow gives.
    fn result(&self) -> Shape;
    /// Whether the node is its flow's planner.
    fn is_planner(&self) -> bool;

    /// All input items.
    fn input(&self) -> Shape {
        self.side(None)
    }

    /// The input items for which a test of the node has this outcome.
    fn tested(&self, _test: &Binding, _outcome: bool) -> Shape {
        self.input()
    }

    /// Whether the node is known to be delivered an empty list at times.
    fn may_get_no_items(&self) -> bool {
        false
    }

    /// What the node's sub-flow gives for its items and these inputs.
    fn result_for(&self, _inputs: Shape) -> Shape {
        self.result()
    }
}
