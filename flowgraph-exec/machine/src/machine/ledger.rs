//! Which of a run's dedup keys belong to items whose writes have gone out.
//!
//! An item carries its keys in its lineage, and a write counts for all keys of the items that it is
//! made for. A run that does not complete keeps those keys, and gives the others back. An error
//! record has no keys.

pub(super) mod salvaged;

use super::tree::list::Item;
use super::tree::node_context::NodeContext;
use super::{
    ActionRunId, Attempt, FlowRunId, JobId, KeysByNode, Machine, NodeRunId, State, Ticket,
};
use crate::plan::Compiled;
use crate::plan::lineage::{Keys, Lineage, union};
use crate::report::Status;
use crate::saved::{Lazy, LazyList};
use flowgraph::capability::{CallKind, KeptKeys};
use flowgraph::node::{Action, Change, MAIN};
use flowgraph::{Failure, Text, Value};
use foldhash::{HashMap, HashSet};
use std::collections::{BTreeMap, BTreeSet};

/// Only a run that has claimed keys has one.
#[derive(Default)]
pub(crate) struct Ledger {
    claims: Lazy<Vec<Attempt>>,
    /// By `dedup` node at work: the place of its claim in `claims`.
    claim_of: HashMap<NodeRunId, usize>,
    /// By number: each key, with the place of its claim.
    keys: LazyList<(usize, Text)>,
    /// By node and key: those that a fork has taken over from the run that kept them.
    inherited: HashSet<(Text, Text)>,
    /// The attempts of writes that have taken effect, or may have.
    writes: HashMap<Ticket, Write>,
    /// How many it has had.
    writes_made: usize,
    /// The numbers of those that have ceased to count, until a journal takes them.
    voided: Vec<usize>,
    /// By the job that runs a sub-flow: the keys of each output, which comes back as a bare value.
    outputs: HashMap<JobId, HashMap<Value, Vec<Keys>>>,
    /// By value: the keys of items that a node has taken all at once, and may have combined.
    combined: Lazy<HashMap<Value, Keys>>,
}

crate::saved!(struct Ledger {
    claims, claim_of, keys, inherited, writes, writes_made, voided, outputs, combined,
});

struct Write {
    /// From 0, in the order of issue.
    number: usize,
    address: Text,
    keys: Keys,
    has_started: bool,
}

crate::saved!(struct Write { number, address, keys, has_started });

fn node_of(claim: &Attempt) -> Text {
    claim.keys_name.as_ref().unwrap_or(&claim.node).clone()
}

impl Ledger {
    /// The keys with these numbers.
    fn by_claim(&self, numbers: impl Iterator<Item = usize>) -> Vec<(&Attempt, BTreeSet<Text>)> {
        let mut by_claim = BTreeMap::<usize, BTreeSet<Text>>::new();
        for (claim, key) in numbers.map(|number| &self.keys[number]) {
            by_claim.entry(*claim).or_default().insert(key.clone());
        }
        by_claim.into_iter().map(|(claim, keys)| (&self.claims[claim], keys)).collect()
    }
}

impl Machine {
    /// Says whether a driver has started the call with this ticket. A replay takes each as started.
    #[inline]
    pub fn set_started(&mut self, ticket: Ticket, has_started: bool) {
        self.set_undoable_started(ticket, has_started);
        let ledger = self.state.shared.ledger.as_mut();
        if let Some(write) = ledger.and_then(|ledger| ledger.writes.get_mut(&ticket)) {
            write.has_started = has_started;
        }
    }

    /// The dedup keys that the run keeps if it does not complete. `unsent` are the addresses of the
    /// open calls that never went out.
    pub fn kept_keys(&self, unsent: &[Text]) -> Vec<KeptKeys> {
        self.with_contexts(self.written_keys(unsent))
    }

    /// The number, address and keys of the call with this ticket, if it is a write that counts for any.
    #[inline]
    pub fn counted_write(&self, ticket: Ticket) -> Option<(usize, &Text, &Keys)> {
        let write = self.state.shared.ledger.as_ref()?.writes.get(&ticket)?;
        let counted = (write.number, &write.address, &write.keys);
        self.state.has(Change::WrittenKeysStay).then_some(counted)
    }

    /// The dedup keys that have these numbers.
    pub fn keys_numbered(&self, numbers: &Keys) -> Vec<KeptKeys> {
        let Some(ledger) = &self.state.shared.ledger else { return Vec::new() };
        self.with_contexts(ledger.by_claim(numbers.iter().copied()))
    }

