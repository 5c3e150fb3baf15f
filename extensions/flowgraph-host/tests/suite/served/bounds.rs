//! What counts against the bounds of a service.

use super::{Site, at_site};
use flowgraph_exec::{Engine, Status};
use flowgraph_host::{Delivery, Flows, FlowsError, Source, StartOptions};
use flowgraph_store::{RunFilter, RunStatus};
use futures::FutureExt;

const HOOK: &str = "on: webhook";
const PAUSE: &str = "kind: wait, config: {for: 5s}";

impl Site {
    /// Lets each run get as far as it can now. It tells how many stay in memory.
    fn poll(&self) -> usize {
        let mut tasks = self.tasks.lock().unwrap();
        for _ in 0..100 {
            tasks.retain_mut(|task| task.now_or_never().is_none());
        }
        tasks.len()
    }
}

async fn deliver(flows: &Flows, flow: &str) -> Result<(), FlowsError> {
    flows.deliver(flow, &Delivery::default()).await.map(drop)
}

#[test]
fn runs_in_a_short_wait_leave_their_place_and_most_of_them_the_memory() {
    at_site(async |site| {
        site.deploy("later", HOOK, &[PAUSE]).await;
        let flows = site.flows().with_max_runs(1);
        // It runs its first pass, and so becomes the one who resumes runs.
        assert!(flows.serve().now_or_never().is_none());
        for _ in 0..40 {
            deliver(&flows, "later").await.unwrap();
            assert_eq!(deliver(&flows, "later").await.unwrap_err().code(), "busy");
            site.poll();
        }
        assert_eq!((site.poll(), flows.activity().in_flight), (8, 0));
        let waiting = flows.runs(&RunFilter::new().with_status(RunStatus::Waiting)).await.unwrap();
        assert!(waiting.iter().filter(|run| run.wake_at.is_some()).count() >= 32);

        let source = Source::Flow("later".into());
        let mut awaited = flows.person("ada").run(&source, StartOptions::new()).await.unwrap();
        assert_eq!(site.poll(), 9);
        assert!((&mut awaited).now_or_never().is_none());
        drop(awaited);
        assert_eq!(site.poll(), 8);
    });
}

#[test]
fn no_run_of_any_scope_starts_while_others_hold_half_of_the_memory() {
    at_site(async |site| {
        let large = r#"kind: transform, config: {value: '={text: ("x" * 600000)}'}"#;
        site.deploy("large", HOOK, &[large, PAUSE]).await;
        let flows = site
            .flows()
            .with_max_memory(1_000_000)
            .with_scopes(|it| Some(it.with_engine(Engine::new())));
        let tenant = flows.scoped(&"north".parse().unwrap()).unwrap().person("bo");
        let small = Source::Graph("nodes: [{id: start, kind: trigger}]".parse().unwrap());
        deliver(&flows, "large").await.unwrap();
        site.poll();
        assert_eq!(deliver(&flows, "large").await.unwrap_err().code(), "busy");
        assert_eq!(tenant.run(&small, StartOptions::new()).await.unwrap_err().code(), "busy");

        site.tasks.lock().unwrap().clear();
        let launched = tenant.run(&small, StartOptions::new()).await.unwrap();
        site.poll();
        assert_eq!(launched.await.unwrap().status(), Status::Completed);
    });
}
