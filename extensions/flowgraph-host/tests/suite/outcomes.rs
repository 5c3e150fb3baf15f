//! Reading a run without its replay.

use crate::support::{World, call, chain, in_world};
use flowgraph::capability::Answer;
use flowgraph::{Node, value};
use flowgraph_host::{Source, StartOptions};

impl World {
    /// The statuses of a run's requests, which must be recorded as a replay finds them.
    async fn request_statuses(&self, run: &str) -> Vec<&'static str> {
        let records = self.flows.request_records(run).await.unwrap();
        assert_eq!(value!(records), value!(self.flows.history(run).await.unwrap().requests()));
        records.iter().map(|record| record.status().as_str()).collect()
    }
}

#[test]
fn the_requests_of_a_run_are_those_of_its_history() {
    in_world(async |world| {
        let graph = "
nodes:
  - {id: start, kind: trigger}
  - {id: one, kind: approval, config: {message: Ok}}
  - {id: other, kind: approval, config: {message: Sure}}
edges: [{from: start, to: one}, {from: one, from_port: approved, to: other}]";
        world.trusted("asks", graph.parse().unwrap()).await;
        let source = Source::Flow("asks".into());
        world.ada.run(&source, StartOptions::new().run_id("r")).await.unwrap().await.unwrap();
        assert_eq!(world.request_statuses("r").await, ["open"]);

        let answered = world.ada.answer("r", "one.0", Answer::approve()).await.unwrap().unwrap();
        assert_eq!(world.request_statuses("r").await, ["answered"]);
        answered.await.unwrap();
        assert_eq!(world.request_statuses("r").await, ["answered", "open"]);

        world.ada.cancel("r").await.unwrap();
        assert_eq!(world.request_statuses("r").await, ["answered", "withdrawn"]);
        let fork = world.ada.fork("r", &source).await.unwrap().await.unwrap();
        assert_eq!(world.request_statuses(fork.run_id()).await, ["answered", "open"]);
    });
}

#[test]
fn the_belt_outlines_a_long_run_from_its_outcome() {
    in_world(async |world| {
        let count = Node::new("count", "transform").with_config("value", "=7");
        world.trusted("long", chain([call("find", "find", "a"), count])).await;
        let options = StartOptions::new().run_id("r").items((0..1001).map(|_| value!({})));
        world.ada.run(&Source::Flow("long".into()), options).await.unwrap().await.unwrap();
        let run = world.ok("get_run", value!({"run_id": "r"})).await;
        assert_eq!((&run["status"], &run["output"][0]), (&value!("completed"), &value!(7)));
        assert!(run["nodes"].is_null(), "{run}");
    });
}
