//! The steps that settle a run's writes, and then undo them.

use super::UNDO;
use super::log::{CompletedWrite, Doubt, Write};
use super::notes::Stage;
use crate::machine::policy::approval::Policy;
use crate::machine::{
    ActionRunId, Awaited, End, JobId, Machine, NodeRef, Ready, State, outcome_request_id,
};
use crate::plan::Compiled;
use crate::report::{UndoRecord, UndoStatus, Warning};
use flowgraph::node::{Action, Call, Path, Verdict};
use flowgraph::{Array, Failure, Text, Value};
use foldhash::{HashMap, HashSet};
use std::time::Duration;

/// How long a write that is under way, and has no `timeout`, is waited for.
const GRACE: Duration = Duration::from_secs(10);

/// The same for a call that a step makes. Nothing else would end one that hangs.
const TIMEOUT: Duration = Duration::from_secs(300);

pub(crate) struct Undoing {
    pub(super) end: End,
    steps: HashMap<JobId, Step>,
    pub(super) records: Vec<UndoRecord>,
}

crate::saved!(struct Undoing { end, steps, records });

struct Step {
    aim: Aim,
    write: Write,
    /// Whether an attempt of its call may have taken effect.
    is_in_doubt: bool,
}

crate::saved!(struct Step { aim, write, is_in_doubt });

#[derive(Clone, Copy, PartialEq, Eq)]
enum Aim {
    Await,
    Repeat,
    Ask,
    Undo,
}

crate::saved!(
    enum Aim {
        Await,
        Repeat,
        Ask,
        Undo,
    }
);

impl Undoing {
    pub(super) fn new(end: End) -> Self {
        Self { end, steps: HashMap::default(), records: Vec::new() }
    }

    /// Whether the job waits for a write that was under way when the undo began.
    pub(super) fn awaits(&self, job: JobId) -> bool {
        self.steps.get(&job).is_some_and(|step| step.aim == Aim::Await)
    }

    pub(super) fn note_doubt(&mut self, job: JobId, doubt: Option<Doubt>) {
        if let Some((step, doubt)) = self.steps.get_mut(&job).zip(doubt) {
            step.is_in_doubt = doubt != Doubt::None;
        }
    }
}

impl Machine {
    /// The addresses of the writes whose undo calls have taken effect, or may have.
    pub fn undone_writes(&self) -> Vec<&str> {
        let Some(undoing) = self.state.undoing() else { return Vec::new() };
        let is_undone =
            |it: &&UndoRecord| matches!(it.status(), UndoStatus::Undone | UndoStatus::Unknown);
        let has_sent = |job: JobId| {
            let actions = &self.state.jobs[job].action_runs;
            actions.iter().any(|id| self.state.action_runs[*id].attempts > 0)
        };
        let under_way =
            undoing.steps.iter().filter(|(job, step)| step.aim == Aim::Undo && has_sent(**job));
        let under_way = under_way.map(|(_, step)| step.write.address.as_str());
        undoing.records.iter().filter(is_undone).map(UndoRecord::address).chain(under_way).collect()
    }
}

/// What the rest of the machine asks about an action that may be a step.
impl State {
    #[inline]
    fn step_of(&self, id: ActionRunId) -> Option<&Step> {
        self.undoing()?.steps.get(&self.action_runs[id].job)
    }

    /// The approval modes that held for the step's write.
    #[inline]
    pub(crate) fn policy_of_step(&self, id: ActionRunId) -> Option<Policy> {
        Some(self.step_of(id)?.write.policy)
    }

    /// The nodes that were around the step's write.
    #[inline]
    pub(crate) fn around_step(&self, id: ActionRunId) -> Option<&[NodeRef]> {
        Some(&self.step_of(id)?.write.around)
    }

    /// That of a step whose write had none.
    #[inline]
    pub(crate) fn timeout_of_step(&self, id: ActionRunId) -> Option<Duration> {
        self.step_of(id).map(|step| if step.aim == Aim::Await { GRACE } else { TIMEOUT })
    }

    /// Whether the action finds out what became of a write.
    #[inline]
    pub(crate) fn settles_write(&self, id: ActionRunId) -> bool {
        self.step_of(id).is_some_and(|step| step.aim != Aim::Undo)
    }

    /// Whether the write of such an action is known to have had no effect, and so must not be sent again.
    #[inline]
    pub(crate) fn has_found_no_effect(&self, id: ActionRunId) -> bool {
        self.settles_write(id) && !self.is_logged(id)
    }

    /// Ends such an action with no further attempt. The log has all that it has found.
    pub(crate) fn stop_settling(&mut self, id: ActionRunId) {
        self.settle(id, Ok(Value::Null));
    }

