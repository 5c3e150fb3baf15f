//! The script as one run uses it up.

use super::mocks::Mocks;
use super::reply::Reply as Scripted;
use super::sample::sample;
use crate::calls::{Capabilities, StandIns};
use flowgraph::capability::{
    Answer, CallContext, CallKind, Effect, ModelReply, Request, RequestKind, ToolCall, ToolContract,
};
use flowgraph::node::{Call, Need, Reply, SEAL_PLAN, WRITE_PLAN};
use flowgraph::{Failure, Object, Text, Timestamp, Value, object};
use flowgraph_machine::machine::{Attempt, OpenRequest, call_of_outcome_request};
use flowgraph_machine::plan::{Flow, Pins};
use flowgraph_session::session::{Simulated, Simulation, Simulator};
use flowgraph_store::MemoryStore;
use futures::FutureExt;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

pub(crate) struct Player {
    mocks: Mocks,
    /// By section and name, the replies that are left.
    unused: HashMap<(&'static str, Text), BTreeSet<usize>>,
    memory: Capabilities,
    reads: usize,
    /// By address, the last reply to each call that is pending.
    pending: HashMap<Text, Scripted>,
}

impl StandIns for Mocks {
    fn catalog(&self) -> Option<&[ToolContract]> {
        self.contracts.as_deref()
    }

    fn pins(&self) -> &Pins {
        &self.pins
    }

    fn without_pins(&self) -> Arc<dyn StandIns> {
        Arc::new(Self { pins: Pins::new(), ..self.clone() })
    }

    fn covers(&self, need: &Need) -> bool {
        match need {
            Need::Tool { name, .. } => !self.real_tools.contains(name),
            other => !matches!(other, Need::Flow(_)),
        }
    }

    fn simulation(&self, now: Timestamp) -> Simulation {
        Simulation::new(Player::new(self.clone()), self.now.unwrap_or(now))
    }

    fn pack(&self) -> Value {
        self.packed()
    }
}

impl Player {
    pub(crate) fn new(mocks: Mocks) -> Self {
        let store = Arc::new(MemoryStore::new());
        let memory = Capabilities {
            memory: Some(store.clone()),
            claims: Some(store.clone()),
            artifacts: Some(store),
            ..Default::default()
        };
        Self { mocks, unused: HashMap::new(), memory, reads: 0, pending: HashMap::new() }
    }

    fn is_read(&self, call: &Call) -> bool {
        let outside = call.kind == CallKind::Model || call.is_gated();
        self.mocks.real_reads.is_some() && outside && call.effect == Effect::Read
    }

    fn is_real(&mut self, call: &Call) -> bool {
        if self.is_read(call) {
            self.reads += 1;
            return Some(self.reads) <= self.mocks.real_reads;
        }
        call.kind == CallKind::Tool
            && call.request["tool"].as_str().is_some_and(|t| self.mocks.real_tools.contains(t))
    }

    fn take(
        &mut self,
        section: &'static str,
        name: &str,
        repeats: bool,
        fits: impl Fn(&Scripted) -> bool,
    ) -> Option<Scripted> {
        let replies = self.mocks.replies.get(section)?.get(name)?;
        let unused = self
            .unused
            .entry((section, name.into()))
            .or_insert_with(|| (0..replies.len()).collect());
        match unused.iter().copied().find(|index| fits(&replies[*index])) {
            Some(index) => unused.remove(&index).then(|| replies[index].clone()),
            None => replies.iter().rfind(|reply| repeats && fits(reply)).cloned(),
        }
    }

    /// The reply to a call and its delay; `None` if it hangs. `schema` is that of its result.
    fn reply(
        &mut self,
        Attempt { node, address, call, .. }: &Attempt,
        schema: Option<&Value>,
        context: &CallContext,
    ) -> Option<(Duration, Reply)> {
        if let Some(most) = self.mocks.real_reads.filter(|_| self.is_read(call)) {
            let message = format!("a test run makes at most {most} real calls; give it less input");
            return Some((Duration::ZERO, Err(Failure::new("test_run_limit", message))));
        }
        let (section, name) = match call.kind {
            CallKind::Tool => ("tools", call.request["tool"].as_str().unwrap_or_default()),
            kind => (kind.as_str(), node.as_str()),
        };
        let request = call.request.clone().into();
        // Calls that go side by side may start in another order than they did in a recorded run.
        let is_own = |reply: &Scripted| reply.is_for(address) && reply.matches(&request);
        let own = (call.kind == CallKind::Model).then(|| self.take(section, name, false, is_own));
        let scripted = own
            .flatten()
            .or_else(|| self.take(section, name, true, |reply| reply.matches(&request)));
        let scripted = scripted.unwrap_or_else(|| Scripted(Object::new()));
        if let Some(pending) = scripted.as_pending() {
            self.pending.insert(address.clone(), scripted);
            return Some((Duration::ZERO, Err(pending.into())));
        }
        let (delay, content) = (scripted.delay()?, scripted.content());
        let reply = match (call.kind, content.get("value")) {
            _ if let Some(failure) = scripted.failure() => Err(failure),
            (CallKind::Http, value) => Ok(response(value)),
            (CallKind::Model, None) if !content.is_empty() => Ok(content.into()),
            (CallKind::Model, value) => Ok(completion(value, &call.request)),
            (_, Some(value)) => Ok(value.clone()),
            (CallKind::Tool, None) => Ok(schema.map_or_else(|| request["args"].clone(), sample)),
            (CallKind::Plugin, None) => Ok(schema.map(sample).unwrap_or_default()),
            (CallKind::Code, None) => Ok(request.get("items").unwrap_or(&request["item"]).clone()),
            _ => self.memory.perform(call.clone(), context).now_or_never()?,
        };
        Some((delay, reply))
    }

