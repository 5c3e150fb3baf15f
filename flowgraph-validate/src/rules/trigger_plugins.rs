//! A trigger names only sources and verifiers that the host has, and gives a source what it asks for.

use super::Codes;
use crate::context::suggest;
use crate::model::NodeModel;
use crate::{Context, Findings};
use flowgraph::node::{Path, Role, is_clear_typo, listing};
use flowgraph::trigger::TriggerRegistry;
use flowgraph::{Diagnostic, Object, Value};

pub(super) const CODES: Codes = &[
    ("unknown_source", "error", "The host has no such trigger source"),
    ("source_options", "error", "A trigger's `options` do not fit the schema of its source"),
    (
        "unknown_verifier",
        "error",
        "A webhook's `auth` is neither built in nor a verifier of the host",
    ),
];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    if context.validator.is_for_any_host {
        return;
    }
    let registry = context.validator.triggers();
    for node in context.model.nodes.iter().filter(|node| node.has_role(Role::Start)) {
        let config = &node.value["config"];
        match (config["on"].as_str(), config["source"].as_str(), config["auth"].as_str()) {
            (Some("source"), Some(source), _) => check_source(node, source, registry, findings),
            (Some("webhook"), _, Some(auth)) => check_auth(node, auth, registry, findings),
            _ => {}
        }
    }
}

fn check_source(node: &NodeModel, name: &str, registry: &TriggerRegistry, findings: &mut Findings) {
    let Some((_, schema)) = registry.source(name) else {
        let names = || registry.sources().map(|(name, _)| name);
        let (near, help) = suggest(name, names(), || {
            format!("add it with `Flows::with_source`; the host has {}", listing(names()))
        });
        let finding =
            Diagnostic::error("unknown_source", format!("there is no trigger source `{name}`"));
        findings
            .node(node, &Path::of("config").join("source"), finding.with_help(help))
            .set(near.filter(|near| is_clear_typo(name, near)));
        return;
    };
    let options = match &node.value["config"]["options"] {
        Value::Null => Object::new(),
        Value::Object(options) => options.clone(),
        // It has a finding of its own.
        _ => return,
    };
    if let Err(error) = schema.check(&options.into()) {
        let message = format!("`options` do not fit the source `{name}`. {error}");
        let finding = Diagnostic::error("source_options", message);
        findings.node(node, &Path::of("config").join("options"), finding);
    }
}

fn check_auth(node: &NodeModel, name: &str, registry: &TriggerRegistry, findings: &mut Findings) {
    if registry.auth_names().any(|known| known == name) {
        return;
    }
    // No advice opens a webhook that was meant to have a check.
    let has_secret = !node.value["config"]["connection"].is_null();
    let meant = registry.auth_names().filter(|known| *known != "none" || !has_secret);
    let (near, help) = suggest(name, meant, || {
        let known = listing(registry.auth_names());
        format!("add it with `Flows::with_verifier`, or write one of {known}")
    });
    let finding =
        Diagnostic::error("unknown_verifier", format!("there is no webhook verifier `{name}`"));
    findings
        .node(node, &Path::of("config").join("auth"), finding.with_help(help))
        .set(near.filter(|near| is_clear_typo(name, near)));
}
