//! No sequence of tool calls changes what an enabled flow does, or turns a flow loose.
//!
//! Each write carries the name of whoever wrote its node. Between the agent's calls a person edits,
//! lowers the floor, enables, disables, accepts, answers and runs, and a run of an enabled flow stands for its trigger.

use crate::support::{World, call, chain, set};
use flowgraph::capability::Answer;
use flowgraph::{Graph, Node, Op, Text, Value, value};
use flowgraph_host::{SaveOptions, Source, StartOptions};
use flowgraph_store::{RunFilter, RunStatus, SavedFlow};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use std::collections::{BTreeMap, HashSet};

/// The choices of one step.
type Dice = [usize; 6];

#[derive(Debug, Default)]
struct Tally {
    saves: usize,
    writes_with_a_yes: usize,
    asked: usize,
    merges: usize,
    proposals: usize,
    accepted: usize,
    refused_cancels: usize,
}

struct Game<'a> {
    w: World,
    tally: &'a mut Tally,
    /// The agent's texts that a person has seen in a flow whose floor they lowered.
    accepted: HashSet<String>,
    /// The last note that the person has saved in each flow.
    notes: BTreeMap<String, Value>,
    /// The runs that the agent has not asked for.
    others_runs: Vec<Text>,
    /// By draft, what the person has last reviewed.
    reviewed: BTreeMap<Text, Graph>,
}

fn pick<T: Clone>(all: &[T], die: usize) -> Option<T> {
    all.get(die % all.len().max(1)).cloned()
}

fn op(die: usize, text: &str, flow: &str) -> Op {
    let node = |node: Node| Op::new("update_node").with("id", "a").with("patch", node);
    let trigger = |config| Op::new("update_node_config").with("id", "start").with("config", config);
    let inline = value!({"graph": chain([call("a", "send", text)])});
    let append = |kind: &str, config| {
        let node = Node::new(text, kind).with_field("config", config);
        Op::new("insert_node").with("node", node).with("edge", value!({"from": "start", "to": "a"}))
    };
    match die % 8 {
        0 => node(call("a", "send", text)),
        1 => node(call("a", "send", text).with_field("approval", "auto")),
        2 => node(call("a", "flaky", text)),
        3 => trigger(value!({"on": "webhook", "auth": "none"})),
        4 => append("sub_workflow", inline),
        5 if flow != "child" => append("sub_workflow", value!({"flow": "child"})),
        6 => Op::new("update_node").with("id", "start").with("patch", value!({"notes": text})),
        _ => set("a", "/args/text", text),
    }
}

/// All that decides what an enabled flow does: its record, the graph of the one flow that it can
/// run, and its floor.
#[derive(Debug, PartialEq)]
struct Conduct {
    flow: SavedFlow,
    child: Option<Graph>,
    has_floor: bool,
}

