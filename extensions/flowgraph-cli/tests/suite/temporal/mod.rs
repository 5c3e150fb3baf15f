//! Workers and Temporal servers as processes, which are killed and started again.

mod cluster;

use crate::process::{Process, until};
use cluster::{Cluster, Server};
use flowgraph::{Value, value};
use std::collections::HashSet;
use std::time::Duration;

const POSTS: &str = r#"
inputs: {url: {}}
nodes:
  - {id: start, kind: trigger, config: {on: webhook, auth: none}}
  - {id: steps, kind: split_out, config: {from: "=[range(3)]"}}
  - {id: read, kind: http_request, config: {method: GET, url: '=inputs.url + "/look"'}}
  - {id: post, kind: http_request, config: {method: POST, url: '=inputs.url + "/post"', body: {run: =run.id, step: =nodes.steps.item}}}
edges: [{from: start, to: steps}, {from: steps, to: read}, {from: read, to: post}]"#;

const ASKS: &str = r#"
inputs: {url: {}}
nodes:
  - {id: start, kind: trigger, config: {on: webhook, auth: none}}
  - {id: first, kind: http_request, config: {method: POST, url: '=inputs.url + "/first"'}}
  - {id: ok, kind: approval, config: {message: Go}}
  - {id: second, kind: http_request, config: {method: POST, url: '=inputs.url + "/second"'}}
  - {id: reply, kind: respond, config: {body: {run: =run.id}}}
edges: [{from: start, to: first}, {from: first, to: ok}, {from: ok, from_port: approved, to: second}, {from: first, to: reply}]"#;

fn shared_server() -> String {
    std::env::var("FLOWGRAPH_TEST_TEMPORAL").unwrap()
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "it needs Temporal and PostgreSQL; run .ci/temporal"]
async fn killing_workers_loses_no_run_and_repeats_no_write() {
    let is_full_size = std::env::var_os("FLOWGRAPH_FULL_SIZE").is_some();
    // Each kill comes when so many writes have arrived.
    let (count, kills) =
        if is_full_size { (200, &[60, 250, 330, 410, 490][..]) } else { (30, &[25, 50, 70][..]) };
    let cluster = Cluster::new(&shared_server(), POSTS, "/post").await;
    let mut workers = [cluster.worker(), cluster.worker(), cluster.worker()];
    let (server, mut runs) = (cluster.serve(), HashSet::new());
    for _ in 0..count {
        let reply = server.post("/hooks/f", "{}").send().await.unwrap().error_for_status().unwrap();
        runs.insert(reply.text().await.unwrap().parse::<Value>().unwrap()["run_id"].clone());
    }
    // The first to die has writes that have arrived and have no answer yet.
    for (kill, arrived) in kills.iter().copied().enumerate() {
        until("writes", async || {
            settle_doubts(&cluster, &server).await;
            cluster.world.received("/post").len() >= arrived
        })
        .await;
        workers[kill % 3] = cluster.worker();
        cluster.world.release();
    }
    let list = async |status: &str| {
        server.get(&format!("/api/runs?limit=1000&status={status}")).await["runs"].clone()
    };
    until("all runs", async || {
        settle_doubts(&cluster, &server).await;
        list("completed").await.elements().len() == count
    })
    .await;
    assert_eq!(
        HashSet::from_iter(
            list("completed").await.elements().iter().map(|run| run["run_id"].clone())
        ),
        runs
    );
    let posts = cluster.world.received("/post");
    assert_eq!((posts.len(), HashSet::<&Value>::from_iter(&posts).len()), (3 * count, 3 * count));
    let doubts = cluster.doubts.lock().unwrap().len();
    println!("{doubts} writes waited as outcome_unknown");
    assert!(doubts > 0);
}

/// Does what a person would: looks whether each write in doubt has arrived.
async fn settle_doubts(cluster: &Cluster, server: &Process) {
    tokio::time::sleep(Duration::from_millis(200)).await;
    let failed = server.get("/api/runs?status=failed").await;
    if let Some(run) = failed["runs"][0]["run_id"].as_str() {
        panic!("a run failed: {}", cluster.json(&format!("show {run} --db d.db")).await["error"]);
    }
    for open in server.get("/api/requests").await["requests"].elements() {
        assert_eq!(open["type"], "outcome_unknown", "{open}");
        let (run, id) = (open["run_id"].as_str().unwrap(), open["id"].as_str().unwrap());
        if cluster.doubts.lock().unwrap().insert(format!("{run} {id}")) {
            let arrived = cluster.world.received("/post").contains(&open["subject"]["body"]);
            let answer =
                if arrived { value!({"value": {"status": 200}}) } else { value!({"retry": true}) };
            tokio::spawn(insist(server.answer(run, id, &answer)));
        }
    }
}

