//! Saved flows and drafts: what people do, and what an agent does over MCP.

use crate::support::Folder;
use flowgraph::{Value, value};
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

const FLOW: &str = "
nodes:
  - {id: start, kind: trigger}
  - {id: post, kind: tool_call, config: {tool: send, args: {text: one}}}
edges: [{from: start, to: post}]";

const MOCKS: &str = "
contracts: [{name: send, effect: write}]
model:
  builder:
    - tool_calls:
        - {tool: edit_flow, args: {flow_id: f, ops: [{op: set_config, id: post, path: /args/text, value: two}]}}
    - text: It now posts two.";

fn saved() -> Folder {
    let folder = Folder::with(&[("f.yaml", FLOW), ("m.yaml", MOCKS)]);
    let flow = folder.json("save f.yaml --db d.db --mocks m.yaml", 0);
    assert!(flow["enabled"] == false && flow["require_approval"] == true);
    folder
}

#[test]
fn a_person_reviews_accepts_enables_and_rolls_back() {
    let folder = saved();
    folder.json("save f.yaml --db d.db", 2);
    let built = folder.json("build Two --flow f --db d.db --mocks m.yaml", 0);
    let draft = built["draft_id"].as_str().unwrap();
    assert_eq!(folder.json("drafts --db d.db", 0)["drafts"][0]["draft_id"], draft);
    assert!(folder.run(&format!("review {draft} --db d.db")).out.contains(r#""two""#));
    assert_eq!(
        folder.json(&format!("accept {draft} --expect 9 --db d.db"), 1)["error"]["code"],
        "version_conflict"
    );
    assert_eq!(folder.json(&format!("accept {draft} --expect 1 --db d.db"), 0)["version"], 2);

    assert_eq!(folder.json("enable f --expect 1 --db d.db", 1)["error"]["version"], 2);
    assert_eq!(folder.json("enable f --db d.db", 0)["enabled"], true);
    folder.json("start f --db d.db --mocks m.yaml", 3);
    folder.json("require-approval f false --db d.db", 0);
    assert_eq!(
        folder.json("start f --db d.db --mocks m.yaml", 0)["output"],
        value!([{"text": "two"}])
    );

    folder.json("rollback f 1 --db d.db", 0);
    assert_eq!(folder.json("get f --db d.db", 0)["nodes"][1]["config"]["args"]["text"], "one");
    assert_eq!(folder.json("history f --db d.db", 0)["revisions"].elements().len(), 3);
    assert_eq!(folder.json("disable f --db d.db", 0)["enabled"], false);
    folder.json("delete f --db d.db", 0);
    assert_eq!(folder.json("list --db d.db", 0), value!({"flows": []}));
    assert_eq!(folder.json("enable f --db d.db", 2)["error"]["code"], "not_found");
}

#[test]
fn a_dry_run_fails_only_on_faults() {
    let faulty = FLOW.replace("text: one", "text: =item.n + 1");
    let folder = Folder::with(&[("f.yaml", &faulty), ("i.json", r#"{"n": "a"}"#)]);
    assert_eq!(folder.json("dry-run f.yaml", 0)["writes"][0]["node"], "post");
    assert_eq!(folder.json("dry-run f.yaml --input i.json", 1)["faults"][0]["node"], "post");
}

struct Client(Child, Lines<BufReader<ChildStdout>>);

impl Client {
    fn start(folder: &Folder, level: &str, capabilities: Value) -> Self {
        let mut command = folder.command(&format!("mcp --db d.db --mocks m.yaml --level {level}"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut client = Self(child, lines);
        let hello = value!({"protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": {"name": "test", "version": "1"}});
        let server = client.send(value!({"id": 0, "method": "initialize", "params": hello}));
        assert!(server["result"]["instructions"].as_str().unwrap().contains("dry_run_flow"));
        client.tell(value!({"method": "notifications/initialized"}));
        client
    }

    fn tell(&mut self, message: Value) {
        let message = Value::from(message.as_object().unwrap().clone().with("jsonrpc", "2.0"));
        writeln!(self.0.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn send(&mut self, message: Value) -> Value {
        self.tell(message);
        self.1.next().unwrap().unwrap().parse().unwrap()
    }

    fn run(&mut self) -> Value {
        self.send(value!({"id": 1, "method": "tools/call", "params": {"name": "run_flow", "arguments": {"flow_id": "f"}}}))
    }

    fn reply(&mut self, question: &Value, action: &str) -> Value {
        assert_eq!(question["method"], "elicitation/create");
        self.send(value!({"id": question["id"], "result": {"action": action, "content": {}}}))
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.0.stdin.take());
        assert!(self.0.wait().unwrap().success() || std::thread::panicking());
    }
}

#[test]
fn a_level_hides_and_refuses_the_tools_above_it() {
    let folder = saved();
    let mut client = Client::start(&folder, "read", value!({}));
    let all = client.send(value!({"id": 1, "method": "tools/list"}));
    let hints = |name: &str| {
        all["result"]["tools"]
            .elements()
            .iter()
            .find(|it| it["name"] == name)
            .map(|it| it["annotations"].clone())
    };
    assert_eq!(
        hints("test_run_flow"),
        Some(value!({"readOnlyHint": true, "destructiveHint": false, "openWorldHint": true}))
    );
    assert_eq!(hints("create_flow"), None);
    let refused = &client.run()["result"];
    assert!(
        refused["isError"] == true && refused["structuredContent"]["error"]["code"] == "forbidden"
    );
}

#[test]
fn only_an_accepted_elicitation_is_a_yes() {
    let folder = saved();
    let mut client = Client::start(&folder, "execute", value!({"elicitation": {}}));
    for (action, status) in [("decline", "rejected"), ("cancel", "waiting")] {
        let question = client.run();
        assert_eq!(
            client.reply(&question, action)["result"]["structuredContent"]["status"],
            status
        );
    }
    assert_eq!(folder.json("runs --db d.db", 0)["runs"], value!([]));
    let question = client.run();
    let write = client.reply(&question, "accept");
    assert!(write["params"]["message"].as_str().unwrap().contains(r#""text": "one""#));
    assert_eq!(
        client.reply(&write, "accept")["result"]["structuredContent"]["status"],
        "completed"
    );
}

#[test]
fn without_elicitation_a_run_waits_for_the_answer_command() {
    let folder = saved();
    let mut client = Client::start(&folder, "execute", value!({}));
    let [first, second] = [(); 2].map(|()| client.run()["result"]["structuredContent"].clone());
    assert_eq!(folder.json("runs --db d.db", 0)["confirmations"].elements().len(), 2);
    let answer = |reply: &Value, code| {
        let [run, id] =
            [&reply["run_id"], &reply["waiting"][0]["id"]].map(|it| it.as_str().unwrap());
        folder.json(&format!(r#"answer {run} {id} {{"approve":true}} --db d.db"#), code)
    };
    assert_eq!(answer(&answer(&first, 3), 0)["output"], value!([{"text": "one"}]));
    folder.json(&format!("cancel {} --db d.db", second["run_id"].as_str().unwrap()), 0);
    assert_eq!(answer(&second, 2)["error"]["code"], "unknown_run");
}

#[test]
fn a_changed_draft_is_not_accepted_until_it_is_reviewed_again() {
    let folder = saved();
    folder.json("enable f --db d.db", 0);
    let mut client = Client::start(&folder, "write", value!({}));
    let mut tool = |name: &str, arguments: Value| {
        let call = value!({"name": name, "arguments": arguments});
        let reply = client.send(value!({"id": 1, "method": "tools/call", "params": call}));
        reply["result"]["structuredContent"].clone()
    };
    let set =
        |text| value!([{"op": "set_config", "id": "post", "path": "/args/text", "value": text}]);
    let draft = tool("edit_flow", value!({"flow_id": "f", "ops": set("two")}))["draft_id"].clone();
    assert_eq!(
        tool("save_flow", value!({"draft_id": draft, "expected_version": 2}))["saved"],
        false
    );
    assert!(folder.run("drafts --db d.db").out.contains("edits f, proposed by agent:"));

    let [review, accept] =
        ["review", "accept"].map(|it| format!("{it} {} --db d.db", draft.as_str().unwrap()));
    folder.json(&review, 0);
    tool("edit_flow", value!({"draft_id": draft, "ops": set("three")}));
    assert_eq!(folder.json(&accept, 1)["error"]["code"], "not_reviewed");
    folder.json(&review, 0);
    assert_eq!(folder.json(&accept, 0)["enabled"], true);
    assert_eq!(folder.json("get f --db d.db", 0)["nodes"][1]["config"]["args"]["text"], "three");
}

#[test]
fn recheck_lists_the_flows_that_have_got_errors() {
    let folder = saved();
    assert_eq!(folder.json("recheck --db d.db --mocks m.yaml", 0), value!({"flows": []}));
    std::fs::write(folder.0.path().join("other.yaml"), "contracts: [{name: other}]").unwrap();
    let found = &folder.json("recheck --db d.db --mocks other.yaml", 1)["flows"][0];
    assert!(found["flow_id"] == "f" && found["diagnostics"][0]["code"] == "unknown_tool");
}

#[test]
fn a_number_that_mcp_would_round_is_refused_and_a_binding_keeps_it() {
    let folder = saved();
    let mut client = Client::start(&folder, "write", value!({}));
    let mut call = |name: &str, arguments: Value| {
        let params = value!({"name": name, "arguments": arguments});
        client.send(value!({"id": 1, "method": "tools/call", "params": params}))["result"].clone()
    };
    let edit = |value: &str| {
        let value: Value = value.parse().unwrap();
        let op = value!({"op": "set_config", "id": "post", "path": "/args/text", "value": value});
        value!({"flow_id": "f", "ops": [op]})
    };
    let refused = call("edit_flow", edit("[-73190400005550001234567]"));
    assert_eq!(refused["isError"], true);
    assert!(refused.to_string().contains("`ops` has a number that is too long"), "{refused}");
    assert_eq!(call("edit_flow", edit("18446744073709551615"))["isError"], false);

    let draft = call("edit_flow", edit(r#""=73190400005550001234567""#));
    let tried = call("dry_run_flow", value!({"draft_id": draft["structuredContent"]["draft_id"]}));
    let text = tried["content"][0]["text"].as_str().unwrap();
    assert!(text.contains(r#""text":73190400005550001234567"#), "{text}");
}
