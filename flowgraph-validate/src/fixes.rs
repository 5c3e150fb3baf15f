//! Applying fixes until none is left.

use crate::Validator;
use crate::trials::Trials;
use flowgraph::{Diagnostic, Graph, Op};
use std::collections::HashSet;

const ROUNDS: usize = 200;
/// Mending a graph may cost as much as so many reports.
const REPORTS: usize = 10;

/// A graph with every clear mend applied.
#[derive(Debug)]
pub struct Fixed {
    graph: Graph,
    ops: Vec<Op>,
    report: crate::Report,
}

impl Fixed {
    /// The mended graph.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The ops that were applied, in order.
    pub fn ops(&self) -> &[Op] {
        &self.ops
    }

    /// What is found in the mended graph.
    pub fn report(&self) -> &crate::Report {
        &self.report
    }
}

/// The first finding with a fix, and the ops of all. Two fixes of one place would undo each other,
/// so the second waits for the next round.
fn together(findings: &[Diagnostic]) -> Option<(&Diagnostic, Vec<Op>)> {
    let (mut open, mut places) =
        (findings.iter().filter(|f| !f.fix().is_empty()).peekable(), HashSet::new());
    let first = *open.peek()?;
    Some((
        first,
        open.filter(|f| places.insert(f.pointer())).flat_map(|f| f.fix()).cloned().collect(),
    ))
}

impl Validator {
    /// Applies the fixes of errors and warnings until none is left.
    pub fn fix(&self, graph: &Graph) -> Fixed {
        let (mut graph, mut applied) = (graph.clone(), Vec::new());
        let (mut report, mut trials) = (self.find(&graph), Trials::new(self, REPORTS));
        for _ in 0..ROUNDS {
            let before = &report.diagnostics;
            let Some((first, ops)) = together(before) else { break };
            let trial = trials.try_fix(&graph, before, first, ops).or_else(|| {
                let vetted = trials.share(|trials| trials.vet(&graph, &report));
                let (first, ops) = together(&vetted)?;
                let all = trials.try_fix(&graph, before, first, ops);
                all.or_else(|| trials.try_fix(&graph, before, first, first.fix().to_vec()))
            });
            let Some((fixed, after, ops)) = trial else { break };
            (graph, report) = (fixed, after);
            applied.extend(ops);
        }
        Fixed { report: self.validate(&graph), graph, ops: applied }
    }
}
