//! A node's `rate`, over all its passes and sub-flow runs: a sliding window of real start times.

use crate::machine::protocol::Ticket;
use crate::machine::{ActionRunId, Awaited, NodeRef, Ready, State};
use crate::plan::Compiled;
use flowgraph::Timestamp;
use std::collections::VecDeque;

#[derive(Default)]
pub(crate) struct Limiter {
    starts: VecDeque<Timestamp>,
    /// Ops that were let through and have yet to start. Each holds a place in the window.
    admitted: usize,
    waiting: VecDeque<ActionRunId>,
    timer: Option<Ticket>,
}

crate::saved!(struct Limiter { starts, admitted, waiting, timer });

impl State {
    pub(crate) fn await_admission(&mut self, flow: &Compiled, id: ActionRunId, site: NodeRef) {
        self.limiters.entry(site).or_default().waiting.push_back(id);
        self.admit_waiting(flow, site);
    }

    pub(crate) fn admit_waiting(&mut self, flow: &Compiled, site: NodeRef) {
        let (Some(rate), Some(limiter)) =
            (&flow.node(site).fields.rate, self.limiters.get_mut(&site))
        else {
            return;
        };
        while limiter.starts.front().is_some_and(|start| start.after(rate.per) <= self.now) {
            limiter.starts.pop_front();
        }
        while limiter.starts.len() + limiter.admitted < rate.calls.0
            && let Some(id) = limiter.waiting.pop_front()
        {
            let Some(action_run) = self.action_runs.get_mut(id) else { continue };
            action_run.admitted.push(site);
            limiter.admitted += 1;
            self.ready.push_back(Ready::Send(id));
        }
        let node = &flow.node(site).id;
        let timed = limiter.timer.is_some_and(|timer| self.tickets.contains_key(timer));
        if let Some(oldest) =
            limiter.starts.front().copied().filter(|_| !timed && !limiter.waiting.is_empty())
        {
            let timer = self.set_timer(
                oldest.after(rate.per),
                format!("{}{node}~rate", flow.plans[site.plan].scope),
                node,
                Awaited::Rate(site),
            );
            self.limiters.entry(site).or_default().timer = Some(timer);
        }
    }

    /// The action starts now.
    pub(crate) fn use_admission(&mut self, flow: &Compiled, id: ActionRunId) {
        for site in &self.action_runs[id].admitted {
            self.limiters.entry(*site).or_default().starts.push_back(self.now);
        }
        self.return_admission(flow, id);
    }

    /// The action gives up the places that it holds.
    pub(crate) fn return_admission(&mut self, flow: &Compiled, id: ActionRunId) {
        while let Some(site) = self.action_runs[id].admitted.pop() {
            self.limiters.entry(site).or_default().admitted -= 1;
            self.admit_waiting(flow, site);
        }
    }
}
