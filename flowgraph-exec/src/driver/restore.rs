//! From a journal to a driver that goes on where the last one stopped.

use super::observer::Observer;
use super::{Capabilities, Driver, Durable};
use crate::journal::{JournalError, Replay, Seen};
use crate::machine::{Attempt, Command, Input, Machine};
use crate::options::DriveOptions;
use crate::{Event, StoredRunError};
use flowgraph::capability::CallContext;
use flowgraph::{Timestamp, Value};
use flowgraph_store::{Inbox, StoreError};
use std::collections::HashSet;
use std::sync::Arc;

/// Builds the trace of a replay. It lists only the calls that the journal shows to have gone out.
pub(crate) fn tracer(records: &[Value]) -> impl Fn(&Machine, &Seen<'_>) -> Option<Event> {
    let real = records.iter().filter(|record| {
        (record["type"] == "sent" || record["type"] == "result") && record["reused"].is_null()
    });
    let real: HashSet<_> = real
        .filter_map(|record| record["address"].as_str().zip(record["attempt"].as_u64()))
        .collect();
    let started = Timestamp::from_micros(
        records.first().and_then(|start| start["at"].as_i64()).unwrap_or_default(),
    );
    move |machine, seen| match seen {
        Seen::Command(Command::Notify(event)) => Some(event.clone()),
        Seen::Command(Command::Call(_, attempt))
            if real.contains(&(&*attempt.address, attempt.number as u64)) =>
        {
            Some(Event::CallStarted(
                attempt.record(&machine.setup().run_id, machine.now().since(started)),
            ))
        }
        _ => None,
    }
}

impl Driver {
    pub(crate) fn restore(
        records: &[Value],
        capabilities: Arc<Capabilities>,
        drive: DriveOptions,
        (durable, mut inbox): (Durable, Inbox),
    ) -> Result<Self, JournalError> {
        let (mut recorder, trace, mut claims) =
            (Observer::recorder(drive), tracer(records), Vec::new());
        #[cfg(feature = "mock")]
        let mut player =
            capabilities.mocks.as_ref().map(|mocks| Box::new(mocks.player(capabilities.now())));
        let watcher = &mut |machine: &Machine, seen: Seen<'_>| {
            if let Some((recorder, event)) =
                recorder.as_mut().and_then(|recorder| Some((recorder, trace(machine, &seen)?)))
            {
                recorder.observe(&event);
            }
            #[cfg(feature = "mock")]
            player.iter_mut().for_each(|player| player.skip(machine, &seen));
            let Seen::Settled(issued, Some(input)) = seen else { return };
            if let (Some(claim), Input::Finished(_, Ok(granted))) = (issued.command.claim(), input)
            {
                claims.push((claim.clone(), granted.clone()));
            }
        };

        let mut replay = Replay::run(
            records,
            |machine| {
                if drive.trace {
                    machine.watch()
                }
            },
            watcher,
        )?;
        let end = replay.end.take();
        let reopens = end.as_ref().is_some_and(|end| !end.status.is_final());
        let mut driver =
            Driver::new(replay.machine, replay.started, capabilities, drive, Some(durable));
        (driver.observer.recorder, driver.memo, driver.has_claims) =
            (recorder, replay.memo, !claims.is_empty());
        #[cfg(feature = "mock")]
        if let Some(mut player) = player {
            player.now = player.now.max(driver.machine.now());
            driver.player = Some(player);
        }
        if let Some(end) = end.filter(|_| !reopens) {
            driver.machine.impose(end);
            driver.has_claims = false;
            driver.durable.iter_mut().for_each(|durable| durable.ended = true);
            return Ok(driver);
        }
        if reopens {
            for message in super::durable::messages(&std::mem::take(&mut inbox.letters)) {
                driver.record(driver.now(), Input::Message(message), None);
            }
            driver.record(driver.now(), Input::Resumed, None);
        }
        driver.claims = claims;
        driver.backlog =
            replay.open.into_values().map(|issued| (issued.command, issued.recorded)).collect();
        driver.inbox = Some(inbox);
        Ok(driver)
    }

    pub(crate) fn machine(&self) -> &Machine {
        &self.machine
    }

    /// Claims the run's dedup keys again, since a run that fails or is cancelled gives them back.
    pub(crate) async fn claim_again(&mut self) -> Result<(), StoredRunError> {
        let real = self.virtual_now().is_none();
        let claims = std::mem::take(&mut self.claims).into_iter().filter(|_| real);
        let claims =
            claims.map(|(claim, granted)| (self.machine.context_of(&claim), claim, granted));
        claim_again(&self.capabilities.clone(), claims.collect()).await
    }

    /// Takes up the commands that the last driver left open. Each call starts over, so that its
    /// timeout does too.
    pub(super) fn take_over(&mut self) {
        for (command, recorded) in std::mem::take(&mut self.backlog) {
            if !recorded && !matches!(command, Command::Call(..)) {
                self.issue(command);
                continue;
            }
            let Some(ledger) = self.durable.as_mut().map(|durable| &mut durable.ledger) else {
                return;
            };
            ledger.expect(&command);
            match &command {
                Command::Call(ticket, attempt) => self
                    .arrived
                    .push_back(Input::Interrupted(*ticket, recorded && !attempt.repeatable)),
                Command::Ask(_, open) => {
                    // The store closed it if the run has ended since.
                    ledger.commit.opened.push((open.request.clone(), open.form()));
                    self.hold(command).into_iter().for_each(|command| self.carry_out(command));
                }
                _ => {}
            }
        }
    }
}

/// Repeats claims, each with what it was granted, and fails if any is granted less.
pub(super) async fn claim_again(
    capabilities: &Capabilities,
    claims: Vec<(CallContext, Attempt, Value)>,
) -> Result<(), StoredRunError> {
    for (context, claim, granted) in claims {
        let again =
            capabilities.perform(claim.call, &context).await.map_err(StoreError::backend)?;
        let mut pairs = granted.elements().iter().zip(again.elements());
        if pairs.any(|(was, is)| *was == true && *is != true) {
            if let Some(claims) = &capabilities.claims {
                claims.release(context.run_id()).await.map_err(StoreError::backend)?;
            }
            return Err(StoredRunError::KeysTaken(claim.node.to_string()));
        }
    }
    Ok(())
}
