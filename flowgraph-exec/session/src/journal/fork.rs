//! Reading from a journal what a fork of its run may reuse.

use super::footprint::Footprint;
use super::reuse::{ReuseEntry, ReusedOutcome, key_of};
use super::undo::drop_undone;
use super::{Issued, Journal, JournalError, Replay, Seen};
use flowgraph::node::Semantics;
use flowgraph::{Failure, Text, Timestamp};
use flowgraph_machine::machine::{Attempt, Command, Input, KeysByNode, Machine, OpenRequest};
use flowgraph_machine::machine::{call_of_outcome_request, completion_reply};
use flowgraph_machine::report::Status;
use std::collections::HashMap;

/// A stored run, as a fork of it needs it.
pub struct ForkSource {
    /// The run, replayed to its last record. It has kept what `now` was to each binding.
    pub machine: Machine,
    /// What the fork may reuse.
    pub reusable: Vec<ReuseEntry>,
    /// The dedup keys whose items it has written, and that it therefore does not give back.
    pub kept_keys: KeysByNode,
}

impl ForkSource {
    /// Replays the journal. A run that has not ended `is_replaced` if the fork is going to cancel it.
    pub async fn of(journal: &Journal, is_replaced: bool) -> Result<Self, JournalError> {
        let mut entries = Entries::default();
        let watcher = &mut |machine: &Machine, seen: Seen<'_>| match seen {
            Seen::Command(command @ Command::Call(_, attempt)) => {
                let footprint = Footprint::of(command, machine);
                entries.footprints.extend(footprint.map(|it| (attempt.address.clone(), it)));
            }
            Seen::Settled(issued, input) => entries.add(issued, input, machine.now()),
            _ => {}
        };
        let replay = Replay::run(journal, Machine::keep_times, watcher).await?.whole()?;
        for issued in replay.open() {
            entries.add(issued, None, replay.machine.now());
        }
        // A run that did not complete has given its dedup keys back, and a rejection that ended it
        // would end the fork too.
        let status = replay.end.as_ref().map(|end| end.status);
        let still_holds =
            |entry: &ReuseEntry| match status.or(is_replaced.then_some(Status::Cancelled)) {
                None | Some(Status::Completed) => true,
                Some(Status::Rejected) => !entry.is_claim && entry.approves() != Some(false),
                Some(_) => !entry.is_claim,
            };
        let mut own = entries.all.into_iter().flatten().collect();
        drop_undone(&mut own, &replay.machine);
        let all = own.into_iter().chain(replay.reuse.still_current().cloned());
        let reusable = all.filter(still_holds).collect();
        let kept_keys = replay.machine.keys_for_fork(&replay.unsent());
        Ok(Self { machine: replay.machine, reusable, kept_keys })
    }
}

/// The entries of a run, as its replay builds them. One that no longer holds is `None`.
#[derive(Default)]
struct Entries {
    all: Vec<Option<ReuseEntry>>,
    /// By address: the place of an attempt that is in doubt.
    doubts: HashMap<Text, usize>,
    /// By address: the approval of a call, and its place. A call that has failed has used it up.
    approvals: HashMap<Text, (usize, ReuseEntry)>,
    /// By address: what each call does.
    footprints: HashMap<Text, Footprint>,
    /// By address: the entry that a write which has failed gets if a person stands in for it.
    failed: HashMap<Text, ReuseEntry>,
    /// By address: an attempt that has no result, and that a completion may give one.
    uncompleted: HashMap<Text, Issued>,
}

impl Entries {
    /// Takes the reply in a completion as that of its call.
    fn complete(&mut self, request: &str, input: Option<&Input>, at: Timestamp) -> Option<()> {
        let Input::Answered(ticket, answer) = input? else { return None };
        let (address, reply) = (call_of_outcome_request(request)?, completion_reply(answer)?);
        let call = self.uncompleted.remove(address)?;
        if let Some(place) = self.doubts.remove(address) {
            self.all[place] = None;
        }
        self.add(&call, Some(&Input::Finished(*ticket, reply)), at);
        Some(())
    }

