//! What other tasks and threads share with a run.

mod completions;

pub(super) use completions::{Completing, InFlight};

use super::events::Events;
use crate::error::{AnswerError, MessageError};
use crate::remote::Client;
use crate::store::{checked_message, settle};
use flowgraph::capability::{Answer, Request};
use flowgraph::{Text, Value};
use flowgraph_machine::machine::{Input, Message, OpenRequest, OpenRequests, Ticket};
use flowgraph_machine::plan::Flow;
use flowgraph_machine::report::{Event, RequestsByAge};
use flowgraph_store::{RunStore, StoreError};
use futures::channel::mpsc::{UnboundedSender, unbounded};
use futures::task::AtomicWaker;
use std::collections::{BTreeSet, VecDeque};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A panic elsewhere cannot leave what these locks guard half changed.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Answers, messages and cancels a run, and completes its pending calls, from any task or thread. Clones are cheap.
#[derive(Clone)]
pub struct RunHandle(pub(super) Arc<Shared>);

type WaitingListener = Arc<dyn Fn(bool) + Send + Sync>;

pub(super) struct Shared {
    run_id: Text,
    flow: Flow,
    pub(super) waker: AtomicWaker,
    cancelled: AtomicBool,
    /// A run that is undoing heeds no cancel, and takes answers again.
    is_undoing: AtomicBool,
    suspended: AtomicBool,
    is_told_to_rest: AtomicBool,
    is_waiting: AtomicBool,
    on_waiting: Mutex<Option<WaitingListener>>,
    /// How many of its calls of the store have failed, and are being tried again.
    pub(super) calls_in_outage: AtomicUsize,
    store: Option<Arc<dyn RunStore>>,
    client: Option<Box<Client>>,
    /// For a remote run: whether it is yet to be submitted, and whether it has been written to.
    pub(super) unsubmitted: AtomicBool,
    pub(super) has_news: AtomicBool,
    completing: Completing,
    mailbox: Mutex<Mailbox>,
    subscribers: Mutex<Vec<UnboundedSender<Event>>>,
}

/// Whoever takes a request from here settles it, so an answer and a deadline cannot both win.
#[derive(Default)]
struct Mailbox {
    open: OpenRequests,
    inputs: VecDeque<Input>,
    /// The numbers of the letters that were taken from the store.
    letters: BTreeSet<u64>,
    completions: Option<Box<completions::Completions>>,
    has_ended: bool,
    store_error: Option<StoreError>,
}

impl Mailbox {
    /// Null stands for the deadline.
    fn settle(&mut self, request: &str, answer: Value) {
        self.inputs.extend(self.open.remove(request).map(|(_, ticket, _)| match answer {
            Value::Object(answer) => Input::Answered(ticket, answer.into()),
            _ => Input::Fired(ticket),
        }));
    }
}

impl RunHandle {
    pub(super) fn new(
        run_id: Text,
        flow: Flow,
        store: Option<Arc<dyn RunStore>>,
        completing: Completing,
    ) -> Self {
        Self::of(run_id, flow, store, None, completing)
    }

    pub(super) fn remote(run_id: Text, flow: Flow, client: Client) -> Self {
        let completing = Completing::new(client.executor.scope(), client.capabilities.clone());
        Self::of(run_id, flow, None, Some(Box::new(client)), completing)
    }

    fn of(
        run_id: Text,
        flow: Flow,
        store: Option<Arc<dyn RunStore>>,
        client: Option<Box<Client>>,
        completing: Completing,
    ) -> Self {
        Self(Arc::new(Shared {
            run_id,
            flow,
            waker: AtomicWaker::new(),
            cancelled: AtomicBool::new(false),
            is_undoing: AtomicBool::new(false),
            suspended: AtomicBool::new(false),
            is_told_to_rest: AtomicBool::new(false),
            is_waiting: AtomicBool::new(false),
            on_waiting: Mutex::default(),
            calls_in_outage: AtomicUsize::new(0),
            store,
            client,
            unsubmitted: AtomicBool::new(false),
            has_news: AtomicBool::new(false),
            completing,
            mailbox: Mutex::default(),
            subscribers: Mutex::default(),
        }))
    }

