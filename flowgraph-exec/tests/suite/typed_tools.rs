//! Tools that are Rust functions: their arguments, their artifacts and their names.

use crate::durable::Bench;
use crate::remote::Relay;
use crate::support::{graph, run, start};
use flowgraph::capability::{
    ArtifactRef, Artifacts, CallContext, Effect, Tool, ToolCall, ToolContract, Toolbox, Tools,
    async_trait,
};
use flowgraph::{Failure, Profile, Value, value};
use flowgraph_exec::mock::Mocks;
use flowgraph_exec::{Engine, RunOptions};
use flowgraph_store::MemoryStore;
use futures::executor::block_on;
use futures::{StreamExt, TryStreamExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Deserialize, Serialize, JsonSchema)]
struct File {
    file: ArtifactRef,
}

fn files() -> Toolbox {
    let write = Tool::new("write", Effect::Read, |_: Value, context: CallContext| async move {
        Ok(File { file: context.save_artifact("hello", "text/plain").await? })
    });
    let shout = Tool::new("shout", Effect::Read, |args: File, context: CallContext| async move {
        let pieces = context.read_artifact_stream(&args.file).await?;
        let loud = pieces.map_ok(|piece| piece.to_ascii_uppercase()).boxed();
        Ok(File { file: context.save_artifact_stream(loud, "text/plain", Some("loud.txt")).await? })
    });
    let read = Tool::new("read", Effect::Read, |args: File, context: CallContext| async move {
        let text = String::from_utf8(context.read_artifact(&args.file).await?).unwrap();
        Ok(format!("{}: {text}", args.file.name().unwrap_or_default()))
    });
    Toolbox::new().with(write).with(shout).with(read)
}

const READ: &str = "{id: read, kind: tool_call, config: {tool: read, args: {file: =item.file}}}";

fn through_all_three(engine: &Engine) -> Value {
    let nodes = format!(
        "{{id: write, kind: tool_call, config: {{tool: write}}}}, {READ},
         {{id: shout, kind: tool_call, config: {{tool: shout, args: {{file: =item.file}}}}}}"
    );
    let outcome =
        block_on(start(engine, &graph(&nodes, "start write shout read"), RunOptions::new()));
    outcome.error().map_or_else(|| outcome.output()[0].clone(), |error| error.code().into())
}

#[test]
fn tools_pass_artifacts_on_here_on_a_worker_and_under_mocks() {
    let bare = Engine::new().with_tools(files());
    let here = bare.clone().with_artifacts(MemoryStore::new());
    let remote = bare.clone().with_executor(Relay::new(here.clone()));
    let mocks = Mocks::new().real_tool("shout").real_tool("read");
    let all_real = bare.clone().with_mocks(mocks.clone().real_tool("write"));
    for engine in [here, remote, all_real] {
        assert_eq!(through_all_three(&engine), "loud.txt: HELLO");
    }
    assert_eq!(through_all_three(&bare), "missing_capability");
    assert_eq!(through_all_three(&bare.with_mocks(mocks)), "loud.txt: ");
}

#[test]
fn a_tool_reads_only_the_artifacts_of_its_scope_at_their_true_size() {
    let store = MemoryStore::new();
    let file = block_on(store.put(b"secret".into(), "text/plain")).unwrap();
    let engine = Engine::new().with_tools(files()).with_artifacts(store);
    let read = |engine: &Engine, file: Value| {
        let input = RunOptions::new().input(value!({"file": file}));
        let outcome = run(engine, &graph(READ, "start read"), input);
        outcome.error().map_or_else(|| outcome.output()[0].clone(), |error| error.code().into())
    };
    assert_eq!(read(&engine, file.clone().into()), ": secret");
    let other = engine.scoped(&"other".parse().unwrap()).unwrap();
    assert_eq!(read(&other, file.clone().into()), "unknown_artifact");
    let small =
        value!({"id": file.id(), "sha256": file.id(), "media_type": "text/plain", "size": 1});
    assert_eq!(read(&engine, value!({"$artifact": small})), "unknown_artifact");
}

