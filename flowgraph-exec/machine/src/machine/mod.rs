//! The state of one run. It does no I/O and reads no clock and no randomness: an [`Input`] goes in
//! with its time, and [`Command`]s come out. The same inputs always give the same commands.
//!
//! The state is a tree, kept in flat tables so that nothing recurses:
//!
//! | part | is | has |
//! |---|---|---|
//! | flow run | the flow, or one run of a sub-flow | a root pass |
//! | pass | one pass through a region | a node run for each node that has started |
//! | node run | a node at work | jobs, or the passes of a loop |
//! | job | a unit of work that could not end at once | action runs |
//! | action run | one action, through approval, rate limit and attempts | a ticket, or a flow run |

mod agents;
mod completion;
mod findings;
mod ledger;
mod made_up;
mod open_requests;
mod pace;
mod policy;
mod probe;
mod protocol;
mod recall;
mod recorder;
mod size;
mod snapshot;
mod stored_failure;
mod tree;
mod undo;
mod warnings;

pub use agents::messages::Message;
pub use agents::shared::context_of;
pub use completion::{
    ResultLimits, call_of_outcome_request, completion_answer, completion_reply, outcome_request_id,
};
pub use findings::Finding;
pub use ledger::salvaged::KeyedWrite;
pub use open_requests::OpenRequests;
pub use policy::pending::CallInDoubt;
pub use probe::Probe;
pub use protocol::{
    Attempt, Command, End, Input, InvalidAnswer, OpenRequest, Ticket, Timer, within,
};
pub use recorder::{EventRoom, Recorder};
pub use stored_failure::{failure_of, failure_value};
pub use tree::admission::admit;
pub use tree::node_context::check_value;
pub use undo::{SalvagedUndo, UndoNotes, is_undo};

use crate::plan::{Compiled, Flow, NodeRef, Pins};
use crate::report::{
    Budget, Event, Outcome, Report, ResolvedBinding, RunError, Spending, Status, Waiting,
};
use crate::saved::Lazy;
use agents::Agents;
use findings::LimitsMet;
use flowgraph::capability::{CallContext, RunContext};
use flowgraph::node::{CallKind, Change, Environment, Semantics};
use flowgraph::{ApprovalMode, Array, Failure, Object, Schedule, Text, Timestamp, Value};
use policy::{approval, rate};
use std::collections::VecDeque;
use tree::arena::Arena;
use tree::{action_run, flow_run, job, node_run, pass};
use warnings::Warnings;

slotmap::new_key_type! {
    struct FlowRunId;
    struct PassId;
    struct NodeRunId;
    struct JobId;
    struct ActionRunId;
}

/// All that a run starts from.
#[derive(Clone)]
pub struct Setup {
    /// The run's id.
    pub run_id: Text,
    /// The id of its flow, if the host has given one.
    pub flow_id: Option<Text>,
    /// The version of that flow, if it is a saved one.
    pub flow_version: Option<u64>,
    /// What its memory and dedup keys belong to, if not its flow's id.
    pub identity: Option<Text>,
    /// The node at which it starts.
    pub trigger: usize,
    /// The items that it starts with.
    pub items: Array,
    /// The flow's inputs, with their defaults.
    pub inputs: Object,
    /// What bindings read as `run.request`.
    pub request: Value,
    /// Its scope, who started it, and what the host keeps with it.
    pub context: RunContext,
    /// In which order nodes start.
    pub schedule: Schedule,
    /// The most calls in flight.
    pub concurrency: usize,
    /// The least approval mode of every node.
    pub floor: ApprovalMode,
    /// What it may spend.
    pub budget: Budget,
    /// The pins of the graph's own nodes.
    pub pins: Pins,
    /// The pins of nodes in sub-flows.
    pub inner_pins: Pins,
    /// For a fork, the run that it came from.
    pub origin: Option<Origin>,
}

/// The run that a fork came from. Bindings see its id and its times, so that requests stay the same.
#[derive(Clone)]
pub struct Origin {
    /// The id of the first run in the line of forks.
    pub run_id: Text,
    /// The times that its bindings read.
    pub times: Times,
    /// The dedup keys that earlier runs of the line have kept. Their items pass in the fork too.
    pub kept_keys: KeysByNode,
    /// Whether the writes that the fork reuses stay another run's, so that it must not undo them.
    pub keeps_writes: bool,
}

