//! Files as people have them, and those that are refused.

use crate::support::{workflow, yaml};
use flowgraph::{Value, value};
use flowgraph_import::{ImportError, ImportOptions, import};

fn named(name: &str) -> Value {
    let flow = workflow(&yaml("a: {is: noOp 1}"), "start a");
    flow.as_object().unwrap().clone().with("name", name).into()
}

fn outline(file: &[u8], options: ImportOptions) -> Result<(String, usize, usize), ImportError> {
    let done = import(file, &options)?;
    Ok((
        done.graph().name().unwrap_or_default().into(),
        done.graph().nodes().count(),
        done.diagnostics().len(),
    ))
}

#[test]
fn a_workflow_is_found_in_what_surrounds_it() {
    let (flow, nameless) = (named("A"), workflow(&yaml("a: {is: noOp 1}"), "start a"));
    let utf16 = format!("\u{feff}{flow:#}")
        .replace('\n', "\r\n")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let files = [
        (utf16, 0),
        (value!({"workflow": {"name": "A", "workflow": nameless}}).to_string().into_bytes(), 0),
        (value!({"data": [flow], "nextCursor": null}).to_string().into_bytes(), 0),
        (value!([flow, named("B")]).to_string().into_bytes(), 1),
        (format!("{flow}\n\nHow to use: set {{this}}.").into_bytes(), 1),
        (format!("Here it is [1]:\n```json\n{flow:#}\n```").into_bytes(), 1),
    ];
    for (file, warnings) in files {
        assert_eq!(outline(&file, ImportOptions::new()).unwrap(), ("A".into(), 2, warnings));
    }
    let both = value!([flow, named("B")]).to_string();
    assert_eq!(
        outline(both.as_bytes(), ImportOptions::new().index(1)).unwrap(),
        ("B".into(), 2, 0)
    );
}

#[test]
fn what_cannot_be_imported_is_refused_by_name() {
    let (whole, many) = (named("A").to_string(), vec![value!({"type": "a.b"}); 5001]);
    for (file, words) in [
        (&whole[..whole.len() - 30], "invalid JSON"),
        ("{\"a\": 1}", "no n8n workflow"),
        ("nodes: [{id: a, kind: trigger}]", "flowgraph flow already"),
        ("{version: '1.1', agent: {id: a}}", "AgentSpec 1.1"),
        (&value!({"nodes": many}).to_string(), "more than 5000 nodes"),
    ] {
        let error = outline(file.as_bytes(), ImportOptions::new()).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    assert!(matches!(
        outline(whole.as_bytes(), ImportOptions::new().index(1)),
        Err(ImportError::NoSuchIndex(1))
    ));
}

#[test]
fn no_nesting_overflows_the_stack() {
    let forms = [
        ("(", ")"),
        ("[", "]"),
        ("!", ""),
        ("a=>", ""),
        ("1?1:", ""),
        ("`${", "} `"),
        ("new ", ""),
        ("({a:", "} )"),
        ("", ".a"),
        ("", "?.a"),
        ("1+", ""),
        ("", "()"),
        ("(a=", ")=>1"),
        ("(function(){return ", "} )()"),
    ];
    for ((before, after), count) in forms
        .into_iter()
        .flat_map(|form| [99, 249, 330, 499, 999, 20_000].map(|count| (form, count)))
    {
        let text = format!("={{{{ {}$json{} }}}}", before.repeat(count), after.repeat(count));
        let flow = workflow(&value!({"a": {"is": "x 1", "with": {"text": text}}}), "start a");
        let (_, nodes, warnings) =
            outline(flow.to_string().as_bytes(), ImportOptions::new()).unwrap();
        assert!(nodes == 2 && (warnings == 2 || count < 20_000), "{before} {after} {count}");
    }
}
