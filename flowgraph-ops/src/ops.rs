//! The edits of a host that has kinds of its own.

use flowgraph::Vocabulary;

/// Applies, compares and merges flows that can have a plugin's kinds.
///
/// The free functions know only the built-in kinds. Of any other they have to guess: that its ports
/// are `main`, that each string of its config is a binding, and that it acts outside its run.
#[derive(Clone, Debug, Default)]
pub struct Ops {
    pub(crate) vocabulary: Vocabulary,
}

impl Ops {
    /// For flows with this vocabulary, such as `Engine::vocabulary`.
    pub fn new(vocabulary: &Vocabulary) -> Self {
        Self { vocabulary: vocabulary.clone() }
    }
}
