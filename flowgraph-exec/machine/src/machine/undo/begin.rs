//! From the end of a run's work to its undo.

use super::log::{Doubt, OpenWrite, UndoLog};
use super::notes::Stage;
use super::steps::Undoing;
use crate::machine::{ActionRunId, Awaited, End, Machine, State, Ticket};
use crate::plan::Compiled;
use crate::report::Status;
use flowgraph::node::Action;
use flowgraph::{Text, Timestamp};
use foldhash::HashSet;

impl Machine {
    /// Whether it has put its end aside, and is undoing its writes. No cancel and no limit stops that.
    #[inline]
    pub fn is_undoing(&self) -> bool {
        self.state.is_undoing()
    }

    /// Whether it has begun to undo its writes, and so can never go on with its work.
    pub fn has_begun_undo(&self) -> bool {
        self.state.has_begun_undo()
    }

    /// The end that it has put aside, if it has begun to undo its writes.
    pub fn end_after_undo(&self) -> Option<&End> {
        Some(&self.state.undoing()?.end)
    }

    /// Whether it is undoing, or would have to if it were cancelled now.
    pub fn has_writes_to_undo(&self) -> bool {
        let is_open = |open: &OpenWrite| open.under_way.is_some() || open.doubt == Doubt::Open;
        let has_writes =
            |log: &UndoLog| !log.completed.is_empty() || log.open.values().any(is_open);
        self.is_undoing() || self.state.log_before_undo().is_some_and(has_writes)
    }

    /// Lets it end with no undo, for a driver that must not go on with it.
    pub fn forgo_undo(&mut self) {
        if let Some(log) = &mut self.state.undo {
            log.is_forgone = true;
        }
    }

    /// If it has come to an end that undoes it: the addresses of the open writes that have gone out.
    /// `went_out` tells that of the attempt with a ticket and an address.
    #[inline]
    pub fn due_undo(&self, went_out: impl Fn(Ticket, &Text) -> bool) -> Option<Vec<Text>> {
        let state = &self.state;
        let log = state.log_before_undo()?;
        self.end().filter(|end| end.status != Status::Completed)?;
        let sent = state.open_writes().filter(|(ticket, _, address)| went_out(*ticket, address));
        let sent: Vec<_> = sent.map(|(_, _, address)| address.clone()).collect();
        let is_sent = HashSet::from_iter(&sent);
        let may_have_taken_effect = |open: &OpenWrite| {
            open.doubt == Doubt::Open
                || open.under_way.is_some() && !state.is_unsent(open, &is_sent)
        };
        let is_due = !log.completed.is_empty() || log.open.values().any(may_have_taken_effect);
        is_due.then_some(sent)
    }

    /// Puts `end` aside until the run's writes are undone. `sent` is what [`Self::due_undo`] gave.
    pub fn begin_undo(&mut self, at: Timestamp, end: End, sent: &[Text]) {
        let (state, flow) = (&mut self.state, self.flow.tables());
        state.now = state.now.max(at);
        state.end = None;
        let awaited = state.sort_out_attempts(&HashSet::from_iter(sent));
        awaited.iter().for_each(|id| state.log_requests(*id));
        state.drop_work(flow, &awaited);
        state.undo.get_or_insert_default().undoing = Some(Undoing::new(end));
        state.take_first_steps(flow, &awaited);
    }
}

impl State {
    #[inline]
    pub(super) fn undoing(&self) -> Option<&Undoing> {
        self.undo.as_ref()?.undoing.as_ref()
    }

    #[inline]
    pub(crate) fn has_begun_undo(&self) -> bool {
        self.undoing().is_some()
    }

    #[inline]
    pub(crate) fn is_undoing(&self) -> bool {
        self.has_begun_undo() && self.end.is_none()
    }

    #[inline]
    fn log_before_undo(&self) -> Option<&UndoLog> {
        self.undo.as_deref().filter(|log| log.undoing.is_none() && !log.is_forgone)
    }

    /// The attempts of all writes that wait for their replies.
    fn open_writes(&self) -> impl Iterator<Item = (Ticket, ActionRunId, &Text)> {
        self.tickets.iter().filter_map(|(ticket, awaited)| {
            let Awaited::Result(id) = *awaited else { return None };
            let action_run = &self.action_runs[id];
            let is_write = matches!(&action_run.action, Action::Call(call) if call.is_write());
            is_write.then_some((ticket, id, &action_run.address))
        })
    }

    fn awaited_by(&self, id: ActionRunId) -> Option<&Awaited> {
        self.tickets.get(self.action_runs.get(id)?.ticket?)
    }

    pub(super) fn awaits_reply(&self, id: ActionRunId) -> bool {
        matches!(self.awaited_by(id), Some(Awaited::Result(_)))
    }

    fn is_unsent(&self, open: &OpenWrite, sent: &HashSet<&Text>) -> bool {
        self.awaits_reply(open.action) && !sent.contains(&open.write.address)
    }

    /// Forgets the attempts that never went out, and gives the actions that are to be waited for.
    fn sort_out_attempts(&mut self, sent: &HashSet<&Text>) -> HashSet<ActionRunId> {
        let unsent = self.open_writes().filter(|(_, _, address)| !sent.contains(address));
        let unsent: Vec<_> = unsent.map(|(ticket, ..)| ticket).collect();
        self.forget_attempts(&unsent);
        let mut log = self.undo.take().unwrap_or_default();
        let mut awaited = HashSet::default();
        log.changed.extend(log.open.keys().map(|name| (name.clone(), Stage::Open)));
        for open in log.open.values_mut() {
            let is_asked = matches!(self.awaited_by(open.action), Some(Awaited::Outcome(_)));
            if is_asked && open.doubt == Doubt::Open {
                awaited.insert(open.action);
            } else if open.under_way.is_none() || self.is_unsent(open, sent) {
                open.under_way = None;
            } else if self.action_runs.contains_key(open.action) {
                awaited.insert(open.action);
            } else {
                open.lose_attempt();
            }
        }
        log.open.retain(|_, open| open.under_way.is_some() || open.doubt != Doubt::None);
        log.names.retain(|id, _| awaited.contains(id));
        self.undo = Some(log);
        awaited
    }

    /// Drops the whole tree and all that it waits for, but for these actions.
    pub(super) fn drop_work(&mut self, flow: &Compiled, kept: &HashSet<ActionRunId>) {
        let actions = kept.iter().map(|id| &self.action_runs[*id]);
        let kept_tickets: HashSet<_> =
            actions.flat_map(|it| [it.ticket, it.timeout]).flatten().collect();
        for ticket in Vec::from_iter(self.tickets.iter().map(|(ticket, _)| ticket)) {
            self.abort(Some(ticket).filter(|ticket| !kept_tickets.contains(ticket)));
        }
        for id in Vec::from_iter(self.action_runs.iter().map(|(id, _)| id)) {
            if !kept.contains(&id) {
                self.action_runs.discard(id);
            }
        }
        self.flow_runs = Default::default();
        self.passes = Default::default();
        self.node_runs = Default::default();
        self.jobs = Default::default();
        self.start_idle_root(flow);
        self.ready.clear();
        self.queued.clear();
        self.limiters.clear();
        self.consents.clear();
        self.shared.drop_paused_work();
    }
}
