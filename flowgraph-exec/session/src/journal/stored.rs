//! The stored form of each record. The order of the keys is part of that form.

use super::fields::{Fields, failure_of, failure_value};
use super::record::{CallName, Header, Reach, Record, ReuseMark, Salvaged, Switch, SwitchPoint};
use flowgraph::node::ZoneRules;
use flowgraph::{Object, Timestamp, Value, object};
use flowgraph_machine::machine::{End, Finding, Message};
use flowgraph_machine::report::{Position, Report, RunError};

impl CallName {
    fn read(fields: Fields<'_>) -> Option<Self> {
        let address = fields.text("address")?;
        Some(Self { address, attempt: fields.count("attempt")?, hash: fields.text("hash")? })
    }

    fn begin_record(self, kind: &str, at: Timestamp) -> Object {
        object! {
            "type" => kind, "at" => at.as_micros(),
            "address" => self.address, "attempt" => self.attempt, "hash" => self.hash,
        }
    }
}

impl Reach {
    fn read(fields: Fields<'_>) -> Self {
        match fields.value("nodes").as_u64().zip(fields.value("units").as_u64()) {
            Some((nodes, units)) => Self::Counted { nodes, units },
            None if fields.flag("unreplayed") => Self::Unknown,
            None => Self::Unstated,
        }
    }

    fn put_in(self, record: Object) -> Object {
        match self {
            Self::Unstated => record,
            Self::Counted { nodes, units } => record.with("nodes", nodes).with("units", units),
            Self::Unknown => record.with("unreplayed", true),
        }
    }
}

fn begin_record(kind: &str, at: Timestamp) -> Object {
    object! {"type" => kind, "at" => at.as_micros()}
}

fn read_end(fields: Fields<'_>) -> Option<End> {
    let error = fields.text("node").zip(failure_of(fields.value("error")));
    let position = fields.text("address").map(|address| Position {
        item: fields.count("item"),
        pass: fields.count("pass"),
        address,
    });
    Some(End {
        status: fields.parsed("status")?,
        output: fields.array("output")?,
        error: error.map(|(node, failure)| RunError::new(&node, &failure).at(position)),
    })
}

fn with_position(record: Object, error: Option<&RunError>) -> Object {
    let Some((error, address)) = error.zip(error.and_then(RunError::address)) else {
        return record;
    };
    record.with("item", error.item()).with("pass", error.pass()).with("address", address)
}

fn with_end(record: Object, end: End) -> Object {
    with_position(record, end.error.as_ref())
        .with("status", end.status.as_str())
        .with("output", end.output)
        .with("node", end.error.as_ref().map(RunError::node))
        .with("error", end.error.as_ref().map(|error| failure_value(error.failure())))
}

impl Record {
    /// `None` for the first record, which [`Start`](super::Start) writes.
    pub(super) fn into_stored(self) -> Option<Object> {
        let reused = self.reused();
        let kind = self.type_name();
        let mut stored = match self {
            Self::Start(_) | Self::NotUnderstood => return None,
            Self::Sent { at, call, request } => {
                call.begin_record(kind, at).with("request", request)
            }
            Self::Result { at, call, reply: Ok(value), usage, .. } => {
                call.begin_record(kind, at).with("value", value).with("usage", usage)
            }
            Self::Result { at, call, reply: Err(failure), .. } => {
                call.begin_record(kind, at).with("error", failure_value(&failure))
            }
            Self::Interrupted { at, call, doubtful, .. } => {
                call.begin_record(kind, at).with("doubtful", doubtful)
            }
            Self::Asked { at, request, .. } => begin_record(kind, at).with("request", request),
            Self::Answer { at, id, answer, .. } => {
                begin_record(kind, at).with("id", id).with("answer", answer)
            }
            Self::Timer { at, id, .. } => begin_record(kind, at).with("id", id),
            Self::Message { at, message } => {
                begin_record(kind, at).with("to", message.to).with("text", message.text)
            }
            Self::Ended { at, end, unsent, reach, report } => {
                let mut stored = with_end(begin_record(kind, at), end).with("unsent", unsent);
                stored.extend(report.to_stored().iter());
                reach.put_in(stored)
            }
            Self::Undoing { at, end, sent, reach } => {
                reach.put_in(with_end(begin_record(kind, at), end).with("sent", sent))
            }
            Self::Continued { at } | Self::Resumed { at } => begin_record(kind, at),
            Self::Replaced { at, by } => begin_record(kind, at).with("by", by),
            Self::Counted { at, write, address, keys } => begin_record(kind, at)
                .with("write", write)
                .with("address", address)
                .with("keys", keys),
            Self::Voided { at, write } => begin_record(kind, at).with("write", write),
            Self::Undoable { at, note } => begin_record(kind, at).with("write", note),
            Self::Salvaged { at, salvaged } => {
                let Salvaged { end, report, listed, in_doubt, round } = *salvaged;
                let mut stored = with_end(begin_record(kind, at), end);
                stored.extend(report.to_stored().iter());
                stored.with("listed", listed).with("in_doubt", in_doubt).with("round", round)
            }
            Self::Switched { at, switch } => begin_record(kind, at)
                .with("semantics", switch.semantics.number())
                .with("engine", env!("CARGO_PKG_VERSION"))
                .with(
                    "point",
                    match switch.point {
                        SwitchPoint::BeforeWork => Value::from("before"),
                        SwitchPoint::AfterNode(node) => node.into(),
                        SwitchPoint::AfterWork => "after".into(),
                    },
                )
                .with("asks", switch.asks_before_writes),
            Self::Found { at, finding: Finding::Zone(zone) } => {
                begin_record(kind, at).with("name", zone.name()).with("rules", zone.rules())
            }
            Self::Found { at, finding: Finding::LimitMet(place, failure) } => {
                begin_record(kind, at).with("place", place).with("error", failure_value(&failure))
            }
        };
        if let Some(mark) = reused {
            stored.insert("reused", object! {"entry" => mark.entry});
        }
        Some(stored)
    }

