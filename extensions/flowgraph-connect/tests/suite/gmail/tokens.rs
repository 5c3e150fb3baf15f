use crate::gmail::{error, gmail, json, send, sent};
use crate::server::{Server, reply};
use flowgraph::value;
use flowgraph_connect::gmail::{Gmail, GmailConnection};

fn issued(token: &str, seconds: u32) -> Vec<u8> {
    json(200, value!({"access_token": token, "expires_in": seconds, "token_type": "Bearer"}))
}

/// The tool, the server of tokens and that of mail.
async fn refreshing(tokens: Vec<Vec<u8>>, mail: Vec<Vec<u8>>) -> (Gmail, Server, Server) {
    let (tokens, mail) = (Server::start(tokens).await, Server::start(mail).await);
    let connection = GmailConnection::refresh_token("app", "canary&secret", "1//canary");
    (gmail(connection.base_url(mail.url()).token_url(tokens.url() + "token")), tokens, mail)
}

fn bearers(mail: &Server) -> Vec<String> {
    mail.seen().iter().map(|seen| seen.header("authorization").unwrap()[7..].into()).collect()
}

#[tokio::test]
async fn calls_share_a_token_until_it_is_about_to_expire() {
    let replies = vec![issued("short", 30), issued("long", 3599)];
    let (gmail, tokens, mail) = refreshing(replies, vec![sent(); 4]).await;
    send(&gmail, value!({})).await.unwrap();
    futures::future::try_join_all((0..3).map(|_| send(&gmail, value!({})))).await.unwrap();
    assert_eq!(bearers(&mail), ["short", "long", "long", "long"]);

    let seen = tokens.last();
    assert_eq!((tokens.seen().len(), seen.line()), (2, "POST /token"));
    assert_eq!(seen.header("content-type"), Some("application/x-www-form-urlencoded"));
    let form = "grant_type=refresh_token&client_id=app&client_secret=canary%26secret\
                &refresh_token=1%2F%2Fcanary";
    assert_eq!(seen.body, form);
}

#[tokio::test]
async fn a_rejected_token_is_replaced_once_and_both_are_scrubbed() {
    let rejected = error(401, "authError", "canary-1 canary-2 1//canary");
    let replies = vec![issued("canary-1", 3599), issued("canary-2", 3599)];
    let (gmail, _, mail) = refreshing(replies, vec![rejected.clone(), rejected, sent()]).await;
    let failure = send(&gmail, value!({})).await.unwrap_err();
    assert_eq!(failure.code(), "gmail_auth");
    assert!(!format!("{failure:?} {gmail:?}").contains("canary"), "{failure}");
    send(&gmail, value!({})).await.unwrap();
    assert_eq!(bearers(&mail), ["canary-1", "canary-2", "canary-2"]);
}

#[tokio::test]
async fn a_failed_refresh_is_never_doubtful() {
    let revoked = value!({"error": "invalid_grant", "error_description": "canary%26secret"});
    let hang_up = Vec::new();
    for (reply, said, retryable) in [
        (json(400, revoked), "invalid_grant, [redacted]", false),
        (json(200, value!({"access_token": "a\r\nb"})), "no access token", false),
        (reply(503, &[], ""), "503", true),
        (hang_up, "broke off", true),
    ] {
        let (gmail, _, mail) = refreshing(vec![reply], Vec::new()).await;
        let failure = send(&gmail, value!({})).await.unwrap_err();
        assert!(failure.message().contains(said), "{failure}");
        assert_eq!((failure.is_retryable(), failure.is_doubtful()), (retryable, false));
        assert!(mail.seen().is_empty());
    }
}
