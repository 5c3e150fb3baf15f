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

mod action_run;
mod admission;
mod agents;
mod approval;
mod arena;
mod budget;
mod flow_run;
mod job;
mod limiter;
mod lineage;
mod list;
mod looping;
mod messages;
mod node_context;
mod node_run;
mod pass;
mod protocol;
#[cfg_attr(not(feature = "mock"), allow(dead_code))]
pub(crate) mod steering;
mod unknown_outcome;

pub(crate) use admission::admit;
pub(crate) use agents::context_of;
pub(crate) use lineage::Lineage;
pub(crate) use messages::Message;
pub(crate) use node_context::check_value;
pub(crate) use protocol::{Attempt, Command, End, Input, OpenRequest, Ticket, within};

use crate::options::Pins;
pub(crate) use crate::plan::NodeRef;
use crate::plan::{Compiled, Flow};
use crate::{Budget, Event, RunUsage, Spending, Status, Warning};
use arena::Arena;
use flowgraph::capability::CallContext;
use flowgraph::{ApprovalMode, Array, Failure, Object, Schedule, Text, Timestamp, Value};
use std::collections::VecDeque;

slotmap::new_key_type! {
    struct FlowRunId;
    struct PassId;
    struct NodeRunId;
    struct JobId;
    struct ActionRunId;
}

/// All that a run starts from.
#[derive(Clone)]
pub(crate) struct Setup {
    pub(crate) run_id: Text,
    pub(crate) flow_id: Option<Text>,
    pub(crate) trigger: usize,
    pub(crate) items: Array,
    pub(crate) inputs: Object,
    pub(crate) request: Value,
    pub(crate) metadata: Value,
    pub(crate) schedule: Schedule,
    pub(crate) concurrency: usize,
    pub(crate) floor: ApprovalMode,
    pub(crate) budget: Budget,
    pub(crate) pins: Pins,
    /// The pins of nodes in sub-flows.
    pub(crate) inner_pins: Pins,
    pub(crate) origin: Option<Origin>,
}

/// The run that a fork came from. Bindings see its id and its times, so that requests stay the same.
#[derive(Clone)]
pub(crate) struct Origin {
    pub(crate) run_id: Text,
    pub(crate) times: Times,
}

/// By the address of each unit of work that reads `now`: what it read.
pub(crate) type Times = std::collections::BTreeMap<Text, Timestamp>;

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
    Parked(JobId),
    Rate(NodeRef),
}

pub(crate) struct Machine {
    flow: Flow,
    state: State,
}

/// What the run remembers beside its tree.
#[derive(Default)]
struct Notes {
    warnings: Vec<Warning>,
    warned: foldhash::HashSet<(NodeRef, flowgraph::node::Path)>,
    response: Option<Object>,
    times: Option<Times>,
    /// What bindings have given, while that is asked for.
    resolved: Option<Vec<crate::ResolvedBinding>>,
    /// What each `dedup` node has seen.
    seen: foldhash::HashSet<(NodeRef, Value)>,
    spent: foldhash::HashMap<NodeRef, Spending>,
    /// How many items all nodes have emitted.
    emitted: u64,
    messages: messages::Messages,
    /// For the agent that is being resumed: by action, the answer that approved it.
    approvals: Vec<Value>,
    /// By the id of its artifact.
    handoffs: foldhash::HashMap<Text, Value>,
    steering: Option<Box<steering::Steering>>,
}

struct State {
    setup: Setup,
    now: Timestamp,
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
    limiters: foldhash::HashMap<NodeRef, limiter::Limiter>,
    consents: foldhash::HashMap<NodeRef, approval::Consent>,
    notes: Notes,
    commands: VecDeque<Command>,
    watched: bool,
    /// Units of work left before [`Machine::work`] returns.
    fuel: usize,
    end: Option<End>,
}

impl Machine {
    pub(crate) fn new(flow: Flow, setup: Setup, now: Timestamp) -> Self {
        let mut state = State {
            setup,
            now,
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
            notes: Notes::default(),
            commands: VecDeque::with_capacity(1),
            watched: false,
            fuel: 0,
            end: None,
        };
        state.start_root(&flow.0);
        Self { flow, state }
    }

    pub(crate) fn flow(&self) -> &Flow {
        &self.flow
    }

    pub(crate) fn setup(&self) -> &Setup {
        &self.state.setup
    }

    /// The flow that memory and dedup keys belong to.
    pub(crate) fn flow_id(&self) -> Text {
        let name = || self.flow.graph().name().map(Text::from);
        self.setup().flow_id.clone().or_else(name).unwrap_or_default()
    }

    pub(crate) fn context(&self, address: &str, node: &str) -> CallContext {
        let run = &self.setup().run_id;
        CallContext::new(format!("{run}:{address}")).with_origin(run, self.flow_id(), node)
    }

    pub(crate) fn context_of(&self, attempt: &Attempt) -> CallContext {
        let scope = if attempt.is_claim() { &*attempt.scope } else { "" };
        self.context(&attempt.address, &format!("{scope}{}", attempt.node))
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.state.now
    }

    /// Turns [`Command::Notify`] on. It changes nothing else.
    pub(crate) fn watch(&mut self) {
        self.state.watched = true;
    }

    /// Turns [`Command::Resolved`] on too.
    pub(crate) fn audit(&mut self) {
        self.watch();
        self.state.notes.resolved = Some(Vec::new());
    }

