//! What a dry run knows of each node beforehand.

use super::explorer::Choice;
use super::routes;
use super::schemas::{grade, made_from, only_form};
use crate::script::types_of;
use flowgraph::node::{Execution, MAIN, OnError, ResultSource, Role};
use flowgraph::{Schema, Text, Value};
use flowgraph_machine::plan::{Compiled, NodePlan, Plan};
use flowgraph_validate::Validator;
use std::collections::{BTreeSet, HashMap};

/// How many nodes an item is followed upstream.
pub(super) const LOOK_BACK: usize = 32;

/// How much of some data is real. A node's data has the worst grade of all that it is made from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Grade {
    #[default]
    Given,
    /// Made from a schema: the keys and types are right, and the values are not.
    Typed,
    /// Only the keys are right.
    Shaped,
    /// Made from a schema that does not name all keys.
    Partial,
    Unknown,
}

#[derive(Default)]
pub(super) struct Facts {
    /// For each edge that brings items: its node, and its port if that is known.
    pub(super) sources: Vec<(usize, Option<usize>)>,
    /// The grade of what its call gives, if it emits that.
    pub(super) result: Option<Grade>,
    /// The schema of what its call gives, or of a trigger's items.
    pub(super) schema: Option<Value>,
    /// Whether each item of its first port fits that.
    pub(super) emits_schema: bool,
    pub(super) stand_in: Value,
    /// The outcomes of its tests that no data can have.
    pub(super) impossible: BTreeSet<Choice>,
}

pub(super) struct PlanFacts {
    pub(super) nodes: Vec<Facts>,
    pub(super) ids: HashMap<Text, usize>,
    /// By node, the one whose first port has made all its items, with only tests between them.
    pub(super) makers: Vec<Option<usize>>,
    /// The trigger, if there is only one.
    pub(super) trigger: Option<usize>,
}

impl PlanFacts {
    /// What the items fit that a node emits on its first port.
    pub(super) fn schema_of(&self, node: usize) -> Option<&Value> {
        self.nodes[node].schema.as_ref().filter(|_| self.nodes[node].emits_schema)
    }

    /// The node and port that all of a node's items come from.
    pub(super) fn feeder(&self, node: usize) -> Option<(usize, usize)> {
        match self.nodes[node].sources[..] {
            [(source, port)] => Some((source, port?)),
            _ => None,
        }
    }

    /// The node that made the items which reach `node`, and its port. With no port, it is the
    /// furthest node upstream that has the same items as its input.
    pub(super) fn origin(&self, plan: &Plan, mut node: usize) -> (usize, Option<usize>) {
        for _ in 0..LOOK_BACK {
            match self.feeder(node) {
                Some((source, port)) if only_tests(&plan.nodes[source], port) => node = source,
                Some((source, port)) => return (source, Some(port)),
                None => break,
            }
        }
        (node, None)
    }
}

/// Whether the items that leave by `port` are those that came in, each sent there by its own tests.
pub(super) fn only_tests(node: &NodePlan, port: usize) -> bool {
    let is_built_in = node.info.version.is_none();
    is_built_in
        && node.info.role == Role::Plain
        && !node.kind.tests().is_empty()
        && !node.fields.disabled
        && node.fields.execution != Execution::Once
        && node.fields.on_error != OnError::Continue
        && node.error != Some(port)
}

pub(super) fn of(flow: &Compiled, validator: &Validator) -> Vec<PlanFacts> {
    let mut budget = routes::BUDGET;
    let of_plan = |plan| {
        let mut facts = of_plan(flow, plan);
        let impossible = routes::impossible(plan, &facts, &mut budget);
        for (node, choice) in impossible {
            facts.nodes[node].impossible.insert(choice);
        }
        facts
    };
    let mut all: Vec<_> = flow.plans.iter().map(of_plan).collect();
    for (site, choice) in routes::impossible_by_shapes(flow, validator) {
        all[site.plan].nodes[site.node].impossible.insert(choice);
    }
    all
}

