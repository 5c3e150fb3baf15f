//! The built-in checks of who has called a webhook.

use flowgraph::trigger::{Auth, Verifier, WebhookRequest};
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

/// How far the time of a Slack signature may be from now, in seconds.
const WINDOW: u64 = 300;

pub(super) fn built_in(auth: Auth) -> Option<&'static dyn Verifier> {
    match auth {
        Auth::Bearer => Some(&Bearer),
        Auth::Github => Some(&Github),
        Auth::Slack => Some(&Slack),
        _ => None,
    }
}

struct Bearer;

impl Verifier for Bearer {
    fn credential_headers(&self) -> &[&str] {
        &["authorization"]
    }

    fn verify(&self, request: &WebhookRequest<'_>, secret: &str) -> bool {
        let given = request.header("authorization").and_then(|value| value.split_once(' '));
        given.is_some_and(|(scheme, token)| {
            let same = Sha256::digest(token.trim()).ct_eq(&Sha256::digest(secret.trim()));
            scheme.eq_ignore_ascii_case("bearer") && same.into()
        })
    }
}

struct Github;

impl Verifier for Github {
    fn credential_headers(&self) -> &[&str] {
        &["x-hub-signature-256", "x-hub-signature"]
    }

    fn verify(&self, request: &WebhookRequest<'_>, secret: &str) -> bool {
        let given = request.header("x-hub-signature-256").and_then(|it| it.strip_prefix("sha256="));
        given.is_some_and(|signature| signs(signature, secret, "", request.body()))
    }
}

struct Slack;

impl Verifier for Slack {
    fn credential_headers(&self) -> &[&str] {
        &["x-slack-signature"]
    }

    fn verify(&self, request: &WebhookRequest<'_>, secret: &str) -> bool {
        let Some(time) = request.header("x-slack-request-timestamp") else { return false };
        let now = request.now().as_micros() / 1_000_000;
        let is_recent = time.parse::<i64>().is_ok_and(|time| time.abs_diff(now) <= WINDOW);
        let given = request.header("x-slack-signature").and_then(|it| it.strip_prefix("v0="));
        is_recent
            && given.is_some_and(|it| signs(it, secret, &format!("v0:{time}:"), request.body()))
    }
}

/// Whether `signature` is the HMAC-SHA256 of the prefix and the body, in hex.
fn signs(signature: &str, secret: &str, prefix: &str, body: &[u8]) -> bool {
    let Ok(signature) = hex::decode(signature) else { return false };
    Hmac::<Sha256>::new_from_slice(secret.as_bytes()).is_ok_and(|mac| {
        mac.chain_update(prefix).chain_update(body).verify_slice(&signature).is_ok()
    })
}
