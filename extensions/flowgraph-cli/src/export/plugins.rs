//! The parts of plugins that a flow uses, which this program lacks and its service has to add.

use flowgraph::contract::NodeKind;
use flowgraph::node::{Binding, Fault, Field, Problem, Reader, SyntaxFault};
use flowgraph::trigger::Auth;
use flowgraph::{Graph, JqFunction, Value, Vocabulary};
use flowgraph_exec::Engine;
use flowgraph_validate::Report;
use flowgraph_validate::analysis::{Model, NodeModel};
use std::collections::BTreeSet;

/// A stand-in for a plugin's function takes up to so many arguments.
const MOST_ARGUMENTS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
enum Sort {
    Kind,
    Function,
    Source,
    Verifier,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub(crate) struct PluginPart {
    #[serde(rename = "type")]
    sort: Sort,
    name: String,
}

impl PluginPart {
    /// The codes of the findings that only say that such a part is missing.
    pub(crate) const CODES: [&str; 3] = ["unknown_kind", "unknown_source", "unknown_verifier"];

    /// The parts that a flow and its sub-flows use, and the report of an engine that has a stand-in for
    /// each function. A binding shows only the first function that it lacks, and that fault hides
    /// what its node needs.
    pub(crate) fn find(graph: &Graph, engine: &Engine) -> (BTreeSet<Self>, Report) {
        let (mut engine, mut parts) = (engine.clone(), BTreeSet::new());
        loop {
            let models = engine.validator().parse(graph).flows;
            let lacking =
                models.iter().flat_map(|model| lacking_functions(model, engine.vocabulary()));
            let is_new =
                |name: &String| parts.insert(Self { sort: Sort::Function, name: name.clone() });
            let new: Vec<_> = lacking.filter(is_new).collect();
            if new.is_empty() {
                parts.extend(models.iter().flat_map(|model| &model.nodes).filter_map(Self::of));
                return (parts, engine.validator().validate(graph));
            }
            engine = new.iter().fold(engine, |engine, name| with_stand_in(engine, name));
        }
    }

    fn of(node: &NodeModel) -> Option<Self> {
        let config = &node.value["config"];
        let (sort, name) = match node.value["kind"].as_str()? {
            "trigger" if config["on"] == "source" => (Sort::Source, config["source"].as_str()?),
            "trigger" => {
                let auth = config["auth"].as_str();
                (Sort::Verifier, auth.filter(|name| Auth::named(name) == Auth::Plugin)?)
            }
            kind if !kind.is_empty() && NodeKind::named(kind).is_none() => (Sort::Kind, kind),
            _ => return None,
        };
        Some(Self { sort, name: name.into() })
    }
}

/// Of each binding, the first function that neither jq, the vocabulary nor the flow has.
fn lacking_functions(model: &Model, vocabulary: &Vocabulary) -> Vec<String> {
    // Any string in the config of a plugin's kind may be a binding.
    let mut reader = Reader::of_flow(vocabulary, &model.document["settings"]);
    for node in model
        .nodes
        .iter()
        .filter(|node| PluginPart::of(node).is_some_and(|it| it.sort == Sort::Kind))
    {
        Binding::read(&node.value["config"], &mut reader);
    }
    let flaws = model.flaws.iter().chain(model.nodes.iter().flat_map(|node| &node.flaws));
    flaws.map(|flaw| &flaw.fault).chain(&reader.faults).filter_map(undefined_function).collect()
}

fn undefined_function(fault: &Fault) -> Option<String> {
    let Problem::Syntax(error) = &fault.problem else { return None };
    let SyntaxFault::Undefined { name, .. } = &error.fault else { return None };
    // These two are the run's own names, out of their place.
    let is_function = !name.starts_with('$') && !matches!(name.as_str(), "args" | "result");
    is_function.then(|| name.to_string())
}

fn with_stand_in(engine: Engine, name: &str) -> Engine {
    (0..=MOST_ARGUMENTS).fold(engine, |engine, count| {
        let arguments: Vec<_> = (0..count).map(|at| format!("a{at}")).collect();
        let arguments =
            if count == 0 { String::new() } else { format!("({})", arguments.join("; ")) };
        // jq may have a function of this name and number of arguments.
        engine
            .clone()
            .with_function(JqFunction::jq(format!("def {name}{arguments}: .;")))
            .unwrap_or(engine)
    })
}

/// One line, whatever the name holds, since it goes into a comment of Rust.
impl std::fmt::Display for PluginPart {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (what, method) = match self.sort {
            Sort::Kind => ("node kind", "Engine::with_kind"),
            Sort::Function => ("jq function", "Engine::with_function"),
            Sort::Source => ("trigger source", "Flows::with_source"),
            Sort::Verifier => ("webhook verifier", "Flows::with_verifier"),
        };
        write!(f, "the {what} {}, with `{method}`", Value::from(self.name.as_str()))
    }
}

/// A section of the README, if there are any parts.
pub(super) fn readme(parts: &BTreeSet<PluginPart>) -> String {
    if parts.is_empty() {
        return String::new();
    }
    let list: String = parts.iter().map(|part| format!("- {part}\n")).collect();
    format!(
        "\nThe flow uses plugins, so the service does not start until you have put their crates in \
         `Cargo.toml`, and added\nthese in `src/main.rs`:\n\n{list}"
    )
}

/// Comments for `main.rs`.
pub(super) fn comments(parts: &BTreeSet<PluginPart>) -> String {
    parts.iter().map(|part| format!("    // Add {part}.\n")).collect()
}
