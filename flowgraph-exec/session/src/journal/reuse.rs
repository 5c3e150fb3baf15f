//! What a fork may reuse of the run that it came from.

use super::caution::{Caution, Reason};
use super::codec::fingerprint;
use super::fields::Fields;
use super::footprint::{Footprint, call_of};
use super::hashes::reuse_hash;
use super::record::{ReuseMark, Switch, SwitchPoint};
use flowgraph::capability::{Answer, RequestKind};
use flowgraph::node::Semantics;
use flowgraph::{Text, Timestamp, Value, object};
use flowgraph_machine::machine::{Command, Input, Machine, OpenRequest, Ticket};
use std::collections::BTreeSet;

/// Begins the key of an approval of a call. The key of that call follows.
const APPROVAL_OF: &str = "allow ";
/// So many entries for the same request are searched for one with the same address.
const SEARCHED: usize = 64;

/// What became of one command in the other run.
#[derive(Clone)]
pub struct ReuseEntry {
    /// Stands for what was asked for, so that only the same request finds it.
    pub(super) key: Text,
    /// The command's address or id there.
    pub id: Text,
    pub(super) at: Timestamp,
    /// What it gave.
    pub outcome: ReusedOutcome,
    /// Whether it claimed dedup keys.
    pub(super) is_claim: bool,
    /// Set if the command is a call that reads or changes something outside the engine.
    pub(super) footprint: Option<Footprint>,
}

flowgraph_machine::saved!(struct ReuseEntry { key, id, at, outcome, is_claim, footprint });

/// What a command of the other run gave.
#[derive(Clone)]
pub enum ReusedOutcome {
    /// The result of a call.
    Value(Value),
    /// The answer to a request.
    Answer(Answer),
    /// A wait was over.
    Fired,
    /// A call may or may not have taken effect.
    Doubtful,
}

flowgraph_machine::saved!(
    enum ReusedOutcome {
        Value(value),
        Answer(answer),
        Fired,
        Doubtful,
    }
);

/// The entries that a fork has not used up.
#[derive(Default)]
pub struct ReuseCache {
    entries: Vec<ReuseEntry>,
    unused: foldhash::HashMap<Text, BTreeSet<usize>>,
    /// The one by which the keys were made: that of the fork's start.
    semantics: Semantics,
    caution: Option<Box<Caution>>,
}

flowgraph_machine::saved!(struct ReuseCache { entries, unused, semantics, caution });

/// An input that comes from the cache.
pub struct Reused {
    /// The input.
    pub input: Input,
    /// The entry that it has used up.
    pub mark: ReuseMark,
    /// When the other run had it.
    pub then: Timestamp,
    /// The address or id in the fork, if the input is a result or an answer of the other run.
    pub id: Option<Text>,
}

impl Reused {
    /// The yes to an approval that no person needs to give.
    pub(crate) fn approval(ticket: Ticket) -> Self {
        Self {
            input: Input::Answered(ticket, Answer::approve()),
            mark: ReuseMark { entry: None },
            then: Timestamp::default(),
            id: None,
        }
    }

    /// Sorts as the other run had its inputs.
    pub(crate) fn order(&self) -> (Timestamp, Option<usize>, Option<Ticket>) {
        (self.then, self.mark.entry, self.input.ticket())
    }
}

pub(super) fn key_of(command: &Command, semantics: Semantics) -> Option<Text> {
    Some(match command {
        Command::Call(_, attempt) => reuse_hash(&attempt.call, semantics),
        Command::Ask(_, OpenRequest { call: Some(call), .. }) => {
            format!("{APPROVAL_OF}{}", reuse_hash(call, semantics)).into()
        }
        Command::Ask(_, OpenRequest { request, .. }) => {
            let kinds = [RequestKind::Approval, RequestKind::Event, RequestKind::Question];
            if !kinds.contains(&request.kind()) {
                return None;
            }
            let shown = vec![request.message().into(), request.subject().clone()];
            fingerprint(request.node(), &shown.into())
        }
        Command::Timer(_, timer) if timer.id.ends_with("~sleep") => timer.id.clone(),
        _ => return None,
    })
}

