//! How mocks take the place of the world.

use crate::journal::Seen;
use flowgraph::capability::{Answer, CallContext};
use flowgraph::node::Reply;
use flowgraph::{Text, Timestamp};
use flowgraph_machine::machine::{Attempt, Command, Input, Machine, OpenRequest};
use flowgraph_machine::plan::Flow;
use flowgraph_machine::report::ScriptFaults;
use std::time::Duration;

/// Decides what becomes of the calls and requests of one run.
pub trait Simulator: Send + Sync {
    /// What becomes of a call; `None` if it is to be made for real.
    fn call(
        &mut self,
        flow: &Flow,
        attempt: &Attempt,
        context: &CallContext,
    ) -> Option<Simulated<Reply>>;

    /// What becomes of a request; `None` if it stays open, even past its deadline.
    fn answer(&mut self, request: &OpenRequest) -> Option<Simulated<Answer>>;

    /// Whether it is that of a test run, whose [made-up values](Machine::excuse_made_up_values) no
    /// author can replace.
    fn is_of_test_run(&self) -> bool {
        false
    }

    /// Uses up what a call that is only replayed was given when it was made.
    fn skip_call(&mut self, flow: &Flow, attempt: &Attempt, context: &CallContext);

    /// Plays a run that an earlier release began by that release's rules.
    fn keep_old_rules(&mut self);

    /// What a test of the run so far must report. `catalog` has the names of the host's tools.
    fn faults(&self, flow: &Flow, catalog: &[Text]) -> ScriptFaults;
}

/// What a simulator makes of a call or a request.
pub enum Simulated<T> {
    /// It gives this, after so long.
    After(Duration, T),
    /// Nothing ever comes.
    Hangs,
}

/// A simulator with its own clock, which jumps to whatever is due next.
pub struct Simulation {
    pub(super) simulator: Box<dyn Simulator>,
    pub(super) now: Timestamp,
    /// Whether it takes up a run that has begun before.
    pub(super) is_resumed: bool,
}

impl Simulation {
    /// A simulation whose clock starts at `now`.
    pub fn new(simulator: impl Simulator + 'static, now: Timestamp) -> Self {
        Self { simulator: Box::new(simulator), now, is_resumed: false }
    }

    /// The time on its clock.
    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// What a test of the run must report. A resume or a fork has results from before, and so needs
    /// only some of the replies.
    pub fn faults(&self, machine: &Machine, catalog: &[Text]) -> ScriptFaults {
        let mut faults = self.simulator.faults(machine.flow(), catalog);
        if self.is_resumed || machine.setup().origin.is_some() {
            faults.unused.clear();
        }
        faults
    }

    /// Keeps the simulator in step with its twin, which another process has for the same run.
    pub fn follow(&mut self, machine: &Machine, command: &Command) {
        match command {
            Command::Call(_, call) => {
                self.simulator.call(machine.flow(), call, &machine.context_of(call));
            }
            Command::Ask(_, open) => drop(self.simulator.answer(open)),
            _ => {}
        }
    }

    /// Keeps the simulator in step with a replay.
    pub(super) fn skip(&mut self, machine: &Machine, seen: &Seen<'_>) {
        let Seen::Settled(issued, input) = seen else { return };
        match &issued.command {
            _ if matches!(input, Some(Input::Interrupted(..))) => {}
            Command::Call(_, call) => {
                self.simulator.skip_call(machine.flow(), call, &machine.context_of(call));
            }
            Command::Ask(_, open) => drop(self.simulator.answer(open)),
            _ => {}
        }
    }
}
