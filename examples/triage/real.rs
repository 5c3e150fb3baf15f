//! A real model, if the environment names one.

use crate::Error;
use flowgraph_connect::models::{Models, Provider, ProviderKind};

/// The provider and the name of the model, from the variables that `variable` looks up.
pub(crate) fn named(
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<(Provider, String)>, Error> {
    let Some(model) = variable("MODEL_NAME") else { return Ok(None) };
    let kind = variable("MODEL_PROVIDER");
    let kind = kind.as_deref().map_or(Some(ProviderKind::OpenAiCompatible), ProviderKind::parse);
    let mut provider = Provider::new(kind.ok_or_else(|| {
        let kinds: Vec<_> = ProviderKind::ALL.iter().map(|kind| kind.as_str()).collect();
        format!("MODEL_PROVIDER must be one of {}", kinds.join(", "))
    })?);
    if let Some(url) = variable("MODEL_URL") {
        provider = provider.base_url(url);
    }
    if let Some(key) = variable("MODEL_KEY") {
        provider = provider.api_key(key);
    }
    Ok(Some((provider, model)))
}

pub(crate) fn models(provider: Provider, model: &str) -> Result<Models, Error> {
    let models = Models::builder().provider("chosen", provider);
    let models = models.default_model(format!("chosen/{model}")).build();
    Ok(models.map_err(|error| format!("{error} (see MODEL_PROVIDER, MODEL_URL and MODEL_KEY)"))?)
}

pub(crate) fn environment(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
