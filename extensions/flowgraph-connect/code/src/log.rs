//! What code prints, as bounded progress.

use flowgraph::capability::CallContext;
use flowgraph::value;
use std::cell::Cell;

const MAX_ENTRIES: usize = 1000;
/// The most bytes that a message quotes of what a program wrote.
pub const MAX_TEXT: usize = 2000;

/// The start of a text that is too long for a message.
pub fn clip(text: &str) -> String {
    match text.get(..text.floor_char_boundary(MAX_TEXT)) {
        Some(start) if start.len() < text.len() => format!("{start}…"),
        _ => text.into(),
    }
}

pub(crate) struct Log {
    context: CallContext,
    entries: Cell<usize>,
}

impl Log {
    pub(super) fn new(context: &CallContext) -> Self {
        Self { context: context.clone(), entries: Cell::new(0) }
    }

    /// Streams one entry, and says whether a further one would be heard.
    pub(super) fn write(&self, level: &str, text: &str) -> bool {
        let before = self.entries.replace(self.entries.get().saturating_add(1));
        if before < MAX_ENTRIES {
            self.context.progress(value!({"log": clip(text), "level": level}));
        } else if before == MAX_ENTRIES {
            self.context.progress(value!({"log": "further output is dropped", "level": "warn"}));
        }
        before < MAX_ENTRIES
    }
}
