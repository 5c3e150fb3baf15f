//! What an expression reads of other nodes.

use super::context::Context;
use super::structure::Loop;
use super::workflow::Role;
use crate::js::{Outcome, Place};
use flowgraph::Value;
use std::collections::{BTreeMap, BTreeSet};

/// The nodes that reads make necessary.
#[derive(Default)]
pub(super) struct Requests {
    /// By node and output, the id of a node that passes just that output on.
    pub(super) taps: BTreeMap<(usize, usize), String>,
    /// By node, the id of a node that passes its whole input on.
    pub(super) totals: BTreeMap<usize, String>,
    /// By node, and whether its free loop is meant, the ids of the nodes on other branches that it reads.
    pub(super) waits: BTreeMap<(usize, bool), BTreeSet<String>>,
    /// The nodes whose whole list is read.
    pub(super) listed: BTreeSet<usize>,
    /// The nodes that were warned for reading a loop from outside, each with the node that it reads.
    across_passes: BTreeSet<(usize, usize)>,
}

impl Context<'_> {
    fn find(&self, name: &str) -> Outcome<usize> {
        self.workflow.find(name).ok_or_else(|| format!("there is no node `{name}`"))
    }

    fn find_step(&self, name: &str) -> Outcome<usize> {
        let node = self.find(name)?;
        let has_items = self.workflow.nodes[node].parent.is_none()
            && self.workflow.nodes[node].kind != "stopAndError";
        has_items.then_some(node).ok_or_else(|| format!("`{name}` has no items"))
    }

    /// The outputs of a node that lead here.
    fn outputs_toward(&self, node: usize) -> BTreeSet<usize> {
        let (structure, wires) = (self.structure, self.structure.out_of[node].iter());
        let leads = wires.filter(|wire| match wire.role {
            Role::Forward => wire.to == self.node || structure.precedes(wire.to, self.node),
            Role::Feedback => structure.precedes(node, self.node),
            _ => false,
        });
        let mut outputs: BTreeSet<_> = leads.map(|wire| wire.output).collect();
        if outputs.len() > 1 {
            outputs.retain(|output| self.workflow.nodes[node].batch_output() != Some(*output));
        }
        outputs
    }

    fn routes(&self, node: usize) -> bool {
        matches!(self.workflow.nodes[node].kind.as_str(), "if" | "switch" | "splitInBatches")
    }

    /// The id of a node that emits exactly one output of this one.
    fn output_id(&mut self, node: usize, output: usize) -> String {
        let source = &self.workflow.nodes[node];
        let has_more = self.routes(node)
            || matches!(source.kind.as_str(), "compareDatasets" | "textClassifier")
            || source.value["alwaysOutputData"] == true
            || source.value["onError"] == "continueErrorOutput"
            || output > 0
            || self.structure.out_of[node].iter().any(|wire| wire.output > 0);
        if !has_more {
            return source.id.clone();
        }
        let wanted = format!("{}_output{output}", source.id);
        self.requests
            .taps
            .entry((node, output))
            .or_insert_with(|| self.draft.reserve(&wanted))
            .clone()
    }

    /// The id of a node that passes the whole input of this one on.
    fn input_id(&mut self, node: usize) -> String {
        let wanted = format!("{}_all", self.workflow.nodes[node].id);
        self.requests.totals.entry(node).or_insert_with(|| self.draft.reserve(&wanted)).clone()
    }

    fn innermost_loop(&self) -> Option<Loop> {
        self.structure.loops[self.node].last().copied()
    }
}

