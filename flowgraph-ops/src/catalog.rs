//! The ops and their fields. One table gives the JSON Schema, the checks and the dispatch.

use crate::apply::{edges, fields, nodes, rename};
use crate::draft::{Draft, MAX_DEPTH, too_deep};
use crate::error::{OpError, OpErrorKind, Outcome};
use flowgraph::node::{listing, with_article};
use flowgraph::{Object, Op, Schema, Value, object, value};
use std::sync::OnceLock;

#[derive(Clone, Copy)]
enum Type {
    Any,
    Bool,
    Edge,
    FlowPatch,
    Id,
    Index,
    Node,
    NonEmpty,
    Object,
    Pointer,
    String,
}

impl Type {
    fn schema(self) -> Value {
        match self {
            Self::Any => value!({}),
            Self::Bool => value!({"type": "boolean"}),
            Self::Edge => value!({"type": "object", "required": ["from", "to"], "properties": {
                "from": {"type": "string"},
                "from_port": {"type": ["string", "boolean", "null"]},
                "to": {"type": "string"},
                "to_port": {"type": ["string", "boolean", "null"]},
            }}),
            Self::FlowPatch => value!({
                "type": "object",
                "properties": {"name": {}, "inputs": {}, "settings": {}},
                "additionalProperties": false,
            }),
            Self::Id => value!({"type": "string", "pattern": "^[A-Za-z_][A-Za-z0-9_]*$"}),
            Self::Index => value!({"type": "integer", "minimum": 0}),
            Self::Node => value!({"type": "object", "required": ["id"], "properties": {
                "id": {"type": "string"},
            }}),
            Self::NonEmpty => value!({"type": "string", "minLength": 1}),
            Self::Object => value!({"type": "object"}),
            Self::Pointer => value!({"type": "string", "pattern": "^(/|$)"}),
            Self::String => value!({"type": "string"}),
        }
    }
}

/// A field's key, type and description.
type Field = (&'static str, Type, &'static str);

type Run = fn(&mut Draft, &Object) -> Outcome;

struct Definition {
    name: &'static str,
    summary: &'static str,
    required: &'static [Field],
    optional: &'static [Field],
    run: Run,
}

const ID: Field = ("id", Type::String, "The node's id.");
const SCOPE: Field = ("id", Type::String, "The node at which paths start; else the document.");
const NODE: Field = ("node", Type::Node, "The node, with an id that is not in use.");
const EDGE: Field = ("edge", Type::Edge, "The edge; an absent port is `main`.");
const INDEX: Field = ("index", Type::Index, "The place of what is added; else it goes last.");
const IN_CONFIG: Field = ("path", Type::Pointer, "A JSON Pointer into the config.");
const PATCH: &str = "A JSON merge patch: null removes a key.";

const OPS: [Definition; 14] = [
    Definition {
        name: "add_node",
        summary: "Adds a node.",
        required: &[NODE],
        optional: &[INDEX],
        run: nodes::add,
    },
    Definition {
        name: "update_node",
        summary: "Changes a node's own fields, such as `retry`.",
        required: &[ID, ("patch", Type::Object, PATCH)],
        optional: &[],
        run: fields::update_node,
    },
    Definition {
        name: "update_node_config",
        summary: "Changes keys of a node's config.",
        required: &[ID, ("config", Type::Object, PATCH)],
        optional: &[],
        run: fields::update_config,
    },
    Definition {
        name: "set_config",
        summary: "Sets one place of a config: for array elements and real nulls.",
        required: &[ID, IN_CONFIG, ("value", Type::Any, "The new value.")],
        optional: &[],
        run: fields::set_config,
    },
    Definition {
        name: "replace_text",
        summary: "Replaces a part of a string in a config.",
        required: &[
            ID,
            IN_CONFIG,
            ("find", Type::NonEmpty, "Text that occurs exactly once."),
            ("replace", Type::String, "What takes its place."),
        ],
        optional: &[],
        run: fields::replace_text,
    },
    Definition {
        name: "rename_node",
        summary: "Changes a node's id, also in edges and in every reference.",
        required: &[ID, ("new_id", Type::Id, "An id that is not in use.")],
        optional: &[],
        run: rename::rename,
    },
    Definition {
        name: "remove_node",
        summary: "Removes a node and its edges.",
        required: &[ID],
        optional: &[
            ("reconnect", Type::Bool, "Joins its predecessors to its first port's successors."),
            ("keep_edges", Type::Bool, "Leaves all edges as they are."),
        ],
        run: nodes::remove,
    },
    Definition {
        name: "insert_node",
        summary: "Adds a node in the middle of an edge.",
        required: &[NODE, EDGE],
        optional: &[INDEX],
        run: nodes::insert,
    },
    Definition {
        name: "add_edge",
        summary: "Adds an edge.",
        required: &[EDGE],
        optional: &[INDEX],
        run: edges::add,
    },
    Definition {
        name: "remove_edge",
        summary: "Removes an edge.",
        required: &[EDGE],
        optional: &[],
        run: edges::remove,
    },
    Definition {
        name: "set_node_position",
        summary: "Moves a node on the canvas.",
        required: &[ID, ("position", Type::Any, "Such as `{x, y}`.")],
        optional: &[],
        run: fields::set_position,
    },
    Definition {
        name: "update_flow",
        summary: "Changes the flow's name, inputs and settings.",
        required: &[("patch", Type::FlowPatch, PATCH)],
        optional: &[],
        run: fields::update_flow,
    },
    Definition {
        name: "set_field",
        summary: "Sets or removes any one place of a node or of the document.",
        required: &[("path", Type::Pointer, "A JSON Pointer; `-` adds to an array.")],
        optional: &[SCOPE, ("value", Type::Any, "The new value; without one it removes."), INDEX],
        run: fields::set_field,
    },
    Definition {
        name: "move_field",
        summary: "Moves a value, or renames a key.",
        required: &[
            ("from", Type::Pointer, "A JSON Pointer to the value."),
            ("to", Type::Pointer, "A JSON Pointer to a free key, or to a place in an array."),
        ],
        optional: &[SCOPE],
        run: fields::move_field,
    },
];

