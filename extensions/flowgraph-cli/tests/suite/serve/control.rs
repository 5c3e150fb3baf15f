//! Two servers on one store that keep runs in order, and are killed in turn.

use crate::process::{Process, flowgraph, until};
use crate::world::World;
use flowgraph::value;

const KEYS: [&str; 3] = ["a", "b", "c"];
const EACH: u64 = 20;

#[tokio::test]
async fn the_runs_of_a_key_never_overlap_and_keep_their_order() {
    let (folder, world) = (tempfile::tempdir().unwrap(), World::start("").await);
    let post = |step| {
        let request = format!("method: POST, url: 'http://{}/{{{{ trigger.key }}}}'", world.host);
        let body = format!("body: {{n: =trigger.n, step: {step}}}");
        format!(
            "{{id: {step}, kind: http_request, idempotent: true, config: {{{request}, {body}}}}}"
        )
    };
    let hook = "on: webhook, auth: none, control: {key: =item.key, one_at_a_time: true}";
    let flow = format!(
        "nodes: [{{id: hook, kind: trigger, config: {{{hook}}}}}, {}, {{id: pause, kind: wait, config: {{for: 20ms}}}}, {}]
edges: [{{from: hook, to: first}}, {{from: first, to: pause}}, {{from: pause, to: last}}]",
        post("first"),
        post("last")
    );
    std::fs::write(folder.path().join("f.yaml"), flow).unwrap();
    let line = format!("serve f.yaml --db d.db --listen 127.0.0.1:0 --allow-host {}", world.host);
    let start = || Process::start(&mut flowgraph(folder.path(), &line));
    let mut servers = vec![start(), start()];
    for n in 0..EACH {
        for (key, server) in KEYS.iter().zip(servers.iter().cycle().skip(n as usize)) {
            let sent = server.post("/hooks/f", &value!({"key": *key, "n": n}).to_string()).send();
            assert_eq!(sent.await.unwrap().status(), 202);
        }
        if n % 5 == 4 {
            drop(servers.remove(0));
            servers.push(start());
        }
    }
    let all = KEYS.len() * EACH as usize;
    until("the last run", async || servers[0].runs("status=completed").await.len() == all).await;

    let steps = |n| ["first", "last"].map(|step| value!({"n": n, "step": step}));
    for key in KEYS {
        let mut received = world.received(&format!("/{key}"));
        // An idempotent call that a kill has cut off is sent again.
        received.dedup();
        assert_eq!(received, Vec::from_iter((0..EACH).flat_map(steps)));
    }
    assert_eq!(servers[1].runs("").await.len(), all);
}
