//! Who the bearer of a token is.

use crate::reply::Refusal;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use flowgraph::Scope;
use flowgraph::capability::Answer;
use flowgraph_host::{Author, Belt, Flows, FlowsError, Level, Person};
use sha2::{Digest, Sha256};
use std::sync::Arc;
use subtle::ConstantTimeEq;

/// What the bearer of a token may do.
#[derive(Clone, Debug)]
pub struct Access {
    name: String,
    /// `None` for a person.
    level: Option<Level>,
    is_shared: bool,
    /// `None` for that of the server's own service.
    pub(crate) scope: Option<Scope>,
}

impl Access {
    /// Everything. Histories and answers have this name.
    pub fn person(name: impl Into<String>) -> Self {
        Self { name: name.into(), level: None, is_shared: false, scope: None }
    }

    /// Everything, for a token that several people use, or a program that acts for them. An answer
    /// can say in `by` who gave it.
    pub fn shared(name: impl Into<String>) -> Self {
        Self { is_shared: true, ..Self::person(name) }
    }

    /// What a belt of this level allows. An agent never answers a request, not even over MCP.
    pub fn agent(name: impl Into<String>, level: Level) -> Self {
        Self { name: name.into(), level: Some(level), is_shared: false, scope: None }
    }

    /// The same in one scope, and nothing in any other. Without this, a token reaches only the
    /// scope of the server's own service.
    #[must_use]
    pub fn in_scope(self, scope: Scope) -> Self {
        Self { scope: Some(scope), ..self }
    }

    pub(crate) fn belt(&self, flows: &Flows) -> Belt {
        Belt::new(flows, &self.name, self.level.unwrap_or(Level::Execute))
    }

    pub(crate) fn is_person(&self) -> bool {
        self.level.is_none()
    }

    /// The one person who has the token, if only one has.
    pub(crate) fn owner(&self) -> Option<&str> {
        (self.is_person() && !self.is_shared).then_some(&self.name)
    }
}

/// 244 random bits, as 64 hexadecimal digits.
pub fn random_token() -> String {
    [(); 2].map(|()| uuid::Uuid::new_v4().simple().to_string()).concat()
}

/// The tokens of a server, each with what its bearer may do.
#[derive(Clone, Default)]
pub(crate) struct Tokens(Arc<Vec<([u8; 32], Access)>>);

/// Digests all have one length, so comparing them does not give a token's length away.
fn digest(token: &str) -> [u8; 32] {
    Sha256::digest(token.trim()).into()
}

impl Tokens {
    /// An empty token is left out.
    pub(crate) fn add(&mut self, token: &str, access: Access) {
        if !token.trim().is_empty() {
            Arc::make_mut(&mut self.0).push((digest(token), access));
        }
    }

    pub(crate) fn accesses(&self) -> impl Iterator<Item = &Access> {
        self.0.iter().map(|(_, access)| access)
    }

    /// The token's first place in the list, with its access. It is compared with every token, in
    /// constant time.
    fn find(&self, token: &str) -> Option<(usize, &Access)> {
        let given = digest(token);
        let mut found = None;
        for (place, (known, access)) in self.0.iter().enumerate() {
            if bool::from(known.ct_eq(&given)) && found.is_none() {
                found = Some((place, access));
            }
        }
        found
    }
}

pub(crate) fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token)
}

/// The sender of a request to the API.
#[derive(Clone)]
pub(crate) struct Caller {
    pub(crate) flows: Flows,
    /// Its token's place in the server's list.
    pub(crate) token: usize,
    pub(crate) access: Access,
}

impl Caller {
    /// `None` stands for what only a person may do.
    pub(crate) fn admit(&self, needed: Option<Level>) -> Result<(), Refusal> {
        match (self.access.level, needed) {
            (Some(own), Some(needed)) if own < needed => Err(FlowsError::Forbidden(needed).into()),
            (_, None) => self.person().map(drop),
            _ => Ok(()),
        }
    }

    pub(crate) fn person(&self) -> Result<Person, Refusal> {
        let refusal = || {
            Refusal::new(StatusCode::FORBIDDEN, "forbidden", "only a person may do this; ask one")
        };
        self.access.is_person().then(|| self.flows.person(&self.access.name)).ok_or_else(refusal)
    }

    /// A person with a token of their own cannot answer in another's name.
    pub(crate) fn signed(&self, answer: Answer) -> Answer {
        match self.access.owner() {
            Some(name) => answer.by(name),
            None => answer,
        }
    }

    pub(crate) fn author(&self) -> Author {
        match self.person() {
            Ok(person) => Author::clone(&person),
            Err(_) => self.flows.agent(&self.access.name),
        }
    }
}

/// What it takes to make a [`Caller`].
#[derive(Clone)]
pub(crate) struct Gate {
    pub(crate) flows: Flows,
    pub(crate) tokens: Tokens,
}

impl Gate {
    pub(crate) fn caller(&self, headers: &HeaderMap) -> Result<Caller, Refusal> {
        let found = bearer_token(headers).and_then(|token| self.tokens.find(token));
        let (token, access) = found.ok_or_else(Refusal::no_token)?;
        let flows = match &access.scope {
            None => self.flows.clone(),
            Some(scope) => self.flows.scoped(scope)?,
        };
        Ok(Caller { flows, token, access: access.clone() })
    }
}

pub(crate) async fn authenticate(
    State(gate): State<Gate>,
    mut request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let caller = gate.caller(request.headers())?;
    request.extensions_mut().insert(caller);
    Ok(next.run(request).await)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_bearer_token_is_found() {
        let mut tokens = Tokens::default();
        for (token, name) in [(" ", "no one"), ("one\n", "ada"), ("two", "bob"), ("two", "later")] {
            tokens.add(token, Access::person(name));
        }
        let owner = |value: &str| {
            let headers = HeaderMap::from_iter([(header::AUTHORIZATION, value.parse().unwrap())]);
            tokens.find(bearer_token(&headers)?)?.1.owner()
        };
        assert_eq!(owner("Bearer one"), Some("ada"));
        assert_eq!(owner("bearer  two"), Some("bob"));
        for refused in ["", "Bearer", "Bearer ", "Bearer on", "Bearer ones", "Basic one", "one"] {
            assert_eq!(owner(refused), None, "{refused}");
        }
    }
}
