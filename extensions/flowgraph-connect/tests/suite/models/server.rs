//! A provider on loopback that gives scripted responses and keeps the requests.

use flowgraph::capability::{CallContext, Model, ModelReply, ModelRequest};
use flowgraph::{Failure, Value, value};
use flowgraph_connect::models::{Models, ModelsBuilder, Provider, ProviderKind};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

pub(crate) const KEY: &str = "sk-canary-7f3a9c51e2";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ending {
    Clean,
    HangUp,
    Stall,
}

#[derive(Clone)]
pub(crate) struct Response {
    pub(crate) head: String,
    pub(crate) chunks: Vec<Vec<u8>>,
    pub(crate) ending: Ending,
}

impl Response {
    pub(crate) fn stream(events: impl IntoIterator<Item = String>) -> Self {
        let chunks = events.into_iter().map(String::into_bytes).collect();
        Self {
            head: "200 OK\r\ncontent-type: text/event-stream".into(),
            chunks,
            ending: Ending::Clean,
        }
    }

    pub(crate) fn error(status: u16, body: impl ToString) -> Self {
        Self { head: format!("{status} Error"), ..Self::stream([body.to_string()]) }
    }

    pub(crate) fn header(self, line: &str) -> Self {
        Self { head: format!("{}\r\n{line}", self.head), ..self }
    }

    /// Keeps the first events and ends in this way.
    pub(crate) fn cut(mut self, events: usize, ending: Ending) -> Self {
        self.chunks.truncate(events);
        Self { ending, ..self }
    }

    pub(crate) fn then(mut self, event: String) -> Self {
        self.chunks.push(event.into_bytes());
        self
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Received {
    pub(crate) path: String,
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) body: Value,
}

pub(crate) struct Server {
    pub(crate) url: String,
    kind: ProviderKind,
    received: Arc<Mutex<Vec<Received>>>,
    progress: Arc<Mutex<Vec<Value>>>,
}

impl Server {
    /// Gives the responses in order, and the last one from then on.
    pub(crate) async fn start(
        kind: ProviderKind,
        responses: impl IntoIterator<Item = Response>,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let received = Arc::<Mutex<Vec<Received>>>::default();
        let (log, responses) = (received.clone(), Vec::from_iter(responses));
        tokio::spawn(async move {
            for response in responses.iter().chain(std::iter::repeat(responses.last().unwrap())) {
                let mut socket = BufReader::new(listener.accept().await.unwrap().0);
                let request = read(&mut socket).await;
                log.lock().unwrap().push(request);
                tokio::spawn(write(socket.into_inner(), response.clone()));
            }
        });
        Self { url, kind, received, progress: Arc::default() }
    }

    pub(crate) fn provider(&self) -> Provider {
        Provider::new(self.kind).base_url(&self.url).api_key(KEY)
    }

    pub(crate) fn builder(&self) -> ModelsBuilder {
        Models::builder().provider("p", self.provider()).default_model("p/m")
    }

    pub(crate) async fn ask(&self, request: Value) -> Result<ModelReply, Failure> {
        self.ask_with(self.builder(), request).await
    }

    /// A request without messages gets one.
    pub(crate) async fn ask_with(
        &self,
        builder: ModelsBuilder,
        request: Value,
    ) -> Result<ModelReply, Failure> {
        let mut request = request.as_object().unwrap().clone();
        if !request.contains_key("messages") {
            request.insert("messages", value!([user("Hi")]));
        }
        let progress = self.progress.clone();
        let context =
            CallContext::new("k").with_progress(move |p| progress.lock().unwrap().push(p));
        builder.build().unwrap().complete(ModelRequest::from(request), &context).await
    }

    pub(crate) fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }

    /// The body of the last request.
    pub(crate) fn body(&self) -> Value {
        self.received().pop().unwrap().body
    }

    /// The pieces of `text` or `thinking` that were streamed.
    pub(crate) fn streamed(&self, what: &str) -> Vec<String> {
        let progress = self.progress.lock().unwrap();
        progress.iter().filter_map(|piece| piece[what].as_str()).map(String::from).collect()
    }
}

async fn read(socket: &mut BufReader<TcpStream>) -> Received {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        assert_ne!(socket.read_line(&mut head).await.unwrap(), 0);
    }
    let pairs = head.lines().filter_map(|line| line.split_once(": "));
    let headers: BTreeMap<_, String> = pairs.map(|(k, v)| (k.to_lowercase(), v.into())).collect();
    let mut body = vec![0; headers["content-length"].parse().unwrap()];
    socket.read_exact(&mut body).await.unwrap();
    let path = head.strip_prefix("POST ").unwrap().split(' ').next().unwrap().into();
    Received { path, headers, body: String::from_utf8(body).unwrap().parse().unwrap() }
}

async fn write(mut socket: TcpStream, response: Response) -> std::io::Result<()> {
    let head = "connection: close\r\ntransfer-encoding: chunked";
    socket.write_all(format!("HTTP/1.1 {}\r\n{head}\r\n\r\n", response.head).as_bytes()).await?;
    for chunk in response.chunks.iter().filter(|chunk| !chunk.is_empty()) {
        let size = format!("{:x}\r\n", chunk.len());
        socket.write_all(&[size.as_bytes(), chunk, b"\r\n"].concat()).await?;
    }
    match response.ending {
        Ending::Clean => socket.write_all(b"0\r\n\r\n").await,
        Ending::HangUp => Ok(()),
        Ending::Stall => std::future::pending().await,
    }
}

pub(crate) fn user(text: &str) -> Value {
    value!({"role": "user", "text": text})
}

/// A reply as a message of the next request, after a trip through a journal.
pub(crate) fn assistant(reply: &ModelReply) -> Value {
    Value::from(reply.as_object().clone().with("role", "assistant")).to_string().parse().unwrap()
}

pub(crate) fn result(id: &str, text: &str) -> Value {
    value!({"role": "tool", "call_id": id, "text": text})
}

pub(crate) fn calls(reply: &ModelReply) -> Value {
    reply.tool_calls().map(|call| value!([call.id(), call.tool(), call.args()])).collect()
}

/// Two user messages, two calls of which one failed, and a user message after their results.
pub(crate) fn awkward_history() -> Value {
    value!([
        user("One"),
        {"role": "assistant", "text": " "},
        user("Two"),
        {"role": "assistant", "text": "", "tool_calls": [
            {"id": "x.1", "tool": "shop.find", "args": {"n": 1}},
            {"id": "x.1", "tool": "shop.find", "args": "{oops"},
        ]},
        result("x.1", "found"),
        {"role": "tool", "call_id": "x.1", "text": "bad", "is_error": true},
        user("Three"),
    ])
}
