//! The script as one run uses it up.

use super::sample::sample;
use super::{Mocks, Reply as Scripted};
use crate::driver::Capabilities;
use crate::journal::Seen;
use crate::machine::{Command, Input, Machine, OpenRequest, Ticket};
use flowgraph::capability::{
    Answer, CallContext, CallKind, Effect, ModelReply, Request, RequestKind, ToolCall, ToolContract,
};
use flowgraph::node::{Call, Reply, SEAL_PLAN, WRITE_PLAN};
use flowgraph::{Failure, Object, Text, Timestamp, Value, object};
use flowgraph_store::MemoryStore;
use futures::FutureExt;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

pub(crate) struct Player {
    mocks: Mocks,
    pub(crate) now: Timestamp,
    /// By section and name, the replies that are left.
    unused: HashMap<(&'static str, Text), BTreeSet<usize>>,
    memory: Capabilities,
    reads: usize,
}

impl Mocks {
    pub(crate) fn player(&self, now: Timestamp) -> Player {
        let memory = Arc::new(MemoryStore::new());
        let memory = Capabilities {
            memory: Some(memory.clone()),
            claims: Some(memory.clone()),
            artifacts: Some(memory),
            ..Default::default()
        };
        let (now, unused) = (self.now.unwrap_or(now), HashMap::new());
        Player { mocks: self.clone(), now, unused, memory, reads: 0 }
    }
}

impl Player {
    fn is_read(&self, call: &Call) -> bool {
        let outside = call.kind == CallKind::Model || call.is_gated();
        self.mocks.real_reads.is_some() && outside && call.effect == Effect::Read
    }

    pub(crate) fn is_real(&mut self, call: &Call) -> bool {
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

    /// The reply to a call and its delay; `None` if it hangs.
    pub(crate) fn reply(
        &mut self,
        node: &str,
        call: &Call,
        contract: Option<&ToolContract>,
        context: &CallContext,
    ) -> Option<(Duration, Reply)> {
        if let Some(most) = self.mocks.real_reads.filter(|_| self.is_read(call)) {
            let message = format!("a test run makes at most {most} real calls; give it less input");
            return Some((Duration::ZERO, Err(Failure::new("test_run_limit", message))));
        }
        let (section, name) = match call.kind {
            CallKind::Tool => ("tools", call.request["tool"].as_str().unwrap_or_default()),
            kind => (kind.as_str(), node),
        };
        let request = call.request.clone().into();
        let scripted = self.take(section, name, true, |reply| reply.matches(&request));
        let scripted = scripted.unwrap_or_else(|| Scripted(Object::new()));
        let (delay, content) = (scripted.delay()?, scripted.content());
        let reply = match (call.kind, content.get("value")) {
            _ if let Some(failure) = scripted.failure() => Err(failure),
            (CallKind::Http, value) => Ok(response(value)),
            (CallKind::Model, None) if !content.is_empty() => Ok(content.into()),
            (CallKind::Model, value) => Ok(completion(value, &call.request)),
            (_, Some(value)) => Ok(value.clone()),
            (CallKind::Tool, None) => Ok(contract
                .and_then(ToolContract::output_schema)
                .map_or_else(|| request["args"].clone(), sample)),
            (CallKind::Code, None) => Ok(request.get("items").unwrap_or(&request["item"]).clone()),
            _ => self.memory.perform(call.clone(), context).now_or_never()?,
        };
        Some((delay, reply))
    }

    /// The reply to a call of this machine and when it comes; `None` if it hangs.
    pub(crate) fn result(
        &mut self,
        machine: &Machine,
        node: &str,
        call: &Call,
        context: &CallContext,
    ) -> Option<(Timestamp, Reply)> {
        let tool = call.request["tool"].as_str().and_then(|it| machine.flow().0.contracts.get(it));
        let (delay, reply) = self.reply(node, call, tool.map(|tool| &tool.contract), context)?;
        Some((machine.now().after(delay), reply))
    }

    /// When a request that opens `now` is answered, and when it expires. Neither happens unless it
    /// is scripted.
    pub(crate) fn settlements(
        &mut self,
        ticket: Ticket,
        open: &OpenRequest,
        now: Timestamp,
    ) -> [Option<(Timestamp, Input)>; 2] {
        let Some(scripted) = self.answer(open) else { return [None, None] };
        [
            scripted.map(|(delay, answer)| (now.after(delay), Input::Answered(ticket, answer))),
            open.request.deadline().map(|at| (at, Input::Fired(ticket))),
        ]
    }

    /// Uses up what a command that is only replayed was given when it ran.
    pub(crate) fn skip(&mut self, machine: &Machine, seen: &Seen<'_>) {
        let Seen::Settled(issued, input) = seen else { return };
        match &issued.command {
            _ if matches!(input, Some(Input::Interrupted(..))) => {}
            Command::Call(_, attempt) => {
                self.reply(&attempt.node, &attempt.call, None, &machine.context_of(attempt));
            }
            Command::Ask(_, open) => _ = self.answer(open),
            _ => {}
        }
    }

    /// The scripted answer to a request, if there is one: its delay and content, unless it hangs.
    pub(crate) fn answer(&mut self, open: &OpenRequest) -> Option<Option<(Duration, Answer)>> {
        let request = &open.request;
        let seen = object! {"message" => request.message(), "subject" => request.subject()}.into();
        let fits = |reply: &Scripted| {
            reply.matches(&seen)
                && (reply.delay().is_none() || open.check(&reply.content().into()).is_ok())
        };
        // A retry that repeated would never end if the failure does.
        let reply =
            self.take("answers", request.node(), request.kind() != RequestKind::Retry, fits);
        let reply = reply.or_else(|| self.mocks.agreeable.then(|| agreement(request).into()))?;
        Some(reply.delay().map(|delay| (delay, reply.content().into())))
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
    if scripted.is_none()
        && request["tools"].elements().iter().any(|tool| tool["name"] == SEAL_PLAN)
    {
        let write = ToolCall::new(WRITE_PLAN, object! {"plan" => "This is a mock plan."});
        return ModelReply::new("")
            .with_tool_calls([write, ToolCall::new(SEAL_PLAN, Object::new())])
            .into();
    }
    let json = scripted.cloned().or_else(|| request.get("output_schema").map(sample));
    ModelReply::new(json.map_or_else(|| "This is a mock reply.".into(), |json| json.to_string()))
        .into()
}
