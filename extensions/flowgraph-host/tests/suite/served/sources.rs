use super::{Site, at_site};
use flowgraph::capability::async_trait;
use flowgraph::trigger::{
    Feed, Refused, RegisterError, SourceMessage, TriggerRegistry, TriggerSource,
};
use flowgraph::{Failure, Graph, Scope, Value, value};
use flowgraph_exec::Engine;
use flowgraph_host::{Belt, Delivery, DeployOptions, Flows, Level, SaveOptions, Source};
use flowgraph_store::RunFilter;
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use futures::channel::oneshot;
use futures::future::join_all;
use futures::{FutureExt, StreamExt};
use futures_timer::Delay;
use std::sync::Arc;
use std::time::Duration;

/// One start of a source.
struct Started {
    feed: Arc<dyn Feed>,
    /// Makes it fail, or with `None` panic. It is cancelled when the source is gone.
    end: oneshot::Sender<Option<Failure>>,
}

/// Hands each of its feeds to the test.
struct Remote(UnboundedSender<Started>);

#[async_trait]
impl TriggerSource for Remote {
    fn options_schema(&self) -> Value {
        value!({"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}})
    }

    async fn run(&self, feed: Arc<dyn Feed>) -> Result<(), Failure> {
        let (end, ended) = oneshot::channel();
        self.0.unbounded_send(Started { feed: feed.clone(), end }).ok();
        let stopped = async {
            feed.stopped().await;
            if feed.options()["name"] == "deaf" {
                std::future::pending::<()>().await;
            }
        };
        futures::select_biased! {
            () = stopped.fuse() => Ok(()),
            failure = ended.fuse() => Err(failure.unwrap().expect("a secret")),
        }
    }
}

fn with_remote(flows: Flows) -> (Flows, UnboundedReceiver<Started>) {
    let (sender, starts) = unbounded();
    (flows.with_source("queue", Remote(sender)).unwrap(), starts)
}

/// A process that drives its runs and sources on threads.
fn server(site: &Site) -> (Flows, UnboundedReceiver<Started>) {
    let spawn = |task| drop(std::thread::spawn(|| futures::executor::block_on(task)));
    with_remote(site.flows().with_spawner(spawn))
}

fn flow(trigger: &str) -> Graph {
    format!(
        "{{nodes: [{{id: a, kind: trigger, config: {{on: source, {trigger}}}}},
                   {{id: b, kind: transform, config: {{value: '=[item, run.request]'}}}}],
          edges: [{{from: a, to: b}}]}}"
    )
    .parse()
    .unwrap()
}

async fn deploy(flows: &Flows, name: &str, more: &str) -> u64 {
    let graph = flow(&format!("source: queue, options: {{name: {name}}}, {more}"));
    flows.person("ada").deploy("f", graph, DeployOptions::new()).await.unwrap().version
}

async fn serving(servers: &[&Flows], test: impl Future<Output = ()>) {
    let test = async {
        test.await;
        join_all(servers.iter().map(|flows| flows.suspend())).await;
    };
    futures::join!(join_all(servers.iter().map(|flows| flows.serve())), test);
}

async fn until(holds: impl AsyncFn() -> bool) {
    while !holds().await {
        Delay::new(Duration::from_millis(5)).await;
    }
}

async fn runs(flows: &Flows) -> usize {
    flows.runs(&RunFilter::default()).await.unwrap().len()
}

async fn output(flows: &Flows, run: &str) -> Value {
    until(async || flows.run_summary(run).await.is_ok_and(|it| it.status.has_ended())).await;
    flows.outcome(run).await.unwrap().output()[0].clone()
}

fn message(id: &str, n: impl Into<Value>) -> SourceMessage {
    SourceMessage::new(id, value!({"n": n.into()}))
}

#[test]
fn a_message_is_stored_once_on_two_servers() {
    at_site(async |site| {
        let ((one, mut starts), (other, mut others)) = (server(&site), server(&site));
        deploy(&one, "orders", "").await;
        serving(&[&one, &other], async {
            let both = [starts.next().await.unwrap(), others.next().await.unwrap()];
            let feed = &both[0].feed;
            assert_eq!(*feed.options(), value!({"name": "orders"}));
            assert_eq!((feed.flow(), feed.trigger()), ("f", "a"));
            let sent = message("m1", 1).with_attribute("kind", "new");
            let taken = join_all(both.iter().map(|it| it.feed.deliver(sent.clone()))).await;
            let taken: Vec<_> = taken.into_iter().map(Result::unwrap).collect();
            assert_eq!(runs(&one).await, 1);
            assert_eq!(taken[0].run_id(), taken[1].run_id());
            assert_ne!(taken[0].is_duplicate(), taken[1].is_duplicate());
            let request = value!({"id": "m1", "attributes": {"kind": "new"}});
            assert_eq!(output(&one, taken[0].run_id()).await, value!([{"n": 1}, request]));
            assert!(!feed.deliver(message("m2", 1)).await.unwrap().is_duplicate());
            one.suspend().await;
            other.suspend().await;
            join_all(both.iter().map(|it| it.feed.stopped())).await;
        })
        .await;
        assert!(one.source_statuses().is_empty());
    });
}

