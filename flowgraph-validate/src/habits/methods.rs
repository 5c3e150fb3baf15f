//! The methods of other languages, and their filters in jq. `{0}` and `{1}` are the arguments.

use super::tree::Level;
use super::writer::Term;
use super::{Need, lists};

/// Names in lower case without `_`, the number of arguments, the filter, and the type that it gives.
pub(super) const METHODS: &[(&str, usize, &str, &str)] = &[
    ("tolowercase lower lowercase tolower downcase", 0, "downcase", "string"),
    ("touppercase upper uppercase toupper upcase", 0, "upcase", "string"),
    ("trim strip", 0, "trim", "string"),
    ("trimstart trimleft lstrip", 0, "ltrim", "string"),
    ("trimend trimright rstrip", 0, "rtrim", "string"),
    ("tostring string str tostr", 0, "tostring", "string"),
    ("stringify dumps tojson json", 0, "tojson", "string"),
    ("parse loads fromjson parsejson", 0, "fromjson", ""),
    ("encodeuricomponent urlencode", 0, "@uri", "string"),
    ("btoa b64encode base64", 0, "@base64", "string"),
    ("atob b64decode", 0, "@base64d", "string"),
    ("startswith", 1, "startswith({0})", "boolean"),
    ("endswith", 1, "endswith({0})", "boolean"),
    ("removeprefix", 1, "ltrimstr({0})", "string"),
    ("removesuffix", 1, "rtrimstr({0})", "string"),
    ("split", 1, "split({0})", ""),
    ("split", 0, r#"[scan("\\S+")]"#, "array"),
    ("replaceall", 2, "split({0}) | join({1})", "string"),
    ("join", 1, "join({0})", "string"),
    ("join", 0, "join(\",\")", "string"),
    ("slice substring", 1, ".[{0}:]", ""),
    ("slice substring", 2, ".[{0}:{1}]", ""),
    ("substr", 2, ".[{0}:][:{1}]", "string"),
    ("charat", 1, ".[{0}:][:1]", "string"),
    ("at get", 1, ".[{0}]", ""),
    ("indexof", 1, "index({0}) // -1", "number"),
    ("concat", 1, ". + {0}", ""),
    ("len length size count", 0, "length", "number"),
    ("isempty", 0, "length == 0", "boolean"),
    ("isnotempty", 0, "length > 0", "boolean"),
    ("isarray", 0, "type == \"array\"", "boolean"),
    ("hasownproperty hasown haskey has", 1, "has({0})", "boolean"),
    ("keys", 0, "keys_unsorted", "array"),
    ("values", 0, "[.[]]", "array"),
    ("entries", 0, "to_entries | map([.key, .value])", "array"),
    ("first", 0, "first", ""),
    ("last pop", 0, "last", ""),
    ("sort sorted tosorted", 0, "sort", ""),
    ("reverse reversed toreversed", 0, "reverse", ""),
    ("flat", 0, "flatten(1)", "array"),
    ("uniq distinct", 0, "unique", ""),
    ("sum", 0, "add // 0", "number"),
    ("avg average mean", 0, "add / length", "number"),
    ("min", 0, "min", ""),
    ("max", 0, "max", ""),
    ("number parsefloat float tonumber tofloat", 0, "tonumber", "number"),
    ("parseint int toint", 0, "tonumber | trunc", "number"),
    ("tofixed", 1, "tofixed({0})", "string"),
    ("tofixed", 0, "tofixed(0)", "string"),
    ("round", 0, "round", "number"),
    ("round", 1, "tofixed({0}) | tonumber", "number"),
    ("floor", 0, "floor", "number"),
    ("ceil", 0, "ceil", "number"),
    ("trunc", 0, "trunc", "number"),
    ("abs", 0, "abs", "number"),
    ("sqrt", 0, "sqrt", "number"),
    ("pow", 1, "pow(.; {0})", "number"),
];

/// The methods that take a lambda: what is needed of it, the filter, and the type that it gives.
pub(super) const OVER_ELEMENTS: &[(&str, Need, &str, &str)] = &[
    ("map", Need::Value, "map({0})", ""),
    ("flatmap", Need::Value, "map({0}) | flatten(1)", ""),
    ("sum sumby", Need::Value, "map({0}) | add // 0", "number"),
    ("sortby orderby", Need::Value, "sort_by({0})", ""),
    ("filter where", Need::Test, "map(select({0}))", ""),
    ("find", Need::Test, "map(select({0})) | first", ""),
    ("findindex", Need::Test, "map({0}) | index(true) // -1", "number"),
    ("some any", Need::Test, "any({0})", "boolean"),
    ("every all", Need::Test, "all({0})", "boolean"),
];

/// The methods of a date, as filters of its seconds.
pub(super) const OF_DATES: &[(&str, &str, &str)] = &[
    ("toisostring toiso isoformat tojson", "todate", "string"),
    ("gettime valueof tomillis", ". * 1000 | round", "number"),
    ("timestamp", ".", "number"),
    ("getfullyear getutcfullyear", "gmtime[0]", "number"),
    ("getmonth getutcmonth", "gmtime[1]", "number"),
    ("getdate getutcdate", "gmtime[2]", "number"),
    ("gethours getutchours", "gmtime[3]", "number"),
    ("getday getutcday", "gmtime[6]", "number"),
];

/// How a help shows the jq for a call, without its values.
pub(super) fn general_form(name: &str, term: &Term) -> String {
    let of_methods = METHODS.iter().map(|(names, _, filter, _)| (*names, *filter));
    let of_elements = OVER_ELEMENTS.iter().map(|(names, _, filter, _)| (*names, *filter));
    let of_dates = OF_DATES.iter().map(|(names, filter, _)| (*names, *filter));
    let others = [
        ("includes contains", "index({0}) != null"),
        ("replace", "gsub({0}; {1})"),
        ("match test", "test({0})"),
        ("default", ". // {0}"),
        ("reduce", "reduce .[] as $e ({0}; {1})"),
    ];
    let mut all = of_methods.chain(of_elements).chain(of_dates).chain(others);
    match all.find(|(names, _)| lists(names, name)) {
        _ if term.jq.starts_with("now") && lists("now time", name) => term.jq.clone(),
        _ if term.jq.starts_with("items") && term.level == Level::Atom => term.jq.clone(),
        Some((_, filter)) => format!("x | {}", filter.replace("{0}", "a").replace("{1}", "b")),
        None => format!("x | {}", term.jq.rsplit("| ").next().map_or("", super::leading_word)),
    }
}
