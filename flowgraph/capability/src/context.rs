use crate::{Artifacts, RunContext, Scope, Slot};
use flowgraph_value::{Text, Value, object};
use futures_channel::oneshot;
use futures_util::FutureExt;
use futures_util::future::Shared;
use std::sync::Arc;

/// Says in words how a value misses a JSON Schema, if it does.
type SchemaCheck = fn(schema: &Value, value: &Value) -> Option<String>;

/// What every call of a capability is given. Clone it to take it into a task of your own.
#[derive(Clone)]
pub struct CallContext {
    key: Text,
    run: Text,
    flow: Text,
    node: Text,
    run_context: RunContext,
    attempt: usize,
    repeatable: bool,
    read: bool,
    slot: Option<Slot>,
    pub(crate) artifacts: Option<Arc<dyn Artifacts>>,
    pub(crate) schema_check: Option<SchemaCheck>,
    cancellation: Option<Shared<oneshot::Receiver<()>>>,
    progress: Option<Arc<dyn Fn(Value) + Send + Sync>>,
}

/// Cancels a call when it is dropped, unless the call has finished.
#[derive(Debug)]
pub struct Canceller(oneshot::Sender<()>);

impl Canceller {
    /// Marks the call as finished, so that it is never cancelled.
    #[inline]
    pub fn finish(self) {
        self.0.send(()).unwrap_or_default();
    }
}

impl CallContext {
    /// A context with only an idempotency key, as a test of a capability needs one.
    pub fn new(idempotency_key: impl Into<Text>) -> Self {
        let none = Text::default();
        Self {
            key: idempotency_key.into(),
            run: none.clone(),
            flow: none.clone(),
            node: none,
            run_context: RunContext::default(),
            attempt: 1,
            repeatable: false,
            read: false,
            slot: None,
            artifacts: None,
            schema_check: None,
            cancellation: None,
            progress: None,
        }
    }

    /// Says where the call comes from.
    #[must_use]
    pub fn with_origin(
        self,
        run: impl Into<Text>,
        flow: impl Into<Text>,
        node: impl Into<Text>,
    ) -> Self {
        Self { run: run.into(), flow: flow.into(), node: node.into(), ..self }
    }

    /// Sets [`Self::scope`], [`Self::started_by`] and [`Self::metadata`].
    #[must_use]
    #[inline]
    pub fn with_run_context(self, run_context: impl Into<RunContext>) -> Self {
        Self { run_context: run_context.into(), ..self }
    }

    /// Sets [`Self::attempt`].
    #[must_use]
    #[inline]
    pub fn with_attempt(self, attempt: usize) -> Self {
        Self { attempt, ..self }
    }

    /// Sets [`Self::is_repeatable`].
    #[must_use]
    #[inline]
    pub fn with_repeatable(self, repeatable: bool) -> Self {
        Self { repeatable, ..self }
    }

    /// Sets [`Self::is_read`].
    #[must_use]
    #[inline]
    pub fn with_read(self, read: bool) -> Self {
        Self { read, ..self }
    }

    /// Sets [`Self::slot`].
    #[must_use]
    #[inline]
    pub fn with_slot(self, slot: Option<Slot>) -> Self {
        Self { slot, ..self }
    }

    /// Says where [`Self::save_artifact`] keeps bytes, for all scopes.
    #[must_use]
    #[inline]
    pub fn with_artifacts(self, artifacts: Option<Arc<dyn Artifacts>>) -> Self {
        Self { artifacts, ..self }
    }

    /// Lends a [`Tool`](crate::Tool) the engine's checker of schemas, with which it says what is
    /// wrong with its arguments. `check` takes the schema and the value, and must quote no value.
    #[must_use]
    #[inline]
    pub fn with_schema_check(self, check: SchemaCheck) -> Self {
        Self { schema_check: Some(check), ..self }
    }

    /// Says where [`Self::progress`] goes.
    #[must_use]
    pub fn with_progress(self, sink: impl Fn(Value) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(sink)), ..self }
    }

    /// Ties the call to a [`Canceller`].
    pub fn cancellable(self) -> (Self, Canceller) {
        let (sender, receiver) = oneshot::channel();
        (Self { cancellation: Some(receiver.shared()), ..self }, Canceller(sender))
    }

    /// The run's id and the call's address: the same on each attempt, and for no other call of any scope.
    #[inline]
    pub fn idempotency_key(&self) -> &str {
        &self.key
    }

    /// The id of the run.
    #[inline]
    pub fn run_id(&self) -> &str {
        &self.run
    }

    /// The id of the flow, or else its name. In a call of memory or for dedup keys, it is the
    /// identity that those belong to.
    #[inline]
    pub fn flow(&self) -> &str {
        &self.flow
    }

    /// The id of the node that calls.
    #[inline]
    pub fn node(&self) -> &str {
        &self.node
    }

    /// The scope that the run belongs to.
    pub fn scope(&self) -> &Scope {
        self.run_context.scope()
    }

    /// Who started the run, if the host has said.
    pub fn started_by(&self) -> Option<&str> {
        self.run_context.started_by()
    }

    /// What the host has stored with the run, or null.
    pub fn metadata(&self) -> &Value {
        self.run_context.metadata()
    }

    /// Those three together.
    #[inline]
    pub fn run_context(&self) -> &RunContext {
        &self.run_context
    }

    /// Which attempt this is, from 1.
    #[inline]
    pub fn attempt(&self) -> usize {
        self.attempt
    }

    /// Whether the call is a read or idempotent. If not, an error that leaves its outcome unknown
    /// must not be marked retryable.
    #[inline]
    pub fn is_repeatable(&self) -> bool {
        self.repeatable
    }

    /// Whether the run takes the call for a read, and so has asked for no approval of a write. A
    /// tool that has become a write since the run began must refuse it.
    #[inline]
    pub fn is_read(&self) -> bool {
        self.read
    }

    /// The slot that this capability or layer has given for the call. With `None`, the caller has
    /// not asked for one, and a capability must wait for its own.
    #[inline]
    pub fn slot(&self) -> Option<&Slot> {
        self.slot.as_ref()
    }

    /// Streams something to those who watch the run. It is not recorded.
    pub fn progress(&self, data: impl Into<Value>) {
        if let Some(sink) = &self.progress {
            sink(data.into());
        }
    }

    /// Streams the next piece of a model's answer. It is the progress `{text}`, and a run's `Text` event.
    pub fn stream_text(&self, piece: &str) {
        self.progress(object! {"text" => piece});
    }

    /// Streams the next piece of a model's reasoning. It is the progress `{thinking}`, and a run's
    /// `Thinking` event.
    pub fn stream_thinking(&self, piece: &str) {
        self.progress(object! {"thinking" => piece});
    }

    /// Whether the call has been cancelled or has timed out.
    pub fn is_cancelled(&self) -> bool {
        self.cancelled().now_or_never().is_some()
    }

    /// Resolves when the call is cancelled or times out. The engine then drops the call's future,
    /// so only work that was handed to another task or thread needs to watch this.
    pub async fn cancelled(&self) {
        if let Some(cancellation) = self.cancellation.clone()
            && cancellation.await.is_err()
        {
            return;
        }
        std::future::pending().await
    }
}

impl std::fmt::Debug for CallContext {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("CallContext");
        fields.field("key", &self.key).field("attempt", &self.attempt).finish_non_exhaustive()
    }
}
