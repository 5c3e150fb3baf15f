use crate::context::Context;
use crate::model::Model;
use flowgraph::Diagnostic;
use flowgraph::capability::Connection;
use flowgraph::node::{Contracts, Need, Role};
use flowgraph::trigger::WEBHOOK_TOOLKIT;
use serde::Serialize;
use std::collections::BTreeSet;

/// All that was found in a graph. As JSON it is `{diagnostics, connections, side_effects}`.
#[derive(Debug, Serialize)]
pub struct Report {
    pub(crate) diagnostics: Vec<Diagnostic>,
    #[serde(flatten)]
    pub(crate) footprint: Footprint,
    #[serde(skip)]
    pub(crate) checked: Checked,
}

/// A graph and its sub-flows, parsed and analysed.
#[derive(Debug)]
pub struct Checked {
    /// The graph itself comes first.
    pub flows: Vec<Model>,
    /// The contracts of the tools that they name.
    pub contracts: Contracts,
    /// The host's profiles that they name.
    pub profiles: flowgraph::Object,
    /// What they were read with.
    pub vocabulary: flowgraph::Vocabulary,
}

/// A connection that a flow names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct RequiredConnection {
    #[serde(flatten)]
    connection: Connection,
    connected: bool,
}

impl RequiredConnection {
    /// Its name, and its toolkit if that is known.
    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    /// Whether the host has it.
    pub fn is_connected(&self) -> bool {
        self.connected
    }

    /// Whether a run cannot start for lack of it. A webhook's secret is needed only by deliveries.
    pub fn blocks_runs(&self) -> bool {
        !self.connected && self.connection.toolkit() != Some(WEBHOOK_TOOLKIT)
    }
}

/// What a flow touches outside itself.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Footprint {
    connections: BTreeSet<RequiredConnection>,
    side_effects: bool,
}

impl Footprint {
    pub(crate) fn add(&mut self, context: &Context<'_>) {
        let model = context.model;
        let of_tool = |tool: &str| {
            let known = context.contract(tool).and_then(|contract| contract.toolkit());
            known.or_else(|| context.validator.unconnected_toolkit_of(tool))
        };
        self.side_effects |=
            model.document["nodes"].as_array().is_none_or(|all| all.len() > model.nodes.len());
        for node in model.nodes.iter().filter(|node| !node.is_disabled()) {
            self.side_effects |= node.kind.is_none()
                || node.child.is_none() && node.needs.iter().any(|n| context.writes(n));
            if let Some(name) = node.value["config"]["connection"].as_str() {
                let toolkit = match node.needs.first() {
                    Some(Need::Http { .. }) => Some("http"),
                    _ if node.has_role(Role::Start) => Some(WEBHOOK_TOOLKIT),
                    _ => node.tool().and_then(of_tool),
                };
                self.require(context, name, toolkit);
            }
            if let Some(name) = node.value["undo"]["connection"].as_str() {
                let toolkit = node.value["undo"]["tool"].as_str().map_or(Some("http"), of_tool);
                self.require(context, name, toolkit);
            }
            node.needs.iter().for_each(|need| self.require_toolkit(context, need));
        }
    }

    /// A toolkit that is not connected is missing also where no connection is named. It then stands
    /// for one with its own name.
    fn require_toolkit(&mut self, context: &Context<'_>, need: &Need) {
        let validator = context.validator;
        let (toolkit, name) = match need {
            Need::Tool { name, connection } => {
                (validator.unconnected_toolkit_of(name), connection.as_deref())
            }
            Need::Toolkit(name) => {
                let mut toolkits = validator.unconnected.iter().filter_map(|tool| tool.toolkit());
                (toolkits.find(|toolkit| *toolkit == name.as_str()), None)
            }
            _ => return,
        };
        if let Some(toolkit) = toolkit {
            let connection = Connection::new(name.unwrap_or(toolkit)).with_toolkit(toolkit);
            self.connections.insert(RequiredConnection { connection, connected: false });
        }
    }

    fn require(&mut self, context: &Context<'_>, name: &str, toolkit: Option<&str>) {
        let serves = |own: &Connection| {
            own.name() == name && own.toolkit().zip(toolkit).is_none_or(|(a, b)| a == b)
        };
        let connection = toolkit.into_iter().fold(Connection::new(name), Connection::with_toolkit);
        self.connections.insert(RequiredConnection {
            connection,
            connected: context.validator.connections.iter().any(serves),
        });
    }
}

/// Whether a node of these flows calls a capability. A sub-flow that was not found may.
pub(crate) fn makes_calls(flows: &[Model]) -> bool {
    let mut nodes = flows.iter().flat_map(|flow| &flow.nodes);
    nodes.any(|node| !node.is_disabled() && node.child.is_none() && !node.needs.is_empty())
}

impl Report {
    /// The findings: those about the graph as a whole, then by node, then by edge, in file order.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// Whether a finding keeps the flow from running.
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    /// The connections that the flow and its sub-flows name, by toolkit and name.
    pub fn connections(&self) -> impl Iterator<Item = &RequiredConnection> {
        self.footprint.connections.iter()
    }

    /// Whether a run can change anything outside, through sub-flows and agents' tools too. Where
    /// that is not known, as for an unknown tool or a node with a fault, it can.
    pub fn has_side_effects(&self) -> bool {
        self.footprint.side_effects
    }

    /// Whether a run can call anything, if only to read: a tool, a model, HTTP, code or memory.
    pub fn makes_calls(&self) -> bool {
        makes_calls(&self.checked.flows)
    }

    /// The flow as it was analysed, and the findings.
    pub fn into_parts(self) -> (Checked, Vec<Diagnostic>) {
        (self.checked, self.diagnostics)
    }
}
