use crate::{eval, gives};
use flowgraph_jq::{EvalError, Name, Program};

/// Each reference as `Name source.key.key`, with `?` if it is guarded.
#[track_caller]
fn refers(source: &str, expected: &[&str]) {
    let program = Program::compile(source).unwrap();
    let found = program.references().iter().map(|reference| {
        let keys = reference.keys.iter().map(|(_, span)| format!(".{}", &source[span.clone()]));
        let (name, keys) = (&reference.name, keys.collect::<String>());
        let mark = if reference.guarded { "?" } else { "" };
        format!("{name:?} {}{keys}{mark}", &source[reference.span.clone()]).replace('"', "")
    });
    assert_eq!(found.collect::<Vec<_>>(), expected, "{source}");
}

#[test]
fn names_work_anywhere() {
    gives("[item, items, index, inputs]", r#"[null,"Items","Index","Inputs"]"#);
    gives("1 | def f: [trigger, pass, run, now]; f", r#"["Trigger","Pass","Run","Now"]"#);
    gives(r#""ab" | [index("b"), index]"#, r#"[1,"Index"]"#);
    gives("def f(items): items; def run: 2; [f(1), run]", "[1,2]");
    gives(
        r#"[nodes.a.item.id, nodes."b c"["items"][0], nodes["d"]?.item?.id]"#,
        r#"["a","b c","d"]"#,
    );
    gives("nodes.a", r#"{"item":{"id":"a"},"items":["a"]}"#);
    gives("nodes.broken | .items | length", "1");
    gives("nodes.a | .items + [.item]", r#"["a",{"id":"a"}]"#);
    gives("[nodes.a, nodes.b | .items[0]]", r#"["a","b"]"#);
}

#[test]
fn nothing_catches_a_failed_lookup() {
    for program in
        ["try nodes.broken.item catch 1", "nodes.broken.item? // 1", "[recurse(nodes.broken)?]"]
    {
        assert_eq!(eval(program), Err(EvalError::Unresolved(Name::NodeItem("broken".into()))));
    }
    gives("if false then nodes.broken.item else 1 end", "1");
}

#[test]
fn references_have_exact_spans() {
    refers(r#"inputs.a["b"][0].c"#, &["Inputs inputs.a.b"]);
    refers(r#""é \(nodes.x.item.y) \(item)""#, &["NodeItem(x) x.y", "Item item"]);
    refers(r#"nodes."a b".items, nodes["c"]["item"]"#, &["NodeItems(a b) a b", "NodeItem(c) c"]);
    refers(r#"nodes["\u0061b"].item"#, &[r"NodeItem(ab) \u0061b"]);
    refers(r#".5, "\ud83d\ude00", run.id"#, &["Run run.id"]);
    refers("nodes.x", &["NodeItem(x) x", "NodeItems(x) x"]);
    refers("nodes.x | .item.a | .b", &["NodeItem(x) x.a"]);
    refers("(nodes.x).item.a", &["NodeItem(x) x.a"]);
    refers("reduce items[] as $x (pass; now)", &["Items items", "Pass pass", "Now now"]);
    refers(".item.a, .nodes.x, {item}, (def run: 1; run)", &[]);
}

#[test]
fn references_know_their_guards() {
    refers("item.a // item.b", &["Item item.a?", "Item item.b"]);
    refers("run, pass + 1 // index // now", &["Run run", "Pass pass?", "Index index?", "Now now"]);
    refers("try item.a catch item.b", &["Item item.a?", "Item item.b"]);
    refers("item.a?, (item.b | .)?, item.c", &["Item item.a?", "Item item.b?", "Item item.c"]);
}

#[test]
fn programs_cross_threads() {
    fn shareable<T: Send + Sync>() {}
    shareable::<Program>();
}