impl ReuseEntry {
    /// Whether it is an answer, and says yes or no.
    pub fn approves(&self) -> Option<bool> {
        let ReusedOutcome::Answer(answer) = &self.outcome else { return None };
        answer.as_object()["approve"].as_bool()
    }

    pub(super) fn to_stored(&self) -> Value {
        let (name, outcome) = match &self.outcome {
            ReusedOutcome::Value(value) => ("value", value.clone()),
            ReusedOutcome::Answer(answer) => ("answer", answer.clone().into()),
            ReusedOutcome::Fired => ("fired", true.into()),
            ReusedOutcome::Doubtful => ("doubtful", true.into()),
        };
        Value::from(object! {
            "key" => &self.key, "id" => &self.id, "at" => self.at.as_micros(),
            name => outcome, "claim" => self.is_claim, "does" => self.footprint.as_ref().map(Footprint::to_stored),
        })
    }

    pub(super) fn from_stored(stored: &Value) -> Option<Self> {
        let fields = Fields(stored);
        let outcome = match (stored.get("value"), fields.object("answer")) {
            (Some(value), _) => ReusedOutcome::Value(value.clone()),
            (_, Some(answer)) => ReusedOutcome::Answer(answer.into()),
            _ if fields.flag("doubtful") => ReusedOutcome::Doubtful,
            _ => ReusedOutcome::Fired,
        };
        Some(Self {
            key: fields.text("key")?,
            id: fields.text("id")?,
            at: fields.time("at")?,
            outcome,
            is_claim: fields.flag("claim"),
            footprint: Footprint::from_stored(fields.value("does")),
        })
    }
}

impl ReuseCache {
    /// A cache of which nothing has been used.
    pub fn new(entries: Vec<ReuseEntry>, semantics: Semantics) -> Self {
        let mut unused = foldhash::HashMap::<Text, BTreeSet<usize>>::default();
        let mut caution = (!entries.is_empty()).then(Box::<Caution>::default);
        for (index, entry) in entries.iter().enumerate() {
            if let (Some(caution), Some(Footprint::Write(write))) = (&mut caution, &entry.footprint)
            {
                caution.add(
                    index,
                    &entry.id,
                    write,
                    matches!(entry.outcome, ReusedOutcome::Doubtful),
                );
            }
            unused.entry(entry.key.clone()).or_default().insert(index);
        }
        Self { entries, unused, semantics, caution }
    }

    /// The entries that have not been used, in order.
    pub fn unused(&self) -> impl Iterator<Item = &ReuseEntry> {
        let all: BTreeSet<_> = self.unused.values().flatten().copied().collect();
        all.into_iter().map(|index| &self.entries[index])
    }

    /// The switch of a run that has this cache. A later semantics may compute other requests than
    /// those whose results are here, and such a write must not go out a second time unasked.
    pub(crate) fn switch_to(&self, semantics: Semantics, point: SwitchPoint) -> Switch {
        let was_sent = |entry: &ReuseEntry| {
            matches!(entry.outcome, ReusedOutcome::Value(_) | ReusedOutcome::Doubtful)
        };
        Switch { semantics, point, asks_before_writes: self.unused().any(was_sent) }
    }

    /// Those of them that a fork of this run may still reuse.
    pub(super) fn still_current(&self) -> impl Iterator<Item = &ReuseEntry> {
        let has_written = self.caution.as_ref().is_some_and(|caution| caution.has_written());
        self.unused()
            .filter(move |it| !has_written || !matches!(it.footprint, Some(Footprint::Read)))
    }

