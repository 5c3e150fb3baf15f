//! Drives the machine for a system that owns the clock, the workers and the durable state.

mod completions;
mod directives;
mod restore;
mod share;
mod tasks;
mod timeouts;

use super::handover::Handover;
use super::store_copy::StoreCopy;
use super::task::Task;
use crate::error::{AnswerError, MessageError};
use crate::store::{checked_message, run_status};
use flowgraph::capability::{Answer, Request, RequestKind};
use flowgraph::node::Change;
use flowgraph::{Failure, Text, Timestamp, Value};
use flowgraph_machine::machine::{End, Input, Machine, OpenRequest, Ticket};
use flowgraph_machine::report::Outcome;
use flowgraph_session::session::{LINGER, Session};
use flowgraph_store::RunStatus;
use share::Share;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// How many events wait for a `wait` node; older ones are dropped.
const EVENTS_KEPT: usize = 1000;
const MUCH_FUEL: u64 = 16 * share::FUEL;

fn size_of_records(records: &[Vec<u8>]) -> u64 {
    records.iter().map(|record| record.len() as u64).sum()
}

/// A run as plain data. It does no I/O and reads no clock, so the same calls always give the same
/// tasks and records. After any change, [advance](Self::advance) it.
pub struct Stepper {
    /// Its work for a call is the id of that call's task.
    session: Session<u64>,
    /// How many records come before those that it has. The store has them.
    first_record: usize,
    records: Vec<Vec<u8>>,
    size_of_records: u64,
    store_copy: Option<StoreCopy>,
    store_name: Option<Text>,
    /// The system's time. A mocked run has its own besides.
    now: Timestamp,
    /// By request, the answer that stands.
    answers: BTreeMap<Text, Answer>,
    /// Those of the requests that have yet to open.
    early_completions: BTreeSet<Text>,
    /// By name, the events that no `wait` node has taken yet.
    events: VecDeque<(Text, Value)>,
    /// Tasks and requests take their numbers from it. Histories have those of the tasks.
    last_number: u64,
    calls: tasks::Calls,
    chores: VecDeque<Task>,
    /// The chore that is out. They go one at a time, in order.
    chore: Option<Task>,
    phase: Phase,
    shares_in_a_row: u32,
    effort_at_start: u64,
    is_cancelled: bool,
    /// The mocks, as they are handed over; null if there are none.
    mocks: Value,
    /// What an earlier release has handed over, until the first advance.
    untouched: Option<Box<Handover>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// It has not been advanced, or the last advance did only a share of the work.
    Busy,
    /// It has done all that was due.
    Idle,
    /// Its end is in the journal.
    Ended,
}

impl Stepper {
    /// Takes in what has arrived and what is due at `now`, and does the work that follows, or a
    /// share of it: then [`Self::wake_at`] is now.
    pub fn advance(&mut self, now: Timestamp) {
        self.now = self.now.max(now);
        if !self.has_ended() {
            self.phase = Phase::Busy;
        }
        self.untouched = None;
        let mut share = Share::new(self.machine(), self.shares_in_a_row);
        while self.phase == Phase::Busy
            && let Some(fuel) = share.next_slice(self.machine())
        {
            self.phase = self.step(fuel, &mut share);
        }
        let is_busy = self.phase == Phase::Busy;
        self.shares_in_a_row = if is_busy { self.shares_in_a_row.saturating_add(1) } else { 0 };
        let Some(journal) = self.session.journal_mut() else { return };
        let mut batch = journal.take_batch();
        self.size_of_records += size_of_records(&batch.records);
        self.records.append(&mut batch.records);
        if let Some(store_copy) = &mut self.store_copy {
            store_copy.note(batch, self.now);
        }
    }

    /// Does one slice of work, or else feeds one input.
    fn step(&mut self, fuel: usize, share: &mut Share) -> Phase {
        if self.is_cancelled {
            self.session.cancel(self.now);
        }
        self.session.heed_deadline(self.now);
        let has_more_work = self.session.work(fuel);
        while let Some(command) = self.session.next_command() {
            self.start(command);
        }
        if self.machine().end().is_some() && self.session.begin_undo(&self.calls.unsent()) {
            self.is_cancelled = false;
            return self.step(fuel, share);
        }
        if self.machine().end().is_some() {
            self.close();
            return Phase::Ended;
        }
        if has_more_work {
            return Phase::Busy;
        }
        share.count_input();
        if self.feed_next() || self.machine().end().is_some() { Phase::Busy } else { Phase::Idle }
    }

