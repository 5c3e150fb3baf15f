use super::Codes;
use crate::habits::{Scope, is_only, translate};
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::{Name, Reference, Rest};
use std::collections::BTreeSet;

pub(super) const CODES: Codes = &[(
    "missing_equals",
    "warning",
    "A literal such as `item.name` looks like a program without its `=`",
)];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let model = context.model;
    let mismatches = findings
        .all
        .iter()
        .map(|finding| &finding.diagnostic)
        .filter(|finding| finding.code() == "type_mismatch");
    let reported: BTreeSet<_> = mismatches.map(|finding| finding.place().clone()).collect();
    for node in &model.nodes {
        let item = context.shapes.nodes[node.index].input.record();
        // `item.txt` may be the name of a file.
        let exists = |reference: &Reference| match (&reference.name, reference.keys.first()) {
            (Name::Item, Some((key, _))) => {
                item.is_none_or(|r| r.rest == Rest::Unknown || r.fields.contains_key(key))
            }
            (Name::Inputs, Some((key, _))) => model.document["inputs"].get(key).is_some(),
            (name, _) => name.node().is_none_or(|id| model.find(id).is_some()),
        };
        for path in node
            .lookalikes
            .iter()
            .filter(|path| !node.flaws.iter().any(|flaw| flaw.fault.path == **path))
        {
            let text = path.find(&node.value).as_str().unwrap_or_default();
            let scope = Scope::at(context, node, path);
            // `item.dir/item.file` is a text with two holes, and no division.
            let is_joined = text.split_once(['/', '-']).is_some_and(|(first, rest)| {
                !rest.starts_with('/')
                    && !first.contains(['|', '"', '('])
                    && is_only(&scope.shape(first), "string")
            });
            let translation = translate(text, &scope, scope.need);
            let text = translation.as_ref().map_or(text, |translation| &translation.text);
            if !is_joined
                && !reported.contains(&node.place().concat(path))
                && scope.compile(text).is_some_and(|it| it.references().iter().all(exists))
            {
                let finding = Diagnostic::warning(
                    "missing_equals",
                    format!("`{path}` is literal text, but looks like a program"),
                );
                findings
                    .node(node, path, finding.with_help("start it with `=`"))
                    .set(Some(format!("={text}")));
            }
        }
    }
}
