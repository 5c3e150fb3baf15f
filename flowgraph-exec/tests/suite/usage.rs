//! Usage that is billed once, and text that is streamed.

use crate::durable::Bench;
use crate::support::{graph, start};
use flowgraph::capability::{
    Answer, CallContext, Model, ModelReply, ModelRequest, Usage, async_trait,
};
use flowgraph::{Failure, Graph, Scope};
use flowgraph_exec::{Engine, Event, Outcome, ResumeOptions, Run, RunOptions, UsageRecord};
use futures::executor::block_on;
use futures::{FutureExt, StreamExt};

/// Its first attempt breaks off after so many pieces.
struct Flaky(usize);

#[async_trait]
impl Model for Flaky {
    async fn complete(&self, _: ModelRequest, call: &CallContext) -> Result<ModelReply, Failure> {
        if call.attempt() == 1 {
            (0..self.0).for_each(|_| call.stream_text("He"));
            return Err(Failure::new("cut", "it broke off")
                .retryable(true)
                .with_usage(Usage::new(10, 1)));
        }
        call.stream_text("Hello");
        Ok(ModelReply::new("Hello").with_usage(Usage::new(10, 2)).with_model("local/small"))
    }
}

fn two_agents() -> Graph {
    let agent = |id| {
        format!(
            "{{id: {id}, kind: agent, retry: {{attempts: 2, delay: 0s}}, config: {{prompt: Greet {id}}}}}"
        )
    };
    let nodes = format!(
        "{}, {{id: ok, kind: approval, config: {{message: Go}}}}, {}",
        agent("a"),
        agent("b")
    );
    graph(&nodes, "start a ok, ok.approved b")
}

fn with_usage(mut run: Run) -> (Outcome, Vec<UsageRecord>) {
    let events = run.events();
    let outcome = block_on(run);
    let usage = |event| if let Event::Usage(usage) = event { Some(usage) } else { None };
    (outcome, block_on(events.collect::<Vec<_>>()).into_iter().filter_map(usage).collect())
}

fn resume(engine: &Engine) -> Run {
    block_on(engine.resume("r", ResumeOptions::new().trace(true))).unwrap()
}

#[test]
fn each_usage_is_reported_once_and_keeps_its_id() {
    let bench = Bench::default();
    let engine = bench.engine().with_model(Flaky(1)).scoped(&Scope::new("acme").unwrap()).unwrap();
    let (paused, first) = with_usage(start(&engine, &two_agents(), RunOptions::new().run_id("r")));
    let told: Vec<_> = first.iter().map(|it| (it.node(), it.model(), it.tokens())).collect();
    assert_eq!(
        told,
        [("a", None, Usage::new(10, 1)), ("a", Some("local/small"), Usage::new(10, 2))]
    );
    assert_eq!(paused.usage().added().tokens(), 23);

    let (idle, none) = with_usage(resume(&engine));
    assert_eq!((idle.usage().added().tokens(), none.len()), (0, 0));
    block_on(engine.answer("r", paused.waiting()[0].id(), Answer::approve())).unwrap();
    let (done, second) = with_usage(resume(&engine));
    assert_eq!((done.usage().added().tokens(), done.usage().total().tokens()), (23, 46));
    assert!(with_usage(resume(&engine)).1.is_empty());

    let stored = block_on(engine.usage("r")).unwrap();
    assert_eq!(stored, [first, second].concat());
    let ids: std::collections::HashSet<_> = stored.iter().map(UsageRecord::id).collect();
    assert_eq!(ids.len(), 4);
}

#[test]
fn a_fork_reports_no_usage_that_it_has_reused() {
    let engine = Bench::default().engine().with_model(Flaky(1));
    block_on(start(&engine, &two_agents(), RunOptions::new().run_id("r")));
    let flow = engine.compile(&two_agents()).unwrap();
    let fork = block_on(engine.fork("r", &flow)).unwrap().run_id("f");
    let (_, usage) = with_usage(fork.start(ResumeOptions::new()));
    assert!(usage.is_empty() && block_on(engine.usage("f")).unwrap().is_empty());
    assert_eq!(block_on(engine.usage("r")).unwrap().len(), 2);
}

#[test]
fn streamed_text_names_its_attempt_and_stays_in_its_scope() {
    let engine = Bench::default().engine().with_model(Flaky(1));
    let pieces = engine.watch_pieces("r");
    let mut foreign = engine.scoped(&Scope::new("acme").unwrap()).unwrap().watch_pieces("r");
    block_on(start(&engine, &two_agents(), RunOptions::new().run_id("r")));
    let told = pieces.take(2).map(|event| match event {
        Event::Text { attempt, text, .. } => format!("{attempt} {text}"),
        other => panic!("{other:?}"),
    });
    assert_eq!(block_on(told.collect::<Vec<_>>()), ["1 He", "2 Hello"]);
    assert!(foreign.next().now_or_never().is_none());
}

#[test]
fn the_pieces_of_a_reader_that_falls_behind_end() {
    let engine = Bench::default().engine().with_model(Flaky(10_000));
    let pieces = engine.watch_pieces("r");
    block_on(start(&engine, &two_agents(), RunOptions::new().run_id("r")));
    assert!((4096..4100).contains(&block_on(pieces.count())));
}
