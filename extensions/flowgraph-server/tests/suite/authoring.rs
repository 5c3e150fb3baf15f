//! The search for tools, errors in parameters, and the rebase of a draft.

use crate::client::{Client, mount};
use flowgraph::capability::{Effect, ToolContract};
use flowgraph::{Value, value};
use flowgraph_exec::Engine;
use flowgraph_host::Flows;
use flowgraph_server::{Access, Server};
use flowgraph_store::MemoryStore;

const FLOW: &str = "
nodes: [{id: start, kind: trigger}, {id: say, kind: transform, config: {value: base}}]
edges: [{from: start, to: say}]";

async fn client() -> Client {
    let mail = ToolContract::new("post_email", Effect::Write).with_toolkit("post");
    let flows = Flows::new(Engine::new().with_connectable_tools([mail]), MemoryStore::new());
    mount(Server::new(flows).with_token("ada", Access::person("ada")), &[("f", FLOW)]).await
}

#[tokio::test]
async fn the_catalog_has_toolkits_that_are_not_connected_and_errors_list_their_parameters() {
    let client = client().await;
    let found = client.get("/api/catalog?query=mails&toolkit=post").await;
    assert!(found["tools"][0]["name"] == "post_email" && found["tools"][0]["connected"] == false);
    for (line, path) in [
        ("GET /api/catalog?toolkit=fax", "toolkit"),
        ("GET /api/catalog?limit=0", "limit"),
        ("POST /api/validate", "flow_id"),
    ] {
        let refusal = client.send(line, Value::Null, 400).await;
        assert_eq!(refusal["error"]["parameters"][0]["path"], path);
    }
}

#[tokio::test]
async fn a_draft_that_clashes_is_rebased_and_then_saved() {
    let client = client().await;
    let draft = async |word: &str| {
        let ops = value!([{"op": "set_config", "id": "say", "path": "/value", "value": word}]);
        let made = client.send("POST /api/drafts", value!({"flow_id": "f", "ops": ops}), 201).await;
        format!("POST /api/drafts/{}", made["draft_id"].as_str().unwrap())
    };
    let (first, second) = (draft("first").await, draft("second").await);
    client.send(&format!("{first}/promote"), Value::Null, 200).await;
    let clash = client.send(&format!("{second}/promote"), Value::Null, 409).await["error"].clone();
    assert_eq!(clash["conflicts"][0]["theirs"], "first");

    let choices = value!({"choices": ["ours"], "flow_version": clash["version"], "draft_version": clash["draft_version"]});
    let rebased = client.send(&format!("{second}/rebase"), choices, 200).await;
    assert_eq!(rebased["diff"], "~ node say: config.value \"first\" -> \"second\"\n");
    client.send(&format!("{second}/promote"), Value::Null, 200).await;
    assert_eq!(client.get("/api/flows/f").await["graph"]["nodes"][1]["config"]["value"], "second");
}