fn of_plan(flow: &Compiled, plan: &Plan) -> PlanFacts {
    let ids: HashMap<_, _> = plan.nodes.iter().map(|node| node.id.clone()).zip(0..).collect();
    let mut nodes: Vec<_> = plan.nodes.iter().map(|node| of_node(flow, node)).collect();
    for edge in plan.graph.edges().filter(|edge| edge.target_port() != "after") {
        if let Some((from, to)) = ids.get(edge.source()).zip(ids.get(edge.target())) {
            let mut ports = plan.nodes[*from].ports.iter();
            nodes[*to].sources.push((*from, ports.position(|it| it.name == edge.source_port())));
        }
    }
    let trigger = plan.triggers.first().copied().filter(|_| plan.triggers.len() == 1);
    let facts = PlanFacts { nodes, ids, makers: Vec::new(), trigger };
    let maker = |node| {
        let (maker, port) = facts.origin(plan, node);
        (port == Some(MAIN)).then_some(maker)
    };
    PlanFacts { makers: (0..plan.nodes.len()).map(maker).collect(), ..facts }
}

fn of_node(flow: &Compiled, node: &NodePlan) -> Facts {
    let source = node.kind.result_source();
    let schema = match source {
        ResultSource::Tool(name) => {
            flow.contracts.get(name).and_then(|tool| tool.contract.output_schema())
        }
        ResultSource::Schema(schema) => Some(schema.as_value()),
        _ => node.kind.port_schema(MAIN).or(node.kind.start_schema()).map(Schema::as_value),
    };
    let result = match source {
        ResultSource::Computed | ResultSource::SubFlow => None,
        // In a dry run, the reviewer leaves the subject as it is.
        _ if node.kind.can_be_rejected() => None,
        ResultSource::FixedKeys => Some(Grade::Typed),
        ResultSource::Tool(_) | ResultSource::Schema(_) => Some(grade(schema)),
        ResultSource::Unknown => Some(Grade::Unknown),
    };
    // A tool's array may be split, and an agent may emit a packet or a handoff.
    let is_object = |root: &Value| {
        only_form(root, root).is_some_and(|form| types_of(form).any(|name| name == "object"))
    };
    let is_wrapped =
        node.agent.as_ref().is_some_and(|it| it.setup.is_planner || it.setup.hands_off);
    let emits_schema = schema.is_some_and(is_object)
        && !is_wrapped
        && !node.fields.disabled
        && node.fields.on_error != OnError::Continue;
    let stand_in = made_from(schema);
    Facts { result, schema: schema.cloned(), emits_schema, stand_in, ..Facts::default() }
}

/// What a node can be made to do. A test that is a literal is left as it is.
pub(super) fn choices(node: &NodePlan, facts: &Facts) -> Vec<Choice> {
    let mut all = Vec::new();
    if node.fields.disabled {
        return all;
    }
    for (number, test) in node.kind.tests().iter().enumerate() {
        if test.binding.as_literal().is_none() {
            all.push(Choice::Pass(Some(number)));
        }
    }
    if !all.is_empty() {
        all.push(Choice::Pass(None));
    }
    all.retain(|choice| !facts.impossible.contains(choice));
    let ports = node.ports.iter().filter(|port| port.name != "error").count();
    let only_computes = node.info.role == Role::Plain && !node.info.waits;
    if ports > 1 && only_computes && node.kind.tests().is_empty() {
        all.extend((0..ports).map(Choice::Port));
    }
    if node.kind.can_be_rejected() {
        all.push(Choice::Reject);
    }
    if node.kind.deadline().is_some() {
        all.push(Choice::Expire);
    }
    if matches!(node.fields.on_error, OnError::Route | OnError::Continue) {
        all.push(Choice::Fail);
    }
    all
}
