//! The search for tools, and toolkits that are not connected.

use crate::support::{Desk, call, chain};
use flowgraph::capability::{Effect, ToolContract};
use flowgraph::{Node, Value, value};
use flowgraph_exec::Engine;
use flowgraph_host::{Belt, Flows, Level, Source, StartOptions};
use flowgraph_store::MemoryStore;
use futures::executor::block_on;

fn flows(engine: Engine) -> Flows {
    let tool = |toolkit: &str, name: &str, description: &str| {
        ToolContract::new(name, Effect::Write).with_toolkit(toolkit).with_description(description)
    };
    let connectable = [
        tool("drive", "drive_delete_file", "Deletes a file for good."),
        tool("drive", "drive_list_files", "Lists what is in a folder."),
        tool("tracker", "tracker_create_issue", "Opens an issue."),
        tool("tracker", "tracker_remove_label", "Takes a label off an issue."),
        tool("post", "post_email", "Sends an email."),
        tool("chat", "chat_built_in", "The desk has a toolkit of this name."),
    ];
    Flows::new(engine.with_connectable_tools(connectable), MemoryStore::new())
}

fn ask(flows: &Flows, tool: &str, arguments: Value) -> Value {
    let reply = block_on(Belt::new(flows, "bot", Level::Read).call(tool, arguments, None));
    reply.unwrap_or_else(|error| error.to_value())
}

fn found(flows: &Flows, arguments: Value) -> Vec<Value> {
    let reply = ask(flows, "search_tool_catalog", arguments);
    reply["tools"].elements().iter().map(|it| it["tool"].clone()).collect()
}

#[test]
fn a_search_finds_related_words_and_prefers_its_own() {
    let flows = flows(Engine::new());
    for (query, first) in [
        ("removing documents", "drive_delete_file"),
        ("remove", "tracker_remove_label"),
        ("deleted", "drive_delete_file"),
        ("new bug", "tracker_create_issue"),
        ("send mail", "post_email"),
        ("search a directory", "drive_list_files"),
        ("trac", "tracker_create_issue"),
    ] {
        assert_eq!(found(&flows, value!({"query": query}))[0], first, "{query}");
    }
    assert!(found(&flows, value!({"query": "weather"})).is_empty());
}

#[test]
fn a_search_keeps_to_a_toolkit_or_says_which_there_are() {
    let flows = flows(Engine::new().with_tools(Desk::default()));
    assert_eq!(
        found(&flows, value!({"query": "remove", "toolkit": "Drive"})),
        ["drive_delete_file"]
    );
    assert_eq!(found(&flows, value!({"toolkit": "chat"})), ["find", "flaky", "send"]);
    let refusal = ask(&flows, "search_tool_catalog", value!({"toolkit": "disk"}));
    assert_eq!(refusal["parameters"][0]["path"], "toolkit");
    assert!(refusal["message"].as_str().unwrap().contains("`chat`, `drive`"), "{refusal}");
}

#[test]
fn the_use_of_a_toolkit_that_is_not_connected_is_a_missing_connection() {
    for engine in [Engine::new(), Engine::new().with_tools(Desk::default())] {
        let flows = flows(engine);
        let hits = ask(&flows, "search_tool_catalog", value!({"toolkit": "post"}));
        assert!(hits["tools"].elements().len() == 1 && hits["tools"][0]["connected"] == false);
        assert_eq!(
            ask(&flows, "get_tool_contract", value!({"tool": "post_email"}))["toolkit"],
            "post"
        );

        let agent = Node::new("a", "agent").with_config("prompt", "Go");
        for (node, name) in [
            (call("a", "post_email", "x"), "post"),
            (call("a", "post_email", "x").with_config("connection", "work"), "work"),
            (agent.clone().with_config("tools", value!(["post_email"])), "post"),
            (agent.with_config("toolkits", value!(["post"])), "post"),
        ] {
            let graph = chain([node]);
            let report = ask(&flows, "validate_flow", value!({"graph": graph}));
            assert_eq!(report["valid"], true, "{report}");
            assert_eq!(
                report["connections"],
                value!([{"toolkit": "post", "name": name, "connected": false}])
            );
            let run = block_on(flows.person("ada").run(&Source::Graph(graph), StartOptions::new()));
            assert_eq!(run.unwrap_err().code(), "missing_connection");
        }
    }
}
