//! What a webhook's `auth` names.

use crate::config::{Field, Reader};
use crate::{Object, Text, Value, object};

/// How the caller of a webhook proves itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Auth {
    /// It need not.
    None,
    /// With `Authorization: Bearer SECRET`.
    Bearer,
    /// With `X-Hub-Signature-256`.
    Github,
    /// With `X-Slack-Signature` and `X-Slack-Request-Timestamp`.
    Slack,
    /// As a plugin's [`Verifier`](super::Verifier) asks.
    Plugin,
}

pub(super) const BUILT_IN: [(&str, Auth); 4] = [
    ("none", Auth::None),
    ("bearer", Auth::Bearer),
    ("github", Auth::Github),
    ("slack", Auth::Slack),
];

impl Auth {
    /// What `auth: NAME` means. Any name that is not built in is taken for a plugin's.
    pub fn named(name: &str) -> Self {
        BUILT_IN.iter().find(|(own, _)| *own == name).map_or(Self::Plugin, |(_, auth)| *auth)
    }
}

/// Any text, since only a host knows its verifiers.
#[derive(Clone, Debug)]
pub struct AuthName(pub(super) Text);

impl Field for AuthName {
    fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
        Text::read(value, reader).map(Self)
    }

    fn schema() -> Object {
        let built_in = object! {"enum" => BUILT_IN.map(|(name, _)| name).to_vec()};
        object! {"anyOf" => vec![built_in, Text::schema()]}
    }
}
