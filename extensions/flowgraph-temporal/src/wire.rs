//! The payloads between clients, workflows and activities.

use crate::options::Settings;
use flowgraph::{Failure, Object, Timestamp, Value, object};
use flowgraph_exec::remote::Handover;
use flowgraph_exec::{AnswerError, MessageError};
use std::time::Duration;
use temporalio_common::data_converters::{
    PayloadConversionError, SerializationContext, TemporalDeserializable, TemporalSerializable,
};
use temporalio_common::protos::temporal::api::common::v1::Payload;

/// The most bytes of a payload. A server takes 2 MiB, and 4 MiB in one message.
pub(crate) const LARGEST: usize = 3 << 19;
/// The most bytes of an error's text that Temporal is given. The journal has all of it.
const ERROR_TEXT: usize = 4 << 10;
pub(crate) const JSON: &str = "json/plain";
const PAGE: &str = "binary/flowgraph-page-2";

fn payload(encoding: &str, data: Vec<u8>) -> Payload {
    recoded(Payload::default(), encoding, data)
}

/// The payload with other data, and the same labels.
pub(crate) fn recoded(mut payload: Payload, encoding: &str, data: Vec<u8>) -> Payload {
    payload.metadata.insert("encoding".into(), encoding.into());
    Payload { data, ..payload }
}

/// A text of an error, cut to what a server takes.
pub(crate) fn shortened(text: &str) -> String {
    let end = text.floor_char_boundary(ERROR_TEXT);
    if end == text.len() { text.into() } else { format!("{}…", &text[..end]) }
}

/// What a payload says of itself, also while its data is in a store.
#[derive(Clone, Copy)]
pub(crate) enum Label {
    /// The id of the run that it belongs to.
    Run,
    /// It is a call, which only an activity's first attempt may make.
    Once,
    /// The number by which a worker's signals name the activity that has this input.
    Activity,
    /// The time, in microseconds, after which no worker may take this update.
    Expires,
    /// It is a workflow's input, and no task of that can time out before this time in microseconds.
    TimesOut,
    /// It is a workflow's input that lacks the first records of its journal.
    Compact,
    /// It is a query that makes a worker drop the workflow from its memory.
    Leave,
}

impl Label {
    fn key(self) -> &'static str {
        match self {
            Self::Run => "flowgraph-run",
            Self::Once => "flowgraph-once",
            Self::Activity => "flowgraph-activity",
            Self::Expires => "flowgraph-expires",
            Self::TimesOut => "flowgraph-times-out",
            Self::Compact => "flowgraph-compact",
            Self::Leave => "flowgraph-leave",
        }
    }

    pub(crate) fn of(self, payload: &Payload) -> Option<&str> {
        str::from_utf8(payload.metadata.get(self.key())?).ok()
    }

    /// Whether the payload has this label, with a time that has passed.
    pub(crate) fn has_passed(self, payload: &Payload) -> bool {
        let time = self.of(payload).and_then(|micros| micros.parse().ok());
        time.is_some_and(|micros| Timestamp::from_micros(micros) < Timestamp::now())
    }
}

pub(crate) fn is_encoded_as(payload: &Payload, encoding: &str) -> bool {
    payload.metadata.get("encoding").is_some_and(|own| own == encoding.as_bytes())
}

/// JSON that any client can write and read. It is parsed late, so that no input fails a workflow task.
#[derive(Clone, Debug, Default)]
pub(crate) struct Json(pub(crate) Payload);

impl Json {
    pub(crate) fn new(value: impl Into<Value>) -> Self {
        // Unlike `Display`, serde_json keeps a large float a float.
        Self(payload(JSON, serde_json::to_vec(&value.into()).unwrap_or_default()))
    }

    pub(crate) fn with(mut self, label: Label, text: impl ToString) -> Self {
        self.0.metadata.insert(label.key().into(), text.to_string().into());
        self
    }

    /// Null if it is no JSON.
    pub(crate) fn value(&self) -> Value {
        flowgraph::from_json(&self.0.data).unwrap_or_default()
    }

    pub(crate) fn len(&self) -> usize {
        self.0.data.len()
    }

    /// The failure for a value that cannot travel.
    pub(crate) fn check(&self, what: &str, settings: &Settings) -> Result<(), Failure> {
        if settings.by_reference || self.len() <= LARGEST {
            Ok(())
        } else {
            Err(too_large(what, self.len()))
        }
    }
}

pub(crate) fn too_large(what: &str, size: usize) -> Failure {
    let message = format!(
        "{what} has {size} bytes, and Temporal carries at most {LARGEST}; give the client and the workers a shared store"
    );
    Failure::new("too_large", message)
}

impl TemporalSerializable for Json {
    fn to_payload(&self, _: &SerializationContext<'_>) -> Result<Payload, PayloadConversionError> {
        Ok(self.0.clone())
    }
}

impl TemporalDeserializable for Json {
    fn from_payload(
        _: &SerializationContext<'_>,
        payload: Payload,
    ) -> Result<Self, PayloadConversionError> {
        Ok(Self(payload))
    }

    fn from_payloads(
        _: &SerializationContext<'_>,
        all: Vec<Payload>,
    ) -> Result<Self, PayloadConversionError> {
        Ok(Self(all.into_iter().next().unwrap_or_default()))
    }
}

/// A piece of a journal, with a line feed after each record.
#[derive(Clone, Debug, Default)]
pub(crate) struct Page {
    pub(crate) bytes: Vec<u8>,
    pub(crate) more: bool,
    pub(crate) at_rest: bool,
    pub(crate) is_waiting: bool,
    /// The number of the first record that the workflow has.
    pub(crate) first_record: usize,
}