    /// Tells whether there was an input.
    fn feed_next(&mut self) -> bool {
        if self.session.has_reused() {
            self.session.feed_reused(self.now);
            return true;
        }
        let Some(input) = self.session.take_arrived().or_else(|| self.take_due()) else {
            return false;
        };
        let input = self.unless_completed(input);
        let retired = self.session.feed(self.now, input);
        self.calls.abort(retired.work);
        true
    }

    /// A scripted reply goes to a worker and back like a real one, and a mocked run's time stands
    /// still until all have come.
    fn take_due(&mut self) -> Option<Input> {
        if self.is_mocked() && !(self.calls.is_empty() && self.session.jump()) {
            return None;
        }
        self.session.take_due(self.now)
    }

    fn machine(&self) -> &Machine {
        self.session.machine()
    }

    fn is_mocked(&self) -> bool {
        !self.mocks.is_null()
    }

    fn status(&self) -> RunStatus {
        let soon = self.session.alive_until().is_some_and(|at| at <= self.now.after(LINGER));
        match self.machine().end().filter(|_| self.has_ended()) {
            Some(end) => run_status(end.status),
            None if soon || self.is_unsettled() || !self.calls.is_empty() => RunStatus::Running,
            None => RunStatus::Waiting,
        }
    }

    /// Whether it has something that the next advance would act on.
    fn is_unsettled(&self) -> bool {
        let ends = self.is_cancelled || self.machine().end().is_some();
        !self.has_ended() && (self.phase == Phase::Busy || ends || self.session.has_arrived())
    }

    /// How many records the run has.
    fn length(&self) -> usize {
        self.first_record + self.records.len()
    }

    fn store_copy_due(&self) -> Option<Timestamp> {
        self.store_copy.as_ref()?.due(self.length(), self.status())
    }

    /// When to advance it and to ask for tasks, if nothing else happens before.
    pub fn wake_at(&self) -> Option<Timestamp> {
        let timer = self.session.wake_at().filter(|_| !self.is_mocked());
        let chore = self.store_copy_due().filter(|at| self.chore.is_none() && *at > self.now);
        [self.is_unsettled().then_some(self.now), timer, chore].into_iter().flatten().min()
    }

    /// Whether the last advance did only a share of the work. A system need not wait for a timer
    /// to do the next. It is false under the semantics of release 0.1.0, whose histories did wait.
    pub fn is_computing(&self) -> bool {
        self.phase == Phase::Busy && self.machine().semantics().has(Change::PacedWork)
    }

    /// Whether it has computed so much that a replay of that would take seconds. A system then does
    /// well to [hand it over](Self::compact_handover) as soon as it can.
    pub fn has_computed_much(&self) -> bool {
        let is_paced = self.machine().semantics().has(Change::PacedWork);
        is_paced && !self.is_mocked() && self.machine().effort() - self.effort_at_start >= MUCH_FUEL
    }

    /// Whether it has not ended, and waits for nothing but timers and people, however briefly.
    pub fn is_waiting(&self) -> bool {
        !self.has_ended() && !self.is_unsettled() && self.calls.is_empty()
    }

    /// At most about so many bytes it holds.
    pub fn size(&self) -> u64 {
        self.machine().size() + self.size_of_records
    }

    /// Whether the run has ended. It may still have chores.
    pub fn has_ended(&self) -> bool {
        self.phase == Phase::Ended
    }

    /// Whether the run has ended or can only wait, and the store knows that.
    pub fn is_at_rest(&self) -> bool {
        self.status() != RunStatus::Running
            && self.chore.is_none()
            && self.chores.is_empty()
            && self.store_copy_due().is_none()
    }

