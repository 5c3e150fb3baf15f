//! Code nodes, on the real JavaScript capability.

use crate::support::{imported, run, workflow, yaml};
use flowgraph::Value;
use flowgraph_connect::code::CodeRunner;
use flowgraph_exec::Engine;

fn gives(nodes: &str, paths: &str) -> Value {
    let engine = Engine::new().with_code(CodeRunner::builder().build());
    let outcome = run(
        &engine,
        &imported(&workflow(&yaml(nodes), paths)),
        yaml("[{n: 2}, {n: 3}, {n: 1}]").elements(),
    );
    outcome
        .error()
        .map_or_else(|| outcome.output().iter().collect(), |error| error.message().into())
}

const READ_BACK: &str = "back: {is: set 2, with: {values: {string: [{name: was, value: \"={{ $('start').item.json.n }}\"}]}}}";

#[test]
fn items_keep_their_lineage_through_code_that_sees_all() {
    let sorted = "const items = $input.all(); return items.sort((a, b) => a.json.n - b.json.n).slice(1) // the end";
    let nodes = format!("c: {{is: code 2, with: {{jsCode: '{sorted}'}}}}\n{READ_BACK}");
    assert_eq!(gives(&nodes, "start c back"), yaml("[{n: 2, was: 2}, {n: 3, was: 3}]"));
    let nodes = format!(
        "c: {{is: function 1, with: {{functionCode: 'return items.map(it => ({{json: {{m: -it.json.n}}}}))'}}}}\n{READ_BACK}"
    );
    assert_eq!(
        gives(&nodes, "start c back"),
        yaml("[{m: -2, was: 2}, {m: -3, was: 3}, {m: -1, was: 1}]")
    );
}

#[test]
fn code_for_each_item_reads_other_nodes_and_may_drop_its_item() {
    let nodes = r#"
a: {is: set 2, with: {keepOnlySet: true, values: {number: [{name: ten, value: "={{ $json.n * 10 }}"}]}}}
c:
  is: code 2
  with:
    mode: runOnceForEachItem
    jsCode: |
      if ($itemIndex == 2) return null;
      return {all: [$json.ten, $input.item.json.ten, $('start').item.json.n, $("start").last().json.n, $node["a"].json.ten]};
old: {is: functionItem 1, with: {functionCode: "item.json = item.all.pop(); return item"}}"#;
    assert_eq!(
        gives(nodes, "start a c old"),
        yaml("[{all: [20, 20, 2, 1], json: 20}, {all: [30, 30, 3, 1], json: 30}]")
    );
}

#[test]
fn what_code_lacks_throws() {
    for (code, word) in
        [("return $(`st` + `art`).all()", "not imported"), ("return [1]", "must return objects")]
    {
        let error = gives(&format!("c: {{is: code 2, with: {{jsCode: '{code}'}}}}"), "start c");
        assert!(error.as_str().unwrap().contains(word), "{error}");
    }
}

#[test]
fn code_reads_the_output_that_it_names() {
    let nodes = r#"
big: {is: if 1, with: {conditions: {number: [{value1: "={{ $json.n }}", operation: larger, value2: 1}]}}}
c: {is: code 2, with: {jsCode: "return [{all: [$('big').all().length, $('big').all(1).length, $items('big', 1)[0].json.n, $('start').isExecuted]}]"}}"#;
    assert_eq!(
        gives(nodes, "start big c").elements().last(),
        Some(&yaml("{all: [2, 1, 1, true]}"))
    );
}

#[test]
fn code_that_reads_a_node_which_has_not_run_throws() {
    let nodes = |code: &str| {
        format!(
            "a: {{is: if 2}}\nb: {{is: noOp 1}}\nm: {{is: merge 3}}\nc: {{is: code 2, with: {{jsCode: \"{code}\"}}}}"
        )
    };
    let paths = "start a m c, a.1 b m:1";
    assert_eq!(gives(&nodes("return {ran: $('b').isExecuted}"), paths), yaml("[{ran: false}]"));
    let error = gives(&nodes("return $('b').all()"), paths);
    assert!(error.as_str().unwrap().contains("has not run"), "{error}");
}
