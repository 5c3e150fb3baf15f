//! Artifacts, in chunks.
//!
//! The head has the name, the media type, the size, the list of chunks and the last bytes, so a small
//! artifact is one blob. A chunk is known by the hash of all bytes up to its end. One pass of SHA-256
//! thus names each chunk, checks each before it is handed out, and gives the artifact's id.

use super::Database;
use super::sealing::{damaged, from_json, join, split, text_of, to_json};
use crate::StoreError;
use crate::backend::{Blob, Name, Payload, Stored, digest};
use data_encoding::HEXLOWER;
use flowgraph::capability::{Artifact, ArtifactRef, Artifacts, ByteStream, RunContext};
use flowgraph::{Failure, Timestamp};
use futures::{StreamExt, TryStreamExt, stream};
use sha2::{Digest, Sha256};
use std::sync::Arc;

const CHUNK: usize = 1 << 20;

type Hash = [u8; 32];

fn hash_so_far(hasher: &Sha256) -> Hash {
    hasher.clone().finalize().into()
}

fn head_of(artifact: &ArtifactRef, chunks: &[Hash], rest: &[u8]) -> Stored<Vec<u8>> {
    Ok(join(&[
        artifact.name().unwrap_or_default().as_bytes(),
        artifact.media_type().as_bytes(),
        &to_json(&artifact.size())?,
        HEXLOWER.encode(chunks.as_flattened()).as_bytes(),
        rest,
    ]))
}

/// An artifact that is being put.
struct Upload<'a> {
    store: &'a Database,
    hasher: Sha256,
    chunks: Vec<Hash>,
    rest: Vec<u8>,
}

impl Upload<'_> {
    async fn add(&mut self, mut bytes: &[u8]) -> Stored<()> {
        while !bytes.is_empty() {
            if self.rest.len() == CHUNK {
                self.put_chunk().await?;
            }
            let (now, later) = bytes.split_at(bytes.len().min(CHUNK - self.rest.len()));
            self.rest.extend_from_slice(now);
            bytes = later;
        }
        Ok(())
    }

    async fn put_chunk(&mut self) -> Stored<()> {
        self.hasher.update(&self.rest);
        let hash = hash_so_far(&self.hasher);
        let clear = std::mem::replace(&mut self.rest, Vec::with_capacity(CHUNK));
        self.store.put_blob(self.store.chunk_name(&hash), true, clear, Vec::new()).await?;
        self.chunks.push(hash);
        Ok(())
    }

    async fn finish(self, media_type: &str, name: Option<&str>) -> Stored<ArtifactRef> {
        let Self { store, hasher, chunks, rest } = self;
        let hash = hasher.chain_update(&rest).finalize().into();
        let size = chunks.len() as u64 * CHUNK as u64 + rest.len() as u64;
        let reference = ArtifactRef::new(hash, media_type, size).with_name(name);
        let head = head_of(&reference, &chunks, &rest)?;
        let mentions = chunks.iter().map(|chunk| store.chunk_name(chunk)).collect();
        store.put_blob(store.name(&hash), false, head, mentions).await?;
        Ok(reference)
    }
}

/// An artifact that is being read.
struct Download {
    store: Database,
    id: Hash,
    hasher: Sha256,
    chunks: std::vec::IntoIter<Hash>,
    rest: Option<Vec<u8>>,
}

impl Download {
    async fn next_piece(&mut self) -> Stored<Option<Vec<u8>>> {
        let (piece, expected) = match self.chunks.next() {
            Some(hash) => (self.chunk(&hash).await?, hash),
            None => match self.rest.take() {
                Some(rest) => (rest, self.id),
                None => return Ok(None),
            },
        };
        self.hasher.update(&piece);
        if hash_so_far(&self.hasher) != expected {
            return Err(self.damaged("its hash has changed"));
        }
        Ok(Some(piece))
    }

    async fn chunk(&self, hash: &Hash) -> Stored<Vec<u8>> {
        let found = self.store.blob(self.store.chunk_name(hash)).await?;
        found.ok_or_else(|| self.damaged("a part of it is gone"))
    }

    fn damaged(&self, reason: &str) -> StoreError {
        StoreError::damaged(format!("artifact `{}`", HEXLOWER.encode(&self.id)), reason)
    }

