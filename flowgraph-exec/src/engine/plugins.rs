//! What plugins add to the language of an engine's flows.

use super::Engine;
use flowgraph::capability::CallKind;
use flowgraph::kind::{KindError, Kinds, PluginKind};
use flowgraph::{FunctionError, JqFunction, PluginMismatch, Value, Vocabulary};
use std::sync::Arc;

impl Engine {
    /// Adds a node kind. It fails if another kind has that name.
    pub fn with_kind(mut self, kind: PluginKind) -> Result<Self, KindError> {
        let kinds = &mut Arc::make_mut(&mut self.capabilities).vocabulary.kinds;
        *kinds = kinds.clone().with(kind)?;
        Ok(self)
    }

    /// Adds a jq function that the bindings of all its flows can call. It fails if jq or the engine
    /// has one of that name and number of arguments.
    pub fn with_function(mut self, function: JqFunction) -> Result<Self, FunctionError> {
        let functions = &mut Arc::make_mut(&mut self.capabilities).vocabulary.functions;
        *functions = std::mem::take(functions).with(function)?;
        Ok(self)
    }

    /// The node kinds that its flows can use.
    pub fn kinds(&self) -> &Kinds {
        &self.vocabulary().kinds
    }

    /// The node kinds, and all else that plugins add to the language of its flows.
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.capabilities.vocabulary
    }

    /// Fails if the [data](crate::remote::Task::data) of a task needs a plugin that this engine
    /// lacks. A worker then [gives it back](crate::remote::Stepper::take_back), for another to do.
    pub fn check_task(&self, task: &Value) -> Result<(), PluginMismatch> {
        let is_real = task["kind"] == CallKind::Plugin.as_str() && task.get("scripted").is_none();
        match task["request"].as_object().filter(|_| is_real) {
            Some(request) => self.kinds().check_request(request),
            None => Ok(()),
        }
    }
}
