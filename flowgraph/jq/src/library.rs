//! The functions that a flow defines for all its bindings.

use super::ir::Definition;
use super::{SyntaxError, syntax};
use crate::config::{Field, Problem, Reader};
use crate::{Limits, Object, Text, Value, object};
use std::sync::Arc;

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

/// `settings.functions`. Reading it gives the reader the library.
#[derive(Clone, Debug)]
pub struct Functions;

impl Field for Functions {
    fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
        let (sources, mut library) = (Vec::<Text>::read(value, reader)?, Library::default());
        if sources.iter().map(|source| source.len()).sum::<usize>()
            > Limits::default().expression_size()
        {
            return reader.invalid("must be at most 256 KiB in all");
        }
        let known = reader.faults.len();
        for (at, source) in sources.iter().enumerate() {
            if let Err(error) = library.define(source) {
                reader.within(at, |reader| reader.fault::<()>(Problem::Syntax(error)));
            }
        }
        reader.library = Some(Arc::new(library));
        (reader.faults.len() == known).then_some(Self)
    }

    fn schema() -> Object {
        object! {"type" => "array", "items" => object! {"type" => "string"}}
    }
}
