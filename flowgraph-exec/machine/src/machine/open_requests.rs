//! The open requests of a run, by id and by age.

use super::{OpenRequest, Ticket};
use crate::report::RequestsByAge;
use crate::saved::{Lazy, LazyMap, Saved, Sink, Source};
use flowgraph::Text;
use std::sync::Arc;

/// Each has a number, which is higher for a younger one.
#[derive(Clone, Default)]
pub struct OpenRequests {
    by_id: LazyMap<Text, Lazy<(u64, Ticket, OpenRequest)>>,
    /// Outcomes share it. `None` until there is a request.
    by_age: Option<RequestsByAge>,
    highest_number: u64,
}

impl OpenRequests {
    /// Adds the youngest.
    pub fn push(&mut self, ticket: Ticket, open: OpenRequest) {
        self.insert(self.highest_number + 1, ticket, open);
    }

    /// Adds one with this number.
    pub fn insert(&mut self, number: u64, ticket: Ticket, open: OpenRequest) {
        self.remove(open.request.id());
        self.highest_number = self.highest_number.max(number);
        let by_age = Arc::make_mut(self.by_age.get_or_insert_default());
        by_age.insert(number, open.request.clone().into());
        self.by_id.insert(open.request.id().into(), (number, ticket, open).into());
    }

    /// Takes the one with this id out, with its number and ticket.
    pub fn remove(&mut self, id: &str) -> Option<(u64, Ticket, OpenRequest)> {
        let removed = self.by_id.remove(id)?.into_inner();
        Arc::make_mut(self.by_age.as_mut()?).remove(&removed.0);
        Some(removed)
    }

    /// The one with this id.
    pub fn get(&self, id: &str) -> Option<(Ticket, &OpenRequest)> {
        let (_, ticket, open) = &**self.by_id.get(id)?;
        Some((*ticket, open))
    }

    /// Those whose ids begin so.
    pub fn with_prefix<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a OpenRequest> {
        let own = self.by_id.starting_at(prefix).take_while(move |(id, _)| id.starts_with(prefix));
        own.map(|(_, entry)| &entry.2)
    }

    /// All, as an outcome lists them.
    pub fn by_age(&self) -> Option<RequestsByAge> {
        self.by_age.clone()
    }
}

impl Saved for OpenRequests {
    fn save(&self, sink: &mut impl Sink) {
        self.by_id.save(sink);
        self.by_age.as_deref().unwrap_or(&LazyMap::default()).save(sink);
        self.highest_number.save(sink);
    }

    fn load(source: &mut Source<'_>) -> Option<Self> {
        let (by_id, by_age, highest_number) = source.load()?;
        Some(Self { by_id, by_age: Some(Arc::new(by_age)), highest_number })
    }
}
