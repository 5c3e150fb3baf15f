//! Drives the machine for a system that owns the clock, the workers and the durable state.

mod commands;
#[cfg(feature = "mock")]
mod mocked;
mod restore;
mod tasks;

use super::Task;
use super::mirror::Mirror;
use crate::driver::{Agenda, Entry, LINGER};
use crate::journal::{Ledger, Memo, Recalled};
use crate::machine::{End, Input, Machine, OpenRequest, Ticket};
use crate::{AnswerError, MessageError, Outcome, RunError, Status};
use flowgraph::capability::{Answer, RequestKind};
use flowgraph::{Failure, Text, Timestamp, Value};
use flowgraph_store::RunStatus;
use slotmap::SecondaryMap;
use std::collections::{BTreeMap, VecDeque};

/// One [`Stepper::advance`] does at most so many slices of so many units of work. Histories that are
/// replayed depend on both.
const SLICES: usize = 1024;
const SLICE: usize = 256;
/// How many events wait for a `wait` node; older ones are dropped.
const EVENTS_KEPT: usize = 1000;

/// A run as plain data. It does no I/O and reads no clock, so the same calls always give the same
/// tasks and records. After any change, [advance](Self::advance) it.
pub struct Stepper {
    machine: Machine,
    ledger: Ledger,
    records: Vec<Vec<u8>>,
    mirror: Option<Mirror>,
    memo: Memo,
    started: Timestamp,
    /// The system's time. A mocked run has its own besides.
    now: Timestamp,
    agenda: Agenda,
    live: SecondaryMap<Ticket, Live>,
    /// The open requests, each with its number in order of age.
    requests: BTreeMap<Text, (u64, Ticket, OpenRequest)>,
    answers: BTreeMap<Text, Answer>,
    events: VecDeque<(Text, Value)>,
    arrived: VecDeque<Input>,
    recalled: BTreeMap<(Timestamp, Option<usize>, Option<Ticket>), Recalled>,
    numbered: u64,
    calls: tasks::Calls,
    chores: VecDeque<Task>,
    /// The chore that is out. They go one at a time, in order.
    chore: Option<Task>,
    busy: bool,
    cancelled: bool,
    has_claims: bool,
    ended: bool,
    mocks: Value,
    #[cfg(feature = "mock")]
    player: Option<crate::mock::Player>,
}

/// What is under way for one ticket.
#[derive(Default)]
struct Live {
    entries: [Option<Entry>; 2],
    request: Option<Text>,
    call: Option<u64>,
}

impl Stepper {
    /// Takes in what has arrived and what is due at `now`, and does the work that follows, or a
    /// share of it: then [`Self::wake_at`] is now.
    pub fn advance(&mut self, now: Timestamp) {
        self.now = self.now.max(now);
        self.busy = !self.ended && (0..SLICES).all(|_| self.step());
        let mut commit = std::mem::take(&mut self.ledger.commit);
        self.records.append(&mut commit.records);
        if let Some(mirror) = &mut self.mirror {
            mirror.note(commit, self.now);
        }
    }

    /// Tells whether there may be more to do.
    fn step(&mut self) -> bool {
        if self.cancelled {
            self.machine.handle(self.time(), Input::Cancelled);
        }
        let more = self.machine.work(SLICE);
        while let Some(command) = self.machine.next_command() {
            self.issue(command);
        }
        if let Some(end) = self.machine.end().cloned() {
            self.close(&end);
            return false;
        }
        if more {
            return true;
        }
        if let Some((_, recalled)) = self.recalled.pop_first() {
            self.feed(recalled.input.clone(), Some(&recalled));
        } else if let Some(input) = self.arrived.pop_front().or_else(|| self.due()) {
            self.feed(input, None);
        } else {
            return self.machine.end().is_some();
        }
        true
    }

    fn due(&mut self) -> Option<Input> {
        #[cfg(feature = "mock")]
        if self.player.is_some() {
            return self.jump();
        }
        self.agenda.remove(self.agenda.first().filter(|(at, _)| *at <= self.now)?)
    }

    fn time(&self) -> Timestamp {
        #[cfg(feature = "mock")]
        if let Some(player) = &self.player {
            return player.now;
        }
        self.now
    }

    fn status(&self) -> RunStatus {
        let soon = self.agenda.next_compelling().is_some_and(|at| at <= self.now.after(LINGER));
        match self.machine.end().filter(|_| self.ended) {
            Some(end) => end.status.into(),
            None if soon || self.is_unsettled() || !self.calls.is_empty() => RunStatus::Running,
            None => RunStatus::Waiting,
        }
    }

    /// Whether it has something that the next advance would act on.
    fn is_unsettled(&self) -> bool {
        let ends = self.cancelled || self.machine.end().is_some();
        !self.ended && (self.busy || ends || !self.arrived.is_empty())
    }

