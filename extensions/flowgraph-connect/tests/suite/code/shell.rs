//! Shell code, and what it shares with Python: the process and its pipes.

use crate::code::{once, request, run, watched};
use flowgraph::capability::Code;
use flowgraph::{Failure, Value, value};
use flowgraph_connect::code::{CodeRunner, CodeRunnerBuilder};
use futures::StreamExt;
use futures::future::{Either, select};
use std::time::Duration;

fn shell() -> CodeRunnerBuilder {
    CodeRunner::builder().shell("sh")
}

async fn eval(source: &str, item: impl Into<Value>) -> Result<Value, Failure> {
    run(&shell().build(), request("shell", source, item)).await
}

#[tokio::test]
async fn data_comes_on_standard_input_and_output_is_json_or_text() {
    let item = value!({"z": "$(echo run) `echo run` '\"; é", "a": u64::MAX});
    assert_eq!(eval("cat", &item).await.unwrap().to_string(), item.to_string());
    assert_eq!(eval("echo $#", &item).await, Ok(value!(0)));
    assert_eq!(eval("echo two words", 0).await, Ok(value!("two words")));
    assert_eq!(eval("ls", 0).await, Ok(Value::Null));
    assert_eq!(
        run(&shell().build(), once("shell", "cat", value!([1, 2]))).await,
        Ok(value!([1, 2]))
    );
    assert_eq!(eval(r"printf '\377'", 0).await.unwrap_err().code(), "invalid_result");
    for depth in [101, 500] {
        let source = format!("echo '{}{}'", "[".repeat(depth), "]".repeat(depth));
        assert_eq!(eval(&source, 0).await.unwrap_err().code(), "invalid_result");
    }
}

#[tokio::test]
async fn only_depth_makes_a_failure_of_output_that_is_not_read_as_json() {
    let deep =
        format!("{}0{}", r#"{"a": [null, true, -1, 2, 0.5, "s", "#.repeat(200), "]}".repeat(200));
    let failure = eval(&format!("echo '{deep}'"), 0).await.unwrap_err();
    assert!(failure.message().contains("100 deep"), "{failure}");
    let wide = format!("[{}", "[],".repeat(200));
    for text in [&wide, "[1e999]", "[INFO] done"] {
        assert_eq!(eval(&format!("echo '{text}'"), 0).await, Ok(value!(text)));
    }
}

#[tokio::test]
async fn the_environment_is_clean_and_its_secrets_are_scrubbed() {
    let builder = shell().env("REGION", "north").secret_env("TOKEN", "canary-7f3a91");
    assert!(!format!("{builder:?}").contains("canary"));
    let (runner, (context, progress)) = (builder.build(), watched());
    let source = "echo \"$TOKEN\" >&2; echo \"$REGION,$HOME,$CARGO,$TOKEN\"";
    let result = runner.run(request("shell", source, 0), &context).await.unwrap();
    assert!(result.as_str().unwrap().starts_with("north,,,"), "{result}");
    let source = "printf can >&2; sleep 0; printf ary-7f3a91 >&2; exit 1";
    let failure = runner.run(request("shell", source, 0), &context).await.unwrap_err();
    drop(context);
    let progress: Vec<_> = progress.collect().await;
    assert_eq!(progress.len(), 2);
    assert!(!format!("{result} {failure:?} {progress:?}").contains("7f3a91"));
}

#[tokio::test]
async fn the_directory_is_fresh_unless_the_host_names_one() {
    let used = eval("touch left; pwd", 0).await.unwrap();
    assert!(!std::path::Path::new(used.as_str().unwrap()).exists());
    let directory = tempfile::tempdir().unwrap();
    let runner = shell().current_dir(directory.path()).build();
    run(&runner, request("shell", "touch left", 0)).await.unwrap();
    assert!(directory.path().join("left").exists());
}

#[tokio::test]
async fn large_input_and_output_do_not_deadlock() {
    let large = Value::from("é".repeat(1 << 20));
    assert_eq!(eval("yes | head -c 300000 >&2; cat", &large).await.unwrap(), large);
    assert_eq!(eval("echo unread", &large).await, Ok(value!("unread")));
    let failure = eval("yes", &large).await.unwrap_err();
    assert_eq!((failure.code(), failure.is_doubtful()), ("result_too_large", true));
}

#[tokio::test]
async fn a_failing_exit_has_the_end_of_standard_error() {
    let failure = eval("yes é | head -n 50000 >&2; echo last >&2; exit 3", 0).await.unwrap_err();
    assert_eq!((failure.code(), &failure.details()["status"]), ("code_exit", &value!(3)));
    assert!(failure.message().ends_with("é\nlast") && failure.message().len() < 2100);
    assert!(!failure.message().contains('\u{fffd}') && !failure.is_retryable());
    assert!(eval("kill -9 $$", 0).await.unwrap_err().is_doubtful());
}

#[tokio::test]
async fn a_missing_interpreter_or_runtime_is_named() {
    let runner = CodeRunner::builder().shell("./no-such-shell").build();
    let failure = run(&runner, request("shell", "", 0)).await.unwrap_err();
    assert_eq!((failure.code(), failure.is_doubtful()), ("code_unavailable", false));
    assert!(failure.message().contains("no-such-shell"));
    let outside = std::thread::spawn(|| futures::executor::block_on(eval("", 0)));
    assert_eq!(outside.join().unwrap().unwrap_err().code(), "no_runtime");
}

#[tokio::test]
async fn a_time_out_is_in_doubt() {
    let runner = shell().timeout(Duration::from_millis(50)).build();
    let failure = run(&runner, request("shell", "sleep 100000", 0)).await.unwrap_err();
    assert_eq!(
        (failure.code(), failure.is_doubtful(), failure.is_retryable()),
        ("timeout", true, false)
    );
}

#[tokio::test]
async fn the_whole_group_ends() {
    for ending in ["exit", "timeout", "cancel", "drop"] {
        // The grandchild holds a named pipe open, so reading that ends only when it is dead.
        let directory = tempfile::tempdir().unwrap();
        let pipe = directory.path().join("pipe");
        assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        let reader = tokio::task::spawn_blocking(move || std::fs::read_to_string(pipe).unwrap());
        let limit = if ending == "timeout" { Duration::from_secs(8) } else { Duration::MAX };
        let runner = shell().current_dir(directory.path()).timeout(limit).build();
        let last = if ending == "exit" { "" } else { "wait" };
        let source = format!("exec 3>pipe; echo open >&3; sleep 100000 & echo ready >&2; {last}");
        let (context, mut progress) = watched();
        let (context, canceller) = context.cancellable();
        let call = runner.run(request("shell", &source, 0), &context);
        if let Either::Right((_, call)) = select(call, progress.next()).await {
            match ending {
                "drop" => drop(call),
                "cancel" => {
                    drop(canceller);
                    assert_eq!(call.await.unwrap_err().code(), "cancelled");
                }
                _ => assert_eq!(call.await.is_ok(), ending == "exit"),
            }
        }
        assert_eq!(reader.await.unwrap(), "open\n");
    }
}
