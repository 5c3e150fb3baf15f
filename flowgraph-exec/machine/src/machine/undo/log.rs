//! The writes that a run would have to undo.

use super::notes::Stage;
use super::steps::Undoing;
use crate::machine::policy::approval::Policy;
use crate::machine::{ActionRunId, Awaited, Machine, NodeRef, State, Ticket};
use crate::plan::Compiled;
use crate::report::Warning;
use flowgraph::node::{Action, Call, Name, Path, Reply, Undo};
use flowgraph::{Failure, Text, Value};
use foldhash::{HashMap, HashSet};
use std::collections::BTreeMap;

/// What the names in an `undo` stood for when its write went out.
pub(crate) type Captured = Vec<(Name, Reply)>;

/// Only a run that has made a write with an `undo` has one.
#[derive(Default)]
pub(crate) struct UndoLog {
    /// By name, the writes that may have taken effect and have no result.
    pub(super) open: BTreeMap<Text, OpenWrite>,
    /// The names of those, by the action that makes or settles each.
    pub(super) names: HashMap<ActionRunId, Text>,
    /// By their place in the order of writes.
    pub(super) completed: BTreeMap<u64, CompletedWrite>,
    completed_names: HashSet<Text>,
    pub(super) last_place: u64,
    pub(super) undoing: Option<Undoing>,
    pub(super) is_forgone: bool,
    /// By name, the writes that have changed since their notes were last taken.
    pub(super) changed: BTreeMap<Text, Stage>,
}

crate::saved!(struct UndoLog {
    open, names, completed, completed_names, last_place, undoing, is_forgone,
} skip { changed });

#[derive(Clone)]
pub(super) struct Write {
    pub(super) address: Text,
    /// Its address, and which start of its sub-flow it is of if each start writes anew.
    pub(super) name: Text,
    /// What the ids of its requests end in.
    pub(super) suffix: Text,
    pub(super) site: NodeRef,
    pub(super) policy: Policy,
    /// The nodes around it whose fields hold for its calls.
    pub(super) around: Vec<NodeRef>,
    /// Those of its attempts, by which the ledger knows it.
    pub(super) tickets: Vec<Ticket>,
}

crate::saved!(struct Write { address, name, suffix, site, policy, around, tickets });

pub(super) struct OpenWrite {
    pub(super) write: Write,
    pub(super) action: ActionRunId,
    pub(super) call: Call,
    pub(super) is_repeatable: bool,
    pub(super) item: Value,
    pub(super) captured: Captured,
    pub(super) place: u64,
    /// The number of its last attempt that has ended.
    pub(super) attempts: usize,
    /// How many requests it had had by then.
    pub(super) times_asked: usize,
    /// That of the attempt which is under way, and whether a driver has started it.
    pub(super) under_way: Option<(usize, bool)>,
    pub(super) doubt: Doubt,
}

crate::saved!(struct OpenWrite {
    write, action, call, is_repeatable, item, captured, place, attempts, times_asked, under_way, doubt,
});

/// Whether an attempt that has ended may have taken effect.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Doubt {
    None,
    Open,
    /// A person was asked, and could not tell.
    Dismissed,
}

crate::saved!(
    enum Doubt {
        None,
        Open,
        Dismissed,
    }
);

pub(super) struct CompletedWrite {
    pub(super) write: Write,
    pub(super) undo: Result<Call, Failure>,
    /// Whether that call may have gone out before the run lost its past.
    pub(super) was_tried: bool,
}

crate::saved!(struct CompletedWrite { write, undo, was_tried });

impl OpenWrite {
    /// The attempt that was under way has been dropped with its sub-flow.
    pub(super) fn lose_attempt(&mut self) {
        if let Some((number, _)) = self.under_way.take() {
            self.attempts = number;
            self.doubt = Doubt::Open;
        }
    }
}

impl UndoLog {
    fn next_place(&mut self) -> u64 {
        self.last_place += 1;
        self.last_place
    }

    fn open_mut(&mut self, id: ActionRunId) -> Option<&mut OpenWrite> {
        let name = self.names.get(&id)?;
        let open = self.open.get_mut(name)?;
        self.changed.insert(name.clone(), Stage::Open);
        Some(open)
    }

    fn take_open(&mut self, id: ActionRunId) -> Option<OpenWrite> {
        let (name, open) = self.open.remove_entry(&self.names.remove(&id)?)?;
        self.changed.insert(name, Stage::Open);
        Some(open)
    }
}

impl Machine {
    /// Says that the input for this ticket is going to be the one that the fork's origin had.
    pub fn note_reuse(&mut self, ticket: Ticket) {
        if let Some(log) = &mut self.state.undo
            && self.state.setup.origin.as_ref().is_some_and(|origin| origin.keeps_writes)
            && let Some(Awaited::Result(id)) = self.state.tickets.get(ticket)
        {
            log.take_open(*id);
        }
    }

