//! Finds the provider of a model and takes a request through it, or through its fallbacks.

use super::ModelsBuilder;
use super::concession::Refusals;
use super::draft::{Draft, total};
use super::endpoint::{Endpoint, Route};
use super::exchange::Exchange;
use super::fallback::{FailedTry, Fallbacks, give_up};
use super::transport::Transport;
use flowgraph::capability::{CallContext, Model, ModelReply, ModelRequest, SlotWait, async_trait};
use flowgraph::{Failure, object};
use flowgraph_connect_net::secrets::Scrubber;
use flowgraph_connect_net::slots;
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
    fallbacks: Fallbacks,
    refusals: Refusals,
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
        fallbacks: Fallbacks,
        transport: Transport,
    ) -> Self {
        let scrubber = Scrubber::new(endpoints.values().flat_map(|each| each.secrets.clone()));
        let refusals = Refusals::default();
        Self(Arc::new(Inner { endpoints, default_model, fallbacks, refusals, transport, scrubber }))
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
}

#[async_trait]
impl Model for Models {
    async fn complete(
        &self,
        request: ModelRequest,
        context: &CallContext,
    ) -> Result<ModelReply, Failure> {
        let Inner { fallbacks, refusals, transport, scrubber, .. } = &*self.0;
        let mut route = self.route(request.model())?;
        let _slot = slots::hold(context, || self.slot(&request)).await;
        let mut others = fallbacks.of(&route.to_string()).iter();
        let mut failed: Vec<FailedTry> = Vec::new();
        let mut has_streamed_text = false;
        loop {
            // A second answer would read as the rest of the first.
            let mut draft = Draft::new(scrubber, context, !has_streamed_text);
            let exchange = Exchange::new(route, &request, transport, refusals, scrubber);
            let fault = match transport.in_time(exchange.run(&mut draft)).await {
                Ok(()) => {
                    let wasted = total(failed.iter().map(|each| each.usage));
                    let usage = draft.usage().and_then(|own| total([Some(own), wasted]));
                    let reply = draft.into_reply(route, &request, exchange.names());
                    return Ok(usage.into_iter().fold(reply, ModelReply::with_usage));
                }
                Err(fault) => fault,
            };
            let next = others.next().filter(|_| fault.is_outage());
            let failure = fault.into_failure(route, scrubber);
            let this = FailedTry { model: route.to_string(), failure, usage: draft.usage() };
            let Some(next) = next else { return Err(give_up(&failed, &this)) };
            failed.push(this);
            has_streamed_text |= draft.has_streamed_text();
            context.progress(object! {"fallback" => next});
            route = self.route(Some(next))?;
        }
    }

    fn slot(&self, request: &ModelRequest) -> Option<SlotWait> {
        Some(slots::socket(&self.route(request.model()).ok()?.endpoint.name))
    }

    fn default_model(&self) -> Option<flowgraph::Text> {
        self.0.default_model.as_deref().map(Into::into)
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
