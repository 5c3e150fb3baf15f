//! Config files, and the capabilities that are built from them.

#[cfg(any(feature = "javascript", feature = "process"))]
mod code;
#[cfg(all(feature = "gmail", feature = "slack"))]
mod connections;
mod file;
mod limits;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(feature = "models")]
mod models;
#[cfg(feature = "slack")]
mod serving;

use flowgraph_connect::config::{Config, ConfigError};

fn parse(text: impl AsRef<[u8]>) -> Result<Config, ConfigError> {
    let value = |name: &str| match name {
        "KEY" => Some("canary-key"),
        "OTHER" => Some("canary-other"),
        "TRICKY" => Some("\"\n[mcp.x]\n${KEY}"),
        "EMPTY" => Some(""),
        _ => None,
    };
    Config::parse(text.as_ref(), |name| value(name).map(String::from))
}

/// Why a file does not parse. No error may quote a value.
fn fault(text: &str) -> String {
    let error = parse(text).unwrap_err();
    assert!(!format!("{error} {error:?}").contains("canary"), "{error:?}");
    error.to_string()
}
