//! The validator has JavaScript parsed.

use flowgraph::{Graph, value};
use flowgraph_connect::code::CodeRunner;
use flowgraph_exec::Engine;

fn flow(source: &str) -> Graph {
    let nodes = value!([
        {"id": "start", "kind": "trigger"},
        {"id": "js", "kind": "code", "config": {"source": source}},
    ]);
    Graph::try_from(value!({"nodes": nodes, "edges": [{"from": "start", "to": "js"}]})).unwrap()
}

#[test]
fn a_syntax_error_is_found_with_its_place() {
    let engine = Engine::new().with_code(CodeRunner::new());
    for (source, line, from_there) in [
        ("let a = 1;\nlet b = ;\nreturn a", "line 2: ", ";\nreturn a"),
        ("return 1 +* 2", "line 1: ", "* 2"),
        ("const é = 'é';\nreturn ['é', é é]", "line 2: ", "é]"),
        ("if (item) {\n  return 1", "line 2: ", "1"),
    ] {
        let report = engine.validator().validate(&flow(source));
        let [finding] = report.diagnostics() else { panic!("{source}: {report:?}") };
        assert_eq!((finding.code(), finding.field()), ("code_syntax", Some("config.source")));
        assert!(finding.message().starts_with(line), "{finding}");
        assert_eq!(&source[finding.span().unwrap().start..], from_there);
        assert!(engine.compile(&flow(source)).is_err());
    }
}

#[test]
fn none_of_the_source_runs() {
    let validator = Engine::new().with_code(CodeRunner::new()).validator();
    let has_errors = |source: &str| validator.validate(&flow(source)).has_errors();
    assert!(!has_errors("for (;;); throw 1"));
    assert!(!has_errors("const item = await 1; return item // done"));
    assert!(has_errors("} for (;;); {"));
}

#[test]
fn deep_nesting_leaves_the_validator_standing() {
    let validator = Engine::new().with_code(CodeRunner::new()).validator();
    let report = validator.validate(&flow(&"(".repeat(60_000)));
    assert!(report.diagnostics().iter().all(|finding| finding.code() == "code_syntax"));
}