    /// The id of the action's request with this number, for its completion or about its outcome.
    pub(crate) fn id_of_outcome_request(&self, id: ActionRunId, number: usize) -> String {
        let action_run = &self.action_runs[id];
        let name = outcome_request_id(&action_run.address, number);
        match self.step_of(id).filter(|step| step.aim != Aim::Undo) {
            Some(step) => name + &step.write.suffix,
            None => self.request_id(action_run.flow_run, name),
        }
    }

    /// The write whose undo call is under way, with that call.
    pub(super) fn write_being_undone(&self) -> Option<CompletedWrite> {
        let (job, step) = self.undoing()?.steps.iter().find(|(_, step)| step.aim == Aim::Undo)?;
        let action_run = &self.action_runs[*self.jobs[*job].action_runs.first()?];
        let Action::Call(call) = &action_run.action else { return None };
        let was_tried = action_run.attempts > 0;
        Some(CompletedWrite { write: step.write.clone(), undo: Ok(call.clone()), was_tried })
    }

    /// The output of the end that has been put aside.
    pub(crate) fn output_before_undo(&self) -> Option<Array> {
        Some(self.undoing()?.end.output.clone())
    }

    /// What has become of each write, then those that are due in their order. `None` before the undo.
    pub(crate) fn undo_records(&self, flow: &Compiled) -> Option<Vec<UndoRecord>> {
        let (log, undoing) = (self.undo.as_ref()?, self.undoing()?);
        let current = undoing.steps.values().filter(|step| step.aim == Aim::Undo);
        let due = log.open.values().map(|open| &open.write).chain(current.map(|step| &step.write));
        let due = due.chain(log.completed.values().rev().map(|completed| &completed.write));
        let due = due
            .map(|it| UndoRecord::new(&flow.node(it.site).id, &it.address, UndoStatus::Due, None));
        Some(undoing.records.iter().cloned().chain(due).collect())
    }
}

impl State {
    fn undoing_mut(&mut self) -> Option<&mut Undoing> {
        self.undo.as_mut()?.undoing.as_mut()
    }

    /// The `kept` actions still wait for a write's reply, or for a person's word on one.
    pub(crate) fn take_first_steps(&mut self, flow: &Compiled, kept: &HashSet<ActionRunId>) {
        let open = self.undo.iter().flat_map(|log| log.open.values());
        let open = open.map(|it| (it.write.clone(), it.action, it.under_way.is_some()));
        for (write, action, is_under_way) in Vec::from_iter(open) {
            match (kept.contains(&action), is_under_way) {
                (true, true) => self.adopt(flow, Aim::Await, write, action),
                (true, false) => self.adopt(flow, Aim::Ask, write, action),
                (false, _) => self.settle_doubt(flow, &write.name, true),
            }
        }
        self.undo_next(flow);
    }

    /// Opens the job of a step. Its one action is still to be added.
    fn open_step(&mut self, aim: Aim, write: Write) -> JobId {
        let node_run = self.open_lone_node_run(write.site, Value::Null);
        let job = self.open_job(node_run, 0);
        self.jobs[job].pending = 1;
        if let Some(undoing) = self.undoing_mut() {
            undoing.steps.insert(job, Step { aim, write, is_in_doubt: false });
        }
        job
    }

    fn open_call(&mut self, aim: Aim, write: Write, address: Text, call: Call) -> ActionRunId {
        let job = self.open_step(aim, write);
        let id = self.open_action_run(job, address, Action::Call(call));
        self.jobs[job].action_runs.push(id);
        id
    }

    /// Makes a step of an action from before the undo.
    fn adopt(&mut self, flow: &Compiled, aim: Aim, write: Write, id: ActionRunId) {
        let job = self.open_step(aim, write);
        self.jobs[job].action_runs.push(id);
        self.action_runs[id].job = job;
        self.action_runs[id].flow_run = self.root;
        if !self.awaits_reply(id) {
            return;
        }
        self.count_call(self.root, true);
        let action_run = &self.action_runs[id];
        if action_run.timeout.is_none_or(|timeout| !self.tickets.contains_key(timeout)) {
            let (name, node) =
                (format!("{}~timeout", action_run.address), &flow.node(action_run.site).id);
            let timeout = self.set_timer(self.now.after(GRACE), name, node, Awaited::Timeout(id));
            self.action_runs[id].timeout = Some(timeout);
        }
    }

