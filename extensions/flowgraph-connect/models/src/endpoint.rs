//! A checked provider: where its requests go, and with which headers.

use super::{BuildError, Provider, ProviderKind};
use flowgraph::Object;
use flowgraph_connect_net::secrets::Secret;
use genai::adapter::AdapterKind;
use genai::chat::ReasoningEffort;
use genai::resolver::AuthData;
use genai::{ModelIden, ServiceTarget};
use url::Url;

pub(super) struct Endpoint {
    pub(super) name: String,
    pub(super) kind: ProviderKind,
    pub(super) key: Option<Secret>,
    pub(super) parameters: Object,
    base: Url,
}

/// One model of a provider.
#[derive(Clone, Copy)]
pub(super) struct Route<'a> {
    pub(super) endpoint: &'a Endpoint,
    pub(super) model: &'a str,
}

impl Endpoint {
    pub(super) fn new(name: String, provider: Provider) -> Result<Self, BuildError> {
        let Provider { kind, base_url, api_key, parameters } = provider;
        if name.is_empty() || name.contains('/') {
            return Err(BuildError::InvalidName { provider: name });
        }
        let Some(base) = base_url.as_deref().or(kind.base_url()).and_then(|url| base(url, kind))
        else {
            return Err(BuildError::InvalidBaseUrl { provider: name });
        };
        let key = api_key.as_ref().map(|key| key.expose().trim()).filter(|key| !key.is_empty());
        if key.is_none() && base_url.is_none() && kind != ProviderKind::Ollama {
            return Err(BuildError::MissingKey { provider: name });
        }
        if key.is_some_and(|key| !key.bytes().all(|byte| matches!(byte, b' '..=b'~'))) {
            return Err(BuildError::InvalidKey { provider: name });
        }
        Ok(Self { name, kind, key: key.map(Secret::from), parameters, base })
    }
}

fn base(text: &str, kind: ProviderKind) -> Option<Url> {
    let mut url = Url::parse(text).ok()?;
    if url.path() == "/" {
        match kind {
            ProviderKind::Ollama | ProviderKind::Anthropic => url.set_path("v1"),
            ProviderKind::Gemini => url.set_path("v1beta"),
            _ => {}
        }
    }
    let anonymous = url.username().is_empty() && url.password().is_none();
    (anonymous && matches!(url.scheme(), "http" | "https")).then_some(url)
}

impl Route<'_> {
    pub(super) fn kind(self) -> ProviderKind {
        self.endpoint.kind
    }

    /// Whose rules the conversation must keep. Mistral's models bring theirs to any gateway.
    pub(super) fn etiquette(self) -> ProviderKind {
        let gateway =
            matches!(self.kind(), ProviderKind::OpenRouter | ProviderKind::OpenAiCompatible);
        let model = self.model.to_ascii_lowercase();
        let mistral = ["mistral", "ministral", "magistral", "devstral", "codestral", "mixtral"];
        if gateway && mistral.iter().any(|family| model.contains(family)) {
            return ProviderKind::Mistral;
        }
        self.kind()
    }

    /// Gives genai the adapter, URL and headers, so that it guesses none and reads no variable.
    pub(super) fn target(self) -> ServiceTarget {
        let adapter = match self.kind() {
            ProviderKind::Anthropic => AdapterKind::Anthropic,
            ProviderKind::Gemini => AdapterKind::Gemini,
            ProviderKind::Mistral => AdapterKind::Mistral,
            // Plain chat completions: the `OpenAI` adapter turns off some models' prompt cache.
            _ => AdapterKind::OpenRouter,
        };
        // genai would take the `-max` of `qwen3-max` for a reasoning effort. The body and the URL
        // get the true name from us.
        let guard = ReasoningEffort::from_model_name(self.model).0.map_or("", |_| "-0");
        ServiceTarget {
            endpoint: genai::resolver::Endpoint::from_owned(self.endpoint.base.to_string()),
            auth: AuthData::RequestOverride { url: self.url(), headers: self.headers().into() },
            model: ModelIden::new(adapter, format!("{}{guard}", self.model)),
        }
    }

    fn url(self) -> String {
        let mut url = self.endpoint.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty();
            match self.kind() {
                ProviderKind::Anthropic => path.push("messages"),
                ProviderKind::Gemini => {
                    let model = self.model.strip_prefix("models/").unwrap_or(self.model);
                    path.extend(["models", &format!("{model}:streamGenerateContent")])
                }
                _ => path.extend(["chat", "completions"]),
            };
        }
        if self.kind() == ProviderKind::Gemini {
            url.query_pairs_mut().append_pair("alt", "sse");
        }
        url.into()
    }

    fn headers(self) -> Vec<(&'static str, String)> {
        let key = self.endpoint.key.iter().map(|key| match self.kind() {
            ProviderKind::Anthropic => ("x-api-key", key.expose().into()),
            ProviderKind::Gemini => ("x-goog-api-key", key.expose().into()),
            _ => ("authorization", format!("Bearer {}", key.expose())),
        });
        let version = (self.kind() == ProviderKind::Anthropic)
            .then(|| ("anthropic-version", "2023-06-01".into()));
        key.chain(version).collect()
    }
}