    fn into_stream(self) -> ByteStream<'static> {
        let step = |mut download: Self| async move {
            Ok(download.next_piece().await?.map(|piece| (piece, download)))
        };
        stream::try_unfold(self, step).boxed()
    }
}

impl Database {
    fn chunk_name(&self, hash: &Hash) -> Name {
        self.name(&digest(&["chunk", &HEXLOWER.encode(hash)]))
    }

    async fn put_blob(
        &self,
        name: Name,
        is_chunk: bool,
        clear: Vec<u8>,
        mentions: Vec<Name>,
    ) -> Stored<()> {
        let payload = Payload { bytes: self.seal(clear)?, mentions };
        let blob = Blob { name, is_chunk, at: Timestamp::now(), payload };
        if self.backend().put_blob(&self.scope, blob).await? {
            return Ok(());
        }
        let advice = "a part of the artifact was deleted while it was being put; put it again";
        Err(StoreError::Unavailable(advice.into()))
    }

    async fn blob(&self, name: Name) -> Stored<Option<Vec<u8>>> {
        self.backend().blob(&self.scope, name).await?.map(|stored| self.unseal(stored)).transpose()
    }

    async fn find_artifact(&self, id: Hash) -> Stored<Option<Artifact>> {
        let Some(head) = self.blob(self.name(&id)).await? else { return Ok(None) };
        let [name, media_type, size, list, rest] = split(&head)?;
        let reference = ArtifactRef::new(id, text_of(media_type)?, from_json(size)?)
            .with_name(Some(&text_of(name)?));
        let list = HEXLOWER.decode(list).map_err(damaged)?;
        let download = Download {
            store: self.clone(),
            id,
            hasher: Sha256::new(),
            chunks: Vec::from(list.as_chunks().0).into_iter(),
            rest: Some(rest.to_vec()),
        };
        Ok(Some(Artifact::new(reference, download.into_stream())))
    }
}

#[async_trait::async_trait]
impl Artifacts for Database {
    async fn put(&self, bytes: Vec<u8>, media_type: &str) -> Result<ArtifactRef, Failure> {
        self.put_stream(stream::iter([Ok(bytes)]).boxed(), media_type, None).await
    }

    async fn read(&self, id: &str) -> Result<Option<Vec<u8>>, Failure> {
        match self.read_stream(id).await? {
            Some(artifact) => artifact.bytes.try_concat().await.map(Some),
            None => Ok(None),
        }
    }

    async fn put_for_run(&self, bytes: Vec<u8>, run: &str) -> Result<ArtifactRef, Failure> {
        let hash = Sha256::digest(&bytes).into();
        let reference = ArtifactRef::new(hash, ArtifactRef::ANY_BYTES, bytes.len() as u64);
        let head = self.seal(head_of(&reference, &[], &bytes)?)?;
        let payload = Payload { bytes: head, mentions: Vec::new() };
        let blob = Blob { name: self.name(&hash), is_chunk: false, at: Timestamp::now(), payload };
        self.backend().put_blob_for_run(&self.scope, blob, run).await?;
        Ok(reference)
    }

    async fn put_stream(
        &self,
        mut bytes: ByteStream<'_>,
        media_type: &str,
        name: Option<&str>,
    ) -> Result<ArtifactRef, Failure> {
        let mut upload =
            Upload { store: self, hasher: Sha256::new(), chunks: Vec::new(), rest: Vec::new() };
        while let Some(piece) = bytes.try_next().await? {
            upload.add(&piece).await?;
        }
        Ok(upload.finish(media_type, name).await?)
    }

    async fn read_stream(&self, id: &str) -> Result<Option<Artifact>, Failure> {
        match HEXLOWER.decode(id.as_bytes()).ok().and_then(|hash| hash.try_into().ok()) {
            Some(hash) => Ok(self.find_artifact(hash).await?),
            None => Ok(None),
        }
    }

    fn artifacts_for(&self, run: &RunContext) -> Result<Option<Arc<dyn Artifacts>>, Failure> {
        Ok(self.other_scope(run.scope())?.map(|store| store as _))
    }
}