    /// The run's id.
    pub fn run_id(&self) -> &str {
        &self.0.run_id
    }

    /// The open requests, oldest first.
    pub fn waiting(&self) -> Vec<Request> {
        let by_age = self.0.requests_by_age();
        by_age.iter().flat_map(|all| all.values()).map(|it| Request::clone(it)).collect()
    }

    /// Answers an open request. The first answer stands. The run need not be awaited meanwhile.
    pub async fn answer(&self, request: &str, answer: Answer) -> Result<(), AnswerError> {
        let closed = || AnswerError::NotOpen(request.into());
        if self.0.is_cancelled() {
            return Err(closed());
        }
        if let Some(client) = &self.0.client {
            client.answer(self.run_id(), request, answer).await?;
            self.0.close(request);
            self.0.note_news();
            return Ok(());
        } else if let Some(store) = &self.0.store {
            settle(&**store, self.run_id(), request, &answer, None).await?;
            self.0.deliver(request, answer.into());
            return Ok(());
        }
        let mut mailbox = lock(&self.0.mailbox);
        mailbox.open.get(request).ok_or_else(closed)?.1.check(&answer)?;
        mailbox.settle(request, answer.into());
        drop(mailbox);
        self.0.waker.wake();
        Ok(())
    }

    /// Writes to an agent: to each open conversation of the node with this id, or else to its next.
    /// The address of one conversation, such as `help.2`, will do too. The model gets the text with
    /// its next turn, and a turn is added if it was about to finish.
    pub async fn message(&self, agent: &str, text: &str) -> Result<(), MessageError> {
        let mut message = checked_message(&self.0.flow, agent, text)?;
        if let Some(client) = &self.0.client
            && !self.0.unsubmitted.load(Ordering::Relaxed)
        {
            return client.message(self.run_id(), &message).await.map(|()| self.0.note_news());
        }
        let posted = match &self.0.store {
            Some(store) => Some(store.post(self.run_id(), message.to_object().into()).await),
            None => None,
        };
        message.letter = match posted {
            Some(Ok(number)) => Some(number.ok_or(MessageError::Ended)?),
            // The store has a run only from its first commit.
            None | Some(Err(StoreError::NotFound(_))) if !lock(&self.0.mailbox).has_ended => None,
            None => return Err(MessageError::Ended),
            Some(Err(error)) => return Err(MessageError::Stored(error.into())),
        };
        self.0.deliver_message(message);
        Ok(())
    }

    /// Starts no more calls, lets those in flight finish, and then gives the outcome `waiting`. A
    /// stored run can be resumed from there with no call in doubt. A run on an executor goes on, and
    /// is only no longer followed.
    pub fn suspend(&self) {
        self.0.suspended.store(true, Ordering::Relaxed);
        self.0.waker.wake();
    }

    /// Tells `listener` with `true` when the run begins to wait for nothing but timers and people,
    /// and with `false` when it works again. It is called where the run is polled, and must not block.
    pub fn on_waiting(&self, listener: impl Fn(bool) + Send + Sync + 'static) {
        *lock(&self.0.on_waiting) = Some(Arc::new(listener));
    }

    /// Lets a stored run give the outcome `waiting` even for a short wait, and not only for one of
    /// more than a minute. It must then be resumed when it is due.
    pub fn rest_when_waiting(&self) {
        self.0.is_told_to_rest.store(true, Ordering::Relaxed);
        self.0.waker.wake();
    }

    /// Aborts the calls in flight and closes the open requests. The run then undoes the writes that have
    /// an `undo`. One that has ended, or is undoing, stays as it is.
    pub fn cancel(&self) {
        self.0.cancelled.store(true, Ordering::Relaxed);
        self.0.waker.wake();
    }
}