/// Dedup keys by the scope and id of their node.
pub type KeysByNode = std::collections::BTreeMap<Text, std::collections::BTreeSet<Text>>;

/// By the address of each unit of work that reads `now`: what it read.
pub type Times = std::collections::BTreeMap<Text, Timestamp>;

/// Work that is due. What it names may be gone by the time its turn comes.
enum Ready {
    Schedule(PassId),
    Advance(NodeRunId),
    Resume(JobId),
    Retry(JobId),
    /// Lets the failure of a parked job stand.
    GiveUp(JobId, Failure),
    Approve(ActionRunId),
    Send(ActionRunId),
    Ended(FlowRunId),
}

/// What a ticket is for.
#[derive(Clone, Copy)]
enum Awaited {
    Result(ActionRunId),
    Timeout(ActionRunId),
    Backoff(ActionRunId),
    /// The reply of a sleep or a question.
    Reply(ActionRunId),
    Approval(ActionRunId),
    Outcome(ActionRunId),
    /// The result of a pending call, which was sent with this ticket.
    Completion(ActionRunId, Ticket),
    Parked(JobId),
    Rate(NodeRef),
    /// The driver that goes on with a salvaged undo.
    Salvage,
}

/// The state of one run.
pub struct Machine {
    flow: Flow,
    state: State,
    started: Timestamp,
}

/// What the nodes of a run share beside its tree.
#[derive(Default)]
struct Shared {
    warnings: Warnings,
    response: Option<Object>,
    /// What each `dedup` node has seen.
    seen: Lazy<foldhash::HashSet<(NodeRef, Value)>>,
    ledger: Option<Box<ledger::Ledger>>,
    /// The item of a list whose failure has just ended a step.
    failed_item: Option<usize>,
    spent: foldhash::HashMap<NodeRef, Spending>,
    /// How many items all nodes have emitted.
    emitted: u64,
    agents: Agents,
    inspection: Inspection,
    environment: Environment,
    limits_met: LimitsMet,
    pace: pace::Pace,
    gauge: size::Gauge,
}

/// What is kept or steered only for those who look into a run.
#[derive(Default)]
struct Inspection {
    times: Option<Times>,
    /// What bindings have given, while that is asked for.
    resolved: Option<Vec<ResolvedBinding>>,
    probe: Option<Box<dyn Probe>>,
    /// Set in a test run.
    has_mocked_writes: bool,
    lookout: Option<Box<tree::lookout::Lookout>>,
}

struct State {
    setup: Setup,
    now: Timestamp,
    /// When the run started, or went on after an end.
    since: Timestamp,
    root: FlowRunId,
    flow_runs: Arena<FlowRunId, flow_run::FlowRun>,
    passes: Arena<PassId, pass::Pass>,
    node_runs: Arena<NodeRunId, node_run::NodeRun>,
    jobs: Arena<JobId, job::Job>,
    action_runs: Arena<ActionRunId, action_run::ActionRun>,
    tickets: Arena<Ticket, Awaited>,
    ready: VecDeque<Ready>,
    /// Calls that wait for room under the run's concurrency limit.
    queued: VecDeque<ActionRunId>,
    limiters: foldhash::HashMap<NodeRef, rate::Limiter>,
    consents: foldhash::HashMap<approval::ConsentKey, approval::Consent>,
    shared: Shared,
    commands: VecDeque<Command>,
    watched: bool,
    has_jitter: bool,
    nodes_reached: u64,
    /// Whether each write is asked about, whatever its approval mode.
    asks_before_writes: bool,
    undo: Option<Box<undo::UndoLog>>,
    end: Option<End>,
}

impl Machine {
    /// A run that starts at `now`. It does nothing until it is given [work](Self::work).
    pub fn new(flow: Flow, setup: Setup, now: Timestamp) -> Self {
        Self::with_environment(Environment::default(), flow, setup, now)
    }

