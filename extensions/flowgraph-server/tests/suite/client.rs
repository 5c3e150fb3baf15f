//! A server on loopback, and requests to it.

use flowgraph::Value;
use flowgraph_host::DeployOptions;
use flowgraph_server::Server;
use tokio::net::TcpListener;

#[derive(Clone)]
pub(crate) struct Client {
    pub(crate) url: String,
    token: &'static str,
    http: reqwest::Client,
}

/// Deploys the flows, and gives a listener with a client for it.
async fn prepare(server: &Server, flows: &[(&str, &str)], prefix: &str) -> (TcpListener, Client) {
    let ada = server.flows().person("ada");
    for (id, graph) in flows {
        ada.deploy(id, graph.parse().unwrap(), DeployOptions::new()).await.unwrap();
    }
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}{prefix}", listener.local_addr().unwrap());
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    (listener, Client { url, token: "ada", http })
}

/// The router is mounted under a prefix, as a host would.
pub(crate) async fn mount(server: Server, flows: &[(&str, &str)]) -> Client {
    let (listener, client) = prepare(&server, flows, "/flows").await;
    tokio::spawn(
        axum::serve(listener, axum::Router::new().nest("/flows", server.router())).into_future(),
    );
    tokio::spawn(async move { server.work().await });
    client
}

/// The server takes the connections itself.
pub(crate) async fn serve(server: Server, flows: &[(&str, &str)]) -> Client {
    let (listener, client) = prepare(&server, flows, "").await;
    tokio::spawn(server.serve(listener, std::future::pending()));
    client
}

impl Client {
    pub(crate) fn with(&self, token: &'static str) -> Self {
        Self { token, ..self.clone() }
    }

    pub(crate) fn request(&self, line: &str) -> reqwest::RequestBuilder {
        let (method, path) = line.split_once(' ').unwrap();
        self.http
            .request(method.parse().unwrap(), format!("{}{path}", self.url))
            .bearer_auth(self.token)
    }

    pub(crate) async fn send(&self, line: &str, body: Value, status: u16) -> Value {
        let response = self
            .request(line)
            .body(if body.is_null() { String::new() } else { body.to_string() })
            .send()
            .await
            .unwrap();
        let (found, text) = (response.status(), response.text().await.unwrap());
        assert_eq!(found, status, "{line}: {text}");
        text.parse().unwrap_or(text.into())
    }

    pub(crate) async fn get(&self, path: &str) -> Value {
        self.send(&format!("GET {path}"), Value::Null, 200).await
    }

    /// Gets `path` until the reply passes the test, and gives that reply.
    pub(crate) async fn until(&self, path: &str, passes: impl Fn(&Value) -> bool) -> Value {
        loop {
            let reply = self.get(path).await;
            if passes(&reply) {
                return reply;
            }
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    }

    /// Reads a stream until it has this text.
    pub(crate) async fn events(&self, path: &str, last: &str, until: &str) -> String {
        let mut response = self
            .request(&format!("GET {path}"))
            .header("last-event-id", last)
            .send()
            .await
            .unwrap();
        let mut text = String::new();
        while !(text.contains(until) && text.ends_with("\n\n")) {
            text += str::from_utf8(&response.chunk().await.unwrap().unwrap()).unwrap();
        }
        text
    }
}
