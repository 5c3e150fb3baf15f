use crate::tokens::{self, Token};
use crate::{Config, ConfigError, ServerError};
use flowgraph::capability::{Artifacts, Claims, Connection, Memory};
use flowgraph::trigger::WEBHOOK_TOOLKIT;
use flowgraph_connect::config::built_in_tools;
use flowgraph_connect::secrets::Secret;
use flowgraph_exec::Engine;
use flowgraph_host::Flows;
use flowgraph_server::{Access, Server};
use std::path::Path;
use std::time::Duration;

/// Enough for most MCP servers, so that a service's flows are checked against their tools.
const SHORT_WAIT: Duration = Duration::from_secs(3);

/// A config file, and what its host adds to it. The default is that of an empty file.
#[derive(Clone, Default)]
pub struct Setup {
    config: Config,
    tokens: Vec<Token>,
    is_for_mocks: bool,
}

impl From<Config> for Setup {
    fn from(config: Config) -> Self {
        Self { config, ..Self::default() }
    }
}

impl Setup {
    /// Reads a file, as [`Config::load`] does.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        Config::load(path).map(Self::from)
    }

    /// Reads a file's content for an engine that has mocks. That gets only JavaScript. Nothing else of
    /// the file is started or called, so its variables may be missing: each stays as it is written.
    pub fn for_mocks(content: &[u8]) -> Result<Self, ConfigError> {
        let config = Config::parse(content, |name| {
            let value = std::env::var(name).ok().filter(|value| !value.is_empty());
            Some(value.unwrap_or_else(|| format!("${{{name}}}")))
        })?;
        Ok(Self { is_for_mocks: true, ..Self::from(config) })
    }

    /// Adds to the file's `http.allow_hosts`.
    #[must_use]
    pub fn allow_host(self, host: impl Into<String>) -> Self {
        Self { config: self.config.allow_host(host), ..self }
    }

    /// Has [`Self::engine`] wait only 3 seconds for MCP servers, and not until each has listed its
    /// tools or failed. `Flows` waits for a slower one where a flow needs it; with a bare engine,
    /// await [`Engine::find_tools`] before you compile.
    #[must_use]
    pub fn start_promptly(self) -> Self {
        Self { config: self.config.wait_for_servers(SHORT_WAIT), ..self }
    }

    /// Lets the bearer of a token use the server's API, beside the people of the file. `name` is
    /// what an error calls the token, such as the variable that held it.
    #[must_use]
    pub fn with_token(mut self, name: &str, token: impl Into<Secret>, access: Access) -> Self {
        self.tokens.push(Token { name: name.into(), secret: token.into(), access });
        self
    }

    /// The settings of the file.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// As [`Self::equip`], with `store` for the engine's memory, claims and artifacts.
    pub async fn engine(
        &self,
        engine: Engine,
        store: impl Artifacts + Claims + Memory + Clone + 'static,
    ) -> Result<Engine, ConfigError> {
        let engine = engine.with_memory(store.clone()).with_claims(store.clone());
        self.equip(engine, store).await
    }

    /// Gives an engine the profiles, connections, limits and capabilities of the file, and a place
    /// for artifacts. This starts or reaches each MCP server, and nothing else.
    pub async fn equip(
        &self,
        engine: Engine,
        artifacts: impl Artifacts + Clone + 'static,
    ) -> Result<Engine, ConfigError> {
        let mut engine = engine.with_artifacts(artifacts.clone());
        for (name, profile) in self.config.profiles() {
            engine = engine.with_profile(name, profile.clone());
        }
        for (name, _) in self.config.webhooks() {
            engine = engine.with_connection(Connection::new(name).with_toolkit(WEBHOOK_TOOLKIT));
        }
        if self.is_for_mocks {
            return Ok(self.config.sandboxed().code().into_iter().fold(engine, Engine::with_code));
        }

        engine = engine.with_connectable_tools(built_in_tools());
        engine = self.config.limits().fold(engine, Engine::with_layer);
        let capabilities = self.config.clone().artifacts(artifacts).connect().await?;
        if let Some(http) = capabilities.http() {
            engine = engine.with_http(http);
        }
        if let Some(tools) = capabilities.tools() {
            engine = engine.with_tools(tools);
        }
        if let Some(model) = capabilities.model() {
            engine = engine.with_model(model);
        }
        if let Some(code) = capabilities.code() {
            engine = engine.with_code(code);
        }
        Ok(engine)
    }

    /// A server with the webhooks' secrets, the Slack approvals and all tokens, which must differ.
    pub fn server(&self, flows: Flows) -> Result<Server, ServerError> {
        let mut server = if self.is_for_mocks {
            self.server_for_mocks(flows)?
        } else {
            Server::new(flows).with_config(&self.config)?
        };
        tokens::check_distinct(&self.config, &self.tokens)?;
        for token in &self.tokens {
            server = server.with_token(token.secret.clone(), token.access.clone());
        }
        Ok(server)
    }

    /// It posts nothing to Slack.
    fn server_for_mocks(&self, mut flows: Flows) -> Result<Server, ServerError> {
        for (name, secret) in self.config.webhooks() {
            flows = flows.with_webhook_secret(name, secret.expose());
        }
        let mut server = Server::new(flows);
        for (name, token) in self.config.people() {
            // A missing variable stays as it is written, and anyone could guess that token.
            if token.expose().contains("${") {
                return Err(ServerError::UnsetToken { person: name.into() });
            }
            server = server.with_token(token.clone(), Access::person(name));
        }
        Ok(server)
    }
}

impl std::fmt::Debug for Setup {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Setup").field("is_for_mocks", &self.is_for_mocks).finish_non_exhaustive()
    }
}
