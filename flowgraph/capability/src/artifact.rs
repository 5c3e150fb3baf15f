use crate::{Failure, RunContext};
use data_encoding::HEXLOWER;
use flowgraph_value::{Text, Value, object};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use std::pin::Pin;
use std::sync::Arc;

/// Bytes that come in pieces of any size.
pub type ByteStream<'a> = Pin<Box<dyn Stream<Item = Result<Vec<u8>, Failure>> + Send + 'a>>;

/// Keeps bytes, which never sit in items, under the hash of their content.
#[async_trait::async_trait]
#[auto_impl::auto_impl(Arc)]
pub trait Artifacts: Send + Sync {
    /// Keeps the bytes. Equal bytes get the same id, whatever their media type.
    async fn put(&self, bytes: Vec<u8>, media_type: &str) -> Result<ArtifactRef, Failure>;

    /// The bytes with this id. Bytes that no longer have that hash are a failure.
    async fn read(&self, id: &str) -> Result<Option<Vec<u8>>, Failure>;

    /// Keeps bytes that a run needs and its journal does not name. A store that has the run keeps
    /// them until that is deleted, and no longer. By default it is [`Self::put`].
    async fn put_for_run(&self, bytes: Vec<u8>, _run: &str) -> Result<ArtifactRef, Failure> {
        self.put(bytes, ArtifactRef::ANY_BYTES).await
    }

    /// Keeps bytes as they come, with a name such as a file's. If the stream fails, there is no
    /// artifact. By default it gathers them all for [`Self::put`].
    async fn put_stream(
        &self,
        bytes: ByteStream<'_>,
        media_type: &str,
        name: Option<&str>,
    ) -> Result<ArtifactRef, Failure> {
        Ok(self.put(bytes.try_concat().await?, media_type).await?.with_name(name))
    }

    /// The artifact with this id, to be read piece by piece. By default that is one piece, from
    /// [`Self::read`], with no name and the media type `application/octet-stream`.
    async fn read_stream(&self, id: &str) -> Result<Option<Artifact>, Failure> {
        Ok(self.read(id).await?.map(|bytes| {
            let reference = ArtifactRef {
                sha256: id.into(),
                media_type: ArtifactRef::ANY_BYTES.into(),
                size: bytes.len() as u64,
                name: None,
            };
            Artifact::new(reference, stream::iter([Ok(bytes)]).boxed())
        }))
    }

    /// The place for a run's artifacts, or `None` for this one. By default it refuses a run of any
    /// scope but the default one.
    fn artifacts_for(&self, run: &RunContext) -> Result<Option<Arc<dyn Artifacts>>, Failure> {
        run.scope().default_only("place for artifacts")
    }
}

/// An artifact that is being read.
#[non_exhaustive]
pub struct Artifact {
    /// Its size, and the name and media type that it was last put with.
    pub reference: ArtifactRef,
    /// Its bytes. The stream fails if they no longer have their hash.
    pub bytes: ByteStream<'static>,
}

impl Artifact {
    /// An artifact with these bytes.
    pub fn new(reference: ArtifactRef, bytes: ByteStream<'static>) -> Self {
        Self { reference, bytes }
    }
}

impl std::fmt::Debug for Artifact {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Artifact").field("reference", &self.reference).finish_non_exhaustive()
    }
}

/// How an item refers to bytes: `{"$artifact": {id, media_type, size, sha256}}`, and `name` if
/// they have one. It can be a field of the arguments and of the result of a [`Tool`](crate::Tool).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArtifactRef {
    sha256: Text,
    media_type: Text,
    size: u64,
    name: Option<Text>,
}

impl ArtifactRef {
    /// The media type of bytes of which nothing is known.
    pub const ANY_BYTES: &str = "application/octet-stream";

    /// Refers to `size` bytes with this hash.
    pub fn new(sha256: [u8; 32], media_type: impl Into<Text>, size: u64) -> Self {
        let sha256 = HEXLOWER.encode(&sha256).into();
        Self { sha256, media_type: media_type.into(), size, name: None }
    }

    /// Sets [`Self::name`].
    #[must_use]
    pub fn with_name(self, name: Option<&str>) -> Self {
        Self { name: name.filter(|name| !name.is_empty()).map(Text::from), ..self }
    }

    /// Reads a reference, if the value is one and its id is its hash.
    pub fn from_value(value: &Value) -> Option<Self> {
        let fields = &value["$artifact"];
        let (sha256, media_type) = (fields["sha256"].as_text()?, fields["media_type"].as_text()?);
        let size = fields["size"].as_u64()?;
        let is_hex = sha256.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
        (is_hex && sha256.len() == 64 && fields["id"].as_text() == Some(sha256)).then(|| Self {
            sha256: sha256.clone(),
            media_type: media_type.clone(),
            size,
            name: fields["name"].as_text().cloned(),
        })
    }

    /// The id to read by: the SHA-256 of the bytes, in lower-case hex.
    pub fn id(&self) -> &str {
        &self.sha256
    }

    /// What the bytes are, such as `image/png`.
    pub fn media_type(&self) -> &str {
        &self.media_type
    }

    /// What people call them, such as `invoice.pdf`.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// How many bytes there are.
    pub fn size(&self) -> u64 {
        self.size
    }
}

impl From<ArtifactRef> for Value {
    fn from(ArtifactRef { sha256, media_type, size, name }: ArtifactRef) -> Self {
        let mut fields = object! {
            "id" => &sha256, "media_type" => media_type, "size" => size, "sha256" => &sha256,
        };
        fields.extend(name.map(|name| ("name", name)));
        object! {"$artifact" => fields}.into()
    }
}
