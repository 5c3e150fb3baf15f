use super::at_site;
use flowgraph::Op;
use flowgraph::capability::Answer;
use flowgraph_host::{EditOptions, PromoteOptions, Source};

const HOUR: &str = "kind: transform, config: {value: '=item.scheduled_at[11:13]'}";

#[test]
fn two_processes_fire_once_and_missed_times_follow_their_rule() {
    at_site(async |site| {
        for rule in ["skip", "once", "all"] {
            site.deploy(rule, &format!("on: schedule, cron: '0 * * * *', missed: {rule}"), &[HOUR])
                .await;
        }
        for span in ["30m", "30m", "1s", "3h30m", "1s", "1s", "1s"] {
            site.pass(span);
            site.tick().await;
        }
        assert_eq!(site.results("skip").await, ["01"]);
        assert_eq!(site.results("once").await, ["01", "04"]);
        assert_eq!(site.results("all").await, ["01", "02", "03", "04"]);
    });
}

#[test]
fn a_time_that_overlaps_is_skipped_queued_or_allowed() {
    at_site(async |site| {
        for rule in ["skip", "queue", "allow"] {
            site.deploy(
                rule,
                &format!("on: schedule, every: 1h, overlap: {rule}"),
                &["kind: approval, config: {message: Ok}"],
            )
            .await;
        }
        let counts = async || {
            [
                site.results("skip").await.len(),
                site.results("queue").await.len(),
                site.results("allow").await.len(),
            ]
        };
        for _ in 0..2 {
            site.pass("1h");
            site.tick().await;
        }
        assert_eq!(counts().await, [1, 1, 2]);
        for open in site.flows().requests(None).await.unwrap() {
            site.ada().answer(&open.run, open.request.id(), Answer::approve()).await.unwrap();
        }
        site.drive().await;
        site.tick().await;
        assert_eq!(counts().await, [1, 2, 2]);
    });
}

#[test]
fn no_time_is_made_up_for_from_while_a_flow_was_disabled() {
    at_site(async |site| {
        site.deploy("f", "on: schedule, cron: '0 * * * *', missed: all", &[HOUR]).await;
        let off =
            site.ada().disable("f", site.flows().flow("f").await.unwrap().version).await.unwrap();
        site.pass("2h30m");
        site.tick().await;
        site.ada().enable("f", off.version).await.unwrap();
        site.pass("30m");
        site.tick().await;
        assert_eq!(site.results("f").await, ["03"]);
    });
}

#[test]
fn renaming_a_schedule_repeats_no_time() {
    at_site(async |site| {
        site.deploy("f", "on: schedule, cron: '0 * * * *', missed: all", &[HOUR]).await;
        site.pass("1h");
        site.tick().await;

        let rename = [Op::new("rename_node").with("id", "n0").with("new_id", "hourly")];
        let ada = site.ada();
        let edited =
            ada.edit(&Source::Flow("f".into()), &rename, EditOptions::new()).await.unwrap();
        ada.promote(&edited.draft.id, PromoteOptions::new()).await.unwrap();
        for span in ["1s", "1h", "1s"] {
            site.pass(span);
            site.tick().await;
        }
        assert_eq!(site.results("f").await, ["01", "02"]);
    });
}

#[test]
fn a_timer_that_is_due_goes_on() {
    at_site(async |site| {
        site.deploy(
            "f",
            "on: schedule, at: '2027-03-14T01:00:00Z'",
            &["kind: wait, config: {for: 2h}", HOUR],
        )
        .await;
        for expected in ["waiting", "waiting", "01", "01"] {
            site.pass("1h");
            site.tick().await;
            assert_eq!(site.results("f").await, [expected]);
        }
    });
}

#[test]
fn a_backlog_of_recent_times_is_made_up_for_whole() {
    at_site(async |site| {
        let second = "kind: transform, config: {value: '=item.scheduled_at[17:19]'}";
        site.deploy("f", "on: schedule, every: 1s, missed: all", &[second]).await;
        site.pass("3s");
        for _ in 0..4 {
            site.tick().await;
        }
        assert_eq!(site.results("f").await.len(), 3);
    });
}
