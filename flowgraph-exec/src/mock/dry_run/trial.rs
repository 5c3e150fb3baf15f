//! One trial: the machine, with each call answered at once.

use super::explorer::{Choice, Explorer};
use super::facts::Grade;
use super::schemas::{grade, made_from};
use super::variation::{Source, Variation, reviewers_words};
use crate::engine::{setup, trigger_of};
use crate::options::RunOptions;
use crate::script::{Mocks, Player, sample};
use flowgraph::capability::{Answer, CallContext, CallKind, RequestKind};
use flowgraph::{Array, Object, Schema, Timestamp, Value};
use flowgraph_machine::machine::{Attempt, Command, Input, Machine, OpenRequest, Setup, Ticket};
use flowgraph_machine::plan::{Flow, NodeRef, StartError};
use flowgraph_session::session::{Simulated, Simulator};
use std::collections::{BTreeSet, VecDeque};

const SLICE: usize = 16;

pub(super) struct Start {
    setup: Setup,
    /// Of its items and of its inputs.
    pub(super) grades: (Grade, Grade),
    /// The inputs that were given.
    inputs: Object,
}

impl Start {
    /// Whether the author has given all that the source gives.
    pub(super) fn is_given(&self, source: Source) -> bool {
        match source {
            Source::Inputs => self.grades.1 == Grade::Given,
            _ => source == self.trigger() && self.grades.0 == Grade::Given,
        }
    }

    fn trigger(&self) -> Source {
        Source::Node(NodeRef { plan: 0, node: self.setup.trigger })
    }

    fn setup(&self, variation: Option<&Variation>) -> Setup {
        let mut setup = self.setup.clone();
        match variation {
            Some(variation) if variation.source == Source::Inputs => {
                let mut inputs = Value::from(setup.inputs.clone());
                variation.apply(&mut inputs);
                setup.inputs.extend(inputs.members().chain(self.inputs.iter()));
            }
            Some(variation) if variation.source == self.trigger() => {
                setup.items.update(0, |item| variation.apply(item));
            }
            _ => {}
        }
        setup
    }
}

/// The trigger that the options name, or else each. Only the first gets the options' items.
pub(super) fn starts(
    flow: &Flow,
    scope: &flowgraph::Scope,
    options: RunOptions,
    mocks: &Mocks,
) -> Result<Vec<Start>, StartError> {
    let (plan, first) = (flow.root(), trigger_of(flow.root(), &options)?);
    let (mut made, mut inputs_grade) = (flowgraph::Object::new(), Grade::Given);
    for (name, input) in plan.inputs.iter().filter(|(_, input)| input.default.is_none()) {
        if !options.inputs.contains_key(name) {
            let schema = input.schema.as_ref().map(Schema::as_value);
            made.insert(name, schema.map_or_else(|| "sample".into(), |it| made_from(Some(it))));
            inputs_grade = inputs_grade.max(grade(schema));
        }
    }
    let given = RunOptions {
        inputs: options.inputs.clone(),
        trigger: options.trigger.clone(),
        ..RunOptions::new()
    };
    let base = setup(flow, scope, options.items.clone().unwrap_or_default(), given, &made)?;
    let others =
        plan.triggers.iter().copied().filter(|it| *it != first && options.trigger.is_none());
    let start = |trigger: usize| {
        let node = &plan.nodes[trigger];
        let schema = node.kind.start_schema().map(Schema::as_value);
        let given =
            mocks.pins.get(&node.id).or(options.items.as_ref().filter(|_| trigger == first));
        let items = given.cloned().unwrap_or_else(|| Array::from_iter([made_from(schema)]));
        let (pins, inner_pins) = (mocks.pins.clone(), mocks.pins.clone());
        let grades = (given.map_or_else(|| grade(schema), |_| Grade::Given), inputs_grade);
        let setup = Setup { trigger, items, pins, inner_pins, ..base.clone() };
        Start { setup, grades, inputs: options.inputs.clone() }
    };
    Ok([first].into_iter().chain(others).map(start).collect())
}

