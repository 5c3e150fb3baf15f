use crate::process::{Process, until};
use axum::extract::State;
use std::collections::HashSet;
use std::process::Command;
use std::sync::{Arc, Mutex};
use tokio::sync::Semaphore;

#[derive(Clone)]
struct Shop {
    /// The body of each write.
    bodies: Arc<Mutex<Vec<String>>>,
    /// No write gets its answer until this is closed.
    gate: Arc<Semaphore>,
}

async fn write(State(shop): State<Shop>, body: String) {
    shop.bodies.lock().unwrap().push(body);
    drop(shop.gate.acquire().await);
}

/// The writes are spread over so many hosts, and each would keep its idle connections.
const HOSTS: usize = 40;
const RUNS: usize = 800;

#[tokio::test(flavor = "multi_thread")]
async fn eight_hundred_runs_with_two_writes_each_succeed_with_1024_open_files() {
    let shop = Shop { bodies: Arc::default(), gate: Semaphore::new(0).into() };
    let mut hosts = Vec::new();
    for _ in 0..HOSTS {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        hosts.push(listener.local_addr().unwrap());
        let app = axum::Router::new().fallback(write).with_state(shop.clone());
        tokio::spawn(axum::serve(listener, app).into_future());
    }
    let folder = tempfile::tempdir().unwrap();
    let post = |id| {
        let config =
            format!("{{method: POST, url: =item.url, body: {{run: =run.id, node: {id}}}}}");
        format!("{{id: {id}, kind: http_request, config: {config}}}")
    };
    let hook = "{id: s, kind: trigger, config: {on: webhook, auth: none}}";
    let edges = "[{from: s, to: a}, {from: s, to: b}]";
    let flow = format!("nodes: [{hook}, {}, {}]\nedges: {edges}", post("a"), post("b"));
    std::fs::write(folder.path().join("f.yaml"), flow).unwrap();

    // It lowers the hard limit too, so the server cannot raise its own.
    let mut command = Command::new("sh");
    command.args(["-c", r#"ulimit -n 1024 && exec "$@""#, "sh", env!("CARGO_BIN_EXE_flowgraph")]);
    command.args("serve f.yaml --listen 127.0.0.1:0 --allow-host 127.0.0.1 --db".split(' '));
    command.arg(crate::process::database(folder.path()));
    let server = Process::start(command.current_dir(folder.path()));
    for host in hosts.iter().cycle().take(RUNS) {
        let delivery = server.post("/hooks/f", &format!(r#"{{"url": "http://{host}/"}}"#));
        let delivery = delivery.header("content-type", "application/json");
        assert_eq!(delivery.send().await.unwrap().status(), 202);
    }
    assert!(shop.bodies.lock().unwrap().len() <= 256);
    shop.gate.close();

    let count = async |status: &str| {
        server.get(&format!("/api/runs?status={status}&limit=1000")).await["runs"].elements().len()
    };
    until("the end of all runs", async || count("running").await == 0).await;
    assert_eq!(count("completed").await, RUNS);
    let bodies = shop.bodies.lock().unwrap();
    assert_eq!((bodies.len(), bodies.iter().collect::<HashSet<_>>().len()), (2 * RUNS, 2 * RUNS));
}
