use super::script::check_form;
use super::{Expect, Mismatch, Mocks, MocksError};
use crate::{Engine, RunOptions};
use flowgraph::{Graph, Object, Schedule, Value, value};

/// A test of a flow as data: `{about, flow, input, inputs, mocks, expect}`.
#[derive(Clone, Debug)]
pub struct Case {
    graph: Graph,
    options: RunOptions,
    mocks: Mocks,
    expect: Object,
}

fn form() -> Value {
    let (object, array) = (value!({"type": "object"}), value!({"type": "array"}));
    let expect = value!({"type": "object", "required": ["status"], "additionalProperties": false, "properties": {
        "status": {"enum": ["completed", "waiting", "failed", "rejected", "cancelled"]},
        "output": array, "ports": object, "skipped": array, "calls": object, "keys": object, "tools": object,
        "waiting": array, "warnings": array, "error": array, "mentions": array, "never_mentions": array,
        "elapsed_ms": object,
        "schedules": {"type": "array", "minItems": 1, "items": {"enum": ["eager", "layered", "sequential"]}},
    }});
    value!({"type": "object", "required": ["flow", "expect"], "additionalProperties": false, "properties": {
        "about": {"type": "string"}, "flow": object, "input": {}, "inputs": object, "mocks": object,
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
            .fold(options, |options, (name, value)| options.set(name, value));
        let object = |key: &str| document[key].as_object().cloned().unwrap_or_default();
        let mocks = Mocks::try_from(&Value::from(object("mocks")))?;
        Ok(Self {
            graph: object("flow").into(),
            options: options.trace(true),
            mocks,
            expect: object("expect"),
        })
    }
}

impl Case {
    /// Runs the case with its mocks, under each schedule that it lists, or else under all three.
    /// The engine supplies sub-flows, contracts and limits.
    pub async fn check(&self, engine: &Engine) -> Result<(), Mismatch> {
        let engine = engine.clone().with_mocks(self.mocks.clone());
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