    fn add(&mut self, issued: &Issued, input: Option<&Input>, at: Timestamp) {
        let id = issued.command.awaits().map_or("", |(_, id)| id);
        if self.complete(id, input, at).is_some() {
            return;
        }
        if matches!(input, Some(Input::Finished(_, Err(_)) | Input::Interrupted(..))) {
            self.uncompleted.insert(id.into(), issued.clone());
        }
        // A result that a person supplied, or a later attempt, settles the doubt about a call.
        if let Some(address) = call_of_outcome_request(id)
            && let Some(Input::Answered(_, answer)) = input
            && let Some(result) = answer.as_object().get("value")
            && let Some(place) = self.doubts.remove(address)
            && let Some(entry) = &mut self.all[place]
        {
            entry.outcome = ReusedOutcome::Value(result.clone());
        }
        // That person may have made a parked write by hand. Their value is an item, and no result.
        if let Some((address, _)) = id.split_once("~retry")
            && matches!(input, Some(Input::Answered(_, answer)) if answer.as_object().contains_key("value"))
        {
            self.all.extend(self.failed.remove(address).map(Some));
        }
        let footprint = self.footprints.get(id).cloned();
        let outcome = outcome_of(issued, input, at);
        self.failed.remove(id);
        if outcome.is_none() && matches!(footprint, Some(Footprint::Write(_))) {
            let doubt = entry_for(issued, ReusedOutcome::Doubtful, footprint.clone(), at);
            self.failed.extend(doubt.map(|doubt| (id.into(), doubt)));
        }
        let entry = outcome.and_then(|outcome| entry_for(issued, outcome, footprint, at));
        if let (Some((place, approval)), Some(_)) = (self.approvals.get(id), input) {
            self.all[*place] = entry.is_some().then(|| approval.clone());
        }
        let Some(entry) = entry else { return };
        if let Command::Ask(_, OpenRequest { call: Some(_), .. }) = &issued.command
            && let Some((address, _)) = id.split_once('~')
        {
            self.approvals.insert(address.into(), (self.all.len(), entry.clone()));
        }
        if let Some(place) = self.doubts.remove(id) {
            self.all[place] = None;
        }
        if matches!(entry.outcome, ReusedOutcome::Doubtful) {
            self.doubts.insert(id.into(), self.all.len());
        }
        self.all.push(Some(entry));
    }
}

/// What became of a command, if that is worth reusing. A call that failed is made anew,
/// unless it may have taken effect.
fn outcome_of(issued: &Issued, input: Option<&Input>, at: Timestamp) -> Option<ReusedOutcome> {
    Some(match (&issued.command, input) {
        (Command::Call(_, attempt), Some(Input::Finished(_, Ok(value))))
            if attempt.call.judge(value.clone(), at, Semantics::CURRENT).is_ok() =>
        {
            ReusedOutcome::Value(value.clone())
        }
        (Command::Call(_, attempt), _) if is_doubtful(issued, attempt, input) => {
            ReusedOutcome::Doubtful
        }
        // No person was asked.
        (Command::Ask(_, open), _) if open.is_precaution && !issued.recorded => return None,
        (Command::Ask(_, open), Some(Input::Answered(_, answer)))
            if open.call.is_none() || answer.as_object()["approve"] == true =>
        {
            ReusedOutcome::Answer(answer.clone())
        }
        (Command::Timer(..), Some(Input::Fired(_))) => ReusedOutcome::Fired,
        _ => return None,
    })
}

fn entry_for(
    issued: &Issued,
    outcome: ReusedOutcome,
    footprint: Option<Footprint>,
    at: Timestamp,
) -> Option<ReuseEntry> {
    Some(ReuseEntry {
        key: key_of(&issued.command, Semantics::CURRENT)?,
        id: issued.command.awaits()?.1.into(),
        at,
        outcome,
        is_claim: issued.command.claim().is_some(),
        footprint,
    })
}

fn is_doubtful(call: &Issued, attempt: &Attempt, input: Option<&Input>) -> bool {
    match input {
        Some(Input::Finished(_, reply)) => {
            let judged = reply
                .clone()
                .and_then(|result| attempt.call.judge(result, call.at, Semantics::CURRENT));
            let is_in_doubt = |failure: Failure| {
                failure.is_doubtful()
                    || !attempt.repeatable && attempt.call.met_server_error(&failure)
            };
            call.recorded && judged.is_err_and(is_in_doubt)
        }
        Some(Input::Interrupted(_, doubtful)) => *doubtful || call.recorded,
        Some(_) => false,
        None => call.recorded,
    }
}
