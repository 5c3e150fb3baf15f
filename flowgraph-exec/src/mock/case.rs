use super::expect::{Expect, Mismatch};
use crate::engine::Engine;
use crate::options::RunOptions;
use crate::script::{Mocks, MocksError, check_form};
use flowgraph::{ApprovalMode, Graph, Object, Profile, Schedule, Text, Value, value};
use std::collections::HashMap;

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
    let expect = value!({"type": "object", "required": ["status"], "additionalProperties": false, "properties": {
        "status": {"enum": ["completed", "waiting", "failed", "rejected", "cancelled"]},
        "output": array, "ports": object, "skipped": array, "calls": object, "keys": object, "tools": object,
        "waiting": array, "undo": array, "warnings": array, "error": array, "mentions": array, "never_mentions": array,
        "elapsed_ms": object,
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
    /// The engine supplies sub-flows, contracts and limits.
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
            Expect(expect)
                .check(&outcome)
                .map_err(|all| Mismatch(all.0.into_iter().map(under).collect()))?;
        }
        Ok(())
    }
}