impl Page {
    const SIZE: usize = 1 << 20;

    /// What follows the first `skip` bytes of these records.
    pub(crate) fn of(records: &[Vec<u8>], mut skip: usize) -> Self {
        let mut page = Self::default();
        for piece in records.iter().flat_map(|record| [record.as_slice(), b"\n"]) {
            let (skipped, rest) = piece.split_at(skip.min(piece.len()));
            let (taken, left) = rest.split_at(rest.len().min(Self::SIZE - page.bytes.len()));
            skip -= skipped.len();
            page.bytes.extend(taken);
            if !left.is_empty() {
                return Self { more: true, ..page };
            }
        }
        page
    }
}

impl TemporalSerializable for Page {
    fn to_payload(&self, _: &SerializationContext<'_>) -> Result<Payload, PayloadConversionError> {
        let flags = [self.more, self.at_rest, self.is_waiting].map(u8::from);
        let first_record = (self.first_record as u64).to_be_bytes();
        Ok(payload(PAGE, [&first_record[..], &flags, &self.bytes].concat()))
    }
}

impl TemporalDeserializable for Page {
    fn from_payload(
        _: &SerializationContext<'_>,
        payload: Payload,
    ) -> Result<Self, PayloadConversionError> {
        match payload.data.split_first_chunk().filter(|_| is_encoded_as(&payload, PAGE)) {
            Some((first_record, [more, at_rest, is_waiting, bytes @ ..])) => Ok(Self {
                bytes: bytes.into(),
                more: *more == 1,
                at_rest: *at_rest == 1,
                is_waiting: *is_waiting == 1,
                first_record: u64::from_be_bytes(*first_record).try_into().unwrap_or(usize::MAX),
            }),
            _ => Err(PayloadConversionError::WrongEncoding),
        }
    }
}

/// A workflow's input.
pub(crate) fn input(run: &Handover, settings: &Settings, now: Timestamp) -> Json {
    let input = Json::new(run.to_object().with("temporal", Value::from_serde(settings).ok()))
        .with(Label::Run, run.run_id())
        .with(Label::TimesOut, now.after(Duration::from_millis(settings.task_ms)).as_micros());
    if run.is_compact() { input.with(Label::Compact, true) } else { input }
}

fn refusal(code: &str, error: &impl ToString) -> Object {
    object! {"taken" => false, "code" => code, "message" => shortened(&error.to_string())}
}

pub(crate) fn verdict_on_answer(result: Result<(), AnswerError>) -> Json {
    let Err(error) = result else { return Json::new(object! {"taken" => true}) };
    let refusal = refusal(error.code(), &error);
    Json::new(match error {
        AnswerError::Answered(stood) => refusal.with("answer", stood),
        AnswerError::Invalid(fault) => refusal.with("fault", shortened(&fault)),
        _ => refusal,
    })
}

pub(crate) fn answer_result(verdict: &Value, request: &str) -> Result<(), AnswerError> {
    match (verdict["answer"].as_object(), verdict["fault"].as_str()) {
        _ if verdict["taken"] == true => Ok(()),
        (Some(stood), _) => Err(AnswerError::Answered(stood.clone().into())),
        (_, Some(fault)) => Err(AnswerError::Invalid(fault.into())),
        _ => Err(AnswerError::NotOpen(request.into())),
    }
}

pub(crate) fn verdict_on_message(result: Result<(), MessageError>) -> Json {
    let Err(error) = result else { return Json::new(object! {"taken" => true}) };
    Json::new(refusal(error.code(), &error))
}

pub(crate) fn message_result(verdict: &Value, agent: &str) -> Result<(), MessageError> {
    match verdict["code"].as_str() {
        _ if verdict["taken"] == true => Ok(()),
        Some("not_an_agent") => Err(MessageError::NotAnAgent(agent.into())),
        Some("empty_message") => Err(MessageError::Empty),
        _ => Err(MessageError::Ended),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use flowgraph::capability::Answer;

    #[test]
    fn a_refused_answer_travels_with_its_code() {
        for (error, code) in [
            (AnswerError::NotOpen("ok.0".into()), "not_open"),
            (AnswerError::Answered(Answer::reject()), "already_answered"),
            (AnswerError::Invalid("a fault".into()), "invalid_answer"),
        ] {
            let verdict = verdict_on_answer(Err(error.clone())).value();
            assert_eq!(verdict["code"], code);
            assert_eq!(answer_result(&verdict, "ok.0"), Err(error));
        }
    }

    #[test]
    fn a_refused_message_travels_with_its_code() {
        for (error, code) in [
            (MessageError::NotAnAgent("help".into()), "not_an_agent"),
            (MessageError::Empty, "empty_message"),
            (MessageError::Ended, "run_ended"),
        ] {
            let verdict = verdict_on_message(Err(error)).value();
            assert_eq!(verdict["code"], code);
            assert_eq!(message_result(&verdict, "help").unwrap_err().code(), code);
        }
    }

    #[test]
    fn pages_add_up_to_the_journal() {
        let records = [vec![b'a'; Page::SIZE - 1], vec![b'b'; 2 * Page::SIZE + 5], vec![b'c']];
        let (mut all, mut pages) = (Vec::new(), 1);
        while let page = Page::of(&records, all.len())
            && {
                all.extend(&page.bytes);
                page.more
            }
        {
            pages += 1;
        }
        assert_eq!((all, pages), ([records.join(&b'\n'), vec![b'\n']].concat(), 4));
    }
}
