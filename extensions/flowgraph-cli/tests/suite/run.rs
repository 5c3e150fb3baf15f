use crate::support::Folder;
use flowgraph::value;

const GREET: &str = "
inputs: {zip: {schema: {type: string}}, n: {default: 1}}
nodes:
  - {id: start, kind: trigger}
  - {id: text, kind: transform, config: {value: '=[item, inputs.zip, inputs.n]'}}
edges: [{from: start, to: text}]";

const GATED: &str = "
nodes: [{id: start, kind: trigger}, {id: pay, kind: tool_call, approval: ask, config: {tool: pay}}]
edges: [{from: start, to: pay}]";

#[test]
fn a_run_takes_items_and_inputs_and_prints_its_output() {
    let folder = Folder::with(&[("flow.yaml", GREET), ("in.json", "[\"a\", \"b\"]")]);
    let line = "run flow.yaml --input in.json --set zip=123 --set n=2";
    let expected = value!([["a", "123", 2], ["b", "123", 2]]);
    assert_eq!(
        folder.json(line, 0)["nodes"]["text"],
        value!({"status": "completed", "ports": {"main": expected}})
    );
    assert_eq!(folder.run(line).out.parse::<flowgraph::Value>().unwrap(), expected);
    assert_eq!(folder.json(&format!("{line} --no-trace"), 0)["nodes"], value!({}));
    assert_eq!(folder.json("run flow.yaml", 1)["error"]["code"], "missing_input");
}

#[test]
fn the_exit_status_tells_waiting_faulty_and_unusable_apart() {
    let folder = Folder::with(&[
        ("flow.yaml", GATED),
        ("mocks.json", "{}"),
        ("bad.json", r#"{"nodes": []}"#),
    ]);
    let waiting = folder.json("run flow.yaml --mocks mocks.json", 3);
    assert_eq!(
        (&waiting["waiting"][0]["type"], &waiting["nodes"]["pay"]["status"]),
        (&value!("approval"), &value!("waiting"))
    );
    assert_eq!(folder.json("run flow.yaml", 1)["error"]["code"], "missing_capability");
    let invalid = folder.json("run bad.json", 1);
    assert_eq!(
        (&invalid["error"]["code"], &invalid["diagnostics"][0]["code"]),
        (&value!("invalid_graph"), &value!("no_trigger"))
    );
    assert_eq!(folder.json("validate bad.json", 1)["diagnostics"], invalid["diagnostics"]);
    assert_eq!(folder.json("run absent.json", 2)["error"]["code"], "unusable_file");
    assert_eq!(folder.json("run flow.yaml --schedule soon", 2)["error"]["code"], "usage");
}

#[test]
fn a_sub_flow_is_found_beside_its_parent_and_nowhere_else() {
    let parent = |id| {
        format!(
            "nodes: [{{id: s, kind: trigger}}, {{id: c, kind: sub_workflow, config: {{flow: {id}, inputs: {{zip: z}}}}}}]\nedges: [{{from: s, to: c}}]"
        )
    };
    let folder = Folder::with(&[
        ("greet.yaml", GREET),
        ("good.yaml", &parent("greet")),
        ("bad.yaml", &parent("./greet")),
    ]);
    assert_eq!(folder.json("run good.yaml", 0)["output"], value!([[{}, "z", 1]]));
    assert_eq!(folder.json("validate bad.yaml", 1)["diagnostics"][0]["code"], "unknown_flow");
}

#[test]
fn loopback_is_reached_only_when_it_is_allowed() {
    use std::io::{BufRead, BufReader, Write};
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let flow = format!(
        "nodes: [{{id: s, kind: trigger}}, {{id: get, kind: http_request, config: {{url: '{url}'}}}}]\nedges: [{{from: s, to: get}}]"
    );
    let server = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
        stream
            .write_all(
                b"HTTP/1.1 200 OK\r\ncontent-type: text/plain\r\ncontent-length: 2\r\n\r\nhi",
            )
            .unwrap();
    });
    let folder = Folder::with(&[("flow.yaml", &flow)]);
    assert_eq!(folder.json("run flow.yaml", 1)["error"]["code"], "blocked_address");
    assert_eq!(folder.json("run flow.yaml --allow-host 127.0.0.1", 0)["output"][0]["body"], "hi");
    server.join().unwrap();
}

#[test]
fn a_waiting_run_says_that_it_is_lost_unless_it_is_stored() {
    let flow = "
      nodes: [{id: start, kind: trigger}, {id: nap, kind: wait, config: {event: paid}}]
      edges: [{from: start, to: nap}]";
    let folder = Folder::with(&[("flow.yaml", flow)]);
    for line in ["run flow.yaml", "run flow.yaml --review"] {
        let warning = folder.json(line, 3)["warnings"][0].clone();
        assert!(warning["code"] == "run_not_kept" && warning["node"] == "nap", "{warning}");
        let said = folder.run(line).err;
        assert!(said.contains("lost while waiting") && said.contains("--db"), "{said}");

        let kept = format!("{line} --db db");
        assert!(folder.json(&kept, 3)["warnings"].elements().is_empty());
        assert!(!folder.run(&kept).err.contains("lost"));
    }
}

#[test]
fn an_outcome_spells_its_values_as_all_other_json_does() {
    let items = r#"[1e-07,0.5,1e+300,123456789012345678901234567890.5,"\u007f"]"#;
    let flow = "nodes: [{id: start, kind: trigger}]";
    let folder = Folder::with(&[("flow.yaml", flow), ("in.json", items)]);
    let printed = folder.run("run flow.yaml --input in.json --json").out;
    let spelt = items.parse::<flowgraph::Value>().unwrap();
    assert!(printed.contains(&format!(r#""output":{spelt}"#)), "{printed}");
}
