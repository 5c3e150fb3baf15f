//! What a server of each released format has stored, which every later version must go on with.

use crate::process::{Process, database, flowgraph};
use flowgraph::Value;
use std::path::Path;
use std::process::Command;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1");

/// `make` in the fixtures' folder wrote both.
fn restore(folder: &Path) {
    for file in ["ask.yaml", "d.db"] {
        std::fs::copy(format!("{FOLDER}/{file}"), folder.join(file)).unwrap();
    }
    if let url = database(folder)
        && url != "d.db"
    {
        let script = ["-q", "-v", "ON_ERROR_STOP=1", "-f", &format!("{FOLDER}/postgres.sql"), &url];
        assert!(Command::new("psql").args(script).output().unwrap().status.success());
    }
}

#[tokio::test]
async fn a_server_of_format_1_goes_on() {
    let folder = tempfile::tempdir().unwrap();
    restore(folder.path());
    let json = |line: &str| -> Value {
        let output =
            flowgraph(folder.path(), &format!("{line} --db d.db --json")).output().unwrap();
        String::from_utf8(output.stdout).unwrap().parse().unwrap()
    };
    let (flow, run) = (json("list")["flows"][0].clone(), json("runs")["runs"][0]["run_id"].clone());
    assert!(flow["enabled"] == true && flow["approval_floor"] == false, "{flow}");
    let ended = json(&format!(r#"answer {} ok.0 {{"approve":true}}"#, run.as_str().unwrap()));
    assert_eq!(ended["output"][0], "Ada");

    // The same deployment changes nothing, and the same delivery starts nothing.
    let server = Process::start(&mut flowgraph(
        folder.path(),
        "serve ask.yaml --db d.db --listen 127.0.0.1:0",
    ));
    let again =
        server.post("/hooks/ask", "{}").header("idempotency-key", "k").send().await.unwrap();
    assert_eq!(again.headers()["flowgraph-run-id"], run.as_str().unwrap());
    assert_eq!(json("list")["flows"][0], flow);
}
