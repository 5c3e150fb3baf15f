//! Merge and Compare Datasets.

use super::{BOUNDED, Context, Plan, over_all, stand_in, tool};
use crate::draft::node;
use crate::jq::quote;
use crate::n8n::workflow::{MOST_PORTS, Role};
use flowgraph::{Object, Value};

/// A plan whose `code` takes the records of each input.
fn over_inputs(cx: &mut Context, sides: usize, code: &str, passed: &str) -> Plan {
    if cx.structure.has(cx.node, Role::Repeat) {
        cx.refuse("", "a node that keeps its inputs apart cannot start a cycle");
    }
    cx.differs("", BOUNDED);
    let inputs = Vec::from_iter(
        (1..=sides).map(|side| format!("nodes.{}.items", cx.helper(&format!("input{side}")))),
    );
    let code = if cx.continues() { format!("or_passed({code}; {passed})") } else { code.into() };
    let worker = over_all(&format!("[{}] | records | {code}", inputs.join(", ")));
    Plan { sides, recovers: true, ..Plan::of(worker) }
}

pub(super) fn merge(cx: &mut Context) -> Plan {
    let (mode, sides) =
        (cx.word("mode", "append"), (cx.number("numberInputs", 2.0) as usize).clamp(2, MOST_PORTS));
    let how = match mode.as_str() {
        "combine" if cx.version() < 3.0 => cx.word("combinationMode", "mergeByFields"),
        "combine" => cx.word("combineBy", "combineByFields"),
        _ => mode,
    };
    let keys = |cx: &mut Context| {
        ["propertyName1", "propertyName2"].map(|path| cx.parameter(path, "").safe()).join("; ")
    };
    let code = match how.as_str() {
        "append" => return Plan::of(node("merge")),
        "mergeByFields" | "combineByFields" => {
            let (keep, from) = (
                quote(&cx.word("joinMode", "keepMatches")),
                quote(&cx.word("outputDataFrom", "both")),
            );
            let (required, find) = matching(cx, 2.1, "all");
            format!("{required}by_fields({keep}; {from}; {}; {find})", clash(cx))
        }
        "mergeByPosition" | "combineByPosition" => {
            let zip = format!("by_position({}; {})", cx.flag("options.includeUnpaired"), clash(cx));
            if cx.version() < 3.0 {
                format!("if any(. == []) then add else {zip} end")
            } else {
                zip
            }
        }
        "multiplex" if cx.version() < 2.0 => "crossed({mergeMode: \"shallowMerge\"})".into(),
        "multiplex" | "combineAll" => format!("crossed({})", clash(cx)),
        "chooseBranch" => {
            cx.skip(&["chooseBranchMode"]);
            let chosen = match cx.word("output", "").as_str() {
                "empty" => "[{json: {}, from: [.[][].from[]]}]".into(),
                "input2" => ".[1]".into(),
                _ => format!(".[{}]", (cx.number("useDataOfInput", 1.0) as usize).max(1) - 1),
            };
            format!("if any(. == []) then [] else {chosen} // [] end")
        }
        "passThrough" => if cx.word("output", "") == "input2" { ".[1]" } else { ".[0]" }.into(),
        "wait" => "[{json: {}, from: [.[][].from[]]}]".into(),
        "mergeByIndex" => {
            let join = cx.word("join", "left");
            let trim = if join == "left" { ".[1] = .[1][:.[0] | length] | " } else { "" };
            format!("{trim}by_position({}; {{mergeMode: \"shallowMerge\"}})", join != "inner")
        }
        "mergeByKey" => format!("by_key({}; {})", keys(cx), quote(&cx.word("overwrite", "always"))),
        "keepKeyMatches" | "removeKeyMatches" => {
            format!("with_key({}; {})", keys(cx), how == "keepKeyMatches")
        }
        _ => {
            cx.refuse_choice("mode");
            return stand_in(cx);
        }
    };
    over_inputs(cx, sides, &format!("{code} | traced"), ".[0] | traced")
}

/// What is not given has n8n's default: the last input wins, in a deep merge.
fn clash(cx: &mut Context) -> String {
    let mut rules = Object::new();
    for key in ["resolveClash", "mergeMode", "overrideEmpty"] {
        let rule = cx.fixed(&format!("options.clashHandling.values.{key}"));
        if !rule.is_null() {
            rules.insert(key, rule);
        }
    }
    Value::from(rules).to_string()
}

/// How items are compared: `null` for exactly.
fn fuzziness(cx: &mut Context) -> &'static str {
    match [cx.flag("fuzzyCompare"), cx.flag("options.fuzzyCompare")] {
        [false, false] => "null",
        _ if cx.version() > 2.0 => "\"lenient\"",
        _ => "\"plain\"",
    }
}

fn fields(cx: &mut Context, key: &str) -> String {
    let flat = if cx.flag("options.disableDotNotation") { " | map([.])" } else { "" };
    let listed = cx.each("mergeByFields.values");
    if cx.own().kind == "merge" && cx.version() >= 3.0 && !cx.flag("advanced") {
        return cx.names("fieldsToMatchString", flat);
    }
    format!(
        "[{}]{flat}",
        Vec::from_iter(
            listed
                .iter()
                .map(|at| format!("({})", cx.parameter(&format!("{at}.{key}"), "").safe()))
        )
        .join(", ")
    )
}

/// A check of the fields, which versions before `lenient_from` make, and the search for partners.
fn matching(cx: &mut Context, lenient_from: f64, default: &str) -> (String, String) {
    let (left, right) = (fields(cx, "field1"), fields(cx, "field2"));
    let first_only = cx.word("options.multipleMatches", default) == "first";
    let required =
        (cx.version() < lenient_from).then(|| format!("with_fields({left}; {right}) | "));
    (
        required.unwrap_or_default(),
        format!("matches({left}; {right}; {first_only}; {})", fuzziness(cx)),
    )
}

pub(super) fn compare(cx: &mut Context) -> Plan {
    let ((required, find), fuzzy) = (matching(cx, 2.2, "first"), fuzziness(cx));
    let skipped = cx.names("options.skipFields", "");
    let choice =
        cx.word("resolve", if cx.version() > 2.0 { "includeBoth" } else { "preferInput2" });
    let resolve = match choice.as_str() {
        "preferInput1" => ".[0]".into(),
        "preferInput2" => ".[1]".into(),
        "mix" => {
            let order =
                if cx.word("preferWhenMix", "input1") == "input1" { "" } else { "reverse | " };
            format!("{order}mixed({})", cx.names("exceptWhenMix", ""))
        }
        _ => {
            let sides = if cx.version() < 2.0 {
                r#"["input1", "input2"]"#
            } else {
                r#"["inputA", "inputB"]"#
            };
            format!("differences({}; {skipped}; {fuzzy}; {sides})", fields(cx, "field1"))
        }
    };
    let same_from = usize::from(fuzzy != "null" && choice == "preferInput2");
    let code = format!("{required}{find} | sorted_out({skipped}; {fuzzy}; {same_from}; {resolve})");
    let plan = over_inputs(cx, 2, &code, ".[0] | map({output: 0, item: .json, __origin: .from})");
    tool::by_output(cx, plan, 4)
}
