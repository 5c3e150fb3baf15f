//! Which conversations are about which flows.

use super::library::Library;
use crate::base::{FlowsError, Versioned};
use flowgraph::{Text, Timestamp};
use serde::{Deserialize, Serialize};

const LONGEST_ID: usize = 200;

/// What a conversation is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ConversationKind {
    /// Making a new flow.
    Build,
    /// Changing a saved one.
    Edit,
    /// Mending one after a run has failed.
    Repair,
}

/// A conversation with a builder. The host keeps its messages, under the same id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Conversation {
    /// The host's id for it, of up to 200 bytes.
    pub id: Text,
    /// What it is for.
    pub kind: ConversationKind,
    /// What it is listed as.
    pub title: Option<Text>,
    /// The flows that it has worked on, the latest last.
    pub flows: Vec<Text>,
    /// The drafts that it has worked on, the latest last.
    pub drafts: Vec<Text>,
    /// When it was last recorded.
    pub updated: Timestamp,
}

impl Conversation {
    /// A conversation that is not recorded yet.
    pub fn new(id: impl Into<Text>, kind: ConversationKind) -> Self {
        Self {
            id: id.into(),
            kind,
            title: None,
            flows: Vec::new(),
            drafts: Vec::new(),
            updated: Timestamp::default(),
        }
    }

    /// Sets [`Self::title`].
    #[must_use]
    pub fn with_title(self, title: impl Into<Text>) -> Self {
        Self { title: Some(title.into()), ..self }
    }

    /// Adds a flow.
    #[must_use]
    pub fn with_flow(mut self, id: impl Into<Text>) -> Self {
        add(&mut self.flows, id.into());
        self
    }

    /// Adds a draft.
    #[must_use]
    pub fn with_draft(mut self, id: impl Into<Text>) -> Self {
        add(&mut self.drafts, id.into());
        self
    }
}

fn add(ids: &mut Vec<Text>, id: Text) {
    ids.retain(|own| *own != id);
    ids.push(id);
}

fn key(id: &str) -> String {
    format!("conversation/{id}")
}

/// The length keeps an id with a slash from reaching into the index of another.
fn index(what: &str, id: &str) -> String {
    format!("conversation-of-{what}/{}/{id}/", id.len())
}

impl Library {
    pub(crate) async fn record_conversation(
        &self,
        new: Conversation,
    ) -> Result<Conversation, FlowsError> {
        if !(1..=LONGEST_ID).contains(&new.id.len()) {
            let rule = format!("a conversation's id must have 1 to {LONGEST_ID} bytes");
            return Err(FlowsError::Invalid(rule));
        }
        let flows = new.flows.iter().map(|id| index("flow", id));
        let indexes: Vec<_> = flows.chain(new.drafts.iter().map(|id| index("draft", id))).collect();
        for index in indexes {
            self.entries.put(&(index + &new.id), 0, &new.id).await?;
        }
        loop {
            let recorded = self.entries.get::<Conversation>(&key(&new.id)).await?;
            let Versioned { version, data: mut all } =
                recorded.unwrap_or_else(|| Versioned { version: 0, data: new.clone() });
            for flow in &new.flows {
                add(&mut all.flows, flow.clone());
            }
            for draft in &new.drafts {
                add(&mut all.drafts, draft.clone());
            }
            all.title = new.title.clone().or(all.title);
            all.updated = self.now();
            if self.entries.put(&key(&new.id), version, &all).await? {
                return Ok(all);
            }
        }
    }

    pub(crate) async fn conversation(&self, id: &str) -> Result<Option<Conversation>, FlowsError> {
        Ok(self.entries.get(&key(id)).await?.map(|entry| entry.data))
    }

    pub(crate) async fn flow_conversations(
        &self,
        id: &str,
    ) -> Result<Vec<Conversation>, FlowsError> {
        self.conversations_under(&index("flow", id)).await
    }

    pub(crate) async fn draft_conversations(
        &self,
        id: &str,
    ) -> Result<Vec<Conversation>, FlowsError> {
        self.conversations_under(&index("draft", id)).await
    }

    async fn conversations_under(&self, index: &str) -> Result<Vec<Conversation>, FlowsError> {
        let mut found = Vec::new();
        for id in self.entries.all::<Text>(index).await? {
            found.extend(self.conversation(&id.data).await?);
        }
        found.sort_by_key(|conversation| std::cmp::Reverse(conversation.updated));
        Ok(found)
    }

    pub(crate) async fn carry_conversations(
        &self,
        draft: &str,
        flow: &str,
    ) -> Result<(), FlowsError> {
        for old in self.draft_conversations(draft).await? {
            self.record_conversation(Conversation::new(old.id, old.kind).with_flow(flow)).await?;
        }
        Ok(())
    }
}