    #[inline]
    pub(crate) fn set_undoable_started(&mut self, ticket: Ticket, has_started: bool) {
        if let Some(log) = &mut self.state.undo
            && let Some(Awaited::Result(id)) = self.state.tickets.get(ticket)
            && let Some(open) = log.names.get(id).and_then(|name| log.open.get_mut(name))
            && let Some((_, started)) = &mut open.under_way
        {
            *started = has_started;
        }
    }
}

impl State {
    /// An attempt of the action has been issued.
    #[inline]
    pub(crate) fn log_attempt(&mut self, flow: &Compiled, id: ActionRunId) {
        if let Some(undo) = &flow.node(self.action_runs[id].site).fields.undo {
            self.log_attempt_of(flow, id, undo);
        }
    }

    #[cold]
    fn log_attempt_of(&mut self, flow: &Compiled, id: ActionRunId, undo: &Undo) {
        if !self.is_undoing() && !self.is_logged(id) {
            self.log_write(flow, id, undo);
        }
        let action_run = &self.action_runs[id];
        if let Some(open) = self.undo.as_mut().and_then(|log| log.open_mut(id)) {
            open.under_way = Some((action_run.attempts, true));
            open.times_asked = action_run.times_asked;
            open.write.tickets.extend(action_run.ticket);
        }
    }

    pub(super) fn is_logged(&self, id: ActionRunId) -> bool {
        self.undo.as_ref().is_some_and(|log| log.names.contains_key(&id))
    }

    fn log_write(&mut self, flow: &Compiled, id: ActionRunId, undo: &Undo) {
        let action_run = &self.action_runs[id];
        let call = match &action_run.action {
            Action::Call(call) if call.is_write() => call.clone(),
            _ => return,
        };
        let (site, job, is_repeatable) =
            (action_run.site, action_run.job, action_run.is_repeatable(flow));
        let own = self.flow_runs[action_run.flow_run].policy(
            &flow.plans[site.plan],
            flow.node(site),
            call.granted,
        );
        let write = Write {
            address: action_run.address.clone(),
            name: self.name_of_write(flow, id),
            suffix: self.flow_runs[action_run.flow_run].suffix.clone(),
            site,
            policy: self.policy_of(flow, id, own),
            around: self.around_call(flow, id).collect(),
            tickets: Vec::new(),
        };
        let item = self.items_of(job).next().map(|item| item.value.clone()).unwrap_or_default();
        let captured = self.capture(flow, job, undo.names());
        self.shared.pace.grow(size_of::<OpenWrite>() as u64);
        let log = self.undo.get_or_insert_default();
        if log.completed_names.contains(&write.name) {
            return;
        }
        log.names.insert(id, write.name.clone());
        if let Some(earlier) = log.open.get_mut(&write.name) {
            log.names.remove(&std::mem::replace(&mut earlier.action, id));
            return earlier.lose_attempt();
        }
        let open = OpenWrite {
            write,
            action: id,
            call,
            is_repeatable,
            item,
            captured,
            place: log.next_place(),
            attempts: 0,
            times_asked: 0,
            under_way: None,
            doubt: Doubt::None,
        };
        log.open.insert(open.write.name.clone(), open);
    }

    /// A sub-flow that starts over sends its writes under the same keys. That is one write only if it,
    /// or a sub-flow around it, is idempotent.
    fn name_of_write(&self, flow: &Compiled, id: ActionRunId) -> Text {
        let action_run = &self.action_runs[id];
        let callers = self.around(action_run.flow_run).filter_map(|it| self.flow_runs[it].parent);
        let mut actions = callers.map(|(_, caller)| caller).chain([id]);
        if actions.any(|action| self.action_runs[action].is_repeatable(flow)) {
            return action_run.address.clone();
        }
        self.request_id(action_run.flow_run, action_run.address.to_string())
            .replace('~', ".r")
            .into()
    }

    /// An attempt of the action has ended with this reply.
    #[inline]
    pub(crate) fn log_reply(&mut self, flow: &Compiled, id: ActionRunId, reply: &Reply) {
        match reply {
            _ if self.undo.is_none() => {}
            Ok(result) => self.log_result(flow, id, result),
            Err(failure) => {
                let action_run = &self.action_runs[id];
                let Action::Call(call) = &action_run.action else { return };
                let doubt = if call.may_have_taken_effect(failure) || call.met_server_error(failure)
                {
                    Some(Doubt::Open)
                } else {
                    // A repeat that is refused says nothing of the attempts before it. Any other write
                    // is sent again only once a person has ruled those out.
                    (!action_run.is_repeatable(flow)).then_some(Doubt::None)
                };
                self.log_no_result(id, doubt);
            }
        }
    }

