//! Completing a pending call through its run's handle.

use super::{Mailbox, RunHandle, Shared, lock};
use crate::completion::{Completion, CompletionError, CompletionStatus, address_in};
use crate::stored_completion::StoredCall;
use flowgraph::capability::{Answer, Clock, Request};
use flowgraph::{Failure, Scope, Text, Timestamp, Value};
use flowgraph_machine::machine::{
    OpenRequest, ResultLimits, call_of_outcome_request, completion_answer,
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
#[derive(Default)]
pub(in crate::run) struct Completing {
    scope: Scope,
    clock: Option<Arc<dyn Clock>>,
    /// A mocked run has a time of its own.
    is_mocked: bool,
    /// Spares the lock to a run that has had no pending call.
    is_in_use: AtomicBool,
}

impl Completing {
    pub(in crate::run) fn new(
        scope: Scope,
        clock: Option<Arc<dyn Clock>>,
        is_mocked: bool,
    ) -> Self {
        Self { scope, clock, is_mocked, ..Self::default() }
    }

    fn now(&self) -> Option<Timestamp> {
        let now = || self.clock.as_ref().map_or_else(Timestamp::now, |clock| clock.now());
        (!self.is_mocked).then(now)
    }
}

/// What a run with no store keeps of its completions, by the address of their call.
#[derive(Default)]
pub(super) struct Completions {
    early: HashMap<Text, Answer>,
    size_of_early: u64,
    /// Whether the call's last wait has ended with a completion.
    ended: HashMap<Text, bool>,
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
            let (status, request) = call.complete(&answer, now, vocabulary, None).await?;
            if let Some(request) = request {
                shared.deliver(&request, answer.into());
            }
            status
        } else {
            let status = shared.complete_in_memory(address, answer)?;
            shared.waker.wake();
            status
        };
        Ok(Completion { run_id: shared.run_id.clone(), status })
    }

    /// Whether the request was settled before it opened, by a completion that came early.
    pub(in crate::run) async fn is_settled_ahead(&self, request: &Request) -> bool {
        let Some(store) = &self.0.store else { return false };
        store.request(self.run_id(), request.id()).await.is_ok_and(|it| it.answer.is_some())
    }
}

impl Shared {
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
        let ended = &mut mailbox.completions.get_or_insert_default().ended;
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
