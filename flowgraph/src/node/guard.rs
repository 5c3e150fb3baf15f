//! Keeps the panic of a plugin's kind from a validator. The machine does the same for a run.

use super::{Kind, Pure, Shapes};
use crate::Value;
use crate::config::Reader;
use crate::shape::Shape;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The fault of a config on which its kind panics.
pub const PANICS: &str = "makes its kind panic; see the host's log, and mend the kind";

pub(super) fn caught<T>(ask: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(ask)).ok()
}

/// Reads a config. A panic is a fault of that config.
pub(crate) fn read_guarded(
    reader: &mut Reader,
    read: impl FnOnce(&mut Reader) -> Option<Box<dyn Kind>>,
) -> Option<Box<dyn Kind>> {
    let faults_before = reader.faults.len();
    match reader.catching(read) {
        None => reader.invalid(PANICS),
        Some(None) if reader.faults.len() == faults_before => {
            reader.invalid("is refused by its kind")
        }
        Some(kind) => kind,
    }
}

/// Each fact that follows from the config is asked for once, so that no later question panics.
pub(super) fn read_plugin<K: Pure>(config: &Value, reader: &mut Reader) -> Option<Box<dyn Kind>> {
    read_guarded(reader, |reader| {
        let kind = K::read(config, reader)?;
        let ports = K::outputs(config)?;
        _ = (K::inputs(config), K::item_flow(config), K::steady_port(config));
        _ = (K::needed_inputs(config), K::acts_outside(config), kind.keys_name(), kind.needs());
        _ = (kind.result_source(), kind.tests(), kind.can_be_rejected(), kind.deadline());
        _ = (kind.runs_on_empty(), kind.all_at_once(), kind.quorum(), kind.item_schema());
        _ = kind.stand_in_schema(&Default::default());
        (0..ports.len()).for_each(|port| _ = kind.port_schema(port));
        if K::OUTPUTS.first() == Some(&"main") && ports.first().is_none_or(|port| port != "main") {
            return reader.invalid("leaves its kind without `main` as its first port");
        }
        Some(Box::new(kind))
    })
}

impl dyn Kind {
    /// As [`Kind::shape`], and unknown if that panics.
    pub fn shape_of(&self, shapes: &dyn Shapes, port: usize) -> Shape {
        caught(|| self.shape(shapes, port)).unwrap_or_else(Shape::unknown)
    }
}
