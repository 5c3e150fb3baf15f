//! The first record: all that a run needs to be computed again, whatever has been edited since.

use super::codec::json;
use super::fields::Fields;
use super::reuse::{ReuseCache, ReuseEntry};
use flowgraph::capability::{RunContext, ToolContract};
use flowgraph::node::{Environment, Semantics, ZoneRules};
use flowgraph::{
    ApprovalMode, Graph, Object, Schedule, Text, Timestamp, Value, Vocabulary, object,
};
use flowgraph_machine::machine::{Machine, Origin, Setup};
use flowgraph_machine::plan::{Flow, Pins};
use std::collections::HashMap;
use std::ops::Range;

/// All that a run starts from.
#[derive(Clone)]
pub struct Start {
    /// Its flow.
    pub flow: Flow,
    /// Its input and options.
    pub setup: Setup,
    /// When it starts.
    pub at: Timestamp,
    /// For a fork: what it may reuse.
    pub reusable: Option<Vec<ReuseEntry>>,
    /// An earlier one only if it was read from a journal.
    pub(crate) semantics: Semantics,
    /// The first rules that it has for each time zone. Records of their own hold them.
    pub(crate) zones: Vec<ZoneRules>,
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

impl Start {
    /// The start of a new run.
    pub fn new(flow: Flow, setup: Setup, at: Timestamp) -> Self {
        Self { flow, setup, at, reusable: None, semantics: Semantics::CURRENT, zones: Vec::new() }
    }

    /// Settles the rules of each time zone that the flow or its input names. A system that computes
    /// the journal anew from its first records then finds them there.
    pub fn settle_zones(&mut self) {
        let programs: String =
            self.flow.tables().plans.iter().map(|plan| json(&plan.graph)).collect();
        if ZoneRules::are_read_by(&programs) {
            let (items, inputs) = (json(&self.setup.items), json(&self.setup.inputs));
            self.zones = ZoneRules::named_in(&format!("{programs}{items}{inputs}"));
        }
    }

    /// The run before its first step, and what it may reuse.
    pub fn into_machine(self) -> (Machine, ReuseCache) {
        let mut environment = Environment { semantics: self.semantics, ..Environment::default() };
        for zone in self.zones {
            environment.zones.set(zone);
        }
        let machine = Machine::with_environment(environment, self.flow, self.setup, self.at);
        (machine, ReuseCache::new(self.reusable.unwrap_or_default(), self.semantics))
    }

    pub(super) fn to_stored(&self) -> Object {
        let (setup, compiled) = (&self.setup, self.flow.tables());
        let stored = compiled
            .plans
            .iter()
            .filter_map(|plan| Some((plan.id.as_ref()?, graph_text(&plan.graph))));
        let origin = setup.origin.as_ref().map(|origin| {
            let times = origin.times.iter().map(|(unit, time)| (unit, time.as_micros()));
            let kept = origin.kept_keys.iter().map(|(node, keys)| (node, Value::from_iter(keys)));
            let kept = Some(kept.collect::<Object>()).filter(|kept| !kept.is_empty());
            let mut stored =
                object! {"run" => &origin.run_id, "times" => times.collect::<Object>()};
            stored.extend(kept.map(|kept| ("kept_keys", kept)));
            stored.extend(origin.keeps_writes.then_some(("keeps_writes", true)));
            stored
        });
        let reusable = self.reusable.as_deref();
        let reusable = reusable.map(|all| all.iter().map(ReuseEntry::to_stored).collect::<Value>());
        let mut record = object! {
            "type" => "start",
            "at" => self.at.as_micros(),
            "engine" => env!("CARGO_PKG_VERSION"),
            "semantics" => self.semantics.number(),
            "run" => &setup.run_id,
            "flow" => setup.flow_id.as_ref(),
            "identity" => setup.identity.as_ref(),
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
            "metadata" => setup.context.metadata(),
            "pins" => setup.pins.clone().into_iter().collect::<Object>(),
            "inner_pins" => setup.inner_pins.clone().into_iter().collect::<Object>(),
            "origin" => origin,
            "memo" => reusable,
        };
        let scope = Some(setup.context.scope()).filter(|scope| !scope.is_default());
        record.extend(scope.map(|scope| ("scope", scope.as_str())));
        record.extend(setup.context.started_by().map(|name| ("started_by", name)));
        record.extend(setup.flow_version.map(|version| ("flow_version", version)));
        record.extend(super::plugins::to_stored(compiled));
        record
    }

