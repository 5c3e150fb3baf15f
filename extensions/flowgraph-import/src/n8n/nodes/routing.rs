//! If, Filter and Switch.

use super::{Context, Plan, conditions};
use crate::draft::{node, slug};
use crate::jq;
use crate::js::Want;
use crate::n8n::workflow::MOST_PORTS;
use flowgraph::{Value, object};

pub(super) fn test(cx: &mut Context) -> Plan {
    let test = if cx.version() >= 2.0 {
        conditions::filter(cx, "conditions")
    } else {
        conditions::old_filter(cx)
    };
    let test = jq::program(if cx.continues() { format!("or_false({test})") } else { test });
    let plan = match cx.own().kind.as_str() {
        "if" => Plan::of(node("condition").with_config("test", test)).ports(["true", "false"]),
        _ => Plan::of(node("filter").with_config("test", test)),
    };
    Plan { recovers: true, ..plan }
}

struct Rule {
    test: String,
    output: usize,
    label: String,
}

pub(super) fn switch(cx: &mut Context) -> Plan {
    let output = |cx: &mut Context, path: &str, default: f64| {
        usize::try_from(cx.number(path, default) as i64).ok().filter(|at| *at < MOST_PORTS)
    };
    if cx.word("mode", "rules") == "expression" {
        let count =
            output(cx, if cx.version() >= 3.0 { "numberOutputs" } else { "outputsAmount" }, 4.0)
                .unwrap_or(4)
                .max(1);
        let number = cx.parameter("output", 0).safe();
        let tests = (0..count)
            .map(|at| (String::new(), format!("{number} | output_number({count}) == {at}")));
        return with_cases(tests.collect(), false, false);
    }
    let mut rules = Vec::new();
    let fallback_path =
        if cx.version() >= 3.0 { "options.fallbackOutput" } else { "fallbackOutput" };
    let kind = cx.word("dataType", "number");
    let left = (cx.version() < 3.0)
        .then(|| cx.parameter_for("value1", conditions::old_default(&kind), Want::Exact));
    for (index, at) in cx
        .each(if left.is_some() { "rules.rules" } else { "rules.values" })
        .iter()
        .enumerate()
        .take(MOST_PORTS)
    {
        let test = match &left {
            Some(left) => conditions::old_condition(cx, at, &kind, left),
            None => conditions::filter(cx, &format!("{at}.conditions")),
        };
        let own = if cx.version() < 2.0 {
            output(cx, &format!("{at}.output"), 0.0).unwrap_or(0)
        } else {
            index
        };
        cx.skip(&[&format!("{at}.renameOutput")]);
        rules.push(Rule {
            test,
            output: own,
            label: cx.raw(&format!("{at}.outputKey")).as_str().map(slug).unwrap_or_default(),
        });
    }
    cx.skip(&["options.renameFallbackOutput"]);
    let (has_extra, fallback) =
        (cx.word(fallback_path, "") == "extra", output(cx, fallback_path, -1.0));
    let all = cx.flag("options.allMatchingOutputs");
    let count =
        if cx.version() < 2.0 { 4 } else { rules.len() }.max(fallback.map_or(1, |at| at + 1));
    let cases = (0..count).map(|at| {
        let label = rules.iter().find(|rule| rule.output == at).map(|rule| rule.label.clone());
        (label.unwrap_or_default(), case(&rules, at, fallback == Some(at), all))
    });
    with_cases(cases.collect(), all, has_extra)
}

/// The test of one output. Those of the outputs before it have failed, unless `all` are tried.
fn case(rules: &[Rule], output: usize, is_fallback: bool, all: bool) -> String {
    let mut own = rules.iter().filter(|rule| rule.output == output);
    if !is_fallback && rules.is_sorted_by_key(|rule| rule.output) {
        return own
            .map(|rule| rule.test.clone())
            .reduce(|a, b| format!("({a}) or ({b})"))
            .unwrap_or("false".into());
    }
    let first =
        own.next().filter(|_| all).map(|rule| format!("({}) or ", rule.test)).unwrap_or_default();
    let branches = rules.iter().map(|rule| format!("{} then {}", rule.test, rule.output == output));
    if rules.is_empty() {
        "true".into()
    } else {
        format!("{first}if {} else {is_fallback} end", Vec::from_iter(branches).join(" elif "))
    }
}

fn with_cases(cases: Vec<(String, String)>, all: bool, has_extra: bool) -> Plan {
    let mut ports = Vec::<String>::new();
    for (at, (label, _)) in cases.iter().enumerate() {
        let is_free = !["", "default", "error", "main", "after"].contains(&label.as_str())
            && !label.starts_with("output");
        ports.push(if is_free && !ports.contains(label) {
            label.clone()
        } else {
            format!("output{at}")
        });
    }
    let each = ports.iter().zip(cases).map(|(port, (_, test))| {
        Value::from(object! {"port" => port, "test" => jq::program(test)})
    });
    let switch = node("switch").with_config("cases", Value::from_iter(each));
    Plan::of(if all { switch.with_config("match", "all") } else { switch })
        .ports(ports.into_iter().chain(has_extra.then(|| "default".into())))
}
