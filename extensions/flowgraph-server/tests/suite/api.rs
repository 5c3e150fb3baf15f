//! The router, over loopback.

use crate::client::{Client, mount};
use flowgraph::{Value, value};
use flowgraph_exec::Engine;
use flowgraph_host::{Flows, Level};
use flowgraph_server::{Access, Server};
use flowgraph_store::MemoryStore;
use std::time::Duration;

const ASK: &str = "
nodes: [{id: start, kind: trigger}, {id: ask, kind: approval, config: {message: Ok}}]
edges: [{from: start, to: ask}]";

async fn start(flows: &[(&str, &str)]) -> Client {
    let server = Server::new(Flows::new(Engine::new(), MemoryStore::new()).with_max_runs(2));
    let agent = |server: Server, level: Level| {
        server.with_token(level.to_string(), Access::agent("bot", level))
    };
    let server = [Level::Read, Level::Write, Level::Execute].into_iter().fold(server, agent);
    let server = server
        .with_token("ada", Access::person("ada"))
        .with_token("shared", Access::shared("api"))
        .with_max_body(10_000)
        .with_respond_within(Duration::from_secs(5));
    mount(server, flows).await
}

#[tokio::test]
async fn every_route_needs_a_token_and_an_agents_has_only_its_level() {
    let api = start(&[]).await;
    for (path, methods) in api.get("/api/openapi.json").await["paths"].members() {
        for (method, operation) in methods.members() {
            let line = format!("{} {}", method.to_uppercase(), path.replace(['{', '}'], ""));
            api.with("wrong").send(&line, Value::Null, 401).await;
            let levels = ["read", "write", "execute", "ada"];
            let needed = levels.iter().position(|it| {
                operation["description"].as_str().unwrap().contains(&format!("`{it}`."))
            });
            for (at, token) in levels.into_iter().enumerate() {
                let status = api.with(token).request(&line).send().await.unwrap().status();
                assert_eq!(status == 403, at < needed.unwrap_or(3), "{line} as {token}");
            }
            let is_a_persons =
                ["enable", "approval", "answers", "rollback"].iter().any(|it| path.ends_with(it))
                    || *method == "delete";
            assert!(!is_a_persons || needed.is_none(), "{line}");
        }
    }
    for line in ["GET /api/openapi.json", "POST /api/mcp", "GET /api/other", "PATCH /api/flows"] {
        api.with("").send(line, Value::Null, 401).await;
    }
    assert_eq!(api.with("").get("/health").await["status"], "ok");
    assert!(
        api.with("")
            .get("/metrics")
            .await
            .as_str()
            .unwrap()
            .contains(r#"flowgraph_http_requests_total{route="/flows/api/mcp",status="401"} 1"#)
    );
}

#[tokio::test]
async fn a_canvas_edits_saves_and_rolls_back() {
    let api = start(&[]).await;
    let graph = value!({"nodes": [{"id": "start", "kind": "triger"}]});
    assert_eq!(
        api.send("POST /api/flows", value!({"graph": graph}), 422).await["error"]["findings"][0]["code"],
        "unknown_kind"
    );
    let draft = api.send("POST /api/drafts", value!({"graph": graph}), 201).await;
    let path = format!("/api/drafts/{}", draft["draft_id"].as_str().unwrap());
    let edit = value!({"ops": draft["validation"]["diagnostics"][0]["fix"], "expected_version": 1});
    assert_eq!(
        api.send(&format!("POST {path}/ops"), edit.clone(), 200).await["validation"]["valid"],
        true
    );
    assert_eq!(api.send(&format!("POST {path}/ops"), edit, 409).await["draft"]["version"], 2);
    let flow = api.send(&format!("POST {path}/promote"), Value::Null, 200).await;

    let path = format!("/api/flows/{}", flow["flow_id"].as_str().unwrap());
    let update = value!({"expected_version": 1, "graph": ASK.parse::<flowgraph::Graph>().unwrap()});
    api.send(&format!("PUT {path}"), update.clone(), 200).await;
    assert_eq!(
        api.send(&format!("PUT {path}"), update.clone(), 409).await["flow"]["graph"],
        update["graph"]
    );
    api.send(&format!("POST {path}/rollback"), value!({"expected_version": 2, "version": 1}), 200)
        .await;
    assert_eq!(api.get(&path).await["graph"], flow["graph"]);
    let refused = api.send(&format!("POST {path}/enable"), value!({"version": 3}), 400).await;
    let text =
        "`expected_version` is required. `version` is not a known parameter. You sent: `version`.";
    assert!(
        text.split(". ").all(|it| refused["error"]["message"].as_str().unwrap().contains(it)),
        "{refused}"
    );
    api.send(&format!("DELETE {path}?expected_version=3"), Value::Null, 200).await;

    let changes = api.events("/api/changes", "2", "deleted").await;
    assert_eq!(
        changes.lines().filter(|line| line.starts_with("id:")).collect::<Vec<_>>(),
        ["id: 3", "id: 4"]
    );
}

#[tokio::test]
async fn a_run_is_confirmed_watched_and_answered() {
    let api = start(&[("f", ASK)]).await;
    let body = value!({"flow_id": "f", "items": [7], "key": "k"});
    let ask = async || api.with("execute").send("POST /api/runs", body.clone(), 202).await;
    let asked = ask().await;
    assert_eq!(api.get("/api/runs").await["runs"], value!([]));
    let path = format!("/api/runs/{}", asked["run_id"].as_str().unwrap());
    let (answers, events) = (format!("POST {path}/answers"), format!("{path}/events"));
    api.send(
        &answers,
        value!({"request_id": asked["confirmation"], "answer": {"approve": true}}),
        200,
    )
    .await;
    let again = ask().await;
    assert_eq!((&again["run_id"], &again["confirmation"]), (&asked["run_id"], &Value::Null));

    let first = api.events(&events, "0", r#"{"status":"waiting"}"#).await;
    assert!(first.contains("event: waiting"), "{first}");
    let answer = value!({"request_id": api.get("/api/requests").await["requests"][0]["id"], "answer": {"approve": true}});
    api.send(&answers, answer.clone(), 200).await;
    api.send(&answers, answer, 409).await;
    let last = first.lines().filter_map(|line| line.strip_prefix("id: ")).next_back().unwrap();
    let rest = api.events(&events, last, "completed").await;
    assert!(
        rest.matches("event: node_").count() == 1 && rest.contains(r#""ports":{"approved":1}"#),
        "{rest}"
    );
    assert_eq!(api.get(&path).await["output"][0]["by"], "ada");
    assert_eq!(api.get(&format!("{path}?trace=true")).await["steps"][1]["input"], value!([7]));
}

#[tokio::test]
async fn a_webhook_responds_in_time_or_is_accepted_or_refused() {
    let flow = "
nodes:
  - {id: start, kind: trigger, config: {on: webhook}}
  - {id: pause, kind: wait, config: {for: =item.pause}}
  - {id: reply, kind: respond, config: {status: 201, headers: {x-echo: =item.n, content-length: 1}, body: =item}}
edges: [{from: start, to: pause}, {from: pause, to: reply}]";
    let api = start(&[("f", flow)]).await;
    for n in [1, 2] {
        let item = value!({"pause": "0s", "n": n}).to_string();
        let reply = api
            .request("POST /hooks/f")
            .header("idempotency-key", "k")
            .body(item)
            .send()
            .await
            .unwrap();
        assert_eq!(
            (reply.status().as_u16(), reply.headers()["x-echo"].to_str().unwrap()),
            (201, "1")
        );
        assert_eq!(reply.text().await.unwrap(), r#"{"pause":"0s","n":1}"#);
    }
    api.send("POST /hooks/f", "x".repeat(10_000).into(), 413).await;
    api.send("POST /hooks/other", Value::Null, 404).await;
    let slow = |status| api.send("POST /hooks/f/start", value!({"pause": "50s"}), status);
    assert!(tokio::join!(slow(202), slow(202)).0["run_id"].as_str().is_some());
}

#[tokio::test]
async fn an_event_starts_a_flow() {
    let api =
        start(&[("f", "nodes: [{id: start, kind: trigger, config: {on: event, event: paid}}]")])
            .await;
    let sent = api.send("POST /api/events", value!({"name": "paid", "payload": 5}), 202).await;
    let path = format!("/api/runs/{}", sent["started"][0].as_str().unwrap());
    api.events(&format!("{path}/events"), "0", "completed").await;
    assert_eq!(api.get(&path).await["output"], value!([5]));
}

#[tokio::test]
async fn an_agents_save_of_a_live_flow_waits_for_the_person_who_reviews_it() {
    let api = start(&[("f", ASK)]).await;
    let agent = api.with("write");
    let before = api.get("/api/flows/f").await;
    let graph = value!({"nodes": [{"id": "start", "kind": "trigger"}]});
    let update = value!({"expected_version": before["version"], "graph": graph});
    let reply = agent.send("PUT /api/flows/f", update, 200).await;
    assert!(reply["saved"] == false && reply["graph"] == before["graph"]);
    assert_eq!(api.get("/api/drafts").await["drafts"][0]["proposed_by"], "agent:bot");

    let draft = format!("/api/drafts/{}", reply["proposal"].as_str().unwrap());
    let promote = format!("POST {draft}/promote");
    api.get(&format!("{draft}/review")).await;
    let rename = value!({"ops": [{"op": "rename_node", "id": "start", "new_id": "begin"}]});
    agent.send(&format!("POST {draft}/ops"), rename, 200).await;
    agent.get(&format!("{draft}/review")).await;
    assert_eq!(agent.send(&promote, Value::Null, 200).await["saved"], false);
    assert_eq!(api.send(&promote, Value::Null, 409).await["error"]["code"], "not_reviewed");
    assert_eq!(api.get("/api/flows/f").await, before);

    api.get(&format!("{draft}/review")).await;
    assert_eq!(api.send(&promote, Value::Null, 200).await["graph"]["nodes"][0]["id"], "begin");
}

#[tokio::test]
async fn only_a_shared_token_answers_in_anothers_name_and_no_agent_cancels() {
    let api = start(&[("f", ASK)]).await;
    for (token, recorded) in [("ada", "ada"), ("shared", "bo")] {
        let run = api.send("POST /api/runs", value!({"flow_id": "f"}), 202).await;
        let path = format!("/api/runs/{}", run["run_id"].as_str().unwrap());
        api.events(&format!("{path}/events"), "0", r#"{"status":"waiting"}"#).await;
        api.with("execute").send(&format!("POST {path}/cancel"), Value::Null, 403).await;
        let answer = value!({"request_id": "ask.0", "answer": {"approve": true, "by": "bo"}});
        api.with(token).send(&format!("POST {path}/answers"), answer, 200).await;
        api.events(&format!("{path}/events"), "0", "completed").await;
        assert_eq!(api.get(&path).await["requests"][0]["by"], recorded);
    }
}

#[tokio::test]
async fn the_stream_shows_a_node_that_failed_and_was_passed_on_as_failed() {
    let flow = "
nodes:
  - {id: start, kind: trigger}
  - {id: count, kind: transform, on_error: continue, config: {value: '=item | tonumber'}}
edges: [{from: start, to: count}]";
    let api = start(&[("f", flow)]).await;
    let run = api.send("POST /api/runs", value!({"flow_id": "f", "items": ["x"]}), 202).await;
    let path = format!("/api/runs/{}/events", run["run_id"].as_str().unwrap());
    let events = api.events(&path, "0", r#"{"status":"completed"}"#).await;
    assert!(events.contains(r#""status":"failed","failed":{"count":1"#), "{events}");
}

#[tokio::test]
async fn a_page_may_be_longer_than_the_belts() {
    let api = start(&[]).await;
    for path in ["/api/runs", "/api/catalog"] {
        api.get(&format!("{path}?limit=1000")).await;
        let refused = api.send(&format!("GET {path}?limit=1001"), Value::Null, 400).await;
        assert!(refused["error"]["message"].as_str().unwrap().contains("1000"), "{refused}");
    }
}

#[tokio::test]
async fn an_answer_keeps_its_headers_apart_and_its_body_in_its_type() {
    let flow = "
nodes:
  - {id: start, kind: trigger, config: {on: webhook}}
  - id: answer
    kind: respond
    config:
      headers: {set-cookie: '=run.request.headers[\"x-seen\"]', content-type: application/x-www-form-urlencoded}
      body: {a: {b: 1}}
edges: [{from: start, to: answer}]";
    let client = start(&[("f", flow)]).await;
    let request = client.request("POST /hooks/f").header("x-seen", "a=1, 2");
    let response = request.header("x-seen", &b"b=Andr\xe9"[..]).send().await.unwrap();
    let cookies = response.headers().get_all("set-cookie");
    let cookies: Vec<_> = cookies.iter().map(|it| it.as_bytes()).collect();
    assert_eq!(cookies, ["a=1, 2".as_bytes(), "b=André".as_bytes()]);
    assert_eq!(response.text().await.unwrap(), "a%5Bb%5D=1");
}
