//! What other tasks and threads share with a run.

use crate::in_memory::lock;
use crate::machine::{Input, Open, Ticket};
use crate::{AnswerError, Event, Events};
use flowgraph::Text;
use flowgraph::capability::{Answer, Request};
use futures::channel::mpsc::{UnboundedSender, unbounded};
use futures::task::AtomicWaker;
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

/// Answers and cancels a run from any task or thread. Clones are cheap.
#[derive(Clone)]
pub struct RunHandle(pub(super) Arc<Shared>);

pub(super) struct Shared {
    run_id: Text,
    pub(super) waker: AtomicWaker,
    pub(super) cancelled: AtomicBool,
    desk: Mutex<Desk>,
    subscribers: Mutex<Vec<UnboundedSender<Event>>>,
}

/// Whoever takes a request from here settles it, so an answer and a deadline cannot both win.
#[derive(Default)]
struct Desk {
    open: BTreeMap<Text, (u64, Ticket, Open)>,
    opened: u64,
    answers: VecDeque<Input>,
}

impl RunHandle {
    pub(super) fn new(run_id: Text) -> Self {
        let (waker, cancelled, desk, subscribers) = Default::default();
        Self(Arc::new(Shared { run_id, waker, cancelled, desk, subscribers }))
    }

    /// The run's id.
    pub fn run_id(&self) -> &str {
        &self.0.run_id
    }

    /// The open requests, oldest first.
    pub fn waiting(&self) -> Vec<Request> {
        let desk = lock(&self.0.desk);
        let mut open: Vec<_> = desk.open.values().collect();
        open.sort_by_key(|(age, ..)| *age);
        open.into_iter().map(|(.., open)| open.request.clone()).collect()
    }

    /// Answers an open request. The first answer stands.
    pub fn answer(&self, request: &str, answer: Answer) -> Result<(), AnswerError> {
        let mut desk = lock(&self.0.desk);
        let open = desk.open.get(request).filter(|_| !self.0.cancelled.load(Ordering::Relaxed));
        let (_, ticket, open) = open.ok_or_else(|| AnswerError::NotOpen(request.into()))?;
        open.check(&answer)?;
        let input = Input::Answered(*ticket, answer);
        desk.answers.push_back(input);
        desk.open.remove(request);
        drop(desk);
        self.0.waker.wake();
        Ok(())
    }

    /// Aborts the calls in flight and closes the open requests. A run that has ended stays as it is.
    pub fn cancel(&self) {
        self.0.cancelled.store(true, Ordering::Relaxed);
        self.0.waker.wake();
    }
}

impl Shared {
    pub(super) fn open(&self, ticket: Ticket, open: Open) {
        let mut desk = lock(&self.desk);
        desk.opened += 1;
        let age = desk.opened;
        desk.open.insert(open.request.id().into(), (age, ticket, open));
    }

    /// Closes a request, and tells whether it was still open.
    pub(super) fn close(&self, request: &str) -> bool {
        lock(&self.desk).open.remove(request).is_some()
    }

    pub(super) fn close_all(&self) {
        lock(&self.desk).open.clear();
    }

    pub(super) fn next_answer(&self) -> Option<Input> {
        lock(&self.desk).answers.pop_front()
    }

    pub(super) fn subscribe(&self) -> Events {
        let (sender, receiver) = unbounded();
        lock(&self.subscribers).push(sender);
        Events(receiver)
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
