//! From a journal to a session that goes on where the last one stopped.

use super::{Session, Simulation, Upgrade};
use crate::journal::{
    Issued, Journal, JournalError, JournalWriter, Replay, Seen, SwitchPoint, Watcher, at_once,
};
use flowgraph::capability::CallContext;
use flowgraph::node::Semantics;
use flowgraph::{Timestamp, Value};
use flowgraph_machine::machine::{Attempt, Command, End, Input, Machine, Message};

/// A session after the replay of its journal. The driver then does one of two things. It
/// [imposes](Session::impose) the stored end; or it [reopens](Session::reopen) a run that had ended,
/// and [takes over](Session::take_over) each open command.
pub struct Restored<Work> {
    /// The session.
    pub session: Session<Work>,
    /// How the run had ended, if it had.
    pub end: Option<End>,
    /// The commands that have had no input, in the order of their issue.
    pub open: Vec<Issued>,
    /// Set if the run has ended for good, and only a part of its journal could be replayed.
    pub diverged: Option<JournalError>,
}

/// A claim of dedup keys. A run that fails or is cancelled gives them back, so a resume repeats it.
pub struct Claim {
    /// The call.
    pub attempt: Attempt,
    /// What the capability was told.
    pub context: CallContext,
    /// By key, whether the run got it.
    pub granted: Value,
}

impl Claim {
    fn all(machine: &Machine, granted: &[(Attempt, Value)]) -> Vec<Self> {
        let claim = |(attempt, granted): &(Attempt, Value)| Self {
            context: machine.context_of(attempt),
            attempt: attempt.clone(),
            granted: granted.clone(),
        };
        granted.iter().map(claim).collect()
    }
}

impl Replay {
    /// The dedup keys that the run has claimed so far.
    pub fn claims(&self) -> Vec<Claim> {
        Claim::all(&self.machine, &self.claims.granted)
    }
}

impl<Work> Session<Work> {
    /// Replays a journal, and upgrades a run that has not ended for good. With `watched`, the
    /// watcher also sees the run's events.
    pub fn restore(
        journal: &Journal,
        upgrade: Upgrade,
        simulation: Option<Simulation>,
        watched: bool,
        watcher: Watcher<'_>,
    ) -> Result<Restored<Work>, JournalError> {
        let replay = Replay::shortest(journal)?;
        at_once(Self::restore_in_turns(replay, journal, upgrade, simulation, watched, watcher))
    }

    /// The same, with pauses in which other tasks have the thread. It goes on from the
    /// [shortest](Replay::shortest) replay, which may be lazy.
    pub async fn restore_in_turns(
        (mut replay, from): (Replay, usize),
        journal: &Journal,
        upgrade: Upgrade,
        mut simulation: Option<Simulation>,
        watched: bool,
        watcher: Watcher<'_>,
    ) -> Result<Restored<Work>, JournalError> {
        if let Some(simulation) = &mut simulation {
            replay.machine.drop_jitter();
            if journal.header().semantics < Semantics::CURRENT {
                simulation.simulator.keep_old_rules();
            }
        }
        let own_watcher = &mut |machine: &Machine, seen: Seen<'_>| {
            if let Some(simulation) = &mut simulation {
                simulation.skip(machine, &seen);
            }
            watcher(machine, seen);
        };
        if watched {
            replay.machine.watch();
        }
        replay.skips_last_work =
            upgrade.semantics > journal.semantics() && Replay::ends_before_work(journal).await?;
        replay.feed_records(journal.records(), from, own_watcher).await?;
        let mut early_switch = None;
        if replay.skips_last_work {
            let switch = replay.reuse.switch_to(upgrade.semantics, SwitchPoint::BeforeWork);
            // The work goes on at the time of its input.
            replay.machine.switch(
                replay.machine.now(),
                switch.semantics,
                switch.asks_before_writes,
            );
            early_switch = Some(switch);
        }
        replay.finish_work(own_watcher).await;

        // The store has closed the requests of a run that has ended, so each must be taken over.
        if replay.end.is_some() {
            replay.wake_all();
        }

