use super::releases;
use super::script::Player;
use crate::process::database;
use std::process::Command;

/// Plays a script on a new database that is restored from a dump, such as `postgres/runs`.
async fn play(dump: &str, script: &str) {
    assert!(std::env::var_os("FLOWGRAPH_TEST_POSTGRES").is_some(), "run this under .ci/postgres");
    for release in releases() {
        let mut player = Player::new(&release).await;
        let url = database(player.folder());
        let restored = Command::new("psql")
            .args(["--quiet", "--set", "ON_ERROR_STOP=1", &url, "--file"])
            .arg(release.join(format!("{dump}.sql")))
            .output()
            .unwrap();
        assert!(restored.status.success(), "{restored:?}");
        player.play(&format!("{dump}.{script}.json"), &[("$DB", &url)]).await;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "it needs PostgreSQL; run .ci/postgres"]
async fn each_run_shows_its_history() {
    play("postgres/runs", "history").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "it needs PostgreSQL; run .ci/postgres"]
async fn each_run_goes_on_to_its_end() {
    play("postgres/runs", "finish").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "it needs PostgreSQL; run .ci/postgres"]
async fn a_completed_run_is_resumed_and_forked_with_no_call() {
    play("postgres/runs", "repeat").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "it needs PostgreSQL; run .ci/postgres"]
async fn saved_flows_revisions_and_drafts_are_whole() {
    play("postgres/saved", "history").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "it needs PostgreSQL; run .ci/postgres"]
async fn the_runs_of_saved_flows_go_on_to_their_end() {
    play("postgres/saved", "finish").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "it needs PostgreSQL; run .ci/postgres"]
async fn enabled_flows_serve_their_webhooks_as_before() {
    play("postgres/saved", "webhooks").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "it needs PostgreSQL; run .ci/postgres"]
async fn the_same_files_are_deployed_again_with_no_change() {
    play("postgres/saved", "deploy").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "it needs PostgreSQL; run .ci/postgres"]
async fn drafts_are_accepted_and_revisions_restored() {
    play("postgres/saved", "edit").await;
}
