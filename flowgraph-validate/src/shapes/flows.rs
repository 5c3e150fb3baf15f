//! The order in which a flow and its sub-flows are inferred.
//!
//! A stored flow has many users, so it knows nothing of them. An inline one is inferred when its node
//! is visited, from what that gives it.

use super::Inferred;
use super::rounds::Rounds;
use crate::model::Model;
use crate::validator::Validator;
use flowgraph::node::Shape;
use std::cell::RefCell;

/// A flow in loops is inferred anew only so often, and then from unknown items.
const MOST_TIMES: usize = 8;

/// What a flow gets from the node that runs it.
#[derive(Clone, PartialEq)]
pub(super) struct Given {
    pub(super) items: Shape,
    pub(super) inputs: Shape,
    /// As [`NodeShapes::tested`](super::NodeShapes::tested) of that node.
    pub(super) tested: bool,
}

impl Given {
    fn unknown() -> Self {
        Self { items: Shape::unknown(), inputs: Shape::unknown(), tested: false }
    }
}

#[derive(Default)]
struct Slot {
    inferred: Inferred,
    given: Option<Given>,
    times: usize,
}

pub(super) struct Flows<'a> {
    models: &'a [Model],
    pub(super) validator: &'a Validator,
    slots: RefCell<Vec<Slot>>,
}

/// By flow.
pub(crate) fn infer(models: &[Model], validator: &Validator) -> Vec<Inferred> {
    let slots = RefCell::new(models.iter().map(|_| Slot::default()).collect());
    let flows = Flows { models, validator, slots };
    // A sub-flow comes after the flow that names it.
    for index in (0..models.len()).rev().filter(|index| !flows.is_inline(*index)) {
        flows.infer(index, Given::unknown());
    }
    for index in 0..models.len() {
        let is_left_out = flows.slots.borrow()[index].given.is_none();
        if is_left_out {
            flows.infer(index, Given::unknown());
        }
    }
    flows.slots.into_inner().into_iter().map(|slot| slot.inferred).collect()
}

impl Flows<'_> {
    fn is_inline(&self, index: usize) -> bool {
        self.models[index].origin.as_ref().is_some_and(|origin| origin.id.is_none())
    }

    fn infer(&self, index: usize, given: Given) {
        let times = self.slots.borrow()[index].times;
        let given = if times < MOST_TIMES { given } else { Given::unknown() };
        if self.slots.borrow()[index].given.as_ref() != Some(&given) {
            let inferred = Rounds::new(&self.models[index], self, &given).run();
            self.slots.borrow_mut()[index] =
                Slot { inferred, given: Some(given), times: times + 1 };
        }
    }

    /// The output of a sub-flow that is given this.
    pub(super) fn output(&self, index: usize, given: Given) -> Shape {
        if self.is_inline(index) {
            self.infer(index, given);
        }
        self.slots.borrow()[index].inferred.output.clone().unwrap_or_else(Shape::unknown)
    }
}
