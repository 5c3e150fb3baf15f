//! The ledger of a run that is ended or undone without its past.

use super::{Ledger, Write};
use crate::machine::{Attempt, Awaited, Machine, State, Ticket};
use crate::plan::lineage::Keys;
use flowgraph::capability::{CallContext, KeptKeys};
use flowgraph::node::Operation;
use flowgraph::{Array, Text};
use foldhash::HashMap;
use std::collections::BTreeSet;
use std::sync::Arc;

/// A write that counts for some dedup keys.
pub struct KeyedWrite {
    /// Its number among such writes.
    pub number: usize,
    /// Where in the run it is.
    pub address: Text,
    /// The keys. Many writes can share one long list.
    pub keys: Arc<[KeptKeys]>,
}

impl Machine {
    /// The ticket of each write that counts, then what [`Self::counted_write`] gives for it.
    pub fn counted_writes(&self) -> impl Iterator<Item = (Ticket, usize, &Text, &Keys)> {
        let writes = self.state.shared.ledger.iter().flat_map(|ledger| &ledger.writes);
        let started = writes.filter(|(_, write)| write.has_started);
        started.map(|(ticket, write)| (*ticket, write.number, &write.address, &write.keys))
    }

    /// Makes these writes all that its ledger has, and gives the ticket of each number.
    pub(crate) fn restore_ledger(&mut self, writes: &[KeyedWrite]) -> HashMap<usize, Ticket> {
        let mut numbering = Numbering::default();
        let mut lists = HashMap::<_, Keys>::default();
        let mut tickets = HashMap::default();
        let key_prefix = format!("{}:", self.key_prefix());
        for KeyedWrite { number, address, keys } in writes {
            let list = lists.entry(keys.as_ptr());
            let keys = list.or_insert_with(|| numbering.numbers_of(keys, &key_prefix)).clone();
            let ticket = self.state.spent_ticket();
            let write =
                Write { number: *number, address: address.clone(), keys, has_started: true };
            let ledger = &mut numbering.ledger;
            ledger.writes.insert(ticket, write);
            ledger.writes_made = ledger.writes_made.max(number.saturating_add(1));
            tickets.insert(*number, ticket);
        }
        self.state.shared.ledger = (!writes.is_empty()).then(|| numbering.ledger.into());
        tickets
    }
}

impl State {
    /// The numbers of those of these attempts that count for any keys.
    pub(crate) fn numbers_of_writes(&self, tickets: &[Ticket]) -> Vec<usize> {
        let Some(ledger) = &self.shared.ledger else { return Vec::new() };
        tickets.iter().filter_map(|ticket| Some(ledger.writes.get(ticket)?.number)).collect()
    }

    /// A ticket that nothing waits for, and that nothing else will get.
    fn spent_ticket(&mut self) -> Ticket {
        let ticket = self.tickets.insert(Awaited::Salvage);
        self.tickets.discard(ticket);
        ticket
    }
}

/// A new ledger, which gets each claim and each key once.
#[derive(Default)]
struct Numbering {
    ledger: Ledger,
    claims: HashMap<Text, usize>,
    keys: HashMap<(usize, Text), usize>,
}

impl Numbering {
    fn numbers_of(&mut self, all: &[KeptKeys], key_prefix: &str) -> Keys {
        let mut numbers = BTreeSet::new();
        for kept in all {
            let claim = self.place_of_claim(kept.context(), key_prefix);
            for key in kept.keys() {
                let known = self.keys.entry((claim, key.clone()));
                numbers.insert(*known.or_insert_with(|| {
                    self.ledger.keys.end().push((claim, key.clone()));
                    self.ledger.keys.len() - 1
                }));
            }
        }
        numbers.into_iter().collect()
    }

    /// The attempt has only what it takes to give that context again.
    fn place_of_claim(&mut self, context: &CallContext, key_prefix: &str) -> usize {
        let key = context.idempotency_key();
        *self.claims.entry(key.into()).or_insert_with(|| {
            self.ledger.claims.push(Attempt {
                address: key.strip_prefix(key_prefix).unwrap_or(key).into(),
                node: context.node().into(),
                scope: Text::default(),
                keys_name: None,
                number: 1,
                call: Operation::Claim { keys: Array::new(), ttl: None }.into(),
                repeatable: true,
            });
            self.ledger.claims.len() - 1
        })
    }
}
