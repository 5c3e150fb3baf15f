//! The export of spans, to a collector that reads the protocol's bytes by their field numbers.

use crate::process::{Process, flowgraph, until};
use axum::body::Bytes;
use axum::http::HeaderMap;
use axum::routing::post;
use flowgraph::{Object, Value, value};
use std::process::Command;
use std::sync::{Arc, Mutex};

fn varint(bytes: &mut &[u8]) -> u64 {
    let length = bytes.iter().position(|byte| byte & 0x80 == 0).unwrap() + 1;
    let own = bytes.split_off(..length).unwrap();
    own.iter().rev().fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f))
}

/// The bytes of each field of a message that has this number.
fn fields(mut message: &[u8], number: u64) -> Vec<&[u8]> {
    let mut found = Vec::new();
    while !message.is_empty() {
        let tag = varint(&mut message);
        let length = match tag & 7 {
            0 => message.iter().position(|byte| byte & 0x80 == 0).unwrap() + 1,
            1 => 8,
            2 => varint(&mut message) as usize,
            _ => 4,
        };
        let bytes = message.split_off(..length).unwrap();
        found.extend((tag >> 3 == number).then_some(bytes));
    }
    found
}

fn field(message: &[u8], number: u64) -> &[u8] {
    fields(message, number).pop().unwrap_or_default()
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

fn attributes(message: &[u8], number: u64) -> Object {
    let read = |pair| {
        let any = field(pair, 2);
        let value = match (field(any, 2), field(any, 3)) {
            ([flag], _) => Value::from(*flag == 1),
            (_, mut integer @ [_, ..]) => Value::from(varint(&mut integer)),
            _ => Value::from(text(field(any, 1))),
        };
        (text(field(pair, 1)), value)
    };
    fields(message, number).into_iter().map(read).collect()
}

/// Each span of a batch, with its resource's attributes and its own.
fn spans_in(batch: &[u8]) -> Vec<Value> {
    let mut spans = Vec::new();
    for resource in fields(batch, 1) {
        for span in fields(resource, 2).into_iter().flat_map(|scope| fields(scope, 2)) {
            let mut read = attributes(field(resource, 1), 1);
            read.extend(attributes(span, 9).iter());
            for (name, number) in [("trace", 1), ("id", 2), ("parent", 4)] {
                read.insert(name, hex::encode(field(span, number)));
            }
            read.insert("name", text(field(span, 5)));
            read.insert("is_client", field(span, 6) == [3]);
            read.insert("link", hex::encode(field(field(span, 13), 2)));
            read.insert("is_error", field(field(span, 15), 3) == [2]);
            spans.push(read.into());
        }
    }
    spans
}

/// A collector and a model. Any other path is not found.
async fn services(spans: Arc<Mutex<Vec<Value>>>) -> String {
    let collect = async move |headers: HeaderMap, batch: Bytes| {
        assert_eq!(headers["content-type"], "application/x-protobuf");
        assert_eq!(headers["x-team"], "shop");
        assert!(!String::from_utf8_lossy(&batch).contains("s3cret"));
        spans.lock().unwrap().extend(spans_in(&batch));
    };
    let complete = async || {
        let choice = value!({"index": 0, "delta": {"content": "s3cret"}, "finish_reason": "stop"});
        let chunk =
            value!({"choices": [choice], "usage": {"prompt_tokens": 300, "completion_tokens": 7}});
        ([("content-type", "text/event-stream")], format!("data: {chunk}\n\ndata: [DONE]\n\n"))
    };
    let app = axum::Router::new()
        .route("/v1/traces", post(collect))
        .route("/v1/chat/completions", post(complete));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let host = listener.local_addr().unwrap().to_string();
    tokio::spawn(axum::serve(listener, app).into_future());
    host
}

async fn terminate(mut server: Process) {
    let kill = format!("kill {}", server.child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    let status = tokio::task::spawn_blocking(move || server.child.wait()).await.unwrap();
    assert!(status.unwrap().success());
}

#[tokio::test]
async fn a_run_that_a_second_server_resumes_is_one_trace_with_its_tokens_once() {
    let spans = Arc::<Mutex<Vec<Value>>>::default();
    let (folder, host) = (tempfile::tempdir().unwrap(), services(spans.clone()).await);
    let flow = format!(
        "nodes:
          - {{id: s, kind: trigger, config: {{on: webhook, auth: none}}}}
          - {{id: draft, kind: agent, config: {{model: local/small, prompt: s3cret}}}}
          - {{id: ok, kind: approval, config: {{message: Send it}}}}
          - {{id: send, kind: http_request, config: {{url: 'http://{host}/s3cret'}}}}
        \nedges: [{{from: s, to: draft}}, {{from: draft, to: ok}}, {{from: ok, from_port: approved, to: send}}]"
    );
    std::fs::write(folder.path().join("f.yaml"), flow).unwrap();
    let config = format!(
        "[models.providers.local]\nkind = 'openai_compatible'\nbase_url = 'http://{host}/v1'"
    );
    std::fs::write(folder.path().join("c.toml"), config).unwrap();
    let line =
        format!("serve f.yaml --config c.toml --db d.db --listen 127.0.0.1:0 --allow-host {host}");
    let mut command = flowgraph(folder.path(), &line);
    command.env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{host}"));
    command.env("OTEL_EXPORTER_OTLP_HEADERS", "x-team=shop");

    let first = Process::start(&mut command);
    assert_eq!(first.post("/hooks/f", "").send().await.unwrap().status(), 202);
    let latest = async |server: &Process| server.get("/api/runs").await["runs"][0].clone();
    until("the approval", async || latest(&first).await["status"] == "waiting").await;
    let run = latest(&first).await["run_id"].clone();
    let request = first.get("/api/requests").await["requests"][0]["id"].clone();
    terminate(first).await;

    let second = Process::start(command.env("OTEL_SERVICE_NAME", "second"));
    let path = format!("/api/runs/{}/answers", run.as_str().unwrap());
    let answer = value!({"request_id": request, "answer": {"approve": true}});
    let answer = second.post(&path, &answer.to_string()).bearer_auth("the token");
    answer
        .header("content-type", "application/json")
        .send()
        .await
        .unwrap()
        .error_for_status()
        .unwrap();
    until("the end", async || latest(&second).await["status"] == "failed").await;
    terminate(second).await;

    let spans = spans.lock().unwrap().clone();
    let only = |service: &str, name: &str| {
        let mut all = spans.iter().filter(|it| it["service.name"] == service && it["name"] == name);
        let (one, other) = (all.next(), all.next());
        assert!(one.is_some() && other.is_none(), "{name} of {service} in {spans:#?}");
        one.unwrap()
    };
    let (start, chat) = (only("flowgraph", "invoke_workflow f"), only("flowgraph", "chat small"));
    assert!(spans.iter().all(|span| span["trace"] == start["trace"]));
    assert_eq!((&start["flowgraph.run.id"], &start["parent"]), (&run, &value!("")));
    let draft = only("flowgraph", "node draft");
    assert_eq!((&chat["parent"], &draft["parent"]), (&draft["id"], &start["id"]));
    let expected = value!({
        "gen_ai.operation.name": "chat", "gen_ai.provider.name": "local", "gen_ai.request.model": "small",
        "gen_ai.usage.input_tokens": 300, "gen_ai.usage.output_tokens": 7, "is_client": true, "is_error": false,
    });
    expected.members().for_each(|(key, value)| assert_eq!(chat[key.as_str()], *value, "{key}"));
    assert_eq!(spans.iter().filter(|span| !span["flowgraph.usage.id"].is_null()).count(), 1);

    let (resumed, get) = (only("second", "invoke_workflow f"), only("second", "GET"));
    assert_eq!((&resumed["parent"], &resumed["link"]), (&start["id"], &start["id"]));
    let send = only("second", "node send");
    assert_eq!((&get["parent"], &send["parent"]), (&send["id"], &resumed["id"]));
    assert_eq!(get["http.response.status_code"], 404);
    for failed in [get, send, resumed] {
        assert!(failed["is_error"] == true && failed["error.type"] == "http_status", "{failed}");
    }
}

#[test]
fn settings_that_cannot_work_stop_the_server_at_its_start() {
    let folder = tempfile::tempdir().unwrap();
    for (name, value, advice) in
        [("PROTOCOL", "grpc", "`http/protobuf`"), ("ENDPOINT", "s3cret", "a full URL")]
    {
        let mut command = flowgraph(folder.path(), "serve --db d.db --listen 127.0.0.1:0");
        let collector = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        command.env(
            "OTEL_EXPORTER_OTLP_ENDPOINT",
            format!("http://{}", collector.local_addr().unwrap()),
        );
        let output = command.env(format!("OTEL_EXPORTER_OTLP_{name}"), value).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(said.contains(advice) && !said.contains("s3cret"), "{said}");
        assert_eq!(output.status.code(), Some(2));
    }
}

#[cfg(feature = "temporal")]
#[tokio::test]
#[ignore = "it needs Temporal; run .ci/temporal"]
async fn a_worker_exports_its_calls_into_the_trace_that_the_server_began() {
    use std::io::{BufRead, BufReader};

    let spans = Arc::<Mutex<Vec<Value>>>::default();
    let (folder, host) = (tempfile::tempdir().unwrap(), services(spans.clone()).await);
    let hook = "{id: s, kind: trigger, config: {on: webhook, auth: none}}";
    let send = format!("{{id: send, kind: http_request, config: {{url: 'http://{host}/'}}}}");
    let flow = format!("nodes: [{hook}, {send}]\nedges: [{{from: s, to: send}}]");
    std::fs::write(folder.path().join("f.yaml"), flow).unwrap();
    let (temporal, queue) =
        (std::env::var("FLOWGRAPH_TEST_TEMPORAL").unwrap(), folder.path().display());
    let command = |line: &str| {
        let place =
            format!("--temporal {temporal} --task-queue {queue} --db d.db --allow-host {host}");
        let mut command = flowgraph(folder.path(), &format!("{line} {place}"));
        command.env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{host}"));
        command.env("OTEL_EXPORTER_OTLP_HEADERS", "x-team=shop");
        command
    };
    let server = Process::start(&mut command("serve f.yaml --listen 127.0.0.1:0"));
    let mut child = command("worker").stdout(std::process::Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let worker = Process { child, url: String::new(), http: crate::process::client() };

    assert_eq!(server.post("/hooks/f", "").send().await.unwrap().status(), 202);
    until("the end", async || server.get("/api/runs").await["runs"][0]["status"] == "failed").await;
    terminate(worker).await;
    terminate(server).await;

    let spans = spans.lock().unwrap().clone();
    let parent = |span: &Value| spans.iter().find(|it| it["id"] == span["parent"]).cloned();
    let call = spans.iter().find(|span| span["name"] == "GET").cloned();
    let names: Value = std::iter::successors(call, parent).map(|it| it["name"].clone()).collect();
    assert_eq!(names, value!(["GET", "node send", "invoke_workflow f", "invoke_workflow f"]));
}
