//! The rounds over the nodes of one flow.

use super::flows::{Flows, Given};
use super::view::View;
use super::{Inferred, NodeShapes, tests_shape};
use crate::model::{Input, Link, Model, NodeModel};
use flowgraph::node::{BODY, DONE, Format, ItemFlow, MAIN, Name, Rest, Role, Shape, Shapes};
use flowgraph::node::{Tested, Unit};
use flowgraph::{Text, Value};
use std::cell::RefCell;
use std::sync::Arc;

const ROUNDS: usize = 6;

pub(super) struct Rounds<'a> {
    model: &'a Model,
    pub(super) flows: &'a Flows<'a>,
    given: &'a Given,
    nodes: Vec<NodeShapes>,
    doubtful: Vec<bool>,
    inputs: Shape,
    trigger: Shape,
    /// What a node that has not been visited yet counts as.
    later: Shape,
    /// The result of each tool.
    pub(super) tools: RefCell<foldhash::HashMap<&'a str, Shape>>,
}

/// What a declared input is, in a flow that is given these.
fn input(name: &Text, declared: &Value, given: &Shape) -> Shape {
    let default = declared.get("default");
    let or_default = |shape: Shape| shape.or(&default.map(Shape::constant).unwrap_or_default());
    let passed = given.record().filter(|record| record.rest == Rest::Closed);
    let shape = match (declared.get("schema"), passed.map(|record| record.fields.get(name))) {
        (Some(schema), _) => or_default(Shape::of_schema(schema)),
        (None, Some(Some(passed))) if passed.may_be("null") => or_default(passed.clone()),
        (None, Some(Some(passed))) => passed.clone(),
        (None, Some(None)) => default.map_or_else(Shape::unknown, Shape::constant),
        // Whoever starts the flow will most likely give a value like the default.
        (None, None) => match default.filter(|it| it.depth() == 0 && !it.is_null()) {
            Some(default) => return Shape::of_value(default).named(name).opened(),
            None => Shape::unknown(),
        },
    };
    shape.named(name)
}

/// The items that a trigger starts with.
fn starting(node: &NodeModel, given: &Given) -> Shape {
    let declared = node.kind.as_ref().and_then(|kind| Some(kind.start_schema()?.as_value()));
    let schema = declared.or(node.value["config"].get("schema"));
    schema.map_or_else(|| given.items.clone(), Shape::of_schema)
}

impl<'a> Rounds<'a> {
    pub(super) fn new(model: &'a Model, flows: &'a Flows<'a>, given: &'a Given) -> Self {
        let inputs = model.document["inputs"].members();
        let inputs = inputs.map(|(name, declared)| (name, input(name, declared, &given.inputs)));
        let triggers = model.nodes.iter().filter(|node| node.has_role(Role::Start));
        let mut triggers = triggers.map(|node| starting(node, given));
        let first = triggers.next().unwrap_or_default();
        Self {
            model,
            flows,
            given,
            nodes: vec![
                NodeShapes { input: Shape::unknown(), ..NodeShapes::default() };
                model.nodes.len()
            ],
            doubtful: model.behind_broken_edges(),
            inputs: Shape::object(inputs, Rest::Unknown),
            trigger: triggers.fold(first, |all, next| all.or(&next).behind(&Tested::default())),
            later: Shape::default(),
            tools: RefCell::default(),
        }
    }

    pub(super) fn run(mut self) -> Inferred {
        let topology = &self.model.topology;
        let has_feedback = topology.is_sound() && topology.links.iter().any(|link| link.feedback);
        if !has_feedback || (0..ROUNDS).all(|_| self.round()) {
            self.later = Shape::unknown();
            self.nodes.iter_mut().for_each(|node| node.ports = None);
            self.round();
        }
        let share = |node: &NodeModel| {
            let error = node.port("error");
            let counts = |link: &Link| !link.body && (link.port != error || error.is_none());
            match topology.outgoing[node.index].iter().any(|link| counts(&topology.links[*link])) {
                _ if node.has_role(Role::End) => self.nodes[node.index].input.clone(),
                true => Shape::default(),
                false => self.emitted(node.index, |port| Some(port) != error),
            }
        };
        let in_use =
            self.model.origin.is_some().then(|| self.model.nodes.iter().map(share).collect());
        Inferred { output: in_use, nodes: self.nodes }
    }

    /// Tells whether a shape changed.
    fn round(&mut self) -> bool {
        let mut changed = false;
        for &index in &self.model.topology.order {
            let visited = self.visit(&self.model.nodes[index]);
            changed |= visited.ports != self.nodes[index].ports;
            self.nodes[index] = visited;
        }
        changed
    }

    fn emitted(&self, node: usize, wanted: impl Fn(usize) -> bool) -> Shape {
        match &self.nodes[node].ports {
            None => self.later.clone(),
            Some(_) if self.model.nodes[node].outputs.is_none() => Shape::unknown(),
            Some(ports) => ports
                .iter()
                .enumerate()
                .filter(|(port, _)| wanted(*port))
                .map(|(_, s)| s.clone())
                .collect(),
        }
    }

