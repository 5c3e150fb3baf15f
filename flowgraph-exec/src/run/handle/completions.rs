//! Completing a pending call through its run's handle.

use super::{Mailbox, RunHandle, Shared, lock};
use crate::calls::{Capabilities, SentCall};
use crate::completion::{Completion, CompletionError, CompletionStatus, address_in};
use crate::stored_completion::StoredCall;
use flowgraph::capability::{Answer, Request};
use flowgraph::{Failure, Scope, Text, Timestamp, Value};
use flowgraph_machine::machine::{
    Input, OpenRequest, ResultLimits, call_of_outcome_request, completion_answer,
};
use flowgraph_store::StoreError;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// A handle cannot tell whether a call is under way, so it bounds what it keeps for waits to come.
const MOST_EARLY: usize = 1000;
/// With so many ended waits, it forgets them.
const MOST_ENDED: usize = 100_000;

/// What a handle needs to know of its run to complete its calls.
pub(in crate::run) struct Completing {
    scope: Scope,
    capabilities: Arc<Capabilities>,
    /// Spares the lock to a run that has had no pending call.
    is_in_use: AtomicBool,
}

impl Completing {
    pub(in crate::run) fn new(scope: Scope, capabilities: Arc<Capabilities>) -> Self {
        Self { scope, capabilities, is_in_use: AtomicBool::new(false) }
    }

    /// A mocked run has a time of its own.
    fn now(&self) -> Option<Timestamp> {
        self.capabilities.mocks.is_none().then(|| self.capabilities.now())
    }
}

/// What a run with no store keeps of its completions, by the address of their call.
#[derive(Default)]
pub(super) struct Completions {
    early: HashMap<Text, Answer>,
    size_of_early: u64,
    /// Whether the call's last wait has ended with a completion.
    ended: HashMap<Text, bool>,
    /// The calls that can take a completion, if layers must see that.
    sent: HashMap<Text, SentCall>,
}

/// Forgets an attempt that has ended, or was given up.
pub(in crate::run) struct InFlight {
    shared: Arc<Shared>,
    address: Text,
    attempt: usize,
    /// Set if the attempt goes on as a wait.
    pub(in crate::run) is_pending: bool,
}

impl Drop for InFlight {
    fn drop(&mut self) {
        let is_own = |sent: &SentCall| sent.attempt() == self.attempt;
        if !self.is_pending
            && let Some(kept) = &mut lock(&self.shared.mailbox).completions
            && kept.sent.get(&self.address).is_some_and(is_own)
        {
            kept.sent.remove(&self.address);
        }
    }
}

fn size_of_answer(address: &str, answer: &Answer) -> u64 {
    address.len() as u64 + Value::from(answer.clone()).size()
}

impl Mailbox {
    fn request_awaiting(&self, address: &str) -> Option<Request> {
        let prefix = format!("{address}~");
        let mut own = self.open.with_prefix(&prefix);
        own.find(|open| awaiting_call(open) == Some(address)).map(|open| open.request.clone())
    }
}

/// The address of the call whose completion would settle the request.
fn awaiting_call(open: &OpenRequest) -> Option<&str> {
    open.result_limits.and_then(|_| call_of_outcome_request(open.request.id()))
}

impl RunHandle {
    /// As [`Engine::complete`](crate::Engine::complete), for a call of this run, which needs no store.
    /// The run need not be awaited meanwhile.
    pub async fn complete(
        &self,
        key: &str,
        reply: Result<Value, Failure>,
    ) -> Result<Completion, CompletionError> {
        let (shared, run) = (&self.0, self.run_id());
        let address = address_in(&shared.completing.scope, run, key)?;
        let answer = completion_answer(&reply);
        let status = if shared.is_cancelled() && !shared.flow.tables().has_undo() {
            CompletionStatus::NotAwaited
        } else if let Some(client) = &shared.client {
            let status = client.complete(run, key, address, answer).await?;
            shared.note_news();
            status
        } else if let Some(store) = shared.store.as_deref() {
            let call = StoredCall { store, run, address };
            let (now, vocabulary) = (shared.completing.now(), &shared.flow.tables().vocabulary);
            let host = (&*shared.completing.capabilities, vocabulary);
            let (status, settled) = call.complete(&answer, now, host, None).await?;
            if let Some((request, answer)) = settled {
                shared.deliver(&request, answer.into());
            }
            status
        } else {
            let status = shared.complete_unstored(address, answer).await?;
            shared.waker.wake();
            status
        };
        Ok(Completion { run_id: shared.run_id.clone(), status })
    }

    /// Whether the request was settled before it opened, by a completion that came early.
    pub(in crate::run) async fn is_settled_ahead(&self, request: &Request) -> bool {
        let Some(store) = &self.0.store else { return self.0.has_early_completion(request) };
        store.request(self.run_id(), request.id()).await.is_ok_and(|it| it.answer.is_some())
    }

    /// Keeps a call until what this gives is dropped, so that its completion can pass through layers.
    pub(in crate::run) fn keep_in_flight(&self, address: &Text, sent: SentCall) -> InFlight {
        let attempt = sent.attempt();
        self.0.keep_sent(address, sent);
        InFlight { shared: self.0.clone(), address: address.clone(), attempt, is_pending: false }
    }
}

impl Shared {
    /// Whether completions pass through layers, and no journal has the calls that they are of.
    #[inline]
    pub(in crate::run) fn needs_sent_calls(&self) -> bool {
        self.completing.capabilities.sees_completions() && self.store.is_none()
    }