/// An answer may find no worker in time. Sending it again is safe, since the first one stands.
async fn insist(answer: reqwest::RequestBuilder) {
    let send = async || answer.try_clone().unwrap().send().await.unwrap().status();
    let (mut status, mut resent) = (send().await, false);
    while status.is_server_error() {
        tokio::time::sleep(Duration::from_secs(1)).await;
        (status, resent) = (send().await, true);
    }
    assert!(status.is_success() || resent && status == reqwest::StatusCode::CONFLICT, "{status}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "it needs Temporal and PostgreSQL; run .ci/temporal"]
async fn a_run_that_waits_outlives_the_server_and_all_workers() {
    let temporal = Server::start();
    let cluster = Cluster::new(&temporal.address(), ASKS, "").await;
    let workers = [cluster.worker(), cluster.worker()];
    let started =
        cluster.json(&format!("run f.yaml --run-id r --db d.db {}", cluster.flags())).await;
    assert_eq!(
        (&started["status"], &started["waiting"][0]["id"]),
        (&value!("waiting"), &value!("ok.0"))
    );

    drop(workers);
    let _temporal = temporal.restart();
    let _worker = cluster.worker();
    // The run remembers where it is.
    let ended = loop {
        let reply = cluster.json(r#"answer r ok.0 {"approve":true} --db d.db"#).await;
        if reply["error"]["code"] != "unavailable" {
            break reply;
        }
    };
    assert_eq!((&ended["status"], ended["calls"].elements().len()), (&value!("completed"), 2));
    assert_eq!(cluster.json("show r --db d.db").await["output"], ended["output"]);
    assert_eq!(
        (cluster.world.received("/first").len(), cluster.world.received("/second").len()),
        (1, 1)
    );
}

/// The outage is longer than the heartbeat timeout. One write ends during it, and one after it.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "it needs Temporal and PostgreSQL; run .ci/temporal"]
async fn the_result_of_a_write_outlasts_an_outage_of_temporal() {
    let temporal = Server::start();
    let during = Cluster::new(&temporal.address(), ASKS, "/first").await;
    let after = Cluster::new(&temporal.address(), ASKS, "/first").await;
    let _workers = [during.worker(), during.worker(), after.worker(), after.worker()];
    let servers = [during.serve(), after.serve()];
    for (cluster, server) in [&during, &after].into_iter().zip(&servers) {
        tokio::spawn(server.post("/hooks/f", "{}").send());
        until("the write", async || !cluster.world.received("/first").is_empty()).await;
    }

    let start_again = temporal.stop();
    during.world.release();
    tokio::time::sleep(Duration::from_secs(20)).await;
    let _temporal = start_again();
    let first_request = async |server: &Process| {
        let first = async || server.get("/api/requests").await["requests"][0].clone();
        until("a request", async || !first().await.is_null()).await;
        first().await["id"].clone()
    };
    assert_eq!(first_request(&servers[0]).await, "ok.0");
    tokio::time::sleep(Duration::from_secs(20)).await;
    after.world.release();
    assert_eq!(first_request(&servers[1]).await, "ok.0");
    assert_eq!([during, after].map(|it| it.world.received("/first").len()), [1, 1]);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "it needs Temporal and PostgreSQL; run .ci/temporal"]
async fn a_webhook_gets_its_response_and_the_run_goes_on_without_its_server() {
    let cluster = Cluster::new(&shared_server(), ASKS, "").await;
    let (_worker, server) = (cluster.worker(), cluster.serve());
    let reply: Value =
        server.post("/hooks/f", "{}").send().await.unwrap().text().await.unwrap().parse().unwrap();
    let run = reply["run"].as_str().unwrap();
    until("the request", async || {
        server.get("/api/requests").await["requests"].elements().len() == 1
    })
    .await;
    server
        .answer(run, "ok.0", &value!({"approve": true}))
        .send()
        .await
        .unwrap()
        .error_for_status()
        .unwrap();
    drop(server);
    until("the end", async || {
        cluster.json("runs --db d.db").await["runs"][0]["status"] == "completed"
    })
    .await;
    assert_eq!(cluster.world.received("/second").len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "it needs Temporal and PostgreSQL; run .ci/temporal"]
async fn the_commands_need_no_database() {
    let cluster = Cluster::new(&shared_server(), ASKS, "").await;
    let (_worker, place) = (cluster.worker_with("--config c.toml"), cluster.place());
    let run = cluster.json(&format!("run f.yaml {}", cluster.flags())).await["run_id"].clone();
    let status = async |command: &str, rest: &str| {
        cluster.json(&format!("{command} {} {rest}{place}", run.as_str().unwrap())).await["status"]
            .clone()
    };
    let reply = status("cancel", "").await;
    assert!(reply == "cancelled" || reply == "cancelling", "{reply}");
    until("the cancel", async || status("show", "").await == "cancelled").await;
    assert_eq!(status("resume", "").await, "waiting");
    assert_eq!(status("answer", r#"ok.0 {"approve":true} "#).await, "completed");
    assert_eq!(
        cluster.json(&format!("show nothing {place}")).await["error"]["code"],
        "unknown_run"
    );
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "it needs Temporal and PostgreSQL; run .ci/temporal"]
async fn two_scopes_have_a_run_with_one_id_and_one_is_erased() {
    let cluster = Cluster::new(&shared_server(), ASKS, "").await;
    let _workers =
        ["north", "south"].map(|name| cluster.worker_with(&format!("--db d.db --scope {name}")));
    for name in ["north", "south"] {
        let line =
            format!("run f.yaml --run-id shared --db d.db --scope {name} {}", cluster.flags());
        assert_eq!(cluster.json(&line).await["status"], "waiting");
    }
    let erase = format!("store erase --db d.db --scope north {}", cluster.place());
    assert_eq!(cluster.json(&erase).await["erased"], true);

    let ended =
        cluster.json(r#"answer shared ok.0 {"approve":true} --db d.db --scope south"#).await;
    assert_eq!(ended["status"], "completed");
    assert_eq!(cluster.json("store scopes --db d.db").await["scopes"], value!(["south"]));
    let calls = ["/first", "/second"].map(|path| cluster.world.received(path).len());
    assert_eq!(calls, [2, 1]);
}
