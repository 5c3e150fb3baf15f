//! Scripts of a pending reply and its completion.

use super::{HOUR, begin, code, job, results};
use flowgraph_exec::mock::{Mocks, Reply};
use flowgraph_exec::{Engine, Outcome, Status};
use futures::executor::block_on;

fn run(replies: impl IntoIterator<Item = Reply>) -> Outcome {
    let mocks = replies.into_iter().fold(Mocks::new(), |mocks, reply| mocks.tool("render", reply));
    let flow = job("render", "timeout: 1s, retry: {attempts: 2, delay: 0s}");
    block_on(begin(&Engine::new().with_mocks(mocks), &flow))
}

#[test]
fn a_script_completes_a_call_or_lets_its_deadline_pass() {
    let pending = || Reply::pending(HOUR);
    let busy = pending().then(Reply::error("busy").retryable());
    let ended = run([busy, pending().then(Reply::value("done").after(HOUR / 2))]);
    assert_eq!(results(&ended), ["tool_error", "done"]);
    assert_eq!(ended.elapsed(), HOUR / 2);

    for late in [Reply::hang(), Reply::value(1).after(HOUR * 2)] {
        let failed = run([pending().then(late)]);
        assert_eq!((code(&failed), failed.elapsed()), ("not_completed", HOUR));
    }
    assert_eq!(run([pending()]).status(), Status::Waiting);
}