    /// The driver of the action's attempt has ended.
    pub(crate) fn log_interruption(&mut self, id: ActionRunId, doubtful: bool) {
        let Some(log) = &mut self.undo else { return };
        let has_started =
            |open: &mut OpenWrite| open.is_repeatable && matches!(open.under_way, Some((_, true)));
        let went_out = doubtful || log.open_mut(id).is_none_or(has_started);
        self.log_no_result(id, went_out.then_some(Doubt::Open));
    }

    /// Notes which requests the action has had, so that a step gives none of their ids to another.
    #[inline]
    pub(crate) fn log_requests(&mut self, id: ActionRunId) {
        let Some(log) = &mut self.undo else { return };
        let (action_run, is_step) = (&self.action_runs[id], log.undoing.is_some());
        let Some(open) = log.open_mut(id) else { return };
        open.times_asked = action_run.times_asked;
        if !is_step {
            open.write.suffix = self.flow_runs[action_run.flow_run].suffix.clone();
        }
    }

    /// A person has answered the action's `outcome_unknown` request.
    pub(crate) fn log_answer(&mut self, flow: &Compiled, id: ActionRunId) {
        match self.undo.as_ref().map(|_| self.action_runs[id].reply.clone()) {
            None => {}
            Some(Some(Ok(result))) => self.log_result(flow, id, &result),
            Some(Some(Err(_))) => self.log_no_result(id, Some(Doubt::Dismissed)),
            Some(None) => self.log_no_result(id, Some(Doubt::None)),
        }
    }

    /// Without a `doubt`, the one so far holds.
    pub(super) fn log_no_result(&mut self, id: ActionRunId, doubt: Option<Doubt>) {
        self.log_requests(id);
        let (Some(log), action_run) = (&mut self.undo, &self.action_runs[id]) else { return };
        if let Some(undoing) = &mut log.undoing {
            undoing.note_doubt(action_run.job, doubt);
        }
        let place = log.undoing.is_none().then(|| log.next_place());
        let Some(open) = log.open_mut(id) else { return };
        if let Some((number, _)) = open.under_way.take() {
            open.attempts = number;
            open.place = place.unwrap_or(open.place);
        }
        // A reviewer may have edited it since its first attempt.
        if let Action::Call(call) = &action_run.action {
            open.call = call.clone();
        }
        open.doubt = doubt.unwrap_or(open.doubt);
        if open.doubt == Doubt::None
            && let Some(open) = log.take_open(id)
            && log.undoing.is_some()
        {
            self.forget_attempts(&open.write.tickets);
        }
    }

    fn log_result(&mut self, flow: &Compiled, id: ActionRunId, result: &Value) {
        let job = self.action_runs[id].job;
        let Some(log) = &mut self.undo else { return };
        let Some(OpenWrite { write, item, mut captured, place, .. }) = log.take_open(id) else {
            return;
        };
        // A write that is settled only now took effect, if at all, when it was made.
        let is_new = log.undoing.as_ref().is_none_or(|undoing| undoing.awaits(job));
        let place = if is_new { log.next_place() } else { place };
        captured.push((Name::Result, Ok(result.clone())));
        let undo = self.undo_call(flow, write.site, item, captured);
        self.report_undo_call(flow, write.site, &undo);
        self.shared.pace.grow(size_of::<CompletedWrite>() as u64);
        let log = self.undo.get_or_insert_default();
        log.completed_names.insert(write.name.clone());
        log.changed.insert(write.name.clone(), Stage::Completed(place));
        log.completed.insert(place, CompletedWrite { write, undo, was_tried: false });
    }

    fn undo_call(
        &mut self,
        flow: &Compiled,
        site: NodeRef,
        item: Value,
        captured: Captured,
    ) -> Result<Call, Failure> {
        let node_run = self.open_lone_node_run(site, item);
        self.flow_runs[self.root].captured = Some(Box::new(captured));
        let work = &mut self.unit(flow, node_run, 0, self.now);
        let call = flow.node(site).fields.undo.as_ref().map(|undo| undo.call(work));
        self.flow_runs[self.root].captured = None;
        self.node_runs.discard(node_run);
        self.shared.pace.unit_size = 0;
        // They would pass for those of the next unit.
        self.shared.inspection.resolved.iter_mut().for_each(Vec::clear);
        call.unwrap_or_else(|| Err(Failure::new("invalid_undo", "the node has no `undo`")))
    }

    fn report_undo_call(&mut self, flow: &Compiled, site: NodeRef, undo: &Result<Call, Failure>) {
        if let Some(probe) = &mut self.shared.inspection.probe {
            probe.computed_undo(site, undo.as_ref());
        }
        if let Err(failure) = undo {
            self.shared.warnings.once(site, Path::of("undo_unavailable"), || {
                let message = format!("a write cannot be undone, since its `undo` gives {failure}");
                Warning::new(&flow.node(site).id, &Failure::new("undo_unavailable", message))
            });
        }
    }
}
