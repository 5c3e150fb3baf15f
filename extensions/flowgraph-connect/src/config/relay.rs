//! Passes on a model's progress, in which a secret may be spread over several pieces.

use crate::secrets::{ScrubStream, Scrubber};
use flowgraph::capability::CallContext;
use flowgraph::{Value, object};
use std::sync::{Mutex, PoisonError};

pub(super) struct Relay {
    outer: CallContext,
    scrubber: Scrubber,
    streams: [(&'static str, Mutex<ScrubStream>); 2],
}

impl Relay {
    pub(super) fn new(scrubber: &Scrubber, outer: &CallContext) -> Self {
        let streams = ["thinking", "text"].map(|key| (key, Mutex::new(scrubber.stream())));
        Self { outer: outer.clone(), scrubber: scrubber.clone(), streams }
    }

    pub(super) fn pass(&self, data: Value) {
        for (key, stream) in &self.streams {
            if let Some(piece) = data[*key].as_str().filter(|_| data.members().count() == 1) {
                return self.show(key, stream, |stream| stream.push(piece));
            }
        }
        self.outer.progress(self.scrubber.value(data));
    }

    pub(super) fn finish(&self) {
        for (key, stream) in &self.streams {
            self.show(key, stream, ScrubStream::finish);
        }
    }

    fn show(
        &self,
        key: &str,
        stream: &Mutex<ScrubStream>,
        next: impl Fn(&mut ScrubStream) -> String,
    ) {
        let piece = next(&mut stream.lock().unwrap_or_else(PoisonError::into_inner));
        if !piece.is_empty() {
            self.outer.progress(object! {key => piece});
        }
    }
}