    fn mirror_due(&self) -> Option<Timestamp> {
        self.mirror.as_ref()?.due(self.records.len(), self.status())
    }

    /// When to advance it and to ask for tasks, if nothing else happens before.
    pub fn wake_at(&self) -> Option<Timestamp> {
        let timer = self.agenda.first().filter(|_| self.mocks.is_null()).map(|(at, _)| at);
        let chore = self.mirror_due().filter(|at| self.chore.is_none() && *at > self.now);
        [self.is_unsettled().then_some(self.now), timer, chore].into_iter().flatten().min()
    }

    /// Whether the run has ended. It may still have chores.
    pub fn has_ended(&self) -> bool {
        self.ended
    }

    /// Whether the run has ended or can only wait, and the store knows that.
    pub fn is_at_rest(&self) -> bool {
        self.status() != RunStatus::Running
            && self.chore.is_none()
            && self.chores.is_empty()
            && self.mirror_due().is_none()
    }

    /// How the run has ended, once nothing is left to do. It has no trace.
    pub fn outcome(&self) -> Option<Outcome> {
        (self.ended && self.is_at_rest()).then(|| self.outcome_so_far())
    }

    /// How the run stands: until it ends, `waiting`, with its open requests.
    pub fn outcome_so_far(&self) -> Outcome {
        let mut open: Vec<_> = self.requests.values().collect();
        open.sort_by_key(|(age, ..)| *age);
        let waiting = open.into_iter().map(|(.., open)| open.request.clone()).collect();
        Outcome::of(&self.machine, self.started, waiting, None)
    }

    /// The id of the run's flow, or else the flow's name.
    pub fn flow_id(&self) -> Text {
        self.machine.flow_id()
    }

    /// The run's journal so far. No record has a line feed in it.
    pub fn records(&self) -> &[Vec<u8>] {
        &self.records
    }

    /// Answers an open request at the time `now`. The first answer stands.
    pub fn answer(
        &mut self,
        now: Timestamp,
        request: &str,
        answer: Answer,
    ) -> Result<(), AnswerError> {
        if let Some(stood) = self.answers.get(request) {
            return Err(AnswerError::Answered(stood.clone()));
        }
        let late = |open: &OpenRequest| {
            self.mocks.is_null() && open.request.deadline().is_some_and(|at| at < now)
        };
        let open = self.requests.get(request).filter(|(.., open)| !self.cancelled && !late(open));
        let (_, ticket, open) = open.ok_or_else(|| AnswerError::NotOpen(request.into()))?;
        open.check(&answer)?;
        self.accept(*ticket, request.into(), answer);
        Ok(())
    }

    fn accept(&mut self, ticket: Ticket, request: Text, answer: Answer) {
        self.retire(ticket);
        self.answers.insert(request, answer.clone());
        self.arrived.push_back(Input::Answered(ticket, answer));
    }

    /// Gives an event to each `wait` node that waits for its name, or else keeps it for the next.
    pub fn event(&mut self, now: Timestamp, name: &str, payload: Value) {
        let waits = |open: &OpenRequest| {
            open.request.kind() == RequestKind::Event && open.request.message() == name
        };
        let waiting = self.requests.iter().filter(|(_, (.., open))| waits(open));
        let mut taken = false;
        for request in Vec::from_iter(waiting.map(|(id, _)| id.clone())) {
            taken |= self.answer(now, &request, Answer::value(&payload)).is_ok();
        }
        if !taken && payload.depth() <= self.machine.flow().0.limits.value_depth() {
            self.events.push_back((name.into(), payload));
            self.events.drain(..self.events.len().saturating_sub(EVENTS_KEPT));
        }
    }

    /// Writes to an agent, as [`RunHandle::message`](crate::RunHandle::message) does.
    pub fn message(&mut self, agent: &str, text: &str) -> Result<(), MessageError> {
        let message = crate::stored::message(self.machine.flow(), agent, text)?;
        if self.ended || self.cancelled {
            return Err(MessageError::Ended);
        }
        self.arrived.push_back(Input::Message(message));
        Ok(())
    }

    /// Cancels the run, unless it has ended.
    pub fn cancel(&mut self) {
        self.cancelled = true;
    }

    /// Fails a run that the system cannot carry any further. It can be resumed as after a cancel.
    pub fn abandon(&mut self, failure: &Failure) {
        if self.machine.end().is_none() {
            let error = Some(RunError::new(&Text::default(), failure));
            self.machine.impose(End { status: Status::Failed, output: Default::default(), error });
        }
    }
}

impl std::fmt::Debug for Stepper {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Stepper").field(&self.machine.setup().run_id).finish()
    }
}
