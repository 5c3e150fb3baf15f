//! From a source's message to a run.

use super::dispatcher::{Cache, Dispatcher, ToolWait};
use super::source_status::SourceStatus;
use super::start::Start;
use super::stored_start::is_unfit;
use crate::base::{FlowsError, optional};
use flowgraph::capability::async_trait;
use flowgraph::trigger::{Accepted, Feed, Refused, SourceMessage, Trigger};
use flowgraph::{Failure, Limits, Scope, Text, Value, value};
use flowgraph_exec::StartError;
use flowgraph_store::SavedFlow;
use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::{Shared, select};
use futures_timer::Delay;
use std::sync::Arc;
use std::time::Duration;

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Ready once its sender is dropped.
pub(super) type Signal = Shared<oneshot::Receiver<()>>;

/// A trigger with a source, in one version of its flow.
pub(super) struct Subscription {
    /// The dispatcher that serves the scope, which may be that of another.
    pub(super) server: Dispatcher,
    pub(super) scope: Scope,
    /// That of the scope.
    pub(super) cache: Arc<Cache>,
    pub(super) flow: SavedFlow,
    pub(super) trigger: Trigger,
}

impl Subscription {
    pub(super) fn source_name(&self) -> &str {
        self.trigger.source().unwrap_or_default()
    }

    /// It is made for each use, since a host can stop serving a scope or change its engine.
    pub(super) fn dispatcher(&self) -> Option<Dispatcher> {
        self.server.scoped(&self.scope).ok()
    }

    pub(super) fn status_key(&self) -> (Text, Text) {
        (self.flow.id.clone(), self.trigger.id().into())
    }

    pub(super) fn note(&self, change: impl FnOnce(&mut SourceStatus)) {
        if let Some(status) = self.cache.sources.lock().get_mut(&self.status_key()) {
            change(status);
        }
    }

    /// Shows what holds the messages up, unless that is only a lack of room.
    fn note_obstacle(&self, error: Option<&FlowsError>) {
        let error = error.filter(|error| match error {
            FlowsError::Start(error) => !is_unfit(error),
            other => !matches!(other, FlowsError::Busy(_)),
        });
        let code = error.map(|error| Text::from(error.code()));
        let mut is_new = false;
        self.note(|status| {
            is_new = std::mem::replace(&mut status.blocked_by, code.clone()) != code
        });
        if let Some(error) = error.filter(|_| is_new) {
            let (flow, source) = (self.flow.id.as_str(), self.source_name());
            tracing::warn!(flow, source, "its messages have to wait: {error}");
        }
    }

    /// What a repeat of the message has too: the trigger's `key`, or else its id.
    fn cause(&self, message: &SourceMessage, request: &Value) -> Result<Value, Failure> {
        if message.id().is_empty() {
            return Err(Failure::new("invalid_input", "a message needs an id that is not empty"));
        }
        let key = self.trigger.key(message.item(), request, &Limits::default())?;
        Ok(if key.is_null() || key == "" {
            value!({"source": self.source_name(), "id": message.id()})
        } else {
            value!({"key": key})
        })
    }

    /// `None` if the flow is no longer as the source knows it.
    async fn admit(&self, message: &SourceMessage) -> Result<Option<Accepted>, FlowsError> {
        let Some(mut dispatcher) = self.dispatcher() else { return Ok(None) };
        // A source can wait with no loss, so its backlog leaves room for senders that cannot.
        dispatcher.runner.max_runs -= dispatcher.runner.max_runs / 4;
        let now = optional(dispatcher.library().saved.flow(&self.flow.id).await)?;
        if !now.is_some_and(|now| now.enabled && is_same_version(&now, &self.flow)) {
            return Ok(None);
        }
        let request = message.request();
        let cause = self.cause(message, &request).map_err(StartError::InvalidInput)?;
        let start = Start {
            request: request.clone(),
            tool_wait: ToolWait::Fully,
            ..Start::unattended(&self.flow, &self.trigger, cause, message.item().clone())
        };
        let started = dispatcher.admit(dispatcher.run_id_of(&start), start, &request).await?;
        Ok(Some(Accepted::new(started.run, started.is_duplicate)))
    }
}

pub(super) fn is_same_version(one: &SavedFlow, other: &SavedFlow) -> bool {
    one.created == other.created && one.version == other.version
}

/// The feed of one start of a source.
pub(super) struct LiveFeed {
    pub(super) subscription: Arc<Subscription>,
    pub(super) options: Value,
    pub(super) stop: Signal,
}

#[async_trait]
impl Feed for LiveFeed {
    fn options(&self) -> &Value {
        &self.options
    }

    fn scope(&self) -> &Scope {
        &self.subscription.scope
    }

    fn flow(&self) -> &str {
        &self.subscription.flow.id
    }

    fn trigger(&self) -> &str {
        self.subscription.trigger.id()
    }

    async fn deliver(&self, message: SourceMessage) -> Result<Accepted, Refused> {
        let (subscription, flow) = (&self.subscription, self.flow());
        let source = subscription.source_name();
        let mut pause = FIRST_PAUSE;
        while self.stop.clone().now_or_never().is_none() {
            let admitted = subscription.admit(&message).await;
            subscription.note_obstacle(admitted.as_ref().err());
            match admitted {
                Ok(Some(accepted)) => {
                    subscription.note(|status| status.accepted += 1);
                    return Ok(accepted);
                }
                Err(FlowsError::Start(error)) if is_unfit(&error) => {
                    let code = error.code();
                    tracing::warn!(flow, source, code, "a message does not fit its trigger");
                    subscription.note(|status| status.unfit += 1);
                    return Err(Refused::Unfit(Failure::new(code, error.to_string())));
                }
                // If the flow has changed, the next pass stops the source, which has not failed.
                Ok(None) | Err(_) => {}
            }
            select(self.stop.clone(), Delay::new(pause)).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
        Err(Refused::Stopped)
    }

    async fn stopped(&self) {
        _ = self.stop.clone().await;
    }
}
