//! How much one advance does. A history shows where each advance stopped, so every replay has to
//! count it in the same way.

use flowgraph::node::Change;
use flowgraph_machine::machine::Machine;

/// A million steps of expressions, or a sixteenth as many nodes and items.
pub(super) const FUEL: u64 = 1 << 16;
/// Each share adds to a history, which has room for only so many. So after this many in a row they
/// double, up to [`MOST_DOUBLINGS`] times.
const SHARES_OF_A_SIZE: u32 = 256;
const MOST_DOUBLINGS: u32 = 5;
const INPUTS: usize = 1024;
/// The first release did [`INPUTS`] slices of this much fuel, each with at most one input.
const SLICE: usize = 256;

pub(super) struct Share {
    /// The machine's effort at which it ends; `None` in the replay of the first release's history.
    end: Option<u64>,
    inputs_left: usize,
}

impl Share {
    pub(super) fn new(machine: &Machine, shares_in_a_row: u32) -> Self {
        let fuel = FUEL << MOST_DOUBLINGS.min(shares_in_a_row / SHARES_OF_A_SIZE);
        let is_paced = machine.semantics().has(Change::PacedWork);
        Self { end: is_paced.then(|| machine.effort().saturating_add(fuel)), inputs_left: INPUTS }
    }

    /// The fuel for the next slice of work, unless the share is used up.
    pub(super) fn next_slice(&mut self, machine: &Machine) -> Option<usize> {
        let Some(end) = self.end else {
            self.inputs_left = self.inputs_left.checked_sub(1)?;
            return Some(SLICE);
        };
        (machine.effort() < end && self.inputs_left > 0).then_some(SLICE)
    }

    pub(super) fn count_input(&mut self) {
        self.inputs_left -= usize::from(self.end.is_some());
    }
}
