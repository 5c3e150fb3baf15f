//! A connector knows only its own secrets. This wrapper knows those of the whole file.

use super::relay::Relay;
use crate::secrets::Scrubber;
use flowgraph::capability::{
    CallContext, Code, CodeRequest, Connection, Http, HttpRequest, HttpResponse, Model, ModelReply,
    ModelRequest, Outage, SlotWait, ToolCall, ToolContract, Tools, async_trait,
};
use flowgraph::{Failure, Text, Value};
use std::sync::Arc;

pub(super) struct Scrubbed<T: ?Sized> {
    pub(super) inner: Arc<T>,
    pub(super) scrubber: Scrubber,
}

impl<T: ?Sized> Scrubbed<T> {
    fn context(&self, context: &CallContext) -> CallContext {
        let (outer, scrubber) = (context.clone(), self.scrubber.clone());
        context.clone().with_progress(move |data| outer.progress(scrubber.value(data)))
    }

    fn failures<R>(&self, result: Result<R, Failure>) -> Result<R, Failure> {
        result.map_err(|failure| self.scrubber.failure(failure))
    }
}

#[async_trait]
impl<T: Http + ?Sized> Http for Scrubbed<T> {
    async fn send(
        &self,
        request: HttpRequest,
        context: &CallContext,
    ) -> Result<HttpResponse, Failure> {
        let response = self.failures(self.inner.send(request, &self.context(context)).await)?;
        Ok(self.scrubber.members(response.as_object()).into())
    }

    fn connections(&self) -> Vec<Connection> {
        self.inner.connections()
    }

    fn slot(&self, request: &HttpRequest) -> Option<SlotWait> {
        self.inner.slot(request)
    }

    fn named_hosts_only(&self, origins: &[Text]) -> Option<Arc<dyn Http>> {
        let inner = self.inner.named_hosts_only(origins)?;
        Some(Arc::new(Scrubbed { inner, scrubber: self.scrubber.clone() }))
    }
}

#[async_trait]
impl<T: Tools + ?Sized> Tools for Scrubbed<T> {
    fn contracts(&self) -> Vec<ToolContract> {
        let contracts = self.inner.contracts();
        contracts
            .iter()
            .map(|contract| self.scrubber.members(contract.as_object()).into())
            .collect()
    }

    fn connections(&self) -> Vec<Connection> {
        self.inner.connections()
    }

    fn default_connection(&self, tool: &str) -> Option<Text> {
        self.inner.default_connection(tool)
    }

    fn awaits_runs(&self, tool: &str) -> bool {
        self.inner.awaits_runs(tool)
    }

    fn revision(&self) -> Option<u64> {
        self.inner.revision()
    }

    fn outages(&self) -> Vec<Outage> {
        let scrub =
            |it: &Outage| Outage::new(it.toolkit(), self.scrubber.failure(it.failure().clone()));
        self.inner.outages().iter().map(scrub).collect()
    }

    async fn look_for(&self, name: &str) {
        self.inner.look_for(name).await;
    }

    fn slot(&self, tool: &str) -> Option<SlotWait> {
        self.inner.slot(tool)
    }

    async fn invoke(&self, call: ToolCall, context: &CallContext) -> Result<Value, Failure> {
        let result = self.failures(self.inner.invoke(call, &self.context(context)).await)?;
        Ok(self.scrubber.value(result))
    }
}

#[async_trait]
impl<T: Code + ?Sized> Code for Scrubbed<T> {
    fn supports(&self, language: &str) -> bool {
        self.inner.supports(language)
    }

    fn check_syntax(&self, language: &str, source: &str) -> Result<(), Failure> {
        self.failures(self.inner.check_syntax(language, source))
    }

    fn slot(&self, request: &CodeRequest) -> Option<SlotWait> {
        self.inner.slot(request)
    }

    async fn run(&self, request: CodeRequest, context: &CallContext) -> Result<Value, Failure> {
        let result = self.failures(self.inner.run(request, &self.context(context)).await)?;
        Ok(self.scrubber.value(result))
    }
}

#[async_trait]
impl<T: Model + ?Sized> Model for Scrubbed<T> {
    async fn complete(
        &self,
        request: ModelRequest,
        context: &CallContext,
    ) -> Result<ModelReply, Failure> {
        let mut clean = self.scrubber.members(request.as_object());
        // A local server's stand-in for a key is often the provider's name.
        clean.extend(request.model().map(|model| ("model", model)));

        let relay = Arc::new(Relay::new(&self.scrubber, context));
        let sink = relay.clone();
        let context = context.clone().with_progress(move |data| sink.pass(data));
        // After a failure, what is held back may be the start of a secret that was cut off.
        let reply = self.failures(self.inner.complete(clean.into(), &context).await)?;
        relay.finish();
        let clean = ModelReply::from(self.scrubber.members(reply.as_object()));
        Ok(reply.model().into_iter().fold(clean, ModelReply::with_model))
    }

    fn slot(&self, request: &ModelRequest) -> Option<SlotWait> {
        self.inner.slot(request)
    }

    fn default_model(&self) -> Option<Text> {
        self.inner.default_model()
    }

    fn check(&self, model: Option<&str>) -> Result<(), Failure> {
        self.failures(self.inner.check(model))
    }
}
