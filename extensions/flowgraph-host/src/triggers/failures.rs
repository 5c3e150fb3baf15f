//! Starting the flows with a trigger `on: failure`.
//!
//! The commit in which a run goes wrong leaves a reminder, and the runs that this starts have its key
//! as their cause. So each incident is told once, whichever processes see it or die.

use super::dispatcher::{Dispatcher, EnabledFlow};
use super::start::{ALERT, Start};
use crate::base::{FlowsError, optional};
use crate::flows::FlowMetadata;
use crate::runs::if_supported;
use flowgraph::capability::{Answer, Request, RequestKind};
use flowgraph::trigger::{Incident, On, Trigger};
use flowgraph::{Text, Timestamp, Value, value};
use flowgraph_store::{Reminder, Retention, RunSummary, SavedFlow, StoredRequest, Topic};

const LONGEST_MESSAGE: usize = 4000;

/// Where a run went wrong, and how.
struct Fault {
    node: Text,
    code: Text,
    message: Text,
}

impl Fault {
    fn of_request(request: &Request) -> Self {
        let error = &request.subject()["error"];
        let (code, message) = match request.kind() {
            RequestKind::Retry => (error["code"].as_str(), error["message"].as_str()),
            _ => (None, None),
        };
        Self {
            node: request.node().into(),
            code: code.unwrap_or(request.kind().as_str()).into(),
            message: message.unwrap_or(request.message()).into(),
        }
    }

    fn item(&self, incident: Incident, run: &RunSummary, reminder: &Reminder) -> Value {
        let message = &self.message[..self.message.floor_char_boundary(LONGEST_MESSAGE)];
        value!({
            "type": incident.as_str(), "run_id": run.id, "flow": run.flow,
            "flow_version": run.flow_version, "node": self.node,
            "error": {"code": self.code, "message": message},
            "request_id": (!reminder.request.is_empty()).then_some(&reminder.request),
            "at": reminder.at.to_string(),
        })
    }
}

/// The triggers `on: failure` that were listening at this time.
fn listeners(enabled: &[EnabledFlow], at: Timestamp) -> Vec<(&SavedFlow, &Trigger)> {
    let mut listeners = Vec::new();
    for it in enabled {
        let since = || FlowMetadata::of(&it.flow).listening_since.unwrap_or(it.flow.updated);
        let triggers = it.triggers.iter().filter(|trigger| trigger.on() == On::Failure);
        listeners.extend(triggers.filter(|_| since() <= at).map(|own| (&it.flow, own)));
    }
    listeners
}

impl Dispatcher {
    pub(super) async fn tell_of_failures(&self) -> Result<(), FlowsError> {
        let see_to = |reminder: Reminder| async move { self.tell(&reminder).await.map(|()| None) };
        self.runner.see_to(Topic::Failures, 1, see_to).await.map(drop)
    }

    /// The retention, less the runs whose incidents have yet to be told.
    pub(crate) async fn sparing_untold(
        &self,
        retention: &Retention,
    ) -> Result<Retention, FlowsError> {
        self.tell_of_failures().await?;
        let any_time = Timestamp::from_micros(i64::MAX);
        let untold = self.library().runs.reminders(Topic::Failures, any_time, usize::MAX).await;
        let oldest = if_supported(untold)?.into_iter().flatten().map(|it| it.at).min();
        let mut retention = retention.clone();
        retention.runs = retention.runs.map(|time| time.min(oldest.unwrap_or(time)));
        Ok(retention)
    }

    /// Tells of a run that is due and cannot be resumed. No reminder is stored: each further try to
    /// resume it comes here with the same key, until the run has gone on.
    pub(super) async fn tell_of_stuck(
        &self,
        run: &str,
        error: &FlowsError,
    ) -> Result<(), FlowsError> {
        let Some(run) = optional(self.library().runs.run(run).await)? else { return Ok(()) };
        let mut reminder =
            Reminder::new(Topic::Failures, format!("stuck {} {}", run.records, run.id));
        reminder.at = self.library().now();
        let fault = Fault {
            node: Text::default(),
            code: error.code().into(),
            message: error.to_string().into(),
        };
        let enabled = self.enabled().await?;
        let listeners = listeners(&enabled, reminder.at);
        self.alert(listeners, Incident::Stuck, &run, &reminder, std::future::ready(Ok(fault))).await
    }

