//! What a host says at a start, and the listings.

use crate::support::{call, chain, in_world};
use flowgraph::capability::{Answer, CallContext, Effect, SharedLimit, Tool};
use flowgraph::{Node, Value, value};
use flowgraph_exec::{Budget, Engine, Event, Status};
use flowgraph_host::{Flows, Source, StartOptions};
use flowgraph_store::{MemoryStore, Paging, RunFilter};
use futures::StreamExt;
use futures::executor::block_on;

fn flow(id: &str) -> Source {
    Source::Flow(id.into())
}

fn service(store: &MemoryStore) -> Flows {
    let whoami = |_: Value, call: CallContext| async move {
        Ok(value!([call.scope(), call.started_by(), call.metadata()]))
    };
    let engine = Engine::new().with_tools(Tool::new("whoami", Effect::Read, whoami));
    let flows = Flows::new(engine, store.clone()).with_metadata("the service's");
    flows.scoped(&"north".parse().unwrap()).unwrap()
}

#[test]
fn a_capability_sees_the_context_after_a_restart_a_confirmation_and_in_a_test_run() {
    block_on(async {
        let store = MemoryStore::new();
        let whoami = || Node::new("who", "tool_call").with_config("tool", "whoami");
        let source = Source::Graph(chain([whoami().with_field("approval", "ask_all")]));
        let approve = async |run: &str| {
            let flows = service(&store);
            let open = flows.requests(Some(run)).await.unwrap().remove(0);
            let answer =
                flows.person("bob").answer(run, open.request.id(), Answer::approve()).await;
            answer.unwrap().unwrap().await.unwrap()
        };

        let start = StartOptions::new().run_id("r").metadata(value!({"plan": 2}));
        service(&store).person("ada").run(&source, start).await.unwrap().await.unwrap();
        assert_eq!(approve("r").await.output(), [value!(["north", "ada", {"plan": 2}])]);

        let start = StartOptions::new().run_id("s").started_by("customer 7");
        service(&store).agent("bot").request_run(&source, start).await.unwrap();
        approve("s").await;
        assert_eq!(approve("s").await.output(), [value!(["north", "customer 7", "the service's"])]);

        let plain = Source::Graph(chain([whoami()]));
        let tried = service(&store).agent("bot").test_run(&plain, StartOptions::new()).await;
        assert_eq!(tried.unwrap().output(), [value!(["north", "agent:bot", "the service's"])]);
    });
}

#[test]
fn starts_with_one_key_give_one_run() {
    in_world(async |w| {
        for id in ["a", "b"] {
            w.trusted(id, chain([call("post", "send", id)])).await;
        }
        let start = async |id: &str, run: &str| {
            let options = StartOptions::new().key("order 1").run_id(run);
            w.ada.run(&flow(id), options).await
        };
        // The first is interrupted before it has done anything.
        assert!(!start("a", "first").await.unwrap().is_duplicate());
        for run in ["second", "first"] {
            let again = start("a", run).await.unwrap();
            assert_eq!((again.run_id(), again.is_duplicate()), ("first", true));
            assert_eq!(again.await.unwrap().output(), [value!({"text": "a"})]);
        }
        start("b", "other").await.unwrap().await.unwrap();
        assert_eq!(w.sent(), ["a", "b"]);

        for options in [StartOptions::new(), StartOptions::new().key("order 2")] {
            let error = w.ada.run(&flow("a"), options.run_id("first")).await.unwrap_err();
            assert_eq!(error.code(), "exists");
        }
    });
}

#[test]
fn two_graphs_that_are_not_saved_do_not_share_a_key() {
    in_world(async |w| {
        let mut repeats = Vec::new();
        for text in ["a", "b", "a"] {
            let source = Source::Graph(chain([call("n", "send", text)]));
            let run = w.ada.run(&source, StartOptions::new().key("k")).await.unwrap();
            repeats.push(run.is_duplicate());
            run.await.unwrap();
        }
        assert_eq!(repeats, [false, false, true]);
    });
}

#[test]
fn a_start_takes_a_budget_and_gives_the_events() {
    in_world(async |w| {
        w.trusted("f", chain([call("one", "send", "1"), call("two", "send", "2")])).await;
        let options = StartOptions::new().budget(Budget::new().tool_calls(1)).events(true);
        let mut run = w.ada.run(&flow("f"), options).await.unwrap();
        let events = run.events().unwrap();
        assert_eq!(run.await.unwrap().error().unwrap().code(), "budget_exceeded");
        let started =
            events.filter(|it| std::future::ready(matches!(it, Event::NodeStarted { .. })));
        assert_eq!((started.count().await, w.sent()), (3, vec![value!("1")]));
    });
}

#[test]
fn runs_are_listed_by_version_and_error_and_can_be_deleted() {
    in_world(async |w| {
        let first = w.trusted("f", chain([call("n", "flaky", "no")])).await.version;
        let run = async |id: &str| {
            w.ada.run(&flow("f"), StartOptions::new().run_id(id)).await.unwrap().await.unwrap()
        };
        assert_eq!(run("bad").await.status(), Status::Failed);
        let mended = chain([call("n", "flaky", "ok")]);
        w.ada.update("f", first, mended, Default::default()).await.unwrap();
        run("good").await;

        let ids = async |filter: RunFilter| {
            Vec::from_iter(w.flows.runs(&filter).await.unwrap().into_iter().map(|run| run.id))
        };
        assert_eq!(ids(RunFilter::new().with_error_code("down")).await, ["bad"]);
        assert_eq!(ids(RunFilter::new().with_flow_version(first + 1)).await, ["good"]);
        assert_eq!(w.ada.delete_runs(&["bad"]).await.unwrap(), 1);
        assert_eq!(ids(RunFilter::new()).await, ["good"]);
    });
}

#[test]
fn the_pages_of_requests_have_each_once_and_in_order() {
    in_world(async |w| {
        let source = Source::Graph(chain([call("n", "send", "x")]));
        for _ in 0..3 {
            w.ada.run(&source, StartOptions::new()).await.unwrap().await.unwrap();
            w.flows.agent("bot").request_run(&source, StartOptions::new()).await.unwrap();
        }
        let all = w.flows.requests(None).await.unwrap();
        assert_eq!(all.len(), 6);
        for size in 1..=7 {
            let (mut paging, mut pages) = (Paging::first(size), Vec::new());
            while pages.is_empty() || paging.after.is_some() {
                let page = w.flows.requests_page(None, &paging).await.unwrap();
                paging.after = page.next;
                pages.push(page.items);
            }
            assert_eq!(pages, all.chunks(size).collect::<Vec<_>>(), "{size}");
        }
    });
}

#[test]
fn a_view_with_its_own_engine_keeps_the_limits_of_the_service() {
    block_on(async {
        let closed = Engine::new().with_layer(SharedLimit::concurrency(0));
        let north = Flows::new(closed, MemoryStore::new()).scoped(&"north".parse().unwrap());
        let look = Tool::new("look", Effect::Read, |_: Value, _| async { Ok(1) });
        let north = north.unwrap().with_engine(Engine::new().with_tools(look));
        let source =
            Source::Graph(chain([Node::new("n", "tool_call").with_config("tool", "look")]));
        let run = north.person("ada").run(&source, StartOptions::new()).await.unwrap();
        assert_eq!(run.await.unwrap().error().unwrap().code(), "call_limit");
    });
}
