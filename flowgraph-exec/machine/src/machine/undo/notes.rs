//! What a journal keeps of each write that has an `undo`, so that undoing it needs no replay.
//!
//! A *note* is an object with the write's `name` and its `stage`. A later one replaces it.
//!
//! | `stage` | The write | The note also has |
//! |---|---|---|
//! | `open` | has been issued, and has no result | its call, and what its `undo` reads |
//! | `void` | has had no effect, or is another run's | |
//! | `completed` | has its result | its undo call, or why there is none |
//! | `ended` | has had its last step | what became of it |

use super::UNDO;
use super::log::{CompletedWrite, Doubt, OpenWrite, Write};
use crate::machine::{Machine, NodeRef, State, Ticket, failure_of, failure_value};
use crate::plan::Compiled;
use crate::report::UndoRecord;
use flowgraph::capability::{CallKind, Effect};
use flowgraph::node::{Call, Name, Reply};
use flowgraph::{ApprovalMode, Object, Text, Value, object};
use foldhash::{HashMap, HashSet};
use std::collections::BTreeMap;

const OPEN: &str = "open";
const VOID: &str = "void";
const COMPLETED: &str = "completed";
const ENDED: &str = "ended";

/// Where the log has a write that has changed.
#[derive(Clone, Copy)]
pub(super) enum Stage {
    /// Among the open ones, or nowhere.
    Open,
    /// At this place among the completed ones.
    Completed(u64),
    /// At this place among the records of the undo.
    Ended(usize),
}

impl Machine {
    /// A note for each write that has changed since this was last asked. Unless they `are_wanted`,
    /// it only forgets those changes.
    #[inline]
    pub fn take_undo_notes(&mut self, are_wanted: bool) -> Vec<Object> {
        let Some(log) = &mut self.state.undo else { return Vec::new() };
        let changed = std::mem::take(&mut log.changed).into_iter().filter(|_| are_wanted);
        let flow = self.flow.tables();
        changed.filter_map(|(name, stage)| self.state.note_of(flow, &name, stage)).collect()
    }

    /// A note for each write. `unsent` are the addresses of the open calls that never went out.
    pub fn all_undo_notes(&self, unsent: &[Text]) -> UndoNotes {
        let (state, flow, mut notes) = (&self.state, self.flow.tables(), UndoNotes::default());
        let Some(log) = &state.undo else { return notes };
        let unsent = HashSet::from_iter(unsent);
        for open in log.open.values() {
            notes.add(state.open_note(flow, open));
            if !unsent.contains(&open.write.address) {
                notes.note_sent(&open.write.address);
            }
        }
        let current = state.write_being_undone();
        let completed = log.completed.iter().map(|(place, write)| (*place, write));
        for (place, write) in completed.chain(current.iter().map(|it| (log.last_place + 1, it))) {
            notes.add(state.completed_note(flow, place, write));
        }
        for (place, record) in log.undoing.iter().flat_map(|it| &it.records).enumerate() {
            notes.add(ended_note(&Text::default(), place, record));
        }
        notes
    }
}

impl State {
    /// `None` if a step has taken the completed write since. Its last note then holds.
    fn note_of(&self, flow: &Compiled, name: &Text, stage: Stage) -> Option<Object> {
        let log = self.undo.as_ref()?;
        Some(match stage {
            Stage::Open => match log.open.get(name) {
                Some(open) => self.open_note(flow, open),
                None => object! {"name" => name, "stage" => VOID},
            },
            Stage::Completed(place) => self.completed_note(flow, place, log.completed.get(&place)?),
            Stage::Ended(place) => ended_note(name, place, self.undoing()?.records.get(place)?),
        })
    }

    fn begin_note(&self, flow: &Compiled, stage: &str, place: u64, write: &Write) -> Object {
        let site =
            |site: &NodeRef| Value::from_iter([&flow.plans[site.plan].scope, &flow.node(*site).id]);
        object! {
            "name" => &write.name, "stage" => stage, "place" => place,
            "address" => &write.address, "suffix" => &write.suffix, "node" => site(&write.site),
            "around" => write.around.iter().map(site).collect::<Value>(),
            "approval" => write.policy.mode_of_writes().as_str(),
            "counted" => self.numbers_of_writes(&write.tickets),
        }
    }

