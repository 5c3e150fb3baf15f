use super::{Site, at_site};
use flowgraph::value;
use flowgraph_host::{Delivered, Delivery, FlowsError};
use futures::executor::block_on;

pub(super) const SECRET: &str = "a test secret";
const BODY: &str = r#"{"n":1}"#;
/// Both were computed with Python's `hmac`.
const GITHUB: &str = "sha256=dfc87e0279731d30ae03ea8b3966f894f80fadb9a0d0a98aca717901c886156b";
const SLACK: (&str, &str) =
    ("1804982400", "v0=641c7a9a6846d070efc202a4a5e1ee06f5afb993bc7179211294d113e30f948d");

async fn send(site: &Site, flow: &str, delivery: Delivery) -> Result<Delivered, FlowsError> {
    site.flows().deliver(flow, &delivery).await
}

#[test]
fn only_the_right_token_or_signature_gets_in() {
    at_site(async |site| {
        let proofs = [
            ("bearer", vec![("Authorization", "Bearer a test secret")]),
            ("github", vec![("X-Hub-Signature-256", GITHUB)]),
            ("slack", vec![("X-Slack-Request-Timestamp", SLACK.0), ("X-Slack-Signature", SLACK.1)]),
        ];
        let with = |body: &str, proof: &[(&str, &str)]| {
            proof.iter().fold(Delivery::new(body), |all, it| all.header(it.0, it.1))
        };
        for (auth, _) in &proofs {
            site.deploy(auth, &format!("on: webhook, auth: {auth}, connection: hook"), &[]).await;
            for (other, proof) in &proofs {
                assert_eq!(send(&site, auth, with(BODY, proof)).await.is_ok(), auth == other);
                assert_eq!(
                    send(&site, auth, with("{}", proof)).await.is_ok(),
                    auth == other && *auth == "bearer"
                );
            }
        }
        let wrong =
            send(&site, "bearer", with(BODY, &[("Authorization", "Bearer a test secre")])).await;
        assert_eq!(wrong.unwrap_err().code(), "unauthorized");
        site.pass("301s");
        assert_eq!(
            send(&site, "slack", with(BODY, &proofs[2].1)).await.unwrap_err().code(),
            "unauthorized"
        );
        assert_eq!(site.results("slack").await, [value!({"n": 1})]);
    });
}

#[test]
fn the_body_is_the_item_and_the_request_has_no_credentials() {
    at_site(async |site| {
        site.deploy(
            "f",
            "on: webhook, auth: bearer, connection: hook",
            &["kind: transform, config: {value: '=[item, run.request]'}"],
        )
        .await;
        let form = Delivery::new("a=1+2&b=x&b=%C3%A9")
            .header("Content-Type", "application/x-www-form-urlencoded");
        let form = form
            .header("Authorization", "Bearer a test secret")
            .header("Cookie", "c")
            .header("X-Api-Key", "k")
            .header("X-Echo", SECRET);
        send(&site, "f", form.query("page=2&access_token=t")).await.unwrap();
        let request = value!({"headers": {"content-type": "application/x-www-form-urlencoded"}, "query": {"page": "2"}});
        assert_eq!(site.results("f").await, [value!([{"a": "1 2", "b": ["x", "é"]}, request])]);
    });
    let code = |body: &str, media| {
        Delivery::new(body).header("content-type", media).item().map_err(|it| it.code().to_owned())
    };
    assert_eq!(code("{", "application/json"), Err("invalid_parameters".into()));
    assert_eq!(code("<a/>", "text/xml"), Err("unsupported_body".into()));
    assert_eq!(code("\u{feff}{}", "application/x-www-form-urlencoded"), Ok(value!({})));
}

