//! The script as one run uses it up.

use super::asked::asked;
use super::mocks::Mocks;
use super::names::Names;
use super::reply::Reply as Scripted;
use super::sample::sample;
use super::subset::sentence;
use super::uses::Uses;
use crate::calls::{Capabilities, StandIns};
use flowgraph::capability::{
    Answer, CallContext, CallKind, Effect, ModelReply, Request, RequestKind, ToolCall, ToolContract,
};
use flowgraph::node::{Call, Need, Reply, SEAL_PLAN, WRITE_PLAN};
use flowgraph::{Failure, Object, Text, Timestamp, Value, object};
use flowgraph_machine::machine::{Attempt, OpenRequest, call_of_outcome_request};
use flowgraph_machine::plan::{Flow, Pins, StartError};
use flowgraph_machine::report::ScriptFaults;
use flowgraph_session::session::{Simulated, Simulation, Simulator};
use flowgraph_store::MemoryStore;
use futures::FutureExt;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

/// So many of the unused replies, and of all, are compared with a call that matches none.
const RANKED: usize = 16;

pub(crate) struct Player {
    mocks: Mocks,
    /// By section and name.
    uses: HashMap<(&'static str, Text), Uses>,
    /// By section and name, the first call that the script had no right reply for.
    misfits: BTreeMap<(&'static str, Text), String>,
    /// Whether a call that matches no reply gets the default result.
    is_lenient: bool,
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

    fn for_own_flow(&self) -> Arc<dyn StandIns> {
        Arc::new(Self { pins: Pins::new(), ..self.clone().shared() })
    }

    fn check(&self, flow: &Flow, catalog: &[Text]) -> Result<(), StartError> {
        self.check_against(flow, catalog)
    }

    fn covers(&self, need: &Need) -> bool {
        match need {
            Need::Tool { name, .. } => !self.real_tools.contains(name),
            other => !matches!(other, Need::Flow(_)),
        }
    }

    fn simulation(&self, now: Timestamp, runs_javascript: bool) -> Simulation {
        Self { runs_javascript, ..self.clone() }.into_simulation(now)
    }

    fn pack(&self, runs_javascript: bool) -> Value {
        self.packed(runs_javascript)
    }
}

impl Mocks {
    pub(crate) fn into_simulation(self, now: Timestamp) -> Simulation {
        let now = self.now.unwrap_or(now);
        Simulation::new(Player::new(self), now)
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
        Self {
            mocks,
            uses: HashMap::new(),
            misfits: BTreeMap::new(),
            is_lenient: false,
            memory,
            reads: 0,
            pending: HashMap::new(),
        }
    }

    fn is_read(&self, call: &Call) -> bool {
        let outside = call.kind == CallKind::Model || call.is_gated();
        self.mocks.real_reads.is_some() && outside && call.effect == Effect::Read
    }

    fn is_unscripted_javascript(&self, Attempt { node, call, .. }: &Attempt) -> bool {
        call.kind == CallKind::Code
            && call.request["language"] == "javascript"
            && self.mocks.list("code", node).is_none()
    }

    fn is_real(&mut self, attempt: &Attempt) -> bool {
        let call = &attempt.call;
        if self.is_read(call) {
            self.reads += 1;
            return Some(self.reads) <= self.mocks.real_reads;
        }
        match call.request["tool"].as_str() {
            Some(tool) if call.kind == CallKind::Tool => self.mocks.real_tools.contains(tool),
            _ => self.mocks.runs_javascript && self.is_unscripted_javascript(attempt),
        }
    }

    /// The reply that a call takes, which is an empty one if it has none. It fails if it has some
    /// and none of them matches.
    fn pick(&mut self, flow: &Flow, attempt: &Attempt) -> Result<Scripted, Failure> {
        let (section, name) = key_of(attempt);
        let Some(replies) = self.mocks.list(section, name) else { return Ok(Scripted::default()) };
        let uses = self.uses.entry((section, name.into())).or_insert_with(|| Uses::new(replies));
        let is_model = attempt.call.kind == CallKind::Model;
        let request = Value::from(attempt.call.request.clone());
        let asked = if is_model { asked(flow, attempt) } else { Value::Null };
        let additions = |reply: &Scripted| {
            if self.mocks.is_exact { reply.additions(&request) } else { Vec::new() }
        };
        let fits =
            |reply: &Scripted| reply.matches(&request, &asked) && additions(reply).is_empty();
        let differences =
            |reply: &Scripted| [reply.differences(&request, &asked), additions(reply)].concat();
        // Calls that go side by side may start in another order than they did in a recorded run.
        let is_own = |reply: &Scripted| reply.is_for(&attempt.address) && fits(reply);
        let own = if is_model { uses.take_own(replies, is_own) } else { None };
        let why_not = |reply: &Scripted| sentence(&differences(reply));
        let reply = own.or_else(|| uses.take(replies, true, fits, why_not));
        match reply {
            Some(reply) => Ok(reply.clone()),
            None if self.is_lenient => Ok(Scripted::default()),
            None => Err(no_match(attempt, replies, uses, differences)),
        }
    }

    /// What a reply gives to a call, and its delay; `None` if it hangs. `schema` is that of its result.
    fn reply(
        &mut self,
        Attempt { address, call, .. }: &Attempt,
        scripted: Scripted,
        schema: Option<&Value>,
        context: &CallContext,
    ) -> Option<(Duration, Reply)> {
        if let Some(most) = self.mocks.real_reads.filter(|_| self.is_read(call)) {
            let message = format!("a test run makes at most {most} real calls; give it less input");
            return Some((Duration::ZERO, Err(Failure::new("test_run_limit", message))));
        }
        let request = &call.request;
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

    fn play(
        &mut self,
        flow: &Flow,
        attempt: &Attempt,
        scripted: Scripted,
        context: &CallContext,
    ) -> Simulated<Reply> {
        match self.reply(attempt, scripted, result_schema(flow, &attempt.call), context) {
            Some((delay, reply)) => Simulated::After(delay, reply),
            None => Simulated::Hangs,
        }
    }

    /// What the script has for a call of a dry run, even for one that a run would make for real.
    /// No `when` can foresee the values that a dry run makes up, so a call need not match one.
    pub(crate) fn scripted(
        &mut self,
        flow: &Flow,
        attempt: &Attempt,
        context: &CallContext,
    ) -> Simulated<Reply> {
        let scripted = self.pick(flow, attempt).unwrap_or_default();
        self.play(flow, attempt, scripted, context)
    }

    fn note_misfit(&mut self, attempt: &Attempt, text: &str) {
        let (section, name) = key_of(attempt);
        self.misfits.entry((section, name.into())).or_insert_with(|| text.into());
    }

    fn scripted_answer(&mut self, open: &OpenRequest) -> Option<Scripted> {
        let request = &open.request;
        let replies = self.mocks.list("answers", request.node())?;
        let key = ("answers", request.node().into());
        let uses = self.uses.entry(key).or_insert_with(|| Uses::new(replies));
        let seen = object! {"message" => request.message(), "subject" => request.subject()}.into();
        let refusal =
            |reply: &Scripted| reply.delay().and(open.check(&reply.content().into()).err());
        let fits =
            |reply: &Scripted| reply.matches(&seen, &Value::Null) && refusal(reply).is_none();
        let why_not = |reply: &Scripted| match refusal(reply) {
            Some(refusal) => format!("it would be refused: {refusal}"),
            None => sentence(&reply.differences(&seen, &Value::Null)),
        };
        // A retry that repeated would never end if the failure does.
        uses.take(replies, request.kind() != RequestKind::Retry, fits, why_not).cloned()
    }
}

impl Simulator for Player {
    fn call(
        &mut self,
        flow: &Flow,
        attempt: &Attempt,
        context: &CallContext,
    ) -> Option<Simulated<Reply>> {
        if self.is_real(attempt) {
            let stand_in = || result_schema(flow, &attempt.call).map(sample).unwrap_or_default();
            let is_excused = self.mocks.agreeable && !has_fit_arguments(flow, &attempt.call);
            return is_excused.then(|| Simulated::After(Duration::ZERO, Ok(stand_in())));
        }
        if self.is_unscripted_javascript(attempt) {
            let text = format!(
                "the JavaScript of `{}` has not run; give the engine a runner with `with_code`, or the node a reply",
                attempt.node
            );
            self.note_misfit(attempt, &text);
        }
        let (section, name) = key_of(attempt);
        let needs_reply = self.mocks.is_exact && attempt.call.kind != CallKind::Artifact;
        if needs_reply && self.mocks.list(section, name).is_none() {
            let text = format!(
                "a call by `{}` has no reply, and the mocks are `exact`. If the call is right, record the case again, or add a reply under `{section}.{name}`",
                attempt.node
            );
            self.note_misfit(attempt, &text);
        }
        Some(match self.pick(flow, attempt) {
            Ok(scripted) => self.play(flow, attempt, scripted, context),
            Err(failure) => {
                self.note_misfit(attempt, failure.message());
                Simulated::After(Duration::ZERO, Err(failure))
            }
        })
    }

    fn is_of_test_run(&self) -> bool {
        self.mocks.agreeable
    }

    fn skip_call(&mut self, flow: &Flow, attempt: &Attempt, context: &CallContext) {
        if let Ok(scripted) = self.pick(flow, attempt) {
            self.reply(attempt, scripted, None, context);
        }
    }

    fn answer(&mut self, open: &OpenRequest) -> Option<Simulated<Answer>> {
        let request = &open.request;
        if request.kind() == RequestKind::Completion {
            return self.pending.remove(call_of_outcome_request(request.id())?)?.completion();
        }
        let reply = self.scripted_answer(open);
        let reply = reply.or_else(|| self.mocks.agreeable.then(|| agreement(request).into()))?;
        Some(match reply.delay() {
            Some(delay) => Simulated::After(delay, reply.content().into()),
            None => Simulated::Hangs,
        })
    }

    fn keep_old_rules(&mut self) {
        self.is_lenient = true;
        self.mocks.runs_javascript = false;
    }

    fn faults(&self, flow: &Flow, catalog: &[Text]) -> ScriptFaults {
        let mut faults =
            ScriptFaults { misfits: self.misfits.values().cloned().collect(), unused: Vec::new() };
        if self.mocks.replies.is_empty() {
            return faults;
        }
        let names = Names::new(flow, catalog);
        faults.misfits.extend(self.mocks.wrong_calls(&names));
        for (section, name, replies) in self.mocks.lists() {
            faults.unused.extend(match self.uses.get(&(section, name.clone())) {
                Some(uses) => uses.unused(section, name, replies),
                None if self.mocks.is_for_another(section, name, &names) => continue,
                None => Uses::new(replies).unused(section, name, replies),
            });
        }
        faults
    }
}

/// Where the mocks have the replies to a call: the section, and the tool or node.
pub(crate) fn key_of(Attempt { node, call, .. }: &Attempt) -> (&'static str, &str) {
    match call.kind {
        CallKind::Tool => ("tools", call.request["tool"].as_str().unwrap_or_default()),
        kind => (kind.as_str(), node.as_str()),
    }
}

/// The failure of a call, with the reply that came closest.
fn no_match(
    attempt: &Attempt,
    replies: &[Scripted],
    uses: &Uses,
    differences: impl Fn(&Scripted) -> Vec<String>,
) -> Failure {
    let distance = |index: usize| {
        let found = differences(&replies[index]);
        (!replies[index].is_for(&attempt.address), found.len(), index, found)
    };
    let candidates = uses.left().take(RANKED).chain((0..replies.len()).take(RANKED));
    let (.., index, found) = candidates.map(distance).min().unwrap_or_default();
    let (section, name) = key_of(attempt);
    let advice = match attempt.call.kind {
        CallKind::Model if replies.iter().any(Scripted::is_recorded) => {
            "record the case again, or change the reply's `asked`"
        }
        CallKind::Code => {
            "change its `when`, or remove the node's replies to run JavaScript for real"
        }
        _ => "change its `when`, or add a reply such as `{otherwise: true}`",
    };
    let message = format!(
        "no reply matches a call by `{}`. The closest is `{section}.{name}[{index}]`, but {}. If the call is right, {advice}",
        attempt.node,
        sentence(&found)
    );
    Failure::new("no_matching_reply", message)
}

/// A test run lets a call go ahead whose arguments are made up, but no real tool must get those.
fn has_fit_arguments(flow: &Flow, Call { request, .. }: &Call) -> bool {
    let tool = request["tool"].as_str().and_then(|tool| flow.tables().contracts.get(tool));
    let schema = tool.and_then(|tool| tool.computed_input.as_ref());
    schema.is_none_or(|schema| schema.check(&request["args"]).is_ok())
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
