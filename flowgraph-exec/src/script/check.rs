//! Checking mocks against the flow that they are for.

use super::mocks::Mocks;
use super::names::Names;
use super::reply::Reply;
use flowgraph::node::{ASK_USER, Need, SEAL_PLAN, WRITE_PLAN, nearest};
use flowgraph::{Failure, Text, Value};
use flowgraph_machine::plan::{Flow, StartError};

/// The agents of a review and of a build, whose replies may be in the mocks of any flow.
const OWN_AGENTS: [&str; 2] = ["review", "builder"];
const BUILT_IN_TOOLS: [&str; 5] = [ASK_USER, "read_artifact", WRITE_PLAN, "edit_plan", SEAL_PLAN];
const ERROR_KEYS: [&str; 4] = ["code", "details", "retryable", "retry_after"];
const RESPONSE_KEYS: [&str; 3] = ["status", "headers", "body"];
/// The most faults that one error lists.
const LISTED: usize = 10;

fn fault(code: &str, place: &str, text: &str) -> Failure {
    Failure::new(code, format!("`{place}` of the mocks: {text}"))
}

impl Mocks {
    /// Whether these replies are for another flow than the one that has the `names`.
    pub(super) fn is_for_another(&self, section: &str, name: &str, names: &Names<'_>) -> bool {
        let may_be = self.is_shared || section == "model" && OWN_AGENTS.contains(&name);
        may_be && !names.is_in_flow(section, name)
    }

    pub(super) fn check_against(&self, flow: &Flow, catalog: &[Text]) -> Result<(), StartError> {
        let mut faults = Vec::new();
        // The names in a sub-flow that was not found are not known.
        let is_whole = !flow.tables().needs.iter().any(|(.., need)| matches!(need, Need::Flow(_)));
        if is_whole && !self.is_shared {
            faults.extend(self.wrong_names(&Names::new(flow, catalog)));
        }
        faults.extend(self.wrong_results(flow));
        faults.extend(self.wrong_responses());
        faults.extend(self.wrong_errors());
        let Some(first) = faults.first() else { return Ok(()) };
        let lines: Vec<_> = faults.iter().take(LISTED).map(Failure::message).collect();
        Err(StartError::InvalidMocks(Failure::new(first.code(), lines.join("\n"))))
    }

    fn wrong_names(&self, names: &Names<'_>) -> Vec<Failure> {
        let of_tool = |place: &str, name: &str| {
            names.tool_fault(name).map(|text| fault("unknown_tool", place, &text))
        };
        let of_node = |section: &str, id: &str| {
            let misplaced = || names.section_fault(section, id).filter(|_| section != "pins");
            let text = names.node_fault(id).or_else(misplaced)?;
            Some(fault("unknown_node", &format!("{section}.{id}"), &text))
        };
        let replies = self.lists().filter_map(|(section, name, _)| match section {
            _ if self.is_for_another(section, name, names) => None,
            "tools" => of_tool(&format!("tools.{name}"), name),
            _ => of_node(section, name),
        });
        let pins = self.pins.keys().filter_map(|id| of_node("pins", id));
        let real_tools = self.real_tools.iter().filter_map(|name| of_tool("real_tool", name));
        replies.chain(pins).chain(real_tools).collect()
    }

    fn wrong_results(&self, flow: &Flow) -> Vec<Failure> {
        let mut faults = Vec::new();
        for (_, tool, replies) in self.lists().filter(|(section, ..)| *section == "tools") {
            let known = flow.tables().contracts.get(tool);
            let Some(schema) = known.and_then(|known| known.output()) else { continue };
            for (index, result) in results(replies) {
                let Err(error) = schema.check(result) else { continue };
                let text = format!(
                    "it does not fit the tool's output schema; change it, or the tool's contract. {error}"
                );
                faults.push(fault("invalid_reply", &format!("tools.{tool}[{index}].value"), &text));
            }
        }
        faults
    }

    /// What is no response would count as an empty one with the status 200.
    fn wrong_responses(&self) -> Vec<Failure> {
        let mut faults = Vec::new();
        for (_, node, replies) in self.lists().filter(|(section, ..)| *section == "http") {
            for (index, response) in results(replies) {
                let Some(advice) = response_advice(response) else { continue };
                let text = format!("a response is `{{status, headers, body}}`; {advice}");
                faults.push(fault("invalid_reply", &format!("http.{node}[{index}].value"), &text));
            }
        }
        faults
    }

    /// The keys of an error mean nothing without `error`, so such a reply would be a success.
    fn wrong_errors(&self) -> Vec<Failure> {
        let mut faults = Vec::new();
        for (section, name, replies) in self.lists().filter(|(section, ..)| *section != "answers") {
            let successes = replies.iter().enumerate().filter(|(_, it)| it.failure().is_none());
            for (index, reply) in successes {
                let Some(key) = ERROR_KEYS.iter().find(|key| reply.0.contains_key(key)) else {
                    continue;
                };
                let text = format!("it has `{key}` and is no error; add `error` with a message");
                faults.push(fault("invalid_reply", &format!("{section}.{name}[{index}]"), &text));
            }
        }
        faults
    }

    /// What is wrong with the tool calls in a model's replies. A run takes that as a model's own
    /// mistake, as it is in a recorded reply.
    pub(super) fn wrong_calls(&self, names: &Names<'_>) -> Vec<String> {
        let mut faults = Vec::new();
        for (section, node, replies) in self.lists().filter(|(section, ..)| *section == "model") {
            if self.is_for_another(section, node, names) {
                continue;
            }
            for (index, reply) in replies.iter().enumerate().filter(|(_, it)| !it.is_recorded()) {
                let calls = reply.0["tool_calls"].elements().iter();
                let texts = calls.filter_map(|call| call_fault(call, names));
                let place = format!("model.{node}[{index}].tool_calls");
                faults.extend(texts.map(|text| format!("`{place}` of the mocks: {text}")));
            }
        }
        faults
    }
}

fn call_fault(call: &Value, names: &Names<'_>) -> Option<String> {
    let has_other_key = call.members().any(|(key, _)| !matches!(key.as_str(), "tool" | "id"));
    let has_lost_args = call.get("args").is_none() && has_other_key;
    match call["tool"].as_str().filter(|_| !has_lost_args) {
        Some(name) if BUILT_IN_TOOLS.contains(&name) => None,
        Some(name) => names.tool_fault(name),
        None => Some("a call is `{tool, args}`".into()),
    }
}

/// Each with the place of its reply.
fn results(replies: &[Reply]) -> impl Iterator<Item = (usize, &Value)> {
    let successes = replies.iter().enumerate().filter(|(_, reply)| reply.failure().is_none());
    successes.filter_map(|(index, reply)| Some((index, reply.0.get("value")?)))
}

fn response_advice(response: &Value) -> Option<String> {
    let keys = response.members().map(|(key, _)| key.as_str());
    let others: Vec<_> = keys.filter(|key| !RESPONSE_KEYS.contains(key)).collect();
    let near = |key: &&str| {
        let near = nearest(key, RESPONSE_KEYS).filter(|near| response.get(near).is_none())?;
        Some(format!("did you mean `{near}` for `{key}`?"))
    };
    // A host's own client may add members.
    let is_body = match response {
        Value::Object(_) => !others.is_empty() && response["status"].as_u64().is_none(),
        other => !other.is_null(),
    };
    others.iter().find_map(near).or_else(|| is_body.then(|| "put the data under `body`".into()))
}
