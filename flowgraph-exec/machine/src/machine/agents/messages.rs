//! Messages from people to agents.

use crate::machine::{JobId, NodeRunId, State};
use crate::plan::Compiled;
use crate::report::Warning;
use flowgraph::{Failure, Object, Text, Value, object};

/// What a person has written to an agent.
#[derive(Clone)]
pub struct Message {
    /// An agent's id, or the address of one of its units.
    pub to: Text,
    /// What it says.
    pub text: Text,
    /// Its number in the store's inbox.
    pub letter: Option<u64>,
}

crate::saved!(struct Message { to, text, letter });

impl Message {
    /// As a store keeps it until the run reads it.
    pub fn to_object(&self) -> Object {
        object! {"type" => "message", "to" => &self.to, "text" => &self.text}
    }

    /// Reads what [`Self::to_object`] gave.
    pub fn from_value(value: &Value, letter: Option<u64>) -> Option<Self> {
        Some(Self {
            to: value["to"].as_text()?.clone(),
            text: value["text"].as_text()?.clone(),
            letter,
        })
    }
}

/// Messages that no model has been given.
#[derive(Default)]
pub(crate) struct Messages {
    /// By unit of a running node, each with that node's id.
    pub(crate) unread: std::collections::BTreeMap<(NodeRunId, usize), (Text, Vec<Text>)>,
    /// For an agent that has yet to start.
    early: Vec<Message>,
}

crate::saved!(struct Messages { unread, early });

impl Messages {
    pub(crate) fn unread(&self) -> impl Iterator<Item = Warning> {
        let nodes = self.unread.values().map(|(node, _)| node);
        let unread =
            || Failure::new("message_unread", "the run ended before the agent read a message");
        nodes
            .chain(self.early.iter().map(|early| &early.to))
            .map(move |to| Warning::new(to, &unread()))
    }
}

impl State {
    fn is_for(&self, flow: &Compiled, to: &str, node_run: NodeRunId, unit: usize) -> bool {
        let node = flow.node(self.node_runs[node_run].site);
        node.agent.is_some() && (node.id == to || self.unit_address(flow, node_run, unit) == to)
    }

    pub(crate) fn keep_message(
        &mut self,
        flow: &Compiled,
        node_run: NodeRunId,
        unit: usize,
        text: Text,
    ) {
        let node = &flow.node(self.node_runs[node_run].site).id;
        let unread = &mut self.shared.agents.messages.unread;
        unread.entry((node_run, unit)).or_insert_with(|| (node.clone(), Vec::new())).1.push(text);
    }

    /// Gives the message to each conversation that it names, or else keeps it for the next.
    pub(crate) fn take_message(&mut self, flow: &Compiled, message: Message) {
        let open = self.jobs.values().map(|job| (job.node_run, job.unit));
        let open: Vec<_> = open
            .filter(|(node_run, unit)| self.is_for(flow, &message.to, *node_run, *unit))
            .collect();
        for (node_run, unit) in &open {
            self.keep_message(flow, *node_run, *unit, message.text.clone());
        }
        self.shared.agents.messages.early.extend(open.is_empty().then_some(message));
    }

    /// Gives a unit that starts the messages that were kept for it.
    pub(crate) fn deliver_early(&mut self, flow: &Compiled, node_run: NodeRunId, unit: usize) {
        for message in std::mem::take(&mut self.shared.agents.messages.early) {
            if self.is_for(flow, &message.to, node_run, unit) {
                self.keep_message(flow, node_run, unit, message.text);
            } else {
                self.shared.agents.messages.early.push(message);
            }
        }
    }

    pub(crate) fn has_messages(&self, job: JobId) -> bool {
        self.shared
            .agents
            .messages
            .unread
            .contains_key(&(self.jobs[job].node_run, self.jobs[job].unit))
    }
}
