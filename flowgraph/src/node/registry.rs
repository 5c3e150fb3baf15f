//! The kinds that a flow can use.

use super::facts::{ItemFlow, Role};
use super::kind::{Declared, Kind, Ports};
use crate::config::Reader;
use crate::{Object, Value};
use std::borrow::Cow;

/// A set of node kinds with distinct names. The default is [`Kinds::builtin`].
#[derive(Clone, Debug)]
pub struct Kinds(Cow<'static, [&'static KindInfo]>);

/// Two kinds have one name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is a node kind `{0}` already; give the new one another name")]
pub struct DuplicateKind(&'static str);

impl Kinds {
    pub(crate) const fn of(kinds: &'static [&'static KindInfo]) -> Self {
        Self(Cow::Borrowed(kinds))
    }

    /// Adds the kind `K`.
    pub fn with<K: Declared>(mut self) -> Result<Self, DuplicateKind> {
        if self.get(K::NAME).is_some() {
            return Err(DuplicateKind(K::NAME));
        }
        self.0.to_mut().push(KindInfo::of::<K>());
        Ok(self)
    }

    /// The kind with this name.
    pub fn get(&self, name: &str) -> Option<&'static KindInfo> {
        self.0.iter().copied().find(|kind| kind.name == name)
    }

    /// The names of all kinds, in the order in which they were added.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().map(|kind| kind.name)
    }
}

type ReadConfig = fn(&Value, &mut Reader) -> Option<Box<dyn Kind>>;

/// All that a kind has [`Declared`], as a value.
#[derive(Debug)]
#[non_exhaustive]
pub struct KindInfo {
    /// [`Declared::NAME`].
    pub name: &'static str,
    /// [`Declared::EXAMPLE`].
    pub example: &'static str,
    /// [`Declared::EMITS`].
    pub emits: &'static str,
    /// [`Declared::ROLE`].
    pub role: Role,
    /// [`Declared::INPUTS`].
    pub all_inputs: &'static [&'static str],
    /// [`Declared::OUTPUTS`].
    pub fixed_outputs: &'static [&'static str],
    /// [`Declared::WHOLE_LIST`].
    pub whole_list: bool,
    /// [`Declared::REARRANGES`].
    pub rearranges: bool,
    /// [`Declared::CALLS_TOOL`].
    pub calls_tool: bool,
    /// [`Declared::WAITS`].
    pub waits: bool,
    /// [`Declared::TARGET_KEYS`].
    pub target_keys: &'static [&'static str],
    /// [`Declared::outputs`].
    pub outputs: fn(&Value) -> Option<Ports>,
    /// [`Declared::inputs`].
    pub inputs: fn(&Value) -> Option<&'static [&'static str]>,
    /// [`Declared::item_flow`].
    pub item_flow: fn(&Value) -> ItemFlow,
    /// [`Declared::steady_port`].
    pub steady_port: fn(&Value) -> Option<&'static str>,
    /// [`Declared::needed_inputs`].
    pub needed_inputs: fn(&Value) -> &'static [&'static str],
    /// [`Declared::acts_outside`].
    pub acts_outside: fn(&Value) -> bool,
    /// Gives the JSON Schema of the config.
    pub schema: fn() -> Object,
    /// Reads a config. It gives `None` only after telling the reader why.
    pub read: ReadConfig,
}

impl KindInfo {
    pub(crate) const fn of<K: Declared>() -> &'static Self {
        &const {
            Self {
                name: K::NAME,
                example: K::EXAMPLE,
                emits: K::EMITS,
                role: K::ROLE,
                all_inputs: K::INPUTS,
                fixed_outputs: K::OUTPUTS,
                whole_list: K::WHOLE_LIST,
                rearranges: K::REARRANGES,
                calls_tool: K::CALLS_TOOL,
                waits: K::WAITS,
                target_keys: K::TARGET_KEYS,
                outputs: K::outputs,
                inputs: K::inputs,
                item_flow: K::item_flow,
                steady_port: K::steady_port,
                needed_inputs: K::needed_inputs,
                acts_outside: K::acts_outside,
                schema: K::schema,
                read: |config, reader| Some(Box::new(K::read(config, reader)?)),
            }
        }
    }

    /// Whether its first output port is `main`, by which items can pass it by.
    pub fn has_main(&self) -> bool {
        self.fixed_outputs.first() == Some(&"main")
    }

    /// Whether cycles close on this kind.
    pub fn is_loop(&self) -> bool {
        self.role.is_loop()
    }

    /// Whether it can take two inputs, `left` and `right`.
    pub fn has_sides(&self) -> bool {
        self.all_inputs.contains(&"right")
    }
}