impl Place for Context<'_> {
    fn item(&mut self) -> String {
        if self.is_displaced {
            format!("nodes.{}.item", self.helper("input"))
        } else {
            "item".into()
        }
    }

    fn items(&mut self) -> String {
        let is_narrowed = self.is_displaced || self.own().value["executeOnce"] == true;
        if is_narrowed { format!("nodes.{}.items", self.helper("input")) } else { "items".into() }
    }

    fn node_item(&mut self, name: &str) -> Outcome<String> {
        let (node, structure) = (self.find_step(name)?, self.structure);
        let shares_cycle = structure.on_cycle[node]
            .iter()
            .any(|head| structure.loops[self.node].contains(&Loop::Free(*head)));
        if !structure.precedes(node, self.node) && !shares_cycle {
            return Err(format!("no item here descends from one of `{name}`"));
        }
        let id = match Vec::from_iter(self.outputs_toward(node))[..] {
            [only]
                if !self.routes(node)
                    || self.workflow.nodes[node].value["alwaysOutputData"] == true =>
            {
                self.output_id(node, only)
            }
            _ => self.workflow.nodes[node].id.clone(),
        };
        Ok(format!("nodes.{id}.item"))
    }

    fn node_items(&mut self, name: &str, output: Option<usize>) -> Outcome<String> {
        let (node, structure) = (self.find_step(name)?, self.structure);
        let toward = self.outputs_toward(node);
        let output = output.or(toward.first().copied()).unwrap_or(0);
        let (own, other) = (&structure.loops[self.node], &structure.loops[node]);
        let shared = own.iter().zip(other).take_while(|(a, b)| a == b).count();
        let (waiter, is_free) = match own.get(shared) {
            Some(Loop::Batches(head)) if *head != node => (*head, false),
            Some(Loop::Free(head)) => (*head, true),
            _ => (self.node, false),
        };
        let is_upstream = structure.precedes(node, self.node) && toward.contains(&output);
        if !is_upstream && structure.rank[node] >= structure.rank[waiter]
            || output >= super::workflow::MOST_PORTS
        {
            return Err(format!("`{name}` has not run before this node"));
        }
        self.requests.listed.insert(node);
        let id = self.output_id(node, output);
        if !is_upstream {
            self.requests.waits.entry((waiter, is_free)).or_default().insert(id.clone());
        }
        if other.len() > shared && self.requests.across_passes.insert((self.node, node)) {
            let message = format!(
                "n8n reads the last pass of `{name}`; here its items are those of all passes"
            );
            self.draft.warn(crate::draft::ORDER, &self.own().id, "", message);
        }
        Ok(format!("nodes.{id}.items"))
    }

    fn always_follows(&self, name: &str) -> bool {
        self.workflow.find(name).is_some_and(|node| self.structure.dominates(node, self.node))
    }

    fn has_run(&mut self, name: &str) -> Option<String> {
        let node = self.workflow.find(name).filter(|_| !self.always_follows(name))?;
        let source = &self.workflow.nodes[node];
        if matches!(source.kind.as_str(), "merge" | "compareDatasets") {
            let how = "this reads a merge on another branch; where that has not run, n8n fails and \
                       here there are no items";
            self.differs("", how);
            return None;
        }
        // A node that has run may have emitted nothing, but it had input.
        let witness = if source.is_trigger() { source.id.clone() } else { self.input_id(node) };
        Some(format!("nodes.{witness}.items != []"))
    }

    fn parameters(&self, name: Option<&str>) -> Outcome<Value> {
        let node = name.map(|name| self.find(name)).transpose()?;
        Ok(node.map_or(self.source, |node| &self.workflow.nodes[node]).value["parameters"].clone())
    }

    fn batch_state(&mut self, name: &str, key: &str) -> Outcome<String> {
        let node = self.find(name)?;
        if self.innermost_loop() != Some(Loop::Batches(node)) {
            return Err(format!("the context of `{name}` can be read only in its own loop"));
        }
        let source = &self.workflow.nodes[node];
        let all = self.input_id(node);
        let passes =
            format!("nodes.{all}.items | length / {} | ceil", super::nodes::batch_size(source));
        match key {
            "currentRunIndex" => Ok("pass".into()),
            "maxRunIndex" => Ok(passes),
            "noItemsLeft" => Ok(format!("pass + 1 >= ({passes})")),
            _ => Err(format!("`context.{key}` cannot be translated")),
        }
    }

    fn run_index(&mut self) -> String {
        let (loops, nodes) = (&self.structure.loops, &self.workflow.nodes);
        let may_skip = |at: usize| {
            matches!(nodes[at].kind.as_str(), "if" | "switch" | "filter")
                && !loops[at].is_empty()
                && self.structure.precedes(at, self.node)
        };
        let differs = loops[self.node].len() > 1
            || !loops[self.node].is_empty() && (0..nodes.len()).any(may_skip);
        if differs && self.requests.across_passes.insert((self.node, self.node)) {
            let message = "`$runIndex` counts the passes of the innermost loop here, also those that skip this node";
            self.draft.warn(crate::draft::ORDER, &self.own().id, "", message);
        }
        self.innermost_loop().map_or("0", |_| "pass").into()
    }

    fn flow_name(&self) -> Value {
        self.workflow.value["name"].clone()
    }
}
