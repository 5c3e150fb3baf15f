//! The tokens of a server's API.

use crate::{Config, ServerError};
use flowgraph_connect::secrets::Secret;
use flowgraph_server::Access;
use std::collections::HashMap;

/// A token that does not come from the file.
#[derive(Clone)]
pub(crate) struct Token {
    /// What an error calls it.
    pub(crate) name: String,
    pub(crate) secret: Secret,
    pub(crate) access: Access,
}

pub(crate) fn check_distinct(config: &Config, others: &[Token]) -> Result<(), ServerError> {
    let people = config.people().map(|(name, secret)| (format!("the token of `{name}`"), secret));
    let others = others.iter().map(|token| (token.name.clone(), &token.secret));
    let mut names = HashMap::new();
    for (name, secret) in people.chain(others) {
        if let Some(first) = names.insert(secret.expose().trim(), name.clone()) {
            return Err(ServerError::SameToken { first, second: name });
        }
    }
    Ok(())
}
