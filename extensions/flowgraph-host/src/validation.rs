//! The validation that every save and every run passes.

use crate::family::Family;
use crate::{Flows, FlowsError, SaveOptions, Source};
use flowgraph::{Diagnostic, Object, Value, value};
use flowgraph_validate::RequiredConnection;
use serde::Serialize;

/// The most findings in one reply.
const LISTED: usize = 30;

/// What a graph's validation has found.
#[derive(Clone, Debug, Serialize)]
pub struct Validation {
    valid: bool,
    diagnostics: Vec<Diagnostic>,
    connections: Vec<RequiredConnection>,
    side_effects: bool,
}

impl Validation {
    /// Whether the graph can be saved as a flow. A missing connection does not count.
    pub fn is_valid(&self) -> bool {
        self.valid
    }

    /// Every finding, also those that do not block.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// The connections that a run needs.
    pub fn connections(&self) -> &[RequiredConnection] {
        &self.connections
    }

    /// Whether a run can change anything outside, through sub-flows and agents' tools too.
    pub fn has_side_effects(&self) -> bool {
        self.side_effects
    }

    pub(crate) fn passed(self) -> Result<Self, FlowsError> {
        if self.valid { Ok(self) } else { Err(FlowsError::Faults(self.diagnostics)) }
    }
}

/// Findings for a model to read: errors first, and without the parts that they do not have.
pub(crate) fn findings(all: &[Diagnostic]) -> Value {
    let (errors, warnings): (Vec<_>, Vec<_>) = all.iter().partition(|finding| finding.is_error());
    let compact = |finding: &Diagnostic| -> Value {
        let whole = value!(finding);
        whole.members().filter(|(_, part)| !part.is_null()).collect::<Object>().into()
    };
    let more = (all.len() > LISTED).then(|| value!({"more": all.len() - LISTED}));
    errors.into_iter().chain(warnings).take(LISTED).map(compact).chain(more).collect()
}

impl Flows {
    /// Checks a graph as a save with these options does.
    pub async fn validate(
        &self,
        source: &Source,
        options: &SaveOptions,
    ) -> Result<Validation, FlowsError> {
        Ok(self.check(&self.load(source).await?, !options.lenient))
    }

    pub(crate) fn check(&self, family: &Family, strict: bool) -> Validation {
        let validator = family.engine(&self.engine).validator();
        let report = validator.validate(&family.graph);
        let sound = || !validator.without_catalog().validate(&family.graph).has_errors();
        Validation {
            valid: !report.has_errors() || !strict && sound(),
            diagnostics: report.diagnostics().into(),
            connections: report.connections().cloned().collect(),
            side_effects: report.has_side_effects(),
        }
    }

    /// Compiles a graph that is to run for real, and so needs its connections.
    pub(crate) fn compile(&self, family: &Family) -> Result<flowgraph_exec::Flow, FlowsError> {
        self.check_runnable(family)?;
        Ok(family.engine(&self.engine).compile(&family.graph)?)
    }

    pub(crate) fn check_runnable(&self, family: &Family) -> Result<(), FlowsError> {
        let required = self.check(family, true).passed()?.connections;
        let missing = required.iter().filter(|it| it.blocks_runs() && !self.engine.is_mocked());
        let missing: Vec<_> = missing.map(|it| it.connection().clone()).collect();
        if missing.is_empty() { Ok(()) } else { Err(FlowsError::MissingConnections(missing)) }
    }
}
