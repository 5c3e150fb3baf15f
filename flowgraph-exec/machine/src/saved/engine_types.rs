//! The types of the crates below the machine.

use super::{Identity, Saved, Sink, Source};
use crate::plan::NodeRef;
use crate::plan::lineage::{Lineage, PassPath, Tree};
use crate::saved;
use flowgraph::capability::{Answer, Effect, Request, RequestKind};
use flowgraph::node::{
    Action, Call, CallKind, Ending, GrantedModes, Name, Path, Question, Segment, Semantics, Turn,
    Verdict, ZoneRules,
};
use flowgraph::{ApprovalMode, Array, Failure, Object, Schema, Text, Timestamp, Value};
use std::time::Duration;

impl Saved for Text {
    fn save(&self, sink: &mut impl Sink) {
        sink.text(self);
    }

    fn load(source: &mut Source<'_>) -> Option<Self> {
        source.text()
    }
}

impl Saved for Value {
    #[inline]
    fn save(&self, sink: &mut impl Sink) {
        sink.value(self);
    }

    fn load(source: &mut Source<'_>) -> Option<Self> {
        source.value()
    }
}

fn identity_of_schema(schema: &Schema) -> Option<Identity> {
    schema.as_value().clone().shared_address().map(|address| (address, 1))
}

/// All requests of a node have one schema, which is compiled once.
impl Saved for Schema {
    fn save(&self, sink: &mut impl Sink) {
        sink.shared(identity_of_schema(self), |sink| sink.value(self.as_value()));
    }

    fn load(source: &mut Source<'_>) -> Option<Self> {
        source.shared(identity_of_schema, |source| Self::new(source.value()?).ok())
    }
}

impl Saved for Lineage {
    #[inline]
    fn save(&self, sink: &mut impl Sink) {
        self.0.save(sink);
    }

    fn load(source: &mut Source<'_>) -> Option<Self> {
        source.load().map(Self)
    }
}

saved!(Array as Value, |it| it.clone().into(), |it| it.as_array().cloned());
saved!(Object as Value, |it| it.clone().into(), |it| it.as_object().cloned());
saved!(Answer as Object, |it| it.as_object().clone(), |it| Some(it.into()));
saved!(Timestamp as i64, |it| it.as_micros(), |it| Some(Timestamp::from_micros(it)));
saved!(Semantics as u64, |it| it.number(), Semantics::recorded);
saved!(Path as Vec<Segment>, |it| it.0.clone(), |it| Some(Path(it)));
saved!(CallKind as Text, |it| it.as_str().into(), |it| CallKind::parse(&it));
saved!(Effect as Text, |it| it.as_str().into(), |it| Effect::parse(&it));
saved!(RequestKind as Text, |it| it.as_str().into(), |it| RequestKind::parse(&it));
saved!(ApprovalMode as Text, |it| it.as_str().into(), |it| ApprovalMode::parse(&it));

saved!(ZoneRules as (Text, Text), |it| (it.name().clone(), it.rules().clone()), |(name, rules)| {
    ZoneRules::stored(name, rules)
});

saved!(
    Failure as (Text, Text, Value, Option<Duration>, bool, bool),
    |it| {
        let (code, message, details) =
            (it.code().into(), it.message().into(), it.details().clone());
        (code, message, details, it.retry_delay(), it.is_retryable(), it.is_doubtful())
    },
    |(code, message, details, delay, is_retryable, is_doubtful)| {
        let failure = Failure::new(code, message).with_details(details);
        let failure = delay.into_iter().fold(failure, Failure::retry_after);
        Some(failure.retryable(is_retryable).doubtful(is_doubtful))
    }
);

saved!(
    Request as (Text, Text, RequestKind, Text, Value, Option<Timestamp>),
    |it| {
        let (id, node, message) = (it.id().into(), it.node().into(), it.message().into());
        (id, node, it.kind(), message, it.subject().clone(), it.deadline())
    },
    |(id, node, kind, message, subject, deadline)| {
        Some(Request::new(id, node, kind, message).with_subject(subject).with_deadline(deadline))
    }
);

saved!(struct Call { kind, request, effect, idempotent, tolerant, turn, granted });
saved!(struct GrantedModes { node, profile });
saved!(struct NodeRef { plan, node });
saved!(struct PassPath { outer, head, number, superseded });
saved!(struct Question { kind, message, subject, deadline, schema });
saved!(struct Turn { task, history, may_answer });
saved!(enum Action { Call(call), Ask(question), Sleep(until), Flow { items, inputs } });
saved!(
    enum Ending {
        Completed(output),
        Failed(failure, output),
        Rejected(failure),
    }
);
saved!(
    enum Segment {
        Key(key),
        Index(index),
    }
);
saved!(
    enum Tree {
        Mark(one, passes),
        Set(all, passes),
        Branch(children),
        Claimed(keys, marks),
    }
);
saved!(
    enum Verdict {
        Unasked,
        Approved(answer),
        Denied,
        Refused,
    }
);
saved!(
    enum Name {
        Item,
        Items,
        Index,
        Inputs,
        Trigger,
        Pass,
        Run,
        Now,
        Args,
        Result,
        NodeItem(id),
        NodeItems(id),
    }
);
