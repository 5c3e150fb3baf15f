use crate::http::{local, send_with};
use crate::server::{Server, redirect, reply};
use flowgraph::capability::{Connection, Http, HttpRequest};
use flowgraph::{Value, value};
use flowgraph_connect::http::{HttpClientBuilder, HttpConnection};

const KEY: &str = "s3cret/key+1";
const KEY_IN_QUERY: &str = "s3cret%2Fkey%2B1";

fn shop(connection: HttpConnection, servers: &[&Server]) -> HttpClientBuilder {
    let hosts = servers.iter().map(|server| server.address.to_string());
    local().connection("shop", hosts.fold(connection, HttpConnection::host))
}

fn get(server: &Server) -> HttpRequest {
    server.request("GET").with("connection", "shop")
}

#[tokio::test]
async fn a_header_of_the_connection_replaces_the_nodes_own() {
    for (connection, name, sent) in [
        (HttpConnection::bearer(format!("{KEY}\n")), "authorization", "Bearer s3cret/key+1"),
        (HttpConnection::basic("me", KEY), "authorization", "Basic bWU6czNjcmV0L2tleSsx"),
        (HttpConnection::header("X-Api-Key", KEY), "x-api-key", KEY),
    ] {
        let server = Server::ok().await;
        let request = get(&server).with("url", format!("http://a:b@{}/", server.address));
        let request = request.with("headers", value!({"Authorization": "own", "x-api-key": "own"}));
        send_with(shop(connection, &[&server]), request).await.unwrap();
        assert_eq!(server.last().header(name), Some(sent));
    }
}

#[tokio::test]
async fn a_parameter_of_the_connection_is_sent_once_on_each_hop() {
    let server = Server::start(vec![redirect(302, &format!("/b?key={KEY_IN_QUERY}"))]).await;
    let request = get(&server).with("url", server.url() + "a?%6bey=own&q=a+b");
    send_with(shop(HttpConnection::query("key", KEY), &[&server]), request).await.unwrap();
    let lines: Vec<_> = server.seen().iter().map(|seen| seen.line().to_owned()).collect();
    assert_eq!(
        lines,
        ["GET /a?q=a+b&key=", "GET /b?key="].map(|line| line.to_owned() + KEY_IN_QUERY)
    );
}

#[tokio::test]
async fn a_request_that_names_no_connection_gets_no_secret() {
    let server = Server::ok().await;
    send_with(shop(HttpConnection::bearer(KEY), &[&server]), server.request("GET")).await.unwrap();
    assert_eq!(server.last().header("authorization"), None);
}

#[tokio::test]
async fn nothing_is_sent_elsewhere() {
    let (own, other) = (Server::ok().await, Server::ok().await);
    let routed = |name: &str| get(&own).with("headers", value!({name: other.address.to_string()}));
    for (request, code) in [
        (get(&other), "wrong_host"),
        (get(&own).with("connection", "shops"), "unknown_connection"),
        (routed("Host"), "invalid_header"),
        (routed("X-Forwarded-Host"), "invalid_header"),
    ] {
        let builder = shop(HttpConnection::bearer(KEY), &[&own]);
        let failure = send_with(builder, request).await.unwrap_err();
        assert_eq!(failure.code(), code);
        assert!(!failure.is_retryable() && !failure.is_doubtful());
    }
    assert!(own.seen().is_empty() && other.seen().is_empty());
}

#[tokio::test]
async fn a_secret_follows_redirects_among_its_hosts_and_never_comes_back() {
    let last = Server::ok().await;
    let stranger = Server::start(vec![redirect(302, &last.url())]).await;
    let second = Server::start(vec![redirect(302, &stranger.url())]).await;
    let first = Server::start(vec![redirect(302, &second.url())]).await;
    let builder = shop(HttpConnection::header("x-key", KEY), &[&first, &second, &last]);
    send_with(builder, get(&first)).await.unwrap();
    let had = [first, second, stranger, last].map(|server| server.last().header("x-key").is_some());
    assert_eq!(had, [true, true, false, false]);
}

#[tokio::test]
async fn a_redirect_cannot_carry_the_secret_away_in_its_url() {
    for (key, rest) in [(KEY, format!("?next={KEY_IN_QUERY}")), ("abc", "?key=abc".into())] {
        let other = Server::ok().await;
        let own = Server::start(vec![redirect(301, &(other.url() + &rest))]).await;
        let builder = shop(HttpConnection::query("key", key), &[&own]);
        assert_eq!(send_with(builder, get(&own)).await.unwrap_err().code(), "redirect_refused");
        assert!(other.seen().is_empty());
    }
}

#[tokio::test]
async fn every_response_is_scrubbed_of_every_connections_secret() {
    let body = value!({KEY: ["Basic bWU6cGFzc3dvcmQx", "password1", "sk_user_key"]}).to_string();
    let headers = ["content-type: application/json", &format!("x-echo: ?key={KEY_IN_QUERY}")];
    let server = Server::start(vec![reply(500, &headers, body)]).await;
    let builder = shop(HttpConnection::header("x-key", format!("Token {KEY}")), &[&server])
        .connection("b", HttpConnection::basic("me", "password1").host("b.test"))
        .connection("c", HttpConnection::basic("sk_user_key", "").host("c.test"));
    let response = send_with(builder, server.request("GET")).await.unwrap();
    assert_eq!(response.header("x-echo"), Some(&Value::from("?key=[redacted]")));
    let clean = value!({"[redacted]": ["Basic [redacted]", "[redacted]", "[redacted]"]});
    assert_eq!(*response.body(), clean);
}

#[tokio::test]
async fn errors_are_scrubbed() {
    let server = Server::start(vec![redirect(307, "http://tokenhost.localhost/")]).await;
    let request = server.request("POST").with("body", "data");
    let builder = shop(HttpConnection::bearer("TokenHost"), &[&server]);
    let failure = send_with(builder, request).await.unwrap_err();
    assert!(failure.message().contains("http://[redacted].localhost"), "{failure}");
}

#[test]
fn connections_are_listed_and_debug_shows_no_secret() {
    let builder = local()
        .connection("a", HttpConnection::bearer(KEY).host("a.test"))
        .connection("b", HttpConnection::query("key", KEY).host("b.test"));
    let client = builder.clone().build().unwrap();
    assert_eq!(client.connections(), ["a", "b"].map(|n| Connection::new(n).with_toolkit("http")));
    assert!(!format!("{builder:?} {client:?}").contains("s3cret"));
}

#[test]
fn a_faulty_connection_is_refused_without_quoting_it() {
    let on = |host: &str| HttpConnection::bearer(KEY).host(host);
    for connection in [
        HttpConnection::bearer(KEY),
        HttpConnection::bearer(" ").host("a.test"),
        HttpConnection::bearer("s3cret\nx").host("a.test"),
        HttpConnection::header("Host", KEY).host("a.test"),
        HttpConnection::header("x: s3cret", KEY).host("a.test"),
        HttpConnection::query("", KEY).host("a.test"),
        on("*.a.test"),
        on("a.test/v1"),
        on("me:s3cret@a.test"),
        on("ftp://a.test"),
        on(""),
    ] {
        let error = local().connection("shop", connection).build().unwrap_err().to_string();
        assert!(error.contains("`shop`") && !error.contains("s3cret"), "{error}");
    }
}
