//! The bounds on what a flow and its data may cost.

use crate::{Failure, Value};
use flowgraph_jq::Bounds;
use flowgraph_value::reader::MOST_DEPTH;

macro_rules! limits {
    ($($(#[$doc:meta])* $name:ident, $with:ident: $type:ty = $default:expr, at most $most:expr;)*) => {
        /// The bounds on what a flow and its data may cost. All are counts, never times, so a run
        /// meets them at the same point on every machine.
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct Limits {
            $($name: $type,)*
        }

        impl Default for Limits {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        impl serde::Serialize for Limits {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                $crate::object! {$(stringify!($name) => self.$name),*}.serialize(serializer)
            }
        }

        /// A limit that is absent has its default.
        impl<'de> serde::Deserialize<'de> for Limits {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                #[derive(serde::Deserialize)]
                struct Given {
                    $($name: Option<$type>,)*
                }
                let (given, limits) = (Given::deserialize(deserializer)?, Self::default());
                $(let limits = given.$name.into_iter().fold(limits, Self::$with);)*
                Ok(limits)
            }
        }

        impl Limits {$(
            $(#[$doc])*
            #[inline]
            pub fn $name(&self) -> $type {
                self.$name
            }

            #[doc = concat!("Sets [`Self::", stringify!($name), "`].")]
            #[must_use]
            pub fn $with(mut self, limit: $type) -> Self {
                self.$name = limit.clamp(1, $most);
                self
            }
        )*}
    };
}

limits! {
    /// Bytes of a flow, input or mocks file. Default 64 MiB.
    file_size, with_file_size: usize = 64 << 20, at most usize::MAX;
    /// [`Value::size`] of what one file holds. Default 128 MiB.
    document_size, with_document_size: u64 = 128 << 20, at most u64::MAX / 4;
    /// Nesting of a file. Default and at most 127; YAML nests at most 64 deep.
    document_depth, with_document_depth: u32 = MOST_DEPTH, at most MOST_DEPTH;
    /// Values that the aliases of a YAML file repeat, where a key counts as one and an array or
    /// object as two. Default 1,000,000.
    alias_expansion, with_alias_expansion: usize = 1_000_000, at most usize::MAX;
    /// Nodes in one graph. Default 100,000.
    nodes, with_nodes: usize = 100_000, at most 1 << 30;
    /// Edges in one graph. Default 500,000.
    edges, with_edges: usize = 500_000, at most 1 << 30;
    /// [`Value::size`] of all programs and templates in one graph. Default 16 MiB.
    bindings_size, with_bindings_size: u64 = 16 << 20, at most u64::MAX / 4;
    /// Loops inside loops. Default 32.
    loop_depth, with_loop_depth: usize = 32, at most 256;
    /// Sub-flows inside sub-flows. Default 16.
    flow_depth, with_flow_depth: usize = 16, at most 256;
    /// Sub-flows that one run has under way at once. Default 20,000.
    open_flows, with_open_flows: usize = 20_000, at most 1 << 30;
    /// Items that one node emits, or that one edge collects over a loop. Default 1,000,000.
    items, with_items: usize = 1_000_000, at most 1 << 30;
    /// [`Value::size`] of those items together. Default 256 MiB.
    items_size, with_items_size: u64 = 256 << 20, at most u64::MAX / 4;
    /// Items that all nodes of a run emit, over all passes and sub-flows. Default 100,000,000.
    run_items, with_run_items: u64 = 100_000_000, at most u64::MAX / 4;
    /// Bytes that one run holds at once, with its sub-flows and its trace. Default 1 GiB.
    run_size, with_run_size: u64 = 1 << 30, at most u64::MAX / 4;
    /// [`Value::size`] of the records of a stored run together. Default 1 GiB.
    journal_size, with_journal_size: u64 = 1 << 30, at most u64::MAX / 4;
    /// [`Value::size`] of an item or of a value inside an expression. Default 128 MiB.
    value_size, with_value_size: u64 = Bounds::DEFAULT_VALUE_SIZE, at most u64::MAX / 4;
    /// Nesting of an item or of a value inside an expression. Default and at most 100.
    value_depth, with_value_depth: u32 = Bounds::MOST_VALUE_DEPTH, at most Bounds::MOST_VALUE_DEPTH;
    /// Bytes of one program or template. Default and at most 256 KiB.
    expression_size, with_expression_size: usize = 256 << 10, at most 256 << 10;
    /// Steps of one evaluation of one expression. Default 10,000,000.
    expression_steps, with_expression_steps: u64 = Bounds::DEFAULT_EXPRESSION_STEPS, at most u64::MAX / 4;
    /// Nested evaluations inside one expression. Default and at most 512, which fits a 2 MiB stack.
    expression_depth, with_expression_depth: u32 = Bounds::MOST_EXPRESSION_DEPTH,
        at most Bounds::MOST_EXPRESSION_DEPTH;
}

impl Limits {
    pub(crate) fn for_jq(&self) -> Bounds {
        Bounds::default()
            .with_expression_steps(self.expression_steps)
            .with_expression_depth(self.expression_depth)
            .with_value_size(self.value_size)
            .with_value_depth(self.value_depth)
    }
}

/// Refuses a value that is too large or too deep to be an item.
#[inline]
pub fn check_value(value: &Value, limits: &Limits) -> Result<(), Failure> {
    let fits = value.depth() <= limits.value_depth() && value.size() <= limits.value_size();
    if fits { Ok(()) } else { Err(too_large(value, limits)) }
}

#[cold]
fn too_large(value: &Value, limits: &Limits) -> Failure {
    let (depth, size) = (limits.value_depth(), limits.value_size());
    let fault = match value.depth() > depth {
        true => format!("a value nests more than {depth} levels deep; flatten it"),
        false => format!("a value is larger than {size} bytes; raise the `value_size` limit"),
    };
    Failure::new("value_limit", fault)
}
