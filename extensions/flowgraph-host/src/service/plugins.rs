//! What plugins add to the service.

use super::flows::Flows;
use crate::triggers::SourceStatus;
use flowgraph::Text;
use flowgraph::kind::Kinds;
use flowgraph::trigger::{RegisterError, TriggerRegistry, TriggerSource, Verifier};

/// Plugins.
impl Flows {
    /// Adds the source that a trigger names with `on: source` and `source: NAME`. [`Self::serve`]
    /// runs it for each such trigger of an enabled flow, in every scope that it serves.
    pub fn with_source(
        self,
        name: impl Into<Text>,
        source: impl TriggerSource + 'static,
    ) -> Result<Self, RegisterError> {
        let triggers = self.triggers().clone().with_source(name, source)?;
        Ok(self.with_triggers(triggers))
    }

    /// Adds the verifier that a webhook names with `auth: NAME`.
    pub fn with_verifier(
        self,
        name: impl Into<Text>,
        verifier: impl Verifier + 'static,
    ) -> Result<Self, RegisterError> {
        let triggers = self.triggers().clone().with_verifier(name, verifier)?;
        Ok(self.with_triggers(triggers))
    }

    fn with_triggers(mut self, triggers: TriggerRegistry) -> Self {
        let library = &mut self.dispatcher.runner.library;
        library.engine = library.engine.clone().with_triggers(triggers);
        self
    }

    /// The node kinds that its flows can use, which are those of its engine.
    pub fn kinds(&self) -> &Kinds {
        self.library().engine.kinds()
    }

    /// The sources and verifiers that its flows can name.
    pub fn triggers(&self) -> &TriggerRegistry {
        self.library().engine.triggers()
    }

    /// How the sources of this scope fare in this process, by flow and trigger.
    pub fn source_statuses(&self) -> Vec<SourceStatus> {
        self.dispatcher.source_statuses()
    }
}
