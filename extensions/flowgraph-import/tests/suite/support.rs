use flowgraph::{Limits, Object, Value, read_document, value};
use flowgraph_exec::{Engine, Outcome, RunOptions};
use flowgraph_import::{ImportOptions, Imported, import};

pub(crate) fn yaml(text: &str) -> Value {
    read_document(text.as_bytes(), &Limits::default()).unwrap()
}

pub(crate) fn imported(document: &Value) -> Imported {
    import(document.to_string().as_bytes(), &ImportOptions::new()).unwrap()
}

/// A workflow from nodes by name, each with `is: TYPE VERSION`, and from paths such as `a b.1 c:1, a d`,
/// where `.1` is an output and `:1` an input. `a@ai_tool b` attaches a sub-node. The trigger is `start`.
pub(crate) fn workflow(nodes: &Value, paths: &str) -> Value {
    let node = |(name, short): (&flowgraph::Text, &Value)| {
        let (kind, version) = short["is"].as_str().unwrap().split_once(' ').unwrap();
        let own = value!({"name": name, "type": format!("n8n-nodes-base.{kind}"), "typeVersion": version.parse::<f64>().unwrap(), "parameters": short["with"]});
        Value::from(own.members().chain(short.members()).collect::<Object>())
    };
    let start = value!({"name": "start", "type": "n8n-nodes-base.manualTrigger"});
    let nodes: Value = paths
        .contains("start")
        .then_some(start)
        .into_iter()
        .chain(nodes.members().map(node))
        .collect();
    let mut connections = serde_json::json!({});
    for path in paths.split(',') {
        for pair in path.split_whitespace().collect::<Vec<_>>().windows(2) {
            let name = |end: &str| end.split(['.', ':', '@']).next().unwrap().to_owned();
            let number =
                |end: &str, mark| end.split_once(mark).map_or(0, |it| it.1[..1].parse().unwrap());
            let outputs =
                &mut connections[name(pair[0])][pair[0].split_once('@').map_or("main", |it| it.1)];
            let (mut all, output) =
                (outputs.as_array().cloned().unwrap_or_default(), number(pair[0], '.'));
            all.resize(all.len().max(output + 1), serde_json::json!([]));
            all[output]
                .as_array_mut()
                .unwrap()
                .push(serde_json::json!({"node": name(pair[1]), "index": number(pair[1], ':')}));
            *outputs = all.into();
        }
    }
    value!({"nodes": nodes, "connections": connections, "settings": {"executionOrder": "v1", "timezone": "Europe/Paris"}})
}

pub(crate) fn run(engine: &Engine, imported: &Imported, items: &[Value]) -> Outcome {
    let flow = engine
        .compile(imported.graph())
        .unwrap_or_else(|error| panic!("{error}\n{}", imported.graph().to_json()));
    futures::executor::block_on(
        engine.run(&flow, RunOptions::new().items(items.to_vec()).trace(true)).unwrap(),
    )
}
