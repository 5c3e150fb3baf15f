//! One run with all that its drivers have in common. It does no I/O and reads no clock.
//!
//! A driver turns a session in four steps:
//!
//! 1. [`work`](Session::work) lets the machine compute.
//! 2. [`next_command`](Session::next_command) gives each command that this has led to, once the
//!    journal has it. The driver sees to it that the journal's [batch](JournalWriter::take_batch)
//!    is safe before the next step.
//! 3. [`start`](Session::start) keeps a command's timers and request, and says what only the driver
//!    can do for it.
//! 4. [`feed`](Session::feed) records one input and gives it to the machine.
//!
//! The driver chooses how much work it allows at a time, and in which order inputs come.

mod commands;
mod dormant;
mod inputs;
mod precautions;
mod restore;
mod simulation;
mod snapshots;
mod timers;
mod undo;
mod upgrade;

pub use commands::{CallMode, Directive};
pub use restore::{Claim, Restored};
pub use simulation::{Simulated, Simulation, Simulator};
pub use upgrade::Upgrade;

use crate::journal::dormant::Dormant;
use crate::journal::{JournalWriter, Marks, ReuseCache, Reused, Start};
use flowgraph::capability::Request;
use flowgraph::node::{Change, ZoneRules};
use flowgraph::{Failure, Text, Timestamp};
use flowgraph_machine::machine::{End, Input, Machine, OpenRequest, Recorder, Ticket};
use slotmap::SecondaryMap;
use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;
use timers::{TimerKey, Timers};

/// A run whose next timer is further off than this counts as waiting until then.
pub const LINGER: Duration = Duration::from_secs(60);

/// A machine with its journal, timers and open requests. `Work` is the driver's handle on what it
/// does for one command, and is given back when that is no longer wanted.
pub struct Session<Work> {
    machine: Machine,
    /// A run that is not kept pays for no journal.
    journal: Option<Box<JournalWriter>>,
    simulation: Option<Box<Simulation>>,
    timers: Timers,
    in_flight: SecondaryMap<Ticket, InFlight<Work>>,
    requests: BTreeMap<Text, Asked>,
    requests_opened: u64,
    dormant: Option<Box<Dormant>>,
    /// Inputs that wait for the machine to finish the work that is due.
    arrived: VecDeque<Input>,
    reuse: ReuseCache,
    /// In the order in which the forked run had them.
    reused: BTreeMap<(Timestamp, Option<usize>, Option<Ticket>), Reused>,
    /// New rules, for the work that follows from the next input.
    due_zones: Vec<ZoneRules>,
    precautions: Option<Box<precautions::Precautions>>,
    has_claims: bool,
    has_stored_requests: bool,
    is_suspended: bool,
    snapshots: snapshots::Snapshots,
    defers_sent: bool,
}

/// What is under way for one ticket.
struct InFlight<Work> {
    /// A timer, a deadline or a simulated reply. A simulated request can have the last two.
    timers: [Option<TimerKey>; 2],
    request: Option<Text>,
    /// A timer, as an outcome lists it.
    shown_timer: Option<Box<Request>>,
    work: Option<Work>,
}

struct Asked {
    /// Its place in the order of age.
    number: u64,
    ticket: Ticket,
    open: OpenRequest,
}

/// What was under way for a ticket that is settled or withdrawn.
pub struct Retired<Work> {
    /// The id of its request.
    pub request: Option<Text>,
    /// What the driver had [attached](Session::attach).
    pub work: Option<Work>,
}

impl<Work> Session<Work> {
    /// A run that starts. It has a journal if it is given the marks for one.
    pub fn new(start: Start, journal: Option<Marks>, simulation: Option<Simulation>) -> Self {
        let journal = journal.map(|marks| JournalWriter::new(&start, marks));
        let (mut machine, reuse) = start.into_machine();
        if let Some(simulation) = &simulation {
            machine.drop_jitter();
            if simulation.simulator.is_of_test_run() {
                machine.excuse_made_up_values();
            }
        }
        Self::of(machine, journal, simulation, reuse)
    }

