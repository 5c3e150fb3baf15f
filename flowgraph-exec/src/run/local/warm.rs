//! A run with very many open requests stays in memory for a while after it has come to rest. Else
//! each answer would fetch the bytes of all of them from the store.

use super::commons::RunKey;
use super::{Committer, Driver, StoreLink};
use crate::calls::Capabilities;
use crate::options::DriveOptions;
use crate::run::handle::lock;
use flowgraph::Value;
use flowgraph::capability::Canceller;
use flowgraph_machine::machine::{OpenRequests, Setup};
use flowgraph_session::journal::{JournalWriter, Start};
use flowgraph_session::session::Session;
use flowgraph_store::{Inbox, RunStatus, RunSummary};
use std::collections::VecDeque;
use std::sync::Arc;

const LEAST_UNDER_WAY: usize = 64;
const MOST_RUNS: usize = 16;
/// Together they hold at most this part of the engine's memory limit.
const PART_OF_MEMORY: u64 = 8;

/// The one that has rested longest is first.
pub(super) type WarmRuns = VecDeque<WarmRun>;

pub(crate) struct WarmRun {
    key: RunKey,
    session: Session<Canceller>,
    open: OpenRequests,
}

impl WarmRun {
    /// Whether no one has driven the run since.
    pub(crate) fn is_current(&self, stored: &RunSummary) -> bool {
        stored.status == RunStatus::Waiting
            && stored.started == self.session.machine().started()
            && self.session.journal().map(JournalWriter::taken) == Some(stored.records)
    }

    pub(crate) fn into_driver(
        self,
        capabilities: Arc<Capabilities>,
        drive: DriveOptions,
        committer: Committer,
        inbox: Inbox,
    ) -> Driver {
        let mut driver = Driver::new(self.session, capabilities, drive, Some(committer));
        driver.handle.0.set_open(self.open);
        driver.inbox = Some(inbox);
        driver.has_unannounced_requests = true;
        driver
    }
}

/// A trace, mocks and an approver each need to see the run's past or its requests again.
fn is_plain(capabilities: &Capabilities, has_trace: bool) -> bool {
    !has_trace && capabilities.mocks.is_none() && capabilities.approver.is_none()
}

impl StoreLink {
    /// The metadata of a warm run, unless that is no longer the one in the store.
    pub(crate) async fn warm_metadata(&self, run: &str) -> Option<Value> {
        let is_it = |it: &&WarmRun| it.key.0 == self.scope && it.key.1 == run;
        let (started, metadata) = lock(&self.commons.warm).iter().find(is_it).map(|found| {
            let machine = found.session.machine();
            (machine.started(), machine.setup().context.metadata().clone())
        })?;
        (self.store.run(run).await.ok()?.started == started).then_some(metadata)
    }

    pub(crate) fn take_warm(
        &self,
        run: &str,
        capabilities: &Capabilities,
        drive: DriveOptions,
    ) -> Option<WarmRun> {
        let mut warm = lock(&self.commons.warm);
        let place = warm.iter().position(|it| it.key.0 == self.scope && it.key.1 == run)?;
        warm.remove(place).filter(|_| is_plain(capabilities, drive.trace))
    }
}

impl Driver {
    /// The driver is being dropped, and has no run after this.
    pub(in crate::run) fn keep_warm(&mut self) {
        let Some(committer) = self.committer.as_ref().filter(|it| it.is_at_rest()) else { return };
        let (machine, shared) = (self.session.machine(), &self.handle.0);
        let is_untouched = machine.only_waits_for(self.session.under_way())
            && !(self.is_storing() || self.session.has_arrived() || !self.pending.is_empty())
            && !(shared.is_suspended() || shared.is_cancelled());
        let room = self.memory_limit() / PART_OF_MEMORY;
        let is_worth_it = self.session.under_way() >= LEAST_UNDER_WAY && machine.size() <= room;
        if !is_worth_it
            || !is_untouched
            || !is_plain(&self.capabilities, self.observer.recorder.is_some())
        {
            return;
        }
        let Some(open) = shared.take_open() else { return };
        let key = (committer.link.scope.clone(), machine.setup().run_id.clone());
        let setup = Setup { items: Default::default(), ..machine.setup().clone() };
        let blank =
            Session::new(Start::new(machine.flow().clone(), setup, machine.now()), None, None);
        let session = std::mem::replace(&mut self.session, blank);

        let mut warm = lock(&committer.link.commons.warm);
        warm.retain(|other| other.key != key);
        warm.push_back(WarmRun { key, session, open });
        let size = |warm: &WarmRuns| warm.iter().map(|it| it.session.machine().size()).sum::<u64>();
        while warm.len() > MOST_RUNS || size(&warm) > room {
            warm.pop_front();
        }
    }
}
