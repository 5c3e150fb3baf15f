//! Layout and pictures, through the public API.
#![allow(clippy::unwrap_used)]

use flowgraph::{Edge, Graph, Node, Value, value};
use flowgraph_draw::{Drawing, State, layout, mermaid};
use proptest::prelude::*;
use std::path::Path;

fn graph(nodes: impl Iterator<Item = Node>, edges: impl Iterator<Item = Edge>) -> Graph {
    let (nodes, edges): (Value, Value) = (nodes.collect(), edges.collect());
    flowgraph::Object::new().with("nodes", nodes).with("edges", edges).into()
}

fn numbered(count: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Graph {
    graph(
        (0..count).map(|node| Node::new(format!("n{node}"), "transform")),
        edges.into_iter().map(|(from, to)| Edge::new(format!("n{from}"), format!("n{to}"))),
    )
}

fn corners(graph: &Graph) -> Vec<(i64, i64)> {
    let corner = |op: Value| ["x", "y"].map(|axis| op["position"][axis].as_i64().unwrap()).into();
    layout(graph).into_iter().map(Value::from).map(corner).collect()
}

fn with_positions(old: &Graph, positions: &[(i64, i64)]) -> Graph {
    let nodes = old.nodes().enumerate().map(|(index, node)| match positions.get(index) {
        Some(&(x, y)) => node.with_field("position", value!({"x": x, "y": y})),
        None => node,
    });
    graph(nodes, old.edges())
}

/// Points along every edge of a picture.
fn edge_points(svg: &str) -> Vec<(f64, f64)> {
    let mut points = Vec::new();
    for path in svg.split(" d=\"").skip(1).map(|rest| rest.split('"').next().unwrap()) {
        let mut at = [0.0; 2];
        for step in path.split(['M', 'L', 'C']).skip(1) {
            let numbers: Vec<f64> = step.split(' ').map(|n| n.parse().unwrap()).collect();
            let (controls, _) = numbers.as_chunks::<2>();
            for t in (0..20).filter(|_| !path[1..].starts_with(step)).map(|t| f64::from(t) / 20.0) {
                let mut hull = [&[at], controls].concat();
                while hull.len() > 1 {
                    let mix = |p: &[[f64; 2]]| [0, 1].map(|i| p[0][i] + (p[1][i] - p[0][i]) * t);
                    hull = hull.windows(2).map(mix).collect();
                }
                points.push(hull[0].into());
            }
            at = *controls.last().unwrap();
        }
    }
    points
}

#[test]
fn the_committed_picture_is_current() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let flow = std::fs::read_to_string(root.join("examples/triage/triage.yaml")).unwrap();
    let (svg, path) = (Drawing::new(&flow.parse().unwrap()).to_svg(), root.join("docs/triage.svg"));
    if std::env::var_os("FLOWGRAPH_BLESS").is_some() {
        std::fs::write(&path, &svg).unwrap();
    }
    let committed = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    assert!(committed == svg, "docs/triage.svg is stale; run this test with FLOWGRAPH_BLESS=1");
}

#[test]
fn layers_run_down_without_needless_crossings() {
    let at = corners(&numbered(4, [(0, 2), (0, 3), (1, 2)]));
    assert!(at[0].1 == at[1].1 && at[0].1 < at[2].1);
    assert_eq!(at[0].0 < at[1].0, at[3].0 < at[2].0);
}

#[test]
fn a_new_node_goes_below_the_one_that_leads_to_it() {
    let graph = with_positions(&numbered(3, [(0, 1), (1, 2)]), &[(0, 0), (900, 700)]);
    assert_eq!(corners(&graph), [(900, 804)]);
}

#[test]
fn positions_count_only_when_all_nodes_have_one() {
    let plain = numbered(2, [(0, 1)]);
    let svg = |at: &[_]| Drawing::new(&with_positions(&plain, at)).to_svg();
    assert_eq!(svg(&[(777, 5)]), svg(&[]));
    assert!(svg(&[(777, 5), (0, 0)]).contains("translate(777 5)"));
}

