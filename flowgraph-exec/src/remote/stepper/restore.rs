//! From a handover to a stepper, and back.

use super::Stepper;
use crate::JournalError;
use crate::journal::{Issued, Ledger, Replay, Seen, decode};
use crate::machine::{Command, Input, Machine, Message};
use crate::remote::Handover;
use crate::remote::mirror::Mirror;
use flowgraph::Value;
use std::collections::BTreeMap;

impl Stepper {
    /// Replays a run's journal, and stands where that ends.
    pub fn new(run: &Handover) -> Result<Self, JournalError> {
        let (records, chain) = decode(&run.records, run.records.len() as u64)?;
        #[cfg(feature = "mock")]
        let mut player = crate::mock::Mocks::unpack(&run.mocks).map(|mocks| mocks.player(run.at));
        #[cfg(not(feature = "mock"))]
        let player = None::<()>;
        if player.is_none() && (records[0]["mocked"] == true || !run.mocks.is_null()) {
            return Err(JournalError::Diverged {
                record: 0,
                fault: "its mocks are missing".into(),
            });
        }
        let (mut has_claims, mut answers) = (false, BTreeMap::new());
        let watcher = &mut |_machine: &Machine, seen: Seen<'_>| {
            #[cfg(feature = "mock")]
            player.iter_mut().for_each(|player| player.skip(_machine, &seen));
            let Seen::Settled(issued, Some(input)) = seen else { return };
            has_claims |= issued.command.claim().is_some();
            if let (Some((_, id)), Input::Answered(_, answer)) = (issued.command.awaits(), input) {
                answers.insert(id.into(), answer.clone());
            }
        };
        let replay = Replay::run(&records, |_| {}, watcher)?.whole()?;
        #[cfg(feature = "mock")]
        player.iter_mut().for_each(|player| player.now = player.now.max(replay.machine.now()));
        let mut stepper = Self {
            ledger: Ledger::reopen(chain, &records[0]),
            records: run.records.clone(),
            mirror: Mirror::from_value(&run.mirror),
            memo: replay.memo,
            started: replay.started,
            now: if run.mocks.is_null() { run.at } else { Default::default() },
            machine: replay.machine,
            agenda: Default::default(),
            live: Default::default(),
            requests: Default::default(),
            answers,
            events: run.events.iter().cloned().collect(),
            arrived: Default::default(),
            recalled: Default::default(),
            numbered: 0,
            calls: Default::default(),
            chores: Default::default(),
            chore: None,
            busy: true,
            cancelled: run.cancel,
            has_claims,
            ended: false,
            mocks: run.mocks.clone(),
            #[cfg(feature = "mock")]
            player,
        };
        let letters = run.letters.iter();
        let letters = letters.filter_map(|(number, it)| Message::from_value(it, Some(*number)));
        let letters = letters.chain(run.early.iter().cloned());
        match replay.end {
            Some(end) if end.status.is_final() || !run.resumed => {
                stepper.machine.impose(end);
                stepper.ended = true;
                return Ok(stepper);
            }
            Some(_) => {
                letters.for_each(|message| stepper.feed(Input::Message(message), None));
                stepper.feed(Input::Resumed, None);
            }
            None => stepper.arrived.extend(letters.map(Input::Message)),
        }
        replay.open.into_values().for_each(|issued| stepper.take_over(issued, run.resumed));
        Ok(stepper)
    }

    fn take_over(&mut self, Issued { command, recorded, .. }: Issued, resumed: bool) {
        match &command {
            Command::Call(ticket, attempt) if resumed => {
                self.ledger.expect(&command);
                self.arrived
                    .push_back(Input::Interrupted(*ticket, recorded && !attempt.repeatable));
            }
            _ if !recorded => self.issue(command),
            _ => {
                if let (Command::Ask(_, open), true) = (&command, resumed) {
                    self.ledger.commit.opened.push((open.request.clone(), open.form()));
                }
                self.ledger.expect(&command);
                self.carry_out(command);
            }
        }
    }

    /// Whether [`Self::handover`] would lose nothing: no task is out, and it has been advanced.
    pub fn can_hand_over(&self) -> bool {
        !self.ended
            && !self.is_unsettled()
            && !self.calls.any_out()
            && self.chore.is_none()
            && self.chores.is_empty()
    }

    /// The run for another stepper to go on with, with its open requests and its unread messages
    /// and events. This one must then be dropped.
    pub fn handover(&self) -> Handover {
        Handover {
            run: self.machine.setup().run_id.clone(),
            records: self.records.clone(),
            at: if self.mocks.is_null() { self.now } else { self.time() },
            mirror: self.mirror.as_ref().map_or(Value::Null, |mirror| mirror.to_object().into()),
            events: self.events.iter().cloned().collect(),
            mocks: self.mocks.clone(),
            ..Handover::default()
        }
    }
}
