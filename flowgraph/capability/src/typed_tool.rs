//! A tool made from a Rust function.

use crate::{CallContext, Effect, Failure, ToolCall, ToolContract, Tools};
use flowgraph_value::{Text, Value};
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::sync::Arc;

type Reply = BoxFuture<'static, Result<Value, Failure>>;
type Function = dyn Fn(&Value, CallContext) -> Result<Reply, Failure> + Send + Sync;

/// A tool made from a typed async function. Its schemas derive from the types, and its
/// description from the doc comment of the arguments' type.
///
/// ```
/// use flowgraph_capability::{Effect, Tool};
///
/// /// Adds two numbers.
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Add { a: f64, b: f64 }
///
/// let add = Tool::new("add", Effect::Read, |args: Add, _| async move { Ok(args.a + args.b) });
/// assert_eq!(add.contract().description(), "Adds two numbers.");
/// ```
#[derive(Clone)]
pub struct Tool {
    contract: ToolContract,
    function: Arc<Function>,
}

fn schema_of<T: JsonSchema>(settings: SchemaSettings) -> Value {
    let settings = settings.with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    settings.into_generator().into_root_schema_for::<T>().to_value().into()
}

impl Tool {
    /// A tool that calls `function`. Arguments that do not fit are the error `invalid_arguments`.
    pub fn new<A, R, F, Fut>(name: impl Into<Text>, effect: Effect, function: F) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        R: Serialize + JsonSchema,
        F: Fn(A, CallContext) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<R, Failure>> + Send + 'static,
    {
        let input = schema_of::<A>(SchemaSettings::default().for_deserialize());
        let contract = ToolContract::new(name, effect)
            .with_description(input["description"].as_str().unwrap_or_default())
            .with_input_schema(&input)
            .with_output_schema(schema_of::<R>(SchemaSettings::default().for_serialize()));
        let function = move |args: &Value, context: CallContext| -> Result<Reply, Failure> {
            let typed = args.to_serde().map_err(|_| bad_arguments(&input, args, &context))?;
            let reply = function(typed, context);
            Ok(Box::pin(async move {
                let result = reply.await?;
                Value::from_serde(&result).map_err(|error| {
                    Failure::new("invalid_result", format!("the result is not JSON: {error}"))
                })
            }))
        };
        Self { contract, function: Arc::new(function) }
    }

    /// Changes the contract, for example to set its toolkit or to declare it idempotent.
    #[must_use]
    pub fn map_contract(self, change: impl FnOnce(ToolContract) -> ToolContract) -> Self {
        Self { contract: change(self.contract), ..self }
    }

    /// The contract.
    pub fn contract(&self) -> &ToolContract {
        &self.contract
    }
}

/// serde's own message would quote the value, so the schema explains the fault instead.
fn bad_arguments(schema: &Value, args: &Value, context: &CallContext) -> Failure {
    let message = match context.schema_check.map(|check| check(schema, args)) {
        Some(Some(fault)) => fault,
        Some(None) => {
            "an argument has the right JSON type but a value that the tool refuses".into()
        }
        None => "the arguments do not fit the tool; compare them with its input schema".into(),
    };
    Failure::new("invalid_arguments", message)
}

#[async_trait::async_trait]
impl Tools for Tool {
    fn contracts(&self) -> Vec<ToolContract> {
        vec![self.contract.clone()]
    }

    async fn invoke(&self, call: ToolCall, context: &CallContext) -> Result<Value, Failure> {
        (self.function)(call.args(), context.clone())?.await
    }
}

impl std::fmt::Debug for Tool {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Tool").field(&self.contract.name()).finish()
    }
}
