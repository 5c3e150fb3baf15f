//! All that is known of a closure's kind, apart from the closure.
//!
//! Validators and compiled flows refer to it for as long as the process lives, as they do to a
//! built-in kind. So there is one copy of each, however often its kind is added.

use super::Unused;
use super::config::{ConfigType, leak};
use super::json::{Check, ReadType, schema_to_read, schema_to_write, with_definitions};
use super::node::ClosureNode;
use super::output::{Item, Output, Port, check_port_names, ports_of_enum};
use crate::capability::Effect;
use crate::config::Reader;
use crate::node::{ItemFlow, KindInfo, Ports, Role};
use crate::{Text, Value, object};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use std::any::TypeId;
use std::borrow::Cow;
use std::sync::{Mutex, PoisonError};

/// What the author has said, beside the types.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Declaration {
    pub(super) name: Text,
    pub(super) version: u32,
    pub(super) summary: Option<Text>,
    pub(super) example: Option<Value>,
    /// `None` if it is pure.
    pub(super) effect: Option<Effect>,
    pub(super) is_idempotent: bool,
    pub(super) is_whole_list: bool,
    pub(super) targets: Vec<Text>,
}

/// The types of a closure.
#[derive(Clone, Copy)]
pub(super) struct Signature {
    id: TypeId,
    config: Argument,
    input: Argument,
    item_schema: fn() -> Value,
    is_many: bool,
    is_routed: bool,
}

#[derive(Clone, Copy)]
struct Argument {
    is_unused: bool,
    schema: fn() -> Value,
    check: Check,
}

impl Argument {
    fn of<T: DeserializeOwned + JsonSchema + 'static>() -> Self {
        Self {
            is_unused: TypeId::of::<T>() == TypeId::of::<Unused>(),
            schema: schema_to_read::<T>,
            check: |rust, value| rust.read::<T>(value).map(drop),
        }
    }
}

impl Signature {
    pub(super) fn of<C, I, O>() -> Self
    where
        C: DeserializeOwned + JsonSchema + 'static,
        I: DeserializeOwned + JsonSchema + 'static,
        O: Output,
    {
        Self {
            id: TypeId::of::<(C, I, O)>(),
            config: Argument::of::<C>(),
            input: Argument::of::<I>(),
            item_schema: schema_to_write::<<O::Item as Item>::Json>,
            is_many: O::IS_MANY,
            is_routed: <O::Item as Item>::IS_ROUTED,
        }
    }
}

pub(super) struct Description {
    pub(super) declaration: Declaration,
    pub(super) config: ConfigType,
    pub(super) input: ReadType,
    pub(super) reads_input: bool,
    pub(super) ports: Vec<Port>,
    pub(super) is_many: bool,
    pub(super) is_routed: bool,
    /// Of all that the closure returns.
    result_schema: Value,
    emits: Text,
}

type Described = (&'static Description, &'static KindInfo);

/// The description of a kind, or else what is wrong with the kind.
pub(super) fn describe(
    declaration: Declaration,
    signature: Signature,
) -> Result<Described, String> {
    static KNOWN: Mutex<Vec<(TypeId, Described)>> = Mutex::new(Vec::new());
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let same =
        known.iter().find(|(id, (it, _))| *id == signature.id && it.declaration == declaration);
    if let Some((_, described)) = same {
        return Ok(*described);
    }
    let description: &Description = forever(Description::new(declaration, signature)?);
    let described = (description, forever(description.info()));
    known.push((signature.id, described));
    Ok(described)
}

fn forever<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

impl Description {
    fn new(declaration: Declaration, signature: Signature) -> Result<Self, String> {
        let Signature { config, input, is_many, is_routed, .. } = signature;
        let name = &declaration.name;
        let item = (signature.item_schema)();
        let ports = match is_routed {
            true => ports_of_enum(&item)?,
            false => vec![Port::new("main", Some(&item))?],
        };
        check_port_names(&ports.iter().map(|port| port.name.as_str()).collect::<Vec<_>>())?;
        let passes_input_on = ports.iter().any(|port| port.schema.is_none());
        if declaration.is_whole_list && is_many && passes_input_on {
            return Err("a variant without data would pass the whole list on each time; put the item in the variant".into());
        }
        let config_schema = match config.is_unused {
            true => object! {"type" => "object"}.into(),
            false => (config.schema)(),
        };
        let config =
            ReadType::new(&config_schema, config.check, format!("the config of `{name}`"))?;
        let list = object! {"type" => "array", "items" => &item}.into();
        Ok(Self {
            config: ConfigType::new(config, &declaration.targets)?,
            input: ReadType::new(&(input.schema)(), input.check, format!("the input of `{name}`"))?,
            reads_input: !input.is_unused,
            ports,
            is_many,
            is_routed,
            emits: item["description"]
                .as_str()
                .unwrap_or("its results")
                .trim_end_matches('.')
                .into(),
            result_schema: if is_many { with_definitions(&list, &item["$defs"]) } else { item },
            declaration,
        })
    }

    fn item_flow(&self) -> ItemFlow {
        if self.is_routed {
            ItemFlow::Routed
        } else if self.declaration.is_whole_list {
            ItemFlow::Combined
        } else if self.is_many {
            ItemFlow::Split
        } else {
            ItemFlow::Mapped
        }
    }

    fn info(&'static self) -> KindInfo {
        let Declaration { name, version, summary, example, effect, is_whole_list, .. } =
            &self.declaration;
        let ports: &[&str] =
            self.ports.iter().map(|it| it.name.as_str()).collect::<Vec<_>>().leak();
        let steady_port = (ports == ["main"]).then_some("main");
        let (item_flow, acts_outside) = (self.item_flow(), effect.is_some());
        let schema = self.config.written_schema(summary.as_ref());
        KindInfo {
            name: name.as_str(),
            version: Some(*version),
            effect: *effect,
            result_schema: effect.map(|_| &self.result_schema),
            example: example.as_ref().map_or("{}", |example| leak(&example.to_string())),
            emits: self.emits.as_str(),
            role: Role::Plain,
            all_inputs: &["main"],
            fixed_outputs: ports,
            whole_list: *is_whole_list,
            rearranges: false,
            calls_tool: false,
            waits: false,
            target_keys: self.config.targets,
            outputs: forever(move |_: &Value| {
                Some(ports.iter().copied().map(Cow::Borrowed).collect::<Ports>())
            }),
            inputs: &|_| Some(&["main"]),
            item_flow: forever(move |_: &Value| item_flow),
            steady_port: forever(move |_: &Value| steady_port),
            needed_inputs: &|_| &[],
            acts_outside: forever(move |_: &Value| acts_outside),
            schema: forever(move || schema.clone()),
            read: forever(move |config: &Value, reader: &mut Reader| {
                ClosureNode::read(self, None, config, reader)
            }),
        }
    }
}