    /// What the script has for a call, even for one that a run would make for real.
    pub(crate) fn scripted(
        &mut self,
        flow: &Flow,
        attempt: &Attempt,
        context: &CallContext,
    ) -> Simulated<Reply> {
        match self.reply(attempt, result_schema(flow, &attempt.call), context) {
            Some((delay, reply)) => Simulated::After(delay, reply),
            None => Simulated::Hangs,
        }
    }
}

impl Simulator for Player {
    fn call(
        &mut self,
        flow: &Flow,
        attempt: &Attempt,
        context: &CallContext,
    ) -> Option<Simulated<Reply>> {
        (!self.is_real(&attempt.call)).then(|| self.scripted(flow, attempt, context))
    }

    fn skip_call(&mut self, attempt: &Attempt, context: &CallContext) {
        self.reply(attempt, None, context);
    }

    fn answer(&mut self, open: &OpenRequest) -> Option<Simulated<Answer>> {
        let request = &open.request;
        if request.kind() == RequestKind::Completion {
            return self.pending.remove(call_of_outcome_request(request.id())?)?.completion();
        }
        let seen = object! {"message" => request.message(), "subject" => request.subject()}.into();
        let fits = |reply: &Scripted| {
            reply.matches(&seen)
                && (reply.delay().is_none() || open.check(&reply.content().into()).is_ok())
        };
        // A retry that repeated would never end if the failure does.
        let reply =
            self.take("answers", request.node(), request.kind() != RequestKind::Retry, fits);
        let reply = reply.or_else(|| self.mocks.agreeable.then(|| agreement(request).into()))?;
        Some(match reply.delay() {
            Some(delay) => Simulated::After(delay, reply.content().into()),
            None => Simulated::Hangs,
        })
    }
}

fn result_schema<'a>(flow: &'a Flow, Call { kind, request, .. }: &Call) -> Option<&'a Value> {
    let flow = flow.tables();
    match kind {
        CallKind::Plugin => flow.vocabulary.kinds.get(request["kind"].as_str()?)?.result_schema,
        _ => flow.contracts.get(request["tool"].as_str()?)?.contract.output_schema(),
    }
}

fn agreement(request: &Request) -> Answer {
    let option = request.subject()["options"].elements().first();
    match request.kind() {
        RequestKind::Approval => Answer::approve(),
        RequestKind::Question => Answer::value(option.cloned().unwrap_or_else(|| "sample".into())),
        RequestKind::Event => Answer::value(Object::new()),
        _ => Answer::fail(),
    }
}

fn response(scripted: Option<&Value>) -> Value {
    let body = if scripted.is_some() { Value::Null } else { Object::new().into() };
    let mut response = object! {"status" => 200, "headers" => Object::new(), "body" => body};
    response.extend(scripted.into_iter().flat_map(Value::members));
    response.into()
}

fn completion(scripted: Option<&Value>, request: &Object) -> Value {
    let is_planner = request["tools"].elements().iter().any(|tool| tool["name"] == SEAL_PLAN);
    let seals = || request["messages"].elements().iter().filter(|it| it["tool"] == SEAL_PLAN);
    if scripted.is_none() && is_planner && seals().all(|seal| seal["is_error"] == true) {
        // A draft that was denied is not put to a person again.
        let plan = match seals().count() {
            0 => "This is a mock plan.".into(),
            denied => format!("This is mock plan {}.", denied + 1),
        };
        let write = ToolCall::new(WRITE_PLAN, object! {"plan" => plan});
        return ModelReply::new("")
            .with_tool_calls([write, ToolCall::new(SEAL_PLAN, Object::new())])
            .into();
    }
    let json = scripted.cloned().or_else(|| request.get("output_schema").map(sample));
    ModelReply::new(json.map_or_else(|| "This is a mock reply.".into(), |json| json.to_string()))
        .into()
}