    async fn tell(&self, reminder: &Reminder) -> Result<(), FlowsError> {
        let (enabled, runs) = (self.enabled().await?, &self.library().runs);
        let listeners = listeners(&enabled, reminder.at);
        if listeners.is_empty() {
            return Ok(());
        }
        let Some(run) = optional(runs.run(&reminder.run).await)? else { return Ok(()) };
        let request = match reminder.error_code {
            Some(_) => None,
            None => match runs.request(&run.id, &reminder.request).await? {
                // The call's own completion has settled the doubt.
                StoredRequest { answer: Some(Value::Object(answer)), .. }
                    if Answer::from(answer.clone()).is_completion() =>
                {
                    return Ok(());
                }
                stored => Some(stored.request),
            },
        };
        let incident = match request.as_ref().map(Request::kind) {
            None => Incident::Failed,
            Some(RequestKind::Retry) => Incident::Parked,
            Some(_) => Incident::OutcomeUnknown,
        };
        let fault = async {
            match &request {
                Some(request) => Ok(Fault::of_request(request)),
                None => self.fault_of_failure(reminder).await,
            }
        };
        self.alert(listeners, incident, &run, reminder, fault).await
    }

    /// The fault is read only if a listener wants the incident.
    async fn alert(
        &self,
        mut listeners: Vec<(&SavedFlow, &Trigger)>,
        incident: Incident,
        run: &RunSummary,
        reminder: &Reminder,
        fault: impl Future<Output = Result<Fault, FlowsError>>,
    ) -> Result<(), FlowsError> {
        listeners.retain(|(_, trigger)| trigger.is_told_of(incident, &run.flow));
        if listeners.is_empty() || self.is_alert(run).await? {
            return Ok(());
        }
        // A run that is made again under the id of a deleted one has another start.
        let cause = value!([reminder.key, run.started]);
        let item = fault.await?.item(incident, run, reminder);
        let mut result = Ok(());
        for (flow, trigger) in listeners {
            result = result.and(self.start_alert(flow, trigger, cause.clone(), item.clone()).await);
        }
        result
    }

    /// Whether a trigger `on: failure` has started the run, or its flow has no other.
    async fn is_alert(&self, run: &RunSummary) -> Result<bool, FlowsError> {
        let flow = optional(self.library().saved.flow(&run.flow).await)?;
        let triggers = flow.iter().flat_map(|it| self.library().triggers_of(&it.graph));
        let ons: Vec<_> = triggers.map(|it| it.on()).collect();
        let only_alerts = !ons.is_empty() && ons.iter().all(|on| *on == On::Failure);
        Ok(run.id.starts_with(ALERT) || only_alerts)
    }

    /// A run whose error cannot be read is told of all the same, by its code.
    async fn fault_of_failure(&self, reminder: &Reminder) -> Result<Fault, FlowsError> {
        let code = reminder.error_code.clone().unwrap_or_default();
        let message =
            match self.library().engine.outcome(&reminder.run).await.map_err(FlowsError::from) {
                Ok(outcome) => match outcome.error().filter(|error| code == error.code()) {
                    Some(error) => {
                        return Ok(Fault {
                            node: error.node().into(),
                            code,
                            message: error.message().into(),
                        });
                    }
                    None => "the run has been resumed since; its history has the error".into(),
                },
                Err(error) if error.is_store_outage() => return Err(error),
                Err(error) => format!("the run's error cannot be read: {error}").into(),
            };
        Ok(Fault { node: Text::default(), code, message })
    }

    async fn start_alert(
        &self,
        flow: &SavedFlow,
        trigger: &Trigger,
        cause: Value,
        item: Value,
    ) -> Result<(), FlowsError> {
        if !self.is_still_enabled(flow).await? {
            return Ok(());
        }
        let start = Start { may_queue: true, ..Start::unattended(flow, trigger, cause, item) };
        let run = self.run_id_of(&start);
        match self.admit(run.clone(), start.clone(), &Value::Null).await {
            Err(error) if !error.is_store_outage() => {
                tracing::warn!(flow = flow.id.as_str(), "an alert has to wait: {error}");
                self.park(run, &start).await.map(drop)
            }
            started => started.map(drop),
        }
    }
}