        let Replay {
            machine, end, reuse, open, dormant, archive, issued, diverged, claims, ..
        } = replay;
        if let Some(simulation) = &mut simulation {
            simulation.now = simulation.now.max(machine.now());
            simulation.is_resumed = true;
        }
        let has_claims = claims.is_any_settled;
        let mut writer = JournalWriter::after(journal);
        writer.claims = claims;
        writer.issued = issued;
        let mut session = Self::of(machine, Some(writer), simulation, reuse);
        session.dormant = (dormant.count() > 0).then(|| Box::new(dormant));
        session.note_replay(archive);
        let voided = session.machine.take_voided_writes();
        if !end.as_ref().is_some_and(|it| it.status.is_final()) {
            session.has_claims = has_claims;
            session.due_zones = upgrade.zones;
            if let Some(switch) = early_switch {
                session.record_switch(switch, upgrade.at);
            }
            session.record_findings();
            session.record_missing_voids(journal, voided);
            session.record_missing_notes(journal);
            session.switch_to(upgrade.semantics, upgrade.at);
        }
        if end.as_ref().is_some_and(|it| it.status.is_final()) {
            session.machine.forgo_undo();
            session.machine.take_undo_notes(false);
        }
        let open: Vec<_> = open.into_values().collect();
        session.note_unsent(&open);
        Ok(Restored { session, end, open, diverged })
    }

    /// The replay may have gone further than the last driver had recorded.
    fn record_missing_voids(&mut self, journal: &Journal, voided: Vec<usize>) {
        let Some(writer) = &mut self.journal else { return };
        let recorded = journal.voided_writes();
        for write in voided.into_iter().filter(|write| !recorded.contains(write)) {
            writer.void_write(self.machine.now(), write);
        }
    }

    /// The dedup keys that the run has claimed, if it has a journal.
    pub fn claims(&self) -> Vec<Claim> {
        let granted = self.journal.as_ref().map(|journal| journal.claims.granted.as_slice());
        Claim::all(&self.machine, granted.unwrap_or_default())
    }

    /// Goes on with a run that had failed or was cancelled. The messages that it got meanwhile come
    /// first, so that the retry has them.
    pub fn reopen(&mut self, now: Timestamp, messages: impl IntoIterator<Item = Message>) {
        // Only an end that was recorded without a replay has left the machine as it was.
        if self.machine.end().is_none() {
            let now = self.simulated_now().unwrap_or(now);
            self.journal.iter_mut().for_each(|journal| journal.continued(now));
            self.machine.restart_deadline(now);
            return self.arrived.extend(messages.into_iter().map(Input::Message));
        }
        for message in messages {
            self.feed(now, Input::Message(message));
        }
        self.feed(now, Input::Resumed);
    }

    /// Says that the store has the open requests as open, so that a take-over need not write them.
    pub fn trust_stored_requests(&mut self) {
        self.has_stored_requests = true;
    }

    /// Takes up a command that the last session left open, and gives it back if it is to be
    /// [started](Self::start). If the run `was_stopped`, a call may have gone out: the machine is
    /// told so, and never sends a recorded write again unless that is safe.
    pub fn take_over(&mut self, issued: Issued, was_stopped: bool) -> Option<Command> {
        let Issued { command, recorded, number, .. } = issued;
        let (ticket, _) = command.awaits()?;
        let to_start = self.take_over_command(command, recorded, was_stopped);
        self.journal.as_mut()?.renumber(ticket, number);
        to_start
    }

    fn take_over_command(
        &mut self,
        command: Command,
        recorded: bool,
        was_stopped: bool,
    ) -> Option<Command> {
        let is_interrupted = was_stopped && matches!(command, Command::Call(..));
        if !recorded && !is_interrupted {
            return self.issue(command);
        }
        let journal = self.journal.as_mut()?;
        journal.expect(&command, recorded);
        match &command {
            Command::Call(ticket, attempt) if was_stopped => {
                self.arrive(Input::Interrupted(*ticket, recorded && !attempt.repeatable));
                return None;
            }
            // The store closed it if the run has ended since.
            Command::Ask(_, open) if was_stopped && !self.has_stored_requests => {
                journal.open_in_store(open)
            }
            _ => {}
        }
        Some(command)
    }
}
