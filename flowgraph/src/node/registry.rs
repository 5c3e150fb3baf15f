//! The kinds that a flow can use.

use super::Reply;
use super::facts::{ItemFlow, Role};
use super::guard::{caught, read_plugin};
use super::kind::{Declared, Kind, Ports, Pure};
use crate::capability::{CallContext, Effect};
use crate::config::Reader;
use crate::kind::{Added, KindError, PluginKind};
use crate::{Failure, Object, PluginMismatch, Value};
use std::sync::Arc;

/// A set of node kinds with distinct names. The default is [`Kinds::builtin`]. Clones are cheap.
#[derive(Clone)]
pub struct Kinds {
    builtin: &'static [&'static KindInfo],
    added: Option<Arc<[Added]>>,
}

impl Kinds {
    pub(crate) const fn of(builtin: &'static [&'static KindInfo]) -> Self {
        Self { builtin, added: None }
    }

    /// Adds a plugin's kind.
    pub fn with(self, kind: PluginKind) -> Result<Self, KindError> {
        if self.get(kind.name()).is_some() {
            return Err(KindError::Duplicate(kind.name().into()));
        }
        let added = self.added().iter().cloned().chain([Added::new(kind)?]).collect();
        Ok(Self { added: Some(added), ..self })
    }

    fn added(&self) -> &[Added] {
        self.added.as_deref().unwrap_or_default()
    }

    fn find_added(&self, name: &str) -> Option<&Added> {
        self.added().iter().find(|kind| kind.info.name == name)
    }

    /// Every kind: the built-in ones, and then the others in the order in which they were added.
    pub fn all(&self) -> impl Iterator<Item = &'static KindInfo> {
        self.builtin.iter().copied().chain(self.plugins())
    }

    /// The kinds that are not built in.
    pub fn plugins(&self) -> impl Iterator<Item = &'static KindInfo> {
        self.added().iter().map(|kind| kind.info)
    }

    /// The kind with this name.
    pub fn get(&self, name: &str) -> Option<&'static KindInfo> {
        self.all().find(|kind| kind.name == name)
    }

    /// The names of [all](Self::all) kinds.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.all().map(|kind| kind.name)
    }

    /// Fails unless it has this version of a plugin's kind.
    pub fn check_version(&self, name: &str, version: u32) -> Result<(), PluginMismatch> {
        let found = self.find_added(name).and_then(|kind| kind.info.version);
        PluginMismatch::check("node kind", name, version, found)
    }

    /// As [`KindInfo::read`], for a node that is to run. `None` too if there is no such kind.
    #[doc(hidden)]
    pub fn read(&self, name: &str, config: &Value, reader: &mut Reader) -> Option<Box<dyn Kind>> {
        match self.find_added(name) {
            Some(kind) => kind.read(config, reader),
            None => (self.get(name)?.read)(config, reader),
        }
    }

    /// Fails unless it has the kind that the request of a plugin's call names.
    #[doc(hidden)]
    pub fn check_request(&self, request: &Object) -> Result<(), PluginMismatch> {
        let name = request["kind"].as_str().unwrap_or_default();
        self.check_version(name, request["version"].to_serde().unwrap_or_default())
    }

    /// Does the recorded work of a plugin's kind.
    #[doc(hidden)]
    pub async fn perform(&self, request: &Object, context: &CallContext) -> Reply {
        self.check_request(request).map_err(|it| Failure::new(it.code(), it.to_string()))?;
        match request["kind"].as_str().and_then(|name| self.find_added(name)) {
            Some(kind) => kind.perform(request, context).await,
            None => Err(Failure::new("missing_plugin", "the call names no kind")),
        }
    }
}

impl std::fmt::Debug for Kinds {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.names()).finish()
    }
}

/// What follows from a config as it is written, with any fault.
type Fact<T> = &'static (dyn Fn(&Value) -> T + Send + Sync);
type ReadConfig = &'static (dyn Fn(&Value, &mut Reader) -> Option<Box<dyn Kind>> + Send + Sync);

/// All that a kind has [`Declared`], as a value.
#[non_exhaustive]
pub struct KindInfo {
    /// [`Declared::NAME`].
    pub name: &'static str,
    /// The version of a plugin's kind; `None` for a built-in one.
    pub version: Option<u32>,
    /// For a plugin's kind whose work is recorded: what that does to the world.
    pub effect: Option<Effect>,
    /// For such a kind: the JSON Schema of what is recorded, which a mock gives in its place.
    pub result_schema: Option<&'static Value>,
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
    pub outputs: Fact<Option<Ports>>,
    /// [`Declared::inputs`].
    pub inputs: Fact<Option<&'static [&'static str]>>,
    /// [`Declared::item_flow`].
    pub item_flow: Fact<ItemFlow>,
    /// [`Declared::steady_port`].
    pub steady_port: Fact<Option<&'static str>>,
    /// [`Declared::needed_inputs`].
    pub needed_inputs: Fact<&'static [&'static str]>,
    /// [`Declared::acts_outside`].
    pub acts_outside: Fact<bool>,
    /// Gives the JSON Schema of the config.
    pub schema: &'static (dyn Fn() -> Object + Send + Sync),
    /// Reads a config. It gives `None` only after telling the reader why.
    pub read: ReadConfig,
}

impl KindInfo {
    pub(crate) const fn of<K: Declared>() -> &'static Self {
        &const {
            Self {
                name: K::NAME,
                version: None,
                effect: None,
                result_schema: None,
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
                outputs: &K::outputs,
                inputs: &K::inputs,
                item_flow: &K::item_flow,
                steady_port: &K::steady_port,
                needed_inputs: &K::needed_inputs,
                acts_outside: &K::acts_outside,
                schema: &K::schema,
                read: &|config, reader| Some(Box::new(K::read(config, reader)?)),
            }
        }
    }

    /// A fact that panics is hidden, as by a fault, and reading the config reports that.
    pub(crate) const fn of_plugin<K: Pure>() -> &'static Self {
        &const {
            Self {
                version: Some(K::VERSION),
                outputs: &|config| caught(|| K::outputs(config))?,
                inputs: &|config| caught(|| K::inputs(config))?,
                item_flow: &|config| caught(|| K::item_flow(config)).unwrap_or(ItemFlow::Routed),
                steady_port: &|config| caught(|| K::steady_port(config))?,
                needed_inputs: &|config| caught(|| K::needed_inputs(config)).unwrap_or_default(),
                acts_outside: &|config| caught(|| K::acts_outside(config)).unwrap_or(true),
                schema: &|| caught(K::schema).unwrap_or_default(),
                read: &read_plugin::<K>,
                ..*Self::of::<K>()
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

impl std::fmt::Debug for KindInfo {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("KindInfo");
        fields.field("name", &self.name).field("version", &self.version).finish_non_exhaustive()
    }
}
