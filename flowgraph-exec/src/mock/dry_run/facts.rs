//! What a dry run knows of each node beforehand.

use super::explorer::{Choice, Facts, Grade};
use crate::script::sample;
use flowgraph::node::{MAIN, OnError, ResultSource, Role, resolve};
use flowgraph::{Object, Schema, Text, Value};
use flowgraph_machine::plan::{Compiled, NodePlan, Plan};
use std::collections::HashMap;

/// How far a schema is followed.
const STEPS: usize = 10_000;

pub(super) fn of(flow: &Compiled) -> Vec<(Vec<Facts>, HashMap<Text, usize>)> {
    flow.plans.iter().map(|plan| of_plan(flow, plan)).collect()
}

fn of_plan(flow: &Compiled, plan: &Plan) -> (Vec<Facts>, HashMap<Text, usize>) {
    let ids: HashMap<_, _> = plan.nodes.iter().map(|node| node.id.clone()).zip(0..).collect();
    let mut all: Vec<_> = plan.nodes.iter().map(|node| of_node(flow, node)).collect();
    for edge in plan.graph.edges().filter(|edge| edge.target_port() != "after") {
        if let Some((from, to)) = ids.get(edge.source()).zip(ids.get(edge.target())) {
            all[*to].sources.push(*from);
        }
    }
    (all, ids)
}

fn of_node(flow: &Compiled, node: &NodePlan) -> Facts {
    let source = node.kind.result_source();
    let schema = match source {
        ResultSource::Tool(name) => {
            flow.contracts.get(name).and_then(|tool| tool.contract.output_schema())
        }
        ResultSource::Schema(schema) => Some(schema.as_value()),
        _ => node.kind.port_schema(MAIN).map(Schema::as_value),
    };
    let result = match source {
        ResultSource::Computed | ResultSource::SubFlow => None,
        ResultSource::FixedKeys => Some(Grade::Shaped),
        ResultSource::Tool(_) | ResultSource::Schema(_) => Some(grade(schema)),
        ResultSource::Unknown => Some(Grade::Unknown),
    };
    Facts { sources: Vec::new(), result, stand_in: made_from(schema) }
}

pub(super) fn made_from(schema: Option<&Value>) -> Value {
    schema.map(sample).filter(|value| !value.is_null()).unwrap_or_else(|| Object::new().into())
}

/// A value made from a schema has the right keys only if the schema names them all the way down.
pub(super) fn grade(schema: Option<&Value>) -> Grade {
    let Some(root) = schema else { return Grade::Unknown };
    let mut open = vec![root];
    for _ in 0..STEPS {
        let Some(schema) = open.pop().map(|schema| resolve(root, schema)) else {
            return Grade::Shaped;
        };
        let before = open.len();
        open.extend(schema["properties"].members().map(|(_, property)| property));
        open.extend(schema.get("items"));
        let types =
            schema["type"].elements().iter().chain([&schema["type"]]).filter_map(Value::as_str);
        let mut types = types.peekable();
        let is_scalar =
            types.peek().is_some() && types.all(|name| !matches!(name, "object" | "array"));
        let is_listed = schema.get("enum").or(schema.get("const")).is_some();
        let has_forms = ["anyOf", "oneOf", "allOf"].iter().any(|key| schema.get(key).is_some());
        let has_map = schema["additionalProperties"].as_object().is_some();
        if has_forms || has_map || open.len() == before && !is_scalar && !is_listed {
            break;
        }
    }
    Grade::Unknown
}

/// What a node can be made to do. A test that is a literal is left as it is.
pub(super) fn choices(node: &NodePlan) -> Vec<Choice> {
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
