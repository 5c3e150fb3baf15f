//! Triggers that a plugin brings, such as the consumer of a queue.

use crate::capability::async_trait;
use crate::{Failure, Object, Scope, Text, Value, value};
use std::sync::Arc;

/// Starts the runs of each trigger that names it in `source`.
#[async_trait]
#[auto_impl::auto_impl(Arc)]
pub trait TriggerSource: Send + Sync {
    /// The JSON Schema of a trigger's `options`. Its `description` tells authors what the source
    /// does, and what its items are.
    fn options_schema(&self) -> Value;

    /// Delivers the messages of one trigger, until the feed has [stopped](Feed::stopped). If it
    /// returns or panics before that, it is started again after a pause.
    async fn run(&self, feed: Arc<dyn Feed>) -> Result<(), Failure>;
}

/// The way from a running source into one trigger of one flow. The host implements it, and so can
/// the test of a source.
#[async_trait]
pub trait Feed: Send + Sync {
    /// The trigger's `options`, which fit the source's schema.
    fn options(&self) -> &Value;

    /// The scope of the flow. A source that serves tenants must keep each to what is its own.
    fn scope(&self) -> &Scope;

    /// The id of the flow.
    fn flow(&self) -> &str;

    /// The id of the trigger node.
    fn trigger(&self) -> &str;

    /// Waits until the message is stored durably, and so may be acknowledged. That takes as long as
    /// the host has no room for a run, or lacks its store or a toolkit.
    async fn deliver(&self, message: SourceMessage) -> Result<Accepted, Refused>;

    /// Ends when the flow is disabled, changed or deleted, or the host stops. The source then has
    /// two seconds to return, after which its future is dropped.
    async fn stopped(&self);
}

/// What a source delivers.
#[derive(Clone, Debug)]
pub struct SourceMessage {
    id: Text,
    item: Value,
    attributes: Object,
}

impl SourceMessage {
    /// A message whose run starts with `item`. Messages with one id start one run of a trigger, so
    /// the id must tell it from those of every queue that the source can read.
    pub fn new(id: impl Into<Text>, item: impl Into<Value>) -> Self {
        Self { id: id.into(), item: item.into(), attributes: Object::new() }
    }

    /// Adds to `run.request.attributes`. The run's journal holds them, so keep secrets out.
    #[must_use]
    pub fn with_attribute(self, name: impl Into<Text>, value: impl Into<Value>) -> Self {
        Self { attributes: self.attributes.with(name.into(), value.into()), ..self }
    }

    /// What a redelivery has too.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The starting item.
    pub fn item(&self) -> &Value {
        &self.item
    }

    /// `{id, attributes}`, which the run reads as `run.request`.
    pub fn request(&self) -> Value {
        value!({"id": self.id, "attributes": self.attributes})
    }
}

/// The store has a message: as a run, or as a start that waits its turn under `control`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Accepted {
    run: Text,
    is_duplicate: bool,
}

impl Accepted {
    /// For an implementation of [`Feed`].
    pub fn new(run: impl Into<Text>, is_duplicate: bool) -> Self {
        Self { run: run.into(), is_duplicate }
    }

    /// The id that its run has, or will have.
    pub fn run_id(&self) -> &str {
        &self.run
    }

    /// Whether an earlier message with its id or key has started that run.
    pub fn is_duplicate(&self) -> bool {
        self.is_duplicate
    }
}

/// Why a message must not be acknowledged.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refused {
    /// The trigger will never take it. The failure says why, and can hold the message's data.
    #[error("the trigger cannot take a message (`{}`); set it aside, or change the flow", .0.code())]
    Unfit(Failure),
    /// The feed has stopped.
    #[error("the feed has stopped; leave the message in its queue, and return")]
    Stopped,
}

impl From<Refused> for Failure {
    fn from(refused: Refused) -> Self {
        let code = match refused {
            Refused::Unfit(_) => "unfit_message",
            Refused::Stopped => "stopped",
        };
        Self::new(code, refused.to_string())
    }
}
