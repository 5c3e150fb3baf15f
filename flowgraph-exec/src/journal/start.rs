//! The first record: all that a run needs to be computed again, whatever has been edited since.

use super::frame::json;
use crate::machine::{Origin, Setup};
use crate::options::Pins;
use crate::plan::Flow;
use flowgraph::capability::ToolContract;
use flowgraph::{ApprovalMode, Graph, Object, Schedule, Timestamp, Value, object};
use std::collections::HashMap;

pub(crate) struct Start {
    pub(crate) flow: Flow,
    pub(crate) setup: Setup,
    pub(crate) at: Timestamp,
    /// For a fork: what it may reuse.
    pub(crate) memo: Value,
}

/// As text, since a graph may nest as deep as a record can.
fn graph_text(graph: &Graph) -> Value {
    json(graph).into()
}

fn graph_of(text: &Value) -> Option<Graph> {
    text.as_str()?.parse::<Value>().ok()?.try_into().ok()
}

fn pins_of(value: &Value) -> Pins {
    value
        .members()
        .filter_map(|(node, items)| Some((node.clone(), items.as_array()?.clone())))
        .collect()
}

pub(super) fn time_of(value: &Value) -> Option<Timestamp> {
    value.as_i64().map(Timestamp::from_micros)
}

impl Start {
    pub(super) fn to_record(&self) -> Object {
        let (setup, compiled) = (&self.setup, &self.flow.0);
        let stored = compiled
            .plans
            .iter()
            .filter_map(|plan| Some((plan.id.as_ref()?, graph_text(&plan.graph))));
        let origin = setup
            .origin
            .as_ref()
            .map(|origin| object! {"run" => &origin.run_id, "times" => origin.times.iter().map(|(unit, time)| (unit, time.as_micros())).collect::<Object>()});
        object! {
            "type" => "start",
            "at" => self.at.as_micros(),
            "engine" => env!("CARGO_PKG_VERSION"),
            "run" => &setup.run_id,
            "flow" => setup.flow_id.as_ref(),
            "graph" => graph_text(self.flow.graph()),
            "flows" => stored.collect::<Object>(),
            "props" => self.flow.root().stubs.iter().collect::<Value>(),
            "contracts" => json(&compiled.contracts.values().map(|tool| &tool.contract).collect::<Vec<_>>()),
            "profiles" => compiled.profiles.clone(),
            "budget" => Value::from_serde(&setup.budget).ok(),
            "limits" => Value::from_serde(&compiled.limits).ok(),
            "schedule" => setup.schedule.as_str(),
            "concurrency" => (setup.concurrency < usize::MAX).then_some(setup.concurrency),
            "floor" => setup.floor.as_str(),
            "trigger" => &self.flow.root().nodes[setup.trigger].id,
            "items" => setup.items.clone(),
            "inputs" => setup.inputs.clone(),
            "request" => &setup.request,
            "metadata" => &setup.metadata,
            "pins" => setup.pins.clone().into_iter().collect::<Object>(),
            "inner_pins" => setup.inner_pins.clone().into_iter().collect::<Object>(),
            "origin" => origin,
            "memo" => &self.memo,
        }
    }

    pub(crate) fn first_of(records: &[Value]) -> Result<Self, super::JournalError> {
        let unfit = || super::JournalError::Diverged {
            record: 0,
            fault: "its flow does not compile".into(),
        };
        records.first().and_then(Self::from_record).ok_or_else(unfit)
    }

    fn from_record(record: &Value) -> Option<Self> {
        let flows =
            record["flows"].members().map(|(id, text)| Some((id.to_string(), graph_of(text)?)));
        let flows: HashMap<_, _> = flows.collect::<Option<_>>()?;
        let contracts: Vec<ToolContract> =
            serde_json::from_str(record["contracts"].as_str()?).ok()?;
        let stubs = record["props"].elements().iter().filter_map(Value::as_text).cloned().collect();
        let flow = Flow::restore(
            &graph_of(&record["graph"])?,
            flows,
            (contracts, record["profiles"].as_object()?),
            &record["limits"].to_serde().ok()?,
            stubs,
        )?;
        let times = record["origin"]["times"]
            .members()
            .filter_map(|(unit, time)| Some((unit.clone(), time_of(time)?)));
        let setup = Setup {
            run_id: record["run"].as_text()?.clone(),
            flow_id: record["flow"].as_text().cloned(),
            trigger: flow
                .root()
                .find(record["trigger"].as_str()?)
                .filter(|node| flow.root().triggers.contains(node))?,
            items: record["items"].as_array()?.clone(),
            inputs: record["inputs"].as_object()?.clone(),
            request: record["request"].clone(),
            metadata: record["metadata"].clone(),
            schedule: Schedule::parse(record["schedule"].as_str()?)?,
            concurrency: record["concurrency"]
                .as_u64()
                .and_then(|calls| calls.try_into().ok())
                .unwrap_or(usize::MAX),
            floor: ApprovalMode::parse(record["floor"].as_str()?)?,
            budget: record["budget"].to_serde().ok()?,
            pins: pins_of(&record["pins"]),
            inner_pins: pins_of(&record["inner_pins"]),
            origin: record["origin"]["run"]
                .as_text()
                .map(|run_id| Origin { run_id: run_id.clone(), times: times.collect() }),
        };
        Some(Self { flow, setup, at: time_of(&record["at"])?, memo: record["memo"].clone() })
    }
}
