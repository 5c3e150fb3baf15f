//! Text that only talks about a secret is kept, and a secret beside it is not.

use crate::support::{imported, workflow};
use flowgraph::{Value, value};

/// What a Respond to Webhook node still has of this reply.
fn kept_of(text: &str) -> Value {
    let reply = value!({"is": "respondToWebhook 1.1", "with": {"respondWith": "text", "responseBody": text}});
    let done = imported(&workflow(&value!({"reply": reply}), "start reply"));
    done.graph().node("reply").unwrap().config()["body"].clone()
}

#[test]
fn talk_is_kept() {
    let texts = [
        "Call us with Authorization: Bearer YOUR_SHOPIFY_API_TOKEN.",
        "Use Bearer <your-token>, or Bearer PersonalAccessToken",
        "We take Bearer CRM_SERVICE_TOKEN and Basic Authentication",
        "Open https://shop.example/feed?api_key=YOUR_API_KEY&token=insert-token-here",
        "A key looks like sk-XXXXXXXXXXXXXXXXXXXXXXXX",
        r#"{"password": "is required", "token": "PASTE_TOKEN_HERE", "tokenHelp": "OAuth2Playground"}"#,
        "Give a URL such as postgres://user:password@host/db",
        "The file starts with -----BEGIN PRIVATE KEY-----",
    ];
    for text in texts {
        assert_eq!(kept_of(text), text);
    }
}

#[test]
fn a_secret_among_such_words_is_left_out() {
    let texts = [
        ("Not Bearer YOUR_TOKEN but Bearer f3Kq9zLm20Xw7Rt5", "f3Kq"),
        ("Send Bearer YOUR_TOKEN_9f3c71ab55d0", "9f3c"),
        ("Send Bearer mySuperSecretToken", "mySuper"),
        (r#"{"password": "not horse7"}"#, "horse"),
        (r#"{"password": "enter-the-dragon-key"}"#, "dragon"),
        ("Use https://YOUR_API_KEY:opensesame@shop.example", "opensesame"),
        ("Use postgres://user:hunter2@host/db", "hunter2"),
        ("-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC", "MIIE"),
    ];
    for (text, secret) in texts {
        let kept = kept_of(text).to_string();
        assert!(!kept.contains(secret) && kept.contains("<secret>"), "{kept}");
    }
}