    /// How the run has ended, once nothing is left to do. It has no trace.
    pub fn outcome(&self) -> Option<Outcome> {
        (self.has_ended() && self.is_at_rest()).then(|| self.outcome_so_far())
    }

    /// How the run stands: until it ends, `waiting`, with its open requests.
    pub fn outcome_so_far(&self) -> Outcome {
        self.machine().outcome(self.session.requests_by_age(), None)
    }

    /// The run's id.
    pub fn run_id(&self) -> &str {
        &self.machine().setup().run_id
    }

    /// The id of the run's flow, or else the flow's name.
    pub fn flow_id(&self) -> Text {
        self.machine().flow_id()
    }

    /// The number of the first of its [records](Self::records). It is 0 unless the run was handed
    /// over [with a snapshot](Self::compact_handover).
    pub fn first_record(&self) -> usize {
        self.first_record
    }

    /// The run's journal so far, from its [first record](Self::first_record). No record has a line
    /// feed in it.
    pub fn records(&self) -> &[Vec<u8>] {
        &self.records
    }

    /// Answers an open request at the time `now`. The first answer stands. A
    /// [completion](Answer::is_completion) comes with the key of its call in the place of a request's id.
    pub fn answer(
        &mut self,
        now: Timestamp,
        request: &str,
        answer: Answer,
    ) -> Result<(), AnswerError> {
        if answer.is_completion() {
            return self.complete(now, request, answer);
        }
        if let Some(stood) = self.answers.get(request) {
            return Err(AnswerError::Answered(stood.clone()));
        }
        let open = self.session.request(request);
        let open = open.filter(|(_, open)| !self.is_cancelled && !self.is_late(open, now));
        let (ticket, open) = open.ok_or_else(|| AnswerError::NotOpen(request.into()))?;
        open.check(&answer)?;
        self.accept(ticket, request.into(), answer);
        Ok(())
    }

    fn is_late(&self, open: &OpenRequest, now: Timestamp) -> bool {
        !self.is_mocked() && open.request.deadline().is_some_and(|at| at < now)
    }

    fn accept(&mut self, ticket: Ticket, request: Text, answer: Answer) {
        self.session.retire(ticket);
        self.answers.insert(request, answer.clone());
        self.session.arrive(Input::Answered(ticket, answer));
    }

    /// Gives an event to each `wait` node that waits for its name, or else keeps it for the next.
    pub fn event(&mut self, now: Timestamp, name: &str, payload: Value) {
        let waits = |open: &&Request| open.kind() == RequestKind::Event && open.message() == name;
        let waiting = self.session.requests().filter(waits);
        let mut taken = false;
        for request in Vec::from_iter(waiting.map(|open| Text::from(open.id()))) {
            taken |= self.answer(now, &request, Answer::value(&payload)).is_ok();
        }
        if !taken && payload.depth() <= self.machine().flow().tables().limits.value_depth() {
            self.events.push_back((name.into(), payload));
            self.events.drain(..self.events.len().saturating_sub(EVENTS_KEPT));
        }
    }

    /// Writes to an agent, as [`RunHandle::message`](crate::RunHandle::message) does.
    pub fn message(&mut self, agent: &str, text: &str) -> Result<(), MessageError> {
        let message = checked_message(self.machine().flow(), agent, text)?;
        if self.has_ended() || self.is_cancelled {
            return Err(MessageError::Ended);
        }
        self.session.arrive(Input::Message(message));
        Ok(())
    }

    /// Cancels the run, unless it has ended or is undoing. It may then have writes to undo.
    pub fn cancel(&mut self) {
        self.is_cancelled = !self.is_undoing();
    }

    /// Whether it has failed or was cancelled, and undoes its writes before it ends.
    pub fn is_undoing(&self) -> bool {
        self.machine().is_undoing()
    }

    /// Fails a run that the system cannot carry any further. It can be resumed as after a cancel.
    pub fn abandon(&mut self, failure: &Failure) {
        if self.machine().end().is_none() {
            self.session.impose(End::abandoned(failure));
        }
    }
}

impl std::fmt::Debug for Stepper {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Stepper").field(&self.machine().setup().run_id).finish()
    }
}
