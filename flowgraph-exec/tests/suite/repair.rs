//! History, forks and recorded cases.

use crate::durable::Bench;
use crate::generate::{World, config, flows};
use crate::support::{graph, start};
use flowgraph::capability::{Answer, Clock, RequestKind, async_trait};
use flowgraph::{Graph, Timestamp, Value, value};
use flowgraph_exec::mock::Case;
use flowgraph_exec::{Engine, NodeStatus, Outcome, ResumeOptions, RunOptions, Status};
use flowgraph_store::MemoryStore;
use futures::FutureExt;
use futures::executor::block_on;
use proptest::prelude::*;
use std::sync::atomic::{AtomicUsize, Ordering};

fn pipeline(amount: &str, text: &str) -> Graph {
    let nodes = format!(
        "{{id: look, kind: tool_call, config: {{tool: look, args: {{n: 1, at: =now, run: =run.id, cc: =item.cc}}}}}},
         {{id: ok, kind: approval, config: {{message: Go}}}},
         {{id: pay, kind: tool_call, config: {{tool: pay, args: {{n: {amount}}}}}}},
         {{id: mail, kind: tool_call, config: {{tool: mail, args: {{text: '{text}'}}}}}}"
    );
    graph(&nodes, "start look ok.approved pay mail")
}

/// A run that has paid, and then failed on a typo.
fn failed() -> Bench {
    let bench = Bench::default();
    let asked = bench.start(&pipeline("2", "{{ item.m }}"), RunOptions::new());
    bench.pass(60);
    assert_eq!(
        (bench.answer(&asked, Answer::approve()).status(), bench.calls().as_str()),
        (Status::Failed, "look1 pay2")
    );
    bench.pass(3600);
    bench
}

/// The preview in words, and the outcome.
pub(crate) fn fork(bench: &Bench, run: &str, graph: &Graph) -> (String, Outcome) {
    let fork = block_on(bench.engine().fork(run, &bench.engine().compile(graph).unwrap())).unwrap();
    let words = |one: &Value| {
        format!("{} {}", one["action"].as_str().unwrap(), one["address"].as_str().unwrap())
    };
    let preview: Vec<_> =
        Value::from_serde(&fork.preview()).unwrap().elements().iter().map(words).collect();
    assert_eq!(bench.calls(), "");
    (preview.join(", "), block_on(fork.start(ResumeOptions::new())))
}

#[test]
fn a_history_has_each_nodes_data_and_calls_nothing() {
    let bench = failed();
    let history = block_on(Engine::new().with_store(bench.store.clone()).history("r")).unwrap();
    let [_, look, ok, pay, mail] = history.steps() else { panic!("{history:?}") };
    assert!(
        look.config()
            .iter()
            .any(|binding| binding.field() == "config.args.cc" && binding.value().is_null())
    );
    assert_eq!((ok.started().as_secs(), ok.ended().unwrap().as_secs()), (0, 60));
    assert_eq!(
        (pay.input()[0]["approved"].as_bool(), pay.attempts()[0].result()),
        (Some(true), Some(Ok(&value!({"n": 2}))))
    );
    assert_eq!((mail.status(), mail.error().unwrap().code()), (NodeStatus::Failed, "null_binding"));
    assert_eq!(bench.calls(), "");
}

#[test]
fn a_fork_reuses_what_is_unchanged_and_asks_about_what_is_new() {
    let bench = failed();
    let (preview, asked) = fork(&bench, "r", &pipeline("2", "{{ item.n }}"));
    assert_eq!(preview, "reuse look.0, reuse ok.0, reuse pay.0, ask mail.0~ask1");
    let mended = bench.answer(&asked, Answer::approve());
    assert_eq!((mended.output(), bench.calls().as_str()), (&[value!({"text": "2"})][..], "mail"));

    // The mail does not depend on the amount here, so it is not sent again behind the new payment.
    let (preview, asked) = fork(&bench, mended.run_id(), &pipeline("3", "2"));
    assert_eq!(
        preview,
        "reuse look.0, reuse ok.0, ask pay.0~ask1, undecided pay.0, undecided mail.0"
    );
    assert_eq!(
        (bench.answer(&asked, Answer::approve()).status(), bench.calls().as_str()),
        (Status::Completed, "pay3")
    );
}

#[test]
fn a_fork_does_not_repeat_a_write_that_may_have_happened() {
    let (bench, flow) =
        (Bench::default(), graph("{id: pay, kind: tool_call, config: {tool: pay}}", "start pay"));
    bench.stuck.lock().unwrap().push("pay");
    assert!(start(&bench.engine(), &flow, RunOptions::new().run_id("r")).now_or_never().is_none());
    assert_eq!(bench.calls(), "pay");
    let (preview, outcome) = fork(&bench, "r", &flow);
    assert_eq!(
        (preview.as_str(), outcome.waiting()[0].kind()),
        ("ask pay.0~unknown1", RequestKind::OutcomeUnknown)
    );
    assert_eq!(bench.calls(), "");
}

#[test]
fn a_recorded_case_passes_and_notices_a_changed_flow() {
    let case = Case::try_from(&block_on(failed().engine().record_case("r")).unwrap()).unwrap();
    block_on(case.check(&Engine::new())).unwrap();
    assert!(block_on(case.with_graph(pipeline("2", "hi")).check(&Engine::new())).is_err());
}

