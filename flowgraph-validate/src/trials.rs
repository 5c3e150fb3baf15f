//! A fix is offered only once it has been tried: it must remove its finding and add no error.

use crate::model::Model;
use crate::{Report, Validator};
use flowgraph::{Diagnostic, Graph, Op};
use std::collections::{HashMap, HashSet};

/// One report's trials stop once they have cost as much as validating so many nodes, but not before
/// `LEAST_TRIALS`.
const TRIAL_NODES: usize = 20_000;
const LEAST_TRIALS: usize = 4;
/// Fixes are tried one by one where that costs no more than this.
const SINGLE_NODES: usize = 5_000;
/// A fix may uncover a fault that it hid; the fix of that one is then part of it.
const FOLLOW_UPS: usize = 5;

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

fn new_errors<'a>(before: &[Diagnostic], after: &'a [Diagnostic]) -> Vec<&'a Diagnostic> {
    let [old, new] = [before, after].map(|all| Tally::of(all.iter().filter(|f| f.is_error())));
    after.iter().filter(|f| f.is_error() && new.count(f) > old.count(f)).collect()
}

fn cost(report: &Report) -> usize {
    report.checked.flows.iter().map(Model::cost).sum::<usize>() + report.diagnostics.len()
}

/// Whether its fix stays inside one value, and leaves edges, ids, kinds and tools alone.
fn is_local(finding: &Diagnostic) -> bool {
    matches!(
        finding.code(),
        "unknown_property" | "unknown_input" | "type_mismatch" | "missing_equals"
    ) || matches!(finding.code(), "cannot_vary" | "maybe_null" | "misread_value" | "wrong_unit")
}

/// The graph after a fix that holds, with its report and the ops that led there.
type Trial = (Graph, Report, Vec<Op>);

pub(crate) struct Trials<'a> {
    validator: &'a Validator,
    nodes_left: usize,
    free_trials: usize,
}

impl<'a> Trials<'a> {
    /// With the budget of so many reports.
    pub(crate) fn new(validator: &'a Validator, reports: usize) -> Self {
        Self { validator, nodes_left: TRIAL_NODES * reports, free_trials: LEAST_TRIALS * reports }
    }

    /// Runs `work` on at most one report's share of the budget.
    pub(crate) fn share<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let (nodes, trials) = (
            self.nodes_left.saturating_sub(TRIAL_NODES),
            self.free_trials.saturating_sub(LEAST_TRIALS),
        );
        (self.nodes_left, self.free_trials) = (self.nodes_left - nodes, self.free_trials - trials);
        let result = work(self);
        (self.nodes_left, self.free_trials) = (self.nodes_left + nodes, self.free_trials + trials);
        result
    }

    fn is_spent(&self) -> bool {
        self.nodes_left == 0 && self.free_trials == 0
    }

    fn run(&mut self, graph: &Graph, ops: &[Op]) -> Option<(Graph, Report)> {
        if self.is_spent() {
            return None;
        }
        self.free_trials = self.free_trials.saturating_sub(1);
        self.nodes_left = self.nodes_left.saturating_sub(ops.len());
        let fixed = flowgraph_ops::Ops::new(self.validator.vocabulary())
            .apply(graph, ops)
            .ok()?
            .into_graph();
        let report = self.validator.find(&fixed);
        self.nodes_left = self.nodes_left.saturating_sub(cost(&report));
        Some((fixed, report))
    }

    pub(crate) fn try_fix(
        &mut self,
        graph: &Graph,
        before: &[Diagnostic],
        mended: &Diagnostic,
        mut ops: Vec<Op>,
    ) -> Option<Trial> {
        let place = key(mended);
        let alike: Vec<_> =
            before.iter().filter(|f| key(f) == place).map(Diagnostic::message).collect();
        for _ in 0..=FOLLOW_UPS {
            let (fixed, report) = self.run(graph, &ops)?;
            let left: Vec<_> = report.diagnostics.iter().filter(|f| key(f) == place).collect();
            let uncovered = match new_errors(before, &report.diagnostics).first() {
                Some(error) => *error,
                None if left.len() < alike.len() => return Some((fixed, report, ops)),
                None => left.into_iter().find(|f| !alike.contains(&f.message()))?,
            };
            if uncovered.fix().is_empty() {
                return None;
            }
            ops.extend_from_slice(uncovered.fix());
        }
        None
    }

    /// The findings, with only the fixes that hold.
    pub(crate) fn vet(&mut self, graph: &Graph, report: &Report) -> Vec<Diagnostic> {
        let findings = &report.diagnostics[..];
        let open: Vec<_> =
            (0..findings.len()).filter(|at| !findings[*at].fix().is_empty()).collect();
        let affordable = SINGLE_NODES / cost(report).max(1);
        let far_reaching = open.iter().filter(|at| !is_local(&findings[**at])).count();
        let (mut groups, mut singles, mut places) =
            (Vec::<Vec<usize>>::new(), Vec::new(), HashMap::new());
        for &at in &open {
            if open.len() <= affordable || far_reaching <= affordable && !is_local(&findings[at]) {
                singles.push(at);
                continue;
            }
            // Two fixes of one place would undo each other.
            let group: &mut usize = places.entry(findings[at].pointer()).or_default();
            groups.resize(groups.len().max(*group + 1), Vec::new());
            groups[*group].push(at);
            *group += 1;
        }
        let mut fixes = vec![Vec::new(); findings.len()];
        groups.reverse();
        while let Some(group) = groups.pop().filter(|_| !self.is_spent()) {
            for at in self.try_group(graph, findings, group, &mut groups, &mut singles) {
                fixes[at] = findings[at].fix().to_vec();
            }
        }
        for at in singles {
            if !self.is_spent() {
                let trial =
                    self.try_fix(graph, findings, &findings[at], findings[at].fix().to_vec());
                fixes[at] = trial.map(|(.., ops)| ops).unwrap_or_default();
            }
        }
        findings.iter().zip(fixes).map(|(finding, fix)| finding.clone().with_fix(fix)).collect()
    }

    /// Gives the members whose fixes hold together, and queues the others in smaller groups or singly.
    fn try_group(
        &mut self,
        graph: &Graph,
        findings: &[Diagnostic],
        mut group: Vec<usize>,
        groups: &mut Vec<Vec<usize>>,
        singles: &mut Vec<usize>,
    ) -> Vec<usize> {
        if group.len() <= 1 {
            singles.append(&mut group);
            return group;
        }
        let ops: Vec<_> = group.iter().flat_map(|at| findings[*at].fix()).cloned().collect();
        let mut suspects = HashSet::new();
        if let Some((_, report)) = self.run(graph, &ops) {
            suspects.extend(
                new_errors(findings, &report.diagnostics).into_iter().map(Diagnostic::pointer),
            );
            if suspects.is_empty() {
                let (before, after) = (Tally::of(findings), Tally::of(&report.diagnostics));
                singles.extend(group.extract_if(.., |at| {
                    after.count(&findings[*at]) >= before.count(&findings[*at])
                }));
                return group;
            }
        }
        let size = group.len();
        singles.extend(group.extract_if(.., |at| suspects.contains(&findings[*at].pointer())));
        if group.len() == size {
            groups.push(group.split_off(size / 2));
        }
        groups.push(group);
        Vec::new()
    }
}
