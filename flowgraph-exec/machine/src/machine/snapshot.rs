//! A machine as a [sink](Sink) is told it, and back.

use super::{
    ActionRunId, Awaited, FlowRunId, JobId, Machine, NodeRunId, PassId, Ready, Shared, State,
    Ticket,
};
use crate::saved;
use crate::saved::{Saved, Sink, Source, Writer};
use flowgraph::node::ZoneRules;
use slotmap::{Key, KeyData};

macro_rules! keys {
    ($($key:ident),*) => {$(
        saved!(
            $key as (u32, u32),
            |key| (key.data().as_ffi() as u32, (key.data().as_ffi() >> 32) as u32),
            |(place, version)| Some(KeyData::from_ffi(u64::from(version) << 32 | u64::from(place)).into())
        );
    )*};
}

keys!(FlowRunId, PassId, NodeRunId, JobId, ActionRunId, Ticket);

saved!(
    enum Ready {
        Schedule(id),
        Advance(id),
        Resume(id),
        Retry(id),
        GiveUp(id, failure),
        Approve(id),
        Send(id),
        Ended(id),
    }
);
saved!(
    enum Awaited {
        Result(id),
        Timeout(id),
        Backoff(id),
        Reply(id),
        Approval(id),
        Outcome(id),
        Completion(id, sent),
        Parked(id),
        Rate(site),
        Salvage,
    }
);

/// Defines `save_parts` and `load_parts`. A field after `keep` stays as a new machine has it.
macro_rules! in_place {
    ($type:ty { $($field:ident),* $(,)? } keep { $($kept:ident),* }) => {
        impl $type {
            fn save_parts(&self, sink: &mut impl Sink) {
                let Self { $($field,)* $($kept: _,)* } = self;
                sink.number(const { saved::mark_of(stringify!($($field),*)) });
                $($field.save(sink);)*
            }

            fn load_parts(&mut self, source: &mut Source<'_>) -> Option<()> {
                source.expect(const { saved::mark_of(stringify!($($field),*)) })?;
                $(self.$field = source.load()?;)*
                Some(())
            }
        }
    };
}

in_place!(State {
    now, since, root, flow_runs, passes, node_runs, jobs, action_runs, tickets, ready, queued,
    limiters, consents, nodes_reached, asks_before_writes, undo,
} keep { setup, shared, commands, watched, has_jitter, end });

in_place!(Shared {
    warnings, response, seen, ledger, failed_item, spent, emitted, agents, limits_met,
} keep { inspection, environment, pace, gauge });

impl Machine {
    /// Whether it has not ended, and only waits for so many tickets. All that it is can then be
    /// [saved](Self::save).
    pub fn only_waits_for(&self, tickets: usize) -> bool {
        let state = &self.state;
        let is_quiet = !self.has_work() && state.commands.is_empty();
        is_quiet && state.end.is_none() && state.tickets.len() == tickets
    }

    /// The rules of each time zone that it has read.
    pub fn zones(&self) -> Vec<ZoneRules> {
        self.state.shared.environment.zones.all()
    }

    /// Writes all of its state, but not its flow, setup, semantics and zones.
    pub fn save(&self, writer: &mut Writer) {
        self.save_state(writer);
        // A count reads all parts, so there is none at a load, and none while some may be unread.
        match writer.earlier() {
            Some(_) => self.state.shared.gauge.save(writer),
            None => self.gauge_after_load().save(writer),
        }
    }

    pub(super) fn save_state(&self, sink: &mut impl Sink) {
        self.state.save_parts(sink);
        self.state.shared.save_parts(sink);
        self.state.shared.pace.units_begun.save(sink);
    }

    /// Makes a new machine the one that was saved. It must have the same of what that leaves out.
    pub fn load(mut self, source: &mut Source<'_>) -> Option<Self> {
        self.state.load_parts(source)?;
        self.state.shared.load_parts(source)?;
        self.state.shared.pace.units_begun = source.load()?;
        self.state.shared.gauge = source.load()?;
        Some(self)
    }
}
