//! Large payloads go by reference. The SDK calls this outside a workflow, so a workflow sees whole
//! values and its history holds only their hashes.

use crate::wire::{PAGE, is_encoded_as, payload};
use flowgraph::Failure;
use flowgraph::capability::Artifacts;
use futures::FutureExt;
use futures::future::{BoxFuture, try_join_all};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::Duration;
use temporalio_common::data_converters::{
    PayloadCodec, PayloadConversionError, SerializationContextData,
};
use temporalio_common::protos::temporal::api::common::v1::Payload;

/// The most bytes of a payload that stays in the history.
pub(crate) const INLINE: usize = 64 << 10;
/// A journal only grows, so all but the last piece of it are stored already when it comes again.
const PIECE: usize = 1 << 20;
const REFERENCE: &str = "json/flowgraph-reference-1";
/// A result that cannot be stored leaves its call in doubt, so a store gets time to come back.
const PATIENCE: (u32, Duration) = (5, Duration::from_millis(400));

#[derive(Serialize, Deserialize)]
struct Reference {
    encoding: String,
    size: usize,
    artifacts: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Codec(pub(crate) Option<Arc<dyn Artifacts>>);

type Converted<T> = Result<T, PayloadConversionError>;

fn failed(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> PayloadConversionError {
    PayloadConversionError::EncodingError(error.into())
}

async fn patiently<T, F: Future<Output = Result<T, Failure>>>(
    attempt: impl Fn() -> F,
) -> Converted<T> {
    for _ in 1..PATIENCE.0 {
        if let Ok(done) = attempt().await {
            return Ok(done);
        }
        tokio::time::sleep(PATIENCE.1).await;
    }
    attempt().await.map_err(failed)
}

impl Codec {
    async fn store(self, whole: Payload) -> Converted<Payload> {
        let large = whole.data.len() > INLINE && !is_encoded_as(&whole, PAGE);
        let Some(store) = self.0.filter(|_| large) else { return Ok(whole) };
        let mut artifacts = Vec::new();
        for piece in whole.data.chunks(PIECE) {
            let kept = patiently(|| store.put(piece.into(), "application/octet-stream")).await?;
            artifacts.push(kept.id().into());
        }
        let encoding = whole.metadata.get("encoding").map(|name| String::from_utf8_lossy(name));
        let encoding = encoding.unwrap_or_default().into();
        let reference = Reference { encoding, size: whole.data.len(), artifacts };
        Ok(payload(REFERENCE, serde_json::to_vec(&reference).map_err(failed)?))
    }

    async fn load(self, stored: Payload) -> Converted<Payload> {
        if !is_encoded_as(&stored, REFERENCE) {
            return Ok(stored);
        }
        let lacking = || {
            failed(
                "a value is in a store that this process lacks; give all clients and workers the same",
            )
        };
        let Reference { encoding, artifacts, .. } =
            serde_json::from_slice(&stored.data).map_err(failed)?;
        let (store, mut data) = (self.0.ok_or_else(lacking)?, Vec::new());
        for id in &artifacts {
            data.extend(patiently(|| store.read(id)).await?.ok_or_else(lacking)?);
        }
        Ok(payload(&encoding, data))
    }
}

impl PayloadCodec for Codec {
    fn encode(
        &self,
        _: &SerializationContextData,
        all: Vec<Payload>,
    ) -> BoxFuture<'static, Converted<Vec<Payload>>> {
        try_join_all(all.into_iter().map(|one| self.clone().store(one))).boxed()
    }

    fn decode(
        &self,
        _: &SerializationContextData,
        all: Vec<Payload>,
    ) -> BoxFuture<'static, Converted<Vec<Payload>>> {
        try_join_all(all.into_iter().map(|one| self.clone().load(one))).boxed()
    }
}
