//! A plugin's kinds in ops, the contracts and the belt.

use flowgraph::kind::{PluginKind, Route, Unused};
use flowgraph::{Graph, Op, Schema, Value, value};
use flowgraph_exec::Engine;
use flowgraph_host::{Belt, Flows, Level, SaveOptions};
use flowgraph_ops::{Ops, diff, merge};
use flowgraph_store::MemoryStore;
use futures::executor::block_on;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Sorts an item by the length of a text.
#[derive(Deserialize, JsonSchema)]
struct Measure {
    /// Built-in kinds keep code under this key, and never a binding.
    source: String,
    /// What every item is taken for.
    always: Option<Length>,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Length {
    Long,
    Short,
}

/// A config that refers to itself, under a key that `sub_workflow` has too.
#[derive(Deserialize, JsonSchema)]
struct Plot {
    graph: Tree,
}

#[derive(Deserialize, JsonSchema)]
struct Tree {
    children: Vec<Tree>,
}

fn engine() -> Engine {
    let measure = PluginKind::pure("acme.measure", 1, |config: &Measure, _: Unused| {
        let measured = if config.source.len() > 3 { Length::Long } else { Length::Short };
        Ok(Route(config.always.unwrap_or(measured)))
    });
    let plot =
        PluginKind::pure("plot", 1, |config: &Plot, _: Unused| Ok(config.graph.children.len()));
    let engine = Engine::new().with_kind(measure.with_example(value!({"source": "=item.text"})));
    engine.unwrap().with_kind(plot.with_example(value!({"graph": {"children": []}}))).unwrap()
}

fn flow() -> Graph {
    "nodes:
  - {id: start, kind: trigger}
  - {id: size, kind: acme.measure, config: {source: =nodes.start.item.text}}
  - {id: end, kind: limit, config: {count: 1}}
edges: [{from: start, to: size}, {from: size, from_port: long, to: end}]"
        .parse()
        .unwrap()
}

fn edited(ops: &Ops, graph: &Graph, op: Op) -> Graph {
    let applied = ops.apply(graph, &[op]).unwrap();
    assert_eq!(ops.apply(applied.graph(), applied.undo()).unwrap().graph(), graph);
    applied.into_graph()
}

fn rename() -> Op {
    Op::new("rename_node").with("id", "start").with("new_id", "go")
}

fn source_of(graph: &Graph, node: &str) -> Value {
    graph.node(node).unwrap().config()["source"].clone()
}

#[test]
fn ops_know_the_ports_and_bindings_of_a_kind() {
    let ops = Ops::new(engine().vocabulary());
    let renamed = edited(&ops, &flow(), rename());
    assert_eq!(source_of(&renamed, "size"), "=nodes.go.item.text");
    assert_eq!(ops.diff(&flow(), &renamed).to_string(), "~ node start: renamed to go\n");
    assert_ne!(ops.diff(&flow(), &renamed), diff(&flow(), &renamed));

    let remove = Op::new("remove_node").with("id", "size").with("reconnect", true);
    let without = edited(&ops, &flow(), remove);
    let edge = without.edges().next().unwrap();
    assert_eq!((edge.source(), edge.target()), ("start", "end"));

    let insert = Op::new("insert_node").with("edge", edge).with("node", flow().node("size"));
    let again = edited(&ops, &without, insert);
    assert!(again.edges().any(|it| it.source() == "size" && it.source_port() == "long"));

    let set = Op::new("set_config").with("id", "size").with("path", "/source");
    let theirs = edited(&ops, &flow(), set.with("value", "=nodes.start.item.title"));
    let merged = ops.merge(&flow(), &renamed, &theirs);
    assert!(merged.conflicts().is_empty(), "{:?}", merged.conflicts());
    assert_eq!(source_of(merged.graph(), "size"), "=nodes.go.item.title");
}

#[test]
fn a_merge_keeps_the_approval_of_a_kind_only_if_it_acts_outside() {
    let post = PluginKind::new("post", 1, async |_: Unused, _: Unused, _| Ok(true));
    let ops = Ops::new(engine().with_kind(post).unwrap().vocabulary());
    for (kind, is_clean) in [("post", false), ("plot", true)] {
        let flow = |nodes: &str, edges: &str| -> Graph {
            let own = format!("{{id: s, kind: trigger}}, {{id: it, kind: {kind}}}");
            format!("{{nodes: [{own}, {nodes}], edges: [{edges}]}}").parse().unwrap()
        };
        let direct = "{from: s, to: it}";
        let base = flow("", direct);
        let ours = flow(
            "{id: ok, kind: approval}",
            "{from: s, to: ok}, {from: ok, from_port: approved, to: it}",
        );
        let theirs = flow("{id: t, kind: trigger}", &format!("{direct}, {{from: t, to: it}}"));
        assert_eq!(ops.merge(&base, &ours, &theirs).conflicts().is_empty(), is_clean, "{kind}");
        assert!(!merge(&base, &ours, &theirs).conflicts().is_empty());
    }
}

#[test]
fn the_schema_of_a_flow_has_the_kinds() {
    let engine = engine();
    let schema = Schema::new(engine.kinds().flow_schema()).unwrap();
    let with = |node: Value| value!({"nodes": [{"id": "start", "kind": "trigger"}, node]});
    for name in ["acme.measure", "plot"] {
        let example = engine.kinds().contract(name).unwrap().example();
        assert!(flowgraph::node::is_id(example.id()));
        schema.check(&with(example.into())).unwrap();
    }
    let plot = |leaf: Value| {
        let graph = value!({"children": [{"children": [leaf]}]});
        with(value!({"id": "a", "kind": "plot", "config": {"graph": graph}}))
    };
    schema.check(&plot(value!({"children": []}))).unwrap();
    assert!(schema.check(&plot(value!(1))).is_err());
}

#[test]
fn the_belt_shows_and_edits_the_kinds() {
    block_on(async {
        let flows = Flows::new(engine(), MemoryStore::new());
        let belt = Belt::new(&flows, "bot", Level::Write);
        let call = async |tool, arguments| belt.call(tool, arguments, None).await.unwrap();
        let summary = "Sorts an item by the length of a text.";
        assert_eq!(call("list_node_kinds", value!({})).await["kinds"]["acme.measure"], summary);
        let contract = call("get_node_kind_contract", value!({"kind": "acme.measure"})).await;
        assert_eq!(contract["outputs"], value!(["long", "short"]));
        let line = format!(
            "- `acme.measure` {{source!*, always*: long|short}}. {summary} Ports: `long`, `short`."
        );
        assert!(belt.host_guide().contains(&line), "{}", belt.host_guide());
        assert_eq!(call("get_guide", value!({})).await["guide"], belt.host_guide().as_str());

        flows.person("ada").create(flow(), SaveOptions::new().id("f")).await.unwrap();
        let draft = call("edit_flow", value!({"flow_id": "f", "ops": [rename()]})).await;
        let id = draft["draft_id"].as_str().unwrap();
        assert_eq!(flows.review(id).await.unwrap().diff.ops(), [rename()]);
        call("save_flow", value!({"draft_id": id, "expected_version": 1})).await;
        assert_eq!(source_of(&flows.flow("f").await.unwrap().graph, "size"), "=nodes.go.item.text");
    });
}
