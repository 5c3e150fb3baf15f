//! Messages from people to agents.

use super::{JobId, NodeRunId, State};
use crate::Warning;
use crate::plan::Compiled;
use flowgraph::{Failure, Object, Text, Value, object};

#[derive(Clone)]
pub(crate) struct Message {
    /// An agent's id, or the address of one of its units.
    pub(crate) to: Text,
    pub(crate) text: Text,
    /// Its number in the store's inbox.
    pub(crate) letter: Option<u64>,
}

impl Message {
    pub(crate) fn to_object(&self) -> Object {
        object! {"type" => "message", "to" => &self.to, "text" => &self.text}
    }

    pub(crate) fn from_value(value: &Value, letter: Option<u64>) -> Option<Self> {
        Some(Self {
            to: value["to"].as_text()?.clone(),
            text: value["text"].as_text()?.clone(),
            letter,
        })
    }
}

/// Messages that no model has been given.
#[derive(Default)]
pub(super) struct Messages {
    /// By unit of a running node, each with that node's id.
    pub(super) unread: std::collections::BTreeMap<(NodeRunId, usize), (Text, Vec<Text>)>,
    /// For an agent that has yet to start.
    early: Vec<Message>,
}

impl Messages {
    pub(super) fn unread(&self) -> impl Iterator<Item = Warning> {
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

    pub(super) fn keep_message(
        &mut self,
        flow: &Compiled,
        node_run: NodeRunId,
        unit: usize,
        text: Text,
    ) {
        let node = &flow.node(self.node_runs[node_run].site).id;
        let unread = &mut self.notes.messages.unread;
        unread.entry((node_run, unit)).or_insert_with(|| (node.clone(), Vec::new())).1.push(text);
    }

    /// Gives the message to each conversation that it names, or else keeps it for the next.
    pub(super) fn take_message(&mut self, flow: &Compiled, message: Message) {
        let open = self.jobs.values().map(|job| (job.node_run, job.unit));
        let open: Vec<_> = open
            .filter(|(node_run, unit)| self.is_for(flow, &message.to, *node_run, *unit))
            .collect();
        for (node_run, unit) in &open {
            self.keep_message(flow, *node_run, *unit, message.text.clone());
        }
        self.notes.messages.early.extend(open.is_empty().then_some(message));
    }

    /// Gives a unit that starts the messages that were kept for it.
    pub(super) fn deliver_early(&mut self, flow: &Compiled, node_run: NodeRunId, unit: usize) {
        for message in std::mem::take(&mut self.notes.messages.early) {
            if self.is_for(flow, &message.to, node_run, unit) {
                self.keep_message(flow, node_run, unit, message.text);
            } else {
                self.notes.messages.early.push(message);
            }
        }
    }

    pub(super) fn has_messages(&self, job: JobId) -> bool {
        self.notes.messages.unread.contains_key(&(self.jobs[job].node_run, self.jobs[job].unit))
    }
}