    /// Takes note of a command of the fork that reuses nothing.
    #[inline]
    pub(crate) fn note_new(&mut self, command: &Command, fork: &Machine) {
        if let (Some(caution), Command::Call(_, attempt)) = (&mut self.caution, command)
            && attempt.number == 1
            && let Some(footprint) = Footprint::of(command, fork)
        {
            caution.note_new(&attempt.address, &footprint, fork);
        }
    }

    /// Why a person must answer this precaution, if one must.
    pub(crate) fn reason_to_ask(&mut self, precaution: &Command, fork: &Machine) -> Option<Reason> {
        let Footprint::Write(write) = Footprint::of(precaution, fork)? else { return None };
        let address = precaution.awaits()?.1.split('~').next()?;
        self.caution.as_mut()?.reason_to_ask(address, &write, fork)
    }

    pub(super) fn use_up(&mut self, index: usize) {
        if let Some(caution) = &mut self.caution {
            caution.remove(index);
        }
        if let Some(entry) = self.entries.get(index)
            && let Some(unused) = self.unused.get_mut(&entry.key)
        {
            unused.remove(&index);
        }
    }

    /// The input that the other run had for the same request: at the same address if there is a
    /// choice, and else the earliest.
    #[inline]
    pub(crate) fn reuse(&mut self, command: &Command, fork: &Machine) -> Option<Reused> {
        if self.entries.is_empty() { None } else { self.search(command, fork) }
    }

    fn search(&mut self, command: &Command, fork: &Machine) -> Option<Reused> {
        let (ticket, id) = command.awaits()?;
        let key = key_of(command, self.semantics)?;
        if call_of(command).is_some() && self.is_out_of_date(&key, id, fork) {
            return None;
        }
        let mut candidates = self.unused.get(&key).into_iter().flatten().copied();
        let same_place = candidates.clone().take(SEARCHED).find(|at| self.entries[*at].id == id);
        let Some(index) = same_place.or_else(|| candidates.next()) else {
            let is_precaution = matches!(command, Command::Ask(_, open) if open.is_precaution);
            return self
                .is_approval_needless(&key, is_precaution)
                .then(|| Reused::approval(ticket));
        };
        self.use_up(index);
        let entry = &self.entries[index];
        let input = match &entry.outcome {
            ReusedOutcome::Value(value) => Input::Finished(ticket, Ok(value.clone())),
            ReusedOutcome::Answer(answer) => Input::Answered(ticket, answer.clone()),
            ReusedOutcome::Doubtful => Input::Interrupted(ticket, true),
            ReusedOutcome::Fired => Input::Fired(ticket),
        };
        let id = matches!(input, Input::Finished(..) | Input::Answered(..)).then(|| id.into());
        Some(Reused { input, mark: ReuseMark { entry: Some(index) }, then: entry.at, id })
    }

    fn entries_for(&self, call_key: &str) -> impl Iterator<Item = &ReuseEntry> {
        self.unused.get(call_key).into_iter().flatten().map(|index| &self.entries[*index])
    }

    /// Whether the key is that of a read or a script, or of its approval, behind a write of the fork.
    fn is_out_of_date(&mut self, key: &str, id: &str, fork: &Machine) -> bool {
        let entry = self.entries_for(key.strip_prefix(APPROVAL_OF).unwrap_or(key)).next();
        let has_looked = entry.is_some_and(|entry| {
            matches!(entry.outcome, ReusedOutcome::Value(_))
                && entry.footprint.as_ref().is_some_and(Footprint::looks)
        });
        has_looked && self.caution.as_mut().is_some_and(|it| it.is_behind_a_write(id, fork))
    }

    /// A call whose result is known will not go out, and neither will one in doubt unless a person says so.
    fn is_approval_needless(&self, key: &str, is_precaution: bool) -> bool {
        let Some(call_key) = key.strip_prefix(APPROVAL_OF) else { return false };
        self.entries_for(call_key)
            .any(|entry| is_precaution || matches!(entry.outcome, ReusedOutcome::Value(_)))
    }
}
