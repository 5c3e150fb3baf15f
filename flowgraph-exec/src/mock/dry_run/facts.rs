//! What a dry run knows of each node beforehand.

use super::explorer::{Choice, Facts, Grade};
use crate::script::sample;
use flowgraph::node::{
    Agent, Approval, CallTool, Condition, Filter, Loop, OnError, OutputParser, Switch, Wait,
    resolve,
};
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
    let kind = &*node.kind;
    let schema = if let Some(call) = kind.get::<CallTool>() {
        flow.contracts.get(&call.tool).and_then(|tool| tool.contract.output_schema())
    } else if let Some(agent) = kind.get::<Agent>() {
        agent.output_schema.as_ref().map(Schema::as_value)
    } else {
        kind.get::<OutputParser>().and_then(|parser| parser.schema.as_ref()).map(Schema::as_value)
    };
    let result = match node.info.name {
        "agent" if schema.is_none() => Some(Grade::Shaped),
        "tool_call" | "agent" | "output_parser" | "http_request" | "code" | "memory" => {
            Some(grade(schema))
        }
        "wait" if kind.get::<Wait>().is_some_and(|wait| wait.event.is_some()) => {
            Some(Grade::Unknown)
        }
        // A reviewer may comment and edit.
        "approval" => Some(Grade::Unknown),
        _ => None,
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
    let kind = &*node.kind;
    let test =
        kind.get::<Condition>().map(|it| &it.test).or(kind.get::<Filter>().map(|it| &it.test));
    let test = test.or(kind.get::<Loop>().map(|it| &it.r#while));
    let cases = kind.get::<Switch>().into_iter().flat_map(|it| &it.cases).map(|case| &case.test);
    let open = test
        .into_iter()
        .chain(cases)
        .enumerate()
        .filter(|(_, it)| it.binding.as_literal().is_none());
    let mut all: Vec<_> = open.map(|(number, _)| Choice::Pass(Some(number))).collect();
    all.extend((!all.is_empty()).then_some(Choice::Pass(None)));
    let approval = kind.get::<Approval>();
    let deadline =
        approval.and_then(|it| it.deadline).or(kind.get::<Wait>().and_then(|it| it.deadline));
    all.extend(approval.map(|_| Choice::Reject));
    all.extend(deadline.map(|_| Choice::Expire));
    all.extend(
        matches!(node.fields.on_error, OnError::Route | OnError::Continue).then_some(Choice::Fail),
    );
    all.retain(|_| !node.fields.disabled);
    all
}
