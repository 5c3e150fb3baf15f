use super::{Declared, Kind, Ports};
use crate::config::Reader;
use crate::kinds::KINDS;
use crate::{Object, Value};

type Read = fn(&Value, &mut Reader) -> Option<Box<dyn Kind>>;

/// An entry of [`KINDS`].
#[derive(Debug)]
pub struct KindInfo {
    pub name: &'static str,
    pub example: &'static str,
    pub emits: &'static str,
    pub all_inputs: &'static [&'static str],
    /// The output ports that every node of the kind has.
    pub fixed_outputs: &'static [&'static str],
    pub whole_list: bool,
    pub outputs: fn(&Value) -> Option<Ports>,
    pub inputs: fn(&Value) -> Option<&'static [&'static str]>,
    pub schema: fn() -> Object,
    pub read: Read,
}

impl KindInfo {
    pub(crate) const fn of<K: Declared>() -> Self {
        Self {
            name: K::NAME,
            example: K::EXAMPLE,
            emits: K::EMITS,
            all_inputs: K::INPUTS,
            fixed_outputs: K::OUTPUTS,
            whole_list: K::WHOLE_LIST,
            outputs: K::outputs,
            inputs: K::inputs,
            schema: K::schema,
            read: |config, reader| Some(Box::new(K::read(config, reader)?)),
        }
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        KINDS.iter().find(|kind| kind.name == name)
    }

    pub fn is<K: Declared>(&self) -> bool {
        self.name == K::NAME
    }

    pub fn has_main(&self) -> bool {
        self.fixed_outputs.first() == Some(&"main")
    }

    /// Whether cycles close on this kind.
    pub fn is_loop(&self) -> bool {
        self.fixed_outputs.first() == Some(&"body")
    }
}
