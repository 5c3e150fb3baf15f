//! A scheduled run asks a question, is killed during a write, and then fails. Slack and an alert hear of it.

use super::triage::{built, click_with};
use crate::process::{Process, flowgraph, until};
use crate::world::{QUESTION, World};
use flowgraph::{Value, value};
use std::path::Path;
use std::process::Command;

const POST: &str = "/chat.postMessage";

fn write_project(folder: &Path, world: &World) {
    let host = &world.host;
    let flow = format!(
        "nodes:
  - {{id: often, kind: trigger, config: {{on: schedule, every: 1s}}}}
  - {{id: ask, kind: agent, config: {{prompt: {QUESTION}, model: own/any, tools: [ask_user]}}}}
  - {{id: pay, kind: http_request, config: {{method: POST, url: 'http://{host}/pay'}}}}
  - {{id: trouble, kind: trigger, config: {{on: failure}}}}
  - {{id: page, kind: http_request, config: {{method: POST, url: 'http://{host}/page', body: =item}}}}
edges: [{{from: often, to: ask}}, {{from: ask, to: pay}}, {{from: trouble, to: page}}]"
    );
    std::fs::write(folder.join("nightly.yaml"), flow).unwrap();
    assert!(flowgraph(folder, "export nightly.yaml out").status().unwrap().success());
    let config = folder.join("out/flowgraph.toml");
    assert!(std::fs::read_to_string(&config).unwrap().contains("[approvals.slack]"));
    let tables = format!(
        "http = {{allow_hosts = ['{host}']}}
models.providers.own = {{kind = 'openai_compatible', base_url = 'http://{host}'}}
connections.slack.team = {{token = 'xoxb-token', base_url = 'http://{host}'}}
approvals.slack = {{connection = 'team', channel = 'C1', signing_secret = 'slack-secret', users = ['U1']}}"
    );
    std::fs::write(config, tables).unwrap();
}

async fn nth(world: &World, path: &str, index: usize) -> Value {
    until(path, async || world.received(path).len() > index).await;
    world.received(path).remove(index)
}

fn button<'a>(message: &'a Value, label: &str) -> &'a Value {
    let buttons = message["blocks"].elements().last().unwrap()["elements"].elements();
    buttons.iter().find(|button| button["text"]["text"] == label).unwrap()
}

async fn told(world: &World, folder: &Path, command: &mut Command) {
    let log = folder.join("log");
    let server = Process::start(command.stderr(std::fs::File::create(&log).unwrap()));
    let says = async |words: &str| {
        until(words, async || std::fs::read_to_string(&log).unwrap().contains(words)).await;
    };
    let question = nth(world, POST, 0).await;
    assert!(question.to_string().contains("holds up the schedule often of the flow nightly"));
    says(r#"type="question""#).await;
    assert_eq!(click_with(&server, button(&question, "Blue"), Value::Null).await, 200);
    let update = nth(world, "/chat.update", 0).await;
    assert!(update["text"] == "Answered" && update["blocks"][1].to_string().contains("Blue"));
    nth(world, "/pay", 0).await;
    drop(server);
    world.release();

    let server = Process::start(command);
    let doubt = nth(world, POST, 1).await;
    assert!(doubt.to_string().contains("/pay") && doubt.to_string().contains("holds up"));
    says(r#"type="outcome_unknown""#).await;
    let alert = nth(world, "/page", 0).await;
    assert!(alert["type"] == "outcome_unknown" && alert["node"] == "pay");
    let field = &doubt["blocks"][1];
    let (block, element) = (field["block_id"].as_str(), field["element"]["action_id"].as_str());
    let typed = flowgraph::Object::new().with(element.unwrap(), value!({"value": "not JSON"}));
    let state = value!({"values": flowgraph::Object::new().with(block.unwrap(), typed)});
    assert_eq!(click_with(&server, button(&doubt, "It took effect"), state).await, 400);
    assert_eq!(click_with(&server, button(&doubt, "Fail it"), Value::Null).await, 200);
    let failure = nth(world, "/page", 1).await;
    assert!(failure["type"] == "failed" && failure["run_id"] == alert["run_id"]);

    // The schedule goes on.
    nth(world, POST, 2).await;
    assert_eq!((world.received("/pay").len(), world.received("/page").len()), (1, 2));
}

#[tokio::test]
async fn served() {
    let (folder, world) = (tempfile::tempdir().unwrap(), World::start("/pay").await);
    write_project(folder.path(), &world);
    let line = "serve nightly.yaml --db d.db --listen 127.0.0.1:0 --config out/flowgraph.toml";
    told(&world, folder.path(), &mut flowgraph(folder.path(), line)).await;
}

#[tokio::test]
#[ignore = "it builds the exported project, which takes minutes; run .ci/long"]
async fn exported() {
    let (folder, world) = (tempfile::tempdir().unwrap(), World::start("/pay").await);
    write_project(folder.path(), &world);
    told(&world, folder.path(), &mut built(&folder.path().join("out"), "flow-nightly")).await;
}
