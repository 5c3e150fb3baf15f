//! `FLOWGRAPH_NEW_FIXTURES=DIR` keeps the histories that every later version must replay.

use crate::support::{Bench, address, graph, temporal};
use flowgraph::Value;
use flowgraph::capability::Answer;
use flowgraph_exec::{RunOptions, Status};
use flowgraph_store::RunStore;
use flowgraph_temporal::TemporalOptions;
use temporalio_client::{
    Client, ClientOptions, Connection, ConnectionOptions, UntypedWorkflow, Url,
};

/// Less the names of the machine and its processes.
fn anonymous(value: &Value) -> Value {
    match value {
        Value::Array(all) => all.iter().map(anonymous).collect(),
        Value::Object(all) => {
            let named = |key: &str, it: &Value| {
                it.as_str().is_some()
                    && ["identity", "name"].contains(&key)
                    && it.to_string().contains('@')
            };
            Value::Object(
                all.iter()
                    .map(|(key, it)| (key, if named(key, it) { "".into() } else { anonymous(it) }))
                    .collect(),
            )
        }
        other => other.clone(),
    }
}

with_server! {
    async fn histories_are_recorded() {
        let bench = Bench::new(true, TemporalOptions::new().history_events(50)).await;
        let nodes = "{id: s, kind: split_out, config: {from: '=[range(3)]'}},
            {id: a, kind: tool_call, concurrency: 3, retry: {attempts: 2, delay: 300ms}, config: {tool: pay, args: {fail: 1}}},
            {id: h, kind: tool_call, timeout: 2s, on_error: continue, config: {tool: look, args: {hang: true}}},
            {id: ok, kind: approval, execution: once, config: {message: Go}}, {id: b, kind: tool_call, config: {tool: pay}}";
        let mut run = bench.start(&graph(nodes, "start s a ok.approved b, start h"), RunOptions::new());
        let id = run.outcome().await.run_id().to_owned();
        run.handle().answer("ok.0", Answer::approve()).await.unwrap();
        assert_eq!(run.await.status(), Status::Completed);

        let last = temporal(&["workflow", "show", "-w", &id]);
        let first = last["events"][0]["workflowExecutionStartedEventAttributes"]["firstExecutionRunId"].as_str().unwrap();
        assert_ne!(temporal(&["workflow", "show", "-w", &id, "-r", first]), last);
        let Ok(folder) = std::env::var("FLOWGRAPH_NEW_FIXTURES") else { return };
        let server = ConnectionOptions::new(format!("http://{}", address()).parse::<Url>().unwrap());
        let server = Connection::connect(server.build()).await.unwrap();
        let client = Client::new(server, ClientOptions::new("default").build()).unwrap();
        for (name, run_id) in [("first", Some(first.to_owned())), ("continued", None)] {
            let mut info = client.get_workflow_handle::<UntypedWorkflow>(&id).info().clone();
            info.run_id = run_id;
            let json = info.bind_untyped(client.clone()).fetch_history(Default::default()).to_json().await;
            let history = anonymous(&String::from_utf8(json.unwrap()).unwrap().parse().unwrap());
            std::fs::write(format!("{folder}/{name}.json"), history.to_string()).unwrap();
        }
        std::fs::write(format!("{folder}/whole.journal"), bench.store.load(&id).await.unwrap().1.join(&b'\n')).unwrap();
    }
}
