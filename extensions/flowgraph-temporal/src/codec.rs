//! Large payloads go by reference. The SDK calls this outside a workflow, so a workflow sees whole
//! values and its history holds only their hashes.

use crate::outline::{self, Part};
use crate::wire::{self, Label};
use flowgraph::Failure;
use flowgraph::capability::Artifacts;
use futures::future::{BoxFuture, try_join_all};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::Duration;
use temporalio_common::data_converters::{
    PayloadCodec, PayloadConversionError, SerializationContextData,
};
use temporalio_common::protos::temporal::api::common::v1::Payload;

/// The most bytes of a payload that stays in the history.
pub(crate) const INLINE: usize = 64 << 10;
/// The encoding of an [`Outlined`].
const OUTLINED: &str = "json/flowgraph-reference-2";
/// The encoding of a [`Sliced`].
const SLICED: &str = "json/flowgraph-reference-1";
/// What each artifact begins with, so that none is also a flow's own and goes with another run.
const MARK: &[u8] = b"flowgraph-temporal\n";
const PIECES_AT_ONCE: usize = 8;
/// How often a store that fails is tried, and after how long.
const PATIENCE: (u32, Duration) = (5, Duration::from_millis(400));

/// Names the artifact that lists a payload's [parts](Part).
#[derive(Serialize, Deserialize)]
struct Outlined {
    size: usize,
    outline: String,
}

/// How release 0.1.0 named the artifacts that make up a payload.
#[derive(Deserialize)]
struct Sliced {
    artifacts: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Codec(pub(crate) Option<Arc<dyn Artifacts>>);

type Converted<T> = Result<T, PayloadConversionError>;

fn damaged(error: impl std::fmt::Display) -> Failure {
    Failure::new("damaged_payload", format!("a large value is damaged: {error}"))
}

fn lacking() -> Failure {
    let advice =
        "a value is in a store that this process lacks; give all clients and workers the same";
    Failure::new("other_store", advice)
}

async fn patiently<T, F: Future<Output = Result<T, Failure>>>(
    attempt: impl Fn() -> F,
) -> Result<T, Failure> {
    for _ in 1..PATIENCE.0 {
        if let Ok(done) = attempt().await {
            return Ok(done);
        }
        tokio::time::sleep(PATIENCE.1).await;
    }
    attempt().await
}

impl Codec {
    /// Only a payload that names its run is stored. Any other, as a query's result, is in no history.
    pub(crate) async fn store(self, whole: Payload) -> Result<Payload, Failure> {
        let run = Label::Run.of(&whole).filter(|_| whole.data.len() > INLINE);
        let (Some(store), Some(run)) = (&self.0, run) else { return Ok(whole) };
        let put = |bytes: Vec<u8>| async move {
            let kept = patiently(|| store.put_for_run([MARK, &bytes].concat(), run)).await?;
            Ok::<_, Failure>(kept.id().to_owned())
        };
        let parts = outline::split(str::from_utf8(&whole.data).map_err(damaged)?);
        let puts = Vec::from_iter(parts.into_iter().map(|part| part.try_map(put)));
        let parts: Vec<_> = stream::iter(puts).buffered(PIECES_AT_ONCE).try_collect().await?;
        let outline = put(serde_json::to_vec(&parts).map_err(damaged)?).await?;
        let reference = Outlined { size: whole.data.len(), outline };
        Ok(wire::recoded(whole, OUTLINED, serde_json::to_vec(&reference).map_err(damaged)?))
    }

    pub(crate) async fn load(self, stored: Payload) -> Result<Payload, Failure> {
        let data = if wire::is_encoded_as(&stored, OUTLINED) {
            self.load_outlined(serde_json::from_slice(&stored.data).map_err(damaged)?).await?
        } else if wire::is_encoded_as(&stored, SLICED) {
            let Sliced { artifacts } = serde_json::from_slice(&stored.data).map_err(damaged)?;
            try_join_all(artifacts.iter().map(|id| self.read(id))).await?.concat()
        } else {
            return Ok(stored);
        };
        Ok(wire::recoded(stored, wire::JSON, data))
    }

    async fn load_outlined(&self, reference: Outlined) -> Result<Vec<u8>, Failure> {
        let outline = self.read_marked(reference.outline).await?;
        let mut parts = Vec::new();
        for part in serde_json::from_slice::<Vec<Part<String>>>(&outline).map_err(damaged)? {
            parts.push(part.try_map(|id| self.read_marked(id)).await?);
        }
        outline::join(parts).map_err(damaged)
    }

    async fn read_marked(&self, id: String) -> Result<Vec<u8>, Failure> {
        let bytes = self.read(&id).await?;
        bytes.strip_prefix(MARK).map(Vec::from).ok_or_else(|| damaged("it lacks its mark"))
    }

    async fn read(&self, id: &str) -> Result<Vec<u8>, Failure> {
        let store = self.0.as_ref().ok_or_else(lacking)?;
        patiently(|| store.read(id)).await?.ok_or_else(lacking)
    }
}

pub(crate) fn converted(all: Result<Vec<Payload>, Failure>) -> Converted<Vec<Payload>> {
    all.map_err(|failure| PayloadConversionError::EncodingError(failure.into()))
}

impl PayloadCodec for Codec {
    fn encode(
        &self,
        _: &SerializationContextData,
        all: Vec<Payload>,
    ) -> BoxFuture<'static, Converted<Vec<Payload>>> {
        try_join_all(all.into_iter().map(|one| self.clone().store(one))).map(converted).boxed()
    }

    fn decode(
        &self,
        _: &SerializationContextData,
        all: Vec<Payload>,
    ) -> BoxFuture<'static, Converted<Vec<Payload>>> {
        try_join_all(all.into_iter().map(|one| self.clone().load(one))).map(converted).boxed()
    }
}
