use crate::http::{local, send, send_with};
use crate::server::{Server, redirect, reply};
use flowgraph::capability::{CallContext, Http, HttpRequest};
use flowgraph_connect::http::{BuildError, HttpClient, HttpClientBuilder};
use std::time::Duration;
use tokio::net::{TcpListener, TcpSocket};

/// Whether the failure is retryable for a call that is not repeatable, and for one that is.
async fn retryable(builder: HttpClientBuilder, url: &str, code: &str) -> Vec<bool> {
    let (client, mut found) = (builder.build().unwrap(), Vec::new());
    for repeatable in [false, true] {
        let request = HttpRequest::new("POST", url.replace("//", "//secret:secret@") + "?secret");
        let context = CallContext::new("key").with_repeatable(repeatable);
        let failure = client.send(request, &context).await.unwrap_err();
        assert_eq!(failure.code(), code, "{failure}");
        assert!(!format!("{failure:?}").contains("secret"), "{failure}");
        found.push(failure.is_retryable());
    }
    found
}

#[tokio::test]
async fn loopback_is_blocked_by_default_with_a_way_out() {
    let server = Server::ok().await;
    assert_eq!(
        retryable(HttpClient::builder(), &server.url(), "blocked_address").await,
        [false; 2]
    );
    let failure = send_with(HttpClient::builder(), server.request("GET")).await.unwrap_err();
    assert!(failure.message().contains(&format!("--allow-host {}", server.address)));
    assert!(failure.message().contains("allow_host("));
    assert!(server.seen().is_empty());
}

#[tokio::test]
async fn a_failure_to_connect_is_retryable_until_a_server_has_answered() {
    // Bound but not listening: it refuses, and no one else can take the port.
    let closed = TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}/", closed.local_addr().unwrap());
    assert_eq!(retryable(local(), &url, "connect_failed").await, [true, true]);
    let server = Server::start(vec![redirect(303, &url); 2]).await;
    assert_eq!(retryable(local(), &server.url(), "connect_failed").await, [false, true]);
}

#[tokio::test]
async fn a_broken_exchange_is_retryable_only_if_repeatable() {
    for answer in [Vec::new(), b"secret\r\n".to_vec(), reply(200, &["Content-Length: 9"], "secret")]
    {
        let server = Server::start(vec![answer; 2]).await;
        assert_eq!(retryable(local(), &server.url(), "request_interrupted").await, [false, true]);
        assert_eq!(server.seen().len(), 2);
    }
}

#[tokio::test]
async fn silence_is_a_timeout_or_before_tls_a_failure_to_connect() {
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, soon) = (silent.local_addr().unwrap(), Duration::from_millis(1));
    let whole = local().timeout(soon).connect_timeout(Duration::MAX);
    assert_eq!(retryable(whole, &format!("http://{address}/"), "timeout").await, [false, true]);
    let connect = local().timeout(Duration::MAX).connect_timeout(soon);
    let url = format!("https://{address}/");
    assert_eq!(retryable(connect, &url, "connect_failed").await, [true, true]);
}

#[test]
fn a_call_outside_tokio_is_an_error() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let request = HttpRequest::new("GET", format!("http://{}/", listener.local_addr().unwrap()));
    assert_eq!(futures::executor::block_on(send(request)).unwrap_err().code(), "no_runtime");
}

#[test]
fn an_allowed_host_must_be_a_host() {
    for host in ["", "http://a.test", "a.test/b", "a.test:", "a.test:70000", "*.test", "10.0.0.0/8"]
    {
        let built = HttpClient::builder().allow_host(host).build();
        assert!(matches!(built, Err(BuildError::InvalidHost { .. })), "{host}");
    }
}
