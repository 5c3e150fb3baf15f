//! One call of a tool, which may stop to ask a person.
//!
//! It is a task of its own, since from protocol 2026-07-28 on each question ends the request, and
//! the answer comes with another.

use crate::threads::REQUESTS;
use flowgraph::Value;
use flowgraph::capability::{Answer, Approver, CallContext, Request, async_trait};
use flowgraph_host::{Belt, FlowsError};
use std::collections::VecDeque;
use tokio::sync::{Mutex, mpsc, oneshot};
use tokio::task::JoinHandle;

/// Clients give up after ten rounds. Further requests stay open.
const QUESTIONS: usize = 8;
const MOST_PARKED: usize = 100;

/// Dropping it stops the call. One that changes something is not cut off halfway: it asks no more,
/// and so comes to its end.
pub(super) struct Dialogue {
    task: JoinHandle<Result<Value, FlowsError>>,
    is_read_only: bool,
    questions: mpsc::Receiver<Question>,
    asked: usize,
}

/// Dropping it leaves the request open.
pub(super) struct Question {
    pub(super) request: Request,
    pub(super) reply: oneshot::Sender<Answer>,
}

pub(super) enum Turn {
    Asks(Question),
    Done(Result<Value, FlowsError>),
}

struct Relay(mpsc::Sender<Question>);

#[async_trait]
impl Approver for Relay {
    async fn ask(&self, request: Request, _: &CallContext) -> Option<Answer> {
        let (reply, answer) = oneshot::channel();
        self.0.send(Question { request, reply }).await.ok()?;
        answer.await.ok()
    }
}

impl Dialogue {
    pub(super) fn start(belt: Belt, tool: String, arguments: Value, can_ask: bool) -> Self {
        let is_read_only = belt.tools().any(|it| it.name() == tool && it.is_read_only());
        let (sender, questions) = mpsc::channel(1);
        let task = tokio::spawn(REQUESTS.run(async move {
            let relay = Relay(sender);
            belt.call(&tool, arguments, can_ask.then_some(&relay as _)).await
        }));
        Self { task, is_read_only, questions, asked: 0 }
    }

    pub(super) async fn next(&mut self) -> Turn {
        while let Some(question) = self.questions.recv().await {
            self.asked += 1;
            if self.asked <= QUESTIONS {
                return Turn::Asks(question);
            }
        }
        Turn::Done((&mut self.task).await.unwrap_or(Err(FlowsError::Interrupted)))
    }
}

impl Drop for Dialogue {
    fn drop(&mut self) {
        if self.is_read_only {
            self.task.abort();
        }
    }
}

/// The dialogues whose question is with the client, each under a handle that cannot be guessed.
#[derive(Default)]
pub(super) struct Parked(Mutex<VecDeque<(String, Dialogue, Question)>>);

impl Parked {
    pub(super) async fn put(&self, dialogue: Dialogue, question: Question) -> String {
        let handle = uuid::Uuid::new_v4().to_string();
        let mut all = self.0.lock().await;
        if all.len() >= MOST_PARKED {
            all.pop_front();
        }
        all.push_back((handle.clone(), dialogue, question));
        handle
    }

    pub(super) async fn take(&self, handle: &str) -> Option<(Dialogue, Question)> {
        let mut all = self.0.lock().await;
        let at = all.iter().position(|(own, ..)| own == handle)?;
        all.remove(at).map(|(_, dialogue, question)| (dialogue, question))
    }
}
