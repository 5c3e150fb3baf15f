//! The conditions of If, Filter and Switch, as jq tests.

use super::Context;
use crate::jq::quote;
use crate::js::{Want, regex};
use crate::n8n::expressions::Parameter;
use flowgraph::Value;

fn combine(tests: Vec<String>, any: bool) -> String {
    match &tests[..] {
        [] => (!any).to_string(),
        [only] => only.clone(),
        _ => Vec::from_iter(tests.iter().map(|test| format!("({test})"))).join(if any {
            " or "
        } else {
            " and "
        }),
    }
}

/// An operation without its `not`, and whether it had one.
fn affirm(operation: &str) -> (String, bool) {
    match operation.strip_prefix("not").or(operation.strip_prefix("isNot")) {
        Some(rest) => (rest.to_lowercase(), true),
        None => (operation.strip_prefix("is").unwrap_or(operation).to_lowercase(), false),
    }
}

fn pattern(cx: &mut Context, path: &str) -> String {
    let written = cx.word(path, "");
    let slashed = written.strip_prefix('/').and_then(|rest| rest.rsplit_once('/'));
    let (source, flags) = slashed
        .filter(|(_, flags)| flags.chars().all(|flag| "gimusy".contains(flag)))
        .unwrap_or((&written, ""));
    let translated = regex::translate(source, flags, false).inspect_err(|why| cx.refuse(path, why));
    format!("test({})", quote(&translated.map(|regex| regex.pattern).unwrap_or_default()))
}

struct Rules {
    strict: bool,
    ignores_case: bool,
    version: f64,
}

/// The conditions of version 2, at `path`.
pub(super) fn filter(cx: &mut Context, path: &str) -> String {
    cx.skip(&["options.ignoreCase", "options.caseSensitive", &format!("{path}.options")]);
    let options = cx.peek(&format!("{path}.options"));
    let loose = ["looseTypeValidation", "options.looseTypeValidation"]
        .map(|path| *cx.raw(path) == true)
        .contains(&true);
    let rules = Rules {
        strict: options["typeValidation"] != "loose" && !loose,
        ignores_case: options["caseSensitive"]
            .as_bool()
            .map_or(*cx.peek("options.ignoreCase") == true, |it| !it),
        version: options["version"].as_f64().unwrap_or(1.0),
    };
    let tests =
        cx.each(&format!("{path}.conditions")).iter().map(|at| condition(cx, at, &rules)).collect();
    combine(tests, cx.word(&format!("{path}.combinator"), "and") == "or")
}

fn operand(cx: &mut Context, path: &str, kind: &str, rules: &Rules) -> String {
    let value = cx.parameter_for(path, "", if kind == "number" { Want::Exact } else { Want::Lax });
    let strict = rules.strict && !matches!(value, Parameter::Fixed(_));
    if let Parameter::Fixed(fixed) = &value
        && rules.strict
        && matches!(kind, "string" | "number" | "boolean" | "array" | "object")
        && fixed.type_name() != kind
    {
        cx.differs(
            path,
            "n8n's strict condition refuses this value for its type; here it is converted",
        );
    }
    let call = match kind {
        "dateTime" => return cx.milliseconds(path, &value),
        "string" if matches!(value, Parameter::Text(_)) => return value.code(),
        "number" if strict => "strict_number(".into(),
        "number" => "loose_number(".into(),
        "string" | "boolean" | "array" | "object" if strict => format!("strict(\"{kind}\"; "),
        "boolean" if rules.version >= 2.0 => "loose_boolean(".into(),
        "string" | "boolean" | "array" | "object" => format!("as_{kind}("),
        _ => "attempt(".into(),
    };
    value.through(|code| format!("{call}{code})")).code()
}

