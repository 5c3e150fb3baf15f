//! Closing the waits and approvals that lead only to a merge that has its winner.
//!
//! A node has *lost* once each of its edges leads to such a merge, or to a node that has lost. It goes
//! on with its calls, but waits for no time, event, approval or retry: the items that would wait are
//! dropped. Until then, a node that waits lets its rivals start, whatever the schedule.

use super::node_run::NodeRun;
use crate::machine::{ActionRunId, Awaited, JobId, NodeRunId, PassId, Ready, State};
use crate::plan::{Compiled, RacePlan};
use crate::report::{FailedItems, Warning};
use flowgraph::node::{Change, Path};
use flowgraph::{Failure, Schedule, Timestamp, Value};
use flowgraph_validate::analysis::Input;

/// The races of one pass.
#[derive(Default)]
pub(crate) struct Races {
    /// The merges that have got their winners since the pass was last scheduled.
    pub(super) won: Vec<usize>,
    /// The nodes that need no more items.
    served: foldhash::HashSet<usize>,
    /// By node: how many of its edges are still needed, if not all.
    needed: foldhash::HashMap<usize, u32>,
}

crate::saved!(struct Races { won, served, needed });

impl Races {
    /// The nodes that lose by the merges in `won`.
    fn take_losers(&mut self, plan: &RacePlan) -> Vec<usize> {
        let mut losers = Vec::new();
        let mut due: Vec<_> = self.won.drain(..).map(|merge| (merge, false)).collect();
        while let Some((node, has_lost)) = due.pop() {
            let is_newly_served = self.served.insert(node);
            for &(source, input) in &plan.sources[node] {
                let is_dropped = if input == Input::After { has_lost } else { is_newly_served };
                if is_dropped {
                    let needed = self.needed.entry(source).or_insert(plan.exits[source]);
                    *needed -= 1;
                    if *needed == 0 {
                        losers.push(source);
                        due.push((source, true));
                    }
                }
            }
        }
        losers
    }
}

impl State {
    pub(crate) fn close_losers(&mut self, flow: &Compiled, id: PassId) {
        if !self.has(Change::MergeClosesLosers) {
            return;
        }
        let pass = &mut self.passes[id];
        let plan = &flow.plans[pass.plan];
        let (Some(races), Some(race_plan)) = (&mut pass.races, &plan.races) else { return };
        let losers = races.take_losers(race_plan).into_iter();
        let mut node_runs: Vec<_> =
            losers.filter_map(|node| pass.node_run(&plan.nodes[node])).collect();
        while let Some(node_run) = node_runs.pop().map(|id| &self.node_runs[id]) {
            let jobs: Vec<_> = node_run.jobs.values().copied().collect();
            let actions: Vec<_> =
                jobs.iter().flat_map(|job| &self.jobs[*job].action_runs).copied().collect();
            let children = actions.iter().filter_map(|action| self.action_runs[*action].child);
            let passes = node_run.looping.iter().flat_map(|it| it.open.values()).copied();
            let passes = passes.chain(children.map(|child| self.flow_runs[child].pass));
            node_runs.extend(passes.flat_map(|pass| self.passes[pass].node_runs()));
            actions.into_iter().for_each(|action| self.close_if_waiting(action));
            for job in jobs {
                if let Some((ticket, failure)) = self.jobs[job].parked.take() {
                    self.abort(Some(ticket));
                    self.close_failed(job, &failure);
                }
            }
        }
    }

    fn close_if_waiting(&mut self, id: ActionRunId) {
        let ticket = self.action_runs[id].ticket;
        let awaited = ticket.and_then(|ticket| self.tickets.get(ticket));
        if matches!(awaited, Some(Awaited::Reply(_) | Awaited::Approval(_))) {
            self.abort(ticket);
            self.withdraw_question(self.action_runs[id].asked_for.clone(), id);
            self.close_wait(id);
        }
    }

    /// Ends an action unanswered. Its job ends with no item, once its other actions have ended.
    pub(crate) fn close_wait(&mut self, id: ActionRunId) {
        self.jobs[self.action_runs[id].job].is_closed = true;
        self.settle(id, Ok(Value::Null));
    }

