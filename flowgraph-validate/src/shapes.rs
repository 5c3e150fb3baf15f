//! The shape of the items on every edge.
//!
//! Nodes are visited in topological order. Feedback makes that a fixed point: rounds go on until no
//! shape changes, and if that takes too long, all that is fed back counts as unknown.

use crate::model::{Input, Link, Model, NodeModel};
use crate::validator::Validator;
use flowgraph::node::{
    BODY, Binding, DONE, Expression, ItemFlow, MAIN, Miss, Name, Path, Rest, Role, Segment, Shape,
    Shapes,
};
use flowgraph::{Severity, Value};
use smallvec::SmallVec;

const ROUNDS: usize = 6;

#[derive(Debug, Default)]
pub(crate) struct Inferred {
    pub(crate) nodes: Vec<NodeShapes>,
    /// The graph's output.
    output: Option<Shape>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct NodeShapes {
    pub(crate) input: Shape,
    /// The left and the right input, if its kind can have two.
    sides: Option<Box<[Shape; 2]>>,
    /// The input that is not feedback.
    pub(crate) entry: Shape,
    /// Whether it lies behind a node that filters or routes by keys or types.
    pub(crate) tested: bool,
    /// By port; `None` until the node has been visited.
    ports: Option<SmallVec<[Shape; 1]>>,
    /// By expression of the node: what it gives, and what it misses.
    pub(crate) expressions: SmallVec<[(Shape, Vec<Miss>); 1]>,
}

/// By flow. A sub-flow comes after the flow that names it, so it is inferred first.
pub(crate) fn infer(flows: &[Model], validator: &Validator) -> Vec<Inferred> {
    let mut all: Vec<_> = flows.iter().map(|_| Inferred::default()).collect();
    for (index, model) in flows.iter().enumerate().rev() {
        all[index] = Inference::new(model, validator, &all).run();
    }
    all
}

struct Inference<'a> {
    model: &'a Model,
    validator: &'a Validator,
    flows: &'a [Inferred],
    nodes: Vec<NodeShapes>,
    doubtful: Vec<bool>,
    inputs: Shape,
    trigger: Shape,
    /// What a node that has not been visited yet counts as.
    later: Shape,
    tools: std::cell::RefCell<foldhash::HashMap<&'a str, Shape>>,
}

impl<'a> Inference<'a> {
    fn new(model: &'a Model, validator: &'a Validator, flows: &'a [Inferred]) -> Self {
        let input = |input: &Value| {
            let default = input.get("default").map(Shape::of_value).unwrap_or_default();
            input
                .get("schema")
                .map_or_else(Shape::unknown, |schema| Shape::of_schema(schema).or(&default))
        };
        let inputs =
            model.document["inputs"].members().map(|(name, declared)| (name, input(declared)));
        let triggers = model.nodes.iter().filter(|node| node.has_role(Role::Start));
        let schema = |node: &NodeModel| {
            node.value["config"].get("schema").map_or_else(Shape::unknown, Shape::of_schema)
        };
        Self {
            model,
            validator,
            flows,
            nodes: vec![
                NodeShapes { input: Shape::unknown(), ..NodeShapes::default() };
                model.nodes.len()
            ],
            doubtful: model.behind_broken_edges(),
            inputs: Shape::object(inputs, Rest::Unknown),
            trigger: triggers.map(schema).collect(),
            later: Shape::default(),
            tools: Default::default(),
        }
    }

