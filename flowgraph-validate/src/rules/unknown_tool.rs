use super::Codes;
use crate::context::suggest;
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::internal::{Agent, Path, is_clear_typo, listing};
use std::collections::HashMap;

pub(super) const CODES: Codes = &[("unknown_tool", "error", "There is a catalog, and it lacks the tool")];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let Some(catalog) = &context.validator.catalog else { return };
    let (config, mut suggestions) = (Path::of("config"), HashMap::new());
    for node in context.model.nodes.iter().filter(|node| !node.is_disabled()) {
        let granted = node.value["config"]["tools"].elements().iter().enumerate().filter(|_| node.is::<Agent>());
        let granted = granted.filter_map(|(index, tool)| Some((config.join("tools").join(index), tool.as_str()?)));
        for (path, tool) in node.tool().map(|tool| (config.join("tool"), tool)).into_iter().chain(granted) {
            if catalog.contains_key(tool) || node.flaws.iter().any(|flaw| flaw.mend.is_none() && flaw.fault.path == path) {
                continue;
            }
            let names = || catalog.keys().map(|name| name.as_str());
            let all = || format!("the tools are {}", listing(names()));
            let (near, help) = suggestions.entry(tool).or_insert_with(|| suggest(tool, names(), all));
            let finding = Diagnostic::error("unknown_tool", format!("there is no tool `{tool}`"));
            findings.node(node, &path, finding.with_help(&*help)).set(near.filter(|near| is_clear_typo(tool, near)));
        }
    }
}
