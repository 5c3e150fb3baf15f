use super::releases;
use super::script::Player;

/// Plays a script on a copy of a database, such as `sqlite/runs`.
async fn play(database: &str, script: &str) {
    for release in releases() {
        let mut player = Player::new(&release).await;
        let db = player.copy(&format!("{database}.db"));
        player.play(&format!("{database}.{script}.json"), &[("$DB", &db)]).await;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn each_run_shows_its_history() {
    play("sqlite/runs", "history").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn each_run_goes_on_to_its_end() {
    play("sqlite/runs", "finish").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_completed_run_is_resumed_and_forked_with_no_call() {
    play("sqlite/runs", "repeat").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn saved_flows_revisions_and_drafts_are_whole() {
    play("sqlite/saved", "history").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn the_runs_of_saved_flows_go_on_to_their_end() {
    play("sqlite/saved", "finish").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn enabled_flows_serve_their_webhooks_as_before() {
    play("sqlite/saved", "webhooks").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn the_same_files_are_deployed_again_with_no_change() {
    play("sqlite/saved", "deploy").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn drafts_are_accepted_and_revisions_restored() {
    play("sqlite/saved", "edit").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn the_store_of_temporal_workers_shows_each_history() {
    play("temporal/runs", "history").await;
}