    /// The same with the semantics and the zones that a journal starts with.
    pub fn with_environment(
        environment: Environment,
        flow: Flow,
        setup: Setup,
        now: Timestamp,
    ) -> Self {
        let mut state = State {
            setup,
            now,
            since: now,
            root: FlowRunId::default(),
            flow_runs: Arena::default(),
            passes: Arena::default(),
            node_runs: Arena::default(),
            jobs: Arena::default(),
            action_runs: Arena::default(),
            tickets: Arena::default(),
            ready: VecDeque::new(),
            queued: VecDeque::new(),
            limiters: Default::default(),
            consents: Default::default(),
            shared: Shared { environment, ..Shared::default() },
            commands: VecDeque::with_capacity(1),
            watched: false,
            has_jitter: true,
            nodes_reached: 0,
            asks_before_writes: false,
            undo: None,
            end: None,
        };
        let given = Value::from(state.setup.items.clone()).size() + state.setup.request.size();
        state.shared.gauge = size::Gauge::new(given, 0, &flow.tables().limits);
        state.start_root(flow.tables());
        Self { flow, state, started: now }
    }

    /// The flow that it runs.
    #[inline]
    pub fn flow(&self) -> &Flow {
        &self.flow
    }

    /// What it started from.
    #[inline]
    pub fn setup(&self) -> &Setup {
        &self.state.setup
    }

    /// The semantics by which it computes.
    #[inline]
    pub fn semantics(&self) -> Semantics {
        self.state.shared.environment.semantics
    }

    /// Computes by a later semantics from here on.
    pub fn switch(&mut self, at: Timestamp, semantics: Semantics, asks_before_writes: bool) {
        self.state.shared.environment.semantics = semantics;
        self.state.asks_before_writes |= asks_before_writes;
        self.state.schedule_won_races(at);
        self.state.make_way_at_switch(at);
    }

    /// Makes each retry wait just as long as its node says, as under mocks.
    pub fn drop_jitter(&mut self) {
        self.state.has_jitter = false;
    }

    /// The flow that the run is listed under.
    pub fn flow_id(&self) -> Text {
        let name = || self.flow.graph().name().map(Text::from);
        self.setup().flow_id.clone().or_else(name).unwrap_or_default()
    }

    /// What a capability is told of the call or request at this address.
    pub fn context(&self, address: &str, node: &str) -> CallContext {
        CallContext::new(format!("{}:{address}", self.key_prefix()))
            .with_origin(&self.setup().run_id, self.flow_id(), node)
            .with_run_context(self.setup().context.clone())
    }

    /// What the run's idempotency keys begin with. Runs of two scopes may have one id.
    pub fn key_prefix(&self) -> Text {
        self.setup().context.scope().qualify(&self.setup().run_id)
    }

    /// What a capability is told of this attempt.
    pub fn context_of(&self, attempt: &Attempt) -> CallContext {
        let Setup { run_id, identity, .. } = self.setup();
        let node = attempt.keys_name.as_ref().unwrap_or(&attempt.node);
        let context = self.context(&attempt.address, node);
        let is_stored = attempt.call.kind == CallKind::Memory;
        match identity.as_ref().filter(|_| is_stored) {
            Some(identity) => context.with_origin(run_id, identity, node),
            None => context,
        }
    }

    /// The time of its last input.
    #[inline]
    pub fn now(&self) -> Timestamp {
        self.state.now
    }

    /// Turns [`Command::Notify`] on. It changes nothing else.
    pub fn watch(&mut self) {
        self.state.watched = true;
    }

    /// Turns [`Command::Resolved`] on too.
    pub fn audit(&mut self) {
        self.watch();
        self.state.shared.inspection.resolved = Some(Vec::new());
    }

    /// Starts to keep what `now` was to each unit of work.
    pub fn keep_times(&mut self) {
        self.state.shared.inspection.times = Some(
            self.setup().origin.as_ref().map(|origin| origin.times.clone()).unwrap_or_default(),
        );
    }

    /// What [`Self::keep_times`] has kept.
    pub fn times(&self) -> Times {
        self.state.shared.inspection.times.clone().unwrap_or_default()
    }

    /// Whether an input for this ticket would still count.
    #[inline]
    pub fn awaits(&self, ticket: Ticket) -> bool {
        self.state.end.is_none() && self.state.tickets.contains_key(ticket)
    }

    /// If the ticket is that of a timer which lets more calls through a `rate`, the node that has it.
    pub fn node_of_rate(&self, ticket: Ticket) -> Option<&Text> {
        let Awaited::Rate(site) = self.state.tickets.get(ticket)? else { return None };
        Some(&self.flow.tables().node(*site).id)
    }

