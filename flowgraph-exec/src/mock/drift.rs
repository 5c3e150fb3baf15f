//! Leaving the time out of a recorded call.
//!
//! A test's clock repeats that of the run until a timer fires, which in a real run is always a little
//! late, or until the run is resumed. From then on it has *drifted*.

use crate::script::ANY;
use flowgraph::{Object, Timestamp, Value};
use flowgraph_machine::machine::Machine;

/// A time may have been rounded to seconds.
const SLACK_MICROS: f64 = 1e6;

pub(super) fn reads_time(machine: &Machine) -> bool {
    machine.flow().tables().plans.iter().flat_map(|plan| &plan.nodes).any(|node| node.reads_now)
}

fn is_time_of_run(value: &Value, machine: &Machine) -> bool {
    let micros = |time: Timestamp| time.as_micros() as f64;
    let span = micros(machine.started()) - SLACK_MICROS..=micros(machine.now()) + SLACK_MICROS;
    let written = value.as_str().and_then(Timestamp::parse).map(micros);
    let counted = value.as_f64().into_iter().flat_map(|count| [count * 1e6, count * 1e3]);
    counted.chain(written).any(|time| span.contains(&time))
}

/// A request in which each time that lies within the run may be any.
pub(super) fn timeless(value: &Value, machine: &Machine) -> Value {
    match value {
        Value::Object(members) => {
            let members = members.iter().map(|(key, inner)| (key, timeless(inner, machine)));
            members.collect::<Object>().into()
        }
        Value::Array(all) => all.iter().map(|inner| timeless(inner, machine)).collect(),
        time if is_time_of_run(time, machine) => ANY.into(),
        other => other.clone(),
    }
}

/// Whether a request to a model seems to have a time of day near `now`, written out or as a count.
pub(super) fn mentions_time(request: &Object, now: Timestamp) -> bool {
    let prompts = request["messages"].elements().iter().filter(|it| it["role"] == "user");
    let texts = prompts.map(|message| &message["text"]).chain([&request["system"]]);
    let first_digits = (now.as_micros() / 1_000_000_000_000).to_string();
    let is_clock = |it: &[u8]| matches!(it, [b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9']);
    let mut texts = texts.filter_map(Value::as_str);
    texts.any(|text| text.contains(&first_digits) || text.as_bytes().windows(4).any(is_clock))
}