#[test]
fn a_message_meets_the_schema_the_key_and_the_control() {
    at_site(async |site| {
        let (flows, mut starts) = server(&site);
        let rules =
            "schema: {properties: {n: {type: number}}}, key: =item.n, control: {debounce: 1m}";
        deploy(&flows, "orders", rules).await;
        serving(&[&flows], async {
            let started = starts.next().await.unwrap();
            let feed = &started.feed;
            for unfit in [message("m0", "one"), message("", 1)] {
                let refused = feed.deliver(unfit).await;
                assert!(matches!(refused, Err(Refused::Unfit(_))), "{refused:?}");
            }
            let first = feed.deliver(message("m1", 1)).await.unwrap();
            assert!(feed.deliver(message("m2", 1)).await.unwrap().is_duplicate());
            assert_eq!(feed.deliver(message("m3", 2)).await.unwrap().run_id(), first.run_id());
            assert_eq!(runs(&flows).await, 0);
            site.pass("1m");
            assert_eq!(output(&flows, first.run_id()).await.elements()[0], value!({"n": 2}));
            let status = flows.source_statuses().remove(0);
            assert_eq!((status.running, status.accepted, status.unfit), (true, 3, 2));
            flows.suspend().await;
            feed.stopped().await;
        })
        .await;
    });
}

#[test]
fn a_message_waits_for_room_and_leaves_some_for_webhooks() {
    at_site(async |site| {
        site.deploy("hook", "on: webhook", &[]).await;
        let (flows, mut starts) = with_remote(site.flows().with_max_runs(4));
        deploy(&flows, "orders", "").await;
        let test = async {
            until(async || !site.tasks.lock().unwrap().is_empty()).await;
            let source = site.tasks.lock().unwrap().remove(0);
            futures::join!(source, async {
                let started = starts.next().await.unwrap();
                for id in ["m1", "m2", "m3"] {
                    started.feed.deliver(message(id, 1)).await.unwrap();
                }
                let mut fourth = started.feed.deliver(message("m4", 1));
                assert!((&mut fourth).now_or_never().is_none());
                assert_eq!(runs(&flows).await, 3);
                assert_eq!(flows.source_statuses()[0].blocked_by, None);
                flows.deliver("hook", &Delivery::default()).await.unwrap();
                site.drive().await;
                fourth.await.unwrap();
                assert_eq!(runs(&flows).await, 5);
                site.drive().await;
                flows.suspend().await;
                started.feed.stopped().await;
            });
        };
        serving(&[&flows], test).await;
    });
}

#[test]
fn a_source_follows_its_flow() {
    at_site(async |site| {
        let (flows, mut starts) = server(&site);
        deploy(&flows, "deaf", "").await;
        serving(&[&flows], async {
            let old = starts.next().await.unwrap();
            let version = deploy(&flows, "new", "").await;
            assert_eq!(old.feed.deliver(message("m1", 1)).await, Err(Refused::Stopped));
            let mut new = starts.next().await.unwrap();
            assert!(old.end.is_canceled());
            assert_eq!(new.feed.options()["name"], "new");
            flows.person("ada").disable("f", version).await.unwrap();
            assert_eq!(new.feed.deliver(message("m1", 1)).await, Err(Refused::Stopped));
            new.end.cancellation().await;
            until(async || flows.source_statuses().is_empty()).await;
        })
        .await;
        assert_eq!(runs(&flows).await, 0);
    });
}

#[test]
fn a_source_that_fails_or_panics_is_started_again() {
    at_site(async |site| {
        // Without a spawner, `serve` itself drives the source.
        let (flows, mut starts) = with_remote(Flows::new(Engine::new(), site.store.clone()));
        deploy(&flows, "orders", "").await;
        serving(&[&flows], async {
            let mut started = starts.next().await.unwrap();
            for (failure, code, count) in
                [(Some(Failure::new("down", "no broker")), "down", 1), (None, "panic", 2)]
            {
                started.end.send(failure).unwrap();
                started.feed.stopped().await;
                started = starts.next().await.unwrap();
                let status = flows.source_statuses().remove(0);
                assert!(!format!("{status:?}").contains("secret"));
                assert_eq!((status.last_failure.unwrap().code(), status.failures), (code, count));
            }
            flows.suspend().await;
            started.feed.stopped().await;
        })
        .await;
    });
}

#[test]
fn a_server_that_lacks_the_source_says_so() {
    at_site(async |site| {
        deploy(&server(&site).0, "orders", "").await;
        let bare = Flows::new(Engine::new(), site.store.clone());
        serving(&[&bare], async {
            until(async || bare.source_statuses().iter().any(|it| it.failures > 0)).await;
            let status = bare.source_statuses().remove(0);
            assert!(!status.running);
            assert_eq!(status.last_failure.unwrap().code(), "unknown_source");
        })
        .await;
    });
}