    /// Ends the run with what was stored, or with why it cannot go on.
    pub fn impose(&mut self, end: End) {
        self.state.end = Some(end);
    }

    /// The same at a later time than that of its last input.
    pub fn impose_at(&mut self, now: Timestamp, end: End) {
        self.state.now = self.state.now.max(now);
        self.impose(end);
    }

    /// Takes one input. Apart from a cancel, give it only when [`Self::work`] has nothing left, so
    /// that no result depends on how the work was sliced.
    pub fn handle(&mut self, at: Timestamp, input: Input) {
        let (state, flow) = (&mut self.state, self.flow.tables());
        // A message to a run that has failed is there for its retry.
        if state.end.is_some() != matches!(input, Input::Resumed)
            && !matches!(input, Input::Message(_))
        {
            return;
        }
        if matches!(input, Input::Cancelled | Input::Resumed) && state.has_begun_undo() {
            return;
        }
        state.now = state.now.max(at);
        let (ticket, reply) = match input {
            Input::Cancelled => return state.finish(flow, Status::Cancelled),
            Input::Resumed => return state.reopen(),
            Input::Message(message) => return state.take_message(flow, message),
            Input::Interrupted(ticket, doubtful) => {
                if let Some(Awaited::Result(action_run)) = state.tickets.remove(ticket) {
                    if !doubtful {
                        state.forget_write(action_run);
                    }
                    state.interrupted(flow, action_run, doubtful);
                }
                return;
            }
            Input::Finished(ticket, reply) => (ticket, reply),
            Input::Fired(ticket) => (ticket, Ok(Value::Null)),
            Input::Answered(ticket, answer) => (ticket, Ok(answer.into())),
        };
        state.shared.pace.grow(reply.as_ref().unwrap_or_else(Failure::details).size());
        match state.tickets.remove(ticket) {
            Some(Awaited::Result(action_run)) => state.call_finished(flow, action_run, reply),
            Some(Awaited::Timeout(action_run)) => state.timed_out(flow, action_run),
            Some(Awaited::Backoff(action_run)) => state.ready.push_back(Ready::Send(action_run)),
            Some(Awaited::Reply(action_run)) => state.settle(action_run, reply),
            Some(Awaited::Approval(action_run)) => {
                state.approval_given(flow, action_run, &reply.unwrap_or_default())
            }
            Some(Awaited::Outcome(action_run)) => {
                state.doubt_settled(flow, action_run, &reply.unwrap_or_default())
            }
            Some(Awaited::Completion(action_run, sent)) => {
                state.wait_ended(flow, action_run, sent, &reply.unwrap_or_default())
            }
            Some(Awaited::Parked(job)) => state.unpark(flow, job, &reply.unwrap_or_default()),
            Some(Awaited::Salvage) => state.take_first_steps(flow, &Default::default()),
            Some(Awaited::Rate(site)) => state.admit_waiting(flow, site),
            None => {}
        }
    }

    /// The next of the commands that its work has led to.
    #[inline]
    pub fn next_command(&mut self) -> Option<Command> {
        self.state.commands.pop_front()
    }

    /// How the run has ended, if it has.
    #[inline]
    pub fn end(&self) -> Option<&End> {
        self.state.end.as_ref()
    }

    /// When the run started.
    pub fn started(&self) -> Timestamp {
        self.started
    }

    /// The time from the start of the run to its last input.
    pub fn elapsed(&self) -> std::time::Duration {
        self.now().since(self.started)
    }

    /// How the run has ended, or else how it stands while it waits for these requests.
    pub fn outcome(&self, waiting: impl Into<Waiting>, recorder: Option<&Recorder>) -> Outcome {
        let end = self.end();
        let status = end.map_or(Status::Waiting, |end| end.status);
        let error = end.and_then(|end| end.error.clone());
        let failed_node = error.as_ref().map(RunError::node);
        let trace = recorder.map(|it| it.trace(self.flow.root(), status, failed_node));
        let output = match end {
            Some(end) => end.output.clone(),
            None => self.state.output(self.flow.tables(), self.state.root),
        };
        let Report { warnings, usage, response, undo } = self.report();
        Outcome {
            run_id: self.setup().run_id.clone(),
            status,
            output,
            error,
            waiting: waiting.into(),
            warnings,
            usage,
            response,
            undo: undo.unwrap_or_default(),
            elapsed: self.elapsed(),
            trace: trace.unwrap_or_default(),
            test_facts: None,
        }
    }

