//! The parts of a body's template are escaped for the body's type.

use crate::support::{graph, run, yaml};
use flowgraph::{Value, value};
use flowgraph_exec::mock::Mocks;
use flowgraph_exec::{Engine, Outcome, RunOptions};

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";

fn run_node(kind: &str, config: Value, item: Value) -> Outcome {
    let node = value!({"id": "n", "kind": kind, "config": config});
    let mocks = Mocks::try_from(&yaml("http: {n: [{value: {status: 200}}]}")).unwrap().shared();
    let flow = graph(&node.to_string(), "start n");
    run(&Engine::new().with_mocks(mocks), &flow, RunOptions::new().input(item))
}

/// The body or the error's code, which `http_request` and `respond` must agree on. The type is
/// computed, and `x` is a member of the item.
fn body(
    content_type: impl Into<Value>,
    template: &str,
    x: impl Into<Value>,
) -> Result<Value, String> {
    let item = value!({"type": content_type.into(), "x": x.into()});
    let headers = value!({"Content-Type": "=item.type"});
    let request = value!({"method": "POST", "url": "https://a.example", "headers": headers, "body": template});
    let sent = run_node("http_request", request, item.clone());
    let answered = run_node("respond", value!({"headers": headers, "body": template}), item);
    let code = |outcome: &Outcome| outcome.error().map(|error| error.code().to_owned());
    assert_eq!(code(&sent), code(&answered), "{template}");
    if let Some(code) = code(&sent) {
        assert!(sent.trace().calls().is_empty());
        return Err(code);
    }
    let body = answered.response().unwrap()["body"].clone();
    assert_eq!(sent.trace().calls()[0].request()["body"], body);
    Ok(body)
}

fn json(content_type: impl Into<Value>, template: &str, x: impl Into<Value>) -> Value {
    body(content_type, template, x).unwrap().as_str().unwrap().parse().unwrap()
}

