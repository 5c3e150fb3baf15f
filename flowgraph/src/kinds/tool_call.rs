use crate::Schema;
use crate::binding::{Binding, Bound};
use crate::capability::{Effect, ToolCall, ToolContract};
use crate::config::{Path, Reader, config};
use crate::node::{
    Call, CallKind, Declared, Kind, MAIN, Need, Reply, ResultSource, Shapes, Step, Work, only,
};
use crate::node::{Change, Contracts, Misfit};
use crate::schema::{admits_null, resolve};
use crate::shape::Shape;
use crate::{Failure, Object, Text, Value};

config! {
    /// Calls a tool of the host and emits its result.
    pub(super) struct CallTool where check {
        /// The tool's name.
        tool: Text,
        /// The arguments. They must fit the tool's input schema, or else the call fails with
        /// `invalid_arguments`. A required one that is null is the error `null_binding`.
        args: Option<Bound<Object>>,
        /// The name of the connection whose credentials the host uses.
        connection: Option<Text>,
        /// Whether the elements of a result that is an array are emitted.
        split: bool = false,
    }
}

fn check(config: &Object, reader: &mut Reader) {
    reader.literal(config, "tool");
    reader.literal(config, "connection");
}

impl Declared for CallTool {
    const NAME: &'static str = "tool_call";
    const CALLS_TOOL: bool = true;
    const EMITS: &'static str = "the tool's result";
    const EXAMPLE: &'static str = r#"{"tool": "find_user", "args": {"name": "=item.name"}}"#;
    const TARGET_KEYS: &'static [&'static str] = &["tool"];
}

/// The `args` of a node that has none.
const NO_ARGS: &Binding = &Binding::Literal(Value::Null);

impl CallTool {
    /// The arguments as they go out.
    fn checked(&self, mut args: Value, work: &mut dyn Work) -> Result<Value, Failure> {
        let Some(tool) = work.tool(&self.tool) else { return Ok(args) };
        let binding = self.args.as_ref().map_or(NO_ARGS, |args| &args.binding);
        if let Some(schema) = tool.contract.input_schema()
            && let Some(path) = required_but_null(schema, schema, &args)
        {
            let (tool, found) = (&self.tool, work.explain_null(0, binding.at(&path.0)));
            let message =
                format!("`{tool}` requires the argument `{path}`, which is null: {found}");
            return Err(Failure::new("null_binding", message));
        }
        let schema = tool.computed_input.as_ref().filter(|_| work.has(Change::CheckedArguments));
        let Some(schema) = schema else { return Ok(args) };
        let Err(error) = schema.check_computed(&mut args) else { return Ok(args) };
        let field = self.args.as_ref().map_or("config.args", Bound::field);
        let misfit = Misfit { field, binding, args: &args, schema: &schema.clone(), error };
        if !work.excuses(&misfit) {
            return Err(misfit.failure());
        }
        Ok(args)
    }
}

impl Kind for CallTool {
    fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
        let args = self.args.as_ref().map(|args| args.get(work, 0)).transpose()?;
        let args = self.checked(args.unwrap_or_default().into(), work)?;
        let contract = work.tool(&self.tool).map(|tool| &tool.contract);
        let call = ToolCall::new(&self.tool, args);
        let call = self.connection.iter().fold(call, ToolCall::with_connection);
        Ok(to_call(&call, contract).into())
    }

    fn resume(&self, work: &mut dyn Work, _: Value, replies: Vec<Reply>) -> Result<Step, Failure> {
        match only(replies)? {
            Value::Array(all) if self.split => {
                all.into_iter().try_for_each(|it| work.emit(MAIN, it))?
            }
            result => work.emit(MAIN, result)?,
        }
        Ok(Step::Done)
    }

    fn needs(&self) -> Vec<Need> {
        vec![Need::Tool { name: self.tool.clone(), connection: self.connection.clone() }]
    }

    fn shape(&self, shapes: &dyn Shapes, _: usize) -> Shape {
        let result = shapes.result();
        if self.split { result.element().or(&result.except("array")) } else { result }
    }

    fn stand_in_schema(&self, tools: &Contracts) -> Option<Schema> {
        let result = tools.get(&self.tool)?.output()?;
        let root = result.as_value();
        let Some(element) = resolve(root, root).get("items").filter(|_| self.split) else {
            return Some(result);
        };
        let mut schema = element.as_object()?.clone();
        schema.extend(
            root.members().filter(|(key, _)| matches!(key.as_str(), "$defs" | "definitions")),
        );
        Schema::new(schema).ok()
    }

    fn result_source(&self) -> ResultSource<'_> {
        ResultSource::Tool(&self.tool)
    }
}

/// A tool with no contract counts as a write.
pub(super) fn to_call(call: &ToolCall, contract: Option<&ToolContract>) -> Call {
    let effect = contract.map_or(Effect::Write, ToolContract::effect);
    let idempotent = contract.is_some_and(ToolContract::is_idempotent);
    Call { idempotent, ..Call::new(CallKind::Tool, call.as_object().clone(), effect) }
}

/// The first argument, at any depth, that the schema requires and that is null or absent.
fn required_but_null(root: &Value, schema: &Value, value: &Value) -> Option<Path> {
    let schema = resolve(root, schema);
    if let Some(elements) = value.as_array().filter(|_| !schema["items"].is_null()) {
        return elements.iter().enumerate().find_map(|(index, element)| {
            Some(Path::of(index).concat(&required_but_null(root, &schema["items"], element)?))
        });
    }
    let members = value.as_object()?;
    let lacking = |key: &&Text| {
        let may_be_null = || admits_null(resolve(root, &schema["properties"][key.as_str()]));
        members.get(key).is_none_or(|value| value.is_null() && !may_be_null())
    };
    let mut required = schema["required"].elements().iter().filter_map(Value::as_text);
    required.find(lacking).map(Path::of).or_else(|| {
        schema["properties"].members().find_map(|(key, property)| {
            Some(Path::of(key).concat(&required_but_null(root, property, members.get(key)?)?))
        })
    })
}
