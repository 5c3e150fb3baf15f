//! One trial: the machine, with each call answered at once.

use super::facts::{grade, made_from};
use crate::engine::{setup, trigger_of};
use crate::machine::steering::{Choice, Grade, Steering};
use crate::machine::{Attempt, Command, Input, Machine, Setup};
use crate::mock::{Mocks, Player};
use crate::{Flow, RunOptions, StartError};
use flowgraph::capability::CallContext;
use flowgraph::node::Trigger;
use flowgraph::{Array, Schema};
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
    let base = setup(flow, options.items.clone().unwrap_or_default(), given, &made)?;
    let others =
        plan.triggers.iter().copied().filter(|it| *it != first && options.trigger.is_none());
    let start = |trigger: usize| {
        let node = &plan.nodes[trigger];
        let schema =
            node.kind.get::<Trigger>().and_then(|it| it.schema.as_ref()).map(Schema::as_value);
        let given =
            mocks.pins().get(&node.id).or(options.items.as_ref().filter(|_| trigger == first));
        let items = given.cloned().unwrap_or_else(|| Array::from_iter([made_from(schema)]));
        let (pins, inner_pins) = (mocks.pins().clone(), mocks.pins().clone());
        let grades = (given.map_or_else(|| grade(schema), |_| Grade::Given), inputs_grade);
        Start { setup: Setup { trigger, items, pins, inner_pins, ..base.clone() }, grades }
    };
    Ok([first].into_iter().chain(others).map(start).collect())
}

/// Gives what was seen, and the writes. It ends early if it uses up the `work`.
pub(super) fn run(
    flow: &Flow,
    start: &Start,
    steering: Steering,
    mut player: Player,
    work: &mut usize,
) -> (Steering, Vec<Attempt>) {
    let mut machine = Machine::new(flow.clone(), start.setup.clone(), player.now);
    machine.watch();
    *machine.steering() = steering;
    let (mut replies, mut timers, mut writes) = (VecDeque::new(), BTreeSet::new(), Vec::new());
    let is_overdue = machine.steering().is_overdue.clone();
    while *work > 0 && !is_overdue.as_ref().is_some_and(|it| it()) && machine.end().is_none() {
        *work = work.saturating_sub(SLICE);
        let more = machine.work(SLICE);
        while let Some(command) = machine.next_command() {
            match command {
                Command::Call(ticket, attempt) => {
                    let (call, node) = (&attempt.call, &attempt.node);
                    let tool =
                        call.request["tool"].as_str().and_then(|it| flow.0.contracts.get(it));
                    let context =
                        CallContext::new(&attempt.address).with_origin("dry", "dry", node);
                    let reply = player.reply(node, call, tool.map(|it| &it.contract), &context);
                    replies.extend(reply.map(|(_, reply)| Input::Finished(ticket, reply)));
                    writes.extend(call.is_write().then_some(attempt));
                }
                Command::Ask(ticket, open) => {
                    replies.extend(match machine.steering().verdicts.remove(open.request.node()) {
                        Some(Choice::Expire) => Some(Input::Fired(ticket)),
                        Some(_) => {
                            Some(Input::Answered(ticket, flowgraph::capability::Answer::reject()))
                        }
                        None => {
                            player.answer(&open).flatten().map(|it| Input::Answered(ticket, it.1))
                        }
                    })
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
    (std::mem::take(machine.steering()), writes)
}
