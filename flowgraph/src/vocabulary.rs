//! What plugins add to the language of flows.

use crate::config::{Field, Reader};
use crate::expr::Functions;
use crate::node::Kinds;
use crate::{HostFunctions, Text, Value};

/// All that a flow can name and that a run computes with, so that a replay needs it too. The
/// default has only what is built in. Clones are cheap.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Vocabulary {
    /// The node kinds.
    pub kinds: Kinds,
    /// The host's jq functions.
    pub functions: HostFunctions,
}

/// A run needs something of a plugin, and the engine lacks that or has another version of it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct PluginMismatch {
    /// What sort of thing it is, such as `node kind`.
    pub what: &'static str,
    /// Its name.
    pub name: Text,
    /// The version that the run needs.
    pub needed: u32,
    /// The version that the engine has, if it has any.
    pub found: Option<u32>,
}

impl PluginMismatch {
    /// Fails unless the version that is needed was found.
    pub fn check(
        what: &'static str,
        name: &str,
        needed: u32,
        found: Option<u32>,
    ) -> Result<(), Self> {
        if found == Some(needed) {
            Ok(())
        } else {
            Err(Self { what, name: name.into(), needed, found })
        }
    }

    /// `missing_plugin`, or `plugin_version` if the engine has another version.
    pub fn code(&self) -> &'static str {
        if self.found.is_some() { "plugin_version" } else { "missing_plugin" }
    }
}

impl std::fmt::Display for PluginMismatch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { what, name, needed, found } = self;
        write!(f, "the run needs version {needed} of the {what} `{name}`, and this engine ")?;
        match found {
            Some(found) => write!(f, "has version {found}")?,
            None => f.write_str("lacks it")?,
        }
        f.write_str("; use an engine that has that version")
    }
}

impl Reader {
    /// For the configs of a flow with these `settings`: it knows the functions that they may call.
    pub fn of_flow(vocabulary: &Vocabulary, settings: &Value) -> Self {
        let mut reader = Self::default();
        vocabulary.functions.offer_to(&mut reader);
        if !settings["functions"].is_null() {
            Functions::read(&settings["functions"], &mut reader);
            reader.faults.clear();
        }
        reader
    }
}
