use super::{one_of, only_for};
use crate::binding::Binding;
use crate::config::{Reader, config};
use crate::node::{Declared, Kind, MAIN, Role, Shapes, Step, Work};
use crate::shape::Shape;
use crate::trigger::{AuthName, ControlFields, Incident, Missed, On, Overlap, Pattern, Zone};
use crate::{Failure, Object, Schema, Text, Timestamp, Value, parse_duration};
use std::time::Duration;

const SHORTEST: Duration = Duration::from_millis(100);

config! {
    /// Where a run starts. It emits the starting items.
    pub struct Trigger where check {
        /// What starts the run. `flow` is a parent's `sub_workflow` node, `failure` is another run
        /// that goes wrong, and `source` is a plugin's trigger source.
        on: On = "manual",
        /// The JSON Schema that each starting item must fit. Text from a form or a query becomes
        /// the number or boolean that it declares.
        schema: Option<Schema>,
        /// For `webhook`: how a caller proves itself. `github` and `slack` are their signatures,
        /// and a host can add verifiers. A flow that makes any call must state it.
        auth: AuthName = "none",
        /// For `auth`: the connection that has the secret.
        connection: Option<Text>,
        /// For `webhook` and `source`: deliveries with one key start one run. It can read `item` and `run.request`.
        key: Option<Binding>,
        /// For `event`: its name.
        event: Option<Text>,
        /// For `schedule`: a cron expression, of five fields or with seconds first.
        cron: Option<Pattern>,
        /// For `schedule`: the time zone of `cron`, such as `Europe/Paris`; UTC if absent.
        timezone: Option<Zone>,
        /// For `schedule`: an interval, from when the flow is enabled.
        every: Option<Duration>,
        /// For `schedule`: one RFC 3339 time.
        at: Option<Timestamp>,
        /// For `schedule`: what a time does while the last run has not ended.
        overlap: Overlap = "skip",
        /// For `schedule`: what the times do that are met over a minute late, as after a restart.
        missed: Missed = "once",
        /// For `failure`: what starts a run; all if absent.
        when: Option<Vec<Incident>>,
        /// For `failure`: the ids of the flows whose runs count; all if absent.
        flows: Option<Vec<Text>>,
        /// For `source`: the name that the host has given it.
        source: Option<Text>,
        /// For `source`: what its schema asks for, as literals.
        options: Option<Object>,
        /// For `webhook`, `event`, `failure` and `source`: runs with one key go one at a time, are
        /// debounced or are throttled.
        control: Option<ControlFields>,
    }
}

fn check(config: &Object, reader: &mut Reader) {
    let Some(on) = On::parse(config["on"].as_str().unwrap_or("manual")) else { return };
    match on {
        On::Event => reader.require(config, "event"),
        _ => only_for(config, reader, &["event"], "with `on: event`"),
    }
    match (on, config["auth"].as_str()) {
        (On::Webhook, None | Some("none")) => {
            only_for(config, reader, &["connection"], "with `auth`")
        }
        (On::Webhook, _) => {
            reader.require(config, "connection");
            reader.literal(config, "connection");
        }
        _ => only_for(config, reader, &["auth", "connection"], "with `on: webhook`"),
    }
    match on {
        On::Source => reader.require(config, "source"),
        _ => only_for(config, reader, &["source", "options"], "with `on: source`"),
    }
    if !matches!(on, On::Webhook | On::Source) {
        only_for(config, reader, &["key"], "with `on: webhook` or `source`");
    }
    if !matches!(on, On::Webhook | On::Event | On::Failure | On::Source) {
        let unless = "with `on: webhook`, `event`, `failure` or `source`";
        only_for(config, reader, &["control"], unless);
    }
    match on {
        On::Failure => check_failure(config, reader),
        _ => only_for(config, reader, &["when", "flows"], "with `on: failure`"),
    }
    if on != On::Schedule {
        let keys = ["cron", "timezone", "every", "at", "overlap", "missed"];
        return only_for(config, reader, &keys, "with `on: schedule`");
    }
    one_of(config, reader, &["cron", "every", "at"]);
    if !config["every"].is_null() || !config["at"].is_null() {
        only_for(config, reader, &["timezone"], "with `cron`");
    }
    if config["every"].as_str().and_then(parse_duration).is_some_and(|every| every < SHORTEST) {
        reader.reject("every", "must be at least `100ms`");
    }
}

fn check_failure(config: &Object, reader: &mut Reader) {
    if !config["schema"].is_null() {
        reader.reject("schema", "cannot go with `on: failure`, whose item has a schema of its own");
    }
    for key in ["when", "flows"] {
        if config[key].as_array().is_some_and(|all| all.is_empty()) {
            reader.reject(key, "is empty, so no run would start; leave it out to have all");
        }
    }
}

impl Trigger {
    /// The first incident that starts a run.
    fn incident(&self) -> Option<Incident> {
        let first = self.when.iter().flatten().next();
        (self.on == On::Failure).then(|| first.copied().unwrap_or(Incident::Failed))
    }
}

impl Declared for Trigger {
    const NAME: &'static str = "trigger";
    const ROLE: Role = Role::Start;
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
        self.start_schema()
            .map_or_else(Shape::unknown, |schema| Shape::of_schema(schema.as_value()))
    }

    fn start_schema(&self) -> Option<&Schema> {
        self.schema.as_ref().or_else(|| self.incident()?.schema())
    }

    fn default_item(&self) -> Option<Value> {
        self.incident().map(Incident::sample)
    }
}
