//! What the trials have found, each thing once.

use super::explorer::{Choice, Choices, Explorer, Sighting};
use super::facts::Grade;
use super::variation::Source;
use super::varied::{Sighted, Varied};
use flowgraph::capability::Effect;
use flowgraph::node::ResultSource;
use flowgraph::{Object, Schema, Text, Value, object};
use flowgraph_machine::machine::Attempt;
use flowgraph_machine::plan::{Compiled, NodePlan, NodeRef};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// The report of a dry run. A node of a sub-flow is named after that, as in `child.send`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DryRun {
    /// What the trials have reached.
    pub coverage: Coverage,
    /// Failures that do not come from a made-up value: they come from a constant, from the data
    /// that was given, or from the types that the schemas name.
    pub faults: Vec<Remark>,
    /// Failures on a value that a schema allows, such as a null. The last of `when` names it.
    pub risks: Vec<Remark>,
    /// Bindings that give null on real data, or read a key that a schema does not have.
    pub null_bindings: Vec<Remark>,
    /// Nulls and failures on made-up data, which real data may well not have.
    pub unverifiable: Vec<Remark>,
    /// The first write of each node, with made-up values.
    pub writes: Vec<Write>,
}

/// What the trials of a dry run have reached.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Coverage {
    /// The nodes that have had an item.
    pub nodes: Reach,
    /// The same for the ports that have an edge, of the nodes that have several.
    pub routes: Reach,
    /// The nodes, and the routes as `node.port`, that have not.
    pub missed: Vec<String>,
    /// How many trials were made.
    pub trials: usize,
    /// Whether a bound on trials or work left some untried.
    pub cut_short: bool,
}

/// How many of some things a dry run has come to. As JSON it is `[reached, total]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(into = "[usize; 2]")]
#[non_exhaustive]
pub struct Reach {
    /// How many it has.
    pub reached: usize,
    /// How many there are.
    pub total: usize,
}

impl From<Reach> for [usize; 2] {
    fn from(reach: Reach) -> Self {
        [reach.reached, reach.total]
    }
}

/// Something that a dry run has seen at a node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Remark {
    /// The node.
    pub node: String,
    /// The binding, such as `config.args.to`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// The failure; `None` for a null.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// What was forced to get there, such as `review -> rejected`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub when: Vec<String>,
}

/// A write that a real run would send.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Write {
    /// The node. Its undo call has `.undo` after that.
    pub node: String,
    /// The request; for an agent, `{tools}` with those that it may call and that are not reads.
    pub request: Object,
}

#[derive(Default)]
pub(super) struct Findings {
    pub(super) trials: usize,
    reached: BTreeSet<NodeRef>,
    routes: BTreeSet<(usize, Text, usize)>,
    /// By node and field, the most certain that was seen.
    remarks: BTreeMap<(NodeRef, String), (Grade, Remark)>,
    /// By node and failure.
    risks: BTreeMap<(NodeRef, String), Remark>,
    writes: BTreeMap<String, Object>,
}

fn name(flow: &Compiled, site: NodeRef) -> String {
    format!("{}{}", flow.plans[site.plan].scope, flow.node(site).id)
}

fn forcing(flow: &Compiled, (site, choice): (&NodeRef, &Choice)) -> String {
    let (node, ports) = (name(flow, *site), &flow.node(*site).ports);
    let own = || ports.iter().filter(|port| port.name != "error");
    match choice {
        Choice::Pass(None) if own().count() == 1 => format!("{node} drops the item"),
        Choice::Pass(holds) => {
            let port = holds.map_or_else(|| own().next_back(), |at| ports.get(at));
            format!("{node} -> {}", port.map_or("", |port| &port.name))
        }
        Choice::Port(at) => format!("{node} -> {}", ports.get(*at).map_or("", |port| &port.name)),
        Choice::Reject => format!("{node} -> rejected"),
        Choice::Expire => format!("{node} -> timeout"),
        Choice::Fail => format!("{node} fails"),
        Choice::StandIn => format!("{node} is stood in for"),
    }
}

/// The remark on a node whose tool has an input schema that cannot be used.
fn unchecked_call(flow: &Compiled, node: &NodePlan, name: &str) -> Option<Remark> {
    let ResultSource::Tool(tool) = node.kind.result_source() else { return None };
    let known = flow.contracts.get(tool).filter(|known| known.input.is_none())?;
    let fault = Schema::new(known.contract.input_schema()?).err()?;
    let error = format!("no arguments are checked, since the input schema of `{tool}` is {fault}");
    let field = Some("config.tool".into());
    Some(Remark { node: name.into(), field, error: Some(error), when: Vec::new() })
}

impl Findings {
    pub(super) fn add(
        &mut self,
        flow: &Compiled,
        choices: &Choices,
        seen: Explorer,
        writes: Vec<Attempt>,
    ) {
        self.reached.extend(seen.reached);
        self.routes.extend(seen.routes);
        for Attempt { scope, node, call, .. } in writes {
            self.writes.entry(format!("{scope}{node}")).or_insert(call.request);
        }
        for (site, request) in seen.undo_calls {
            self.writes.entry(format!("{}.undo", name(flow, site))).or_insert(request);
        }
        for Sighting { site, field, grade, failure } in seen.sightings {
            // A `stop` fails on purpose.
            let failure = match failure {
                Some(failure) if failure.code() == "stopped" => continue,
                other => other,
            };
            let grade = match grade {
                Grade::Given => grade,
                Grade::Typed | Grade::Shaped if failure.is_none() => Grade::Shaped,
                _ => Grade::Unknown,
            };
            let key = (site, field.clone());
            if self.remarks.get(&key).is_none_or(|(known, _)| grade < *known) {
                let when = choices.iter().map(|choice| forcing(flow, choice)).collect();
                let (field, error) =
                    (Some(field).filter(|it| !it.is_empty()), failure.map(|it| it.to_string()));
                self.remarks
                    .insert(key, (grade, Remark { node: name(flow, site), field, error, when }));
            }
        }
    }

