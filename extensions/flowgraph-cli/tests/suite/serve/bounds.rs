//! What a server holds, and for how long.

use crate::process::{Process, flowgraph, until};

const PING: &str = "nodes: [{id: hook, kind: trigger, config: {on: webhook}}]";

fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    crate::support::Folder::with(files).0
}

#[tokio::test]
async fn a_server_deletes_the_runs_that_are_older_than_it_retains() {
    let folder = folder_with(&[("f.yaml", PING)]);
    let line = "serve f.yaml --db d.db --listen 127.0.0.1:0 --retain 100ms";
    let server = Process::start(&mut flowgraph(folder.path(), line));
    assert_eq!(server.post("/hooks/f", "{}").send().await.unwrap().status(), 202);
    until("the run to go", async || server.get("/api/runs").await["runs"].elements().is_empty())
        .await;
}

#[tokio::test]
async fn a_run_fails_when_it_holds_more_than_the_server_may() {
    let flow = r#"
nodes:
  - {id: hook, kind: trigger, config: {on: webhook}}
  - {id: many, kind: split_out, config: {from: '=[range(200)]'}}
  - {id: large, kind: transform, config: {value: '="x" * 100000'}}
  - {id: pause, kind: wait, config: {for: 10ms}}
edges: [{from: hook, to: many}, {from: many, to: large}, {from: large, to: pause}]"#;
    let folder = folder_with(&[("f.yaml", flow), ("ping.yaml", PING)]);
    let line = "serve f.yaml ping.yaml --db d.db --listen 127.0.0.1:0 --max-memory 4MiB";
    let server = Process::start(&mut flowgraph(folder.path(), line));
    assert_eq!(server.post("/hooks/f", "{}").send().await.unwrap().status(), 202);
    until("the run's end", async || server.runs("status=running").await.is_empty()).await;
    assert_eq!(server.runs("").await[0]["error"]["code"], "memory_limit");
    until("room", async || server.post("/hooks/ping", "{}").send().await.unwrap().status() == 202)
        .await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn streams_leave_connections_for_the_probes() {
    let folder = folder_with(&[]);
    let command = flowgraph(folder.path(), "serve --db d.db --listen 127.0.0.1:0");
    let server = Process::start(&mut crate::process::after_script("ulimit -n 128", &command));
    let mut replies = Vec::new();
    for _ in 0..100 {
        let stream =
            server.http.get(format!("{}/api/changes", server.url)).bearer_auth("the token");
        replies.push(stream.send().await.unwrap());
    }
    assert_eq!((replies[0].status().as_u16(), replies[99].status().as_u16()), (200, 429));
    assert_eq!(server.get("/health").await["status"], "ok");
}