    fn open_note(&self, flow: &Compiled, open: &OpenWrite) -> Object {
        let captured = open.captured.iter().map(|(name, reply)| {
            let reply = match reply {
                Ok(value) => object! {"value" => value},
                Err(failure) => object! {"error" => failure_value(failure)},
            };
            (spelling(name), reply)
        });
        self.begin_note(flow, OPEN, open.place, &open.write)
            .with("call", call_value(&open.call))
            .with("item", &open.item)
            .with("captured", captured.collect::<Object>())
            .with("attempts", open.under_way.map_or(open.attempts, |(number, _)| number))
            .with("asked", open.times_asked)
            .with("under_way", open.under_way.is_some())
            .with("doubtful", open.doubt == Doubt::Open)
            .with("dismissed", open.doubt == Doubt::Dismissed)
    }

    fn completed_note(&self, flow: &Compiled, place: u64, completed: &CompletedWrite) -> Object {
        let note = self.begin_note(flow, COMPLETED, place, &completed.write);
        match &completed.undo {
            Ok(call) => note.with("call", call_value(call)).with("tried", completed.was_tried),
            Err(failure) => note.with("error", failure_value(failure)),
        }
    }
}

fn ended_note(name: &Text, place: usize, record: &UndoRecord) -> Object {
    let record = Value::from_serde(record).ok();
    object! {"name" => name, "stage" => ENDED, "place" => place, "record" => record}
}

fn call_value(call: &Call) -> Object {
    object! {
        "kind" => call.kind.as_str(), "effect" => call.effect.as_str(),
        "idempotent" => call.idempotent, "request" => call.request.clone(),
    }
}

fn spelling(name: &Name) -> Text {
    match name {
        Name::Item => "item".into(),
        Name::Items => "items".into(),
        Name::Index => "index".into(),
        Name::Inputs => "inputs".into(),
        Name::Trigger => "trigger".into(),
        Name::Pass => "pass".into(),
        Name::Run => "run".into(),
        Name::Now => "now".into(),
        Name::Args => "args".into(),
        Name::Result => "result".into(),
        Name::NodeItem(id) => format!("nodes.{id}.item").into(),
        Name::NodeItems(id) => format!("nodes.{id}.items").into(),
    }
}

/// The last note of each write of a run.
#[derive(Default)]
pub struct UndoNotes {
    /// By name, those that are open or completed.
    due: BTreeMap<Text, Object>,
    /// By place.
    ended: BTreeMap<u64, Object>,
    /// By address, the name of the last write whose attempt was under way.
    names: HashMap<Text, Text>,
    /// The names of the writes whose current attempt has gone out.
    sent: HashSet<Text>,
}

impl UndoNotes {
    /// The name of the write that a note is about.
    pub fn name_in(note: &Object) -> Text {
        note["name"].as_text().cloned().unwrap_or_default()
    }

    /// Takes the next note.
    pub fn add(&mut self, note: Object) {
        let name = Self::name_in(&note);
        match note["address"].as_text().filter(|_| note["under_way"] == true) {
            Some(address) if !self.sent.contains(&name) => {
                self.names.insert(address.clone(), name.clone());
            }
            Some(_) => {}
            None => _ = self.sent.remove(&name),
        }
        self.due.remove(&name);
        if note["stage"] == ENDED {
            self.ended.insert(note["place"].as_u64().unwrap_or_default(), note);
        } else if note["stage"] != VOID {
            self.due.insert(name, note);
        }
    }

    /// The call at this address has gone out since the last note. It may be a write, or its undo.
    pub fn note_sent(&mut self, address: &Text) {
        self.sent.extend(self.names.remove(address));
        if let Some(note) = address.strip_suffix(UNDO).and_then(|name| self.due.get_mut(name)) {
            note.insert("tried", true);
        }
    }

    fn is_in_doubt(&self, name: &Text, note: &Object) -> bool {
        note["doubtful"] == true || self.sent.contains(name)
    }

    /// The addresses of the writes that an undo must settle first.
    pub fn writes_in_doubt(&self) -> impl Iterator<Item = &Text> {
        let in_doubt = self.due.iter().filter(|(name, note)| self.is_in_doubt(name, note));
        in_doubt.filter_map(|(_, note)| note["address"].as_text())
    }

