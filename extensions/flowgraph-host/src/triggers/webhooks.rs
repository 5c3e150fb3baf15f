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
        let watch = flow.graph.nodes().any(|node| node.kind() == "respond");
        let start = Start { flow: &flow, trigger: trigger.id(), cause, item, request, watch };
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
                Either::Left((response, _)) => response,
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
    async fn response(&self, run: &str, mut events: Option<Events>) -> Option<Value> {
        while let Some(stream) = &mut events
            && let Some(event) = stream.next().await
        {
            if let Event::Responded { response, .. } = event {
                return Some(response);
            }
        }
        let mut read = 0;
        while !self.is_suspended() {
            let summary = self.run_summary(run).await.ok()?;
            if std::mem::replace(&mut read, summary.records) != summary.records
                && let Some(response) = self.history(run).await.ok()?.outcome().response()
            {
                return Some(response.clone());
            } else if summary.status.has_ended() {
                break;
            }
            let pause = if summary.status == RunStatus::Running { 50 } else { 250 };
            Delay::new(Duration::from_millis(pause)).await;
        }
        None
    }
}