/// Gives what was seen, and the writes. It ends early if it uses up the `work`, or holds too much.
pub(super) fn run(
    flow: &Flow,
    start: &Start,
    explorer: Explorer,
    mut player: Player,
    now: Timestamp,
    work: &mut usize,
) -> (Explorer, Vec<Attempt>) {
    let is_overdue = explorer.is_overdue.clone();
    let variation = explorer.varied.as_ref().map(|varied| varied.variation.clone());
    let varied_node = variation.as_ref().and_then(|variation| match variation.source {
        Source::Node(site) => Some((site, variation)),
        Source::Inputs => None,
    });
    let facts = explorer.facts.clone();
    let mut machine = Machine::new(flow.clone(), start.setup(variation.as_ref()), now);
    machine.set_probe(explorer);
    let (mut replies, mut timers, mut writes) = (VecDeque::new(), BTreeSet::new(), Vec::new());
    while *work > 0 && !is_overdue.as_ref().is_some_and(|it| it()) && machine.end().is_none() {
        let nodes_before = machine.nodes_reached();
        let more = machine.work(SLICE);
        // A node with many items takes many slices, and counts as one.
        let used = if more { (machine.nodes_reached() - nodes_before) as usize } else { SLICE };
        *work = if machine.heed_size(None) { 0 } else { work.saturating_sub(used) };
        while let Some(command) = machine.next_command() {
            match command {
                Command::Call(ticket, attempt) => {
                    let context =
                        CallContext::new(&attempt.address).with_origin("dry", "dry", &attempt.node);
                    if let Simulated::After(_, mut reply) =
                        player.scripted(flow, &attempt, &context)
                    {
                        if let (Some((site, variation)), Ok(result)) = (varied_node, &mut reply)
                            && is_of(flow, site, &attempt)
                        {
                            let made = &facts[site.plan].nodes[site.node].stand_in;
                            vary_result(result, made, &attempt, variation);
                        }
                        replies.push_back(Input::Finished(ticket, reply));
                    }
                    writes.extend(attempt.call.is_write().then_some(attempt));
                }
                Command::Ask(ticket, open) => {
                    let explorer = machine.probe_mut::<Explorer>();
                    let verdict = explorer.and_then(|it| it.verdicts.remove(open.request.node()));
                    let is_own = |site| flow.tables().node(site).id == open.request.node();
                    let variation = varied_node.filter(|it| is_own(it.0)).map(|it| it.1);
                    replies.extend(settlement(ticket, &open, verdict, variation, &mut player));
                }
                Command::Timer(ticket, timer) => _ = timers.insert((timer.at, ticket)),
                _ => {}
            }
        }
        if more {
            continue;
        } else if let Some(input) = replies.pop_front() {
            machine.handle(machine.now(), input);
        } else if let Some((at, ticket)) = timers.pop_first() {
            machine.handle(at, Input::Fired(ticket));
        } else {
            break;
        }
    }
    (machine.probe_mut().map(std::mem::take).unwrap_or_default(), writes)
}

fn is_of(flow: &Flow, site: NodeRef, attempt: &Attempt) -> bool {
    let flow = flow.tables();
    flow.node(site).id == attempt.node && flow.plans[site.plan].scope == attempt.scope
}

/// Changes a call's result if it is the one that was `made` up, and not one that the script has.
fn vary_result(result: &mut Value, made: &Value, attempt: &Attempt, variation: &Variation) {
    if attempt.call.kind != CallKind::Model {
        if result == made {
            variation.apply(result);
        }
        return;
    }
    let Some(mut answer) = attempt.call.request.get("output_schema").map(sample) else { return };
    if let Value::Object(reply) = result
        && reply["text"] == answer.to_string().as_str()
    {
        variation.apply(&mut answer);
        reply.insert("text", answer.to_string());
    }
}

/// How a request ends: as the trial has chosen, or else as the script says.
fn settlement(
    ticket: Ticket,
    open: &OpenRequest,
    verdict: Option<Choice>,
    variation: Option<&Variation>,
    player: &mut Player,
) -> Option<Input> {
    let answer = match verdict {
        Some(Choice::Expire) => return Some(Input::Fired(ticket)),
        Some(_) => Answer::reject(),
        None => match player.answer(open)? {
            Simulated::After(_, answer) => answer,
            Simulated::Hangs => return None,
        },
    };
    if open.request.kind() != RequestKind::Approval || !open.has_flows_words {
        return Some(Input::Answered(ticket, answer));
    }
    let mut words = reviewers_words();
    if let Some(variation) = variation {
        variation.apply(&mut words);
    }
    let answer: Object = words.members().chain(answer.as_object().iter()).collect();
    Some(Input::Answered(ticket, answer.into()))
}
