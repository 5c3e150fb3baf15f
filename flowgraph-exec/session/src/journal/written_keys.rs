//! Which dedup keys a run keeps, as its journal tells without a replay.

use super::{Journal, Record};
use flowgraph::capability::{CallContext, KeptKeys, RunContext};
use flowgraph::node::Change;
use flowgraph::{Text, Value, object};
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// Keys with their claims, as a record or a task holds them.
pub fn kept_value(kept: &[KeptKeys]) -> Value {
    let claim = |kept: &KeptKeys| {
        let context = kept.context();
        object! {
            "key" => context.idempotency_key(), "flow" => context.flow(), "node" => context.node(),
            "keys" => kept.keys().iter().collect::<Value>(),
        }
    };
    kept.iter().map(claim).collect()
}

/// Reads elements of such values, with one entry for each claim.
pub fn kept_keys_of<'a>(
    run: &str,
    run_context: &RunContext,
    claims: impl IntoIterator<Item = &'a Value>,
) -> Vec<KeptKeys> {
    let mut by_claim = BTreeMap::<_, BTreeSet<&Text>>::new();
    // Many writes can share one long list, which is read once.
    let mut lists = HashSet::new();
    for claim in claims {
        let name = ["key", "flow", "node"].map(|member| claim[member].as_str().unwrap_or_default());
        let keys = claim["keys"].elements();
        if lists.insert((name, keys.as_ptr())) {
            by_claim.entry(name).or_default().extend(keys.iter().filter_map(Value::as_text));
        }
    }
    let kept = |([key, flow, node], keys): ([&str; 3], BTreeSet<&Text>)| {
        let context = CallContext::new(key).with_origin(run, flow, node);
        let keys = keys.into_iter().cloned().collect();
        KeptKeys::new(keys, context.with_run_context(run_context.clone()))
    };
    by_claim.into_iter().map(kept).collect()
}

impl Journal {
    /// Whether its flow may have a `dedup` with `scope: flow`. It compiles nothing, so it needs no plugin.
    pub fn has_keys(&self) -> bool {
        let has_dedup =
            |graph: &str| graph.contains(r#""dedup""#) && graph.contains(r#""scope":"flow""#);
        self.graph_texts().any(has_dedup)
    }

    /// Whether a call other than a claim was sent before writes were counted.
    pub(super) fn has_uncounted_writes(&self) -> bool {
        let is_write = |record: &Record| match record {
            Record::Sent { request, .. } => request["op"] != "claim",
            other => other.reused().is_some(),
        };
        let records = self.records().iter();
        !self.header().semantics.has(Change::WrittenKeysStay)
            && records.take_while(|it| !matches!(it, Record::Switched { .. })).any(is_write)
    }

    /// The numbers of the writes that it has as voided.
    pub(crate) fn voided_writes(&self) -> HashSet<usize> {
        let voided = |record: &Record| match record {
            Record::Voided { write, .. } => Some(*write),
            _ => None,
        };
        self.records().iter().filter_map(voided).collect()
    }
}
