//! Every node can have the common fields, but each has an effect only on some nodes.

use super::Codes;
use crate::model::NodeModel;
use crate::{Context, Findings};
use flowgraph::node::{Execution, KindInfo, Need, NodeFields, OnError, Path, Role};
use flowgraph::{ApprovalMode, Diagnostic};

pub(super) const CODES: Codes = &[(
    "ineffective_field",
    "warning",
    "A field such as `approval` or `retry` has no effect on its node",
)];

/// The calls of a node. Those of a loop are its body's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Calls {
    None,
    /// Only those that no one is asked about, such as a model's.
    Ungated,
    Reads,
    Writes,
}

fn own_calls(context: &Context<'_>, node: &NodeModel) -> Calls {
    let of_need = |need: &Need| match need {
        Need::Model(_) | Need::Artifacts | Need::Claims => Calls::Ungated,
        _ if context.writes(need) => Calls::Writes,
        _ => Calls::Reads,
    };
    // A node that has a fault, or is disabled for now, may come to make any call.
    if node.kind.is_none() || node.is_disabled() {
        return Calls::Writes;
    }
    node.needs.iter().map(of_need).max().unwrap_or(Calls::None)
}

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let (nodes, topology) = (&context.model.nodes, &context.model.topology);
    if !topology.is_sound() {
        return;
    }
    let mut calls = vec![Calls::None; nodes.len()];
    for node in nodes {
        let own = own_calls(context, node);
        topology.around(Some(node.index)).for_each(|at| calls[at] = calls[at].max(own));
    }
    for node in nodes.iter().filter(|node| node.kind.is_some() && !node.is_disabled()) {
        let (Some(info), Some(fields)) = (node.info, node.fields.as_deref()) else { continue };
        // A loop that no trigger reaches has no region.
        if info.is_loop() && !topology.live[node.index] {
            continue;
        }
        let calls = calls[node.index];
        let reasons = [
            ("approval", approval(fields, calls)),
            ("approval_deadline", approval_deadline(fields, calls)),
            ("timeout", needs_call(fields.timeout.is_some() && !info.waits, calls)),
            ("retry", needs_call(fields.retry.is_some(), calls)),
            ("rate", needs_call(fields.rate.is_some(), calls)),
            ("idempotent", idempotent(node, info, fields, calls)),
            ("concurrency", concurrency(info, fields, calls)),
            ("execution", execution(node, info)),
            ("on_error", on_error(info, fields)),
        ];
        for (key, reason) in reasons {
            let Some((why, help)) = reason else { continue };
            let message = format!("`{key}` has no effect here: {why}");
            let finding = Diagnostic::warning("ineffective_field", message).with_help(help);
            findings.node(node, &Path::of(key), finding);
        }
        if info.role == Role::Agent {
            check_grants(context, node, fields, findings);
        }
    }
}

fn check_grants(
    context: &Context<'_>,
    node: &NodeModel,
    fields: &NodeFields,
    findings: &mut Findings,
) {
    for (index, grant) in node.value["config"]["tools"].elements().iter().enumerate() {
        let Some((tool, mode)) = grant["tool"].as_text().zip(grant["approval"].as_str()) else {
            continue;
        };
        let writes = context.writes(&Need::Tool { name: tool.clone(), connection: None });
        let (why, help) = match mode {
            "ask" | "ask_once" if !writes && fields.approval != ApprovalMode::AskAll => (
                "the tool only reads, and this mode asks only about writes",
                "use `ask_all` to ask about a read",
            ),
            _ if writes && fields.approval == ApprovalMode::ReadOnly && mode != "read_only" => (
                "the node is `read_only`, which no grant can lift",
                "give the node another mode, and grant it no other tool that writes",
            ),
            _ => continue,
        };
        let message = format!("`approval` has no effect here: {why}");
        let finding = Diagnostic::warning("ineffective_field", message).with_help(help);
        let path = Path::of("config").join("tools").join(index).join("approval");
        findings.node(node, &path, finding);
    }
}

/// Why a field has no effect, and what to do.
type Reason = Option<(&'static str, &'static str)>;

const REMOVE: &str = "remove it";
const MOVE: &str = "put it on the node that calls, or on a loop around that";

fn needs_call(is_set: bool, calls: Calls) -> Reason {
    (is_set && calls == Calls::None).then_some(("the node makes no call", MOVE))
}

fn approval(fields: &NodeFields, calls: Calls) -> Reason {
    let help = "put it on the node that writes; to ask about items, add an `approval` node";
    match (fields.approval, calls) {
        (ApprovalMode::Auto, _) => None,
        (_, Calls::None | Calls::Ungated) => {
            Some(("the node makes no call that a person can be asked about", help))
        }
        (ApprovalMode::Ask | ApprovalMode::AskOnce, Calls::Reads) => Some((
            "the node only reads, and this mode asks only about writes",
            "use `ask_all` to ask about reads too, or put it on the node that writes",
        )),
        _ => None,
    }
}

/// The host may ask about a call whatever the node's own mode is.
fn approval_deadline(fields: &NodeFields, calls: Calls) -> Reason {
    let help = "put it on the node that calls; an `approval` node has `config.deadline`";
    (fields.approval_deadline.is_some() && calls <= Calls::Ungated)
        .then_some(("the node makes no call that a person can be asked about", help))
}

fn idempotent(node: &NodeModel, info: &KindInfo, fields: &NodeFields, calls: Calls) -> Reason {
    match info.role {
        _ if !fields.idempotent => None,
        Role::Agent => {
            Some(("it says nothing of an agent's tools", "declare it in their contracts"))
        }
        role if role.is_loop() => {
            Some(("it does not hold for a loop's body", "put it on each node that it is true of"))
        }
        _ if matches!(node.needs[..], [Need::Memory { .. }]) => {
            Some(("a call of memory is always safe to repeat", REMOVE))
        }
        // With a `timeout`, it lets a sub-flow that ran out of time start over.
        _ if matches!(node.needs[..], [Need::Flow(_) | Need::Inline(_)]) => {
            let help = "put it on each node that it is true of";
            fields.timeout.is_none().then_some(("it does not hold for a sub-flow's calls", help))
        }
        _ => (calls != Calls::Writes).then_some(("the node makes no write", REMOVE)),
    }
}

fn concurrency(info: &KindInfo, fields: &NodeFields, calls: Calls) -> Reason {
    let why = match info.role {
        _ if fields.concurrency.0 == 1 => return None,
        Role::Iterate => return None,
        Role::Repeat => "each pass needs the one before it",
        _ if info.waits => "the node waits for all its items at once",
        _ if info.whole_list || fields.execution == Execution::Once => {
            "the node works on all its items in one go"
        }
        _ => return needs_call(true, calls),
    };
    Some((why, REMOVE))
}

/// A `wait` with a binding may wait for each item, and `once` keeps it from that.
fn execution(node: &NodeModel, info: &KindInfo) -> Reason {
    let can_split = info.waits && !node.expressions.is_empty();
    (info.whole_list && !can_split && !node.value["execution"].is_null())
        .then_some(("the node always works on its whole list", REMOVE))
}

fn on_error(info: &KindInfo, fields: &NodeFields) -> Reason {
    match info.role {
        _ if fields.on_error == OnError::Fail => None,
        Role::Start => Some(("a run with a bad input does not start", REMOVE)),
        Role::End => Some(("the node ends its flow all the same", REMOVE)),
        _ => None,
    }
}
