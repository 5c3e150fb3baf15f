//! Open requests: those of runs, and the confirmations that agents wait for.

use crate::entries::{Versioned, decode};
use crate::order::{Action, PendingRun};
use crate::{Author, Flows, FlowsError, Launched, Source, StartOptions, names};
use flowgraph::capability::{Answer, Request, RequestKind};
use flowgraph::{Graph, Text, Value, value};
use flowgraph_exec::{AnswerError, Forecast};
use serde::{Deserialize, Serialize};

const PREFIX: &str = "confirmation/";
const MOST_OPEN: usize = 100;

/// Something that waits for a person.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct OpenRequest {
    /// The run's id. A run that waits to be confirmed is not among the stored runs yet.
    #[serde(rename = "run_id")]
    pub run: Text,
    /// What is asked. A confirmation is an approval with no node.
    #[serde(flatten)]
    pub request: Request,
}

impl OpenRequest {
    /// Whether an agent asks to start, resume or fork the run.
    pub fn is_confirmation(&self) -> bool {
        self.request.node().is_empty()
    }
}

#[derive(Serialize, Deserialize)]
struct Confirmation {
    request: Request,
    order: PendingRun,
    /// The agent that asks. The first release did not record it.
    #[serde(default)]
    by: Option<Text>,
}

impl Confirmation {
    fn open(self) -> OpenRequest {
        OpenRequest { run: self.order.run, request: self.request }
    }
}

fn key(run: &str) -> String {
    format!("{PREFIX}{run}")
}

impl Author {
    /// Asks a person to [start a run](crate::Person::run) of the graph as it is now.
    pub async fn request_run(
        &self,
        source: &Source,
        options: StartOptions,
    ) -> Result<OpenRequest, FlowsError> {
        self.request(self.flows.order_run(source, options).await?).await
    }

    /// Asks a person to [resume](crate::Person::resume) a run.
    pub async fn request_resume(&self, run: &str) -> Result<OpenRequest, FlowsError> {
        self.request(self.flows.order_resume(run).await?).await
    }

    /// Asks a person to [fork](crate::Person::fork) a run onto the graph as it is now.
    pub async fn request_fork(
        &self,
        run: &str,
        source: &Source,
    ) -> Result<OpenRequest, FlowsError> {
        self.request(self.flows.order_fork(run, source).await?).await
    }

    async fn request(&self, order: PendingRun) -> Result<OpenRequest, FlowsError> {
        let (flows, key) = (&self.flows, key(&order.run));
        let (verb, subject) = flows.describe(&order).await?;
        if flows.store.entries(PREFIX, "", MOST_OPEN).await?.len() >= MOST_OPEN {
            let advice = "confirmations are open; a person must answer some, or cancel their runs";
            return Err(FlowsError::Busy(format!("{MOST_OPEN} {advice}")));
        }
        let message = format!("Let {} {verb} `{}`?", self.name, order.flow);
        // No address of a run has a dash, and an old answer never fits a new confirmation.
        let id = format!("confirm-{}", names::random(6));
        let request = Request::new(id, "", RequestKind::Approval, message).with_subject(subject);
        let new = Confirmation { request, order, by: Some(self.name.clone()) };
        while !flows.put(&key, 0, &new).await? {
            if let Some(earlier) = flows.get::<Confirmation>(&key).await? {
                return Ok(earlier.data.open());
            }
        }
        Ok(new.open())
    }

    /// Withdraws the run's confirmation, if it has one and this is a person or the agent that asked.
    pub(crate) async fn withdraw(&self, run: &str) -> Result<bool, FlowsError> {
        let Some(entry) = self.flows.store.entry(&key(run)).await? else { return Ok(false) };
        if !self.is_person && decode::<Confirmation>(&entry)?.data.by.as_ref() != Some(&self.name) {
            return Ok(false);
        }
        Ok(self.flows.store.delete_entry(&entry.key, entry.version).await?)
    }
}

/// What each node that calls out names, so that a person sees what a run can reach.
fn calls(graph: &Graph) -> Vec<String> {
    let line = |node: flowgraph::Node| {
        let keys = ["tool", "method", "url", "language", "op", "flow", "tools", "toolkits"];
        let named = keys.iter().filter_map(|key| node.config().get(key));
        let named: Vec<_> =
            named.map(|it| it.as_str().map_or_else(|| it.to_string(), String::from)).collect();
        let inline = node.config().get("graph").and_then(Value::as_object).cloned();
        let inner = inline.map(|graph| calls(&graph.into())).unwrap_or_default();
        let own = format!("{} ({}): {}", node.id(), node.kind(), named.join(" "));
        (!named.is_empty()).then_some(own).into_iter().chain(inner)
    };
    graph.nodes().flat_map(line).collect()
}