    /// What its outcome has beside its end.
    pub fn report(&self) -> Report {
        let shared = &self.state.shared;
        let unread = shared.agents.messages.unread().filter(|_| self.end().is_some());
        Report {
            warnings: shared.warnings.all.iter().cloned().chain(unread).collect(),
            usage: self.state.usage(self.flow.tables()),
            response: shared.response.clone().map(Into::into),
            undo: self.state.undo_records(self.flow.tables()),
        }
    }

    /// Ends a run that has failed or stopped, without the calls that it still has in flight.
    pub fn abandon_calls(&mut self) {
        if self.state.is_halted(self.state.root) {
            self.state.finish(self.flow.tables(), self.state.verdict(self.state.root).0);
        }
    }
}

impl State {
    #[inline]
    fn has(&self, change: Change) -> bool {
        self.shared.environment.semantics.has(change)
    }

    fn perform(&mut self, flow: &Compiled, work: Ready) {
        let flow_run = match &work {
            Ready::Schedule(pass) => self.passes.get(*pass).map(|pass| pass.flow_run),
            Ready::Advance(node_run) => {
                self.node_runs.get(*node_run).map(|node_run| node_run.flow_run)
            }
            Ready::Resume(job) | Ready::Retry(job) | Ready::GiveUp(job, _) => {
                self.jobs.get(*job).map(|job| self.node_runs[job.node_run].flow_run)
            }
            Ready::Approve(action_run) | Ready::Send(action_run) => {
                self.action_runs.get(*action_run).map(|action_run| action_run.flow_run)
            }
            Ready::Ended(flow_run) => self.flow_runs.contains_key(*flow_run).then_some(*flow_run),
        };
        let Some(flow_run) = flow_run else { return };
        // A halted flow run still takes in the results of its calls, but starts nothing.
        let starts = !matches!(work, Ready::Resume(_) | Ready::Ended(_));
        if let Some(halted) = self.halted_by(flow_run).filter(|_| starts) {
            if let Ready::Send(action_run) = work {
                self.return_admission(flow, action_run);
            }
            return self.flow_runs[halted].held.push(work);
        }
        match work {
            Ready::Schedule(pass) => self.schedule(flow, pass),
            Ready::Advance(node_run) => self.advance(flow, node_run),
            Ready::Resume(job) if self.is_undoing() => self.step_ended(flow, job),
            Ready::Resume(job) => self.resume_job(flow, job),
            Ready::Retry(job) => self.retry_job(flow, job),
            Ready::GiveUp(job, failure) => self.fail_flow_run(flow, job, failure),
            Ready::Approve(action_run) => self.check_approval(flow, action_run),
            Ready::Send(action_run) => self.send(flow, action_run),
            Ready::Ended(flow_run) => self.flow_run_ended(flow, flow_run),
        }
    }

    fn notify(&mut self, event: impl FnOnce(&Self) -> Event) {
        if self.watched {
            self.commands.push_back(Command::Notify(event(self)));
        }
    }

    fn set_timer(&mut self, at: Timestamp, id: String, node: &Text, awaited: Awaited) -> Ticket {
        let (ticket, is_timeout) =
            (self.tickets.insert(awaited), matches!(awaited, Awaited::Timeout(_)));
        let is_of_call =
            matches!(awaited, Awaited::Timeout(id) if self.action_runs[id].child.is_none());
        let limit_of_call = is_of_call.then(|| at.since(self.now));
        self.commands.push_back(Command::Timer(
            ticket,
            Timer { id: id.into(), node: node.clone(), at, is_timeout, limit_of_call },
        ));
        self.make_way(awaited);
        ticket
    }

    fn ask(&mut self, open: OpenRequest, awaited: Awaited) -> Ticket {
        let ticket = self.tickets.insert(awaited);
        self.commands.push_back(Command::Ask(ticket, open));
        self.make_way(awaited);
        ticket
    }

    /// Withdraws a ticket, and tells what it was for if it was still open.
    fn abort(&mut self, ticket: Option<Ticket>) -> Option<Awaited> {
        let awaited = self.tickets.remove(ticket?)?;
        self.commands.extend(ticket.map(Command::Abort));
        Some(awaited)
    }
}
