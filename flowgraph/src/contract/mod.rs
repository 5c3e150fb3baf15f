//! What a flow may contain, for editors and for models. All of it derives from the types that read
//! a flow, so it cannot drift from them.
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
use crate::kinds::BUILTIN;
use crate::node::{KindInfo, Shapes};
use crate::shape::Shape;
use crate::{Node, Object, Value, object};

/// The contract of a node kind. As JSON it is
/// `{name, summary, inputs, outputs, emits, output_schema, config_schema, example}`.
#[derive(Clone, Copy, Debug)]
pub struct NodeKind(&'static KindInfo);

impl NodeKind {
    /// Every kind.
    pub fn all() -> impl Iterator<Item = Self> {
        BUILTIN.iter().copied().map(Self)
    }

    /// The kind with this name.
    pub fn named(name: &str) -> Option<Self> {
        KindInfo::named(name).map(Self)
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
        Node::new(self.name(), self.name())
            .with_field("config", self.0.example.parse::<Value>().ok())
    }

    /// The JSON Schema of what the example emits on its first port, whatever its input.
    pub fn output_schema(self) -> Value {
        let kind = (self.0.read)(self.example().config(), &mut Reader::default());
        kind.map_or_else(Shape::unknown, |kind| kind.shape(&Unknown, 0)).to_schema()
    }
}

struct Unknown;

impl Shapes for Unknown {
    fn side(&self, _: Option<bool>) -> Shape {
        Shape::unknown()
    }

    fn of(&self, binding: &Binding) -> Shape {
        binding.shape(&|expression| expression.infer(&|_| Shape::unknown(), &mut Vec::new()))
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

/// The JSON Schema of a flow's file, for editors. The validator finds more than it does.
pub fn flow_schema() -> Value {
    let by_kind = NodeKind::all().map(|kind| {
        let config = (kind.0.schema)();
        let config = if config["properties"].get("graph").is_some() { refined(config, "graph", object! {"$ref" => "#"}) } else { config };
        let required = Vec::from_iter((!config["required"].elements().is_empty()).then_some("config"));
        object! {
            "if" => object! {"properties" => object! {"kind" => object! {"const" => kind.name()}}, "required" => vec!["kind"]},
            "then" => object! {"properties" => object! {"config" => config}, "required" => required},
        }
    });
    let kinds = object! {"enum" => NodeKind::all().map(NodeKind::name).collect::<Value>()};
    let node =
        refined(NodeFields::schema(), "kind", kinds).with("allOf", by_kind.collect::<Value>());
    let flow = refined(GraphFields::schema(), "nodes", object! {"items" => node});
    let flow = refined(flow, "edges", object! {"items" => EdgeFields::schema()});
    let mut schema = object! {"$schema" => "https://json-schema.org/draft/2020-12/schema", "title" => "flowgraph flow"};
    schema.extend(flow.iter());
    schema.into()
}