impl Shared {
    pub(super) fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed) && !self.is_undoing.load(Ordering::Relaxed)
    }

    pub(super) fn set_undoing(&self) {
        self.is_undoing.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_suspended(&self) -> bool {
        self.suspended.load(Ordering::Relaxed)
    }

    pub(super) fn open(&self, ticket: Ticket, open: OpenRequest) {
        let (mut mailbox, request) = (lock(&self.mailbox), open.request.clone());
        mailbox.open.push(ticket, open);
        self.take_early_completion(&mut mailbox, request.id());
    }

    pub(super) fn requests_by_age(&self) -> Option<RequestsByAge> {
        lock(&self.mailbox).open.by_age()
    }

    /// The open requests, for the run's next handle; `None` if an input has yet to be fed.
    pub(super) fn take_open(&self) -> Option<OpenRequests> {
        let mut mailbox = lock(&self.mailbox);
        mailbox.inputs.is_empty().then(|| std::mem::take(&mut mailbox.open))
    }

    pub(super) fn set_open(&self, open: OpenRequests) {
        lock(&self.mailbox).open = open;
    }

    pub(super) fn is_told_to_rest(&self) -> bool {
        self.is_told_to_rest.load(Ordering::Relaxed)
    }

    #[inline]
    pub(super) fn set_waiting(&self, is_waiting: bool) {
        if self.is_waiting.load(Ordering::Relaxed) != is_waiting {
            self.is_waiting.store(is_waiting, Ordering::Relaxed);
            let listener = lock(&self.on_waiting).clone();
            listener.inspect(|listener| listener(is_waiting));
        }
    }

    /// Takes in what the store has settled a request with, unless that has been done.
    pub(super) fn deliver(&self, request: &str, answer: Value) {
        lock(&self.mailbox).settle(request, answer);
        self.waker.wake();
    }

    /// Takes a message in, unless that has been done.
    pub(super) fn deliver_message(&self, message: Message) {
        let mut mailbox = lock(&self.mailbox);
        if message.letter.is_none_or(|number| mailbox.letters.insert(number)) {
            mailbox.inputs.push_back(Input::Message(message));
        }
        drop(mailbox);
        self.waker.wake();
    }

    fn note_news(&self) {
        self.has_news.store(true, Ordering::Relaxed);
        self.waker.wake();
    }

    /// The messages to a remote run that came before it was submitted.
    pub(super) fn take_messages(&self) -> Vec<Message> {
        let inputs = std::mem::take(&mut lock(&self.mailbox).inputs).into_iter();
        inputs
            .filter_map(|input| if let Input::Message(it) = input { Some(it) } else { None })
            .collect()
    }

    pub(super) fn fail(&self, error: StoreError) {
        lock(&self.mailbox).store_error = Some(error);
    }

    pub(super) fn take_store_error(&self) -> Option<StoreError> {
        self.store.as_ref().and_then(|_| lock(&self.mailbox).store_error.take())
    }

    /// Closes a request, and tells whether it was still open.
    pub(super) fn close(&self, request: &str) -> bool {
        let mut mailbox = lock(&self.mailbox);
        self.note_closing(&mut mailbox, request);
        mailbox.open.remove(request).is_some()
    }

    pub(super) fn close_all(&self) {
        let mut mailbox = lock(&self.mailbox);
        mailbox.open = OpenRequests::default();
        mailbox.has_ended = true;
    }

    pub(super) fn next_input(&self) -> Option<Input> {
        lock(&self.mailbox).inputs.pop_front()
    }

    pub(super) fn subscribe(&self) -> Events {
        let (sender, receiver) = unbounded();
        lock(&self.subscribers).push(sender);
        Events(receiver)
    }

    pub(super) fn is_watched(&self) -> bool {
        !lock(&self.subscribers).is_empty()
    }

    pub(super) fn publish(&self, event: &Event) {
        lock(&self.subscribers)
            .retain(|subscriber| subscriber.unbounded_send(event.clone()).is_ok());
    }

    pub(super) fn end_streams(&self) {
        lock(&self.subscribers).clear();
    }
}

impl std::fmt::Debug for RunHandle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("RunHandle").field(&self.run_id()).finish()
    }
}
