//! Any other node, as a call of a tool that the host supplies.

use super::{Context, Plan, connection};
use crate::draft::{DIFFERS, SetSome, node, transform};
use flowgraph::{Object, Value, object};

/// How deep sub-nodes hang on sub-nodes.
const DEEPEST: usize = 4;

/// Such as `slack.message.post`.
pub(super) fn name(cx: &Context) -> String {
    let parts = ["resource", "operation"]
        .map(|key| cx.peek(key).as_str().filter(|it| !it.starts_with('=') && !it.is_empty()));
    let name = [cx.source.kind.as_str()]
        .into_iter()
        .chain(parts.into_iter().flatten())
        .collect::<Vec<_>>()
        .join(".");
    name.replace(['=', '{'], "_")
}

fn arguments(cx: &mut Context, depth: usize) -> Object {
    let mut arguments = cx.bindings("");
    let attached = cx
        .source
        .attached
        .iter()
        .filter(|_| depth < DEEPEST)
        .take(super::super::workflow::MOST_PORTS >> (2 * depth));
    let subs = Vec::from_iter(attached.map(|(role, node)| {
        let sub = &cx.workflow.nodes[*node];
        cx.within(sub, |cx| {
            let own = object! {"role" => role, "type" => &sub.kind, "parameters" => self::arguments(cx, depth + 1)};
            Value::from(own.with("connection", connection(cx)))
        })
    }));
    arguments.extend((!subs.is_empty()).then_some(("sub_nodes", subs)));
    arguments
}

pub(super) fn plan(cx: &mut Context) -> Plan {
    let call = node("tool_call")
        .with_config("tool", name(cx))
        .with_config("args", arguments(cx, 0))
        .with_config("split", true);
    let call = call.set_some("connection", connection(cx));
    let mut plan = Plan::of(call.with_field("metadata", object! {"n8n_version" => cx.version()}));
    if cx.structure.entries(cx.node).any(|wire| wire.input > 0) {
        cx.warn(DIFFERS, "", "the tool is called for the items of all inputs alike");
    }
    let last = cx.structure.out_of[cx.node].iter().map(|wire| wire.output).max().unwrap_or(0);
    let outputs =
        last + 1 - usize::from(last > 0 && cx.own().value["onError"] == "continueErrorOutput");
    if outputs > 1 {
        cx.warn(DIFFERS, "", "the node has several outputs, so the tool must give `{output, item}`, with `output` from 0");
        plan = by_output(cx, plan, outputs);
    }
    plan
}

/// Routes the `{output, item}` that a plan gives.
pub(super) fn by_output(cx: &mut Context, mut plan: Plan, outputs: usize) -> Plan {
    let (tagged, ports) =
        (cx.helper("tagged"), Vec::from_iter((0..outputs).map(|at| format!("output{at}"))));
    let cases = ports.iter().enumerate().map(|(at, port)| {
        let test = format!("=nodes.{tagged}.item.output | output_number({outputs}) == {at}");
        Value::from(object! {"port" => port, "test" => test})
    });
    plan.after.extend([
        ("tagged", transform("item.item")),
        ("items_only", node("switch").with_config("cases", Value::from_iter(cases))),
    ]);
    plan.ports(ports)
}
