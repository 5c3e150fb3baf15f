//! The jq functions of a host, and what a run records of those that it calls.

use crate::config::Reader;
use crate::expr::Library;
use crate::{FunctionError, JqFunction, Object, PluginMismatch, Text, Value};
use std::collections::HashSet;
use std::sync::Arc;

/// The jq functions that a host gives to all its flows. Clones are cheap.
#[derive(Clone, Debug, Default)]
pub struct HostFunctions(Option<Arc<Library>>);

impl HostFunctions {
    /// Adds a function. It fails if jq or the host has one of that name and number of arguments.
    pub fn with(self, function: JqFunction) -> Result<Self, FunctionError> {
        let own = |shared| Arc::try_unwrap(shared).unwrap_or_else(|it: Arc<Library>| it.reopened());
        let mut library = self.0.map(own).unwrap_or_default();
        library.provide(function)?;
        Ok(Self(Some(Arc::new(library))))
    }

    /// Each function in its order, with its signature, such as `cents/0`.
    pub fn iter(&self) -> impl Iterator<Item = (&Text, &JqFunction)> {
        self.0.iter().flat_map(|library| library.of_host())
    }

    /// Lets the bindings that `reader` reads from now on call them.
    #[doc(hidden)]
    pub fn offer_to(&self, reader: &mut Reader) {
        reader.library.clone_from(&self.0);
    }

    /// What a run records: by signature, the source of a function in jq or the version of one in Rust.
    #[doc(hidden)]
    pub fn record<'a>(&self, called: impl Iterator<Item = &'a Text>) -> Object {
        let called: HashSet<_> = called.collect();
        let entry = |(signature, function): (&Text, &JqFunction)| {
            let stored = function.source().map_or_else(|| function.version().into(), Value::from);
            (signature.clone(), stored)
        };
        self.iter().filter(|(signature, _)| called.contains(signature)).map(entry).collect()
    }

    /// Fails unless it has each function in Rust of that record, in the same version.
    #[doc(hidden)]
    pub fn check(&self, record: &Object) -> Result<(), PluginMismatch> {
        record.iter().try_for_each(|(signature, stored)| self.recorded(signature, stored).map(drop))
    }

    /// The functions of a record, as the run had them. It fails if one is lacking, and is `None` if
    /// one does not compile.
    #[doc(hidden)]
    pub fn as_recorded(&self, record: &Object) -> Result<Option<Self>, PluginMismatch> {
        if record.is_empty() {
            return Ok(Some(Self::default()));
        }
        let mut library = Library::default();
        for (signature, stored) in record.iter() {
            if library.provide_again(self.recorded(signature, stored)?).is_err() {
                return Ok(None);
            }
        }
        Ok(Some(Self(Some(Arc::new(library)))))
    }

    fn recorded(&self, signature: &Text, stored: &Value) -> Result<JqFunction, PluginMismatch> {
        if let Some(source) = stored.as_text() {
            return Ok(JqFunction::jq(source));
        }
        let needed: u32 = stored.to_serde().unwrap_or_default();
        let own = self.iter().find(|(own, _)| *own == signature).map(|(_, function)| function);
        let found = own.and_then(JqFunction::version);
        let same = own.filter(|_| found == Some(needed)).cloned();
        same.ok_or_else(|| PluginMismatch {
            what: "jq function",
            name: signature.clone(),
            needed,
            found,
        })
    }
}
