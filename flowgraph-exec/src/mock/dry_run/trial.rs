//! One trial: the machine, with each call answered at once.

use super::explorer::{Choice, Explorer, Grade};
use super::facts::{grade, made_from};
use crate::engine::{setup, trigger_of};
use crate::options::RunOptions;
use crate::script::{Mocks, Player};
use flowgraph::capability::{Answer, CallContext};
use flowgraph::{Array, Schema, Timestamp};
use flowgraph_machine::machine::{Attempt, Command, Input, Machine, OpenRequest, Setup, Ticket};
use flowgraph_machine::plan::{Flow, StartError};
use flowgraph_session::session::{Simulated, Simulator};
use std::collections::{BTreeSet, VecDeque};

const SLICE: usize = 16;

pub(super) struct Start {
    setup: Setup,
    /// Of its items and of its inputs.
    pub(super) grades: (Grade, Grade),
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
        Start { setup: Setup { trigger, items, pins, inner_pins, ..base.clone() }, grades }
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
    let mut machine = Machine::new(flow.clone(), start.setup.clone(), now);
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
                    if let Simulated::After(_, reply) = player.scripted(flow, &attempt, &context) {
                        replies.push_back(Input::Finished(ticket, reply));
                    }
                    writes.extend(attempt.call.is_write().then_some(attempt));
                }
                Command::Ask(ticket, open) => {
                    let explorer = machine.probe_mut::<Explorer>();
                    let verdict = explorer.and_then(|it| it.verdicts.remove(open.request.node()));
                    replies.extend(settlement(ticket, &open, verdict, &mut player));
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

/// How a request ends: as the trial has chosen, or else as the script says.
fn settlement(
    ticket: Ticket,
    open: &OpenRequest,
    verdict: Option<Choice>,
    player: &mut Player,
) -> Option<Input> {
    match verdict {
        Some(Choice::Expire) => Some(Input::Fired(ticket)),
        Some(_) => Some(Input::Answered(ticket, Answer::reject())),
        None => match player.answer(open)? {
            Simulated::After(_, answer) => Some(Input::Answered(ticket, answer)),
            Simulated::Hangs => None,
        },
    }
}
