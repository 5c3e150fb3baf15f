//! What an editor asks about a draft: the shapes at its ports, and the values of its bindings.

use crate::model::{Model, NodeModel};
use crate::shapes::{Inferred, infer};
use crate::validator::Validator;
use flowgraph::node::{Name, Path, Problem, Scope, Shape, input_value, listing};
use flowgraph::{Failure, Graph, Object, Sample, Text, Value};
use std::sync::Arc;

/// A draft, analysed as far as its faults allow. Clones are cheap.
///
/// ```
/// use flowgraph::{Graph, Sample, value};
/// use flowgraph_validate::Validator;
///
/// let draft: Graph = r#"
/// nodes:
///   - {id: start, kind: trigger}
///   - {id: price, kind: transform, config: {value: {cents: "=item.total * 100 | round"}}}
/// edges: [{from: start, to: price}]
/// "#
/// .parse()?;
/// let draft = Validator::new().inspect(&draft);
///
/// assert_eq!(draft.output("price", "main").unwrap()["properties"]["cents"]["type"], "number");
/// assert_eq!(draft.evaluate("price", "config.value.cents", &Sample::new(value!({"total": 2.5})))?, 250);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Inspection {
    all: Arc<Analysed>,
    /// The draft itself, or one of its sub-flows.
    flow: usize,
}

struct Analysed {
    flows: Vec<Model>,
    shapes: Vec<Inferred>,
    validator: Validator,
}

impl Validator {
    /// Analyses a draft for an editor. It may have any faults.
    pub fn inspect(&self, draft: &Graph) -> Inspection {
        let flows = self.parse(draft).flows;
        let shapes = infer(&flows, self);
        Inspection { all: Arc::new(Analysed { flows, shapes, validator: self.clone() }), flow: 0 }
    }
}

impl Inspection {
    fn model(&self) -> &Model {
        &self.all.flows[self.flow]
    }

    fn node(&self, id: &str) -> Option<&NodeModel> {
        self.model().nodes.get(self.model().find(id)?)
    }

    /// The sub-flow that a node runs.
    pub fn sub_flow(&self, node: &str) -> Option<Self> {
        Some(Self { all: self.all.clone(), flow: self.node(node)?.child? })
    }

    /// The names of a node's input ports, less `after`. There are none if a fault hides them.
    pub fn input_ports(&self, node: &str) -> Vec<&str> {
        self.node(node).and_then(NodeModel::inputs).unwrap_or_default().to_vec()
    }

    /// The names of a node's output ports. There are none if a fault hides them.
    pub fn output_ports(&self, node: &str) -> Vec<&str> {
        let ports = self.node(node).and_then(|node| node.outputs.as_ref());
        ports.into_iter().flatten().map(AsRef::as_ref).collect()
    }

    /// The JSON Schema of the items that arrive at an input port; `None` if there is no such port.
    pub fn input(&self, node: &str, port: &str) -> Option<Value> {
        let shapes = &self.all.shapes[self.flow].nodes[self.node(node)?.index];
        self.input_ports(node).contains(&port).then(|| shapes.arriving_at(port).to_schema())
    }

    /// The JSON Schema of the items that leave by an output port; `None` if there is no such port.
    pub fn output(&self, node: &str, port: &str) -> Option<Value> {
        let node = self.node(node)?;
        let shape = self.all.shapes[self.flow].nodes[node.index].leaving_by(node.port(port)?);
        Some(shape.cloned().unwrap_or_else(Shape::unknown).to_schema())
    }

    /// Whether an item that fits the schemas may give a test of a node this outcome. `test` is the path
    /// of its expression. The answer is yes wherever that is not known.
    pub fn test_can_give(&self, node: &str, test: &Path, outcome: bool) -> bool {
        self.node(node).is_none_or(|node| self.all.shapes[self.flow].can_give(node, test, outcome))
    }

    /// The ids of the nodes that a binding of this one can read as `nodes.ID`, in file order.
    pub fn upstream(&self, node: &str) -> Vec<&str> {
        let names = self.node(node).map(|node| self.model().readable_by(node.index));
        let nodes = names.iter().flatten().filter_map(|name| self.node(name.node()?));
        let mut ids: Vec<_> = nodes.map(|node| node.id.as_str()).collect();
        ids.dedup();
        ids
    }

    /// What a run would get from a node's field for this item, or the failure that it would have.
    /// `field` is written as in a finding: `config.args`, `config.args.to` or `config.cases[0].test`.
    pub fn evaluate(&self, node: &str, field: &str, sample: &Sample) -> Result<Value, Failure> {
        let (model, validator) = (self.model(), &self.all.validator);
        let node = self.node(node).ok_or_else(|| {
            let ids = listing(model.nodes.iter().map(|node| &node.id));
            Failure::new("unknown_node", format!("there is no node `{node}`; the nodes are {ids}"))
        })?;
        let path = path_named(field, &node.value, Path::default()).ok_or_else(|| {
            Failure::new("unknown_field", format!("`{}` has no `{field}`; set it first", node.id))
        })?;
        let scope = &WithDefaults { sample, declared: &model.document["inputs"] };
        let fields = model.bound_fields(node, validator.kinds());
        fields
            .evaluate(&path, scope, validator.limits())
            .unwrap_or_else(|| Err(unbound(node, &path)))
    }
}

/// The place in `value` that prints as `field`. A key may hold dots, so the text is not split.
fn path_named(field: &str, value: &Value, here: Path) -> Option<Path> {
    let printed = here.to_string();
    if printed == field {
        return Some(here);
    } else if !field.starts_with(&printed) {
        return None;
    }
    let members = value.members().map(|(key, member)| (here.join(key), member));
    let elements = value.elements().iter().enumerate().map(|(at, inner)| (here.join(at), inner));
    members.chain(elements).find_map(|(path, inner)| path_named(field, inner, path))
}

/// Why a field has no binding to evaluate.
fn unbound(node: &NodeModel, field: &Path) -> Failure {
    let faults = node.flaws.iter().map(|flaw| &flaw.fault);
    let syntax_error =
        faults.filter(|fault| fault.path.0.starts_with(&field.0)).find_map(|fault| {
            let Problem::Syntax(error) = &fault.problem else { return None };
            Some(Failure::new("expression_syntax", format!("`{}`: {error}", fault.path)))
        });
    syntax_error.unwrap_or_else(|| {
        let message = format!("`{field}` of `{}` takes no binding, or has a fault", node.id);
        Failure::new("not_a_binding", message)
    })
}

/// A sample whose `inputs` have the defaults that the flow declares.
struct WithDefaults<'a> {
    sample: &'a Sample,
    declared: &'a Value,
}

impl Scope for WithDefaults<'_> {
    fn item(&self) -> &Value {
        self.sample.item()
    }

    fn lookup(&self, name: &Name) -> Result<Value, Failure> {
        let given = self.sample.lookup(name)?;
        if *name != Name::Inputs {
            return Ok(given);
        }
        let input = |(name, declared): (&Text, &Value)| {
            Ok((name.clone(), input_value(name, given.get(name), declared.get("default"))?))
        };
        self.declared.members().map(input).collect::<Result<Object, _>>().map(Value::from)
    }
}

impl std::fmt::Debug for Inspection {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Inspection").field("graph", &self.model().graph).finish_non_exhaustive()
    }
}
