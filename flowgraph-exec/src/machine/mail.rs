//! Messages from people to agents.

use super::{ActiveId, JobId, State};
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
pub(super) struct Mail {
    /// By unit of an active node, each with that node's id.
    pub(super) boxes: std::collections::BTreeMap<(ActiveId, usize), (Text, Vec<Text>)>,
    /// For an agent that has yet to start.
    early: Vec<Message>,
}

impl Mail {
    pub(super) fn unread(&self) -> impl Iterator<Item = Warning> {
        let nodes = self.boxes.values().map(|(node, _)| node);
        let unread =
            || Failure::new("message_unread", "the run ended before the agent read a message");
        nodes
            .chain(self.early.iter().map(|early| &early.to))
            .map(move |to| Warning::new(to, &unread()))
    }
}

impl State {
    fn is_for(&self, flow: &Compiled, to: &str, active: ActiveId, unit: usize) -> bool {
        let node = flow.node(self.actives[active].site);
        node.agent.is_some() && (node.id == to || self.unit_address(flow, active, unit) == to)
    }

    pub(super) fn put_in_box(
        &mut self,
        flow: &Compiled,
        active: ActiveId,
        unit: usize,
        text: Text,
    ) {
        let node = &flow.node(self.actives[active].site).id;
        let boxes = &mut self.notes.mail.boxes;
        boxes.entry((active, unit)).or_insert_with(|| (node.clone(), Vec::new())).1.push(text);
    }

    /// Gives the message to each conversation that it names, or else keeps it for the next.
    pub(super) fn take_message(&mut self, flow: &Compiled, message: Message) {
        let open = self.jobs.values().map(|job| (job.active, job.unit));
        let open: Vec<_> =
            open.filter(|(active, unit)| self.is_for(flow, &message.to, *active, *unit)).collect();
        for (active, unit) in &open {
            self.put_in_box(flow, *active, *unit, message.text.clone());
        }
        self.notes.mail.early.extend(open.is_empty().then_some(message));
    }

    /// Gives a unit that starts the messages that were kept for it.
    pub(super) fn deliver_early(&mut self, flow: &Compiled, active: ActiveId, unit: usize) {
        for message in std::mem::take(&mut self.notes.mail.early) {
            if self.is_for(flow, &message.to, active, unit) {
                self.put_in_box(flow, active, unit, message.text);
            } else {
                self.notes.mail.early.push(message);
            }
        }
    }

    pub(super) fn has_mail(&self, job: JobId) -> bool {
        self.notes.mail.boxes.contains_key(&(self.jobs[job].active, self.jobs[job].unit))
    }
}
