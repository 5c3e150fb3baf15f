use crate::{CallContext, Failure};
use flowgraph_value::{Value, record};

/// Runs the source of `code` nodes. `javascript` counts as a read, so it must be sandboxed.
#[async_trait::async_trait]
#[auto_impl::auto_impl(Arc)]
pub trait Code: Send + Sync {
    /// Whether this can run the language. A run that needs another does not start.
    fn supports(&self, language: &str) -> bool;

    /// Runs the source and gives what it returns.
    async fn run(&self, request: CodeRequest, context: &CallContext) -> Result<Value, Failure>;

    /// Parses a source for the validator, and must run none of it. A source that cannot run is a
    /// failure, whose details may have the `line` and the `column` in bytes, both from 1. The default
    /// finds no fault.
    fn check_syntax(&self, _language: &str, _source: &str) -> Result<(), Failure> {
        Ok(())
    }

    /// What the code must wait for before it is run, if anything.
    fn slot(&self, _request: &CodeRequest) -> Option<crate::SlotWait> {
        None
    }
}

record! {
    /// Source to run, and the data to run it on.
    CodeRequest
}

impl CodeRequest {
    /// The language, such as `javascript`.
    pub fn language(&self) -> &str {
        self.0["language"].as_str().unwrap_or_default()
    }

    /// The source, exactly as the flow has it.
    pub fn source(&self) -> &str {
        self.0["source"].as_str().unwrap_or_default()
    }

    /// The current item.
    pub fn item(&self) -> &Value {
        &self.0["item"]
    }

    /// What the node's `values` gave; null if it has none.
    pub fn values(&self) -> &Value {
        &self.0["values"]
    }

    /// All input items, if the node runs `once`; the source must then return an array.
    pub fn items(&self) -> Option<&[Value]> {
        self.0.get("items").map(Value::elements)
    }
}
