//! Dry runs: a trial for each trigger, and one more for each choice of each node that a trial reaches.
//! Then these are repeated with the other values that the schemas allow.

mod certainty;
mod comparison;
mod explorer;
mod facts;
mod judge;
mod report;
mod routes;
mod schemas;
mod tokens;
mod trial;
mod variation;
mod varied;

pub use report::{Coverage, DryRun, Reach, Remark, Write};

use crate::engine::Engine;
use crate::options::RunOptions;
use crate::script::{Mocks, Player};
use explorer::{Choice, Choices, Explorer};
use facts::{Grade, PlanFacts};
use flowgraph::node::{ItemFlow, Role};
use flowgraph::{Timestamp, Value};
use flowgraph_machine::machine::Attempt;
use flowgraph_machine::plan::{Flow, NodeRef, StartError};
use report::Findings;
use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};
use trial::Start;
use varied::Varied;

const TRIALS: usize = 500;
/// Units of the machine's work, about one a node and pass, over all trials.
const WORK: usize = 1_000_000;
const TIME: Duration = Duration::from_secs(10);

impl Engine {
    /// Tries a flow on values made from its schemas, and forces each branch, approval outcome and
    /// error route in turn. Then it tries the nulls, absent keys, empty lists and options that the
    /// schemas allow. Nothing is called or stored.
    ///
    /// Of the options it takes the items, the inputs and the trigger; what they do not give is made
    /// up. The engine's mocks, if it has any, give replies and pins.
    pub fn dry_run(&self, flow: &Flow, options: RunOptions) -> Result<DryRun, StartError> {
        self.validate_mocks(flow)?;
        let own = self.mocks().cloned().unwrap_or_default();
        let mocks = Mocks { agreeable: true, ..own };
        let starts = trial::starts(flow, self.scope(), options, &mocks)?;
        let mut trials = Trials {
            flow,
            began: Instant::now(),
            facts: Arc::new(facts::of(flow.tables(), &self.validator())),
            now: mocks.now.unwrap_or_else(|| self.now()),
            mocks,
            work: WORK,
            findings: Findings::default(),
        };
        let mut variations = varied::Queue::default();
        let is_whole =
            trials.take_routes(&starts, &mut variations) && trials.take_variations(variations);
        let is_spent = trials.work == 0 || trials.began.elapsed() > TIME;
        Ok(trials.findings.finish(flow.tables(), is_spent || !is_whole))
    }
}

struct Trials<'a> {
    flow: &'a Flow,
    facts: Arc<Vec<PlanFacts>>,
    mocks: Mocks,
    now: Timestamp,
    began: Instant,
    /// How much is left.
    work: usize,
    findings: Findings,
}

impl Trials<'_> {
    /// Tells whether it has made all trials.
    fn take_routes<'s>(&mut self, starts: &'s [Start], variations: &mut varied::Queue<'s>) -> bool {
        let mut queue: VecDeque<_> = starts.iter().map(|start| (start, Choices::new())).collect();
        let mut tried = BTreeSet::new();
        while let Some((start, choices)) = queue.pop_front() {
            let Some((seen, writes)) = self.run(start, &choices, None) else { return false };
            for next in next_choices(self.flow, &seen).filter(|next| tried.insert(*next)) {
                queue.push_back((start, choices.clone().into_iter().chain([next]).collect()));
            }
            variations.follow(self.flow.tables(), &self.facts, (start, &choices), &seen);
            self.findings.add(self.flow.tables(), &choices, seen, writes);
        }
        true
    }

    /// Tells whether it has made all trials.
    fn take_variations(&mut self, queue: varied::Queue<'_>) -> bool {
        let sighted = Arc::new(self.findings.sighted());
        for (start, choices, variation) in queue.due {
            let varied = Varied::new(variation, sighted.clone());
            let Some((seen, _)) = self.run(start, &choices, Some(varied)) else { return false };
            if let Some(varied) = seen.varied {
                self.findings.add_risks(self.flow.tables(), &choices, varied);
            }
        }
        true
    }

    /// `None` if a bound allows no more trials.
    fn run(
        &mut self,
        start: &Start,
        choices: &Choices,
        varied: Option<Varied>,
    ) -> Option<(Explorer, Vec<Attempt>)> {
        let began = self.began;
        let is_overdue = move || began.elapsed() > TIME;
        if self.findings.trials == TRIALS || self.work == 0 || is_overdue() {
            return None;
        }
        self.findings.trials += 1;
        let explorer = Explorer {
            facts: self.facts.clone(),
            choices: choices.clone(),
            varied,
            entries: [(0, start.grades)].into(),
            is_overdue: Some(Arc::new(is_overdue)),
            ..Explorer::default()
        };
        let player = Player::new(self.mocks.clone());
        Some(trial::run(self.flow, start, explorer, player, self.now, &mut self.work))
    }
}

fn next_choices<'a>(flow: &'a Flow, seen: &'a Explorer) -> impl Iterator<Item = (NodeRef, Choice)> {
    let failed = seen.sightings.iter().filter(|it| it.field.is_empty() && it.grade != Grade::Given);
    let failed: BTreeSet<_> = failed.map(|sighting| sighting.site).collect();
    seen.reached.iter().flat_map(move |&site| {
        let node = flow.tables().node(site);
        let facts = &seen.facts[site.plan].nodes[site.node];
        // Made-up values find no partner in a join, and may be filtered out of a list.
        let may_lose_items = match seen.grade(site) {
            Grade::Given => false,
            Grade::Typed => node.info.has_sides(),
            _ => node.info.has_sides() || (node.info.item_flow)(&Value::Null) == ItemFlow::Split,
        };
        let emptied = may_lose_items && !seen.routes.contains(&(site.plan, node.id.clone(), 0));
        let is_endless =
            node.info.role == Role::Repeat && facts.impossible.contains(&Choice::Pass(None));
        let stuck = (emptied || failed.contains(&site)) && node.steady.is_some() && !is_endless;
        let all = facts::choices(node, facts).into_iter().chain(stuck.then_some(Choice::StandIn));
        all.map(move |choice| (site, choice))
    })
}
