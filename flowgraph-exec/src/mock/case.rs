use super::expect::{Expect, Mismatch, unused_in};
use super::recorded;
use crate::engine::Engine;
use crate::options::RunOptions;
use crate::script::{Mocks, MocksError, check_form};
use flowgraph::{ApprovalMode, Graph, Object, Profile, Schedule, Text, Value, value};
use flowgraph_machine::report::UnusedReply;
use std::collections::{HashMap, HashSet};

/// A test of a flow as data: `{about, flow, input, inputs, mocks, expect}`.
#[derive(Clone, Debug)]
pub struct Case {
    graph: Graph,
    flows: HashMap<String, Graph>,
    profiles: Vec<(Text, Profile)>,
    options: RunOptions,
    mocks: Mocks,
    expect: Object,
}

fn form() -> Value {
    let (object, array) = (value!({"type": "object"}), value!({"type": "array"}));
    let text = value!({"type": "string"});
    let texts = value!({"type": "array", "items": text});
    let lists = value!({"type": "object", "additionalProperties": array});
    let expect = value!({"type": "object", "required": ["status"], "additionalProperties": false, "properties": {
        "status": {"enum": ["completed", "waiting", "failed", "rejected", "cancelled"]},
        "output": array, "ports": object, "skipped": texts, "calls": object, "keys": object, "tools": object,
        "waiting": array, "undo": array, "warnings": array, "error": array, "mentions": texts, "never_mentions": texts,
        "args": lists, "requests": lists,
        "elapsed_ms": {"type": "object", "additionalProperties": false, "properties": {"eager": {}, "layered": {}, "sequential": {}}},
        "schedules": {"type": "array", "minItems": 1, "items": {"enum": ["eager", "layered", "sequential"]}},
    }});
    value!({"type": "object", "required": ["flow", "expect"], "additionalProperties": false, "properties": {
        "about": text, "run_id": text, "flow_id": text, "trigger": text, "request": {}, "flows": object,
        "profiles": object, "budget": object,
        "approval_floor": {"enum": ["auto", "ask", "ask_once", "ask_all", "read_only"]}, "flow": object, "input": {}, "inputs": object, "mocks": object,
        "expect": expect,
    }})
}

impl TryFrom<&Value> for Case {
    type Error = MocksError;

    fn try_from(document: &Value) -> Result<Self, MocksError> {
        check_form(form(), document)?;
        let document = &recorded::upgraded(document);
        let options = match document.get("input") {
            Some(Value::Array(items)) => RunOptions::new().items(items),
            Some(item) => RunOptions::new().input(item),
            None => RunOptions::new(),
        };
        let options = document["inputs"]
            .members()
            .fold(options, |options, (name, value)| options.set_input(name, value));
        let text = |key: &str| document[key].as_text().into_iter();
        let options =
            text("run_id").fold(options.request(&document["request"]), RunOptions::run_id);
        let options = text("trigger")
            .fold(text("flow_id").fold(options, RunOptions::flow_id), RunOptions::trigger);
        let options = text("approval_floor")
            .filter_map(|mode| ApprovalMode::parse(mode))
            .fold(options, RunOptions::approval_floor);
        let flows = document["flows"]
            .members()
            .filter_map(|(id, graph)| Some((id.to_string(), graph.as_object()?.clone().into())));
        let object = |key: &str| document[key].as_object().cloned().unwrap_or_default();
        let mocks = Mocks::try_from(&Value::from(object("mocks")))?;
        let profile = |(name, profile): (&Text, _)| Ok((name.clone(), Profile::try_from(profile)?));
        let budget = Value::from(object("budget")).to_serde().map_err(|_| MocksError::Value {
            path: "budget".into(),
            expected: "counts of `tokens`, `model_calls` and `tool_calls`",
        })?;
        Ok(Self {
            profiles: document["profiles"]
                .members()
                .map(profile)
                .collect::<Result<_, MocksError>>()?,
            graph: object("flow").into(),
            flows: flows.collect(),
            options: options.budget(budget).trace(true),
            mocks,
            expect: object("expect"),
        })
    }
}

impl Case {
    /// The same case for another graph, such as the flow as it is today.
    #[must_use]
    pub fn with_graph(self, graph: Graph) -> Self {
        Self { graph, ..self }
    }

    /// Runs the case with its mocks, under each schedule that it lists, or else under all three.
    /// The engine supplies sub-flows, contracts and limits, and runs the JavaScript that has no
    /// reply. Each reply must be used under one of the schedules.
    pub async fn check(&self, engine: &Engine) -> Result<(), Mismatch> {
        let mut engine = engine.clone().with_mocks(self.mocks.clone());
        engine.store = None;
        if !self.flows.is_empty() {
            engine = engine.with_resolver(self.flows.clone());
        }
        for (name, profile) in &self.profiles {
            engine = engine.with_profile(name, profile.clone());
        }
        let listed = self.expect["schedules"].elements();
        let schedules = [Schedule::Eager, Schedule::Layered, Schedule::Sequential].into_iter();
        let flow =
            engine.compile(&self.graph).map_err(|error| Mismatch(vec![error.to_string()]))?;
        let mut never_used: Option<Vec<UnusedReply>> = None;
        for schedule in schedules
            .filter(|one| listed.is_empty() || listed.iter().any(|name| *name == one.as_str()))
        {
            let mut expect = self.expect.clone();
            let elapsed =
                expect.remove("elapsed_ms").and_then(|all| all.get(schedule.as_str()).cloned());
            expect.extend(elapsed.map(|elapsed| ("elapsed_ms", elapsed)));
            let run = engine.run(&flow, self.options.clone().schedule(schedule));
            let outcome = run.map_err(|error| Mismatch(vec![error.to_string()]))?.await;
            let under = |fault| format!("[{}] {fault}", schedule.as_str());
            let (faults, unused) = (Expect(expect).faults(&outcome), unused_in(&outcome));
            if !faults.is_empty() {
                return Mismatch::of(faults.into_iter().map(under).collect(), unused);
            }
            let places: HashSet<_> = unused.iter().map(|reply| &reply.place).collect();
            let so_far = never_used.get_or_insert_with(|| unused.to_vec());
            so_far.retain(|reply| places.contains(&reply.place));
        }
        Mismatch::of(Vec::new(), &never_used.unwrap_or_default())
    }
}
