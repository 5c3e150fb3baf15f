//! From a delivery to a run, and to the answer for its sender.

use super::Delivery;
use super::start::{Start, Started};
use crate::{Flows, FlowsError};
use flowgraph::trigger::{Auth, On, Trigger};
use flowgraph::{Text, Value, value};
use flowgraph_exec::{Event, Events, StartError};
use flowgraph_store::RunStatus;
use futures::StreamExt;
use futures::future::{Either, select};
use futures_timer::Delay;
use std::pin::pin;
use std::time::Duration;

/// What has come of a delivery.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Delivered {
    /// Its run, which the store has. Slack's check of the URL starts none.
    pub run: Option<Text>,
    /// Whether an earlier delivery with its key has started that run.
    pub is_duplicate: bool,
    /// `{status, headers, body}`, if a `respond` node has answered in time.
    pub response: Option<Value>,
}

fn unavailable(flow: &str, reason: impl std::fmt::Display) -> FlowsError {
    tracing::warn!(flow, "a delivery was refused: {reason}");
    FlowsError::Unavailable
}

impl Flows {
    /// Starts a run of an enabled flow from its webhook, unless a delivery with the same key has.
    /// If the flow has a `respond` node and the run fails first, the error is [`FlowsError::RunFailed`].
    pub async fn deliver(&self, flow: &str, delivery: &Delivery) -> Result<Delivered, FlowsError> {
        let patience = delivery.respond_within;
        let missing =
            || FlowsError::NotFound("enabled flow with this id and a trigger `on: webhook`".into());
        let flow = self.store.flow(flow).await.map(Some).or_else(crate::entries::absent)?;
        let flow = flow.filter(|flow| flow.enabled).ok_or_else(missing)?;
        let is_meant = |it: &Trigger| {
            it.on() == On::Webhook && delivery.trigger.as_ref().is_none_or(|id| id == it.id())
        };
        let trigger = flow.graph.triggers().find(is_meant).ok_or_else(missing)?;
        let secret = trigger.connection().map(|name| {
            let lacking = || {
                unavailable(&flow.id, format_args!("the webhook connection `{name}` is not set up"))
            };
            self.secrets.get(name).map(Text::as_str).ok_or_else(lacking)
        });
        let secret = secret.transpose()?;
        if !delivery.is_authentic(trigger.auth(), secret.unwrap_or_default(), self.now()) {
            return Err(FlowsError::Unauthorized);
        }
        let (mut item, [whole, request]) = (delivery.item()?, delivery.requests(secret));
        if let (Auth::Slack, Value::Object(members)) = (trigger.auth(), &mut item) {
            // Slack's old verification token.
            members.remove("token");
            if members["type"] == "url_verification" {
                let response = value!({"status": 200, "headers": {}, "body": {"challenge": members["challenge"]}});
                return Ok(Delivered { run: None, is_duplicate: false, response: Some(response) });
            }
        }
        let cause = self.key(&trigger, delivery, &item, &whole)?;
        let bundle = self.bundle_of(&flow).await.map_err(|error| unavailable(&flow.id, error))?;
        let watch = bundle.nodes_of_kind("respond").next().is_some();
        let bundle = Some(bundle);
        let start =
            Start { flow: &flow, bundle, trigger: trigger.id(), cause, item, request, watch };
        let Started { run, new } = self.start_once(start).await.map_err(|error| match error {
            FlowsError::Busy(_) => error,
            FlowsError::Start(StartError::InvalidInput(_)) if error.code() != "missing_input" => {
                error
            }
            other => unavailable(&flow.id, other),
        })?;
        let (is_duplicate, events) = (new.is_none(), new.and_then(|(_, events)| events));
        let response = match watch {
            true => match select(pin!(self.response(&run, events)), Delay::new(patience)).await {
                Either::Left((response, _)) => response?,
                Either::Right(_) => None,
            },
            false => None,
        };
        Ok(Delivered { run: Some(run), is_duplicate, response })
    }

    fn key(
        &self,
        trigger: &Trigger,
        delivery: &Delivery,
        item: &Value,
        request: &Value,
    ) -> Result<Option<Value>, FlowsError> {
        let own = trigger.key(item, request, &flowgraph::Limits::default());
        let own = own.map_err(|failure| FlowsError::Start(StartError::InvalidInput(failure)))?;
        let senders = match trigger.auth() {
            Auth::Github => delivery.get("x-github-delivery"),
            Auth::Slack => item["event_id"].as_str(),
            _ => None,
        };
        let given = |key: &Value| !key.is_null() && *key != "";
        Ok([own, delivery.get("idempotency-key").into(), senders.into()].into_iter().find(given))
    }

    /// The run may be another delivery's, or go on elsewhere after a wait, so the store has the last word.
    async fn response(
        &self,
        run: &Text,
        mut events: Option<Events>,
    ) -> Result<Option<Value>, FlowsError> {
        while let Some(stream) = &mut events
            && let Some(event) = stream.next().await
        {
            if let Event::Responded { response, .. } = event {
                return Ok(Some(response));
            }
        }
        let mut records_read = 0;
        loop {
            // The run is stored, so a store that fails now is no reason to send it again.
            let Ok(summary) = self.run_summary(run).await else { return Ok(None) };
            if summary.records != records_read
                && let Ok(history) = self.history(run).await
                && let Some(response) = history.outcome().response()
            {
                return Ok(Some(response.clone()));
            }
            records_read = summary.records;
            if matches!(summary.status, RunStatus::Failed | RunStatus::Cancelled) {
                return Err(FlowsError::RunFailed(run.clone()));
            } else if summary.status.has_ended() || self.is_suspended() {
                return Ok(None);
            }
            let pause = if summary.status == RunStatus::Running { 50 } else { 250 };
            Delay::new(Duration::from_millis(pause)).await;
        }
    }
}
