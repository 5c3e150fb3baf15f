//! Completing a call of a run in a store, with no lease.

use crate::calls::{Capabilities, SentCall};
use crate::completion::{CompletionError, CompletionStatus, LACKS_LAYERS, likely_requests};
use crate::error::StoredRunError;
use crate::store::load_journal;
use flowgraph::capability::{Answer, Request};
use flowgraph::{Text, Timestamp, Value, Vocabulary};
use flowgraph_machine::machine::{Attempt, Machine, OpenRequest, ResultLimits};
use flowgraph_session::journal::Replay;
use flowgraph_store::{RunStore, Settled, StoreError, StoredRequest};
use futures::future::OptionFuture;
use futures::lock::Mutex;

/// A call of a stored run.
pub(crate) struct StoredCall<'a> {
    pub(crate) store: &'a dyn RunStore,
    pub(crate) run: &'a str,
    pub(crate) address: &'a str,
}

/// What a completion has done. If it has settled a request: the id of that, and what it was given.
type Done = (CompletionStatus, Option<(Text, Answer)>);

/// In the form of a request: its call, if the run's driver has layers that see completions.
pub(crate) const LAYERS: &str = "layers";

fn is_completion(answer: &Value) -> bool {
    answer.as_object().is_some_and(|answer| Answer::from(answer.clone()).is_completion())
}

/// That of a completion whose request has this answer already.
fn status_after(earlier: &Value) -> CompletionStatus {
    if is_completion(earlier) {
        CompletionStatus::AlreadyCompleted
    } else {
        CompletionStatus::NotAwaited
    }
}

/// The request that a completion of the call at this address settles, and the call's last attempt.
pub(crate) fn call_under_way(
    machine: &Machine,
    address: &str,
) -> Result<Option<(Request, Attempt)>, StoreError> {
    let request = machine.request_for_completion(address);
    if request.is_none() && machine.end().is_none() && machine.has_work() {
        let advice = "the run is computing; send the completion again shortly";
        return Err(StoreError::Unavailable(advice.into()));
    }
    Ok(request.zip(machine.tool_call_at(address)))
}

/// A call under way, as a replay finds it.
struct Found {
    /// The one that its completion settles.
    request: Request,
    limits: ResultLimits,
    has_writes_to_undo: bool,
    /// Whether its run began on an engine with layers that see completions.
    has_layers: bool,
    sent: SentCall,
}

fn lacks_layers() -> CompletionError {
    CompletionError::Invalid(LACKS_LAYERS.into())
}

