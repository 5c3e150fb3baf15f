//! Who the bearer of a token is.

use crate::Server;
use crate::reply::Refusal;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use flowgraph::capability::Answer;
use flowgraph::trigger::Auth;
use flowgraph_host::{Author, Belt, Delivery, Flows, FlowsError, Level, Person};

/// What the bearer of a token may do.
#[derive(Clone, Debug)]
pub struct Access {
    name: String,
    /// `None` for a person.
    level: Option<Level>,
    is_shared: bool,
}

impl Access {
    /// Everything. Histories and answers have this name.
    pub fn person(name: impl Into<String>) -> Self {
        Self { name: name.into(), level: None, is_shared: false }
    }

    /// Everything, for a token that several people use, or a program that acts for them. An answer
    /// can say in `by` who gave it.
    pub fn shared(name: impl Into<String>) -> Self {
        Self { is_shared: true, ..Self::person(name) }
    }

    /// What a belt of this level allows. An agent never answers a request, not even over MCP.
    pub fn agent(name: impl Into<String>, level: Level) -> Self {
        Self { name: name.into(), level: Some(level), is_shared: false }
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

/// The sender of a request to the API.
#[derive(Clone)]
pub(crate) struct Caller {
    pub(crate) flows: Flows,
    /// Its token's place in the server's list.
    pub(crate) token: usize,
    access: Access,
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
        self.person()
            .map_or_else(|_| self.flows.agent(&self.access.name), |person| Author::clone(&person))
    }
}

pub(crate) async fn authenticate(
    State(server): State<Server>,
    mut request: Request,
    next: Next,
) -> Response {
    let given = request.headers().get(header::AUTHORIZATION).and_then(|it| it.to_str().ok());
    let (sent, now) =
        (Delivery::new([]).header("authorization", given.unwrap_or_default()), server.flows.now());
    let found = server
        .tokens
        .iter()
        .enumerate()
        .find(|(_, (token, _))| sent.is_authentic(Auth::Bearer, token.expose(), now));
    let Some((token, (_, access))) = found else {
        let refusal = Refusal::new(
            StatusCode::UNAUTHORIZED,
            "unauthorized",
            "send the header `Authorization: Bearer TOKEN`",
        );
        return ([(header::WWW_AUTHENTICATE, "Bearer")], refusal).into_response();
    };
    request.extensions_mut().insert(Caller {
        flows: server.flows.clone(),
        token,
        access: access.clone(),
    });
    next.run(request).await
}
