//! The router, and the work beside it.

use crate::metrics::{self, Metrics};
use crate::reply::Refusal;
use crate::{Access, SlackApprovals, api, hooks, slack};
use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::{StatusCode, header, request::Parts};
use axum::routing::{get, post};
use flowgraph_connect::config::Config;
use flowgraph_connect::http::BuildError;
use flowgraph_connect::secrets::Secret;
use flowgraph_host::Flows;
use futures::future::OptionFuture;
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

const BODY_TIME: Duration = Duration::from_secs(30);
/// How long connections get to end, once the runs have come to rest.
const LAST_WORDS: Duration = Duration::from_secs(5);

/// Why a config file cannot be served.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// It has Slack approvals, and does not say who may answer them.
    #[error(
        "`approvals.slack` must say who may answer: list their ids in `users`, or let all of one \
         workspace answer with `anyone_in = \"T0123456789\"`"
    )]
    NoSlackUsers,
    /// Its Slack connection cannot be used.
    #[error(transparent)]
    Slack(#[from] BuildError),
}

/// Webhooks, schedules, the API and Slack approvals over a [`Flows`] service. Clones are cheap.
#[derive(Clone)]
#[must_use]
pub struct Server {
    pub(crate) flows: Flows,
    pub(crate) tokens: Arc<Vec<(Secret, Access)>>,
    pub(crate) slack: Option<Arc<SlackApprovals>>,
    pub(crate) max_body: usize,
    pub(crate) respond_within: Duration,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) closing: CancellationToken,
}

impl Server {
    /// A server whose runs are Tokio tasks. Until it has a token, its API refuses everyone.
    pub fn new(flows: Flows) -> Self {
        let (tokens, slack, metrics, closing) = Default::default();
        let flows = flows.with_spawner(|run| drop(tokio::spawn(run)));
        Self {
            flows,
            tokens,
            slack,
            max_body: 2 << 20,
            respond_within: Duration::from_secs(30),
            metrics,
            closing,
        }
    }

    /// Lets the bearer of a token use the API. An empty one lets no one in.
    pub fn with_token(mut self, token: impl Into<Secret>, access: Access) -> Self {
        Arc::make_mut(&mut self.tokens).push((token.into(), access));
        self
    }

    /// Posts approvals to Slack, and takes the clicks at `/slack/actions`.
    pub fn with_slack(self, approvals: SlackApprovals) -> Self {
        Self { slack: Some(approvals.into()), ..self }
    }

    /// Takes the webhooks' secrets, the people's tokens and the Slack approvals of a config file.
    pub fn with_config(mut self, config: &Config) -> Result<Self, SetupError> {
        for (name, secret) in config.webhooks() {
            self.flows = self.flows.with_webhook_secret(name, secret.expose());
        }
        for (name, token) in config.people() {
            self = self.with_token(token.clone(), Access::person(name));
        }
        let Some(slack) = config.slack_approvals().cloned() else { return Ok(self) };
        let mut approvals =
            SlackApprovals::new(slack.connection, slack.channel, slack.signing_secret)?;
        for user in slack.users {
            approvals = approvals.allow_user(user);
        }
        if let Some(workspace) = slack.anyone_in {
            approvals = approvals.allow_anyone_in(workspace);
        }
        if approvals.allows_no_one() {
            return Err(SetupError::NoSlackUsers);
        }
        Ok(self.with_slack(approvals))
    }

    /// Sets the most bytes of a request's body. The default is 2 MiB.
    pub fn with_max_body(self, bytes: usize) -> Self {
        Self { max_body: bytes, ..self }
    }

    /// Sets how long a webhook waits for a `respond` node. The default is 30 seconds.
    pub fn with_respond_within(self, time: Duration) -> Self {
        Self { respond_within: time, ..self }
    }

    /// The service, to deploy flows and send events.
    pub fn flows(&self) -> &Flows {
        &self.flows
    }

    /// All routes, for a host to mount. It must also run [`Self::work`], and at its end call
    /// [`Self::shut_down`].
    pub fn router(&self) -> Router {
        let health = || async { axum::Json(flowgraph::value!({"status": "ok"})) };
        Router::new()
            .route("/hooks/{flow}", post(hooks::receive))
            .route("/hooks/{flow}/{trigger}", post(hooks::receive))
            .route("/slack/actions", post(slack::click))
            .route("/health", get(health))
            .route("/metrics", get(metrics::print))
            .merge(api::router(self))
            .layer(axum::middleware::from_fn_with_state(self.clone(), metrics::count))
            .with_state(self.clone())
    }

    /// Fires schedules, resumes runs and posts approvals, until the server is shut down.
    pub async fn work(&self) {
        let posts = self.slack.as_deref().map(|slack| self.flows.serve_messenger(slack));
        futures::join!(self.flows.serve(), OptionFuture::from(posts));
    }

    /// Ends the event streams, starts no more calls, and waits for those in flight. The next server
    /// on the store goes on with the runs.
    pub async fn shut_down(&self) {
        self.closing.cancel();
        self.flows.suspend().await;
    }

    /// Runs the routes and the work until `stop`, and then shuts down.
    pub async fn serve(
        self,
        listener: tokio::net::TcpListener,
        stop: impl Future<Output = ()>,
    ) -> std::io::Result<()> {
        let listener = axum::serve::ListenerExt::tap_io(listener, |stream| {
            stream.set_nodelay(true).unwrap_or_default()
        });
        let http = axum::serve(listener, self.router())
            .with_graceful_shutdown(self.closing.clone().cancelled_owned());
        let http = tokio::spawn(http.into_future());
        futures::join!(self.work(), async {
            stop.await;
            self.shut_down().await;
        });
        let served = tokio::time::timeout(LAST_WORDS, http).await;
        // A request that was under way may have stored one more run.
        self.shut_down().await;
        served.map_or(Ok(()), |served| served?)
    }

    pub(crate) async fn read(&self, request: Request) -> Result<(Parts, Bytes), Refusal> {
        let (parts, body): (Parts, Body) = request.into_parts();
        let length =
            parts.headers.get(header::CONTENT_LENGTH).and_then(|it| it.to_str().ok()?.parse().ok());
        let message =
            || format!("the body must arrive whole, and have at most {} bytes", self.max_body);
        let too_large = || Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", message());
        if length > Some(self.max_body) {
            return Err(too_large());
        }
        match tokio::time::timeout(BODY_TIME, axum::body::to_bytes(body, self.max_body)).await {
            Ok(bytes) => Ok((parts, bytes.map_err(|_| too_large())?)),
            Err(_) => Err(Refusal::new(
                StatusCode::REQUEST_TIMEOUT,
                "timeout",
                "the body must arrive within 30 seconds",
            )),
        }
    }
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Server").field("max_body", &self.max_body).finish_non_exhaustive()
    }
}

/// Ends at SIGTERM or Ctrl-C. It listens from the call on, which must be made in a Tokio runtime.
pub fn terminated() -> impl Future<Output = ()> + Send {
    #[cfg(unix)]
    let signals = {
        use tokio::signal::unix::{SignalKind, signal};
        signal(SignalKind::terminate())
            .and_then(|term| Ok((term, signal(SignalKind::interrupt())?)))
    };
    async move {
        #[cfg(unix)]
        if let Ok((mut term, mut interrupt)) = signals {
            return tokio::select! { _ = term.recv() => {}, _ = interrupt.recv() => {} };
        }
        if tokio::signal::ctrl_c().await.is_err() {
            std::future::pending().await
        }
    }
}
