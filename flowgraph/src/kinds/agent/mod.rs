//! The `agent` kind: a conversation in which each model turn and each tool call is an effect.

mod answer;
mod builtin;
mod calls;
mod conversation;
mod dialogue;
mod grant;
mod hiding;
pub(super) mod prompts;
mod reading;
mod results;
mod setup;
mod terms;

pub use builtin::{ASK_USER, SEAL_PLAN, WRITE_PLAN};
pub(super) use conversation::user;
pub(super) use dialogue::{invalid_output, whole_reply};
pub use grant::{Approval, Grant, GrantFields, Grants, ProfileGrants};
pub use reading::page;
pub use setup::{AgentSetup, Catalog, Team, Terms, Verdict, Widening};

use crate::binding::{Bound, Prose};
use crate::config::{Count, Positive, Reader, config};
use crate::node::{Contracts, Declared, Kind, Reply, ResultSource, Role, Shapes, Step, Work};
use crate::schema::resolve;
use crate::shape::{Gap, Rest, Shape};
use crate::wording::listing;
use crate::{Failure, Object, Schema, Text, Value, value};
use dialogue::Dialogue;

config! {
    /// Asks a model, which may call the tools that it is granted. It emits the object that fits
    /// `output_schema`, or else `{text}`.
    pub struct Agent where check {
        /// The task.
        prompt: Bound<Prose>,
        /// The persona: standing instructions, after those of the profile.
        system: Option<Bound<Prose>>,
        /// The model's name; the profile's or the host's default if absent.
        model: Option<Text>,
        /// The name of a profile of the flow or the host. The node can only narrow it.
        profile: Option<Text>,
        /// The tools that it may call, each a name or an object with terms. With `ask_user` it can
        /// ask a person.
        tools: Option<Grants>,
        /// The toolkits all of whose tools it may call.
        toolkits: Option<Vec<Text>>,
        /// The id of an upstream agent whose conversation it goes on with. In a `loop`, its own id
        /// goes on with the last pass.
        continue_from: Option<Text>,
        /// The JSON Schema of the answer. An answer that misses it gets another turn.
        output_schema: Option<Schema>,
        /// Sends an answer that the model is not sure of to a person.
        confidence: Option<Confidence>,
        /// The property of the answer, such as `text`, to save as an artifact. It becomes
        /// `{summary, artifact}`, and later agents get the summary and a tool to read the rest.
        handoff: Option<Text>,
        /// The most model calls for one item; the profile's or 10 if absent.
        max_turns: Option<Positive>,
        /// The most tokens of one reply.
        max_tokens: Option<Positive>,
        /// The most bytes of a tool's result that the model gets at once. A longer one is saved as
        /// an artifact, which it can read in parts.
        max_result_size: Count<256> = 32768,
        /// The sampling temperature.
        temperature: Option<f64>,
    }
}

config! {
    /// When an answer goes to a person, who approves, corrects or rejects it.
    pub struct Confidence {
        /// The least confidence that passes.
        threshold: f64,
        /// The property of the answer that holds its confidence, a number.
        field: Text = "confidence",
    }
}

fn check(config: &Object, reader: &mut Reader) {
    for key in ["profile", "continue_from", "model"] {
        reader.literal(config, key);
    }
    let schema = &config["output_schema"];
    let properties = || schema["properties"].members().map(|(key, _)| key);
    let lacks = |key: &str| schema.get("properties").is_some_and(|all| all.get(key).is_none());
    match config["handoff"].as_str() {
        Some(key) if schema.is_null() && key != "text" => {
            reader.reject("handoff", "must be `text`, as the node has no `output_schema`");
        }
        Some(key) if lacks(key) => {
            reader.reject("handoff", format!("must be one of {}", listing(properties())));
        }
        _ => {}
    }
    if let Some(gate) = config["confidence"].as_object() {
        let field = gate["field"].as_str().unwrap_or("confidence");
        if schema.is_null() || lacks(field) {
            reader.reject(
                "confidence",
                format!("needs an `output_schema` with the number `{field}`"),
            );
        }
    }
}

impl Declared for Agent {
    const NAME: &'static str = "agent";
    const ROLE: Role = Role::Agent;
    const EMITS: &'static str = "the value that fits `output_schema`, or else `{text}`";
    const EXAMPLE: &'static str = r#"{"prompt": "Is this name a person's? {{ item.name }}", "output_schema": {"type": "object", "required": ["person"], "properties": {"person": {"type": "boolean"}}}}"#;
    const TARGET_KEYS: &'static [&'static str] = &["tools", "toolkits", "profile"];

    fn acts_outside(config: &Value) -> bool {
        Self::TARGET_KEYS.iter().any(|key| !config[*key].is_null())
    }
}

/// What it needs from the host depends on its profile, and so is [`AgentSetup::needs`].
impl Kind for Agent {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        Dialogue::new(self, work, Value::Null).open()
    }

    fn resume(
        &self,
        work: &mut dyn Work,
        state: Value,
        replies: Vec<Reply>,
    ) -> Result<Step, Failure> {
        Ok(Dialogue::new(self, work, state).go_on(replies))
    }

    fn revive(&self, work: &mut dyn Work, state: Value) -> Result<Step, Failure> {
        Ok(Dialogue::new(self, work, state).revive())
    }

    fn shape(&self, shapes: &dyn Shapes, _: usize) -> Shape {
        let text = || Shape::of_type("string");
        let mut answer = match &self.output_schema {
            Some(schema) => Shape::of_schema(schema.as_value()),
            None => Shape::object([("text", text())], Rest::Closed),
        };
        if let Some(key) = &self.handoff {
            let note = [("summary", text()), ("artifact", Shape::of_type("object"))];
            answer = answer.edited(&[], [(key.clone(), Shape::object(note, Rest::Closed))]);
        }
        if !shapes.is_planner() {
            return answer;
        }
        let packet = [
            ("plan", text()),
            ("plan_sha256", text()),
            ("by", text().or_gap(Gap::Null)),
            ("comment", text().or_gap(Gap::Null)),
            ("evidence", Shape::array(Shape::of_type("object"))),
            ("result", answer),
            ("sha256", text()),
        ];
        Shape::object(packet, Rest::Closed)
    }

    /// The item is emitted as it is given, so it has a note in the place of what is handed off.
    fn stand_in_schema(&self, _: &Contracts) -> Option<Schema> {
        let answer = self.output_schema.as_ref()?;
        let Some(key) = &self.handoff else { return Some(answer.clone()) };
        let root = answer.as_value();
        let mut schema = resolve(root, root).as_object()?.clone();
        // These may describe the property too, and no note would fit them.
        schema.retain(|key, _| {
            !matches!(&**key, "allOf" | "anyOf" | "oneOf" | "if" | "patternProperties")
        });
        schema.extend(
            root.members().filter(|(key, _)| matches!(key.as_str(), "$defs" | "definitions")),
        );
        let note = value!({
            "type": "object",
            "required": ["summary"],
            "properties": {"summary": {"type": "string"}}
        });
        let mut properties = schema["properties"].as_object().cloned().unwrap_or_default();
        properties.insert(key, note);
        Schema::new(schema.with("properties", properties)).ok()
    }

    fn result_source(&self) -> ResultSource<'_> {
        self.output_schema.as_ref().map_or(ResultSource::FixedKeys, ResultSource::Schema)
    }
}
