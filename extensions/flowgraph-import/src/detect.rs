//! Finding the flows in a file as people have it.

use crate::{Format, ImportError};
use flowgraph::{Limits, LoadError, Value, decode_text, read_document};
use serde::de::IgnoredAny;

/// The keys under which templates and API replies hold a workflow.
const WRAPPERS: [&str; 5] = ["workflow", "workflows", "data", "graph", "flow"];
/// How many brackets of a text are tried as the start of its JSON.
const STARTS: usize = 8;

/// The document, and whether there was text around it.
pub(crate) fn read(file: &[u8], limits: &Limits) -> Result<(Value, bool), LoadError> {
    let whole = read_document(file, limits);
    let is_text = match &whole {
        Ok(document) => flows(document).is_err(),
        Err(error) => matches!(error, LoadError::Syntax { .. }),
    };
    let inner =
        is_text.then(|| decode_text(file)).transpose()?.and_then(|text| embedded(&text, limits));
    inner.map_or_else(|| whole.map(|document| (document, false)), |document| Ok((document, true)))
}

fn embedded(text: &str, limits: &Limits) -> Option<Value> {
    text.match_indices(['{', '[']).take(STARTS).find_map(|(start, _)| {
        let mut values =
            serde_json::Deserializer::from_str(&text[start..]).into_iter::<IgnoredAny>();
        values.next()?.ok()?;
        let json = text.get(start..start + values.byte_offset())?;
        // What follows a part of broken JSON is the rest of that.
        let is_part = text[start + json.len()..].trim_start().starts_with([',', '}', ']']);
        read_document(json.as_bytes(), limits)
            .ok()
            .filter(|document| !is_part && flows(document).is_ok())
    })
}

pub(crate) fn flows(document: &Value) -> Result<Vec<(Format, Value)>, ImportError> {
    let mut found = Vec::new();
    collect(document, &mut found);
    match &document["nodes"][0] {
        _ if !found.is_empty() => Ok(found),
        node if node.get("kind").is_some() => Err(ImportError::AlreadyAFlow),
        _ => Err(ImportError::UnknownFormat),
    }
}

fn collect(value: &Value, found: &mut Vec<(Format, Value)>) {
    let is_n8n_node = |node: &Value| node["type"].as_str().is_some_and(|it| it.contains('.'));
    let is_edge = |edge: &Value| edge.get("from_node").is_some();
    let (nodes, edges) = (value["nodes"].elements(), value["edges"].elements());
    let tiny = value.get("schema_version").is_some() || edges.iter().any(is_edge);
    if nodes.iter().any(is_n8n_node)
        || value["connections"].as_object().is_some() && value["nodes"].as_array().is_some()
    {
        found.push((Format::N8n, value.clone()));
    } else if tiny && value["nodes"].as_array().is_some() {
        found.push((Format::Tinyflows, value.clone()));
    } else if value["agent"].as_object().is_some() && value.get("version").is_some() {
        found.push((Format::AgentSpec, value.clone()));
    } else if value.elements().iter().any(is_n8n_node) {
        found.push((Format::N8n, flowgraph::object! {"nodes" => value}.into()));
    } else {
        value.elements().iter().for_each(|element| collect(element, found));
        let before = found.len();
        WRAPPERS.iter().filter_map(|key| value.get(key)).for_each(|inner| collect(inner, found));
        // A template keeps the name outside.
        if let [(_, Value::Object(flow))] = &mut found[before..]
            && !flow.contains_key("name")
        {
            flow.extend(value.get("name").map(|name| ("name", name)));
        }
    }
}