    /// What steers a dry run. It has effect only while the machine is watched.
    #[cfg(feature = "mock")]
    pub(crate) fn steering(&mut self) -> &mut steering::Steering {
        self.state.notes.steering.get_or_insert_default()
    }

    /// Starts to keep what `now` was to each unit of work.
    pub(crate) fn keep_times(&mut self) {
        self.state.notes.times = Some(
            self.setup().origin.as_ref().map(|origin| origin.times.clone()).unwrap_or_default(),
        );
    }

    pub(crate) fn times(&self) -> Times {
        self.state.notes.times.clone().unwrap_or_default()
    }

    pub(crate) fn awaits(&self, ticket: Ticket) -> bool {
        self.state.end.is_none() && self.state.tickets.contains_key(ticket)
    }

    /// Ends the run with what was stored, or with why it cannot go on.
    pub(crate) fn impose(&mut self, end: End) {
        self.state.end = Some(end);
    }

    /// Takes one input. Apart from a cancel, give it only when [`Self::work`] has nothing left, so
    /// that no result depends on how the work was sliced.
    pub(crate) fn handle(&mut self, at: Timestamp, input: Input) {
        let (state, flow) = (&mut self.state, &*self.flow.0);
        // A message to a run that has failed is there for its retry.
        if state.end.is_some() != matches!(input, Input::Resumed)
            && !matches!(input, Input::Message(_))
        {
            return;
        }
        state.now = state.now.max(at);
        let (ticket, reply) = match input {
            Input::Cancelled => return state.finish(flow, Status::Cancelled),
            Input::Resumed => return state.reopen(),
            Input::Message(message) => return state.take_message(flow, message),
            Input::Interrupted(ticket, doubtful) => {
                if let Some(Awaited::Result(action_run)) = state.tickets.remove(ticket) {
                    state.interrupted(flow, action_run, doubtful);
                }
                return;
            }
            Input::Finished(ticket, reply) => (ticket, reply),
            Input::Fired(ticket) => (ticket, Ok(Value::Null)),
            Input::Answered(ticket, answer) => (ticket, Ok(answer.into())),
        };
        match state.tickets.remove(ticket) {
            Some(Awaited::Result(action_run)) => state.call_finished(flow, action_run, reply),
            Some(Awaited::Timeout(action_run)) => state.timed_out(flow, action_run),
            Some(Awaited::Backoff(action_run)) => state.ready.push_back(Ready::Send(action_run)),
            Some(Awaited::Reply(action_run)) => state.settle(action_run, reply),
            Some(Awaited::Approval(action_run)) => {
                state.approval_given(action_run, &reply.unwrap_or_default())
            }
            Some(Awaited::Outcome(action_run)) => {
                state.outcome_given(action_run, &reply.unwrap_or_default())
            }
            Some(Awaited::Parked(job)) => state.unpark(flow, job, &reply.unwrap_or_default()),
            Some(Awaited::Rate(site)) => state.admit_waiting(flow, site),
            None => {}
        }
    }

    /// Does about `fuel` units of the work that is due, and tells whether there is more.
    pub(crate) fn work(&mut self, fuel: usize) -> bool {
        let (state, flow) = (&mut self.state, &*self.flow.0);
        state.fuel = fuel;
        while state.end.is_none() {
            if state.fuel == 0 {
                return true;
            }
            state.fuel -= 1;
            match state.ready.pop_front() {
                Some(work) => state.perform(flow, work),
                None if state.launch_queued(flow) => {}
                None => break,
            }
        }
        false
    }

    pub(crate) fn next_command(&mut self) -> Option<Command> {
        self.state.commands.pop_front()
    }

    pub(crate) fn end(&self) -> Option<&End> {
        self.state.end.as_ref()
    }

    /// The output so far.
    pub(crate) fn output(&self) -> Array {
        self.state.output(&self.flow.0, self.state.root)
    }

    pub(crate) fn warnings(&self) -> Vec<Warning> {
        let notes = &self.state.notes;
        let unread = notes.messages.unread().filter(|_| self.end().is_some());
        notes.warnings.iter().cloned().chain(unread).collect()
    }

    pub(crate) fn usage(&self) -> RunUsage {
        self.state.usage(&self.flow.0)
    }

    pub(crate) fn response(&self) -> Option<&Object> {
        self.state.notes.response.as_ref()
    }

    /// Ends a run that has failed or stopped, without the calls that it still has in flight.
    #[cfg(feature = "mock")]
    pub(crate) fn abandon_calls(&mut self) {
        if self.state.is_halted(self.state.root) {
            self.state.finish(&self.flow.0, self.state.verdict(self.state.root).0);
        }
    }
}

impl State {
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
        self.commands.push_back(Command::Timer(
            ticket,
            protocol::Timer { id: id.into(), node: node.clone(), at, is_timeout },
        ));
        ticket
    }

    fn ask(&mut self, open: OpenRequest, awaited: Awaited) -> Ticket {
        let ticket = self.tickets.insert(awaited);
        self.commands.push_back(Command::Ask(ticket, open));
        ticket
    }

    /// Withdraws a ticket, and tells what it was for if it was still open.
    fn abort(&mut self, ticket: Option<Ticket>) -> Option<Awaited> {
        let awaited = self.tickets.remove(ticket?)?;
        self.commands.extend(ticket.map(Command::Abort));
        Some(awaited)
    }
}
