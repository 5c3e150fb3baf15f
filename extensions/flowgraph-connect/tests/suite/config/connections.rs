use crate::config::{fault, parse};
use crate::server::{Server, reply};
use flowgraph::capability::{CallContext, Http, ToolCall, Tools};
use flowgraph::{Value, value};

fn json(body: Value) -> Vec<u8> {
    reply(200, &["content-type: application/json"], body.to_string())
}

#[tokio::test]
async fn each_kind_of_http_auth_is_sent() {
    for (auth, line, header) in [
        ("bearer = '${KEY}'", "GET /", Some("Bearer canary-key")),
        ("basic = {user = 'me', password = '${KEY}'}", "GET /", Some("Basic bWU6Y2FuYXJ5LWtleQ==")),
        ("header = {name = 'Authorization', value = 'T ${KEY}'}", "GET /", Some("T canary-key")),
        ("query = {name = 'key', value = '${KEY}'}", "GET /?key=canary-key", None),
    ] {
        let server = Server::ok().await;
        let text = format!(
            "http.allow_hosts = ['{0}']\n[connections.http.shop]\nhosts = ['{0}']\n{auth}",
            server.address
        );
        let http = parse(text).unwrap().connect().await.unwrap().http().unwrap();
        let request = server.request("GET").with("connection", "shop");
        http.send(request, &CallContext::new("k")).await.unwrap();
        assert_eq!((server.last().line(), server.last().header("authorization")), (line, header));
    }
}

#[tokio::test]
async fn each_capability_is_scrubbed_of_the_secrets_of_the_others() {
    let echo = "canary-key canary-other canary-literal canary-extra";
    let server = Server::start(vec![
        reply(200, &[&format!("x-echo: {echo}")], echo),
        json(value!({"ok": false, "error": echo})),
        json(value!({"id": echo, "threadId": "t"})),
    ])
    .await;
    let text = format!(
        "secrets = ['canary-extra']
         [connections]
         http.shop = {{hosts = ['a.test'], header = {{name = 'k', value = 'id=${{KEY}};v=1'}}}}
         slack.first = {{token = 'unused', base_url = '{0}'}}
         slack.team = {{token = '${{OTHER}}', base_url = '{0}', default = true}}
         gmail.support = {{access_token = 'canary-literal', base_url = '{0}'}}",
        server.url()
    );
    let config = parse(text).unwrap().allow_host("127.0.0.1");
    let (all, context) = (config.connect().await.unwrap(), CallContext::new("k"));
    let tools = all.tools().unwrap();
    assert_eq!(tools.connections().len(), 3);

    let page = all.http().unwrap().send(server.request("GET"), &context).await.unwrap();
    let post = ToolCall::new("slack_post_message", value!({"channel": "C1", "text": "Hi"}));
    let refusal = tools.invoke(post, &context).await.unwrap_err();
    assert_eq!(server.last().header("authorization"), Some("Bearer canary-other"));
    let mail = value!({"to": "a@example.com", "subject": "Hi", "body": "Hi"});
    let sent = tools.invoke(ToolCall::new("gmail_send", mail), &context).await.unwrap();

    let shown = format!("{page:?} {refusal:?} {sent} {config:?} {all:?}");
    assert!(!shown.contains("canary"), "{shown}");
    assert_eq!(shown.matches("[redacted]").count(), 5 * 4);
}

#[test]
fn a_faulty_connection_is_named() {
    for (text, said) in [
        ("connections.slak.a = {}", "did you mean `slack`?"),
        ("connections.slack.a = {tokn = 'canary'}", "did you mean `token`?"),
        ("connections.slack.a = {}", "`connections.slack.a` needs `token`"),
        ("[connections.slack]\ntoken = 'canary'", "`connections.slack.token` must be a table"),
        ("connections.http.a = {bearer = 'canary'}", "needs `hosts`"),
        ("connections.http.a = {bearer = 'canary', query = {}}", "needs exactly one of"),
        ("connections.gmail.a = {refresh_token = 'canary'}", "needs either `access_token`"),
        ("http.allow_hosts = ['https://canary']", "`http.allow_hosts[0]` must be a name"),
        ("http.timeout = 30", "`http.timeout` must be a time"),
        (
            "[connections.slack]\na = {token = 't', default = true}\nb = {token = 't', default = true}",
            "line 3: `connections.slack.b` is a second default",
        ),
    ] {
        assert!(fault(text).contains(said), "{text}: {}", fault(text));
    }
}
