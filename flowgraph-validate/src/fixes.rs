//! A fix is offered only once it has been tried: it must remove its finding and add no error.

use crate::Validator;
use flowgraph::{Diagnostic, Graph, Op};
use std::collections::HashMap;

/// Trying fixes stops once about so many nodes have been validated, but not before `LEAST_TRIALS`.
const TRIAL_NODES: usize = 20_000;
const LEAST_TRIALS: usize = 4;
/// A fix may uncover a fault that it hid; the fix of that one is then part of it.
const FOLLOW_UPS: usize = 3;
const ROUNDS: usize = 200;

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

type Key = (String, String);

fn key(finding: &Diagnostic) -> Key {
    (finding.code().into(), finding.pointer())
}

struct Tally(HashMap<Key, usize>);

impl Tally {
    fn of<'a>(findings: impl IntoIterator<Item = &'a Diagnostic>) -> Self {
        let mut counts = HashMap::new();
        findings.into_iter().for_each(|finding| *counts.entry(key(finding)).or_default() += 1);
        Self(counts)
    }

    fn count(&self, finding: &Diagnostic) -> usize {
        self.0.get(&key(finding)).copied().unwrap_or(0)
    }
}

/// The graph after a fix that holds, with its findings and the ops that led there.
type Trial = (Graph, Vec<Diagnostic>, Vec<Op>);

impl Validator {
    fn try_fix(
        &self,
        graph: &Graph,
        before: &[Diagnostic],
        mended: &Diagnostic,
        mut ops: Vec<Op>,
    ) -> Option<Trial> {
        let (all, errors) =
            (Tally::of(before), Tally::of(before.iter().filter(|finding| finding.is_error())));
        for _ in 0..=FOLLOW_UPS {
            let fixed = flowgraph_ops::apply(graph, &ops).ok()?.into_graph();
            let after = self.find(&fixed).diagnostics;
            let (left, left_errors) =
                (Tally::of(&after), Tally::of(after.iter().filter(|finding| finding.is_error())));
            let new = |finding: &&Diagnostic| {
                finding.is_error() && left_errors.count(finding) > errors.count(finding)
            };
            match after.iter().find(new) {
                None => {
                    return (left.count(mended) < all.count(mended)).then_some((fixed, after, ops));
                }
                Some(uncovered) if uncovered.fix().is_empty() => return None,
                Some(uncovered) => ops.extend_from_slice(uncovered.fix()),
            }
        }
        None
    }

    /// Leaves on the findings only fixes that hold.
    pub(crate) fn vet(
        &self,
        graph: &Graph,
        nodes: usize,
        findings: &[Diagnostic],
    ) -> Vec<Diagnostic> {
        let mut trials = (TRIAL_NODES / (nodes + findings.len()).max(1)).max(LEAST_TRIALS);
        let vet = |finding: &Diagnostic| {
            if finding.fix().is_empty() || trials == 0 {
                return finding.clone().with_fix([]);
            }
            trials -= 1;
            let trial = self.try_fix(graph, findings, finding, finding.fix().to_vec());
            finding.clone().with_fix(trial.map(|(.., ops)| ops).unwrap_or_default())
        };
        findings.iter().map(vet).collect()
    }

    /// Applies the fixes of errors and warnings until none is left.
    pub fn fix(&self, graph: &Graph) -> Fixed {
        let (mut graph, mut applied) = (graph.clone(), Vec::new());
        let (mut findings, mut failed) = (self.find(&graph).diagnostics, Vec::new());
        for _ in 0..ROUNDS {
            let open: Vec<_> =
                findings.iter().filter(|f| !f.fix().is_empty() && !failed.contains(*f)).collect();
            let Some(first) = open.first().copied() else { break };
            // Two fixes of one place would undo each other, so the second waits for the next round.
            let mut places = std::collections::HashSet::new();
            let together = open
                .iter()
                .filter(|f| places.insert(f.pointer()))
                .flat_map(|f| f.fix())
                .cloned()
                .collect();
            let trial = self.try_fix(&graph, &findings, first, together);
            match trial.or_else(|| self.try_fix(&graph, &findings, first, first.fix().to_vec())) {
                Some((fixed, after, ops)) => {
                    (graph, findings) = (fixed, after);
                    applied.extend(ops);
                }
                None => failed.push(first.clone()),
            }
        }
        Fixed { report: self.validate(&graph), graph, ops: applied }
    }
}
