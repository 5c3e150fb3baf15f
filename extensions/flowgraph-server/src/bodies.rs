//! Reading the bodies of requests, within a bound on all that are arriving at once.

use crate::reply::Refusal;
use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use futures::StreamExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

const MOST_ARRIVING: usize = 256 << 20;
/// A body of this size is read however many others are arriving, so that large ones shut out no one.
const SMALL_BODY: usize = 16 << 10;

/// Its clones count together.
#[derive(Clone)]
pub(crate) struct Bodies {
    arriving: Arc<AtomicUsize>,
    most_arriving: usize,
}

impl Default for Bodies {
    fn default() -> Self {
        Self { arriving: Arc::default(), most_arriving: MOST_ARRIVING }
    }
}

/// The bytes of one body so far, which count until this is dropped.
struct Arriving<'a> {
    bodies: &'a Bodies,
    size: usize,
}

impl Drop for Arriving<'_> {
    fn drop(&mut self) {
        self.bodies.arriving.fetch_sub(self.size, Ordering::Relaxed);
    }
}

pub(crate) fn too_large(most: usize) -> Refusal {
    let message = format!("the body must arrive whole, and have at most {most} bytes");
    Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", message)
}

impl Bodies {
    pub(crate) async fn read(&self, body: Body, most: usize) -> Result<Bytes, Refusal> {
        let mut own = Arriving { bodies: self, size: 0 };
        let mut bytes = Vec::new();
        let mut parts = body.into_data_stream();
        while let Some(part) = parts.next().await {
            let part = part.map_err(|_| too_large(most))?;
            own.size += part.len();
            let all = self.arriving.fetch_add(part.len(), Ordering::Relaxed) + part.len();
            if own.size > most {
                return Err(too_large(most));
            } else if own.size > SMALL_BODY && all > self.most_arriving.max(most) {
                let message = "too many large bodies are arriving; try again shortly";
                return Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, "busy", message));
            }
            bytes.extend_from_slice(&part);
        }
        Ok(bytes.into())
    }
}

#[cfg(test)]
#[tokio::test]
async fn a_large_body_is_refused_while_others_fill_the_bound() {
    use futures::{FutureExt, stream};
    let bodies = Bodies { most_arriving: 100_000, ..Bodies::default() };
    let code = async |size: usize| {
        let refusal = bodies.read(vec![0; size].into(), 100_000).await.err();
        refusal.map(|refusal| refusal.error()["code"].clone())
    };
    let half = stream::iter([Ok::<_, std::io::Error>(vec![0; 99_000])]).chain(stream::pending());
    let mut stalled = bodies.read(Body::from_stream(half), 100_000).boxed();
    assert!((&mut stalled).now_or_never().is_none());
    assert_eq!((code(50_000).await, code(5000).await), (Some("busy".into()), None));
    drop(stalled);
    assert_eq!((code(50_000).await, code(100_001).await), (None, Some("body_too_large".into())));
}
