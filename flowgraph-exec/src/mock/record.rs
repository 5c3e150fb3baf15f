//! A stored run as a test case.

use super::drift::{mentions_time, reads_time, timeless};
use super::recorded::eased;
use crate::engine::Engine;
use crate::error::StoredRunError;
use crate::script::{asked, key_of, spelt};
use flowgraph::capability::{CallKind, Request, RequestKind};
use flowgraph::node::{Reply, Semantics};
use flowgraph::{ApprovalMode, Object, Text, Value, object};
use flowgraph_machine::machine::{Attempt, Command, Input, Machine, OpenRequest};
use flowgraph_machine::machine::{call_of_outcome_request, completion_reply};
use flowgraph_machine::report::{Budget, Status};
use flowgraph_session::journal::{Issued, Replay, Seen};
use std::collections::{BTreeMap, HashMap};

/// One reply of the script, with where it goes.
struct Line {
    section: &'static str,
    name: Text,
    node: Text,
    reply: Object,
}

#[derive(Default)]
struct Script {
    /// In the order of issue. `None` is an attempt that a test would not make.
    lines: Vec<Option<Line>>,
    /// By address or id: the lines of its attempts since the run last went on after an end.
    attempts: HashMap<Text, (usize, Vec<usize>)>,
    resumes: usize,
    /// An earlier release has numbered an agent's calls, and worded requests, in another way.
    is_of_today: bool,
    has_drifted: bool,
}

fn content(section: &str, reply: &Reply) -> Object {
    match reply {
        Ok(value) if section == "model" => value.members().collect(),
        Ok(value) => object! {"value" => value},
        Err(failure) if let Some(pending) = failure.pending().filter(|_| section == "tools") => {
            object! {"pending" => spelt(pending.deadline())}
        }
        Err(failure) => {
            let error = object! {"error" => failure.message(), "code" => failure.code(), "details" => failure.details(), "retryable" => failure.is_retryable()};
            failure
                .retry_delay()
                .into_iter()
                .fold(error, |error, delay| error.with("retry_after", spelt(delay)))
        }
    }
}

impl Script {
    fn call_line(&self, machine: &Machine, attempt: &Attempt) -> Line {
        let (Attempt { node, address, call, .. }, flow) = (attempt, machine.flow());
        let may_differ =
            (self.has_drifted || machine.setup().origin.is_some()) && reads_time(machine);
        let mut reply = match call.kind {
            CallKind::Model => {
                let has_time = may_differ && mentions_time(&call.request, machine.now());
                let left_out = if has_time { "prompt" } else { "template" };
                let asked = asked(flow, attempt);
                let asked: Object = asked.members().filter(|(key, _)| **key != left_out).collect();
                object! {"asked" => asked}
            }
            _ if may_differ => object! {"when" => timeless(&call.request.clone().into(), machine)},
            _ => object! {"when" => call.request.clone()},
        };
        if call.kind == CallKind::Model && self.is_of_today {
            reply.insert("address", address);
        }
        let (section, name) = key_of(attempt);
        Line { section, name: name.into(), node: node.clone(), reply: reply.with("hang", true) }
    }

    fn issue(&mut self, machine: &Machine, command: &Command) {
        let (line, id) = match command {
            Command::Call(_, attempt) if attempt.call.kind == CallKind::Artifact => return,
            Command::Call(_, attempt) => {
                (self.call_line(machine, attempt), attempt.address.clone())
            }
            Command::Ask(_, OpenRequest { request, .. })
                if call_of_outcome_request(request.id()).is_none() =>
            {
                let reply = object! {"when" => object! {"subject" => request.subject()}};
                (
                    Line {
                        section: "answers",
                        name: request.node().into(),
                        node: Text::default(),
                        reply,
                    },
                    request.id().into(),
                )
            }
            _ => return,
        };
        let (resumes, earlier) = self.attempts.entry(id).or_default();
        // A test cannot resume a run that has failed, so it starts with the attempt that came after.
        if std::mem::replace(resumes, self.resumes) != self.resumes {
            earlier.drain(..).for_each(|line| self.lines[line] = None);
        }
        earlier.push(self.lines.len());
        self.lines.push(Some(line));
    }

    fn settle(&mut self, id: &str, input: &Input, delay: String) {
        // A completion, or a result that a person supplied, stands in for the call's own.
        let (id, supplied) = call_of_outcome_request(id).map_or((id, false), |call| (call, true));
        let Some(slot) =
            self.attempts.get(id).and_then(|(_, lines)| self.lines.get_mut(*lines.last()?))
        else {
            return;
        };
        let content = match (input, slot.as_ref()) {
            (Input::Finished(_, reply), Some(line)) => content(line.section, reply),
            (Input::Answered(_, answer), _) if !supplied => answer.as_object().clone(),
            (Input::Answered(_, answer), _) if let Some(reply) = completion_reply(answer) => {
                content("tools", &reply)
            }
            (Input::Answered(_, answer), _) if answer.as_object().contains_key("value") => {
                object! {"value" => &answer.as_object()["value"]}
            }
            (Input::Answered(_, answer), _) if answer.as_object()["retry"] == false => {
                object! {"error" => "the outcome is unknown", "code" => "outcome_unknown"}
            }
            (Input::Fired(_), _) => object! {"hang" => true},
            (Input::Interrupted(_, true), _) => return,
            _ => return *slot = None,
        };
        if let Some(Line { reply, .. }) = slot {
            // What settles a doubt after the deadline of a pending call has come in no wait.
            if reply.remove("hang").is_some() {
                reply.remove("pending");
            }
            reply.extend(content.with("delay", delay).iter());
        }
    }

