use super::{SlackBuilder, message, reply};
use flowgraph::capability::{
    CallContext, Connection, SlotWait, ToolCall, ToolContract, Tools, async_trait,
};
use flowgraph::wire::text_of;
use flowgraph::{Failure, Value, value};
use flowgraph_connect_net::http::service::{Account, Endpoint, Service};
use flowgraph_connect_net::secrets::{Scrubber, Secret};
use std::sync::Arc;

/// Posts messages to Slack. Calls must run on a Tokio runtime with I/O and time enabled.
#[derive(Clone, Debug)]
pub struct Slack {
    pub(super) service: Arc<Service<Workspace>>,
    pub(super) scrubber: Scrubber,
}

#[derive(Debug)]
pub(super) struct Workspace {
    pub(super) token: Secret,
    pub(super) api: Endpoint,
}

impl Account for Workspace {
    fn endpoints(&self) -> impl Iterator<Item = &Endpoint> {
        std::iter::once(&self.api)
    }
}

impl Slack {
    /// The contract of its tool, which is the same whatever connections it has.
    pub fn contract() -> ToolContract {
        message::contract()
    }

    /// Starts with no connection.
    pub fn builder() -> SlackBuilder {
        SlackBuilder::default()
    }

    /// Calls a method of the Web API with the default connection, and gives Slack's answer if that
    /// is `ok`. Nothing in `args` is escaped.
    pub async fn call(&self, method: &str, args: &Value) -> Result<Value, Failure> {
        let (Workspace { token, api }, context) =
            (self.service.account(None)?, CallContext::new(method));
        // Only the methods that write take JSON.
        let request = if method.starts_with("chat.") {
            api.method(method).post(headers(token, JSON), args.clone())
        } else {
            let mut form = url::form_urlencoded::Serializer::new(String::new());
            form.extend_pairs(args.members().map(|(key, value)| (key.as_str(), text_of(value))));
            api.method(method)
                .post(headers(token, "application/x-www-form-urlencoded"), form.finish().into())
        };
        let response = self.service.send(request, &context).await;
        self.scrubbed(response.and_then(|response| match response.body()["ok"] == true {
            true => Ok(response.body().clone()),
            false => reply::read(&response, &context),
        }))
    }

    async fn post(&self, call: &ToolCall, context: &CallContext) -> Result<Value, Failure> {
        let (Workspace { token, api }, args) = self.service.admit(call)?;
        let request =
            api.method("chat.postMessage").post(headers(token, JSON), message::body(&args)?);
        reply::read(&self.service.send(request, context).await?, context)
    }

    fn scrubbed(&self, result: Result<Value, Failure>) -> Result<Value, Failure> {
        result
            .map(|value| self.scrubber.value(value))
            .map_err(|failure| self.scrubber.failure(failure))
    }
}

const JSON: &str = "application/json; charset=utf-8";

fn headers(token: &Secret, media: &str) -> Value {
    value!({"authorization": format!("Bearer {}", token.expose()), "content-type": media})
}

#[async_trait]
impl Tools for Slack {
    fn contracts(&self) -> Vec<ToolContract> {
        self.service.contracts()
    }

    fn connections(&self) -> Vec<Connection> {
        self.service.connections()
    }

    fn default_connection(&self, _: &str) -> Option<flowgraph::Text> {
        self.service.default_connection()
    }

    fn slot(&self, _: &str) -> Option<SlotWait> {
        self.service.slot()
    }

    async fn invoke(&self, call: ToolCall, context: &CallContext) -> Result<Value, Failure> {
        self.scrubbed(self.post(&call, context).await)
    }
}
