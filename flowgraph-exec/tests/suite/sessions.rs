//! However a run's work is cut, by fuel, by snapshots or by cancels, it comes to the same.

use crate::generate::{World, config, flows};
use crate::support::start;
use flowgraph::capability::{Answer, CallKind};
use flowgraph::{ApprovalMode, Graph, Timestamp, Value};
use flowgraph_exec::RunOptions;
use flowgraph_machine::machine::{Command, Input};
use flowgraph_session::journal::{Journal, Marks};
use flowgraph_session::session::{Session, Upgrade};
use flowgraph_store::{MemoryStore, RunStore};
use futures::executor::block_on;
use proptest::prelude::*;
use std::collections::BTreeMap;

/// Drives a session by hand.
struct Driven {
    session: Session<()>,
    /// By address or id.
    open: BTreeMap<String, Command>,
    records: Vec<Vec<u8>>,
}

fn first_record(graph: &Graph, floor: ApprovalMode) -> Vec<Vec<u8>> {
    let store = MemoryStore::new();
    let options = RunOptions::new().items([1, 2, 3]).run_id("r").approval_floor(floor);
    let mut run = start(&World::default().engine().with_store(store.clone()), graph, options);
    block_on(run.stored()).unwrap();
    block_on(store.load("r")).unwrap().1
}

fn input_for(command: Command) -> Input {
    match command {
        Command::Call(ticket, attempt) if attempt.call.kind == CallKind::Model => {
            Input::Finished(ticket, Ok(World::reply(&attempt.call.request.into()).into()))
        }
        Command::Call(ticket, attempt) => {
            Input::Finished(ticket, World::result(&attempt.call.request.into()))
        }
        Command::Ask(ticket, _) => Input::Answered(ticket, Answer::approve()),
        other => Input::Fired(other.awaits().unwrap().0),
    }
}

impl Driven {
    fn new(first: &[Vec<u8>]) -> Self {
        let start = Journal::read(first).unwrap().start().unwrap();
        let session = Session::new(start, Some(Marks::default()), None);
        Self { session, open: BTreeMap::new(), records: Vec::new() }
    }

    fn take(&mut self, command: Command) {
        match command.awaits() {
            Some((_, id)) => drop(self.open.insert(id.into(), command)),
            None => {
                let machine = self.session.machine();
                self.open.retain(|_, open| machine.awaits(open.awaits().unwrap().0));
            }
        }
    }

    fn work(&mut self, fuel: usize) -> bool {
        let has_more = self.session.work(fuel);
        while let Some(command) = self.session.next_command() {
            self.take(command);
        }
        self.records.extend(self.session.journal_mut().unwrap().take_batch().records);
        has_more
    }

    fn restore(&mut self, journal: &Journal) {
        let upgrade = Upgrade::to_current(journal, Timestamp::default());
        let restored = Session::restore(journal, upgrade, None, false, &mut |_, _| {}).unwrap();
        self.session = restored.session;
        self.open.clear();
        if restored.end.is_some() {
            self.session.reopen(Timestamp::default(), []);
        }
        for issued in restored.open {
            let command = self.session.take_over(issued, false).unwrap();
            self.take(command);
        }
    }

    /// `between` is called whenever the run only waits.
    fn finish(mut self, fuel: usize, order: &[u8], mut between: impl FnMut(&mut Self)) -> Self {
        for pick in order.iter().cycle() {
            while self.work(fuel) {}
            if self.session.machine().end().is_some() {
                break;
            }
            between(&mut self);
            let id = self.open.keys().nth(usize::from(*pick) % self.open.len()).unwrap().clone();
            let input = input_for(self.open.remove(&id).unwrap());
            self.session.feed(Timestamp::default(), input);
        }
        self
    }

    fn outcome(&self) -> Value {
        Value::from_serde(&self.session.machine().outcome(Vec::new(), None)).unwrap()
    }
}

fn floors() -> impl Strategy<Value = ApprovalMode> {
    prop_oneof![Just(ApprovalMode::Auto), Just(ApprovalMode::Ask), Just(ApprovalMode::AskOnce)]
}

fn orders() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(any::<u8>(), 1..8)
}

proptest! {
    #![proptest_config(config(48))]

    #[test]
    fn pauses_change_no_record(graph in flows(), floor in floors(), order in orders(), fuel in 1..4_usize) {
        let first = first_record(&graph, floor);
        let whole = Driven::new(&first).finish(usize::MAX, &order, |_| {});
        let cut = Driven::new(&first).finish(fuel, &order, |_| {});
        prop_assert_eq!(cut.outcome(), whole.outcome());
        prop_assert!(cut.records == whole.records);
    }

    #[test]
    fn a_run_goes_on_from_a_snapshot_as_it_would_have(graph in flows(), floor in floors(), order in orders(), every in 1..4_usize) {
        let first = first_record(&graph, floor);
        let whole = Driven::new(&first).finish(usize::MAX, &order, |_| {});
        let (mut waits, mut snapshot) = (0, (Vec::new(), 0));
        let resumed = Driven::new(&first).finish(usize::MAX, &order, |run| {
            if waits % every == 0 {
                snapshot = (run.session.snapshot().unwrap(), run.records.len());
            }
            waits += 1;
            if waits < 40 {
                let journal = Journal::after_snapshot(&*snapshot.0, &run.records[snapshot.1..]);
                run.restore(&journal.unwrap());
            }
        });
        prop_assert_eq!(resumed.outcome(), whole.outcome());
        prop_assert_eq!(resumed.records.len(), whole.records.len());
        let mut replayed = Driven::new(&first);
        replayed.restore(&Journal::read(&resumed.records).unwrap());
        prop_assert_eq!(replayed.outcome(), whole.outcome());
    }

    #[test]
    fn a_run_that_is_cancelled_in_a_pause_goes_on_from_there(graph in flows(), order in orders(), slices in 0..12_usize) {
        let first = first_record(&graph, ApprovalMode::Auto);
        let whole = Driven::new(&first).finish(usize::MAX, &order, |_| {});
        let mut cut = Driven::new(&first);
        (0..slices).for_each(|_| _ = cut.work(1));
        prop_assume!(cut.session.machine().end().is_none());
        let units = cut.session.machine().units_begun();
        cut.session.cancel(Timestamp::default());
        cut.session.record_end(Vec::new());
        cut.work(0);
        cut.restore(&Journal::read(&cut.records).unwrap());
        prop_assert_eq!(cut.session.machine().units_begun(), units);
        prop_assert_eq!(cut.finish(usize::MAX, &order, |_| {}).outcome(), whole.outcome());
    }
}
