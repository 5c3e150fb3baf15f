use super::action::{only, present};
use super::tool_call::to_call;
use super::{Action, Call, CallKind, Declared, Kind, MAIN, Need, Reply, Shapes, Step, Work, extract_json};
use crate::shape::{Rest, Shape};
use crate::binding::{Bound, Prose};
use crate::capability::{Effect, ModelReply, ToolCall};
use crate::config::{Positive, config};
use crate::wording::listing;
use crate::{Failure, Object, Schema, Text, Value, object};

config! {
    /// Asks a model, which may call the tools that it is granted. It emits the object that fits
    /// `output_schema`, or else `{text}`.
    pub struct Agent {
        /// The task.
        prompt: Bound<Prose>,
        /// Standing instructions.
        system: Option<Bound<Prose>>,
        /// The model's name; the host's default if absent.
        model: Option<Text>,
        /// The names of the tools that it may call.
        tools: Option<Vec<Text>>,
        /// The JSON Schema of the answer. An answer that misses it gets another turn.
        output_schema: Option<Schema>,
        /// The most model calls for one item.
        max_turns: Positive = 10,
        /// The most tokens of one reply.
        max_tokens: Option<Positive>,
        /// The sampling temperature.
        temperature: Option<f64>,
    }
}

impl Declared for Agent {
    const NAME: &'static str = "agent";
    const EMITS: &'static str = "the value that fits `output_schema`, or else `{text}`";
    const EXAMPLE: &'static str = r#"{"prompt": "Is this name a person's? {{ item.name }}", "output_schema": {"type": "object", "required": ["person"], "properties": {"person": {"type": "boolean"}}}}"#;
}

/// The state between steps is `{request, turns}`, and `{calls}` too while tools run.
impl Kind for Agent {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        let prompt = self.prompt.get(work, 0)?;
        let system = self.system.as_ref().map(|system| system.get(work, 0)).transpose()?;
        let contract = |name: &Text| {
            work.tool(name).map_or_else(|| object! {"name" => name}, |t| t.contract.as_object().clone())
        };
        let request = present(object! {
            "model" => self.model.as_ref(),
            "system" => system,
            "messages" => vec![user(prompt)],
            "tools" => self.tools.as_ref().map(|tools| tools.iter().map(contract).collect::<Value>()),
            "output_schema" => self.output_schema.as_ref().map(Schema::as_value),
            "max_tokens" => self.max_tokens.map(|most| most.0),
            "temperature" => self.temperature,
        });
        Ok(turn(request, 1))
    }

    fn resume(&self, work: &mut dyn Work, state: Value, replies: Vec<Reply>) -> Result<Step, Failure> {
        let mut request = state["request"].as_object().cloned().unwrap_or_default();
        let turns = state["turns"].as_u64().unwrap_or_default();
        if let Some(calls) = state.get("calls") {
            append(&mut request, results(calls, replies));
            return Ok(turn(request, turns + 1));
        }
        let reply = whole_reply(replies)?;
        let last_turn = turns >= self.max_turns.0 as u64;
        if reply.tool_calls().next().is_some() {
            if last_turn {
                let message = format!("the agent has not finished in {turns} turns; raise `max_turns`");
                return Err(Failure::new("turn_limit", message));
            }
            return Ok(self.call_tools(work, request, &reply, turns));
        }
        let answer = match &self.output_schema {
            Some(schema) => extract_json(reply.text(), Some(schema)),
            None => Ok(object! {"text" => reply.text()}.into()),
        };
        match answer {
            Ok(answer) => work.emit(MAIN, answer).map(|()| Step::Done),
            Err(fault) if last_turn => Err(invalid_output(&fault)),
            Err(fault) => {
                append(&mut request, [assistant(&reply), user(repair_prompt(&fault))]);
                Ok(turn(request, turns + 1))
            }
        }
    }

    fn needs(&self) -> Vec<Need> {
        let tool = |name: &Text| Need::Tool { name: name.clone(), connection: None };
        self.tools.iter().flatten().map(tool).chain([Need::Model]).collect()
    }

    fn shape(&self, _: &dyn Shapes, _: usize) -> Shape {
match &self.output_schema {
 Some(schema) => Shape::of_schema(schema.as_value()),
 None => Shape::object([("text", Shape::of_type("string"))], Rest::Closed),
}
    }
}

