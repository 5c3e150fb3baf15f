use super::oauth::Refresher;
use super::{GmailBuilder, message, reply};
use flowgraph::capability::{
    CallContext, Connection, SlotWait, ToolCall, ToolContract, Tools, async_trait,
};
use flowgraph::{Failure, Value, value};
use flowgraph_connect_net::http::service::{Account, Endpoint, Service};
use flowgraph_connect_net::secrets::{Scrubber, Secret};
use mail_builder::headers::address::Address;
use std::sync::Arc;

/// Sends mail through Gmail. Calls must run on a Tokio runtime with I/O and time enabled.
#[derive(Clone, Debug)]
pub struct Gmail {
    pub(super) service: Arc<Service<Mailbox>>,
    pub(super) secrets: Arc<[Secret]>,
}

#[derive(Debug)]
pub(super) struct Mailbox {
    pub(super) access: Access,
    pub(super) sender: Option<Address<'static>>,
    pub(super) send: Endpoint,
}

#[derive(Debug)]
pub(super) enum Access {
    Fixed(Secret),
    Refreshed(Box<Refresher>),
}

impl Account for Mailbox {
    fn endpoints(&self) -> impl Iterator<Item = &Endpoint> {
        let tokens = match &self.access {
            Access::Fixed(_) => None,
            Access::Refreshed(refresher) => Some(&refresher.endpoint),
        };
        tokens.into_iter().chain([&self.send])
    }
}

impl Gmail {
    /// The contract of its tool, which is the same whatever connections it has.
    pub fn contract() -> ToolContract {
        message::contract()
    }

    /// Starts with no connection.
    pub fn builder() -> GmailBuilder {
        GmailBuilder::default()
    }

    /// Adds the access tokens that it uses to `secrets`.
    async fn send(
        &self,
        call: &ToolCall,
        context: &CallContext,
        secrets: &mut Vec<Secret>,
    ) -> Result<Value, Failure> {
        let (Mailbox { access, sender, send }, args) = self.service.admit(call)?;
        let body = message::body(&args, sender.as_ref())?;
        let mut post = |token: &Secret| {
            secrets.push(token.clone());
            let headers = value!({"authorization": format!("Bearer {}", token.expose())});
            self.service.send(send.post(headers, body.clone()), context)
        };
        let response = match access {
            Access::Fixed(token) => post(token).await?,
            Access::Refreshed(refresher) => {
                let token = refresher.token(&self.service, None).await?;
                let response = post(&token).await?;
                // A token can be revoked before its time. Nothing was sent then.
                match response.status() {
                    401 => post(&refresher.token(&self.service, Some(&token)).await?).await?,
                    _ => response,
                }
            }
        };
        reply::read(&response, context)
    }
}

#[async_trait]
impl Tools for Gmail {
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
        let mut secrets = self.secrets.to_vec();
        let outcome = self.send(&call, context, &mut secrets).await;
        let scrubber = Scrubber::new(secrets);
        outcome.map(|sent| scrubber.value(sent)).map_err(|failure| scrubber.failure(failure))
    }
}
