use super::expect_names::wrong_names;
use crate::script::{differences, sentence};
use flowgraph::capability::{CallKind, RequestKind};
use flowgraph::{Object, Text, Value, object};
use flowgraph_machine::report::{CallRecord, NodeStatus, Outcome, Status, UndoStatus};
use flowgraph_machine::report::{UnusedReply, millis};
use std::collections::HashSet;
use std::time::Duration;

/// The most unused replies that a mismatch lists.
const LISTED: usize = 5;

/// What a test expects of a run. Most checks need the run's [trace](crate::RunOptions::trace).
///
/// It also expects that each call has matched a reply if it had any, and that each reply and
/// answer was used unless it is [optional](super::Reply::optional).
#[derive(Clone, Debug)]
#[must_use]
pub struct Expect(pub(super) Object);

/// Every way in which a run was not as expected.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.join("\n"))]
pub struct Mismatch(pub(super) Vec<String>);

/// As a test prints it.
impl std::fmt::Debug for Mismatch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

impl Mismatch {
    /// A run that has gone wrong leaves replies unused as a matter of course. Then only the answers
    /// are listed, which may be why it did.
    pub(super) fn of(mut faults: Vec<String>, unused: &[UnusedReply]) -> Result<(), Self> {
        let listed: Vec<_> = unused.iter().filter(|it| it.is_answer || faults.is_empty()).collect();
        faults.extend(listed.iter().take(LISTED).map(|UnusedReply { place, reason, .. }| {
            format!(
                "`{place}` of the mocks was not used: {reason}. If the flow is right, change it, remove it, or make it `optional`"
            )
        }));
        if listed.len() > LISTED {
            faults.push(format!("{} more replies were not used", listed.len() - LISTED));
        }
        if faults.is_empty() { Ok(()) } else { Err(Self(faults)) }
    }
}

pub(super) fn unused_in(outcome: &Outcome) -> &[UnusedReply] {
    outcome.test_facts().map_or(&[], |facts| &facts.script.unused)
}

fn is_of_tool(call: &CallRecord, tool: &str) -> bool {
    call.kind() == CallKind::Tool && call.request()["tool"] == tool
}

fn compare_calls(what: &str, sent: &[Value], wanted: &Value) -> Vec<String> {
    let wanted = wanted.elements();
    if sent.len() != wanted.len() {
        let (got, wanted) = (sent.len(), wanted.len());
        return vec![format!("{what}: the number of calls is {got}, expected {wanted}")];
    }
    let fault = |(index, (sent, wanted))| {
        let found = differences(wanted, sent);
        (!found.is_empty()).then(|| format!("{what}: in call {index}, {}", sentence(&found)))
    };
    (1..).zip(sent.iter().zip(wanted)).filter_map(fault).collect()
}

impl Expect {
    /// Expects this status.
    pub fn new(status: Status) -> Self {
        Self(object! {"status" => status.as_str()})
    }

    fn keyed(self, section: &str, key: impl Into<Text>, value: impl Into<Value>) -> Self {
        let members = self.0[section].as_object().cloned().unwrap_or_default();
        Self(self.0.with(section, members.with(key, value)))
    }

    fn listed(self, section: &str, value: impl Into<Value>) -> Self {
        let elements =
            self.0[section].elements().iter().cloned().chain([value.into()]).collect::<Value>();
        Self(self.0.with(section, elements))
    }

    fn appended(self, section: &str, key: &str, value: impl Into<Value>) -> Self {
        let earlier = self.0[section][key].elements().iter().cloned();
        let all: Value = earlier.chain([value.into()]).collect();
        self.keyed(section, key, all)
    }

    /// Expects exactly this output.
    pub fn output(self, items: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        Self(self.0.with("output", items.into_iter().collect::<Value>()))
    }

    /// Expects a node to deliver exactly these ports, as `{port: [items]}`.
    pub fn ports(self, node: &str, ports: impl Into<Value>) -> Self {
        self.keyed("ports", node, ports)
    }

    /// Expects a node to be skipped.
    pub fn skipped(self, node: &str) -> Self {
        self.listed("skipped", node)
    }