    fn of(
        machine: Machine,
        journal: Option<JournalWriter>,
        simulation: Option<Simulation>,
        reuse: ReuseCache,
    ) -> Self {
        Self {
            machine,
            journal: journal.map(Box::new),
            simulation: simulation.map(Box::new),
            timers: Timers::default(),
            in_flight: SecondaryMap::with_capacity(1),
            requests: BTreeMap::new(),
            requests_opened: 0,
            dormant: None,
            arrived: VecDeque::new(),
            reuse,
            reused: BTreeMap::new(),
            due_zones: Vec::new(),
            precautions: None,
            has_claims: false,
            has_stored_requests: false,
            is_suspended: false,
            snapshots: Default::default(),
            defers_sent: false,
        }
    }

    /// Its machine.
    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// What a fork has not reused so far.
    pub fn reusable(&self) -> &ReuseCache {
        &self.reuse
    }

    /// Makes the machine tell its events.
    pub fn watch(&mut self) {
        self.machine.watch();
    }

    /// Does about `fuel` units of the work that is due, and tells whether there is more. A run that
    /// then holds more than its `run_size` limit allows is ended.
    pub fn work(&mut self, fuel: usize) -> bool {
        self.work_beside(fuel, None)
    }

    /// The same for a run whose trace counts too.
    pub fn work_beside(&mut self, fuel: usize, trace: Option<&Recorder>) -> bool {
        // A run that is resumed may be past its limit already.
        if self.machine.heed_size(trace) || self.heed_journal_size() {
            return false;
        }
        let has_more = self.machine.work(fuel);
        self.record_findings();
        self.record_for_salvage();
        !self.machine.heed_size(trace) && has_more
    }

    /// Ends a run whose journal is past its limit, and tells whether it did. A history, a fork and
    /// the first resume after an upgrade each hold all of a journal.
    #[inline]
    fn heed_journal_size(&mut self) -> bool {
        let Some(journal) = &self.journal else { return false };
        let most = self.machine.flow().tables().limits.journal_size();
        let is_too_large = journal.size() > most
            && self.machine.end().is_none()
            && !self.machine.is_undoing()
            && self.machine.semantics().has(Change::BoundedRuns);
        if is_too_large {
            let message = format!(
                "the run's journal is larger than {most} bytes; spread the work over several runs, or fork the run with a higher `journal_size` limit"
            );
            self.machine.impose(End::abandoned(&Failure::new("journal_limit", message)));
        }
        is_too_large
    }

    /// See [`Machine::count_size`].
    pub fn count_size(&mut self, trace: Option<&Recorder>) -> u64 {
        self.machine.count_size(trace)
    }

    /// Fails the run if its deadline has passed. A driver calls this before each slice of work.
    pub fn heed_deadline(&mut self, now: Timestamp) {
        self.machine.heed_deadline(self.simulated_now().unwrap_or(now));
    }

    /// Its journal, if it has one.
    pub fn journal(&self) -> Option<&JournalWriter> {
        self.journal.as_deref()
    }

    /// Its journal, to take a batch from.
    pub fn journal_mut(&mut self) -> Option<&mut JournalWriter> {
        self.journal.as_deref_mut()
    }

    /// Its simulation, if it has one.
    pub fn simulation(&self) -> Option<&Simulation> {
        self.simulation.as_deref()
    }

    /// The time of its simulation, if it has one. That stands in for each time that it is given.
    pub fn simulated_now(&self) -> Option<Timestamp> {
        self.simulation.as_deref().map(Simulation::now)
    }

    /// When its next timer, deadline or simulated reply is due.
    pub fn wake_at(&self) -> Option<Timestamp> {
        let timer = self.timers.first().map(|(at, _)| at);
        timer.into_iter().chain(self.first_dormant_deadline()).chain(self.machine.deadline()).min()
    }

    /// The same, of those that are worth waiting for even if nothing else goes on.
    pub fn alive_until(&self) -> Option<Timestamp> {
        self.timers.first_keeping_alive()
    }

