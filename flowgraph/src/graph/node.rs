use crate::{Text, Value, object};
use flowgraph_value::record;

record! {
    /// One step of a flow: an id, a kind, the kind's config, and fields that any node can have.
    ///
    /// ```
    /// use flowgraph::{Node, value};
    ///
    /// let send = Node::new("send", "tool_call")
    ///     .with_config("tool", "send_mail")
    ///     .with_config("args", value!({"to": "=item.email"}))
    ///     .with_field("retry", value!({"attempts": 3}));
    /// assert_eq!(send.config()["tool"], "send_mail");
    /// ```
    Node
}

impl Node {
    /// A node with no config.
    pub fn new(id: impl Into<Text>, kind: impl Into<Text>) -> Self {
        Self(object! {"id" => id.into(), "kind" => kind.into()})
    }

    /// Sets one key of the config.
    #[must_use]
    pub fn with_config(self, key: impl Into<Text>, value: impl Into<Value>) -> Self {
        let config = self.config().as_object().cloned().unwrap_or_default();
        self.with_field("config", config.with(key, value))
    }

    /// Sets a field beside the config, such as `retry`, `on_error` or `name`.
    #[must_use]
    pub fn with_field(self, key: impl Into<Text>, value: impl Into<Value>) -> Self {
        Self(self.0.with(key, value))
    }

    /// Whether a text can be a node's id: letters, digits and `_`, not starting with a digit.
    pub fn is_valid_id(text: &str) -> bool {
        super::fields::is_id(text)
    }

    /// The id; empty if a draft has none.
    pub fn id(&self) -> &str {
        self.0["id"].as_str().unwrap_or_default()
    }

    /// The kind; empty if a draft has none.
    pub fn kind(&self) -> &str {
        self.0["kind"].as_str().unwrap_or_default()
    }

    /// The config; null if there is none.
    pub fn config(&self) -> &Value {
        &self.0["config"]
    }
}
