//! The flows of the soak: an ordinary one, one that computes, and one that goes past each limit.

use flowgraph::{Value, value};

/// Low enough for a debug build to meet them in moments.
pub(super) const LIMITS: [&str; 7] = [
    "items=5000",
    "items_size=8000000",
    "run_items=20000",
    "run_size=20000000",
    "open_flows=50",
    "value_size=4000000",
    "expression_steps=1000000",
];

pub(super) struct Flow {
    pub(super) id: &'static str,
    pub(super) graph: Value,
    /// The code with which each of its runs must fail.
    pub(super) error: Option<&'static str>,
}

/// A webhook, and then these nodes in a row.
fn row(id: &'static str, error: Option<&'static str>, nodes: &[Value]) -> Flow {
    let hook = value!({"kind": "trigger", "config": {"on": "webhook", "auth": "none"}});
    let named = |(at, node): (usize, &Value)| {
        node.as_object().unwrap().clone().with("id", format!("n{at}"))
    };
    let all: Vec<_> = [&hook].into_iter().chain(nodes).enumerate().map(named).collect();
    let edge = |pair: &[flowgraph::Object]| value!({"from": pair[0]["id"], "to": pair[1]["id"]});
    Flow {
        id,
        error,
        graph: value!({"edges": all.windows(2).map(edge).collect::<Value>(), "nodes": all}),
    }
}

fn split(program: &str) -> Value {
    value!({"kind": "split_out", "config": {"from": program}})
}

fn compute(program: &str) -> Value {
    value!({"kind": "transform", "config": {"value": program}})
}

fn pause(span: &str) -> Value {
    value!({"kind": "wait", "config": {"for": span}})
}

/// Each run posts its key to `/first` and then to `/second`.
pub(super) fn ordinary(host: &str) -> Flow {
    let post = |path: &str| {
        let url = format!("http://{host}/{path}");
        value!({"kind": "http_request", "config": {"method": "POST", "url": url, "body": {"key": "=trigger.key"}}})
    };
    row("order", None, &[post("first"), pause("200ms"), post("second")])
}

pub(super) fn heavy() -> Vec<Flow> {
    let child = row("", None, &[pause("1s")]).graph;
    let child = child
        .as_object()
        .unwrap()
        .clone()
        .with("nodes", value!([{"id": "n0", "kind": "trigger"}, child["nodes"][1]]));
    let fan_out = value!({"kind": "sub_workflow", "concurrency": 100, "config": {"graph": child}});
    let mut passed_on = vec![split("=[range(4500)]")];
    passed_on.extend(vec![compute("=item"); 5]);
    let mut kept = vec![compute(r#"={text: ("x" * 3000000)}"#); 8];
    let all_kept =
        (1..=8).map(|at| format!("(nodes.n{at}.item.text | length)")).collect::<Vec<_>>();
    kept.push(compute(&format!("={}", all_kept.join(" + "))));
    vec![
        row("busy", None, &[split("=[range(200)]"), compute("=[range(5000)] | add")]),
        row("items", Some("item_limit"), &[split("=[range(6000)]")]),
        row(
            "items_size",
            Some("item_limit"),
            &[split("=[range(100)]"), compute(r#"="x" * 100000"#)],
        ),
        row("run_items", Some("item_limit"), &passed_on),
        row("run_size", Some("memory_limit"), &kept),
        row("open_flows", Some("flow_limit"), &[split("=[range(100)]"), fan_out]),
        row("value_size", Some("expression_limit"), &[compute(r#"="x" * 5000000"#)]),
        row(
            "value_depth",
            Some("expression_limit"),
            &[compute("=reduce range(200) as $n (item; [.])")],
        ),
        row("steps", Some("expression_limit"), &[compute("=reduce range(1e9) as $n (0; . + 1)")]),
        row("depth", Some("expression_limit"), &[compute("=def deeper: 1 + deeper; deeper")]),
    ]
}
