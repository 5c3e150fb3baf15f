//! A webhook that was guarded stays guarded, and one that was open says so.

use crate::support::{imported, workflow, yaml};
use flowgraph::{Value, value};
use flowgraph_import::Imported;

fn auth(done: &Imported) -> Value {
    let webhook = done.graph().nodes().find(|node| node.config()["on"] == "webhook");
    webhook.unwrap().config()["auth"].clone()
}

fn needs_setup(done: &Imported, node: &str) -> bool {
    done.diagnostics().iter().any(|it| it.code() == "needs_setup" && it.node() == Some(node))
}

fn with_trigger(kind: &str, parameters: &Value) -> Imported {
    let hook = value!({"is": kind, "with": parameters, "webhookId": "orders"});
    imported(&workflow(&value!({"hook": hook, "next": {"is": "noOp 1"}}), "hook next"))
}

/// A flow behind an open path, whose last node is `reader`.
fn with_reader(nodes: &str, path: &str) -> Imported {
    let hook = "hook: {is: webhook 2, with: {httpMethod: POST, path: shop}}";
    imported(&workflow(&yaml(&format!("{hook}\n{nodes}")), path))
}

fn testing(expression: &str) -> String {
    let test = value!({"conditions": {"string": [{"value1": format!("={{{{ {expression} }}}}")}]}});
    format!("reader: {{is: if 1, with: {test}}}")
}

fn coding(source: &str) -> String {
    format!("reader: {{is: code 2, with: {}}}", value!({"jsCode": source}))
}

#[test]
fn a_guard_that_we_lack_becomes_a_token() {
    let guarded = [
        ("webhook 2", "{path: 7d1f0c52-93be-4a6e-b1c8-5e20aa49f7d3}"),
        ("webhook 2", "{path: shop/paid-9f3c71ab}"),
        ("webhook 2", "{path: qwhzkvtrplmx}"),
        ("webhook 2", "{path: xkcdqwrtz}"),
        ("webhook 2", "{path: in/uzaqeoxilamuve}"),
        ("webhook 2", "{path: k3f9-x7q2}"),
        ("webhook 2", "{path: hook-48151623}"),
        ("webhook 2", "{path: '={{ $env.HOOK }}'}"),
        ("webhook 2", "{path: 'users/:id'}"),
        ("webhook 2", "{path: orders}"),
        ("webhook 1", "{}"),
        ("webhook 2", "{path: shop, options: {ipWhitelist: '203.0.113.7, 203.0.113.8'}}"),
        ("webhook 2", "{path: shop, authentication: jwtAuth}"),
        ("formTrigger 2.2", "{formTitle: Join}"),
        ("formTrigger 2.2", "{options: {path: Zx81Kq0vB7}}"),
        ("chatTrigger 1.1", "{public: true}"),
    ];
    for (kind, parameters) in guarded {
        let done = with_trigger(kind, &yaml(parameters));
        assert_eq!(auth(&done), "bearer", "{parameters}");
        assert!(needs_setup(&done, "hook"), "{parameters}");
        assert!(!value!(done).to_string().contains("Zx81"));
    }
}

#[test]
fn a_path_of_plain_words_is_open() {
    let paths = ["shop", "api/v2/new-order", "createNewUserAccount", "report_2027", "oauth2-done"];
    for path in paths {
        let done =
            with_trigger("webhook 2", &value!({"path": path, "options": {"ipWhitelist": ""}}));
        assert_eq!(auth(&done), "none", "{path}");
        assert!(!needs_setup(&done, "hook") && done.is_runnable(), "{path}");
    }
}

#[test]
fn a_read_of_what_the_flow_does_not_get_requires_a_token() {
    let readers = [
        testing("$json.headers.authorization"),
        testing("$('hook').item.json[\"headers\"]?.[ \"X-Shop-Signature\" ]"),
        testing("$json.query.access_token"),
        testing("$json.headers['x-forwarded-for']"),
        testing("$json.headers[$json.body.which]"),
        coding("const { headers } = $input.first().json;\nif (!headers.cookie) throw 1;"),
        coding("const given = $json.query; return given.apiKey ? items : [];"),
    ];
    for reader in readers {
        let done = with_reader(&reader, "hook reader");
        assert_eq!(auth(&done), "bearer", "{reader}");
        assert!(needs_setup(&done, "hook") && needs_setup(&done, "reader"), "{reader}");
        assert!(!done.is_runnable(), "{reader}");
    }
}

#[test]
fn a_read_is_found_in_a_copy_of_the_headers() {
    let copy =
        "copy: {is: set 2, with: {values: {string: [{name: h, value: '={{ $json.headers }}'}]}}}";
    let nodes = format!("{copy}\n{}", testing("$json.h['x-auth-token']"));
    let done = with_reader(&nodes, "hook copy reader");
    assert_eq!(auth(&done), "bearer");
    assert!(needs_setup(&done, "reader"));
}

#[test]
fn other_reads_leave_a_webhook_open() {
    let get = "get: {is: httpRequest 4.2, with: {url: 'https://shop.example'}}";
    let cases = [
        (testing("$json.headers['x-shop-domain'] + $json.query.page"), "hook reader"),
        (testing("$json.body.token + $json.body.headers.cookie"), "hook reader"),
        (coding("return [{headers: {Authorization: $json.body.a}}];"), "hook reader"),
        (format!("{get}\n{}", testing("$json.headers['x-next-token']")), "hook get reader"),
        (testing("$json.headers.authorization"), "start reader"),
    ];
    for (nodes, path) in cases {
        let done = with_reader(&nodes, path);
        assert_eq!(auth(&done), "none", "{nodes}");
        assert!(!needs_setup(&done, "reader"), "{nodes}");
    }
}

#[test]
fn the_other_formats_state_auth_too() {
    let tinyflows = |more: &str| {
        format!(
            "{{schema_version: 1, nodes: [{{id: t, kind: trigger, config: {{trigger_kind: webhook, {more}}}}}]}}"
        )
    };
    let agentspec =
        |more: &str| format!("{{version: '1.0', agent: {{trigger: {{type: webhook, {more}}}}}}}");
    let settings = [
        ("", "none"),
        ("path: new", "none"),
        ("path: a8Kd92Lq", "bearer"),
        ("secret: '${S}'", "bearer"),
    ];
    for (more, wanted) in settings {
        for source in [tinyflows(more), agentspec(more)] {
            let done = imported(&yaml(&source));
            assert_eq!(auth(&done), wanted, "{source}");
            assert!(done.is_runnable(), "{source}: {:?}", done.diagnostics());
        }
    }
}

#[test]
fn the_token_is_named_after_its_flow() {
    let source = workflow(&yaml("hook: {is: webhook 2}"), "");
    let done = imported(&source.as_object().unwrap().clone().with("name", "New orders").into());
    assert_eq!(done.graph().node("hook_raw").unwrap().config()["connection"], "new_orders_hook");
}