#[test]
fn a_body_becomes_text_by_its_charset() {
    let item = |body: &[u8], media: &str| {
        let delivery = Delivery::new(body).header("content-type", media);
        delivery.item().map_err(|error| error.code().to_owned())
    };
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let json = r#"{"name": "René"}"#;
    let latin = b"{\"name\": \"Ren\xe9\"}";
    let form = "application/x-www-form-urlencoded";
    let readable: [(&[u8], &str); 9] = [
        (json.as_bytes(), "application/json"),
        (json.as_bytes(), "application/json; charset=binary"),
        (json.as_bytes(), "application/json ; no parameter"),
        (latin, "application/json; charset=iso-8859-1"),
        (latin, r#"Application/Problem+JSON; v=1; Charset="ISO-8859-1""#),
        (&utf16(json), "application/json; charset=utf-16le"),
        (&utf16(&format!("\u{feff}{json}")), "application/json; charset=utf-8"),
        (b"name=Ren%E9", &format!("{form}; charset=iso-8859-1")),
        (b"name=Ren\xe9", &format!("{form}; charset=iso-8859-1")),
    ];
    for (body, media) in readable {
        assert_eq!(item(body, media), Ok(value!({"name": "René"})), "{media}");
    }
    let japanese = item(b"a=%93%FA%96%7B", &format!("{form};charset=Shift_JIS"));
    assert_eq!(japanese, Ok(value!({"a": "日本"})));
    assert_eq!(
        item(b"a=1&&b&c=x=%2B&a=%", form),
        Ok(value!({"a": ["1", "%"], "b": "", "c": "x=+"}))
    );

    assert_eq!(item(b"a\0=1", form), Ok(value!({"a\0": "1"})));
    assert_eq!(item(latin, "application/json"), Ok(value!({"name": "René"})));
    assert_eq!(item(&utf16("{}"), "application/json"), Err("invalid_parameters".into()));
    assert_eq!(item(b"\xff\xd8\xff", "image/jpeg"), Err("unsupported_body".into()));
}

#[test]
fn one_key_starts_one_run_also_after_a_crash() {
    at_site(async |site| {
        site.deploy("f", "on: webhook, key: =item.id", &[]).await;
        let keyed =
            |body: &str| send(&site, "f", Delivery::new(body).header("Idempotency-Key", "k"));
        let (first, second) = futures::try_join!(keyed("{}"), keyed("{}")).unwrap();
        assert!(first.run == second.run && first.is_duplicate != second.is_duplicate);
        site.tasks.lock().unwrap().clear();
        assert!(keyed("{}").await.unwrap().is_duplicate);
        assert!(!keyed(r#"{"id": 7}"#).await.unwrap().is_duplicate);
        assert!(send(&site, "f", Delivery::new(r#"{"id": 7}"#)).await.unwrap().is_duplicate);
        site.tick().await;
        let results = site.results("f").await;
        assert!(
            results.len() == 2
                && results.contains(&value!({}))
                && results.contains(&value!({"id": 7}))
        );
    });
}

#[test]
fn a_flow_that_is_disabled_or_has_no_webhook_is_not_found() {
    at_site(async |site| {
        site.deploy("manual", "", &[]).await;
        site.deploy("off", "on: webhook", &[]).await;
        site.ada().disable("off", site.flows().flow("off").await.unwrap().version).await.unwrap();
        for flow in ["manual", "off", "none"] {
            assert_eq!(send(&site, flow, Delivery::new("")).await.unwrap_err().code(), "not_found");
        }
    });
}

#[test]
fn a_caller_who_waits_for_an_answer_hears_of_a_failure_each_time() {
    let site = Site::new();
    // Each run gets a thread, so that it goes on while its caller waits.
    let flows = site.flows().with_spawner(|run| drop(std::thread::spawn(|| block_on(run))));
    let parse = "kind: transform, config: {value: '=item.n | tonumber'}";
    let inner =
        "nodes: [{id: a, kind: trigger}, {id: b, kind: respond}], edges: [{from: a, to: b}]";
    let inner = format!("kind: sub_workflow, config: {{graph: {{{inner}}}}}");
    block_on(async {
        site.deploy("before", "on: webhook", &[parse, "kind: respond"]).await;
        site.deploy("inside", "on: webhook", &[parse, &inner]).await;
        site.deploy("after", "on: webhook", &["kind: respond", parse]).await;
        site.deploy("never", "on: webhook", &[parse]).await;
        let keyed = |body: &str| {
            let patience = std::time::Duration::from_secs(3600);
            Delivery::new(body).header("Idempotency-Key", body).respond_within(patience)
        };
        let bad = keyed(r#"{"n": "many"}"#);
        for _retry in 0..2 {
            for flow in ["before", "inside"] {
                let error = flows.deliver(flow, &bad).await.unwrap_err();
                assert!(error.code() == "run_failed" && !error.is_client_error());
                assert!(!error.to_value().to_string().contains("many"));
                let good = flows.deliver(flow, &keyed(r#"{"n": "4"}"#)).await.unwrap();
                assert_eq!(good.response.unwrap()["body"], 4);
            }
            assert!(flows.deliver("after", &bad).await.unwrap().response.is_some());
            assert!(flows.deliver("never", &bad).await.unwrap().response.is_none());
        }
    });
}

#[test]
fn a_key_can_call_the_functions_of_its_flow() {
    at_site(async |site| {
        let flow = "{settings: {functions: ['def order: .id | ascii_downcase;']},
            nodes: [{id: a, kind: trigger, config: {on: webhook, key: '=item | order',
                     control: {key: '=item | order', one_at_a_time: true}}}]}";
        site.ada().deploy("f", flow.parse().unwrap(), Default::default()).await.unwrap();
        for (id, is_duplicate) in [("A", false), ("a", true), ("b", false)] {
            let delivery = Delivery::new(value!({"id": id}).to_string());
            assert_eq!(send(&site, "f", delivery).await.unwrap().is_duplicate, is_duplicate);
        }
        site.settle().await;
        assert_eq!(site.results("f").await.len(), 2);
    });
}

#[test]
fn a_key_can_call_the_functions_of_its_host() {
    block_on(async {
        let order = flowgraph::JqFunction::jq("def order: .id | ascii_downcase;");
        let engine = flowgraph_exec::Engine::new().with_function(order).unwrap();
        let flows = flowgraph_host::Flows::new(engine, flowgraph_store::MemoryStore::new());
        let flow = "nodes: [{id: a, kind: trigger, config: {on: webhook, key: '=item | order'}}]";
        flows.person("ada").deploy("f", flow.parse().unwrap(), Default::default()).await.unwrap();
        for (id, is_duplicate) in [("A", false), ("a", true)] {
            let delivery = Delivery::new(value!({"id": id}).to_string());
            assert_eq!(flows.deliver("f", &delivery).await.unwrap().is_duplicate, is_duplicate);
        }
    });
}
