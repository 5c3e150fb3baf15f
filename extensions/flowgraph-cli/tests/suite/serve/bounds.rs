//! What a server holds, and for how long.

use crate::process::{Process, flowgraph, until};

const PING: &str = "nodes: [{id: hook, kind: trigger, config: {on: webhook}}]";

fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    crate::support::Folder::with(files).0
}

#[tokio::test]
async fn a_server_deletes_the_runs_that_are_older_than_it_retains() {
    let folder = folder_with(&[("f.yaml", PING)]);
    let line = "serve f.yaml --db d.db --listen 127.0.0.1:0 --retain 100ms";
    let server = Process::start(&mut flowgraph(folder.path(), line));
    assert_eq!(server.post("/hooks/f", "{}").send().await.unwrap().status(), 202);
    until("the run to go", async || server.runs("").await.is_empty()).await;
}
