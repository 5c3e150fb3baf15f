//! Tools made from Rust functions, and several providers as one.

use super::{CallContext, Connection, Effect, Outage, ToolCall, ToolContract, Tools};
use crate::wording::nearest;
use crate::{Failure, Schema, Text, Value};
use futures::future::{BoxFuture, join_all};
use indexmap::IndexMap;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::sync::{Arc, PoisonError, RwLock};

type Reply = BoxFuture<'static, Result<Value, Failure>>;
type Function = dyn Fn(&Value, CallContext) -> Result<Reply, Failure> + Send + Sync;

/// A tool made from a typed async function. Its schemas derive from the types, and its
/// description from the doc comment of the arguments' type.
///
/// ```
/// use flowgraph::capability::{Effect, Tool};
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
        let function = move |args: &Value, context| -> Result<Reply, Failure> {
            let reply =
                function(args.to_serde().map_err(|_| bad_arguments(&input, args))?, context);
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
fn bad_arguments(schema: &Value, args: &Value) -> Failure {
    let fault = Schema::new(schema).ok().and_then(|schema| schema.check(args).err());
    let fallback =
        || "an argument has the right JSON type but a value that the tool refuses".into();
    Failure::new("invalid_arguments", fault.map_or_else(fallback, |fault| fault.to_string()))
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

/// Several providers of tools as one. Of two tools with one name, the one added later is used.
#[derive(Clone, Default)]
pub struct Toolbox {
    providers: Vec<Arc<dyn Tools>>,
    /// Those providers whose tools can change.
    changing: Vec<Arc<dyn Tools>>,
    index: Arc<RwLock<Option<Arc<Index>>>>,
}

/// The tools of all providers, as of one revision.
struct Index {
    revision: Option<u64>,
    tools: IndexMap<Text, (ToolContract, Arc<dyn Tools>)>,
}

impl Toolbox {
    /// A box with no tools.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the tools of `provider`, and follows their [changes](Tools::revision).
    #[must_use]
    pub fn with(mut self, provider: impl Tools + 'static) -> Self {
        let provider: Arc<dyn Tools> = Arc::new(provider);
        if provider.revision().is_some() {
            self.changing.push(provider.clone());
        }
        self.providers.push(provider);
        Self { index: Arc::default(), ..self }
    }

    /// The contract of one tool.
    pub fn contract(&self, name: &str) -> Option<ToolContract> {
        self.index().tools.get(name).map(|(contract, _)| contract.clone())
    }

    fn index(&self) -> Arc<Index> {
        // It is read before the contracts, so a change in between leaves the index out of date.
        let revision = self.revision();
        let known = self.index.read().unwrap_or_else(PoisonError::into_inner).clone();
        if let Some(index) = known.filter(|index| index.revision == revision) {
            return index;
        }
        let mut tools = IndexMap::new();
        for provider in &self.providers {
            for contract in provider.contracts() {
                tools.insert(contract.name().into(), (contract, provider.clone()));
            }
        }
        let index = Arc::new(Index { revision, tools });
        *self.index.write().unwrap_or_else(PoisonError::into_inner) = Some(index.clone());
        index
    }

    fn lack_of(&self, tool: &str, index: &Index) -> Failure {
        if let Some(outage) = self.outages().iter().find(|outage| outage.covers(tool)) {
            return outage.failure().clone();
        }
        let near = nearest(tool, index.tools.keys().map(Text::as_str));
        let hint = near.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default();
        Failure::new("unknown_tool", format!("there is no tool `{tool}`{hint}"))
    }
}

#[async_trait::async_trait]
impl Tools for Toolbox {
    fn contracts(&self) -> Vec<ToolContract> {
        self.index().tools.values().map(|(contract, _)| contract.clone()).collect()
    }

    fn connections(&self) -> Vec<Connection> {
        self.providers.iter().flat_map(|provider| provider.connections()).collect()
    }

    fn revision(&self) -> Option<u64> {
        self.changing.iter().filter_map(|provider| provider.revision()).reduce(u64::wrapping_add)
    }

    fn outages(&self) -> Vec<Outage> {
        self.providers.iter().flat_map(|provider| provider.outages()).collect()
    }

    async fn look_for(&self, name: &str) {
        join_all(self.changing.iter().map(|provider| provider.look_for(name))).await;
    }

    fn slot(&self, tool: &str) -> Option<super::SlotWait> {
        self.index().tools.get(tool)?.1.slot(tool)
    }

    async fn invoke(&self, call: ToolCall, context: &CallContext) -> Result<Value, Failure> {
        let mut index = self.index();
        if !index.tools.contains_key(call.tool()) {
            self.look_for(call.tool()).await;
            index = self.index();
        }
        match index.tools.get(call.tool()) {
            Some((_, provider)) => provider.invoke(call, context).await,
            None => Err(self.lack_of(call.tool(), &index)),
        }
    }
}

impl std::fmt::Debug for Tool {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Tool").field(&self.contract.name()).finish()
    }
}

impl std::fmt::Debug for Toolbox {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.index().tools.keys()).finish()
    }
}
