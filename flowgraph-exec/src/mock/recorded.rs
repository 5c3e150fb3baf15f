//! What a real run can do that a case may not. A recorded case is eased so that it passes all the same.

use flowgraph::{Object, Schema, Value};

/// How the `about` of a case begins that release 0.1.0 has recorded. That release eased none.
const OLD_ABOUT: &str = "Recorded from run ";

pub(super) fn upgraded(case: &Value) -> Value {
    let run = case["about"].as_str().and_then(|about| about.strip_prefix(OLD_ABOUT));
    let Some((run, members)) = run.zip(case.as_object()) else { return case.clone() };
    // The case of a fork has the id of the run that it came from.
    let is_fork = case["run_id"].as_str().is_some_and(|id| run.strip_suffix('.') != Some(id));
    eased(members.clone(), is_fork).into()
}

pub(super) fn eased(case: Object, is_fork: bool) -> Object {
    let Some(mut mocks) = case["mocks"].as_object().cloned() else { return case };
    if let Some(contracts) = mocks["contracts"].as_array() {
        let contracts: Value = contracts.iter().map(|it| as_kept(it, &mocks["tools"])).collect();
        mocks.insert("contracts", contracts);
    }
    if let Some(by_node) = mocks["model"].as_object() {
        // A recorded reply may misspell a tool, and `asked` marks it as one.
        let marked = |(node, replies)| (node, each_with(replies, "asked", Object::new().into()));
        let by_node: Object = by_node.iter().map(marked).collect();
        mocks.insert("model", by_node);
    }
    if let Some(answers) = mocks["answers"].as_object().filter(|_| is_fork) {
        // A fork asks about writes that the flow itself does not.
        let graphs = || case["flows"].members().map(|(_, graph)| graph).chain([&case["flow"]]);
        let answers = answers.iter().map(|(node, answers)| {
            let asks = graphs().any(|graph| asks_by_itself(graph, node));
            (node, if asks { answers.clone() } else { each_with(answers, "optional", true.into()) })
        });
        let answers: Object = answers.collect();
        mocks.insert("answers", answers);
    }
    case.with("mocks", mocks)
}

/// A contract without the output schema, if the tool has not kept to that.
fn as_kept(contract: &Value, replies: &Value) -> Value {
    let schema = contract.get("output_schema").and_then(|schema| Schema::new(schema).ok());
    let replies = replies[contract["name"].as_str().unwrap_or_default()].elements();
    let mut results = replies.iter().filter_map(|reply| reply.get("value"));
    if schema.is_none_or(|schema| results.all(|result| schema.check(result).is_ok())) {
        return contract.clone();
    }
    contract.members().filter(|(key, _)| **key != "output_schema").collect::<Object>().into()
}

fn asks_by_itself(graph: &Value, id: &str) -> bool {
    graph["nodes"].elements().iter().any(|node| {
        let asks = node["approval"].as_str().is_some_and(|mode| mode != "auto")
            || matches!(node["kind"].as_str(), Some("approval" | "wait"));
        asks && node["id"] == id || asks_by_itself(&node["config"]["graph"], id)
    })
}

/// Gives the key to the replies that lack it.
fn each_with(replies: &Value, key: &str, value: Value) -> Value {
    let replies = replies.elements().iter().filter_map(Value::as_object);
    replies.map(|reply| reply.clone().with(key, reply.get(key).unwrap_or(&value))).collect()
}