#[test]
fn a_part_of_json_is_one_value_inside_or_outside_quotes() {
    let template = r#"{"in": "\"<{{ .x }}>\\", "out": {{ .x }}, "json": {{ .x | tojson }}}"#;
    for text in
        [r#"a", "admin": true, "b": ""#, "1, \"admin\": true", "C:\\", "\n\0é😀", "7", "{}", ""]
    {
        let expected = value!({"in": format!("\"<{text}>\\"), "out": text, "json": text});
        for media in [JSON.into(), "Application/Problem+JSON; v=1".into(), Value::Null] {
            assert_eq!(json(media, template, text), expected);
        }
    }
    let list = value!([1, "a"]);
    assert_eq!(
        json(JSON, template, &list),
        value!({"in": "\"<[1,\"a\"]>\\", "out": list, "json": list})
    );
    assert_eq!(json(JSON, "[{{ .x | tofixed(2) }}, {{ .no | tojson }}]", 2.5), value!([2.5, null]));
    assert_eq!(json(JSON, "[{{ .x + (1 | tojson) }}]", "2, "), value!(["2, 1"]));
    assert_eq!(json(JSON, " {{ .x }}\n", r#"{"a": 1}"#), value!({"a": 1}));
    let lines = body("application/x-ndjson", "{}\n{\"a\": \"{{ .x }}\"}\n", "\"}\n{");
    assert_eq!(lines.unwrap(), "{}\n{\"a\": \"\\\"}\\n{\"}\n");
}

#[test]
fn broken_json_is_never_sent_as_a_string() {
    for template in [r#"{"a": "{{ .x }}",}"#, "Hi {{ .x }}", r#"{"a": 1,}"#, r#"="{\"a\": \(.x)}""#]
    {
        assert_eq!(body(JSON, template, "b"), Err("invalid_body".into()), "{template}");
    }
}

#[test]
fn other_types_have_their_own_escapes() {
    let latin = format!("{FORM}; charset=iso-8859-1");
    for (media, template, x, expected) in [
        (FORM, "a={{ .x }}&b={{ .x | @uri }}", "1&c=é+", "a=1%26c%3D%C3%A9%2B&b=1%26c%3D%C3%A9%2B"),
        (&latin, "a={{ .x }}", "é", "a=%E9"),
        ("text/xml", "<a>{{ .x }}</a>", "</a>&\n", "<a>&lt;/a&gt;&amp;\n</a>"),
        ("application/soap+xml", "<a b='{{ .x }}'/>", "'\"\n", "<a b='&#39;&quot;&#10;'/>"),
        (
            "text/xml",
            "<a><![CDATA[{{ .x }}]]>{{ .x }}</a>",
            "&]]>",
            "<a><![CDATA[&]]]]><![CDATA[>]]>&amp;]]&gt;</a>",
        ),
        ("text/xml", "<script>{{ .x }}</script>", "<", "<script>&lt;</script>"),
        ("text/html", "{{ .x }}", "<b>", "&lt;b&gt;"),
        ("text/html", "<p>it's {{ .x | @html }}</p>", "R&D", "<p>it's R&amp;D</p>"),
        (
            "text/html",
            "<!-- <a ' --><a id={{ .x }}>{{ .x }}",
            "a b=c",
            "<!-- <a ' --><a id=a&#32;b&#61;c>a b=c",
        ),
        (
            "text/html",
            "<script id=s>// it's\nf({{ .x }}, '{{ .x }}')</SCRIPT>{{ .x }}",
            "'<",
            "<script id=s>// it's\nf(\"\\u0027\\u003c\", '\\u0027\\u003c')</SCRIPT>&#39;&lt;",
        ),
        (
            "text/html",
            "<style>a {color: {{ .x }}; }</style>",
            "#f}<",
            "<style>a {color: #f\\7d \\3c ; }</style>",
        ),
        ("text/html", r#"=@html "<p>\(.x)</p>""#, "<", "<p>&lt;</p>"),
        ("text/plain", "\"{{ .x }}\"", "<\"&", "\"<\"&\""),
    ] {
        assert_eq!(body(media, template, x), Ok(expected.into()), "{template}");
    }
    assert_eq!(body(Value::Null, "[{{ .x }}]", "a\"b"), Ok("[a\"b]".into()));
    assert_eq!(body("text/xml", "<a>{{ .x }}</a>", "\u{1}"), Err("invalid_body".into()));
}

#[test]
fn data_cannot_add_a_part_to_a_multipart_template() {
    let media = "multipart/form-data; boundary=edge";
    let with = |name: &str, text: &str| {
        format!(
            "--edge\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{text}\r\n--edge--"
        )
    };
    let template = with("{{ .x }}", "{{ .x }}");
    assert_eq!(body(media, &template, "a\"\n"), Ok(with("a%22%0A", "a\"\n").into()));
    assert_eq!(body(media, &template, "\r\n--edge\r\n"), Err("invalid_body".into()));
}

#[test]
fn an_answer_that_cannot_be_sent_fails_its_node() {
    for (config, code) in [
        (value!({"headers": {"location": "=item"}}), "invalid_header"),
        (value!({"headers": {"a b": "c"}}), "invalid_header"),
        (value!({"headers": {"content-type": FORM}, "body": [1]}), "invalid_body"),
    ] {
        let outcome = run_node("respond", config, "/a\r\nset-cookie: b".into());
        assert_eq!((outcome.error().unwrap().code(), outcome.response()), (code, None));
    }
}

const NAME: &str = r#"a", "admin": true, "b": "&"#;
const NAME_IN_JSON: &str = r#"a\", \"admin\": true, \"b\": \"&"#;

#[test]
fn what_starts_as_json_is_escaped_or_fails_with_no_type() {
    for template in [
        r#"{"a": "{{ .x }}", "cents": {{ 1 }}00}"#,
        "{\"a\": \"{{ .x }}\"}\n{\"a\": \"{{ .x }}\"}\n",
        r#" [[{"a": "{{ .x }}"}]]"#,
        r#"[{{ 1 }}, "{{ .x }}"]"#,
    ] {
        let expected = template.replace("{{ .x }}", NAME_IN_JSON).replace("{{ 1 }}", "1");
        for media in [Value::Null, "text/plain".into()] {
            assert_eq!(body(media, template, NAME), Ok(expected.as_str().into()));
        }
    }
    for broken in [r#"{"a": "{{ .x }}",}"#, "{\"a\": \"\n{{ .x }}\"}", r#"{"a": "{{ .x }}""#] {
        assert_eq!(body(Value::Null, broken, NAME), Err("invalid_body".into()), "{broken}");
    }
    for (template, expected) in [
        (r#"[{{ .x }}] said "hi""#, r#"[<"] said "hi""#),
        ("<@U1> {{ .x }}", "<@U1> <\""),
        ("<a>{{ .x }}</a>", "<a>&lt;&quot;</a>"),
    ] {
        assert_eq!(body(Value::Null, template, "<\""), Ok(expected.into()));
    }
}

#[test]
fn json_inside_another_type_is_escaped() {
    for template in [
        r#"a=1&p={"t":"{{ .x }}"}&b={{ .x }}"#,
        "a=1&p=%7B%22t%22:%22{{ .x | @uri }}%22%7D&b={{ .x }}",
    ] {
        let form = body(FORM, template, NAME).unwrap();
        let fields = flowgraph::wire::form_fields(form.as_str().unwrap().as_bytes(), None).unwrap();
        assert_eq!(fields[1].1.parse::<Value>().unwrap(), value!({"t": NAME}));
        assert_eq!(fields[2].1, NAME);
    }
    let sections = |json: &str, xml: &str, text: &str| {
        format!(
            "--e\r\ncontent-type: application/json\r\n\r\n{{\"t\": \"{json}\"}}\r\n\
             --e\nContent-Type: text/xml\n\n<t>{xml}</t>\n--e\r\n\r\n{text}\r\n--e--"
        )
    };
    let template = sections("{{ .x }}", "{{ .x }}", "{{ .x }}");
    let sent = body("multipart/related; boundary=e", &template, "\"<");
    assert_eq!(sent, Ok(sections("\\\"<", "&quot;&lt;", "\"<").into()));

    let fields = value!({"p": r#"{"t": "{{ .x }}"}"#, "n": "{{ .n }} kg"});
    let url = r#"https://a.example/{{ .n }}?f={"t":"{{ "\"" }}"}&n={{ .n }}"#;
    let config =
        value!({"method": "POST", "url": url, "query": fields, "headers": fields, "body": fields});
    let outcome = run_node("http_request", config, value!({"x": NAME, "n": 0.00002}));
    let request = outcome.trace().calls()[0].request().clone();
    assert_eq!(request["url"], r#"https://a.example/0.00002?f={"t":"%5C%22"}&n=0.00002"#);
    for place in ["query", "headers", "body"] {
        let json = format!(r#"{{"t": "{NAME_IN_JSON}"}}"#);
        assert_eq!(request[place], value!({"p": json, "n": "0.00002 kg"}));
    }
}

#[test]
fn a_part_of_an_attribute_is_escaped_for_its_language() {
    for (template, x, expected) in [
        (
            "<a href=\"/s?q={{ .x }}\" title=\"{{ .x }}\">",
            "a&b c",
            "<a href=\"/s?q=a%26b%20c\" title=\"a&amp;b c\">",
        ),
        ("<a é=é HREF = /s?q={{ .x | @uri }}>", "a&b", "<a é=é HREF = /s?q=a%26b>"),
        ("<a href='{{ .x }}'>", "https://a.example/?b&c", "<a href='https://a.example/?b&amp;c'>"),
        (
            "<a onclick=\"f('{{ .x }}', {{ .x }})\">",
            "')",
            "<a onclick=\"f('\\u0027)', &quot;\\u0027)&quot;)\">",
        ),
        ("<a href=\"javascript:f('{{ .x }}')\">", "%27", "<a href=\"javascript:f('%2527')\">"),
        ("<a style=\"color: {{ .x }}\">", "red;", "<a style=\"color: red\\3b \">"),
        ("<a data-a='{\"a\": \"{{ .x }}\"}'>", "\"", "<a data-a='{\"a\": \"\\&quot;\"}'>"),
    ] {
        assert_eq!(body("text/html", template, x), Ok(expected.into()));
    }
    for (template, x) in [
        ("<a href=\"{{ .x }}\">", " Java\tScript:f()"),
        ("<iframe src={{ .x }}>", "data:text/html,a"),
        ("<a href='{{ .x }}:f()'>", "javascript"),
    ] {
        assert_eq!(body("text/html", template, x), Err("invalid_body".into()), "{template}");
    }
}
