//! Completing a pending call over HTTP.

use crate::client::mount;
use flowgraph::capability::{Effect, Pending, Tool};
use flowgraph::{Failure, Value, value};
use flowgraph_exec::Engine;
use flowgraph_host::{Flows, Level};
use flowgraph_server::{Access, Server};
use flowgraph_store::MemoryStore;
use std::time::Duration;

const FLOW: &str = "
nodes:
  - {id: start, kind: trigger}
  - {id: rows, kind: split_out, config: {from: '=[1, 2]'}}
  - {id: job, kind: tool_call, concurrency: 2, on_error: continue, config: {tool: job}}
edges: [{from: start, to: rows}, {from: rows, to: job}]";

#[tokio::test]
async fn a_person_of_the_scope_completes_a_call_and_its_run_goes_on() {
    let job = Tool::new("job", Effect::Read, |_: Value, _| async {
        Err::<Value, Failure>(Pending::within(Duration::from_secs(3600)).into())
    });
    let server = Server::new(Flows::new(Engine::new().with_tools(job), MemoryStore::new()))
        .with_token("ada", Access::person("ada"))
        .with_token("bot", Access::agent("bot", Level::Execute))
        .with_token("north", Access::person("clerk").in_scope("north".parse().unwrap()));
    let client = mount(server, &[("f", FLOW)]).await;
    let run = client.send("POST /api/runs", value!({"flow_id": "f"}), 202).await["run_id"].clone();
    let open = client.until("/api/requests", |it| it["requests"].elements().len() == 2).await;
    assert_eq!(open["requests"][0]["type"], "completion");
    let [first, second] = [0, 1].map(|place| open["requests"][place]["message"].clone());

    let line = "POST /api/completions";
    let (result, failure) =
        (value!({"key": first, "result": null}), value!({"code": "no", "message": "No"}));
    client.with("bot").send(line, result.clone(), 403).await;
    client.with("north").send(line, result.clone(), 403).await;
    client.send(line, value!({"key": "other:job.0", "result": 1}), 404).await;
    client.send(line, value!({"key": first}), 400).await;
    client.send(line, value!({"key": first, "result": 1, "failure": failure}), 400).await;

    assert_eq!(
        client.send(line, result.clone(), 200).await,
        value!({"run_id": run, "status": "taken"})
    );
    assert_eq!(client.send(line, result, 200).await["status"], "already_completed");
    client.send(line, value!({"key": second, "failure": failure}), 200).await;
    let path = format!("/api/runs/{}?trace=true", run.as_str().unwrap());
    let ended = client.until(&path, |it| it["status"] == "completed").await;
    assert_eq!(ended["output"][0], Value::Null);
    assert_eq!(ended["output"][1]["error"]["code"], "no");
}
