//! What the tools for web services share: named connections, one POST, and the reading of a status.

use super::request::is_http;
use super::{BuildError, HttpClient};
use crate::client::{Network, retry_after};
use flowgraph::capability::{
    CallContext, Connection, HttpRequest, HttpResponse, ToolCall, ToolContract,
};
use flowgraph::messages::listing;
use flowgraph::{Failure, Schema, Value};
use std::collections::BTreeMap;
use url::Url;

const MAX_RESPONSE_SIZE: usize = 1 << 20;
/// A longer text from a server is left out. To cut it could leave half of a secret.
const LONGEST_QUOTE: usize = 500;

/// One tool of a service, and the connections that it can be called with.
#[derive(Debug)]
pub struct Service<A> {
    contract: ToolContract,
    accounts: BTreeMap<String, A>,
    default: Option<String>,
    client: HttpClient,
}

/// The URL of one method of a service.
#[derive(Debug)]
pub struct Endpoint(Url);

impl Endpoint {
    /// Joins a base URL and a path. The error quotes neither.
    pub fn new(base: &str, path: &str) -> Result<Self, &'static str> {
        let plain = |url: &Url| {
            is_http(url) && !url.authority().contains('@') && !url.as_str().contains(['?', '#'])
        };
        let url = Url::parse(&format!("{}{path}", base.trim_end_matches('/'))).ok().filter(plain);
        url.map(Self).ok_or("a URL is not valid: give an http or https URL with no user or query")
    }

    /// The endpoint with `name` in place of the last part of its path.
    pub fn method(&self, name: &str) -> Self {
        let mut url = self.0.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop().push(name);
        }
        Self(url)
    }

    /// A POST to this URL.
    pub fn post(&self, headers: Value, body: Value) -> HttpRequest {
        HttpRequest::new("POST", self.0.as_str()).with("headers", headers).with("body", body)
    }
}

/// A connection that is checked and ready for calls.
pub trait Account {
    /// The host chose these, so they need not be public.
    fn endpoints(&self) -> impl Iterator<Item = &Endpoint>;
}

impl<A: Account> Service<A> {
    /// `open` checks a connection. With no `default`, an only connection is the default.
    pub fn new<C>(
        contract: ToolContract,
        connections: &BTreeMap<String, C>,
        default: Option<String>,
        network: Network,
        open: impl Fn(&C) -> Result<A, &'static str>,
    ) -> Result<Self, BuildError> {
        if let Some(name) = default.as_ref().filter(|name| !connections.contains_key(*name)) {
            return Err(BuildError::connection(name, "it is the default, but was not added"));
        }
        let mut accounts = BTreeMap::new();
        let mut client =
            HttpClient::builder().network(network).max_response_size(MAX_RESPONSE_SIZE);
        for (name, connection) in connections {
            let account = open(connection).map_err(|fault| BuildError::connection(name, fault))?;
            let hosts = account.endpoints().filter_map(|endpoint| endpoint.0.host_str());
            client = hosts.fold(client, |client, host| client.allow_host(host));
            accounts.insert(name.clone(), account);
        }
        let default = default.or(accounts.keys().next().filter(|_| accounts.len() == 1).cloned());
        Ok(Self { contract, accounts, default, client: client.build()? })
    }

    /// The contract of its tool.
    pub fn contracts(&self) -> Vec<ToolContract> {
        vec![self.contract.clone()]
    }

    /// Its connections, in the toolkit of its tool.
    pub fn connections(&self) -> Vec<Connection> {
        let toolkit = self.contract.toolkit().unwrap_or_default();
        self.accounts.keys().map(|name| Connection::new(name).with_toolkit(toolkit)).collect()
    }

    /// The connection of a call that names none.
    pub fn default_connection(&self) -> Option<flowgraph::Text> {
        self.default.as_deref().map(Into::into)
    }

    /// Checks a call, and gives the account that it is for and its arguments. A null one counts as
    /// absent, since that is what a binding to nothing gives.
    pub fn admit(&self, call: &ToolCall) -> Result<(&A, Value), Failure> {
        if call.tool() != self.contract.name() {
            let message =
                format!("there is no tool `{}`; use `{}`", call.tool(), self.contract.name());
            return Err(Failure::new("unknown_tool", message));
        }
        let mut args = call.args().clone();
        if let Value::Object(members) = &mut args {
            members.retain(|_, value| !value.is_null());
        }
        let schema = self.contract.input_schema().and_then(|schema| Schema::new(schema).ok());
        if let Some(fault) = schema.and_then(|schema| schema.check(&args).err()) {
            return Err(invalid_arguments(fault.to_string()));
        }
        Ok((self.account(call.connection())?, args))
    }

    /// The account of a connection, or the default one.
    pub fn account(&self, connection: Option<&str>) -> Result<&A, Failure> {
        let name = connection.or(self.default.as_deref());
        name.and_then(|name| self.accounts.get(name)).ok_or_else(|| {
            let fault = name.map_or_else(
                || "the call names no connection, and the host has no default one".into(),
                |name| format!("the connection `{name}` is not set up"),
            );
            let (tool, known) = (self.contract.name(), listing(self.accounts.keys()));
            Failure::new("unknown_connection", format!("{fault}; `{tool}` has: {known}"))
        })
    }

    /// Waits for a socket.
    pub fn slot(&self) -> Option<flowgraph::capability::SlotWait> {
        Some(crate::slots::socket(self.contract.name()))
    }

    /// Follows no redirect, since the request holds credentials.
    pub async fn send(
        &self,
        request: HttpRequest,
        context: &CallContext,
    ) -> Result<HttpResponse, Failure> {
        let _slot = crate::slots::hold(context, || self.slot()).await;
        self.client.send_once(&request, context.is_repeatable()).await
    }
}

/// The call is at fault, and nothing was sent.
pub fn invalid_arguments(message: impl Into<flowgraph::Text>) -> Failure {
    Failure::new("invalid_arguments", message)
}

/// The text of a token that goes in a header.
pub fn token(text: &str) -> Result<&str, &'static str> {
    let valid = |text: &&str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic());
    Some(text.trim()).filter(valid).ok_or("a token is empty or holds a space: copy it again")
}

/// A short text from a server, to stand in a message.
pub fn quote(text: &Value) -> Option<&str> {
    text.as_str().filter(|text| !text.is_empty() && text.len() <= LONGEST_QUOTE)
}

/// The server did nothing, and asks for a pause.
pub fn rate_limited(message: String, response: &HttpResponse) -> Failure {
    let failure = Failure::new("rate_limited", message).retryable(true);
    match retry_after(|name| response.header(name)?.as_str()) {
        Some(delay) => failure.retry_after(delay),
        None => failure,
    }
}

/// The server may or may not have done what it was asked.
pub fn in_doubt(failure: Failure, context: &CallContext) -> Failure {
    let message = format!("{}; the message may have gone out all the same", failure.message());
    failure.with_message(message).doubtful(true).retryable(context.is_repeatable())
}
