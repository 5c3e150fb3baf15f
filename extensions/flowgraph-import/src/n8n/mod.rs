//! n8n workflows.
//!
//! Each node becomes a block of one or a few of ours, whose last has the node's id and emits its
//! items in n8n's form. So an expression reads the same keys as it did.

mod block;
mod context;
mod expressions;
mod failures;
mod loops;
pub(crate) mod misses;
mod nodes;
mod order;
mod references;
mod request_reads;
mod structure;
mod wiring;
mod workflow;

use crate::ImportError;
use crate::draft::{Draft, IGNORED};
use context::Context;
use flowgraph::Value;
use references::Requests;
use structure::Structure;
use workflow::{Role, Workflow};

/// Settings that change nothing of a run's result.
const HARMLESS: [&str; 4] = ["executionOrder", "timezone", "callerPolicy", "callerIds"];

pub(crate) fn import(value: &Value) -> Result<Draft, ImportError> {
    let mut draft = Draft::default();
    draft.name = value["name"].as_str().map(String::from);
    draft.zone =
        value["settings"]["timezone"].as_str().filter(|zone| *zone != "DEFAULT").map(String::from);
    // With the nodes in n8n's order, the calls go out in that order too.
    draft.settings.insert("schedule", "sequential");
    let mut workflow = Workflow::read(value, &mut draft)?;
    let mut structure = Structure::of(&mut workflow);
    // Without one wire, another may turn out to carry nothing.
    for _ in 0..4 {
        if !drop_idle_wires(&mut workflow, &structure, &mut draft) {
            break;
        }
        structure = Structure::of(&mut workflow);
    }
    let reads = request_reads::find(&workflow, &structure);
    let (mut requests, mut blocks) = (Requests::default(), Vec::new());
    blocks.resize_with(workflow.nodes.len(), || None);
    for &node in structure.order.iter().filter(|node| workflow.nodes[**node].parent.is_none()) {
        let context = Context::new(&workflow, &structure, &reads, node, &mut draft, &mut requests);
        blocks[node] = Some(block::lower(context));
    }
    request_reads::warn(&workflow, &reads, &mut draft);
    order::warn(&workflow, &structure, &requests.listed, &mut draft);
    wiring::connect(&workflow, &structure, blocks, requests, &mut draft);
    warn_of_settings(value, &mut draft);
    Ok(draft)
}

/// Takes out the wires that no item can travel, and tells whether there were any.
fn drop_idle_wires(workflow: &mut Workflow, structure: &Structure, draft: &mut Draft) -> bool {
    let (nodes, before) = (&workflow.nodes, workflow.wires.len());
    workflow.wires.retain(|wire| {
        let (from, to) = (&nodes[wire.from], &nodes[wire.to]);
        let never_ends =
            from.is_done_output(wire.output) && !structure.has(wire.from, Role::Feedback);
        let is_idle = never_ends
            || from.is_disabled() && wire.output > 0
            || to.is_disabled() && wire.input > 0;
        if is_idle {
            draft.warn(
                IGNORED,
                &from.id,
                "connections",
                format!("no item gets to `{}` this way, so the connection was left out", to.name),
            );
        }
        !is_idle
    });
    workflow.wires.len() < before
}

fn warn_of_settings(workflow: &Value, draft: &mut Draft) {
    for (key, value) in workflow["settings"].members() {
        let is_off = *value == -1 || *value == "" || *value == false;
        if !HARMLESS.contains(&key.as_str()) && !key.starts_with("save") && !is_off {
            draft.warn(
                IGNORED,
                "",
                &format!("settings.{key}"),
                "a flow has no such setting; its host decides this",
            );
        }
    }
    for (key, why) in
        [("pinData", "give pins in a mocks file"), ("staticData", "keep it with a `memory` node")]
    {
        if workflow[key].members().next().is_some() {
            draft.warn(IGNORED, "", key, format!("this data was not copied; {why}"));
        }
    }
}
