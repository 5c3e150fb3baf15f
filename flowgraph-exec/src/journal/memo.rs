//! What a fork may reuse of the run that it came from.

use super::frame::fingerprint;
use super::ledger::hash_of;
use super::replay::Issued;
use super::start::time_of;
use crate::machine::{Command, Input, OpenRequest, Ticket};
use flowgraph::capability::{Answer, RequestKind};
use flowgraph::{Object, Text, Timestamp, Value, object};
use std::collections::BTreeSet;

/// Each entry is `{key, id, node, at}` and one of `value`, `answer`, `fired` and `doubtful`. A key
/// stands for what was asked for, so only the same request finds it.
#[derive(Default)]
pub(crate) struct Memo {
    entries: Vec<Value>,
    unused: foldhash::HashMap<Text, BTreeSet<usize>>,
}

/// An input that comes from the memo.
pub(crate) struct Recalled {
    pub(crate) input: Input,
    pub(crate) entry: Option<usize>,
    /// When the other run had it.
    pub(crate) then: Timestamp,
}

impl Recalled {
    /// Sorts as the other run had its inputs.
    pub(crate) fn order(&self) -> (Timestamp, Option<usize>, Option<Ticket>) {
        (self.then, self.entry, self.input.ticket())
    }
}

fn key_of(command: &Command) -> Option<Text> {
    Some(match command {
        Command::Call(_, attempt) => hash_of(&attempt.call),
        Command::Ask(_, OpenRequest { call: Some(call), .. }) => {
            format!("allow {}", hash_of(call)).into()
        }
        Command::Ask(_, OpenRequest { request, .. })
            if matches!(
                request.kind(),
                RequestKind::Approval | RequestKind::Event | RequestKind::Question
            ) =>
        {
            fingerprint(
                request.node(),
                &vec![request.message().into(), request.subject().clone()].into(),
            )
        }
        Command::Timer(_, timer) if timer.id.ends_with("~sleep") => timer.id.clone(),
        _ => return None,
    })
}

impl Memo {
    pub(crate) fn from_value(entries: &Value) -> Self {
        let mut memo = Self::default();
        entries.elements().iter().cloned().for_each(|entry| memo.add(entry));
        memo
    }

    fn add(&mut self, entry: Value) {
        self.unused
            .entry(entry["key"].as_text().cloned().unwrap_or_default())
            .or_default()
            .insert(self.entries.len());
        self.entries.push(entry);
    }

    /// The entries that have not been used, in order.
    pub(crate) fn unused(&self) -> impl Iterator<Item = &Value> {
        let all: BTreeSet<_> = self.unused.values().flatten().copied().collect();
        all.into_iter().map(|index| &self.entries[index])
    }

    pub(super) fn spend(&mut self, entry: Option<u64>) {
        let Some(index) = entry.and_then(|index| usize::try_from(index).ok()) else { return };
        let key = self.entries.get(index).and_then(|entry| entry["key"].as_str());
        key.and_then(|key| self.unused.get_mut(key))
            .into_iter()
            .for_each(|unused| _ = unused.remove(&index));
    }

    /// The entry for a command of the other run, if what became of it is worth reusing. A call that
    /// failed is made anew, unless it may have taken effect.
    pub(crate) fn entry(issued: &Issued, input: Option<&Input>, at: Timestamp) -> Option<Object> {
        let (node, (key, value)) = match (&issued.command, input) {
            (Command::Call(_, attempt), _) => (
                &*attempt.node,
                match input {
                    Some(Input::Finished(_, Ok(value)))
                        if attempt.call.judge(value.clone(), at).is_ok() =>
                    {
                        ("value", value.clone())
                    }
                    Some(Input::Finished(_, Err(failure)))
                        if failure.is_doubtful() && issued.recorded =>
                    {
                        ("doubtful", true.into())
                    }
                    Some(Input::Interrupted(_, doubtful)) if *doubtful || issued.recorded => {
                        ("doubtful", true.into())
                    }
                    None if issued.recorded => ("doubtful", true.into()),
                    _ => return None,
                },
            ),
            (Command::Ask(_, open), Some(Input::Answered(_, answer)))
                if open.call.is_none() || answer.as_object()["approve"] == true =>
            {
                (open.request.node(), ("answer", answer.clone().into()))
            }
            (Command::Timer(_, timer), Some(Input::Fired(_))) => {
                (&*timer.node, ("fired", true.into()))
            }
            _ => return None,
        };
        let id = issued.command.awaits()?.1;
        Some(
            object! {"key" => key_of(&issued.command)?, "id" => id, "node" => node, "at" => at.as_micros(), key => value},
        )
    }

    /// The input that the other run had for the same request: at the same address if there is a
    /// choice, and else the earliest.
    pub(crate) fn recall(&mut self, command: &Command) -> Option<Recalled> {
        if self.entries.is_empty() {
            return None;
        }
        let ((ticket, id), key) = (command.awaits()?, key_of(command)?);
        let unused = self.unused.get(&key).into_iter().flatten().copied();
        let index = unused
            .clone()
            .take(64)
            .find(|index| self.entries[*index]["id"] == id)
            .or(unused.clone().next());
        let Some(index) = index else {
            // A call whose result is known will not go out, so there is nothing to approve.
            let known = self
                .unused
                .get(key.strip_prefix("allow ")?)?
                .iter()
                .any(|index| self.entries[*index].get("value").is_some());
            return known.then(|| Recalled {
                input: Input::Answered(ticket, Answer::approve()),
                entry: None,
                then: Timestamp::default(),
            });
        };
        self.spend(Some(index as u64));
        let entry = &self.entries[index];
        let input = match (entry.get("value"), entry["answer"].as_object()) {
            (Some(value), _) => Input::Finished(ticket, Ok(value.clone())),
            (_, Some(answer)) => Input::Answered(ticket, answer.clone().into()),
            _ if entry["doubtful"] == true => Input::Interrupted(ticket, true),
            _ => Input::Fired(ticket),
        };
        Some(Recalled { input, entry: Some(index), then: time_of(&entry["at"])? })
    }
}
