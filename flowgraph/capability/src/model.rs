use crate::{CallContext, Failure, SlotWait, ToolCall, ToolContract, Usage};
use flowgraph_value::{Text, Value, object, record, records, word_enum};

/// A language model.
#[async_trait::async_trait]
#[auto_impl::auto_impl(Arc)]
pub trait Model: Send + Sync {
    /// Gives the next message of a conversation. Pieces of it can go ahead through
    /// [`CallContext::stream_text`] and [`CallContext::stream_thinking`]; a
    /// [`ReasoningSplitter`](crate::ReasoningSplitter) parts the two where a model writes `<think>`.
    async fn complete(
        &self,
        request: ModelRequest,
        context: &CallContext,
    ) -> Result<ModelReply, Failure>;

    /// What the request must wait for before it is sent, if anything.
    fn slot(&self, _request: &ModelRequest) -> Option<SlotWait> {
        None
    }

    /// The model that is asked if a request names none, so that its limits hold for the request.
    fn default_model(&self) -> Option<Text> {
        None
    }

    /// Says why this cannot serve the model that a node names, or with `None` the default one.
    /// A run that needs such a model does not start.
    fn check(&self, _model: Option<&str>) -> Result<(), Failure> {
        Ok(())
    }
}

record! {
    /// A conversation for a model to continue.
    ModelRequest
}

impl ModelRequest {
    /// The model that the node names; if none, the host chooses.
    pub fn model(&self) -> Option<&str> {
        self.0["model"].as_str()
    }

    /// The standing instructions.
    pub fn system(&self) -> Option<&str> {
        self.0["system"].as_str()
    }

    /// The conversation so far.
    pub fn messages(&self) -> impl Iterator<Item = Message> {
        records(&self.0["messages"])
    }

    /// The tools that the model may call.
    pub fn tools(&self) -> impl Iterator<Item = ToolContract> {
        records(&self.0["tools"])
    }

    /// The JSON Schema that the final answer must fit. The engine checks it too.
    pub fn output_schema(&self) -> Option<&Value> {
        self.0.get("output_schema")
    }

    /// The most tokens that the reply may have.
    pub fn max_tokens(&self) -> Option<u64> {
        self.0["max_tokens"].as_u64()
    }

    /// The sampling temperature.
    pub fn temperature(&self) -> Option<f64> {
        self.0["temperature"].as_f64()
    }
}

word_enum! {
    /// Who a message is from.
    #[non_exhaustive]
    pub enum Role {
        /// The flow or a person.
        User = "user",
        /// The model.
        Assistant = "assistant",
        /// A tool, in answer to one call.
        Tool = "tool",
    }
}

record! {
    /// One message of a conversation.
    Message
}

impl Message {
    /// Who it is from.
    pub fn role(&self) -> Role {
        self.0["role"].as_str().and_then(Role::parse).unwrap_or(Role::User)
    }

    /// The text; for a tool's message, its result or error.
    pub fn text(&self) -> &str {
        self.0["text"].as_str().unwrap_or_default()
    }

    /// The calls that the model made.
    pub fn tool_calls(&self) -> impl Iterator<Item = ToolCall> {
        records(&self.0["tool_calls"])
    }

    /// The id of the call that a tool's message answers.
    pub fn call_id(&self) -> Option<&str> {
        self.0["call_id"].as_str()
    }

    /// The name of the tool that answers.
    pub fn tool(&self) -> Option<&str> {
        self.0["tool"].as_str()
    }

    /// Whether a tool's message is an error.
    pub fn is_error(&self) -> bool {
        self.0["is_error"] == true
    }

    /// What [`ModelReply::with_opaque`] was given, unchanged.
    pub fn opaque(&self) -> &Value {
        &self.0["opaque"]
    }
}

record! {
    /// A model's next message.
    ModelReply
}

impl ModelReply {
    /// A reply with this text.
    pub fn new(text: impl Into<Text>) -> Self {
        Self(object! {"text" => text.into()})
    }

    /// Adds the calls that the model wants made.
    #[must_use]
    pub fn with_tool_calls(self, calls: impl IntoIterator<Item = ToolCall>) -> Self {
        Self(self.0.with("tool_calls", calls.into_iter().collect::<Value>()))
    }

    /// Adds the tokens that the call took.
    #[must_use]
    pub fn with_usage(self, usage: Usage) -> Self {
        let usage = object! {"input_tokens" => usage.input_tokens(), "output_tokens" => usage.output_tokens()};
        Self(self.0.with("usage", usage))
    }

    /// Says whether the token limit cut the reply off.
    #[must_use]
    pub fn with_truncated(self, truncated: bool) -> Self {
        Self(self.0.with("truncated", truncated))
    }

    /// Adds a provider's own data, such as reasoning signatures. It comes back with the message.
    #[must_use]
    pub fn with_opaque(self, data: impl Into<Value>) -> Self {
        Self(self.0.with("opaque", data))
    }

    /// Says which model answered, which may be another than the one that was asked for.
    #[must_use]
    pub fn with_model(self, model: impl Into<Text>) -> Self {
        Self(self.0.with("model", model.into()))
    }

    /// The model that answered, if the host has said.
    pub fn model(&self) -> Option<&str> {
        self.0["model"].as_str()
    }

    /// The text.
    pub fn text(&self) -> &str {
        self.0["text"].as_str().unwrap_or_default()
    }

    /// The calls that the model wants made.
    pub fn tool_calls(&self) -> impl Iterator<Item = ToolCall> {
        records(&self.0["tool_calls"])
    }

    /// The tokens that the call took.
    pub fn usage(&self) -> Usage {
        let count = |key: &str| self.0["usage"][key].as_u64().unwrap_or_default();
        Usage::new(count("input_tokens"), count("output_tokens"))
    }

    /// Whether the token limit cut the reply off.
    pub fn is_truncated(&self) -> bool {
        self.0["truncated"] == true
    }
}
