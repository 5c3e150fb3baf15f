//! What a run's first record says of the plugins that the run is computed with.

use flowgraph::{Object, PluginMismatch, Value, Vocabulary};
use flowgraph_machine::plan::Compiled;

/// The members of the record. There are none if the flow uses only what is built in.
pub(super) fn to_stored(flow: &Compiled) -> impl Iterator<Item = (&'static str, Object)> {
    let kinds = flow.plugin_kinds.iter().map(|(name, version)| (*name, *version));
    let members = [("kinds", kinds.collect()), ("functions", flow.functions.clone())];
    members.into_iter().filter(|(_, listed)| !listed.is_empty())
}

/// Fails unless `vocabulary` has all that the record lists, in the same versions.
pub(super) fn check(first_record: &Value, vocabulary: &Vocabulary) -> Result<(), PluginMismatch> {
    vocabulary.functions.check(&functions_of(first_record))?;
    check_kinds(first_record, vocabulary)
}

/// The vocabulary with the run's own functions in place of the host's. It fails as [`check`] does,
/// and is `None` if one of those does not compile.
pub(super) fn as_recorded(
    first_record: &Value,
    vocabulary: &Vocabulary,
) -> Result<Option<Vocabulary>, PluginMismatch> {
    let functions = vocabulary.functions.as_recorded(&functions_of(first_record))?;
    check_kinds(first_record, vocabulary)?;
    Ok(functions.map(|functions| {
        let mut recorded = vocabulary.clone();
        recorded.functions = functions;
        recorded
    }))
}

fn check_kinds(first_record: &Value, vocabulary: &Vocabulary) -> Result<(), PluginMismatch> {
    first_record["kinds"].members().try_for_each(|(name, version)| {
        vocabulary.kinds.check_version(name, version.to_serde().unwrap_or_default())
    })
}

fn functions_of(first_record: &Value) -> Object {
    first_record["functions"].as_object().cloned().unwrap_or_default()
}
