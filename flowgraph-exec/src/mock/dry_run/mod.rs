//! Dry runs: a trial for each trigger, and one more for each choice of each node that a trial reaches.

mod explorer;
mod facts;
mod report;
mod trial;

pub use report::{Coverage, DryRun, Reach, Remark, Write};

use crate::engine::Engine;
use crate::options::RunOptions;
use crate::script::{Mocks, Player};
use explorer::{Choice, Explorer, Grade};
use flowgraph_machine::plan::{Flow, NodeRef, StartError};
use report::Findings;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

const TRIALS: usize = 500;
/// Units of the machine's work, about one a node and pass, over all trials.
const WORK: usize = 1_000_000;
const TIME: Duration = Duration::from_secs(10);

impl Engine {
    /// Tries a flow on values made from its schemas, and forces each branch, approval outcome and
    /// error route in turn. Nothing is called or stored.
    ///
    /// Of the options it takes the items, the inputs and the trigger; what they do not give is made
    /// up. The engine's mocks, if it has any, give replies and pins.
    pub fn dry_run(&self, flow: &Flow, options: RunOptions) -> Result<DryRun, StartError> {
        self.validate_mocks(flow)?;
        let own = self.mocks().cloned().unwrap_or_default();
        let mocks = Mocks { agreeable: true, ..own };
        let (facts, starts) = (
            Arc::new(facts::of(flow.tables())),
            trial::starts(flow, self.scope(), options, &mocks)?,
        );
        let mut queue: VecDeque<_> = starts.iter().map(|start| (start, BTreeMap::new())).collect();
        let (mut findings, mut tried, mut work) = (Findings::default(), BTreeSet::new(), WORK);
        let began = Instant::now();
        let is_overdue = move || began.elapsed() > TIME;
        while findings.trials < TRIALS
            && !is_overdue()
            && work > 0
            && let Some((start, choices)) = queue.pop_front()
        {
            let (facts, entries) = (facts.clone(), [(0, start.grades)].into());
            let explorer = Explorer {
                facts,
                choices: choices.clone(),
                entries,
                is_overdue: Some(Arc::new(is_overdue)),
                ..Explorer::default()
            };
            let (player, now) =
                (Player::new(mocks.clone()), mocks.now.unwrap_or_else(|| self.now()));
            let (seen, writes) = trial::run(flow, start, explorer, player, now, &mut work);
            for (site, choice) in next_choices(flow, &seen).filter(|next| tried.insert(*next)) {
                queue.push_back((
                    start,
                    choices.clone().into_iter().chain([(site, choice)]).collect(),
                ));
            }
            findings.add(flow.tables(), &choices, seen, writes);
        }
        Ok(findings.finish(flow.tables(), work == 0 || is_overdue() || !queue.is_empty()))
    }
}

fn next_choices<'a>(flow: &'a Flow, seen: &'a Explorer) -> impl Iterator<Item = (NodeRef, Choice)> {
    let failed = seen.sightings.iter().filter(|it| it.field.is_empty() && it.grade != Grade::Given);
    let failed: BTreeSet<_> = failed.map(|sighting| sighting.site).collect();
    seen.reached.iter().flat_map(move |&site| {
        let node = flow.tables().node(site);
        let emptied = node.info.has_sides()
            && seen.grades.get(&site).is_some_and(|grade| *grade != Grade::Given)
            && !seen.routes.contains(&(site.plan, node.id.clone(), 0));
        let stuck = (emptied || failed.contains(&site)) && node.steady.is_some();
        let all = facts::choices(node).into_iter().chain(stuck.then_some(Choice::StandIn));
        all.map(move |choice| (site, choice))
    })
}
