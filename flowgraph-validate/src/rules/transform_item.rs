//! `set` and `unset`, against the item that they change.

use super::Codes;
use crate::context::suggest;
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::{Path, Rest, Transform, is_clear_typo, listing};

pub(super) const CODES: Codes = &[];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    for node in context.model.nodes.iter().filter(|node| !node.is_disabled()) {
        let Some(config) = node.config::<Transform>() else { continue };
        let (item, unset) =
            (&context.shapes.nodes[node.index].input, config.unset.as_deref().unwrap_or_default());
        if item.rules_out(["object"]) && !(config.set.0.is_empty() && unset.is_empty()) {
            let key = if config.set.0.is_empty() { "unset" } else { "set" };
            let path = Path::of("config").join(key);
            let finding = Diagnostic::error(
                "type_mismatch",
                format!("`{key}` needs an object, but the item is {}", item.describe()),
            )
            .with_severity(context.shapes.severity(node, &path));
            findings.node(node, &path, finding.with_help("build an object with `value`"));
        }
        let Some(record) = item.record().filter(|record| record.rest == Rest::Closed) else {
            continue;
        };
        let keys = || record.fields.keys().map(|key| key.as_str());
        for (at, key) in
            unset.iter().enumerate().filter(|(_, key)| !record.fields.contains_key(*key))
        {
            let (near, help) =
                suggest(key, keys(), || format!("the properties are {}", listing(keys())));
            let finding = Diagnostic::warning(
                "unknown_property",
                format!("the item has no property `{key}` to unset"),
            );
            let path = Path::of("config").join("unset").join(at);
            findings
                .node(node, &path, finding.with_help(help))
                .set(near.filter(|near| is_clear_typo(key, near)));
        }
    }
}
