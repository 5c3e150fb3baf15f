//! Open requests: those of runs, and the confirmations that agents wait for.

use super::pending::{Action, PendingRun};
use super::runner::{Launched, Runner};
use super::start_keys::taken;
use crate::base::{Actor, FlowsError, Versioned, decode, names};
use crate::flows::Bundle;
use flowgraph::capability::{Answer, Request, RequestKind};
use flowgraph::{Graph, Text, Value, value};
use flowgraph_exec::{AnswerError, Forecast};
use flowgraph_store::{Page, Paging};
use serde::{Deserialize, Serialize};

const PREFIX: &str = "confirmation/";
pub(super) const STARTERS: &str = "agent-run/";
/// The cursor of a page that begins among the requests of runs has this before the store's own.
const STORED: &str = "stored/";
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
    #[serde(rename = "order")]
    pending: PendingRun,
    /// The agent that asks. The first release did not record it.
    #[serde(default)]
    by: Option<Text>,
}

impl Confirmation {
    fn open(self) -> OpenRequest {
        OpenRequest { run: self.pending.run, request: self.request }
    }
}

fn key(run: &str) -> String {
    format!("{PREFIX}{run}")
}

/// The entry with the name of the agent that asked for a run.
pub(super) fn starter_key(run: &str) -> String {
    format!("{STARTERS}{run}")
}

/// What each node that calls out names, so that a person sees what a run can reach.
fn calls(graph: &Graph) -> Vec<String> {
    const KEYS: [&str; 8] =
        ["tool", "method", "url", "language", "op", "flow", "tools", "toolkits"];
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let mut lines = Vec::new();
    for node in graph.nodes() {
        let named: Vec<_> =
            KEYS.iter().filter_map(|key| node.config().get(key)).map(text).collect();
        if !named.is_empty() {
            lines.push(format!("{} ({}): {}", node.id(), node.kind(), named.join(" ")));
        }
        let undo = &node.as_object()["undo"];
        let named: Vec<_> = KEYS.iter().filter_map(|key| undo.get(key)).map(text).collect();
        if !named.is_empty() {
            lines.push(format!("{} (undo): {}", node.id(), named.join(" ")));
        }
        if let Some(inline) = node.config().get("graph").and_then(Value::as_object) {
            lines.extend(calls(&inline.clone().into()));
        }
    }
    lines
}

fn all_calls(bundle: &Bundle) -> Vec<String> {
    bundle.graphs().flat_map(calls).collect()
}

impl Runner {
    /// Opens a confirmation, or gives the one that the run has already.
    pub(crate) async fn ask_to_confirm(
        &self,
        actor: &Actor,
        pending: PendingRun,
    ) -> Result<OpenRequest, FlowsError> {
        let library = &self.library;
        let (verb, subject) = self.describe(&pending).await?;
        if library.entries.store.entries(PREFIX, "", MOST_OPEN).await?.len() >= MOST_OPEN {
            let advice = "confirmations are open; a person must answer some, or cancel their runs";
            return Err(FlowsError::Busy(format!("{MOST_OPEN} {advice}")));
        }
        let message = format!("Let {} {verb} `{}`?", actor.name, pending.flow);
        // No address of a run has a dash, and an old answer never fits a new confirmation.
        let id = format!("confirm-{}", names::random(6));
        let request = Request::new(id, "", RequestKind::Approval, message).with_subject(subject);
        let key = key(&pending.run);
        let new = Confirmation { request, pending, by: Some(actor.name.clone()) };
        while !library.entries.put(&key, 0, &new).await? {
            if let Some(earlier) = library.entries.get::<Confirmation>(&key).await? {
                return Ok(earlier.data.open());
            }
        }
        Ok(new.open())
    }

    /// Fails now where the run could not start, so that no one is asked in vain.
    async fn describe(&self, pending: &PendingRun) -> Result<(&'static str, Value), FlowsError> {
        Ok(match &pending.action {
            Action::Run { bundle, start } => {
                if self.has_run(&pending.run).await? {
                    return Err(match start.key {
                        Some(_) => FlowsError::AlreadyStarted(pending.run.clone()),
                        None => taken(&pending.run),
                    });
                }
                drop(self.prepare(pending).await?);
                let subject = value!({
                    "items": start.items, "inputs": start.inputs, "trigger": start.trigger,
                    "calls": all_calls(bundle), "asks_before_writes": !bundle.waived,
                });
                ("run", subject)
            }
            Action::Resume => {
                let history = self.history(&pending.run).await?;
                let outcome = history.outcome();
                let error = outcome.error().map(ToString::to_string);
                let subject = value!({
                    "run_id": pending.run, "status": outcome.status(), "error": error,
                    "calls": calls(history.graph()),
                });
                ("resume a run of", subject)
            }
            Action::Fork { of, onto, bundle } => {
                let preview = self.fork(of, bundle).await?.preview();
                let (reused, new): (Vec<_>, Vec<_>) = preview
                    .into_iter()
                    .filter(|step| !matches!(step, Forecast::Undecided { .. }))
                    .partition(|step| matches!(step, Forecast::Reuse { .. }));
                let onto =
                    if onto == "draft:" { "a graph that is not saved" } else { onto.as_str() };
                let subject = value!({
                    "run_id": of, "onto": onto, "reused": reused.len(), "first": new,
                    "calls": all_calls(bundle), "asks_before_writes": !bundle.waived,
                });
                ("fork a run of", subject)
            }
        })
    }

