//! What is known of the names that a binding can read.

use super::{Need, lists};
use crate::Context;
use crate::model::{Model, NodeModel};
use crate::shapes::Inferred;
use flowgraph::Value;
use flowgraph::node::{Name, Path, Program, Rest, Role, Segment, Shape, plain_name};

pub(super) const TYPES: [&str; 6] = ["null", "boolean", "number", "string", "array", "object"];

/// What other engines call the item.
const WORDS_FOR_ITEM: &str = "input payload data event body json this row record current";

/// In a larger flow, nothing is looked up that takes a walk over all nodes.
const WALKED_NODES: usize = 1000;

/// One field of a node, or of the flow itself.
pub(crate) struct Scope<'a> {
    pub(crate) model: &'a Model,
    node: Option<(&'a NodeModel, &'a Inferred)>,
    /// The last key of the field's path.
    pub(crate) key: &'a str,
    /// What holds the field.
    holder: &'a Value,
    pub(crate) need: Need,
    /// Whether the field is known to compile.
    pub(super) is_jq: bool,
}

pub(super) fn is_run_name(word: &str) -> bool {
    lists("item items index inputs trigger pass run now nodes args result", word)
}

pub(crate) fn has_key(shape: &Shape, key: &str) -> bool {
    shape.record().is_some_and(|record| record.fields.contains_key(key))
}

/// Whether all its values but null have this type.
pub(crate) fn is_only(shape: &Shape, wanted: &str) -> bool {
    TYPES[1..].iter().all(|name| shape.may_be(name) == (*name == wanted))
}

impl<'a> Scope<'a> {
    /// Knows no item.
    pub(crate) fn of_flow(model: &'a Model) -> Self {
        Self {
            model,
            node: None,
            key: "",
            holder: &model.document["settings"],
            need: Need::Value,
            is_jq: false,
        }
    }

    pub(crate) fn at(context: &Context<'a>, node: &'a NodeModel, path: &'a Path) -> Self {
        let key = if let Some(Segment::Key(key)) = path.0.last() { key.as_str() } else { "" };
        let is_data = path.0.len() > 2 && matches!(path.0[2], Segment::Key(_));
        let is_test = !is_data && matches!(key, "test" | "while" | "approval");
        let need = if is_test { Need::Test } else { Need::Value };
        Self {
            model: context.model,
            node: Some((node, context.shapes)),
            key,
            holder: path.parent().find(&node.value),
            need,
            is_jq: false,
        }
    }

    /// For the string as it is written, if that compiles.
    pub(crate) fn of_valid(self) -> Self {
        Self { is_jq: true, ..self }
    }

    pub(crate) fn compile(&self, jq: &str) -> Option<Program> {
        Program::compile_with(jq, self.model.library.as_ref()).ok()
    }

    /// Whether jq, the host or the flow has a function of this name and arity.
    pub(super) fn defines(&self, name: &str, arity: usize) -> bool {
        match arity {
            0 => name == "nodes" || self.compile(name).is_some(),
            _ => self.compile(&format!("{name}({})", vec!["."; arity].join(";"))).is_some(),
        }
    }

    /// What a program gives; anything if it does not compile.
    pub(crate) fn shape(&self, jq: &str) -> Shape {
        let infer = |program: Program| program.shape(&|name| self.named(name));
        let has_values = |shape: &Shape| TYPES[1..].iter().any(|name| shape.may_be(name));
        self.compile(jq).map(infer).filter(has_values).unwrap_or_else(Shape::unknown)
    }

    pub(crate) fn named(&self, name: &Name) -> Shape {
        let Some((node, shapes)) = self.node else { return Shape::unknown() };
        let emitted = |source: &NodeModel| -> Shape {
            let ports = 0..source.outputs.as_ref().map_or(0, |ports| ports.len());
            ports.filter_map(|port| shapes.nodes[source.index].leaving_by(port).cloned()).collect()
        };
        let of_id = |id: &str| {
            self.model.find(id).map_or_else(Shape::unknown, |at| emitted(&self.model.nodes[at]))
        };
        match name {
            Name::Item => shapes.nodes[node.index].input.clone(),
            Name::Items => Shape::array(self.named(&Name::Item)),
            Name::NodeItem(id) => of_id(id).or_null(),
            Name::NodeItems(id) => Shape::array(of_id(id)),
            Name::Trigger if self.model.nodes.len() > WALKED_NODES => Shape::unknown(),
            Name::Trigger => {
                self.model.nodes.iter().filter(|it| it.has_role(Role::Start)).map(emitted).collect()
            }
            Name::Inputs => {
                let inputs = self.model.document["inputs"].members().map(|(name, input)| {
                    (name, input.get("schema").map_or_else(Shape::unknown, Shape::of_schema))
                });
                Shape::object(inputs, Rest::Unknown)
            }
            Name::Index | Name::Pass | Name::Now => Shape::of_type("number"),
            Name::Run | Name::Args | Name::Result => Shape::unknown(),
        }
    }

    pub(crate) fn item_has(&self, key: &str) -> bool {
        has_key(&self.named(&Name::Item), key)
    }

    pub(crate) fn has_input(&self, name: &str) -> bool {
        self.model.document["inputs"].get(name).is_some()
    }

    /// Whether an object beside the field has this key, as the `params` beside a query do.
    pub(super) fn has_variable(&self, word: &str) -> bool {
        self.holder.members().take(WALKED_NODES).any(|(_, beside)| beside.get(word).is_some())
    }

    /// Whether another node has this id.
    pub(crate) fn has_node(&self, id: &str) -> bool {
        self.model.find(id).is_some_and(|at| self.node.is_none_or(|(own, _)| own.index != at))
    }

    /// The id of the node that people know by this name.
    pub(super) fn node_called(&self, name: &str) -> Option<&'a str> {
        let (plain, nodes) = (plain_name(name), &self.model.nodes);
        let is_called =
            |node: &&NodeModel| node.value["name"] == name || plain_name(&node.id) == plain;
        let node = self
            .model
            .find(name)
            .map(|at| &nodes[at])
            .or_else(|| nodes.iter().take(WALKED_NODES).find(is_called));
        node.map(|node| node.id.as_str())
    }

    /// The data that a bare word stands for, if that is clear. `next` is the key that is read from it.
    pub(crate) fn qualified(&self, word: &str, next: Option<&str>) -> Option<String> {
        match (self.item_has(word), self.has_input(word), next) {
            (true, true, _) => None,
            (true, false, _) => Some(format!("item.{word}")),
            (false, true, _) => Some(format!("inputs.{word}")),
            _ if self.has_node(word) => None,
            (_, _, Some(key)) if lists("input vars params", word) && self.has_input(key) => {
                Some("inputs".into())
            }
            (_, _, Some(key)) if lists(WORDS_FOR_ITEM, word) && self.item_has(key) => {
                Some("item".into())
            }
            _ => {
                let lacks_it = self.named(&Name::Item).record().is_some();
                (lacks_it && has_key(&self.named(&Name::Trigger), word))
                    .then(|| format!("trigger.{word}"))
            }
        }
    }
}
