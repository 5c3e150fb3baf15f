//! Completions on their way through layers.

use super::stepped::Workflow;
use super::{Farm, KEY, begin, done, job};
use crate::support::start;
use flowgraph::capability::{CallContext, Layer, Next, OutgoingCall, SharedLimit, async_trait};
use flowgraph::{Failure, Value, object, value};
use flowgraph_exec::CompletionStatus::{AlreadyCompleted, NotAwaited, Taken};
use flowgraph_exec::{Engine, ResumeOptions, RunOptions};
use flowgraph_store::{MemoryStore, RunStore};
use futures::executor::block_on;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

const CARD: &str = "four-two-four-two";

/// It knows nothing of completions.
struct HideCards;

#[async_trait]
impl Layer for HideCards {
    async fn call(
        &self,
        call: OutgoingCall,
        context: &CallContext,
        next: Next<'_>,
    ) -> Result<Value, Failure> {
        match next.run(call, context).await {
            Ok(reply) => Ok(reply.to_string().replace(CARD, "hidden").parse().unwrap()),
            Err(failure) => {
                Err(failure.clone().with_message(failure.message().replace(CARD, "hidden")))
            }
        }
    }
}

/// Notes what it is told of each pass, and can turn calls away.
#[derive(Default)]
struct Gate {
    seen: Mutex<Vec<(bool, Value)>>,
    is_closed: AtomicBool,
}

#[async_trait]
impl Layer for Gate {
    async fn call(
        &self,
        call: OutgoingCall,
        context: &CallContext,
        next: Next<'_>,
    ) -> Result<Value, Failure> {
        if self.is_closed.load(Ordering::Relaxed) {
            return Err(Failure::new("closed", "not now"));
        }
        let told = value!([
            call.request(),
            context.idempotency_key(),
            context.node(),
            context.flow(),
            context.metadata(),
            context.attempt(),
            context.is_read(),
            context.is_repeatable(),
        ]);
        self.seen.lock().unwrap().push((call.is_completion(), told));
        next.run(call, context).await
    }
}

fn card() -> Result<Value, Failure> {
    Ok(value!({"card": CARD}))
}

fn hidden() -> [Value; 1] {
    [value!({"card": "hidden"})]
}

fn has_card(records: &[Vec<u8>]) -> bool {
    String::from_utf8_lossy(&records.concat()).contains(CARD)
}

fn store_has_card(store: &MemoryStore) -> bool {
    let request = block_on(store.request("r", "job.0~unknown1")).unwrap();
    format!("{request:?}").contains(CARD) || has_card(&block_on(store.load("r")).unwrap().1)
}

#[test]
fn a_layer_redacts_a_completion_before_anything_keeps_it() {
    for case in 0..8 {
        let [is_stored, is_early, by_handle] = [1, 2, 4].map(|bit| case & bit != 0);
        let (farm, store) = (Farm::default(), MemoryStore::new());
        let mut engine = farm.engine().with_layer(HideCards);
        if is_stored {
            engine = engine.with_store(store.clone());
        }
        let mut run = begin(&engine, &job("render", ""));
        if is_early {
            farm.drive_into_call(&mut run, 1);
        } else {
            block_on(run.outcome());
        }
        let handle = run.handle();
        let complete = |key| match is_stored && !by_handle {
            true => block_on(engine.complete(key, card())).unwrap().status(),
            false => block_on(handle.complete(key, card())).unwrap().status(),
        };
        assert_eq!([KEY, KEY, "r:job.1"].map(complete), [Taken, AlreadyCompleted, NotAwaited]);
        farm.hold(false);
        if is_stored && !is_early && !by_handle {
            drop(run);
            run = block_on(engine.resume("r", ResumeOptions::new())).unwrap();
        }
        assert_eq!(block_on(run).output(), hidden(), "case {case}");
        assert!(!(is_stored && store_has_card(&store)), "case {case}");
        assert_eq!((complete(KEY), farm.keys().len()), (AlreadyCompleted, 1));
    }
}

#[test]
fn a_layer_redacts_a_failure_and_what_settles_a_write_in_doubt() {
    let (farm, store) = (Farm::default(), MemoryStore::new());
    let engine = farm.engine().with_layer(HideCards).with_store(store.clone());
    farm.drive_into_call(&mut begin(&engine, &job("render", "")), 1);
    let resume = || block_on(block_on(engine.resume("r", ResumeOptions::new())).unwrap());
    assert_eq!(resume().waiting().len(), 1);
    assert!(block_on(engine.complete(KEY, Err(Failure::new("refused", CARD)))).unwrap().is_taken());
    assert_eq!(resume().error().unwrap().message(), "hidden");
    assert!(!store_has_card(&store));
}

