//! A long replay lets other tasks have the thread. It waits for nothing else.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

/// Is pending once.
pub(super) async fn pause() {
    let mut has_paused = false;
    std::future::poll_fn(|context| {
        if std::mem::replace(&mut has_paused, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

/// Takes a replay to its end without its pauses. Any other future would make this spin.
pub fn at_once<T>(replay: impl Future<Output = T>) -> T {
    let mut replay = pin!(replay);
    loop {
        if let Poll::Ready(result) = replay.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return result;
        }
    }
}