    pub(in crate::run) fn keep_sent(&self, address: &Text, sent: SentCall) {
        let mut mailbox = lock(&self.mailbox);
        mailbox.completions.get_or_insert_default().sent.insert(address.clone(), sent);
    }

    pub(in crate::run) fn push_input(&self, input: Input) {
        lock(&self.mailbox).inputs.push_back(input);
    }

    fn has_early_completion(&self, request: &Request) -> bool {
        let mailbox = lock(&self.mailbox);
        let kept = mailbox.completions.as_ref().zip(call_of_outcome_request(request.id()));
        kept.is_some_and(|(kept, address)| kept.early.contains_key(address))
    }

    async fn complete_unstored(
        &self,
        address: &str,
        mut answer: Answer,
    ) -> Result<CompletionStatus, CompletionError> {
        if self.needs_sent_calls() {
            match self.sent_call(address) {
                Ok(sent) => {
                    answer =
                        self.completing.capabilities.complete_in_layers(&sent, &answer).await?;
                }
                Err(unchanged) => return Ok(unchanged),
            }
        }
        self.complete_in_memory(address, answer)
    }

    /// The call at this address if it can take a completion, and else why it cannot.
    fn sent_call(&self, address: &str) -> Result<SentCall, CompletionStatus> {
        let mailbox = lock(&self.mailbox);
        let kept = mailbox.completions.as_ref().ok_or(CompletionStatus::NotAwaited)?;
        let is_completed =
            kept.ended.get(address) == Some(&true) || kept.early.contains_key(address);
        if is_completed && mailbox.request_awaiting(address).is_none() {
            return Err(CompletionStatus::AlreadyCompleted);
        }
        kept.sent.get(address).cloned().ok_or(CompletionStatus::NotAwaited)
    }

    fn complete_in_memory(
        &self,
        address: &str,
        answer: Answer,
    ) -> Result<CompletionStatus, CompletionError> {
        let limits = &self.flow.tables().limits;
        ResultLimits::from(limits).check(&answer)?;
        let now = self.completing.now();
        let mut mailbox = lock(&self.mailbox);
        if let Some(request) = mailbox.request_awaiting(address) {
            if request.deadline().zip(now).is_some_and(|(deadline, now)| deadline < now) {
                return Ok(CompletionStatus::NotAwaited);
            }
            let id = Text::from(request.id());
            mailbox.settle(&id, answer.into());
            self.note_ended_wait(&mut mailbox, address, true);
            return Ok(CompletionStatus::Taken);
        }
        let has_run_ended = mailbox.has_ended;
        let kept = mailbox.completions.get_or_insert_default();
        let (ended, size) = (kept.ended.get(address).copied(), size_of_answer(address, &answer));
        if ended == Some(true) || kept.early.contains_key(address) {
            return Ok(CompletionStatus::AlreadyCompleted);
        } else if ended.is_some() || has_run_ended {
            return Ok(CompletionStatus::NotAwaited);
        } else if kept.early.len() >= MOST_EARLY || kept.size_of_early + size > limits.items_size()
        {
            let advice = "too many completions wait for their calls; send this one again shortly";
            return Err(StoreError::Unavailable(advice.into()).into());
        }
        kept.size_of_early += size;
        kept.early.insert(address.into(), answer);
        self.completing.is_in_use.store(true, Ordering::Relaxed);
        Ok(CompletionStatus::Taken)
    }

    fn note_ended_wait(&self, mailbox: &mut Mailbox, address: &str, is_completed: bool) {
        let Completions { ended, sent, .. } = &mut **mailbox.completions.get_or_insert_default();
        sent.remove(address);
        if ended.len() >= MOST_ENDED {
            ended.clear();
        }
        ended.insert(address.into(), is_completed);
        self.completing.is_in_use.store(true, Ordering::Relaxed);
    }

    /// The request has opened. A completion that came before it settles it.
    pub(super) fn take_early_completion(&self, mailbox: &mut Mailbox, request: &str) {
        let Some(kept) = &mut mailbox.completions else { return };
        let address = mailbox.open.get(request).and_then(|(_, open)| awaiting_call(open));
        let Some((address, answer)) = address.and_then(|it| kept.early.remove_entry(it)) else {
            return;
        };
        kept.size_of_early -= size_of_answer(&address, &answer);
        mailbox.settle(request, answer.into());
        self.note_ended_wait(mailbox, &address, true);
    }

    /// The request is about to close with no completion.
    pub(super) fn note_closing(&self, mailbox: &mut Mailbox, request: &str) {
        let address = mailbox.open.get(request).and_then(|(_, open)| awaiting_call(open));
        let is_in_memory = self.store.is_none() && self.client.is_none();
        if let Some(address) = address.filter(|_| is_in_memory).map(Text::from) {
            self.note_ended_wait(mailbox, &address, false);
        }
    }

    /// An attempt starts, so its key can be completed anew. A failure that was kept is an earlier one's.
    #[inline]
    pub(in crate::run) fn note_attempt(&self, address: &str, number: usize) {
        if self.completing.is_in_use.load(Ordering::Relaxed)
            && let Some(kept) = &mut lock(&self.mailbox).completions
        {
            kept.ended.remove(address);
            let is_stale =
                |answer: &&Answer| number > 1 && answer.as_object().contains_key("failure");
            if let Some(stale) = kept.early.get(address).filter(is_stale) {
                kept.size_of_early -= size_of_answer(address, stale);
                kept.early.remove(address);
            }
        }
    }
}
