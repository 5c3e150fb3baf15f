//! The router, and the work beside it.

use crate::access::{Access, Gate, Tokens};
use crate::bodies::Bodies;
use crate::mcp::Origins;
use crate::metrics::Metrics;
use crate::slack::{self, SlackApprovals};
use crate::state::Shared;
use crate::threads::{REQUESTS, RUNS};
use crate::{api, connections, hooks, probes};
use axum::Router;
use flowgraph_connect::config::{Config, ConfigError};
use flowgraph_connect::http::BuildError;
use flowgraph_connect::secrets::Secret;
use flowgraph_host::Flows;
use futures::future::OptionFuture;
use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// How long connections get to end, once the runs have come to rest.
const DRAIN_TIME: Duration = Duration::from_secs(5);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(24 * 3600);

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
    /// Its `[network]` cannot be used.
    #[error(transparent)]
    Network(#[from] ConfigError),
}

/// Webhooks, schedules, the API and Slack approvals over a [`Flows`] service. Clones are cheap.
#[derive(Clone)]
#[must_use]
pub struct Server {
    shared: Shared,
    tokens: Tokens,
    origins: Origins,
    slack: Option<Arc<SlackApprovals>>,
    metrics: Metrics,
}

impl Server {
    /// A server that drives runs and works out replies on threads of its own, so that neither holds
    /// up the host's Tokio runtime. Until it has a token, its API refuses everyone.
    pub fn new(flows: Flows) -> Self {
        let shared = Shared {
            flows: flows.with_spawner(|run| drop(tokio::spawn(RUNS.run(run)))),
            max_body: None,
            bodies: Bodies::default(),
            respond_within: Duration::from_secs(30),
            request_timeout: Duration::from_secs(30),
            closing: CancellationToken::new(),
        };
        Self {
            shared,
            tokens: Tokens::default(),
            origins: Origins::default(),
            slack: None,
            metrics: Metrics::default(),
        }
    }

    /// Lets the bearer of a token use the API. An empty one lets no one in.
    pub fn with_token(mut self, token: impl Into<Secret>, access: Access) -> Self {
        self.tokens.add(token.into().expose(), access);
        self
    }

    /// Lets the pages of an origin, such as `https://app.example.com`, call `/api/mcp`. Those of
    /// `localhost` and of loopback addresses always may.
    pub fn with_allowed_origin(mut self, origin: &str) -> Self {
        self.origins.add(origin);
        self
    }

    /// Posts approvals to Slack, and takes the clicks at `/slack/actions`.
    pub fn with_slack(self, approvals: SlackApprovals) -> Self {
        Self { slack: Some(approvals.into()), ..self }
    }

    /// Takes the webhooks' secrets, the people's tokens and the Slack approvals of a config file.
    pub fn with_config(mut self, config: &Config) -> Result<Self, SetupError> {
        for (name, secret) in config.webhooks() {
            self.shared.flows = self.shared.flows.with_webhook_secret(name, secret.expose());
        }
        for (name, token) in config.people() {
            self = self.with_token(token.clone(), Access::person(name));
        }
        let Some(slack) = config.slack_approvals().cloned() else { return Ok(self) };
        let mut approvals =
            SlackApprovals::new(slack.connection, slack.channel, slack.signing_secret)?
                .network(config.network()?)?;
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

    /// Sets the most bytes of a request's body. The default is 2 MiB, and for a webhook with
    /// `auth: github` all that GitHub sends.
    pub fn with_max_body(mut self, bytes: usize) -> Self {
        self.shared.max_body = Some(bytes);
        self
    }

    /// Sets how long a webhook waits for a `respond` node. The default is 30 seconds. GitHub and
    /// Slack are answered before they give up, however long this is.
    pub fn with_respond_within(mut self, time: Duration) -> Self {
        self.shared.respond_within = time;
        self
    }

    /// Sets how long a client has to send a request's body. With [`Self::serve`] it has as long for
    /// the headers, and to take each part of a reply. The default is 30 seconds.
    pub fn with_request_timeout(mut self, time: Duration) -> Self {
        self.shared.request_timeout = time.min(LONGEST_TIMEOUT);
        self
    }

    /// The service, to deploy flows and send events.
    pub fn flows(&self) -> &Flows {
        &self.shared.flows
    }

    /// Unless the host has said which scopes are served, they are those that have a token.
    fn serving(&self) -> Shared {
        let Shared { flows, .. } = &self.shared;
        if flows.has_scopes() {
            return self.shared.clone();
        }
        let named: HashSet<_> = self.tokens.accesses().filter_map(|it| it.scope.clone()).collect();
        let flows =
            flows.clone().with_scopes(move |view| named.contains(view.scope()).then_some(view));
        Shared { flows, ..self.shared.clone() }
    }

    /// All routes, for a host to mount. It must also run [`Self::work`], and at its end call
    /// [`Self::shut_down`].
    pub fn router(&self) -> Router {
        let shared = self.serving();
        let routes = probes::router(&shared)
            .merge(hooks::router(&shared))
            .merge(slack::router(&shared, self.slack.clone()))
            .merge(api::router(&shared, &self.tokens, &self.origins));
        self.metrics.measure(routes, Gate { flows: shared.flows, tokens: self.tokens.clone() })
    }

    /// Fires schedules, resumes runs and posts approvals, until the server is shut down.
    pub async fn work(&self) {
        let server = self.clone();
        REQUESTS.run(async move { server.work_here().await }).await;
    }

    async fn work_here(&self) {
        let posts = self.slack.as_deref().map(|slack| self.shared.flows.serve_messenger(slack));
        let has_others = self.tokens.accesses().any(|access| access.scope.is_some());
        let flows = if has_others { self.serving().flows } else { self.shared.flows.clone() };
        futures::join!(flows.serve(), OptionFuture::from(posts));
    }

    /// Ends the event streams, starts no more calls, and waits for those in flight. The next server
    /// on the store goes on with the runs.
    pub async fn shut_down(&self) {
        self.shared.closing.cancel();
        self.shared.flows.suspend().await;
    }

    /// Runs the routes and the work until `stop`, and then shuts down. It raises the process's soft
    /// limit on open files, and takes at most half of them for its clients.
    pub async fn serve(
        self,
        listener: tokio::net::TcpListener,
        stop: impl Future<Output = ()>,
    ) -> std::io::Result<()> {
        let Shared { request_timeout, closing, .. } = self.shared.clone();
        let http =
            tokio::spawn(connections::serve(listener, self.router(), request_timeout, closing));
        futures::join!(self.work(), async {
            stop.await;
            self.shut_down().await;
        });
        let served = tokio::time::timeout(DRAIN_TIME, http).await;
        // A request that was under way may have stored one more run.
        self.shut_down().await;
        served.map_or(Ok(()), |served| Ok(served?))
    }
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Server").field("max_body", &self.shared.max_body).finish_non_exhaustive()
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