    /// Ends a job that is parked, or would be, with no item. Reports show its failure.
    pub(super) fn close_failed(&mut self, id: JobId, failure: &Failure) {
        let items = self.items_of(id).len();
        let job = &mut self.jobs[id];
        job.is_closed = true;
        FailedItems::add(&mut self.node_runs[job.node_run].failed, items, failure);
        self.ready.push_back(Ready::Resume(id));
    }

    /// The node run, and the loops and `sub_workflow` nodes around it, from the inside out.
    fn node_runs_around(&self, id: NodeRunId) -> impl Iterator<Item = &NodeRun> {
        let outer = |node_run: &&NodeRun| {
            let pass = &self.passes[node_run.pass];
            let caller = || Some(self.node_run_of(self.flow_runs[pass.flow_run].parent?.1));
            pass.owner.map(|(head, _)| head).or_else(caller).map(|id| &self.node_runs[id])
        };
        std::iter::successors(Some(&self.node_runs[id]), outer)
    }

    fn node_run_of(&self, id: ActionRunId) -> NodeRunId {
        self.jobs[self.action_runs[id].job].node_run
    }

    fn has_lost_itself(&self, node_run: &NodeRun) -> bool {
        let races = self.passes[node_run.pass].races.as_ref();
        races.is_some_and(|races| races.needed.get(&node_run.site.node) == Some(&0))
    }

    /// Whether the node has lost, or a loop or a sub-flow around it.
    pub(super) fn is_loser(&self, id: NodeRunId) -> bool {
        self.node_runs_around(id).any(|node_run| self.has_lost_itself(node_run))
    }

    /// The same for the node of an action.
    pub(crate) fn has_lost(&self, id: ActionRunId) -> bool {
        self.is_loser(self.node_run_of(id))
    }

    /// An item of the node is closed. Those whose waits are over were held back for it, and so are lost too.
    pub(super) fn warn_of_dropped_answers(&mut self, flow: &Compiled, id: NodeRunId) {
        let holds_items = |node_run: &NodeRun| {
            !node_run.emitted.is_empty()
                || node_run.looping.as_ref().is_some_and(|looping| looping.has_collected())
        };
        let holder_or_loser =
            self.node_runs_around(id).find(|it| holds_items(it) || self.has_lost_itself(it));
        if holder_or_loser.is_some_and(holds_items) {
            let site = self.node_runs[id].site;
            self.shared.warnings.once(site, Path::of("items_dropped"), || {
                let message = "a merge had its winner while some items still waited here, so those \
                               that were done are dropped too; to keep them, give the `wait` or \
                               `approval` a `deadline` in place of the merge";
                Warning::new(&flow.node(site).id, &Failure::new("items_dropped", message))
            });
        }
    }

    /// Something has begun to wait. If it waits for a time, an event or a person, its node and those
    /// around it no longer hold others back, as far as they are in a race.
    #[inline]
    pub(crate) fn make_way(&mut self, awaited: Awaited) {
        if self.setup.schedule == Schedule::Eager || !self.has(Change::MergeClosesLosers) {
            return;
        }
        let id = match awaited {
            Awaited::Reply(id) | Awaited::Approval(id) | Awaited::Outcome(id) => {
                self.node_run_of(id)
            }
            Awaited::Completion(id, _) => self.node_run_of(id),
            Awaited::Parked(job) => self.jobs[job].node_run,
            _ => return,
        };
        let racers = self.node_runs_around(id).filter_map(|it| Some((it.pass, it.racer?)));
        for (pass, local) in Vec::from_iter(racers) {
            self.set_aside(pass, local);
        }
    }

    /// The same for what began to wait under an earlier semantics.
    pub(crate) fn make_way_at_switch(&mut self, at: Timestamp) {
        let due_before = self.ready.len();
        for awaited in Vec::from_iter(self.tickets.values().copied()) {
            self.make_way(awaited);
        }
        if self.ready.len() > due_before {
            self.now = self.now.max(at);
        }
    }
}
