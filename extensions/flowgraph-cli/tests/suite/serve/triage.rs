//! The triage flow from a signed webhook, through Slack and a SIGKILL, to one reply.

use crate::process::{Process, flowgraph, until};
use crate::world::{REPLY, World};
use flowgraph::{Timestamp, Value, value};
use hmac::{Hmac, KeyInit, Mac};
use std::path::Path;
use std::process::Command;

const FLOW: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/triage/triage.yaml");
const TICKET: &str = include_str!("../../../../../examples/triage/ticket.json");
const SECRETS: [(&str, &str); 4] = [
    ("WEBHOOK_TICKETS_SECRET", "hook-secret"),
    ("SLACK_SIGNING_SECRET", "slack-secret"),
    ("SLACK_MAIN_TOKEN", "xoxb-token"),
    ("MODEL_KEY", "model-key"),
];
const POST: &str = "/chat.postMessage";

fn sign(secret: &str, text: &str) -> String {
    hex::encode(
        Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes())
            .unwrap()
            .chain_update(text)
            .finalize()
            .into_bytes(),
    )
}

async fn deliver(server: &Process, secret: &str) -> u16 {
    let request = server.post("/hooks/triage", TICKET).header("idempotency-key", "T-1001");
    let request = request.header("x-hub-signature-256", format!("sha256={}", sign(secret, TICKET)));
    request.send().await.unwrap().status().as_u16()
}

fn payload(button: &Value, user: &str, state: Value) -> Value {
    let container = value!({"type": "message", "channel_id": "C1", "message_ts": "1.5"});
    value!({"type": "block_actions", "user": {"id": user}, "container": container, "actions": [button], "state": state})
}

async fn click(server: &Process, button: &Value, user: &str, secret: &str, age: i64) -> u16 {
    send_click(server, payload(button, user, Value::Null), secret, age).await
}

/// A click of the user `U1`, with the `state` of the message's fields.
pub(super) async fn click_with(server: &Process, button: &Value, state: Value) -> u16 {
    send_click(server, payload(button, "U1", state), "slack-secret", 0).await
}

async fn send_click(server: &Process, payload: Value, secret: &str, age: i64) -> u16 {
    let body = form_urlencoded::Serializer::new(String::new())
        .append_pair("payload", &payload.to_string())
        .finish();
    let time = Timestamp::now().as_micros() / 1_000_000 - age;
    let request = server
        .post("/slack/actions", &body)
        .header("content-type", "application/x-www-form-urlencoded");
    let request = request
        .header("x-slack-signature", format!("v0={}", sign(secret, &format!("v0:{time}:{body}"))));
    request.header("x-slack-request-timestamp", time).send().await.unwrap().status().as_u16()
}

/// Exports the flow, and points the config that comes with it at the world.
fn export(folder: &Path, world: &World) {
    assert!(flowgraph(folder, "export").args([FLOW, "."]).status().unwrap().success());
    let config = std::fs::read_to_string(folder.join("flowgraph.toml")).unwrap();
    let config = config.replace("default = true", &format!("base_url = 'http://{}'", world.host));
    let config = config + &format!("[http]\nallow_hosts = ['{}']", world.host);
    std::fs::write(folder.join("flowgraph.toml"), config).unwrap();
}

async fn triage(world: &World, folder: &Path, command: &mut Command) {
    let url = format!("http://{}", world.host);
    command.envs(SECRETS).envs([
        ("SLACK_CHANNEL", "C1"),
        ("SLACK_USER", "U0123456789"),
        ("MODEL_NAME", "scripted"),
        ("MODEL_PROVIDER", "openai_compatible"),
    ]);
    command.envs(["MODEL_URL", "INPUT_SHOP", "INPUT_HELPDESK"].map(|name| (name, &url)));
    let server = Process::start(command);
    assert_eq!(
        (deliver(&server, "wrong").await, deliver(&server, "hook-secret").await),
        (401, 202)
    );
    until("the post", async || !world.received(POST).is_empty()).await;
    drop(server);
    world.release();

    let server = Process::start(command);
    assert_eq!(deliver(&server, "hook-secret").await, 202);
    let blocks = world.received(POST)[0]["blocks"].clone();
    assert_eq!(blocks[0]["elements"][1]["elements"], value!([{"type": "text", "text": REPLY}]));
    let [approve, reject] = blocks[1]["elements"].elements() else { panic!("not two buttons") };
    let (user, secret) = ("U0123456789", "slack-secret");
    assert_eq!(click(&server, approve, user, "forged", 0).await, 401);
    assert_eq!(click(&server, approve, user, secret, 310).await, 401);
    assert_eq!(click(&server, approve, "UOTHER", secret, 0).await, 403);
    assert_eq!(server.get("/api/requests").await["requests"].elements().len(), 1);

    let clicks = tokio::join!(
        click(&server, approve, user, secret, 0),
        click(&server, approve, user, secret, 0)
    );
    assert_eq!((clicks, click(&server, reject, user, secret, 0).await), ((200, 200), 200));
    until("the end", async || server.get("/api/runs").await["runs"][0]["status"] == "completed")
        .await;
    until("the update", async || !world.received("/chat.update").is_empty()).await;
    assert_eq!(click(&server, reject, user, secret, 0).await, 200);

    let [update] = &world.received("/chat.update")[..] else { panic!("not one update") };
    assert!(
        update["ts"] == "1.5"
            && update["blocks"][1]["elements"][0]["text"] == "Approved by <@U0123456789>"
    );
    assert_eq!(
        world.received("/tickets/T-1001/replies"),
        [value!({"category": "shipping", "text": REPLY})]
    );
    assert_eq!(
        (world.received(POST).len(), server.get("/api/runs").await["runs"].elements().len()),
        (1, 1)
    );
    let stored = ["flow.db", "flow.db-wal"]
        .map(|name| std::fs::read(folder.join(name)).unwrap_or_default())
        .concat();
    assert!(!SECRETS.iter().any(|(_, secret)| String::from_utf8_lossy(&stored).contains(secret)));
}

/// With `POST` held, the server dies before it learns that its message has arrived.
#[tokio::test]
async fn served() {
    for held in ["", POST] {
        let (folder, world) = (tempfile::tempdir().unwrap(), World::start(held).await);
        export(folder.path(), &world);
        let inputs = format!("--set shop=http://{0} --set helpdesk=http://{0}", world.host);
        let line =
            format!("serve --db flow.db --listen 127.0.0.1:0 --config flowgraph.toml {inputs}");
        triage(&world, folder.path(), flowgraph(folder.path(), &line).arg(FLOW)).await;
        assert_eq!(
            flowgraph(folder.path(), "export").args([FLOW, "."]).status().unwrap().code(),
            Some(2)
        );
    }
}

#[tokio::test]
#[ignore = "it builds the exported project, which takes minutes; run .ci/long"]
async fn exported() {
    let (folder, world) = (tempfile::tempdir().unwrap(), World::start(POST).await);
    export(folder.path(), &world);
    triage(&world, folder.path(), &mut built(folder.path(), "flow-triage")).await;
}

/// Builds an exported service, and gives the command that starts it.
pub(super) fn built(folder: &Path, name: &str) -> Command {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let mut build = Command::new(env!("CARGO"));
    build.arg("build").arg("--target-dir").arg(target).current_dir(folder);
    assert!(build.status().unwrap().success());
    let mut command = Command::new(target.join("debug").join(name));
    command.current_dir(folder).env("LISTEN", "127.0.0.1:0");
    command
}
