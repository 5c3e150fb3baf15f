//! `localhost` stands for a host that no one has named: its address is allowed, and its name is not.

use crate::http::local;
use crate::server::{Server, redirect};
use flowgraph::capability::{CallContext, Http, HttpRequest};
use flowgraph_connect::http::{HttpClientBuilder, HttpConnection};

async fn get(builder: HttpClientBuilder, origins: &[&str], url: &str) -> Result<u16, String> {
    let origins: Vec<_> = origins.iter().map(|origin| (*origin).into()).collect();
    let client = builder.build().unwrap().named_hosts_only(&origins).unwrap();
    let sent = client.send(HttpRequest::new("GET", url), &CallContext::new("run/node")).await;
    sent.map(|response| response.status()).map_err(|failure| failure.code().into())
}

fn by_name(server: &Server) -> String {
    server.request("GET").url().replace("127.0.0.1", "localhost")
}

#[tokio::test]
async fn only_a_host_that_is_named_is_reached() {
    let server = Server::ok().await;
    let url = by_name(&server);
    assert_eq!(get(local(), &[], &url).await, Err("host_not_named".into()));
    assert_eq!(
        get(local().allow_host("localhost:1"), &[], &url).await,
        Err("host_not_named".into())
    );
    assert_eq!(get(local(), &["http://localhost:1"], &url).await, Err("host_not_named".into()));

    assert_eq!(get(local(), &[], server.request("GET").url()).await, Ok(200));
    assert_eq!(get(local().allow_host("LOCALHOST"), &[], &url).await, Ok(200));
    assert_eq!(get(local(), &[&url], &url).await, Ok(200));
    let host = url.split('/').nth(2).unwrap();
    let connected = local().connection("shop", HttpConnection::bearer("a token").host(host));
    assert_eq!(get(connected, &[], &url).await, Ok(200));
}

#[tokio::test]
async fn a_named_host_cannot_redirect_to_another() {
    let other = Server::ok().await;
    let server = Server::start(vec![redirect(302, &by_name(&other))]).await;
    let sent = get(local(), &[], server.request("GET").url()).await;
    assert_eq!(sent, Err("host_not_named".into()));
}
