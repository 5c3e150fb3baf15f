use crate::process::{Process, flowgraph, until};
use crate::world::World;
use flowgraph::Value;

#[cfg(unix)]
#[tokio::test]
async fn sigterm_lets_a_call_finish_and_the_next_server_goes_on() {
    let (folder, world) = (tempfile::tempdir().unwrap(), World::start("/a").await);
    let post = |id| {
        format!(
            "{{id: {id}, kind: http_request, config: {{method: POST, url: 'http://{}/{id}'}}}}",
            world.host
        )
    };
    let nodes = format!(
        "[{{id: s, kind: trigger, config: {{on: webhook, auth: none}}}}, {}, {}]",
        post("a"),
        post("b")
    );
    std::fs::write(
        folder.path().join("f.yaml"),
        format!("nodes: {nodes}\nedges: [{{from: s, to: a}}, {{from: a, to: b}}]"),
    )
    .unwrap();
    let mut command = flowgraph(
        folder.path(),
        &format!("serve f.yaml --db d.db --listen 127.0.0.1:0 --allow-host {}", world.host),
    );
    let mut server = Process::start(&mut command);
    assert_eq!(server.post("/hooks/f", "").send().await.unwrap().status(), 202);
    until("the first call", async || !world.received("/a").is_empty()).await;
    assert!(
        std::process::Command::new("sh")
            .args(["-c", &format!("kill {}", server.child.id())])
            .status()
            .unwrap()
            .success()
    );
    until("the port to close", async || server.post("/health", "").send().await.is_err()).await;
    assert_eq!(server.child.try_wait().unwrap(), None);
    world.release();
    let status = tokio::task::spawn_blocking(move || server.child.wait()).await.unwrap();
    assert!(status.unwrap().success() && world.received("/b").is_empty());

    let server = Process::start(&mut command);
    until("the end", async || server.get("/api/runs").await["runs"][0]["status"] == "completed")
        .await;
    assert_eq!((world.received("/a").len(), world.received("/b").len()), (1, 1));
}

#[tokio::test]
async fn two_processes_on_one_store_fire_each_time_once() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("f.yaml"),
        "nodes: [{id: s, kind: trigger, config: {on: schedule, every: 300ms}}]",
    )
    .unwrap();
    let [one, _other] = [(); 2].map(|()| {
        Process::start(&mut flowgraph(folder.path(), "serve f.yaml --db d.db --listen 127.0.0.1:0"))
    });
    let done = async || one.get("/api/runs?status=completed").await["runs"].elements().to_vec();
    until("six runs", async || done().await.len() >= 6).await;
    let mut times = std::collections::HashSet::<Value>::new();
    for run in done().await {
        assert!(
            times.insert(
                one.get(&format!("/api/runs/{}", run["run_id"].as_str().unwrap())).await["output"]
                    .clone()
            )
        );
    }
}
