//! The functions that a flow defines for all its bindings.

use super::ir::Definition;
use super::{SyntaxError, syntax};
use flowgraph_value::Text;

/// Compiled once, and shared by the programs that call it.
#[derive(Debug, Default)]
pub struct Library {
    /// With those inside others. A program numbers its own on from here.
    pub(super) definitions: Vec<Definition>,
    /// By name and arity, the latest definition.
    names: foldhash::HashMap<(Text, usize), usize>,
}

impl Library {
    /// Adds one `def name(..): ..;`, which may call itself and those before it.
    pub fn define(&mut self, source: &str) -> Result<(), SyntaxError> {
        let (name, definitions) = syntax::compile_shared(source, self)?;
        let arity = definitions.first().map_or(0, |own| own.parameters.len());
        self.names.insert((name, arity), self.definitions.len());
        self.definitions.extend(definitions);
        Ok(())
    }

    pub(super) fn find(&self, name: &str, arity: usize) -> Option<usize> {
        self.names.get(&(name.into(), arity)).copied()
    }

    pub(super) fn signatures(&self) -> impl Iterator<Item = (&str, usize)> {
        self.names.keys().map(|(name, arity)| (name.as_str(), *arity))
    }
}