    /// The numbers of the writes that have ceased to count since this was last asked.
    #[inline]
    pub fn take_voided_writes(&mut self) -> Vec<usize> {
        let ledger = self.state.shared.ledger.as_mut();
        ledger.map(|ledger| std::mem::take(&mut ledger.voided)).unwrap_or_default()
    }

    fn with_contexts(&self, by_claim: Vec<(&Attempt, BTreeSet<Text>)>) -> Vec<KeptKeys> {
        let kept = |(claim, keys): (&Attempt, BTreeSet<Text>)| {
            KeptKeys::new(keys.into_iter().collect(), self.context_of(claim))
        };
        by_claim.into_iter().map(kept).collect()
    }

    /// For a fork: the keys that the run holds for good, and those that it has from earlier runs.
    pub fn keys_for_fork(&self, unsent: &[Text]) -> KeysByNode {
        let mut all =
            self.setup().origin.as_ref().map(|it| it.kept_keys.clone()).unwrap_or_default();
        let is_completed = self.end().is_some_and(|end| end.status == Status::Completed);
        let held = match &self.state.shared.ledger {
            Some(ledger) if is_completed => ledger.by_claim(0..ledger.keys.len()),
            _ => self.written_keys(unsent),
        };
        for (claim, keys) in held {
            all.entry(node_of(claim)).or_default().extend(keys);
        }
        all
    }

    fn written_keys(&self, unsent: &[Text]) -> Vec<(&Attempt, BTreeSet<Text>)> {
        let ledger = self.state.shared.ledger.as_ref();
        let Some(ledger) = ledger.filter(|_| self.state.has(Change::WrittenKeysStay)) else {
            return Vec::new();
        };
        let unsent: HashSet<_> = unsent.iter().collect();
        let went_out = |(ticket, write): &(&Ticket, &Write)| {
            let is_open = self.state.tickets.contains_key(**ticket);
            write.has_started && !(is_open && unsent.contains(&write.address))
        };
        let written = ledger.writes.iter().filter(went_out).map(|(_, write)| &write.keys);
        let written = union(written.collect());
        ledger.by_claim(written.iter().flat_map(|all| all.iter().copied()))
    }
}

impl State {
    /// The input items of a job.
    pub(crate) fn items_of(&self, job: JobId) -> impl ExactSizeIterator<Item = &Item> {
        let node_run = &self.node_runs[self.jobs[job].node_run];
        node_run.range(self.jobs[job].unit).map(|index| &node_run.input.items[index])
    }

    #[inline]
    pub(crate) fn note_attempt(&mut self, job: JobId, ticket: Ticket, attempt: &Attempt) {
        if attempt.call.kind == CallKind::Memory && attempt.is_claim() {
            let ledger = self.shared.ledger.get_or_insert_default();
            ledger.claim_of.insert(self.jobs[job].node_run, ledger.claims.len());
            ledger.claims.push(attempt.clone());
        } else if self.shared.ledger.is_some()
            && attempt.call.is_write()
            && attempt.call.kind != CallKind::Memory
        {
            let sets = self.items_of(job).filter_map(|item| item.lineage.keys());
            if let Some((keys, ledger)) = union(sets.collect()).zip(self.shared.ledger.as_mut()) {
                let (number, address) = (ledger.writes_made, attempt.address.clone());
                ledger.writes.insert(ticket, Write { number, address, keys, has_started: true });
                ledger.writes_made += 1;
            }
        }
    }

    /// The action's last attempt has failed. It counts only if it is in doubt and must not be repeated.
    pub(crate) fn note_failure(&mut self, flow: &Compiled, id: ActionRunId, failure: &Failure) {
        let action_run = &self.action_runs[id];
        let Action::Call(call) = &action_run.action else { return };
        let is_in_doubt = call.may_have_taken_effect(failure) || call.met_server_error(failure);
        if !is_in_doubt || action_run.is_repeatable(flow) {
            self.forget_write(id);
        }
    }

