//! Finds the provider of a model and takes a request through it.

use super::ModelsBuilder;
use super::endpoint::{Endpoint, Route};
use super::fault::Fault;
use super::names::ToolNames;
use super::read::Reader;
use super::transport::Transport;
use super::write::{self, Format};
use flowgraph::Failure;
use flowgraph::capability::{CallContext, Model, ModelReply, ModelRequest, async_trait};
use flowgraph_connect_net::secrets::Scrubber;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Language models at the providers that a host declares. Clones share their connections.
///
/// It reads no environment variable, and needs a Tokio runtime with I/O and time enabled.
#[derive(Clone)]
pub struct Models(Arc<Inner>);

struct Inner {
    endpoints: BTreeMap<String, Endpoint>,
    default_model: Option<String>,
    transport: Transport,
    scrubber: Scrubber,
}

impl Models {
    /// Starts with no providers.
    pub fn builder() -> ModelsBuilder {
        ModelsBuilder::default()
    }

    pub(super) fn new(
        endpoints: BTreeMap<String, Endpoint>,
        default_model: Option<String>,
        transport: Transport,
    ) -> Self {
        let scrubber = Scrubber::new(endpoints.values().filter_map(|each| each.key.clone()));
        Self(Arc::new(Inner { endpoints, default_model, transport, scrubber }))
    }

    fn route<'a>(&'a self, name: Option<&'a str>) -> Result<Route<'a>, Failure> {
        let Inner { endpoints, default_model, scrubber, .. } = &*self.0;
        let name = name.or(default_model.as_deref());
        let parts = name.and_then(|name| name.split_once('/'));
        let parts = parts.filter(|(_, model)| !model.trim().is_empty());
        let fault = match (name, parts) {
            (_, Some((provider, model))) => match endpoints.get(provider) {
                Some(endpoint) => return Ok(Route { endpoint, model }),
                None => format!("no provider is named `{provider}`: declare it or use another"),
            },
            (Some(name), None) => format!("`{name}` does not name a model: write `provider/model`"),
            (None, None) => "no model is named and there is no default: \
                             set `model` to `provider/model`, or give the host a default"
                .into(),
        };
        let names: Vec<_> = endpoints.keys().map(|name| format!("`{name}`")).collect();
        let names = if names.is_empty() { "none".into() } else { names.join(", ") };
        let message = format!("{fault} (providers: {names})");
        Err(scrubber.failure(Failure::new("unknown_model", message)))
    }

    async fn ask(
        &self,
        route: Route<'_>,
        request: &ModelRequest,
        context: &CallContext,
    ) -> Result<ModelReply, Fault> {
        let names = ToolNames::new(request);
        let mut format = Format::best(route.kind(), request);
        loop {
            let (chat, options) = write::request(route, request, &names, format);
            let mut reader = Reader::new(route, &self.0.scrubber, context);
            let sent = self.0.transport.send(route.target(), chat, options, &mut reader).await;
            match sent {
                Err(Fault::Rejected(rejection))
                    if format != Format::Instruction
                        && rejection.may_concern_format()
                        && !reader.has_streamed() =>
                {
                    format = Format::Instruction;
                }
                sent => return sent.and_then(|()| reader.finish(request, &names)),
            }
        }
    }
}

#[async_trait]
impl Model for Models {
    async fn complete(
        &self,
        request: ModelRequest,
        context: &CallContext,
    ) -> Result<ModelReply, Failure> {
        let route = self.route(request.model())?;
        let reply = self.0.transport.in_time(self.ask(route, &request, context)).await;
        reply.map_err(|fault| fault.into_failure(route, &self.0.scrubber))
    }

    fn check(&self, model: Option<&str>) -> Result<(), Failure> {
        self.route(model).map(drop)
    }
}

impl std::fmt::Debug for Models {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Models")
            .field("providers", &self.0.endpoints.keys())
            .field("default_model", &self.0.default_model)
            .finish_non_exhaustive()
    }
}
