//! Ids, and the names that people read.

use super::error::FlowsError;
use flowgraph::{Graph, Text, Value};
use sha2::{Digest, Sha256};
use uuid::Uuid;

const LONGEST_ID: usize = 100;
const LONGEST_NAME: usize = 200;

/// Random letters and digits, of five bits each.
pub(crate) fn random(length: usize) -> String {
    const SIGNS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
    // In the second half of a random UUID, only the two highest bits of one byte are fixed.
    let halves = std::iter::repeat_with(|| Uuid::new_v4().as_u64_pair().1);
    let bytes = halves.flat_map(u64::to_be_bytes).take(length);
    bytes.map(|byte| char::from(SIGNS[usize::from(byte % 32)])).collect()
}

/// 128 bits of the SHA-256 of a value, which is the same in every process and release.
pub(crate) fn digest(value: &Value) -> String {
    hex::encode(&Sha256::digest(value.to_string())[..16])
}

/// The random end keeps a new flow from taking over the memory and the URL of a deleted one.
pub(crate) fn flow_id(name: &str) -> Text {
    let name = name.to_lowercase();
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.take(4).collect::<Vec<_>>().join("-");
    slug.truncate(32);
    format!("{}-{}", if slug.is_empty() { "flow" } else { &slug }, random(5)).into()
}

pub(crate) fn draft_id() -> String {
    format!("d{}", random(7))
}

/// An id of the caller's choice, which has to stand in a URL and a command as it is.
pub(crate) fn check_id(what: &str, id: &str) -> Result<(), FlowsError> {
    let plain = id.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    if plain && (1..=LONGEST_ID).contains(&id.len()) && !id.starts_with(['.', '-']) {
        return Ok(());
    }
    let rule = "letters, digits, `-`, `_` and `.`, and start with neither `.` nor `-`";
    Err(FlowsError::Invalid(format!("a {what}'s id must be 1 to {LONGEST_ID} bytes of {rule}")))
}

pub(crate) fn check_name(name: &Text) -> Result<Text, FlowsError> {
    let fits = name.chars().count() <= LONGEST_NAME && !name.contains(char::is_control);
    if fits && !name.trim().is_empty() {
        return Ok(name.clone());
    }
    let rule = format!("must be one line of 1 to {LONGEST_NAME} characters");
    Err(flowgraph::ParameterError::invalid("name", rule).into())
}

/// The name that was given, or else the graph's own.
pub(crate) fn name_of(given: Option<&Text>, graph: &Graph) -> Result<Text, FlowsError> {
    if let Some(given) = given {
        return check_name(given);
    }
    let own = graph.name().and_then(|name| check_name(&name.into()).ok());
    Ok(own.unwrap_or_else(|| "Untitled".into()))
}
