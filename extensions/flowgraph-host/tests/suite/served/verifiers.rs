use super::webhooks::SECRET;
use super::{Site, at_site};
use flowgraph::trigger::{RegisterError, Verifier, WebhookRequest};
use flowgraph::{Graph, value};
use flowgraph_host::{Delivery, DeployOptions, Flows, SaveOptions, Source};

/// Its proof is made of the body's length, the time and the length of the secret. A sender may put
/// the secret itself in the body instead.
struct Stamp;

impl Verifier for Stamp {
    fn credential_headers(&self) -> &[&str] {
        &["X-Stamp"]
    }

    fn verify(&self, request: &WebhookRequest<'_>, secret: &str) -> bool {
        assert!(request.header("x-crash").is_none(), "{secret}");
        let stamp = format!("{} {} {}", request.body().len(), request.now(), secret.len());
        request.header("X-STAMP") == Some(&stamp)
            || String::from_utf8_lossy(request.body()).contains(secret)
    }
}

fn flow(auth: &str, value: &str) -> Graph {
    format!(
        "{{nodes: [{{id: a, kind: trigger, config: {{on: webhook, auth: {auth}, connection: hook}}}},
                   {{id: b, kind: transform, config: {{value: '{value}'}}}}],
          edges: [{{from: a, to: b}}]}}"
    )
    .parse()
    .unwrap()
}

async fn deployed(site: &Site) -> Flows {
    let flows = site.flows().with_verifier("stamp", Stamp).unwrap();
    let graph = flow("stamp", "=[item, run.request.headers]");
    flows.person("ada").deploy("f", graph, DeployOptions::new()).await.unwrap();
    flows
}

fn stamped(body: &str) -> Delivery {
    Delivery::new(body).header("x-stamp", "7 2027-03-14T00:00:00Z 13").header("x-event", "paid")
}

#[test]
fn a_verifier_decides_and_its_headers_are_withheld() {
    at_site(async |site| {
        let flows = deployed(&site).await;
        flows.deliver("f", &stamped(r#"{"n":1}"#)).await.unwrap();
        let refusal = async |delivery| flows.deliver("f", &delivery).await.unwrap_err();
        assert_eq!(refusal(stamped(r#"{"n":10}"#)).await.code(), "unauthorized");
        let crash = refusal(stamped(r#"{"n":1}"#).header("x-crash", "1")).await;
        assert_eq!(crash.code(), "unavailable");
        assert!(!format!("{crash} {crash:?}").contains(SECRET));
        site.pass("1s");
        assert_eq!(refusal(stamped(r#"{"n":1}"#)).await.code(), "unauthorized");
        assert_eq!(site.results("f").await, [value!([{"n": 1}, {"x-event": "paid"}])]);
    });
}

#[test]
fn a_secret_in_the_body_reaches_no_run() {
    at_site(async |site| {
        let body = value!({"proof": [format!("is {SECRET}")], "n": 1}).to_string();
        deployed(&site).await.deliver("f", &Delivery::new(body)).await.unwrap();
        assert_eq!(site.results("f").await, [value!([{"proof": ["is REDACTED"], "n": 1}, {}])]);
    });
}

#[test]
fn without_its_verifier_or_its_secret_a_webhook_takes_nothing() {
    at_site(async |site| {
        let blank = deployed(&site).await.with_webhook_secret("hook", "");
        for (flows, code) in [(site.flows(), "unavailable"), (blank, "unauthorized")] {
            let error = flows.deliver("f", &stamped(r#"{"n":1}"#)).await.unwrap_err();
            assert_eq!(error.code(), code);
        }
        assert!(site.results("f").await.is_empty());
        let found = site.flows().recheck().await.unwrap();
        assert_eq!(found[0].diagnostics[0].code(), "unknown_verifier");
    });
}

#[test]
fn the_validator_knows_the_verifiers() {
    at_site(async |site| {
        let flows = deployed(&site).await;
        let finding = async |auth, value| {
            let found =
                flows.validate(&Source::Graph(flow(auth, value)), &SaveOptions::new()).await;
            found.unwrap().diagnostics()[0].clone()
        };
        for (typo, meant) in [("stapm", "stamp"), ("baerer", "bearer")] {
            let finding = finding(typo, "=item").await;
            assert_eq!(finding.code(), "unknown_verifier");
            assert_eq!(finding.help().unwrap(), format!("did you mean `{meant}`?"));
        }
        assert!(finding("nonce", "=item").await.fix().is_empty());
        let read = finding("stamp", r#"=run.request.headers["x-stamp"]"#).await;
        assert_eq!(read.code(), "credential_read");
    });
}

#[test]
fn a_name_is_given_once() {
    let flows = Site::new().flows().with_verifier("stamp", Stamp).unwrap();
    for name in ["stamp", "none", "bearer", "github", "slack"] {
        let error = flows.clone().with_verifier(name, Stamp).unwrap_err();
        assert_eq!(error, RegisterError::DuplicateVerifier(name.into()));
    }
}
