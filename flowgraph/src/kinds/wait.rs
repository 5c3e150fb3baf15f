use super::{one_of, only_for};
use crate::binding::Bound;
use crate::capability::RequestKind;
use crate::config::{Reader, config};
use crate::node::{
    Action, Declared, ItemFlow, Kind, MAIN, Question, Reply, ResultSource, Shapes, Step, Work, only,
};
use crate::shape::Shape;
use crate::{Failure, Object, Text, Timestamp, Value};
use std::time::Duration;

config! {
    /// Waits once for all items, then passes them on. After an event it emits the event's payload.
    pub(super) struct Wait where check {
        /// How long.
        r#for: Option<Bound<Duration>>,
        /// Until when.
        until: Option<Bound<Timestamp>>,
        /// The name of an event from the host.
        event: Option<Bound<Text>>,
        /// How long to wait for the event before the items leave by `timeout`.
        deadline: Option<Duration>,
    }
}

const TIMEOUT: usize = 1;

fn check(config: &Object, reader: &mut Reader) {
    one_of(config, reader, &["for", "until", "event"]);
    if !config["for"].is_null() || !config["until"].is_null() {
        only_for(config, reader, &["deadline"], "with `event`");
    }
}

impl Declared for Wait {
    const NAME: &'static str = "wait";
    const WAITS: bool = true;
    const EMITS: &'static str = "its input items, or an event's payload";
    const EXAMPLE: &'static str = r#"{"for": "30s"}"#;
    const OUTPUTS: &'static [&'static str] = &["main", "timeout"];
    const WHOLE_LIST: bool = true;

    fn item_flow(_: &Value) -> ItemFlow {
        ItemFlow::Mapped
    }

    fn steady_port(config: &Value) -> Option<&'static str> {
        config["deadline"].is_null().then_some("main")
    }
}

impl Kind for Wait {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        let action = match (&self.event, &self.until, &self.r#for) {
            (Some(event), ..) => Action::Ask(Question {
                schema: None,
                kind: RequestKind::Event,
                message: event.get(work, 0)?,
                subject: Value::Null,
                deadline: self.deadline,
            }),
            (_, Some(until), _) => Action::Sleep(until.get(work, 0)?),
            (.., span) => {
                let span = span.as_ref().map(|span| span.get(work, 0)).transpose()?;
                Action::Sleep(work.now().after(span.unwrap_or_default()))
            }
        };
        Ok(action.into())
    }

    fn resume(&self, work: &mut dyn Work, _: Value, replies: Vec<Reply>) -> Result<Step, Failure> {
        match only(replies)?.get("value") {
            Some(payload) => work.emit(MAIN, payload.clone())?,
            None => work.forward_all(if self.event.is_some() { TIMEOUT } else { MAIN })?,
        }
        Ok(Step::Done)
    }

    fn shape(&self, shapes: &dyn Shapes, port: usize) -> Shape {
        if self.event.is_some() && port == MAIN { Shape::unknown() } else { shapes.input() }
    }

    fn result_source(&self) -> ResultSource<'_> {
        if self.event.is_some() { ResultSource::Unknown } else { ResultSource::Computed }
    }

    fn deadline(&self) -> Option<Duration> {
        self.deadline
    }
}
