use flowgraph::capability::{
    Answer, Approver, CallContext, Connection, Effect, Request, ToolCall, ToolContract, Tools,
    async_trait,
};
use flowgraph::{Failure, Graph, Node, Op, Profile, Value, value};
use flowgraph_exec::Engine;
use flowgraph_host::{Belt, Flows, FlowsError, Level, Person, SaveOptions, Source, StartOptions};
use flowgraph_store::{MemoryStore, SavedFlow};
use std::sync::{Arc, Mutex};

/// The host's tools. `send` writes, and `flaky` fails unless its `text` is `ok`.
#[derive(Clone, Default)]
pub(crate) struct Desk {
    /// The run and the `text` of each write.
    pub(crate) sent: Arc<Mutex<Vec<(String, Value)>>>,
}

#[async_trait]
impl Tools for Desk {
    fn contracts(&self) -> Vec<ToolContract> {
        let text = value!({"type": "object", "required": ["text"], "properties": {"text": {}}});
        let tool = |name: &str, effect, toolkit: &str, description: &str| {
            let contract = ToolContract::new(name, effect).with_input_schema(&text);
            contract.with_toolkit(toolkit).with_description(description)
        };
        vec![
            tool("send", Effect::Write, "chat", "Posts a message."),
            tool("find", Effect::Read, "chat", "Looks a person up."),
            tool("flaky", Effect::Read, "chat", "Fails."),
            tool("mail.sendMessage", Effect::Write, "mail", "Sends a message by mail."),
        ]
    }

    fn connections(&self) -> Vec<Connection> {
        vec![Connection::new("team").with_toolkit("chat")]
    }

    async fn invoke(&self, call: ToolCall, context: &CallContext) -> Result<Value, Failure> {
        let text = call.args()["text"].clone();
        match call.tool() {
            "flaky" if text != "ok" => return Err(Failure::new("down", "it is down")),
            "find" | "flaky" => {}
            _ => self.sent.lock().unwrap().push((context.run_id().into(), text.clone())),
        }
        Ok(value!({"text": text}))
    }
}

pub(crate) struct World {
    pub(crate) flows: Flows,
    pub(crate) ada: Person,
    pub(crate) belt: Belt,
    pub(crate) desk: Desk,
    pub(crate) store: MemoryStore,
}

impl World {
    pub(crate) fn new() -> Self {
        let (desk, store) = (Desk::default(), MemoryStore::new().with_revisions(5));
        let helper = Profile::new().with_system("Be brief.").with_tools(["send"]);
        let engine = Engine::new().with_tools(desk.clone()).with_profile("helper", helper);
        let flows = Flows::new(engine, store.clone());
        let (ada, belt) = (flows.person("ada"), Belt::new(&flows, "bot", Level::Execute));
        Self { flows, ada, belt, desk, store }
    }

    pub(crate) async fn ok(&self, tool: &str, arguments: Value) -> Value {
        self.belt.call(tool, arguments, None).await.unwrap()
    }

    pub(crate) async fn refused(&self, tool: &str, arguments: Value) -> FlowsError {
        let error = self.belt.call(tool, arguments, None).await.unwrap_err();
        assert!(error.is_client_error(), "{error}");
        error
    }

    /// A person's flow that is enabled and may write unasked.
    pub(crate) async fn trusted(&self, id: &str, graph: Graph) -> SavedFlow {
        self.ada.create(graph, SaveOptions::new().id(id)).await.unwrap();
        self.ada.set_require_approval(id, 1, false).await.unwrap();
        self.ada.enable(id, 2).await.unwrap()
    }

    /// A person's flow that may write unasked, and is disabled.
    pub(crate) async fn trusted_but_off(&self, id: &str, graph: Graph) -> SavedFlow {
        self.ada.create(graph, SaveOptions::new().id(id)).await.unwrap();
        self.ada.set_require_approval(id, 1, false).await.unwrap()
    }

    /// What a run of the flow writes, with no one asked.
    pub(crate) async fn writes_of(&self, id: &str) -> Vec<Value> {
        let before = self.sent().len();
        let run = self.ada.run(&Source::Flow(id.into()), StartOptions::new()).await;
        run.unwrap().await.unwrap();
        self.sent().split_off(before)
    }

    /// The agent edits a flow and saves it.
    pub(crate) async fn agent_saves(&self, id: &str, op: Op) -> Value {
        let draft = self.ok("edit_flow", value!({"flow_id": id, "ops": [op]})).await;
        let save =
            value!({"draft_id": draft["draft_id"], "expected_version": draft["base_version"]});
        self.ok("save_flow", save).await
    }

    pub(crate) fn sent(&self) -> Vec<Value> {
        self.desk.sent.lock().unwrap().iter().map(|(_, text)| text.clone()).collect()
    }
}

pub(crate) fn call(id: &str, tool: &str, text: &str) -> Node {
    Node::new(id, "tool_call").with_config("tool", tool).with_config("args", value!({"text": text}))
}

pub(crate) fn chain(nodes: impl IntoIterator<Item = Node>) -> Graph {
    let start = Graph::builder().node(Node::new("start", "trigger"));
    nodes.into_iter().fold(start, |all, node| all.then(node)).build()
}

pub(crate) fn set(id: &str, path: &str, value: impl Into<Value>) -> Op {
    Op::new("set_config").with("id", id).with("path", path).with("value", value)
}

/// A person who gives these answers in turn, and then none.
pub(crate) struct Scripted {
    answers: Mutex<Vec<Answer>>,
    pub(crate) asked: Mutex<Vec<Request>>,
}

impl Scripted {
    pub(crate) fn new(answers: impl DoubleEndedIterator<Item = Answer>) -> Self {
        Self { answers: Mutex::new(answers.rev().collect()), asked: Mutex::default() }
    }

    pub(crate) fn yes(times: usize) -> Self {
        Self::new(std::iter::repeat_n(Answer::approve(), times))
    }
}

#[async_trait]
impl Approver for Scripted {
    async fn ask(&self, request: Request, _: &CallContext) -> Option<Answer> {
        self.asked.lock().unwrap().push(request);
        self.answers.lock().unwrap().pop()
    }
}

/// Runs a test in a new world, under an executor that is not tokio.
pub(crate) fn in_world(test: impl AsyncFnOnce(World)) {
    futures::executor::block_on(test(World::new()));
}

pub(crate) fn sub_flow(id: &str) -> Node {
    Node::new("child", "sub_workflow").with_config("flow", id)
}
