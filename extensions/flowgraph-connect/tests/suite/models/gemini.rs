use crate::models::server::{KEY, Server, assistant, awkward_history, calls, result, user};
use crate::models::wire::{candidates, says};
use flowgraph::{Value, value};
use flowgraph_connect::models::ProviderKind::Gemini;

fn response(name: &str, content: &str) -> Value {
    value!({"name": name, "response": {"name": name, "content": content}})
}

#[tokio::test]
async fn a_request_has_the_published_form() {
    let server = Server::start(Gemini, [says(Gemini, "ok")]).await;
    let tools = value!([{"name": "f", "description": "Does."}]);
    let request = value!({"model": "p/models/g-high", "system": "Be brief.", "max_tokens": 9, "tools": tools});
    server.ask(request).await.unwrap();
    let schema = value!({"type": "object", "properties": {}});
    let expected = value!({
        "systemInstruction": {"parts": [{"text": "Be brief."}]},
        "tools": [{"functionDeclarations": [{"name": "f", "description": "Does.", "parametersJsonSchema": schema}]}],
        "contents": [{"role": "user", "parts": [{"text": "Hi"}]}],
        "generationConfig": {"maxOutputTokens": 9},
    });
    let received = &server.received()[0];
    assert_eq!(received.body, expected);
    assert_eq!(received.path, "/v1/models/g-high:streamGenerateContent?alt=sse");
    assert_eq!(received.headers["x-goog-api-key"], KEY);
}

#[tokio::test]
async fn a_model_name_stays_one_segment_of_the_path() {
    let server = Server::start(Gemini, [says(Gemini, "ok")]).await;
    server.ask(value!({"model": "p/../files?x#"})).await.unwrap();
    assert_eq!(
        server.received()[0].path,
        "/v1/models/..%2Ffiles%3Fx%23:streamGenerateContent?alt=sse"
    );
}

#[tokio::test]
async fn signatures_and_ids_go_back_with_their_own_parts() {
    let parts = [
        value!({"text": "Looking.", "thoughtSignature": "dGV4dA"}),
        value!({"functionCall": {"id": "g1", "name": "f", "args": {"n": 1}}, "thoughtSignature": "Y2FsbA"}),
        value!({"functionCall": {"name": "g"}}),
    ];
    let server = Server::start(Gemini, [candidates(parts.clone(), "STOP")]).await;
    let reply = server.ask(value!({})).await.unwrap();
    assert_eq!(calls(&reply), value!([["g1", "f", {"n": 1}], ["call00001", "g", {}]]));

    let messages = [user("Hi"), assistant(&reply), result("g1", "one"), result("call00001", "two")];
    server.ask(value!({"messages": messages})).await.unwrap();
    let contents = &server.body()["contents"];
    assert_eq!(
        contents[1]["parts"],
        value!([parts[0], parts[1], {"functionCall": {"name": "g", "args": {}}}])
    );
    let first = response("f", "one").as_object().unwrap().clone().with("id", "g1");
    assert_eq!(
        contents[2]["parts"],
        value!([{"functionResponse": first}, {"functionResponse": response("g", "two")}])
    );
}

#[tokio::test]
async fn an_awkward_history_from_another_provider_is_put_in_order() {
    let server = Server::start(Gemini, [says(Gemini, "ok")]).await;
    server.ask(value!({"model": "p/gemini-3-pro", "messages": awkward_history()})).await.unwrap();
    let expected = value!([
        {"role": "user", "parts": [{"text": "One"}, {"text": "Two"}]},
        {"role": "model", "parts": [
            {"functionCall": {"name": "shop_find", "args": {"n": 1}}, "thoughtSignature": "skip_thought_signature_validator"},
            {"functionCall": {"name": "shop_find", "args": {"invalid_arguments": "{oops"}}},
        ]},
        {"role": "user", "parts": [
            {"functionResponse": response("shop_find", "found")},
            {"functionResponse": response("shop_find", "Error: bad")},
        ]},
        {"role": "user", "parts": [{"text": "Three"}]},
    ]);
    assert_eq!((&server.body()["contents"], server.body().get("tools")), (&expected, None));
}
