//! What one evaluation may cost.

/// What one evaluation may cost. All are counts, so a program meets them at the same point on
/// every machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub(crate) expression_steps: u64,
    pub(crate) expression_depth: u32,
    pub(crate) value_size: u64,
    pub(crate) value_depth: u32,
}

impl Default for Bounds {
    #[inline]
    fn default() -> Self {
        Self {
            expression_steps: Self::DEFAULT_EXPRESSION_STEPS,
            expression_depth: Self::MOST_EXPRESSION_DEPTH,
            value_size: Self::DEFAULT_VALUE_SIZE,
            value_depth: Self::MOST_VALUE_DEPTH,
        }
    }
}

impl Bounds {
    /// The steps that an evaluation has by default.
    pub const DEFAULT_EXPRESSION_STEPS: u64 = 10_000_000;
    /// The size that a value may have by default.
    pub const DEFAULT_VALUE_SIZE: u64 = 128 << 20;
    /// The default and the most for nested evaluations. That many fit a 2 MiB stack.
    pub const MOST_EXPRESSION_DEPTH: u32 = 512;
    /// The default and the most for the nesting of a value.
    pub const MOST_VALUE_DEPTH: u32 = 100;

    /// Bounds the steps, and with them the memory of all values that a program holds at once.
    #[inline]
    #[must_use]
    pub fn with_expression_steps(self, steps: u64) -> Self {
        Self { expression_steps: steps, ..self }
    }

    /// Bounds nested evaluations, to at most [`Self::MOST_EXPRESSION_DEPTH`].
    #[inline]
    #[must_use]
    pub fn with_expression_depth(self, depth: u32) -> Self {
        Self { expression_depth: depth.min(Self::MOST_EXPRESSION_DEPTH), ..self }
    }

    /// Bounds the [`Value::size`](flowgraph_value::Value::size) of each value that a program makes.
    #[inline]
    #[must_use]
    pub fn with_value_size(self, size: u64) -> Self {
        Self { value_size: size.min(u64::MAX / 4), ..self }
    }

    /// Bounds the nesting of each value that a program makes, to at most [`Self::MOST_VALUE_DEPTH`].
    #[inline]
    #[must_use]
    pub fn with_value_depth(self, depth: u32) -> Self {
        Self { value_depth: depth.min(Self::MOST_VALUE_DEPTH), ..self }
    }
}
