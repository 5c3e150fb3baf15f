use crate::{CallContext, Failure, Outage, SlotWait};
use flowgraph_value::{Text, Value, object, record, word_enum};

/// A catalog of tools and the way to call them. For tools that are Rust functions, use
/// [`Tool`](crate::Tool); to combine providers, [`Toolbox`](crate::Toolbox).
#[async_trait::async_trait]
#[auto_impl::auto_impl(Arc)]
pub trait Tools: Send + Sync {
    /// Every tool. It is read when a flow is checked, and a run keeps the contracts it started with.
    fn contracts(&self) -> Vec<ToolContract>;

    /// The connections that are set up, for a report of which ones a flow lacks.
    fn connections(&self) -> Vec<Connection> {
        Vec::new()
    }

    /// The connection that a call of this tool uses if it names none, so that the limits of that
    /// connection hold for the call.
    fn default_connection(&self, _tool: &str) -> Option<Text> {
        None
    }

    /// Whether a call of this tool waits for a run. It then takes no place under a shared limit of
    /// concurrency, since the calls of that run may need the same place.
    fn awaits_runs(&self, _tool: &str) -> bool {
        false
    }

    /// A provider whose tools can change gives a number that grows each time they do. With `None`
    /// they are read only once.
    fn revision(&self) -> Option<u64> {
        None
    }

    /// The toolkits whose tools are not known at present. Only the flows that need one fail.
    fn outages(&self) -> Vec<Outage> {
        Vec::new()
    }

    /// A flow names this tool or toolkit, which no provider has listed. One that may have it by
    /// now looks again, for a bounded time.
    async fn look_for(&self, _name: &str) {}

    /// What a call of this tool must wait for before it is made, if anything.
    fn slot(&self, _tool: &str) -> Option<SlotWait> {
        None
    }

    /// Calls a tool.
    async fn invoke(&self, call: ToolCall, context: &CallContext) -> Result<Value, Failure>;
}

word_enum! {
    /// What a call does to the world.
    #[non_exhaustive]
    pub enum Effect {
        /// Nothing: it may be sent again, and needs no approval.
        Read = "read",
        /// It changes something.
        Write = "write",
        /// It runs something whose effects are not known.
        Execute = "execute",
    }
}

record! {
    /// What a tool is: `{name, toolkit, description, effect, idempotent, input_schema, output_schema}`.
    ToolContract
}

impl ToolContract {
    /// A contract with no schemas.
    pub fn new(name: impl Into<Text>, effect: Effect) -> Self {
        Self(object! {"name" => name.into(), "effect" => effect.as_str()})
    }

    /// Names the group that the tool belongs to, such as `slack`.
    #[must_use]
    pub fn with_toolkit(self, toolkit: impl Into<Text>) -> Self {
        Self(self.0.with("toolkit", toolkit.into()))
    }

    /// Says what the tool does, for people and models.
    #[must_use]
    pub fn with_description(self, description: impl Into<Text>) -> Self {
        Self(self.0.with("description", description.into()))
    }

    /// Says whether a call is safe to send again with the same idempotency key.
    #[must_use]
    pub fn with_idempotent(self, idempotent: bool) -> Self {
        Self(self.0.with("idempotent", idempotent))
    }

    /// Sets the JSON Schema of the arguments.
    #[must_use]
    pub fn with_input_schema(self, schema: impl Into<Value>) -> Self {
        Self(self.0.with("input_schema", schema))
    }

    /// Sets the JSON Schema of the result.
    #[must_use]
    pub fn with_output_schema(self, schema: impl Into<Value>) -> Self {
        Self(self.0.with("output_schema", schema))
    }

    /// The name that flows call it by.
    #[inline]
    pub fn name(&self) -> &str {
        self.0["name"].as_str().unwrap_or_default()
    }

    /// The group that it belongs to.
    pub fn toolkit(&self) -> Option<&str> {
        self.0["toolkit"].as_str()
    }

    /// What it does.
    pub fn description(&self) -> &str {
        self.0["description"].as_str().unwrap_or_default()
    }

    /// What a call does to the world; a write, if the contract does not say.
    #[inline]
    pub fn effect(&self) -> Effect {
        self.0["effect"].as_str().and_then(Effect::parse).unwrap_or(Effect::Write)
    }

    /// Whether a call is safe to send again with the same idempotency key.
    #[inline]
    pub fn is_idempotent(&self) -> bool {
        self.0["idempotent"] == true
    }

    /// The JSON Schema of the arguments.
    pub fn input_schema(&self) -> Option<&Value> {
        self.0.get("input_schema").filter(|schema| !schema.is_null())
    }

    /// The JSON Schema of the result.
    pub fn output_schema(&self) -> Option<&Value> {
        self.0.get("output_schema").filter(|schema| !schema.is_null())
    }
}

record! {
    /// One call of a tool: `{tool, args}`.
    ToolCall
}

impl ToolCall {
    /// A call of `tool`.
    pub fn new(tool: impl Into<Text>, args: impl Into<Value>) -> Self {
        Self(object! {"tool" => tool.into(), "args" => args.into()})
    }

    /// Sets the id that a model gave the call.
    #[must_use]
    pub fn with_id(self, id: impl Into<Text>) -> Self {
        Self(self.0.with("id", id.into()))
    }

    /// Names the connection whose credentials the call needs.
    #[must_use]
    pub fn with_connection(self, connection: impl Into<Text>) -> Self {
        Self(self.0.with("connection", connection.into()))
    }

    /// The tool's name.
    #[inline]
    pub fn tool(&self) -> &str {
        self.0["tool"].as_str().unwrap_or_default()
    }

    /// The arguments.
    #[inline]
    pub fn args(&self) -> &Value {
        &self.0["args"]
    }

    /// The id that a model gave the call.
    pub fn id(&self) -> Option<&str> {
        self.0["id"].as_str()
    }

    /// The name of the connection whose credentials the call needs.
    #[inline]
    pub fn connection(&self) -> Option<&str> {
        self.0["connection"].as_str()
    }
}

/// Credentials that the host keeps under a name. It holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct Connection {
    toolkit: Option<Text>,
    name: Text,
}

impl Connection {
    /// A connection that is not tied to a toolkit.
    pub fn new(name: impl Into<Text>) -> Self {
        Self { toolkit: None, name: name.into() }
    }

    /// Ties it to a toolkit; that of `http_request` nodes is `http`.
    #[must_use]
    pub fn with_toolkit(self, toolkit: impl Into<Text>) -> Self {
        Self { toolkit: Some(toolkit.into()), ..self }
    }

    /// The toolkit that it is for.
    pub fn toolkit(&self) -> Option<&str> {
        self.toolkit.as_deref()
    }

    /// The name that flows know it by.
    #[inline]
    pub fn name(&self) -> &str {
        &self.name
    }
}
