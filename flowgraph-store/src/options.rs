/// How to open a database.
#[derive(Clone, Debug)]
#[must_use]
pub struct OpenOptions {
    pub(crate) create: bool,
    pub(crate) revisions: usize,
    pub(crate) connections: usize,
}

impl Default for OpenOptions {
    fn default() -> Self {
        Self { create: true, revisions: crate::flow::REVISIONS, connections: 16 }
    }
}

impl OpenOptions {
    /// Creates the file or the tables if they are absent.
    pub fn new() -> Self {
        Self::default()
    }

    /// Without this, a store that does not exist is [`StoreError::NotFound`](crate::StoreError::NotFound).
    pub fn create(self, create: bool) -> Self {
        Self { create, ..self }
    }

    /// Keeps so many revisions of each flow, at least 1, in place of 20.
    pub fn revisions(self, count: usize) -> Self {
        Self { revisions: count.max(1), ..self }
    }

    /// The size of PostgreSQL's pool, in place of 16. A store that drives runs has one more connection.
    pub fn connections(mut self, count: usize) -> Self {
        self.connections = count.clamp(1, 10_000);
        self
    }
}