    /// Withdraws the run's confirmation, if it has one and this is a person or the agent that
    /// asked.
    pub(super) async fn withdraw(&self, actor: &Actor, run: &str) -> Result<bool, FlowsError> {
        let store = &self.library.entries.store;
        let Some(entry) = store.entry(&key(run)).await? else { return Ok(false) };
        if !actor.is_person && decode::<Confirmation>(&entry)?.data.by.as_ref() != Some(&actor.name)
        {
            return Ok(false);
        }
        Ok(store.delete_entry(&entry.key, entry.version).await?)
    }

    /// Whether a person has let this agent start or fork the run.
    pub(super) async fn has_started(&self, agent: &Actor, run: &str) -> Result<bool, FlowsError> {
        let starter = self.library.entries.get::<Text>(&starter_key(run)).await?;
        Ok(starter.is_some_and(|entry| entry.data == agent.name))
    }

    async fn confirmation(&self, run: &str) -> Result<Option<Versioned<Confirmation>>, FlowsError> {
        self.library.entries.get(&key(run)).await
    }

    /// There are at most [`MOST_OPEN`].
    pub(crate) async fn confirmations(
        &self,
        run: Option<&str>,
    ) -> Result<Vec<OpenRequest>, FlowsError> {
        let all = match run {
            Some(run) => Vec::from_iter(self.confirmation(run).await?),
            None => self.library.entries.all(PREFIX).await?,
        };
        Ok(all.into_iter().map(|entry| entry.data.open()).collect())
    }

    pub(crate) async fn requests(&self, run: Option<&str>) -> Result<Vec<OpenRequest>, FlowsError> {
        let mut all = self.confirmations(run).await?;
        let stored = self.library.runs.open_requests(run).await?.into_iter();
        all.extend(stored.map(|it| OpenRequest { run: it.run, request: it.request }));
        Ok(all)
    }

    pub(crate) async fn requests_page(
        &self,
        run: Option<&str>,
        paging: &Paging,
    ) -> Result<Page<OpenRequest>, FlowsError> {
        let after = paging.after.as_deref().unwrap_or_default();
        let mut rows: Vec<(Text, OpenRequest)> = Vec::new();
        if !after.starts_with(STORED) {
            let confirmations = self.confirmations(run).await?.into_iter();
            let keyed = confirmations.map(|open| (Text::from(key(&open.run)), open));
            rows.extend(keyed.filter(|(key, _)| paging.follows(key)));
        }
        let room = paging.limit.max(1).saturating_sub(rows.len());
        let own = Paging::first(room).with_after(after.strip_prefix(STORED).map(Text::from));
        let stored = self.library.runs.open_requests_page(run, &own).await?;
        // With no room, the one that was read shows that there is a next page.
        let open =
            stored.items.into_iter().map(|it| OpenRequest { run: it.run, request: it.request });
        let mut page = paging.cut(rows.into_iter().chain(open.map(|it| (Text::default(), it))));
        if room > 0 {
            page.next = stored.next.map(|cursor| format!("{STORED}{cursor}").into());
        }
        Ok(page)
    }

    pub(crate) async fn metadata(&self, run: &str) -> Result<Value, FlowsError> {
        match self.confirmation(run).await? {
            Some(entry) => Ok(entry.data.pending.metadata),
            None => Ok(self.library.engine.metadata(run).await?),
        }
    }

    /// Only for the answer of a person.
    pub(crate) async fn answer(
        &self,
        run: &str,
        request: &str,
        answer: Answer,
    ) -> Result<Option<Launched>, FlowsError> {
        let entry = self.confirmation(run).await?;
        let Some(entry) = entry.filter(|entry| entry.data.request.id() == request) else {
            self.library.engine.answer(run, request, answer).await?;
            return self.wake(run).await;
        };
        let given = answer.as_object();
        let edited =
            !given["subject"].is_null() && given["subject"] != *entry.data.request.subject();
        let Some(approved) = given["approve"].as_bool().filter(|_| !edited) else {
            let form = r#"expected {"approve": true or false}; a confirmation cannot be edited"#;
            return Err(AnswerError::Invalid(form.into()).into());
        };
        if !approved {
            self.close_confirmation(&entry).await?;
            return Ok(None);
        }
        // If the run cannot start, the confirmation stays open.
        let _reservation = self.reserve()?;
        let mut run = self.prepare(&entry.data.pending).await?;
        self.close_confirmation(&entry).await?;
        let Confirmation { pending, by, .. } = entry.data;
        if let Some(agent) = by
            && !matches!(pending.action, Action::Resume)
        {
            self.library.entries.put(&starter_key(&pending.run), 0, &agent).await?;
        }
        run.stored().await?;
        Ok(Some(self.launch(run)))
    }

    /// Whoever deletes a confirmation has answered it.
    async fn close_confirmation(&self, entry: &Versioned<Confirmation>) -> Result<(), FlowsError> {
        let Confirmation { request, pending, .. } = &entry.data;
        if !self.library.entries.store.delete_entry(&key(&pending.run), entry.version).await? {
            return Err(AnswerError::NotOpen(request.id().into()).into());
        }
        Ok(())
    }
}
