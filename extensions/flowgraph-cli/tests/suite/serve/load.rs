//! Deliveries over 50 connections, a tenth of them duplicates, with a SIGKILL midway.

use crate::process::{Process, client, flowgraph, until};
use flowgraph::Value;
use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::time::Instant;

const FLOW: &str = "
nodes:
  - {id: hook, kind: trigger, config: {on: webhook, auth: none}}
  - {id: note, kind: memory, idempotent: true, config: {op: set, key: =item.key, value: =run.id}}
edges: [{from: hook, to: note}]";

fn peak_memory(server: &Process) -> String {
    let status =
        std::fs::read_to_string(format!("/proc/{}/status", server.child.id())).unwrap_or_default();
    status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("unknown").trim().into()
}

async fn load(deliveries: usize) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("f.yaml"), FLOW).unwrap();
    let start = || {
        Process::start(&mut flowgraph(folder.path(), "serve f.yaml --db d.db --listen 127.0.0.1:0"))
    };
    let (server, next, runs) = (RefCell::new(start()), Cell::new(0), RefCell::new(HashMap::new()));
    let (clients, began): (Vec<_>, _) = ((0..50).map(|_| client()).collect(), Instant::now());
    let connection = async |http: reqwest::Client| {
        while let Some(number) =
            Some(next.replace(next.get() + 1)).filter(|number| *number < deliveries)
        {
            if number == deliveries / 2 {
                let mut server = server.borrow_mut();
                server.child.kill().and_then(|()| server.child.wait()).unwrap();
                *server = start();
            }
            // Half of the duplicates race with their original, and half come long after it.
            let key = match number % 20 {
                9 => number - 1,
                19 => number / 40 * 20,
                _ => number,
            };
            let reply = loop {
                let request = http
                    .post(format!("{}/hooks/f", server.borrow().url))
                    .header("idempotency-key", key);
                if let Ok(response) = request.body(format!(r#"{{"key": "{key}"}}"#)).send().await
                    && response.status() != 429
                    && let Ok(text) = response.error_for_status().unwrap().text().await
                {
                    break text.parse::<Value>().unwrap()["run_id"].clone();
                }
            };
            assert_eq!(*runs.borrow_mut().entry(key).or_insert(reply.clone()), reply);
        }
    };
    futures::future::join_all(clients.into_iter().map(connection)).await;
    let (server, acknowledged) = (server.into_inner(), runs.into_inner());
    until("the last run", async || {
        server.get("/api/runs?status=running").await["runs"].elements().is_empty()
    })
    .await;
    let rate = deliveries as f64 / began.elapsed().as_secs_f64();
    println!("{rate:.0} deliveries a second; peak memory {}", peak_memory(&server));

    let (mut stored, mut after) = (HashSet::new(), String::new());
    while let page @ [.., last] =
        server.get(&format!("/api/runs?limit=1000{after}")).await["runs"].elements()
    {
        assert!(
            page.iter()
                .all(|run| run["status"] == "completed" && stored.insert(run["run_id"].clone()))
        );
        after = format!("&after={}", last["run_id"].as_str().unwrap());
    }
    assert_eq!((acknowledged.len(), stored.len()), (deliveries / 10 * 9, deliveries / 10 * 9));
    assert_eq!(stored, acknowledged.into_values().collect());
}

#[tokio::test]
async fn each_acknowledged_key_has_one_finished_run() {
    load(600).await;
}

#[tokio::test]
#[ignore = "it takes long in a debug build; run .ci/long"]
async fn so_has_each_of_ten_thousand() {
    load(10_000).await;
}
