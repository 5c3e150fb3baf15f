//! Runs that must reach their right ends on every service. Each gives what passed between client and mock.

#[path = "../../../planning/scripted.rs"]
mod planning_script;
#[path = "../../../triage/scripted.rs"]
mod triage_script;
#[path = "../../../triage/services.rs"]
mod triage_services;

use super::mocks::{Exchange, Service};
use super::relay::Relay;
use flowgraph::capability::{
    Answer, Approver, CallContext, Effect, Model, ModelReply, ModelRequest, Request, Role,
    ToolCall, ToolContract, Tools, async_trait,
};
use flowgraph::{Failure, Graph, Value, value};
use flowgraph_exec::{Engine, Outcome, RunOptions, Status};
use flowgraph_store::MemoryStore;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

/// Gives its answers or replies in order.
struct InOrder<T>(Mutex<VecDeque<T>>);

impl<T> InOrder<T> {
    fn new(all: impl Into<VecDeque<T>>) -> Self {
        Self(Mutex::new(all.into()))
    }

    fn next(&self) -> Option<T> {
        self.0.lock().unwrap().pop_front()
    }
}

#[async_trait]
impl Approver for InOrder<Answer> {
    async fn ask(&self, _: Request, _: &CallContext) -> Option<Answer> {
        self.next()
    }
}

#[async_trait]
impl Model for InOrder<ModelReply> {
    async fn complete(&self, _: ModelRequest, _: &CallContext) -> Result<ModelReply, Failure> {
        self.next().ok_or_else(|| Failure::new("script_ended", "the script has no more replies"))
    }
}

async fn complete(service: &Service, engine: Engine, flow: &str, options: RunOptions) -> Outcome {
    let flow = engine.compile(&flow.parse::<Graph>().unwrap()).unwrap();
    let outcome = engine.run(&flow, options).unwrap().await;
    assert_eq!(outcome.status(), Status::Completed, "{}: {:?}", service.name, outcome.error());
    outcome
}

/// The triage example. The first draft is sent back.
pub(super) async fn triage(service: &'static Service) -> Vec<Exchange> {
    let relay = Relay::new(service, triage_script::ScriptedModel).await;
    let services = triage_services::start().await.unwrap();
    let reviewer = InOrder::new([Answer::reject().with_comment("apologise"), Answer::approve()]);
    let engine = Engine::new().with_model(relay.clone()).with_approver(reviewer);
    let options = RunOptions::new()
        .input(include_str!("../../../triage/ticket.json").parse::<Value>().unwrap())
        .set_input("shop", triage_services::SHOP)
        .set_input("helpdesk", triage_services::HELPDESK);
    let engine = engine.with_http(services.client().unwrap());
    complete(service, engine, include_str!("../../../triage/triage.yaml"), options).await;

    let received: Vec<_> = services.inbox.lock().await.values().cloned().collect();
    let [reply] = received.as_slice() else { panic!("{}: {received:?}", service.name) };
    let text = reply["text"].as_str().unwrap();
    assert_eq!(reply["category"], "shipping");
    assert!(text.contains("A-1042 is in transit") && text.contains("apologise"), "{text}");
    relay.exchanges().await
}

/// The planning example. The first plan is sent back.
pub(super) async fn planning(service: &'static Service) -> Vec<Exchange> {
    let relay = Relay::new(service, planning_script::ScriptedModel).await;
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("limits.md"), "An export may have a million rows.\n")
        .unwrap();
    let answers =
        [Answer::value("CSV"), Answer::reject().with_comment("Add a step"), Answer::approve()];
    let engine = Engine::new()
        .with_model(relay.clone())
        .with_approver(InOrder::new(answers))
        .with_tools(flowgraph_example_toolkit::notes(folder.path()))
        .with_artifacts(MemoryStore::new());
    let options = RunOptions::new().input(value!({"feature": "Export"}));
    complete(service, engine, include_str!("../../../planning/planning.yaml"), options).await;

    let brief = std::fs::read_to_string(folder.path().join("brief.md")).unwrap();
    assert!(brief.contains("4. Do as the reviewer asks") && brief.contains("formulas"), "{brief}");
    relay.exchanges().await
}

/// Tools whose names, schemas and results some service refuses as they are.
struct Shop;

#[async_trait]
impl Tools for Shop {
    fn contracts(&self) -> Vec<ToolContract> {
        let search = value!({
            "type": "object",
            "properties": {
                "id": {"type": "integer", "minimum": 1}, "tags": {"type": "array"}, "hint": true,
            },
            "anyOf": [{"required": ["id"]}, {"required": ["tags"]}],
        });
        let tool = |name: &str| ToolContract::new(name, Effect::Read);
        vec![
            tool("shop.find").with_input_schema(search),
            tool("ledger"),
            tool("notes"),
            tool("track"),
        ]
    }