    fn sections(&self) -> impl Iterator<Item = (&'static str, Object)> {
        let mut sections = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        // A request that was never settled gets no reply, and so stays open.
        for line in self
            .lines
            .iter()
            .flatten()
            .filter(|line| line.section != "answers" || line.reply.len() > 1)
        {
            sections
                .entry(line.section)
                .or_default()
                .entry(&line.name)
                .or_default()
                .push(line.reply.clone());
        }
        sections.into_iter().map(|(section, replies)| (section, replies.into_iter().collect()))
    }
}

impl Engine {
    /// Turns a stored run into the document of a [`Case`](super::Case): its flow and input, its
    /// results and answers as mocks, and its outcome as what is expected.
    pub async fn record_case(&self, run: &str) -> Result<Value, StoredRunError> {
        let journal = self.journal(run).await?;
        let is_of_today = journal.header().semantics == Semantics::CURRENT;
        let mut script = Script { is_of_today, has_drifted: !is_of_today, ..Script::default() };
        let mut was_messaged = false;
        let watcher = &mut |machine: &Machine, seen: Seen<'_>| match seen {
            Seen::Command(command) => script.issue(machine, command),
            Seen::Settled(issued, Some(input)) if !matches!(issued.command, Command::Timer(..)) => {
                let id = issued.command.awaits().map_or("", |(_, id)| id);
                // A run takes in an answer when it is next driven, which may be after the deadline.
                let deadline = issued.command.waiting().and_then(|request| request.deadline());
                let at = deadline.map_or(machine.now(), |deadline| deadline.min(machine.now()));
                script.has_drifted |= matches!(input, Input::Fired(_) | Input::Interrupted(..));
                script.settle(id, input, spelt(at.since(issued.at)));
            }
            Seen::Settled(_, fired) => script.has_drifted |= fired.is_some(),
            Seen::Message => was_messaged = true,
            Seen::Resumed => (script.resumes, script.has_drifted) = (script.resumes + 1, true),
        };
        let replay = Replay::run(&journal, |_| {}, watcher).await?.whole()?;
        if was_messaged {
            return Err(StoredRunError::Messaged);
        }
        let (setup, flow, end) =
            (replay.machine.setup(), replay.machine.flow(), replay.end.as_ref());
        let unscripted =
            |open: Request| matches!(open.kind(), RequestKind::Timer | RequestKind::OutcomeUnknown);
        let under_way = |issued: &Issued| {
            matches!(issued.command, Command::Call(..))
                || issued.command.waiting().is_some_and(unscripted)
        };
        if end.map_or_else(|| replay.open().any(under_way), |end| end.status == Status::Cancelled) {
            return Err(StoredRunError::Unfinished);
        }
        let mut expect = object! {"schedules" => vec![setup.schedule.as_str()], "status" => end.map_or("waiting", |end| end.status.as_str())};
        let open = replay.open().filter_map(|issued| issued.command.waiting());
        match end {
            Some(end) => _ = expect.insert("output", end.output.clone()),
            None => {
                _ = expect.insert(
                    "waiting",
                    open.map(|open| Value::from(vec![open.node(), open.kind().as_str()]))
                        .collect::<Value>(),
                )
            }
        }
        expect.extend(
            end.and_then(|end| end.error.as_ref())
                .map(|error| ("error", vec![error.code(), error.node()])),
        );
        let outcome = replay.machine.outcome(Vec::new(), None);
        let undo =
            outcome.undo().iter().map(|it| Value::from(vec![it.node(), it.status().as_str()]));
        expect.extend((undo.len() > 0).then(|| ("undo", undo.collect::<Value>())));
        let mut calls = BTreeMap::<_, usize>::new();
        script
            .lines
            .iter()
            .flatten()
            .filter(|line| line.section != "answers")
            .for_each(|line| *calls.entry(&line.node).or_default() += 1);
        let mut mocks = object! {"now" => replay.machine.started().to_string()};
        mocks.extend(is_of_today.then_some(("exact", true)));
        let contracts: Vec<_> =
            flow.tables().contracts.values().map(|tool| tool.contract.clone()).collect();
        mocks.extend((!contracts.is_empty()).then_some(("contracts", contracts)));
        mocks.extend(
            (!setup.pins.is_empty())
                .then(|| ("pins", setup.pins.clone().into_iter().collect::<Object>())),
        );
        mocks.extend(script.sections());
        let stored: Object = flow
            .tables()
            .plans
            .iter()
            .filter_map(|plan| Some((plan.id.as_ref()?, plan.graph.clone())))
            .collect();
        let options = object! {
            "run_id" => setup.origin.as_ref().map_or(&setup.run_id, |origin| &origin.run_id),
            "flow_id" => setup.flow_id.as_ref(),
            "trigger" => &flow.root().nodes[setup.trigger].id,
            "request" => &setup.request,
            "profiles" => Some(flow.tables().profiles.clone()).filter(|all| !all.is_empty()),
            "budget" => Value::from_serde(&setup.budget).ok().filter(|_| setup.budget != Budget::new()),
            "approval_floor" => (setup.floor != ApprovalMode::Auto && setup.origin.is_none()).then(|| setup.floor.as_str()),
        };
        let mut case = object! {"about" => format!("A recording of run {run}."), "flow" => flow.graph().clone()};
        case.extend((!stored.is_empty()).then_some(("flows", stored)));
        case.extend(options.iter().filter(|(_, value)| !value.is_null()));
        let case = case
            .with("input", setup.items.clone())
            .with("inputs", setup.inputs.clone())
            .with("mocks", mocks);
        let expect = expect.with("calls", calls.into_iter().collect::<Object>());
        Ok(eased(case.with("expect", expect), setup.origin.is_some()).into())
    }
}
