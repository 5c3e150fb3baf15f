use super::expand::Variables;
use super::reader::{Entry, Read, Source};
use super::{Capabilities, ConfigError};
use crate::secrets::Scrubber;
use flowgraph::capability::SharedLimit;
use flowgraph::{Profile, Value, decode_text};
use std::io::Read as _;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

const FORMAT: usize = 1;
const LARGEST: usize = 1 << 20;
const SECTIONS: [&str; 12] = [
    "format",
    "connections",
    "http",
    "network",
    "models",
    "mcp",
    "code",
    "profiles",
    "limits",
    "approvals",
    "people",
    "secrets",
];

/// A key, the feature that it needs, and whether that is on.
const FEATURES: [(&str, &str, bool); 17] = [
    ("approvals", "slack", cfg!(feature = "slack")),
    ("connections.slack", "slack", cfg!(feature = "slack")),
    ("connections.gmail", "gmail", cfg!(feature = "gmail")),
    ("connections", "http", cfg!(feature = "http")),
    ("http", "http", cfg!(feature = "http")),
    ("network", "http", cfg!(any(feature = "http", feature = "mcp", feature = "models"))),
    ("models", "models", cfg!(feature = "models")),
    ("mcp", "mcp", cfg!(feature = "mcp")),
    ("code.python", "process", cfg!(feature = "process")),
    ("code.shell", "process", cfg!(feature = "process")),
    ("code.env", "process", cfg!(feature = "process")),
    ("code.plain_env", "process", cfg!(feature = "process")),
    ("code.directory", "process", cfg!(feature = "process")),
    ("code.javascript", "javascript", cfg!(feature = "javascript")),
    ("code.max_memory", "javascript", cfg!(feature = "javascript")),
    ("code.max_concurrency", "javascript", cfg!(feature = "javascript")),
    ("code", "javascript", cfg!(any(feature = "javascript", feature = "process"))),
];

/// The settings of a `flowgraph.toml`. The default is that of an empty file: HTTP to public
/// addresses and JavaScript, as far as their features are on.
#[derive(Clone, Default)]
pub struct Config {
    #[cfg(feature = "http")]
    connections: super::connections::Connections,
    #[cfg(feature = "models")]
    models: Option<crate::models::ModelsBuilder>,
    #[cfg(feature = "mcp")]
    servers: Vec<crate::mcp::McpClientBuilder>,
    #[cfg_attr(not(feature = "mcp"), expect(dead_code))]
    server_wait: Option<Duration>,
    #[cfg(any(feature = "javascript", feature = "process"))]
    code: super::code::Languages,
    #[cfg(any(feature = "http", feature = "mcp", feature = "models"))]
    network: super::network::NetworkSettings,
    profiles: Vec<(String, Profile)>,
    limits: Vec<Arc<SharedLimit>>,
    serving: super::serving::Serving,
    scrubber: Scrubber,
}

