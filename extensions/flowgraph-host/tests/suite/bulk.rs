//! Resuming, forking and cancelling the runs that pass a filter.

use crate::support::{World, call, chain, in_world};
use flowgraph::{Node, Text, value};
use flowgraph_host::{Handled, RunAction, SaveOptions, Source, StartOptions};
use flowgraph_store::{RunFilter, RunStatus};

impl World {
    /// Starts a run with this id, and waits until it rests.
    async fn start(&self, flow: &str, run: &str) {
        let options = StartOptions::new().run_id(run);
        self.ada.run(&Source::Flow(flow.into()), options).await.unwrap().await.unwrap();
    }

    async fn act(&self, action: RunAction, filter: &RunFilter) -> Vec<Handled> {
        self.ada.act_on_runs(action, self.flows.runs_for(action, filter).await.unwrap()).await
    }
}

fn results(all: &[Handled]) -> Vec<String> {
    let row = |it: &Handled| match &it.result {
        Ok(status) => format!("{} {status:?}", it.run),
        Err(error) => format!("{} {}", it.run, error.code()),
    };
    all.iter().map(row).collect()
}

#[test]
fn failed_runs_are_forked_once_and_one_that_cannot_be_stops_no_other() {
    in_world(async |world| {
        let flow = |text| {
            chain([call("a", "send", "a"), call("b", "flaky", text), call("c", "send", "c")])
        };
        world.trusted("order", flow("broken")).await;
        world.trusted("gone", chain([call("b", "flaky", "broken")])).await;
        for (flow, run) in [("order", "r1"), ("gone", "r2"), ("order", "r3")] {
            world.start(flow, run).await;
        }
        world.ada.delete("gone", 3).await.unwrap();
        world.ada.update("order", 3, flow("ok"), SaveOptions::new()).await.unwrap();

        let down = RunFilter::new().with_error_code("down");
        let stale = world.flows.runs_for(RunAction::Fork, &down).await.unwrap();
        let forked = world.act(RunAction::Fork, &down).await;
        assert_eq!(results(&forked), ["r1 Completed", "r2 not_found", "r3 Completed"]);
        let fork = world.flows.run_summary(forked[0].fork.as_ref().unwrap()).await.unwrap();
        assert_eq!((fork.flow, fork.flow_version), (Text::from("order"), Some(4)));

        assert_eq!(results(&world.act(RunAction::Fork, &down).await), ["r2 not_found"]);
        let again = world.ada.act_on_runs(RunAction::Fork, stale).await;
        assert_eq!(results(&again), ["r1 run_replaced", "r2 not_found", "r3 run_replaced"]);
        assert_eq!(results(&world.act(RunAction::Resume, &down).await), ["r2 Failed"]);
        assert_eq!(world.sent(), ["a", "a", "c", "c"].map(|text| value!(text)));
    });
}

#[test]
fn a_filter_with_no_status_cancels_what_has_not_ended_and_resumes_only_what_failed() {
    in_world(async |world| {
        let ask = || chain([Node::new("ask", "approval").with_config("message", "Ok?")]);
        world.trusted("one", ask()).await;
        world.trusted("other", ask()).await;
        for (flow, run) in [("one", "r1"), ("other", "r2"), ("one", "r3")] {
            world.start(flow, run).await;
        }
        let one = RunFilter::new().with_flow("one");
        let newest = world.act(RunAction::Cancel, &one.clone().with_limit(1)).await;
        assert_eq!(results(&newest), ["r3 Cancelled"]);
        assert_eq!(results(&world.act(RunAction::Cancel, &one).await), ["r1 Cancelled"]);
        assert_eq!(world.flows.flow_activity()["one"].outcomes["cancelled"], 2);

        assert!(world.act(RunAction::Resume, &one).await.is_empty());
        let cancelled = one.with_status(RunStatus::Cancelled);
        let resumed = world.act(RunAction::Resume, &cancelled).await;
        assert_eq!(results(&resumed), ["r1 Waiting", "r3 Waiting"]);
    });
}

#[test]
fn a_filter_that_says_nothing_or_could_repeat_writes_is_refused() {
    in_world(async |world| {
        let completed = RunFilter::new().with_status(RunStatus::Completed);
        for action in [RunAction::Resume, RunAction::Fork, RunAction::Cancel] {
            for filter in [&RunFilter::new().with_limit(5), &completed] {
                let error = world.flows.runs_for(action, filter).await.unwrap_err();
                assert_eq!(error.code(), "invalid_parameters");
            }
        }
    });
}

#[test]
fn a_filter_takes_more_runs_than_a_page_has_or_than_may_be_in_flight() {
    in_world(async |world| {
        world.trusted("order", chain([call("b", "flaky", "broken")])).await;
        for run in 0..510 {
            world.start("order", &format!("r{run}")).await;
        }
        let flows = world.flows.clone().with_max_runs(2);
        let runs = flows.runs_for(RunAction::Resume, &RunFilter::new().with_flow("order")).await;
        let all = flows.person("ada").act_on_runs(RunAction::Resume, runs.unwrap()).await;
        assert_eq!(all.iter().filter(|it| matches!(it.result, Ok(RunStatus::Failed))).count(), 510);
    });
}
