//! All that a stepper starts from.

use data_encoding::BASE64;
use flowgraph::node::{Semantics, ZoneRules};
use flowgraph::{Object, Text, Timestamp, Value, object};
use flowgraph_machine::machine::Message;
use flowgraph_session::journal::{Journal, JournalError};

/// A run on its way to a [`Stepper`](super::Stepper): new, resumed, or from another stepper.
#[derive(Clone, Default)]
pub struct Handover {
    pub(crate) run: Text,
    /// How many records come before those that it has. The store has them.
    pub(crate) first_record: usize,
    pub(crate) records: Vec<Vec<u8>>,
    /// How many records a snapshot stands for, and its bytes.
    pub(crate) snapshot: Option<(usize, Vec<u8>)>,
    pub(crate) at: Timestamp,
    /// Whether the run had stopped, so that its open calls may have gone out.
    pub(crate) resumed: bool,
    pub(crate) cancel: bool,
    /// What the store has and lacks; null if there is no store.
    pub(crate) store_copy: Value,
    pub(crate) store_name: Option<Text>,
    pub(crate) letters: Vec<(u64, Value)>,
    /// Messages from before the run was submitted.
    pub(crate) early: Vec<Message>,
    pub(crate) events: Vec<(Text, Value)>,
    /// By the id of a request that has yet to open, the completion that settles it.
    pub(crate) completions: Vec<(Text, Value)>,
    pub(crate) mocks: Value,
    /// That of who made it, which the run is to have. Its number is the handover's format.
    pub(crate) semantics: Semantics,
    /// New rules for zones that the run has read. A stepper cannot take them from its own build,
    /// since a replay of its history may have another.
    pub(crate) zones: Vec<ZoneRules>,
}

/// A record is UTF-8, or else fails its checksum either way.
pub(super) fn texts(records: &[Vec<u8>]) -> Value {
    records.iter().map(|record| Value::from(&*String::from_utf8_lossy(record))).collect()
}

pub(super) fn bytes(texts: &Value) -> Vec<Vec<u8>> {
    texts.elements().iter().filter_map(Value::as_str).map(Vec::from).collect()
}

pub(super) fn base64(text: &Value) -> Option<Vec<u8>> {
    BASE64.decode(text.as_str()?.as_bytes()).ok()
}

pub(super) fn pairs<K: Clone + Into<Value>>(pairs: &[(K, Value)]) -> Value {
    pairs.iter().map(|(key, value)| Value::from(vec![key.clone().into(), value.clone()])).collect()
}

pub(super) fn unpair<K>(pairs: &Value, key: impl Fn(&Value) -> Option<K>) -> Vec<(K, Value)> {
    pairs.elements().iter().filter_map(|pair| Some((key(&pair[0])?, pair[1].clone()))).collect()
}

impl Handover {
    /// The run's id.
    pub fn run_id(&self) -> &str {
        &self.run
    }

    /// Whether the run has been driven before, and had stopped.
    pub fn is_resumed(&self) -> bool {
        self.resumed
    }

    /// Whether the run is copied to a store, which its workers must then have.
    pub fn is_stored(&self) -> bool {
        !self.store_copy.is_null()
    }

    /// The [store name](crate::Engine::store_name) of the engine that submitted it. Only a worker
    /// with the same one is to get its tasks. Release 0.1.0 gave none.
    pub fn store_name(&self) -> Option<&str> {
        self.store_name.as_deref()
    }

    /// Whether it [lacks the first records](super::Stepper::compact_handover) of its journal.
    pub fn is_compact(&self) -> bool {
        self.first_record > 0
    }

    /// Fails if the run uses a plugin that `vocabulary` lacks. It replays nothing, and says nothing
    /// of a journal that it cannot read.
    pub fn check_plugins(&self, vocabulary: &flowgraph::Vocabulary) -> Result<(), JournalError> {
        let first = || Journal::read(self.records.get(..1).filter(|_| !self.is_compact())?).ok();
        match self.journal_after_snapshot().or_else(first) {
            Some(journal) => journal.with_vocabulary(vocabulary).check_plugins(),
            None => Ok(()),
        }
    }

    /// Its journal from its snapshot on, if it has one that this release reads.
    pub(crate) fn journal_after_snapshot(&self) -> Option<Journal> {
        let (length, snapshot) = self.snapshot.as_ref()?;
        let later = self.records.get(length.checked_sub(self.first_record)?..)?;
        Journal::after_snapshot(&snapshot[..], later)
    }

    /// As JSON. The journal comes first, so the handovers of one run start with the same bytes.
    pub fn to_object(&self) -> Object {
        let zones = self.zones.iter().map(|zone| (zone.name(), zone.rules()));
        let snapshot = self.snapshot.as_ref().map(|(length, bytes)| {
            object! {"records" => *length, "bytes" => BASE64.encode(bytes)}
        });
        let mut all = object! {
            "journal" => texts(&self.records), "format" => self.semantics.number(),
            "run" => &self.run, "first_record" => self.first_record, "snapshot" => snapshot,
            "at" => self.at.as_micros(), "resumed" => self.resumed, "cancel" => self.cancel,
            "mirror" => &self.store_copy, "letters" => pairs(&self.letters),
            "messages" => self.early.iter().map(Message::to_object).collect::<Value>(),
            "events" => pairs(&self.events), "mocks" => &self.mocks,
            "zones" => zones.collect::<Object>(), "store" => self.store_name.clone(),
        };
        if !self.completions.is_empty() {
            all.insert("completions", pairs(&self.completions));
        }
        all
    }
}

impl TryFrom<&Value> for Handover {
    type Error = JournalError;

    fn try_from(value: &Value) -> Result<Self, JournalError> {
        let format = value["format"].as_u64().filter(|format| *format > 0);
        let format = format.ok_or(JournalError::Damaged(0))?;
        let semantics = Semantics::recorded(format).ok_or(JournalError::NewerFormat(format))?;
        let zone = |(name, rules): (&Text, &Value)| {
            ZoneRules::stored(name.clone(), rules.as_text()?.clone())
        };
        let snapshot = &value["snapshot"];
        Ok(Self {
            run: value["run"].as_text().cloned().unwrap_or_default(),
            first_record: value["first_record"].to_serde().unwrap_or_default(),
            records: bytes(&value["journal"]),
            snapshot: snapshot["records"].to_serde().ok().zip(base64(&snapshot["bytes"])),
            at: Timestamp::from_micros(value["at"].as_i64().unwrap_or_default()),
            resumed: value["resumed"] == true,
            cancel: value["cancel"] == true,
            store_copy: value["mirror"].clone(),
            store_name: value["store"].as_text().cloned(),
            letters: unpair(&value["letters"], Value::as_u64),
            early: value["messages"]
                .elements()
                .iter()
                .filter_map(|it| Message::from_value(it, None))
                .collect(),
            events: unpair(&value["events"], |name| name.as_text().cloned()),
            completions: unpair(&value["completions"], |id| id.as_text().cloned()),
            mocks: value["mocks"].clone(),
            semantics,
            zones: value["zones"].members().filter_map(zone).collect(),
        })
    }
}

impl std::fmt::Debug for Handover {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Handover").field(&self.run).finish()
    }
}
