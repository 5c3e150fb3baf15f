//! A right flow, and what becomes of each mistake that is made in it.

use flowgraph::{Graph, Object, Value, object};
use flowgraph_exec::mock::Mocks;
use flowgraph_exec::{Engine, RunOptions};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verdict {
    Missed,
    Found,
    /// It has a fix, after which the flow does not do what the right one does.
    FixDiffers,
    Mended,
}

pub(crate) struct Finding {
    /// Its code or list, its node and its field.
    place: String,
    pub(crate) text: String,
    pub(crate) is_error: bool,
}

pub(crate) struct Subject<'a> {
    file: &'a Value,
    engine: Engine,
    right: Graph,
    right_findings: Vec<Finding>,
    right_behaviour: Vec<Value>,
}

fn engine(file: &Value, mocks: &Value) -> Engine {
    let common = object! {"now" => "2027-01-04T09:00:00Z", "contracts" => &file["contracts"]};
    let mocks: Object = common.iter().chain(mocks.members()).collect();
    Engine::new().with_mocks(Mocks::try_from(&Value::from(mocks)).unwrap())
}

/// What the validator says, and then all but the unverifiable of a dry run that is given no data.
fn findings(engine: &Engine, graph: &Graph) -> Vec<Finding> {
    let report = engine.validator().validate(graph);
    let mut all: Vec<_> = (report.diagnostics().iter())
        .map(|it| Finding {
            place: format!("{} {:?} {:?}", it.code(), it.node(), it.field()),
            text: it.to_string(),
            is_error: it.is_error(),
        })
        .collect();
    let Ok(flow) = engine.compile(graph) else { return all };
    let dry_run = engine.dry_run(&flow, RunOptions::new()).unwrap();
    all.extend(dry_run.coverage.missed.iter().map(|name| {
        let text = format!("missed {name}");
        Finding { place: text.clone(), text, is_error: false }
    }));
    let lists =
        [("fault", dry_run.faults), ("risk", dry_run.risks), ("null", dry_run.null_bindings)];
    for (list, remarks) in lists {
        all.extend(remarks.iter().map(|it| Finding {
            place: format!("{list} {} {:?}", it.node, it.field),
            text: format!("{list} {it}"),
            is_error: list == "fault",
        }));
    }
    all
}

/// For each sample: how the run ends, when, with what output and response, and after which calls.
fn behaviour(file: &Value, graph: &Graph) -> Vec<Value> {
    let run = |sample: &Value| {
        let engine = engine(file, &sample["mocks"]);
        let options = match &sample["input"] {
            Value::Null => RunOptions::new(),
            Value::Array(items) => RunOptions::new().items(items),
            item => RunOptions::new().input(item),
        };
        let options = (sample["inputs"].members())
            .fold(options, |options, (name, value)| options.set_input(name, value));
        let run = engine.run(&engine.compile(graph).ok()?, options.run_id("sample").trace(true));
        let outcome = futures::executor::block_on(run.ok()?);
        let mut calls: Vec<_> =
            outcome.trace().calls().iter().map(|it| Value::from(it.request().clone())).collect();
        calls.sort();
        Some(object! {
            "status" => outcome.status().as_str(),
            "elapsed" => format!("{:?}", outcome.elapsed()),
            "output" => outcome.output().to_vec(),
            "response" => outcome.response().cloned(),
            "calls" => calls,
        })
    };
    file["samples"].elements().iter().map(|sample| run(sample).into()).collect()
}

impl<'a> Subject<'a> {
    pub(crate) fn new(file: &'a Value) -> Self {
        let right = Graph::try_from(file["flow"].clone()).unwrap();
        let engine = engine(file, &Value::Null);
        let (right_findings, right_behaviour) =
            (findings(&engine, &right), behaviour(file, &right));
        Self { file, engine, right, right_findings, right_behaviour }
    }

    pub(crate) fn findings_of_right_flow(&self) -> &[Finding] {
        assert!(!self.right_behaviour.contains(&Value::Null), "{}", self.file["about"]);
        &self.right_findings
    }

    /// Also gives the findings that the right flow does not have.
    pub(crate) fn judge(&self, ops: &Value) -> (Verdict, Vec<String>) {
        let ops = flowgraph_ops::parse_ops(ops).unwrap();
        let wrong = flowgraph_ops::apply(&self.right, &ops).unwrap().into_graph();
        let is_new = |it: &Finding| self.right_findings.iter().all(|old| old.place != it.place);
        let said: Vec<_> =
            findings(&self.engine, &wrong).into_iter().filter(is_new).map(|it| it.text).collect();
        if said.is_empty() {
            return (Verdict::Missed, said);
        }
        let fixed = self.engine.validator().fix(&wrong);
        let behaves_rightly = |graph| behaviour(self.file, graph) == self.right_behaviour;
        let verdict = if fixed.ops().is_empty() {
            Verdict::Found
        } else if *fixed.graph() == self.right
            || behaves_rightly(fixed.graph()) && !behaves_rightly(&wrong)
        {
            Verdict::Mended
        } else {
            Verdict::FixDiffers
        };
        (verdict, said)
    }
}