    /// Expects a node to make so many attempts of calls, less those for artifacts.
    pub fn calls(self, node: &str, count: usize) -> Self {
        self.keyed("calls", node, count)
    }

    /// Expects a node's calls to have so many different idempotency keys.
    pub fn keys(self, node: &str, count: usize) -> Self {
        self.keyed("keys", node, count)
    }

    /// Expects a tool to be called so often.
    pub fn tool_calls(self, tool: &str, count: usize) -> Self {
        self.keyed("tools", tool, count)
    }

    /// Expects the next call of a tool to have at least these arguments. Once one call is expected,
    /// all must be, in order. A retry does not count.
    pub fn args(self, tool: &str, subset: impl Into<Value>) -> Self {
        self.appended("args", tool, subset)
    }

    /// As [`Self::args`], for the whole request of a node's next call, such as `{method, url, body}`.
    pub fn request(self, node: &str, subset: impl Into<Value>) -> Self {
        self.appended("requests", node, subset)
    }

    /// Expects one open request. No request may be open that is not expected.
    pub fn waiting(self, node: &str, kind: RequestKind) -> Self {
        self.listed("waiting", vec![node, kind.as_str()])
    }

    /// Expects the next write that the run had to undo. Once one is expected, all must be, in order.
    pub fn undo(self, node: &str, status: UndoStatus) -> Self {
        self.listed("undo", vec![node, status.as_str()])
    }

    /// Expects this warning, among any others.
    pub fn warning(self, code: &str, node: &str) -> Self {
        self.listed("warnings", vec![code, node])
    }

    /// Expects this error.
    pub fn error(self, code: &str, node: &str) -> Self {
        Self(self.0.with("error", vec![code, node]))
    }

    /// Expects so much virtual time to have passed.
    pub fn elapsed(self, span: Duration) -> Self {
        Self(self.0.with("elapsed_ms", millis(span)))
    }

    /// Compares a run with what is expected.
    pub fn check(&self, outcome: &Outcome) -> Result<(), Mismatch> {
        Mismatch::of(self.faults(outcome), unused_in(outcome))
    }

    /// All but the unused replies.
    pub(super) fn faults(&self, outcome: &Outcome) -> Vec<String> {
        let facts = outcome.test_facts();
        let wrong_names = facts.map(|facts| wrong_names(&self.0, facts)).unwrap_or_default();
        if !wrong_names.is_empty() {
            return wrong_names;
        }
        let mut faults = self.compare(outcome);
        for misfit in facts.iter().flat_map(|facts| &facts.script.misfits) {
            // It may be the error of the run.
            if !faults.iter().any(|fault| fault.contains(misfit)) {
                faults.push(misfit.clone());
            }
        }
        faults
    }

    fn compare(&self, outcome: &Outcome) -> Vec<String> {
        let (expect, mut faults) = (&self.0, Vec::new());
        let mut need = |what: &str, got: Value, want: Option<&Value>| {
            if let Some(want) = want.filter(|want| **want != got) {
                faults.push(format!("{what}: got {got}, expected {want}"));
            }
        };
        let error = outcome.error().map(|error| format!(" ({error})")).unwrap_or_default();
        need(&format!("status{error}"), outcome.status().as_str().into(), expect.get("status"));
        need("output", outcome.output().iter().collect(), expect.get("output"));
        need("elapsed_ms", millis(outcome.elapsed()).into(), expect.get("elapsed_ms"));
        let undo =
            outcome.undo().iter().map(|it| Value::from(vec![it.node(), it.status().as_str()]));
        need("undo", undo.collect(), expect.get("undo"));
        let sorted = |mut all: Vec<Value>| {
            all.sort();
            Value::from(all)
        };
        let open =
            outcome.waiting().iter().map(|open| vec![open.node(), open.kind().as_str()].into());
        need(
            "waiting",
            sorted(open.collect()),
            Some(&sorted(expect["waiting"].elements().to_vec())),
        );
        self.check_trace(outcome, &mut need);
        self.check_findings(outcome, &mut faults);
        self.check_requests(outcome.trace().calls(), &mut faults);
        faults
    }

