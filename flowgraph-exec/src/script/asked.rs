//! What a flow asks of a model, as a recorded case keeps it. It has none of the engine's own words,
//! which any release may change.

use flowgraph::node::{chained, listing};
use flowgraph::{Text, Value, value};
use flowgraph_machine::machine::Attempt;
use flowgraph_machine::plan::Flow;

const DIGEST_LENGTH: usize = 16;

fn digest(value: &Value) -> String {
    let digits: String = chained(&Text::default(), value).chars().take(DIGEST_LENGTH).collect();
    format!("sha256:{digits}")
}

/// `{prompt, template, model, tools}`. The first two are digests of the prompt, with its bindings
/// filled in and as it is written.
pub(crate) fn asked(flow: &Flow, Attempt { scope, node: id, call, .. }: &Attempt) -> Value {
    let plan = flow.tables().plans.iter().find(|plan| plan.scope == *scope);
    let node = plan.and_then(|plan| plan.nodes.get(plan.find(id)?));
    let agent = node.and_then(|node| node.agent.as_ref());
    let written = || {
        let (written, persona) = (plan?.graph.node(id)?, agent?.setup.persona.as_ref());
        let (config, context) =
            (written.config(), &flow.graph().as_object()["settings"]["context"]);
        Some(value!([persona, &config["system"], context, &config["prompt"]]))
    };
    let prompt = match &call.turn {
        Some(turn) => turn.task.clone().into(),
        None => call.request["messages"].clone(),
    };
    let (prompt, template) = (digest(&prompt), digest(&written().unwrap_or_default()));
    let mut tools = agent.map(|agent| agent.setup.tools.clone()).unwrap_or_default();
    tools.sort();
    value!({"prompt": prompt, "template": template, "model": &call.request["model"], "tools": tools})
}

/// A clause for each member of `recorded` that is another `now`.
pub(super) fn changes(recorded: &Value, now: &Value) -> Vec<String> {
    let model = |name: &Value| name.as_str().map_or("the default".into(), |it| format!("`{it}`"));
    let tools = |all: &Value| listing(all.elements().iter().filter_map(Value::as_str));
    let changed = recorded.members().filter(|(key, was)| **was != now[key.as_str()]);
    let clause = |(key, was): (&Text, &Value)| match key.as_str() {
        "model" => format!("the model is {}, not {}", model(&now["model"]), model(was)),
        "tools" => format!("the tools are {}, not {}", tools(&now["tools"]), tools(was)),
        key => format!("the {key} is not the recorded one, and has the digest {}", now[key]),
    };
    changed.map(clause).collect()
}
