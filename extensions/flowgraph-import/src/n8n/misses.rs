//! Reads that the validator refuses, in a workflow that n8n would start.

use crate::draft::{DIFFERS, UNTRANSLATED};
use crate::{Imported, jq};
use flowgraph::{Diagnostic, Value};
use flowgraph_validate::Validator;

/// A key that is never there gives null, as in n8n. A node that cannot be read fails the reader.
pub(crate) fn guard(imported: &mut Imported) {
    let report = Validator::new().validate(&imported.graph);
    let mut document = Value::from(imported.graph.clone());
    for fault in report.diagnostics().iter().filter(|it| it.is_error()) {
        let pointer = fault.pointer();
        let path = Vec::from_iter(
            pointer.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~")),
        );
        let mut warning = None;
        change(&mut document, &path, &mut |text| match (fault.code(), text.strip_prefix('=')) {
            ("unknown_property", Some(code)) if !code.starts_with("try (") => {
                warning = Some(Diagnostic::warning(
                    DIFFERS,
                    format!("{}, so this is always null", fault.message()),
                ));
                Some(jq::program(format!("try ({code}) catch error")))
            }
            ("no_lineage" | "not_upstream", _) if !text.starts_with("=error(") => {
                let message = format!("{}: {text}", fault.message());
                let code =
                    format!("error({{message: {}, untranslated: true}})", jq::quote(&message));
                warning = Some(Diagnostic::warning(UNTRANSLATED, message));
                Some(jq::program(code))
            }
            _ => None,
        });
        let placed =
            warning.map(|warning| fault.node().into_iter().fold(warning, Diagnostic::with_node));
        imported.diagnostics.extend(
            placed.map(|warning| fault.field().into_iter().fold(warning, Diagnostic::with_field)),
        );
    }
    imported.graph = document.as_object().cloned().unwrap_or_default().into();
}

fn change(value: &mut Value, path: &[String], make: &mut dyn FnMut(&str) -> Option<Value>) {
    match (&mut *value, path) {
        (Value::Object(all), [key, rest @ ..]) => {
            _ = all.update(key, |inner| change(inner, rest, make))
        }
        (Value::Array(all), [at, rest @ ..]) => {
            _ = at.parse().map(|at| all.update(at, |inner| change(inner, rest, make)))
        }
        (Value::String(text), []) => *value = make(text).unwrap_or_else(|| value.clone()),
        _ => {}
    }
}
