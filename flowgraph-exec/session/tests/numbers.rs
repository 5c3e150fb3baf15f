//! CI runs this also with serde_json's `arbitrary_precision`, which any crate of a host can turn on.
#![cfg(test)]

use flowgraph::{ApprovalMode, Graph, Limits, Schedule, Timestamp, Value};
use flowgraph_machine::machine::{Command, Input, Setup};
use flowgraph_machine::plan::Flow;
use flowgraph_machine::report::Budget;
use flowgraph_session::journal::{Journal, Marks, Replay, Start};
use flowgraph_session::session::Session;
use flowgraph_validate::Validator;

const NUMBERS: &str = "[19.99,-1e-07,31415926535897932384626,0.31415926535897932384626]";

fn start(numbers: &Value) -> Start {
    let graph: Graph = format!(
        "nodes: [{{id: start, kind: trigger}}, {{id: pay, kind: tool_call, config: {{tool: pay}}}},
           {{id: all, kind: transform, config: {{value: [=trigger, =item, {NUMBERS}]}}}}]
edges: [{{from: start, to: pay}}, {{from: pay, to: all}}]"
    )
    .parse()
    .unwrap();
    let setup = Setup {
        identity: None,
        run_id: "r".into(),
        flow_id: None,
        trigger: 0,
        items: [numbers].into_iter().collect(),
        inputs: Default::default(),
        request: Value::Null,
        context: Default::default(),
        flow_version: None,
        schedule: Schedule::Eager,
        concurrency: usize::MAX,
        floor: ApprovalMode::Auto,
        budget: Budget::new(),
        pins: Default::default(),
        inner_pins: Default::default(),
        origin: None,
    };
    let flow = Flow::compile(&graph, &Validator::new(), &Limits::default()).unwrap();
    Start::new(flow, setup, Timestamp::default())
}

#[test]
fn the_numbers_of_the_input_of_a_result_and_of_the_graph_are_replayed() {
    let numbers: Value = NUMBERS.parse().unwrap();
    let mut session = Session::<()>::new(start(&numbers), Some(Marks::default()), None);
    session.work(usize::MAX);
    let Some(Command::Call(ticket, _)) = session.next_command() else { panic!("no call") };
    session.feed(Timestamp::default(), Input::Finished(ticket, Ok(numbers)));

    let journal = Journal::read(&session.journal_mut().unwrap().take_batch().records).unwrap();
    let replay =
        flowgraph_session::journal::at_once(Replay::run(&journal, |_| {}, &mut |_, _| {})).unwrap();
    let output = replay.machine.end().unwrap().output[0].to_string();
    assert_eq!(output, format!("[{NUMBERS},{NUMBERS},{NUMBERS}]"));
}
