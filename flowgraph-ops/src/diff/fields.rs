//! Ops for what differs inside one node, or in the document around the nodes.

use super::Script;
use super::changes::{Change, compare, text_edit};
use super::summary::{Detail, Entry, short, visible};
use crate::apply::fields::without_nulls;
use crate::draft::{Write, set_field};
use crate::error::Outcome;
use crate::node::inline_graph;
use crate::pointer;
use flowgraph::node::{Path, Segment};
use flowgraph::{Object, Op, Text, Value};

impl Change {
    /// What a merge patch holds for this change, if it can make it.
    fn in_patch(&self) -> Option<Value> {
        let keyed = self.path.0.iter().all(|step| matches!(step, Segment::Key(_)));
        let plain = |new: &Value| !new.is_null() && without_nulls(new) == *new;
        (keyed && self.new.iter().all(plain)).then(|| self.new.clone().unwrap_or_default())
    }

    fn text_edit(&self) -> Option<(&str, &str)> {
        text_edit(self.old.as_ref()?.as_str()?, self.new.as_ref()?.as_str()?)
    }

    fn describe(&self, subject: &str) -> Entry {
        let path = &self.path;
        let whole = || Detail::Values(self.old.clone(), self.new.clone());
        let (what, detail) = match (self.old.as_ref().map(short), self.new.as_ref().map(short)) {
            (Some(Some(old)), Some(Some(new))) => (format!("{path} {old} -> {new}"), Detail::None),
            (None, Some(Some(new))) => (format!("{path} added as {new}"), Detail::None),
            (Some(Some(old)), None) => (format!("{path} removed, was {old}"), Detail::None),
            (None, _) => (format!("{path} added"), whole()),
            (_, None) => (format!("{path} removed"), whole()),
            _ => (self.changed_words().unwrap_or_else(|| format!("{path} changed")), whole()),
        };
        Entry { line: format!("~ {subject}: {what}"), detail }
    }

    /// Points to a small change, which is hard to find in a long line.
    fn changed_words(&self) -> Option<String> {
        let (find, replace) = self.text_edit()?;
        Some(format!("in {}, {} -> {}", self.path, short(&find.into())?, short(&replace.into())?))
    }

    /// The op for a change that is in no patch.
    fn to_op(&self, id: Option<&str>) -> Op {
        let mut steps = pointer::steps(&self.path);
        let Some(new) = &self.new else { return set_field(id, &steps, Write::Remove) };
        if let (None, Some(Segment::Index(at))) = (&self.old, self.path.0.last()) {
            steps.pop();
            steps.push("-".into());
            return set_field(id, &steps, Write::Set(new.clone(), Some(*at)));
        }
        let (Some(id), Some((key, rest))) = (id, steps.split_first()) else {
            return set_field(id, &steps, Write::set(new));
        };
        let at = |name| Op::new(name).with("id", id).with("path", pointer::print(rest));
        match self.text_edit() {
            _ if key != "config" => set_field(Some(id), &steps, Write::set(new)),
            Some((find, replace)) => at("replace_text").with("find", find).with("replace", replace),
            None => at("set_config").with("value", new),
        }
    }
}

fn add_to(patch: &mut Object, steps: &[Text], value: Value) {
    match steps {
        [] => patch.extend(value.members()),
        [key] => drop(patch.insert(key, value)),
        [key, rest @ ..] => {
            let mut inner = patch
                .insert(key, Value::Null)
                .and_then(|old| old.as_object().cloned())
                .unwrap_or_default();
            add_to(&mut inner, rest, value);
            patch.insert(key, inner);
        }
    }
}

/// Compares the node `id`, or else the document.
pub(super) fn update(script: &mut Script, id: Option<&str>, old: &Value, new: &Value) -> Outcome {
    let (mut changes, mut config, mut patch) = (Vec::new(), Object::new(), Object::new());
    compare(Path::default(), Some(old), Some(new), &mut changes);
    let on_node = |name| Op::new(name).with("id", id.unwrap_or_default());
    let mut moved = false;
    let subject = id.map_or_else(|| "flow".into(), |id| format!("node {id}"));
    // An inline sub-flow reads best as a diff of its own.
    let graphs = inline_graph(old).zip(inline_graph(new)).filter(|(old, new)| old != new);
    let graph_path = Path::of("config").join("graph");
    if let Some((old, new)) = graphs {
        let detail = Detail::Graphs(old.clone().into(), new.clone().into());
        let line = format!("~ {subject}: {graph_path} changed");
        script.diff.entries.push(Entry { line, detail });
    }
    for change in changes {
        if graphs.is_none() || !change.path.0.starts_with(&graph_path.0) {
            script.diff.entries.push(change.describe(&subject));
        }
        let sign = change.new.as_ref().map_or('-', |_| change.old.as_ref().map_or('+', |_| '~'));
        let node = id.map(|id| format!("{id}: ")).unwrap_or_default();
        script.diff.outline.push(visible(&format!("{sign} {node}{}", change.path)));
        let steps = pointer::steps(&change.path);
        let Some((key, rest)) = steps.split_first() else { continue };
        match (id, key.as_str(), change.in_patch()) {
            (Some(_), "position", _) if !new["position"].is_null() => moved = true,
            (Some(_), "config", _) if change.text_edit().is_some() => {
                script.push(change.to_op(id))?
            }
            (Some(_), "config", Some(value))
                if !rest.is_empty() || value.members().next().is_some() =>
            {
                add_to(&mut config, rest, value);
            }
            (Some(_), _, Some(value)) | (None, "name" | "inputs" | "settings", Some(value)) => {
                add_to(&mut patch, &steps, value);
            }
            _ => script.push(change.to_op(id))?,
        }
    }
    if !config.is_empty() {
        script.push(on_node("update_node_config").with("config", config))?;
    }
    if !patch.is_empty() {
        let op = if id.is_some() { on_node("update_node") } else { Op::new("update_flow") };
        script.push(op.with("patch", patch))?;
    }
    if moved {
        script.push(on_node("set_node_position").with("position", &new["position"]))?;
    }
    Ok(())
}
