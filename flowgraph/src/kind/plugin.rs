//! A kind as its author hands it over, and as a set of kinds holds it.

use super::KindError;
use super::description::{Declaration, Description, Signature, describe};
use super::json::ReadType;
use super::node::{ClosureNode, Compute, Prepare, config_in};
use super::output::{Item, Output, check_port_names};
use super::serializer::to_value;
use crate::capability::{CallContext, Effect};
use crate::config::Reader;
use crate::node::{Kind, KindInfo, Pure, Reply, Role, Work};
use crate::{Failure, Object, Text, Value};
use futures::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use std::sync::Arc;

const LONGEST_NAME: usize = 64;

type Pending = BoxFuture<'static, Reply>;
/// Starts a closure whose work is recorded, on the request of a call.
type Perform = dyn Fn(&Description, &Object, CallContext) -> Result<Pending, Failure> + Send + Sync;

/// A node kind that an engine can be given.
///
/// Its closure gets the node's config, with the bindings evaluated, and one item. It returns an
/// [`Output`]. A config or an item that does not fit its type fails the node with `type_mismatch`.
///
/// A run goes on only with the `version` that it started with. Raise it when the types or the effect
/// change, or what a pure kind computes.
#[derive(Clone)]
#[must_use]
pub struct PluginKind {
    declaration: Declaration,
    source: Source,
}

#[derive(Clone)]
enum Source {
    Closure(Signature, Function),
    Traits(&'static KindInfo),
}

#[derive(Clone)]
enum Function {
    Pure(Arc<Prepare>),
    Recorded(Arc<Perform>),
}

impl PluginKind {
    /// A kind whose work is recorded, so that the closure may do I/O, read a clock or be random.
    /// It is a [write](Self::with_effect), and so needs approval where writes do.
    pub fn new<C, I, O, F, Fut>(name: impl Into<Text>, version: u32, function: F) -> Self
    where
        C: DeserializeOwned + JsonSchema + 'static,
        I: DeserializeOwned + JsonSchema + 'static,
        O: Output,
        F: Fn(C, I, CallContext) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<O, Failure>> + Send + 'static,
    {
        let perform = move |kind: &Description,
                            request: &Object,
                            context: CallContext|
              -> Result<Pending, Failure> {
            let config = kind.config.rust.read(&config_in(request, kind))?;
            let output = function(config, kind.input.read(&request["item"])?, context);
            // The work is done by then, so a write must not simply be sent again.
            Ok(Box::pin(async move { result_of(&output.await?).map_err(|it| it.doubtful(true)) }))
        };
        let source =
            Source::Closure(Signature::of::<C, I, O>(), Function::Recorded(Arc::new(perform)));
        Self::with_source(name.into(), version, source).with_effect(Effect::Write)
    }

    /// A kind that gives the same output for the same config and item, always and on any machine.
    /// Nothing of it is recorded: a replay computes it again. It must be quick, since it runs on
    /// the run's own thread and nothing can stop it.
    pub fn pure<C, I, O, F>(name: impl Into<Text>, version: u32, function: F) -> Self
    where
        C: DeserializeOwned + JsonSchema + Send + Sync + 'static,
        I: DeserializeOwned + JsonSchema + 'static,
        O: Output,
        F: Fn(&C, I) -> Result<O, Failure> + Send + Sync + 'static,
    {
        let function = Arc::new(function);
        let prepare = move |rust: &ReadType, literal: Option<&Value>| -> Compute {
            let function = function.clone();
            let literal: Option<C> = literal.and_then(|value| rust.read(value).ok());
            Box::new(move |node: &ClosureNode, work: &mut dyn Work| {
                let output = match &literal {
                    Some(config) => function(config, node.input(work)?)?,
                    None => function(&node.config(work)?, node.input(work)?)?,
                };
                node.emit(work, output.items().iter().map(|item| to_value(item.json())))
            })
        };
        let source = Source::Closure(Signature::of::<C, I, O>(), Function::Pure(Arc::new(prepare)));
        Self::with_source(name.into(), version, source)
    }

    /// A kind that implements the traits of the built-in ones, which may change in any release.
    /// These say all there is to it, so the other methods do not apply.
    pub fn of<K: Pure>() -> Self {
        Self::with_source(K::NAME.into(), K::VERSION, Source::Traits(KindInfo::of_plugin::<K>()))
    }

    fn with_source(name: Text, version: u32, source: Source) -> Self {
        Self { declaration: Declaration { name, version, ..Declaration::default() }, source }
    }