static SCHEMAS: [OnceLock<Option<Schema>>; OPS.len()] = [const { OnceLock::new() }; OPS.len()];

fn keys(fields: &[Field]) -> impl Iterator<Item = &'static str> {
    fields.iter().map(|field| field.0)
}

impl Definition {
    fn schema(&self) -> Value {
        let mut properties = object! {"op" => object! {"const" => self.name}};
        for (key, of, description) in self.required.iter().chain(self.optional) {
            let schema = of.schema().as_object().cloned().unwrap_or_default();
            properties.insert(*key, schema.with("description", *description));
        }
        Value::from(object! {
            "type" => "object",
            "description" => self.summary,
            "properties" => properties,
            "required" => ["op"].into_iter().chain(keys(self.required)).collect::<Value>(),
            "additionalProperties" => false,
        })
    }

    fn expected(&self) -> String {
        let required = format!("`{}` takes {}", self.name, listing(keys(self.required)));
        match self.optional {
            [] => required,
            optional => format!("{required}, and optionally {}", listing(keys(optional))),
        }
    }
}

/// The JSON Schema of one op.
pub fn ops_schema() -> Value {
    object! {"anyOf" => OPS.iter().map(Definition::schema).collect::<Value>()}.into()
}

fn malformed(message: impl Into<String>) -> OpError {
    OpError::new(OpErrorKind::Malformed, message)
}

/// Checks an op's form and gives the function that applies it.
pub(crate) fn check(op: &Op) -> Outcome<Run> {
    let sent = Value::from(op.clone());
    if sent.depth() > MAX_DEPTH + 1 {
        return Err(too_deep());
    }
    let known = OPS.iter().zip(&SCHEMAS).find(|(definition, _)| definition.name == op.name());
    let Some((definition, schema)) = known else { return Err(unknown(&sent)) };
    if let Some(schema) = schema.get_or_init(|| Schema::new(definition.schema()).ok()) {
        schema
            .check(&sent)
            .map_err(|error| malformed(format!("{error} {}", definition.expected())))?;
    }
    Ok(definition.run)
}

fn unknown(sent: &Value) -> OpError {
    let names = OPS.map(|definition| definition.name);
    if let Some(name) = sent["op"].as_str() {
        let error = OpError::new(OpErrorKind::UnknownOp, format!("there is no op `{name}`"));
        return error.suggest(name, "ops", &names);
    }
    let tagged =
        Schema::new(value!({"required": ["op"], "properties": {"op": {"type": "string"}}}));
    let fault = tagged.ok().and_then(|schema| schema.check(sent).err());
    let fault = fault.map(|fault| fault.to_string()).unwrap_or_default();
    malformed(format!("{fault} The ops are {}", listing(names)))
}

/// Reads a batch and checks the form of each op: an array of ops or one op, or either as a string
/// of JSON.
pub fn parse_ops(batch: &Value) -> Result<Vec<Op>, OpError> {
    let batch = match batch.as_str() {
        Some(text) => {
            text.parse().map_err(|_| malformed("the ops are a string that is not JSON"))?
        }
        None => batch.clone(),
    };
    let wrong = |wanted: &str, found: &Value| {
        malformed(format!("{wanted}, not {}", with_article(found.type_name())))
    };
    let elements = match &batch {
        Value::Array(elements) => elements,
        Value::Object(_) => std::slice::from_ref(&batch),
        other => return Err(wrong("the ops must be an array", other)),
    };
    let parse = |element: &Value| {
        let members =
            element.as_object().ok_or_else(|| wrong("an op must be an object", element))?;
        let op = Op::from(members.clone());
        check(&op).map(|_| op)
    };
    elements.iter().enumerate().map(|(at, op)| parse(op).map_err(|error| error.at(at))).collect()
}