    pub(super) fn from_stored(stored: &Value) -> Self {
        Self::read(Fields(stored)).unwrap_or(Self::NotUnderstood)
    }

    fn read(fields: Fields<'_>) -> Option<Self> {
        let at = fields.time("at")?;
        let mark = fields.inner("reused");
        let reused = (!mark.0.is_null()).then(|| ReuseMark { entry: mark.count("entry") });
        Some(match fields.value("type").as_str()? {
            "start" => Self::Start(Header {
                at,
                metadata: fields.value("metadata").clone(),
                is_mocked: fields.flag("mocked"),
                is_stored: fields.flag("stored"),
                has_layers: fields.flag("layers"),
                semantics: fields.semantics()?,
            }),
            "sent" => {
                let request = fields.value("request").clone();
                Self::Sent { at, call: CallName::read(fields)?, request }
            }
            "result" => {
                let reply = match failure_of(fields.value("error")) {
                    Some(failure) => Err(failure),
                    None => Ok(fields.value("value").clone()),
                };
                let usage = fields.value("usage").clone();
                Self::Result { at, call: CallName::read(fields)?, reply, usage, reused }
            }
            "interrupted" => {
                let doubtful = fields.flag("doubtful");
                Self::Interrupted { at, call: CallName::read(fields)?, doubtful, reused }
            }
            "asked" => {
                let request = fields.inner("request");
                Self::Asked { at, id: request.text("id")?, request: request.0.clone() }
            }
            "answer" => {
                let answer = fields.object("answer")?.into();
                Self::Answer { at, id: fields.text("id")?, answer, reused }
            }
            "timer" => Self::Timer { at, id: fields.text("id")?, reused },
            "message" => Self::Message { at, message: Message::from_value(fields.0, None)? },
            "ended" => Self::Ended {
                at,
                end: read_end(fields)?,
                unsent: fields.texts("unsent").collect(),
                reach: Reach::read(fields),
                report: Box::new(Report::from_stored(fields.0)?),
            },
            "undoing" => Self::Undoing {
                at,
                end: read_end(fields)?,
                sent: fields.texts("sent").collect(),
                reach: Reach::read(fields),
            },
            "continued" => Self::Continued { at },
            "resumed" => Self::Resumed { at },
            "replaced" => Self::Replaced { at, by: fields.text("by")? },
            "counted" => Self::Counted {
                at,
                write: fields.count("write")?,
                address: fields.text("address")?,
                keys: fields.value("keys").clone(),
            },
            "voided" => Self::Voided { at, write: fields.count("write")? },
            "undoable" => Self::Undoable { at, note: fields.object("write")? },
            "salvaged" => {
                let salvaged = Salvaged {
                    end: read_end(fields)?,
                    report: Report::from_stored(fields.0)?,
                    listed: fields.count("listed")?,
                    in_doubt: fields.texts("in_doubt").collect(),
                    round: fields.value("round").as_u64(),
                };
                Self::Salvaged { at, salvaged: salvaged.into() }
            }
            "switched" => {
                let switch = Switch {
                    semantics: fields.semantics()?,
                    point: match fields.value("point") {
                        point if *point == "before" => SwitchPoint::BeforeWork,
                        point if *point == "after" => SwitchPoint::AfterWork,
                        node => SwitchPoint::AfterNode(node.as_u64()?),
                    },
                    asks_before_writes: fields.flag("asks"),
                };
                Self::Switched { at, switch }
            }
            "zone" => {
                let zone = ZoneRules::stored(fields.text("name")?, fields.text("rules")?)?;
                Self::Found { at, finding: Finding::Zone(zone) }
            }
            "limit" => {
                let failure = failure_of(fields.value("error"))?;
                Self::Found { at, finding: Finding::LimitMet(fields.text("place")?, failure) }
            }
            _ => return None,
        })
    }
}
