//! Errors that a saved flow has got since it was saved: from a new rule, or from a change of the
//! host's tools or of a sub-flow. They block its next save, and never its runs.

use crate::live::reached_from;
use crate::validation::key_of;
use crate::{Flows, FlowsError};
use flowgraph::messages::listing;
use flowgraph::{Diagnostic, Node, Text};
use flowgraph_store::SavedFlow;

/// A saved flow that could not be saved again as it is.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct NewFindings {
    /// The flow's id.
    #[serde(rename = "flow_id")]
    pub flow: Text,
    /// Whether it is enabled.
    pub enabled: bool,
    /// The errors that it did not have when it was saved.
    pub diagnostics: Vec<Diagnostic>,
}

fn has_webhook_without_auth(flow: &SavedFlow) -> bool {
    let lacks_auth = |node: Node| {
        let is_on = node.kind() == "trigger" && node.as_object()["disabled"] != true;
        is_on && node.config()["on"] == "webhook" && node.config()["auth"].is_null()
    };
    flow.graph.nodes().any(lacks_auth)
}

impl Flows {
    /// Validates every saved flow again, and gives those that have got errors since they were saved.
    /// They go on running.
    pub async fn recheck(&self) -> Result<Vec<NewFindings>, FlowsError> {
        let mut found = Vec::new();
        for flow in self.flows().await? {
            let family = self.family_of(&flow).await?;
            let known = family.known_errors.clone().unwrap_or_default();
            let mut diagnostics = self.check(&family, true).diagnostics().to_vec();
            diagnostics.retain(|finding| finding.is_error() && !known.contains(&key_of(finding)));
            if !diagnostics.is_empty() {
                found.push(NewFindings { flow: flow.id, enabled: flow.enabled, diagnostics });
            }
        }
        Ok(found)
    }

    pub(crate) async fn log_new_findings(&self) {
        let found = match self.recheck().await {
            Ok(found) => found,
            Err(error) => return tracing::warn!("the saved flows were not checked: {error}"),
        };
        for NewFindings { flow, diagnostics, .. } in found {
            let mut codes: Vec<_> = diagnostics.iter().map(Diagnostic::code).collect();
            codes.sort_unstable();
            codes.dedup();
            tracing::warn!(
                flow = flow.as_str(),
                codes = codes.join(","),
                "the flow has errors that are new since it was saved; they block its next save, \
                 not its runs; `flowgraph recheck` shows them"
            );
        }
    }

    /// Refuses to give a sub-flow its first call while that would put the call behind a webhook that
    /// states no `auth`. That flow's new finding would not stop it.
    pub(crate) async fn check_callers(
        &self,
        sub_flow: &SavedFlow,
        saved_next: &[Text],
    ) -> Result<(), FlowsError> {
        if self.check(&self.family_of(sub_flow).await?, true).makes_calls() {
            return Ok(());
        }
        let all = self.flows().await?;
        let others = all.iter().filter(|it| it.id != sub_flow.id && !saved_next.contains(&it.id));
        let open: Vec<_> = others
            .filter(|flow| has_webhook_without_auth(flow))
            .filter(|flow| reached_from([*flow], &all).contains(&sub_flow.id))
            .map(|flow| &flow.id)
            .collect();
        if open.is_empty() {
            return Ok(());
        }
        Err(FlowsError::Invalid(format!(
            "`{}` would make a call, and it is a sub-flow of {}, whose webhook does not state \
             `auth`; state it there first",
            sub_flow.id,
            listing(open)
        )))
    }
}