impl StoredCall<'_> {
    /// Deadlines count only if it is given the time. Who must replay the run holds `turns` meanwhile,
    /// so that a burst of completions has only one run in memory.
    pub(crate) async fn complete(
        &self,
        answer: &Answer,
        now: Option<Timestamp>,
        (capabilities, vocabulary): (&Capabilities, &Vocabulary),
        turns: Option<&Mutex<()>>,
    ) -> Result<Done, CompletionError> {
        let has_layers = capabilities.sees_completions();
        let mut has_result = false;
        for id in likely_requests(self.address) {
            let Some(stored) = self.request(&id).await? else { continue };
            if let Some(earlier) = &stored.answer {
                has_result |= earlier.get("result").is_some();
                continue;
            }
            let open = OpenRequest::from_form(stored.request, &stored.form);
            let Some(limits) = open.result_limits else { continue };
            let call = &stored.form[LAYERS];
            let answer = if has_layers {
                let sent = capabilities.stored_call(self.run, &open.request, call);
                let Some(sent) = sent else { continue };
                capabilities.complete_in_layers(&sent, answer).await?
            } else if call.is_null() {
                answer.clone()
            } else {
                return Err(lacks_layers());
            };
            if let Some(done) = self.settle(&open.request, limits, &answer, now).await? {
                return Ok(done);
            }
        }
        let turn = OptionFuture::from(turns.map(Mutex::lock)).await;
        let found = self.find_by_replay(capabilities, vocabulary).await;
        drop(turn);
        let found = match found {
            // This process may lack the run's plugins.
            Err(CompletionError::Stored(StoredRunError::Journal(_))) if has_result => None,
            found => found?,
        };
        let Some(found) = found else { return Ok((self.why_unchanged().await?, None)) };

        // Only a request that has opened has its deadline.
        let (request, needs_layers) = match self.request(found.request.id()).await? {
            Some(StoredRequest { answer: Some(earlier), .. }) => {
                return Ok((status_after(&earlier), None));
            }
            Some(stored) => (stored.request, !stored.form[LAYERS].is_null()),
            None => (found.request, found.has_layers),
        };
        if needs_layers && !has_layers {
            return Err(lacks_layers());
        }
        let answer = capabilities.complete_in_layers(&found.sent, answer).await?;
        if let Some(done) = self.settle(&request, found.limits, &answer, now).await? {
            return Ok(done);
        } else if found.has_writes_to_undo && !self.store.run(self.run).await?.status.has_ended() {
            // The store takes nothing between a cancel and the undo, which will wait for this.
            let advice = "the run is being cancelled; send the completion again shortly";
            return Err(StoreError::Unavailable(advice.into()).into());
        }
        Ok((self.why_unchanged().await?, None))
    }

    /// For a call that awaits no completion.
    pub(crate) async fn why_unchanged(&self) -> Result<CompletionStatus, StoreError> {
        for id in likely_requests(self.address) {
            if self
                .request(&id)
                .await?
                .and_then(|it| it.answer)
                .is_some_and(|it| is_completion(&it))
            {
                return Ok(CompletionStatus::AlreadyCompleted);
            }
        }
        Ok(CompletionStatus::NotAwaited)
    }

    async fn request(&self, id: &str) -> Result<Option<StoredRequest>, StoreError> {
        match self.store.request(self.run, id).await {
            Err(StoreError::NotFound(_)) => Ok(None),
            found => found.map(Some),
        }
    }

    /// A call starts only once all that led to it is committed, so a replay comes to it.
    async fn find_by_replay(
        &self,
        capabilities: &Capabilities,
        vocabulary: &Vocabulary,
    ) -> Result<Option<Found>, CompletionError> {
        let (summary, recent) = load_journal(self.store, self.run, true).await?;
        if summary.status.has_ended() {
            return Ok(None);
        }
        let recent = recent.with_vocabulary(vocabulary);
        let replayed = Replay::to_present(&recent).await;
        let Replay { machine, .. } = match replayed {
            Err(_) if recent.has_snapshot() => {
                let whole =
                    load_journal(self.store, self.run, false).await?.1.with_vocabulary(vocabulary);
                Replay::to_present(&whole).await?
            }
            replayed => replayed?,
        };
        Ok(call_under_way(&machine, self.address)?.map(|(request, attempt)| Found {
            request,
            limits: ResultLimits::from(&machine.flow().tables().limits),
            has_writes_to_undo: machine.has_writes_to_undo(),
            has_layers: recent.header().has_layers,
            sent: capabilities.sent_call(&machine, &attempt),
        }))
    }

    /// `None` if the request has closed with no answer.
    async fn settle(
        &self,
        request: &Request,
        limits: ResultLimits,
        answer: &Answer,
        now: Option<Timestamp>,
    ) -> Result<Option<Done>, CompletionError> {
        limits.check(answer)?;
        // Past the deadline, it only finds out whether an earlier one stands.
        let is_late = request.deadline().zip(now).is_some_and(|(deadline, now)| deadline < now);
        let given = if is_late { Value::Null } else { answer.clone().into() };
        Ok(match self.store.settle_ahead(self.run, request, given).await? {
            Settled::Won if !is_late => {
                Some((CompletionStatus::Taken, Some((request.id().into(), answer.clone()))))
            }
            Settled::Lost(earlier) => Some((status_after(&earlier), None)),
            Settled::Closed => None,
            _ => Some((CompletionStatus::NotAwaited, None)),
        })
    }
}
