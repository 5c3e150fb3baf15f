use super::at_site;
use flowgraph_host::{Flows, Source, StartOptions};
use flowgraph_store::RunFilter;
use std::time::Duration;

const ENDS: &str = "nodes: [{id: start, kind: trigger}]";
const WAITS: &str = "
nodes: [{id: start, kind: trigger}, {id: ask, kind: approval, config: {message: Ok}}]
edges: [{from: start, to: ask}]";

async fn ids(flows: &Flows) -> Vec<String> {
    let runs = flows.runs(&RunFilter::new()).await.unwrap();
    runs.iter().map(|run| run.id.to_string()).collect()
}

#[test]
fn a_retention_deletes_the_old_ended_runs_of_each_scope_that_is_served() {
    at_site(async |site| {
        let all = ["", "served", "other"].map(|name| match name {
            "" => site.flows(),
            name => site.flows().scoped(&name.parse().unwrap()).unwrap(),
        });
        for (run, graph) in [("old", ENDS), ("waits", WAITS), ("young", ENDS)] {
            site.pass("25h");
            for flows in &all {
                let (source, options) =
                    (Source::Graph(graph.parse().unwrap()), StartOptions::new());
                flows.person("ada").run(&source, options.run_id(run)).await.unwrap();
            }
            site.drive().await;
        }
        let flows = site.flows().with_scopes(|it| (it.scope().as_str() == "served").then_some(it));
        flows.tick().await.unwrap();
        assert_eq!(ids(&flows).await.len(), 3);

        let flows = flows.with_retention(Duration::from_secs(24 * 3600));
        flows.tick().await.unwrap();
        assert_eq!(ids(&all[0]).await, ["young", "waits"]);
        assert_eq!(ids(&all[1]).await, ["young", "waits"]);
        assert_eq!(ids(&all[2]).await, ["young", "waits", "old"]);

        site.pass("25h");
        flows.tick().await.unwrap();
        assert_eq!(ids(&flows).await, ["waits"]);
    });
}