    async fn invoke(&self, call: ToolCall, _: &CallContext) -> Result<Value, Failure> {
        match call.tool() {
            "shop.find" => Ok(value!([{"id": call.args()["id"], "status": "packed"}])),
            "ledger" => Ok("an entry of the ledger\n".repeat(2000).into()),
            "notes" => Ok("".into()),
            _ => Err(Failure::new("carrier_down", "the carrier does not answer")),
        }
    }
}

fn find(id: u64) -> ToolCall {
    ToolCall::new("shop.find", value!({"id": id}))
}

fn calling(calls: impl IntoIterator<Item = ToolCall>) -> ModelReply {
    ModelReply::new("").with_tool_calls(calls)
}

const ONE_AGENT: &str = "
nodes:
  - {id: start, kind: trigger}
  - {id: ask, kind: agent, config: {prompt: Where are my orders?, tools: [shop.find]}}
edges: [{from: start, to: ask}]";

/// Three turns with one call each, and the answer.
pub(super) async fn tool_loop(service: &'static Service) -> Vec<Exchange> {
    let replies =
        [calling([find(1)]), calling([find(2)]), calling([find(3)]), ModelReply::new("Packed.")];
    let relay = Relay::new(service, InOrder::new(replies)).await;
    let engine = Engine::new().with_model(relay.clone()).with_tools(Shop);
    complete(service, engine, ONE_AGENT, RunOptions::new()).await;
    relay.exchanges().await
}

/// Makes the first calls itself, with ids of another service's form, as a model does before its fallback takes over.
struct AfterAnother(Arc<Relay>);

#[async_trait]
impl Model for AfterAnother {
    async fn complete(
        &self,
        request: ModelRequest,
        context: &CallContext,
    ) -> Result<ModelReply, Failure> {
        if request.messages().any(|message| message.role() == Role::Assistant) {
            return self.0.complete(request, context).await;
        }
        Ok(calling([1, 2].map(|id| find(id).with_id(format!("functions.shop.find:{id}")))))
    }
}

/// The service takes over in the middle of another model's turn.
pub(super) async fn takeover(service: &'static Service) -> Vec<Exchange> {
    let replies = [calling([find(3)]), ModelReply::new("Packed.")];
    let relay = Relay::new(service, InOrder::new(replies)).await;
    let engine = Engine::new().with_model(AfterAnother(relay.clone())).with_tools(Shop);
    complete(service, engine, ONE_AGENT, RunOptions::new()).await;
    relay.exchanges().await
}

const THREE_AGENTS: &str = "
nodes:
  - {id: start, kind: trigger}
  - id: research
    kind: agent
    config:
      system: You research.
      prompt: Where are orders 7 and 8?
      tools: [shop.find, ledger, notes, track]
      max_result_size: 24000
      output_schema:
        type: object
        additionalProperties: false
        required: [orders]
        properties:
          orders: {type: array, minItems: 2, items: {type: integer, minimum: 1}}
          remark: {type: string, maxLength: 80}
  - id: check
    kind: agent
    config:
      continue_from: research
      system: You check.
      prompt: Look again.
      tools: [shop.find]
      max_turns: 2
  - id: write
    kind: agent
    config: {continue_from: check, system: You write., prompt: Tell the customer., max_tokens: 2000}
edges: [{from: start, to: research}, {from: research, to: check}, {from: check, to: write}]";

/// Parallel calls beside text; an error, an empty and a large result; an empty reply; a structured answer that is
/// wrong at first; a last turn after a result; and agents that go on with other prompts and tools.
pub(super) async fn long_conversation(service: &'static Service) -> Vec<Exchange> {
    let bare = |tool: &str| ToolCall::new(tool, value!({}));
    let replies = [
        ModelReply::new("I will look.").with_tool_calls([find(7), find(8), bare("track")]),
        ModelReply::new("\n\n").with_tool_calls([bare("notes")]),
        calling([bare("ledger")]),
        ModelReply::new(""),
        ModelReply::new(r#"{"orders": [7]}"#),
        ModelReply::new(r#"{"orders": [7, 8]}"#),
        calling([find(7)]),
        ModelReply::new("It holds."),
        ModelReply::new("Both are packed. Grüße!"),
    ];
    let count = replies.len();
    let relay = Relay::new(service, InOrder::new(replies)).await;
    let engine = Engine::new().with_model(relay.clone()).with_tools(Shop);
    let engine = engine.with_artifacts(MemoryStore::new());
    let outcome = complete(service, engine, THREE_AGENTS, RunOptions::new()).await;

    assert_eq!(outcome.output()[0]["text"], "Both are packed. Grüße!");
    let exchanges = relay.exchanges().await;
    assert_eq!(exchanges.len(), count, "{}", service.name);
    exchanges
}
