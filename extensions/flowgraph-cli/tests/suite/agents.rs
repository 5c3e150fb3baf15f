use crate::support::Folder;
use flowgraph::value;

const FLOW: &str = "
nodes:
  - {id: start, kind: trigger}
  - {id: help, kind: agent, config: {prompt: Help, profile: kind, handoff: text}}
edges: [{from: start, to: help}]";

const MOCKS: &str = "
model:
  help: [{tool_calls: [{tool: ask_user, args: {question: Who?}}]}, {text: Done, usage: {output_tokens: 4}}]
  review:
    - value:
        suggestions:
          - {area: prompt, node: help, advice: Say more, ops: [{op: update_node_config, id: help, config: {prompt: Help well}}]}";

const CONFIG: &str = "[profiles.kind]\nsystem = 'Be kind.'\ntools = ['ask_user']";

#[test]
fn an_agent_asks_is_messaged_and_is_reviewed() {
    let folder = Folder::with(&[("f.yaml", FLOW), ("m.yaml", MOCKS), ("c.toml", CONFIG)]);
    let paused =
        folder.json("run f.yaml --mocks m.yaml --config c.toml --db r.db --run-id r --review", 3);
    assert_eq!(paused["waiting"][0]["type"], "question");
    assert!(paused["review"]["error"].as_str().unwrap().contains("waiting"));
    folder.json("message r start Hurry --db r.db", 2);
    folder.json("message r help Hurry --db r.db", 0);
    let id = paused["waiting"][0]["id"].as_str().unwrap();
    let done = folder.json(&format!(r#"answer r {id} {{"value":"Me"}} --db r.db"#), 0);
    let request = &done["calls"][1]["request"];
    assert_eq!(
        (&request["system"], &request["messages"][3]),
        (
            &"Be kind.\n\nBegin your answer with a paragraph that sums it up.".into(),
            &value!({"role": "user", "text": "Hurry"})
        )
    );
    assert_eq!(done["usage"]["nodes"]["help"]["output_tokens"], 4);
    assert_eq!(done["output"][0]["text"]["summary"], "Done");
    assert_eq!(folder.json("message r help Late --db r.db", 1)["error"]["code"], "run_ended");
    assert_eq!(folder.json("review r --db r.db", 0)["suggestions"][0]["ops"][0]["id"], "help");
    assert!(folder.run("review r --db r.db").out.starts_with("prompt of help: Say more\n  ops: ["));
}

#[test]
fn a_review_that_fails_does_not_fail_the_run() {
    let folder = Folder::with(&[("f.yaml", "nodes: [{id: start, kind: trigger}]")]);
    let done = folder.json("run f.yaml --review", 0);
    assert!(
        done["status"] == "completed"
            && done["review"]["error"].as_str().unwrap().contains("a model")
    );
}

#[test]
fn a_faulty_profile_is_named_with_its_line() {
    let folder = Folder::with(&[("f.yaml", FLOW), ("c.toml", "[profiles.kind]\ntols = []")]);
    let refused = folder.run("run f.yaml --config c.toml");
    assert!(
        refused.code == 2 && refused.err.contains("line 1") && refused.err.contains("`tols`"),
        "{}",
        refused.err
    );
}
