use super::{InMemory, Tables};
use crate::RunStatus;
use crate::backend::{Blob, Blobs, Name, Payload, Stored};
use flowgraph::{Scope, Timestamp};
use std::collections::HashSet;

/// `backend::upkeep` says what the times mean.
pub(super) struct StoredBlob {
    is_chunk: bool,
    put: Timestamp,
    put_again: bool,
    released: Option<Timestamp>,
    pub(super) payload: Payload,
}

#[async_trait::async_trait]
impl Blobs for InMemory {
    async fn put_blob(&self, scope: &Scope, blob: Blob) -> Stored<bool> {
        let Blob { name, is_chunk, at, payload } = blob;
        self.with(scope, |tables, _| {
            if !payload.mentions.iter().all(|chunk| tables.blobs.contains_key(chunk)) {
                return Ok(false);
            }
            let old = tables.blobs.get(&name);
            let (put_again, released) = (old.is_some(), old.and_then(|old| old.released));
            tables
                .blobs
                .insert(name, StoredBlob { is_chunk, put: at, put_again, released, payload });
            Ok(true)
        })
    }

    async fn put_blob_for_run(&self, scope: &Scope, blob: Blob, run: &str) -> Stored<()> {
        let Blob { name, is_chunk, at, payload } = blob;
        self.with(scope, |tables, _| {
            let blob = StoredBlob { is_chunk, put: at, put_again: false, released: None, payload };
            tables.blobs.entry(name).or_insert(blob);
            tables.blobs_for_runs.entry(run.into()).or_default().insert(name);
            Ok(())
        })
    }

    async fn blob(&self, scope: &Scope, name: Name) -> Stored<Option<Vec<u8>>> {
        self.with(scope, |tables, _| Ok(tables.blobs.get(&name).map(|it| it.payload.bytes.clone())))
    }
}

impl Tables {
    pub(super) fn release_blob(&mut self, name: &Name, at: Timestamp) {
        if let Some(blob) = self.blobs.get_mut(name) {
            blob.released = blob.released.max(Some(at));
        }
    }

    /// The time from which a run may have put an artifact that its journal does not name yet.
    fn unrecorded_since(&self) -> Option<Timestamp> {
        let runs = self.runs.values().map(|run| &run.summary);
        runs.filter(|run| {
            run.status == RunStatus::Running
                || run.status == RunStatus::Waiting && run.remote
                || self.leases.contains_key(&run.id)
        })
        .map(|run| if run.remote { run.started } else { run.updated })
        .min()
    }

    /// Deletes the heads, or else the chunks, that are of no more use, and tells how many.
    pub(super) fn sweep_blobs(&mut self, chunks: bool, put_before: Option<Timestamp>) -> u64 {
        if put_before.is_some() {
            let Self { blobs_for_runs, runs, leases, .. } = self;
            blobs_for_runs.retain(|run, _| runs.contains_key(run) || leases.contains_key(run));
        }
        let payloads = self.documents.values().map(|document| &document.payload);
        let payloads = payloads.chain(self.blobs.values().map(|blob| &blob.payload));
        let mentioned: HashSet<_> = payloads
            .flat_map(|payload| &payload.mentions)
            .chain(self.runs.values().flat_map(|run| run.mentions.keys()))
            .chain(self.blobs_for_runs.values().flatten())
            .copied()
            .collect();
        let unrecorded_since = self.unrecorded_since();
        let is_unused = |name: &Name, blob: &mut StoredBlob| {
            let is_recorded = unrecorded_since.is_none_or(|since| blob.put < since);
            let is_released =
                blob.released.is_some_and(|at| !blob.put_again || blob.put <= at && is_recorded);
            let is_old = is_recorded && put_before.is_some_and(|time| blob.put < time);
            blob.is_chunk == chunks && !mentioned.contains(name) && (is_released || is_old)
        };
        let deleted: Vec<_> = self.blobs.extract_if(is_unused).map(|(_, blob)| blob).collect();
        for head in &deleted {
            for chunk in &head.payload.mentions {
                self.release_blob(chunk, head.put);
            }
        }
        deleted.len() as u64
    }
}
