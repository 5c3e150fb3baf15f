//! What a node's expressions give, and what its kind is told of them.

use super::NodeShapes;
use super::flows::Given;
use super::rounds::Rounds;
use crate::model::{Input, NodeModel};
use flowgraph::node::{Binding, Expression, Inference, MAIN, Name, Path, Segment, Shape, Shapes};
use std::cell::Cell;

pub(super) struct View<'a, 'b> {
    rounds: &'b Rounds<'a>,
    node: &'a NodeModel,
    pub(super) shapes: NodeShapes,
    /// Set when the kind asks for the items of an outcome that no item has.
    pub(super) has_found_no_item: Cell<bool>,
}

impl<'a, 'b> View<'a, 'b> {
    /// Infers the expressions of a node. `shapes` has what is known of its input.
    pub(super) fn new(rounds: &'b Rounds<'a>, node: &'a NodeModel, shapes: NodeShapes) -> Self {
        let mut view = Self { rounds, node, shapes, has_found_no_item: Cell::new(false) };
        let takes_first_match = node.kind.as_ref().is_some_and(|kind| kind.takes_first_match());
        let mut unmatched: Option<Shape> = None;
        for expression in &node.expressions {
            let side = ["left_key", "right_key"].iter().position(
                |key| matches!(expression.path.0.get(1), Some(Segment::Key(own)) if own == key),
            );
            let item = unmatched.clone().unwrap_or_else(|| view.side(side.map(|side| side == 1)));
            let inferred = expression.infer(&|name| match name {
                Name::Item => item.clone(),
                Name::Args => view.arguments(expression),
                Name::Result => view.result_of_write(),
                name => rounds.name(node.index, view.shapes.tested_keys.as_deref(), name),
            });
            if let Some([when_false, _]) =
                inferred.outcomes.as_deref().filter(|_| takes_first_match)
            {
                unmatched = Some(if when_false.is_empty() { item } else { when_false.clone() });
            }
            view.shapes.expressions.push(inferred);
        }
        view
    }

    fn inferred(&self, expression: &Expression) -> Option<&Inference> {
        self.shapes.expressions.get(self.node.expression_at(&expression.path)?)
    }

    /// The `args` that the test of a grant reads.
    fn arguments(&self, test: &Expression) -> Shape {
        let (steps, catalog) = (&test.path.0, &self.rounds.flows.validator.catalog);
        let grant = Path(steps[..steps.len().saturating_sub(1)].to_vec()).find(&self.node.value);
        let contract = grant["tool"].as_str().and_then(|tool| catalog.as_ref()?.get(tool));
        contract.and_then(|it| it.input_schema()).map_or_else(Shape::unknown, Shape::of_schema)
    }

    /// The `result` that the node's `undo` reads.
    fn result_of_write(&self) -> Shape {
        match &self.node.kind {
            Some(kind) if self.node.value["kind"] == "http_request" => kind.shape(self, MAIN),
            _ => self.result(),
        }
    }
}

impl Shapes for View<'_, '_> {
    fn side(&self, right: Option<bool>) -> Shape {
        let side = |right| {
            self.rounds.arriving(self.node.index, |link| (link.input == Input::Right) == right)
        };
        right.map_or_else(|| self.shapes.input.clone(), side)
    }

    fn of(&self, binding: &Binding) -> Shape {
        binding.shape(&|expression| {
            self.inferred(expression).map_or_else(Shape::unknown, |it| it.shape.clone())
        })
    }

    fn is_planner(&self) -> bool {
        self.node.setup.as_ref().is_some_and(|setup| setup.is_planner)
    }

    fn result(&self) -> Shape {
        let Rounds { flows, tools, .. } = self.rounds;
        let of_tool = |tool| {
            let schema = flows.validator.catalog.as_ref()?.get(tool)?.output_schema()?;
            Some(tools.borrow_mut().entry(tool).or_insert_with(|| Shape::of_schema(schema)).clone())
        };
        self.node.tool().and_then(of_tool).unwrap_or_else(Shape::unknown)
    }

    fn tested(&self, test: &Binding, outcome: bool) -> Shape {
        let Binding::Expression(test) = test else { return self.input() };
        // A test of a whole list asks only its first item.
        let asks_one = self.node.is_loop() || self.node.runs_once();
        let outcomes = self.inferred(test).and_then(|it| it.outcomes.as_deref());
        let items = outcomes.map(|both| &both[usize::from(outcome)]);
        self.has_found_no_item.set(items.is_some_and(Shape::is_empty));
        match items {
            Some(items) if !asks_one && !items.is_empty() => items.clone(),
            // What lies behind a route that no item takes is checked all the same.
            _ => test.programs().fold(self.input(), |items, (_, it)| items.behind(&it.tested())),
        }
    }

    fn may_get_no_items(&self) -> bool {
        self.shapes.may_get_no_items
    }

    fn result_for(&self, inputs: Shape) -> Shape {
        let given = Given { items: self.input(), inputs, tested: self.shapes.tested };
        self.node.child.map_or_else(Shape::unknown, |child| self.rounds.flows.output(child, given))
    }
}