impl Config {
    /// Reads a file, with this process's environment. Its paths start at its own folder.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        let (path, mut bytes) = (std::path::absolute(path)?, Vec::new());
        std::fs::File::open(&path)?.take(LARGEST as u64 + 1).read_to_end(&mut bytes)?;
        Self::decode(&bytes, path.parent(), |name| std::env::var(name).ok())
    }

    /// Reads a file's content, in UTF-8 or UTF-16. `variables` gives the value of each `${NAME}`.
    pub fn parse(
        bytes: &[u8],
        variables: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, ConfigError> {
        Self::decode(bytes, None, variables)
    }

    /// Adds to `http.allow_hosts`.
    #[cfg(feature = "http")]
    #[must_use]
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.connections.http = self.connections.http.allow_host(host);
        self
    }

    /// Says where the images and other bytes that MCP tools give are kept.
    #[must_use]
    #[cfg_attr(not(feature = "mcp"), expect(unused_mut, unused_variables))]
    pub fn artifacts(mut self, to: impl flowgraph::capability::Artifacts + 'static) -> Self {
        #[cfg(feature = "mcp")]
        {
            let to: Arc<dyn flowgraph::capability::Artifacts> = Arc::new(to);
            self.servers = self.servers.into_iter().map(|it| it.artifacts(to.clone())).collect();
        }
        self
    }

    /// Has [`Self::connect`] wait no longer than this for MCP servers. One that takes longer goes on
    /// starting, and `Engine::find_tools` waits for it where a flow needs it.
    #[must_use]
    pub fn wait_for_servers(self, limit: Duration) -> Self {
        Self { server_wait: Some(limit), ..self }
    }

    /// The profiles of agents, with their names.
    pub fn profiles(&self) -> impl Iterator<Item = (&str, &Profile)> {
        self.profiles.iter().map(|(name, profile)| (name.as_str(), profile))
    }

    /// The limits on calls, in the file's order, for `Engine::with_layer`. All engines that are given
    /// them count together.
    pub fn limits(&self) -> impl Iterator<Item = Arc<SharedLimit>> {
        self.limits.iter().cloned()
    }

    /// The secrets of webhooks, with the names of their connections.
    pub fn webhooks(&self) -> impl Iterator<Item = (&str, &crate::secrets::Secret)> {
        self.serving.webhooks.iter().map(|(name, secret)| (name.as_str(), secret))
    }

    /// The people who may use a server's API, each with their own token.
    pub fn people(&self) -> impl Iterator<Item = (&str, &crate::secrets::Secret)> {
        self.serving.people.iter().map(|(name, token)| (name.as_str(), token))
    }

    /// What `[approvals.slack]` says.
    #[cfg(feature = "slack")]
    pub fn slack_approvals(&self) -> Option<&super::SlackApprovalSettings> {
        self.serving.approvals.as_ref()
    }

    /// What `[network]` says, for connectors of the host's own. This reads its `ca_file`.
    #[cfg(any(feature = "http", feature = "mcp", feature = "models"))]
    pub fn network(&self) -> Result<crate::network::Network, ConfigError> {
        self.network.build()
    }

    /// Builds the capabilities. This starts or reaches each MCP server, and nothing else. A server
    /// that is down is no error here: it fails the flows that need it, until it is back.
    pub async fn connect(&self) -> Result<Capabilities, ConfigError> {
        let capabilities = self.build(Capabilities::new(self.scrubber.clone())).await;
        capabilities.map_err(|error| match error {
            ConfigError::Setup { reason } => {
                ConfigError::Setup { reason: self.scrubber.text(&reason).into() }
            }
            other => other,
        })
    }

    /// Builds only what can reach nothing outside the process, which is JavaScript.
    pub fn sandboxed(&self) -> Capabilities {
        let capabilities = Capabilities::new(self.scrubber.clone());
        #[cfg(any(feature = "javascript", feature = "process"))]
        let capabilities = self.code.only_javascript().add_to(capabilities);
        capabilities
    }

    async fn build(&self, capabilities: Capabilities) -> Read<Capabilities> {
        #[cfg(any(feature = "http", feature = "mcp", feature = "models"))]
        let network = self.network()?;
        #[cfg(feature = "http")]
        let capabilities = self.connections.add_to(capabilities, &network)?;
        #[cfg(feature = "models")]
        let models = self.models.clone().map(|models| models.network(network.clone()));
        #[cfg(feature = "models")]
        let capabilities = super::models::add_to(capabilities, models)?;
        #[cfg(any(feature = "javascript", feature = "process"))]
        let capabilities = self.code.add_to(capabilities);
        #[cfg(feature = "mcp")]
        let wait = self.server_wait.unwrap_or(Duration::MAX);
        #[cfg(feature = "mcp")]
        let capabilities = super::mcp::add_to(capabilities, &self.servers, &network, wait).await?;
        Ok(capabilities)
    }

    fn decode(
        bytes: &[u8],
        folder: Option<&Path>,
        lookup: impl Fn(&str) -> Option<String>,
    ) -> Read<Self> {
        if bytes.len() > LARGEST {
            let reason = format!("the file is larger than {LARGEST} bytes");
            return Err(ConfigError::Unreadable { reason });
        }
        let text = decode_text(bytes)
            .map_err(|error| ConfigError::Unreadable { reason: error.to_string() })?;
        // The parser keeps the line ends within a string as they are.
        let text = &*text.replace("\r\n", "\n");
        // The error's own `Display` shows the line.
        let table = DeTable::parse(text).map_err(|error| {
            let offset = error.span().unwrap_or_default().start;
            let start = text[..text.floor_char_boundary(offset)].rfind('\n').map_or(0, |at| at + 1);
            let hint = match text[start..].lines().next().unwrap_or_default() {
                line if line.starts_with("```") => "; remove the lines of the Markdown code block",
                line if line.contains('\u{a0}') => "; the line has a no-break space",
                _ => "",
            };
            ConfigError::at(text, offset, format!("not valid TOML: {}{hint}", error.message()))
        })?;
        let table = table.into_inner();
        let format = table.get("format").and_then(|format| format.get_ref().as_integer());
        if format.is_some_and(|format| format.as_str().parse().is_ok_and(|n: usize| n > FORMAT)) {
            return Err(ConfigError::NewerFormat);
        }
        let variables = Variables::collect(text, &table, lookup)?;
        let source = Source { text, variables, folder, secrets: Default::default() };
        let table = Spanned::new(0..0, DeValue::Table(table));
        let root = Entry::root(&source, &table);
        let config = Self::read(&root)?;
        let scrubber = Scrubber::new(source.secrets.take());
        for (_, profile) in root.named("profiles")? {
            let members = Value::from(profile.object()?);
            if scrubber.value(members.clone()) != members {
                return Err(profile.fault(SECRET_IN_PROFILE));
            }
        }
        Ok(Self { scrubber, ..config })
    }

    fn read(root: &Entry<'_>) -> Read<Self> {
        root.only(&SECTIONS)?;
        root.optional("format", Entry::count)?;
        for (key, feature, on) in FEATURES {
            if !on && key.split('.').try_fold(root.clone(), |entry, key| entry.get(key)).is_some() {
                return Err(ConfigError::FeatureOff { key: key.into(), feature });
            }
        }
        root.list("secrets", Entry::secret)?;
        let profiles = root.named("profiles")?.into_iter();
        Ok(Self {
            #[cfg(feature = "http")]
            connections: super::connections::Connections::read(root)?,
            #[cfg(feature = "models")]
            models: root.optional("models", super::models::read)?,
            #[cfg(feature = "mcp")]
            servers: super::mcp::read(root)?,
            #[cfg(any(feature = "javascript", feature = "process"))]
            code: root.optional("code", super::code::Languages::read)?.unwrap_or_default(),
            #[cfg(any(feature = "http", feature = "mcp", feature = "models"))]
            network: root
                .optional("network", super::network::NetworkSettings::read)?
                .unwrap_or_default(),
            profiles: profiles
                .map(|(name, it)| Ok((name.to_string(), profile(&it)?)))
                .collect::<Read<_>>()?,
            limits: root.list("limits", |entry| super::limits::read(entry).map(Arc::new))?,
            serving: super::serving::Serving::read(root)?,
            server_wait: None,
            scrubber: Scrubber::default(),
        })
    }
}

const SECRET_IN_PROFILE: &str =
    "holds a secret, and each run records its profiles; give the secret to the tool's connection";

fn profile(entry: &Entry<'_>) -> Read<Profile> {
    let members = Value::from(entry.object()?);
    Profile::try_from(&members).map_err(|fault| entry.fault(&format!("is not a profile: {fault}")))
}

impl std::fmt::Debug for Config {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Config").finish_non_exhaustive()
    }
}
