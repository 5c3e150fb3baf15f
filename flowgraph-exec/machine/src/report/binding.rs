use flowgraph::Value;
use serde::Serialize;

/// What one binding gave for one item.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ResolvedBinding {
    pub(crate) item: usize,
    pub(crate) field: String,
    pub(crate) value: Value,
}

impl ResolvedBinding {
    /// The item's position in the node's input.
    pub fn item(&self) -> usize {
        self.item
    }

    /// The field, such as `config.args.to`.
    pub fn field(&self) -> &str {
        &self.field
    }

    /// The value. Null is a null binding.
    pub fn value(&self) -> &Value {
        &self.value
    }
}
