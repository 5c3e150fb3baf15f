//! The Gmail tool against loopback servers that answer as Google's are documented to.

mod failures;
mod messages;
mod tokens;

use crate::server::{Server, reply};
use flowgraph::capability::{CallContext, ToolCall, Tools};
use flowgraph::{Failure, Value, value};
use flowgraph_connect::gmail::{Gmail, GmailConnection};

fn json(status: u16, body: Value) -> Vec<u8> {
    reply(status, &["content-type: application/json; charset=UTF-8"], body.to_string())
}

fn sent() -> Vec<u8> {
    json(200, value!({"id": "18c1", "threadId": "18c0", "labelIds": ["SENT"]}))
}

fn error(status: u16, reason: &str, message: &str) -> Vec<u8> {
    let errors = value!([{"domain": "global", "reason": reason, "message": message}]);
    json(status, value!({"error": {"code": status, "message": message, "errors": errors}}))
}

fn at(server: &Server) -> GmailConnection {
    GmailConnection::access_token("ya29.canary").base_url(server.url())
}

fn gmail(connection: GmailConnection) -> Gmail {
    Gmail::builder().connection("support", connection).build().unwrap()
}

/// Sends a short message, with `changes` to its arguments.
async fn send(gmail: &Gmail, changes: Value) -> Result<Value, Failure> {
    let args = value!({"to": "ann@example.com", "subject": "Hi", "body": "Hello"});
    let args: flowgraph::Object = args.members().chain(changes.members()).collect();
    gmail.invoke(ToolCall::new("gmail_send", args), &CallContext::new("run/node")).await
}