#[test]
fn bad_arguments_are_explained_and_never_quoted() {
    let args = value!({"file": "s3cret"});
    let engine = Engine::new().with_tools(files());
    let outcome = run(&engine, &graph(READ, "start read"), RunOptions::new().input(&args));
    let explained = outcome.error().unwrap().failure();
    assert!(explained.message().starts_with("`file` must be an object"), "{explained}");

    let alone = block_on(files().invoke(ToolCall::new("read", args), &CallContext::new("key")));
    for failure in [explained, &alone.unwrap_err()] {
        assert_eq!(failure.code(), "invalid_arguments");
        assert!(!format!("{failure:?}").contains("s3cret"));
    }
}

fn search(toolkit: &'static str) -> Tool {
    let tool = Tool::new("search", Effect::Read, move |_: Value, _| async move { Ok(toolkit) });
    tool.map_contract(|contract| contract.with_toolkit(toolkit))
}

const SEARCH: &str = "kind: tool_call, config: {tool: search}";

fn errors(engine: &Engine, node: &str) -> Vec<String> {
    let Err(invalid) = engine.compile(&graph(&format!("{{id: n, {node}}}"), "start n")) else {
        return Vec::new();
    };
    let errors = invalid.diagnostics().iter().filter(|finding| finding.is_error());
    errors.map(|error| format!("{}: {}", error.code(), error.message())).collect()
}

#[test]
fn only_a_flow_that_uses_an_ambiguous_name_is_refused() {
    let other = |name, toolkit| {
        search(toolkit).map_contract(|it| it.as_object().clone().with("name", name).into())
    };
    let both = Toolbox::new().with(search("mail")).with(search("web"));
    let engine = Bench::default().engine().with_tools(both);
    let engine = engine.with_tools(other("send", "mail")).with_tools(other("open", "web"));
    let engine = engine.with_profile("clerk", Profile::new().with_toolkits(["mail"]));
    let agent = |grants| format!("kind: agent, config: {{prompt: Go, {grants}}}");
    let grants = ["tools: [search]", "toolkits: [mail]", "toolkits: [web]", "profile: clerk"];
    for node in grants.map(agent).iter().map(String::as_str).chain([SEARCH]) {
        let expected = "ambiguous_tool: the host has 2 tools named `search`: one in the toolkit \
                        `mail`, one in the toolkit `web`; rename or remove all but one";
        assert_eq!(errors(&engine, node), [expected], "{node}");
    }
    assert_eq!(errors(&engine, &agent("profile: clerk, tools: [send]")), [""; 0]);
    assert_eq!(errors(&engine.clone().without_tools().with_tools(search("web")), SEARCH), [""; 0]);

    let contract = || ToolContract::new("search", Effect::Read);
    let mocked = engine.with_mocks(Mocks::new().contract(contract()).contract(contract()));
    assert_eq!(errors(&mocked, SEARCH), [""; 0]);
}

/// Has a tool `search` while its revision is odd.
#[derive(Default)]
struct Changing(AtomicU64);

#[async_trait]
impl Tools for Changing {
    fn contracts(&self) -> Vec<ToolContract> {
        let is_odd = self.0.load(Ordering::Relaxed) % 2 == 1;
        Vec::from_iter(is_odd.then(|| ToolContract::new("search", Effect::Read)))
    }

    fn revision(&self) -> Option<u64> {
        Some(self.0.load(Ordering::Relaxed))
    }

    async fn invoke(&self, _: ToolCall, _: &CallContext) -> Result<Value, Failure> {
        Ok("changing".into())
    }
}

#[test]
fn a_name_that_becomes_ambiguous_is_refused_until_it_no_longer_is() {
    let changing = Arc::new(Changing::default());
    let engine = Engine::new().with_tools(search("web")).with_tools(changing.clone());
    let flow = engine.compile(&graph(&format!("{{id: n, {SEARCH}}}"), "start n")).unwrap();
    let started = engine.run(&flow, RunOptions::new()).unwrap();

    changing.0.store(1, Ordering::Relaxed);
    assert_eq!(block_on(started).error().unwrap().code(), "ambiguous_tool");
    let refusal = engine.run(&flow, RunOptions::new()).err().unwrap().to_string();
    assert!(refusal.contains("2 tools named `search`"), "{refusal}");
    assert_eq!(errors(&engine, SEARCH).len(), 1);

    changing.0.store(2, Ordering::Relaxed);
    assert_eq!(block_on(engine.run(&flow, RunOptions::new()).unwrap()).output(), ["web"]);
}
