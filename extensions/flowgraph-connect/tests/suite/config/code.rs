use crate::config::parse;
use flowgraph::capability::{CallContext, Code, CodeRequest};
use flowgraph::{Failure, Value, object};
use std::sync::{Arc, Mutex};

/// The result, and the progress as text.
async fn run(config: &str, language: &str, source: &str) -> (Result<Value, Failure>, String) {
    let code = parse(config).unwrap().connect().await.unwrap().code().unwrap();
    let log = Arc::new(Mutex::new(String::new()));
    let sink = log.clone();
    let context = CallContext::new("k")
        .with_progress(move |data| sink.lock().unwrap().push_str(&data.to_string()));
    let request = CodeRequest::from(object! {"language" => language, "source" => source});
    let result = code.run(request, &context).await;
    (result, log.lock().unwrap().clone())
}

#[cfg(all(feature = "javascript", feature = "process"))]
#[tokio::test]
async fn only_javascript_is_on_by_default() {
    for (text, on) in [
        ("", [true, false, false]),
        ("code.python = 'python3'", [true, true, false]),
        ("code = {javascript = false, shell = 'sh'}", [false, false, true]),
    ] {
        let code = parse(text).unwrap().connect().await.unwrap().code().unwrap();
        assert_eq!(["javascript", "python", "shell"].map(|language| code.supports(language)), on);
    }
}

#[cfg(feature = "javascript")]
#[tokio::test]
async fn javascript_is_capped_and_scrubbed() {
    let config = "secrets = ['${KEY}']\ncode.max_result_size = 100";
    let source = "const key = 'canary' + '-key'; console.log(key); return key;";
    let (result, log) = run(config, "javascript", source).await;
    assert_eq!(result.unwrap(), "[redacted]");
    assert!(log.contains("[redacted]"), "{log}");
    assert!(run(config, "javascript", "return 'x'.repeat(200);").await.0.is_err());
    assert!(run("code.javascript = false", "javascript", "return 1;").await.0.is_err());
}

#[cfg(all(unix, feature = "process"))]
#[tokio::test]
async fn a_programs_variables_are_secret_unless_they_are_plain() {
    let config = "[code]\nshell = 'sh'\nenv.A = '${KEY}'\nplain_env.B = '${OTHER}'";
    let (result, _) = run(config, "shell", r#"printf '"%s %s"' "$A" "$B""#).await;
    assert_eq!(result.unwrap(), "[redacted] canary-other");
}