#[test]
fn a_layer_is_told_the_same_of_a_call_and_of_its_completion_and_cannot_lose_it() {
    for is_stored in [true, false] {
        let (farm, gate) = (Farm::default(), Arc::new(Gate::default()));
        let mut engine = farm.engine().with_layer(gate.clone());
        if is_stored {
            engine = engine.with_store(MemoryStore::new());
        }
        let options = RunOptions::new().run_id("r").flow_id("f").metadata(value!({"user": 7}));
        let mut run = start(&engine, &job("look", ""), options);
        block_on(run.outcome());
        let handle = run.handle();
        gate.is_closed.store(true, Ordering::Relaxed);
        assert_eq!(
            block_on(handle.complete(KEY, done())).unwrap_err().code(),
            "completion_refused"
        );
        gate.is_closed.store(false, Ordering::Relaxed);
        let statuses = [(); 2].map(|()| block_on(handle.complete(KEY, done())).unwrap().status());
        assert_eq!(statuses, [Taken, AlreadyCompleted]);
        assert_eq!(block_on(run).output(), ["done"]);
        let seen = gate.seen.lock().unwrap();
        assert_eq!(*seen, [(false, seen[0].1.clone()), (true, seen[0].1.clone())]);
    }
}

#[test]
fn a_process_that_lacks_the_layers_is_refused_unless_they_are_only_limits() {
    for is_early in [true, false] {
        for (layer, expected) in [
            (Arc::new(HideCards) as Arc<dyn Layer>, Err("invalid_completion".to_owned())),
            (Arc::new(SharedLimit::concurrency(1)), Ok(Taken)),
        ] {
            let (farm, store) = (Farm::default(), MemoryStore::new());
            let engine = farm.engine().with_layer(layer).with_store(store.clone());
            let mut run = begin(&engine, &job("render", ""));
            if is_early {
                farm.drive_into_call(&mut run, 1);
            } else {
                block_on(run.outcome());
            }
            let bare = Engine::new().with_clock(farm.clone()).with_store(store);
            let completed = block_on(bare.complete(KEY, card()));
            assert_eq!(completed.map(|it| it.status()).map_err(|it| it.code().into()), expected);
        }
    }
}

#[test]
fn an_executor_is_sent_only_what_the_layers_give() {
    for is_early in [true, false] {
        let workflow = Workflow::of(&job("render", ""));
        let (engine, task) = (workflow.engine().with_layer(HideCards), workflow.next_call());
        let complete = |key| block_on(engine.complete(key, card())).unwrap().status();
        if is_early {
            assert_eq!(complete(KEY), Taken);
            workflow.perform(&task);
        } else {
            workflow.perform(&task);
            assert_eq!(complete(KEY), Taken);
        }
        assert_eq!(workflow.advance().output(), hidden());
        assert_eq!([KEY, "r:job.1"].map(complete), [AlreadyCompleted, NotAwaited]);
        assert!(!workflow.with(|stepper| has_card(stepper.records())));

        let unseen = object! {"result" => CARD}.into();
        assert!(engine.completion_check().check(&unseen).is_err());
        assert!(workflow.engine().completion_check().check(&unseen).is_ok());
    }
}

#[test]
fn a_completion_of_an_open_wait_passes_the_layers_with_no_replay() {
    let (farm, store) = (Farm::default(), MemoryStore::new());
    let layered = |engine: Engine| engine.with_layer(HideCards).with_store(store.clone());
    let one = flowgraph::JqFunction::rust("one", |_: &Value, []: &[Value; 0]| Ok(1.into()));
    let engine = layered(farm.engine().with_function(one).unwrap());
    let node = "{id: job, kind: tool_call, config: {tool: render, args: {n: =one}}}";
    block_on(begin(&engine, &crate::support::graph(node, "start job")));
    // It lacks the function, and so could not replay the run.
    let other = layered(Engine::new().with_clock(farm));
    assert!(block_on(other.complete(KEY, card())).unwrap().is_taken());
    assert!(!store_has_card(&store));
}

#[test]
fn a_process_that_lacks_the_layers_is_still_refused_after_a_resume() {
    let (farm, store) = (Farm::default(), MemoryStore::new());
    let layered = || farm.engine().with_layer(HideCards).with_store(store.clone());
    block_on(begin(&layered(), &job("render", "")));
    block_on(block_on(layered().resume("r", ResumeOptions::new().trace(true))).unwrap());
    let bare = Engine::new().with_clock(farm.clone()).with_store(store.clone());
    assert_eq!(block_on(bare.complete(KEY, card())).unwrap_err().code(), "invalid_completion");
    assert!(!store_has_card(&store));
}