impl Flows {
    /// Fails now where the order could not be carried out, so that no one is asked in vain.
    async fn describe(&self, order: &PendingRun) -> Result<(&'static str, Value), FlowsError> {
        let reach = |bundle: &crate::bundle::Bundle| -> Vec<_> {
            [&bundle.graph].into_iter().chain(bundle.sub_flows.values()).flat_map(calls).collect()
        };
        Ok(match &order.action {
            Action::Run { bundle, start } => {
                drop(self.prepare(order).await?);
                let subject = value!({
                    "items": start.items, "inputs": start.inputs, "trigger": start.trigger,
                    "calls": reach(bundle), "asks_before_writes": !bundle.waived,
                });
                ("run", subject)
            }
            Action::Resume => {
                let history = self.history(&order.run).await?;
                let (status, error) = (history.outcome().status(), history.outcome().error());
                let error = error.map(ToString::to_string);
                let subject = value!({
                    "run_id": order.run, "status": status, "error": error,
                    "calls": calls(history.graph()),
                });
                ("resume a run of", subject)
            }
            Action::Fork { of, onto, bundle } => {
                let (reused, new): (Vec<_>, Vec<_>) = (self.fork(of, bundle).await?.preview())
                    .into_iter()
                    .filter(|step| !matches!(step, Forecast::Undecided { .. }))
                    .partition(|step| matches!(step, Forecast::Reuse { .. }));
                let subject = value!({
                    "run_id": of, "onto": if onto == "draft:" { "a graph that is not saved" } else { onto.as_str() }, "reused": reused.len(), "first": new,
                    "calls": reach(bundle), "asks_before_writes": !bundle.waived,
                });
                ("fork a run of", subject)
            }
        })
    }

    /// The requests that are open and unanswered, of one run or of all: confirmations first.
    pub async fn requests(&self, run: Option<&str>) -> Result<Vec<OpenRequest>, FlowsError> {
        let confirmations: Vec<Versioned<Confirmation>> = match run {
            Some(run) => Vec::from_iter(self.get(&key(run)).await?),
            None => self.all(PREFIX).await?,
        };
        let stored = self.store.open_requests(run).await?.into_iter();
        let stored = stored.map(|it| OpenRequest { run: it.run, request: it.request });
        Ok(confirmations.into_iter().map(|kept| kept.data.open()).chain(stored).collect())
    }

    /// The [metadata](Self::with_metadata) of a run, also of one that waits to be confirmed.
    pub async fn metadata(&self, run: &str) -> Result<Value, FlowsError> {
        match self.get::<Confirmation>(&key(run)).await? {
            Some(kept) => Ok(kept.data.order.metadata),
            None => Ok(self.engine.metadata(run).await?),
        }
    }

    /// Only for the answer of a person.
    pub(crate) async fn answer(
        &self,
        run: &str,
        request: &str,
        answer: Answer,
    ) -> Result<Option<Launched>, FlowsError> {
        let kept = self.get::<Confirmation>(&key(run)).await?;
        let Some(kept) = kept.filter(|kept| kept.data.request.id() == request) else {
            self.engine.answer(run, request, answer).await?;
            return self.wake(run).await;
        };
        let given = answer.as_object();
        let edited =
            !given["subject"].is_null() && given["subject"] != *kept.data.request.subject();
        let Some(approved) = given["approve"].as_bool().filter(|_| !edited) else {
            let form = r#"expected {"approve": true or false}; a confirmation cannot be edited"#;
            return Err(AnswerError::Invalid(form.into()).into());
        };
        // If the run cannot start, the confirmation stays open. Whoever deletes it has answered.
        let ready = if approved {
            Some((self.slot()?, self.prepare(&kept.data.order).await?))
        } else {
            None
        };
        if !self.store.delete_entry(&key(run), kept.version).await? {
            return Err(AnswerError::NotOpen(request.into()).into());
        }
        let Some((_slot, mut run)) = ready else { return Ok(None) };
        let Confirmation { order, by, .. } = kept.data;
        if let Some(agent) = by.filter(|_| !matches!(order.action, Action::Resume)) {
            self.record_starter(&order.run, &agent).await?;
        }
        run.stored().await?;
        Ok(Some(self.launch(run)))
    }
}