fn condition(cx: &mut Context, at: &str, rules: &Rules) -> String {
    let operator = cx.raw(&format!("{at}.operator"));
    let kind = operator["type"].as_str().unwrap_or("string");
    let (operation, negated) = affirm(operator["operation"].as_str().unwrap_or("equals"));
    let (left, right_path) =
        (operand(cx, &format!("{at}.leftValue"), kind, rules), format!("{at}.rightValue"));
    let right_kind = match (kind, operation.as_str()) {
        ("array", "contains") => "any",
        ("array", _) => "number",
        _ => kind,
    };
    let is_unary = matches!(operation.as_str(), "exists" | "empty" | "true" | "false" | "regex");
    let right = if is_unary { String::new() } else { operand(cx, &right_path, right_kind, rules) };
    cx.skip(&[&right_path]);
    let text = |code: &str| {
        let code =
            if code.starts_with('"') { code.to_owned() } else { format!("({code} // \"\")") };
        if rules.ignores_case { format!("({code} | downcase)") } else { code }
    };
    let order = |name: &str| {
        [("gt", "gt"), ("lt", "lt"), ("gte", "ge"), ("lte", "le"), ("equals", "same")]
            .iter()
            .find(|it| it.0 == name)
            .map(|it| it.1)
    };
    let (length, is_length) =
        operation.strip_prefix("length").map_or((operation.as_str(), false), |rest| (rest, true));
    let (length, negated) =
        length.strip_prefix("not").map_or((length, negated), |rest| (rest, true));
    let test = match (kind, operation.as_str(), order(length)) {
        (_, "exists", _) => format!("{left} | exists"),
        ("number" | "boolean" | "dateTime", "empty", _) => format!("{left} | exists | not"),
        (_, "empty", _) => format!("{left} | length == 0"),
        ("string", "equals", _) => format!("{} == {}", text(&left), text(&right)),
        ("string", "contains" | "startswith" | "endswith", _) => {
            format!(
                "{} | {}({})",
                text(&left),
                operation.replace("contains", "includes"),
                text(&right)
            )
        }
        ("string", "regex", _) => format!("{} | {}", text(&left), pattern(cx, &right_path)),
        ("number", _, Some(compare)) => format!("{left} | {compare}({right})"),
        ("boolean", "true", _) => format!("{left} == true"),
        ("boolean", "false", _) => format!("{left} != true"),
        ("boolean", "equals", _) => format!("{left} == {right}"),
        ("array", "contains", _) if rules.ignores_case => {
            format!("{left} // [] | map(folded) | includes({right} | folded)")
        }
        ("array", "contains", _) => format!("{left} // [] | includes({right})"),
        ("array", _, Some(compare)) if is_length => format!("{left} | length | {compare}({right})"),
        ("dateTime", "equals" | "after" | "before" | "afterorequals" | "beforeorequals", _) => {
            let sign = match operation.as_str() {
                "equals" => if negated { "!=" } else { "==" }.into(),
                other => {
                    other.replace("after", ">").replace("before", "<").replace("orequals", "=")
                }
            };
            return format!("{left} | both_times({right}; .[0] {sign} .[1])");
        }
        _ => {
            cx.refuse(&format!("{at}.operator"), "this operator is not supported");
            "false".into()
        }
    };
    if negated { format!("{test} | not") } else { test }
}

pub(super) fn old_default(kind: &str) -> Value {
    match kind {
        "boolean" => false.into(),
        "number" => 0.into(),
        _ => "".into(),
    }
}

/// The conditions of version 1, which are listed by type.
pub(super) fn old_filter(cx: &mut Context) -> String {
    let mut tests = Vec::new();
    for (kind, _) in cx.peek("conditions").members() {
        for at in cx.each(&format!("conditions.{kind}")) {
            let left = cx.parameter_for(&format!("{at}.value1"), old_default(kind), Want::Exact);
            tests.push(old_condition(cx, &at, kind, &left));
        }
    }
    let any =
        cx.word("combineOperation", "all") == "any" || cx.word("combineConditions", "AND") == "OR";
    combine(tests, any)
}

pub(super) fn old_condition(cx: &mut Context, at: &str, kind: &str, left: &Parameter) -> String {
    let default = [("number", "smaller"), ("dateTime", "after")]
        .iter()
        .find(|it| it.0 == kind)
        .map_or("equal", |it| it.1);
    let (operation, negated) = affirm(&cx.word(&format!("{at}.operation"), default));
    let right_path = format!("{at}.value2");
    let guarded = |value: &Parameter| match value {
        Parameter::Lone(_) => format!("guarded({})", value.code()),
        _ => value.code(),
    };
    let right = match operation.as_str() {
        "regex" => Parameter::Fixed(Value::Null),
        _ => cx.parameter_for(&right_path, old_default(kind), Want::Exact),
    };
    if operation == "after" || operation == "before" {
        let sign = if operation == "after" { '>' } else { '<' };
        let left = cx.milliseconds(at, left);
        let right = cx.milliseconds(&right_path, &right);
        return format!("{left} | both_times({right}; .[0] {sign} .[1])");
    }
    let left = guarded(left);
    let right = guarded(&right);
    let compare =
        [("larger", "gt"), ("largerequal", "ge"), ("smaller", "lt"), ("smallerequal", "le")];
    let test = match (operation.as_str(), compare.iter().find(|it| it.0 == operation)) {
        ("equal", _) => format!("{left} | same({right})"),
        ("empty", _) => format!("{left} | is_empty"),
        ("contains", _) => {
            format!("{left} | or_else(\"\") | string | includes({right} | or_else(\"\"))")
        }
        ("startswith" | "endswith", _) => format!("{left} | {operation}({right} | string)"),
        ("regex", _) => format!("{left} | or_else(\"\") | string | {}", pattern(cx, &right_path)),
        (_, Some((_, compare))) => format!("{left} | or_else(0) | {compare}({right} | or_else(0))"),
        _ => {
            cx.refuse_choice(&format!("{at}.operation"));
            "false".into()
        }
    };
    if negated { format!("{test} | not") } else { test }
}