#[test]
fn each_scope_that_is_served_has_its_own_source_and_runs() {
    at_site(async |site| {
        let (all, mut starts) = server(&site);
        let view = |name: &str| all.scoped(&Scope::new(name).unwrap()).unwrap();
        for name in ["acme", "bolt", "unserved"] {
            deploy(&view(name), name, "").await;
        }
        let flows = all.clone().with_scopes(|view| {
            (view.scope().as_str() != "unserved").then(|| view.with_engine(Engine::new()))
        });
        serving(&[&flows], async {
            let both = [starts.next().await.unwrap(), starts.next().await.unwrap()];
            for Started { feed, .. } in &both {
                let name = feed.scope().as_str();
                assert_eq!(feed.options()["name"], name);
                assert!(!feed.deliver(message("m1", 1)).await.unwrap().is_duplicate());
                assert_eq!(runs(&view(name)).await, 1);
                assert_eq!(view(name).source_statuses()[0].accepted, 1);
            }
            assert!(flows.source_statuses().is_empty());
            assert!(view("unserved").source_statuses().is_empty());
            flows.suspend().await;
            join_all(both.iter().map(|it| it.feed.stopped())).await;
        })
        .await;
        assert_eq!(runs(&flows).await, 0);
    });
}

#[test]
fn the_validator_knows_the_sources() {
    at_site(async |site| {
        let (flows, _starts) = server(&site);
        let finding = async |trigger| {
            let found = flows.validate(&Source::Graph(flow(trigger)), &SaveOptions::new()).await;
            found.unwrap().diagnostics()[0].clone()
        };
        let typo = finding("source: qeueu").await;
        assert_eq!((typo.code(), typo.help()), ("unknown_source", Some("did you mean `queue`?")));
        for trigger in ["source: queue", "source: queue, options: {name: 1}"] {
            let unfit = finding(trigger).await;
            assert_eq!(unfit.code(), "source_options");
            assert!(unfit.message().contains("`name`"), "{unfit}");
        }
        let guide = Belt::new(&flows, "bot", Level::Read).host_guide();
        assert!(guide.contains(r#"`source: queue`, and `options` that fit `{"type":"object""#));
        let error = flows.with_source("queue", Remote(unbounded().0)).unwrap_err();
        assert_eq!(error, RegisterError::DuplicateSource("queue".into()));
    });
}

#[test]
fn the_source_of_a_tenants_own_engine_takes_the_place_of_the_hosts() {
    at_site(async |site| {
        let (all, _hosts_starts) = server(&site);
        deploy(&all.scoped(&Scope::new("acme").unwrap()).unwrap(), "orders", "").await;
        let (sender, mut own_starts) = unbounded();
        let own = TriggerRegistry::new().with_source("queue", Remote(sender)).unwrap();
        let engine = Engine::new().with_triggers(own);
        let flows = all.with_scopes(move |view| Some(view.with_engine(engine.clone())));
        serving(&[&flows], async {
            let started = own_starts.next().await.unwrap();
            assert_eq!(started.feed.scope().as_str(), "acme");
            flows.suspend().await;
            started.feed.stopped().await;
        })
        .await;
    });
}

#[test]
fn what_holds_the_messages_up_is_shown() {
    at_site(async |site| {
        let graph = "nodes:
  - {id: a, kind: trigger, config: {on: source, source: queue, options: {name: orders}}}
  - {id: b, kind: http_request, config: {url: 'https://shop.example/'}}
edges: [{from: a, to: b}]";
        let ada = server(&site).0.person("ada");
        ada.deploy("f", graph.parse().unwrap(), DeployOptions::new()).await.unwrap();
        let (without_http, mut starts) = with_remote(Flows::new(Engine::new(), site.store.clone()));
        serving(&[&without_http], async {
            let started = starts.next().await.unwrap();
            let (delivered, ()) = futures::join!(started.feed.deliver(message("m1", 1)), async {
                until(async || without_http.source_statuses()[0].blocked_by.is_some()).await;
                let status = without_http.source_statuses().remove(0);
                assert_eq!(status.blocked_by.unwrap(), "missing_capability");
                without_http.suspend().await;
            });
            assert_eq!(delivered, Err(Refused::Stopped));
        })
        .await;
    });
}

#[test]
fn under_control_a_source_waits_while_its_part_of_the_backlog_is_full() {
    at_site(async |site| {
        let (flows, mut starts) = server(&site);
        let flows = flows.with_max_waiting(20);
        deploy(&flows, "orders", "control: {key: =item.n, debounce: 1m}").await;
        serving(&[&flows], async {
            let started = starts.next().await.unwrap();
            for n in [1, 2] {
                started.feed.deliver(message(&format!("m{n}"), n)).await.unwrap();
            }
            let mut third = started.feed.deliver(message("m3", 3));
            assert!((&mut third).now_or_never().is_none());
            assert_eq!(flows.source_statuses()[0].accepted, 2);
            site.pass("1m");
            third.await.unwrap();
            assert_ne!(runs(&flows).await, 0);
            flows.suspend().await;
            started.feed.stopped().await;
        })
        .await;
    });
}
