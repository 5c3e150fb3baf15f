//! Lists of `{name, value}`: the headers, the query and the body of a request.

use super::Context;
use crate::jq::{self, quote};
use crate::js::Want;
use crate::n8n::expressions::Parameter;
use flowgraph::{Object, Value};
use std::collections::HashMap;

struct Pair {
    name: Parameter,
    value: Parameter,
}

impl Pair {
    fn fixed_name(&self) -> Option<&str> {
        if let Parameter::Fixed(name) = &self.name { name.as_str() } else { None }
    }

    /// A member of a jq object with this pair's name.
    fn member(&self, value: &str) -> String {
        match self.fixed_name() {
            Some(name) => format!("{}: ({value})", jq::key(name)),
            None => format!("({} | string): ({value})", self.name.safe()),
        }
    }
}

fn read(cx: &mut Context, path: &str, want: Want) -> Vec<Pair> {
    let mut pairs = Vec::new();
    for at in cx.each(path) {
        if cx.word(&format!("{at}.parameterType"), "formData") != "formData" {
            cx.refuse(&at, "items have no binary data here");
        }
        let name = cx.parameter(&format!("{at}.name"), "");
        let value = cx.parameter_for(&format!("{at}.value"), "", want);
        pairs.push(Pair { name, value });
    }
    pairs.retain(|pair| pair.fixed_name() != Some(""));
    pairs
}

/// A binding for each value, if all names are fixed.
fn bindings(pairs: &[Pair]) -> Option<Value> {
    let members = pairs.iter().map(|pair| Some((pair.fixed_name()?, pair.value.binding())));
    members.collect::<Option<Object>>().map(Value::from)
}

fn code(pairs: &[Pair], value: fn(&Parameter) -> String) -> String {
    let members: Vec<_> = pairs.iter().map(|pair| pair.member(&value(&pair.value))).collect();
    format!("{{{}}}", members.join(", "))
}

/// For headers and forms, where null is left out when it is sent.
pub(super) fn object(cx: &mut Context, path: &str) -> Value {
    let pairs = read(cx, path, Want::Lax);
    bindings(&pairs).unwrap_or_else(|| cx.program(path, code(&pairs, Parameter::safe)))
}

/// A field that is undefined is left out, and null is sent. From version 4, dots in a name nest.
pub(super) fn json_body(cx: &mut Context, path: &str) -> Value {
    let pairs = read(cx, path, Want::Exact);
    let may_nest = |pair: &Pair| pair.fixed_name().is_none_or(|name| name.contains(['.', '[']));
    let members = code(&pairs, Parameter::exact);
    if cx.version() >= 4.0 && pairs.iter().any(may_nest) {
        return cx.program(path, format!("{{}} | put_all({members}) | defined"));
    }
    match bindings(&pairs) {
        Some(plain) if !pairs.iter().any(|pair| pair.value.may_be_undefined()) => plain,
        _ => cx.program(path, format!("{members} | defined")),
    }
}

/// The filter that writes the arrays and objects of a query as n8n does.
pub(super) fn query_filter(cx: &mut Context, default: &str) -> String {
    format!("as_query({})", quote(&cx.word("options.queryParameterArrays", default)))
}

pub(super) fn query(cx: &mut Context, path: &str) -> Value {
    let mut pairs = read(cx, path, Want::Lax);
    let count = pairs.len();
    // Before, the last value of a name won.
    if cx.version() >= 4.3 {
        pairs = gathered(pairs);
    }
    let filter = query_filter(cx, if pairs.len() < count { "repeat" } else { "indices" });
    let is_flat = pairs.iter().all(|pair| !matches!(pair.value, Parameter::Lone(_)));
    match bindings(&pairs) {
        Some(plain) if is_flat => plain,
        _ => cx.program(path, format!("{} | {filter}", code(&pairs, Parameter::safe))),
    }
}

/// One pair for each name, with an array if the name comes several times.
fn gathered(pairs: Vec<Pair>) -> Vec<Pair> {
    let mut groups = Vec::<(Pair, Vec<Parameter>)>::new();
    let mut places = HashMap::new();
    for pair in pairs {
        let place = *places.entry(pair.name.code()).or_insert(groups.len());
        match groups.get_mut(place) {
            Some((_, more)) => more.push(pair.value),
            None => groups.push((pair, Vec::new())),
        }
    }
    let join = |(first, more): (Pair, Vec<Parameter>)| {
        if more.is_empty() {
            return first;
        }
        let values = std::iter::once(&first.value).chain(&more);
        let elements: Vec<_> = values.map(|value| format!("({})", value.safe())).collect();
        Pair { name: first.name, value: Parameter::program(format!("[{}]", elements.join(", "))) }
    };
    groups.into_iter().map(join).collect()
}
