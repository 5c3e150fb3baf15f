use super::{SlackBuilder, message, reply};
use crate::http::service::{Account, Endpoint, Service};
use crate::secrets::{Scrubber, Secret};
use flowgraph::capability::{CallContext, Connection, ToolCall, ToolContract, Tools, async_trait};
use flowgraph::{Failure, Value, value};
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
    pub(super) post_message: Endpoint,
}

impl Account for Workspace {
    fn endpoints(&self) -> impl Iterator<Item = &Endpoint> {
        std::iter::once(&self.post_message)
    }
}

impl Slack {
    /// Starts with no connection.
    pub fn builder() -> SlackBuilder {
        SlackBuilder::default()
    }

    async fn post(&self, call: &ToolCall, context: &CallContext) -> Result<Value, Failure> {
        let (Workspace { token, post_message }, args) = self.service.admit(call)?;
        let headers = value!({
            "authorization": format!("Bearer {}", token.expose()),
            "content-type": "application/json; charset=utf-8",
        });
        let request = post_message.post(headers, message::body(&args)?);
        reply::read(&self.service.send(request, context).await?, context)
    }
}

#[async_trait]
impl Tools for Slack {
    fn contracts(&self) -> Vec<ToolContract> {
        self.service.contracts()
    }

    fn connections(&self) -> Vec<Connection> {
        self.service.connections()
    }

    async fn invoke(&self, call: ToolCall, context: &CallContext) -> Result<Value, Failure> {
        match self.post(&call, context).await {
            Ok(posted) => Ok(self.scrubber.value(posted)),
            Err(failure) => Err(self.scrubber.failure(failure)),
        }
    }
}
