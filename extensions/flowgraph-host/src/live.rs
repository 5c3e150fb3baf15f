//! Which flows are live, and how an agent's save is kept off them.
//!
//! A sub-flow can go live between an agent's check and its write, by a change of another flow. So
//! the agent announces its save before it checks. A person who has made flows live reads the
//! announcements, and gives each such flow a new version, on which the agent's write fails.

use crate::family::named_flows;
use crate::{Flows, FlowsError, names};
use flowgraph::Text;
use flowgraph_store::{FlowUpdate, SavedFlow, StoreError};
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, HashSet};

const ANNOUNCED: &str = "agent-saving/";

/// An agent is about to replace this flow.
#[derive(Serialize, Deserialize)]
struct Announcement {
    key: String,
    flow: Text,
}

/// The ids of `roots` and of all the flows that they run, at any depth.
pub(crate) fn reached_from<'a>(
    roots: impl IntoIterator<Item = &'a SavedFlow>,
    all: &[SavedFlow],
) -> HashSet<Text> {
    let graphs: HashMap<_, _> = all.iter().map(|flow| (&flow.id, &flow.graph)).collect();
    let mut wanted: Vec<Text> = roots.into_iter().map(|flow| flow.id.clone()).collect();
    let mut reached = HashSet::new();
    while let Some(id) = wanted.pop() {
        if reached.insert(id.clone())
            && let Some(graph) = graphs.get(&id)
        {
            wanted.extend(named_flows(graph));
        }
    }
    reached
}

impl Flows {
    /// Whether the flow is enabled, or an enabled flow runs it as a sub-flow, at any depth. Only a
    /// person changes such a flow.
    pub async fn is_live(&self, id: &str) -> Result<bool, FlowsError> {
        Ok(self.live_flows().await?.contains(id))
    }

    async fn live_flows(&self) -> Result<HashSet<Text>, FlowsError> {
        let all = self.flows().await?;
        Ok(reached_from(all.iter().filter(|flow| flow.enabled), &all))
    }

    /// Carries out `write` unless the flow is live. The write must name a version that was read
    /// before this call.
    pub(crate) async fn unless_live<T>(
        &self,
        id: &Text,
        write: impl Future<Output = Result<T, FlowsError>>,
    ) -> Result<Option<T>, FlowsError> {
        let key = format!("{ANNOUNCED}{}", names::random(16));
        self.put(&key, 0, &Announcement { key: key.clone(), flow: id.clone() }).await?;
        let written = match self.is_live(id).await {
            Ok(true) => Ok(None),
            Ok(false) => write.await.map(Some),
            Err(error) => Err(error),
        };
        // One that is left behind costs its flow one version number.
        drop(self.store.delete_entry(&key, 1).await);
        written
    }

    /// Follows each change by which a flow may have gone live.
    pub(crate) async fn stop_agents_saves(&self, person: &str) -> Result<(), FlowsError> {
        loop {
            let mut announced = self.all::<Announcement>(ANNOUNCED).await?;
            if !announced.is_empty() {
                let live = self.live_flows().await?;
                announced.retain(|kept| live.contains(&kept.data.flow));
            }
            if announced.is_empty() {
                return Ok(());
            }
            // A save that got through first may name further sub-flows, so this looks again.
            for kept in announced {
                self.renumber(&kept.data.flow, person).await?;
                self.store.delete_entry(&kept.data.key, kept.version).await?;
            }
        }
    }

    /// Afterwards the flow no longer has the version that it had before.
    async fn renumber(&self, id: &str, person: &str) -> Result<(), StoreError> {
        let renumbered = async {
            let version = self.store.flow(id).await?.version;
            self.store.update_flow(id, version, FlowUpdate::default(), person).await
        };
        match renumbered.await {
            Ok(_) | Err(StoreError::FlowConflict(_) | StoreError::NotFound(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Flows, SaveOptions};
    use flowgraph::Graph;
    use flowgraph_store::{FlowUpdate, MemoryStore};

    #[test]
    fn a_save_that_has_passed_its_check_fails_once_the_flow_has_gone_live() {
        let flows = Flows::new(Default::default(), MemoryStore::new());
        let ada = flows.person("ada");
        let child: Graph = "nodes: [{id: a, kind: trigger}]".parse().unwrap();
        let parent =
            "{nodes: [{id: a, kind: trigger}, {id: b, kind: sub_workflow, config: {flow: child}}],
            edges: [{from: a, to: b}]}";
        futures::executor::block_on(async {
            let child = ada.create(child, SaveOptions::new().id("child")).await.unwrap().flow;
            ada.create(parent.parse().unwrap(), SaveOptions::new().id("parent")).await.unwrap();
            let write = async {
                ada.enable("parent", 1).await?;
                let update = FlowUpdate::default().with_name("Changed");
                Ok(flows.store.update_flow("child", child.version, update, "agent:bot").await?)
            };
            let error = flows.unless_live(&child.id, write).await.unwrap_err();
            assert_eq!(error.code(), "version_conflict");
        });
    }
}