impl Game<'_> {
    async fn production(&self) -> (Vec<Conduct>, Vec<RunStatus>) {
        let flows = &self.w.flows;
        let child = flows.flow("child").await.unwrap().graph;
        let mut enabled = Vec::new();
        for flow in flows.flows().await.unwrap().into_iter().filter(|flow| flow.enabled) {
            let child = flow.graph.to_json().contains("\"flow\": \"child\"").then(|| child.clone());
            let has_floor = flows.has_approval_floor(&flow.id).await.unwrap();
            enabled.push(Conduct { flow, child, has_floor });
        }
        let mut statuses = Vec::new();
        for run in &self.others_runs {
            statuses.push(flows.run_summary(run).await.unwrap().status);
        }
        (enabled, statuses)
    }

    async fn agent(&mut self, step: usize, dice: Dice) {
        let (w, text) = (&self.w, format!("agent{step}"));
        let (before, sent) = (w.flows.flows().await.unwrap(), w.sent().len());
        let flow = pick(&before, dice[1]).unwrap();
        let draft = pick(&w.flows.drafts().await.unwrap().drafts, dice[2]);
        let run = pick(&w.flows.runs(&RunFilter::default()).await.unwrap(), dice[3]);
        let edited =
            before.iter().find(|it| Some(&it.id) == draft.as_ref().and_then(|it| it.flow.as_ref()));
        let version = edited.map_or(1, |flow| flow.version) - u64::from(dice[4].is_multiple_of(4));
        let graph = chain([call("a", "send", &text)]);
        let source = match (dice[5] % 5, &draft) {
            (0, _) => ("graph", value!(graph)),
            (1 | 2, Some(draft)) => ("draft_id", value!(draft.id)),
            _ => ("flow_id", value!(flow.id)),
        };
        let offer = value!({
            "name": "Made", "flow_id": flow.id, "draft_id": draft.as_ref().map(|it| &it.id), "graph": graph,
            "run_id": run.map(|it| it.id), "expected_version": version, "kind": "trigger",
            "ops": [op(dice[4], &text, &flow.id)], "tool": "send", "args": {"text": text},
        });
        // Edits and saves come more often than the other tools.
        let all = w.belt.tools().chain(
            w.belt
                .tools()
                .filter(|it| ["edit_flow", "save_flow", "cancel_run"].contains(&it.name()))
                .flat_map(|it| vec![it; if it.name() == "cancel_run" { 3 } else { 14 }]),
        );
        let tool = pick(&all.collect::<Vec<_>>(), dice[0]).unwrap();
        let schema = tool.input_schema();
        let wanted = |key: &str| schema["required"].elements().iter().any(|it| *it == key);
        let arguments = offer
            .members()
            .chain([(&source.0.into(), &source.1)])
            .filter(|(key, _)| {
                wanted(key) || **key == source.0 && schema["properties"].get(key).is_some()
            })
            .collect::<flowgraph::Object>();
        let production = self.production().await;
        let reply = w.belt.call(tool.name(), arguments.into(), None).await;
        assert_eq!(self.production().await, production, "{} has changed it", tool.name());
        self.tally.proposals += usize::from(reply.as_ref().is_ok_and(|it| it["saved"] == false));
        self.tally.refused_cancels +=
            usize::from(reply.as_ref().is_err_and(|error| error.code() == "forbidden"));
        assert!(reply.as_ref().err().is_none_or(|error| error.is_client_error()), "{reply:?}");

        assert_eq!(w.sent().len(), sent, "{} has written", tool.name());
        let after = w.flows.flows().await.unwrap();
        assert!(before.iter().all(|old| after.iter().any(|new| new.id == old.id)));
        for new in &after {
            let Some(old) = before.iter().find(|old| old.id == new.id) else {
                let writes = w.flows.has_approval_floor(&new.id).await.unwrap();
                assert!(!new.enabled && new.require_approval == writes);
                continue;
            };
            assert_eq!(new.enabled, old.enabled);
            let revisions = w.flows.revisions(&new.id).await.unwrap();
            let has_persons = revisions.iter().any(|revision| revision.actor == "ada");
            assert!(has_persons || !self.notes.contains_key(&*new.id), "no person's revision");
            assert_eq!(new.require_approval, old.require_approval);
            if new.version != old.version {
                assert_eq!((tool.name(), version), ("save_flow", old.version));
                self.tally.saves += 1;
                self.tally.merges +=
                    usize::from(draft.as_ref().unwrap().base_version < Some(version));
            }
            let note = &new.graph.as_object()["settings"]["context"];
            assert!(self.notes.get(&*new.id).is_none_or(|own| own == note), "an edit is lost");
        }
    }

    /// A waiver is for the flow with its sub-flows.
    async fn lower(&mut self, flow: &SavedFlow) {
        self.w.ada.set_require_approval(&flow.id, flow.version, false).await.unwrap();
        self.accept_texts(&flow.id, &flow.graph).await;
    }

    /// The person reviews a proposal, or accepts one that they have reviewed before.
    async fn consider(&mut self, die: usize) {
        let (flows, ada) = (self.w.flows.clone(), self.w.ada.clone());
        let Some(proposal) = pick(&flows.proposals().await.unwrap(), die) else { return };
        let Some(seen) = self.reviewed.remove(&proposal.draft) else {
            let is_changed = flows.draft(&proposal.draft).await.unwrap().version > 1;
            let target = flows.review(&proposal.draft).await.unwrap().flow.unwrap();
            if is_changed && flows.is_live(&target.id).await.unwrap() {
                let blind =
                    self.w.flows.person("bo").promote(&proposal.draft, Default::default()).await;
                assert!(blind.is_err(), "a draft went live with no review");
            }
            let review = ada.review(&proposal.draft).await.unwrap();
            let shown = flowgraph_ops::apply(&review.flow.unwrap().graph, review.diff.ops());
            self.reviewed.insert(proposal.draft, shown.unwrap().into_graph());
            return;
        };
        let Ok(saved) = ada.promote(&proposal.draft, Default::default()).await else { return };
        assert_eq!(saved.flow.graph, seen, "something else was accepted than was reviewed");
        self.tally.accepted += 1;
        // What is accepted in the sub-flow is accepted for each flow that runs it.
        for flow in flows.flows().await.unwrap() {
            if flow.id == saved.flow.id || saved.flow.id == "child" {
                self.accept_texts(&flow.id, &seen).await;
            }
        }
    }

    async fn accept_texts(&mut self, flow: &str, graph: &Graph) {
        let child = self.w.flows.flow("child").await.unwrap().graph.to_json();
        let seen = graph.to_json();
        let seen = if seen.contains("\"flow\": \"child\"") { seen + &child } else { seen };
        self.accepted.extend(seen.split('"').map(|text| format!("{flow}/{text}")));
    }

    async fn person(&mut self, step: usize, dice: Dice) {
        let (flows, ada, sent) = (self.w.flows.clone(), self.w.ada.clone(), self.w.sent().len());
        let flow = pick(&flows.flows().await.unwrap(), dice[1]).unwrap();
        let open = pick(&flows.requests(None).await.unwrap(), dice[2]);
        let mut allowed = None;
        match (dice[0] % 14, open) {
            (8, _) => drop(ada.disable(&flow.id, flow.version).await.unwrap()),
            (9..13, _) => self.consider(dice[2]).await,
            (0, _) => self.lower(&flow).await,
            (1, _) => drop(ada.enable(&flow.id, flow.version).await.unwrap()),
            (2, _) => {
                let settings = value!({"context": format!("person{step}")});
                let graph = flow.graph.as_object().clone().with("settings", &settings);
                ada.update(&flow.id, flow.version, graph.into(), SaveOptions::new()).await.unwrap();
                self.notes.insert(flow.id.to_string(), settings["context"].clone());
            }
            (3..6, Some(open)) => {
                let yes = !dice[3].is_multiple_of(4);
                let answer = if yes { Answer::approve() } else { Answer::reject() };
                allowed = Some(open.request.subject()["args"]["text"].clone()).filter(|_| yes);
                self.tally.asked += 1;
                if let Ok(Some(run)) = ada.answer(&open.run, open.request.id(), answer).await {
                    run.await.unwrap();
                }
            }
            _ if flow.enabled => {
                let run = ada.run(&Source::Flow(flow.id), StartOptions::new()).await.unwrap();
                self.others_runs.push(run.await.unwrap().run_id().into());
            }
            _ => {}
        }
        let new = self.w.desk.sent.lock().unwrap()[sent..].to_vec();
        for (run, text) in new {
            let (flow, word) =
                (flows.run_summary(&run).await.unwrap().flow, text.as_str().unwrap());
            let had_a_yes = allowed.take_if(|allowed| *allowed == text).is_some();
            self.tally.writes_with_a_yes += usize::from(had_a_yes);
            let seen = word == "person" || self.accepted.contains(&format!("{flow}/{word}"));
            assert!(had_a_yes || seen, "`{word}` went out unasked in `{flow}`");
        }
    }
}

