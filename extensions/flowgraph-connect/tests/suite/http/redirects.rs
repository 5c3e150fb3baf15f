use crate::http::{send, send_with};
use crate::server::{Server, redirect, reply};
use flowgraph::value;
use flowgraph_connect::http::HttpClient;

#[tokio::test]
async fn the_status_decides_the_method_and_body() {
    for (status, method, line, body) in [
        (301, "POST", "GET /next", ""),
        (302, "POST", "GET /next", ""),
        (302, "PUT", "PUT /next", "data"),
        (303, "PUT", "GET /next", ""),
        (303, "HEAD", "HEAD /next", ""),
        (307, "POST", "POST /next", "data"),
        (308, "PATCH", "PATCH /next", "data"),
    ] {
        let server = Server::start(vec![redirect(status, "next")]).await;
        let request = server.request(method).with("headers", value!({"x-key": "k"}));
        send(request.with("body", "data")).await.unwrap();
        let seen = server.last();
        assert_eq!((seen.line(), &*seen.body, seen.header("x-key")), (line, body, Some("k")));
        for name in ["content-type", "idempotency-key"] {
            assert_eq!(seen.header(name).is_none(), body.is_empty(), "{status} {method} {name}");
        }
    }
}

#[tokio::test]
async fn another_origin_gets_no_headers_and_no_body() {
    let other = Server::ok().await;
    let first = Server::start([307, 302].map(|code| redirect(code, &other.url())).into()).await;
    let request = first.request("POST").with("url", format!("http://me:pw@{}/", first.address));
    let request = request.with("headers", value!({"x-key": "k"})).with("body", "data");

    assert_eq!(send(request.clone()).await.unwrap_err().code(), "redirect_refused");
    assert_eq!(first.last().header("authorization"), Some("Basic bWU6cHc="));
    assert!(other.seen().is_empty());

    send(request).await.unwrap();
    let seen = other.last();
    assert_eq!((seen.line(), &*seen.body), ("GET /", ""));
    for name in ["x-key", "authorization", "idempotency-key", "referer"] {
        assert_eq!(seen.header(name), None, "{name}");
    }
}

#[tokio::test]
async fn a_redirect_to_a_port_that_is_not_allowed_is_blocked() {
    let other = Server::ok().await;
    let first = Server::start(vec![redirect(302, &other.url())]).await;
    let builder = HttpClient::builder().allow_host(first.address.to_string());
    let failure = send_with(builder, first.request("GET")).await.unwrap_err();
    assert_eq!(failure.code(), "blocked_address");
    assert_eq!((first.seen().len(), other.seen().len()), (1, 0));
}

#[tokio::test]
async fn ten_redirects_are_followed_and_no_more() {
    let server = Server::start(vec![redirect(302, "/"); 10]).await;
    assert_eq!(send(server.request("GET")).await.unwrap().status(), 200);
    let server = Server::start(vec![redirect(302, "/"); 11]).await;
    assert_eq!(send(server.request("GET")).await.unwrap_err().code(), "too_many_redirects");
}

#[tokio::test]
async fn a_redirect_needs_an_http_location() {
    let server = Server::start(vec![redirect(302, "file:///x"), reply(302, &[], "")]).await;
    assert_eq!(send(server.request("GET")).await.unwrap_err().code(), "redirect_refused");
    assert_eq!(send(server.request("GET")).await.unwrap().status(), 302);
}

#[tokio::test]
async fn a_bad_status_after_a_write_was_redirected_is_no_reason_to_repeat_it() {
    for status in [404, 503] {
        let server = Server::start(vec![redirect(303, "next"), reply(status, &[], "")]).await;
        let failure = send(server.request("POST")).await.unwrap_err();
        assert!(failure.is_doubtful() && !failure.is_retryable());
        assert!(
            failure.code() == "http_status" && failure.details()["status"] == i64::from(status)
        );

        let server = Server::start(vec![redirect(307, "next"), reply(status, &[], "")]).await;
        assert_eq!(send(server.request("POST")).await.unwrap().status(), status);
    }
}