/// The clock of a busy machine: each reading is later than the last, by a step from a given list.
struct Uneven {
    steps: [u8; 8],
    readings: AtomicUsize,
}

impl Uneven {
    fn new(steps: [u8; 8]) -> Self {
        Self { steps, readings: AtomicUsize::new(0) }
    }
}

#[async_trait]
impl Clock for Uneven {
    fn now(&self) -> Timestamp {
        let micros = self.steps.map(|step| 1 + i64::from(step).pow(2));
        let readings = self.readings.fetch_add(1, Ordering::Relaxed);
        let rounds = (readings / micros.len()) as i64 * micros.iter().sum::<i64>();
        Timestamp::from_micros(rounds + micros[..readings % micros.len()].iter().sum::<i64>())
    }

    async fn sleep_until(&self, _: Timestamp) {
        std::future::pending().await
    }
}

#[test]
fn a_recorded_reply_of_a_model_goes_to_its_own_call_whichever_starts_first() {
    let flow = graph("{id: ask, kind: agent, config: {prompt: =item}}", "start ask");
    let engine = World::default().engine().with_store(MemoryStore::new());
    let outcome = block_on(start(&engine, &flow, RunOptions::new().items(["a", "d"]).run_id("r")));
    let recorded = block_on(engine.record_case("r")).unwrap();
    let reversed: Value = recorded["mocks"]["model"]["ask"].elements().iter().rev().collect();
    let mocks =
        flowgraph_exec::mock::Mocks::try_from(&value!({"model": {"ask": reversed}})).unwrap();
    let options = RunOptions::new().items(["a", "d"]);
    let again = block_on(start(&Engine::new().with_mocks(mocks), &flow, options));
    assert!(again.output() == outcome.output() && again.output()[0] != again.output()[1]);
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn a_completed_run_records_as_a_case_and_forks_with_no_new_success(graph in flows(), order in any::<[u8; 8]>()) {
        let world = World::default();
        let engine = world.engine().with_store(MemoryStore::new()).with_clock(Uneven::new(order));
        let outcome = world.drive(&mut start(&engine, &graph, RunOptions::new().items([1, 2, 3]).run_id("r")), &order);
        if outcome.status() == Status::Completed {
            let case = Case::try_from(&block_on(engine.record_case("r")).unwrap()).unwrap();
            prop_assert_eq!(block_on(case.check(&Engine::new())), Ok(()));
            let fork = block_on(engine.fork("r", &engine.compile(&graph).unwrap())).unwrap();
            let again = world.drive(&mut fork.start(ResumeOptions::new().trace(true)), &order);
            // A failed write is tried again only once a person has seen what was written behind its `error` port.
            let has_error_path = graph.edges().any(|edge| edge.source_port() == "error");
            if !has_error_path || again.status() != Status::Waiting {
                prop_assert_eq!(again.output(), outcome.output(), "{:?}", again.waiting());
            }
            // A write that had failed is made anew, and so is each read after it.
            let mut has_written = false;
            for call in again.trace().calls() {
                let is_write = call.request()["tool"] != "look";
                prop_assert!(call.result().unwrap().is_err() || has_written && !is_write);
                has_written |= is_write;
            }
        }
    }
}

#[test]
fn behind_a_changed_call_a_write_that_reads_the_time_and_was_settled_by_a_person_is_reused() {
    let flow = |n: u32| {
        let nodes = format!(
            "{{id: look, kind: tool_call, config: {{tool: look, args: {{n: {n}}}}}}}, {{id: pay, kind: tool_call, config: {{tool: pay, args: {{at: =now}}}}}}"
        );
        graph(&nodes, "start look pay")
    };
    let bench = Bench::default();
    bench.stuck.lock().unwrap().push("pay");
    assert!(
        start(&bench.engine(), &flow(1), RunOptions::new().run_id("r")).now_or_never().is_none()
    );
    bench.answer(&bench.resume("r"), Answer::value("paid"));
    bench.pass(3600);
    assert_eq!(bench.calls(), "look1 pay");
    assert_eq!(
        (fork(&bench, "r", &flow(2)).1.output(), bench.calls().as_str()),
        (&[value!("paid")][..], "look2")
    );
}

#[test]
fn a_write_that_has_failed_has_used_its_approval_up() {
    use flowgraph::capability::Answer;
    use flowgraph_exec::mock::Mocks;
    let mocks = Mocks::try_from(&crate::support::yaml("tools: {send: [{error: down}]}")).unwrap();
    let engine = Engine::new().with_mocks(mocks).with_store(flowgraph_store::MemoryStore::new());
    let post = "{id: post, kind: tool_call, approval: ask, config: {tool: send}}";
    let flow = engine.compile(&crate::support::graph(post, "start post")).unwrap();
    futures::executor::block_on(async {
        let mut run = engine.run(&flow, RunOptions::new().run_id("r")).unwrap();
        let asked = run.outcome().await.waiting()[0].clone();
        run.handle().answer(asked.id(), Answer::approve()).await.unwrap();
        assert_eq!(run.await.error().unwrap().code(), "tool_error");
        let fork = engine.fork("r", &flow).await.unwrap().start(Default::default()).await;
        assert_eq!(fork.waiting(), [asked]);
    });
}
