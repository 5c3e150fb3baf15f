//! What the fuzz targets share.

pub mod case;
pub mod journal;
pub mod mutate;

use flowgraph::{Limits, Value, read_document};

/// Small enough that a fuzzer meets every limit, and that no input is slow by right.
pub fn limits() -> Limits {
    Limits::default()
        .with_file_size(1 << 18)
        .with_nodes(48)
        .with_loop_depth(2)
        .with_flow_depth(2)
        .with_items(24)
        .with_value_size(1 << 16)
        .with_expression_steps(5_000)
}

/// The value of a JSON or YAML file.
pub fn document(bytes: &[u8]) -> Option<Value> {
    read_document(bytes, &limits()).ok()
}