    /// Takes the next step for the write with this name, if that is in doubt.
    fn settle_doubt(&mut self, flow: &Compiled, name: &Text, may_repeat: bool) {
        let open = self.undo.as_ref().and_then(|log| log.open.get(name));
        let Some(open) = open.filter(|open| open.doubt == Doubt::Open) else { return };
        let aim = if open.is_repeatable && may_repeat { Aim::Repeat } else { Aim::Ask };
        let (attempts, times_asked) = (open.attempts, open.times_asked);
        let id =
            self.open_call(aim, open.write.clone(), open.write.address.clone(), open.call.clone());
        if let Some(log) = &mut self.undo {
            log.names.insert(id, name.clone());
        }
        self.action_runs[id].attempts = attempts;
        self.action_runs[id].times_asked = times_asked;
        // The write has been approved once, and this is the same write.
        if aim == Aim::Repeat { self.send(flow, id) } else { self.ask_outcome(flow, id) }
    }

    /// Goes on after a step whose action has ended.
    pub(crate) fn step_ended(&mut self, flow: &Compiled, job: JobId) {
        let step = self.undoing_mut().and_then(|undoing| undoing.steps.remove(&job));
        let Some((step, job)) = step.zip(self.jobs.remove(job)) else { return };
        self.node_runs.discard(job.node_run);
        let Some(id) = job.action_runs.first().copied() else { return };
        let action_run = &mut self.action_runs[id];
        let is_denied = matches!(action_run.verdict, Verdict::Denied | Verdict::Refused);
        let failure = action_run.reply.take().and_then(Result::err);
        self.drop_action_run(flow, id);
        if let Some(log) = &mut self.undo {
            log.names.remove(&id);
        }
        match (step.aim, failure) {
            (Aim::Await, _) => self.settle_doubt(flow, &step.write.name, true),
            (Aim::Repeat, _) => self.settle_doubt(flow, &step.write.name, false),
            (Aim::Ask, _) => {}
            (Aim::Undo, None) => self.record_undo(flow, &step.write, UndoStatus::Undone, None),
            (Aim::Undo, Some(failure)) => {
                let status = match (step.is_in_doubt, is_denied) {
                    (true, _) => UndoStatus::Unknown,
                    (false, true) => UndoStatus::Denied,
                    (false, false) => UndoStatus::Failed,
                };
                self.record_undo(flow, &step.write, status, Some(&failure));
            }
        }
        self.undo_next(flow);
    }

    /// Once no step is left, starts on the latest write, or else ends the run.
    fn undo_next(&mut self, flow: &Compiled) {
        if self.undoing().is_none_or(|undoing| !undoing.steps.is_empty()) {
            return;
        }
        while let Some((_, open)) = self.undo.as_mut().and_then(|log| log.open.pop_first()) {
            self.record_undo(flow, &open.write, UndoStatus::Unsettled, None);
        }
        while let Some((_, last)) = self.undo.as_mut().and_then(|log| log.completed.pop_last()) {
            let CompletedWrite { write, undo, was_tried } = last;
            match undo {
                Ok(call) => {
                    let address = format!("{}{UNDO}", write.name).into();
                    let id = self.open_call(Aim::Undo, write, address, call);
                    if was_tried {
                        return self.doubt_undo_call(flow, id);
                    }
                    return self.ready.push_back(Ready::Approve(id));
                }
                Err(failure) => self.record_undo(flow, &write, UndoStatus::Failed, Some(&failure)),
            }
        }
        self.end = self.undoing().map(|undoing| undoing.end.clone());
    }

    fn doubt_undo_call(&mut self, flow: &Compiled, id: ActionRunId) {
        self.action_runs[id].attempts = 1;
        self.log_no_result(id, Some(Doubt::Open));
        self.ask_outcome(flow, id);
    }

    fn record_undo(
        &mut self,
        flow: &Compiled,
        write: &Write,
        status: UndoStatus,
        error: Option<&Failure>,
    ) {
        let record = UndoRecord::new(&flow.node(write.site).id, &write.address, status, error);
        if matches!(status, UndoStatus::Undone | UndoStatus::Unknown) {
            self.forget_attempts(&write.tickets);
        }
        if status != UndoStatus::Undone {
            self.shared.warnings.once(write.site, Path::of("not_undone"), || not_undone(&record));
        }
        if let Some(log) = &mut self.undo
            && let Some(undoing) = &mut log.undoing
        {
            log.changed.insert(write.name.clone(), Stage::Ended(undoing.records.len()));
            undoing.records.push(record);
        }
    }
}

pub(super) fn not_undone(record: &UndoRecord) -> Warning {
    let reason = record.error().map_or("its outcome is unknown".into(), Failure::to_string);
    let address = record.address();
    let message =
        format!("the write at `{address}` may still stand, so see to it by hand: {reason}");
    Warning::new(&record.node().into(), &Failure::new("not_undone", message))
}
