//! From a journal to a driver that goes on where the last one stopped.

use super::{Committer, Driver};
use crate::calls::Capabilities;
use crate::options::DriveOptions;
use crate::run::observer::Observer;
use crate::store::messages;
use flowgraph::{Array, Failure};
use flowgraph_machine::machine::{End, EventRoom, Machine};
use flowgraph_machine::report::{Event, Outcome};
use flowgraph_session::journal::{Journal, JournalError, Seen, Tracer};
use flowgraph_session::session::{Claim, Restored, Session, Upgrade};
use flowgraph_store::Inbox;
use std::sync::Arc;

impl Driver {
    /// For a run that has ended, and only gives this outcome again.
    pub(crate) fn ended(
        journal: &Journal,
        outcome: Outcome,
        capabilities: Arc<Capabilities>,
    ) -> Result<Self, JournalError> {
        let mut start = journal.start()?;
        start.setup.items = Array::new();
        let mut session = Session::new(start, None, None);
        session.impose(End { status: outcome.status(), output: Array::new(), error: None });
        let mut driver = Self::new(session, capabilities, DriveOptions::default(), None);
        driver.observer = Observer::following(DriveOptions::default());
        driver.known_outcome = Some(outcome.into());
        Ok(driver)
    }

    /// The dedup keys that the run must claim again before it goes on.
    pub(crate) fn claims(&self) -> Vec<Claim> {
        self.session.claims()
    }

    pub(crate) async fn restore(
        journal: &Journal,
        capabilities: Arc<Capabilities>,
        drive: DriveOptions,
        mut committer: Committer,
        mut inbox: Inbox,
    ) -> Result<Self, JournalError> {
        let mut tracing =
            Observer::recorder(drive).map(|recorder| (recorder, Tracer::new(journal)));
        let mut room = EventRoom::default();
        let watcher = &mut |machine: &Machine, seen: Seen<'_>| {
            if let Some((recorder, tracer)) = &mut tracing
                && let Some(event) = tracer.event(machine, &seen)
                && room.admits(&event, &machine.flow().tables().limits)
            {
                recorder.observe(&event);
            }
        };
        let upgrade = Upgrade::to_current(journal, capabilities.now());
        let Restored { session, end, open, .. } = Session::restore_in_turns(
            journal,
            upgrade,
            capabilities.simulation(),
            drive.trace,
            watcher,
        )
        .await?;
        if end.as_ref().is_some_and(|end| end.status.is_final()) {
            committer.set_ended();
        }
        let mut driver = Self::new(session, capabilities, drive, Some(committer));
        if room.is_full() {
            let message =
                "the trace is larger than the `run_size` limit; resume the run without one";
            driver.give_up(&Failure::new("memory_limit", message));
            return Ok(driver);
        }
        driver.observer.recorder = tracing.map(|(recorder, _)| recorder);
        match end {
            Some(end) if end.status.is_final() => {
                driver.session.impose(end);
                return Ok(driver);
            }
            Some(_) => {
                // A run that was ended without a replay has nothing to retry, and gets them as usual.
                let retries = driver.machine().end().is_some();
                let letters = if retries { std::mem::take(&mut inbox.letters) } else { Vec::new() };
                driver.session.reopen(driver.now(), messages(&letters));
            }
            // A journal alone may have been copied from another store. A snapshot is this one's.
            None if journal.has_snapshot() => driver.session.trust_stored_requests(),
            None => {}
        }
        driver.left_open = open;
        driver.inbox = Some(inbox);
        Ok(driver)
    }

    /// Takes up the commands that the last driver left open. Each call starts over, so that its
    /// timeout does too.
    pub(super) fn take_over(&mut self) {
        if self.inbox.as_ref().is_some_and(|inbox| inbox.cancel) {
            self.handle.cancel();
        }
        self.heed_suspension();
        if std::mem::take(&mut self.has_unannounced_requests) && self.handle.0.is_watched() {
            for request in self.handle.waiting() {
                self.handle.0.publish(&Event::Waiting(request));
            }
        }
        for issued in std::mem::take(&mut self.left_open) {
            if let Some(command) = self.session.take_over(issued, true) {
                self.start_once_stored(command);
            }
        }
    }
}
