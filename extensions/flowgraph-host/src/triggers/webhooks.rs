//! From a delivery to a run, and to the answer for its sender.

use super::delivery::Delivery;
use super::dispatcher::{Dispatcher, ToolWait};
use super::senders::{LARGEST_GITHUB_BODY, Sender, acknowledgement};
use super::slack_command;
use super::start::{Start, Started};
use super::verifiers::built_in;
use super::withheld::Withheld;
use crate::base::{FlowsError, optional};
use flowgraph::trigger::{Auth, On, Trigger};
use flowgraph::{Text, Value, value};
use flowgraph_exec::{Events, StartError};
use flowgraph_store::SavedFlow;
use futures::future::{Either, select};
use futures_timer::Delay;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

const OUTAGE_PAUSE: Duration = Duration::from_millis(200);

/// What has come of a delivery.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Delivered {
    /// Its run, which the store has, unless the delivery waits for its turn under the trigger's
    /// `control`, or is GitHub's or Slack's and waits for a toolkit that is down. GitHub's `ping` and Slack's checks start none.
    pub run: Option<Text>,
    /// Whether an earlier delivery with its key has started that run.
    pub is_duplicate: bool,
    /// `{status, headers, body}`, if a `respond` node has answered in time. There is always one
    /// for Slack, and for a check.
    pub response: Option<Value>,
}

impl Delivered {
    fn without_run(response: Value) -> Self {
        Self { run: None, is_duplicate: false, response: Some(response) }
    }
}

/// A store that is away is told apart, since a try a moment later may succeed.
fn refusal(flow: &str, error: FlowsError) -> FlowsError {
    if error.is_store_outage() { error } else { unavailable(flow, error) }
}

fn unavailable(flow: &str, reason: impl std::fmt::Display) -> FlowsError {
    tracing::warn!(flow, "a delivery was refused: {reason}");
    FlowsError::Unavailable
}

/// What a repeat of this delivery has too: the trigger's `key`, or else one that the sender gives.
fn delivery_key(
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
    let is_given = |key: &Value| !key.is_null() && *key != "";
    Ok([own, delivery.get("idempotency-key").into(), senders.into()].into_iter().find(is_given))
}

/// The answer to a request with which the sender only tries the URL out.
fn answer_to_check(sender: Option<Sender>, delivery: &Delivery, item: &Value) -> Option<Value> {
    match sender? {
        Sender::Github if delivery.get("x-github-event") == Some("ping") => Some(acknowledgement()),
        Sender::Slack if item["type"] == "url_verification" => {
            Some(value!({"status": 200, "headers": {}, "body": {"challenge": item["challenge"]}}))
        }
        _ => None,
    }
}

impl Dispatcher {
    async fn webhook(
        &self,
        flow: &str,
        delivery: &Delivery,
    ) -> Result<(SavedFlow, Trigger), FlowsError> {
        let missing = FlowsError::no_webhook;
        let flow = optional(self.library().saved.flow(flow).await)?;
        let flow = flow.filter(|flow| flow.enabled).ok_or_else(missing)?;
        let is_meant = |it: &Trigger| {
            it.on() == On::Webhook && delivery.trigger.as_ref().is_none_or(|id| id == it.id())
        };
        let trigger = self.library().triggers_of(&flow.graph).find(is_meant).ok_or_else(missing)?;
        Ok((flow, trigger))
    }

    pub(crate) async fn largest_body(&self, flow: &str, head: &Delivery) -> Option<usize> {
        head.get("x-hub-signature-256")?;
        let (_, trigger) = self.webhook(flow, head).await.ok()?;
        (trigger.auth() == Auth::Github).then_some(LARGEST_GITHUB_BODY)
    }

    pub(crate) async fn deliver(
        &self,
        flow: &str,
        delivery: &Delivery,
    ) -> Result<Delivered, FlowsError> {
        // GitHub sends nothing again, and its id makes it safe to try again for it.
        let is_githubs = delivery.get("x-github-delivery").is_some_and(|id| !id.is_empty());
        loop {
            match self.try_delivery(flow, delivery).await {
                Err(error) if error.is_store_outage() => {
                    if !is_githubs || Instant::now() >= delivery.deadline(Sender::Github) {
                        return Err(unavailable(flow, error));
                    }
                    Delay::new(OUTAGE_PAUSE).await;
                }
                result => return result,
            }
        }
    }