#[test]
fn a_broken_draft_is_drawn() {
    let draft: Graph = "{nodes: [{id: a}, {id: a}, {}, 3, {id: b, position: {x: 1e308, y: 0}}],
        edges: [{from: a, to: a}, {from: a, to: gone}, {}]}"
        .parse()
        .unwrap();
    assert_eq!(layout(&draft).len(), 1);
    assert_eq!(Drawing::new(&draft).to_svg().matches("<rect").count(), 4);
    assert_eq!(mermaid(&draft).matches("-->").count(), 1);
    assert!(Drawing::new(&numbered(0, [])).to_svg().contains(r#"width="32""#));
}

#[test]
fn text_stays_text() {
    let node = Node::new("end", "a\0\u{ffff}").with_field("name", "\"]<b>&`\n%%");
    let graph =
        graph([node].into_iter(), [Edge::new("end", "end").with_target_port("|")].into_iter());
    assert_eq!(
        mermaid(&graph),
        "flowchart TD\n    n0(\"#34;#93;#60;b#62;#38;#96; #37;#37;<br/><i>a��</i>\")\n    n0 -->|\"#124;\"| n0\n"
    );
    let svg = Drawing::new(&graph).to_svg();
    assert!(svg.contains(">&quot;]&lt;b&gt;&amp;` %%</text>") && svg.contains(">a��</text>"));
}

#[test]
fn states_and_special_edges_show() {
    let edge = || Edge::new("n0", "n1");
    let edges = [edge().with_source_port("error"), edge().with_target_port("after")];
    let graph = graph(numbered(2, []).nodes(), edges.into_iter());
    let drawing = Drawing::new(&graph).with_state("n0", State::Failed);
    let svg = drawing.with_state("gone", State::Waiting).to_svg();
    for part in ["transform · failed", ">error<", ">after<", "\"2 4\"", "\"7 4\""] {
        assert!(svg.contains(part), "{part}");
    }
    assert!(mermaid(&graph).contains("n0 -.->|\"after\"| n1\n    linkStyle 0 "));
}

#[test]
fn ten_thousand_nodes_with_long_edges_give_a_picture_of_linear_size() {
    let count = 10_000;
    let graph =
        numbered(count, (1..count).flat_map(|node| [(node - 1, node), (0, node), (node, 0)]));
    assert_eq!(layout(&graph).len(), count);
    assert!(Drawing::new(&graph).to_svg().len() < 2_000 * count);
}

proptest! {
    #[test]
    fn new_nodes_overlap_nothing(
        edges in prop::collection::vec((0..12_usize, 0..12_usize), 0..24),
        fixed in prop::collection::vec((-300..300_i64, -300..300_i64), 0..8),
    ) {
        let new = corners(&with_positions(&numbered(12, edges), &fixed));
        prop_assert_eq!(new.len(), 12 - fixed.len());
        for (index, a) in new.iter().enumerate() {
            for b in fixed.iter().chain(&new[..index]) {
                prop_assert!((a.0 - b.0).abs() >= 168 || (a.1 - b.1).abs() >= 48);
            }
        }
    }

    #[test]
    fn edges_keep_out_of_nodes(
        edges in prop::collection::vec((0..12_usize, 0..12_usize), 0..24),
        shift in 0..2_i64,
    ) {
        let graph = numbered(12, edges);
        let at: Vec<_> = corners(&graph).iter().map(|&(x, y)| (x + shift, y)).collect();
        for (x, y) in edge_points(&Drawing::new(&with_positions(&graph, &at)).to_svg()) {
            let inside = |&(left, top): &(i64, i64)| {
                (1.0..167.0).contains(&(x - left as f64)) && (1.0..47.0).contains(&(y - top as f64))
            };
            prop_assert!(!at.iter().any(inside), "{x} {y}");
        }
    }
}

#[test]
fn a_kind_of_a_plugin_that_chooses_a_port_is_drawn_as_a_test() {
    use flowgraph::kind::{Kinds, PluginKind, Route, Unused};

    #[derive(serde::Serialize, schemars::JsonSchema)]
    enum Side {
        Heads,
        Tails,
    }
    let toss = |_: &Unused, heads: bool| Ok(Route(if heads { Side::Heads } else { Side::Tails }));
    let kinds = Kinds::builtin().with(PluginKind::pure("toss", 1, toss)).unwrap();
    let graph: Graph = "nodes: [{id: coin, kind: toss}]".parse().unwrap();
    let (plain, known) = (Drawing::new(&graph), Drawing::new(&graph).with_kinds(&kinds));
    assert_eq!(plain.to_mermaid(), mermaid(&graph));
    assert!(plain.to_mermaid().contains("n0(") && known.to_mermaid().contains("n0{{"));
    assert_ne!(plain.to_svg(), known.to_svg());
}