    /// Says what its recorded work does to the world. A read needs no approval and may be repeated.
    pub fn with_effect(mut self, effect: Effect) -> Self {
        self.declaration.effect = Some(effect);
        self
    }

    /// Says that doing its work twice with one [idempotency key](CallContext::idempotency_key) is
    /// the same as doing it once. It is then repeated after a crash, and no person is asked.
    pub fn idempotent(mut self) -> Self {
        self.declaration.is_idempotent = true;
        self
    }

    /// Calls the closure once for all the items of a node, with the list of them as its input.
    pub fn whole_list(mut self) -> Self {
        self.declaration.is_whole_list = true;
        self
    }

    /// Names the keys of its config that say what it acts on, such as a table or a queue. They
    /// cannot be bindings, and a reviewer cannot edit them. A key `connection` always is one.
    pub fn with_targets(mut self, keys: &[&str]) -> Self {
        self.declaration.targets = keys.iter().copied().map(Text::from).collect();
        self
    }

    /// Sets a config that works, for editors and models. By default it is `{}`.
    pub fn with_example(mut self, config: impl Into<Value>) -> Self {
        self.declaration.example = Some(config.into());
        self
    }

    /// Says what it does, in place of the doc comment of its config's type.
    pub fn with_summary(mut self, summary: impl Into<Text>) -> Self {
        self.declaration.summary = Some(summary.into());
        self
    }

    /// What a node's `kind` is set to.
    pub fn name(&self) -> &str {
        &self.declaration.name
    }
}

/// What is recorded of an output.
fn result_of<O: Output>(output: &O) -> Reply {
    let mut values = output.items().iter().map(|item| to_value(item.json()));
    if O::IS_MANY { values.collect() } else { values.next().unwrap_or(Ok(Value::Null)) }
}

impl std::fmt::Debug for PluginKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.declaration.fmt(f)
    }
}

/// A plugin's kind that has been checked.
#[derive(Clone)]
pub(crate) struct Added {
    pub(crate) info: &'static KindInfo,
    closure: Option<(&'static Description, Function)>,
}

impl Added {
    pub(crate) fn new(kind: PluginKind) -> Result<Self, KindError> {
        let name = kind.declaration.name.clone();
        Self::checked(kind).map_err(|fault| KindError::Invalid { kind: name, fault })
    }

    fn checked(PluginKind { declaration, source }: PluginKind) -> Result<Self, String> {
        let name = &declaration.name;
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-');
        let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic());
        if !starts_well || name.len() > LONGEST_NAME || !name.chars().all(is_allowed) {
            return Err(format!(
                "a name starts with a letter, and has at most {LONGEST_NAME} letters, digits, `_`, `.` and `-`"
            ));
        }
        match source {
            Source::Closure(_, Function::Pure(_))
                if declaration.effect.is_some() || declaration.is_idempotent =>
            {
                Err("a pure kind has no effect; make one that has with `PluginKind::new`".into())
            }
            Source::Closure(signature, function) => {
                let (description, info) = describe(declaration, signature)?;
                Ok(Self { info, closure: Some((description, function)) })
            }
            Source::Traits(info) => {
                let (name, version) = (name.clone(), declaration.version);
                if declaration != (Declaration { name, version, ..Declaration::default() }) {
                    return Err("it implements `Declared`, so declare everything there".into());
                } else if info.role != Role::Plain {
                    return Err("only a built-in kind can have another role than `Plain`".into());
                }
                check_port_names(info.fixed_outputs)?;
                Ok(Self { info, closure: None })
            }
        }
    }

    pub(crate) fn read(&self, config: &Value, reader: &mut Reader) -> Option<Box<dyn Kind>> {
        match &self.closure {
            Some((description, Function::Pure(prepare))) => {
                ClosureNode::read(description, Some(&**prepare), config, reader)
            }
            _ => (self.info.read)(config, reader),
        }
    }

    pub(crate) async fn perform(&self, request: &Object, context: &CallContext) -> Reply {
        let has_become_a_write = context.is_read() && self.info.effect != Some(Effect::Read);
        match &self.closure {
            Some((description, Function::Recorded(perform))) if !has_become_a_write => {
                perform(description, request, context.clone())?.await
            }
            _ => {
                let name = self.info.name;
                let message = format!("the effect of `{name}` has changed; raise its version");
                Err(Failure::new("plugin_version", message))
            }
        }
    }
}
