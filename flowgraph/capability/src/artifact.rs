use crate::Failure;
use data_encoding::HEXLOWER;
use flowgraph_value::{Text, Value, object};

/// Keeps bytes, which never sit in items, under the hash of their content.
#[async_trait::async_trait]
#[auto_impl::auto_impl(Arc)]
pub trait Artifacts: Send + Sync {
    /// Keeps the bytes. Equal bytes get the same id, whatever their media type.
    async fn put(&self, bytes: Vec<u8>, media_type: &str) -> Result<ArtifactRef, Failure>;

    /// The bytes with this id. Bytes that no longer have that hash are a failure.
    async fn read(&self, id: &str) -> Result<Option<Vec<u8>>, Failure>;
}

/// How an item refers to bytes: `{"$artifact": {id, media_type, size, sha256}}`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArtifactRef {
    sha256: Text,
    media_type: Text,
    size: u64,
}

impl ArtifactRef {
    /// Refers to `size` bytes with this hash.
    pub fn new(sha256: [u8; 32], media_type: impl Into<Text>, size: u64) -> Self {
        Self { sha256: HEXLOWER.encode(&sha256).into(), media_type: media_type.into(), size }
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

    /// How many bytes there are.
    pub fn size(&self) -> u64 {
        self.size
    }
}

impl From<ArtifactRef> for Value {
    fn from(ArtifactRef { sha256, media_type, size }: ArtifactRef) -> Self {
        let fields = object! {
            "id" => &sha256, "media_type" => media_type, "size" => size, "sha256" => &sha256,
        };
        object! {"$artifact" => fields}.into()
    }
}
