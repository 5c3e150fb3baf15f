use crate::config::{fault, parse};

const SLACK: &str = "connections.slack.team.token = '${KEY}'
[approvals.slack]
connection = 'team'
channel = 'C1'
signing_secret = '${OTHER}'
";

#[test]
fn webhook_secrets_and_slack_approvals_are_read() {
    let config =
        parse(format!("connections.webhook.tickets.secret = '${{KEY}}'\n{SLACK}users = ['U1']"))
            .unwrap();
    let webhooks: Vec<_> =
        config.webhooks().map(|(name, secret)| (name, secret.expose())).collect();
    assert_eq!(webhooks, [("tickets", "canary-key")]);
    let slack = config.slack_approvals().unwrap();
    assert_eq!((&*slack.channel, slack.signing_secret.expose()), ("C1", "canary-other"));
    assert_eq!(slack.users, ["U1"]);
    assert!(!format!("{config:?} {slack:?}").contains("canary"));
}

#[test]
fn what_would_let_everyone_in_or_no_one_is_refused() {
    for (text, said) in [
        ("connections.webhook.a.secret = ' '".into(), "must not be empty"),
        ("connections.webhook.a.token = '${KEY}'".into(), "secret"),
        (format!("{SLACK}users = []"), "name the users"),
        (format!("{SLACK}anyone_in = true"), "id of a Slack workspace"),
        (format!("{SLACK}anyone_in = 'C1'"), "id of a Slack workspace"),
        ("people.ada.token = '${KEY}'".into(), "at least 16"),
        ("people.ada.token = ''".into(), "must not be empty"),
        ("people.'agent:bot'.token = '${KEY}'".into(), "no colon"),
        (
            "people.ada.token = '${KEY}${KEY}'\npeople.bo.token = '${KEY}${KEY} '".into(),
            "that of `ada` too",
        ),
        (format!("{SLACK}user = ['U1']"), "users"),
        (SLACK.replace("'team'", "'other'"), "must be the NAME"),
        (SLACK.replace("${OTHER}", ""), "must not be empty"),
    ] {
        assert!(fault(&text).contains(said), "{}", fault(&text));
    }
}
