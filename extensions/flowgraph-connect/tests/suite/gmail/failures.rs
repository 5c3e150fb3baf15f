use crate::gmail::{at, error, gmail, send};
use crate::server::{Server, reply};
use flowgraph::value;
use std::time::Duration;

#[tokio::test]
async fn only_what_was_not_sent_is_retried() {
    let hang_up = Vec::new();
    for (reply, code, retryable, doubtful) in [
        (error(400, "invalidArgument", "Invalid To header"), "gmail_error", false, false),
        (error(401, "authError", "Invalid Credentials"), "gmail_auth", false, false),
        (error(403, "insufficientPermissions", "No scope"), "gmail_auth", false, false),
        (error(403, "domainPolicy", "Disabled"), "gmail_error", false, false),
        (error(403, "userRateLimitExceeded", "Slow down"), "rate_limited", true, false),
        (error(429, "rateLimitExceeded", "Too many requests"), "rate_limited", true, false),
        (error(500, "backendError", "Backend Error"), "gmail_error", false, true),
        (reply(200, &[], "<html>"), "gmail_error", false, true),
        (hang_up, "request_interrupted", false, true),
    ] {
        let server = Server::start(vec![reply]).await;
        let failure = send(&gmail(at(&server)), value!({})).await.unwrap_err();
        let got = (failure.code(), failure.is_retryable(), failure.is_doubtful());
        assert_eq!((got, server.seen().len()), ((code, retryable, doubtful), 1), "{failure}");
    }
}

#[tokio::test]
async fn a_failure_has_the_reason_and_the_delay_but_no_token() {
    let replies =
        vec![error(400, "bad", "Bearer ya29.canary"), reply(429, &["Retry-After: 7"], "")];
    let gmail = gmail(at(&Server::start(replies).await));
    let failure = send(&gmail, value!({})).await.unwrap_err();
    assert_eq!(failure.message(), "Gmail answered with the status 400 (Bearer [redacted])");
    assert_eq!(*failure.details(), value!({"status": 400, "error": "bad"}));
    let failure = send(&gmail, value!({})).await.unwrap_err();
    assert_eq!(failure.retry_delay(), Some(Duration::from_secs(7)));
}