    fn run(mut self) -> Inferred {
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

    fn arriving(&self, node: usize, wanted: impl Fn(&Link) -> bool) -> Shape {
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

    fn name(&self, reader: usize, item: &Shape, name: &Name) -> Shape {
        let read = |id: &str| {
            let Some(source) = self.model.find(id) else { return Shape::unknown() };
            let inside = source == reader || self.model.topology.encloses(source, reader);
            self.emitted(source, |port| {
                !self.model.nodes[source].is_loop() || (port == BODY) == inside
            })
        };
        match name {
            Name::Item => item.clone(),
            Name::Items => Shape::array(self.arriving(reader, |_| true)),
            Name::Index | Name::Pass | Name::Now => Shape::of_type("number"),
            Name::Inputs => self.inputs.clone(),
            Name::Trigger => self.trigger.clone(),
            Name::Run => {
                let text = Shape::of_type("string");
                Shape::object(
                    [("id", text.clone()), ("flow", text.or_null()), ("request", Shape::unknown())],
                    Rest::Closed,
                )
            }
            Name::Args | Name::Result => Shape::unknown(),
            Name::NodeItem(id) => read(id).or_null(),
            Name::NodeItems(id) => Shape::array(read(id)),
        }
    }

    /// The `args` that the test of a grant reads.
    fn arguments(&self, node: &NodeModel, test: &Expression) -> Shape {
        let steps = &test.path.0;
        let grant = Path(steps[..steps.len().saturating_sub(1)].to_vec()).find(&node.value);
        let contract =
            grant["tool"].as_str().and_then(|tool| self.validator.catalog.as_ref()?.get(tool));
        contract.and_then(|it| it.input_schema()).map_or_else(Shape::unknown, Shape::of_schema)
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
        let mut view = View { inference: self, node, input, expressions: SmallVec::new() };
        for expression in &node.expressions {
            let side = ["left_key", "right_key"].iter().position(
                |key| matches!(expression.path.0.get(1), Some(Segment::Key(own)) if own == key),
            );
            let (item, mut misses) = (view.side(side.map(|side| side == 1)), Vec::new());
            let shape_of = |name: &Name| match name {
                Name::Args => self.arguments(node, expression),
                Name::Result => view.result_of_write(),
                name => self.name(index, &item, name),
            };
            let shape = expression.infer(&shape_of, &mut misses);
            view.expressions.push((shape, misses));
        }
        let port = |(port, name): (usize, &str)| match &node.kind {
            _ if name == "error" => view.input().error_record(),
            _ if node.is_disabled() => view.input(),
            _ if each && port == DONE => fed_back.clone(),
            None => Shape::unknown(),
            Some(kind) if port == MAIN && node.value["on_error"] == "continue" => {
                kind.shape_of(&view, port).or(&view.input().error_record())
            }
            Some(kind) => kind.shape_of(&view, port),
        };
        let ports =
            node.outputs.iter().flatten().map(AsRef::as_ref).enumerate().map(port).collect();
        let topology = &self.model.topology;
        let tested = topology.forward_into(index).any(|link| {
            self.nodes[link.from].tested || sorts_by_shape(&self.model.nodes[link.from])
        });
        let has_sides = node.info.as_ref().is_some_and(|info| info.has_sides());
        NodeShapes {
            sides: has_sides.then(|| Box::new([false, true].map(|right| view.side(Some(right))))),
            ports: Some(ports),
            tested,
            input: view.input,
            entry,
            expressions: view.expressions,
        }
    }
}

fn sorts_by_shape(node: &NodeModel) -> bool {
    matches!(node.item_flow(), Some(ItemFlow::Filtered | ItemFlow::Routed))
        && node.expressions.iter().any(|expression| tests_shape(expression))
}

fn tests_shape(expression: &Expression) -> bool {
    expression.programs().any(|(_, program)| program.tests_shape())
}

struct View<'a, 'b> {
    inference: &'b Inference<'a>,
    node: &'a NodeModel,
    input: Shape,
    expressions: SmallVec<[(Shape, Vec<Miss>); 1]>,
}

impl View<'_, '_> {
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
            self.inference.arriving(self.node.index, |link| (link.input == Input::Right) == right)
        };
        right.map_or_else(|| self.input.clone(), side)
    }

    fn of(&self, binding: &Binding) -> Shape {
        let known = |expression: &Expression| {
            self.expressions.get(self.node.expression_at(&expression.path)?)
        };
        binding.shape(&|expression| {
            known(expression).map_or_else(Shape::unknown, |(shape, _)| shape.clone())
        })
    }

    fn is_planner(&self) -> bool {
        self.node.setup.as_ref().is_some_and(|setup| setup.is_planner)
    }

    fn result(&self) -> Shape {
        let Inference { validator, flows, tools, .. } = self.inference;
        let of_tool = |tool| {
            let schema = validator.catalog.as_ref()?.get(tool)?.output_schema()?;
            Some(tools.borrow_mut().entry(tool).or_insert_with(|| Shape::of_schema(schema)).clone())
        };
        let of_child = || flows[self.node.child?].output.clone();
        self.node.tool().map_or_else(of_child, of_tool).unwrap_or_else(Shape::unknown)
    }
}

impl NodeShapes {
    /// What arrives at one of the node's input ports.
    pub(crate) fn arriving_at(&self, port: &str) -> &Shape {
        match (self.sides.as_deref(), port) {
            (Some([left, _]), "left") => left,
            (Some([_, right]), "right") => right,
            _ => &self.input,
        }
    }

    /// What leaves by the output port with this number, if the node has been visited.
    pub(crate) fn leaving_by(&self, port: usize) -> Option<&Shape> {
        self.ports.as_ref()?.get(port)
    }
}

impl Inferred {
    /// How grave a clash with a shape is at `path` of a node. A test of keys or types may keep it
    /// from ever happening.
    pub(crate) fn severity(&self, node: &NodeModel, path: &Path) -> Severity {
        let own = node.expression_at(path).is_some_and(|at| tests_shape(&node.expressions[at]));
        if own || self.nodes[node.index].tested { Severity::Warning } else { Severity::Error }
    }

    /// What the expression at `path` of a node gives, if there is one.
    pub(crate) fn at(&self, node: &NodeModel, path: &Path) -> Option<&Shape> {
        self.nodes[node.index].expressions.get(node.expression_at(path)?).map(|(shape, _)| shape)
    }
}