    pub(super) fn sighted(&self) -> Sighted {
        self.remarks.keys().cloned().collect()
    }

    pub(super) fn add_risks(&mut self, flow: &Compiled, choices: &Choices, varied: Varied) {
        let source = match varied.variation.source {
            Source::Inputs => "inputs".into(),
            Source::Node(site) => name(flow, site),
        };
        for (site, failure) in varied.risks {
            let forced = choices.iter().map(|choice| forcing(flow, choice));
            let when = forced.chain([varied.variation.describe(&source)]).collect();
            let (node, error) = (name(flow, site), Some(failure.to_string()));
            let remark = Remark { node, field: None, error, when };
            self.risks.entry((site, failure.to_string())).or_insert(remark);
        }
    }

    pub(super) fn finish(mut self, flow: &Compiled, cut_short: bool) -> DryRun {
        let mut coverage = Coverage {
            nodes: Reach::default(),
            routes: Reach::default(),
            missed: Vec::new(),
            trials: self.trials,
            cut_short,
        };
        let (mut writes, mut unchecked) = (Vec::new(), Vec::new());
        let plans = flow.plans.iter().enumerate();
        for site in plans.flat_map(|(at, plan)| {
            (0..plan.nodes.len()).map(move |node| NodeRef { plan: at, node })
        }) {
            let (node, name, reached) =
                (flow.node(site), name(flow, site), self.reached.contains(&site));
            let mut count = |tally: &mut Reach, hit: bool, name: String| {
                (tally.reached, tally.total) = (tally.reached + usize::from(hit), tally.total + 1);
                coverage.missed.extend((!hit).then_some(name));
            };
            count(&mut coverage.nodes, reached, name.clone());
            // The nodes of a loop's body show whether that was entered.
            for (at, port) in node.ports.iter().enumerate().skip(usize::from(node.body.is_some())) {
                if node.ports.len() > 1 && !port.wires.is_empty() {
                    let hit = self.routes.contains(&(site.plan, node.id.clone(), at));
                    count(&mut coverage.routes, hit, format!("{name}.{}", port.name));
                }
            }
            unchecked.extend(unchecked_call(flow, node, &name).filter(|_| reached));
            let granted =
                node.agent.iter().filter(|_| reached).flat_map(|agent| &agent.setup.tools);
            let writing = |tool: &&Text| {
                let known = flow.contracts.get(*tool).map(|tool| tool.contract.effect());
                known != Some(Effect::Read) && **tool != flowgraph::node::ASK_USER
            };
            let tools: Vec<_> = granted.filter(writing).map(Value::from).collect();
            let request = (!tools.is_empty()).then(|| object! {"tools" => tools});
            let request = request.or_else(|| self.writes.remove(&name));
            let undo = self.writes.remove_entry(&format!("{name}.undo"));
            writes.extend(request.map(|request| Write { node: name, request }));
            writes.extend(undo.map(|(node, request)| Write { node, request }));
        }
        let (faults, null_bindings, unverifiable) = (Vec::new(), Vec::new(), unchecked);
        let risks = self.risks.into_values().collect();
        let mut report = DryRun { coverage, faults, risks, null_bindings, unverifiable, writes };
        for (grade, remark) in self.remarks.into_values() {
            match (grade, &remark.error) {
                (Grade::Unknown, _) => report.unverifiable.push(remark),
                (_, None) => report.null_bindings.push(remark),
                _ => report.faults.push(remark),
            }
        }
        report
    }
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.node)?;
        self.field.iter().try_for_each(|field| write!(f, ".{field}"))?;
        write!(f, ": {}", self.error.as_deref().unwrap_or("null"))?;
        if self.when.is_empty() { Ok(()) } else { write!(f, " (when {})", self.when.join(", ")) }
    }
}

impl fmt::Display for DryRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Coverage { nodes, routes, missed, trials, cut_short } = &self.coverage;
        let end = if *cut_short { ", and more were left untried" } else { "" };
        write!(
            f,
            "reached {} of {} nodes and {} of {} routes",
            nodes.reached, nodes.total, routes.reached, routes.total
        )?;
        writeln!(f, "; trials: {trials}{end}")?;
        missed.iter().try_for_each(|name| writeln!(f, "missed        {name}"))?;
        let lists = [
            ("fault", &self.faults),
            ("risk", &self.risks),
            ("null binding", &self.null_bindings),
            ("unverifiable", &self.unverifiable),
        ];
        for (label, remarks) in lists {
            remarks.iter().try_for_each(|remark| writeln!(f, "{label:14}{remark}"))?;
        }
        self.writes
            .iter()
            .try_for_each(|it| writeln!(f, "would write   {}: {:?}", it.node, it.request))
    }
}
