//! Today's worker on a development server whose database file has the release's workflows.

use super::releases;
use super::script::{Daemon, Player};
use crate::process::until;
use std::net::TcpListener;
use std::process::{Command, Stdio};

async fn play(script: &str) {
    for release in releases() {
        let mut player = Player::new(&release).await;
        let db = player.copy("temporal/runs.db");
        let state = player.copy("temporal/server.db");

        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let server = Command::new("temporal")
            .args(["server", "start-dev", "--headless", "--db-filename", &state])
            .args(["--ip", "127.0.0.1", "--port", &address.port().to_string()])
            .args(["--dynamic-config-value", "frontend.enableServerVersionCheck=false"])
            .args(["--log-level", "never"])
            .current_dir(player.folder())
            .stdout(Stdio::null())
            .spawn();
        let _server = Daemon(server.unwrap());
        let address = address.to_string();
        until("a server on the recorded database", async || is_up(&address)).await;

        let places = [("$DB", db.as_str()), ("$TEMPORAL", address.as_str())];
        player.play(&format!("temporal/runs.{script}.json"), &places).await;
    }
}

fn is_up(address: &str) -> bool {
    let describe = ["operator", "namespace", "describe", "--namespace", "default", "--address"];
    Command::new("temporal").args(describe).arg(address).output().unwrap().status.success()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "it needs Temporal's server program; run .ci/temporal"]
async fn each_history_replays() {
    play("replay").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "it needs Temporal's server program; run .ci/temporal"]
async fn each_workflow_goes_on_to_its_end() {
    play("finish").await;
}
