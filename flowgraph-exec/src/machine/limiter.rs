//! A node's `rate`, over all its passes and sub-flow runs: a sliding window of real start times.

use super::protocol::Ticket;
use super::{Awaited, OpId, Site, State, Task};
use crate::plan::Compiled;
use flowgraph::Timestamp;
use std::collections::VecDeque;

#[derive(Default)]
pub(super) struct Limiter {
    starts: VecDeque<Timestamp>,
    /// Ops that were let through and have yet to start. Each holds a place in the window.
    admitted: usize,
    waiting: VecDeque<OpId>,
    timer: Option<Ticket>,
}

impl State {
    pub(super) fn await_admission(&mut self, flow: &Compiled, id: OpId) {
        let site = self.ops[id].site;
        self.limiters.entry(site).or_default().waiting.push_back(id);
        self.admit_waiting(flow, site);
    }

    pub(super) fn admit_waiting(&mut self, flow: &Compiled, site: Site) {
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
            let Some(op) = self.ops.get_mut(id) else { continue };
            op.admitted = true;
            limiter.admitted += 1;
            self.tasks.push_back(Task::Send(id));
        }
        let node = &flow.node(site).id;
        let timed = limiter.timer.is_some_and(|timer| self.tickets.contains_key(timer));
        if let Some(oldest) =
            limiter.starts.front().copied().filter(|_| !timed && !limiter.waiting.is_empty())
        {
            let timer = self.set_timer(
                oldest.after(rate.per),
                format!("{}{node}~rate", flow.plans[site.0].scope),
                node,
                Awaited::Rate(site),
            );
            self.limiters.entry(site).or_default().timer = Some(timer);
        }
    }

    /// The op starts now.
    pub(super) fn use_admission(&mut self, flow: &Compiled, id: OpId) {
        if self.ops[id].admitted {
            self.limiters.entry(self.ops[id].site).or_default().starts.push_back(self.now);
            self.return_admission(flow, id);
        }
    }

    /// The op gives up its place, if it holds one.
    pub(super) fn return_admission(&mut self, flow: &Compiled, id: OpId) {
        let op = &mut self.ops[id];
        if std::mem::take(&mut op.admitted) {
            let site = op.site;
            self.limiters.entry(site).or_default().admitted -= 1;
            self.admit_waiting(flow, site);
        }
    }
}
