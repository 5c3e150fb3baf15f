//! The tool calls of one turn. They go out in batches, in the model's order.
//!
//! | the next call | joins the batch | ends it |
//! |---|---|---|
//! | a read | yes | no |
//! | a question | yes | yes |
//! | a write | only if it has no action yet | yes |
//!
//! A write behind a question, or behind a write that has failed, is not made: the model chose it
//! without knowing how that would end. A misspelt tool counts as the one that it is nearest to.

use super::builtin::{ASK_USER, EDIT_PLAN, READ_ARTIFACT, SEAL_PLAN, Served};
use super::conversation::{Hold, Phase, assistant};
use super::dialogue::Dialogue;
use super::prompts;
use super::results::with_result;
use crate::capability::{Effect, ModelReply, ToolCall};
use crate::digest::sha256_of;
use crate::kinds::tool_call::to_call;
use crate::node::{Action, Call, Change, KnownTool, Step};
use crate::wording::{listing, nearest};
use crate::{Array, Failure, Object, Text, Value, object};

impl Dialogue<'_> {
    fn known(&self, name: &str) -> Option<&KnownTool> {
        self.builtin(name).or_else(|| self.work.tool(name))
    }

    /// As the model is shown it.
    pub(super) fn contract(&self, name: &str) -> Object {
        let known = self.known(name).map(|tool| tool.contract.as_object().clone());
        self.hide_fixed(name, known.unwrap_or_else(|| object! {"name" => name}))
    }

    fn is_offered(&self, name: &str) -> bool {
        self.offered().any(|tool| tool == name)
    }

    /// Whether a tool that the model has can change the world, or the plan.
    pub(super) fn is_write(&self, name: &str) -> bool {
        match (self.builtin(name), self.work.tool(name)) {
            (Some(_), _) => !matches!(name, ASK_USER | READ_ARTIFACT),
            (_, Some(tool)) if tool.contract.effect() == Effect::Read => false,
            _ => self.is_offered(name),
        }
    }

    fn was_write_or_question(&self, name: &str) -> bool {
        let meant = match self.is_offered(name) {
            true => Some(name),
            false => nearest(name, self.offered().chain([ASK_USER])),
        };
        name == ASK_USER || meant.is_some_and(|meant| meant == ASK_USER || self.is_write(meant))
    }

    /// With a `refusal`, that is the result of each call.
    pub(super) fn call_tools(mut self, reply: ModelReply, refusal: Option<&Failure>) -> Step {
        self.talk.calls = self.distinct_calls(&reply);
        self.talk.next_call = 0;
        self.talk.hold = None;
        let reply = reply.as_object().clone().with("tool_calls", self.talk.calls.clone());
        self.talk.push(assistant(&reply.into()));
        self.next_batch(refusal)
    }

    /// The calls of a reply, each with an id of its own.
    fn distinct_calls(&self, reply: &ModelReply) -> Array {
        let mut ids = foldhash::HashSet::<Text>::default();
        let mut seen = foldhash::HashSet::<Value>::default();
        let may_repeat = self.work.has(Change::OrderedCalls) && reply.tool_calls().nth(1).is_some();
        let mut calls = Array::new();
        for (index, call) in reply.tool_calls().enumerate() {
            let id = call.id().filter(|id| !id.is_empty()).map(Text::from);
            let identity = |id: &Text| vec![id.into(), call.tool().into(), call.args().clone()];
            if may_repeat && id.as_ref().is_some_and(|id| !seen.insert(identity(id).into())) {
                continue;
            }
            let made = || format!("call_{}_{index}", self.talk.messages.len()).into();
            let id = id.filter(|id| ids.insert(id.clone())).unwrap_or_else(made);
            calls.push(call.with_id(id));
        }
        calls
    }

    pub(super) fn next_batch(mut self, refusal: Option<&Failure>) -> Step {
        let is_ordered = self.work.has(Change::OrderedCalls);
        let mut actions = Vec::new();
        let mut entries = Vec::new();
        let mut is_sealing = false;
        while let Some(call) = self.talk.calls.get(self.talk.next_call).cloned() {
            let name = call["tool"].as_str().unwrap_or_default();
            let is_write = is_ordered && self.is_write(name);
            if is_write && !actions.is_empty() {
                break;
            }
            self.talk.next_call += 1;

            let (entry, action) = self.start_call(&call, refusal, &mut is_sealing);
            entries.push(entry);
            let Some(action) = action else { continue };
            let is_question = is_ordered && matches!(action, Action::Ask(_));
            actions.push(action);
            if is_question {
                self.talk.hold.get_or_insert(Hold::Question);
            }
            if is_write || is_question {
                break;
            }
        }
        self.act(Phase::Calls, entries, actions)
    }

    /// The call's entry, which has its result already unless there is an action.
    fn start_call(
        &mut self,
        call: &Value,
        refusal: Option<&Failure>,
        is_sealing: &mut bool,
    ) -> (Object, Option<Action>) {
        let name = call["tool"].as_str().unwrap_or_default();
        let is_builtin = self.builtin(name).is_some();
        let entry = object! {"role" => "tool", "call_id" => &call["id"], "tool" => name};
        let admitted = refusal.cloned().map_or_else(|| self.admit(name, &call["args"]), Err);
        let (entry, served) = match admitted {
            Err(refusal) => (entry, Served::Now(Err(refusal))),
            Ok(args) if is_builtin => {
                (entry.with("args", &args), self.serve(name, &args, is_sealing))
            }
            Ok(args) => (entry.with("args", &args), Served::Later(self.host_call(name, &args))),
        };
        match served {
            Served::Later(action) => (entry.with("builtin", is_builtin), Some(action)),
            Served::Now(result) => {
                let code = result.as_ref().err().map(Failure::code);
                let has_failed = code.is_some_and(|code| code != "denied");
                if has_failed && self.was_write_or_question(name) {
                    self.talk.hold.get_or_insert(Hold::FailedWrite);
                }
                // A refusal has the engine's words, which must not be saved as an artifact.
                let is_worded = code.is_some() && self.work.has(Change::TurnsWithoutWording);
                let entry = entry.with("builtin", is_builtin || is_worded).with("facts", code);
                (with_result(entry, result), None)
            }
        }
    }

    /// The arguments with which the call may go out.
    fn admit(&self, name: &str, args: &Value) -> Result<Value, Failure> {
        if !self.is_offered(name) {
            let message = match nearest(name, self.offered()) {
                Some(near) => prompts::misspelt_tool(name, near),
                None => prompts::unknown_tool(name, &listing(self.offered())),
            };
            return Err(Failure::new("unknown_tool", message));
        }
        let args = self.read_arguments(name, args);
        let args = args.map_err(|fault| Failure::new("invalid_arguments", fault))?;
        if !self.work.has(Change::OrderedCalls) {
            return Ok(args);
        }
        if !self.talk.denied.is_empty() && self.talk.denied.contains_key(&self.key_of(name, &args))
        {
            return Err(Failure::new("denied", prompts::DENIED_BEFORE));
        }
        match self.talk.hold.filter(|_| self.is_write(name)) {
            Some(Hold::Question) => Err(Failure::new("not_made", prompts::BEHIND_A_QUESTION)),
            // It changes only the draft, and the failure still holds a seal back.
            Some(Hold::FailedWrite) if name == EDIT_PLAN && self.builtin(name).is_some() => {
                Ok(args)
            }
            Some(Hold::FailedWrite) => Err(Failure::new("not_made", prompts::BEHIND_A_FAILURE)),
            None => Ok(args),
        }
    }

    fn read_arguments(&self, name: &str, sent: &Value) -> Result<Value, String> {
        let mends = self.work.has(Change::MendedJson);
        let decoded = sent.as_str().filter(|_| mends).and_then(|text| text.parse::<Value>().ok());
        let sent = match decoded.as_ref().filter(|it| it.as_object().is_some()).unwrap_or(sent) {
            Value::Null => Object::new().into(),
            object @ Value::Object(_) => object.clone(),
            other => return Err(prompts::arguments_not_an_object(other)),
        };
        let args = self.with_fixed(name, &sent);
        let checked = match self.known(name).and_then(|tool| tool.input.as_ref()) {
            Some(schema) if mends => schema.fit(&args, &sent),
            Some(schema) => {
                let schema = schema.bounded_if(self.work.has(Change::BoundedSchemas));
                schema.check_sent(&args, &sent).map(|()| args)
            }
            None => Ok(args),
        };
        checked.map_err(|fault| fault.to_string())
    }

    /// The same for two calls that would put the same to a person.
    pub(super) fn key_of(&self, name: &str, args: &Value) -> Text {
        let draft = (name == SEAL_PLAN).then_some(&self.talk.draft);
        sha256_of(&object! {"tool" => name, "args" => args, "draft" => draft}.into())
    }

    /// Only the tool's name and arguments are taken from the model, never a connection.
    fn host_call(&mut self, name: &str, args: &Value) -> Action {
        let granted = self.granted_modes(name, args);
        let contract = self.work.tool(name).map(|tool| &tool.contract);
        let call = to_call(&ToolCall::new(name, args), contract);
        Action::Call(Call { tolerant: true, granted, ..call })
    }
}
