//! The protocol's side of the server.

use super::dialogue::{Dialogue, Parked, Question, Turn};
use super::form;
use crate::access::Caller;
use flowgraph::{ParameterError, Text, Value, value};
use flowgraph_host::{Belt, BeltTool, FlowsError, Level};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ElicitRequest,
    ElicitResult, Implementation, InputRequest, InputRequiredResult, ListToolsResult,
    PaginatedRequestParams, ProtocolVersion, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use std::sync::Arc;

/// The name of the one question of a round.
const INPUT: &str = "person";
/// From here on, several integers have one float.
const EXACT_FLOATS: f64 = (1_u64 << 53) as f64;

#[derive(Clone)]
pub(super) struct Handler {
    pub(super) belt: Belt,
    /// Whether the client is trusted to ask a person.
    pub(super) elicits: bool,
    /// Who gives the answers that the client sends.
    pub(super) person: Text,
    pub(super) parked: Arc<Parked>,
}

fn describe(tool: &BeltTool) -> Tool {
    let destroys =
        tool.level() == Level::Execute || matches!(tool.name(), "save_flow" | "cancel_run");
    let hints = ToolAnnotations::new().read_only(tool.is_read_only()).destructive(destroys);
    let schema: rmcp::model::JsonObject = tool.input_schema().to_serde().unwrap_or_default();
    Tool::new(tool.name(), tool.description().to_owned(), schema)
        .with_annotations(hints.open_world(tool.makes_real_calls()))
}

/// An error that the model can mend is a result, so that it gets to read it.
fn finish(reply: Result<Value, FlowsError>) -> Result<CallToolResponse, ErrorData> {
    let result = |make: fn(serde_json::Value) -> CallToolResult, reply: Value| {
        let mut result = make((&reply).into());
        // Only the text can keep long numbers.
        result.content = vec![ContentBlock::text(reply.to_string())];
        Ok(result.into())
    };
    match reply {
        Ok(reply) => result(CallToolResult::structured, reply),
        Err(error @ FlowsError::UnknownTool(_)) => {
            Err(ErrorData::invalid_params(error.to_string(), None))
        }
        Err(error) => result(CallToolResult::structured_error, value!({"error": error.to_value()})),
    }
}

/// Whether it holds a float past 2^53, which is what the protocol's library makes of a long id.
fn is_rounded(json: &serde_json::Value) -> bool {
    match json {
        serde_json::Value::Array(elements) => elements.iter().any(is_rounded),
        serde_json::Value::Object(members) => members.values().any(is_rounded),
        _ => json.is_f64() && json.as_f64().is_some_and(|float| float.abs() >= EXACT_FLOATS),
    }
}

impl Handler {
    pub(super) fn new(belt: Belt) -> Self {
        Self { belt, elicits: true, person: "mcp".into(), parked: Arc::default() }
    }

    /// Over HTTP each request brings its own view of a scope, since the host may have changed the engine.
    fn belt_for(&self, context: &RequestContext<RoleServer>) -> Belt {
        let request = context.extensions.get::<axum::http::request::Parts>();
        match request.and_then(|request| request.extensions.get::<Caller>()) {
            Some(caller) => caller.access.belt(&caller.flows),
            None => self.belt.clone(),
        }
    }

    fn settle(&self, question: Question, result: Option<ElicitResult>) {
        if let Some(answer) = result.and_then(|result| form::answer(&question.request, result)) {
            question.reply.send(answer.by(&self.person)).unwrap_or_default();
        }
    }

    /// A new dialogue, or the one that the call brings an answer to.
    async fn dialogue(
        &self,
        call: CallToolRequestParams,
        belt: Belt,
        can_ask: bool,
    ) -> Result<Dialogue, ErrorData> {
        let Some(handle) = call.request_state else {
            let arguments = call.arguments.map(serde_json::Value::Object).unwrap_or_default();
            return Ok(Dialogue::start(belt, call.name.into(), arguments.into(), can_ask));
        };
        let gone =
            "this question is no longer held; if its request is open, a person can answer it";
        let (dialogue, question) =
            self.parked.take(&handle).await.ok_or_else(|| ErrorData::invalid_params(gone, None))?;
        let result = call.input_responses.and_then(|mut all| all.remove(INPUT));
        self.settle(question, result.and_then(|result| serde_json::from_value(result).ok()));
        Ok(dialogue)
    }

    /// Goes on with a call until it has a reply, or a question that ends the round.
    async fn converse(
        &self,
        call: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let forms = context.client_capabilities().and_then(|it| it.elicitation);
        let can_ask = self.elicits && forms.is_some_and(|it| it.supports_form());
        let in_rounds = context.protocol_version() >= Some(ProtocolVersion::V_2026_07_28);
        let mut dialogue = self.dialogue(call, self.belt_for(context), can_ask).await?;
        loop {
            let question = match dialogue.next().await {
                Turn::Done(reply) => return finish(reply),
                Turn::Asks(question) => question,
            };
            let Some(form) = form::of(&question.request) else { continue };
            if in_rounds {
                let input = (INPUT.into(), InputRequest::Elicitation(ElicitRequest::new(form)));
                let handle = self.parked.put(dialogue, question).await;
                return Ok(InputRequiredResult::new(Some([input].into()), Some(handle)).into());
            }
            self.settle(question, context.peer.create_elicitation(form).await.ok());
        }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("flowgraph", env!("CARGO_PKG_VERSION")))
            .with_instructions(self.belt.instructions())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.belt.tools().map(describe).collect()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if let Some((name, _)) = call.arguments.iter().flatten().find(|(_, it)| is_rounded(it)) {
            let rule = "has a number that is too long to arrive over MCP with all its digits; \
                send it as a string, or in a node's config as a binding such as \
                \"=12345678901234567890123\"";
            return finish(Err(ParameterError::invalid(name, rule).into()));
        }
        let reply = context.ct.run_until_cancelled(self.converse(call, &context)).await;
        reply.unwrap_or_else(|| Err(ErrorData::internal_error("the call was cancelled", None)))
    }
}
