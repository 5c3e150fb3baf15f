//! Set and Rename Keys.

use super::{Context, Plan};
use crate::draft::{node, transform};
use crate::jq::{self, quote};
use crate::js::{Want, regex};
use crate::n8n::expressions::Parameter;
use flowgraph::{Object, Value};

/// Each field's name and value.
fn fields(cx: &mut Context) -> Vec<(Parameter, Parameter)> {
    let (mut fields, lenient) = (Vec::new(), cx.flag("options.ignoreConversionErrors"));
    if cx.version() < 3.0 {
        for kind in ["boolean", "number", "string"] {
            for at in cx.each(&format!("values.{kind}")) {
                let default = super::conditions::old_default(kind);
                let mut value = cx.parameter_for(&format!("{at}.value"), default, Want::Exact);
                if kind == "number" && cx.version() >= 2.0 {
                    value = value.through_defined(|code| format!("number_if_any({code})"));
                }
                fields.push((cx.parameter(&format!("{at}.name"), "propertyName"), value));
            }
        }
        return fields;
    }
    let is_new = cx.version() >= 3.3;
    for at in cx.each(if is_new { "assignments.assignments" } else { "fields.values" }) {
        let kind = cx.word(&format!("{at}.type"), "string").replace("Value", "");
        let path = if is_new { format!("{at}.value") } else { format!("{at}.{kind}Value") };
        let value = match kind.as_str() {
            "object" if !is_new => cx.json_parameter(&path, "={}"),
            "boolean" if !is_new => cx.parameter(&path, true),
            _ => cx.parameter(&path, ""),
        };
        if kind == "string" {
            cx.note_printed(&path, &value);
        }
        let value = match (kind.as_str(), value) {
            ("string", text @ Parameter::Text(_)) => text,
            ("number" | "boolean" | "array" | "object", value) if lenient => {
                value.through(|code| format!("or_kept({code}; as_{kind}(.))"))
            }
            ("string" | "number" | "boolean" | "array" | "object", value) => {
                value.through(|code| format!("as_{kind}({code})"))
            }
            (_, value) => {
                cx.refuse_choice(&format!("{at}.type"));
                value
            }
        };
        fields.push((cx.parameter(&format!("{at}.name"), ""), value));
    }
    fields
}

pub(super) fn set(cx: &mut Context) -> Plan {
    cx.skip(&["options.includeBinary", "options.stripBinary", "duplicateItem", "duplicateCount"]);
    let dotted = cx.word("options.dotNotation", "true") == "true";
    let include = match cx.version() {
        ..3.0 if cx.flag("keepOnlySet") => "none".into(),
        3.3.. if !cx.flag("includeOtherFields") => "none".into(),
        _ => cx.word("include", "all"),
    };
    cx.skip(&["include"]);
    let flat = if dotted { "" } else { " | map([.])" };
    let base = match include.as_str() {
        "none" => "{}".into(),
        "selected" => format!(
            "item | picked({}; {})",
            cx.names("includeFields", flat),
            if dotted { "last_key" } else { "." }
        ),
        "except" => format!("item | without({})", cx.names("excludeFields", flat)),
        _ => "item".into(),
    };
    if cx.word("mode", "manual") == "raw" {
        let fields = cx
            .json_parameter("jsonOutput", "{}")
            .through(|code| format!("as_object({code}) // mismatch(\"object\")"))
            .code();
        return Plan::of(transform(if dotted {
            format!("{base} | put_all({fields})")
        } else {
            format!("{base} | . + ({fields})")
        }));
    }
    let fields = fields(cx);
    // Before version 3, a field that is undefined is gone from the item. Since then it is null.
    let drops = cx.version() < 3.0 && fields.iter().any(|(_, value)| value.may_be_undefined());
    let put = if drops { "put_defined" } else { "put" };
    let code = if drops { Parameter::exact } else { Parameter::safe };
    let plain = fields.iter().map(|(name, value)| match name {
        _ if drops => None,
        Parameter::Fixed(Value::String(name)) if !dotted || !name.contains(['.', '[']) => {
            Some((name, value.binding()))
        }
        _ => None,
    });
    Plan::of(match (base.as_str(), plain.collect::<Option<Object>>()) {
        ("{}", Some(fields)) => node("transform").with_config("value", fields),
        ("item", Some(fields)) => node("transform").with_config("set", fields),
        _ => {
            let name = |name: &Parameter| {
                if dotted { name.safe() } else { format!("[{} | string]", name.safe()) }
            };
            // `reduce` takes any number of fields, where a chain of pipes would not.
            let pairs = Vec::from_iter(
                fields.iter().map(|(key, value)| format!("[({}), ({})]", name(key), code(value))),
            );
            let steps = fields
                .iter()
                .map(|(key, value)| format!(" | {put}({}; {})", name(key), code(value)));
            transform(match fields.len() {
                ..50 => base + &steps.collect::<String>(),
                _ => format!(
                    "reduce ({}) as [$name, $value] ({base}; {put}($name; $value))",
                    pairs.join(", ")
                ),
            })
        }
    })
}

pub(super) fn rename_keys(cx: &mut Context) -> Plan {
    let mut code = "item".to_owned();
    for at in cx.each("keys.key") {
        let [old, new] =
            ["currentKey", "newKey"].map(|key| cx.parameter(&format!("{at}.{key}"), "").safe());
        code.extend(
            (old != "\"\"" && new != "\"\"").then(|| format!(" | renamed(item; {old}; {new})")),
        );
    }
    for at in cx.each("additionalOptions.regexReplacement.replacements") {
        let [search, new] =
            ["searchRegex", "replaceRegex"].map(|key| cx.word(&format!("{at}.{key}"), ""));
        let flags = if cx.flag(&format!("{at}.options.caseInsensitive")) { "i" } else { "" };
        let depth = cx.number(&format!("{at}.options.depth"), -1.0);
        let rename = regex::translate(&search, flags, true).and_then(|regex| {
            Ok(format!(
                "sub({}; {})",
                quote(&regex.pattern),
                jq::interpolation(&regex::replacement(&new, regex.groups)?)
            ))
        });
        match rename {
            Ok(rename) => code += &format!(" | renamed_keys({rename}; {depth})"),
            Err(why) => cx.refuse(&format!("{at}.searchRegex"), &why),
        }
    }
    Plan::of(transform(code))
}
