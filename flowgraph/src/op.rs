use crate::{Text, Value, object};
use flowgraph_value::record;

record! {
    /// One edit of a graph, as a JSON object tagged by `op`. `flowgraph-ops` checks and applies it.
    ///
    /// ```
    /// use flowgraph::{Op, value};
    ///
    /// let op = Op::new("rename_node").with("id", "get").with("new_id", "fetch");
    /// assert_eq!(flowgraph::Value::from(op), value!({"op": "rename_node", "id": "get", "new_id": "fetch"}));
    /// ```
    Op
}

impl Op {
    /// An op with no fields yet.
    pub fn new(name: impl Into<Text>) -> Self {
        Self(object! {"op" => name.into()})
    }

    /// Sets a field.
    #[must_use]
    pub fn with(self, key: impl Into<Text>, value: impl Into<Value>) -> Self {
        Self(self.0.with(key, value))
    }

    /// The name, such as `add_node`.
    pub fn name(&self) -> &str {
        self.0["op"].as_str().unwrap_or_default()
    }
}