    /// The open request with this id.
    pub fn request(&self, id: &str) -> Option<(Ticket, &OpenRequest)> {
        self.requests.get(id).map(|asked| (asked.ticket, &asked.open))
    }

    /// The open requests, by id.
    pub fn requests(&self) -> impl Iterator<Item = &Request> {
        self.requests.values().map(|asked| &asked.open.request)
    }

    /// The open requests, oldest first.
    pub fn requests_by_age(&self) -> Vec<Request> {
        let mut all: Vec<_> = self.requests.values().collect();
        all.sort_by_key(|asked| asked.number);
        all.into_iter().map(|asked| asked.open.request.clone()).collect()
    }

    /// How many calls, timers and requests are under way.
    pub fn under_way(&self) -> usize {
        self.in_flight.len() + self.dormant_count()
    }

    /// The id of the request that has this ticket.
    pub fn request_of(&self, ticket: Ticket) -> Option<&Text> {
        self.in_flight.get(ticket)?.request.as_ref()
    }

    /// The timers of a run that has a journal, as an outcome lists them, soonest first.
    pub fn shown_timers(&self) -> Vec<Request> {
        let timers = self.in_flight.values().filter_map(|it| it.shown_timer.as_deref());
        let mut timers: Vec<_> = timers.cloned().collect();
        timers.sort_by_key(Request::deadline);
        timers
    }

    /// Issues no more calls or timers, and lets only time limits pass. Whoever resumes the run
    /// computes the rest again. It gives back the work for the open requests.
    pub fn suspend(&mut self) -> impl Iterator<Item = Work> {
        self.is_suspended = true;
        self.timers.keep_only_limits();
        let requests = self.in_flight.values_mut().filter(|it| it.request.is_some());
        requests.filter_map(|it| it.work.take())
    }

    /// Tells, once, that the run has claimed dedup keys for real and has ended without completing.
    /// The driver must then give back all but the [kept](Machine::kept_keys) ones.
    pub fn take_claims_to_release(&mut self) -> bool {
        let failed = self
            .machine
            .end()
            .is_some_and(|it| it.status != flowgraph_machine::report::Status::Completed);
        failed && self.simulation.is_none() && std::mem::take(&mut self.has_claims)
    }

    /// Ends the run from outside, or with the end that was stored.
    pub fn impose(&mut self, end: End) {
        self.machine.impose(end);
    }

    /// Gives up the journal and the claims of a run whose store has failed.
    pub fn detach(&mut self) {
        self.journal = None;
        self.has_claims = false;
        self.machine.forgo_undo();
    }

    /// Records the machine's end. `unsent` are the addresses of the calls that were issued and
    /// never started.
    pub fn record_end(&mut self, unsent: Vec<Text>) {
        if let (Some(journal), Some(end)) = (&mut self.journal, self.machine.end()) {
            journal.end(&self.machine, end.clone(), unsent);
        }
    }

    /// Gives back the driver's work for a ticket, which stays under way.
    pub fn take_work(&mut self, ticket: Ticket) -> Option<Work> {
        self.in_flight.get_mut(ticket)?.work.take()
    }

    /// Withdraws all that is under way for a ticket.
    pub fn retire(&mut self, ticket: Ticket) -> Retired<Work> {
        self.wake(ticket);
        let Some(in_flight) = self.in_flight.remove(ticket) else {
            return Retired { request: None, work: None };
        };
        for key in in_flight.timers.into_iter().flatten() {
            self.timers.remove(key);
        }
        if let Some(request) = &in_flight.request {
            self.requests.remove(request);
        }
        Retired { request: in_flight.request, work: in_flight.work }
    }

    /// Withdraws all that is under way, and gives the driver's work back.
    pub fn retire_all(&mut self) -> impl Iterator<Item = Work> {
        self.timers = Timers::default();
        self.requests.clear();
        self.dormant = None;
        self.in_flight.drain().filter_map(|(_, in_flight)| in_flight.work)
    }
}