impl Agent {
    fn call_tools(&self, work: &dyn Work, mut request: Object, reply: &ModelReply, turns: u64) -> Step {
        let (mut actions, mut calls, mut named) = (Vec::new(), Vec::new(), Vec::new());
        for (index, call) in reply.tool_calls().enumerate() {
            let id = call.id().map_or_else(|| format!("call_{turns}_{index}"), String::from);
            let mut entry = object! {"role" => "tool", "call_id" => &id, "tool" => call.tool()};
            match self.admit(work, &call) {
                Ok(admitted) => actions.push(Action::Call(admitted)),
                Err(refusal) => entry = with_result(entry, Err(refusal)),
            }
            calls.push(entry);
            named.push(call.with_id(id));
        }
        append(&mut request, [assistant(&reply.clone().with_tool_calls(named))]);
        let state = object! {"request" => request, "turns" => turns, "calls" => calls}.into();
        Step::Act { actions, state }
    }

    /// Only the tool's name and arguments are taken from the model, never a connection.
    fn admit(&self, work: &dyn Work, call: &ToolCall) -> Result<Call, Failure> {
        let (name, granted) = (call.tool(), self.tools.as_deref().unwrap_or_default());
        if !granted.iter().any(|tool| tool == name) {
            let message = format!("`{name}` is not one of your tools, which are: {}", listing(granted));
            return Err(Failure::new("unknown_tool", message));
        }
        let args = if call.args().is_null() { Object::new().into() } else { call.args().clone() };
        let tool = work.tool(name);
        if let Some(Err(fault)) = tool.and_then(|tool| tool.input.as_ref()).map(|s| s.check(&args)) {
            return Err(Failure::new("invalid_arguments", fault.to_string()));
        }
        let call = to_call(&ToolCall::new(name, args), tool.map(|tool| &tool.contract));
        Ok(Call { tolerant: true, ..call })
    }
}

pub(super) fn turn(request: Object, turns: u64) -> Step {
    let state = object! {"request" => request.clone(), "turns" => turns}.into();
    Step::Act { actions: vec![Action::Call(Call::new(CallKind::Model, request, Effect::Read))], state }
}

pub(super) fn whole_reply(replies: Vec<Reply>) -> Result<ModelReply, Failure> {
    let reply = ModelReply::from(only(replies)?.as_object().cloned().unwrap_or_default());
    if reply.is_truncated() {
        let message = "the token limit cut the model's reply off; raise `max_tokens` or ask for less";
        return Err(Failure::new("output_truncated", message));
    }
    Ok(reply)
}

pub(super) fn invalid_output(fault: &str) -> Failure {
    Failure::new("invalid_output", fault)
}

pub(super) fn user(text: impl Into<Value>) -> Object {
    object! {"role" => "user", "text" => text.into()}
}

fn repair_prompt(fault: &str) -> String {
    format!("Your answer cannot be used: {fault} Answer again, with only the JSON.")
}

fn assistant(reply: &ModelReply) -> Object {
    let reply = reply.as_object();
    present(object! {
        "role" => "assistant",
        "text" => &reply["text"],
        "tool_calls" => &reply["tool_calls"],
        "opaque" => &reply["opaque"],
    })
}

fn append(request: &mut Object, messages: impl IntoIterator<Item = Object>) {
    request.update("messages", |all| {
        if let Value::Array(all) = all {
            all.extend(messages);
        }
    });
}

fn with_result(message: Object, result: Reply) -> Object {
    match result {
        Ok(Value::String(text)) => message.with("text", text),
        Ok(value) => message.with("text", value.to_string()),
        Err(failure) => message.with("text", failure.to_string()).with("is_error", true),
    }
}

/// One message for each call: those that were refused have their text already.
fn results(calls: &Value, replies: Vec<Reply>) -> impl Iterator<Item = Object> {
    let mut replies = replies.into_iter();
    calls.elements().iter().filter_map(Value::as_object).cloned().map(move |message| {
        if message.contains_key("text") {
            return message;
        }
        with_result(message, replies.next().unwrap_or(Ok(Value::Null)))
    })
}
