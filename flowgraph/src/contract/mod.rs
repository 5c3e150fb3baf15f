//! What a flow may contain, for editors and for models. All of it derives from the types that read
//! a flow, so it cannot drift from them. The functions here know the built-in kinds; for those of a
//! host, [`Kinds`] has them as methods.
//!
//! ```
//! use flowgraph::contract::NodeKind;
//!
//! let condition = NodeKind::named("condition").unwrap();
//! assert_eq!(condition.outputs(), ["true", "false"]);
//! assert_eq!(condition.config_schema()["required"][0], "test");
//! ```

mod text;

pub use text::{authoring_guide, reference_page};

use crate::binding::Binding;
use crate::config::{Field, Reader};
use crate::graph::fields::{EdgeFields, GraphFields, NodeFields};
use crate::node::{KindInfo, Kinds, Shapes};
use crate::shape::Shape;
use crate::{Node, Object, Text, Value, object};

/// The contract of a node kind. As JSON it is
/// `{name, summary, inputs, outputs, emits, output_schema, config_schema, example}`.
#[derive(Clone, Copy, Debug)]
pub struct NodeKind(&'static KindInfo);

impl NodeKind {
    /// Every built-in kind.
    pub fn all() -> impl Iterator<Item = Self> {
        Vec::from_iter(Kinds::builtin().contracts()).into_iter()
    }

    /// The built-in kind with this name.
    pub fn named(name: &str) -> Option<Self> {
        Kinds::builtin().contract(name)
    }

    /// What a node's `kind` is set to.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// What it does.
    pub fn summary(self) -> String {
        self.config_schema()["description"].as_str().unwrap_or_default().into()
    }

    /// The JSON Schema of its config. A field that takes a binding has `"x-binding": true`.
    pub fn config_schema(self) -> Value {
        (self.0.schema)().into()
    }

    /// The input ports that it can have; a `merge` has either `main`, or `left` and `right`.
    pub fn inputs(self) -> Vec<&'static str> {
        let own = self.0.all_inputs;
        own.iter().copied().chain((!own.is_empty()).then_some("after")).collect()
    }

    /// The output ports that it always has. A `switch` has its cases before them, and
    /// `on_error: route` adds `error`.
    pub fn outputs(self) -> &'static [&'static str] {
        self.0.fixed_outputs
    }

    /// What it emits, in words.
    pub fn emits(self) -> &'static str {
        self.0.emits
    }

    /// A node that works.
    pub fn example(self) -> Node {
        Node::new(self.name().replace(['.', '-'], "_"), self.name())
            .with_field("config", self.0.example.parse::<Value>().ok())
    }

    /// The JSON Schema of what the example emits on its first port, whatever its input.
    pub fn output_schema(self) -> Value {
        let kind = (self.0.read)(self.example().config(), &mut Reader::default());
        kind.map_or_else(Shape::unknown, |kind| kind.shape_of(&Unknown, 0)).to_schema()
    }
}

struct Unknown;

impl Shapes for Unknown {
    fn side(&self, _: Option<bool>) -> Shape {
        Shape::unknown()
    }

    fn of(&self, binding: &Binding) -> Shape {
        binding.shape(&|expression| expression.infer(&|_| Shape::unknown()).shape)
    }

    fn result(&self) -> Shape {
        Shape::unknown()
    }

    fn is_planner(&self) -> bool {
        false
    }
}

impl serde::Serialize for NodeKind {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let contract = object! {
            "name" => self.name(),
            "summary" => self.summary(),
            "inputs" => self.inputs(),
            "outputs" => self.outputs().to_vec(),
            "emits" => self.emits(),
            "output_schema" => self.output_schema(),
            "config_schema" => self.config_schema(),
            "example" => self.example(),
        };
        contract.serialize(serializer)
    }
}

/// `schema` with members added to the schema of one property.
fn refined(mut schema: Object, key: &str, more: Object) -> Object {
    let property: Object = schema["properties"][key].members().chain(more.iter()).collect();
    schema.insert(
        "properties",
        schema["properties"].as_object().cloned().unwrap_or_default().with(key, property),
    );
    schema
}

/// A schema whose references still hold when it is put at `place` in another.
fn moved(schema: &Value, place: &str) -> Value {
    let member = |(key, value): (&Text, &Value)| {
        let target = value.as_str().and_then(|it| it.strip_prefix('#')).filter(|_| *key == "$ref");
        (
            key.clone(),
            target.map_or_else(|| moved(value, place), |it| format!("{place}{it}").into()),
        )
    };
    match schema {
        Value::Object(members) => members.iter().map(member).collect::<Object>().into(),
        Value::Array(elements) => elements.iter().map(|it| moved(it, place)).collect(),
        other => other.clone(),
    }
}

/// What holds for a node of this kind, as the condition with this index in the schema of a flow.
fn condition((index, kind): (usize, NodeKind)) -> Object {
    let place = format!("#/properties/nodes/items/allOf/{index}/then/properties/config");
    let mut config = moved(&kind.config_schema(), &place).as_object().cloned().unwrap_or_default();
    if kind.name() == "sub_workflow" {
        config = refined(config, "graph", object! {"$ref" => "#"});
    }
    let required = Vec::from_iter((!config["required"].elements().is_empty()).then_some("config"));
    object! {
        "if" => object! {"properties" => object! {"kind" => object! {"const" => kind.name()}}, "required" => vec!["kind"]},
        "then" => object! {"properties" => object! {"config" => config}, "required" => required},
    }
}

/// The JSON Schema of a flow's file, for editors. The validator finds more than it does.
pub fn flow_schema() -> Value {
    Kinds::builtin().flow_schema()
}

impl Kinds {
    /// The contract of every kind.
    pub fn contracts(&self) -> impl Iterator<Item = NodeKind> {
        self.all().map(NodeKind)
    }

    /// The contract of the kind with this name.
    pub fn contract(&self, name: &str) -> Option<NodeKind> {
        self.get(name).map(NodeKind)
    }

    /// The [`flow_schema`] with these kinds.
    pub fn flow_schema(&self) -> Value {
        let by_kind = self.contracts().enumerate().map(condition);
        let kinds = object! {"enum" => self.names().collect::<Value>()};
        let node =
            refined(NodeFields::schema(), "kind", kinds).with("allOf", by_kind.collect::<Value>());
        let flow = refined(GraphFields::schema(), "nodes", object! {"items" => node});
        let flow = refined(flow, "edges", object! {"items" => EdgeFields::schema()});
        let mut schema = object! {"$schema" => "https://json-schema.org/draft/2020-12/schema", "title" => "flowgraph flow"};
        schema.extend(flow.iter());
        schema.into()
    }
}