    /// Whether a write has yet to be settled or undone.
    pub fn has_due(&self) -> bool {
        self.due.values().any(|note| note["stage"] == COMPLETED)
            || self.writes_in_doubt().next().is_some()
    }

    /// The notes for a run whose process is gone. An attempt that was under way is in doubt if it
    /// has gone out, and is forgotten if not.
    pub fn interrupted(&self) -> Vec<Object> {
        let interrupted = |(name, note): (&Text, &Object)| {
            if note["stage"] != OPEN {
                return Some(note.clone());
            }
            let is_in_doubt = self.is_in_doubt(name, note);
            (is_in_doubt || note["dismissed"] == true)
                .then(|| note.clone().with("under_way", false).with("doubtful", is_in_doubt))
        };
        self.ended.values().cloned().chain(self.due.iter().filter_map(interrupted)).collect()
    }
}

/// What one of the [interrupted](UndoNotes::interrupted) notes says.
pub(super) enum Noted {
    Open(Box<OpenWrite>),
    Completed(u64, Box<CompletedWrite>),
    Ended(UndoRecord),
}

impl Noted {
    /// The ledger has its writes under these `tickets`, by their numbers.
    pub(super) fn read(
        note: &Object,
        flow: &Compiled,
        tickets: &HashMap<usize, Ticket>,
    ) -> Option<Self> {
        if note["stage"] == ENDED {
            return UndoRecord::from_stored(&note["record"]).map(Self::Ended);
        }
        let (write, place) = (read_write(note, flow, tickets)?, note["place"].as_u64()?);
        if note["stage"] == COMPLETED {
            let undo = failure_of(&note["error"]).map(Err);
            let undo = undo.or_else(|| read_call(&note["call"]).map(Ok))?;
            let was_tried = note["tried"] == true;
            return Some(Self::Completed(place, CompletedWrite { write, undo, was_tried }.into()));
        }
        let captured = |name: &Name| {
            let stored = note["captured"].get(&spelling(name))?;
            let reply: Reply =
                failure_of(&stored["error"]).map_or(Ok(stored["value"].clone()), Err);
            Some((name.clone(), reply))
        };
        let names = flow.node(write.site).fields.undo.as_ref()?.names();
        Some(Self::Open(Box::new(OpenWrite {
            write,
            action: Default::default(),
            call: read_call(&note["call"])?,
            // It may be what has killed the process.
            is_repeatable: false,
            item: note["item"].clone(),
            captured: names.iter().filter_map(captured).collect(),
            place,
            attempts: note["attempts"].to_serde::<u32>().ok()? as usize,
            times_asked: note["asked"].to_serde::<u32>().ok()? as usize,
            under_way: None,
            doubt: if note["doubtful"] == true { Doubt::Open } else { Doubt::Dismissed },
        })))
    }
}

fn read_write(note: &Object, flow: &Compiled, tickets: &HashMap<usize, Ticket>) -> Option<Write> {
    let site = |stored: &Value| {
        let scope = stored[0].as_text()?;
        let plan = flow.plans.iter().position(|plan| plan.scope == *scope)?;
        Some(NodeRef { plan, node: flow.plans[plan].find(stored[1].as_text()?)? })
    };
    let counted: Vec<usize> = note["counted"].to_serde().ok()?;
    Some(Write {
        address: note["address"].as_text()?.clone(),
        name: note["name"].as_text()?.clone(),
        suffix: note["suffix"].as_text()?.clone(),
        site: site(&note["node"])?,
        policy: ApprovalMode::parse(note["approval"].as_str()?)?.into(),
        around: note["around"].elements().iter().map(site).collect::<Option<_>>()?,
        tickets: counted.iter().filter_map(|number| tickets.get(number)).copied().collect(),
    })
}

fn read_call(stored: &Value) -> Option<Call> {
    let kind = CallKind::parse(stored["kind"].as_str()?)?;
    let effect = Effect::parse(stored["effect"].as_str()?)?;
    let call = Call::new(kind, stored["request"].as_object()?.clone(), effect);
    Some(Call { idempotent: stored["idempotent"] == true, ..call })
}
