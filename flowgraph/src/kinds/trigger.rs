use super::{Declared, Kind, MAIN, Shapes, Step, Work, one_of, only_for};
use crate::config::{Reader, choice, config};
use crate::shape::Shape;
use crate::{Failure, Object, Schema, Text};
use std::time::Duration;

config! {
    /// Where a run starts. It emits the starting items.
    pub struct Trigger where check {
        /// What starts the run. `flow` is a parent's `sub_workflow` node.
        on: On = "manual",
        /// The JSON Schema that each starting item must fit.
        schema: Option<Schema>,
        /// For `event`: its name.
        event: Option<Text>,
        /// For `schedule`: a cron expression.
        cron: Option<Text>,
        /// For `schedule`: the time zone of `cron`.
        timezone: Option<Text>,
        /// For `schedule`: an interval.
        every: Option<Duration>,
        /// For `schedule`: one RFC 3339 time.
        at: Option<Text>,
    }
}

choice! {
    pub enum On {
        Manual = "manual",
        Webhook = "webhook",
        Schedule = "schedule",
        Event = "event",
        Flow = "flow",
    }
}

fn check(config: &Object, reader: &mut Reader) {
    let Some(on) = On::parse(config["on"].as_str().unwrap_or("manual")) else { return };
    match on {
        On::Event => reader.require(config, "event"),
        _ => only_for(config, reader, &["event"], "with `on: event`"),
    }
    match on {
        On::Schedule => one_of(config, reader, &["cron", "every", "at"]),
        _ => only_for(config, reader, &["cron", "timezone", "every", "at"], "with `on: schedule`"),
    }
}

impl Declared for Trigger {
    const NAME: &'static str = "trigger";
    const EMITS: &'static str = "the starting items";
    const EXAMPLE: &'static str = r#"{"on": "manual", "schema": {"type": "object"}}"#;
    const WHOLE_LIST: bool = true;

    const INPUTS: &'static [&'static str] = &[];
}

impl Kind for Trigger {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        work.forward_all(MAIN)?;
        Ok(Step::Done)
    }

    fn shape(&self, _: &dyn Shapes, _: usize) -> Shape {
        self.schema
            .as_ref()
            .map_or_else(Shape::unknown, |schema| Shape::of_schema(schema.as_value()))
    }
}
