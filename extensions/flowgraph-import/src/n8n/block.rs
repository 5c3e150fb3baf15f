//! From the plan of a node to a block: its flags, its error output, and the guard of what is refused.

use super::context::Context;
use super::expressions::is_lone_expression;
use super::{failures, nodes};
use crate::draft::{DIFFERS, IGNORED, Port, SECRET, node, transform};
use crate::{jq, secrets};
use flowgraph::{Edge, Node, Value, object};

/// A row of nodes. Each but the last is named after its role.
pub(super) struct Plan {
    pub(super) before: Vec<(&'static str, Node)>,
    /// The node that can fail, which gets the retries.
    pub(super) worker: Node,
    /// A program that puts the worker's result in n8n's form, and whether it gives a list.
    pub(super) finish: Option<(String, bool)>,
    /// Each role names the node before it.
    pub(super) after: Vec<(&'static str, Node)>,
    /// By n8n's output, the port of the last node.
    pub(super) ports: Vec<Option<String>>,
    /// Further triggers beside a worker that is one.
    pub(super) more_triggers: Vec<Node>,
    /// How many inputs are kept apart.
    pub(super) sides: usize,
    /// Whether its programs already go on after an error.
    pub(super) recovers: bool,
}

impl Plan {
    pub(super) fn of(worker: Node) -> Self {
        let (before, after, ports) = (Vec::new(), Vec::new(), vec![Some("main".into())]);
        Self {
            before,
            worker,
            finish: None,
            after,
            ports,
            more_triggers: Vec::new(),
            sides: 0,
            recovers: false,
        }
    }

    pub(super) fn finish(self, code: impl Into<String>) -> Self {
        Self { finish: Some((code.into(), false)), ..self }
    }

    pub(super) fn ports<P: Into<String>>(self, ports: impl IntoIterator<Item = P>) -> Self {
        Self { ports: ports.into_iter().map(|port| Some(port.into())).collect(), ..self }
    }
}

#[derive(Default)]
pub(super) struct Block {
    pub(super) nodes: Vec<Node>,
    pub(super) edges: Vec<Edge>,
    /// By n8n's input, the node that it reaches. If there is one, all reach it.
    pub(super) inputs: Vec<String>,
    pub(super) outputs: Vec<Option<Port>>,
}

pub(super) fn lower(mut cx: Context) -> Block {
    let source = cx.own();
    let mut plan = if source.is_disabled() { disabled(&mut cx) } else { nodes::plan(&mut cx) };
    cx.warn_of_unread();
    account_for(&mut cx);
    let is_on =
        |flag: &str| source.value[flag] == true && !source.is_disabled() && !source.is_trigger();
    let routes = failures::handle(&mut cx, &mut plan);
    if is_on("executeOnce") {
        plan.before.insert(0, ("first", node("limit").with_config("count", 1)));
    }
    if cx.helpers.contains_key("input") {
        plan.before.insert(0, ("input", node("transform")));
    }
    if !cx.refusals.is_empty() && !source.is_disabled() {
        let guard = transform(jq::failing(&format!("{}: {}", source.name, cx.refusals.join("; "))));
        let guard = guard.with_field("metadata", object! {"n8n" => &source.value["parameters"]});
        match plan.worker.kind() {
            "trigger" => plan.after.push(("start", guard)),
            _ => plan.before.insert(0, ("unsupported", guard)),
        }
    }
    let call = plan.worker.clone();
    let (mut block, worker) = assemble(&mut cx, plan);
    warn_of_needs(&mut cx, &worker, &call);
    if routes {
        let (id, code) = (cx.helper("error"), "(item.item | objects // {}) + {error: error_text}");
        block.nodes.push(transform(code).with_field("id", &id));
        block.edges.push(Port::new(&worker, "error").to(&id));
        block.outputs.push(Some(Port::main(&id)));
    }
    if is_on("alwaysOutputData") {
        always_output(&mut cx, &mut block);
    }
    label(&cx, &mut block);
    block
}

fn warn_of_needs(cx: &mut Context, id: &str, call: &Node) {
    if call.kind() != "tool_call" {
        return cx.draft.warn_of_needs(id, call, "credentials", "");
    }
    let has_expression = cx.peek("").members().any(|(_, value)| is_lone_expression(value));
    let remark =
        if has_expression { "; an argument that is undefined reaches it as null" } else { "" };
    cx.draft.warn_of_needs(id, call, "type", remark);
}

/// Reports the secrets of the node and its sub-nodes, and the sub-nodes that were not used.
fn account_for(cx: &mut Context) {
    let (own, mut open) = (cx.own(), vec![cx.node]);
    while let Some(at) = open.pop() {
        let source = &cx.workflow.nodes[at];
        let subs = source
            .attached
            .iter()
            .map(|(_, sub)| *sub)
            .filter(|sub| cx.workflow.nodes[*sub].parent == Some(at));
        open.extend(subs.collect::<std::collections::BTreeSet<_>>());
        for field in &source.secrets {
            cx.draft.warn(
                SECRET,
                &own.id,
                field,
                format!("in `{}`, {}", source.name, secrets::WHY),
            );
            cx.refusals
                .extend((field != "notes" && at == cx.node).then(|| format!("{field}: a secret")));
        }
        if at != cx.node && !source.is_disabled() && !cx.visited.contains(source.id.as_str()) {
            cx.draft.warn(IGNORED, &own.id, &source.name, "this sub-node has no effect here");
        }
    }
}

/// A plain node stays as it is, and any other becomes one that passes its items on.
fn disabled(cx: &mut Context) -> Plan {
    let plan = nodes::plan(cx);
    let is_plain =
        plan.before.is_empty() && plan.after.is_empty() && plan.finish.is_none() && plan.sides == 0;
    let passes = plan.ports == [Some("main".into())]
        && plan.worker.kind() != "trigger"
        && cx.refusals.is_empty();
    let stand_in = || {
        node("transform").with_field("metadata", object! {"n8n" => &cx.own().value["parameters"]})
    };
    Plan::of(if is_plain && passes { plan.worker } else { stand_in() }.with_field("disabled", true))
}

/// Gives the block and the id of its worker.
fn assemble(cx: &mut Context, plan: Plan) -> (Block, String) {
    let finish = plan.finish.map(|(code, is_list)| match is_list {
        true => ("raw", node("split_out").with_config("from", jq::program(code))),
        false => ("raw", transform(code)),
    });
    let (at, mut row, mut last) = (plan.before.len(), plan.before, plan.worker);
    for (role, next) in finish.into_iter().chain(plan.after) {
        row.push((role, std::mem::replace(&mut last, next)));
    }
    let named = row.into_iter().map(|(role, node)| node.with_field("id", cx.helper(role)));
    let row: Vec<_> = named
        .collect::<Vec<_>>()
        .into_iter()
        .chain([last.with_field("id", &cx.own().id)])
        .collect();
    let (first, worker) = (row[0].id().to_owned(), row[at].id().to_owned());
    let mut block = Block::default();
    for side in 1..=plan.sides {
        let id = cx.helper(&format!("input{side}"));
        block.nodes.push(node("transform").with_field("id", &id));
        block.edges.push(Edge::new(&*id, &*first));
        block.inputs.push(id);
    }
    for (trigger, number) in plan.more_triggers.into_iter().zip(2..) {
        let id = cx.helper(&format!("times{number}"));
        block.edges.extend(row.get(1).map(|next| Edge::new(&*id, next.id())));
        block.nodes.push(trigger.with_field("id", id));
    }
    block.inputs.extend((plan.sides == 0).then_some(first));
    block.edges.extend(row.windows(2).map(|pair| Edge::new(pair[0].id(), pair[1].id())));
    block.nodes.extend(row);
    block.outputs =
        plan.ports.iter().map(|port| Some(Port::new(&cx.own().id, port.as_ref()?))).collect();
    (block, worker)
}

/// A node that had input and left its first output empty emits `{}` there.
fn always_output(cx: &mut Context, block: &mut Block) {
    let Some(Some(first)) =
        block.outputs.first().cloned().filter(|_| cx.own().batch_output().is_none())
    else {
        return cx.draft.warn(
            DIFFERS,
            &cx.own().id,
            "alwaysOutputData",
            "this node emits no empty item",
        );
    };
    if let [only] = &block.inputs[..] {
        let entry = cx.helper("entry");
        block.edges.push(Edge::new(&*entry, &**only));
        block.nodes.insert(0, node("transform").with_field("id", &entry));
        block.inputs = vec![entry];
    }
    let (own, last) = (cx.helper("items"), cx.helper("or_empty"));
    let emit = nodes::over_all(&format!("nodes.{own}.items | or_empty"));
    block.nodes.extend([node("transform").with_field("id", &own), emit.with_field("id", &last)]);
    block.edges.extend([first.to(&own), Edge::new(&*own, &*last)]);
    block.edges.extend(block.inputs.iter().map(|input| Edge::new(&**input, &*last)));
    block.outputs[0] = Some(Port::main(&last));
}

/// The node with the id gets the name and notes. The others stand below it on the canvas.
fn label(cx: &Context, block: &mut Block) {
    const BELOW: f64 = 100.0;
    let (source, mut row) = (cx.own(), 0.0);
    for node in &mut block.nodes {
        let is_main = node.id() == source.id;
        row += if is_main { 0.0 } else { BELOW };
        let [y, x] = source.place();
        let position = Value::from(object! {"x" => x, "y" => if is_main { y } else { y + row }});
        let notes = source.value["notes"].as_str().filter(|notes| is_main && !notes.is_empty());
        let fields = [
            ("name", is_main.then(|| source.name.as_str().into())),
            ("notes", notes.map(Value::from)),
            ("position", source.value.get("position").map(|_| position)),
        ];
        *node = fields
            .into_iter()
            .filter_map(|(key, value)| Some((key, value?)))
            .fold(node.clone(), |node, (key, value)| node.with_field(key, value));
    }
}
