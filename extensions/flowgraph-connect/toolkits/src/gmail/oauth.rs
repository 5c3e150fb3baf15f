//! Trades a refresh token for access tokens (RFC 6749, section 6).

use super::tools::Mailbox;
use flowgraph::capability::{CallContext, HttpResponse};
use flowgraph::{Failure, value};
use flowgraph_connect_net::http::service::{self, Endpoint, Service, quote, rate_limited};
use flowgraph_connect_net::secrets::Secret;
use std::time::{Duration, Instant};
use tokio::sync::Mutex;

/// A token with less time left than this is not used again.
const MARGIN: Duration = Duration::from_secs(60);
/// For an answer that does not say how long its token lasts.
const USUAL_SECONDS: u64 = 3600;

#[derive(Clone, Debug)]
pub(super) struct Grant {
    pub(super) client_id: String,
    pub(super) client_secret: Secret,
    pub(super) refresh_token: Secret,
}

#[derive(Debug)]
pub(super) struct Refresher {
    grant: Grant,
    pub(super) endpoint: Endpoint,
    /// Locked during a refresh, so that calls at the same time share it.
    cached: Mutex<Option<Issued>>,
}

#[derive(Debug)]
struct Issued {
    token: Secret,
    at: Instant,
    lifetime: Duration,
}

impl Refresher {
    pub(super) fn new(grant: &Grant, endpoint: Endpoint) -> Result<Self, &'static str> {
        let grant = Grant {
            client_id: service::token(&grant.client_id)?.into(),
            client_secret: service::token(grant.client_secret.expose())?.into(),
            refresh_token: service::token(grant.refresh_token.expose())?.into(),
        };
        Ok(Self { grant, endpoint, cached: Mutex::default() })
    }

    /// An access token. A cached one that the server has `rejected` is replaced.
    pub(super) async fn token(
        &self,
        service: &Service<Mailbox>,
        rejected: Option<&Secret>,
    ) -> Result<Secret, Failure> {
        let mut cached = self.cached.lock().await;
        cached.take_if(|issued| {
            issued.at.elapsed() + MARGIN >= issued.lifetime
                || rejected.is_some_and(|token| token.expose() == issued.token.expose())
        });
        if let Some(issued) = &*cached {
            return Ok(issued.token.clone());
        }
        let headers = value!({"content-type": "application/x-www-form-urlencoded"});
        let form = value!({
            "grant_type": "refresh_token",
            "client_id": self.grant.client_id,
            "client_secret": self.grant.client_secret.expose(),
            "refresh_token": self.grant.refresh_token.expose(),
        });
        // No mail has gone out yet, whatever becomes of this request.
        let (context, at) = (CallContext::new("").with_repeatable(true), Instant::now());
        let response = service.send(self.endpoint.post(headers, form), &context).await;
        let issued = read(&response.map_err(|failure| failure.doubtful(false))?, at)?;
        Ok(cached.insert(issued).token.clone())
    }
}

fn read(response: &HttpResponse, at: Instant) -> Result<Issued, Failure> {
    let (status, body) = (response.status(), response.body());
    let token = body["access_token"].as_str().and_then(|token| service::token(token).ok());
    if let (200, Some(token)) = (status, token) {
        let lifetime = Duration::from_secs(body["expires_in"].as_u64().unwrap_or(USUAL_SECONDS));
        return Ok(Issued { token: token.into(), at, lifetime });
    }
    let error = quote(&body["error"]);
    let said = error.into_iter().chain(quote(&body["error_description"]));
    let said: String = said.map(|text| format!(", {text}")).collect();
    let message = format!("Google gave no access token (status {status}{said})");
    let failure = match status {
        429 => rate_limited(message, response),
        500.. => Failure::new("gmail_auth", message).retryable(true),
        _ => Failure::new(
            "gmail_auth",
            format!("{message}: check the connection's client id, secret and refresh token"),
        ),
    };
    Err(failure.with_details(value!({"status": status, "error": error})))
}