    fn check_requests(&self, calls: &[CallRecord], faults: &mut Vec<String>) {
        let first_attempts =
            || calls.iter().filter(|call| call.attempt() == 1 && call.kind() != CallKind::Artifact);
        for (tool, wanted) in self.0["args"].members() {
            let calls = first_attempts().filter(|call| is_of_tool(call, tool));
            let sent: Vec<_> = calls.map(|call| call.request()["args"].clone()).collect();
            faults.extend(compare_calls(&format!("arguments of `{tool}`"), &sent, wanted));
        }
        for (node, wanted) in self.0["requests"].members() {
            let calls = first_attempts().filter(|call| *node == call.node());
            let sent: Vec<_> = calls.map(|call| call.request().clone().into()).collect();
            faults.extend(compare_calls(&format!("requests of `{node}`"), &sent, wanted));
        }
    }

    fn check_trace(&self, outcome: &Outcome, need: &mut impl FnMut(&str, Value, Option<&Value>)) {
        let (expect, trace) = (&self.0, outcome.trace());
        let traced = ["ports", "skipped", "calls", "keys", "tools", "args", "requests"];
        if traced.iter().any(|key| expect.contains_key(key)) {
            need(
                "whether the run kept a trace",
                (!trace.nodes().is_empty()).into(),
                Some(&true.into()),
            );
        }
        for (node, want) in expect["ports"].members() {
            need(
                &format!("ports of `{node}`"),
                trace.node(node).map(|n| n.ports().clone()).into(),
                Some(want),
            );
        }
        for node in expect["skipped"].elements().iter().filter_map(Value::as_str) {
            let status = trace.node(node).map(|node| node.status().as_str());
            need(
                &format!("status of `{node}`"),
                status.into(),
                Some(&NodeStatus::Skipped.as_str().into()),
            );
        }
        let calls_by = |node: &Text| {
            let calls = trace.calls().iter().filter(|call| call.kind() != CallKind::Artifact);
            calls.filter(|call| *node == call.node()).collect::<Vec<_>>()
        };
        for (node, want) in expect["calls"].members() {
            need(&format!("calls by `{node}`"), calls_by(node).len().into(), Some(want));
        }
        for (node, want) in expect["keys"].members() {
            let keys: HashSet<_> = calls_by(node).into_iter().map(|call| call.key()).collect();
            need(&format!("keys of `{node}`"), keys.len().into(), Some(want));
        }
        for (tool, want) in expect["tools"].members() {
            let calls = trace.calls().iter().filter(|call| is_of_tool(call, tool));
            need(&format!("calls of `{tool}`"), calls.count().into(), Some(want));
        }
    }

    fn check_findings(&self, outcome: &Outcome, faults: &mut Vec<String>) {
        // A pair is `[code, node]`; a list of codes allows any of them, and a null node any node.
        let is = |pair: &Value, code: &str, node: &str| {
            (pair[0] == code || pair[0].elements().iter().any(|one| *one == code))
                && (pair[1].is_null() || pair[1] == node)
        };
        for pair in self.0["warnings"].elements() {
            if !outcome.warnings().iter().any(|warning| is(pair, warning.code(), warning.node())) {
                faults.push(format!("there is no warning {pair}"));
            }
        }
        let said = outcome
            .error()
            .map(|error| format!("{error} {}", error.failure().details()))
            .unwrap_or_default();
        if let Some(pair) = self.0.get("error")
            && !outcome.error().is_some_and(|error| is(pair, error.code(), error.node()))
        {
            faults.push(format!("error: got `{said}`, expected {pair}"));
        }
        for (section, wanted) in [("mentions", true), ("never_mentions", false)] {
            let words = self.0[section].elements().iter().filter_map(Value::as_str);
            let wrong = words.filter(|word| said.contains(word) != wanted);
            faults
                .extend(wrong.map(|word| format!("{section} `{word}`, but the error is: {said}")));
        }
    }
}
