use crate::{gives, lookup, on_small_stack};
use flowgraph_jq::{Bounds, Program, SyntaxFault};
use flowgraph_value::Value;

#[track_caller]
fn fails(source: &str, fault: SyntaxFault, at: &str) {
    let error = Program::compile(source).unwrap_err();
    assert_eq!((error.fault, &source[error.span]), (fault, at), "{}", error.message);
}

fn undefined(name: &str, nearest: Option<&str>) -> SyntaxFault {
    SyntaxFault::Undefined { name: name.into(), nearest: nearest.map(Into::into) }
}

#[test]
fn malformed_programs() {
    let cases = [
        ("1 +", ""),
        ("[1, (2]", "]"),
        ("\"a", "\""),
        ("1 2", "2"),
        ("'a'", "'"),
        ("é", "é"),
        (r#""\é""#, "é"),
        ("if 1 then 2", ""),
        ("reduce . as $x (1)", "reduce"),
        ("reduce . as [$x] ?// $x (1; 2)", "reduce"),
        ("import \"a\" as a; 1", "\"a\""),
    ];
    for (source, at) in cases {
        fails(source, SyntaxFault::Malformed, at);
    }
}

#[test]
fn undefined_names() {
    fails(". | lenght", undefined("lenght", Some("length")), "lenght");
    fails("itme.a", undefined("itme", Some("item")), "itme");
    fails("1 as $total | $totl", undefined("$totl", Some("$total")), "$totl");
    fails("$item", undefined("$item", Some("item")), "$item");
    fails("map", undefined("map", None), "map");
    fails("break $out", undefined("$out", None), "$out");
    fails("(1 as $x | 1), $x", undefined("$x", None), "$x");
}

#[test]
fn the_outside_world_is_undefined() {
    let names = "env $ENV input input_filename halt halt_error debug stderr localtime \
                 strflocaltime(1) get_search_list modulemeta a::b";
    for name in names.split(' ') {
        let fault = Program::compile(name).unwrap_err().fault;
        assert!(matches!(fault, SyntaxFault::Undefined { .. }), "{name}");
    }
}

#[test]
fn nodes_need_a_literal_id_and_a_known_member() {
    for source in ["nodes", "nodes[.a]", "nodes[]", "nodes | .a", r#"nodes."\(1)""#] {
        fails(source, SyntaxFault::DynamicReference, "nodes");
    }
    for source in ["nodes.a.json", r#"nodes.a["json"]"#, "nodes.a | .json"] {
        fails(source, SyntaxFault::NodeMember { node: "a".into(), key: "json".into() }, "json");
    }
}

/// What goes before and after `1`, once for each level.
const NESTINGS: [(&str, &str); 24] = [
    ("(1+", ")"),
    ("[", "]"),
    ("{a:", "}"),
    ("\"\\(", ")\""),
    ("first(", ")"),
    (".[", "]"),
    ("- ", ""),
    ("try ", ""),
    ("try 1 catch ", ""),
    ("if ", " then 1 end"),
    ("if 1 then 1 else ", " end"),
    (".|", ""),
    (". as $x|", ""),
    (". as [$x] ?// $x|", ""),
    ("def f: ", ";1"),
    ("1|def f: 1;", ""),
    ("label $x|", ""),
    ("reduce ", " as $x (1;1)"),
    ("1+", ""),
    ("1//", ""),
    (".a=", ""),
    ("", " .a"),
    ("if end,", ""),
    ("(1,1//1=1 or 1 and 1<1+1*", ")"),
];

#[test]
fn no_nesting_overflows_the_stack() {
    on_small_stack(|| {
        for (before, after) in NESTINGS {
            let too_large = (1..300).chain([3_000, 100_000]).map(|depth| {
                match Program::compile(&format!("{}1{}", before.repeat(depth), after.repeat(depth)))
                {
                    Ok(program) => drop(program.eval(&Value::Null, &lookup, &Bounds::default())),
                    Err(error) => return error.fault == SyntaxFault::TooLarge,
                }
                false
            });
            let too_large: Vec<_> = too_large.collect();
            assert!(!too_large[15] && too_large[298..] == [true; 3], "{before}");
        }
    });
}

#[test]
fn wide_programs_compile() {
    on_small_stack(|| {
        gives(&format!("[{}1] | length", "-1,".repeat(3_000)), "3001");
        gives(&format!("{{{}}}", "a: 1 | 2,".repeat(1_000)), r#"{"a":2}"#);
        gives(&format!("{}f", "def f: 1;".repeat(1_000)), "1");
        fails(&format!("{}1 2", "1,".repeat(4_990)), SyntaxFault::Malformed, "2");
    });
}
