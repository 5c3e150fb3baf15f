//! A `switch` takes the first case that matches, so a wide case hides a narrower one after it.

use super::Codes;
use crate::edit::Edit;
use crate::{Context, Findings};
use flowgraph::node::{Path, is_id};
use flowgraph::{Diagnostic, Value};
use std::collections::HashMap;

pub(super) const CODES: Codes = &[(
    "shadowed_case",
    "warning",
    "A case of a `switch` never matches first, since an earlier one has a wider bound on its value",
)];

/// A test such as `=item.total >= 50`.
struct Bound<'a> {
    /// The value that is read, and whether it must be above the number.
    subject: (&'a str, bool),
    /// The more items pass, the lower this is.
    strictness: (f64, bool),
}

fn bound(case: &Value) -> Option<Bound<'_>> {
    let (path, rest) = case["test"].as_str()?.strip_prefix('=')?.split_once(['<', '>'])?;
    let is_above = case["test"].as_str()?.contains('>');
    let number: f64 = rest.trim_start_matches('=').trim().parse().ok()?;
    path.trim().split('.').all(is_id).then_some(Bound {
        subject: (path.trim(), is_above),
        strictness: (if is_above { number } else { -number }, !rest.starts_with('=')),
    })
}

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let switches =
        context.model.nodes.iter().filter(|node| node.is("switch") && node.kind.is_some());
    for node in switches.filter(|node| node.value["config"]["match"] != "all") {
        let (cases, mut widest) = (node.value["config"]["cases"].elements(), HashMap::new());
        for (at, own) in cases.iter().enumerate().filter_map(|(at, case)| Some((at, bound(case)?)))
        {
            let (earlier, strictness) = *widest.entry(own.subject).or_insert((at, own.strictness));
            if earlier == at || own.strictness < strictness {
                widest.insert(own.subject, (at, own.strictness));
                continue;
            }
            let message =
                format!("each item that passes this test is taken by `cases[{earlier}]` first");
            let finding = Diagnostic::warning("shadowed_case", message)
                .with_help("put the narrower case first, or set `match: all`");
            let list = Path::of("config").join("cases");
            let swap = (earlier + 1 == at).then(|| {
                let mut swapped = cases.to_vec();
                swapped.swap(earlier, at);
                Edit::Set(node.place().concat(&list), swapped.into())
            });
            findings.node(node, &list.join(at).join("test"), finding).edit(swap);
        }
    }
}
