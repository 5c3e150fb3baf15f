//! From a journal to a driver that goes on where the last one stopped.

use super::{Committer, Driver};
use crate::calls::Capabilities;
use crate::options::DriveOptions;
use crate::run::observer::Observer;
use crate::store::messages;
use flowgraph::{Array, Failure};
use flowgraph_machine::machine::{Command, End, EventRoom, Machine};
use flowgraph_machine::report::{Event, Outcome};
use flowgraph_session::journal::{Issued, Journal, JournalError, Replay, Seen, Tracer};
use flowgraph_session::session::{Claim, Restored, Session, Upgrade};
use flowgraph_store::{Inbox, RunStatus};
use std::sync::Arc;

/// What a driver has from its replay, until it takes the run over.
pub(super) struct Replayed {
    /// The commands that the last driver left open, but for the dormant requests.
    open: Vec<Issued>,
    size_of_trace: u64,
}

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
        let (mut replay, from) = Replay::shortest_lazily(journal)?;
        // An approver is asked each request anew.
        if capabilities.approver.is_some() {
            replay.wake_all();
        }
        let earlier = drive.trace.then(|| replay.take_trace());
        let mut room = EventRoom::after(earlier.as_ref().map_or(0, |it| it.size));
        let mut tracing = earlier.map(|it| (Box::new(it.recorder), Tracer::new(journal)));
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
            (replay, from),
            journal,
            upgrade,
            capabilities.simulation(),
            drive.trace,
            watcher,
        )
        .await?;
        // What the events share with those in the snapshot has been counted twice.
        if room.is_full() && journal.has_snapshot() {
            return Err(JournalError::unusable_snapshot());
        }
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
        driver.replayed = Some(Box::new(Replayed { open, size_of_trace: room.taken() }));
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
        let replayed = self.replayed.take();
        if let Some(dormant) = self.session.dormant_requests().filter(|_| replayed.is_some()) {
            self.handle.0.set_open(dormant.clone());
            self.has_unannounced_requests = true;
        }
        if std::mem::take(&mut self.has_unannounced_requests) && self.handle.0.is_watched() {
            for request in self.handle.waiting() {
                self.handle.0.publish(&Event::Waiting(request));
            }
        }
        let Some(replayed) = replayed else { return };
        for issued in replayed.open {
            if let Some(command) = self.session.take_over(issued, true) {
                if let Command::Ask(ticket, open) = &command {
                    self.note_for_layers(*ticket, open);
                }
                self.start_once_stored(command);
            }
        }
        let trace = self.observer.recorder.as_deref().map(|it| (it, replayed.size_of_trace));
        if !self.is_calling_store()
            && let Some(snapshot) = self.session.snapshot_after_replay(trace)
        {
            self.commit_with(RunStatus::Running, Some(snapshot));
        }
    }
}