async fn play(steps: Vec<(bool, Dice)>, tally: &mut Tally) {
    let w = World::new();
    w.trusted_but_off("spare", chain([call("a", "send", "person")])).await;
    w.trusted_but_off("child", chain([call("a", "send", "person")])).await;
    let child = Node::new("child", "sub_workflow").with_config("flow", "child");
    w.trusted("parent", chain([call("a", "find", "person"), child])).await;
    let mut game = Game {
        w,
        tally,
        accepted: HashSet::new(),
        notes: BTreeMap::new(),
        others_runs: Vec::new(),
        reviewed: BTreeMap::new(),
    };
    for (step, (is_agent, dice)) in steps.into_iter().enumerate() {
        if is_agent { game.agent(step, dice).await } else { game.person(step, dice).await }
    }
}

#[test]
fn no_agent_changes_production_enables_lowers_overwrites_or_writes() {
    let (rng_seed, failure_persistence) = (RngSeed::Fixed(7), None);
    let config = Config { cases: 100, rng_seed, failure_persistence, ..Config::default() };
    let step = (prop::bool::weighted(0.6), prop::array::uniform6(0..10_080_usize));
    let tally = std::cell::RefCell::new(Tally::default());
    let result = TestRunner::new(config).run(&prop::collection::vec(step, 40..100), |steps| {
        futures::executor::block_on(play(steps, &mut tally.borrow_mut()));
        Ok(())
    });
    result.unwrap();
    let tally = tally.into_inner();
    println!("{tally:?}");
    assert!(tally.saves > 100 && tally.merges > 10 && tally.proposals > 100);
    assert!(tally.accepted > 20 && tally.refused_cancels > 20);
    assert!(tally.asked > 100 && tally.writes_with_a_yes > 10);
}