    async fn try_delivery(&self, flow: &str, delivery: &Delivery) -> Result<Delivered, FlowsError> {
        let (flow, trigger) = self.webhook(flow, delivery).await?;
        let sender = Sender::of(trigger.auth());
        if sender == Some(Sender::Slack) && delivery.is_certificate_check() {
            return Ok(Delivered::without_run(acknowledgement()));
        }
        let secret = self.secret_of(&flow.id, &trigger)?;
        let proofs = self.verify(&flow.id, &trigger, delivery, secret.unwrap_or_default())?;
        let bundle =
            self.library().bundle_of(&flow).await.map_err(|error| refusal(&flow.id, error))?;
        let (item, request) =
            delivery.for_run(&trigger, &Withheld::new(&bundle, secret, proofs))?;
        if let Some(response) = answer_to_check(sender, delivery, &item) {
            return Ok(Delivered::without_run(response));
        }
        let whole_request = delivery.whole_request()?;
        let mut watch = bundle.nodes_of_kind("respond").next().is_some();
        let start = Start {
            flow: &flow,
            bundle: Some(bundle),
            trigger: &trigger,
            cause: delivery_key(&trigger, delivery, &item, &whole_request)?,
            item: item.clone(),
            request,
            watch,
            // GitHub sends nothing again, and Slack only events.
            may_queue: sender.is_some(),
            tool_wait: sender.map_or(ToolWait::Fully, |it| ToolWait::Until(delivery.deadline(it))),
        };
        let may_repeat = start.cause.is_some();
        let run = self.run_id_of(&start);
        let started = match self.admit(run.clone(), start.clone(), &whole_request).await {
            Err(FlowsError::Outage(cause)) if sender.is_some() => {
                tracing::warn!(flow = flow.id.as_str(), "a delivery has to wait: {cause}");
                watch = false;
                self.park(run, &start).await
            }
            started => started,
        };
        let Started { run, is_duplicate, events, .. } = started.map_err(|error| match error {
            FlowsError::Busy(_) => error,
            FlowsError::Start(StartError::InvalidInput(_)) if error.code() != "missing_input" => {
                error
            }
            other if may_repeat => refusal(&flow.id, other),
            other => unavailable(&flow.id, other),
        })?;
        let mut response = None;
        if watch {
            let patience = delivery.patience(sender);
            response = self.response_within(patience, &run, events, sender, &item).await?;
        }
        if sender == Some(Sender::Slack) {
            response.get_or_insert_with(acknowledgement);
        }
        Ok(Delivered { run: Some(run), is_duplicate, response })
    }

    async fn response_within(
        &self,
        patience: Duration,
        run: &Text,
        events: Option<Events>,
        sender: Option<Sender>,
        item: &Value,
    ) -> Result<Option<Value>, FlowsError> {
        let is_slack = sender == Some(Sender::Slack);
        let (dispatcher, id) = (self.clone(), run.clone());
        let answer = Box::pin(async move { dispatcher.response(&id, events).await });
        match select(answer, Delay::new(patience)).await {
            // No person would see the error, and Slack stops an app's events if most of them fail.
            Either::Left((Err(_), _)) if is_slack && item["type"] == "event_callback" => Ok(None),
            Either::Left((given, _)) => given,
            Either::Right(((), answer)) => {
                if is_slack && let Some(url) = slack_command::response_url(item) {
                    self.answer_command_later(run.clone(), url, answer);
                }
                Ok(None)
            }
        }
    }

    /// Refuses a sender that the trigger's `auth` does not let in. Gives the headers of the proof.
    fn verify(
        &self,
        flow: &str,
        trigger: &Trigger,
        delivery: &Delivery,
        secret: &str,
    ) -> Result<&[&str], FlowsError> {
        if trigger.auth() == Auth::None {
            return Ok(&[]);
        }
        let (library, name) = (self.library(), trigger.auth_name());
        let verifier = library.engine.triggers().verifier(name).or(built_in(trigger.auth()));
        let Some(verifier) = verifier else {
            return Err(unavailable(flow, format_args!("this host has no verifier `{name}`")));
        };
        let check = || {
            delivery.passes(verifier, secret, library.now()).then(|| verifier.credential_headers())
        };
        match catch_unwind(AssertUnwindSafe(check)) {
            Ok(proofs) => proofs.ok_or(FlowsError::Unauthorized),
            // What the panic says may hold the secret.
            Err(_) => Err(unavailable(flow, format_args!("the verifier `{name}` panicked"))),
        }
    }

    fn secret_of(&self, flow: &str, trigger: &Trigger) -> Result<Option<&str>, FlowsError> {
        let Some(name) = trigger.connection() else { return Ok(None) };
        match self.webhook_secret(name) {
            Some(secret) => Ok(Some(secret)),
            None => Err(unavailable(
                flow,
                format_args!("the webhook connection `{name}` is not set up"),
            )),
        }
    }
}