    /// The vocabulary must be [as the record has it](super::plugins::as_recorded).
    pub(super) fn from_stored(stored: &Value, vocabulary: &Vocabulary) -> Option<Self> {
        let fields = Fields(stored);
        let flow = read_flow(fields, vocabulary)?;
        let trigger = flow.root().find(&fields.text("trigger")?);
        let setup = Setup {
            run_id: fields.text("run")?,
            flow_id: fields.text("flow"),
            identity: fields.text("identity"),
            trigger: trigger.filter(|node| flow.root().triggers.contains(node))?,
            items: fields.array("items")?,
            inputs: fields.object("inputs")?,
            request: fields.value("request").clone(),
            context: run_context_of(stored)?,
            flow_version: fields.value("flow_version").as_u64(),
            schedule: Schedule::parse(&fields.text("schedule")?)?,
            concurrency: fields.count("concurrency").unwrap_or(usize::MAX),
            floor: ApprovalMode::parse(&fields.text("floor")?)?,
            budget: fields.parsed("budget")?,
            pins: pins_of(fields.value("pins")),
            inner_pins: pins_of(fields.value("inner_pins")),
            origin: read_origin(fields.inner("origin")),
        };
        let reusable = match fields.array("memo") {
            Some(all) => Some(all.iter().map(ReuseEntry::from_stored).collect::<Option<_>>()?),
            None => None,
        };
        let semantics = fields.semantics()?;
        Some(Self { reusable, semantics, ..Self::new(flow, setup, fields.time("at")?) })
    }
}

/// Reads the members `scope`, `started_by` and `metadata`, which may all be absent.
pub fn run_context_of(stored: &Value) -> Option<RunContext> {
    let scope =
        stored["scope"].as_text().map_or_else(Text::default, Text::clone).try_into().ok()?;
    Some(RunContext::new(
        scope,
        stored["started_by"].as_text().cloned(),
        stored["metadata"].clone(),
    ))
}

/// Where the bytes of a first record have the graphs and contracts, which other runs have too.
/// No JSON string holds these patterns, since its quotes are escaped.
pub fn flow_bytes(record: &[u8]) -> Option<Range<usize>> {
    let text = str::from_utf8(record).ok()?;
    let start = text.find(r#","graph":"#)?;
    Some(start..start + text[start..].find(r#","budget":"#)?)
}

fn read_flow(fields: Fields<'_>, vocabulary: &Vocabulary) -> Option<Flow> {
    let stored = fields.value("flows").members();
    let stored = stored.map(|(id, text)| Some((id.to_string(), graph_of(text)?)));
    let stored: HashMap<_, _> = stored.collect::<Option<_>>()?;
    let contracts: Vec<ToolContract> = flowgraph::from_json(&*fields.text("contracts")?).ok()?;
    Flow::restore(
        &graph_of(fields.value("graph"))?,
        stored,
        (contracts, &fields.object("profiles")?),
        &fields.parsed("limits")?,
        fields.texts("props").collect(),
        vocabulary,
    )
}

fn read_origin(fields: Fields<'_>) -> Option<Origin> {
    let times = fields.value("times").members();
    let times =
        times.filter_map(|(unit, at)| Some((unit.clone(), Timestamp::from_micros(at.as_i64()?))));
    let kept = fields.inner("kept_keys");
    let kept_keys = kept.0.members().map(|(node, _)| (node.clone(), kept.texts(node).collect()));
    Some(Origin {
        run_id: fields.text("run")?,
        times: times.collect(),
        kept_keys: kept_keys.collect(),
        keeps_writes: fields.flag("keeps_writes"),
    })
}
