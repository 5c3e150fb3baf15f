use super::Codes;
use crate::context::suggest;
use crate::model::Model;
use crate::{Context, Findings};
use flowgraph::node::{ASK_USER, Need, Path, Role, is_clear_typo, listing};
use flowgraph::{Diagnostic, Value};
use std::collections::{BTreeSet, HashMap};

pub(super) const CODES: Codes = &[
    ("unknown_tool", "error", "There is a catalog, and it lacks the tool"),
    ("unknown_toolkit", "error", "There is a catalog, and no tool of it is in the toolkit"),
    (
        "toolkit_unavailable",
        "error",
        "The toolkit's tools are not known, as when its MCP server is down",
    ),
];

/// What is named, where, and whether it is a tool or a toolkit.
type Named<'a> = (Path, &'static str, &'a str);

fn grants<'a>(holder: &'a Value, path: Path) -> impl Iterator<Item = Named<'a>> {
    [("tools", "tool"), ("toolkits", "toolkit")].into_iter().flat_map(move |(key, what)| {
        let path = path.join(key);
        let named = move |(index, entry): (usize, &'a Value)| match entry.get("tool") {
            Some(name) => Some((path.join(index).join("tool"), what, name.as_str()?)),
            None => Some((path.join(index), what, entry.as_str()?)),
        };
        let names = holder[key].elements().iter().enumerate().filter_map(named);
        names.filter(|(_, what, name)| (*what, *name) != ("tool", ASK_USER))
    })
}

/// Every tool and toolkit that a flow calls or grants, also through a profile of the host.
pub(crate) fn tools_named_in(model: &Model) -> impl Iterator<Item = &str> {
    let nodes = || model.nodes.iter().filter(|node| !node.is_disabled());
    let profiles = model.document["settings"]["profiles"].members().map(|(_, profile)| profile);
    let agents = nodes().filter(|node| node.has_role(Role::Agent));
    let holders = profiles.chain(agents.map(|agent| &agent.value["config"]));
    let granted = holders.flat_map(|holder| grants(holder, Path::of("config")));
    let needed = nodes().flat_map(|node| &node.needs).filter_map(|need| match need {
        Need::Tool { name, .. } | Need::Toolkit(name) => Some(name.as_str()),
        _ => None,
    });
    granted.map(|(_, _, name)| name).chain(needed)
}

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let Some(catalog) = &context.validator.catalog else { return };
    let (config, mut suggestions) = (Path::of("config"), HashMap::new());
    let toolkits: BTreeSet<_> = catalog.values().filter_map(|tool| tool.toolkit()).collect();
    let mut judge = |what: &'static str, name| {
        if if what == "tool" { catalog.contains_key(name) } else { toolkits.contains(name) } {
            return None;
        }
        if let Some(outage) = context.validator.outage_of(name) {
            let message = format!("`{name}` is not available: {}", outage.failure().message());
            return Some((Diagnostic::error("toolkit_unavailable", message), None));
        }
        let (near, help) = suggestions.entry((what, name)).or_insert_with(|| {
            let tools = || catalog.keys().map(|name| name.as_str()).collect();
            let names: Vec<_> =
                if what == "tool" { tools() } else { toolkits.iter().copied().collect() };
            suggest(name, names.iter().copied(), || format!("the {what}s are {}", listing(&names)))
        });
        let finding =
            Diagnostic::error(format!("unknown_{what}"), format!("there is no {what} `{name}`"));
        Some((finding.with_help(&*help), near.filter(|near| is_clear_typo(name, near))))
    };
    for (name, profile) in context.model.document["settings"]["profiles"].members() {
        for (path, what, name) in grants(profile, Path::of("settings").join("profiles").join(name))
        {
            let Some((finding, near)) = judge(what, name) else { continue };
            findings.graph(path, finding).set(near);
        }
    }
    for node in context.model.nodes.iter().filter(|node| !node.is_disabled()) {
        let granted =
            node.has_role(Role::Agent).then(|| grants(&node.value["config"], config.clone()));
        let called = node.tools().map(|(key, tool)| (Path::of(key).join("tool"), "tool", tool));
        for (path, what, name) in called.chain(granted.into_iter().flatten()) {
            let flawed =
                || node.flaws.iter().any(|flaw| flaw.mend.is_none() && flaw.fault.path == path);
            let Some((finding, near)) = judge(what, name).filter(|_| !flawed()) else { continue };
            let is_unknown = what == "tool" && near.is_none() && finding.code() == "unknown_tool";
            let finding = findings.node(node, &path, finding).set(near);
            if is_unknown {
                super::not_a_tool::explain(context, node, &path, name, finding);
            }
        }
    }
}
