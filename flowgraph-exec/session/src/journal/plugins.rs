//! What a run's first record says of the plugins that the run is computed with.

use flowgraph::{Object, PluginMismatch, Value, Vocabulary};
use flowgraph_machine::plan::Compiled;

/// The members of the record. There are none if the flow uses only what is built in.
pub(super) fn to_stored(flow: &Compiled) -> Option<(&'static str, Object)> {
    let kinds = flow.plugin_kinds.iter().map(|(name, version)| (*name, *version));
    (!flow.plugin_kinds.is_empty()).then(|| ("kinds", kinds.collect()))
}

/// Fails unless `vocabulary` has all that the record lists, in the same versions.
pub(super) fn check(first_record: &Value, vocabulary: &Vocabulary) -> Result<(), PluginMismatch> {
    first_record["kinds"].members().try_for_each(|(name, version)| {
        vocabulary.kinds.check_version(name, version.to_serde().unwrap_or_default())
    })
}
