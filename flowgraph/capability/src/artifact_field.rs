//! An artifact as a field of a tool's arguments or result, and the way to its bytes.

use crate::{Artifact, ArtifactRef, Artifacts, ByteStream, CallContext, Failure};
use flowgraph_value::Value;
use futures_util::{StreamExt, TryStreamExt, stream};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use std::borrow::Cow;
use std::sync::Arc;

/// The SHA-256 of no bytes. Mocks and dry runs take the schema's example, so that must be an
/// artifact which a real tool can read on any host.
const EMPTY: &str = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

impl Serialize for ArtifactRef {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Value::from(self.clone()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for ArtifactRef {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let reference = Self::from_value(&Value::deserialize(deserializer)?);
        reference.ok_or_else(|| de::Error::custom("expected a reference to an artifact"))
    }
}

impl JsonSchema for ArtifactRef {
    fn schema_name() -> Cow<'static, str> {
        "ArtifactRef".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let hash = json_schema!({"type": "string", "pattern": "^[0-9a-f]{64}$"});
        json_schema!({
            "description": "A reference to stored bytes. Pass it on unchanged.",
            "type": "object",
            "required": ["$artifact"],
            "properties": {"$artifact": {
                "type": "object",
                "required": ["id", "media_type", "size", "sha256"],
                "properties": {
                    "id": hash,
                    "media_type": {"type": "string"},
                    "size": {"type": "integer", "minimum": 0},
                    "sha256": hash,
                    "name": {"type": "string"},
                },
            }},
            "examples": [{"$artifact": {
                "id": EMPTY, "media_type": Self::ANY_BYTES, "size": 0, "sha256": EMPTY, "name": "sample",
            }}],
        })
    }
}

/// The artifacts of the run's scope.
impl CallContext {
    /// The bytes of an artifact. One that the run's scope lacks is the failure `unknown_artifact`.
    pub async fn read_artifact(&self, artifact: &ArtifactRef) -> Result<Vec<u8>, Failure> {
        self.read_artifact_stream(artifact).await?.try_concat().await
    }

    /// As [`Self::read_artifact`], piece by piece.
    pub async fn read_artifact_stream(
        &self,
        artifact: &ArtifactRef,
    ) -> Result<ByteStream<'static>, Failure> {
        if artifact.id() == EMPTY && artifact.size() == 0 {
            return Ok(stream::empty().boxed());
        }
        let found = self.artifacts_in_scope()?.read_stream(artifact.id()).await?;
        // A tool may have judged by the size whether it can take the bytes.
        let has_size = |found: &Artifact| found.reference.size() == artifact.size();
        found.filter(has_size).map(|found| found.bytes).ok_or_else(|| {
            let message = "there is no artifact with this id and size; it may have been deleted";
            Failure::new("unknown_artifact", message)
        })
    }

    /// Keeps bytes, and gives the reference to put in a result.
    pub async fn save_artifact(
        &self,
        bytes: impl Into<Vec<u8>>,
        media_type: &str,
    ) -> Result<ArtifactRef, Failure> {
        let bytes = bytes.into();
        self.artifacts_in_scope()?.put(bytes, media_type).await
    }

    /// Keeps bytes as they come, with a name such as a file's. If the stream fails, there is no artifact.
    pub async fn save_artifact_stream(
        &self,
        bytes: ByteStream<'_>,
        media_type: &str,
        name: Option<&str>,
    ) -> Result<ArtifactRef, Failure> {
        self.artifacts_in_scope()?.put_stream(bytes, media_type, name).await
    }

    fn artifacts_in_scope(&self) -> Result<Arc<dyn Artifacts>, Failure> {
        let Some(all) = &self.artifacts else {
            let message = "the host has no place for artifacts; give it one with `with_artifacts`";
            return Err(Failure::new("missing_capability", message));
        };
        Ok(all.artifacts_for(self.run_context())?.unwrap_or_else(|| all.clone()))
    }
}
