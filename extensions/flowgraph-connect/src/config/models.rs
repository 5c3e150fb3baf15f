//! `[models]`.

use super::reader::{Entry, Read};
use super::{Capabilities, ConfigError};
use crate::models::{BuildError, ModelsBuilder, Provider, ProviderKind};
use flowgraph::messages::listing;
use std::sync::Arc;

pub(super) fn read(entry: &Entry<'_>) -> Read<ModelsBuilder> {
    type Builder = ModelsBuilder;
    entry.only(&[
        "default",
        "providers",
        "timeout",
        "idle_timeout",
        "connect_timeout",
        "max_response_size",
    ])?;
    let mut models =
        entry.set(Builder::default(), "default", Entry::text, Builder::default_model)?;
    for (name, entry) in entry.named("providers")? {
        models = models.provider(name, provider(name, &entry)?);
    }
    let models = entry.set(models, "timeout", Entry::duration, Builder::timeout)?;
    let models = entry.set(models, "idle_timeout", Entry::duration, Builder::idle_timeout)?;
    let models = entry.set(models, "connect_timeout", Entry::duration, Builder::connect_timeout)?;
    entry.set(models, "max_response_size", Entry::count, Builder::max_response_size)
}

fn provider(name: &str, entry: &Entry<'_>) -> Read<Provider> {
    entry.only(&["kind", "api_key", "base_url", "parameters"])?;
    let kind = entry.optional("kind", Entry::text)?;
    let kind = ProviderKind::parse(kind.as_deref().unwrap_or(name)).ok_or_else(|| {
        entry.fault(&format!("needs a `kind`, which is one of {}", listing(ProviderKind::ALL)))
    })?;
    let provider = entry.set(Provider::new(kind), "api_key", Entry::secret, Provider::api_key)?;
    let provider = entry.set(provider, "base_url", Entry::text, Provider::base_url)?;
    entry.set(provider, "parameters", Entry::object, Provider::parameters)
}

pub(super) fn add_to(
    mut capabilities: Capabilities,
    models: Option<ModelsBuilder>,
) -> Read<Capabilities> {
    let Some(models) = models else { return Ok(capabilities) };
    let models = models.build().map_err(|error| match error {
        // Its own text quotes the value.
        BuildError::InvalidDefault { .. } => ConfigError::setup(
            "`models.default` must be `provider/model`, with a provider from `models.providers`",
        ),
        other => ConfigError::setup(other),
    })?;
    capabilities.model = Some(Arc::new(models));
    Ok(capabilities)
}
