//! The sources and verifiers that a host has.

use super::auth::BUILT_IN;
use super::{Auth, TriggerSource, Verifier};
use crate::{Schema, SchemaError, Text};
use std::collections::BTreeMap;
use std::sync::Arc;

/// The trigger sources and webhook verifiers of plugins, by name. Clones are cheap.
#[derive(Clone, Default)]
pub struct TriggerRegistry(Option<Arc<Tables>>);

#[derive(Clone, Default)]
struct Tables {
    sources: BTreeMap<Text, (Arc<dyn TriggerSource>, Schema)>,
    /// Each with its credential headers, in lower case.
    verifiers: BTreeMap<Text, (Arc<dyn Verifier>, Vec<String>)>,
}

/// Why a source or a verifier was not added.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RegisterError {
    /// Two sources have this name.
    #[error("there is a trigger source `{0}` already; give the new one another name")]
    DuplicateSource(Text),
    /// Two verifiers have this name, or it is a built-in value of `auth`.
    #[error("there is a webhook verifier `{0}` already; give the new one another name")]
    DuplicateVerifier(Text),
    /// The schema of this source's options does not compile.
    #[error("the options schema of the trigger source `{0}` is {1}")]
    InvalidSchema(Text, SchemaError),
}

impl TriggerRegistry {
    /// No source, and only the built-in verifiers.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the source that triggers name with `source: NAME`.
    pub fn with_source(
        mut self,
        name: impl Into<Text>,
        source: impl TriggerSource + 'static,
    ) -> Result<Self, RegisterError> {
        let name = name.into();
        if self.source(&name).is_some() {
            return Err(RegisterError::DuplicateSource(name));
        }
        let schema = Schema::new(source.options_schema())
            .map_err(|error| RegisterError::InvalidSchema(name.clone(), error))?;
        self.tables_mut().sources.insert(name, (Arc::new(source), schema));
        Ok(self)
    }

    /// Adds the verifier that webhooks name with `auth: NAME`.
    pub fn with_verifier(
        mut self,
        name: impl Into<Text>,
        verifier: impl Verifier + 'static,
    ) -> Result<Self, RegisterError> {
        let name = name.into();
        if Auth::named(&name) != Auth::Plugin || self.verifier(&name).is_some() {
            return Err(RegisterError::DuplicateVerifier(name));
        }
        let headers = verifier.credential_headers().iter().map(|it| it.to_lowercase()).collect();
        self.tables_mut().verifiers.insert(name, (Arc::new(verifier), headers));
        Ok(self)
    }

    /// These, and those of `others` whose names are free.
    #[must_use]
    pub fn or(&self, others: &Self) -> Self {
        match (&self.0, &others.0) {
            (Some(own), Some(others)) if !Arc::ptr_eq(own, others) => {
                let mut all = Tables::clone(others);
                all.sources.extend(own.sources.clone());
                all.verifiers.extend(own.verifiers.clone());
                Self(Some(Arc::new(all)))
            }
            (own, others) => Self(own.as_ref().or(others.as_ref()).cloned()),
        }
    }

    fn tables_mut(&mut self) -> &mut Tables {
        Arc::make_mut(self.0.get_or_insert_default())
    }

    /// The source with this name, and the schema of its options.
    pub fn source(&self, name: &str) -> Option<(&dyn TriggerSource, &Schema)> {
        let (source, schema) = self.0.as_ref()?.sources.get(name)?;
        Some((&**source, schema))
    }

    /// The name of each source, with the schema of its options.
    pub fn sources(&self) -> impl Iterator<Item = (&str, &Schema)> {
        let all = self.0.iter().flat_map(|tables| &tables.sources);
        all.map(|(name, (_, schema))| (name.as_str(), schema))
    }

    /// The plugin's verifier with this name.
    pub fn verifier(&self, name: &str) -> Option<&dyn Verifier> {
        Some(&*self.0.as_ref()?.verifiers.get(name)?.0)
    }

    /// The headers that carry the proof for a plugin's verifier, in lower case.
    pub fn credential_headers(&self, verifier: &str) -> &[String] {
        let known = self.0.as_ref().and_then(|tables| tables.verifiers.get(verifier));
        known.map_or(&[], |(_, headers)| headers)
    }

    /// All that `auth` can be, with the built-in values first.
    pub fn auth_names(&self) -> impl Iterator<Item = &str> {
        let added = self.0.iter().flat_map(|tables| tables.verifiers.keys());
        BUILT_IN.into_iter().map(|(name, _)| -> &str { name }).chain(added.map(Text::as_str))
    }
}

impl std::fmt::Debug for TriggerRegistry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("TriggerRegistry")
            .field("sources", &Vec::from_iter(self.sources().map(|(name, _)| name)))
            .field("auth", &Vec::from_iter(self.auth_names()))
            .finish()
    }
}