    /// A node has started. If it takes all its items at once, what it emits may have all their keys.
    #[inline]
    pub(crate) fn note_input(&mut self, id: NodeRunId) {
        let Some(ledger) = &mut self.shared.ledger else { return };
        let node_run = &self.node_runs[id];
        if node_run.units() >= node_run.input.items.len() {
            return;
        }
        let mut own_keys = HashMap::<&Value, Option<&Keys>>::default();
        for item in node_run.input.items.iter() {
            let keys = item.lineage.keys();
            let known = own_keys.entry(&item.value).or_insert(keys);
            // Equal items with different keys cannot be told apart.
            known.take_if(|known| Some(*known) != keys);
        }
        for (value, keys) in own_keys {
            match keys {
                Some(keys) => ledger.combined.insert(value.clone(), keys.clone()),
                None => ledger.combined.remove(value),
            };
        }
    }

    /// A node has done its work. If it has taken combined items apart, each gets its own keys back.
    #[inline]
    pub(crate) fn separate_keys(&mut self, id: NodeRunId) {
        let Some(ledger) = &self.shared.ledger else { return };
        let emitted = self.node_runs[id].emitted.all();
        if emitted.len() < 2 {
            return;
        }
        for item in emitted.iter_mut().map(|emitted| &mut emitted.item) {
            if let Some(all) = item.lineage.keys().filter(|all| all.len() > 1)
                && let Some(own) = ledger.combined.get(&item.value)
                && own.len() < all.len()
                && own.iter().all(|key| all.binary_search(key).is_ok())
            {
                item.lineage = item.lineage.with_keys(Some(own.clone()));
            }
        }
    }

    /// The action's last attempt has had no effect, or is safe to repeat.
    pub(crate) fn forget_write(&mut self, id: ActionRunId) {
        let ticket = self.action_runs[id].ticket;
        self.forget_attempts(ticket.as_slice());
    }

    /// The attempts with these tickets count for no key any more.
    pub(crate) fn forget_attempts(&mut self, tickets: &[Ticket]) {
        let is_recorded = self.has(Change::WrittenKeysStay);
        let Some(ledger) = &mut self.shared.ledger else { return };
        for write in tickets.iter().filter_map(|ticket| ledger.writes.remove(ticket)) {
            ledger.voided.extend(is_recorded.then_some(write.number));
        }
    }

    /// These items are output of a flow run.
    pub(crate) fn note_output<'a>(&mut self, id: FlowRunId, items: impl Iterator<Item = &'a Item>) {
        let (Some(ledger), Some((_, caller))) =
            (&mut self.shared.ledger, self.flow_runs[id].parent)
        else {
            return;
        };
        let outputs = ledger.outputs.entry(self.action_runs[caller].job).or_default();
        for item in items {
            outputs.entry(item.value.clone()).or_default().extend(item.lineage.keys().cloned());
        }
    }

    /// Gives the output of a job's sub-flow its keys. The node has emitted it from the place `from` on.
    #[inline]
    pub(crate) fn restore_keys(&mut self, job: JobId, from: usize) {
        let ledger = self.shared.ledger.as_mut();
        let Some(outputs) = ledger.and_then(|ledger| ledger.outputs.remove(&job)) else { return };
        let outputs: HashMap<_, _> =
            outputs.iter().map(|(value, sets)| (value, union(sets.iter().collect()))).collect();
        let emitted = &mut self.node_runs[self.jobs[job].node_run].emitted;
        for index in from..emitted.len() {
            let item = &mut emitted[index].item;
            if let Some(keys) = outputs.get(&item.value) {
                item.lineage = item.lineage.with_keys(keys.clone());
            }
        }
    }
}

impl NodeContext<'_> {
    pub(super) fn pass_claimed(
        &mut self,
        mut item: Item,
        position: usize,
        is_granted: bool,
    ) -> Result<(), Failure> {
        let mut is_own = is_granted;
        if let Some(ledger) = &mut self.shared.ledger
            && let Some(&claim) = ledger.claim_of.get(&self.id)
            && let Some(key) = ledger.claims[claim].call.request["keys"][position].as_text()
        {
            if let Some(origin) = &self.around.setup.origin {
                let node = node_of(&ledger.claims[claim]);
                let is_kept = origin.kept_keys.get(&node).is_some_and(|kept| kept.contains(key));
                is_own |= is_kept && ledger.inherited.insert((node, key.clone()));
            }
            if is_own {
                let own = Lineage::default().with_keys(Some([ledger.keys.len()].into()));
                item.lineage = Lineage::joint([&item.lineage, &own]);
                ledger.keys.end().push((claim, key.clone()));
            }
        }
        if is_own { self.push(MAIN, item) } else { Ok(()) }
    }
}