    pub(super) fn arriving(&self, node: usize, wanted: impl Fn(&Link) -> bool) -> Shape {
        let topology = &self.model.topology;
        if self.doubtful[node] || !topology.fed[node] {
            return Shape::unknown();
        }
        let links = topology.incoming[node].iter().map(|link| &topology.links[*link]);
        let carried = |link: &Link| {
            link.port.map_or_else(Shape::unknown, |own| self.emitted(link.from, |port| port == own))
        };
        links.filter(|link| link.input != Input::After && wanted(link)).map(carried).collect()
    }

    /// What a name other than `item`, `args` and `result` gives in a node behind these tests.
    pub(super) fn name(&self, reader: usize, tested: Option<&Tested>, name: &Name) -> Shape {
        let behind = |shape: &Shape| tested.map_or_else(|| shape.clone(), |it| shape.behind(it));
        let read = |id: &str| {
            let Some(source) = self.model.find(id) else { return Shape::unknown() };
            let inside = source == reader || self.model.topology.encloses(source, reader);
            let source = &self.model.nodes[source];
            let shape =
                self.emitted(source.index, |port| !source.is_loop() || (port == BODY) == inside);
            // The reader may lie behind just one of the ports.
            match source.outputs.as_ref().is_some_and(|ports| ports.len() > 1) {
                true => behind(&shape.behind(&Tested::default())),
                false => behind(&shape),
            }
        };
        match name {
            Name::Items => Shape::array(self.arriving(reader, |_| true)),
            Name::Index | Name::Pass => Shape::between(0, None),
            Name::Now => Shape::of_type("number")
                .with_format(Some(Format::Time(Unit::Seconds)))
                .with_fractions(),
            Name::Inputs => behind(&self.inputs),
            Name::Trigger => behind(&self.trigger),
            Name::Run => {
                let text = Shape::of_type("string");
                Shape::object(
                    [("id", text.clone()), ("flow", text.or_null()), ("request", Shape::unknown())],
                    Rest::Closed,
                )
            }
            Name::Item | Name::Args | Name::Result => Shape::unknown(),
            Name::NodeItem(id) => read(id).or_null(),
            Name::NodeItems(id) => Shape::array(read(id)),
        }
    }

    /// What is known of the way to a node.
    fn way_to(&self, index: usize) -> NodeShapes {
        let mut way = NodeShapes { tested: self.given.tested, ..NodeShapes::default() };
        for link in self.model.topology.forward_into(index) {
            let (source, before) = (&self.model.nodes[link.from], &self.nodes[link.from]);
            way.tested |= before.tested
                || sorts_by_shape(source)
                || link.port.is_some_and(|port| before.dead_ports.contains(&port));
            way.may_get_no_items |= match source.item_flow() {
                Some(ItemFlow::Filtered) => true,
                Some(ItemFlow::Split) => {
                    before.expressions.iter().any(|it| it.shape.may_be_empty())
                }
                Some(ItemFlow::Thinned) if source.value["config"]["scope"] == "flow" => true,
                Some(ItemFlow::Combined) => source.value["config"]["mode"] == "join",
                Some(ItemFlow::Mapped | ItemFlow::Thinned) => before.may_get_no_items,
                _ => false,
            };
            let tests = source.expressions.iter().zip(&before.expressions);
            let tests = tests.filter(|(_, inferred)| inferred.outcomes.is_some());
            let own = tests.flat_map(|(test, _)| test.programs()).map(|(_, it)| it.tested().into());
            for keys in before.tested_keys.iter().cloned().chain(own) {
                match &mut way.tested_keys {
                    Some(all) if *all != keys => Arc::make_mut(all).add(&keys),
                    all => *all = Some(keys),
                }
            }
        }
        way
    }

    fn visit(&self, node: &'a NodeModel) -> NodeShapes {
        let index = node.index;
        let each = node.has_role(Role::Iterate);
        let entry = self.arriving(index, |link| !link.feedback);
        let fed_back = if node.is_loop() {
            self.arriving(index, |link| link.feedback)
        } else {
            Shape::default()
        };
        let input = if each { entry.clone() } else { entry.or(&fed_back) };
        let view = View::new(self, node, NodeShapes { input, entry, ..self.way_to(index) });
        let port = |(port, name): (usize, &str)| match &node.kind {
            _ if name == "error" => view.input().error_record(),
            _ if node.is_disabled() => view.input(),
            _ if each && port == DONE => fed_back.clone(),
            None => Shape::unknown(),
            Some(_) if node.has_role(Role::Start) => starting(node, self.given),
            Some(kind) if port == MAIN && node.value["on_error"] == "continue" => {
                kind.shape_of(&view, port).or(&view.input().error_record())
            }
            Some(kind) => kind.shape_of(&view, port),
        };
        let mut dead_ports = Vec::new();
        let noted = |(at, name): (usize, &str)| {
            let shape = port((at, name));
            dead_ports.extend(view.has_found_no_item.take().then_some(at));
            shape
        };
        let ports =
            node.outputs.iter().flatten().map(AsRef::as_ref).enumerate().map(noted).collect();
        let has_sides = node.info.as_ref().is_some_and(|info| info.has_sides());
        let sides = has_sides.then(|| Box::new([false, true].map(|right| view.side(Some(right)))));
        NodeShapes { sides, dead_ports, ports: Some(ports), ..view.shapes }
    }
}

fn sorts_by_shape(node: &NodeModel) -> bool {
    matches!(node.item_flow(), Some(ItemFlow::Filtered | ItemFlow::Routed))
        && node.expressions.iter().any(|expression| tests_shape(expression))
}
